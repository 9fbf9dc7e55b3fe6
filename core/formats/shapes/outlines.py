"""Objects as polygons in the terms of ImageJ and QuPath, to and from both of their formats."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from core.document.objects import ObjectInfo, new_object
from core.errors import InputError, Progress
from core.formats.images.colours import as_stored, upright
from core.formats.shapes.polygons import fill
from core.formats.structures import Structure, stack_sections
from core.imaging.boxes import Plane
from core.imaging.image import Image
from core.imaging.layers import Layers, masks_in
from core.imaging.meshes import polygons_of


@dataclass(frozen=True)
class Page:
    """One picture of the source file, as other programs count them (from 0)."""

    plane: Plane  # the nearest slice of our grid
    depth: float = 0.0  # where it lies among those, which is between two in a resampled series
    slices: range = range(1)  # those that are nearer to it than to any other page
    z: int | None = None
    time: int | None = None
    position: int | None = None  # in ImageJ's plain stack; None in a hyperstack
    corner: tuple[float, ...] = (0, 0)  # the row and column of our grid at which it starts


@dataclass(frozen=True, eq=False)
class Section:
    """One object on one page. Points are (x, y), from the corner of the page or the slide."""

    label: int
    info: ObjectInfo
    page: Page
    polygons: list[list[np.ndarray]]  # each an outer ring, then its holes

    @property
    def colour(self) -> bytes:
        return bytes.fromhex(self.info.colour[1:7])


@dataclass(frozen=True, eq=False)
class Drawing:
    """One area of a file. Those with the same `key` are one object."""

    key: Hashable
    number: int
    name: str
    colour: str
    rings: list[np.ndarray]  # of points as in a `Section`
    pages: Sequence[Page]
    category: str = ""
    layer: int = 0


def slabs_around(depths: Any) -> list[range]:
    """For each of some rising depths, the slices from halfway back to halfway on."""
    ends = [0, *(math.ceil((a + b) / 2) for a, b in pairwise(depths)), round(depths[-1]) + 1]
    return [range(start, stop) for start, stop in pairwise(ends)]


def pages_of(like: Image) -> list[Page]:
    is_stack = like.ndim == 3
    slices = like.source.slices or [(n, n, 0, 0) for n in range(like.shape[0] if is_stack else 1)]
    ranks = {place: rank for rank, place in enumerate(sorted({entry[1] for entry in slices}))}
    pages, thickness = [], like.file_grid.downsample[0]
    for (at, place, *corner), slab in zip(
        slices, slabs_around([s[0] for s in slices]), strict=True
    ):
        z = round(ranks[place] * thickness) if is_stack and not like.frames else None
        time = round(at) if like.frames else like.source.time
        position: int | None = int(place)
        if not like.source.slices:
            has_more_axes = (like.channels and not like.rgb) or None not in (z, time)
            position = None if has_more_axes else time if z is None else z
        plane = Plane(0, round(at)) if is_stack else Plane()
        pages.append(Page(plane, at, slab, z, time, position, tuple(corner)))
    return pages


def sections_of(
    layers: Layers, like: Image, objects: Mapping[int, ObjectInfo], progress: Progress
) -> Iterator[Section]:
    # Both programs show a picture as it is stored, whatever its EXIF orientation.
    turn = like.file_grid.exif_orientation
    if not (masks := masks_in([as_stored(layer, turn) for layer in layers])):
        raise InputError("There is no object to export as an outline.")
    pages = pages_of(like)
    indices = np.array([page.plane.index for page in pages])
    for count, (label, mask) in enumerate(masks.items()):
        info = objects.get(label) or new_object(label, mask.region)
        span = mask.region[0] if like.ndim == 3 else slice(0, 1)
        crossed = np.flatnonzero((span.start <= indices) & (indices < span.stop))
        for done, page in enumerate(pages[n] for n in crossed):
            progress((count + done / len(crossed)) / len(masks))
            polygons = polygons_of(mask.section(page.plane))
            shift = 0.5 - np.round(page.corner)
            turned = [
                [(like.file_grid.to_slide(ring) + shift)[:, ::-1] for ring in polygon]
                for polygon in polygons
            ]
            if turned:
                yield Section(label, info, page, turned)


def structures_of(drawings: Iterable[Drawing], like: Image, progress: Progress) -> list[Structure]:
    groups: dict[Hashable, list[Drawing]] = defaultdict(list)
    for drawing in drawings:
        groups[drawing.key].append(drawing)
    origin, axes = _stored_axes(like)
    structures = []
    for done, group in enumerate(groups.values()):
        progress(done / len(groups))
        sections = []
        for drawing in group:
            stored = (like.file_grid.from_slide(ring[:, ::-1] - 0.5) for ring in drawing.rings)
            rings = [(ring - origin) @ axes for ring in stored]
            if not all(np.isfinite(ring).all() for ring in rings):
                raise InputError("one of its outlines has a coordinate that is not a number.")
            for page in drawing.pages:
                moved = [ring + np.round(page.corner) for ring in rings]
                sections.append((page.slices, fill(moved, like.shape[-2:])))
        first, mask = group[0], stack_sections(sections, like.shape)
        cause = "outside the image" if sections else "on another slice or time point"
        cause = cause if first.rings else "no area"
        structures.append(
            Structure(
                first.number, first.name, first.colour, mask, first.category, cause, first.layer
            )
        )
    return structures


def _stored_axes(like: Image) -> tuple[np.ndarray, np.ndarray]:
    """Where our first pixel lies in the stored picture, and in which directions our axes run."""
    orientation = like.file_grid.exif_orientation
    size = like.shape[-2:][:: -1 if orientation > 4 else 1]
    corners = upright(np.moveaxis(np.indices((2, 2)), 0, -1), orientation)
    steps = np.column_stack([corners[1, 0] - corners[0, 0], corners[0, 1] - corners[0, 0]])
    return corners[0, 0] * np.subtract(size, 1), steps
