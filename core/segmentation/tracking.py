"""Linking a film's objects over time, so that each track has one label.

Each frame is linked to the tracks so far by linear assignment (Jaqaman et al. 2008,
doi:10.1038/nmeth.1237), as LapTrack does it (Fukai and Kawaguchi 2023,
doi:10.1093/bioinformatics/btac799). Departures: missed frames and divisions are settled frame by
frame, and not by one assignment over the film, so the cost is linear in its length; and the costs
take their scale from the film's own motion.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from scipy.ndimage import value_indices
from scipy.spatial import KDTree

from core.document.document import MAX_OBJECTS
from core.errors import InputError, Progress, no_progress
from core.imaging.boxes import grown, origin_of
from core.imaging.image import Image
from core.imaging.labels import as_labels
from core.measurement.lineage import (
    MAX_DIVISION_COST,
    MAX_MISSED_FRAMES,
    Spots,
    division_cost,
    spots_in,
)

MAX_PER_FRAME = 10_000  # a frame's assignment takes memory in the square of this
_SIZE_SPREAD = 0.15  # of the logarithm of an object's area, from frame to frame
_MAX_COST = 30.0
_MISS_COST = 3.0
_PAIR_ELONGATION = 1.25  # two objects that are seen as one, over a single one


@dataclass
class _Track:
    frame: int  # where it was last seen
    centre: np.ndarray
    area: float
    velocity: np.ndarray
    sightings: int = 0
    label: int = 0  # one that it has to keep
    is_fixed: bool = False  # it holds an object that was linked already


@dataclass(frozen=True)
class _Motion:
    step: float  # how far an object typically is from where it was expected, along one axis
    persistence: float  # how much of its last step it takes again
    reach: float  # the longest link


def track(
    image: Image,
    labels: Any,
    *,
    distance: float | None = None,
    keep: Collection[int] = (),
    split: bool = False,
    progress: Progress = no_progress,
) -> np.ndarray:
    """One label for each track. A division ends the parent's track and starts two.

    The labels may be numbered afresh in each frame. Those in `keep` hold their numbers and their
    links. `distance` is the furthest that an object moves between frames, in pixels. With `split`,
    an object that several tracks run into is parted among them.
    """
    if not (isinstance(image, Image) and image.frames and image.ndim == 3):
        raise InputError('Tracking needs a film. Open a stack as one with axes="TYX".')
    if distance is not None and not (isinstance(distance, Real) and 0 < distance < np.inf):
        raise InputError(f"The distance must be a positive number, not {distance!r:.40}.")
    labels = np.array(as_labels(labels, image.shape), copy=split or None)
    frames = [spots_in(each, image.aspect[1:]) for each in labels]
    if max(len(spots.labels) for spots in frames) > MAX_PER_FRAME:
        raise InputError(f"A frame has more than the limit of {MAX_PER_FRAME:,} objects to track.")
    present, counts = np.unique(np.concatenate([s.labels for s in frames]), return_counts=True)
    motion, spacing = _motion(frames, distance), image.aspect[1:]
    # Daughters that are first seen as one run into each other only when the film is played back.
    directions = (-1, 1) if split else (1,)
    pair = _PAIR_ELONGATION * _usual_elongation(labels, spacing) if split else np.inf
    for done, direction in enumerate(directions):
        linker, owners = _Linker(motion, set(keep), set(present[counts > 1].tolist())), []
        for time, index in enumerate(range(len(frames))[::direction]):
            progress((done + time / len(frames)) / len(directions))
            plane, spots = labels[index], frames[index]
            if split and linker.split_merged(time, plane, spots, spacing, pair, direction > 0):
                frames[index] = spots = spots_in(plane, spacing)
            owners.append(linker.link(time, spots))
    numbers = np.array([each.label for each in linker.tracks], int)
    numbers[numbers == 0] = max(keep, default=0) + 1 + np.arange(np.count_nonzero(numbers == 0))
    if numbers.max(initial=0) > MAX_OBJECTS:
        raise InputError(f"There are more than {MAX_OBJECTS:,} tracks. Crop the film.")
    tracked = np.zeros(labels.shape, np.uint16)
    for source, target, spots, owner in zip(labels, tracked, frames, owners, strict=True):
        inside = source != 0
        target[inside] = numbers[owner][np.searchsorted(spots.labels, source[inside])]
    return tracked


def _motion(frames: list[Spots], distance: float | None) -> _Motion:
    """From the objects that are each other's nearest in three frames running."""
    links = [_mutually_nearest(a.centres, b.centres) for a, b in pairwise(frames)]
    steps, repeats = [np.empty((0, 2))], [np.empty((0, 2, 2))]
    for at, ahead in enumerate(links):
        start = np.flatnonzero(ahead >= 0)
        steps.append(frames[at + 1].centres[ahead[start]] - frames[at].centres[start])
        if at + 1 < len(links):
            middle = ahead[start]
            goes_on = links[at + 1][middle] >= 0
            middle = middle[goes_on]
            second = frames[at + 2].centres[links[at + 1][middle]] - frames[at + 1].centres[middle]
            repeats.append(np.stack([steps[-1][goes_on], second], axis=1))
    first, second = np.concatenate(repeats).transpose(1, 0, 2)
    persistence = float(np.clip((first * second).sum() / ((first**2).sum() + 1e-9), 0, 1))
    areas = np.concatenate([spots.areas for spots in frames])
    radius = float(np.sqrt(np.median(areas) / np.pi)) if len(areas) else 1.0
    lengths = np.linalg.norm(np.concatenate(steps), axis=1)
    step = max(float(np.median(lengths)) if len(lengths) else 0, radius / 4)
    return _Motion(step, persistence, distance or max(6 * step, 3 * radius))


