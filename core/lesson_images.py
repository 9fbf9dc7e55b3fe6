"""The pictures that lessons use: generated ones, and those that come with scikit-image."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError
from core.imaging.image import Image
from core.samples import SAMPLES, sample_path

SIZE = 128
_Y, _X = np.mgrid[:SIZE, :SIZE].astype(np.float32)
# The retina is by Mikael Häggström (2014, doi:10.15347/wjm/2014.008), under CC0.
_DETAILS = {"optic-disc": ("retina", np.s_[450:830, 50:430])}


def picture(name: Any) -> Image:
    samples = {Path(file_name).stem: file_name for file_name in SAMPLES.values()}
    if not isinstance(name, str) or name not in {*PICTURES, *samples, *_DETAILS}:
        names = ", ".join([*PICTURES, *samples, *_DETAILS])
        raise InputError(f"There is no picture {name!r:.40}. Use {names}.")
    if name in _DETAILS:
        sample, region = _DETAILS[name]
        return Image(picture(sample).by_channel[region].copy(), channels=True, rgb=True)
    if name in samples:
        from core.formats.images.opening import open_image

        return open_image(sample_path(samples[name]))
    return Image(np.round(255 * PICTURES[name]().clip(0, 1)).astype(np.uint8))


def truth(name: str) -> np.ndarray:
    """Where the objects are in a generated picture."""
    return _DISTANCES[name]() < 0


# Shapes are distances from their outline, negative inside.


def _disc(row: float = 63.5, column: float = 63.5, radius: float = 30) -> np.ndarray:
    return np.hypot(_Y - row, _X - column) - radius


def _bar(top: float, left: float, bottom: float, right: float) -> np.ndarray:
    return np.maximum.reduce([top - _Y, _Y - bottom, left - _X, _X - right])


def _star() -> np.ndarray:
    turn = np.arctan2(_X - 63.5, 66 - _Y) * 5 / (2 * np.pi)
    from_tip = abs(turn - np.round(turn)) * 2 * np.pi / 5
    return _disc(66, 63.5, 0) * np.cos(from_tip - 0.95) - 46 * np.cos(0.95)


def _u_shape() -> np.ndarray:
    return np.maximum(_bar(29.5, 29.5, 97.5, 97.5), -_bar(0, 51.5, 73.5, 75.5))


def _two_cells() -> np.ndarray:
    return np.minimum(_disc(54, 37, 21), _disc(76, 92, 19))


def _gourd() -> np.ndarray:
    return np.minimum(_disc(64, 38, 22), _disc(64, 82, 29))


def _worm() -> np.ndarray:
    middle = 64 + 22 * np.sin((_X - 14) / 16)
    return np.maximum(
        abs(_Y - middle) / np.hypot(1, np.gradient(middle, axis=1)) - 7, _bar(0, 12, SIZE, 116)
    )


_DISTANCES: dict[str, Callable[[], np.ndarray]] = {
    "disc": _disc,
    "star": _star,
    "u-shape": _u_shape,
    "two-cells": _two_cells,
    "gourd": _gourd,
    "cloud": _disc,
    "uneven-light": _worm,
}


def _filled(distance: np.ndarray, softness: float = 0.7) -> np.ndarray:
    return 0.5 - 0.5 * np.tanh(distance / softness)


def _noise(sigma: float) -> np.ndarray:
    return np.random.RandomState(0).normal(0, sigma, (SIZE, SIZE))  # its stream never changes


PICTURES: dict[str, Callable[[], np.ndarray]] = {
    "disc": lambda: 1 - _filled(_disc()),
    "small-disc": lambda: 0.85 - 0.6 * _filled(_disc(radius=36), 5)[2::5, 2::5],
    "valley": lambda: ((_Y - _X) / (SIZE - 1)) ** 2,
    "star": lambda: 0.2 + 0.6 * _filled(_star()) + _noise(0.03),
    "u-shape": lambda: 1 - _filled(_u_shape()),
    "two-cells": lambda: 0.2 + 0.55 * _filled(_two_cells(), 1.2) + _noise(0.02),
    "gourd": lambda: 0.2 + 0.55 * _filled(_gourd()) + _noise(0.02),
    "cloud": lambda: 0.35 + 0.3 * _filled(_disc(), 10) + _noise(0.12),
    "uneven-light": lambda: 0.1 + 0.6 * _X / SIZE + 0.22 * _filled(_worm()) + _noise(0.02),
}
