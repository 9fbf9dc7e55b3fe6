"""An image or a volume, with its place in the world."""

import math
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from core.errors import InputError
from core.imaging.boxes import Plane
from core.imaging.image_parts import FileGrid, ImageSource, MaskEncoding, Tones

MAX_VOXELS = 2**30
MILLIMETRES = {"nm": 1e-6, "µm": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1e3}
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
    rgb: bool = False  # the channels are a colour picture's red, green and blue
    padding: float | None = None  # the value of pixels outside the scanner's field of view
    frames: bool = False  # the first axis is time, not depth
    interval: float | None = None  # the seconds from one frame to the next
    tones: Tones = field(default_factory=Tones)
    source: ImageSource = field(default_factory=ImageSource)
    file_grid: FileGrid = field(default_factory=FileGrid)
    encoding: MaskEncoding = field(default_factory=MaskEncoding)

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
        blank: dict[str, Any] = {"colours": ("",) * self.channel_count, "units": (), "windows": ()}
        unfit = (name for name in blank if len(getattr(self.tones, name)) != self.channel_count)
        settle("tones", replace(self.tones, **{name: blank[name] for name in unfit}))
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
    def caution(self) -> str:
        """What whoever opens it should be told about its grid, if anything."""
        if self.file_grid.depth_assumed:
            return (
                "The file gives no slice spacing, so a pixel's width stands in for it. "
                "Set the pixel size before you measure volumes."
            )
        cause = self.source.resampled
        return cause and f"The series has {cause}, so it was resampled on a regular grid."

    @property
    def millimetres(self) -> float:
        """The length of one `unit`. Where there is none, a pixel stands in for a millimetre."""
        return MILLIMETRES.get(self.unit, 1.0)

    @property
    def slide_spacing(self) -> tuple[float, ...] | None:
        """That of its slide's finest level, which regions at all levels share. Else its own."""
        factors = self.file_grid.downsample[-self.ndim :]
        return self.spacing and tuple(np.divide(self.spacing, factors).tolist())

    def length_of(self, span: np.ndarray) -> float:
        """In `unit`, of a line that covers so many pixels along each axis."""
        return float(np.linalg.norm(span * np.array(self.spacing or 1)))

    def unit_of(self, channel: int) -> str:
        return self.tones.units[channel] if self.tones.units else self.tones.unit

    def window_of(self, channel: int) -> tuple[float, ...] | None:
        if self.tones.windows:
            return self.tones.windows[channel]
        return None if self.channels else self.tones.window

    def known(self, values: np.ndarray) -> np.ndarray:
        """Of some of its pixels, those that are neither padding, NaN nor infinite."""
        values = values[np.isfinite(values)] if values.dtype.kind == "f" else values
        return values if self.padding is None else values[values != self.padding]

    def with_source(self, **facts: Any) -> "Image":
        return replace(self, source=replace(self.source, **facts))

    def with_depth(self, depth: float, unit: str) -> "Image":
        """With a slice spacing that the user has set, and its own size within the slices."""
        depth *= MILLIMETRES.get(unit, 1.0) / self.millimetres
        return self.with_spacing((depth, *(self.spacing or ())[1:]), self.unit)

    def with_slide_spacing(self, spacing: tuple[float, ...], unit: str) -> "Image":
        factors = self.file_grid.downsample[-self.ndim :]
        return self.with_spacing(tuple(np.multiply(spacing, factors).tolist()), unit)

    def with_spacing(self, spacing: tuple[float, ...] | None, unit: str = "") -> "Image":
        """The same pixels with a size that the user has set."""
        # Label files made before the change still lie on the file's own grid.
        earlier = self.file_grid
        grid = replace(earlier, affine=None, nifti=None, nrrd=None, depth_assumed=False)
        grid = replace(grid, sized_by_hand=True, file_affine=earlier.file_affine or earlier.affine)
        resized = replace(self, spacing=spacing, unit=unit, file_grid=grid)
        is_same = (resized.spacing, resized.unit) == (self.spacing, self.unit)
        if is_same and not self.file_grid.depth_assumed:
            return self
        if self.origin is None:
            return resized
        scale = self.millimetres / resized.millimetres
        return replace(resized, origin=tuple(scale * value for value in self.origin))

    def in_colour(self) -> "Image":
        """A grey picture as RGB, for what was set up on colour pictures. Any other as it is."""
        is_picture = self.pixels.dtype == np.uint8 and self.direction is None
        if self.channels or not (is_picture or self.source.was_rgb):
            return self
        return replace(self, pixels=self.by_channel.repeat(3, -1), channels=True, rgb=True)

    def with_channels(self, chosen: tuple[int, ...] | None) -> "Image":
        """Only these channels, counted from 0. None keeps them all."""
        if chosen is None or tuple(chosen) == tuple(range(self.channel_count)):
            return self
        if self.source.was_rgb and not self.channels:
            return self.in_colour().with_channels(chosen)
        if not chosen or not all(index in range(self.channel_count) for index in chosen):
            raise InputError(f"Choose channels from 0 to {self.channel_count - 1}, not {chosen}.")
        units = tuple(map(self.unit_of, chosen))
        return replace(
            self,
            pixels=self.by_channel[..., list(chosen) if len(chosen) > 1 else chosen[0]],
            channels=len(chosen) > 1,
            channel_names=tuple(self.channel_names[index] for index in chosen),
            tones=replace(
                self.tones,
                colours=tuple(self.tones.colours[index] for index in chosen),
                units=units,
                windows=tuple(map(self.window_of, chosen)),
                unit=units[0] if len(set(units)) == 1 else "",
            ),
            rgb=False,
        )

    def section(self, plane: Plane) -> "Image":
        """One slice as a 2D image. It shares the pixels, and has no place in the world."""
        spacing = None if self.spacing is None else plane.project(self.spacing)
        unplaced: dict[str, Any] = {"origin": None, "direction": None, "file_grid": FileGrid()}
        unplaced["source"] = replace(self.source, slices=())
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
