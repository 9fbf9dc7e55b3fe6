"""Pixels and labels as colours. Each function is given only what is in view."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.document.colour_maps import TINTS, colour_table, is_colour, tints_of
from core.document.objects import ObjectInfo
from core.errors import DAMAGE, InputError
from core.imaging.image import Image

# Level and width, in Hounsfield units.
CT_PRESETS = {
    "CT soft tissue": (50, 400),
    "CT lung": (-600, 1500),
    "CT bone": (400, 1800),
    "CT brain": (40, 80),
    "CT liver": (60, 160),
}
_TINTS = tuple(TINTS.values())[:6]
_PRIMARIES = ("#ff0000", "#00ff00", "#0000ff")
_MAX_SAMPLES = 100_000
_FILL_ALPHA, _SELECTED_ALPHA = 85, 135

Levels = tuple[float, float]


@dataclass(frozen=True)
class Display:
    """How an image is shown: the values drawn as black and white in each channel."""

    levels: tuple[Levels, ...]
    shown: tuple[int, ...]
    by_hand: bool = False  # only what the user chose carries over to the next image
    colours: tuple[str, ...] = ()  # those that the user chose; an empty one is the file's
    opacity: float = 0.5  # of a colour map that lies over another channel

    def colour_of(self, channel: int, image: Image) -> str:
        """A colour map's name, or #rrggbb. With no word from user or file, one alone is grey."""
        if stated := "".join(self.colours[channel : channel + 1]) or image.tones.colours[channel]:
            return stated
        if self.shown == (channel,):
            return "grey"
        if image.rgb:
            return _PRIMARIES[channel]
        return tints_of(image.channel_names)[channel]

    def with_colour(self, channel: int, colour: str) -> "Display":
        colours = [*self.colours, *[""] * (len(self.levels) - len(self.colours))]
        colours[channel] = colour
        return replace(self, colours=tuple(colours))

    def with_levels(self, channels: Collection[int], levels: Levels) -> "Display":
        changed = tuple(levels if n in channels else old for n, old in enumerate(self.levels))
        return replace(self, levels=changed, by_hand=True)

    def to_json(self) -> dict[str, Any]:
        levels = [list(pair) for pair in self.levels]
        look = {"colours": list(self.colours), "opacity": self.opacity}
        return {"levels": levels, "shown": list(self.shown), "by_hand": self.by_hand, **look}

    @classmethod
    def from_json(cls, stored: Any, image: Image) -> "Display":
        try:
            levels = tuple((float(low), float(high)) for low, high in stored["levels"])
            shown = tuple(n for n in range(image.channel_count) if n in stored["shown"])
            in_order = all(-math.inf < low < high < math.inf for low, high in levels)
            colours, opacity = tuple(stored.get("colours", ())), float(stored.get("opacity", 0.5))
            is_valid = all(map(is_colour, colours)) and 0 <= opacity <= 1
            if in_order and is_valid and len(levels) == image.channel_count:
                return cls(levels, shown, bool(stored["by_hand"]), colours, opacity)
        except DAMAGE:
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
    if image.rgb and image.pixels.dtype == np.uint8:
        levels = [(0.0, 255.0)] * 3
    elif image.rgb:
        levels = [value_range(sample_values(image, channels), 0.1)] * 3
    else:
        levels = [automatic_levels(image, channel, from_header) for channel in channels]
    # Grey sequences are seen one at a time, and colours together.
    greys = [n for n in channels if image.tones.colours[n].endswith("grey")]
    shown = [n for n in channels if n not in greys[1:]]
    return Display(tuple(levels), tuple(shown[: len(_TINTS)]))


def automatic_levels(image: Image, channel: int, from_header: bool = True) -> Levels:
    if from_header and (window := image.window_of(channel)):
        return window[0], window[1]
    return value_range(sample_values(image, [channel]), 0.1)


def window_shown(image: Image, display: Display, channels: tuple[int, ...] | None) -> Levels | None:
    """The window that the user or the file has set, if one channel is segmented on."""
    chosen = channels or range(image.channel_count)
    if len(chosen) == 1 and (
        display.by_hand or image.window_of(chosen[0]) == display.levels[chosen[0]]
    ):
        return display.levels[chosen[0]]
    return None


