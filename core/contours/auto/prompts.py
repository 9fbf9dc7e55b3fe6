"""Seeds as the auto method reads them: shapes that bound an object, and marks that pin it."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from core.contours.seed_masks import rasterise_seed
from core.contours.seeds import Seed, main_axis
from core.imaging.boxes import Patch, Plane, Region, shape_of, within
from core.imaging.image import Image
from core.imaging.resampling import SamplingGrid
from core.imaging.sampling import read_mask

_MAX_POINTS = 20_000


def is_mark(seed: Seed) -> bool:
    return seed.label == 0 or seed.kind in ("click", "stroke", "line")


@dataclass(frozen=True, eq=False)
class Mark:
    """Pixels whose label the user has given."""

    label: int
    mask: Patch
    points: np.ndarray  # the pixels, or an even sample of very many
    axis: int | None = None  # of the slice that it was drawn in, if that is known
    choice: int = 0  # among the objects that it may mean

    @classmethod
    def of(cls, seed: Seed, image: Image) -> "Mark":
        if seed.kind == "click" and seed.radius is None:
            # A default brush would be wider than a small nucleus.
            pixel = np.round(seed.points).clip(0, np.array(image.shape) - 1).astype(int)
            mask = Patch(tuple(pixel[0].tolist()), np.ones((1,) * image.ndim, bool))
        else:
            mask = rasterise_seed(seed, image)
        return cls(seed.label, mask, _sample(mask), seed.axis, seed.choice)

    @cached_property
    def span(self) -> np.ndarray:
        return np.array([(span.start, span.stop) for span in self.mask.region])

    def plane(self, image: Image) -> Plane:
        """The slice of a volume that it was drawn in, or else one through its middle."""
        axis = main_axis(image) if self.axis is None else self.axis
        depths = np.sort(self.points[:, axis])
        return Plane(axis, int(depths[len(depths) // 2]))

    def cells(self, grid: SamplingGrid) -> np.ndarray:
        """The cells that hold the mark."""
        cells = np.zeros(grid.shape, bool)
        cells[grid.cells(self.points)] = True
        return cells

    def support(self, grid: SamplingGrid) -> np.ndarray:
        """The cells from which the mark's pixels are interpolated."""
        cells = np.zeros(grid.shape, bool)
        for corner in product((-0.49, 0.49), repeat=len(grid.shape)):
            cells[grid.cells(self.points + np.multiply(corner, grid.step))] = True
        return cells


@dataclass(frozen=True, eq=False)
class Marks:
    """Marks in the order given. Where two overlap, the later one holds."""

    all: tuple[Mark, ...] = ()

    @cached_property
    def _spans(self) -> np.ndarray:
        return np.array([mark.span for mark in self.all])

    def section(self, plane: Plane) -> "Marks":
        """Those that touch a slice, as marks in it."""
        cuts = [(mark, mark.mask.section(plane)) for mark in self.all]
        flat = (
            Mark(m.label, cut, _sample(cut), None, m.choice) for m, cut in cuts if cut.values.any()
        )
        return Marks(tuple(flat))

    def near(self, grid: SamplingGrid) -> list[Mark]:
        """Those that may lie on a grid."""
        if not self.all:
            return []
        starts, stops = self._spans[..., 0], self._spans[..., 1]
        meeting = np.flatnonzero(((starts <= grid.high) & (stops > grid.low)).all(axis=1))
        return [self.all[index] for index in meeting]


@dataclass(frozen=True, eq=False)
class Bound:
    """A box that the object stays in, and within it the drawn shape if that is not a box."""

    low: np.ndarray
    high: np.ndarray
    shape: Patch | None = None
    is_rough: bool = False  # it says little of the object's size

    @classmethod
    def of(cls, seed: Seed, image: Image) -> "Bound":
        covered = rasterise_seed(seed, image)
        pixels = SamplingGrid.of(covered.region)
        return cls(pixels.low, pixels.high, None if seed.kind == "box" else covered)

    @property
    def region(self) -> Region:
        ends = zip(np.ceil(self.low), np.ceil(self.high), strict=True)
        return tuple(slice(int(start), int(stop)) for start, stop in ends)

    def share(self, grid: SamplingGrid, image_shape: tuple[int, ...]) -> np.ndarray:
        """How much of each cell is inside. A side on the image's border holds nothing back."""
        if self.shape is not None:
            return read_mask(self.shape, grid, image_shape)
        share = np.ones((), np.float32)
        for axis, size in enumerate(image_shape):
            low = self.low[axis] if self.low[axis] > 0 else -np.inf
            high = self.high[axis] if self.high[axis] < size - 1 else np.inf
            at = grid.positions(axis)
            depth = np.minimum(at - low, high - at) / grid.step[axis]
            share = np.multiply.outer(share, np.clip(depth + 0.5, 0, 1).astype(np.float32))
        return share

    def holds(self, mark: Mark) -> bool:
        if not ((mark.points > self.low) & (mark.points < self.high)).all():
            return False
        return (
            self.shape is None
            or self.shape.values[tuple((mark.points - self.shape.origin).T)].all()
        )

    def trim(self, inside: np.ndarray, region: Region) -> None:
        """Clear the pixels of a region, which lies in the box, that are outside the drawn shape."""
        if self.shape is not None and all(shape_of(region)):
            inside &= self.shape.values[within(region, self.shape.region)]


@dataclass(frozen=True, eq=False)
class OutlinedSlice:
    """A slice of a volume in which the object's outline is known. The mask may be empty."""

    plane: Plane
    mask: Patch
    exact: bool = True  # a person drew it, so it is kept as it is

    @property
    def axis(self) -> int:
        return self.plane.axis or 0

    @cached_property
    def lifted(self) -> Patch:
        return self.mask.lifted(self.plane)

    @cached_property
    def points(self) -> np.ndarray:
        return _sample(self.lifted)

    def contradicts(self, mark: Mark, label: int) -> bool:
        cut = mark.mask.section(self.plane)
        return bool((self.mask.over(cut.region)[cut.values] != (mark.label == label)).any())


@dataclass(frozen=True, eq=False)
class Prompt:
    """All that a proposer is told of one object."""

    label: int
    marks: Marks = field(default_factory=Marks)
    bound: Bound | None = None
    previous_mask: np.ndarray | None = None  # an earlier answer's probability, on the view
    slices: tuple[OutlinedSlice, ...] = ()
    choice: int = 0  # for a search: 0 is the likeliest object, 1 the likeliest other one


def _sample(mask: Patch) -> np.ndarray:
    ndim = mask.values.ndim
    stride = int((np.count_nonzero(mask.values) / _MAX_POINTS) ** (1 / ndim)) + 1
    sample = np.argwhere(mask.values[(slice(None, None, stride),) * ndim]) * stride
    return (sample if len(sample) else np.argwhere(mask.values)) + mask.origin
