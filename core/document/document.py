"""An image with its objects. Every change to them is described, and then committed."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import accumulate
from types import MappingProxyType
from typing import Any
from weakref import WeakSet

import numpy as np

from core.document.change import Change, Delta
from core.document.label_table import LabelTable
from core.document.objects import ObjectInfo, new_object
from core.document.outlining import Outlining
from core.errors import InputError
from core.imaging.boxes import Patch, Region, enclosing, origin_of, shape_of
from core.imaging.image import Image
from core.imaging.labels import MAX_OBJECTS
from core.imaging.layers import blank_layer, flattened

UNDO_BUDGET = 256 * 2**20


class Document:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.objects: dict[int, ObjectInfo] = {}
        self.table = LabelTable()
        self.outlining = Outlining()
        self.source_stamp = ""  # the state of the image's files when they were read
        self.mask_stamp = ""  # in a study, the content of the mask that the work began from
        self.inputs: set[str] = set()  # a fingerprint of each file that the work was read from
        self.revision = 0  # rises with every edit, undo and redo
        self.listeners: list[Callable[[Change], None]] = []
        self.undoable: list[Change] = []
        self.redoable: list[Change] = []
        self._layers: dict[int, np.ndarray] = {}
        self._snapshots: WeakSet[Snapshot] = WeakSet()

    def layer(self, index: int) -> np.ndarray:
        """The label image of one layer."""
        if index not in self._layers:
            self._layers.setdefault(index, blank_layer(self.image.shape))
        return self._layers[index]

    @property
    def layer_count(self) -> int:
        return 1 + max((info.layer for info in self.objects.values()), default=0)

    @property
    def layers(self) -> list[np.ndarray]:
        return [self.layer(index) for index in range(self.layer_count)]

    @property
    def labels(self) -> np.ndarray:
        """All objects as one label image. Where they overlap, the smaller lies on top."""
        return flattened(self.layers)

    def snapshot(self) -> "Document":
        """The document as it is now, for another thread to read. Taking one copies no pixels."""
        snapshot = Snapshot(self)
        self._snapshots.add(snapshot)
        return snapshot

    def take_objects(self, other: "Document") -> None:
        """Those of a document on the same grid, which is not used again."""
        self._layers, self.objects = other._layers, other.objects

    def extent(self, labels: Iterable[int]) -> int:
        """The pixels in the boxes of some objects: a measure of the work of editing them."""
        return sum(math.prod(shape_of(self.objects[n].region)) for n in labels if n in self.objects)

    def mask_of(self, label: int) -> Patch:
        """Empty if there is no such object."""
        if (info := self.objects.get(label)) is None:
            return Patch.empty(self.image.ndim)
        return Patch(origin_of(info.region), self.layer(info.layer)[info.region] == label).trimmed()

    def objects_at(self, point: Iterable[float]) -> list[int]:
        """The visible objects at a point, the smallest first."""
        pixel = tuple(round(float(at)) for at in point)
        if not all(0 <= at < size for at, size in zip(pixel, self.image.shape, strict=True)):
            return []
        labels = (int(layer[pixel]) for layer in list(self._layers.values()))
        visible = (label for label in labels if label and self.objects[label].visible)
        return sorted(visible, key=lambda label: self.extent([label]))

    def by_layer(self, labels: Iterable[int]) -> dict[int, list[int]]:
        groups = defaultdict(list)
        for label in labels:
            groups[self.objects[label].layer].append(label)
        return dict(groups)

    def layer_for(self, label: int, default: int) -> int:
        return self.objects[label].layer if label in self.objects else default

    def obstacles(self, layer: int, but: Iterable[int]) -> np.ndarray | None:
        """Where the other objects of a layer are, or None if there are none."""
        own = self.objects.keys() & set(but)
        others = [i.region for n, i in self.objects.items() if i.layer == layer and n not in own]
        if not others:
            return None
        taken, region = np.zeros(self.image.shape, bool), enclosing(others)
        is_other = np.ones(MAX_OBJECTS + 1, bool)
        is_other[[0, *own]] = False
        taken[region] = is_other[self.layer(layer)[region]]
        return taken

    def unused_labels(self, count: int) -> list[int]:
        """Numbers for new, unnamed objects. Those of the label table are kept for it."""
        used = {*self.objects, *self.table.labels, *self.outlining.held, *self.outlining.rivals}
        first = max(used, default=0) + 1
        if first + count - 1 <= MAX_OBJECTS:
            return list(range(first, first + count))
        gaps = [label for label in range(1, MAX_OBJECTS + 1) if label not in used]
        if len(gaps) < count:
            raise InputError(f"An image can hold at most {MAX_OBJECTS:,} objects.")
        return gaps[:count]

    def add_objects(self, title: str, found: Patch) -> list[int]:
        """Make each label of a patch a new object, where no object is yet. Returns their labels."""
        change, labels = self.describe_new(title, found)
        self.commit(change)
        return labels

    def describe_new(self, title: str, found: Patch, layer: int = 0) -> tuple[Change, list[int]]:
        """What `add_objects` would change, and the labels that it would give."""
        present = self.layer(layer)[found.region]
        values = found.values * (present == 0)
        used = np.unique(values[values != 0]).astype(int)
        labels = self.unused_labels(len(used))
        renumbered = np.zeros(used.max(initial=0) + 1, np.uint16)
        renumbered[used] = labels
        added = Patch(found.origin, present + renumbered[values.astype(np.uint16)])
        return self.describe(title, added, layer=layer), labels

    def editable(self, labels: Iterable[int]) -> list[int]:
        """Those of some labels whose pixels a tool may change: the objects in view and unlocked."""
        known = sorted(self.objects.keys() & set(labels))
        return [n for n in known if self.objects[n].visible and not self.objects[n].locked]

    def edit(
        self,
        title: str,
        labels: Patch | None = None,
        objects: Mapping[int, ObjectInfo] = MappingProxyType({}),
    ) -> None:
        """Replace the first layer in a patch's box, and what is known of some objects, as one step.

        Objects appear with their first pixel and go with their last. Locked ones keep their pixels.
        """
        self.commit(self.describe(title, labels, objects))

    def set_attributes(self, title: str, **values: Any) -> None:
        """Replace attributes, such as `image` by one of another pixel size, as one step."""
        pairs = {name: (getattr(self, name), value) for name, value in values.items()}
        changed = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
        self.commit(Change(title, attributes=changed))

    def commit(self, change: Change) -> None:
        """Make an edit that was described since the last one."""
        if not change.objects_after and not change.attributes:
            return
        self.undoable.append(change)
        self.redoable.clear()
        while len(self.undoable) > 1 and sum(c.size for c in self.undoable) > UNDO_BUDGET:
            del self.undoable[0]
        self._apply(change)

    def amend(self, change: Change) -> None:
        """Make an edit that is undone together with the last one."""
        self.undoable[-1] = self.undoable[-1].then(change)
        self.redoable.clear()
        self._apply(change)

    def derive(self, change: Change) -> None:
        """Bring facts that follow from the objects up to date. That is no step to undo."""
        if change.objects_after:
            self._apply(change)

    def undo(self) -> None:
        if self.undoable:
            self.redoable.append(self.undoable.pop())
            self._apply(self.redoable[-1].reversed())

    def redo(self) -> None:
        if self.redoable:
            self.undoable.append(self.redoable.pop())
            self._apply(self.undoable[-1])

    def describe(
        self,
        title: str,
        labels: Patch | None = None,
        objects: Mapping[int, ObjectInfo] = MappingProxyType({}),
        layer: int = 0,
    ) -> Change:
        """What `edit` would change. This is the slow part, and it may run on another thread."""
        infos: dict[int, ObjectInfo | None] = {}
        for label in objects.keys() & self.objects.keys():
            known = self.objects[label]
            info = replace(objects[label], region=known.region, layer=known.layer)
            info = self.table.applied(label, info)
            if info != known:
                infos[label] = info
        deltas = []
        if labels is not None:
            region, present = labels.region, self.layer(layer)[labels.region]
            differs = present != labels.values
            before, after = present[differs], labels.values[differs].astype(np.uint16)
            if locked := [label for label, info in self.objects.items() if info.locked]:
                allowed = ~np.isin(before, locked) & ~np.isin(after, locked)
                differs[differs.copy()] = allowed
                before, after = before[allowed], after[allowed]
            for label, box in self._regions_after(labels, differs, before, layer).items():
                info = objects.get(label) or self.objects.get(label) or new_object(label, region)
                info = self.table.applied(label, info)
                infos[label] = None if box is None else replace(info, region=box, layer=layer)
            if before.size:
                deltas.append(Delta(layer, region, np.packbits(differs), before, after))
        earlier = {label: self.objects.get(label) for label in infos}
        return Change(title, tuple(deltas), earlier, infos)

    def _regions_after(
        self, labels: Patch, differs: np.ndarray, lost: np.ndarray, layer: int
    ) -> dict[int, Region | None]:
        """The box of each object that gains or loses pixels; None for one that loses them all."""
        from scipy.ndimage import find_objects

        regions: dict[int, Region | None] = {}
        losses = np.bincount(lost)
        for label in (np.flatnonzero(losses[1:]) + 1).tolist():
            region = self.objects[label].region
            # A slice at a time, so that a small loss from a large object is soon settled.
            part = self.layer(layer)[region]
            slices = part if len(region) == 3 else [part]
            counts = accumulate(np.count_nonzero(each == label) for each in slices)
            remains = any(count > losses[label] for count in counts)
            regions[label] = region if remains else None
        gains = find_objects(labels.values.astype(np.uint16) * differs) if lost.size else []
        for label, local in enumerate(gains, 1):
            if local is not None:
                pairs = zip(local, labels.origin, strict=True)
                box = tuple(slice(span.start + start, span.stop + start) for span, start in pairs)
                known = self.objects.get(label)
                regions[label] = box if known is None else enclosing([box, known.region])
        return regions

    def _apply(self, change: Change) -> None:
        for snapshot in self._snapshots:
            snapshot.later.append(change)
        for delta in change.deltas:
            delta.write(self.layer(delta.layer))
        for label, info in change.objects_after.items():
            if info is None:
                self.objects.pop(label, None)
            else:
                self.objects[label] = info
        if change.deltas or change.attributes.keys() & {"table", "image"}:
            self.outlining = Outlining()  # its run knows nothing of this edit
        for name, (_, value) in change.attributes.items():
            setattr(self, name, value)
        self.revision += 1
        for listener in list(self.listeners):
            listener(change)


class Snapshot(Document):
    """A layer is copied by the first to read it, with any later edits taken back."""

    def __init__(self, document: Document) -> None:
        vars(self).update(vars(document))
        self._live, self._layers = document._layers, {}
        self.objects = dict(document.objects)
        self.listeners, self.undoable, self.redoable = [], [], []
        self._snapshots = WeakSet()
        self.later: list[Change] = []

    def layer(self, index: int) -> np.ndarray:
        if index not in self._layers:
            self._layers[index] = self._copy(index)
        return self._layers[index]

    def _copy(self, index: int) -> np.ndarray:
        if index not in self._live:
            return blank_layer(self.image.shape)
        labels = np.zeros(self.image.shape, np.uint16)
        if regions := [info.region for info in self.objects.values() if info.layer == index]:
            region = enclosing(regions)
            labels[region] = self._live[index][region]
        # An edit is listed before it is written, so one that tore the copy is among these.
        for change in self.later[::-1]:
            for delta in change.reversed().deltas:
                if delta.layer == index:
                    delta.write(labels)
        return labels
