"""The distance-regularised level set, which keeps φ in shape without reinitialising it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core.compiled import inlined, kernel, subroutine
from core.contours.classical import inflation_terms, tether_terms
from core.contours.classical_parameters import PRESET, PROPAGATION, balloon, time_step
from core.contours.levelset import band
from core.contours.levelset.band import Front
from core.contours.levelset.edges import AREA_COST, EDGE_SCALE, SIGMA, EdgeLevelSet, G
from core.contours.levelset.equations import equations
from core.contours.levelset.parameters import shared_parameters
from core.contours.levelset.solver import LENGTH, SHARED_SERIES, LevelSetState
from core.contours.levelset.stencils import (
    HALF,
    ONE,
    PI,
    ZERO,
    Real,
    Scales,
    Strides,
    at,
    central,
    clipped,
    dot_gradients,
    fmin,
    known,
)
from core.contours.levelset.stepping import GOING, OWN, Steps, finish_step
from core.contours.seed_statistics import SeedStatistics
from core.contours.solver import ENERGY
from core.errors import InputError
from core.solving.equation import Equation, Term
from core.solving.parameters import Integer, Number, Settings, Weight
from core.solving.solver import Series
from core.solving.stop import Stop

_WATCHED_TIME = 80.0
_FLAT = Real(1e-3)  # added to |∇φ|, so that a plateau has no normal
_MAX_ABS_PHI = Real(20)  # the most |φ|, which only wild settings reach


@inlined
def _cosine(turns: Real) -> Real:
    """cos(π·turns) from −1 to 1, to 1e-4. Unlike the library's, a polynomial vectorises."""
    x = turns * turns
    high = Real(-1.291157) + x * Real(0.179866)
    return ONE + x * (Real(-4.933419) + x * (Real(4.044710) + x * high))


@inlined
def _share(
    phi: np.ndarray, i: int, axis: int, side: int, strides: Strides, scales: Scales
) -> tuple[Real, Real]:
    """One neighbour's share of div(d∇φ) = ∇²φ + div((d − 1)∇φ), and of κ = div(∇φ/|∇φ|).

    d(s) = sin(2πs)/(2πs) up to s = 1, and 1 − 1/s beyond.
    """
    near, scale = i + side * strides[axis], scales[axis]
    s = np.sqrt(dot_gradients(phi, phi, near, strides, scales)) + _FLAT
    turns = Real(2) * fmin(s, ONE) - HALF
    sine = _cosine(turns if turns < ONE else Real(2) - turns)
    outwards = Real(side) * HALF * central(phi, near, strides[axis]) * scale * scale
    normal = outwards / s
    excess = normal * sine * Real(0.5 / np.pi) - outwards if s < ONE else -normal
    return known(at(phi, near) - at(phi, i), ZERO) * scale * scale + excess, normal


@inlined
def _shares(
    phi: np.ndarray, i: int, axis: int, strides: Strides, scales: Scales
) -> tuple[Real, Real]:
    spread_ahead, kappa_ahead = _share(phi, i, axis, 1, strides, scales)
    spread_behind, kappa_behind = _share(phi, i, axis, -1, strides, scales)
    return spread_ahead + spread_behind, kappa_ahead + kappa_behind


@subroutine
def _step(front: Front, chunks: np.ndarray, maps: np.ndarray, weights: tuple[Real, ...]) -> None:
    """The next φ in each chunk. The time step is part of μ, λ and the area's weight."""
    phi, strides, scales, values = front.phi, front.strides, front.scales, front.scratch
    length, g, area_cost = values.shape[1], maps[G], maps[AREA_COST]
    mu, lam, area, epsilon, damping = weights
    spread, kappa = np.empty(length, np.float32), np.empty(length, np.float32)
    for row in range(len(chunks)):
        first = chunks[row] * length
        # A loop for each axis, because the compiler vectorises only short ones.
        for x in range(length):
            spread[x], kappa[x] = _shares(phi, first + x, 0, strides, scales)
        for x in range(length):
            more_spread, more_kappa = _shares(phi, first + x, 1, strides, scales)
            spread[x], kappa[x] = spread[x] + more_spread, kappa[x] + more_kappa
        for x in range(length if len(strides) > 2 else 0):
            more_spread, more_kappa = _shares(phi, first + x, len(strides) - 1, strides, scales)
            spread[x], kappa[x] = spread[x] + more_spread, kappa[x] + more_kappa
        for x in range(length):
            i = first + x
            here, edge = at(phi, i), known(at(g, i), ZERO)
            delta = (ONE + _cosine(clipped(here / epsilon, ONE))) * HALF / epsilon
            slope = np.sqrt(dot_gradients(phi, phi, i, strides, scales)) + _FLAT
            length_term = edge * kappa[x] + dot_gradients(g, phi, i, strides, scales) / slope
            change = mu * spread[x] + delta * (
                lam * length_term + area * known(at(area_cost, i), ZERO)
            )
            values[row, x] = clipped(here + change / (ONE + damping * delta * edge), _MAX_ABS_PHI)


