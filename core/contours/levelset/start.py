"""What a level set learns from its seeds before the first step."""

import math
from functools import cached_property

import numpy as np

from core.contours.filters import intensity_scale, sample_pixels
from core.contours.footprints import footprint, joint_footprint
from core.contours.levelset.grid import level_factors
from core.contours.solver import Scene
from core.document.image import Image
from core.document.regions import Region, grown, shape_of, whole

GROWING = ("click", "stroke", "line")
_MARGIN = 0.2  # of the contour's size
_LEAST_MARGIN = 8  # cells
_CLEAR_CONTRAST = 3.0  # in standard deviations of the seed's own pixels
_KEPT_VARIANCE = 0.7
_BLOCKS = 128


class Start:
    def __init__(self, scene: Scene) -> None:
        self.image = scene.image
        marks = [seed for seed in scene.seeds if seed.label]
        self.kind = marks[0].kind
        self.inside = joint_footprint(marks, self.image)
        self.background = [footprint(seed, self.image) for seed in scene.seeds if not seed.label]
        taught = scene.probability
        self.pixels = self.image.by_channel if taught is None else taught[..., None]

    @property
    def balloon_sign(self) -> int:
        """Positive shrinks."""
        return 0 if self.kind == "mask" else -1 if self.kind in GROWING else 1

    @cached_property
    def thickness(self) -> float:
        """The radius of a ball that has the seed's ratio of volume to surface."""
        mask, aspect = self.inside.values, self.image.aspect
        step = max(min(mask.shape) // 32, 1)
        mask = np.pad(mask[(slice(None, None, step),) * mask.ndim], 1)
        faces = sum(np.count_nonzero(np.diff(mask, axis=a)) / h for a, h in enumerate(aspect))
        return step * mask.ndim * np.count_nonzero(mask) / max(faces, 1)

    @cached_property
    def surroundings(self) -> Region:
        """A region that holds the seed and some background.

        A click may lie deep in its object, so its region widens until something else shows.
        """
        regions = [with_margin(self.inside.region, self.image)]
        if self.kind not in GROWING:
            return regions[0]
        marked = self.pixels[self.inside.region]
        step = max(round((marked.size / 4096) ** (1 / self.image.ndim) / 2), 1)
        sparse = (slice(None, None, step),) * self.image.ndim
        own = marked[sparse][self.inside.values[sparse]].astype(float)
        own = own[np.isfinite(own).all(axis=1)]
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

    def coarsest_level(self, thickness: float, fewest_cells: float, region: Region) -> int:
        """The last level at which a contour this thick, and the image around it, keep their form."""
        level = int(math.log2(max(thickness / fewest_cells, 1)))
        while level and not self._keeps_detail(level_factors(self.image, level), region):
            level -= 1
        return level

    def _keeps_detail(self, factors: tuple[int, ...], region: Region) -> bool:
        """Whether block means keep most of the variance that is not noise, on sampled blocks."""
        # Two pixels far apart in one block agree only in what the block's mean keeps, and two
        # neighbours in all but noise.
        rng = np.random.default_rng(0)
        first = [rng.integers(span.start, span.stop, 32 * _BLOCKS) for span in region]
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


def with_margin(region: Region, image: Image, cell: float = 1, share: float = _MARGIN) -> Region:
    aspect = image.aspect
    size = math.prod(n * h for n, h in zip(shape_of(region), aspect, strict=True))
    margin = max(share * size ** (1 / image.ndim), _LEAST_MARGIN * cell)
    return grown(region, [max(margin / h, _LEAST_MARGIN / 2) for h in aspect], image.shape)
