"""Blurring, averaging and scaling pixels. NaN and infinity mark missing pixels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from core.compiled import inlined, kernel
from core.imaging.boxes import Region, shape_of

_REACH = 3.0  # of a Gaussian, in σ


def gaussian(
    values: np.ndarray, sigma: float, aspect: Sequence[float] | None = None, overwrite: bool = False
) -> np.ndarray:
    """A float32 copy, blurred along one leading axis for each length in `aspect` (default: all).

    `sigma` is in the unit of `aspect`. The border pixels continue outwards. A missing pixel takes
    the mean of its neighbours, and stays NaN only if none is within 3σ.
    `overwrite` allows `values` to be used for the result.
    """
    sigmas = [sigma / length for length in aspect or (1.0,) * values.ndim]
    values = np.require(values, np.float32, ["C", "W"])
    with np.errstate(invalid="ignore", over="ignore"):
        if np.isfinite(values.sum()):
            return _separable(values if overwrite else values.copy(), sigmas)
    known = np.isfinite(values)
    total = _separable(np.where(known, values, np.float32(0)), sigmas)
    weight = _separable(known.astype(np.float32), sigmas)
    return np.divide(total, weight, out=np.full_like(total, np.nan), where=weight > 0)


def block_means(
    pixels: np.ndarray, factors: Sequence[int], offset: Any = 0.0, scale: float = 1.0
) -> np.ndarray:
    """(mean − offset)/scale of blocks along the leading axes, as new float32, from any dtype.

    The last block of an axis may be short. A block with no known pixel is NaN.
    """
    working = np.result_type(pixels.dtype, np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        means = _means(pixels, factors, working)
        if pixels.dtype.kind == "f" and not np.isfinite(means.sum()):
            known = np.isfinite(pixels)
            means = _means(np.where(known, pixels, 0), factors, working)
            means /= _means(known, factors, working)
        shifted = np.subtract(means, np.asarray(offset, working), dtype=working, order="C")
        shifted /= working.type(scale)
        return shifted.astype(np.float32, copy=False)


def pooled(
    values: np.ndarray, factors: Sequence[int], combine: np.ufunc, dtype: Any = None
) -> np.ndarray:
    """Each block reduced by `np.add` or the like. With no blocks, the array itself."""
    for axis, factor in enumerate(factors):
        if factor > 1:
            before = (slice(None),) * axis
            blocks = values[(*before, slice(0, None, factor))].astype(dtype or values.dtype)
            for first in range(1, min(factor, values.shape[axis])):
                layer = values[(*before, slice(first, None, factor))]
                reached = blocks[(*before, slice(layer.shape[axis]))]
                combine(reached, layer, out=reached)
            values = blocks
    return values


def sparse_index(region: Region, count: int) -> Region:
    """Slices that pick about `count` pixels, spread evenly over a region."""
    steps, left = [1] * len(region), float(count)
    for done, (size, axis) in enumerate(sorted((n, a) for a, n in enumerate(shape_of(region)))):
        steps[axis] = max(round(size / left ** (1 / (len(region) - done))), 1)
        left /= max(size / steps[axis], 1)
    return tuple(slice(s.start + n // 2, s.stop, n) for s, n in zip(region, steps, strict=True))


def sample_pixels(pixels: np.ndarray, region: Region, count: int = 4096) -> np.ndarray:
    """About `count` known pixels of a region, as float64 (pixel, channel)."""
    samples = pixels[sparse_index(region, count)].astype(float)
    samples = samples.reshape(-1, math.prod(pixels.shape[len(region) :]))
    return samples[np.isfinite(samples).all(axis=1)]


def intensity_scale(pixels: np.ndarray, region: Region) -> tuple[np.ndarray, float]:
    """Each channel's low value, and the widest channel's range, which is never 0.

    (pixels − low)/range lies mostly in 0 to 1. A few extreme pixels have no effect, unless they are
    all that there is to see.
    """
    samples = sample_pixels(pixels, region)
    if not len(samples) or not np.ptp(samples, axis=0).any():
        samples = sample_pixels(pixels, region, 2**20)
    if not len(samples):
        return np.zeros(samples.shape[1]), 1.0
    ordered = np.sort(samples, axis=0)
    for skipped in (len(ordered) // 200, 0):
        spread = float((ordered[-1 - skipped] - ordered[skipped]).max())
        if spread > 0:
            return ordered[skipped], spread
    return ordered[0], 1.0


def noise_variance(pixels: np.ndarray) -> float:
    """Of a line of pixels (channel, place), summed over channels. Edges are too few to count."""
    every = pixels.shape[1] // 2003 + 1
    steps = ((pixels[:, 1::every] - pixels[:, :-1:every]) ** 2).sum(axis=0)
    steps = np.sort(steps[np.isfinite(steps)])
    # The median squared difference of two normal values is 0.91 of their variance.
    return float(steps[len(steps) // 2]) / 0.91 if len(steps) else 0.0


def _means(pixels: np.ndarray, factors: Sequence[int], dtype: np.dtype) -> np.ndarray:
    sums = pooled(pixels, factors, np.add, dtype)
    for axis, factor in enumerate(factors):
        if factor > 1:
            counts = np.minimum(factor, np.arange(pixels.shape[axis], 0, -factor)).astype(dtype)
            sums /= counts.reshape(-1, *(1,) * (sums.ndim - axis - 1))
    return sums


def _separable(values: np.ndarray, sigmas: Sequence[float]) -> np.ndarray:
    for axis, sigma in enumerate(sigmas):
        size = values.shape[axis]
        if sigma > 0.2 and size > 1 and values.size:
            taps = np.exp(-0.5 * (np.arange(math.ceil(_REACH * sigma) + 1) / sigma) ** 2)
            taps = (taps / (2 * taps.sum() - taps[0])).astype(np.float32)
            _blur_lines(values.reshape(math.prod(values.shape[:axis]), -1), size, taps)
    return values


def _blur_lines(blocks: np.ndarray, size: int, taps: np.ndarray) -> None:
    """Blur in place. Each block holds `size` layers, which are mixed a cached strip at a time."""
    width = min(blocks.shape[1] // size, 64)
    padded = np.zeros((size + 2 * (len(taps) - 1)) * width, np.float32)
    _blur_strips(blocks, size, taps, padded, np.empty(size * width, np.float32))


@kernel
def _blur_strips(
    blocks: np.ndarray, size: int, taps: np.ndarray, padded: np.ndarray, mixed: np.ndarray
) -> None:
    reach, stride, width = len(taps) - 1, blocks.shape[1] // size, len(mixed) // size
    for block in blocks:
        for first in range(0, stride, width):
            used = min(width, stride - first)
            for layer in range(-reach, 0):
                _copy(block, first, padded, (layer + reach) * width, used)
                _copy(
                    block,
                    (size - 1) * stride + first,
                    padded,
                    (size - layer + reach - 1) * width,
                    used,
                )
            layers, run = (1, size * width) if width == stride else (size, used)
            for layer in range(layers):
                _copy(block, layer * stride + first, padded, (layer + reach) * width, run)
            centre = padded[reach * width :]
            for x in range(len(mixed)):
                mixed[x] = taps[0] * centre[x]
            for tap in range(1, reach + 1):
                before, after = padded[(reach - tap) * width :], padded[(reach + tap) * width :]
                weight = taps[tap]
                for x in range(len(mixed)):
                    mixed[x] += weight * (before[x] + after[x])
            for layer in range(layers):
                _copy(mixed, layer * width, block, layer * stride + first, run)


@inlined
def _copy(source: np.ndarray, start: int, target: np.ndarray, at: int, count: int) -> None:
    # Unsigned indices spare the test for negative ones, which would stop vectorisation.
    for x in range(count):
        target[np.uint64(at + x)] = source[np.uint64(start + x)]
