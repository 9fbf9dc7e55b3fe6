"""Turning a contour's labels into a document's objects."""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType

import numpy as np

from core.document.document import Change, Document
from core.errors import InputError
from core.imaging.boxes import Patch, Plane, enclosing, origin_of


def acceptance(
    document: Document,
    found: Patch,
    replacing: Sequence[int],
    plane: Plane,
    targets: Mapping[int, int] = MappingProxyType({}),
    over: Collection[int] = (),
) -> tuple[Change, list[int]]:
    """One edit to commit, and the labels of the objects that it makes or changes.

    The objects in `replacing` take their new outlines from the same labels in `found`; if the run
    worked in one slice, they do so only in that slice. Other labels of `found` join the label that
    `targets` gives them, or become new objects. Only the objects in `over` lose pixels to them.
    """
    kept = [label for label in replacing if label in document.objects]
    if not (kept or targets or over):
        return document.describe_new("Accept", found)
    for number in set(targets.values()) & document.objects.keys():
        if not document.editable([number]):
            raise InputError(f"{document.objects[number].name} is locked or hidden.")
    region = enclosing([found.region, *(document.objects[label].region for label in kept)])
    if plane.axis is not None:
        spans = list(region)
        spans[plane.axis] = slice(plane.index, plane.index + 1)
        region = tuple(spans)
    present, values = document.labels[region], found.over(region)
    used = [int(label) for label in np.unique(found.values) if label]
    joining = [label for label in used if label not in kept and label in targets]
    added = [label for label in used if label not in kept and label not in targets]
    renumbered = np.arange(max(used) + 1, dtype=np.uint16)
    renumbered[joining] = [targets[label] for label in joining]
    # A proposal's number may belong to no object or label yet.
    coming = set(targets.values()) - document.objects.keys() - document.table.labels.keys()
    free = [n for n in document.unused_labels(len(added) + len(coming)) if n not in coming]
    renumbered[added] = free[: len(added)]
    is_taken = np.isin(present, (0, *kept)) | (np.isin(present, list(over)) & (values != 0))
    labels = np.where(is_taken, renumbered[values], present)
    change = document.describe(
        "Evolve again" if kept else "Accept", Patch(origin_of(region), labels)
    )
    return change, list(dict.fromkeys(renumbered[used].tolist()))
