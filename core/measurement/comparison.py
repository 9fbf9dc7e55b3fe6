"""How well an outline agrees with a reference mask: Dice, and the distance between surfaces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from core.imaging.boxes import Patch, Plane, enclosing, origin_of, shape_of, within
from core.imaging.components import connected_components


@dataclass(frozen=True)
class Agreement:
    """Distances run from each surface pixel to the other surface, both ways, and are pooled.

    They are in the unit of the spacing, and None where one of the masks is empty.
    """

    dice: float
    mean_distance: float | None
    distance_95: float | None


class Reference:
    """Labels to compare with. Each value is an object; in a plain mask, each connected piece is."""

    def __init__(self, labels: np.ndarray, spacing: Sequence[float] | None = None) -> None:
        self.labels = labels
        self.spacing = tuple(spacing or (1.0,) * labels.ndim)
        self._objects = marked = Patch((0,) * labels.ndim, labels).trimmed()
        self._boxes = []
        if marked.values.size:
            objects = marked.values
            if objects.min(where=objects != 0, initial=objects.max()) == objects.max():
                objects, _ = connected_components(objects)
            self._objects, self._boxes = (
                Patch(marked.origin, objects),
                ndimage.find_objects(objects),
            )

    def section(self, plane: Plane) -> "Reference":
        if plane.axis is None:
            return self
        return Reference(plane.cut(self.labels), plane.project(self.spacing))

    def compare(self, found: Patch) -> Agreement:
        """Against the reference objects that `found` stands for, or all if it touches none.

        Those are the one that each of its labels overlaps most, and any that it mostly covers.
        """
        found = found.trimmed()
        labels, objects, shared = overlaps(found.values, self._objects.over(found.region))
        if not shared.size:
            return self.compare_all(found)
        best = {int(labels[n]): int(objects[n]) for n in np.argsort(shared)}
        covered = np.bincount(objects, shared)
        matched = {
            int(label)
            for label in objects
            if 2 * covered[label] > np.sum(self._objects.values[self._boxes[label - 1]] == label)
        }
        matched.update(best.values())
        box = enclosing(self._boxes[label - 1] for label in matched)
        origin = tuple(np.add(origin_of(box), self._objects.origin).tolist())
        truth = Patch(origin, np.isin(self._objects.values[box], list(matched)))
        return agreement(found, truth, self.spacing)

    def compare_all(self, found: Patch) -> Agreement:
        return agreement(found.trimmed(), self._objects, self.spacing)


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """Of what is not zero in each. Two empty masks agree."""
    sizes = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero(np.logical_and(first, second)) / sizes if sizes else 1.0


def overlaps(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of labels that meet: the one in `first`, the one in `second`, and their pixels."""
    both = np.logical_and(first, second)
    pairs, shared = np.unique(first[both].astype(np.int64) << 32 | second[both], return_counts=True)
    return pairs >> 32, pairs & 0xFFFFFFFF, shared


def chosen_objects(masks: Mapping[int, Patch]) -> Patch:
    """Some objects as one patch of labels."""
    region = enclosing(mask.region for mask in masks.values())
    labels = np.zeros(shape_of(region), np.uint16)
    for label, mask in masks.items():
        labels[within(mask.region, region)][mask.values] = label
    return Patch(origin_of(region), labels)


def agreement(first: Patch, second: Patch, spacing: Sequence[float]) -> Agreement:
    """Of all that is not zero in two patches."""
    sizes = [int(np.count_nonzero(patch.values)) for patch in (first, second)]
    if not all(sizes):
        return Agreement(0.0 if any(sizes) else 1.0, None, None)
    shared = np.count_nonzero(np.logical_and(first.values, second.over(first.region)))
    one, other = (_surface(patch) * spacing for patch in (first, second))
    distances = np.concatenate([_distances(one, other), _distances(other, one)])
    dice = 2 * int(shared) / sum(sizes)
    return Agreement(dice, float(distances.mean()), float(np.percentile(distances, 95)))


def _surface(patch: Patch) -> np.ndarray:
    """The positions of the pixels that share a side with the background."""
    mask = patch.values != 0
    padded, edge = np.pad(mask, 1), np.zeros_like(mask)
    for axis in range(mask.ndim):
        for shift in (0, 2):
            starts = [shift if other == axis else 1 for other in range(mask.ndim)]
            edge |= ~padded[Patch(tuple(starts), mask).region]
    return np.argwhere(edge & mask) + patch.origin


def _distances(points: np.ndarray, surface: np.ndarray) -> np.ndarray:
    return KDTree(surface, leafsize=32, balanced_tree=False).query(points)[0]
