"""The narrow band: the chunks of cells in which φ still moves.

A chunk stays active, and keeps its neighbours so, while its sum of φ reaches values that it has
not had in this round. So a slow front carries on, and a trembling one drops out. A round ends when
none is active, and the next one activates the whole contour again.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.compiled import kernel, subroutine
from core.contours.levelset.pyramid import GHOSTS, PyramidLevel
from core.contours.levelset.stencils import (
    HALF,
    ONE,
    ZERO,
    Scales,
    Strides,
    at,
    distance,
    heaviside,
    known,
)

_NEVER = -1
# The columns of `Band.chunk_sums`, and then the range that the sum of φ has had in this round.
SUM, AREA, LENGTH, WEIGHTED_AREA, TETHERED, _LOWEST, _HIGHEST = range(7)
TOTALS = _LOWEST


class Front(NamedTuple):
    """A level set's arrays and limits, as the kernels take them."""

    phi: np.ndarray
    scratch: np.ndarray  # room for the next φ, by chunk
    strides: Strides
    scales: Scales
    timers: np.ndarray
    chunk_sums: np.ndarray
    totals: np.ndarray
    borders: np.ndarray  # the cells on the region's open sides, as the grid stores them
    is_narrow: bool
    patience: int
    threshold: float  # the change in a chunk's sum of φ that keeps it active
    near: float  # the φ below which the contour is near a border
    first_area: float
    few: int  # so few active chunks count as rest


@dataclass(eq=False)
class Band:
    all_chunks: np.ndarray  # their numbers
    active: np.ndarray
    timers: np.ndarray  # for each chunk, the steps until it becomes inactive
    chunk_sums: np.ndarray  # for each chunk
    totals: np.ndarray  # of the chunk_sums

    @classmethod
    def inactive(cls, grid: PyramidLevel) -> "Band":
        *rows, columns = grid.stored_shape
        timers = np.full((*rows, columns // grid.chunk_length), _NEVER, np.int8)
        timers[(slice(GHOSTS, -GHOSTS),) * len(rows)] = 0
        chunk_sums = np.zeros((timers.size, _HIGHEST + 1), np.float32)
        chunks = np.flatnonzero(timers != _NEVER)
        return cls(chunks, chunks[:0], timers.ravel(), chunk_sums, np.zeros(TOTALS))

    @property
    def on_contour(self) -> np.ndarray:
        """The chunks that hold any of the contour's length."""
        return np.flatnonzero(self.chunk_sums[:, LENGTH])

    def activate(self, patience: int) -> None:
        """Begin a round with the whole contour."""
        self.active = self.on_contour
        np.minimum(self.timers, 0, out=self.timers)
        self.timers[self.active] = patience
        self.chunk_sums[:, _LOWEST] = self.chunk_sums[:, _HIGHEST] = self.chunk_sums[:, SUM]


@subroutine
def exchange(phi: np.ndarray, chunks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Swap new values into φ and the old ones out. Counts the cells that change sides, by chunk."""
    length = values.shape[1]
    crossed = np.empty(len(chunks), np.float32)
    for row in range(len(chunks)):
        count, first, fresh = ZERO, chunks[row] * length, values[row]
        for x in range(length):
            i = np.uint64(first + x)
            old, new = phi[i], fresh[x]
            phi[i], fresh[x] = new, old
            count += ONE if (old < ZERO) != (new < ZERO) else ZERO
        crossed[row] = count
    return crossed


@kernel
def redistance(phi: np.ndarray, chunks: np.ndarray, strides: Strides, values: np.ndarray) -> None:
    """Bring φ nearer to a signed distance, with `values` as room. No cell changes sides."""
    length = values.shape[1]
    for row in range(len(chunks)):
        first = chunks[row] * length
        for x in range(length):
            values[row, x] = distance(phi, first + x, strides)
    exchange(phi, chunks, values)


@kernel
def add_up(front: Front, chunks: np.ndarray, weight: np.ndarray | None) -> None:
    """Measure these chunks again. `weight` has rows for length, area, and any tether."""
    phi, strides, scales, length = front.phi, front.strides, front.scales, front.scratch.shape[1]
    chunk_sums, totals = front.chunk_sums, front.totals
    for chunk in chunks:
        total = area = contour = weighted = tethered = ZERO
        for x in range(length):
            i = chunk * length + x
            here = at(phi, i)
            inside, squared = heaviside(here), ZERO
            for axis in range(len(strides)):
                ahead = known(heaviside(at(phi, i + strides[axis])), inside)
                behind = known(heaviside(at(phi, i - strides[axis])), inside)
                slope = HALF * (ahead - behind) * scales[axis]
                squared += slope * slope
            cost = np.float32(1) if weight is None else weight[0, np.uint64(i)]
            price = np.float32(1) if weight is None else weight[1, np.uint64(i)]
            total += known(here, ZERO)
            area += np.float32(here < ZERO)
            contour += known(cost * np.sqrt(squared), ZERO) if here == here else ZERO
            weighted += known(price * inside, ZERO)
        if weight is not None:
            for x in range(length if len(weight) > 2 else 0):
                i = chunk * length + x
                tethered += known(weight[2, np.uint64(i)] * heaviside(at(phi, i)), ZERO)
        for column, value in enumerate((total, area, contour, weighted, tethered)):
            totals[column] += np.float64(value) - chunk_sums[chunk, column]
            chunk_sums[chunk, column] = value


@subroutine
def review(front: Front, chunks: np.ndarray) -> np.ndarray:
    """The chunks that are active after a step of these."""
    strides, timers, sums = front.strides, front.timers, front.chunk_sums
    active = np.empty(len(chunks) * (2 * len(strides) + 1), np.int64)
    count = 0
    for chunk in chunks:
        timers[chunk] = max(timers[chunk] - 1, 0)
        active[count] = chunk
        count += timers[chunk] > 0
    for chunk in chunks:
        now, lowest, highest = sums[chunk, SUM], sums[chunk, _LOWEST], sums[chunk, _HIGHEST]
        if lowest - front.threshold <= now <= highest + front.threshold:
            continue
        sums[chunk, _LOWEST], sums[chunk, _HIGHEST] = min(lowest, now), max(highest, now)
        for axis in range(len(strides)):
            for side in range(-1, 2):
                near = chunk + side * max(strides[axis] // front.scratch.shape[1], 1)
                if timers[near] == 0:
                    active[count] = near
                    count += 1
                if timers[near] != _NEVER:
                    timers[near] = front.patience
    return active[:count]
