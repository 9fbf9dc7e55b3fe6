"""Edits that add to a document's objects without taking pixels from others."""

from collections.abc import Collection, Mapping

import numpy as np

from core.document.document import Document
from core.imaging.boxes import Patch, enclosing, origin_of, within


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


def reshaped(document: Document, label: int, mask: Patch, absorbed: Collection[int]) -> Patch:
    """One object with a new mask, in place of all that the `absorbed` objects covered."""
    region = enclosing([mask.region, *(document.objects[n].region for n in absorbed)])
    labels = document.labels[region] * ~np.isin(document.labels[region], list(absorbed))
    labels[mask.over(region) & (labels == 0)] = label
    return Patch(origin_of(region), labels)


def others_than(document: Document, labels: Collection[int]) -> np.ndarray | None:
    """The label image without these objects, or None if there are no others."""
    if document.objects.keys() <= set(labels):
        return None
    others = document.labels.copy()
    for label in labels:
        part = others[document.objects[label].region]
        part[part == label] = 0
    return others
