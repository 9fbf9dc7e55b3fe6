"""Linking a document's objects over time, and correcting the links. Each is one undoable edit."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from core.document.document import MAX_OBJECTS, Change, Document
from core.document.objects import ObjectInfo, new_object
from core.errors import InputError, Progress, no_progress
from core.imaging.boxes import Patch, enclosing, origin_of, whole
from core.measurement.lineage import infer_parents
from core.segmentation.tracking import track


def link(
    document: Document, distance: float | None = None, progress: Progress = no_progress
) -> Change:
    """Link every frame's objects afresh. A track takes the class of an object that it holds."""
    if not document.objects:
        raise InputError("There is no object to track yet.")
    if locked := [info.name for info in document.objects.values() if info.locked]:
        raise InputError(f"{locked[0]} is locked. Unlock it first.")
    tracked = track(document.image, document.labels, distance=distance, progress=progress)
    free = np.setdiff1d(np.arange(MAX_OBJECTS + 1, dtype=np.uint16), list(document.table.labels))
    tracked = free[tracked]  # a number of the label table means something else
    sources, infos = np.zeros(int(tracked.max()) + 1, np.uint16), {}
    for new, old in zip(tracked[::-1], document.labels[::-1], strict=True):
        sources[new] = old
    parents = infer_parents(tracked, document.image.aspect[1:])
    for label in np.flatnonzero(sources).tolist():
        source = int(sources[label])
        earlier, plain = document.objects[source], new_object(label, whole(tracked.shape))
        info = replace(earlier, name=plain.name) if earlier.category else plain
        infos[label] = replace(info, parent=parents.get(label, 0))
    return document.describe("Link over time", Patch((0, 0, 0), tracked), infos)


def add_tracks(
    document: Document, title: str, found: Patch, progress: Progress = no_progress
) -> tuple[Change, list[int]]:
    """As `Document.describe_new`, but what continues an object becomes part of it."""
    added, _ = document.describe_new(title, found)
    labels, known = document.labels.copy(), document.objects
    added.write(labels)
    tracked = track(document.image, labels, keep=known.keys(), progress=progress)
    numbers, first = np.arange(int(tracked.max()) + 1, dtype=np.uint16), max(known, default=0) + 1
    numbers[first:] = new = document.unused_labels(len(numbers[first:]))
    tracked, infos = numbers[tracked], {}
    for label, parent in infer_parents(tracked, document.image.aspect[1:]).items():
        if label not in known:
            infos[label] = replace(new_object(label, whole(tracked.shape)), parent=parent)
    return document.describe(title, Patch((0, 0, 0), tracked), infos), new


def cut(document: Document, label: int, frame: int) -> Change:
    """Part a track before this frame. Where it begins, that parts it from its parent."""
    (info,), (first, last) = _unlocked(document, [label]), _span(document, label)
    if frame <= first and info.parent in document.objects:
        return document.describe("Cut track", objects={label: replace(info, parent=0)})
    if not first < frame <= last:
        raise InputError(
            f"Go to the frame where {info.name} goes wrong: {first + 2} to {last + 1}."
        )
    patch, infos = _later_part(document, label, frame, parent=0)
    return document.describe("Cut track", patch, infos)


def join(document: Document, labels: Collection[int]) -> Change:
    """Tracks that follow each other become one. Those that overlap in time make a division."""
    if len(labels) < 2:
        raise InputError("Select the tracks to join: one that ends, and one or two that begin.")
    _unlocked(document, labels)
    spans = {label: _span(document, label) for label in labels}
    head, *rest = sorted(labels, key=spans.__getitem__)
    starts = [spans[label][0] for label in rest]
    if all(
        spans[earlier][1] < start for earlier, start in zip([head, *rest], starts, strict=False)
    ):
        region = enclosing(document.objects[label].region for label in rest)
        values = document.labels[region].copy()
        values[np.isin(values, rest)] = head
        infos = _adopted(document, rest, head)
        return document.describe("Join tracks", Patch(origin_of(region), values), infos)
    infos = {label: replace(document.objects[label], parent=head) for label in rest}
    if spans[head][1] < starts[0]:
        return document.describe("Join tracks", objects=infos)
    if len(rest) > 1 or starts[0] == spans[head][0]:
        raise InputError("These tracks are there at the same time, so they cannot be joined.")
    patch, sister = _later_part(document, head, starts[0], parent=head)
    return document.describe("Join tracks", patch, sister | infos)


def _later_part(
    document: Document, label: int, frame: int, parent: int
) -> tuple[Patch, dict[int, ObjectInfo]]:
    """A track from this frame on as a new object, which takes over its daughters."""
    info, (new,) = document.objects[label], document.unused_labels(1)
    region = (slice(frame, info.region[0].stop), *info.region[1:])
    values = document.labels[region].copy()
    values[values == label] = new
    plain = new_object(new, region)
    later = replace(replace(info, name=plain.name) if info.category else plain, parent=parent)
    return Patch(origin_of(region), values), {new: later, **_adopted(document, [label], new)}


def _adopted(document: Document, parents: Collection[int], heir: int) -> dict[int, ObjectInfo]:
    daughters = {n: info for n, info in document.objects.items() if info.parent in parents}
    return {label: replace(info, parent=heir) for label, info in daughters.items()}


def _span(document: Document, label: int) -> tuple[int, int]:
    frames = document.mask_of(label).region[0]
    return frames.start, frames.stop - 1


def _unlocked(document: Document, labels: Collection[int]) -> list[ObjectInfo]:
    infos = [document.objects[label] for label in labels]
    for info in infos:
        if info.locked:
            raise InputError(f"{info.name} is locked. Unlock it first.")
    return infos
