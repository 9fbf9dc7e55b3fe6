"""A copy of a document's labels, kept in blocks so that only what was edited is copied again."""

import threading
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from core.document.document import Change, Document
from core.imaging.boxes import Patch, Region, whole

_BLOCK_SHAPES = {2: (512, 512), 3: (32, 128, 128)}
Corner = tuple[int, ...]


class LabelBlocks:
    """Blocks are never written to. An edit replaces those that it touches."""

    def __init__(self, document: Document) -> None:
        self._labels = document.labels
        self._shape = _BLOCK_SHAPES[document.labels.ndim]
        self._blocks: dict[Corner, Patch] = {}
        self._stale: set[Corner] = set()
        self._lock = threading.Lock()
        if document.objects:
            self._mark(whole(document.labels.shape))
        document.listeners.append(self._note)

    @property
    def is_far_behind(self) -> bool:
        """Whether catching up would be felt on the window's thread."""
        return len(self._stale) > 16

    def catch_up(self) -> None:
        """Any thread may do this. A block that an edit tears is marked again when the edit ends."""
        while self._copy_one():
            pass

    def patches(self) -> list[Patch]:
        """The labels as they stand. Call it on the thread that edits."""
        self.catch_up()
        return [self._blocks[corner] for corner in sorted(self._blocks)]

    def _copy_one(self) -> bool:
        with self._lock:
            if not self._stale:
                return False
            corner = self._stale.pop()
            region = tuple(slice(at, at + n) for at, n in zip(corner, self._shape, strict=True))
            values = self._labels[region]
            if largest := values.max():
                copy = values.astype(np.uint8 if largest < 256 else np.uint16)
                used = Patch(corner, copy).trimmed()
                self._blocks[corner] = Patch(used.origin, used.values.copy())
            else:
                self._blocks.pop(corner, None)
            return True

    def _note(self, change: Change) -> None:
        if change.region is not None:
            self._mark(change.region)

    def _mark(self, region: Region) -> None:
        spans = zip(region, self._shape, self._labels.shape, strict=True)
        starts = [range(s.start // n * n, min(s.stop, size), n) for s, n, size in spans]
        self._stale.update(list(product(*starts)))


_KEPT: WeakKeyDictionary[Document, LabelBlocks] = WeakKeyDictionary()


def blocks_of(document: Document) -> LabelBlocks:
    if document not in _KEPT:
        _KEPT[document] = LabelBlocks(document)
    return _KEPT[document]
