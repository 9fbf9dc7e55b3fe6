"""Edits to the connected pieces of objects. With a `plane`, only that slice changes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from core.document.document import Change, Document
from core.document.objects import new_object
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
    return document.describe("Keep largest piece", _painted(document, found, iter(())))


def split(
    document: Document,
    labels: Iterable[int],
    plane: Plane = Plane(),
    progress: Progress = no_progress,
) -> Change:
    """The largest piece keeps the object's label, and the others its class."""
    found = list(_pieces(document, labels, plane, progress))
    parents = [document.objects[label] for label, _, count in found for _ in range(count - 1)]
    unused, infos = document.unused_labels(len(parents)), {}
    for label, parent in zip(unused, parents, strict=True):
        fresh = new_object(label, parent.region)
        colour = parent.colour if parent.category else fresh.colour
        infos[label] = replace(fresh, category=parent.category, colour=colour)
    return document.describe("Split into pieces", _painted(document, found, iter(unused)), infos)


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
    document: Document, found: list[tuple[int, Patch, int]], labels: Iterator[int]
) -> Patch | None:
    """All but the largest pieces take the next of `labels`, or 0 once those run out."""
    if not found:
        return None
    region = enclosing(ranks.region for _, ranks, _ in found)
    values = document.labels[region].copy()
    for _, ranks, count in found:
        by_rank = np.array([0, 0, *(next(labels, 0) for _ in range(count - 1))], np.uint16)
        lesser = ranks.values > 1
        values[within(ranks.region, region)][lesser] = by_rank[ranks.values[lesser]]
    return Patch(origin_of(region), values)
