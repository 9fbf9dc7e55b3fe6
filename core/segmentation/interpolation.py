"""Filling in the slices between an object's outlined ones.

Signed distances are interpolated (Raya and Udupa 1990, doi:10.1109/42.52980), but by a monotone
cubic through the four nearest outlines, which follows a rounded end that a line would cut off.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import binary_fill_holes
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from core.errors import Progress, no_progress
from core.imaging.boxes import (
    Patch,
    Plane,
    Region,
    difference,
    enclosing,
    origin_of,
    overlap,
    union,
    whole,
)
from core.imaging.components import connected_components
from core.imaging.distances import signed_distance
from core.imaging.image import Image
from core.imaging.meshes import objects_in
from core.segmentation.gaps import Gaps, outlined_slices
from core.segmentation.label_fusion import MARGIN, Atlas, fuse_labels


def filled(
    image: Image, mask: Patch, gaps: Gaps, refine: bool = True, progress: Progress = no_progress
) -> Patch:
    """The mask with these gaps filled in. The outlined slices stay as they are."""
    axis, parts = gaps.axis, [mask]
    indices = outlined_slices(mask, axis)
    for first, last in gaps.between:
        at = indices.index(first)
        near = indices[max(at - 1, 0) : at + 3]
        outlines = {index: mask.section(Plane(axis, index)).trimmed() for index in near}
        for part in _by_pieces(image, axis, outlines, first, last, refine):
            parts.append(part)
            progress((len(parts) - 1) / gaps.count)
    joined = union(parts)
    inside = overlap(joined.region, whole(image.shape))
    return Patch(origin_of(inside), joined.over(inside)).trimmed()


def window(image: Image, plane: Plane, region: Region) -> np.ndarray:
    """Part of a slice as float (rows, columns, channels). Its edge goes on past the border."""
    pixels = plane.cut(image.by_channel)
    rows, columns = (
        np.arange(span.start, span.stop).clip(0, size - 1)
        for span, size in zip(region, pixels.shape, strict=False)
    )
    return pixels[np.ix_(rows, columns)].astype(np.float32)


class Standardiser:
    """Puts each channel on one scale, and missing values in the middle of it."""

    def __init__(self, samples: Sequence[np.ndarray]) -> None:
        values = np.ma.masked_invalid(np.concatenate(samples))
        self._mean = values.mean(axis=(0, 1)).filled(0).astype(np.float32)
        spread = values.std(axis=(0, 1)).filled(1).astype(np.float32)
        self._spread = np.where(spread > 0, spread, np.float32(1))

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return np.nan_to_num((pixels - self._mean) / self._spread, posinf=0, neginf=0)


def around(region: Region, shift: Iterable[int] = (0, 0), margin: int = 0) -> Region:
    pairs = zip(region, shift, strict=True)
    return tuple(slice(s.start + by - margin, s.stop + by + margin) for s, by in pairs)


def _by_pieces(
    image: Image, axis: int, outlines: dict[int, Patch], first: int, last: int, refine: bool
) -> Iterator[Patch]:
    """Thin outlines that miss each other have nothing between their distances.

    So their pieces are paired, and a wall is what lies between its outside and its cavity.
    """

    def between(start: Patch, end: Patch) -> Iterator[Patch]:
        return _by_pieces(image, axis, {first: start, last: end}, first, last, refine)

    ends = outlines[first], outlines[last]
    if _overlap_well(*ends):
        return _between(image, axis, outlines, first, last, refine)
    starts, stops = map(_pieces, ends)
    if len(starts) == len(stops) > 1:
        gaps = cdist(*([_centre(piece) for piece in side] for side in (starts, stops)))
        pairs = zip(*linear_sum_assignment(gaps), strict=True)
        return map(union, zip(*(between(starts[a], stops[b]) for a, b in pairs), strict=True))
    solids = [Patch(each.origin, binary_fill_holes(each.values)) for each in ends]
    cavities = [*map(difference, solids, ends)]
    if all(each.values.size for each in cavities):
        walls = map(difference, between(*solids), between(*cavities))
        plain = _between(image, axis, outlines, first, last, refine)
        return (
            wall if wall.values.size else other for wall, other in zip(walls, plain, strict=True)
        )
    return _between(image, axis, outlines, first, last, refine)


def _pieces(mask: Patch) -> list[Patch]:
    found = objects_in(connected_components(mask.values)[0])
    return [Patch(tuple(np.add(mask.origin, p.origin).tolist()), p.values) for _, p in found]


def _centre(mask: Patch) -> np.ndarray:
    return np.argwhere(mask.values).mean(axis=0) + mask.origin


def _overlap_well(start: Patch, end: Patch) -> bool:
    shared = np.count_nonzero(start.values & end.over(start.region))
    return bool(2 * shared >= min(np.count_nonzero(start.values), np.count_nonzero(end.values)))


def _between(
    image: Image, axis: int, outlines: dict[int, Patch], first: int, last: int, refine: bool
) -> Iterator[Patch]:
    path = _path(outlines, first, last)
    ends = enclosing(around(outlines[n].region, -path[n]) for n in (first, last))
    frame = around(ends, margin=MARGIN + max(span.stop - span.start for span in ends) // 8)
    regions = {index: around(frame, shift) for index, shift in path.items()}
    aspect = np.array(Plane(axis).project(image.aspect))
    distances = {
        index: _distance_over(outline, regions[index], aspect / aspect.min())
        for index, outline in outlines.items()
    }
    curve = PchipInterpolator(list(distances), list(distances.values()))
    if refine:
        images = [window(image, Plane(axis, index), regions[index]) for index in (first, last)]
        standardise = Standardiser(images)
        atlases = [
            Atlas(standardise(images[0]), distances[first]),
            Atlas(standardise(images[1]), distances[last]),
        ]
        apart = np.abs(distances[first] - distances[last])
        change = float(apart[(np.abs(distances[first]) < 1) | (np.abs(distances[last]) < 1)].mean())
    for index in range(first + 1, last):
        plane, phi = Plane(axis, index), curve(index).astype(np.float32)
        if phi.min() >= 0:  # nothing is alike in the two, so the nearer one stands
            phi = distances[min(first, last, key=lambda end: abs(end - index))].astype(np.float32)
        if refine:
            share = (index - first) / (last - first)
            pixels = standardise(window(image, plane, regions[index]))
            better = fuse_labels(phi, pixels, atlases, (1 - share, share), change / 2)
            phi = better if better.min() < 0 else phi
        yield Patch(origin_of(regions[index]), phi < 0).lifted(plane)


def _distance_over(outline: Patch, region: Region, aspect: np.ndarray) -> np.ndarray:
    both = enclosing([around(outline.region, margin=1), region])
    distance = signed_distance(outline.over(both), tuple(aspect))
    return Patch(origin_of(both), distance).over(region)


def _path(outlines: dict[int, Patch], first: int, last: int) -> dict[int, np.ndarray]:
    """How far each slice's outline is shifted. Only outlines that barely overlap need it."""
    indices = range(min(outlines), max(outlines) + 1)
    if _overlap_well(outlines[first], outlines[last]):
        return dict.fromkeys(indices, np.zeros(2, int))
    centres = list(map(_centre, outlines.values()))
    shifts = PchipInterpolator(list(outlines), centres)(indices).round().astype(int)
    return dict(zip(indices, shifts, strict=True))
