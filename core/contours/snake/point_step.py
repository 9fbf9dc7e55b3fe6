"""The next step of one of a snake's points, written out in numbers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.contours.snake.chain import Chain
from core.contours.snake.external_energy import FORCE, ExternalEnergy
from core.solving.equation import Equation, Term
from core.solving.parameters import Settings

# A chain's number, and a share of the way along it, which outlasts a change in the points' count.
PickedPoint = tuple[int, float]

_CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
_WHOLE_MATRIX = 13  # rows, up to which none is left out
_NO_LIMITS = np.array([[-np.inf] * 2, [np.inf] * 2])


@dataclass(frozen=True, eq=False)
class PointStep:
    """Vectors are (row, column), in the solver's lengths. Times `unit`, they are in pixels."""

    index: int
    unit: np.ndarray
    time_step: float
    is_resampled: bool
    before: np.ndarray
    after: np.ndarray  # before any resampling
    cell: np.ndarray  # the size of one sample of the force field
    corners: np.ndarray  # the four samples round the point, row by row
    weights: np.ndarray
    corner_forces: np.ndarray
    forces: dict[str, np.ndarray]  # by quantity. "pin" is what holds a pinned point or an end.
    shown: np.ndarray  # the points whose rows and columns of M are in `matrix`
    matrix: np.ndarray
    row_product: np.ndarray  # this point's row of M, times the new points

    def update(self) -> tuple[Equation, ...]:
        terms = [part for name in self.forces for part in ("+", self._force(name))][1:]
        move = Term(r"\Delta x", _pair(self.after - self.before))
        before, after = Term("x^{t-1}", _pair(self.before)), Term("x^t", _pair(self.after))
        return (
            Equation.of(move, "=", Term(r"\Delta t", self.time_step), "(", *terms, ")"),
            Equation.of(after, "=", before, "+", move),
        )

    def row(self) -> tuple[Equation, ...]:
        outer = [name for name in self.forces if name != "internal"]
        terms = [part for name in outer for part in ("+", self._force(name))][1:]
        product = Term(r"(M x^t)_i", _pair(self.row_product), "picked")
        before, time = Term("x_i^{t-1}", _pair(self.before)), Term(r"\Delta t", self.time_step)
        return (Equation.of(product, "=", before, "+", time, "(", *terms, ")"),)

    def _force(self, name: str) -> Term:
        tex = {
            "image": "F",
            "balloon": "p n",
            "internal": r"F_\mathrm{int}(x^t)",
            "pin": r"F_\mathrm{hold}",
        }
        return Term(tex[name], _pair(self.forces[name]), name)


@dataclass(frozen=True, eq=False)
class SnakePoints:
    chains: list[np.ndarray]  # in the image's pixels
    chain: int  # the one that holds the picked point
    step: PointStep


def snake_points(run: Any, picked: PickedPoint) -> SnakePoints | None:
    """The points of every snake in a run, and the next step of the picked one."""
    solvers = getattr(run.solver, "solvers", [run.solver])
    states = getattr(run.state, "states", [run.state])
    if "points" not in run.solver.fields:
        return None
    found = [
        (chain, solver, state)
        for solver, state in zip(solvers, states, strict=True)
        for chain in state.chains
    ]
    if not found:
        return None
    number = min(picked[0], len(found) - 1)
    chain, solver, state = found[number]
    index = round(picked[1] * len(chain.points)) % len(chain.points)
    chains = [each.points * owner.unit(its) for each, owner, its in found]
    return SnakePoints(chains, number, solver.point_step(state, run.settings, chain, index))


def point_step(
    chain: Chain,
    index: int,
    external: ExternalEnergy,
    settings: Settings,
    unit: np.ndarray,
    limits: np.ndarray,
) -> PointStep:
    """The step is the solver's own, taken on a copy.

    M·xᵗ = xᵗ − Δt·F_int(xᵗ), so the three forces add up to the move if the internal one is
    taken at the new points.
    """
    moved, time = replace(chain), settings["time_step"]
    moved.advance(external, {**settings, "resample": False}, _NO_LIMITS)
    before, after = chain.points[index], moved.points[index].clip(*limits)
    tension, rigidity = chain.stiffness(settings)
    first, cell = np.array(external.placement[:2]), 1 / np.array(external.placement[2:])
    samples, weights = bilinear_weights((before - first) / cell, external.maps.shape[1:])
    corner_forces = external.maps[FORCE][:, samples[:, 0], samples[:, 1]].T.astype(float)
    shown = _shown_rows(len(chain.points), index)
    matrix = matrix_entries(len(chain.points), chain.closed, time * tension, time * rigidity, shown)
    row_product = matrix[np.searchsorted(shown, index)] @ moved.points[shown]
    forces = {
        "image": weights @ corner_forces,
        "balloon": chain.external_forces(external)[1][index],
        "internal": (moved.points[index] - row_product) / time,
    }
    if np.abs(rest := (after - before) / time - sum(forces.values())).max() > 1e-5:
        forces["pin"] = rest
    return PointStep(
        index=index,
        unit=unit,
        time_step=time,
        is_resampled=settings["resample"],
        before=before,
        after=after,
        cell=cell,
        corners=first + samples * cell,
        weights=weights,
        corner_forces=corner_forces,
        forces=forces,
        shown=shown,
        matrix=matrix,
        row_product=row_product,
    )


def bilinear_weights(place: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The four samples round a place, and for each the area of the rectangle opposite it."""
    last = np.array(shape) - 1
    place = place.clip(0, last)
    corner = np.minimum(place.astype(int), np.maximum(last - 1, 0))
    weights = np.where(_CORNERS, place - corner, 1 - (place - corner)).prod(axis=1)
    return np.minimum(corner + _CORNERS, last), weights


def matrix_entries(count: int, closed: bool, a: float, b: float, shown: np.ndarray) -> np.ndarray:
    """Some rows and columns of M = 1 + a·D₁ᵀD₁ + b·D₂ᵀD₂."""
    columns = (np.arange(count)[:, None] == shown).astype(float)
    first, second = (np.diff(np.vstack([columns, columns[: n * closed]]), n, 0) for n in (1, 2))
    return np.eye(len(shown)) + a * first.T @ first + b * second.T @ second


def _shown_rows(count: int, index: int) -> np.ndarray:
    """The corners, and the band round one point."""
    if count <= _WHOLE_MATRIX:
        return np.arange(count)
    rows = set((np.r_[-2:3, index - 2 : index + 3] % count).tolist())
    spare = (row for offset in range(count) for row in (offset, count - 1 - offset))
    while len(rows) < 10:
        rows.add(next(spare))
    return np.array(sorted(rows))


def decimals(value: float, places: int = 3) -> str:
    return f"{value:z.{places}f}".replace("-", "−")


def _pair(vector: np.ndarray) -> str:
    """As (x, y), with fixed decimals, so that the sums can be checked by hand."""
    return f"({decimals(vector[1])}, {decimals(vector[0])})"
