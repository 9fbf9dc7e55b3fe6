"""A copy of a document's labels, kept in blocks so that only what was edited is copied again."""

import threading
from collections.abc import Sequence
from itertools import product
from weakref import WeakKeyDictionary, ref

import numpy as np

from core.document.document import Change, Document
from core.imaging.boxes import Patch, Region, enclosing

_BLOCK_SHAPES = {2: (512, 512), 3: (32, 128, 128)}
Corner = tuple[int, ...]  # a layer, and then a block's first pixel


class LabelBlocks:
    """Blocks are never written to. An edit replaces those that it touches."""

    def __init__(self, document: Document) -> None:
        self._layers: dict[int, np.ndarray] = {}
        self._document = ref(document)
        self._shape = _BLOCK_SHAPES[document.image.ndim]
        self._blocks: dict[Corner, Patch] = {}
        self._stale: set[Corner] = set()
        self._lock = threading.Lock()
        for layer, labels in document.by_layer(document.objects).items():
            self._mark(layer, enclosing(document.objects[label].region for label in labels))
        document.listeners.append(self._note)

    def take(self, stored: Sequence[tuple[int, Patch]]) -> None:
        """The blocks that the document has just been read from, which then need no copying."""
        blocks = {}
        for layer, block in stored:
            corner = tuple(at // n * n for at, n in zip(block.origin, self._shape, strict=True))
            if all(
                s.stop <= at + n for s, at, n in zip(block.region, corner, self._shape, strict=True)
            ):
                blocks[layer, *corner] = block
        if len(blocks) == len(stored):
            self._blocks, self._stale = blocks, set()

    @property
    def is_far_behind(self) -> bool:
        """Whether catching up would be felt on the window's thread."""
        return len(self._stale) > 16

    def catch_up(self) -> None:
        """Any thread may do this. A block that an edit tears is marked again when the edit ends."""
        while self._copy_one():
            pass

    def patches(self) -> list[tuple[int, Patch]]:
        """The labels as they stand, each block with its layer. Call it on the thread that edits."""
        self.catch_up()
        return [(corner[0], self._blocks[corner]) for corner in sorted(self._blocks)]

    def _copy_one(self) -> bool:
        with self._lock:
            if not self._stale:
                return False
            corner = self._stale.pop()
            layer, *origin = corner
            region = tuple(slice(at, at + n) for at, n in zip(origin, self._shape, strict=True))
            values = self._layers[layer][region]
            if largest := values.max():
                copy = values.astype(np.uint8 if largest < 256 else np.uint16)
                used = Patch(tuple(origin), copy).trimmed()
                self._blocks[corner] = Patch(used.origin, used.values.copy())
            else:
                self._blocks.pop(corner, None)
            return True

    def _note(self, change: Change) -> None:
        for delta in change.deltas:
            self._mark(delta.layer, delta.region)

    def _mark(self, layer: int, region: Region) -> None:
        document = self._document()
        assert document is not None
        self._layers[layer] = document.layer(layer)
        spans = zip(region, self._shape, document.image.shape, strict=True)
        starts = [range(s.start // n * n, min(s.stop, size), n) for s, n, size in spans]
        self._stale.update(list(product([layer], *starts)))


_KEPT: WeakKeyDictionary[Document, LabelBlocks] = WeakKeyDictionary()


def blocks_of(document: Document) -> LabelBlocks:
    if document not in _KEPT:
        _KEPT[document] = LabelBlocks(document)
    return _KEPT[document]
