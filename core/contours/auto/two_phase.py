"""Tell whether a sharp edge parts two even intensities, as in a silhouette or a vessel."""

import numpy as np
from scipy import ndimage

from core.networks.prompt_maps import colour_direction

_SAMPLE = 6_000
_EVEN = 0.16  # the most that either intensity may vary, as a share of their difference
_SHARP = 0.38  # the least jump across the edge, where the two intensities differ by 2


def two_phase_split(
    colours: np.ndarray, void: np.ndarray, proposed: np.ndarray
) -> np.ndarray | None:
    """The projected intensity, 1 in the object and −1 in the background, if both are even."""
    rows = colours.reshape(-1, colours.shape[-1])
    inner, outer = (_some(np.flatnonzero(side & ~void)) for side in (proposed, ~proposed))
    if min(len(inner), len(outer)) < 8:
        return None
    centred = rows[outer] - rows[outer].mean(axis=0)
    difference = rows[inner].mean(axis=0) - rows[outer].mean(axis=0)
    covariance = centred.T @ centred / len(outer) + 0.03 * np.outer(difference, difference)
    direction = colour_direction(covariance, difference).astype(np.float32)
    intensity = np.dot(rows, direction).reshape(proposed.shape)
    low, high, spread = _levels(intensity.take(inner), intensity.take(outer))
    noise = _spread(intensity.take(outer) - intensity.take(outer - 1)) / 2**0.5
    if noise > 0.11 * (high - low):
        intensity = ndimage.gaussian_filter(intensity, 0.7, truncate=2)
        low, high, spread = _levels(intensity.take(inner), intensity.take(outer))
    if not spread < _EVEN * (high - low):
        return None
    intensity -= (high + low) / 2
    intensity *= 2 / (high - low)
    intensity[void] = -1
    solid = intensity > 0
    # Of the neighbouring cells along a row, those that the edge parts.
    crossings = np.flatnonzero(np.diff(solid.ravel()))
    jumps = np.abs(intensity.take(crossings + 1) - intensity.take(crossings))
    return intensity if len(jumps) and np.quantile(jumps, 0.65) > _SHARP else None


def _levels(inner: np.ndarray, outer: np.ndarray) -> tuple[float, float, float]:
    """The two intensities and their larger spread. The proposal may hold much background too."""
    low, high = np.median(outer), np.quantile(inner, 0.99)
    for _ in range(3):
        solid = inner[inner >= min((low + high) / 2, high)]
        high = np.median(solid)
    # Below the median lies the edge's ramp, which is no unevenness.
    return (
        float(low),
        float(high),
        max(_spread(outer), 0.65 * float(np.quantile(solid, 0.84) - high)),
    )


def _some(indices: np.ndarray) -> np.ndarray:
    return indices[:: len(indices) // _SAMPLE + 1]


def _spread(values: np.ndarray) -> float:
    return 1.48 * float(np.median(np.abs(values - np.median(values))))
