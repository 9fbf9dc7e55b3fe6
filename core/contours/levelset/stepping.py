"""Many steps in one compiled call: what every method's loop does after its own equation.

The loop goes on until something needs a decision, such as a larger region or a finer level.
"""

from typing import NamedTuple

import numpy as np

from core.compiled import kernel
from core.contours.levelset import band
from core.contours.levelset.pyramid import GHOSTS
from core.contours.levelset.stencils import Scales, Strides

# A row of the log holds the band's totals, the cells that crossed, and then the method's own sums.
CROSSED, OWN = band.TOTALS, band.TOTALS + 1
GOING, NEAR_BORDER, RESIZED, RESTING = range(4)


class Front(NamedTuple):
    """A level set's arrays and limits, as the kernels take them."""

    phi: np.ndarray
    scratch: np.ndarray  # room for the next φ, by chunk
    strides: Strides
    scales: Scales
    timers: np.ndarray
    chunk_sums: np.ndarray
    totals: np.ndarray
    borders: np.ndarray  # (axis, side): the stored index of an open side of the region, or −1
    is_narrow: bool
    patience: int
    threshold: float  # the change in a chunk's sum of φ that keeps it active
    near: float  # the φ below which the contour is near a border
    first_area: float
    few: int  # so few active chunks count as rest


def open_borders(is_open: list[tuple[bool, bool]], shape: tuple[int, ...]) -> np.ndarray:
    firsts = np.array([GHOSTS] * (len(shape) - 1) + [0])
    return np.where(is_open, np.column_stack([firsts, firsts + shape - 1]), -1)


@kernel
def finish_step(
    front: Front,
    chunks: np.ndarray,
    weight: np.ndarray | None,
    crossed: np.ndarray,
    own: np.ndarray,
    row: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Measure a step of these chunks into a row of the log. Returns those active, and an event."""
    length, strides, totals = front.scratch.shape[1], front.strides, front.totals
    band.add_up(front.phi, weight, chunks, length, strides, front.scales, front.chunk_sums, totals)
    for column in range(len(row)):
        row[column] = (
            totals[column] if column < CROSSED else own[column - OWN] if column >= OWN else 0
        )
    for count in crossed:
        row[CROSSED] += count
    active = band.review(
        chunks, length, strides, front.timers, front.chunk_sums, front.threshold, front.patience
    )
    if _nears_border(front, chunks):
        return active, NEAR_BORDER
    if not 0.7 < (totals[band.AREA] + 1) / (front.first_area + 1) < 3:
        return active, RESIZED
    return active, RESTING if len(active) <= front.few else GOING


@kernel
def _nears_border(front: Front, chunks: np.ndarray) -> bool:
    length, last = front.scratch.shape[1], len(front.strides) - 1
    for chunk in chunks:
        first = rest = chunk * length
        for axis in range(last):
            index, rest = divmod(rest, front.strides[axis])
            if index == front.borders[axis, 0] or index == front.borders[axis, 1]:
                for x in range(length):
                    if front.phi[first + x] < front.near:
                        return True
        for side in range(2):
            x = front.borders[last, side] - rest
            if (
                front.borders[last, side] >= 0
                and 0 <= x < length
                and front.phi[first + x] < front.near
            ):
                return True
    return False
