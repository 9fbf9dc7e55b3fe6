"""The next primal–dual step at one cell of the contour, with its numbers."""

import numpy as np

from core.contours.auto.object_state import Level
from core.contours.auto.primal_dual import TIME_STEP
from core.solving.equation import Equation, Term


def next_step(level: Level, smoothness: float, shift: float) -> tuple[Equation, ...]:
    """For the free cell nearest to the zero level. It follows `primal_dual_step` term by term."""
    terms, shape = level.terms, level.phi.shape
    nearness = np.where(terms.pins == 0, np.abs(level.phi), np.inf)
    cell, moves = (
        np.array(np.unravel_index(nearness.argmin(), shape)),
        np.eye(len(shape), dtype=int),
    )
    dual = level.dual.reshape(3, *shape)[-len(shape) :]
    sigma = 1 / (TIME_STEP * (12 if len(shape) == 3 and shape[0] > 1 else 8))

    def slope(at: np.ndarray) -> np.ndarray:
        ahead = np.minimum(at + moves, np.array(shape) - 1)
        return level.extrapolated[tuple(ahead.T)] - level.extrapolated[tuple(at)]

    def new_dual(at: np.ndarray) -> np.ndarray:
        moved = dual[:, *at] + sigma * slope(at)
        return moved * min(1, smoothness * terms.edges[tuple(at)] / (np.linalg.norm(moved) + 1e-9))

    behind = sum(new_dual(cell - move)[axis] for axis, move in enumerate(moves) if cell[axis])
    divergence = float(new_dual(cell).sum() - behind)
    phi, region = float(level.phi[tuple(cell)]), float(terms.region[tuple(cell)])
    place = np.round(terms.grid.origin + cell * terms.grid.step).astype(int).tolist()
    return (
        Equation.of(
            Term("p'", tuple(new_dual(cell).tolist()), "length"),
            "=",
            r"\mathrm{clip}\big(",
            Term("p", tuple(dual[:, *cell].tolist())),
            "+",
            Term(r"\sigma", sigma),
            Term(r"\nabla\bar\phi", tuple(slope(cell).tolist())),
            ",",
            Term(r"\mu", smoothness),
            Term("g", float(terms.edges[tuple(cell)]), "edge"),
            r"\big)",
            caption="clip shortens p to at most μg",
        ),
        Equation.of(
            Term(r"\phi'", (phi + TIME_STEP * (divergence + region - shift)) / (1 + TIME_STEP)),
            r"=\big[",
            Term(r"\phi", phi),
            "+",
            Term(r"\tau", TIME_STEP),
            r"\big(",
            Term(r"\mathrm{div}\,p'", divergence, "length"),
            "+",
            Term("f", region, "region"),
            "-",
            Term("4b", shift),
            r"\big)\big]\,/\,(1+\tau)",
            caption=f"at pixel {tuple(place)}, with f = ln((1 − P)/P)",
        ),
    )
