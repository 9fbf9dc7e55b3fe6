"""The one channel of a fluorescence image that shows all the objects.

A finder that also read a marker would find only the objects that have as much of it as the
examples do, and so decide the very share that is to be counted.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from core.errors import InputError
from core.imaging.boxes import Plane, grown
from core.imaging.image import Image

_MAX_CHANNELS = 6
_TRIAL_REACH = 256  # pixels round an example, in which each channel is tried
_MIN_IOU = 0.6


def counterstain(
    image: Image, examples: np.ndarray, find: Callable[[Image, np.ndarray], np.ndarray]
) -> tuple[int] | None:
    """Of the channels that give the examples back, the evenest of those that find most.

    None means them all.
    """
    is_photograph = image.rgb or (image.channel_count == 3 and image.pixels.dtype == np.uint8)
    is_volume = image.ndim == 3 and not image.frames
    if is_photograph or is_volume or not 1 < image.channel_count <= _MAX_CHANNELS:
        return None
    first = np.unravel_index(np.argmax(examples != 0), examples.shape)
    plane = Plane(0, int(first[0])) if image.ndim == 3 else Plane()
    around = tuple(slice(at, at + 1) for at in plane.project(first))
    region = grown(around, _TRIAL_REACH, plane.project(image.shape))
    pixels, known = plane.cut(image.pixels)[region], plane.cut(examples)[region]
    if image.channel_count == 3 and pixels[known > 0].mean() < np.median(pixels):
        return None  # dark on light: a photograph after all
    trials = {}
    for channel in range(image.channel_count):
        with suppress(InputError):
            found = find(Image(pixels[..., channel], image.aspect[-2:]), known)
            if _mean_iou(found, known) >= _MIN_IOU:
                trials[channel] = int(found.max()), _unevenness(found, pixels[..., channel])
    max_count = max((count for count, _ in trials.values()), default=0)
    fullest = {n: spread for n, (count, spread) in trials.items() if count >= 0.95 * max_count}
    # An example well may be all positive. Then the counterstain is, by custom, the first channel.
    evenest = (n for n, spread in fullest.items() if spread <= 1.5 * min(fullest.values()) + 0.05)
    return next(((n,) for n in evenest), None)


def _unevenness(found: np.ndarray, values: np.ndarray) -> float:
    """How much the objects differ in contrast, as a share of their mean contrast."""
    sums = np.bincount(found.ravel(), np.nan_to_num(values).ravel())
    means = sums / np.bincount(found.ravel()).clip(1)
    return float(means[1:].std() / (abs(means[1:].mean() - means[0]) or 1))


def _mean_iou(found: np.ndarray, known: np.ndarray) -> float:
    sizes, scores = np.bincount(found.ravel()), []
    for label in np.unique(known[known > 0]):
        shared = np.bincount(found[known == label], minlength=len(sizes))
        scores.append((shared / (sizes + shared.sum() - shared))[1:].max(initial=0))
    return float(np.mean(scores))
