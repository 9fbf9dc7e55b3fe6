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
