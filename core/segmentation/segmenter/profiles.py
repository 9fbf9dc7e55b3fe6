"""A few numbers that describe a whole image, by which one unlike the study's is noticed."""

from collections.abc import Sequence

import numpy as np

_QUANTILES = (2, 10, 25, 40, 50, 60, 75, 90, 98)
PROFILE_LENGTH = len(_QUANTILES) + 2
# What each part of a profile describes, and the difference that any study may show in it.
_ASPECTS = (
    ("its contrast", slice(0, len(_QUANTILES)), 0.55),
    ("its texture", slice(-2, -1), 0.9),
    ("the size of what it shows", slice(-1, None), 0.8),
)


def profile_of(pixels: np.ndarray) -> tuple[float, ...]:
    """Of normalised pixels on the working grid."""
    grey = pixels.astype(np.float32).mean(axis=-1)
    sample = grey.ravel()[:: grey.size // 50_000 + 1]
    steps = np.diff(grey, axis=int(np.argmax(grey.shape)))
    roughness = np.log(abs(steps).mean() + 0.02) if steps.size else 0
    numbers = (*np.percentile(sample, _QUANTILES), roughness, np.log(grey.size) / grey.ndim)
    return tuple(round(float(number), 2) for number in numbers)


def difference(profile: Sequence[float], study: Sequence[Sequence[float]]) -> str:
    """In what a profile lies much further from the study's than they do from each other."""
    for name, part, allowance in _ASPECTS:
        known = np.array([profile, *study])[:, part]
        distances = np.sqrt(np.square(known[:, None] - known).mean(axis=-1))
        if distances[0, 1:].min() > allowance + distances[1:, 1:].mean():
            return name
    return ""
