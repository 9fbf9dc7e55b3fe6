"""What a mask's voxels say: its moments, and in 3D its surface area and its longest diameter.

The surface is by Crofton's formula (Lehmann and Legland 2012, doi:10.54294/wdu86d), with longer
steps between thick slices, and weights that are fitted and not taken from Voronoi cells.
"""

import math
from functools import lru_cache
from itertools import pairwise, product

import numpy as np

from core.compiled import kernel
from core.imaging.morphology import shifted
from core.measurement.shape_2d import perimeter

_MAX_PAIRED_POINTS = 1500  # beyond this, it pays to find their hull first


def moments(mask: np.ndarray, spacing: tuple[float, ...]) -> tuple[int, np.ndarray, np.ndarray]:
    """The count, the centre in pixels, and the rising axes of the ellipsoid of equal moments."""
    ndim = mask.ndim
    count, centre, covariance = _moments(np.ascontiguousarray(mask if ndim == 3 else mask[None]))
    variances = np.linalg.eigvalsh(covariance[-ndim:, -ndim:] * np.outer(spacing, spacing))
    return count, centre[-ndim:], 2 * np.sqrt((ndim + 2) * variances.clip(0))


def surface_area(mask: np.ndarray, spacing: tuple[float, ...]) -> float:
    """The larger of two estimates, as each falls short on shapes that the other measures well."""
    count, area = np.count_nonzero(mask), 0.0
    # Crofton's formula: the area follows from how often lines of all directions enter the mask.
    # They step over what is narrow or flat.
    for step, weight in _crofton_lines(spacing):
        here, behind = shifted(step)
        area += weight * (count - np.count_nonzero(mask[here] & mask[behind]))
    return max(float(area), _stacked_area(mask, spacing))


def max_feret_diameter(mask: np.ndarray, spacing: tuple[float, ...]) -> float:
    """The widest caliper gap. The object ends half a voxel past a flat end, and less if tapered."""
    z, y = np.nonzero(mask.any(axis=2))
    ends = (mask.argmax(axis=2), mask.shape[2] - 1 - mask[..., ::-1].argmax(axis=2))
    centres = np.concatenate([np.column_stack([z, y, x[z, y]]) for x in ends])
    moved = {side: centres.astype(float) for side in product((0, -1), repeat=3)}
    for axis, end in product(range(3), (0, -1)):
        section, reach, width = _end_of(np.moveaxis(mask, axis, 0), end)
        at_end = centres[:, axis] == range(mask.shape[axis])[end]
        middle = np.argwhere(section).mean(axis=0)
        shift = (width - 1) * (np.delete(centres[at_end], axis, axis=1) - middle)
        shift = np.insert(shift, axis, reach if end else -reach, axis=1)
        for side, points in moved.items():
            if side[axis] == end:
                points[at_end] += shift
    changed = [points[(points != centres).any(axis=1)] for points in moved.values()]
    points = np.concatenate([centres, *changed]) * spacing
    if len(points) > _MAX_PAIRED_POINTS:
        from scipy.spatial import ConvexHull

        points = points[ConvexHull(points, qhull_options="QJ").vertices]
    return _max_distance(points)


def _end_of(slices: np.ndarray, end: int) -> tuple[np.ndarray, float, float]:
    """An end slice, how many slices the object goes on past its middle, and its width there.

    The area goes on shrinking as it did from the slice before, as in a rounded end.
    """
    area, before = (np.count_nonzero(slices[at]) for at in (end, (3 * end + 1) % len(slices)))
    loss = max(before / area - 1, 0.0)
    reach = 1 / max(loss, 2)
    return slices[end], reach, math.sqrt(max(1 - loss * reach, 0))


def _stacked_area(mask: np.ndarray, spacing: tuple[float, ...]) -> float:
    """The ribbons between each slice's outline and the next, and the two ends."""
    axis = max(range(3), key=lambda a: (mask.shape[a] == 1, spacing[a], -mask.shape[a]))
    slices, height = np.moveaxis(mask, axis, 0), spacing[axis]
    sides = spacing[:axis] + spacing[axis + 1 :]
    lengths = np.array([perimeter(each, sides) if each.any() else 0 for each in slices])
    steps = [np.count_nonzero(a != b) * math.prod(sides) for a, b in pairwise(slices)]
    # Beside an empty slice there is a flat face and half a wall, and no ribbon.
    walls, is_face = height * (lengths[1:] + lengths[:-1]) / 2, lengths[1:] * lengths[:-1] == 0
    area = np.where(is_face, walls + steps, np.hypot(walls, steps)).sum()
    for end in (0, -1):
        section, reach, width = _end_of(slices, end)
        face = np.count_nonzero(section) * math.prod(sides)
        wall = reach * height * lengths[end] * (1 + width) / 2
        area += face * width**2 + math.hypot(wall, face * (1 - width**2))
    return float(area)


@lru_cache(maxsize=16)
def _crofton_lines(spacing: tuple[float, ...]) -> list[tuple[tuple[int, ...], float]]:
    """Steps between voxels, each with the area that one entry along it stands for."""
    from scipy.optimize import nnls

    # Between thick slices, the steps to the nearest voxels are all steep. Longer ones fill the gap.
    stretch = [round(max(spacing) / length) for length in spacing]
    nearest = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
    steps = np.concatenate([nearest, nearest * stretch])
    steps = np.unique(steps // np.gcd.reduce(steps, axis=1)[:, None], axis=0)
    lengths = np.linalg.norm(steps * spacing, axis=1)
    # Weights with which a flat surface measures as nearly as can be the same at every tilt.
    indices = np.arange(2000) + 0.5
    height, angle = indices / len(indices), math.pi * (3 - math.sqrt(5)) * indices
    width = np.sqrt(1 - height**2)
    sphere = np.column_stack([height, width * np.cos(angle), width * np.sin(angle)])
    shares, _ = nnls(np.abs(sphere @ (steps * spacing / lengths[:, None]).T), np.ones(len(sphere)))
    weights = 4 * shares / shares.sum() * math.prod(spacing) / lengths
    return list(zip(map(tuple, steps.tolist()), weights.tolist(), strict=True))


@kernel
def _moments(mask: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    count, centre, covariance = 0, np.zeros(3), np.zeros((3, 3))
    for z in range(mask.shape[0]):
        for y in range(mask.shape[1]):
            n = sum_x = sum_xx = 0
            for x in range(mask.shape[2]):
                n += mask[z, y, x]
                sum_x += mask[z, y, x] * x
                sum_xx += mask[z, y, x] * x * x
            count += n
            sums = (n * z, n * y, sum_x)
            for i in range(3):
                centre[i] += sums[i]
                covariance[i, 0] += sums[i] * z
                covariance[i, 1] += sums[i] * y
            covariance[2, 2] += sum_xx
    for i in range(3):
        centre[i] /= count
        for j in range(i + 1):  # only the lower triangle is read
            covariance[i, j] = covariance[i, j] / count - centre[i] * centre[j]
        covariance[i, i] = max(covariance[i, i], 1 / 12)  # nothing is thinner than one voxel
    return count, centre, covariance


@kernel
def _max_distance(points: np.ndarray) -> float:
    largest = 0.0
    for i in range(len(points)):
        for j in range(i):
            squared = 0.0
            for axis in range(3):
                squared += (points[i, axis] - points[j, axis]) ** 2
            largest = max(largest, squared)
    return math.sqrt(largest)
