"""An image with its objects. Every change to them is described, and then committed."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from types import MappingProxyType
from typing import Any
from weakref import WeakSet

import numpy as np

from core.document.label_table import LabelTable
from core.document.objects import ObjectInfo, new_object
from core.errors import InputError
from core.imaging.boxes import Patch, Region, enclosing, origin_of, shape_of
from core.imaging.image import Image
from core.imaging.labels import MAX_OBJECTS

UNDO_BUDGET = 256 * 2**20


@dataclass(frozen=True, eq=False)
class Change:
    """One undoable edit: the pixels that differ, and the objects that do, before and after."""

    title: str
    region: Region | None
    mask: np.ndarray  # packed bits over the region
    before: np.ndarray
    after: np.ndarray
    objects_before: Mapping[int, ObjectInfo | None]
    objects_after: Mapping[int, ObjectInfo | None]
    # The document's attributes that it replaces whole, such as `image`: before and after.
    attributes: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.mask.nbytes + 2 * self.before.nbytes + 400 * len(self.objects_after)

    def reversed(self) -> "Change":
        pixels = (self.mask, self.after, self.before)
        objects = (self.objects_after, self.objects_before)
        attributes = {name: (after, before) for name, (before, after) in self.attributes.items()}
        return Change(self.title, self.region, *pixels, *objects, attributes)

    def write(self, labels: np.ndarray) -> None:
        """In slabs that stay in the cache. Eight rows or slices fill whole bytes of the mask."""
        if self.region is None:
            return
        target, used = labels[self.region], 0
        area = math.prod(target.shape[1:])
        for start in range(0, len(target), 8):
            slab, bits = target[start : start + 8], self.mask[start // 8 * area :][:area]
            differs = np.unpackbits(bits, count=slab.size).view(bool).reshape(slab.shape)
            count = int(np.count_nonzero(differs))
            slab[differs] = self.after[used : used + count]
            used += count


class Document:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.labels = np.zeros(image.shape, np.uint16)
        self.objects: dict[int, ObjectInfo] = {}
        self.table = LabelTable()
        self.source_stamp = ""  # the state of the image's files when they were read
        self.inputs: set[str] = set()  # a fingerprint of each file that the work was read from
        self.revision = 0  # rises with every edit, undo and redo
        self.listeners: list[Callable[[Change], None]] = []
        self.undoable: list[Change] = []
        self.redoable: list[Change] = []
        self._snapshots: WeakSet[Snapshot] = WeakSet()

    def snapshot(self) -> "Document":
        """The document as it is now, for another thread to read. Taking one copies no pixels."""
        snapshot = Snapshot(self)
        self._snapshots.add(snapshot)
        return snapshot

    def extent(self, labels: Iterable[int]) -> int:
        """The pixels in the boxes of some objects: a measure of the work of editing them."""
        return sum(math.prod(shape_of(self.objects[n].region)) for n in labels if n in self.objects)

    def mask_of(self, label: int) -> Patch:
        region = self.objects[label].region
        return Patch(origin_of(region), self.labels[region] == label).trimmed()

    def unused_labels(self, count: int) -> list[int]:
        """Numbers for new, unnamed objects. Those of the label table are kept for it."""
        used = self.objects.keys() | self.table.labels.keys()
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

    def describe_new(self, title: str, found: Patch) -> tuple[Change, list[int]]:
        """What `add_objects` would change, and the labels that it would give."""
        present = self.labels[found.region]
        values = found.values * (present == 0)
        used = np.unique(values[values != 0]).astype(int)
        labels = self.unused_labels(len(used))
        renumbered = np.zeros(used.max(initial=0) + 1, np.uint16)
        renumbered[used] = labels
        added = Patch(found.origin, present + renumbered[values.astype(np.uint16)])
        return self.describe(title, added), labels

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
        """Replace the labels in a patch's box, and what is known of some objects, as one step.

        Objects appear with their first pixel and go with their last. Locked ones keep their pixels.
        """
        self.commit(self.describe(title, labels, objects))

    def set_attributes(self, title: str, **values: Any) -> None:
        """Replace attributes, such as `image` by one of another pixel size, as one step."""
        pairs = {name: (getattr(self, name), value) for name, value in values.items()}
        changed = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
        self.commit(replace(self.describe(title), attributes=changed))

    def commit(self, change: Change) -> None:
        """Make an edit that was described since the last one."""
        if not change.objects_after and not change.attributes:
            return
        self.undoable.append(change)
        self.redoable.clear()
        while len(self.undoable) > 1 and sum(c.size for c in self.undoable) > UNDO_BUDGET:
            del self.undoable[0]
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
    ) -> Change:
        """What `edit` would change. This is the slow part, and it may run on another thread."""
        infos: dict[int, ObjectInfo | None] = {}
        for label in objects.keys() & self.objects.keys():
            info = replace(objects[label], region=self.objects[label].region)
            info = self.table.applied(label, info)
            if info != self.objects[label]:
                infos[label] = info
        region, differs = None, np.zeros(0, bool)
        before = after = np.zeros(0, np.uint16)
        if labels is not None:
            region, present = labels.region, self.labels[labels.region]
            differs = present != labels.values
            before, after = present[differs], labels.values[differs].astype(np.uint16)
            if locked := [label for label, info in self.objects.items() if info.locked]:
                allowed = ~np.isin(before, locked) & ~np.isin(after, locked)
                differs[differs.copy()] = allowed
                before, after = before[allowed], after[allowed]
            for label, box in self._regions_after(labels, differs, before).items():
                info = objects.get(label) or self.objects.get(label) or new_object(label, region)
                info = self.table.applied(label, info)
                infos[label] = None if box is None else replace(info, region=box)
        earlier = {label: self.objects.get(label) for label in infos}
        return Change(title, region, np.packbits(differs), before, after, earlier, infos)

    def _regions_after(
        self, labels: Patch, differs: np.ndarray, lost: np.ndarray
    ) -> dict[int, Region | None]:
        """The box of each object that gains or loses pixels; None for one that loses them all."""
        from scipy.ndimage import find_objects

        regions: dict[int, Region | None] = {}
        losses = np.bincount(lost)
        for label in (np.flatnonzero(losses[1:]) + 1).tolist():
            region = self.objects[label].region
            # A slice at a time, so that a small loss from a large object is soon settled.
            slices = self.labels[region] if len(region) == 3 else [self.labels[region]]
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
        change.write(self.labels)
        for label, info in change.objects_after.items():
            if info is None:
                del self.objects[label]
            else:
                self.objects[label] = info
        for name, (_, value) in change.attributes.items():
            setattr(self, name, value)
        self.revision += 1
        for listener in list(self.listeners):
            listener(change)


class Snapshot(Document):
    """Its labels are copied by the first to read them, with any later edits taken back."""

    def __init__(self, document: Document) -> None:
        vars(self).update(vars(document))
        self._live = vars(self).pop("labels")
        self.objects = dict(document.objects)
        self.listeners, self.undoable, self.redoable = [], [], []
        self._snapshots = WeakSet()
        self.later: list[Change] = []

    @cached_property
    def labels(self) -> np.ndarray:  # type: ignore[override]
        labels = np.zeros(self._live.shape, self._live.dtype)
        if self.objects:
            region = enclosing(info.region for info in self.objects.values())
            labels[region] = self._live[region]
        # An edit is listed before it is written, so one that tore the copy is among these.
        for change in self.later[::-1]:
            change.reversed().write(labels)
        return labels
