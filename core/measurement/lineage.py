"""Which of a film's tracks divided into which.

Costs are like −2 log likelihoods. Their tails are heavy, because real nuclei fade, shrink and leap
in mitosis. A division is taken where it costs less than the links, starts and ends it replaces.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from core.measurement.motion import Motion, motion_of
from core.measurement.spots import Spots, spots_in

MAX_MISSED_FRAMES = 2
MISS_COST = 3.0  # of each frame in which an object is not seen
SIZE_SPREAD = 0.15  # of the logarithm of an object's area, from frame to frame
END_COST = 10.0
START_COST = 5.0
_MAX_LATE_FRAMES = 4  # by which a dim daughter is seen after her sister
_LATE_COST = 3.0
_NEIGHBOURS = 4

Division = tuple[int, int, int]  # the parent's last sighting, and each daughter's first


@dataclass(frozen=True, eq=False)
class Sightings:
    """Each object in each frame, in the order of time. Centres are as if the stage stood still."""

    frames: np.ndarray
    tracks: np.ndarray
    centres: np.ndarray
    areas: np.ndarray
    motion: Motion

    @staticmethod
    def of(frames: Sequence[Spots], tracks: Sequence[np.ndarray], motion: Motion) -> "Sightings":
        times = np.repeat(np.arange(len(frames)), [len(spots.labels) for spots in frames])
        centres = np.concatenate([spots.centres for spots in frames]) - motion.stage[times]
        areas = np.concatenate([spots.areas for spots in frames])
        return Sightings(times, np.concatenate(tracks), centres, areas, motion)

    @cached_property
    def before(self) -> np.ndarray:
        """For each, its track's last sighting, or -1."""
        order, before = np.argsort(self.tracks, kind="stable"), np.full(len(self.tracks), -1)
        is_same = self.tracks[order[1:]] == self.tracks[order[:-1]]
        before[order[1:][is_same]] = order[:-1][is_same]
        return before

    @cached_property
    def after(self) -> np.ndarray:
        after, linked = np.full(len(self.tracks), -1), np.flatnonzero(self.before >= 0)
        after[self.before[linked]] = linked
        return after

    @cached_property
    def earlier(self) -> np.ndarray:
        """As `before`, but a first sighting stands for itself."""
        return np.where(self.before >= 0, self.before, np.arange(len(self.before)))

    @cached_property
    def link_costs(self) -> np.ndarray:
        """Of the link that leads to each, for its step, its change of size and its gap."""
        ages = np.maximum(self.frames - self.frames[self.earlier], 1)
        velocities = (self.centres - self.centres[self.earlier]) / ages[:, None]
        turns = velocities - self.motion.persistence * velocities[self.earlier]
        steps = np.minimum(np.hypot(*velocities.T), np.hypot(*turns.T)) * np.sqrt(ages)
        growth = np.log(self.areas / self.areas[self.earlier])
        parts = (
            _cost(steps / self.motion.median_step),
            _cost(growth / SIZE_SPREAD),
            MISS_COST * (ages - 1),
        )
        return np.column_stack(parts)

    def within(self, first: int, last: int) -> np.ndarray:
        return np.arange(*np.searchsorted(self.frames, [first, last + 1]))

    def division_costs(
        self, parents: np.ndarray, firsts: np.ndarray, seconds: np.ndarray
    ) -> np.ndarray:
        """Daughters are alike, share their parent's area, and lie on each side of where it was."""
        step, last = self.motion.step, self.earlier[parents]
        area = self.areas[[parents, last, self.earlier[last]]].max(axis=0)  # before it faded
        radius, pair = np.sqrt(area / np.pi), self.centres[[firsts, seconds]]
        offset = np.linalg.norm(pair.mean(axis=0) - self.centres[parents], axis=-1)
        apart = np.linalg.norm(pair[0] - pair[1], axis=-1)
        return (
            _cost(offset / np.hypot(step, radius / 4))
            + _cost(np.maximum(apart - 2.5 * radius, 0) / np.hypot(step, radius / 2))
            + _cost(np.log(self.areas[firsts] / self.areas[seconds]) / 0.35)
            + _cost(np.log((self.areas[firsts] + self.areas[seconds]) / area) / 0.25)
            + MISS_COST * (self.frames[firsts] - self.frames[parents] - 1)
            + _LATE_COST * np.sqrt(self.frames[seconds] - self.frames[firsts])
        )

    def run_together(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """Whether one of each pair is soon gone, and the other is then about as large as both."""
        pair = np.array([firsts, seconds])
        found, is_seen = np.zeros(len(firsts), bool), np.ones(len(firsts), bool)
        for _ in range(MAX_MISSED_FRAMES):
            following, areas = self.after[pair], self.areas[pair]
            has_gained = self.areas[following] > areas + areas[::-1] / 2
            found |= is_seen & ((following >= 0) & (following[::-1] < 0) & has_gained).any(axis=0)
            pair, is_seen = following, is_seen & (following >= 0).all(axis=0)
        return found


def _cost(deviations: np.ndarray) -> np.ndarray:
    """Of Student's t with four degrees of freedom."""
    return 5 * np.log1p(deviations**2 / 4)


def divisions(seen: Sightings, may_cut: np.ndarray) -> list[Division]:
    """`may_cut` says for each sighting whether a division may replace the link that leads to it."""
    is_first, links = seen.before < 0, seen.link_costs.sum(axis=1)
    is_free = is_first | may_cut
    # What is saved if it is a daughter. A link that is cut leaves another track to end.
    savings = np.where(is_first, START_COST, np.minimum(links - END_COST, START_COST))
    # What has only just appeared does not divide, unless the film began with it.
    third_last = seen.earlier[seen.earlier]
    is_grown = (third_last != seen.earlier) | (seen.frames[third_last] == 0)
    options = []
    for parents, firsts, seconds in _candidates(seen, is_free, is_free & (savings >= START_COST)):
        gains = END_COST + savings[firsts] + savings[seconds]
        gains -= seen.division_costs(parents, firsts, seconds)
        heir = seen.after[parents]
        is_possible = (heir < 0) | (heir == firsts) | (heir == seconds)
        is_possible &= (seen.tracks[firsts] != seen.tracks[seconds]) & is_grown[parents]
        is_possible &= ~seen.run_together(firsts, seconds)
        options += np.column_stack([-gains, parents, firsts, seconds])[
            is_possible & (gains > 0)
        ].tolist()
    found, divided, born = [], set[int](), set[int]()
    for _, *triple in sorted(options):
        parent, first, second = map(int, triple)
        youth = {parent, seen.earlier[parent]}
        childhood = {first, second, *seen.after[[first, second]]}
        if not (divided & {parent, *childhood} or born & {first, second, *youth}):
            found.append((parent, first, second))
            divided.add(parent)
            born |= {first, second}
    return found


def _candidates(
    seen: Sightings, is_free: np.ndarray, is_unexplained: np.ndarray
) -> Iterator[np.ndarray]:
    """A frame at a time: parents, daughters in that frame, and sisters then or a little later."""

    def nearest(among: np.ndarray, points: np.ndarray) -> np.ndarray:
        ranks = list(range(1, min(_NEIGHBOURS, len(among)) + 1))
        return among[KDTree(seen.centres[among]).query(points, ranks)[1]]

    for frame in np.unique(seen.frames)[1:].tolist():
        here, later = seen.within(frame, frame), seen.within(frame, frame + _MAX_LATE_FRAMES)
        past = seen.within(frame - MAX_MISSED_FRAMES - 1, frame - 1)
        here, later = here[is_free[here]], later[is_unexplained[later]]
        past = past[(seen.after[past] < 0) | (seen.frames[seen.after[past]] >= frame)]
        if len(here) and len(later) and len(past):
            firsts = nearest(here, seen.centres[later])
            parents = nearest(past, (seen.centres[firsts] + seen.centres[later, None]) / 2)
            triples = np.broadcast_arrays(parents, firsts[..., None], later[:, None, None])
            yield np.reshape(triples, (3, -1))


def infer_parents(labels: np.ndarray, spacing: Sequence[float] = (1, 1)) -> dict[int, int]:
    """The parent of each daughter in a tracked film: one track ends where two begin."""
    frames = [spots_in(frame, spacing) for frame in labels]
    seen = Sightings.of(frames, [spots.labels for spots in frames], motion_of(frames))
    found = divisions(seen, np.zeros(len(seen.tracks), bool))
    return {int(seen.tracks[n]): int(seen.tracks[parent]) for parent, *pair in found for n in pair}
