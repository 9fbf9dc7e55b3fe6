"""The geodesic active contour: the shortest outline, where length is cheap along edges."""

from typing import Any

import numpy as np

from core.compiled import kernel
from core.contours.classical import PRESET
from core.contours.levelset import band
from core.contours.levelset.edges import (
    BALLOON_SPEED,
    EDGE_SCALE,
    SIGMA,
    EdgeLevelSet,
    G,
    balloon_parameter,
)
from core.contours.levelset.equations import FRONT_ONLY, SPEED, update_rule
from core.contours.levelset.parameters import shared_parameters
from core.contours.levelset.solver import BALLOON, LENGTH, LevelSetState
from core.contours.levelset.stencils import (
    ONE,
    TINY,
    ZERO,
    Real,
    Scales,
    Strides,
    at,
    curvature,
    dot_gradients,
    holds_contour,
    keep,
    known,
    moved,
)
from core.contours.levelset.stepping import GOING, Front, finish_step
from core.contours.solver import AREA, CHANGE, ENERGY, LEVEL
from core.solving.equation import Equation, Term
from core.solving.parameters import Number, Settings


@kernel
def _step(
    phi: np.ndarray,
    maps: np.ndarray,
    chunks: np.ndarray,
    strides: Strides,
    scales: Scales,
    weights: tuple[Real, Real, Real],
    values: np.ndarray,
) -> None:
    """The next φ in each chunk. The time step is part of the three weights."""
    length, g, balloon_speed = values.shape[1], maps[G], maps[BALLOON_SPEED]
    bending, balloon, advection = weights
    for row in range(len(chunks)):
        first = chunks[row] * length
        if not holds_contour(phi, first, length):
            keep(phi, first, values[row])
            continue
        for x in range(length):
            i = first + x
            kappa, stiffness = curvature(phi, i, strides, scales)
            slope = np.sqrt(dot_gradients(phi, phi, i, strides, scales) + TINY)
            smoothing = bending * known(at(g, i), ZERO)
            speed = smoothing * kappa + balloon * known(at(balloon_speed, i), ZERO)
            speed += advection * dot_gradients(g, phi, i, strides, scales) / slope
            values[row, x] = moved(phi, i, speed, ONE + smoothing * stiffness, strides, scales)


@kernel
def _steps(
    front: Front,
    chunks: np.ndarray,
    maps: np.ndarray,
    weights: tuple[Real, Real, Real],
    log: np.ndarray,
) -> tuple[int, np.ndarray, int]:
    phi, values, taken = front.phi, front.scratch, 0
    while True:
        _step(phi, maps, chunks, front.strides, front.scales, weights, values)
        crossed = band.exchange(phi, chunks, values)
        band.redistance(phi, chunks, front.strides, values)
        active, event = finish_step(front, chunks, maps, crossed, front.totals, log[taken])
        taken += 1
        if event != GOING or taken == len(log):
            return taken, active, event
        chunks = active if front.is_narrow else chunks


class Geodesic(EdgeLevelSet):
    """Geodesic active contours (Caselles, Kimmel and Sapiro 1997, doi:10.1023/A:1007979827043).

        g = 1/(1 + |∇(G∗I)|²/k²)
        ∂φ/∂t = g|∇φ|(κ + ν) + ∇g·∇φ

    It lowers the g-weighted length plus ν times the g-weighted area. The curvature term and the
    advection term ∇g·∇φ have weights, which are 1 in the paper.

    Departures from the paper:

    - The automatic ν is a map: it grows the contour over what looks like the object, and shrinks it
      elsewhere, so that a gap in an edge does not leak. A ν that you set is the same everywhere.
    - Where the image is not plain, g counts only the gradient along n, which points across the
      expected edge from its dark side to its bright one.
    - φ is kept a signed distance, limited to ±3. Curvature is implicit in each cell, and the front
      moves less than a cell a step, so no setting is unstable.
    """

    parameters = (
        PRESET,
        balloon_parameter("balloon", "ν"),
        Number(
            "curvature",
            "Smoothness",
            1.0,
            "The weight of the curvature term. Raise it to bridge gaps and ignore specks.",
            minimum=0,
            maximum=100,
        ),
        Number(
            "advection",
            "Edge pull",
            1.0,
            "The weight of ∇g·∇φ, which draws the contour to the middle of an edge and holds it.",
            minimum=0,
            maximum=100,
        ),
        SIGMA,
        EDGE_SCALE,
        Number(
            "time_step",
            "Time step",
            3.0,
            "How far a step goes. Lower it to watch more closely.",
            symbol="Δt",
            minimum=0.01,
            maximum=20,
            advanced=True,
        ),
        *shared_parameters("the whole image is computed at every step."),
    )
    series = (ENERGY, LENGTH, BALLOON, AREA, CHANGE, LEVEL)
    balloon_name, balloon_strength = "balloon", 1.0

    def evolve(
        self,
        state: LevelSetState,
        settings: Settings,
        front: Front,
        chunks: np.ndarray,
        log: np.ndarray,
    ) -> tuple[int, np.ndarray, int]:
        dt = settings["time_step"]
        weights = Real(dt * settings["curvature"]), Real(dt), Real(dt * settings["advection"])
        return _steps(front, chunks, self.edges(state.grid, settings).maps, weights, log)

    def energies(self, state: LevelSetState, settings: Settings, log: np.ndarray) -> list[Any]:
        length, area = self.length_and_area(state.grid, log)
        return [settings["curvature"] * length, area / state.grid.cell_size]

    def equation(self, state: LevelSetState, settings: Settings) -> tuple[Equation, ...]:
        settings = self.filled(settings)
        smoothing = Term("w", settings["curvature"], "length")
        balloon = Term(r"\nu", self.balloon_value(settings), "balloon")
        advection = Term("a", settings["advection"], "edge")
        return (
            Equation.of(
                SPEED,
                "=",
                r"g\,|\nabla\phi|\,(",
                smoothing,
                r"\kappa",
                "+",
                balloon,
                ")",
                "+",
                advection,
                r"\nabla g\cdot\nabla\phi",
            ),
            self.edge_indicator(state, settings),
            update_rule(state, settings["time_step"], "w g s", FRONT_ONLY),
        )
