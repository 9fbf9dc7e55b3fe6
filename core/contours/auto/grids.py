"""Regular grids laid over an image at any scale, and the way values pass between them."""

import math
from dataclasses import dataclass

import numpy as np

from core.compiled import kernel
from core.imaging.boxes import Plane, Region, origin_of, overlap, shape_of, whole

FAR = 1e3


@dataclass(frozen=True)
class Grid:
    """Sample i of an axis lies at `origin + i * step`, in the image's own pixels."""

    origin: tuple[float, ...]
    step: tuple[float, ...]
    shape: tuple[int, ...]

    @classmethod
    def between(cls, low: np.ndarray, high: np.ndarray, count: int | np.ndarray) -> "Grid":
        """Cells that fill a box."""
        counts = np.broadcast_to(count, len(low)).astype(int)
        step = (high - low) / counts
        return cls(tuple((low + step / 2).tolist()), tuple(step.tolist()), tuple(counts.tolist()))

    @classmethod
    def of(cls, region: Region) -> "Grid":
        """The pixels themselves."""
        return cls(origin_of(region), (1,) * len(region), shape_of(region))

    @classmethod
    def over(cls, region: Region, most: float) -> "Grid":
        """The pixels themselves, or larger cells if there are more than `most` pixels."""
        pixels = cls.of(region)
        counts = np.array(pixels.shape)
        while counts.prod() > most:
            counts = np.minimum(counts, int(counts.max() * 0.9))
        return cls.between(pixels.low, pixels.high, counts)

    @property
    def low(self) -> np.ndarray:
        return np.array(self.origin) - np.array(self.step) / 2

    @property
    def high(self) -> np.ndarray:
        return self.low + np.multiply(self.step, self.shape)

    def positions(self, axis: int) -> np.ndarray:
        return self.origin[axis] + self.step[axis] * np.arange(self.shape[axis])

    def cells(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        """The index of the cells that hold these points. Those beyond the grid are left out."""
        index = np.round((points - self.origin) / self.step).astype(int)
        return tuple(index[((index >= 0) & (index < self.shape)).all(axis=1)].T)

    def pixels(self, shape: tuple[int, ...]) -> Region:
        """The pixels of an image whose centres lie under the grid."""
        ends = zip(self.low, self.high, strict=True)
        return overlap(tuple(slice(math.ceil(a), math.ceil(b)) for a, b in ends), whole(shape))

    def inside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Which samples lie in a box."""
        inside = np.ones((), bool)
        for axis in range(len(self.shape)):
            at = self.positions(axis)
            inside = np.logical_and.outer(inside, (low[axis] <= at) & (at <= high[axis]))
        return inside

    def on_image(self, shape: tuple[int, ...]) -> tuple["Grid", Region]:
        return self.cut(np.full(len(shape), -0.5), np.array(shape) - 0.5)

    def cut(self, low: np.ndarray, high: np.ndarray) -> tuple["Grid", Region]:
        """The part of the grid that lies in a box, and its index."""
        first = np.ceil((low - self.origin) / self.step).clip(0, None).astype(int)
        stop = np.floor((high - self.origin) / self.step).astype(int) + 1
        index = overlap(tuple(map(slice, first.tolist(), stop.tolist())), whole(self.shape))
        origin = tuple((self.origin + first * self.step).tolist())
        return Grid(origin, self.step, shape_of(index)), index

    def extent(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The corners of the smallest box around a mask that is not empty."""
        axes = range(mask.ndim)
        used = [np.flatnonzero(mask.any(axis=Plane(axis).project(axes))) for axis in axes]
        first, last = np.array([(cells[0], cells[-1] + 1) for cells in used]).T
        return self.low + first * self.step, self.low + last * self.step

    def section(self, plane: Plane) -> "Grid":
        """The part of the grid that lies in a plane, one sample thick."""
        if plane.axis is None:
            return self

        def put(values: tuple, value: int) -> tuple:
            return tuple(value if axis == plane.axis else v for axis, v in enumerate(values))

        return Grid(put(self.origin, plane.index), put(self.step, 1), put(self.shape, 1))


def resampled(
    values: np.ndarray, source: Grid, target: Grid, beyond: float | None = None
) -> np.ndarray:
    """Values on another grid: interpolated where it is finer, averaged where it is coarser.

    Axes after the grid's are channels. Past the source, its border repeats, or `beyond` is used.
    """
    moved = np.ascontiguousarray(values, np.float32)
    # Shrinking starts with the first axis and growing with the last, where each is cheapest.
    axes = range(len(source.shape))
    shrinking = [axis for axis in axes if target.shape[axis] < source.shape[axis]]
    for axis in [*shrinking, *(axis for axis in reversed(axes) if axis not in shrinking)]:
        first = (target.origin[axis] - source.origin[axis]) / source.step[axis]
        pace, count = target.step[axis] / source.step[axis], target.shape[axis]
        if (first, pace, count) != (0, 1, source.shape[axis]):
            lines = _resample_lines(_as_lines(moved, axis), first, pace, count)
            moved = lines.reshape(*moved.shape[:axis], count, *moved.shape[axis + 1 :])
    if beyond is None:
        return moved
    return np.where(target.inside(source.low, source.high), moved, np.float32(beyond))


def distance_to(mask: np.ndarray) -> np.ndarray:
    """The distance in cells to the nearest true cell of a small grid, or FAR if there is none."""
    squared = np.where(mask, np.float32(0), np.float32(FAR**2))
    for _ in range(mask.ndim):
        lines = np.ascontiguousarray(squared).reshape(len(squared), -1)
        squared = np.moveaxis(_spread(lines).reshape(squared.shape), 0, -1)
    return np.sqrt(squared, order="C")


def signed_distance(mask: np.ndarray) -> np.ndarray:
    """The distance in cells to a mask's edge, negative inside."""
    return np.where(mask, 0.5 - distance_to(~mask), distance_to(mask) - 0.5)


def _as_lines(values: np.ndarray, axis: int) -> np.ndarray:
    return values.reshape(math.prod(values.shape[:axis]), values.shape[axis], -1)


@kernel
def _resample_lines(lines: np.ndarray, first: float, pace: float, count: int) -> np.ndarray:
    """Each new sample is the mean over its own cell, or over one old cell if that is wider."""
    outer, length, inner = lines.shape
    result = np.zeros((outer, count, inner), np.float32)
    width = max(pace, 1.0)
    taps = math.ceil(width) + 1
    sources, weights = np.empty((count, taps), np.int64), np.empty((count, taps), np.float32)
    for new in range(count):
        low = first + new * pace - width / 2 + 0.5
        for tap in range(taps):
            old = math.floor(low) + tap
            sources[new, tap] = min(max(old, 0), length - 1)
            weights[new, tap] = max(min(old + 1, low + width) - max(old, low), 0) / width
    for line in range(outer):
        for new in range(count):
            for tap in range(taps):
                old, weight = sources[new, tap], weights[new, tap]
                for item in range(inner):
                    result[line, new, item] += weight * lines[line, old, item]
    return result


@kernel
def _spread(squared: np.ndarray) -> np.ndarray:
    result = squared.copy()
    for old in range(len(squared)):
        if squared[old].min() < FAR**2:
            for new in range(len(squared)):
                gap = np.float32((new - old) ** 2)
                for item in range(squared.shape[1]):
                    result[new, item] = min(result[new, item], squared[old, item] + gap)
    return result
