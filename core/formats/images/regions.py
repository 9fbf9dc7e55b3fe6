"""A `.region` file names a part of a slide, or one series of a file, and so makes it a case.

It opens as any image does, so studies, batches and commands need know nothing of slides.
"""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from core.errors import InputError, check_format
from core.formats.files import make_folder, read_json, write_json
from core.formats.images.reading import Corners, ImageSeries, Request
from core.formats.images.signatures import REGION_SUFFIX
from core.imaging.image import Image

MAX_REGION = 6000**2  # pixels of one that is marked in the window, to bound its memory
_VERSION = 1
_FOLDER_ENDING = " regions"
_REMOVED = ".removed"


@dataclass(frozen=True)
class SlideRegion:
    slide: Path
    series: int = 0
    corners: Corners | None = None  # None is all of it
    level: int = 0


def checked_corners(given: Any) -> Corners | None:
    match given.tolist() if hasattr(given, "tolist") else given:
        case None:
            return None
        case [[top, left], [bottom, right]] if all(
            isinstance(end, Integral) for end in (top, left, bottom, right)
        ):
            return (int(top), int(left)), (int(bottom), int(right))
    raise InputError(
        f"A region is ((top, left), (bottom, right)) in whole pixels, not {given!r:.60}."
    )


def read_region(path: Path) -> SlideRegion:
    """Its folder's name says which slide it is of, and only failing that the path that it holds."""
    stored = read_json(path)
    check_format(stored, "region", _VERSION, path.name)
    slide, series, level = stored.get("slide"), stored.get("series", 0), stored.get("level", 0)
    if not (isinstance(slide, str) and all(type(n) is int and n >= 0 for n in (series, level))):
        raise InputError('it needs the path of a "slide", and numbers for "series" and "level".')
    folder = Path(os.path.normpath(path.absolute().parent))
    place = slide_beside(folder) or Path(os.path.normpath(folder / slide))
    return SlideRegion(place, series, checked_corners(stored.get("region")), level)


def scan(path: Path, scan_slide: Callable[[Path], list[ImageSeries]]) -> ImageSeries:
    region = read_region(path)
    if region.slide.suffix.lower() == REGION_SUFFIX or not region.slide.exists():
        raise InputError(f"its slide, {region.slide.name}, is missing.")
    found = scan_slide(region.slide)[region.series :]
    is_part = region.corners is not None or region.level > 0
    if not found or (is_part and region.level >= len(found[0].downsamples)):
        raise InputError(f"{region.slide.name} has no such series or level.")

    def load(request: Request) -> Image:
        part = found[0].load(replace(request, region=region.corners, level=region.level))
        return part.with_source(has_regions=True)

    shape = found[0].shape
    if region.corners is not None:
        factor, spans = found[0].downsamples[region.level], zip(*region.corners, strict=True)
        shape = (*shape[:-2], *(round((stop - start) / factor) for start, stop in spans))
    return ImageSeries("", shape, load, found[0].times)


def folder_for(slide: Path, parent: Path | None = None) -> Path:
    """Where its regions are kept: beside it, unless that folder cannot be written."""
    return (parent or slide.parent) / (slide.name + _FOLDER_ENDING)


def holds_regions(folder: Path) -> bool:
    return folder.name.endswith(_FOLDER_ENDING) and any(folder.glob(f"[!.]*{REGION_SUFFIX}"))


def slide_beside(folder: Path) -> Path | None:
    """The one that a folder of regions is named after, if it is there."""
    name = folder.name.removesuffix(_FOLDER_ENDING)
    slide = folder.parent / name
    return slide if name not in ("", folder.name) and slide.exists() else None


def regions_in(folder: Path) -> dict[str, SlideRegion]:
    """By name, in the order of their numbers."""
    files = sorted(folder.glob(f"[!.]*{REGION_SUFFIX}"), key=lambda f: (number_in(f.stem), f.name))
    return {file.stem: read_region(file) for file in files}


def number_in(name: str) -> int:
    return int(["0", *re.findall("[0-9]+", name)][-1])


def last_number(folder: Path) -> int:
    """Removed regions count too, so that a name in a table only ever means one place."""
    return max((number_in(file.name) for file in folder.glob("region *")), default=0)


def save_regions(folder: Path, changes: Mapping[str, SlideRegion | None]) -> None:
    """None removes a region. Its file stays under another ending, to keep its number taken."""
    other = slide_beside(folder)
    if other and any(r and r.slide.resolve() != other.resolve() for r in changes.values()):
        raise InputError(f"{folder.parent} has another {other.name}. Choose another folder.")
    make_folder(folder)
    for name, region in changes.items():
        path = folder / (name + REGION_SUFFIX)
        if region is None:
            try:
                path.replace(path.with_suffix(_REMOVED))
            except OSError as error:
                raise InputError(f"Cannot remove {name}: {error.strerror}.") from None
            continue
        # A relative path lets the slide and its regions move together.
        is_near = region.slide.anchor == folder.anchor
        slide = Path(os.path.relpath(region.slide, folder)) if is_near else region.slide
        content = {"slide": slide.as_posix(), "series": region.series, "level": region.level}
        header = {"format": "contourlab-region", "version": _VERSION}
        write_json(path, {**header, **content, "region": region.corners})
