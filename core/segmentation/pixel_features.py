"""Colour and texture at several scales, as numbers for each pixel that a classifier can read."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np
from scipy import ndimage

from core.imaging.resampling import resize

REACH = 24  # no feature looks much further than this, in pixels of the finest axis
_COLOUR_SIGMAS = (1.0, 2.5, 6.0)
_POOLING_SIGMAS = (2.5, 6.0)


def pixel_features(
    pixels: np.ndarray, aspect: Sequence[float], shape: Sequence[int], texture: bool
) -> np.ndarray:
    """(features, *shape) for (channels, ...) pixels of unit spread. `shape` may be coarser."""
    fine = 1 / np.array(aspect)
    coarse = fine * shape / pixels.shape[1:]
    features = []
    for channel in pixels:
        features += _blurs(resize(channel, shape), coarse, _COLOUR_SIGMAS[: None if texture else 1])
    for detail in _details(pixels, fine) if texture else ():
        energy = resize(np.abs(detail).mean(axis=0), shape)
        # On a log scale, "twice as rough" is the same step everywhere.
        features += [np.log(pooled + 0.01) for pooled in _blurs(energy, coarse, _POOLING_SIGMAS)]
    return np.stack(features)


def _details(pixels: np.ndarray, scale: np.ndarray) -> Iterator[np.ndarray]:
    """What each octave of blur removes, and then the slope in each of several directions."""
    axes = tuple(range(1, pixels.ndim))
    blurs = [pixels, *_blurs(pixels, np.array([0, *scale]), (1.0, 2.0, 4.0))]
    for sharper, softer in pairwise(blurs):
        yield sharper - softer
    slopes = [
        ndimage.correlate1d(blurs[1], [-1, 0, 1], axis) * float(scale[axis - 1]) for axis in axes
    ]
    yield from slopes
    for first, second in combinations(slopes, 2):
        yield first + second
        yield first - second


def _blurs(values: np.ndarray, scale: np.ndarray, sigmas: Sequence[float]) -> list[np.ndarray]:
    """Each blur is made from the last, which needs a shorter kernel."""
    blurs = []
    for extra in np.sqrt(np.diff(np.square([0, *sigmas]))):
        values = ndimage.gaussian_filter(values, extra * scale, truncate=2.5)
        blurs.append(values)
    return blurs
