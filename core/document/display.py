"""Pixels and labels as colours. Each function is given only what is in view."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.document.objects import ObjectInfo
from core.errors import InputError
from core.imaging.image import Image

# Level and width, in Hounsfield units.
CT_PRESETS = {
    "CT soft tissue": (50, 400),
    "CT lung": (-600, 1500),
    "CT bone": (400, 1800),
    "CT brain": (40, 80),
    "CT liver": (60, 160),
}
# Green and magenta come first: colour-blind people can tell them apart.
_TINTS = ((0, 1, 0), (1, 0, 1), (0, 0.6, 1), (1, 0.7, 0), (0, 1, 1), (1, 0.3, 0.3))
_MAX_SAMPLES = 100_000
_FILL_ALPHA, _SELECTED_ALPHA = 85, 135

Levels = tuple[float, float]


@dataclass(frozen=True)
class Display:
    """How an image is shown: the values drawn as black and white in each channel."""

    levels: tuple[Levels, ...]
    shown: tuple[int, ...]
    by_hand: bool = False  # only what the user chose carries over to the next image

    def with_levels(self, channels: Collection[int], levels: Levels) -> "Display":
        changed = tuple(levels if n in channels else old for n, old in enumerate(self.levels))
        return replace(self, levels=changed, by_hand=True)

    def to_json(self) -> dict[str, Any]:
        levels = [list(pair) for pair in self.levels]
        return {"levels": levels, "shown": list(self.shown), "by_hand": self.by_hand}

    @classmethod
    def from_json(cls, stored: Any, image: Image) -> "Display":
        try:
            levels = tuple((float(low), float(high)) for low, high in stored["levels"])
            shown = tuple(n for n in range(image.channel_count) if n in stored["shown"])
            in_order = all(-math.inf < low < high < math.inf for low, high in levels)
            if in_order and len(levels) == image.channel_count:
                return cls(levels, shown, bool(stored["by_hand"]))
        except (TypeError, ValueError, KeyError, OverflowError):
            pass
        raise InputError("The stored display settings do not fit the image.")


def sample_values(image: Image, channels: Collection[int]) -> np.ndarray:
    """An even sample of the known values, for histograms and ranges."""
    steps = [1] * image.ndim
    while math.prod(counts := np.ceil(np.divide(image.shape, steps))) > _MAX_SAMPLES:
        steps[int(counts.argmax())] += 1
    sparse = image.by_channel[tuple(slice(None, None, step) for step in steps)]
    values = image.known(sparse[..., list(channels)].ravel())
    return values if values.size else np.zeros(1)


def value_range(values: np.ndarray, clipped: float = 0.0) -> Levels:
    """The range without this percentage at each end, unless that leaves nothing."""
    for percent in (clipped, 0):
        low, high = (float(value) for value in np.percentile(values, [percent, 100 - percent]))
        if high > low:
            return low, high
    return low, low + max(1, abs(low))


def histogram(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Edges and counts. Whole numbers get bins of a whole width, or the bars would form a comb."""
    low, high = value_range(values)
    width = (high - low) / 100
    if values.dtype.kind != "f":
        low, width = low - 0.5, math.ceil(width)
    counts = np.bincount(((values - np.float64(low)) / width).astype(int))
    return low + width * np.arange(len(counts) + 1), counts


def automatic_display(image: Image, from_header: bool = True) -> Display:
    """The window that the file states, or else one that fits the values."""
    channels = range(image.channel_count)
    if from_header and image.window and not image.channels:
        levels = [(image.window[0], image.window[1])]
    elif image.rgb and image.pixels.dtype == np.uint8:
        levels = [(0.0, 255.0)] * 3
    elif image.rgb:
        levels = [value_range(sample_values(image, channels), 0.1)] * 3
    else:
        levels = [value_range(sample_values(image, [channel]), 0.1) for channel in channels]
    return Display(tuple(levels), tuple(channels[: len(_TINTS)]))


def carried_display(earlier: Image, display: Display, image: Image) -> Display:
    """The user's settings if they suit the next image, and otherwise the automatic ones."""
    fresh = automatic_display(image)
    kinds = [(each.channel_count, each.rgb, each.value_unit) for each in (earlier, image)]
    if not display.by_hand or kinds[0] != kinds[1]:
        return fresh
    pairs = zip(display.levels, fresh.levels, strict=True)
    in_range = all(old[0] < new[1] and new[0] < old[1] for old, new in pairs)
    comparable = bool(image.value_unit) or earlier.pixels.dtype == image.pixels.dtype
    return display if in_range and comparable else replace(fresh, shown=display.shown)


def picture_of(pixels: np.ndarray, image: Image, display: Display) -> np.ndarray:
    """Bytes to show for (rows, columns, channels) pixels: grey, or red, green and blue."""
    if len(display.shown) == 1:
        (channel,) = display.shown
        return _windowed(pixels[..., channel], display.levels[channel], image.inverted)
    planes = np.zeros((3, *pixels.shape[:2]), np.uint8)
    for channel in display.shown:
        grey = _windowed(pixels[..., channel], display.levels[channel], image.inverted)
        tint = np.eye(3)[channel] if image.rgb else _TINTS[channel % len(_TINTS)]
        for plane, share in zip(planes, tint, strict=True):
            if share:
                np.maximum(
                    plane, grey if share == 1 else (grey * share).astype(np.uint8), out=plane
                )
    return np.stack(list(planes), axis=-1)


def _windowed(values: np.ndarray, levels: Levels, inverted: bool) -> np.ndarray:
    black, white = levels[::-1] if inverted else levels
    if values.dtype == np.uint8 and (black, white) == (0, 255):
        return np.ascontiguousarray(values)
    with np.errstate(all="ignore"):
        scaled = np.subtract(values, black, dtype=np.result_type(values, np.float32), order="C")
        scaled *= 255.5 / (white - black)
        return np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled).astype(np.uint8)


class LabelColours:
    """Look-up tables from a label to the RGBA of its inside and of its edge."""

    def __init__(self) -> None:
        self._inside = np.zeros((2**16, 4), np.uint8)
        self._edge = np.zeros((2**16, 4), np.uint8)

    def update(self, objects: Mapping[int, ObjectInfo | None], selected: Collection[int]) -> None:
        for label, info in objects.items():
            if info is None or not info.visible:
                self._inside[label] = self._edge[label] = 0
                continue
            colour, is_selected = tuple(bytes.fromhex(info.colour[1:7])), label in selected
            self._inside[label] = (*colour, _SELECTED_ALPHA if is_selected else _FILL_ALPHA)
            self._edge[label] = (255, 255, 255, 255) if is_selected else (*colour, 255)

    def paint(self, labels: np.ndarray, filled: bool, zoom: tuple[int, int] = (1, 1)) -> np.ndarray:
        """RGBA for 2D labels, enlarged first so that edges stay thin."""
        labels = labels.repeat(zoom[1], axis=1).repeat(zoom[0], axis=0)
        edge = np.zeros(labels.shape, bool)
        for axis in (0, 1):
            values, marks = labels.swapaxes(0, axis), edge.swapaxes(0, axis)
            differs = values[1:] != values[:-1]
            marks[1:] |= differs
            marks[:-1] |= differs
        inside = self._inside.view(np.uint32)[:, 0]
        packed = inside.take(labels) if filled else np.zeros(labels.shape, np.uint32)
        where = np.flatnonzero(edge)
        packed.ravel()[where] = self._edge.view(np.uint32)[labels.ravel()[where], 0]
        return packed.view(np.uint8).reshape(*labels.shape, 4)
