"""What a classical method reads from the drawing before its first step.

That is the object's contrast, polarity and size, and on which side of the drawing its edge lies.
Nothing here says where the edge is: only the method's equation moves the contour.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from core.contours.contrast import ContrastModel, fit_contrast
from core.contours.extents import mask_thickness, thickness_of, with_margin
from core.contours.seed_masks import DEFAULT_RADIUS, rasterise_seeds
from core.contours.seeds import Seed
from core.contours.thumbnail import Thumbnail, blurred, thumbnail
from core.imaging.boxes import Patch, Region, whole
from core.imaging.components import components_at
from core.imaging.distances import signed_distance
from core.imaging.filters import intensity_scale, noise_variance, sparse_index
from core.imaging.image import Image
from core.imaging.sampling import read_mask

INWARDS, BOTH_WAYS, OUTWARDS = -1, 0, 1
_PLAIN = 0.2  # the spread within the two sides, as a share of the contrast
_EDGE = 0.15  # the fall, as a share of the contrast, that counts as an edge beside a drawing
_SHELLS = 20  # in a radius, on which that fall is looked for
_ENCLOSED = 0.3  # the most of a view's rim that an object in it may take
_CRAMPED = 4  # pixels of room round a bubble
_AS_READ = ContrastModel(np.ones(1), 0.0, 1)


@dataclass(frozen=True, eq=False)
class SeedStatistics:
    contrast: ContrastModel
    region: Region  # holds the seeds and some background
    radius: float  # of the object, in pixels of the finest axis
    direction: int
    offset: float | None = None  # the mean distance of an edge that runs beside a shape
    room: float | None = None  # around a bubble, that surely belongs to the object

    @property
    def is_plain(self) -> bool:
        """One even tone on another, so that the finest detail can be trusted."""
        return self.contrast.spread < _PLAIN

    @property
    def is_cramped(self) -> bool:
        """A bubble in a thin, uneven object. No one threshold finds that and keeps out the rest."""
        return self.room is not None and self.room < _CRAMPED and not self.is_plain


@dataclass(frozen=True, eq=False)
class SeedReader:
    """`weights`, `polarity` and `known` are what the user has fixed, if anything."""

    image: Image
    pixels: np.ndarray  # by channel
    seeds: Sequence[Seed]
    weights: Sequence[float] | None = None
    polarity: int = 0
    known: ContrastModel | None = None

    @cached_property
    def drawn(self) -> Patch:
        return rasterise_seeds([seed for seed in self.seeds if seed.label], self.image)

    @cached_property
    def shapes(self) -> set[str]:
        """The kinds of seed that enclose something."""
        return {seed.kind for seed in self.seeds if seed.label} - DEFAULT_RADIUS.keys()

    @cached_property
    def thickness(self) -> float:
        return mask_thickness(self.drawn, self.image)

    def textbook(self, is_local: bool = False) -> SeedStatistics:
        """Grey from 0 to 1, and the direction of the gesture."""
        region = with_margin(self.drawn.region, self.image)
        low, spread = intensity_scale(self.pixels, region if is_local else whole(self.image.shape))
        weights = np.ones(len(low)) if self.weights is None else np.array(self.weights)
        weights = weights / (abs(weights).sum() * spread)
        middle = float(low @ weights + weights.clip(0).sum() * spread - 0.5)
        contrast = self.known or ContrastModel(weights, middle, self.polarity)
        usual = OUTWARDS if not self.shapes else BOTH_WAYS if self.shapes == {"mask"} else INWARDS
        return SeedStatistics(contrast, region, self.thickness, usual)

    def adaptive(self) -> SeedStatistics:
        """A shape with nothing clear in it or beside it may be a bubble, as a click is."""
        found = self._beside_shapes() if self.shapes else None
        if found is None or (found.offset is None and not found.is_plain):
            as_bubble = self._round_bubbles()
            found = as_bubble if as_bubble and (as_bubble.is_plain or not found) else found
        if found is None:
            return self.textbook()
        return replace(found, contrast=self.of_pixels(found.contrast))

    def read(self, region: Region, cells: int) -> Thumbnail:
        """A small copy of a region, with one channel if the user has said how to make that."""
        small = thumbnail(self.pixels, region, self.image.aspect, cells, self.known)
        if self.known or self.weights is None:
            return small
        return Thumbnail(small.values @ np.array(self.weights)[:, None], small.grid)

    def fit(self, inside: np.ndarray, outside: np.ndarray) -> ContrastModel | None:
        """From samples of what `read` gives."""
        return _AS_READ if self.known else fit_contrast(inside, outside, self.polarity)

    def of_pixels(self, contrast: ContrastModel) -> ContrastModel:
        """What `fit` gave, for the image's own pixels."""
        mix = 1 if self.weights is None else np.array(self.weights)
        return self.known or replace(contrast, weights=contrast.weights * mix)

    def noise(self, statistics: SeedStatistics) -> float:
        """That of one pixel near the drawing, as a share of the contrast."""
        *rows, columns = statistics.region
        near = self.pixels[(*sparse_index(tuple(rows), 4), columns)]
        return noise_variance(statistics.contrast.project(near).reshape(1, -1)) ** 0.5

    def _beside_shapes(self) -> SeedStatistics | None:
        """A shape lies around its object or within it, whichever gives the clearer edge."""
        image, region = self.image, self.drawn.region
        view = _View(self, with_margin(region, image, share=0.4), 64 if image.ndim == 2 else 28)
        distance = signed_distance(view.drawn, (view.lengths / view.lengths.min()).tolist())
        distance *= view.lengths.min() / self.thickness
        # Where the drawing fills the image, its border must stand for the outside.
        ring = view.rim if view.drawn.all() else (distance > 0) & (distance < 0.25)
        sides = {INWARDS: (distance < -0.15, ring)}
        if self.shapes != {"box"}:
            sides[OUTWARDS] = view.drawn, (distance > 0.2) & (distance < 0.6)
        readings = [
            (*_steepest_fall(view.likeness(contrast), distance, side), contrast)
            for side, samples in sides.items()
            if (contrast := view.fit(*samples))
        ]
        if not readings:
            return None
        # A soft object has faint edges within it, so the contrast counts a little too.
        offset, fall, contrast = max(readings, key=lambda each: each[1] * each[2].size ** 0.2)
        beyond = distance - offset
        if fall > _EDGE:
            contrast = view.fit(beyond < 0, (beyond > 0) & (beyond < 0.6)) or contrast
        is_on_edge = abs(offset) <= 1 / _SHELLS or "mask" in self.shapes
        own = view.joined(contrast) & (distance < max(offset, 0) + 0.1)
        return SeedStatistics(
            contrast,
            with_margin(region, image, share=0.4 if offset > 0 else 0.2),
            max(thickness_of(own, view.lengths), 1),
            INWARDS if fall <= _EDGE else BOTH_WAYS if is_on_edge else int(np.sign(offset)),
            abs(offset) * self.thickness if fall > _EDGE else None,
        )

    def _round_bubbles(self) -> SeedStatistics | None:
        """A bubble lies in its object, perhaps deep. Wider views are read until one is plain."""
        image, readings = self.image, list[SeedStatistics]()
        region = with_margin(self.drawn.region, image, share=1)
        while True:
            view = _View(self, region, 48 if image.ndim == 2 else 20)
            is_last = region == whole(image.shape)
            if found := view.grown(1 if is_last and not readings else _ENCLOSED):
                readings.append(found)
            if is_last or (found and found.is_plain):
                break
            region = with_margin(region, image, share=0.4)
        return max(readings, key=_strength, default=None)


