"""Many steps in one compiled call: what every method's loop does after its own equation.

The loop goes on until something needs a decision, such as a larger region or a finer level.
"""

import numpy as np

from core.compiled import subroutine
from core.contours.levelset import band
from core.contours.levelset.band import Front
from core.contours.levelset.stencils import at

# A row of the log holds the band's totals, the cells that crossed, and then the method's own sums.
CROSSED, OWN = band.TOTALS, band.TOTALS + 1
GOING, NEAR_BORDER, RESIZED, RESTING = range(4)
Steps = tuple[int, np.ndarray, int]  # how many were taken, the chunks now active, and an event


@subroutine
def finish_step(
    front: Front,
    chunks: np.ndarray,
    weight: np.ndarray | None,
    crossed: np.ndarray,
    own: np.ndarray,
    row: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Measure a step of these chunks into a row of the log. Returns those active, and an event."""
    band.add_up(front, chunks, weight)
    totals = front.totals
    for column in range(len(row)):
        row[column] = totals[column] if column < CROSSED else own[max(column - OWN, 0)]
    row[CROSSED] = 0
    for count in crossed:
        row[CROSSED] += count
    active = band.review(front, chunks)
    if _nears_border(front, chunks):
        return active, NEAR_BORDER
    if totals[band.AREA] + 1 >= 3 * (front.first_area + 1):
        return active, RESIZED
    return active, RESTING if len(active) <= front.few else GOING


@subroutine
def _nears_border(front: Front, chunks: np.ndarray) -> bool:
    length, count = front.scratch.shape[1], 0
    for chunk in chunks:
        for i in range(chunk * length, chunk * length + length):
            count += at(front.borders, i) & (at(front.phi, i) < front.near)
    return count > 0
