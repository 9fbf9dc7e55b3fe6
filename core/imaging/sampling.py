"""Read any part of a large array onto a grid, at a cost that follows the grid."""

import math

import numpy as np
from scipy import ndimage

from core.imaging.boxes import Patch, grown, origin_of, overlap, shape_of, within
from core.imaging.resampling import SamplingGrid, resample

# At most about this many pixels along each axis are averaged into a cell.
_TAPS = {2: 3, 3: 2}


def read_colours(pixels: np.ndarray, grid: SamplingGrid) -> tuple[np.ndarray, np.ndarray]:
    """The channels on a grid, at no particular scale or offset, and where the image has none."""
    values, source = _under(pixels, grid)
    void = np.zeros(grid.shape, bool)
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        missing = ~finite.all(axis=-1)
        if missing.all():
            return np.zeros((*grid.shape, values.shape[-1]), np.float32), ~void
        # Stray missing pixels take a neighbour's value, and only wide gaps count as no image.
        nearest = ndimage.distance_transform_edt(missing, return_indices=True)[1]
        values = values[tuple(nearest)]
        wide = ndimage.grey_opening(missing, 5)
        void = resample(wide, source, grid) > 0.5
    if values.dtype.itemsize > 2:
        # Single precision must lose nothing to a large offset, nor overflow when squared.
        values = values - values.min(axis=tuple(range(values.ndim - 1))).astype(float)
        values /= values.max() or 1
    return resample(values, source, grid), void


def read_share(values: np.ndarray, grid: SamplingGrid) -> np.ndarray:
    """The mean in each cell of a whole-image map, such as a probability."""
    near, source = _under(values, grid)
    return resample(np.nan_to_num(near) if near.dtype.kind == "f" else near != 0, source, grid)


def read_mask(mask: Patch, grid: SamplingGrid, shape: tuple[int, ...]) -> np.ndarray:
    """The share of each cell that a mask covers, in an image of this shape."""
    region, strides, source = _sampling(grid, shape)
    near = np.zeros(source.shape, np.float32)
    first = [
        max(math.ceil((span.start - base.start) / stride), 0)
        for span, base, stride in zip(mask.region, region, strides, strict=True)
    ]
    starts = np.add(origin_of(region), np.multiply(first, strides))
    shared = overlap(tuple(map(slice, starts, (span.stop for span in region))), mask.region)
    if all(shape_of(shared)):
        seen = mask.values[within(shared, mask.region)][
            tuple(slice(None, None, s) for s in strides)
        ]
        near[tuple(map(slice, first, np.add(first, seen.shape)))] = seen
    return resample(near, source, grid)


def _under(values: np.ndarray, grid: SamplingGrid) -> tuple[np.ndarray, SamplingGrid]:
    region, strides, source = _sampling(grid, values.shape[: len(grid.shape)])
    return values[region][tuple(slice(None, None, stride) for stride in strides)], source


def _sampling(
    grid: SamplingGrid, shape: tuple[int, ...]
) -> tuple[tuple[slice, ...], list[int], SamplingGrid]:
    """The pixels under a grid, the strides at which to take them, and the grid that those form."""
    region = grid.pixels(shape)
    if grid != SamplingGrid.of(region):
        region = grown(region, 1, shape)
    strides = [max(int(step / _TAPS[len(shape)]), 1) for step in grid.step]
    counts = tuple(
        math.ceil(n / stride) for n, stride in zip(shape_of(region), strides, strict=True)
    )
    return region, strides, SamplingGrid(origin_of(region), tuple(strides), counts)
