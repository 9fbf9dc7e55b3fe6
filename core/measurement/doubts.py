"""The frames of each track, and the places where a person should check it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from core.measurement.lineage import END_COST, START_COST, Sightings
from core.measurement.motion import motion_of
from core.measurement.spots import Spots

_REASONS = ("leaps", "changes size", "was missed")  # in the order of a link's costs


@dataclass(frozen=True, order=True)
class Doubt:
    frame: int
    label: int
    reason: str
    centre: tuple[float, ...]


def spans_of(frames: Sequence[Spots]) -> dict[int, tuple[int, int]]:
    """By label, a track's first and last frame."""
    spans: dict[int, tuple[int, int]] = {}
    for index, spots in enumerate(frames):
        spans |= {n: (spans.get(n, (index,))[0], index) for n in spots.labels.tolist()}
    return dict(sorted(spans.items()))


def doubts_in(
    frames: Sequence[Spots], parents: Mapping[int, int], shape: Sequence[int]
) -> list[Doubt]:
    """In the order of time. At the edge of a frame of this `shape`, objects come and go freely."""
    seen = Sightings.of(frames, [spots.labels for spots in frames], motion_of(frames))
    centres = seen.centres + seen.motion.stage[seen.frames]
    room = np.minimum(centres, np.subtract(shape, 1) - centres).min(axis=1)
    is_inside = room > np.maximum(np.sqrt(seen.areas / np.pi), seen.motion.radius)
    is_first, is_last = seen.before < 0, seen.after < 0
    is_daughter = is_first & np.isin(seen.tracks, list(parents))
    is_parent = np.isin(seen.tracks, list(parents.values()))
    reasons = np.full(len(centres), "", object)
    reasons[is_last & ~is_parent & is_inside & (seen.frames < len(frames) - 1)] = "vanishes"
    reasons[is_first & ~is_daughter & is_inside & (seen.frames > 0)] = "appears"
    costs = seen.link_costs * np.column_stack([np.ones_like(room), is_inside, is_inside])
    is_odd = costs.sum(axis=1) > START_COST + END_COST
    reasons[is_odd] = np.array(_REASONS)[costs[is_odd].argmax(axis=1)]
    ends, sisters = {label: at for at, label in enumerate(seen.tracks.tolist())}, dict[int, int]()
    for at in np.flatnonzero(is_daughter).tolist():
        parent = parents[seen.tracks[at]]
        first = sisters.setdefault(parent, at)
        trio = np.array([[ends.get(parent, at)], [first], [at]])
        if first != at and seen.division_costs(*trio)[0] > END_COST:
            reasons[at] = "odd division"
    return sorted(
        Doubt(int(seen.frames[at]), int(seen.tracks[at]), str(reasons[at]), tuple(centres[at]))
        for at in np.flatnonzero(reasons != "")
    )
