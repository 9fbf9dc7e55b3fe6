"""Edits to the connected pieces of objects. With a `plane`, only that slice changes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from core.document.change import Change, as_one
from core.document.document import Document
from core.document.objects import ObjectInfo, new_object
from core.errors import Progress, no_progress
from core.imaging.boxes import Patch, Plane, enclosing, origin_of, within
from core.imaging.pieces import ranked_pieces


def keep_largest(
    document: Document,
    labels: Iterable[int],
    plane: Plane = Plane(),
    progress: Progress = no_progress,
) -> Change:
    found = list(_pieces(document, labels, plane, progress))
    return _painted(document, "Keep largest piece", found, {})


def split(
    document: Document,
    labels: Iterable[int],
    plane: Plane = Plane(),
    progress: Progress = no_progress,
) -> Change:
    """The largest piece keeps the object's label, and the others its class."""
    found = list(_pieces(document, labels, plane, progress))
    parents = [document.objects[label] for label, _, count in found for _ in range(count - 1)]
    infos = {}
    for label, parent in zip(document.unused_labels(len(parents)), parents, strict=True):
        fresh = new_object(label, parent.region)
        colour = parent.colour if parent.category else fresh.colour
        infos[label] = replace(fresh, category=parent.category, colour=colour)
    return _painted(document, "Split into pieces", found, infos)


def _pieces(
    document: Document, labels: Iterable[int], plane: Plane, progress: Progress
) -> Iterator[tuple[int, Patch, int]]:
    """Each object that has several: its label, its pieces ranked by size, and their count."""
    chosen = document.editable(labels)
    for done, label in enumerate(chosen):
        progress(done / len(chosen))
        mask = document.mask_of(label).section(plane)
        if mask.values.any():
            ranks, count = ranked_pieces(mask.values)
            if count > 1:
                yield label, Patch(mask.origin, ranks).lifted(plane), count


def _painted(
    document: Document, title: str, found: list[tuple[int, Patch, int]], new: dict[int, ObjectInfo]
) -> Change:
    """All but the largest pieces become the next of the `new` objects, or go if there are none."""
    labels, pieces, changes = iter(new), {}, []
    for label, ranks, count in found:
        by_rank = np.array([0, 0, *(next(labels, 0) for _ in range(count - 1))], np.uint16)
        pieces[label] = ranks, by_rank
    for layer, group in document.by_layer(pieces).items():
        region = enclosing(pieces[label][0].region for label in group)
        values = document.layer(layer)[region].copy()
        for ranks, by_rank in map(pieces.__getitem__, group):
            lesser = ranks.values > 1
            values[within(ranks.region, region)][lesser] = by_rank[ranks.values[lesser]]
        changes.append(document.describe(title, Patch(origin_of(region), values), new, layer))
    return as_one(title, changes)
