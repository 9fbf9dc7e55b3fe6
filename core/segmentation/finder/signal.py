"""The one number for each pixel in which the objects stand out."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from core.imaging.image import Image

_SAMPLES = 2**18
_MAX_UNEXPLAINED_GAIN = 2.0
_SPREAD_OF_NOISE = 8.0  # an image whose spread is under this many times its noise is noise alone


def channel_offsets(
    pixels: np.ndarray, background: Sequence[float], by_texture: bool
) -> np.ndarray:
    """Each channel, or its roughness, less the background's. Missing values become background."""
    values = pixels.astype(np.result_type(pixels, np.float32))
    if by_texture:
        values = roughness(values)
    values -= np.array(background, values.dtype)
    if pixels.dtype.kind == "f":
        values[~np.isfinite(values)] = 0
    return values.astype(np.float32, copy=False)


def roughness(values: np.ndarray) -> np.ndarray:
    """How far each channel strays from its local mean."""
    axes = tuple(range(values.ndim - 1))
    strays = np.abs(values - ndimage.gaussian_filter(values, 1.5, axes=axes))
    return ndimage.gaussian_filter(strays, 1.5, axes=axes)


def exposure_of(
    image: Image, background: Sequence[float], weights: Sequence[float], by_texture: bool
) -> tuple[float, float, float]:
    """The signal's floor, its spread above that, and its noise, from a sample of whole rows."""
    rows = math.prod(image.shape[:-1])
    count = min(rows, max(_SAMPLES // image.shape[-1], 64))
    chosen = np.unravel_index(np.linspace(0, rows - 1, count).astype(int), image.shape[:-1])
    signal = channel_offsets(image.by_channel[chosen], background, by_texture) @ np.array(weights)
    floor, peak = np.percentile(signal, [10, 99.9])
    return float(floor), float(peak - floor), noise_of(signal)


def noise_of(rows: np.ndarray) -> float:
    """The mean of the smaller steps between neighbours in a row, which are seldom edges."""
    steps = np.abs(np.nan_to_num(np.diff(rows, append=rows[..., -1:]), posinf=0, neginf=0))
    return float(steps[steps <= np.percentile(steps, 75)].mean())


def exposure_change(then: Sequence[float], now: Sequence[float]) -> tuple[float, float]:
    """The gain and offset that bring another image's signal to the scale of the examples'.

    An empty field or a bright speck changes the spread too, so a large change is believed only
    as far as the noise has changed with it.
    """
    spread, noise = np.maximum(now[1:], 1e-9) / np.maximum(then[1:], 1e-9)
    if now[1] < _SPREAD_OF_NOISE * now[2]:
        spread = max(spread, noise)
    gain = 1 / np.clip(
        spread, min(noise, 1) / _MAX_UNEXPLAINED_GAIN, max(noise, 1) * _MAX_UNEXPLAINED_GAIN
    )
    return float(gain), float(then[0] - gain * now[0])
