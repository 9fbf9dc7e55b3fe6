"""The geodesic active contour: the shortest outline, where length is cheap along edges."""

from typing import Any

import numpy as np

from core.compiled import kernel, subroutine
from core.contours.classical import inflation_terms, tether_terms
from core.contours.classical_parameters import PRESET, PROPAGATION, balloon, time_step
from core.contours.levelset import band
from core.contours.levelset.band import Front
from core.contours.levelset.edges import AREA_COST, EDGE_SCALE, SIGMA, EdgeLevelSet, G
from core.contours.levelset.equations import FRONT_ONLY, equations
from core.contours.levelset.parameters import shared_parameters
from core.contours.levelset.solver import LENGTH, SHARED_SERIES, LevelSetState
from core.contours.levelset.stencils import (
    ONE,
    TINY,
    ZERO,
    Real,
    at,
    curvature,
    dot_gradients,
    holds_contour,
    keep,
    known,
    moved,
)
from core.contours.levelset.stepping import GOING, Steps, finish_step
from core.contours.solver import ENERGY
from core.solving.equation import Equation, Term
from core.solving.parameters import Settings, Weight


@subroutine
def _step(front: Front, chunks: np.ndarray, maps: np.ndarray, weights: tuple[Real, ...]) -> None:
    """The next φ in each chunk. The time step is part of the three weights."""
    phi, strides, scales, values = front.phi, front.strides, front.scales, front.scratch
    length, g, area_cost = values.shape[1], maps[G], maps[AREA_COST]
    bending, time_step, advection = weights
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
            speed = smoothing * kappa + time_step * known(at(area_cost, i), ZERO)
            speed += advection * dot_gradients(g, phi, i, strides, scales) / slope
            values[row, x] = moved(phi, i, speed, ONE + smoothing * stiffness, strides, scales)


@kernel
def _steps(
    front: Front, chunks: np.ndarray, maps: np.ndarray, weights: tuple, log: np.ndarray
) -> Steps:
    phi, values, taken = front.phi, front.scratch, 0
    while True:
        _step(front, chunks, maps, weights)
        crossed = band.exchange(phi, chunks, values)
        band.redistance(phi, chunks, front.strides, values)
        active, event = finish_step(front, chunks, maps, crossed, front.totals, log[taken])
        taken += 1
        if event != GOING or taken == len(log):
            return taken, active, event
        chunks = active if front.is_narrow else chunks


class Geodesic(EdgeLevelSet):
    """Geodesic active contours (Caselles, Kimmel and Sapiro 1997, doi:10.1023/A:1007979827043).

        E = w∫ g ds − ∫inside g(b + ρS) dx + τ∫inside h dx,  with g = 1/(1 + |∇(G∗I)|²/k²)
        ∂φ/∂t = |∇φ|[g(wκ − b − ρS) + a∇g·n + τh]

    It lowers the length, which costs g, and the balloon b pays for area. n is the outward normal.
    The paper's ν is −b, and its w and a are 1. Only where those two are equal must E fall.

    Departures from the paper:

    - The speed image S and the tether h are [added terms](contours.md#what-moves-the-contour).
    - φ is kept a signed distance, limited to ±3. Curvature is implicit in each cell, and the front
      moves less than a cell a step, so no setting is unstable.
    """

    parameters = (
        PRESET,
        balloon(2, 100, "balloon", -1),
        PROPAGATION,
        Weight(
            "curvature",
            "Smoothness",
            1.0,
            "The weight of the curvature term. Raise it to bridge gaps and ignore specks.",
            symbol="w",
        ),
        Weight(
            "advection",
            "Edge pull",
            1.0,
            "The weight of ∇g·∇φ, which draws the contour to the middle of an edge and holds it.",
            symbol="a",
        ),
        SIGMA,
        EDGE_SCALE,
        time_step(3.0, 0.01, 20, "Lower it to watch more closely."),
        *shared_parameters(),
    )
    series = (ENERGY, LENGTH, *SHARED_SERIES)

    def evolve(self, state: LevelSetState, settings: Settings, log: np.ndarray) -> Steps:
        dt = settings["time_step"]
        weights = Real(dt * settings["curvature"]), Real(dt), Real(dt * settings["advection"])
        return _steps(*self.front(state, settings), self.weight(state.grid, settings), weights, log)

    def energies(self, state: LevelSetState, settings: Settings, log: np.ndarray) -> list[Any]:
        length, *areas = self.length_and_areas(state.grid, settings, log)
        return [settings["curvature"] * length, *(area / state.grid.cell_size for area in areas)]

    def why_energy_rises(self, settings: Settings) -> str:
        if settings["curvature"] != settings["advection"]:
            return "The step follows this energy only where smoothness and edge pull are equal."
        return super().why_energy_rises(settings)

    def equation(self, state: LevelSetState, settings: Settings) -> tuple[Equation, ...]:
        settings = self.filled(settings)
        length = Term(r"w\int_C g\,ds", None, "length")
        energy = length, "-", r"\int_\mathrm{in} g\,", *inflation_terms(settings, False)
        force = (
            *("g(", Term("w", settings["curvature"], "length"), r"\kappa"),
            *("-", *inflation_terms(settings), ")"),
            *("+", Term("a", settings["advection"], "edge"), r"\nabla g\cdot n"),
            *tether_terms(settings),
        )
        step = [r"\,|\nabla\phi|F/(1+\Delta t\,wgK)"]
        shown = equations(state, settings, energy, force, step, FRONT_ONLY)
        return *shown, self.edge_indicator(state, settings)
