"""Where a film's objects are in each frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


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
