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
    document: Document,
    distance: float | None = None,
    progress: Progress = no_progress,
    layer: int = 0,
) -> Change:
    """Link a layer's objects afresh, but for the tracks that a person has mended.

    A track takes the class of an object that it holds.
    """
    labels, own = document.layer(layer), document.by_layer(document.objects).get(layer)
    if not own:
        raise InputError("There is no object to track on this layer yet.")
    _unlocked(document, own)
    mended = {label: document.objects[label] for label in own if document.objects[label].is_mended}
    spared = np.isin(labels, list(mended))
    others = np.where(spared, 0, labels)
    tracked = (
        track(document.image, others, distance=distance, progress=progress)
        if others.any()
        else others
    )
    # A number of the label table, or of another layer's object, means something else.
    taken = [*document.table.labels, *document.objects.keys() - set(own), *mended]
    tracked = np.setdiff1d(np.arange(MAX_OBJECTS + 1, dtype=np.uint16), taken)[tracked]
    tracked[spared] = labels[spared]
    sources, infos = np.zeros(int(tracked.max()) + 1, np.uint16), {}
    for new, old in zip(tracked[::-1], labels[::-1], strict=True):
        sources[new] = old
    parents = infer_parents(tracked, document.image.aspect[1:])
    for label in np.flatnonzero(sources).tolist():
        source = int(sources[label])
        earlier, plain = document.objects[source], new_object(label, whole(tracked.shape))
        info = replace(earlier, name=plain.name) if earlier.category else plain
        infos[label] = replace(info, parent=parents.get(label, 0))
    for label, info in mended.items():
        # Its parent is the track that now holds where that parent ended.
        ending = document.mask_of(info.parent if info.parent in own else 0)
        last = tracked[ending.region][-1:][ending.values[-1:]]
        infos[label] = replace(info, parent=int(last[0]) if last.size else 0)
    return document.describe("Link over time", Patch((0, 0, 0), tracked), infos, layer)


def add_tracks(
    document: Document, title: str, found: Patch, progress: Progress = no_progress, layer: int = 0
) -> tuple[Change, list[int]]:
    """As `Document.describe_new`, but what continues an object becomes part of it."""
    added, _ = document.describe_new(title, found, layer)
    labels, known = document.layer(layer).copy(), document.objects
    for delta in added.deltas:
        delta.write(labels)
    tracked = track(document.image, labels, keep=known.keys(), progress=progress)
    numbers, first = np.arange(int(tracked.max()) + 1, dtype=np.uint16), max(known, default=0) + 1
    numbers[first:] = new = document.unused_labels(len(numbers[first:]))
    tracked, infos = numbers[tracked], {}
    for label, parent in infer_parents(tracked, document.image.aspect[1:]).items():
        if label not in known:
            infos[label] = replace(new_object(label, whole(tracked.shape)), parent=parent)
    return document.describe(title, Patch((0, 0, 0), tracked), infos, layer), new


def cut(document: Document, label: int, frame: int) -> Change:
    """Part a track before this frame. Where it begins, that parts it from its parent."""
    (info,), (first, last) = _unlocked(document, [label]), _span(document, label)
    if frame <= first and info.parent in document.objects:
        return _mend(document, "Cut track", None, {label: replace(info, parent=0)}, label)
    if not first < frame <= last:
        raise InputError(
            f"Go to the frame where {info.name} goes wrong: {first + 2} to {last + 1}."
        )
    patch, infos = _later_part(document, label, frame, parent=0)
    return _mend(document, "Cut track", patch, infos, label)


def join(document: Document, labels: Collection[int]) -> Change:
    """Tracks that follow each other become one. Those that overlap in time make a division."""
    if len(labels) < 2:
        raise InputError("Select the tracks to join: one that ends, and one or two that begin.")
    layer, *others = {info.layer for info in _unlocked(document, labels)}
    if others:
        raise InputError("These tracks are on different layers, so they cannot be joined.")
    spans = {label: _span(document, label) for label in labels}
    head, *rest = sorted(labels, key=spans.__getitem__)
    starts = [spans[label][0] for label in rest]
    if all(
        spans[earlier][1] < start for earlier, start in zip([head, *rest], starts, strict=False)
    ):
        region = enclosing(document.objects[label].region for label in rest)
        values = document.layer(layer)[region].copy()
        values[np.isin(values, rest)] = head
        infos = _adopted(document, rest, head)
        return _mend(document, "Join tracks", Patch(origin_of(region), values), infos, head)
    infos = {label: replace(document.objects[label], parent=head) for label in rest}
    if spans[head][1] < starts[0]:
        return _mend(document, "Join tracks", None, infos, head)
    if len(rest) > 1 or starts[0] == spans[head][0]:
        raise InputError("These tracks are there at the same time, so they cannot be joined.")
    patch, sister = _later_part(document, head, starts[0], parent=head)
    return _mend(document, "Join tracks", patch, sister | infos, head)


def _mend(
    document: Document, title: str, patch: Patch | None, infos: dict[int, ObjectInfo], label: int
) -> Change:
    """An edit by hand to a track, and to those in `infos`."""
    own = document.objects[label]
    marked = {n: replace(info, is_mended=True) for n, info in ({label: own} | infos).items()}
    return document.describe(title, patch, marked, own.layer)


def _later_part(
    document: Document, label: int, frame: int, parent: int
) -> tuple[Patch, dict[int, ObjectInfo]]:
    """A track from this frame on as a new object, which takes over its daughters."""
    info, (new,) = document.objects[label], document.unused_labels(1)
    region = (slice(frame, info.region[0].stop), *info.region[1:])
    values = document.layer(info.layer)[region].copy()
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
