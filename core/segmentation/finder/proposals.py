"""Found objects that wait for the user's verdict."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from core.errors import InputError
from core.imaging.boxes import Patch


@dataclass(eq=False)
class FoundObjects:
    labels: np.ndarray  # numbered from 1; never written to
    count: int
    rejected: set[int] = field(default_factory=set)

    def at(self, point: np.ndarray) -> int:
        """The proposal under a point, or 0."""
        pixel = np.round(point).astype(int)
        is_inside = ((pixel >= 0) & (pixel < self.labels.shape)).all()
        return int(self.labels[tuple(pixel)]) if is_inside else 0

    def kept(self, excluded: np.ndarray) -> Patch:
        """Those that are not rejected, and have not been outlined by other means meanwhile."""
        found = Patch((0,) * self.labels.ndim, self.labels).trimmed()
        keep = unknown_labels(found.values, excluded[found.region])
        keep[list(self.rejected)] = False
        numbers = np.arange(len(keep), dtype=np.uint16) * keep
        return Patch(found.origin, numbers[found.values])

    def to_tree(self) -> dict[str, Any]:
        return {"labels": self.labels, "rejected": sorted(self.rejected)}

    @staticmethod
    def from_tree(stored: Any, shape: tuple[int, ...]) -> "FoundObjects":
        match stored:
            case {"labels": np.ndarray() as labels, "rejected": list(rejected)} if (
                labels.shape == shape and labels.dtype == np.uint16
            ):
                count = int(labels.max())
                if all(type(label) is int and 0 < label <= count for label in rejected):
                    return FoundObjects(labels, count, set(rejected))
        raise InputError("The stored proposals are damaged.")


def unknown_labels(labels: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each label from 0 up, whether it is more than a second detection of a known object."""
    from core.measurement.comparison import overlaps  # scipy is slow to import

    sizes = np.bincount(labels[labels > 0], minlength=1)
    owners, others, shared = overlaps(labels, known)
    new = np.bincount(owners, shared, len(sizes)) < 0.5 * sizes
    new[owners[shared > 0.5 * np.bincount(known[known > 0])[others]]] = False
    return new
