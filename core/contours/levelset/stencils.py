"""Finite differences at one cell `i` of a flat field, for any number of axes.

`strides` steps to the next cell along each axis, and `scales` is 1/spacing. A NaN neighbour is a
wall, across which nothing changes. All is float32 and free of jumps, so that chunks vectorise.
"""

import numpy as np

from core.compiled import inlined

Strides = tuple[int, ...]
Scales = tuple[np.float32, ...]
Real = np.float32

ZERO, QUARTER, HALF, ONE = Real(0), Real(0.25), Real(0.5), Real(1)
PI = Real(np.pi)
PHI_MAX = Real(3)  # |φ| far from the contour, in cells
TINY = Real(1e-6)
_FLAT = Real(0.2**2)  # added to |∇φ|², so that a plateau has no normal
_MAX_SPEED = Real(0.8)  # cells a step


@inlined
def at(field: np.ndarray, i: int) -> Real:
    # An unsigned index spares the test for a negative one, which would stop vectorisation.
    return field[np.uint64(i)]


@inlined
def known(value: Real, otherwise: Real) -> Real:
    return value if value == value else otherwise


@inlined
def fmin(first: Real, second: Real) -> Real:
    """The smaller, or `second` if either is NaN."""
    return first if first < second else second


@inlined
def fmax(first: Real, second: Real) -> Real:
    """The larger, or `second` if either is NaN."""
    return first if first > second else second


@inlined
def clipped(value: Real, limit: Real) -> Real:
    return fmin(limit, fmax(-limit, value))


@inlined
def central(field: np.ndarray, i: int, stride: int) -> Real:
    here = at(field, i)
    return known(
        HALF * (known(at(field, i + stride), here) - known(at(field, i - stride), here)), ZERO
    )


@inlined
def dot_gradients(
    first: np.ndarray, second: np.ndarray, i: int, strides: Strides, scales: Scales
) -> Real:
    total = ZERO
    for axis in range(len(strides)):
        stride, scale = strides[axis], scales[axis]
        total += central(first, i, stride) * central(second, i, stride) * scale * scale
    return total


@inlined
def curvature(phi: np.ndarray, i: int, strides: Strides, scales: Scales) -> tuple[Real, Real]:
    """κ = div(∇φ/|∇φ|), as the flux of the normal through the cell's faces.

    Also the stiffness, which is how fast κ falls as the cell's own φ rises.
    """
    ahead, stiff_ahead = _face(phi, i, 0, 1, strides, scales)
    behind, stiff_behind = _face(phi, i, 0, -1, strides, scales)
    kappa, stiffness = ahead + behind, stiff_ahead + stiff_behind
    # Written out, because the compiler does not unroll so large a loop.
    ahead, stiff_ahead = _face(phi, i, 1, 1, strides, scales)
    behind, stiff_behind = _face(phi, i, 1, -1, strides, scales)
    kappa, stiffness = kappa + ahead + behind, stiffness + stiff_ahead + stiff_behind
    if len(strides) > 2:
        ahead, stiff_ahead = _face(phi, i, 2, 1, strides, scales)
        behind, stiff_behind = _face(phi, i, 2, -1, strides, scales)
        kappa, stiffness = kappa + ahead + behind, stiffness + stiff_ahead + stiff_behind
    return kappa, stiffness


@inlined
def _face(
    phi: np.ndarray, i: int, axis: int, side: int, strides: Strides, scales: Scales
) -> tuple[Real, Real]:
    beyond, scale = i + side * strides[axis], scales[axis]
    slope = known(at(phi, beyond) - at(phi, i), ZERO) * scale
    squared = _FLAT + slope * slope
    for turn in range(1, len(strides)):
        other = (axis + turn) % len(strides)
        across = at(phi, beyond + strides[other]) - at(phi, beyond - strides[other])
        across += at(phi, i + strides[other]) - at(phi, i - strides[other])
        across = known(across, ZERO) * QUARTER * scales[other]
        squared += across * across
    weight = scale / np.sqrt(squared)
    return slope * weight, scale * weight


@inlined
def nearest_neighbour(phi: np.ndarray, i: int, stride: int) -> Real:
    """The lower |φ| of two neighbours, counted negative if the contour lies in between."""
    sign = -ONE if at(phi, i) < ZERO else ONE
    return fmin(sign * at(phi, i - stride), fmin(sign * at(phi, i + stride), PHI_MAX))


@inlined
def holds_contour(phi: np.ndarray, first: int, length: int) -> bool:
    """Whether any cell of a chunk lies beside the contour, where φ is a distance."""
    count = ZERO
    for x in range(length):
        count += ONE if abs(at(phi, first + x)) <= ONE else ZERO
    return bool(count > ZERO)


@inlined
def keep(phi: np.ndarray, first: int, values: np.ndarray) -> None:
    for x in range(len(values)):
        values[x] = at(phi, first + x)


@inlined
def moved(
    phi: np.ndarray, i: int, speed: Real, damping: Real, strides: Strides, scales: Scales
) -> Real:
    """φ + |∇φ|·speed/damping in the cells on either side of the contour, and φ elsewhere."""
    here = at(phi, i)
    lowest, in_cells, in_lengths = PHI_MAX, TINY, TINY
    for axis in range(len(strides)):
        neighbour = nearest_neighbour(phi, i, strides[axis])
        rise = fmax(abs(here) - neighbour, ZERO)
        lowest = fmin(neighbour, lowest)
        in_cells += rise * rise
        in_lengths += rise * rise * scales[axis] * scales[axis]
    # φ is a distance in cells, so its slope differs from 1 only by the spacing.
    slope = np.sqrt(in_lengths / in_cells)
    return here + clipped(slope * speed / damping, _MAX_SPEED) if lowest <= ZERO else here


@inlined
def distance(phi: np.ndarray, i: int, strides: Strides) -> Real:
    """The value that makes |∇φ| = 1 in cells, and leaves the zero level where it is."""
    here, lowest = at(phi, i), PHI_MAX
    for axis in range(len(strides)):
        lowest = fmin(nearest_neighbour(phi, i, strides[axis]), lowest)
    # Beside the contour φ is rescaled. Further out, it takes a Newton step from a safe guess.
    guess = abs(here) if lowest < ZERO else lowest + ONE
    rises, squares = TINY, TINY
    for axis in range(len(strides)):
        rise = fmax(guess - nearest_neighbour(phi, i, strides[axis]), ZERO)
        rises += rise
        squares += rise * rise
    slope = np.sqrt(squares)
    size = guess / slope if lowest < ZERO else guess - (squares - slope) / rises
    size = fmin(fmax(size, TINY), PHI_MAX)
    return (-size if here < ZERO else size) if here == here else here


@inlined
def heaviside(value: Real) -> Real:
    """The share of a cell that is inside, smoothed over two cells."""
    return HALF - HALF * clipped(value, ONE)
