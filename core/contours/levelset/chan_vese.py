"""Chan–Vese: the contour that best splits an image into two regions of even colour."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from core.compiled import kernel
from core.contours.classical import PRESET
from core.contours.levelset import band, region_means
from core.contours.levelset.equations import FRONT_ONLY, SPEED, STIFFNESS, update_rule
from core.contours.levelset.parameters import shared_parameters
from core.contours.levelset.pyramid import PyramidLevel
from core.contours.levelset.region_means import INSIDE, OUTSIDE
from core.contours.levelset.solver import BALLOON, LENGTH, LevelSet, LevelSetState
from core.contours.levelset.stencils import (
    ONE,
    PHI_MAX,
    PI,
    Real,
    Scales,
    Strides,
    at,
    clipped,
    curvature,
    holds_contour,
    keep,
    known,
    moved,
)
from core.contours.levelset.stepping import GOING, OWN, Front, finish_step
from core.contours.seed_statistics import OUTWARDS, SeedStatistics
from core.contours.solver import AREA, CHANGE, ENERGY, LEVEL, Field
from core.imaging.boxes import Plane, whole
from core.imaging.filters import block_means, intensity_scale, sample_pixels
from core.solving.equation import Equation, Term, number_text
from core.solving.parameters import Choice, Number, Settings
from core.solving.solver import Series
from core.solving.stop import Stop

_DIRAC_TIME_FACTOR = 8.0  # makes up for δ(φ), which is about 1/8 across the band
_MISSING = Real(0.1)  # a missing pixel leans this little towards the outside
_STEPS_BETWEEN_FITS = 4
_CLEAN = 0.04  # μ for each unit of squared contrast, below which single pixels can be trusted


@kernel
def _step_in_band(
    phi: np.ndarray, chunks: np.ndarray, strides: Strides, scales: Scales, mu: Real, fit: np.ndarray
) -> None:
    """Replace each fitting force by the next φ. The time step is part of `mu` and `fit`."""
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


@kernel
def _step_everywhere(
    phi: np.ndarray, chunks: np.ndarray, strides: Strides, scales: Scales, mu: Real, fit: np.ndarray
) -> None:
    """The same, with δ(φ) for ε = 1 in the place of |∇φ|."""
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
    """How μ and the time step follow from the means."""

    lambda1: float
    lambda2: float
    nu: float
    mu: float  # for the cells of this level, or NaN for the automatic one
    time_step: float
    axes: int
    is_growing: bool
    is_held: bool  # by the reach, in an image that is not plain
    contrast: float  # this and the spread are those of the local means, or NaN
    spread: float


@kernel
def _weights(moments: np.ndarray, rule: _Rule) -> tuple[np.ndarray, float, float, float]:
    """The means, μ, the time step, and the size of the forces, by which that has been divided."""
    means, contrast, spread = region_means.region_statistics(moments)
    if not np.isnan(rule.contrast):
        contrast, spread = rule.contrast, rule.spread
    mu = 2 * (rule.axes - 1) * spread**2
    if rule.is_growing:  # or a small seed in a rough image would close
        mu = min(mu, 0.8 * contrast * spread)
    mu = max(mu, 0.01 * contrast**2)
    if rule.is_held:  # the reach holds off the noise, and like means must not outweigh it
        mu, contrast = min(mu, 0.6), max(contrast, 0.8)
    weight = (rule.lambda1 + rule.lambda2) / 2
    unit = max((weight if weight else 1.0) * contrast**2, abs(rule.nu), 1e-8)
    return means, mu if np.isnan(rule.mu) else rule.mu, rule.time_step / unit, unit


@kernel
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
) -> tuple[int, np.ndarray, int]:
    phi, fit, taken = front.phi, front.scratch, 0
    while True:
        means, mu, dt, unit = _weights(moments, rule)
        fit[: len(chunks)].fill(dt * rule.nu)
        if not len(local_force):
            lambdas = Real(dt * rule.lambda1), Real(dt * rule.lambda2)
            region_means.misfit_difference(pixels, chunks, means, lambdas, fit)
        _add(fit, chunks, local_force, Real(dt))
        if weight is not None:
            _add(fit, chunks, weight[1], Real(dt * unit))
        if front.is_narrow:
            _step_in_band(phi, chunks, front.strides, front.scales, Real(dt * mu), fit)
        else:
            _step_everywhere(phi, chunks, front.strides, front.scales, Real(dt * mu), fit)
        crossed = band.exchange(phi, chunks, fit)
        region_means.recount_moments(phi, fit, chunks, crossed, pixels, moments)
        if front.is_narrow:
            band.redistance(phi, chunks, front.strides, fit)
        active, event = finish_step(front, chunks, weight, crossed, moments.ravel(), log[taken])
        taken += 1
        if event != GOING or taken == len(log):
            return taken, active, event
        chunks = active if front.is_narrow else chunks


@kernel
def _fits(log: np.ndarray, rule: _Rule, pixels: int, whole_image: np.ndarray) -> np.ndarray:
    """For each row of the log: μ, the size of the forces, and the misfits inside and outside."""
    found = np.empty((4, len(log)))
    for n in range(len(log)):
        moments = log[n, OWN:].copy().reshape(2, -1)
        _, found[0, n], _, found[1, n] = _weights(moments, rule)
        inside = moments[INSIDE] * pixels
        outside = whole_image - inside if len(whole_image) else moments[OUTSIDE] * pixels
        found[2, n], found[3, n] = region_means.misfit(inside), region_means.misfit(outside)
    return found


@dataclass(eq=False)
class ChanVeseState:
    moments: np.ndarray
    # The smooth model's last fit: u₁ and u₂, their force by cell, and as a summary their contrast,
    # the spread about them, and the two fitting terms.
    means: np.ndarray | None = None
    force: np.ndarray = field(default_factory=lambda: np.empty(0, Real))
    summary: tuple[float, ...] = ()
    area_before_leap: float = 0.0


class ChanVese(LevelSet):
    """Active contours without edges (Chan and Vese 2001, doi:10.1109/83.902291).

        E = μ·length + ν·area + λ₁∫inside (I − c₁)² + λ₂∫outside (I − c₂)²
        ∂φ/∂t = δ(φ)[μκ + ν + λ₁(I − c₁)² − λ₂(I − c₂)²]

    c₁ and c₂ are the means of the two regions, and colour sums the terms over the channels. With
    the narrow band off, δ(x) = 1/(π(1 + x²)) is nowhere zero, so holes and unseeded objects appear.
    The smooth model, after Mumford and Shah (1989, doi:10.1002/cpa.3160420503), puts local means
    u₁ and u₂ in the place of c₁ and c₂.

    Departures from the papers:

    - The time step is divided by |c₁ − c₂|². By default μ follows the contrast and the noise, so
      only at a set μ must the energy fall.
    - The adaptive preset works on one mix of the channels, with the object and its surroundings 1
      apart. It adds w·d/r to ν, where d is the distance beyond the expected edge and w is
      |c₁ − c₂|², so the contour stays within about the reach r of that edge.
    - φ is limited to ±3, and curvature is implicit in each cell, so no setting is unstable.
    - In the narrow band, |∇φ| stands for δ(φ), φ is kept a signed distance, and c₂ is the mean of
      the contour's surroundings. The plotted energy is still that of the whole image.
    - The smooth model takes Gaussian means instead of paying for |∇u|².
    """

    parameters = (
        PRESET,
        Number(
            "mu",
            "Smoothness",
            None,
            "The cost of a pixel of length, for intensities from 0 to 1. Raise it to ignore "
            "specks, lower it for fine detail. Auto follows the contrast and the noise.",
            symbol="μ",
            minimum=0,
            maximum=100,
        ),
        Number(
            "nu",
            "Area cost",
            0.0,
            "The cost of a pixel of area. Positive shrinks the contour, and negative grows it.",
            symbol="ν",
            minimum=-10,
            maximum=10,
        ),
        Number(
            "lambda1",
            "Inside fit",
            1.0,
            "Raise it to keep only pixels that are very like the object's mean.",
            symbol="λ₁",
            minimum=0,
            maximum=100,
        ),
        Number(
            "lambda2",
            "Outside fit",
            1.0,
            "Raise it to take in whatever is unlike the background's mean.",
            symbol="λ₂",
            minimum=0,
            maximum=100,
        ),
        Choice(
            "model",
            "Regions",
            None,
            "Constant gives each region one colour. Smooth (Mumford–Shah) lets the colours drift, "
            "for uneven lighting. Auto is smooth where the image is not plain.",
            choices=("constant", "smooth"),
            live=False,
        ),
        Number(
            "sigma",
            "Width of the means",
            None,
            "The width of the local means: less than the scale on which the lighting changes.",
            symbol="σ",
            unit="px",
            minimum=1,
            maximum=1000,
            only_if=("model", ("smooth", None)),
            advanced=True,
        ),
        Number(
            "time_step",
            "Time step",
            2.0,
            "How far a step goes, relative to the contrast. Lower it to watch more closely.",
            symbol="Δt",
            minimum=0.01,
            maximum=10,
            advanced=True,
        ),
        *shared_parameters("the textbook form, which also finds holes and objects with no seed."),
    )
    series = (
        ENERGY,
        LENGTH,
        BALLOON,
        Series("inside", "inside fit", "Energy"),
        Series("outside", "outside fit", "Energy"),
        AREA,
        CHANGE,
        LEVEL,
    )
    fields = ("fitted", "balloon", "force", "phi")

    def implies_textbook(self, settings: Settings) -> bool:
        return settings["narrow_band"] is False

    def defaults(self, statistics: SeedStatistics, settings: Settings) -> Settings:
        is_local = statistics.edges_are_signed
        return {
            **super().defaults(statistics, settings),
            "model": "smooth" if is_local else "constant",
            "sigma": max(0.5 * statistics.radius, 3) if is_local else 12.0,
        }

    def varying(self, state: LevelSetState, settings: Settings) -> Settings:
        return {"mu": self._step_weights(state, settings)[1]}

    def evolve(
        self,
        state: LevelSetState,
        settings: Settings,
        front: Front,
        chunks: np.ndarray,
        log: np.ndarray,
    ) -> tuple[int, np.ndarray, int]:
        own, grid = state.own, state.grid
        if own.means is not None:
            log = log[: _STEPS_BETWEEN_FITS - state.steps % _STEPS_BETWEEN_FITS]
        maps = self._pixels(grid, settings), own.moments, own.force, self.weight(grid, settings)
        return _steps(front, chunks, *maps, self._rule(state, settings), log)

    def after_steps(
        self, state: LevelSetState, settings: Settings, taken: int, event: int
    ) -> Stop | None:
        if state.own.means is not None and state.steps % _STEPS_BETWEEN_FITS == 0:
            self._fit_locally(state, settings)
        return super().after_steps(state, settings, taken, event)

    def own_sums(self, state: LevelSetState) -> np.ndarray:
        return state.own.moments.ravel()

    def weight(self, grid: PyramidLevel, settings: Settings) -> np.ndarray | None:
        """Length counts alike everywhere, and area by d/r."""

        def read() -> np.ndarray | None:
            bias = settings["statistics"].bias(grid.sampling)
            return None if bias is None else grid.store(np.stack([np.ones_like(bias), bias]))

        return self.cached("weight", (grid, settings["statistics"]), read)

    def prepare(self, state: LevelSetState, settings: Settings) -> None:
        state.own = ChanVeseState(
            region_means.count_moments(state.phi, self._pixels(state.grid, settings), 16)
        )
        if settings["model"] == "smooth":
            self._fit_locally(state, settings)

    def conclude(self, state: LevelSetState, settings: Settings) -> Stop | None:
        """In a clean image, a thin structure may go on past a corner, where no front can follow."""
        grid, fit, area = state.grid, state.own, state.band.totals[band.AREA]
        means, mu, _, unit = self._step_weights(state, settings)
        is_clean = mu < _CLEAN * unit and settings["model"] == "constant"
        if not (is_clean and settings["narrow_band"] and area > fit.area_before_leap):
            return self.verdict(state, settings)
        phi, pixels = grid.view(state.phi), self._pixels(grid, settings)
        beside = np.nonzero((phi > 1) & (phi < PHI_MAX))
        touches = np.zeros(len(beside[0]), bool)
        for corner in product((-1, 0, 1), repeat=phi.ndim):
            places = zip(beside, corner, phi.shape, strict=True)
            touches |= phi[tuple((i + way).clip(0, n - 1) for i, way, n in places)] < 0
        near = tuple(index[touches] for index in beside)
        colours = np.moveaxis(grid.view(pixels), 0, -1)[near]
        inside, outside = (((colours - mean) ** 2).sum(axis=1) for mean in means)
        gain = settings["lambda2"] * outside - settings["lambda1"] * inside - settings["nu"]
        leaps = tuple(index[gain > mu] for index in near)
        if not len(leaps[0]):
            return self.verdict(state, settings)
        phi[leaps] = -0.5
        state.band.sum_chunks(state.phi, self.weight(grid, settings), state.band.all_chunks, grid)
        self.prepare(state, settings)
        state.own.area_before_leap = area
        self.begin_round(state, settings)
        return None

    def energies(self, state: LevelSetState, settings: Settings, log: np.ndarray) -> list[Any]:
        grid = state.grid
        length, biased_area = self.length_and_area(grid, log)
        whole_image = self._image_moments(grid, settings)
        mu, unit, *misfits = _fits(log, self._rule(state, settings), grid.cell_pixels, whole_image)
        inside, outside = state.own.summary[2:] or misfits
        area_term = settings["nu"] * grid.cell_pixels * log[:, band.AREA]
        if self.weight(grid, settings) is not None:
            area_term += unit * biased_area
        length *= mu if settings["mu"] is None else settings["mu"]
        return [length, area_term, settings["lambda1"] * inside, settings["lambda2"] * outside]

    def field(
        self, state: LevelSetState, settings: Settings, name: str, plane: Plane
    ) -> Field | None:
        if name == "phi":
            return super().field(state, settings, name, plane)
        grid, settings = state.grid, self.filled(settings)
        pixels = grid.view(self._pixels(grid, settings))
        constants, _, _, unit = self._step_weights(state, settings)
        weight = self.weight(grid, settings)
        area_cost = settings["nu"] + unit * (
            0 * pixels[0] if weight is None else grid.view(weight[1])
        )
        if name == "balloon":
            return self.section(grid, area_cost, plane)
        low, spread = self._intensities(settings)
        means, notes = state.own.means, {}
        if means is None:
            means = constants.reshape(2, -1, *(1,) * len(grid.shape))
            notes = dict(zip(("c₁", "c₂"), constants * spread + low, strict=True))
        if name == "force":
            inside, outside = ((pixels - means) ** 2).sum(axis=1)
            speed = area_cost + settings["lambda1"] * inside - settings["lambda2"] * outside
            return self.force_field(state, speed, plane)
        fitted = np.where(grid.view(state.phi) < 0, means[INSIDE], means[OUTSIDE])
        cut = self.section(grid, np.moveaxis(fitted, 0, -1), plane)
        return cut and replace(cut, values=cut.values * spread + low, notes=notes)

    def equation(self, state: LevelSetState, settings: Settings) -> tuple[Equation, ...]:
        settings = self.filled(settings)
        means, mu, dt, unit = self._step_weights(state, settings)
        delta = r"|\nabla\phi|" if settings["narrow_band"] else r"\delta(\phi)"
        terms: list[Term | str] = [SPEED, "=", delta + "[", Term(r"\mu", mu, "length"), r"\kappa"]
        terms += ["+", Term(r"\nu", settings["nu"], "balloon")]
        if self.weight(state.grid, settings) is not None:
            terms += ["+", Term("w", unit, "balloon"), "d/", Term("r", settings["reach"] or None)]
        for n, (sign, side) in enumerate((("+", "inside"), ("-", "outside")), 1):
            mean = Term(f"u_{n}", None, side)
            if settings["model"] == "constant":
                values = means[n - 1].tolist()
                mean = Term(f"c_{n}", values[0] if len(values) == 1 else tuple(values), side)
            terms += [sign, Term(rf"\lambda_{n}", settings[f"lambda{n}"], side), "(I-", mean, ")^2"]
        low, spread = self._intensities(settings)
        scaling = (
            f"I is 0 at {number_text(low.mean())}, and 1 at {number_text(low.mean() + spread)}."
        )
        caption = FRONT_ONLY if settings["narrow_band"] else f"{STIFFNESS} φ stays within ±3."
        step = update_rule(state, dt, rf"{delta}\,\mu s", caption)
        return Equation.of(*terms, "]", caption=scaling), step

    def _intensities(self, settings: Settings) -> tuple[np.ndarray, float]:
        """The image's values where I is 0, by channel, and their rise to where it is 1."""
        contrast, pixels = settings["statistics"].contrast, self.problem.pixels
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
            scaled = self._scaled(self.problem.pixels[grid.region], grid.factors, settings)
            return grid.store(np.moveaxis(scaled, -1, 0))

        return self.cached("pixels", (grid, settings["statistics"]), read)

    def _rule(self, state: LevelSetState, settings: Settings) -> _Rule:
        statistics, mu = settings["statistics"], settings["mu"]
        contrast, spread = state.own.summary[:2] or (np.nan, np.nan)
        return _Rule(
            settings["lambda1"],
            settings["lambda2"],
            settings["nu"],
            np.nan if mu is None else mu / state.grid.cell_size,
            settings["time_step"] * (1 if settings["narrow_band"] else _DIRAC_TIME_FACTOR),
            len(state.grid.shape),
            statistics.direction == OUTWARDS,
            statistics.edges_are_signed,
            contrast,
            spread,
        )

    def _step_weights(
        self, state: LevelSetState, settings: Settings
    ) -> tuple[np.ndarray, float, float, float]:
        return _weights(state.own.moments, self._rule(state, settings))

    def _fit_locally(self, state: LevelSetState, settings: Settings) -> None:
        grid, pixels = state.grid, self._pixels(state.grid, settings)
        means = state.own.means = np.stack(
            region_means.local_means(grid, state.phi, pixels, settings["sigma"])
        )
        inside, outside = (((grid.view(pixels) - u) ** 2).sum(axis=0) for u in means)
        state.own.force = grid.store(settings["lambda1"] * inside - settings["lambda2"] * outside)
        phi = grid.view(state.phi)
        near = np.abs(phi) < PHI_MAX
        count = max(np.count_nonzero(near), 1)
        contrast = ((means[INSIDE][:, near] - means[OUTSIDE][:, near]) ** 2).sum() / count
        spread = np.nansum(np.where(phi < 0, inside, outside)[near]) / count
        misfits = (np.nansum(inside[phi < 0]), np.nansum(outside[phi >= 0]))
        numbers = (*np.sqrt([contrast, spread]), *np.multiply(misfits, grid.cell_pixels))
        state.own.summary = tuple(map(float, numbers))

    def _image_moments(self, grid: PyramidLevel, settings: Settings) -> np.ndarray:
        """Those of the whole image, from a sample. Empty if the grid holds all of it."""
        shape = self.problem.image.shape

        def sample() -> np.ndarray:
            samples = sample_pixels(self.problem.pixels, whole(shape), 2**13)
            values = self._scaled(samples, (), settings).astype(float)
            moments = np.array([len(values), (values**2).sum(), *values.sum(axis=0)])
            return moments * np.prod(shape) / max(len(values), 1)

        is_whole = not grid.level and grid.shape == shape
        return np.empty(0) if is_whole else self.cached("moments", settings["statistics"], sample)
