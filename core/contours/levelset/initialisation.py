"""What a level set learns from its seeds before the first step."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from core.contours.contrast import ContrastModel, fit_contrast
from core.contours.levelset.pyramid import level_factors
from core.contours.seed_masks import footprint, rasterise_seeds
from core.contours.solver import ContourProblem
from core.imaging.boxes import Region, grown, shape_of, whole
from core.imaging.filters import intensity_scale, sample_pixels, sparse_index
from core.imaging.image import Image

GROWING = ("click", "stroke", "line")
_MARGIN = 0.2  # of the contour's size
_MIN_MARGIN = 8  # cells
_CLEAR_CONTRAST = 3.0  # in standard deviations of the seed's own pixels
_KEPT_VARIANCE = 0.7
_SAMPLES = 2048


class SeedStatistics:
    def __init__(self, problem: ContourProblem) -> None:
        self.image = problem.image
        marks = [seed for seed in problem.seeds if seed.label]
        self.kind = marks[0].kind
        self.inside = rasterise_seeds(marks, self.image)
        self.background = [footprint(seed, self.image) for seed in problem.seeds if not seed.label]
        taught = problem.probability
        self.pixels = self.image.by_channel if taught is None else taught[..., None]

    @property
    def balloon_sign(self) -> int:
        """Positive shrinks."""
        return 0 if self.kind == "mask" else -1 if self.kind in GROWING else 1

    @cached_property
    def thickness(self) -> float:
        mask = self.inside.values
        step = max(min(mask.shape) // 32, 1)
        return step * thickness_of(mask[(slice(None, None, step),) * mask.ndim], self.image.aspect)

    @cached_property
    def contrast(self) -> ContrastModel:
        """How the object differs from what is around it."""
        own, around = self._own_pixels(), self.surroundings
        sparse = sparse_index(around, 4096)
        others = self.pixels[sparse][~self.inside.over(around)[within_steps(sparse, around)]]
        if self.kind not in GROWING:
            return fit_contrast(own, others, self.intensities[1])
        # Here the mark is pure, and its surroundings are the mixture.
        contrast = fit_contrast(others, own, self.intensities[1], min_share=0)
        return replace(contrast, polarity=-contrast.polarity)

    def _own_pixels(self) -> np.ndarray:
        region = self.inside.region
        sparse = sparse_index(region, 16384)
        own = self.pixels[sparse][self.inside.values[within_steps(sparse, region)]].astype(float)
        return own[np.isfinite(own).all(axis=1)]

    @cached_property
    def surroundings(self) -> Region:
        """A region that holds the seed and some background.

        A click may lie deep in its object, so its region widens until something else shows.
        """
        regions = [with_margin(self.inside.region, self.image)]
        if self.kind not in GROWING:
            return regions[0]
        own = self._own_pixels()
        if not len(own):
            return regions[0]
        mean, noise = own.mean(axis=0), math.sqrt(own.var(axis=0).sum())
        contrasts = []
        while True:
            around = sample_pixels(self.pixels, regions[-1], 1024) - mean
            contrasts.append(np.linalg.norm(around.mean(axis=0)) if len(around) else 0.0)
            if contrasts[-1] > _CLEAR_CONTRAST * noise:
                return regions[-1]
            if regions[-1] == whole(self.image.shape):
                pairs = zip(regions, contrasts, strict=True)
                return next(region for region, seen in pairs if seen >= 0.7 * max(contrasts))
            regions.append(with_margin(regions[-1], self.image, share=0.25))

    @cached_property
    def intensities(self) -> tuple[np.ndarray, float]:
        """The low value and the range, by which pixels are brought to about 0 to 1."""
        return intensity_scale(self.pixels, self.surroundings)

    def coarsest_level(self, thickness: float, min_radius: float, region: Region) -> int:
        """The last level at which a contour this thick, and the image near it, keep their form."""
        level = int(math.log2(max(thickness / min_radius, 1)))
        while level and not self._keeps_detail(level_factors(self.image, level), region):
            level -= 1
        return level

    def _keeps_detail(self, factors: tuple[int, ...], region: Region) -> bool:
        """Whether block means keep most of the variance that is not noise, on sampled blocks."""
        # Two pixels far apart in one block agree only in what the block's mean keeps, and two
        # neighbours in all but noise.
        rng = np.random.default_rng(0)
        first = [rng.integers(span.start, span.stop, _SAMPLES) for span in region]
        ends = [span.stop - 1 for span in region]
        low, spread = self.intensities
        here = (self.pixels[tuple(first)] - low) / spread
        changes = []
        for reach in ([1] * len(factors), [max(n // 2, 1) for n in factors]):
            steps = [n * (factor > 1) for n, factor in zip(reach, factors, strict=True)]
            moved = zip(first, steps, ends, strict=True)
            other = self.pixels[tuple(np.minimum(at + n, end) for at, n, end in moved)]
            changes.append(((other - low) / spread - here) ** 2 / 2)
        usable = np.isfinite(changes[0] + changes[1]).all(axis=1)
        if not usable.any():
            return False
        noise, lost = (change[usable].mean() for change in changes)
        variance = here[usable].var(axis=0).mean()
        return bool(variance - lost >= _KEPT_VARIANCE * (variance - noise))


def thickness_of(mask: np.ndarray, lengths: Sequence[float]) -> float:
    """The radius of a ball that has a mask's ratio of volume to surface."""
    mask = np.pad(mask, 1)
    faces = sum(np.count_nonzero(np.diff(mask, axis=a)) / h for a, h in enumerate(lengths))
    # A round surface shows more faces of cells than it has area.
    return (
        mask.ndim * np.count_nonzero(mask) / (faces or 1) * (4 / math.pi if mask.ndim == 2 else 1.5)
    )


def within_steps(sparse: Region, outer: Region) -> Region:
    pairs = zip(sparse, outer, strict=True)
    return tuple(slice(span.start - base.start, None, span.step) for span, base in pairs)


def with_margin(region: Region, image: Image, cell: float = 1, share: float = _MARGIN) -> Region:
    aspect = image.aspect
    size = math.prod(n * h for n, h in zip(shape_of(region), aspect, strict=True))
    margin = max(share * size ** (1 / image.ndim), _MIN_MARGIN * cell)
    return grown(region, [max(margin / h, _MIN_MARGIN / 2) for h in aspect], image.shape)
