"""Turning a contour's labels into a document's objects."""

from collections.abc import Sequence

import numpy as np

from core.document.document import Document
from core.document.regions import Patch, Plane, enclosing, origin_of


def accept(document: Document, found: Patch, replacing: Sequence[int], plane: Plane) -> list[int]:
    """One undoable edit. Returns the labels of the objects that it made or changed.

    The objects in `replacing` take their new outlines from the same labels in `found`; if the run
    worked in one slice, they do so only in that slice.
    """
    kept = [label for label in replacing if label in document.objects]
    if not kept:
        return document.add_objects("Accept", found)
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
    document.edit("Evolve again", Patch(origin_of(region), labels))
    return [int(label) for label in renumbered[used]]
