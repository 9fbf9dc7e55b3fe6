"""The narrow band: the runs of cells in which φ still moves.

A run stays awake, and keeps its neighbours awake, for as long as its sum of φ reaches values that
it has not had in this round. So a slow front carries on, and a trembling one falls asleep. A round
ends when all are asleep, and the next one wakes the whole contour again.
"""

from dataclasses import dataclass

import numpy as np

from core.compiled import kernel
from core.contours.levelset.grid import GHOSTS, Grid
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
# The columns of `Band.tallies`, and after them the range that the sum of φ has had in this round.
SUM, AREA, LENGTH, WEIGHTED_AREA, _LOWEST, _HIGHEST = range(6)


@dataclass(eq=False)
class Band:
    all_runs: np.ndarray  # their numbers
    awake: np.ndarray
    timers: np.ndarray  # for each run, the steps until it sleeps
    tallies: np.ndarray  # for each run
    totals: np.ndarray  # of the tallies

    @classmethod
    def asleep(cls, grid: Grid) -> "Band":
        *rows, columns = grid.stored_shape
        timers = np.full((*rows, columns // grid.run_length), _NEVER, np.int8)
        timers[(slice(GHOSTS, -GHOSTS),) * len(rows)] = 0
        tallies = np.zeros((timers.size, _HIGHEST + 1), np.float32)
        runs = np.flatnonzero(timers != _NEVER)
        return cls(runs, runs[:0], timers.ravel(), tallies, np.zeros(_LOWEST))

    def wake(self, runs: np.ndarray, patience: int) -> None:
        """Begin a round with these runs."""
        _begin_round(self.timers, self.tallies, runs, patience)
        self.awake = runs

    def tally(
        self, phi: np.ndarray, weight: np.ndarray | None, runs: np.ndarray, grid: Grid
    ) -> None:
        """Measure these runs again. `weight` has a row for length and a row for area."""
        _tally(
            phi, weight, runs, grid.run_length, grid.strides, grid.scales, self.tallies, self.totals
        )

    def review(self, runs: np.ndarray, grid: Grid, threshold: float, patience: int) -> None:
        """Choose who is awake after a step of these runs."""
        self.awake = _review(
            runs, grid.run_length, grid.strides, self.timers, self.tallies, threshold, patience
        )


def redistance(phi: np.ndarray, runs: np.ndarray, grid: Grid) -> None:
    """Bring φ nearer to a signed distance. No cell changes sides."""
    _redistance(phi, runs, grid.run_length, grid.strides)


@kernel
def sloping(phi: np.ndarray, runs: np.ndarray, length: int, strides: Strides) -> np.ndarray:
    """Whether φ varies in or next to each run."""
    found = np.empty(len(runs), np.bool_)
    for row in range(len(runs)):
        steps = ZERO
        for x in range(length):
            i = runs[row] * length + x
            for stride in strides:
                steps += known(abs(at(phi, i + stride) - at(phi, i)), ZERO)
                steps += known(abs(at(phi, i - stride) - at(phi, i)), ZERO)
        found[row] = steps > 1e-3
    return found


@kernel
def exchange(phi: np.ndarray, runs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Swap new values into φ and the old ones out. Counts the cells that change sides, by run."""
    length = values.shape[1]
    crossed = np.empty(len(runs), np.float32)
    for row in range(len(runs)):
        count, first, fresh = ZERO, runs[row] * length, values[row]
        for x in range(length):
            i = np.uint64(first + x)
            old, new = phi[i], fresh[x]
            phi[i], fresh[x] = new, old
            count += ONE if (old < ZERO) != (new < ZERO) else ZERO
        crossed[row] = count
    return crossed


@kernel
def _redistance(phi: np.ndarray, runs: np.ndarray, length: int, strides: Strides) -> None:
    values = np.empty((len(runs), length), np.float32)
    for row in range(len(runs)):
        first = runs[row] * length
        for x in range(length):
            values[row, x] = distance(phi, first + x, strides)
    exchange(phi, runs, values)


@kernel
def _tally(
    phi: np.ndarray,
    weight: np.ndarray | None,
    runs: np.ndarray,
    length: int,
    strides: Strides,
    scales: Scales,
    tallies: np.ndarray,
    totals: np.ndarray,
) -> None:
    for run in runs:
        total = area = contour = weighted = ZERO
        for x in range(length):
            i = run * length + x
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
        for column, value in enumerate((total, area, contour, weighted)):
            totals[column] += np.float64(value) - tallies[run, column]
            tallies[run, column] = value


@kernel
def _begin_round(timers: np.ndarray, tallies: np.ndarray, runs: np.ndarray, patience: int) -> None:
    for run in range(len(timers)):
        timers[run] = min(timers[run], 0)
        tallies[run, _LOWEST] = tallies[run, _HIGHEST] = tallies[run, SUM]
    for run in runs:
        timers[run] = patience


@kernel
def _review(
    runs: np.ndarray,
    length: int,
    strides: Strides,
    timers: np.ndarray,
    tallies: np.ndarray,
    threshold: float,
    patience: int,
) -> np.ndarray:
    awake = np.empty(len(runs) * (2 * len(strides) + 1), np.int64)
    count = 0
    for run in runs:
        timers[run] = max(timers[run] - 1, 0)
        awake[count] = run
        count += timers[run] > 0
    for run in runs:
        now, lowest, highest = tallies[run, SUM], tallies[run, _LOWEST], tallies[run, _HIGHEST]
        if lowest - threshold <= now <= highest + threshold:
            continue
        tallies[run, _LOWEST], tallies[run, _HIGHEST] = min(lowest, now), max(highest, now)
        for stride in strides:
            for side in range(-1, 2):
                near = run + side * max(stride // length, 1)
                if timers[near] == 0:
                    awake[count] = near
                    count += 1
                if timers[near] != _NEVER:
                    timers[near] = patience
    return awake[:count]
