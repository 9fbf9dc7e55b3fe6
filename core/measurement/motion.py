"""How a film's objects typically move, and where the stage has jolted. It needs no links."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from core.measurement.spots import Spots

_MIN_WITNESSES = 3  # fewer objects that move together are no sign of the stage
_MAX_WITNESSES = 50
_MAX_PARTNERS = 100  # of each, among which its own self in the next frame is sought


@dataclass(frozen=True, eq=False)
class Motion:
    median_step: float
    persistence: float  # how much of its last step it takes again
    radius: float  # of a typical object
    stage: np.ndarray  # for each frame, how far jolts have shifted it from the first

    @property
    def step(self) -> float:
        """How far from where it was expected an object may well be, as its outline changes too."""
        return max(self.median_step, self.radius / 4)


def motion_of(frames: Sequence[Spots]) -> Motion:
    areas = np.concatenate([spots.areas for spots in frames])
    radius = float(np.sqrt(np.median(areas) / np.pi)) if len(areas) else 1.0
    centres = [spots.centres for spots in frames]
    tolerance = max(radius, 2 * _steps(centres)[0])
    shifts = np.array([(0, 0), *(_common_shift(*pair, tolerance) for pair in pairwise(centres))])
    # What all frames share is the objects' own flow.
    jolts = shifts - np.quantile(shifts, 0.5, axis=0, method="nearest") * (len(frames) > 2)
    jolts[(np.linalg.norm(jolts, axis=1) < tolerance / 2) | ~shifts.any(axis=1)] = 0
    stage = jolts.cumsum(axis=0)
    step, persistence = _steps([each - shift for each, shift in zip(centres, stage, strict=True)])
    return Motion(max(step, radius / 10), persistence, radius, stage)


def _common_shift(first: np.ndarray, second: np.ndarray, tolerance: float) -> np.ndarray:
    """The move that most objects have made together, or none."""
    if min(len(first), len(second)) < _MIN_WITNESSES:
        return np.zeros(2)
    witnesses, later = first[:: len(first) // _MAX_WITNESSES + 1], KDTree(second)

    def moves_near(shift: np.ndarray) -> np.ndarray:
        gaps, partners = later.query(witnesses + shift)
        return (second[partners] - witnesses)[gaps <= tolerance]

    moves = moves_near(np.zeros(2))
    if len(moves) < 0.8 * len(witnesses):
        partners = later.query(witnesses, min(_MAX_PARTNERS, len(second)))[1]
        votes = (second[partners] - witnesses[:, None]).reshape(-1, 2)
        counts = KDTree(votes).query_ball_point(votes, tolerance / 2, return_length=True)
        best = moves_near(votes[np.lexsort((np.linalg.norm(votes, axis=1), -counts))[0]])
        moves = max(moves, best, key=len)
    is_agreed = len(moves) >= max(_MIN_WITNESSES, 0.6 * len(witnesses))
    return np.median(moves, axis=0) if is_agreed else np.zeros(2)


def _steps(centres: Sequence[np.ndarray]) -> tuple[float, float]:
    """The median step and the persistence of the objects that are each other's nearest."""
    links = [_mutually_nearest(*pair) for pair in pairwise(centres)]
    steps, repeats = [np.empty((0, 2))], [np.empty((0, 2, 2))]
    for at, ahead in enumerate(links):
        start = np.flatnonzero(ahead >= 0)
        steps.append(centres[at + 1][ahead[start]] - centres[at][start])
        if at + 1 < len(links):
            middle = ahead[start]
            goes_on = links[at + 1][middle] >= 0
            middle = middle[goes_on]
            second = centres[at + 2][links[at + 1][middle]] - centres[at + 1][middle]
            repeats.append(np.stack([steps[-1][goes_on], second], axis=1))
    first, second = np.concatenate(repeats).transpose(1, 0, 2)
    persistence = float(np.clip((first * second).sum() / ((first**2).sum() + 1e-9), 0, 1))
    lengths = np.linalg.norm(np.concatenate(steps), axis=1)
    return float(np.median(lengths)) if len(lengths) else 0.0, persistence


def _mutually_nearest(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of the first points, its partner among the second, or -1."""
    if not (len(first) and len(second)):
        return np.full(len(first), -1)
    ahead, behind = KDTree(second).query(first)[1], KDTree(first).query(second)[1]
    return np.where(behind[ahead] == np.arange(len(first)), ahead, -1)
