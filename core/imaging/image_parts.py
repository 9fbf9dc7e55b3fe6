"""What an image keeps of its file, besides the pixels and their place. None of it is free text
from a header, which may name a patient.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Matrix = Sequence[Sequence[float]]  # an affine, as plain JSON


@dataclass(frozen=True)
class Tones:
    """What the values mean, and how the file shows them."""

    unit: str = ""  # such as HU
    window: tuple[float, ...] | None = None  # the values that are black and white
    inverted: bool = False  # low values are bright
    # For each channel: a colour map's name or #rrggbb, and where they differ, a unit and a window.
    colours: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    windows: tuple[tuple[float, ...] | None, ...] = ()


@dataclass(frozen=True)
class ImageSource:
    """Where the pixels came from, and what opens them, or their like in another case, again."""

    path: Path | None = None
    files: tuple[Path, ...] = ()  # the others that hold its pixels, as in a DICOM series
    series: int | None = None
    time: int | None = None
    axes: str | None = None  # what the user said the stored axes are, such as ZCYX
    guessed_axes: str = ""  # in words, what they were taken for where nobody said
    title: str = ""  # of a series, in words that name nobody
    # For each stored picture of a DICOM source: the slice it lies at, its place in the stack that
    # other viewers show (from 0), and the row and column of this grid at which it starts.
    slices: tuple[tuple[float, ...], ...] = ()
    resampled: str = ""  # why its slices were put on a new grid, such as a gantry tilt
    # For each image that was added to the first: its number of channels, and how to find its like.
    companions: tuple[Mapping[str, Any], ...] = ()
    is_picture_folder: bool = False
    has_regions: bool = False  # parts of its file can be read alone
    was_rgb: bool = False  # it is grey, and its file has three equal channels
    has_renamed_channels: bool = False

    @property
    def choices(self) -> dict[str, Any]:
        """The keywords of `open_image` that chose it among what its file holds."""
        return {"series": self.series, "time": self.time, "axes": self.axes}


@dataclass(frozen=True)
class FileGrid:
    """What writers need to reproduce the file's grid, and readers to lay a mask on it."""

    affine: Matrix | None = None  # to the last digit
    other_affines: Sequence[Matrix] = ()  # a NIfTI header may hold a second form
    nifti: Mapping[str, Any] | None = None  # the header's fields on the grid
    nrrd: Mapping[str, Any] | None = None
    exif_orientation: int = 1  # how the stored picture was turned upright
    tiff_orientation: int = 0  # the same, if a TIFF's own tag said so
    depth_assumed: bool = False  # it gives no slice spacing
    sized_by_hand: bool = False
    file_affine: Matrix | None = None  # from before that
    # Of a region: the row and column of the slide's finest level at which it starts, and how many
    # pixels of that level one of its own spans along z, y and x.
    slide_corner: Sequence[float] | None = None
    downsample: Sequence[float] = (1, 1, 1)

    def to_slide(self, points: np.ndarray) -> np.ndarray:
        """For (row, column) with pixel centres on integers. Any other image is its own slide."""
        return (points + 0.5) * self.downsample[1:] + (self.slide_corner or 0) - 0.5

    def from_slide(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5 - (self.slide_corner or 0)) / self.downsample[1:] - 0.5


@dataclass(frozen=True)
class MaskEncoding:
    """How a file that was read as labels stores them."""

    is_picture: bool = False  # of a format that photo editors write
    is_exact: bool = False  # we wrote it, so its values are the labels
    is_lossy: bool = False
    has_alpha: bool = False
    has_palette: bool = False
    white: int | None = None  # of a one-bit picture
    segments: Sequence[Mapping[str, Any]] = ()  # what 3D Slicer says of each
