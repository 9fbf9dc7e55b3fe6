"""Which empty slices lie between outlines, and not between the finished pieces of a label."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from core.errors import InputError
from core.imaging.boxes import Patch, Plane
from core.imaging.image import Image

_MAX_OUTLINE_DEPTH = 3  # neighbouring slices that still count as one outline


@dataclass(frozen=True)
class Gaps:
    axis: int
    between: list[tuple[int, int]]  # the outlined slice on each side of each gap

    @property
    def count(self) -> int:
        return sum(last - first - 1 for first, last in self.between)


def outlined_slices(mask: Patch, axis: int) -> list[int]:
    used = mask.values.any(axis=Plane(axis).project(range(3)))
    return (np.flatnonzero(used) + mask.origin[axis]).tolist()


def gaps_to_fill(
    image: Image, masks: Mapping[int, Patch], axis: int | None = None
) -> dict[int, Gaps]:
    """Gaps beside outlines. Only if no label has any, gaps between solids that are cut off flat."""
    axes = [axis] if axis is not None else [0] if image.frames else range(3)
    for solids_too in (False, True):
        found = {
            label: max((_gaps(mask, along, solids_too) for along in axes), key=lambda pair: pair[0])
            for label, mask in masks.items()
        }
        if wanted := {label: gaps for label, (_, gaps) in found.items() if gaps.between}:
            return wanted
    raise InputError("There is no empty slice between two outlines, so there is nothing to fill.")


def _gaps(mask: Patch, axis: int, solids_too: bool) -> tuple[float, Gaps]:
    """The gaps along one axis, after a score of how much its slices look like outlines."""
    slices = np.moveaxis(mask.values, axis, 0)
    areas = np.count_nonzero(slices, axis=(1, 2))
    used = np.flatnonzero(areas)
    runs = np.split(used, np.flatnonzero(np.diff(used) > 1) + 1)
    is_thin = [len(r) <= max(min(_MAX_OUTLINE_DEPTH, areas[r].max() ** 0.5 / 3), 1) for r in runs]
    # Outlines on lone slices may wander. A solid is joined only to what continues it.
    all_outlines = all(is_thin) and 2 * sum(len(run) == 1 for run in runs) >= len(runs)
    between = []
    for at, (run, following) in enumerate(pairwise(runs)):
        first, last = int(run[-1]), int(following[0])
        smaller, larger = sorted(areas[[first, last]])
        shared = np.count_nonzero(slices[first] & slices[last])
        continues = shared >= smaller / 2 and smaller >= max(larger / 10, 4)
        is_cut = min(areas[first] / areas[run].max(), areas[last] / areas[following].max()) >= 0.6
        is_open = any(is_thin[at : at + 2]) or (solids_too and is_cut)
        if all_outlines or (continues and is_open):
            between.append((first + mask.origin[axis], last + mask.origin[axis]))
    return len(runs) / len(used) * bool(between), Gaps(axis, between)
