"""Working through a large image a piece at a time, and at another resolution."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np
from scipy import sparse

from core.imaging.boxes import Region


def tiles(shape: Sequence[int], longest: Sequence[float]) -> list[Region]:
    """Boxes of nearly equal size that cover a grid, no longer than `longest` along each axis."""
    spans = []
    for size, most in zip(shape, longest, strict=True):
        cuts = np.linspace(0, size, min(math.ceil(size / most), size) + 1).round().astype(int)
        spans.append([slice(int(start), int(stop)) for start, stop in pairwise(cuts)])
    return list(product(*spans))


def resized(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Linear interpolation of the leading axes, which averages where it shrinks."""
    for axis, size in enumerate(shape):
        if size != values.shape[axis]:
            moved = np.moveaxis(values, axis, 0)
            mixed = _tent_weights(len(moved), size) @ moved.reshape(len(moved), -1)
            values = np.moveaxis(mixed.reshape(size, *moved.shape[1:]), 0, axis)
    return np.ascontiguousarray(values, np.float32)


def nearest(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Resize labels, which cannot be averaged."""
    for axis, size in enumerate(shape):
        values = values.take(
            ((np.arange(size) + 0.5) * values.shape[axis] / size).astype(int), axis
        )
    return values


def _tent_weights(old: int, new: int) -> sparse.csr_array:
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    reach = max(old / new, 1)
    taps = np.floor(centres).astype(int) + np.arange(1 - math.ceil(reach), math.ceil(reach) + 1)
    weights = (1 - np.abs(taps - centres) / reach).clip(0).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(new + 1) * taps.shape[1]
    return sparse.csr_array((weights.ravel(), taps.clip(0, old - 1).ravel(), starts), (new, old))
