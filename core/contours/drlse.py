"""The distance-regularised level set, which keeps φ in shape without reinitialising it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.compiled import inlined, kernel
from core.contours.levelset.edges import EDGE_SCALE, PUSH, SIGMA, EdgeLevelSet, G, balloon_parameter
from core.contours.levelset.grid import Grid
from core.contours.levelset.solver import BALLOON, CONVERGED, LENGTH, Front, shared_parameters
from core.contours.levelset.stencils import (
    HALF,
    ONE,
    PI,
    TINY,
    ZERO,
    Real,
    Scales,
    Strides,
    at,
    curvature,
    dot_gradients,
    face_gradient,
    known,
    least,
    limited,
)
from core.contours.solver import AREA, CHANGE, ENERGY, LEVEL
from core.errors import InputError
from core.solving.parameters import Integer, Number, Settings
from core.solving.solver import Series

_AUTOMATIC_BALLOON = 3.0
_STEP = Real(2)  # |φ| of the binary step
_FARTHEST = Real(6)  # the most |φ|, which only wild settings reach


@inlined
def _cosine(turns: Real) -> Real:
    """cos(π·turns) from −1 to 1, to 1e-4. Unlike the library's, a polynomial vectorises."""
    x = turns * turns
    high = Real(-1.291157) + x * Real(0.179866)
    return ONE + x * (Real(-4.933419) + x * (Real(4.044710) + x * high))


@inlined
def _flux(phi: np.ndarray, i: int, axis: int, side: int, strides: Strides, scales: Scales) -> Real:
    """d(|∇φ|)∇φ through one face, with d(s) = sin(2πs)/(2πs) up to s = 1 and 1 − 1/s beyond."""
    slope, squared = face_gradient(phi, i, axis, side, strides, scales)
    s = np.sqrt(squared) + TINY
    turns = Real(2) * least(s, ONE) - HALF
    sine = _cosine(turns if turns < ONE else Real(2) - turns)
    d = limited(sine / (Real(2) * PI * s), ONE) if s < ONE else ONE - ONE / s
    return (ONE if s < Real(0.02) else d) * slope * scales[axis]


@kernel
def _step(
    phi: np.ndarray,
    maps: np.ndarray,
    runs: np.ndarray,
    strides: Strides,
    scales: Scales,
    weights: tuple[Real, Real, Real, Real],
    values: np.ndarray,
) -> None:
    """The next φ in each run. The time step is part of μ, λ and the balloon's weight."""
    length, g, push = values.shape[1], maps[G], maps[PUSH]
    mu, lam, balloon, epsilon = weights
    for row in range(len(runs)):
        first = runs[row] * length
        for x in range(length):
            i = first + x
            spread = _flux(phi, i, 0, 1, strides, scales) + _flux(phi, i, 0, -1, strides, scales)
            spread += _flux(phi, i, 1, 1, strides, scales) + _flux(phi, i, 1, -1, strides, scales)
            if len(strides) > 2:
                spread += _flux(phi, i, 2, 1, strides, scales)
                spread += _flux(phi, i, 2, -1, strides, scales)
            values[row, x] = mu * spread
        for x in range(length):
            i = first + x
            here, edge = at(phi, i), known(at(g, i), ZERO)
            delta = (ONE + _cosine(limited(here / epsilon, ONE))) * HALF / epsilon
            kappa, stiffness = curvature(phi, i, strides, scales)
            slope = np.sqrt(dot_gradients(phi, phi, i, strides, scales) + TINY)
            length_term = edge * kappa + dot_gradients(g, phi, i, strides, scales) / slope
            change = delta * (lam * length_term + balloon * known(at(push, i), ZERO))
            change = (change + values[row, x]) / (ONE + delta * lam * edge * stiffness)
            values[row, x] = limited(here + limited(change, _STEP), _FARTHEST)


@kernel
def _potentials(
    phi: np.ndarray,
    runs: np.ndarray,
    length: int,
    strides: Strides,
    scales: Scales,
    out: np.ndarray,
) -> None:
    """The double well p(|∇φ|), summed in each run."""
    for run in runs:
        total = ZERO
        for x in range(length):
            s = np.sqrt(dot_gradients(phi, phi, run * length + x, strides, scales))
            well = (ONE + _cosine(Real(2) * least(s, ONE) - ONE)) / (Real(4) * PI * PI)
            total += well if s < ONE else HALF * (s - ONE) * (s - ONE)
        out[run] = total


@dataclass(eq=False)
class Progress:
    potentials: np.ndarray  # for each run
    final_steps_left: int | None = None  # None until the contour has come to rest