class _View:
    """A small copy of the image round the drawing."""

    def __init__(self, reader: SeedReader, region: Region, cells: int) -> None:
        image, small = reader.image, reader.read(region, cells)
        self._reader, self._region, self._values = reader, region, blurred(small.values, 0.6)
        self.lengths = np.multiply(small.grid.step, image.aspect)
        share = read_mask(reader.drawn, small.grid, image.shape)
        self.drawn = share >= min(0.5, share.max())  # however small the drawing is
        self.rim = np.ones(small.grid.shape, bool)
        self.rim[(slice(1, -1),) * image.ndim] = False

    def fit(self, inside: np.ndarray, outside: np.ndarray) -> ContrastModel | None:
        return self._reader.fit(self._values[inside], self._values[outside])

    def likeness(self, contrast: ContrastModel) -> np.ndarray:
        return np.fmin(np.fmax(contrast.likeness(self._values), 0), 1)

    def joined(self, contrast: ContrastModel) -> np.ndarray:
        """What looks like the object, and is joined to the drawing."""
        return components_at(contrast.likeness(self._values) > 0.5, self.drawn)

    def grown(self, of_rim: float) -> SeedStatistics | None:
        """The object that holds the drawing, unless it takes more than this share of the rim."""
        own, outside, contrast = self.drawn, self.rim, _AS_READ
        for _ in range(2):  # the second time, from the object itself and what lies next to it
            if (fitted := self.fit(own, outside)) is None:
                return None
            own, contrast = self.joined(fitted), fitted
            if own.all() or not own.any() or own[self.rim].mean() > of_rim:
                return None
            outside = ndimage.maximum_filter(own, 9) & ~own
        middle = np.argwhere(self.drawn)[np.count_nonzero(self.drawn) // 2]
        gaps = np.linalg.norm((np.argwhere(outside) - middle) * self.lengths, axis=1)
        radius = max(thickness_of(own, self.lengths), 1)
        region = with_margin(self._region, self._reader.image)  # more of it background than object
        return SeedStatistics(contrast, region, radius, OUTWARDS, room=0.7 * gaps.min())


def _strength(reading: SeedStatistics) -> float:
    """The contrast, which counts for less in a speck: noise alone can make one."""
    return reading.contrast.size * min(reading.radius, 3)


def _steepest_fall(likeness: np.ndarray, distance: np.ndarray, side: int) -> tuple[float, float]:
    """How many radii from the drawing the mean likeness falls most, and by how much."""
    shells, width = (distance.clip(-1, 1) * _SHELLS + _SHELLS).astype(int).ravel(), _SHELLS // 5
    counts, sums = (
        np.convolve(np.bincount(shells, weights, 2 * _SHELLS + 1), np.ones(width))
        for weights in (None, likeness.ravel())
    )
    means = np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
    falls = np.nan_to_num(means[:-width] - means[width:])
    offsets = (np.arange(len(falls)) + 1 - _SHELLS) / _SHELLS
    falls[(offsets < -0.5) | (offsets > 0.65) | (offsets * side < 0)] = -1
    return float(offsets[falls.argmax()]), float(falls.max())
