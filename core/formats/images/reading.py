"""What the image readers share.

Each has `scan(path, progress)`, which reads only headers and gives an `ImageSeries` for each image.
"""

import gzip
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np

from core.errors import Cancelled, InputError, Progress, no_progress
from core.imaging.image import MAX_VOXELS, Image

MAX_CHANNELS = 1024
MAX_WHOLE_SLIDE = 2**26  # pixels in a plane, beyond which a slide is opened by regions
SOFTWARE = "ContourLab"  # marks our label pictures, whose numbers need no interpreting
_BYTES_AT_ONCE = 4 * 2**20

# These warn of flaws that we refuse or that do no harm, and may quote a patient's data.
warnings.filterwarnings("ignore", module=r"(pydicom|nibabel|tifffile|PIL|czifile|nd2|zarr)(\.|$)")
warnings.filterwarnings("ignore", "The DICOM readers are highly experimental")


Corners = Sequence[Sequence[int]]  # (top, left) and (bottom, right), which is outside


@dataclass(frozen=True)
class Request:
    time: int | None = None
    as_labels: bool = False  # wants stored numbers, such as a palette's indices, not a picture
    progress: Progress = no_progress
    region: Corners | None = None  # in pixels of the finest level
    level: int | None = None  # of a pyramid


@dataclass(frozen=True, eq=False)
class ImageSeries:
    """One image of a file or folder, not yet loaded."""

    name: str
    shape: tuple[int, ...]  # of one time point, without the channels
    load: Callable[[Request], Image] = field(repr=False)
    times: int = 1
    problem: str = ""  # why it cannot be loaded, where its headers already show that
    # Where the user may say what the stored array's axes are: their letters now, and their sizes.
    axes: str = ""
    stored_shape: tuple[int, ...] = ()
    axes_guessed: bool = False
    other_axes: tuple[str, ...] = ()  # all that the format allows, if it limits them
    with_axes: "Callable[[str], ImageSeries] | None" = field(default=None, repr=False)
    # Where parts can be read alone: how much coarser each level is, and a small picture of any.
    downsamples: tuple[float, ...] = ()
    overview: Callable[[Corners | None, Progress], Image] | None = field(default=None, repr=False)

    def needs_region(self, time: int | None) -> bool:
        voxels = math.prod(self.shape) * (self.times if time is None else 1)
        is_large = math.prod(self.shape[-2:]) > MAX_WHOLE_SLIDE or voxels > MAX_VOXELS
        return is_large and self.overview is not None

    @property
    def needs_time(self) -> bool:
        """A film of 2D frames opens whole, but volumes open one at a time."""
        return self.times > 1 and len(self.shape) == 3

    def __str__(self) -> str:
        size = " × ".join(map(str, reversed(self.shape)))
        times = f", {self.times} time points" if self.times > 1 else ""
        name = " ".join(self.name.split())[:60]
        return f"{name} ({size}{times})" if name else size + times


class ChoiceNeeded(InputError):
    """A file holds several images. `keyword` takes the place of one among `options`."""

    def __init__(
        self,
        message: str,
        keyword: str = "",
        options: Sequence[str] = (),
        found: Sequence[ImageSeries] = (),
    ) -> None:
        super().__init__(message)
        self.keyword, self.options, self.found = keyword, tuple(options), tuple(found)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the words cross to another process: a series holds headers."""
        return ChoiceNeeded, (str(self), self.keyword, self.options)


class NoSuchChoice(InputError):
    """A file has only `count` of what `keyword` chooses among."""

    def __init__(self, message: str, keyword: str = "", count: int = 0) -> None:
        super().__init__(message)
        self.keyword, self.count = keyword, count


@contextmanager
def refusing(path: Path, lead: str = "Cannot open {name}:") -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into one line that names the file."""
    lead = lead.format(name=path.name)
    try:
        yield
    except (Cancelled, ChoiceNeeded):
        raise
    except InputError as refusal:
        raise InputError(f"{lead} {refusal}") from None
    except MemoryError:
        raise InputError(f"{lead} there is not enough memory.") from None
    except Exception as error:
        # What a library puts in quotes comes from the file, and may name a patient.
        words = re.split(r"""(?<!\w)b?['"]""", str(error))[0]
        detail = shorten(words, 120, placeholder="…").rstrip(".:,=([{ ") or type(error).__name__
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({detail})"
        if isinstance(error, FileNotFoundError) and Path(error.filename or path).name != path.name:
            cause = f"its other part, {Path(error.filename).name}, is missing"
        raise InputError(f"{lead} {cause}.") from None


def check_size(shape: Sequence[int], channels: int = 1) -> None:
    """Refuse an image from its header, before any memory is spent on it."""
    sizes = [int(size) for size in shape]
    described = " × ".join(map(str, reversed(sizes)))
    if min(*sizes, channels) < 1:
        raise InputError(f"it has no pixels (its size is {described}).")
    if math.prod(sizes) > MAX_VOXELS:
        raise InputError(f"{described} is more than the limit of {MAX_VOXELS:,} (2³⁰) voxels.")
    if channels > MAX_CHANNELS:
        raise InputError(f"{channels:,} channels are more than the limit of {MAX_CHANNELS:,}.")


def unpacked(path: Path) -> Any:
    """A stream of the file's bytes, through gzip if that is what it holds."""
    with path.open("rb") as file:
        is_packed = file.read(3) == b"\x1f\x8b\x08"
    return gzip.open(path) if is_packed else path.open("rb")


def nifti_version(path: Path) -> int:
    """1 or 2 for a NIfTI in one file, whatever its name, and otherwise 0."""
    with unpacked(path) as stream:
        start = stream.read(348)
    return 1 if start[344:] == b"n+1\0" else 2 if start[4:8] == b"n+2\0" else 0


def file_beside(header: Path, name: str) -> Path:
    """The file that a header names for its pixels."""
    file = (header.parent / name).resolve()
    if not (file.is_relative_to(header.parent.resolve()) and file.is_file()):
        raise InputError(f"its pixels must be in one file beside it, and {name!r:.60} is not.")
    return file


def read_array(stream: Any, shape: Sequence[int], dtype: Any, progress: Progress) -> np.ndarray:
    """The next array in a stream, read in pieces so that the user can watch and cancel."""
    array = np.empty(shape, dtype)
    space, done = array.reshape(-1).view(np.uint8), 0
    while done < space.size:
        count = stream.readinto(space[done : done + _BYTES_AT_ONCE].data)
        if not count:
            raise InputError("it is cut short: some of its pixels are missing.")
        done += count
        progress(done / space.size)
    return array


def rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """Real values, in 16 bits where that loses nothing."""
    if slope == 1 and intercept == 0:
        return stored
    if stored.dtype.kind in "iu" and slope % 1 == intercept % 1 == 0:
        ends = [slope * float(end) + intercept for end in (stored.min(), stored.max())]
        if all(abs(value) < 2**15 for value in (*ends, slope, intercept)):
            # Whatever wraps round on the way comes back, because the result fits.
            return stored.astype(np.int16) * np.int16(slope) + np.int16(intercept)
    real = stored.astype(np.result_type(stored.dtype, np.float32))
    real *= slope
    real += intercept
    return real
