"""Chan–Vese: the contour that best splits an image into two regions of even colour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from core.compiled import kernel
from core.contours.levelset import band, region_means
from core.contours.levelset.initialisation import GROWING
from core.contours.levelset.parameters import shared_parameters
from core.contours.levelset.pyramid import PyramidLevel
from core.contours.levelset.region_means import INSIDE, OUTSIDE
from core.contours.levelset.solver import BALLOON, CONVERGED, LENGTH, LevelSet, LevelSetState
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
from core.contours.solver import AREA, CHANGE, ENERGY, LEVEL, Field
from core.imaging.boxes import Plane, whole
from core.imaging.filters import block_means, sample_pixels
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
    # The smooth model's last fit: its force by cell, contrast, spread, and two fitting terms.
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

    - Intensities are scaled to 0–1 around the seed, and the time step is divided by |c₁ − c₂|².
      By default μ follows the contrast and the noise, so only at a set μ must the energy fall.
    - φ is limited to ±3, and curvature is implicit in each cell, so no setting is unstable.
    - In the narrow band, |∇φ| stands for δ(φ), φ is kept a signed distance, and c₂ is the mean of
      the contour's surroundings. The plotted energy is still that of the whole image.
    - The smooth model takes Gaussian means instead of paying for |∇u|².
    """

    parameters = (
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
            "constant",
            "Constant gives each region one colour. Smooth (Mumford–Shah) lets the colours drift, "
            "for uneven lighting.",
            choices=("constant", "smooth"),
            live=False,
        ),
        Number(
            "sigma",
            "Reach of the means",
            12.0,
            "The width of the local means: less than the scale on which the lighting changes.",
            symbol="σ",
            unit="px",
            minimum=1,
            maximum=1000,
            only_if=("model", ("smooth",)),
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
    fields = ("fitted", "force", "phi")

    def evolve(self, state: LevelSetState, settings: Settings, chunks: np.ndarray) -> None:
        grid, pixels = state.grid, self._pixels(state.grid)
        if settings["model"] == "smooth" and state.steps % _STEPS_BETWEEN_FITS == 0:
            self._fit_locally(state, settings)
        means, mu, unit = self._weights(state, settings)
        dt = settings["time_step"] / unit * (1 if settings["narrow_band"] else _DIRAC_TIME_FACTOR)
        fit = self.scratch(grid, chunks)
        fit.fill(dt * settings["nu"])
        if state.own.force is None:
            weights = Real(dt * settings["lambda1"]), Real(dt * settings["lambda2"])
            region_means.misfit_difference(pixels, chunks, means, weights, fit)
        else:
            fit += Real(dt) * state.own.force.reshape(-1, grid.chunk_length)[chunks]
        # A set μ is for pixels; the automatic one is for the cells of any level.
        mu /= 1 if settings["mu"] is None else grid.cell_size
        step = _step_in_band if settings["narrow_band"] else _step_everywhere
        step(state.phi, chunks, grid.strides, grid.scales, Real(dt * mu), fit)
        crossed = self.write(state, chunks, fit)
        region_means.recount_moments(state.phi, fit, chunks, crossed, pixels, state.own.moments)
        if settings["narrow_band"]:
            band.redistance(state.phi, chunks, grid)

    def prepare(self, state: LevelSetState, settings: Settings) -> None:
        state.own = ChanVeseState(
            region_means.count_moments(state.phi, self._pixels(state.grid), 16)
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
            return CONVERGED
        phi, pixels = grid.view(state.phi), self._pixels(grid)
        near = np.nonzero(maximum_filter(phi < 0, 3) & (phi > 1))
        colours = np.moveaxis(grid.view(pixels), 0, -1)[near]
        inside, outside = (((colours - mean) ** 2).sum(axis=1) for mean in means)
        gain = settings["lambda2"] * outside - settings["lambda1"] * inside - settings["nu"]
        leaps = tuple(index[gain > mu] for index in near)
        if not len(leaps[0]):
            return CONVERGED
        phi[leaps] = -0.5
        state.band.sum_chunks(state.phi, None, state.band.all_chunks, grid)
        self.prepare(state, settings)
        state.own.area_before_leap = area
        self.begin_round(state, settings)
        return None

    def measure(self, state: LevelSetState, settings: Settings) -> Sequence[float]:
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
        if name not in ("fitted", "force"):
            return super().field(state, settings, name, plane)
        grid, (low, spread) = state.grid, self.seeds.intensities
        pixels, constants = self._pixels(grid), region_means.region_statistics(state.own.moments)[0]
        means: Any = constants.reshape(2, -1, *(1,) * len(grid.shape))
        notes = {"c₁": constants[INSIDE] * spread + low, "c₂": constants[OUTSIDE] * spread + low}
        if settings["model"] == "smooth":
            means, notes = region_means.local_means(grid, state.phi, pixels, settings["sigma"]), {}
        if name == "force":
            inside, outside = (((grid.view(pixels) - u) ** 2).sum(axis=0) for u in means)
            speed = settings["nu"] + settings["lambda1"] * inside - settings["lambda2"] * outside
            return self.force_field(state, speed, plane)
        fitted = np.where(grid.view(state.phi) < 0, means[INSIDE], means[OUTSIDE])
        cut = self.section(grid, np.moveaxis(fitted, 0, -1), plane)
        return cut and replace(cut, values=cut.values * spread + low, notes=notes)

    def equation(self, state: LevelSetState, settings: Settings) -> str:
        means, mu, _ = self._weights(state, settings)
        names = first, second = ("u₁", "u₂") if settings["model"] == "smooth" else ("c₁", "c₂")
        if settings["model"] == "constant" and means.shape[1] == 1:
            first, second = (f"{mean:.2f}" for mean in means[:, 0])
        return (
            f"∂φ/∂t = δ(φ)[μκ + ν + λ₁(I − {names[0]})² − λ₂(I − {names[1]})²]\n"
            f"∂φ/∂t = δ(φ)[{mu:.2g}κ + {settings['nu']:g} + {settings['lambda1']:g}(I − {first})² "
            f"− {settings['lambda2']:g}(I − {second})²]"
        )

    def _pixels(self, grid: PyramidLevel) -> np.ndarray:
        """The scaled image by channel, as the grid stores it."""

        def read() -> np.ndarray:
            seeds = self.seeds
            means = block_means(seeds.pixels[grid.region], grid.factors, *seeds.intensities)
            if means.shape[-1] > 1 and seeds.pixels.dtype.kind == "f":
                means[np.isnan(means).any(axis=-1)] = np.nan
            return grid.store(np.moveaxis(means.clip(-1, 2, out=means), -1, 0))

        return self.cached("pixels", grid, read)

    def _weights(self, state: LevelSetState, settings: Settings) -> tuple[np.ndarray, float, float]:
        """The means, μ, and the size of the forces, by which the time step is divided."""
        means, contrast, spread = region_means.region_statistics(state.own.moments)
        contrast, spread = state.own.summary[:2] or (contrast, spread)
        weight = (settings["lambda1"] + settings["lambda2"]) / 2 or 1
        mu = settings["mu"]
        if mu is None:
            mu = 2 * (len(state.grid.shape) - 1) * spread**2
            if self.seeds.kind in GROWING:  # or a small seed in a rough image would close
                mu = min(mu, 0.8 * contrast * spread)
            mu = max(mu, 0.01 * contrast**2)
        return means, mu, max(weight * contrast**2, abs(settings["nu"]), 1e-8)

    def _fit_locally(self, state: LevelSetState, settings: Settings) -> None:
        grid, pixels = state.grid, self._pixels(state.grid)
        means = region_means.local_means(grid, state.phi, pixels, settings["sigma"])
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
        grid = state.grid
        inside, outside = state.own.moments * grid.cell_pixels
        if grid.level or grid.shape != self.problem.image.shape:
            outside = self._image_moments - inside
        return region_means.misfit(inside), region_means.misfit(outside)

    @cached_property
    def _image_moments(self) -> np.ndarray:
        """Those of the whole image, from a sample."""
        shape, (low, spread) = self.problem.image.shape, self.seeds.intensities
        samples = sample_pixels(self.seeds.pixels, whole(shape), 2**14)
        values = ((samples - low) / spread).clip(-1, 2)
        moments = np.array([len(values), (values**2).sum(), *values.sum(axis=0)])
        return moments * np.prod(shape) / max(len(values), 1)
