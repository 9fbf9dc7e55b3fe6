"""Reading ImageJ ROIs, one alone or a set from the ROI Manager."""

import re
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from roifile import ImagejRoi

from core.errors import InputError, Progress
from core.formats.files import read_bytes
from core.formats.shapes.outlines import (
    Drawing,
    Page,
    pages_of,
    structures_of,
)
from core.formats.shapes.roi_shapes import rings_of
from core.formats.shapes.rois import entry_name
from core.formats.structures import Structure
from core.imaging.image import Image

_MAX_BYTES = 2**28
_UNNAMED = re.compile(r"(\d{4,}-){1,2}\d{4,}(-\d+)?")  # ImageJ's own names: slice, y and x


def read(path: Path, like: Image, progress: Progress) -> list[Structure]:
    """Each ROI is an object, but those of one name on different slices are one."""
    pages = _Pages(like)
    drawings, seen = [], set()
    for index, (entry, roi) in enumerate(_rois_in(path)):
        name, number, shown_on = roi.name or entry, 0, pages.of(roi, entry)
        key: Any = index
        digits = entry.partition("-")[0]
        if digits.isdecimal() and re.fullmatch(rf"{entry_name(int(digits), name)}(-\d+)?", entry):
            number = int(digits)  # one of ours
            key, name = (
                ("label", number),
                re.sub(r" \(\d+\)$", "", name) if like.ndim == 3 else name,
            )
        elif _UNNAMED.fullmatch(name):
            name = ""
        elif (place := (name, *(page.depth for page in shown_on))) not in seen:
            seen.add(place)
            key = name
        colour = "#" + roi.stroke_color[1:].hex() if any(roi.stroke_color or ()) else ""
        drawings.append(Drawing(key, number, name, colour, rings_of(roi), shown_on))
    return structures_of(drawings, like, progress)


def _rois_in(path: Path) -> list[tuple[str, ImagejRoi]]:
    if not zipfile.is_zipfile(path):
        return [(path.stem, ImagejRoi.frombytes(read_bytes(path, _MAX_BYTES)))]
    with zipfile.ZipFile(path) as archive:
        entries = [
            e for e in archive.infolist() if re.search(r"(^|/)(?!\._)[^/]*\.roi$", e.filename)
        ]
        if not entries:
            raise InputError("it is an archive with no ImageJ ROI. Unpack it first.")
        if sum(entry.file_size for entry in entries) > _MAX_BYTES:
            raise InputError(f"its ROIs are larger than the limit of {_MAX_BYTES // 2**20} MB.")
        return [(Path(e.filename).stem, ImagejRoi.frombytes(archive.read(e))) for e in entries]


class _Pages:
    """Finds the pages on which ImageJ's ROI Manager shows a ROI."""

    def __init__(self, like: Image) -> None:
        self._like, self._all = like, pages_of(like)
        self._at: dict[Any, list[Page]] = defaultdict(list)
        for page in self._all:
            self._at[page.z or 0, page.time or 0].append(page)
            plain = page.time if page.z is None else page.z
            self._at[plain if page.position is None else page.position].append(page)

    def of(self, roi: ImagejRoi, entry: str) -> list[Page]:
        z, time = roi.z_position - 1, roi.t_position - 1
        if z >= 0 and time >= 0:
            # ImageJ gives a plain stack's position as z, even where it is time.
            is_plain = self._all[0].position is not None and not min(z, time)
            return self._at[z, time] or (
                self._at[z + time] if is_plain and self._like.source.time is None else []
            )
        if z >= 0 or time >= 0:  # the other is "all"
            return [p for p in self._all if z in (-1, p.z or 0) and time in (-1, p.time or 0)]
        named = re.match(r"(\d{4,})-\d{4,}-\d{4,}", entry)
        position = roi.position or (int(named[1]) if named else 0)
        if position <= 0 or (None in self._at and position <= self._like.channel_count):
            return self._all
        return self._at[position - 1]
