"""One undoable edit of a document, as what differs before and after."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from core.document.objects import ObjectInfo
from core.imaging.boxes import Region, enclosing


@dataclass(frozen=True, eq=False)
class Delta:
    """The pixels of one layer that differ."""

    layer: int
    region: Region
    mask: np.ndarray  # packed bits over the region
    before: np.ndarray
    after: np.ndarray

    def reversed(self) -> "Delta":
        return replace(self, before=self.after, after=self.before)

    def write(self, labels: np.ndarray) -> None:
        """In slabs that stay in the cache. Eight rows or slices fill whole bytes of the mask."""
        target, used = labels[self.region], 0
        area = math.prod(target.shape[1:])
        for start in range(0, len(target), 8):
            slab, bits = target[start : start + 8], self.mask[start // 8 * area :][:area]
            differs = np.unpackbits(bits, count=slab.size).view(bool).reshape(slab.shape)
            count = int(np.count_nonzero(differs))
            slab[differs] = self.after[used : used + count]
            used += count


@dataclass(frozen=True, eq=False)
class Change:
    title: str
    deltas: tuple[Delta, ...] = ()  # in the order in which they are written
    objects_before: Mapping[int, ObjectInfo | None] = field(default_factory=dict)
    objects_after: Mapping[int, ObjectInfo | None] = field(default_factory=dict)
    # The document's attributes that it replaces whole, such as `image`: before and after.
    attributes: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)

    def __str__(self) -> str:
        """Its title, and what it is about."""
        infos = (after or self.objects_before[n] for n, after in self.objects_after.items())
        names = [info.name[:40] for info in infos if info]
        about = ", ".join(names) if len(names) < 4 else f"{len(names):,} objects"
        return self.title.lower() + f" ({about})" * bool(names)

    @property
    def region(self) -> Region | None:
        """None if no pixel changes."""
        return enclosing(delta.region for delta in self.deltas) if self.deltas else None

    @property
    def size(self) -> int:
        size = sum(delta.mask.nbytes + 2 * delta.before.nbytes for delta in self.deltas)
        if "outlining" in self.attributes:
            runs = self.attributes["outlining"]
            before, after = ({*run.held.values(), *run.rivals.values()} for run in runs)
            size += sum(held.nbytes for held in after - before)
        return size + 400 * len(self.objects_after)

    def reversed(self) -> "Change":
        deltas = tuple(delta.reversed() for delta in self.deltas[::-1])
        attributes = {name: (after, before) for name, (before, after) in self.attributes.items()}
        return Change(self.title, deltas, self.objects_after, self.objects_before, attributes)

    def then(self, later: "Change") -> "Change":
        """As one edit with another, which follows it or is about other objects."""
        attributes = dict(self.attributes)
        for name, (before, after) in later.attributes.items():
            attributes[name] = attributes.get(name, (before,))[0], after
        return Change(
            self.title,
            self.deltas + later.deltas,
            {**later.objects_before, **self.objects_before},
            {**self.objects_after, **later.objects_after},
            attributes,
        )

    def setting(self, name: str, before: Any, after: Any) -> "Change":
        """With one of the document's attributes replaced too."""
        return self.then(Change(self.title, attributes={name: (before, after)}))


def as_one(title: str, changes: Iterable[Change]) -> Change:
    return reduce(Change.then, changes, Change(title))