class Drlse(EdgeLevelSet):
    """Distance-regularised level set evolution (Li, Xu, Gui and Fox 2010).

        E = μ∫p(|∇φ|) + λ·(g-weighted length) + α·(g-weighted area)
        ∂φ/∂t = μ div(d(|∇φ|)∇φ) + λ δ(φ) div(g∇φ/|∇φ|) + α g δ(φ)

    φ starts as a binary step of ±2. The double well p keeps its slope at 1 near the contour and at
    0 far away, and d(s) = p′(s)/s. δ(x) = (1 + cos(πx/ε))/(2ε) for |x| ≤ ε. g is as for the
    geodesic contour; the authors' demos have k = 1 on intensities from 0 to 255.

    Departures from the paper: curvature is implicit in each cell, so that the contour comes to
    rest even where g is 1. The automatic α turns round as the geodesic contour's balloon does.
    """

    plateau = _STEP
    patience = 8
    parameters = (
        balloon_parameter("alpha", "α"),
        Number(
            "lambda",
            "Length weight",
            5.0,
            "Smooths the contour, and draws it to edges.",
            symbol="λ",
            minimum=0,
            maximum=100,
        ),
        Number(
            "mu",
            "Regularity",
            None,
            "Keeps φ near to a distance. Auto is 0.2/Δt, and less in a volume.",
            symbol="μ",
            minimum=0,
            maximum=25,
        ),
        Number(
            "epsilon",
            "Width of δ",
            1.5,
            "How far from the contour the image acts on φ.",
            symbol="ε",
            minimum=0.1,
            maximum=10,
        ),
        SIGMA,
        EDGE_SCALE,
        Number(
            "time_step",
            "Time step",
            2.0,
            "How far a step goes. μΔt must stay below ¼.",
            symbol="Δt",
            minimum=0.01,
            maximum=100,
        ),
        Integer(
            "final_steps",
            "Final steps",
            10,
            "Steps with no balloon at the end, which let the contour find the middle of the edge.",
            minimum=0,
            maximum=1000,
            advanced=True,
        ),
        *shared_parameters("the whole image is computed at every step."),
    )
    series = (
        ENERGY,
        Series("regularity", "regularity", ENERGY.plot),
        LENGTH,
        BALLOON,
        AREA,
        CHANGE,
        LEVEL,
    )

    def balloon(self, settings: Settings) -> tuple[float | None, float]:
        return settings["alpha"], _AUTOMATIC_BALLOON

    def start(self, settings: Settings) -> Front:
        self._mu(settings)
        return super().start(settings)

    def apply(self, state: Front, settings: Settings, event: Any) -> None:
        self._mu(settings)
        super().apply(state, settings, event)
        state.own.final_steps_left = None

    def shape_phi(self, state: Front, runs: np.ndarray) -> None:
        """The binary step is its own form."""

    def prepare(self, state: Front, settings: Settings) -> None:
        state.own = Progress(np.zeros(len(state.band.timers), Real))
        self._sum_potentials(state, state.grid, state.band.all_runs)

    def evolve(self, state: Front, settings: Settings, runs: np.ndarray) -> None:
        grid, dt = state.grid, settings["time_step"]
        balloon = dt if state.own.final_steps_left is None else 0
        weights = dt * self._mu(settings), dt * settings["lambda"], balloon, settings["epsilon"]
        values = np.empty((len(runs), grid.run_length), Real)
        maps = self.edges(grid, settings).maps
        _step(state.phi, maps, runs, grid.strides, grid.scales, tuple(map(Real, weights)), values)
        self.write(state, runs, values)
        self._sum_potentials(state, grid, runs)

    def conclude(self, state: Front, settings: Settings) -> str | None:
        if not settings["final_steps"]:
            return CONVERGED
        state.own.final_steps_left = settings["final_steps"]
        self.begin_round(state, settings)
        return None

    def step(self, state: Front, settings: Settings) -> str | None:
        if state.own.final_steps_left is None:
            return super().step(state, settings)
        self.move(state, settings, state.band.awake)
        state.own.final_steps_left -= 1
        return None if state.own.final_steps_left else CONVERGED

    def measure(self, state: Front, settings: Settings) -> Sequence[float]:
        length, area, reported = self.sizes(state)
        grid = state.grid
        potential = float(state.own.potentials.sum()) * grid.cell_pixels / grid.cell_size
        terms = self._mu(settings) * potential, settings["lambda"] * length, area / grid.cell_size
        return sum(terms), *terms, *reported

    def equation(self, state: Front, settings: Settings) -> str:
        balloon = self.balloon_text(settings) if state.own.final_steps_left is None else "+ 0"
        return (
            "∂φ/∂t = μ div(d∇φ) + λδ div(g∇φ/|∇φ|) + αgδ\n"
            f"∂φ/∂t = {self._mu(settings):.3g} div(d∇φ) + {settings['lambda']:g}δ div(g∇φ/|∇φ|) "
            f"{balloon}gδ\n"
            f"g = 1/(1 + |∇(G∗I)|²/{self.edges(state.grid, settings).scale:.3g}²)"
        )

    def _mu(self, settings: Settings) -> float:
        """μ, unless the explicit diffusion would be unstable."""
        axes, mu, dt = self.scene.image.ndim, settings["mu"], settings["time_step"]
        if mu is not None and mu * dt >= 1 / (2 * axes):
            raise InputError(
                f"These settings are unstable: μΔt is {mu * dt:.3g}, and must be below "
                f"1/{2 * axes}. Lower μ or the time step."
            )
        return 0.4 / axes / dt if mu is None else mu

    def _sum_potentials(self, state: Front, grid: Grid, runs: np.ndarray) -> None:
        shape = grid.run_length, grid.strides, grid.scales
        _potentials(state.phi, runs, *shape, state.own.potentials)
