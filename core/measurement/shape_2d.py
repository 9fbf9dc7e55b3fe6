"""What the outline of a 2D object says: its length, its width, and the nuclear shape features.

The features follow Street, Wolberg and Mangasarian (1993, doi:10.1117/12.148698), but from the
smoothed outline of a mask and not from a snake's points.
docs/objects.md defines each.
"""

import math
from collections.abc import Sequence

import numpy as np

from core.compiled import kernel
from core.imaging.tracing import trace_mask

_BORDER_POINTS = 32
_POINTS_A_PIXEL = 1.5
_SIGMA = 2.5  # of the smoothing along an outline, in pixels of the coarser axis
_CHORDS = 16


def outline_features(mask: np.ndarray, spacing: Sequence[float]) -> dict[str, float]:
    """Lengths cover all pieces and holes. Shape features are those of the largest piece."""
    polygons = _polygons(mask, spacing)
    longest, narrowest = _feret_diameters(_hull(np.concatenate(polygons)))
    outer = polygons[0] if len(polygons) == 1 else max(polygons, key=_area)
    hull, border = _hull(outer), _resampled(outer, _BORDER_POINTS)
    centred = border - border.sum(axis=0) / _BORDER_POINTS
    radius, smoothness = _radial(centred)
    # The coastline method: 8 times the steps, of a ruler that is 8·coarse/fine times shorter.
    fine, coarse = _length(_resampled(outer, 64)), _length(_resampled(outer, 8))
    return {
        "perimeter": sum(map(_length, polygons)),
        "max diameter": longest,
        "min diameter": narrowest,
        "radius": radius,
        "smoothness": smoothness,
        "concavity": max(1 - _area(outer) / _area(hull), 0.0),
        "concave points": _share_inside(border, hull, max(max(spacing) / 2, 0.02 * radius)),
        "symmetry": _asymmetry(centred),
        "fractal dimension": math.log(8) / math.log(8 * coarse / fine),
    }


def perimeter(mask: np.ndarray, spacing: Sequence[float]) -> float:
    return sum(map(_length, _polygons(mask, spacing)))


def _polygons(mask: np.ndarray, spacing: Sequence[float]) -> list[np.ndarray]:
    return [_smoothed(outline.points * spacing, max(spacing)) for outline in trace_mask(mask)]


def _smoothed(polygon: np.ndarray, pixel: float) -> np.ndarray:
    """Without the pixels' staircase. Blurring shrinks a polygon, so what it took is put back."""
    count = max(round(_length(polygon) / pixel * _POINTS_A_PIXEL), _BORDER_POINTS)
    sigma = min(_SIGMA * _POINTS_A_PIXEL, count / 20)
    blurred = _blurred(_resampled(polygon, count), sigma)
    return 2 * blurred - _blurred(blurred, sigma)


@kernel
def _blurred(polygon: np.ndarray, sigma: float) -> np.ndarray:
    blurred, total = np.zeros(polygon.shape), 0.0
    for shift in range(2 * int(4 * sigma) + 1):
        offset = shift - int(4 * sigma)
        weight = math.exp(-0.5 * (offset / sigma) ** 2)
        total += weight
        for i in range(len(polygon)):
            j = i + offset if i + offset < len(polygon) else i + offset - len(polygon)
            blurred[i, 0] += weight * polygon[j, 0]
            blurred[i, 1] += weight * polygon[j, 1]
    return blurred / total


@kernel
def _distance(a: np.ndarray, b: np.ndarray) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)


@kernel
def _cross(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> float:
    """Twice the signed area of a triangle."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


@kernel
def _length(polygon: np.ndarray) -> float:
    total = 0.0
    for i in range(len(polygon)):
        total += _distance(polygon[i - 1], polygon[i])
    return total


@kernel
def _area(polygon: np.ndarray) -> float:
    total = 0.0
    for i in range(len(polygon)):
        total += _cross(polygon[0], polygon[i - 1], polygon[i])
    return abs(total) / 2


@kernel
def _resampled(polygon: np.ndarray, count: int) -> np.ndarray:
    """Points at equal distances along a ring."""
    points, gap = np.empty((count, 2)), _length(polygon) / count
    made, walked = 0, 0.0
    for i in range(len(polygon)):
        edge = _distance(polygon[i - 1], polygon[i])
        while made < count and made * gap < walked + edge:
            share = (made * gap - walked) / edge
            for axis in range(2):
                points[made, axis] = (1 - share) * polygon[i - 1, axis] + share * polygon[i, axis]
            made += 1
        walked += edge
    return points


def _hull(points: np.ndarray) -> np.ndarray:
    return _monotone_chain(points[np.lexsort(points.T[::-1])])


@kernel
def _monotone_chain(points: np.ndarray) -> np.ndarray:
    """Andrew's convex hull of sorted points: along one side, and back along the other."""
    count = len(points)
    hull, size, floor = np.empty((2 * count, 2)), 0, 1
    for visit in range(2 * count - 1):
        point = points[min(visit, 2 * count - 2 - visit)]
        if visit == count:
            floor = size
        while size > floor and _cross(hull[size - 2], hull[size - 1], point) <= 0:
            size -= 1
        hull[size, 0], hull[size, 1] = point[0], point[1]
        size += 1
    return hull[: size - 1]


@kernel
def _feret_diameters(hull: np.ndarray) -> tuple[float, float]:
    """The largest and the smallest gap between two parallel lines that touch a hull."""
    longest, narrowest = 0.0, math.inf
    for i in range(len(hull)):
        height = 0.0
        for j in range(len(hull)):
            longest = max(longest, _distance(hull[i], hull[j]))
            height = max(height, _cross(hull[i - 1], hull[i], hull[j]))
        narrowest = min(narrowest, height / _distance(hull[i - 1], hull[i]))
    return longest, narrowest


@kernel
def _radial(centred: np.ndarray) -> tuple[float, float]:
    """The mean radius, and how far a radius is from the mean of its neighbours, as a share."""
    centre, total, roughness = np.zeros(2), 0.0, 0.0
    for i in range(len(centred)):
        radius = _distance(centred[i - 1], centre)
        beside = _distance(centred[i - 2], centre) + _distance(centred[i], centre)
        total += radius
        roughness += abs(radius - beside / 2)
    return total / len(centred), roughness / total


@kernel
def _share_inside(border: np.ndarray, hull: np.ndarray, depth: float) -> float:
    """The share of the points that lie more than `depth` inside the hull."""
    count = 0
    for point in border:
        is_deep = True
        for i in range(len(hull)):
            is_deep &= _cross(hull[i - 1], hull[i], point) > depth * _distance(hull[i - 1], hull[i])
        count += is_deep
    return count / len(border)


@kernel
def _asymmetry(centred: np.ndarray) -> float:
    """Σ|left − right| / Σ(left + right), over chords at right angles to the long axis."""
    y, x = centred[:, 0], centred[:, 1]
    angle = math.atan2(2 * (x * y).sum(), (x * x - y * y).sum()) / 2
    along = x * math.cos(angle) + y * math.sin(angle)
    across = y * math.cos(angle) - x * math.sin(angle)
    low, high = along.min(), along.max()
    difference = total = 0.0
    for chord in range(_CHORDS):
        at = low + (chord + 0.5) / _CHORDS * (high - low)
        left = right = 0.0
        for i in range(len(along)):
            if (along[i - 1] < at) != (along[i] < at):
                share = (at - along[i - 1]) / (along[i] - along[i - 1])
                reach = (1 - share) * across[i - 1] + share * across[i]
                left, right = max(left, reach), max(right, -reach)
        difference += abs(left - right)
        total += left + right
    return difference / total
