"""Chan–Vese: the contour that best splits an image into two regions of even colour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from core.compiled import kernel, subroutine
from core.contours.classical import tether_cost, tether_terms
from core.contours.classical_parameters import PRESET, balloon, time_step
from core.contours.levelset import band, region_means
from core.contours.levelset.band import Front
from core.contours.levelset.equations import FRONT_ONLY, STIFFNESS, equations
from core.contours.levelset.parameters import shared_parameters
from core.contours.levelset.pyramid import PyramidLevel
from core.contours.levelset.region_means import INSIDE, OUTSIDE
from core.contours.levelset.solver import LENGTH, SHARED_SERIES, LevelSet, LevelSetState
from core.contours.levelset.stencils import (
    ONE,
    PHI_MAX,
    PI,
    Real,
    at,
    clipped,
    curvature,
    holds_contour,
    keep,
    known,
    moved,
)
from core.contours.levelset.stepping import GOING, OWN, Steps, finish_step
from core.contours.seed_statistics import SeedStatistics
from core.contours.solver import ENERGY, Field
from core.imaging.boxes import Plane, whole
from core.imaging.filters import block_means, intensity_scale, noise_variance
from core.solving.equation import Equation, Term, number_text
from core.solving.parameters import Choice, Number, Settings, Weight
from core.solving.solver import Series
from core.solving.stop import Stop

_DIRAC_TIME_FACTOR = 8.0  # makes up for δ(φ), which is about 1/8 across the band
_MISSING = Real(0.1)  # a missing pixel leans this little towards the outside
_STEPS_BETWEEN_FITS = 4
_BELOW_ZERO = (
    "The outside fit leaves out the far surroundings, which are a constant, so it can be below 0."
)


@subroutine
def _step_in_band(front: Front, chunks: np.ndarray, mu: Real) -> None:
    """Replace each fitting force by the next φ. The time step is part of `mu` and `fit`."""
    phi, strides, scales, fit = front.phi, front.strides, front.scales, front.scratch
    length = fit.shape[1]
    for row in range(len(chunks)):
        first = chunks[row] * length
        if not holds_contour(phi, first, length):
            keep(phi, first, fit[row])
            continue
        for x in range(length):
            kappa, stiffness = curvature(phi, first + x, strides, scales)
            speed = mu * kappa + known(fit[row, x], _MISSING)
            fit[row, x] = moved(phi, first + x, speed, ONE + mu * stiffness, strides, scales)


@subroutine
def _step_everywhere(front: Front, chunks: np.ndarray, mu: Real) -> None:
    """The same, with δ(φ) for ε = 1 in the place of |∇φ|."""
    phi, strides, scales, fit = front.phi, front.strides, front.scales, front.scratch
    length = fit.shape[1]
    for row in range(len(chunks)):
        first = chunks[row] * length
        for x in range(length):
            here = at(phi, first + x)
            kappa, stiffness = curvature(phi, first + x, strides, scales)
            speed = mu * kappa + known(fit[row, x], _MISSING)
            inverse_delta = PI * (ONE + here * here)
            fit[row, x] = clipped(here + speed / (inverse_delta + mu * stiffness), PHI_MAX)


class _Rule(NamedTuple):
    """The weights, for the cells of one level."""

    lambda1: float
    lambda2: float
    pressure: float
    mu: float
    time_step: float
    contrast: float  # that of the local means, or NaN
    is_given: bool  # by a range or a map, so that c₁ is 1 and c₂ is 0


@kernel
def _means_and_unit(moments: np.ndarray, rule: _Rule) -> tuple[np.ndarray, float]:
    """c₁ and c₂, and the size q of the forces, by which the time step is divided."""
    means, contrast = region_means.region_statistics(moments)
    if rule.is_given:
        contrast = 1.0
        for channel in range(means.shape[1]):
            means[INSIDE, channel], means[OUTSIDE, channel] = 1, 0
    contrast = contrast if np.isnan(rule.contrast) else rule.contrast
    weight = (rule.lambda1 + rule.lambda2) / 2
    return means, max((weight if weight else 1.0) * contrast**2, abs(rule.pressure), 1e-8)


@subroutine
def _add(fit: np.ndarray, chunks: np.ndarray, values: np.ndarray, weight: Real) -> None:
    """Add a stored map, unless it is empty."""
    length = fit.shape[1]
    for row in range(len(chunks) if len(values) else 0):
        for x in range(length):
            fit[row, x] += weight * at(values, chunks[row] * length + x)


@kernel
def _steps(
    front: Front,
    chunks: np.ndarray,
    pixels: np.ndarray,
    moments: np.ndarray,
    local_force: np.ndarray,
    weight: np.ndarray | None,
    rule: _Rule,
    log: np.ndarray,
) -> Steps:
    phi, fit, taken = front.phi, front.scratch, 0
    while True:
        means, unit = _means_and_unit(moments, rule)
        mu, dt = rule.mu, rule.time_step / unit
        for row in range(len(chunks)):
            for x in range(fit.shape[1]):
                fit[row, x] = -dt * rule.pressure
        if not len(local_force):
            lambdas = Real(dt * rule.lambda1), Real(dt * rule.lambda2)
            region_means.misfit_difference(pixels, chunks, means, lambdas, fit)
        _add(fit, chunks, local_force, Real(dt))
        if weight is not None:
            _add(fit, chunks, weight[1], Real(dt))
        if front.is_narrow:
            _step_in_band(front, chunks, Real(dt * mu))
        else:
            _step_everywhere(front, chunks, Real(dt * mu))
        crossed = band.exchange(phi, chunks, fit)
        region_means.recount_moments(phi, fit, chunks, crossed, pixels, moments)
        if front.is_narrow:
            band.redistance(phi, chunks, front.strides, fit)
        active, event = finish_step(front, chunks, weight, crossed, moments.ravel(), log[taken])
        taken += 1
        if event != GOING or taken == len(log):
            return taken, active, event
        chunks = active if front.is_narrow else chunks


@dataclass(eq=False)
class ChanVeseState:
    moments: np.ndarray
    level: int
    added: float = 0.0  # the misfit of what the region has gained, which no step has caused
    local: region_means.LocalFit | None = None  # the smooth model's last one


def _misfits(own: ChanVeseState, moments: np.ndarray, settings: Settings) -> tuple[Any, ...]:
    """Inside and outside, and the roughness of u."""
    fitted = *region_means.misfits(moments, bool(settings["reader"].known)), 0
    inside, outside, roughness = own.local.terms if own.local else fitted
    return inside, outside - own.added, roughness


class ChanVese(LevelSet):
    """Active contours without edges (Chan and Vese 2001, doi:10.1109/83.902291).

        E = μ·length − b·area + λ₁∫inside (I − c₁)² + λ₂∫outside (I − c₂)² + τ∫inside h dx
        ∂φ/∂t = δ(φ)[μκ − b + λ₁(I − c₁)² − λ₂(I − c₂)² + τh]

    c₁ and c₂ are the means of the two regions, and the paper's ν is −b. With the narrow band off,
    δ(x) = 1/(π(1 + x²)) is nowhere zero, so holes and unseeded objects appear.

    The smooth model is that of Mumford and Shah (1989, doi:10.1002/cpa.3160420503). In the place of
    c₁ and c₂ it has an image u that is smooth within each region. Its three terms are the length,
    the misfit ∫(I − u)², and the roughness ½σ²∫|∇u|² away from the contour.

    Departures from the papers:

    - The time step is divided by q = |c₁ − c₂|², so that faint objects are found as quickly.
    - The adaptive preset works on one mix of the channels, with the object and its surroundings 1
      apart. The textbook preset sums the terms over the channels. The tether h is an
      [added term](contours.md#what-moves-the-contour).
    - φ is limited to ±3, and curvature is implicit in each cell, so no setting is unstable.
    - In the narrow band, |∇φ| stands for δ(φ), φ is kept a signed distance, and the outside is the
      contour's surroundings. What those gain as it grows is left out of the plotted energy.
    - With a range or a taught map, c₁ is 1 and c₂ is 0.
    - u is each region's mean under a Gaussian of width σ, which is near to the u that minimises E.
    """

    parameters = (
        PRESET,
        Weight(
            "mu",
            "Smoothness",
            None,
            "The cost of a pixel of length, for intensities from 0 to 1. Raise it to ignore "
            "specks, lower it for fine detail. Auto follows the noise.",
            symbol="μ",
            useful=(0.001, 10),
        ),
        balloon(0.5, 10, "nu", -1),
        Weight(
            "lambda1",
            "Inside fit",
            1.0,
            "Raise it to keep only pixels that are very like the object's mean.",
            symbol="λ₁",
        ),
        Weight(
            "lambda2",
            "Outside fit",
            1.0,
            "Raise it to take in whatever is unlike the background's mean.",
            symbol="λ₂",
        ),
        Choice(
            "model",
            "Regions",
            None,
            "Constant gives each region one colour. Smooth (Mumford–Shah) lets the colours drift, "
            "for uneven lighting. Auto is smooth for a bubble in a thin, uneven object.",
            choices=("constant", "smooth"),
            live=False,
        ),
        Number(
            "sigma",
            "Local width",
            None,
            "The width of the local means: less than the scale on which the lighting changes.",
            symbol="σ",
            unit="px",
            minimum=1,
            maximum=1000,
            only_if=("model", ("smooth", None)),
            advanced=True,
            useful=(1, 100),
        ),
        time_step(2.0, 0.01, 10, "It is relative to the contrast."),
        *shared_parameters("the textbook form, which also finds holes and objects with no seed."),
    )
    series = (
        ENERGY,
        LENGTH,
        Series("inside", "inside fit", "Energy"),
        Series("outside", "outside fit", "Energy", if_negative=_BELOW_ZERO),
        Series("regularity", "roughness of u", "Energy"),
        *SHARED_SERIES,
    )
    fields = ("fitted", "force", "phi", "band")

    def implies_textbook(self, settings: Settings) -> bool:
        return settings["narrow_band"] is False

    def defaults(self, statistics: SeedStatistics, settings: Settings) -> Settings:
        return {
            **super().defaults(statistics, settings),
            "model": "smooth" if settings["is_local"] else "constant",
            "sigma": 12.0 if statistics.is_plain else max(0.5 * statistics.radius, 3),
            "pressure": 0.0,
            "propagation": 0.0,
            "tether": 1.0,
        }

    def varying(self, state: LevelSetState, settings: Settings) -> Settings:
        return {"mu": self._mu(state.grid, settings)}

    def evolve(self, state: LevelSetState, settings: Settings, log: np.ndarray) -> Steps:
        own, grid, force = state.own, state.grid, np.empty(0, Real)
        if own.local:
            force = own.local.force
            log = log[: _STEPS_BETWEEN_FITS - state.steps % _STEPS_BETWEEN_FITS]
        maps = self._pixels(grid, settings), own.moments, force, self.weight(grid, settings)
        return _steps(*self.front(state, settings), *maps, self._rule(state, settings), log)

    def after_steps(
        self, state: LevelSetState, settings: Settings, taken: int, event: int
    ) -> Stop | None:
        if state.own.local and state.steps % _STEPS_BETWEEN_FITS == 0:
            self._fit_locally(state, settings)
        return super().after_steps(state, settings, taken, event)

    def own_sums(self, state: LevelSetState) -> np.ndarray:
        return state.own.moments.ravel()

    def weight(self, grid: PyramidLevel, settings: Settings) -> np.ndarray | None:
        def read() -> np.ndarray | None:
            cost = tether_cost(settings, grid.sampling)
            return None if cost is None else grid.store(np.stack([np.ones_like(cost), cost, cost]))

        return self.cached("weight", (grid, settings["band"], settings["tether"]), read)

    def prepare(self, state: LevelSetState, settings: Settings) -> None:
        old, pixels = state.own, self._pixels(state.grid, settings)
        moments = region_means.count_moments(state.phi, pixels, 16)
        own = state.own = ChanVeseState(moments, state.grid.level)
        if settings["model"] == "smooth":
            self._fit_locally(state, settings)
        if old and old.level == own.level:
            now, before = (_misfits(each, each.moments, settings)[OUTSIDE] for each in (own, old))
            own.added = float(now - before)

    def energies(self, state: LevelSetState, settings: Settings, log: np.ndarray) -> list[Any]:
        grid = state.grid
        length, _, tethered = self.length_and_areas(grid, settings, log)
        moments = log[:, OWN:].reshape(len(log), 2, -1)
        inside, outside, roughness = _misfits(state.own, moments, settings)
        per_cell = (
            settings["lambda1"] * inside,
            settings["lambda2"] * outside,
            roughness,
            -settings["pressure"] * log[:, band.AREA],
        )
        length *= self._mu(grid, settings)
        return [length, *(term * grid.cell_pixels for term in per_cell), tethered]

    def why_energy_rises(self, settings: Settings) -> str:
        if settings["model"] == "smooth":
            return "u is a local mean, fitted every fourth step, and not quite the best u."
        return super().why_energy_rises(settings)

    def own_field(
        self, state: LevelSetState, settings: Settings, name: str, plane: Plane
    ) -> Field | None:
        grid, local, notes = state.grid, state.own.local, {}
        low, spread = self._intensities(settings)
        if local:
            means, speed = local.means, grid.view(local.force)
        else:
            constants = self._means(state, settings)[0]
            means = constants.reshape(2, -1, *(1,) * len(grid.shape))
            notes = dict(zip(("c₁", "c₂"), constants * spread + low, strict=True))
            inside, outside = ((grid.view(self._pixels(grid, settings)) - means) ** 2).sum(axis=1)
            speed = settings["lambda1"] * inside - settings["lambda2"] * outside
        if name == "force":
            weight = self.weight(grid, settings)
            tether = 0 if weight is None else grid.view(weight[-1])
            return self.force_field(state, speed - settings["pressure"] + tether, plane)
        fitted = np.where(grid.view(state.phi) < 0, means[INSIDE], means[OUTSIDE])
        cut = self.section(grid, np.moveaxis(fitted, 0, -1), plane)
        return cut and replace(cut, values=cut.values * spread + low, notes=notes)

    def equation(self, state: LevelSetState, settings: Settings) -> tuple[Equation, ...]:
        settings, is_smooth = self.filled(settings), bool(state.own.local)
        means, unit = self._means(state, settings)
        energy: list[Term | str] = [Term(r"\mu\int_C ds", None, "length")]
        force: list[Term | str] = [
            Term(r"\mu", self._mu(state.grid, settings), "length"),
            r"\kappa",
        ]
        for n, (sign, side) in enumerate((("+", "inside"), ("-", "outside")), 1):
            values, name = means[n - 1].tolist(), f"{'u' if is_smooth else 'c'}_{n}"
            value = None if is_smooth else values[0] if len(values) == 1 else tuple(values)
            integral = rf"\lambda_{n}\int_\mathrm{{{side[:-4]}}}(I-{name})^2"
            energy += ["+", Term(integral, None, side)]
            force += [sign, Term(rf"\lambda_{n}", settings[f"lambda{n}"], side)]
            force += ["(I-", Term(name, value, side), ")^2"]
        if is_smooth:
            energy += ["+", Term(r"\frac{\sigma^2}2\int|\nabla u|^2", None, "regularity")]
            weight = Term(
                r"\frac{\sigma^2}2", f"σ = {number_text(settings['sigma'])}", "regularity"
            )
            force += ["+", weight, r"(|\nabla u_1|^2-|\nabla u_2|^2)"]
        energy += ["-", Term(r"\int_\mathrm{in} b", None, "balloon")]
        force += ["-", Term("b", settings["pressure"], "balloon"), *tether_terms(settings)]
        is_narrow = settings["narrow_band"]
        delta = r"|\nabla\phi|" if is_narrow else rf"{_DIRAC_TIME_FACTOR:g}\delta(\phi)"
        step = rf"\,{delta}F/(", Term("q", unit), "+", rf"\Delta t\,{delta}\mu K)"
        low, spread = self._intensities(settings)
        ends = (number_text(low.mean() + rise) for rise in (0, spread))
        scale = "" if settings["reader"].known else " I scales {}…{} to 0…1.".format(*ends)
        note = f"q = |c₁ − c₂|². {FRONT_ONLY if is_narrow else STIFFNESS}{scale}"
        return equations(state, settings, energy, force, step, note)

    def _intensities(self, settings: Settings) -> tuple[np.ndarray, float]:
        """The image's values where I is 0, by channel, and their rise to where it is 1."""
        contrast, pixels = settings["statistics"].contrast, settings["reader"].pixels
        if contrast.polarity or pixels.shape[-1] == 1 or self._is_mixed(settings):
            return np.array([contrast.in_image_values(-0.5)]), contrast.size
        everywhere = whole(self.problem.image.shape)
        return self.cached("range", None, lambda: intensity_scale(pixels, everywhere))

    def _is_mixed(self, settings: Settings) -> bool:
        """Whether the channels have weights of their own. The textbook sums its terms over them."""
        return len(set(settings["channel_weights"])) > 1

    def _scaled(self, pixels: np.ndarray, factors: Sequence[int], settings: Settings) -> np.ndarray:
        """I for blocks of pixels, with a last axis of channels."""
        low, spread = self._intensities(settings)
        if len(low) == 1:
            values = settings["statistics"].contrast.project(pixels, factors)[..., None]
            values += Real(0.5)
            return values
        means = block_means(pixels, factors, low, spread).clip(-1, 2)
        means[np.isnan(means).any(axis=-1)] = np.nan
        return means

    def _pixels(self, grid: PyramidLevel, settings: Settings) -> np.ndarray:
        """I by channel, as the grid stores it."""

        def read() -> np.ndarray:
            scaled = self._scaled(settings["reader"].pixels[grid.region], grid.factors, settings)
            return grid.store(np.moveaxis(scaled, -1, 0))

        return self.cached("pixels", (grid, settings["statistics"]), read)

    def _mu(self, grid: PyramidLevel, settings: Settings) -> float:
        """The automatic one is the same throughout a level, so that the energy can fall."""

        def automatic() -> float:
            statistics, bends = settings["statistics"], len(grid.shape) - 1
            noise = noise_variance(self._pixels(grid, settings))
            # Local means follow most of the spread. In a plain image it is only that of the edges.
            is_even = settings["model"] == "smooth" or (
                statistics.is_plain and bool(statistics.room)
            )
            spread = statistics.contrast.spread**2 * (1.5 if is_even else 4)
            mu = bends * max(4 * noise, spread) * grid.cell_size
            # Or the seed, or the object, would close. A click is widened into its room.
            seed = max(settings["reader"].thickness, min(statistics.room or 0, 6))
            most = (0.15 if is_even else 0.3) * min(seed, statistics.radius) / bends
            return max(min(mu, most), 0.01 * grid.cell_size)

        if settings["mu"] is not None:
            return settings["mu"]
        return self.cached("mu", (grid, settings["statistics"]), automatic)

    def _rule(self, state: LevelSetState, settings: Settings) -> _Rule:
        return _Rule(
            settings["lambda1"],
            settings["lambda2"],
            settings["pressure"],
            self._mu(state.grid, settings) / state.grid.cell_size,
            settings["time_step"] * (1 if settings["narrow_band"] else _DIRAC_TIME_FACTOR),
            state.own.local.contrast if state.own.local else np.nan,
            bool(settings["reader"].known),
        )

    def _means(self, state: LevelSetState, settings: Settings) -> tuple[np.ndarray, float]:
        return _means_and_unit(state.own.moments, self._rule(state, settings))

    def _fit_locally(self, state: LevelSetState, settings: Settings) -> None:
        pixels, weights = (
            self._pixels(state.grid, settings),
            (settings["lambda1"], settings["lambda2"]),
        )
        state.own.local = region_means.fit_locally(
            state.grid, state.phi, pixels, settings["sigma"], weights
        )
