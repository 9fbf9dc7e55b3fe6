"""An image as a window shows it: all below black is black, and all above white is white."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from core.errors import InputError
from core.imaging.image import Image

IntensityWindow = tuple[float, float]


def read_window(given: Any) -> IntensityWindow:
    try:
        low, high = map(float, given if not isinstance(given, str) else ())
        if -math.inf < low < high < math.inf:
            return low, high
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(
        f'"window" must be a low value and a higher one, such as [-160, 240], not {given!r:.40}.'
    )


def windowed(image: Image, window: IntensityWindow | None) -> Image:
    return image if window is None else _clipped(image, window)


@lru_cache(maxsize=1)  # every gesture on a scan asks for the same one
def _clipped(image: Image, window: IntensityWindow) -> Image:
    (low, high), dtype = window, image.pixels.dtype
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        low, high = (min(max(round(end), limits.min), limits.max) for end in window)
    pixels = image.pixels.clip(dtype.type(low), dtype.type(high))
    if not (np.fmin.reduce(pixels, None) < high and np.fmax.reduce(pixels, None) > low):
        raise InputError(f"The window from {window[0]:g} to {window[1]:g} shows nothing here.")
    is_padded = image.padding is not None and low < image.padding < high
    return replace(image, pixels=pixels, padding=image.padding if is_padded else None)
