"""A folder of pictures as the slices of a volume, or the frames of a film."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from core.errors import InputError, share_of
from core.formats.images.reading import ImageSeries, Request, check_size, refusing
from core.imaging.image import Image

_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".tif", ".tiff")
_DIGITS = re.compile(r"(\d+)")

Scan = Callable[[Path], list[ImageSeries]]


def pictures_in(folder: Path) -> list[Path]:
    """In the order of their numbers: 9 comes before 10."""
    files = (f for f in folder.glob("[!.]*") if f.suffix.lower() in _SUFFIXES and f.is_file())
    return sorted(files, key=_parts)


def scan(files: Sequence[Path], scan_one: Scan) -> list[ImageSeries]:
    """One series, or one for each set of names that differ only in their numbers."""
    sets: dict[str, list[Path]] = {}
    for file in files:
        sets.setdefault(_DIGITS.sub("#", file.name), []).append(file)
    numbered = {name: members for name, members in sets.items() if len(members) > 1}
    return [
        _described(name, members, scan_one(members[0])[0].shape, scan_one, "ZYX")
        for name, members in (numbered or {"": list(files)}).items()
    ]


def _parts(file: Path) -> list[str | int]:
    return [int(text) if n % 2 else text.lower() for n, text in enumerate(_DIGITS.split(file.name))]


def _described(
    name: str, files: Sequence[Path], plane: tuple[int, ...], scan_one: Scan, axes: str
) -> ImageSeries:
    if axes not in ("ZYX", "TYX"):
        raise InputError(f"its pictures are slices (ZYX) or frames (TYX), not {axes}.")
    return ImageSeries(
        name,
        (len(files), *plane[-2:]),
        partial(_load, files, scan_one, axes == "TYX"),
        axes=axes,
        stored_shape=(len(files), *plane[-2:]),
        other_axes=("ZYX", "TYX"),
        with_axes=partial(_described, name, files, plane, scan_one),
    )


def _check_none_missing(files: Sequence[Path]) -> None:
    """A gap would silently shorten every object that crosses it."""
    numbers = [_parts(file)[1::2] for file in files]
    if len({len(each) for each in numbers}) > 1:
        return
    changing = [place for place in zip(*numbers, strict=True) if len(set(place)) > 1]
    if len(changing) > 1 and any(len(set(place)) < len(files) for place in changing):
        raise InputError(
            f"its pictures, such as {files[0].name}, are numbered in more than one way. "
            "Put each channel or time point in a folder of its own."
        )
    steps = [int(b) - int(a) for a, b in pairwise(changing[0])] if len(changing) == 1 else []
    for file, step in zip(files, steps, strict=False):
        if step != min(steps) and 2 * steps.count(min(steps)) >= len(steps):
            raise InputError(f"a picture is missing after {file.name}.")


def _load(files: Sequence[Path], scan_one: Scan, frames: bool, request: Request) -> Image:
    _check_none_missing(files)
    first, pixels = None, np.empty(0)
    for index, file in enumerate(files):
        progress = share_of(request.progress, index, len(files))
        series = scan_one(file)[0]
        with refusing(file, "{name}:"):
            picture = series.load(Request(None, request.as_labels, progress))
        if picture.ndim != 2:
            raise InputError(f"{file.name} is a stack itself. Open it alone.")
        if first is None:
            check_size((len(files), *picture.shape), picture.channel_count)
            first = picture
            pixels = np.empty((len(files), *picture.pixels.shape), picture.pixels.dtype)
        if first.rgb != picture.rgb:  # only some of the slices were saved as RGB
            first, picture = first.in_colour(), picture.in_colour()
            pixels = pixels[..., None].repeat(3, -1) if pixels.ndim == 3 else pixels
        if picture.pixels.shape != first.pixels.shape:
            kinds = [" × ".join(map(str, one.pixels.shape)) for one in (picture, first)]
            raise InputError(f"{file.name} is {kinds[0]}, and {files[0].name} is {kinds[1]}.")
        pixels = pixels.astype(np.result_type(pixels, picture.pixels), copy=False)
        pixels[index] = picture.pixels
        progress(1)
    assert first is not None
    is_assumed = bool(first.spacing) and not frames
    paths = tuple(file.absolute() for file in files)
    return replace(
        first,
        pixels=pixels,
        spacing=first.spacing and (min(first.spacing), *first.spacing),
        origin=None,
        direction=None,
        frames=frames,
        source=replace(first.source, files=paths, is_picture_folder=True),
        file_grid=replace(first.file_grid, affine=None, depth_assumed=is_assumed),
    )
