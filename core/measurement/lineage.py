"""Where a film's objects are in each frame, and which of them divided into which."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

MAX_MISSED_FRAMES = 2
MAX_DIVISION_COST = 16.0


@dataclass(frozen=True, eq=False)
class Spots:
    """The objects of one frame. Lengths are in pixels of the finer axis."""

    labels: np.ndarray
    centres: np.ndarray
    areas: np.ndarray

    def __getitem__(self, index: Any) -> "Spots":
        return Spots(self.labels[index], self.centres[index], self.areas[index])


def spots_in(frame: np.ndarray, spacing: Sequence[float] = (1, 1)) -> Spots:
    aspect, places = np.divide(spacing, min(spacing)), np.nonzero(frame)
    labels, owners, counts = np.unique(frame[places], return_inverse=True, return_counts=True)
    centres = np.column_stack([np.bincount(owners, along) / counts for along in places])
    return Spots(labels.astype(int), centres * aspect, counts * aspect.prod())


def trails(frames: Sequence[Spots]) -> dict[int, np.ndarray]:
    """By label, an object's centres in these frames."""
    if not frames:
        return {}
    labels = np.concatenate([spots.labels for spots in frames])
    order = np.argsort(labels, kind="stable")
    present, starts = np.unique(labels[order], return_index=True)
    centres = np.concatenate([spots.centres for spots in frames])[order]
    return dict(zip(present.tolist(), np.split(centres, starts[1:]), strict=False))


def division_cost(parent: Spots, daughters: Spots, step: float) -> float:
    """Daughters are alike, smaller than their parent, and lie on each side of where it was."""
    radius = np.sqrt(parent.areas[0] / np.pi)
    offset = np.linalg.norm(daughters.centres.mean(axis=0) - parent.centres[0])
    apart = np.linalg.norm(daughters.centres[0] - daughters.centres[1])
    shares = np.log(daughters.areas / parent.areas[0])
    return float(
        (offset / np.hypot(step, radius / 4)) ** 2
        + (max(apart - 2.5 * radius, 0) / np.hypot(step, radius / 2)) ** 2
        + ((shares[0] - shares[1]) / 0.3) ** 2
        + ((shares.mean() - np.log(0.55)) / 0.25) ** 2
    )


def infer_parents(labels: np.ndarray, spacing: Sequence[float] = (1, 1)) -> dict[int, int]:
    """The parent of each daughter in a tracked film: one track ends where two begin."""
    from scipy.spatial import KDTree

    first: dict[int, int] = {}
    last: dict[int, tuple[int, np.ndarray, float]] = {}
    frames, steps = [spots_in(frame, spacing) for frame in labels], []
    for index, spots in enumerate(frames):
        for label, centre, area in zip(
            spots.labels.tolist(), spots.centres, spots.areas, strict=True
        ):
            if first.setdefault(label, index) < index:
                steps.append(np.hypot(*(centre - last[label][1])))
            last[label] = index, centre, area
    step, ended, parents = float(np.median(steps or [1])), defaultdict(list), dict[int, int]()
    for label, (index, _, _) in last.items():
        ended[index].append(label)
    for index, spots in enumerate(frames):
        born, options = spots[[first[n] == index for n in spots.labels.tolist()]], []
        if len(born.labels) < 2:
            continue
        near = KDTree(born.centres)
        for missed in range(MAX_MISSED_FRAMES + 1):
            for label in ended[index - 1 - missed]:
                parent = Spots(*(np.array([each]) for each in last[label]))
                for pair in combinations(near.query(parent.centres[0], min(4, near.n))[1], 2):
                    cost = division_cost(parent, born[list(pair)], step) + 3 * missed
                    options.append((cost, label, born.labels[list(pair)].tolist()))
        used = set(parents.values())
        for cost, label, daughters in sorted(options):
            if (
                cost < 1.5 * MAX_DIVISION_COST
                and label not in used
                and not parents.keys() & daughters
            ):
                used.add(label)
                parents |= dict.fromkeys(daughters, label)
    return parents
