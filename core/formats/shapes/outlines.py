"""Objects as polygons in the terms of ImageJ and QuPath, for both of their writers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from core.document.objects import ObjectInfo, new_object
from core.errors import InputError, Progress
from core.formats.images.colours import as_stored
from core.imaging.boxes import Plane
from core.imaging.image import Image
from core.imaging.meshes import objects_in, polygons_of


@dataclass(frozen=True)
class Page:
    """One picture of the source file, as other programs count them (from 0)."""

    plane: Plane  # where it lies in our grid
    z: int | None = None
    time: int | None = None
    position: int | None = None  # in ImageJ's plain stack; None in a hyperstack
    corner: tuple[float, ...] = (0, 0)  # the row and column of our grid at which it starts


@dataclass(frozen=True, eq=False)
class Section:
    """One object on one page. Points are (x, y), from the corner of the page's first pixel."""

    label: int
    info: ObjectInfo
    page: Page
    polygons: list[list[np.ndarray]]  # each an outer ring, then its holes

    @property
    def colour(self) -> bytes:
        return bytes.fromhex(self.info.colour[1:7])


def pages_of(like: Image) -> list[Page]:
    is_stack = like.ndim == 3
    slices = like.source_slices or [(n, n, 0, 0) for n in range(like.shape[0] if is_stack else 1)]
    ranks = {place: rank for rank, place in enumerate(sorted({entry[1] for entry in slices}))}
    pages = []
    for at, place, *corner in slices:
        z = ranks[place] if is_stack and not like.frames else None
        time = round(at) if like.frames else like.time
        position: int | None = int(place)
        if not like.source_slices:
            has_more_axes = (like.channels and not like.rgb) or None not in (z, time)
            position = None if has_more_axes else time if z is None else z
        plane = Plane(0, round(at)) if is_stack else Plane()
        pages.append(Page(plane, z, time, position, tuple(corner)))
    return pages


def sections_of(
    labels: np.ndarray, like: Image, objects: Mapping[int, ObjectInfo], progress: Progress
) -> Iterator[Section]:
    last = int(labels.max())
    if not last:
        raise InputError("There is no object to outline.")
    pages = pages_of(like)
    indices = np.array([page.plane.index for page in pages])
    # Both programs show a picture as it is stored, whatever its EXIF orientation.
    for label, mask in objects_in(as_stored(labels, like.grid_notes.get("exif_orientation", 1))):
        info = objects.get(label) or new_object(label, mask.region)
        span = mask.region[0] if labels.ndim == 3 else slice(0, 1)
        crossed = np.flatnonzero((span.start <= indices) & (indices < span.stop))
        for done, page in enumerate(pages[n] for n in crossed):
            progress((label - 1 + done / len(crossed)) / last)
            polygons = polygons_of(mask.section(page.plane))
            shift = 0.5 - np.round(page.corner)
            turned = [[(ring + shift)[:, ::-1] for ring in polygon] for polygon in polygons]
            if turned:
                yield Section(label, info, page, turned)