def _mutually_nearest(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of the first points, its partner among the second, or -1."""
    if not (len(first) and len(second)):
        return np.full(len(first), -1)
    ahead, behind = KDTree(second).query(first)[1], KDTree(first).query(second)[1]
    return np.where(behind[ahead] == np.arange(len(first)), ahead, -1)


class _Linker:
    def __init__(self, motion: _Motion, keep: set[int], in_many_frames: set[int]) -> None:
        self.tracks: list[_Track] = []
        self._motion, self._keep, self._fixed = motion, keep, keep & in_many_frames
        self._open: set[int] = set()
        self._by_label: dict[int, int] = {}

    def link(self, frame: int, spots: Spots) -> np.ndarray:
        """The track of each spot."""
        owners = np.array([self._by_label.get(label, -1) for label in spots.labels.tolist()], int)
        self._open = {
            n for n in self._open if frame - self.tracks[n].frame <= MAX_MISSED_FRAMES + 1
        }
        ends, free = np.array(sorted(self._open - set(owners)), int), np.flatnonzero(owners < 0)
        if len(ends) and len(free):
            matches, parents = self._match([self.tracks[n] for n in ends], frame, spots[free])
            owners[free] = np.where(matches >= 0, ends[matches], -1)
            self._open -= set(ends[parents])
        for at, label in enumerate(spots.labels.tolist()):
            owners[at] = self._extend(owners[at], frame, label, spots.centres[at], spots.areas[at])
        return owners

    def split_merged(
        self,
        frame: int,
        labels: np.ndarray,
        spots: Spots,
        spacing: tuple[float, ...],
        pair_elongation: float,
        is_forwards: bool,
    ) -> bool:
        """Part, in place, each object that is where several tracks should be, and as large.

        Size alone will do only forwards, because a parent is as large as its daughters, and only
        for settled tracks, because one object that was seen as two for a moment must not stay two.
        Otherwise the object has to be as elongated as a pair.
        """
        ends = [self.tracks[n] for n in sorted(self._open) if self.tracks[n].frame >= frame - 2]
        if not (ends and len(spots.labels)):
            return False
        is_settled = np.array([is_forwards and e.sightings >= min(frame, 2) for e in ends])
        aspect, highest = np.divide(spacing, min(spacing)), int(spots.labels.max())
        moves = self._motion.persistence * np.array([end.velocity for end in ends])
        centres, areas = (
            np.array([e.centre for e in ends]) + moves,
            np.array([e.area for e in ends]),
        )
        places = (centres / aspect).round().astype(int).clip(0, np.subtract(labels.shape, 1))
        under = labels[tuple(places.T)]
        hit, counts = np.unique(under[under > 0], return_counts=True)
        for label in hit[counts > 1].tolist():
            mine, at = under == label, np.searchsorted(spots.labels, label)
            middle = tuple(slice(int(c), int(c) + 1) for c in spots.centres[at] / aspect)
            box = grown(middle, 3 * np.sqrt(spots.areas[at]) / aspect, labels.shape)
            inside = labels[box] == label
            points = (np.argwhere(inside) + origin_of(box)) * aspect
            if _elongation(points) < pair_elongation:
                mine &= is_settled
            if mine.sum() < 2 or highest + mine.sum() > np.iinfo(labels.dtype).max:
                continue
            if spots.areas[at] >= max(1.15 * areas[mine].max(), 0.55 * areas[mine].sum()):
                owners = _nearest_disc(points, centres[mine], areas[mine])
                labels[box][inside] = np.where(owners > 0, highest + owners, label)
                highest += int(mine.sum()) - 1
        return highest > spots.labels.max()

    def _extend(self, owner: int, frame: int, label: int, centre: np.ndarray, area: float) -> int:
        is_new = label in self._fixed and label not in self._by_label
        if owner < 0 or (is_new and self.tracks[owner].is_fixed):
            owner = len(self.tracks)
            self.tracks.append(_Track(frame - 1, centre, area, np.zeros(2)))
        end = self.tracks[owner]
        end.velocity = (centre - end.centre) / (frame - end.frame)
        end.sightings += 1
        end.frame, end.centre, end.area = frame, centre, area
        if label in self._keep:
            self._by_label[label] = owner
            end.label = label if is_new or not end.label else end.label
            end.is_fixed |= is_new
        self._open.add(owner)
        return owner

    def _match(self, ends: list[_Track], frame: int, spots: Spots) -> tuple[np.ndarray, list[int]]:
        """Each spot's place among the ends, or -1, and the ends that have divided."""
        motion = self._motion
        ages = np.array([frame - end.frame for end in ends])
        moves = motion.persistence * ages[:, None] * np.array([end.velocity for end in ends])
        centres, areas = np.array([e.centre for e in ends]), np.array([e.area for e in ends])
        expected = Spots(np.arange(len(ends)), centres + moves, areas)
        misses = np.sqrt(_MISS_COST * (ages - 1))
        matches = np.full(len(spots.labels), -1)

        def assign(
            rows: np.ndarray, columns: np.ndarray, size_weight: float, max_cost: float
        ) -> None:
            before, after = (
                np.column_stack([s.centres / motion.step, size_weight * np.log(s.areas), extra])
                for s, extra in ((expected[rows], misses[rows]), (spots[columns], 0 * columns))
            )
            for row, column in _assignment(before, after, max_cost):
                if (
                    np.hypot(*(centres[rows[row]] - spots.centres[columns[column]]))
                    <= motion.reach * ages[rows[row]]
                ):
                    matches[columns[column]] = rows[row]

        assign(expected.labels, np.arange(len(matches)), 1 / _SIZE_SPREAD, _MAX_COST)
        parents = _divide(expected, ages, spots, matches, motion.step)
        # What is left may have changed its size: it touched another, or the image's edge.
        rows = np.setdiff1d(expected.labels, [*matches, *parents])
        assign(rows, np.flatnonzero(matches == -1), 1.0, (motion.reach / motion.step) ** 2)
        return matches, parents


def _nearest_disc(points: np.ndarray, centres: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Lloyd's iterations, in which a larger disc reaches further."""
    centres = centres + points.mean(axis=0) - np.average(centres, axis=0, weights=areas)
    for _ in range(4):
        owners = (((points[:, None] - centres) ** 2).sum(axis=-1) / np.sqrt(areas)).argmin(axis=1)
        for n in np.unique(owners):
            centres[n] = points[owners == n].mean(axis=0)
    return owners


def _elongation(points: np.ndarray) -> float:
    """The major axis over the minor."""
    if len(points) < 2:
        return 1.0
    minor, major = np.linalg.eigvalsh(np.cov(points.T, bias=True)) + 1 / 12  # a pixel's own spread
    return float(np.sqrt(major / minor))


def _usual_elongation(labels: np.ndarray, spacing: tuple[float, ...]) -> float:
    """What three in four objects stay under, in a few frames."""
    aspect = np.divide(spacing, min(spacing))
    found = [
        _elongation(np.column_stack(places) * aspect)
        for frame in labels[:: len(labels) // 4 + 1]
        for places in value_indices(frame, ignore_value=0).values()
    ]
    return float(np.percentile(found or [1], 75))


def _assignment(before: np.ndarray, after: np.ndarray, max_cost: float) -> list[tuple[int, int]]:
    from laptrack import LapTrack

    if not (len(before) and len(after)):
        return []
    alone: dict[str, Any] = {"track_start_cost": max_cost / 2, "track_end_cost": max_cost / 2}
    graph = LapTrack(cutoff=max_cost, gap_closing_cutoff=False, **alone).predict([before, after])
    return [(row, column) for (_, row), (_, column) in graph.edges]


def _divide(
    ends: Spots, ages: np.ndarray, spots: Spots, matches: np.ndarray, step: float
) -> list[int]:
    """Explain unmatched spots as daughters, which `matches` then marks with -2."""
    spot_of = {end: at for at, end in enumerate(matches.tolist())}
    near_ends, near_spots, options = KDTree(ends.centres), KDTree(spots.centres), []
    for first in np.flatnonzero(matches < 0).tolist():
        centre = spots.centres[first]
        for end in np.atleast_1d(near_ends.query(centre, min(4, len(ages)))[1]).tolist():
            mirrored = 2 * ends.centres[end] - centre
            around = np.atleast_1d(near_spots.query(mirrored, min(3, len(matches)))[1]).tolist()
            for second in [spot_of[end]] if end in spot_of else around:
                if second != first and matches[second] in (-1, end):
                    cost = division_cost(ends[[end]], spots[[first, second]], step)
                    options.append((cost + _MISS_COST * (ages[end] - 1), end, first, second))
    parents: list[int] = []
    for cost, end, *pair in sorted(options):
        if cost < MAX_DIVISION_COST and end not in parents and (matches[pair] != -2).all():
            parents.append(end)
            matches[pair] = -2
    return parents
