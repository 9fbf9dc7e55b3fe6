"""Parts of a grid: boxes, slices through a volume, and arrays that cover only a box."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

Region = tuple[slice, ...]
Item = TypeVar("Item")


def whole(shape: Sequence[int]) -> Region:
    return tuple(slice(0, size) for size in shape)


def shape_of(region: Region) -> tuple[int, ...]:
    return tuple(max(span.stop - span.start, 0) for span in region)


def origin_of(region: Region) -> tuple[int, ...]:
    return tuple(span.start for span in region)


def overlap(first: Region, second: Region) -> Region:
    """What two regions share, which may be empty."""
    starts = [max(a.start, b.start) for a, b in zip(first, second, strict=True)]
    stops = [min(a.stop, b.stop) for a, b in zip(first, second, strict=True)]
    return tuple(slice(start, max(start, stop)) for start, stop in zip(starts, stops, strict=True))


def enclosing(regions: Iterable[Region]) -> Region:
    return tuple(
        slice(min(span.start for span in spans), max(span.stop for span in spans))
        for spans in zip(*regions, strict=True)
    )


def grown(region: Region, margin: Any, shape: Sequence[int]) -> Region:
    """The region with a margin, one for all axes or one for each, cut to the grid."""
    margins = [math.ceil(width) for width in np.broadcast_to(margin, len(region))]
    wider = tuple(slice(s.start - m, s.stop + m) for s, m in zip(region, margins, strict=True))
    return overlap(wider, whole(shape))


def within(region: Region, outer: Region) -> Region:
    """The index of a region in an array that covers only `outer`."""
    return tuple(
        slice(span.start - base.start, span.stop - base.start)
        for span, base in zip(region, outer, strict=True)
    )


@dataclass(frozen=True)
class Plane:
    """One slice of a volume. `Plane()` is a 2D image itself, so that callers need no two cases."""

    axis: int | None = None
    index: int = 0

    def cut(self, array: np.ndarray) -> np.ndarray:
        return array if self.axis is None else array[(slice(None),) * self.axis + (self.index,)]

    def project(self, items: Iterable[Item]) -> tuple[Item, ...]:
        """Of one item for each axis, those that lie in the plane."""
        return tuple(item for axis, item in enumerate(items) if axis != self.axis)

    def lift(self, points: np.ndarray) -> np.ndarray:
        """Points in the plane, as points of the whole grid."""
        return points if self.axis is None else np.insert(points, self.axis, self.index, axis=-1)


@dataclass(frozen=True, eq=False)
class Patch:
    """A mask or labels over a box of the grid, and zero everywhere else."""

    origin: tuple[int, ...]
    values: np.ndarray

    @staticmethod
    def empty(ndim: int) -> "Patch":
        return Patch((0,) * ndim, np.zeros((0,) * ndim, bool))

    @property
    def region(self) -> Region:
        pairs = zip(self.origin, self.values.shape, strict=True)
        return tuple(slice(start, start + size) for start, size in pairs)

    def over(self, region: Region) -> np.ndarray:
        """A new array of the values over another region."""
        values = np.zeros(shape_of(region), self.values.dtype)
        shared = overlap(region, self.region)
        if all(shape_of(shared)):
            values[within(shared, region)] = self.values[within(shared, self.region)]
        return values

    def trimmed(self) -> "Patch":
        """A view of the smallest box that holds all that is not zero."""
        values, origin = self.values, list(self.origin)
        for axis in range(values.ndim):
            used = np.flatnonzero(values.any(axis=Plane(axis).project(range(values.ndim))))
            first, last = (int(used[0]), int(used[-1])) if used.size else (0, -1)
            values = values[(slice(None),) * axis + (slice(first, last + 1),)]
            origin[axis] += first
        return Patch(tuple(origin), values)

    def section(self, plane: Plane) -> "Patch":
        """The 2D patch where a plane cuts this one. It is empty if the plane misses."""
        if plane.axis is None:
            return self
        index = plane.index - self.origin[plane.axis]
        if not 0 <= index < self.values.shape[plane.axis]:
            return Patch((0, 0), np.zeros((0, 0), self.values.dtype))
        return Patch(plane.project(self.origin), Plane(plane.axis, index).cut(self.values))

    def lifted(self, plane: Plane) -> "Patch":
        """A 2D patch in a plane, as a patch of the whole grid."""
        if plane.axis is None:
            return self
        origin = tuple(int(start) for start in plane.lift(np.array(self.origin)))
        return Patch(origin, np.expand_dims(self.values, plane.axis))


def union(masks: Sequence[Patch]) -> Patch:
    """The mask of all that is in any of these, of which there is at least one."""
    masks = [mask for mask in masks if mask.values.size] or masks[:1]
    if len(masks) == 1:
        return Patch(masks[0].origin, masks[0].values.astype(bool))
    region = enclosing(mask.region for mask in masks)
    values = np.zeros(shape_of(region), bool)
    for mask in masks:
        values[within(mask.region, region)] |= mask.values != 0
    return Patch(origin_of(region), values)


def difference(mask: Patch, other: Patch) -> Patch:
    return Patch(mask.origin, mask.values & ~other.over(mask.region)).trimmed()


def intersection(mask: Patch, other: Patch) -> Patch:
    return Patch(mask.origin, mask.values & other.over(mask.region)).trimmed()
