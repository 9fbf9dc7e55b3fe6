"""Chan–Vese: the contour that best splits an image into two regions of even colour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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


@dataclass(eq=False)
class ChanVeseState:
    moments: np.ndarray
    # The smooth model's last fit: u₁ and u₂, their force by cell, and as a summary their contrast,
    # the spread about them, and the two fitting terms.
    means: np.ndarray | None = None
    force: np.ndarray | None = None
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
        return {"mu": self._weights(state, settings)[1]}

    def evolve(self, state: LevelSetState, settings: Settings, chunks: np.ndarray) -> None:
        grid, pixels = state.grid, self._pixels(state.grid, settings)
        means, mu, dt, unit = self._step_weights(state, settings)
        fit = self.scratch(grid, chunks)
        fit.fill(dt * settings["nu"])
        if state.own.force is None:
            weights = Real(dt * settings["lambda1"]), Real(dt * settings["lambda2"])
            region_means.misfit_difference(pixels, chunks, means, weights, fit)
        else:
            fit += Real(dt) * state.own.force.reshape(-1, grid.chunk_length)[chunks]
        if (bias := self._bias(grid, settings)) is not None:
            fit += Real(dt * unit) * bias.reshape(-1, grid.chunk_length)[chunks]
        step = _step_in_band if settings["narrow_band"] else _step_everywhere
        step(state.phi, chunks, grid.strides, grid.scales, Real(dt * mu), fit)
        crossed = self.write(state, chunks, fit)
        region_means.recount_moments(state.phi, fit, chunks, crossed, pixels, state.own.moments)
        if settings["narrow_band"]:
            band.redistance(state.phi, chunks, grid)
        if settings["model"] == "smooth" and (state.steps + 1) % _STEPS_BETWEEN_FITS == 0:
            self._fit_locally(state, settings)

    def prepare(self, state: LevelSetState, settings: Settings) -> None:
        state.own = ChanVeseState(
            region_means.count_moments(state.phi, self._pixels(state.grid, settings), 16)
        )
        if settings["model"] == "smooth":
            self._fit_locally(state, settings)

    def conclude(self, state: LevelSetState, settings: Settings) -> Stop | None:
        """In a clean image, a thin structure may go on past a corner, where no front can follow."""
        from scipy.ndimage import maximum_filter

        grid, fit, area = state.grid, state.own, state.band.totals[band.AREA]
        means, mu, unit = self._weights(state, settings)
        is_clean = mu < _CLEAN * unit and settings["model"] == "constant"
        if not (is_clean and settings["narrow_band"] and area > fit.area_before_leap):
            return self.verdict(state, settings)
        phi, pixels = grid.view(state.phi), self._pixels(grid, settings)
        near = np.nonzero(maximum_filter(phi < 0, 3) & (phi > 1))
        colours = np.moveaxis(grid.view(pixels), 0, -1)[near]
        inside, outside = (((colours - mean) ** 2).sum(axis=1) for mean in means)
        gain = settings["lambda2"] * outside - settings["lambda1"] * inside - settings["nu"]
        leaps = tuple(index[gain > mu] for index in near)
        if not len(leaps[0]):
            return self.verdict(state, settings)
        phi[leaps] = -0.5
        state.band.sum_chunks(state.phi, None, state.band.all_chunks, grid)
        self.prepare(state, settings)
        state.own.area_before_leap = area
        self.begin_round(state, settings)
        return None

    def measure(self, state: LevelSetState, settings: Settings) -> Sequence[float]:
        settings = self.filled(settings)
        length, area, reported = self.sizes(state)
        inside, outside = state.own.summary[2:] or self._misfits(state, settings)
        terms = (
            self._weights(state, settings)[1] * length,
            settings["nu"] * area,
            settings["lambda1"] * inside,
            settings["lambda2"] * outside,
        )
        return sum(terms), *terms, *reported

    def field(
        self, state: LevelSetState, settings: Settings, name: str, plane: Plane
    ) -> Field | None:
        if name == "phi":
            return super().field(state, settings, name, plane)
        grid, settings = state.grid, self.filled(settings)
        pixels = grid.view(self._pixels(grid, settings))
        constants, _, _, unit = self._step_weights(state, settings)
        bias = self._bias(grid, settings)
        area_cost = settings["nu"] + unit * (0 * pixels[0] if bias is None else grid.view(bias))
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
        if self._bias(state.grid, settings) is not None:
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

    def _bias(self, grid: PyramidLevel, settings: Settings) -> np.ndarray | None:
        def read() -> np.ndarray | None:
            bias = settings["statistics"].bias(grid.sampling)
            return None if bias is None else grid.store(bias)

        return self.cached("bias", (grid, settings["statistics"]), read)

    def _step_weights(
        self, state: LevelSetState, settings: Settings
    ) -> tuple[np.ndarray, float, float, float]:
        """The means, μ for the cells of this level, the time step, and the size of the forces."""
        means, mu, unit = self._weights(state, settings)
        dt = settings["time_step"] / unit * (1 if settings["narrow_band"] else _DIRAC_TIME_FACTOR)
        # A set μ is for pixels; the automatic one is for the cells of any level.
        return means, mu / (1 if settings["mu"] is None else state.grid.cell_size), dt, unit

    def _weights(self, state: LevelSetState, settings: Settings) -> tuple[np.ndarray, float, float]:
        """The means, μ, and the size of the forces, by which the time step is divided."""
        means, contrast, spread = region_means.region_statistics(state.own.moments)
        contrast, spread = state.own.summary[:2] or (contrast, spread)
        weight = (settings["lambda1"] + settings["lambda2"]) / 2 or 1
        mu = settings["mu"]
        if mu is None:
            mu = 2 * (len(state.grid.shape) - 1) * spread**2
            if settings["statistics"].direction == OUTWARDS:  # or a small seed would close
                mu = min(mu, 0.8 * contrast * spread)
            mu = max(mu, 0.01 * contrast**2)
            if settings["statistics"].edges_are_signed:  # the reach already holds off the noise
                mu = min(mu, 0.6)
        if settings["statistics"].edges_are_signed:  # or like means would outweigh the reach
            contrast = max(contrast, 0.8)
        return means, mu, max(weight * contrast**2, abs(settings["nu"]), 1e-8)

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

    def _misfits(self, state: LevelSetState, settings: Settings) -> tuple[float, float]:
        grid, shape = state.grid, self.problem.image.shape

        def image_moments() -> np.ndarray:
            samples = sample_pixels(self.problem.pixels, whole(shape), 2**13)
            values = self._scaled(samples, (), settings).astype(float)
            moments = np.array([len(values), (values**2).sum(), *values.sum(axis=0)])
            return moments * np.prod(shape) / max(len(values), 1)

        inside, outside = state.own.moments * grid.cell_pixels
        if grid.level or grid.shape != shape:
            outside = self.cached("moments", settings["statistics"], image_moments) - inside
        return region_means.misfit(inside), region_means.misfit(outside)
