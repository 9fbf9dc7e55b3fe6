"""From a 2D field that is negative inside, to the outlines where it crosses zero."""

from collections.abc import Sequence

import numpy as np

from core.compiled import kernel
from core.imaging.outline import Outline


def trace(
    values: np.ndarray,
    label: int = 1,
    origin: Sequence[float] = (0.0, 0.0),
    step: Sequence[float] = (1.0, 1.0),
) -> list[Outline]:
    """One closed outline for each piece and each hole. Sample (i, j) is at origin + (i, j)·step.

    Where the inside meets the field's border, the outline runs half a step beyond the last samples.
    The first point is not repeated at the end.
    """
    if not values.size:
        return []
    padded = np.full((values.shape[0] + 2, values.shape[1] + 2), np.nan, np.float32)
    padded[1:-1, 1:-1] = values
    inside = padded < 0
    count = sum(np.count_nonzero(np.diff(inside, axis=axis)) for axis in (0, 1))
    points = np.empty((count, 2))
    starts = np.flatnonzero(inside.ravel()[:-1] > inside.ravel()[1:])
    ends = np.zeros(len(starts), np.int64)
    _follow(padded.ravel(), padded.shape[1], starts, np.zeros(padded.size, bool), points, ends)
    points = (points - 1) * step + origin
    return [Outline(label, loop) for loop in np.split(points, ends[ends > 0])[:-1]]


def trace_mask(mask: np.ndarray, label: int = 1, origin: Sequence[float] = (0, 0)) -> list[Outline]:
    """The outlines halfway between the pixels of a mask and those around it."""
    return trace(np.where(mask, np.float32(-1), np.float32(1)), label, origin)


@kernel
def _follow(
    values: np.ndarray,
    width: int,
    starts: np.ndarray,
    seen: np.ndarray,
    points: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Marching squares: walk from an inside sample, always facing an outside neighbour."""
    moves = (1, width, -1, -width)
    rows, columns = (0, 1, 0, -1), (1, 0, -1, 0)
    count = 0
    for loop in range(len(starts)):
        at, facing = starts[loop], 0
        while facing != 0 or not seen[at]:
            seen[at] |= facing == 0
            share = values[at] / (values[at] - values[at + moves[facing]])
            share = share if share >= 0 else 0.5
            points[count, 0] = at // width + share * rows[facing]
            points[count, 1] = at % width + share * columns[facing]
            count += 1
            ends[loop] = count
            ahead = at + moves[(facing + 1) % 4]
            if not values[ahead] < 0:
                facing = (facing + 1) % 4
            elif values[ahead + moves[facing]] < 0:
                at, facing = ahead + moves[facing], (facing + 3) % 4
            else:
                at = ahead
