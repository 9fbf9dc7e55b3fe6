"""The rings of each kind of ImageJ area, as (x, y) from the corner of the first pixel."""

import math
from typing import Any

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE

MOVE_TO, LINE_TO, CLOSE = 0, 1, 4  # between them, 2 and 3 are curves of that degree
_POLYGONS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_CURVE_POINTS = 64


def rings_of(roi: Any) -> list[np.ndarray]:
    """None for lines, points and text, which enclose nothing."""
    if roi.multi_coordinates is not None:
        return _path_rings(roi.multi_coordinates.astype(float))
    if roi.roitype in _POLYGONS:
        points = roi.coordinates().astype(float)
        return [_spline(points) if roi.options & ROI_OPTIONS.SPLINE_FIT else points]
    is_area = roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL)
    if not is_area or roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        return []
    low = np.array([roi.left, roi.top], float)
    size = np.array([roi.right, roi.bottom]) - low
    arcs = size if roi.roitype == ROI_TYPE.OVAL else np.minimum(roi.rounded_rect_arc_size, size)
    return [_rounded_box(low, size, arcs / 2)]


def _rounded_box(low: np.ndarray, size: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Four quarters of an ellipse: an oval where they meet, and a rectangle where they vanish."""
    count = _CURVE_POINTS + 4 * math.isqrt(int(abs(radii).max())) if radii.any() else 1
    quarters = []
    for turn, side in enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)]):
        angles = np.linspace(turn, turn + 1, count) * np.pi / 2
        centre = low + size / 2 + (size / 2 - radii) * side
        quarters.append(centre + radii * np.column_stack([np.cos(angles), np.sin(angles)]))
    return np.concatenate(quarters)


def _spline(knots: np.ndarray) -> np.ndarray:
    """ImageJ stores only the knots, and spaces them by the root of their distance."""
    from scipy.interpolate import CubicSpline

    closed = np.vstack([knots, knots[:1]])
    steps = np.sqrt(np.linalg.norm(np.diff(closed, axis=0), axis=1)).clip(1e-3)
    along = np.r_[0, steps.cumsum()]
    curve = CubicSpline(along, closed, bc_type="periodic")
    return curve(np.linspace(0, along[-1], _CURVE_POINTS * len(knots)))


def _path_rings(path: np.ndarray) -> list[np.ndarray]:
    rings: list[list[Any]] = []
    numbers, at = path.tolist(), 0
    while at < len(numbers):
        kind = int(numbers[at])
        count = (1, 1, 2, 3, 0)[kind]
        points = [numbers[n : n + 2] for n in range(at + 1, at + 1 + 2 * count, 2)]
        at += 1 + 2 * count
        if kind == MOVE_TO:
            rings.append([])
        rings[-1] += _bezier([rings[-1][-1], *points]) if count > 1 else points
    return [np.array(ring) for ring in rings]


def _bezier(controls: list[Any]) -> list[Any]:
    from scipy.interpolate import BPoly

    return BPoly(np.array(controls)[:, None], [0, 1])(np.linspace(0, 1, _CURVE_POINTS)).tolist()