def dragged_levels(levels: Levels, wider: float, darker: float) -> Levels:
    """A `wider` of 1 doubles the window, and a `darker` of 1 raises its level by its width."""
    low, high = levels
    level, half = (low + high) / 2 + darker * (high - low), (high - low) * 2.0 ** (wider - 1)
    return (level - half, level + half) if level - half < level + half else levels


def carried_display(earlier: Image, display: Display, image: Image) -> Display:
    """The user's settings if they suit the next image, and otherwise the automatic ones."""
    fresh = automatic_display(image)
    if (earlier.channel_count, earlier.rgb) != (image.channel_count, image.rgb):
        return fresh
    fresh = replace(fresh, colours=display.colours, opacity=display.opacity)
    if not display.by_hand:
        return fresh
    levels = tuple(
        old if _is_comparable(earlier, image, channel, old) else new
        for channel, (old, new) in enumerate(zip(display.levels, fresh.levels, strict=True))
    )
    return replace(
        fresh,
        levels=levels,
        shown=display.shown,
        by_hand=levels != fresh.levels or display.shown != fresh.shown,
    )


def _is_comparable(earlier: Image, image: Image, channel: int, window: Levels) -> bool:
    """Whether the values are on one scale. NIfTI has no unit, but CT shows itself by its air."""
    ranges = [value_range(sample_values(one, [channel]), 0.1) for one in (earlier, image)]
    units = [one.unit_of(channel) for one in (earlier, image)]
    if all(
        unit == "HU" or (not unit and low < -100)
        for unit, (low, _) in zip(units, ranges, strict=True)
    ):
        return True
    (low, high), spans = ranges[1], [high - low for low, high in ranges]
    is_alike = units[0] or earlier.pixels.dtype == image.pixels.dtype or max(spans) < 2 * min(spans)
    return units[0] == units[1] and bool(is_alike) and window[0] < high and low < window[1]


def refitted_display(display: Display, image: Image) -> Display:
    """After channels were added to or taken from the end of its image. New ones are shown."""
    count, known = image.channel_count, len(display.levels)
    if count == known:
        return display
    shown = (*(n for n in display.shown if n < count), *range(known, count)[: len(_TINTS)])
    if count > known and image.tones.colours[known].endswith("grey"):
        shown = (known,)
    levels = (*display.levels[:count], *(automatic_levels(image, n) for n in range(known, count)))
    return replace(display, levels=levels, shown=shown or (0,), colours=display.colours[:count])


def picture_of(pixels: np.ndarray, image: Image, display: Display) -> np.ndarray:
    """Bytes to show for (rows, columns, channels) pixels: grey, or red, green and blue.

    Tints add their light. A colour map lies over the channels before it, but for its lowest value.
    """
    if (
        image.rgb
        and len(display.shown) == 3
        and len(set(display.levels)) == 1
        and not any(display.colours)
    ):
        return _windowed(pixels, display.levels[0], image.tones.inverted)
    picture = None
    for channel in display.shown:
        levels = _windowed(pixels[..., channel], display.levels[channel], image.tones.inverted)
        colour = display.colour_of(channel, image)
        if colour == "grey" and len(display.shown) == 1:
            return levels
        layer = colour_table(colour).take(levels, axis=0)
        if picture is None:
            picture = layer
        elif colour.startswith("#"):
            np.maximum(picture, layer, out=picture)
        else:
            fade = 1 if colour.endswith("grey") else np.minimum(np.arange(256) / 32, 1)
            shares = np.broadcast_to(256 * display.opacity * fade, 256).astype(np.uint16)
            share = shares.take(levels)[..., None]
            picture = ((layer * share + picture * (256 - share)) >> 8).astype(np.uint8)
    return np.zeros(pixels.shape[:2], np.uint8) if picture is None else picture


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

    def paint_layers(
        self, layers: Sequence[np.ndarray], filled: bool, zoom: tuple[int, int]
    ) -> np.ndarray:
        """Each layer's fill covers those below it, and every edge shows."""
        picture = self.paint(layers[0], filled, zoom)
        for labels in filter(np.any, layers[1:]):
            above = self.paint(labels, filled, zoom)
            alpha, below = above[..., 3], picture[..., 3]
            shown = (alpha == 255) | ((alpha > 0) & (below < 255))
            np.copyto(picture.view(np.uint32)[..., 0], above.view(np.uint32)[..., 0], where=shown)
        return picture
