"""A few numbers that describe a whole image, by which one unlike the study's is noticed."""

from collections.abc import Sequence

import numpy as np

from core.imaging.image import Image
from core.segmentation.segmenter.preprocessing import sample_of

_QUANTILES = (2, 10, 25, 40, 50, 60, 75, 90, 98)
_AIR = -1000
PROFILE_LENGTH = 6 + len(_QUANTILES)
# What each part of a profile describes, and the difference that any study may show in it.
_ASPECTS = (
    ("the kind of its values, as CT differs from MRI", slice(0, 1), 0.5),
    ("its colours", slice(1, 4), 0.27),
    ("the size of what it shows", slice(4, 5), 0.7),
    ("its texture", slice(5, 6), 0.9),
    ("its contrast", slice(6, None), 0.55),
)


def profile_of(image: Image, pixels: np.ndarray) -> tuple[float, ...]:
    """`pixels` are the image's, normalised and on the working grid."""
    grey = pixels.astype(np.float32).mean(axis=-1)
    steps = np.diff(grey, axis=int(np.argmax(grey.shape)))
    colour = np.zeros(3)
    if image.channel_count == 3 and image.pixels.dtype == np.uint8:
        means = np.array([sample_of(image.pixels[..., n]).mean() for n in range(3)]) + 1
        colour = means / means.mean()
    numbers = (
        np.clip(np.percentile(sample_of(image.by_channel[..., 0]), 1) / _AIR, 0, 1),
        *(colour - colour.mean()),
        np.log(grey.size) / grey.ndim,
        np.log(abs(steps).mean() + 0.02) if steps.size else 0,
        *np.percentile(sample_of(grey), _QUANTILES),
    )
    return tuple(round(float(number), 2) for number in numbers)


def difference(
    profile: Sequence[float], study: Sequence[Sequence[float]], may_be_sparse: bool = False
) -> str:
    """In what a profile lies much further from the study's than they do from each other.

    A field that `may_be_sparse` has the contrast of however many objects lie in it.
    """
    for name, part, allowance in _ASPECTS[: -1 if may_be_sparse else None]:
        known = np.array([profile, *study])[:, part]
        distances = np.sqrt(np.square(known[:, None] - known).mean(axis=-1))
        if distances[0, 1:].min() > allowance + distances[1:, 1:].mean():
            return name
    return ""
