"""The pixels whose values lie in a range."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from core.errors import InputError
from core.imaging.boxes import Patch, Plane, Region, origin_of, whole
from core.imaging.image import Image


@dataclass(frozen=True)
class Threshold:
    """From `low` to `high`, both included, in one channel's real values."""

    low: float = -math.inf
    high: float = math.inf
    channel: int = 0

    def __post_init__(self) -> None:
        ends = (self.low, self.high)
        if not all(isinstance(end, Real) for end in ends) or not self.low <= self.high:
            raise InputError(f"A threshold runs from a low number to a high one, not {ends!r:.60}.")

    def mask(self, image: Image, region: Region | None = None) -> Patch:
        """Missing pixels and padding are in no range."""
        if self.channel not in range(image.channel_count):
            last = image.channel_count - 1
            raise InputError(f"Choose a channel from 0 to {last}, not {self.channel!r:.20}.")
        region = region or whole(image.shape)
        return Patch(origin_of(region), self.holds(image.by_channel[region], image))

    def holds(self, pixels: np.ndarray, image: Image) -> np.ndarray:
        """For some of an image's pixels, with their channel axis."""
        values = pixels[..., self.channel]
        if values.dtype.kind == "f":
            finite = np.finfo(values.dtype).max
            inside = (values >= max(self.low, -finite)) & (values <= min(self.high, finite))
        else:
            inside = (values >= np.float64(self.low)) & (values <= np.float64(self.high))
        return inside if image.padding is None else inside & (values != image.padding)

    def select(self, image: Image, plane: Plane = Plane(), at: np.ndarray | None = None) -> Patch:
        """All that is in the range, in one slice or in all; or only the piece at a point."""
        inside = self.holds(plane.cut(image.by_channel), image)
        if at is not None:
            from core.imaging.components import components_at

            anchor = np.zeros_like(inside)
            point = np.round(plane.project(at)).astype(int)
            if ((point >= 0) & (point < inside.shape)).all():
                anchor[tuple(point)] = True
            inside = components_at(inside, anchor)
        return Patch((0,) * inside.ndim, inside.view(np.uint8)).trimmed().lifted(plane)

    def to_json(self) -> dict[str, Any]:
        """An open end is left out."""
        return {name: value for name, value in vars(self).items() if math.isfinite(value)}

    @staticmethod
    def from_json(stored: Any, image: Image) -> "Threshold":
        if type(stored["channel"]) is not int or stored["channel"] not in range(
            image.channel_count
        ):
            raise ValueError
        return Threshold(**stored)

    def limit(self, stroke: Patch, image: Image) -> Patch:
        return Patch(stroke.origin, stroke.values & self.mask(image, stroke.region).values)


def threshold(
    image: Image, low: float = -math.inf, high: float = math.inf, channel: int = 0
) -> np.ndarray:
    """Labels that are 1 where a channel's values lie from `low` to `high`."""
    return Threshold(low, high, channel).mask(image).values.astype(np.uint16)


def otsu_level(values: np.ndarray) -> float:
    """The lowest value of the brighter class (Otsu 1979, doi:10.1109/TSMC.1979.4310076)."""
    from skimage.filters import threshold_otsu

    level = threshold_otsu(values.astype(float))
    return float(values[values > level].min(initial=values.max()))
