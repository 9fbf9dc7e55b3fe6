"""An image or a volume, with its place in the world."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError
from core.imaging.boxes import Plane

MAX_VOXELS = 2**30
MILLIMETRES = {"nm": 1e-6, "µm": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1e3}
_LASTING_NOTES = (
    "exif_orientation",
    "tiff_orientation",
    "other_affines",
    "picture_folder",
    "renamed",
)
_SPELLINGS = {"um": "µm", "\N{GREEK SMALL LETTER MU}m": "µm", "micron": "µm", "microns": "µm"}


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels in real values, ordered `(z,) y, x (, channel)`. Nothing ever writes to them.

    `spacing` has one length for each axis in array order, in `unit`, or is None if unknown.
    `direction` has one unit vector for each axis in array order, and `origin` is the centre of the
    first pixel; both are in patient coordinates (x to the left, y to the back, z to the head),
    and the origin is in `unit` too.
    """

    pixels: np.ndarray
    spacing: tuple[float, ...] | None = None
    channels: bool = False
    _: KW_ONLY
    unit: str = ""
    origin: tuple[float, ...] | None = None
    direction: tuple[tuple[float, ...], ...] | None = None
    channel_names: tuple[str, ...] = ()
    # For each channel: a colour map's name or #rrggbb, and where they differ, a unit and a window.
    channel_colours: tuple[str, ...] = ()
    channel_units: tuple[str, ...] = ()
    channel_windows: tuple[tuple[float, ...] | None, ...] = ()
    rgb: bool = False  # the channels are a colour picture's red, green and blue
    inverted: bool = False  # low values are shown bright
    value_unit: str = ""  # such as HU
    window: tuple[float, ...] | None = None  # the values that the file shows black and white
    padding: float | None = None  # the value of pixels outside the scanner's field of view
    # For each stored picture of a DICOM source: the slice it lies at, its place in the stack that
    # other viewers show (from 0), and the row and column of this grid at which it starts.
    source_slices: tuple[tuple[float, ...], ...] = ()
    resampled: str = ""  # why its file's slices were put on a new grid, such as a gantry tilt
    title: str = ""  # of a series, in words that name nobody
    frames: bool = False  # the first axis is time, not depth
    interval: float | None = None  # the seconds from one frame to the next
    source: Path | None = None
    series: int | None = None  # with `source` and `time`, what opens this image again
    time: int | None = None
    axes: str | None = None  # what the user said the stored axes are, such as ZCYX
    guessed_axes: str = ""  # in words, what they were taken for where nobody said
    source_files: tuple[Path, ...] = ()  # the others that hold its pixels, as in a DICOM series
    # For each image that was added to the first: its number of channels, and how to find its like.
    companions: tuple[Mapping[str, Any], ...] = ()
    # What writers need to reproduce the source's grid. Plain JSON, and never a patient's data.
    grid_notes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        def settle(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        settle("pixels", _checked_pixels(self.pixels, self.channels))
        if self.spacing is not None:
            settle("spacing", _checked_spacing(self.spacing, self.ndim))
        unit = _SPELLINGS.get(self.unit, self.unit)
        settle("unit", "px" if self.spacing is None else unit or "mm")
        if len(self.channel_names) != self.channel_count:
            numbered = tuple(f"channel {n + 1}" for n in range(self.channel_count))
            plain = numbered if self.channels else ("intensity",)
            settle("channel_names", ("red", "green", "blue") if self.rgb else plain)
        if len(self.channel_colours) != self.channel_count:
            settle("channel_colours", ("",) * self.channel_count)
        for name in ("channel_units", "channel_windows"):
            if len(getattr(self, name)) != self.channel_count:
                settle(name, ())
        if self.interval is not None:
            if not isinstance(self.interval, Real) or not 0 < self.interval < math.inf:
                raise InputError(
                    f"The interval must be positive seconds, not {self.interval!r:.40}."
                )
            settle("interval", float(self.interval))

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of the grid, without the channels."""
        return self.pixels.shape[:-1] if self.channels else self.pixels.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def channel_count(self) -> int:
        return self.pixels.shape[-1] if self.channels else 1

    @property
    def by_channel(self) -> np.ndarray:
        """A view of the pixels that always has a channel axis."""
        return self.pixels if self.channels else self.pixels[..., None]

    @property
    def aspect(self) -> tuple[float, ...]:
        """The spacing in pixels of the finest axis: the unit of radii and σ."""
        spacing = self.spacing or (1.0,) * self.ndim
        return tuple(length / min(spacing) for length in spacing)

    @property
    def calibrated(self) -> bool:
        """Whether sizes are known. A spacing in `px` gives only the pixels' shape."""
        return self.unit != "px"

    @property
    def is_depth_assumed(self) -> bool:
        return bool(self.grid_notes.get("depth_assumed"))

    @property
    def caution(self) -> str:
        """What whoever opens it should be told about its grid, if anything."""
        if self.is_depth_assumed:
            return (
                "The file gives no slice spacing, so a pixel's width stands in for it. "
                "Set the pixel size before you measure volumes."
            )
        cause = self.resampled
        return cause and f"The series has {cause}, so it was resampled on a regular grid."

    @property
    def millimetres(self) -> float:
        """The length of one `unit`. Where there is none, a pixel stands in for a millimetre."""
        return MILLIMETRES.get(self.unit, 1.0)

    def length_of(self, span: np.ndarray) -> float:
        """In `unit`, of a line that covers so many pixels along each axis."""
        return float(np.linalg.norm(span * np.array(self.spacing or 1)))

    def unit_of(self, channel: int) -> str:
        return self.channel_units[channel] if self.channel_units else self.value_unit

    def window_of(self, channel: int) -> tuple[float, ...] | None:
        if self.channel_windows:
            return self.channel_windows[channel]
        return None if self.channels else self.window

    def known(self, values: np.ndarray) -> np.ndarray:
        """Of some of its pixels, those that are neither padding, NaN nor infinite."""
        values = values[np.isfinite(values)] if values.dtype.kind == "f" else values
        return values if self.padding is None else values[values != self.padding]

    def with_depth(self, depth: float, unit: str) -> "Image":
        """With a slice spacing that the user has set, and its own size within the slices."""
        depth *= MILLIMETRES.get(unit, 1.0) / self.millimetres
        return self.with_spacing((depth, *(self.spacing or ())[1:]), self.unit)

    def with_spacing(self, spacing: tuple[float, ...] | None, unit: str = "") -> "Image":
        """The same pixels with a size that the user has set."""
        # Label files made before the change still lie on the file's own grid.
        notes = {"file_affine": self.grid_notes.get("file_affine", self.grid_notes.get("affine"))}
        notes |= {key: self.grid_notes[key] for key in _LASTING_NOTES if key in self.grid_notes}
        resized = replace(self, spacing=spacing, unit=unit, grid_notes=notes)
        is_same = (resized.spacing, resized.unit) == (self.spacing, self.unit)
        if is_same and not self.is_depth_assumed:
            return self
        if self.origin is None:
            return resized
        scale = self.millimetres / resized.millimetres
        return replace(resized, origin=tuple(scale * value for value in self.origin))

    def with_channels(self, chosen: tuple[int, ...] | None) -> "Image":
        """Only these channels, counted from 0. None keeps them all."""
        if chosen is None or tuple(chosen) == tuple(range(self.channel_count)):
            return self
        if not chosen or not all(index in range(self.channel_count) for index in chosen):
            raise InputError(f"Choose channels from 0 to {self.channel_count - 1}, not {chosen}.")
        units = tuple(map(self.unit_of, chosen))
        return replace(
            self,
            pixels=self.by_channel[..., list(chosen) if len(chosen) > 1 else chosen[0]],
            channels=len(chosen) > 1,
            channel_names=tuple(self.channel_names[index] for index in chosen),
            channel_colours=tuple(self.channel_colours[index] for index in chosen),
            channel_units=units,
            channel_windows=tuple(map(self.window_of, chosen)),
            value_unit=units[0] if len(set(units)) == 1 else "",
            rgb=False,
        )

    def section(self, plane: Plane) -> "Image":
        """One slice as a 2D image. It shares the pixels, and has no place in the world."""
        spacing = None if self.spacing is None else plane.project(self.spacing)
        unplaced: dict[str, Any] = {"origin": None, "direction": None, "grid_notes": {}}
        unplaced["source_slices"] = ()
        pixels = plane.cut(self.pixels)
        return replace(self, pixels=pixels, spacing=spacing, frames=False, **unplaced)


def _checked_pixels(given: Any, channels: bool) -> np.ndarray:
    try:
        pixels = np.asarray(given)
    except ValueError:
        raise InputError("The pixels must form a regular array.") from None
    if pixels.dtype.kind not in "buif":
        raise InputError(f"Pixels must be real numbers, not {pixels.dtype}.")
    shape = pixels.shape[:-1] if channels else pixels.shape
    if len(shape) not in (2, 3) or pixels.size == 0:
        raise InputError(f"An image needs 2 or 3 axes besides its channels, not shape {shape}.")
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(f"The image has more than the limit of {MAX_VOXELS:,} voxels.")
    # Compiled code takes neither half floats nor the other byte order.
    awkward = {"b1": np.uint8, "f2": np.float32, "f16": np.float64}
    return pixels.astype(awkward.get(pixels.dtype.str[1:], pixels.dtype.str[1:]), copy=False)


def _checked_spacing(given: Any, ndim: int) -> tuple[float, ...]:
    try:
        spacing = tuple(float(length) for length in given)
    except (TypeError, ValueError):
        spacing = ()
    if len(spacing) != ndim or not all(0 < length < math.inf for length in spacing):
        raise InputError(f"The spacing must be {ndim} positive lengths, not {given!r:.60}.")
    return spacing
