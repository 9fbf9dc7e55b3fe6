"""The geometry of a chain of (row, column) points, closed or open."""

import math

import numpy as np

from core.compiled import inlined, kernel

MIN_POINTS = 8
MAX_POINTS = 20_000
_CHUNK = 8  # segments that share a bounding box in the search for crossings


@inlined
def neighbour(index: int, count: int, closed: bool) -> int:
    """An index just past an end wraps round a closed chain, and stops at the end of an open one."""
    if closed:
        return index + count if index < 0 else index - count if index >= count else index
    return min(max(index, 0), count - 1)


@inlined
def norm(y: float, x: float) -> float:
    return math.sqrt(y * y + x * x)


@kernel
def area_of(points: np.ndarray) -> float:
    """Positive if the chain runs clockwise on the screen, as outer outlines do."""
    total = 0.0
    for i in range(len(points)):
        total += points[i - 1, 1] * points[i, 0] - points[i - 1, 0] * points[i, 1]
    return total / 2


@kernel
def gaps_of(points: np.ndarray, closed: bool) -> np.ndarray:
    """The distance from each point to the next."""
    count = len(points)
    gaps = np.empty(count if closed else count - 1)
    for i in range(len(gaps)):
        j = neighbour(i + 1, count, closed)
        gaps[i] = norm(points[j, 0] - points[i, 0], points[j, 1] - points[i, 1])
    return gaps


@kernel
def resampled(points: np.ndarray, closed: bool, spacing: float, smooth: bool) -> np.ndarray:
    """Evenly spaced points. Their number changes only when the spacing is a fifth out.

    `smooth` puts them on a Catmull–Rom spline, because chords would shrink the curve a little
    every time.
    """
    gaps, old = gaps_of(points, closed), len(points)
    length, spans = 0.0, len(gaps)
    for i in range(spans):
        length += gaps[i]
    if not (smooth and 0.8 * spacing < length / spans < 1.2 * spacing):
        spans = int(min(max(length / spacing + 0.5, MIN_POINTS), MAX_POINTS))
    even = np.empty((spans if closed else spans + 1, 2))
    i, passed = 0, 0.0
    for k in range(len(even)):
        wanted = k * length / spans
        while i < len(gaps) - 1 and passed + gaps[i] < wanted:
            passed += gaps[i]
            i += 1
        t = min((wanted - passed) / max(gaps[i], 1e-12), 1.0)
        bulge = t * (1 - t) / 2 if smooth and (closed or 0 < i < old - 2) else 0.0
        h, j = neighbour(i - 1, old, closed), neighbour(i + 1, old, closed)
        m = neighbour(i + 2, old, closed)
        for axis in range(2):
            a, b, c, d = points[h, axis], points[i, axis], points[j, axis], points[m, axis]
            bend = (1 - t) * (a - 2 * b + c) + t * (b - 2 * c + d)
            even[k, axis] = b + t * (c - b) - bulge * bend
    return even


@kernel
def first_crossing(points: np.ndarray, closed: bool) -> tuple[int, int]:
    """Two segments i < j that cross, or (−1, −1). Segment i runs from point i to the next."""
    count = len(points)
    spans = count if closed else count - 1
    boxes = np.empty(((spans + _CHUNK - 1) // _CHUNK, 4))
    for chunk in range(len(boxes)):
        for axis in range(2):
            low = high = points[chunk * _CHUNK, axis]
            for i in range(chunk * _CHUNK + 1, min(chunk * _CHUNK + _CHUNK, spans) + 1):
                at = points[neighbour(i, count, closed), axis]
                low, high = min(low, at), max(high, at)
            boxes[chunk, axis], boxes[chunk, 2 + axis] = low, high
    for a in range(len(boxes)):
        for b in range(a, len(boxes)):
            if boxes[a, 0] > boxes[b, 2] or boxes[b, 0] > boxes[a, 2]:
                continue
            if boxes[a, 1] > boxes[b, 3] or boxes[b, 1] > boxes[a, 3]:
                continue
            for i in range(a * _CHUNK, min(a * _CHUNK + _CHUNK, spans)):
                for j in range(max(b * _CHUNK, i + 2), min(b * _CHUNK + _CHUNK, spans)):
                    after = neighbour(j + 1, count, closed)
                    is_cut = after != i and _separates(points, i, i + 1, j, after)
                    if is_cut and _separates(points, j, after, i, i + 1):
                        return i, j
    return -1, -1


@inlined
def _separates(points: np.ndarray, a: int, b: int, c: int, d: int) -> bool:
    """Whether the line through points a and b has c and d on opposite sides."""
    y, x = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    side_of_c = y * (points[c, 1] - points[a, 1]) - x * (points[c, 0] - points[a, 0])
    side_of_d = y * (points[d, 1] - points[a, 1]) - x * (points[d, 0] - points[a, 0])
    return side_of_c * side_of_d < -1e-12


def without_loops(points: np.ndarray, closed: bool, orientation: float = 1.0) -> np.ndarray:
    """At each crossing, a closed chain keeps the side with more area in its own orientation."""
    i, j = first_crossing(points, closed)
    while i >= 0:
        loop, rest = points[i + 1 : j + 1], np.concatenate([points[: i + 1], points[j + 1 :]])
        points = (
            loop if closed and orientation * area_of(loop) > orientation * area_of(rest) else rest
        )
        i, j = first_crossing(points, closed)
    return points


@kernel
def max_displacement(points: np.ndarray, earlier: np.ndarray, closed: bool) -> float:
    """How far the shape has moved from an earlier one. Sliding along it does not count."""
    count, worst = len(earlier), 0.0
    j = 0
    for i in range(len(points)):
        y, x = points[i, 0], points[i, 1]
        best, centre = np.inf, j
        for offset in range(-3, 5):
            a = neighbour((centre + offset) % count if closed else centre + offset, count, closed)
            b = neighbour(a + 1, count, closed)
            along_y, along_x = earlier[b, 0] - earlier[a, 0], earlier[b, 1] - earlier[a, 1]
            off_y, off_x = y - earlier[a, 0], x - earlier[a, 1]
            share = (off_y * along_y + off_x * along_x) / (along_y**2 + along_x**2 + 1e-12)
            share = min(max(share, 0.0), 1.0)
            gap = (off_y - share * along_y) ** 2 + (off_x - share * along_x) ** 2
            if gap < best:
                best, j = gap, a
        worst = max(worst, best)
    return math.sqrt(worst)


def nearest(points: np.ndarray, place: np.ndarray) -> int:
    return int(((points - place) ** 2).sum(axis=1).argmin())


def dragged(points: np.ndarray, closed: bool, index: int, to: np.ndarray) -> np.ndarray:
    """One point moved to a place. Its neighbours follow, the more of them the further it goes."""
    shift, gaps = to - points[index], gaps_of(points, closed)
    along = np.concatenate([[0], np.cumsum(gaps)])[: len(points)]
    apart = abs(along - along[index])
    if closed:
        apart = np.minimum(apart, gaps.sum() - apart)
    reach = max(min(np.hypot(*shift) + 3 * gaps.mean(), gaps.sum() / 4), 1e-9)
    return points + np.exp(-((apart / reach) ** 2))[:, None] * shift
