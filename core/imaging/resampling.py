"""Regular grids laid over an image at any scale, and the way values pass between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.compiled import kernel
from core.imaging.boxes import Plane, Region, origin_of, overlap, shape_of, whole


@dataclass(frozen=True)
class SamplingGrid:
    """Sample i of an axis lies at `origin + i * step`, in the image's own pixels."""

    origin: tuple[float, ...]
    step: tuple[float, ...]
    shape: tuple[int, ...]

    @classmethod
    def between(cls, low: np.ndarray, high: np.ndarray, count: ArrayLike) -> "SamplingGrid":
        """Cells that fill a box."""
        counts = np.broadcast_to(count, len(low)).astype(int)
        step = (high - low) / counts
        return cls(tuple((low + step / 2).tolist()), tuple(step.tolist()), tuple(counts.tolist()))

    @classmethod
    def of(cls, region: Region) -> "SamplingGrid":
        """The pixels themselves."""
        return cls(origin_of(region), (1,) * len(region), shape_of(region))

    @classmethod
    def over(cls, region: Region, limit: float) -> "SamplingGrid":
        """The pixels themselves, or larger cells if there are more than `limit` pixels."""
        pixels = cls.of(region)
        counts = np.array(pixels.shape)
        while counts.prod() > limit:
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

    def nearest(self, other: "SamplingGrid") -> list[np.ndarray]:
        """Along each axis, the cell that is nearest to each sample of another grid."""
        return [
            np.round((other.positions(axis) - first) / step).astype(int).clip(0, count - 1)
            for axis, (first, step, count) in enumerate(
                zip(self.origin, self.step, self.shape, strict=True)
            )
        ]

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

    def on_image(self, shape: tuple[int, ...]) -> tuple["SamplingGrid", Region]:
        return self.cut(np.full(len(shape), -0.5), np.array(shape) - 0.5)

    def cut(self, low: np.ndarray, high: np.ndarray) -> tuple["SamplingGrid", Region]:
        """The part of the grid that lies in a box, and its index."""
        first = np.ceil((low - self.origin) / self.step).clip(0, None).astype(int)
        stop = np.floor((high - self.origin) / self.step).astype(int) + 1
        index = overlap(tuple(map(slice, first.tolist(), stop.tolist())), whole(self.shape))
        origin = tuple((self.origin + first * self.step).tolist())
        return SamplingGrid(origin, self.step, shape_of(index)), index

    def extent(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The corners of the smallest box around a mask that is not empty."""
        axes = range(mask.ndim)
        used = [np.flatnonzero(mask.any(axis=Plane(axis).project(axes))) for axis in axes]
        first, last = np.array([(cells[0], cells[-1] + 1) for cells in used]).T
        return self.low + first * self.step, self.low + last * self.step

    def projected(self, plane: Plane) -> "SamplingGrid":
        """The grid without a plane's axis."""
        return SamplingGrid(
            plane.project(self.origin), plane.project(self.step), plane.project(self.shape)
        )

    def section(self, plane: Plane) -> "SamplingGrid":
        """The part of the grid that lies in a plane, one sample thick."""
        if plane.axis is None:
            return self

        def put(values: tuple, value: int) -> tuple:
            return tuple(value if axis == plane.axis else v for axis, v in enumerate(values))

        return SamplingGrid(put(self.origin, plane.index), put(self.step, 1), put(self.shape, 1))


def resample(
    values: np.ndarray,
    source: SamplingGrid,
    target: SamplingGrid,
    beyond: float | None = None,
    tent: bool = False,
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
            lines = _resample_lines(_as_lines(moved, axis), first, pace, count, tent)
            moved = lines.reshape(*moved.shape[:axis], count, *moved.shape[axis + 1 :])
    if beyond is None:
        return moved
    return np.where(target.inside(source.low, source.high), moved, np.float32(beyond))


def resize(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The leading axes at another size. Shrinking uses a tent, which aliases less than a box."""
    source = SamplingGrid.of(whole(values.shape[: len(shape)]))
    return resample(values, source, SamplingGrid.between(source.low, source.high, shape), tent=True)


def _as_lines(values: np.ndarray, axis: int) -> np.ndarray:
    return values.reshape(math.prod(values.shape[:axis]), values.shape[axis], -1)


def _resample_lines(
    lines: np.ndarray, first: float, pace: float, count: int, tent: bool
) -> np.ndarray:
    """Each new sample is the mean over its own cell, or over one old cell if that is wider."""
    result = np.zeros((len(lines), count, lines.shape[2]), np.float32)
    width = max(pace, 1.0)
    taps = 2 * math.ceil(width) if tent else math.ceil(width) + 1
    sources, weights = np.empty((count, taps), np.uint64), np.empty((count, taps), np.float32)
    _mix_lines(lines, float(first), float(pace), width, tent, sources, weights, result)
    return result


@kernel
def _mix_lines(
    lines: np.ndarray,
    first: float,
    pace: float,
    width: float,
    tent: bool,
    sources: np.ndarray,
    weights: np.ndarray,
    result: np.ndarray,
) -> None:
    (outer, length, inner), (count, taps) = lines.shape, weights.shape
    for new in range(count):
        centre = first + new * pace
        low, whole_share = centre - width / 2 + 0.5, np.float32(0)
        for tap in range(taps):
            old = math.floor(centre - width + 1 if tent else low) + tap
            share = width - abs(old - centre) if tent else min(old + 1, low + width) - max(old, low)
            sources[new, tap], weights[new, tap] = min(max(old, 0), length - 1), max(share, 0)
            whole_share += weights[new, tap]
        for tap in range(taps):
            weights[new, tap] /= whole_share
    for line in range(outer):
        for new in range(count):
            if inner == 1:
                total = np.float32(0)
                for tap in range(taps):
                    total += weights[new, tap] * lines[line, sources[new, tap], 0]
                result[line, new, 0] = total
                continue
            for tap in range(taps):
                old, weight = sources[new, tap], weights[new, tap]
                for item in range(inner):
                    result[line, new, item] += weight * lines[line, old, item]
