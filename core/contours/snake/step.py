"""The semi-implicit step, M·xᵗ = xᵗ⁻¹ + Δt·F(xᵗ⁻¹), and the forces and energies behind it."""

import numpy as np

from core.compiled import inlined, kernel
from core.contours.snake.curves import neighbour, norm

_BAND = 4
_PIN_STIFFNESS = 1e9

# Where a map's first sample lies, and the samples in a unit of length: (row, column) of each.
Placement = tuple[float, float, float, float]


@kernel
def sample(maps: np.ndarray, placement: Placement, points: np.ndarray) -> np.ndarray:
    """Bilinear values (map, point) of maps (map, row, column), which continue past their edge."""
    count, rows, columns = maps.shape
    values = np.empty((count, len(points)))
    for k in range(len(points)):
        y = min(max((points[k, 0] - placement[0]) * placement[2], 0.0), rows - 1.0)
        x = min(max((points[k, 1] - placement[1]) * placement[3], 0.0), columns - 1.0)
        i, j = int(y), int(x)
        below, right = min(i + 1, rows - 1), min(j + 1, columns - 1)
        for m in range(count):
            upper = maps[m, i, j] + (x - j) * (maps[m, i, right] - maps[m, i, j])
            lower = maps[m, below, j] + (x - j) * (maps[m, below, right] - maps[m, below, j])
            values[m, k] = upper + (y - i) * (lower - upper)
    return values


@kernel
def outward_normals(points: np.ndarray, closed: bool) -> np.ndarray:
    count = len(points)
    normals = np.empty((count, 2))
    for i in range(count):
        before, after = neighbour(i - 1, count, closed), neighbour(i + 1, count, closed)
        y, x = points[after, 0] - points[before, 0], points[after, 1] - points[before, 1]
        length = max(norm(y, x), 1e-9)
        normals[i, 0], normals[i, 1] = -x / length, y / length
    return normals


@kernel
def implicit_step(
    pushed: np.ndarray, closed: bool, a: float, b: float, pinned: np.ndarray, pins: np.ndarray
) -> np.ndarray:
    """Solve M·x = pushed, where M = 1 + a·D₁ᵀD₁ + b·D₂ᵀD₂ for the differences D along the chain.

    For a closed chain M is cyclic, with rows (b, −a−4b, 1+2a+6b, −a−4b, b). Taking the points
    alternately from both ends moves its corners into a band, so the solve takes linear time.
    A pin is a very stiff spring on the point `pinned[k]`.
    """
    count = len(pushed)
    band = np.zeros((count + _BAND, _BAND + 1))  # band[r, d] is M[r + d, r]
    solved = np.zeros((count + _BAND, 2))
    for i in range(count):
        here = _row(i, count)
        before = _row(neighbour(i - 1, count, True), count)
        after = _row(neighbour(i + 1, count, True), count)
        band[here, 0] += 1
        solved[here, 0], solved[here, 1] = pushed[i, 0], pushed[i, 1]
        if closed or i < count - 1:
            _add_spring(band, here, after, a)
        if closed or 0 < i < count - 1:
            # (p − 2q + r)² = 2(p − q)² + 2(q − r)² − (p − r)²
            _add_spring(band, before, here, 2 * b)
            _add_spring(band, here, after, 2 * b)
            _add_spring(band, before, after, -b)
    for k in range(len(pinned)):
        row, stiffness = _row(pinned[k], count), _PIN_STIFFNESS * (1 + a + b)
        band[row, 0] += stiffness
        solved[row, 0] += stiffness * pins[k, 0]
        solved[row, 1] += stiffness * pins[k, 1]
    _eliminate(band, solved, count)
    points = np.empty((count, 2))
    for i in range(count):
        points[i, 0], points[i, 1] = solved[_row(i, count), 0], solved[_row(i, count), 1]
    return points


@inlined
def _row(index: int, count: int) -> int:
    return min(2 * index, 2 * (count - index) - 1)


@inlined
def _add_spring(band: np.ndarray, first: int, second: int, stiffness: float) -> None:
    band[first, 0] += stiffness
    band[second, 0] += stiffness
    band[min(first, second), abs(first - second)] -= stiffness


@inlined
def _eliminate(band: np.ndarray, values: np.ndarray, count: int) -> None:
    """Gaussian elimination in place. M is symmetric and positive, so it needs no pivoting."""
    for r in range(count):
        band[r, 0] = 1 / band[r, 0]
        for d in range(1, _BAND + 1):
            # What ties the two ends together fades away, and subnormal numbers are slow.
            factor = band[r, d] * band[r, 0] if abs(band[r, d]) > 1e-30 else 0.0
            for e in range(d, _BAND + 1):
                band[r + d, e - d] -= factor * band[r, e]
            values[r + d, 0] -= factor * values[r, 0]
            values[r + d, 1] -= factor * values[r, 1]
    for r in range(count - 1, -1, -1):
        y, x = values[r, 0], values[r, 1]
        for d in range(1, _BAND + 1):
            y -= band[r, d] * values[r + d, 0]
            x -= band[r, d] * values[r + d, 1]
        values[r, 0], values[r, 1] = y * band[r, 0], x * band[r, 0]


@kernel
def stretch_and_bend(points: np.ndarray, closed: bool) -> tuple[float, float]:
    """The sums of the squared first and second differences."""
    count, stretch, bend = len(points), 0.0, 0.0
    for i in range(count):
        before, after = neighbour(i - 1, count, closed), neighbour(i + 1, count, closed)
        for axis in range(2):
            stretch += (points[after, axis] - points[i, axis]) ** 2
            if closed or 0 < i < count - 1:
                bend += (points[before, axis] - 2 * points[i, axis] + points[after, axis]) ** 2
    return stretch, bend


def internal_forces(points: np.ndarray, closed: bool, a: float, b: float) -> np.ndarray:
    """α·C″ − β·C⁗, for a = α/Δs² and b = β/Δs⁴. The step itself never needs them written out."""
    padded = np.pad(points, ((2, 2), (0, 0)), "wrap" if closed else "edge")
    second = np.diff(padded, 2, axis=0)
    if not closed:
        second[:2] = second[-2:] = 0
    return a * second[1:-1] - b * np.diff(second, 2, axis=0)


@kernel
def finish_step(
    points: np.ndarray, earlier: np.ndarray, normals: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, float]:
    """Keep the points within the image. Returns each one's move outwards, and the mean move."""
    outwards, moved = np.empty(len(points)), 0.0
    for i in range(len(points)):
        for axis in range(2):
            points[i, axis] = min(max(points[i, axis], limits[0, axis]), limits[1, axis])
        y, x = points[i, 0] - earlier[i, 0], points[i, 1] - earlier[i, 1]
        outwards[i] = y * normals[i, 0] + x * normals[i, 1]
        moved += norm(y, x)
    return outwards, moved / len(points)
