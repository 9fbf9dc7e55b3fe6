"""A small copy of part of an image, on which statistics cost the same for any size of object."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.contours.contrast import ContrastModel
from core.imaging.boxes import Region, origin_of, shape_of, whole
from core.imaging.filters import block_means, gaussian, sample_pixels
from core.imaging.resampling import SamplingGrid, resample


@dataclass(frozen=True, eq=False)
class Thumbnail:
    values: np.ndarray
    grid: SamplingGrid

    def on(self, grid: SamplingGrid) -> np.ndarray:
        return resample(self.values, self.grid, grid)


def thumbnail(
    pixels: np.ndarray,
    region: Region,
    aspect: Sequence[float],
    cells: int,
    contrast: ContrastModel | None = None,
) -> Thumbnail:
    """Block means of some of a region's pixels, about `cells` a side, with hot pixels clipped.

    With a `contrast`, its one channel is the projected intensity.
    """
    ndim = len(region)
    side = (math.prod(shape_of(region)) * math.prod(aspect)) ** (1 / ndim) / cells
    sizes = np.maximum(np.round(side / np.array(aspect)), 1)
    strides = np.ceil(sizes / (5 - ndim)).astype(int)
    blocks = np.round(sizes / strides).astype(int)
    some = pixels[tuple(slice(s.start, s.stop, n) for s, n in zip(region, strides, strict=True))]
    origin = origin_of(region) + strides * (blocks - 1) / 2
    if contrast is None:
        values = _clipped_means(some, blocks.tolist())
    else:
        values = contrast.project(some, blocks.tolist())[..., None]
    steps = tuple((strides * blocks).tolist())
    return Thumbnail(values, SamplingGrid(tuple(origin.tolist()), steps, values.shape[:ndim]))


def _clipped_means(some: np.ndarray, blocks: list[int]) -> np.ndarray:
    ordered = np.sort(sample_pixels(some, whole(some.shape[:-1]), 1024), axis=0)
    low = spread = np.zeros(some.shape[-1])
    if len(ordered):
        low = ordered[len(ordered) // 100]
        spread = ordered[-1 - len(ordered) // 100] - low
    room = np.where(spread > 0, spread, np.inf)
    return block_means(np.clip(some - low, -room, 2 * room), blocks) + low


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """Along all axes but the last, in cells. A large offset loses no precision."""
    level = np.nan_to_num(np.fmin.reduce(values[::4].reshape(-1, values.shape[-1])))
    return gaussian(values - level, sigma, (1,) * (values.ndim - 1)) + level
