"""Read any part of a large array onto a grid, at a cost that follows the grid."""

import math

import numpy as np
from scipy import ndimage

from core.imaging.boxes import Patch, grown, origin_of, overlap, shape_of, whole, within
from core.imaging.filters import sparse_index
from core.imaging.resampling import SamplingGrid, resample

# At most about this many pixels along each axis are averaged into a cell.
_TAPS = {2: 3, 3: 2}
_HOT = 3.0  # times the range of nearly all values


def read_colours(
    pixels: np.ndarray, grid: SamplingGrid, padding: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The channels on a grid, at no particular scale or offset, and where the image has none."""
    values, source = _under(pixels, grid)
    void = np.zeros(grid.shape, bool)
    if padding is not None and (is_padding := values == padding).any():
        values = np.where(is_padding, np.nan, values)
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        missing = ~finite.all(axis=-1)
        if missing.all():
            return np.zeros((*grid.shape, values.shape[-1]), np.float32), ~void
        # Stray missing pixels take a neighbour's value, and only wide gaps count as no image.
        nearest = ndimage.distance_transform_edt(missing, return_indices=True)[1]
        values = values[tuple(nearest)]
        wide = ndimage.grey_opening(missing, 5)
        void = resample(wide, source, grid) > 0.5
    values = _without_hot_pixels(values)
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


def _without_hot_pixels(values: np.ndarray) -> np.ndarray:
    """Lone values far beyond all others become the median of their neighbours."""
    channels = values.shape[-1]
    sample = values[sparse_index(whole(values.shape[:-1]), 1000)].reshape(-1, channels)
    if len(sample) < 50:
        return values
    low, high = np.sort(sample, axis=0)[[len(sample) // 40, -1 - len(sample) // 40]].astype(float)
    floor, ceiling = low - _HOT * (high - low), high + _HOT * (high - low)
    if floor.max() <= values.min() and values.max() <= ceiling.min():
        return values
    hot = np.argwhere((values < floor) | (values > ceiling))
    if len(hot) > values.size / 30:
        return values
    # The neighbours in the slice, since a thin object may lie in only one.
    axes = [axis for axis, size in enumerate(values.shape[:-1]) if size > 1][-2:]
    steps = np.zeros((9, values.ndim), int)
    steps[:, axes] = np.indices((3, 3)).reshape(2, 9).T[:, : len(axes)] - 1
    around = values[tuple((hot[:, None] + steps).clip(0, np.array(values.shape) - 1).T)].T
    middle, own = np.sort(around, axis=1)[:, 4], around[:, 4:5].astype(float)
    is_lone = (np.abs(around - own) < np.abs(middle[:, None] - own) * 0.7).sum(axis=1) <= 2
    values = values.copy()
    values[tuple(hot[is_lone].T)] = middle[is_lone]
    return values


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