@kernel
def _potentials(front: Front, chunks: np.ndarray, out: np.ndarray, grand_total: np.ndarray) -> None:
    """The double well p(|∇φ|), summed in each chunk."""
    phi, strides, scales, length = front.phi, front.strides, front.scales, front.scratch.shape[1]
    for chunk in chunks:
        total = ZERO
        for x in range(length):
            s = np.sqrt(dot_gradients(phi, phi, chunk * length + x, strides, scales))
            well = (ONE + _cosine(Real(2) * fmin(s, ONE) - ONE)) / (Real(4) * PI * PI)
            total += well if s < ONE else HALF * (s - ONE) * (s - ONE)
        grand_total[0] += np.float64(total) - out[chunk]
        out[chunk] = total


@kernel
def _steps(
    front: Front,
    chunks: np.ndarray,
    maps: np.ndarray,
    weights: tuple[Real, ...],
    potentials: np.ndarray,
    total: np.ndarray,
    log: np.ndarray,
) -> Steps:
    phi, values, taken = front.phi, front.scratch, 0
    while True:
        _step(front, chunks, maps, weights)
        crossed = band.exchange(phi, chunks, values)
        _potentials(front, chunks, potentials, total)
        active, event = finish_step(front, chunks, maps, crossed, total, log[taken])
        taken += 1
        if event != GOING or taken == len(log):
            return taken, active, event
        chunks = active if front.is_narrow else chunks


@dataclass(eq=False)
class DrlseState:
    potentials: np.ndarray  # for each chunk
    potential: np.ndarray  # their sum, as one element
    areas: np.ndarray  # for each chunk, `watched` steps ago
    watched: int = 0
    final_steps_left: int | None = None  # None until the contour has come to rest


