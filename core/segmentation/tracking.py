"""Linking a film's objects over time, so that each track has one label.

Each frame is linked to the tracks so far by linear assignment (Jaqaman et al. 2008,
doi:10.1038/nmeth.1237). Departures: missed frames are bridged frame by frame, and not by one
assignment over the film, so the cost is linear in its length; the costs take their scale from the
film's own motion; and tracks are then cut where `lineage` finds that they have divided.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.ndimage import value_indices
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from core.document.document import MAX_OBJECTS
from core.errors import InputError, Progress, no_progress
from core.imaging.boxes import grown, origin_of
from core.imaging.image import Image
from core.imaging.labels import as_labels
from core.measurement.lineage import MAX_MISSED_FRAMES, MISS_COST, SIZE_SPREAD, Sightings, divisions
from core.measurement.motion import Motion, motion_of
from core.measurement.spots import Spots, spots_in

MAX_PER_FRAME = 10_000
_MAX_PLAIN_COST = 30.0
_NEIGHBOURS = 12  # the spots that a track may go on to
_PAIR_ELONGATION = 1.25  # two objects that are seen as one, over a single one


@dataclass
class _Track:
    frame: int  # where it was last seen
    centre: np.ndarray
    area: float
    velocity: np.ndarray
    sightings: int = 0
    is_fixed: bool = False  # it holds an object that was linked already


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
    links. `distance` is the furthest that an object moves between frames, in pixels and apart
    from jolts of the stage. With `split`, an object that several tracks run into is parted.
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
    motion, spacing = motion_of(frames), image.aspect[1:]
    reach = distance or max(6 * motion.step, 3 * motion.radius)
    fixed = np.intersect1d(present[counts > 1], list(keep))
    # Daughters that are first seen as one run into each other only when the film is played back.
    directions = (-1, 1) if split else (1,)
    pair = _PAIR_ELONGATION * _usual_elongation(labels, spacing) if split else np.inf
    for done, direction in enumerate(directions):
        linker, owners = _Linker(motion, reach, set(keep), set(fixed.tolist())), []
        for time, index in enumerate(range(len(frames))[::direction]):
            progress((done + time / len(frames)) / len(directions))
            plane, spots, linker.stage = labels[index], frames[index], motion.stage[index]
            if split and linker.split_merged(time, plane, spots, spacing, pair, direction > 0):
                frames[index] = spots = spots_in(plane, spacing)
            owners.append(linker.link(time, spots))
    given = np.concatenate([spots.labels for spots in frames])
    tracks = _cut_at_divisions(Sightings.of(frames, owners, motion), np.isin(given, fixed))
    numbers = _numbers(tracks, given, list(keep), fixed)[tracks]
    owners = np.split(numbers, np.cumsum([len(spots.labels) for spots in frames])[:-1])
    if numbers.max(initial=0) > MAX_OBJECTS:
        raise InputError(f"There are more than {MAX_OBJECTS:,} tracks. Crop the film.")
    tracked = np.zeros(labels.shape, np.uint16)
    for source, target, spots, owner in zip(labels, tracked, frames, owners, strict=True):
        inside = source != 0
        target[inside] = owner[np.searchsorted(spots.labels, source[inside])]
    return tracked


def _cut_at_divisions(seen: Sightings, is_fixed: np.ndarray) -> np.ndarray:
    """The track of each sighting, counted in the order in which they start."""
    at, count = np.arange(len(seen.tracks)), seen.tracks.max(initial=0) + 1
    first, last = np.full(count, len(at)), np.full(count, -1)
    np.minimum.at(first, seen.tracks[is_fixed], at[is_fixed])
    np.maximum.at(last, seen.tracks[is_fixed], at[is_fixed])
    starts = seen.before < 0
    for _, *daughters in divisions(seen, (at <= first[seen.tracks]) | (at > last[seen.tracks])):
        starts[daughters] = True
    order, heads = np.argsort(seen.tracks, kind="stable"), np.empty_like(at)
    heads[order] = order[np.maximum.accumulate(np.where(starts[order], at, 0))]
    return np.unique(heads, return_inverse=True)[1]


def _numbers(
    tracks: np.ndarray, given: np.ndarray, keep: list[int], fixed: np.ndarray
) -> np.ndarray:
    """For each track its label: one that was linked already, else its first to keep, else new."""
    numbers = np.zeros(tracks.max(initial=-1) + 1, int)
    for labels in (keep, fixed):
        at = np.flatnonzero(np.isin(given, labels))
        holders, first = np.unique(tracks[at], return_index=True)
        numbers[holders] = given[at[first]]
    numbers[numbers == 0] = max(keep, default=0) + 1 + np.arange(np.count_nonzero(numbers == 0))
    return numbers


class _Linker:
    """Its tracks' centres are as if the stage stood still."""

    def __init__(self, motion: Motion, reach: float, keep: set[int], fixed: set[int]) -> None:
        self.tracks: list[_Track] = []
        self.stage = np.zeros(2)  # how far jolts have shifted the present frame
        self._motion, self._reach, self._keep, self._fixed = motion, reach, keep, fixed
        self._open: set[int] = set()
        self._by_label: dict[int, int] = {}

    def link(self, frame: int, spots: Spots) -> np.ndarray:
        """The track of each spot."""
        spots = replace(spots, centres=spots.centres - self.stage)
        owners = np.array([self._by_label.get(label, -1) for label in spots.labels.tolist()], int)
        self._open = {
            n for n in self._open if frame - self.tracks[n].frame <= MAX_MISSED_FRAMES + 1
        }
        ends, free = np.array(sorted(self._open - set(owners)), int), np.flatnonzero(owners < 0)
        if len(ends) and len(free):
            matches = self._match([self.tracks[n] for n in ends], frame, spots[free])
            owners[free] = np.where(matches >= 0, ends[matches], -1)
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
        centres = np.array([end.centre for end in ends]) + moves + self.stage
        areas = np.array([end.area for end in ends])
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
            end.is_fixed |= is_new
        self._open.add(owner)
        return owner

    def _match(self, ends: list[_Track], frame: int, spots: Spots) -> np.ndarray:
        """Each spot's place among the ends, or -1."""
        motion, ages = self._motion, np.array([frame - end.frame for end in ends])
        centres, areas = np.array([e.centre for e in ends]), np.array([e.area for e in ends])
        moves = motion.persistence * ages[:, None] * np.array([end.velocity for end in ends])
        ranks = list(range(1, min(_NEIGHBOURS, len(spots.labels)) + 1))
        errors, near = KDTree(spots.centres).query(centres + moves, ranks)
        steps = np.linalg.norm(spots.centres[near] - centres[:, None], axis=-1)
        is_allowed = (steps <= self._reach * ages[:, None]) & (
            np.minimum(steps, errors) <= self._reach
        )
        costs = (errors / motion.step) ** 2 + MISS_COST * (ages[:, None] - 1)
        growth = np.log(spots.areas[near] / areas[:, None])
        matches = np.full(len(spots.labels), -1)
        plain = costs + (growth / SIZE_SPREAD) ** 2
        _assign(matches, near, plain, is_allowed, _MAX_PLAIN_COST)
        # What is left may be quick, or have changed its size by touching another or the edge.
        is_allowed &= matches[near] < 0
        is_allowed[matches[matches >= 0]] = False
        loose = costs + growth**2
        _assign(matches, near, loose, is_allowed, loose[is_allowed].max(initial=0) + 1)
        return matches


def _assign(
    matches: np.ndarray, near: np.ndarray, costs: np.ndarray, is_allowed: np.ndarray, alone: float
) -> None:
    """Add the cheapest links from each end to a spot `near` it. An end with none costs `alone`."""
    rows, ends = np.nonzero(is_allowed)[0], np.arange(len(near))
    weights = np.append(costs[is_allowed], np.full(len(ends), alone)) + 1  # 0 would be no edge
    places = np.append(rows, ends), np.append(near[is_allowed], len(matches) + ends)
    rows, columns = min_weight_full_bipartite_matching(csr_array((weights, places)))
    matches[columns[columns < len(matches)]] = rows[columns < len(matches)]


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
