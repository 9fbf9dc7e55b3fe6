"""What a classical method knows of its object before the first step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.contours.contrast import ContrastModel
from core.contours.thumbnail import Thumbnail
from core.imaging.boxes import Patch, Region, grown, shape_of
from core.imaging.image import Image
from core.imaging.resampling import SamplingGrid

INWARDS, BOTH_WAYS, OUTWARDS = -1, 0, 1
_MIN_MARGIN = 8  # cells
_BARRED = np.float32(8)  # a bias that nothing in the image outweighs


@dataclass(frozen=True, eq=False)
class SeedStatistics:
    contrast: ContrastModel
    region: Region  # holds the seeds and some background
    radius: float  # of the object, in pixels of the finest axis
    direction: int
    is_plain: bool = True  # False: only the object's larger forms can be trusted
    distance: Thumbnail | None = None  # d, signed, to where the edge is expected
    reach: float = 0.0  # r, how far from there the contour may end; 0 is no limit
    room: float = 0.0  # around a click, that surely belongs to the object
    fence: Thumbnail | None = None  # the distance to a drawing that the contour must not cross

    @property
    def edges_are_signed(self) -> bool:
        """Whether only the edges count that fall from object to background."""
        return not self.is_plain and self.distance is not None and bool(self.contrast.polarity)

    def bias(self, grid: SamplingGrid) -> np.ndarray | None:
        """d/r. It pushes inwards where it is positive, and at 1 it balances the whole contrast."""
        bias = None
        if self.distance is not None and self.reach:
            bias = self.distance.on(grid) / np.float32(self.reach)
            bias.clip(0 if self.is_plain else -_BARRED, _BARRED, out=bias)
        if self.fence is not None:
            beyond = (self.fence.on(grid) * -self.direction / min(grid.step)).clip(0, 1)
            bias = -self.direction * _BARRED * beyond + (0 if bias is None else bias * (1 - beyond))
        return bias

    def side(self, projected: np.ndarray, grid: SamplingGrid) -> np.ndarray:
        """Which way the automatic balloon pushes: from 1, outwards, to −1."""
        side = projected * np.float32((4 if self.is_plain else 1.5) * self.contrast.polarity)
        side.clip(-1, 1, out=side)
        if (bias := self.bias(grid)) is not None:
            side -= bias
            side.clip(-1, 1, out=side)
        return side

    def falling_slope(self, slopes: np.ndarray, grid: SamplingGrid) -> np.ndarray:
        """Of a gradient (axis, ...), the part that falls outwards across the expected edge."""
        assert self.distance is not None
        padded = np.pad(self.distance.on(grid), 1, "edge")
        normals = np.stack([part[(slice(1, -1),) * part.ndim] for part in np.gradient(padded)])
        along = (slopes * normals).sum(axis=0) / np.sqrt((normals**2).sum(axis=0) + 1e-12)
        return np.maximum(-self.contrast.polarity * along, 0)


def mask_thickness(mask: Patch, image: Image) -> float:
    step = max(min(mask.values.shape) // 32, 1)
    return step * thickness_of(mask.values[(slice(None, None, step),) * image.ndim], image.aspect)


def thickness_of(mask: np.ndarray, lengths: Sequence[float] | np.ndarray) -> float:
    """The radius of a ball that has a mask's ratio of volume to surface."""
    padded = np.zeros(np.add(mask.shape, 2), bool)
    padded[(slice(1, -1),) * mask.ndim] = mask
    faces = sum(np.count_nonzero(np.diff(padded, axis=a)) / h for a, h in enumerate(lengths))
    # A round surface shows more faces of cells than it has area.
    roundness = 4 / math.pi if mask.ndim == 2 else 1.5
    return float(mask.ndim * np.count_nonzero(mask) / (faces or 1) * roundness)


def with_margin(region: Region, image: Image, cell: float = 1, share: float = 0.2) -> Region:
    aspect = image.aspect
    size = math.prod(n * h for n, h in zip(shape_of(region), aspect, strict=True))
    margin = max(share * size ** (1 / image.ndim), _MIN_MARGIN * cell)
    return grown(region, [max(margin / h, _MIN_MARGIN / 2) for h in aspect], image.shape)