class Drlse(EdgeLevelSet):
    """Distance-regularised level set evolution (Li et al. 2010, doi:10.1109/TIP.2010.2069690).

        E = μ∫p(|∇φ|) dx + λ∫ g ds − ∫inside g(b + ρS) dx + τ∫inside h dx
        ∂φ/∂t = μ div(d(|∇φ|)∇φ) + δ(φ)[λ div(g∇φ/|∇φ|) − g(b + ρS) + τh]

    φ starts as a binary step of ±2. The double well p keeps its slope at 1 near the contour and at
    0 far away, and d(s) = p′(s)/s. δ(x) = (1 + cos(πx/ε))/(2ε) for |x| ≤ ε. g is as for the
    geodesic contour; the authors' demos have k = 1 on intensities from 0 to 255. Their α is −b.

    Departures from the paper: in the narrow band, a cell takes a shorter step where λδg is large,
    so that the contour is smooth even where g is 1. The speed image S and the tether h are
    [added terms](contours.md#what-moves-the-contour).
    """

    phi_max = 2.0  # the binary step
    patience = 8
    parameters = (
        PRESET,
        balloon(5, 100, "alpha", -1),
        PROPAGATION,
        Weight(
            "lambda",
            "Length weight",
            5.0,
            "Smooths the contour, and draws it to edges.",
            symbol="λ",
            useful=(0.5, 50),
        ),
        Weight(
            "mu",
            "Regularity",
            None,
            "Keeps φ near to a distance. Auto is 0.2/Δt, and less in a volume.",
            symbol="μ",
            maximum=25,
            advanced=True,
            useful=(0, 0.25),
        ),
        Number(
            "epsilon",
            "Spike width",
            1.5,
            "The width of δ: how far from the contour the image acts on φ.",
            symbol="ε",
            minimum=0.1,
            maximum=10,
            useful=(0.3, 10),
        ),
        SIGMA,
        EDGE_SCALE,
        time_step(2.0, 0.01, 100, "μΔt must stay below ¼."),
        Integer(
            "final_steps",
            "Final steps",
            None,
            "Steps with no pressure at the end, which let the contour find the middle of the edge. "
            "Auto is 10 with a balloon, and otherwise none.",
            minimum=0,
            maximum=1000,
            advanced=True,
            useful=(0, 50),
        ),
        *shared_parameters(),
    )
    series = (ENERGY, Series("regularity", "regularity", ENERGY.plot), LENGTH, *SHARED_SERIES)
    strength = 3.0

    def defaults(self, statistics: SeedStatistics, settings: Settings) -> Settings:
        final_steps = 10 if settings["pressure"] else 0
        return {**super().defaults(statistics, settings), "final_steps": final_steps}

    def varying(self, state: LevelSetState, settings: Settings) -> Settings:
        return {**super().varying(state, settings), "mu": self._mu(settings)}

    def start(self, settings: Settings) -> LevelSetState:
        self._mu(settings)
        return super().start(settings)

    def apply(self, state: LevelSetState, settings: Settings, event: Any) -> None:
        self._mu(settings)
        super().apply(state, settings, event)
        state.own.final_steps_left = None

    def min_radius(self, settings: Settings) -> float:
        """Its length weighs more, and would close a small object."""
        return 1.5 * super().min_radius(settings)

    def reinitialise(self, front: Front, chunks: np.ndarray) -> None:
        """The binary step is its own form."""

    def prepare(self, state: LevelSetState, settings: Settings) -> None:
        areas = state.band.chunk_sums[:, band.AREA].copy()
        own = state.own = DrlseState(np.zeros_like(areas), np.zeros(1), areas)
        front = self.front(state, settings)[0]
        _potentials(front, state.band.all_chunks, own.potentials, own.potential)

    def own_sums(self, state: LevelSetState) -> np.ndarray:
        return state.own.potential

    def evolve(self, state: LevelSetState, settings: Settings, log: np.ndarray) -> Steps:
        own, dt = state.own, settings["time_step"]
        area = dt if own.final_steps_left is None else 0
        mu, lam = dt * self._mu(settings), dt * settings["lambda"]
        weights = mu, lam, area, settings["epsilon"], lam / 2 * settings["narrow_band"]
        count = own.final_steps_left or max(_watch_steps(settings) - own.watched, 1)
        maps, sums = self.edges(state.grid, settings).maps, (own.potentials, own.potential)
        return _steps(
            *self.front(state, settings), maps, tuple(map(Real, weights)), *sums, log[:count]
        )

    def after_steps(
        self, state: LevelSetState, settings: Settings, taken: int, event: int
    ) -> Stop | None:
        own = state.own
        if own.final_steps_left is not None:
            own.final_steps_left -= taken
            return None if own.final_steps_left else super().conclude(state, settings)
        # φ never quite rests here, so the contour's own advance is watched as well.
        own.watched += taken
        if own.watched >= _watch_steps(settings):
            advance = self.mean_advance(state, own.areas)
            own.watched, own.areas = 0, state.band.chunk_sums[:, band.AREA].copy()
            if advance < settings["tolerance"]:
                return self.end_round(state, settings)
        return super().after_steps(state, settings, taken, event)

    def conclude(self, state: LevelSetState, settings: Settings) -> Stop | None:
        if not settings["final_steps"]:
            return super().conclude(state, settings)
        state.own.final_steps_left = settings["final_steps"]
        self.begin_round(state)
        return None

    def energies(self, state: LevelSetState, settings: Settings, log: np.ndarray) -> list[Any]:
        grid = state.grid
        length, *areas = self.length_and_areas(grid, settings, log)
        potential = log[:, OWN] * (grid.cell_pixels / grid.cell_size)
        areas = [area / grid.cell_size for area in areas]
        return [self._mu(settings) * potential, settings["lambda"] * length, *areas]

    def why_energy_rises(self, settings: Settings) -> str:
        final = " The final steps ignore the pressure." * bool(self.filled(settings)["final_steps"])
        return "Long steps overshoot, and φ's binary start takes a few to smooth." + final

    def equation(self, state: LevelSetState, settings: Settings) -> tuple[Equation, ...]:
        settings, is_final = self.filled(settings), state.own.final_steps_left is not None
        energy = (
            Term(r"\mu\int p(|\nabla\phi|)", None, "regularity"),
            *("+", Term(r"\lambda\int_C g\,ds", None, "length")),
            *("-", r"\int_\mathrm{in} g\,", *inflation_terms(settings, False)),
        )
        pressure = "-", r"g\,", *inflation_terms(settings), *tether_terms(settings)
        force = (
            *(Term(r"\mu", self._mu(settings), "regularity"), r"\mathrm{div}(d\,\nabla\phi)"),
            *("+", Term(r"\delta_\epsilon", f"ε = {settings['epsilon']:g}"), "["),
            *(Term(r"\lambda", settings["lambda"], "length"), r"\mathrm{div}(g\,n)"),
            *(() if is_final else pressure),
            "]",
        )
        step = [r"\,F" + r"/(1+\Delta t\,\lambda\delta_\epsilon g/2)" * settings["narrow_band"]]
        note = "The final steps have no pressure." * is_final
        shown = equations(state, settings, energy, force, step, note)
        return *shown, self.edge_indicator(state, settings)

    def _mu(self, settings: Settings) -> float:
        """μ, unless the explicit diffusion would be unstable."""
        axes, mu, dt = self.problem.image.ndim, settings["mu"], settings["time_step"]
        if mu is not None and mu * dt >= 1 / (2 * axes):
            raise InputError(
                f"These settings are unstable: μΔt is {mu * dt:.3g}, and must be below "
                f"1/{2 * axes}. Lower μ or the time step."
            )
        return 0.4 / axes / dt if mu is None else mu


def _watch_steps(settings: Settings) -> int:
    return max(round(_WATCHED_TIME / settings["time_step"]), 20)
