"""The part of the image that a level set works in, at one resolution, and how it is stored."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.imaging.boxes import Patch, Region, origin_of, overlap, shape_of
from core.imaging.filters import block_means, pooled
from core.imaging.image import Image
from core.imaging.resampling import SamplingGrid

GHOSTS = 2  # layers of NaN around a stored field, so that stencils need no test for the border
_MIN_CELLS = 8
_FEWEST_CELLS = {2: 40, 3: 20}  # a side: a smaller copy saves less than it costs to make


@dataclass(frozen=True)
class PyramidLevel:
    """Cells that are blocks of `factors` pixels. Level 0 is the image's own resolution.

    Fields are stored flat, and cut into chunks: stretches of a row that are computed as one vector.
    """

    level: int
    factors: tuple[int, ...]
    aspect: tuple[float, ...]
    region: Region  # in pixels, starting on whole cells
    chunk_length: int

    @classmethod
    def over(cls, image: Image, region: Region, level: int, chunk_length: int) -> "PyramidLevel":
        factors = level_factors(image, level)
        aligned = tuple(
            slice(span.start // n * n, min(-(-span.stop // n) * n, size))
            for span, n, size in zip(region, factors, image.shape, strict=True)
        )
        return cls(level, factors, image.aspect, aligned, chunk_length)

    @cached_property
    def cells(self) -> Region:
        """The region, counted in cells from the image's corner."""
        return self.cells_of(self.region)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return shape_of(self.cells)

    @cached_property
    def cell_size(self) -> float:
        """The shortest side of a cell, in pixels of the finest axis."""
        return min(n * length for n, length in zip(self.factors, self.aspect, strict=True))

    @cached_property
    def cell_pixels(self) -> int:
        return math.prod(self.factors)

    @cached_property
    def spacing(self) -> tuple[float, ...]:
        """The sides of a cell, in units of the shortest."""
        pairs = zip(self.factors, self.aspect, strict=True)
        return tuple(n * length / self.cell_size for n, length in pairs)

    @cached_property
    def stored_shape(self) -> tuple[int, ...]:
        # The ghosts at the end of a row also stand before the start of the next.
        row = -(-(self.shape[-1] + GHOSTS) // self.chunk_length) * self.chunk_length
        return (*(size + 2 * GHOSTS for size in self.shape[:-1]), row)

    @cached_property
    def strides(self) -> tuple[int, ...]:
        return tuple(math.prod(self.stored_shape[axis + 1 :]) for axis in range(len(self.shape)))

    @cached_property
    def scales(self) -> tuple[np.float32, ...]:
        """What turns a difference between neighbours into a slope."""
        return tuple(np.float32(1 / length) for length in self.spacing)

    def cells_of(self, region: Region) -> Region:
        pairs = zip(region, self.factors, strict=True)
        return tuple(slice(span.start // n, -(-span.stop // n)) for span, n in pairs)

    def pixels_of(self, cells: Region) -> Region:
        pairs = zip(cells, self.factors, strict=True)
        return overlap(tuple(slice(s.start * n, s.stop * n) for s, n in pairs), self.region)

    def view(self, stored: np.ndarray) -> np.ndarray:
        """A stored field in the grid's shape, after any leading axes of its own."""
        inner = [slice(GHOSTS, -GHOSTS)] * (len(self.shape) - 1) + [slice(self.shape[-1])]
        return stored.reshape(*stored.shape[:-1], *self.stored_shape)[(..., *inner)]

    def store(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        leading = values.shape[: values.ndim - len(self.shape)]
        stored = (
            np.empty((*leading, math.prod(self.stored_shape)), np.float32) if out is None else out
        )
        stored.fill(np.nan)
        self.view(stored)[...] = values
        return stored

    def cover(self, mask: Patch) -> np.ndarray:
        """The share of each cell that lies in a mask."""
        return block_means(mask.over(self.region), self.factors)

    def touched(self, mask: np.ndarray) -> np.ndarray:
        """The cells that hold any pixel of a mask over the region."""
        return pooled(mask, self.factors, np.logical_or)

    def open_sides(self, shape: tuple[int, ...]) -> np.ndarray:
        """As stored: the outermost cells, wherever an image of this shape goes on beyond them."""
        cells = np.zeros(math.prod(self.stored_shape), bool)
        for axis, (span, size) in enumerate(zip(self.region, shape, strict=True)):
            layers = np.moveaxis(self.view(cells), axis, 0)
            layers[0] |= span.start > 0
            layers[-1] |= span.stop < size
        return cells

    @cached_property
    def sampling(self) -> SamplingGrid:
        return SamplingGrid(self.first_centre, self.factors, self.shape)

    @property
    def first_centre(self) -> tuple[float, ...]:
        pairs = zip(origin_of(self.region), self.factors, strict=True)
        return tuple(start + (n - 1) / 2 for start, n in pairs)


def coarsest_level(image: Image, cell: float, region: Region) -> int:
    """The last level with cells up to this size, at which a region is still worth shrinking."""
    side = (math.prod(shape_of(region)) * math.prod(image.aspect)) ** (1 / image.ndim)
    return int(math.log2(max(min(cell, side / _FEWEST_CELLS[image.ndim]), 1)))


def level_factors(image: Image, level: int) -> tuple[int, ...]:
    """Powers of two that make cells about 2^level fine pixels long, so thick slices merge last."""
    return tuple(
        2 ** max(min(round(level - math.log2(length)), int(math.log2(size / _MIN_CELLS))), 0)
        for length, size in zip(image.aspect, image.shape, strict=True)
    )
