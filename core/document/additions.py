"""Edits that add to a document's objects without taking pixels from others."""

from collections.abc import Collection, Mapping

import numpy as np

from core.document.document import Document
from core.errors import InputError
from core.imaging.boxes import Patch, enclosing, origin_of, within


def imported(document: Document, labels: np.ndarray, replace: bool) -> Patch:
    """Labels from a file. They keep their numbers, unless they join objects that use them."""
    found = Patch((0,) * labels.ndim, labels).trimmed()
    if not found.values.size:
        raise InputError("The file holds no object: all its labels are 0.")
    if replace or not document.objects:
        region = enclosing([found.region, *(info.region for info in document.objects.values())])
        return Patch(origin_of(region), labels[region])
    present = document.labels[found.region]
    values = found.values * (present == 0)
    used = np.unique(values[values != 0])
    if not used.size:
        raise InputError("Nothing was added: the open objects cover all of the file's.")
    if not document.objects.keys().isdisjoint(used.tolist()):
        renumbered = np.zeros(int(used[-1]) + 1, np.uint16)
        renumbered[used] = document.unused_labels(len(used))
        values = renumbered[values]
    return Patch(found.origin, present + values)


def extended(
    document: Document, masks: Mapping[int, Patch], absorbed: Collection[int] = ()
) -> Patch:
    """Objects grown to their masks, over free pixels and those of the `absorbed` objects."""
    region = enclosing(mask.region for mask in masks.values())
    labels = document.labels[region].copy()
    for label, mask in masks.items():
        part = labels[within(mask.region, region)]
        part[mask.values & np.isin(part, (0, *absorbed))] = label
    return Patch(origin_of(region), labels)
