"""An image with its objects. Every change to them is described, and then committed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

import numpy as np

from core.document.image import Image
from core.document.objects import ObjectInfo, new_object
from core.document.regions import Patch, Region, enclosing, origin_of
from core.errors import InputError

MOST_OBJECTS = 65_535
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


class Document:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.labels = np.zeros(image.shape, np.uint16)
        self.objects: dict[int, ObjectInfo] = {}
        self.source_stamp = ""  # the state of the image's files when they were read
        self.inputs: set[str] = set()  # a fingerprint of each file that the work was read from
        self.revision = 0  # rises with every edit, undo and redo
        self.listeners: list[Callable[[Change], None]] = []
        self.undoable: list[Change] = []
        self.redoable: list[Change] = []

    def mask_of(self, label: int) -> Patch:
        region = self.objects[label].region
        return Patch(origin_of(region), self.labels[region] == label).trimmed()

    def unused_labels(self, count: int) -> list[int]:
        first = max(self.objects, default=0) + 1
        if first + count - 1 <= MOST_OBJECTS:
            return list(range(first, first + count))
        gaps = [label for label in range(1, MOST_OBJECTS + 1) if label not in self.objects]
        if len(gaps) < count:
            raise InputError(f"An image can hold at most {MOST_OBJECTS:,} objects.")
        return gaps[:count]

    def add_objects(self, title: str, found: Patch) -> list[int]:
        """Make each label of a patch a new object, where no object is yet. Returns their labels."""
        present = self.labels[found.region]
        values = found.values * (present == 0)
        used = np.unique(values[values != 0]).astype(int)
        labels = self.unused_labels(len(used))
        renumbered = np.zeros(used.max(initial=0) + 1, np.uint16)
        renumbered[used] = labels
        self.edit(title, Patch(found.origin, present + renumbered[values.astype(np.uint16)]))
        return labels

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
            remains = np.count_nonzero(self.labels[region] == label) > losses[label]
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
        if change.region is not None:
            target = self.labels[change.region]
            differs = np.unpackbits(change.mask, count=target.size).view(bool)
            target[differs.reshape(target.shape)] = change.after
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
