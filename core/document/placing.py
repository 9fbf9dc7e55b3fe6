"""Giving objects new masks, each on a layer. No other object loses a pixel by it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import count
from types import MappingProxyType

import numpy as np

from core.document.change import Change, Delta
from core.document.document import Document
from core.document.gestures import settled_slices
from core.document.objects import ObjectInfo, new_object
from core.imaging.boxes import Patch, Plane, Region, enclosing, union, within


class Sketch:
    """A document's layers as an edit will leave them, over the box that the edit stays in."""

    def __init__(self, document: Document, labels: Iterable[int], masks: Iterable[Patch]) -> None:
        """The edit clears only these objects, and places only their pixels and these masks."""
        regions = [document.objects[n].region for n in labels if n in document.objects]
        regions += [mask.region for mask in masks if mask.values.size]
        self._region = enclosing(regions or [Patch.empty(document.image.ndim).region])
        self._document = document
        self._layers: dict[int, np.ndarray] = {}
        self._touched: dict[int, list[Region]] = defaultdict(list)

    def clear(self, label: int) -> None:
        if info := self._document.objects.get(label):
            part = self._part(info.layer, info.region)
            part[part == label] = 0
            self._touched[info.layer].append(info.region)

    def room_for(self, mask: Patch, first: int) -> int:
        """The first layer, from this one on, in which a mask meets no object."""
        return next(n for n in count(first) if not self._part(n, mask.region)[mask.values].any())

    def place(self, label: int, mask: Patch, layer: int) -> Region | None:
        """On the free pixels. Returns their box, if there are any."""
        is_free = self._part(layer, mask.region) == 0
        free = Patch(mask.origin, np.logical_and(is_free, mask.values, out=is_free)).trimmed()
        if not free.values.size:
            return None
        self._part(layer, free.region)[free.values] = label
        self._touched[layer].append(free.region)
        return free.region

    def deltas(self) -> tuple[Delta, ...]:
        found = []
        for layer, regions in self._touched.items():
            region = enclosing(regions)
            before, after = self._document.layer(layer)[region], self._part(layer, region)
            if (differs := before != after).any():
                pixels = (np.packbits(differs), before[differs], after[differs])
                found.append(Delta(layer, region, *pixels))
        return tuple(found)

    def _part(self, index: int, region: Region) -> np.ndarray:
        if index not in self._layers:
            self._layers[index] = self._document.layer(index)[self._region].copy()
        return self._layers[index][within(region, self._region)]


def with_masks(
    document: Document,
    title: str,
    masks: Mapping[int, Patch],
    infos: Mapping[int, ObjectInfo] = MappingProxyType({}),
    whole: bool = False,
) -> Change:
    """Each object gets its mask, on the layer that it or `infos` names. An empty one deletes it.

    Other objects of that layer keep their pixels, so a mask loses what they hold. To stay `whole`,
    it goes on to the next layer that has room for it. Locked objects stay as they are.
    """
    known = document.objects
    masks = {n: mask for n, mask in masks.items() if not (n in known and known[n].locked)}
    sketch = Sketch(document, masks, masks.values())
    for label in masks:
        sketch.clear(label)
    after: dict[int, ObjectInfo | None] = {}
    for label, mask in masks.items():
        info = infos.get(label) or known.get(label) or new_object(label, ())
        layer = sketch.room_for(mask, info.layer) if whole else info.layer
        if region := sketch.place(label, mask, layer):
            after[label] = document.table.applied(label, replace(info, region=region, layer=layer))
        elif label in known:
            after[label] = None
    deltas = sketch.deltas()
    if not deltas:
        after = {n: info for n, info in after.items() if info != known[n]}
    return Change(title, deltas, {label: known.get(label) for label in after}, after)


def with_addition(document: Document, title: str, mask: Patch, label: int, layer: int) -> Change:
    """An object, which may be a new one, with the free pixels of a mask besides its own."""
    info = replace(document.objects.get(label) or new_object(label, ()), layer=layer)
    return with_masks(
        document, title, {label: union([document.mask_of(label), mask])}, {label: info}
    )


def has_room(document: Document, layer: int, labels: Collection[int]) -> bool:
    """Whether these objects could each lie on a layer, beside all that are there."""
    moving = [n for n in labels if document.layer_for(n, layer) != layer]
    masks = map(document.mask_of, moving)
    return not any(document.layer(layer)[mask.region][mask.values].any() for mask in masks)


def layer_over(document: Document, mask: Patch, label: int, first: int) -> int:
    """The layer for an addition to an object: the first where others hold at most half of it."""

    def is_mostly_free(layer: int) -> bool:
        under = document.layer(layer)[mask.region][mask.values]
        return 2 * np.count_nonzero((under != 0) & (under != label)) <= under.size

    layers = count(document.layer_for(label, first))
    return next(n for n in layers if is_mostly_free(n) and has_room(document, n, [label]))


def layer_for_shape(
    document: Document, drawn: Patch, plane: Plane, label: int, first: int, competes: bool = False
) -> int:
    """The first layer on which a shape is not drawn inside another object.

    It is inside one that holds most of it, and whose own box in that slice is the larger. If it
    `competes` with one that a method found, it may be meant for a leak or a cavity. It is then
    inside only as a lesion is: wholly, and less than half as wide.
    """
    shape = drawn.section(plane).trimmed()

    def is_inside(layer: int) -> bool:
        counts = np.bincount(plane.cut(document.layer(layer))[shape.region][shape.values], None, 1)
        host = int(counts.argmax())
        if host in (0, label) or 2 * counts[host] <= counts.sum():
            return False
        ratio = document.mask_of(host).section(plane).trimmed().values.size / shape.values.size
        info = document.objects[host]
        may_yield = info.is_found and plane not in settled_slices(info.gestures)
        if competes and may_yield and document.editable([host]):
            return bool(counts[host] == counts.sum() and ratio > 2**shape.values.ndim)
        return ratio > 1

    layers = count(document.layer_for(label, first))
    return next(n for n in layers if not is_inside(n) and has_room(document, n, [label]))
