"""Turning a contour's labels into a document's objects."""

from collections.abc import Sequence

import numpy as np

from core.document.document import Change, Document
from core.imaging.boxes import Patch, Plane, enclosing, origin_of


def acceptance(
    document: Document, found: Patch, replacing: Sequence[int], plane: Plane
) -> tuple[Change, list[int]]:
    """One edit to commit, and the labels of the objects that it makes or changes.

    The objects in `replacing` take their new outlines from the same labels in `found`; if the run
    worked in one slice, they do so only in that slice.
    """
    kept = [label for label in replacing if label in document.objects]
    if not kept:
        return document.describe_new("Accept", found)
    region = enclosing([found.region, *(document.objects[label].region for label in kept)])
    if plane.axis is not None:
        spans = list(region)
        spans[plane.axis] = slice(plane.index, plane.index + 1)
        region = tuple(spans)
    present, values = document.labels[region], found.over(region)
    used = [int(label) for label in np.unique(found.values) if label]
    added = [label for label in used if label not in kept]
    renumbered = np.arange(max(used) + 1, dtype=np.uint16)
    renumbered[added] = document.unused_labels(len(added))
    is_free = np.isin(present, (0, *kept))
    labels = np.where(is_free, renumbered[values], present)
    change = document.describe("Evolve again", Patch(origin_of(region), labels))
    return change, [int(label) for label in renumbered[used]]
