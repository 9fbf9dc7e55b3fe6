"""Edits that bring a document's numbers, names and colours in line with a label table."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from core.document.document import Change, Document
from core.document.label_table import Label, LabelTable
from core.document.objects import ObjectInfo, default_name, new_object
from core.document.placing import Sketch, with_masks
from core.errors import InputError
from core.imaging.boxes import Patch, enclosing, union
from core.imaging.labels import MAX_OBJECTS
from core.imaging.layers import Layers, as_layers
from core.imaging.meshes import objects_in

TABLE_EDIT = "Change labels"
WHITE = 255  # the object of a black and white mask


def with_table(
    document: Document,
    table: LabelTable,
    title: str = TABLE_EDIT,
    assigned: Mapping[int, int] | None = None,
) -> Change:
    """Each object moves to its label's number, and unnamed ones move out of the labels' way.

    `assigned` gives some objects a label outright. Locked objects move too: their shapes stay.
    """
    return _change_to(document, _remembering(document, table), title, assigned)


def _remembering(document: Document, table: LabelTable) -> LabelTable:
    """A label that leaves a number where it was in use is still what masks mean by that number.

    One that was just added is not, so that it can be given the number that the masks have for it.
    """
    earlier = document.table.labels
    moved = {n: new for n, label in earlier.items() if (new := table.successor(label)) != n}
    used = {
        n: earlier[n]
        for n, new in moved.items()
        if new in earlier or (n in document.objects and (new or earlier[n].name != f"Label {n}"))
    }
    return table.remembering(used)


def _change_to(
    document: Document, table: LabelTable, title: str, assigned: Mapping[int, int] | None = None
) -> Change:
    listed = _listed(document, table, assigned)
    numbers = _numbers(listed, table, document.objects.keys())
    after: dict[int, ObjectInfo | None] = dict.fromkeys(document.objects)
    for old, new in sorted(numbers.items(), key=lambda pair: pair[0] != pair[1]):
        info = document.objects[old]
        if (joined := after.get(new)) is not None:
            region = enclosing([joined.region, info.region])
            gestures, is_found = joined.gestures + info.gestures, joined.is_found and info.is_found
            info = replace(joined, region=region, gestures=gestures, is_found=is_found)
        elif new != old and info.name == default_name(old):
            fresh = new_object(new, ())
            is_plain = info.colour == new_object(old, ()).colour
            info = replace(info, name=fresh.name, colour=fresh.colour if is_plain else info.colour)
        if not listed[old] and info.identity == "number" and new != old:
            info = replace(info, identity="")
        info = replace(info, parent=numbers.get(info.parent, info.parent))
        colour = table.classes.get(info.category, info.colour)
        is_new_colour = colour != document.table.classes.get(info.category)
        after[new] = table.applied(new, replace(info, colour=colour) if is_new_colour else info)
    groups = defaultdict(list)
    for old, new in numbers.items():
        groups[new].append(old)
    moved = {new: group for new, group in groups.items() if group != [new]}
    sketch = Sketch(document, chain(*moved.values()), ())
    for old in chain(*moved.values()):
        sketch.clear(old)
    # Those that join others come last, since only they can lack room on their layer.
    for new, group in sorted(moved.items(), key=lambda pair: len(pair[1])):
        mask, placed = union([document.mask_of(old) for old in group]), after[new]
        assert placed is not None
        layer = sketch.room_for(mask, placed.layer)
        sketch.place(new, mask, layer)
        after[new] = replace(placed, layer=layer)
    after = {n: info for n, info in after.items() if info != document.objects.get(n)}
    change = Change(title, sketch.deltas(), {n: document.objects.get(n) for n in after}, after)
    return change if table == document.table else change.setting("table", document.table, table)


def moved_by(
    document: Document, table: LabelTable, assigned: Mapping[int, int] | None
) -> list[int]:
    """The objects whose numbers `with_table` would change."""
    listed = _listed(document, _remembering(document, table), assigned)
    return [old for old, new in listed.items() if new != old and (new or old in table.labels)]


def conform(
    document: Document, table: LabelTable, assigned: Mapping[int, int] | None = None
) -> bool:
    """As part of opening, so that it cannot be undone. True if any number changed."""
    change, outlining = _change_to(document, table, TABLE_EDIT, assigned), document.outlining
    numbers = {n: document.table.labels.get(n) for n in outlining.held}
    document.commit(change)
    is_same = (table.successor(a) == n if a else n not in table.labels for n, a in numbers.items())
    if not change.deltas and all(is_same):
        document.outlining = outlining
    document.undoable.clear()
    return change.region is not None


def table_of_objects(document: Document) -> LabelTable:
    """The document's table, with a label for each object that it does not list."""
    table = document.table
    for number, info in sorted(document.objects.items()):
        if number not in document.table.labels and not table.number_of(info.name):
            name = "" if info.name == default_name(number) else info.name
            table = table.with_new(name, info.colour, number)
    return table


def extended_table(
    table: LabelTable, names: Mapping[int, str], colours: Mapping[int, str]
) -> LabelTable:
    """With a label for each name that is new to it."""
    for number, name in sorted(names.items()):
        if name.strip() not in ("", default_name(number)) and not table.number_of(name):
            table = table.with_new(" ".join(name.split()), colours.get(number, ""), number)
    return table


def imported(
    document: Document,
    labels: np.ndarray | Layers,
    names: Mapping[int, str],
    colours: Mapping[int, str],
    replacing: bool,
    categories: Mapping[int, str] | None = None,
    in_masks: Mapping[int, Label] | None = None,
    counted: bool = False,
) -> Change:
    """A mask as objects, matched to the table by name, or else by colour, or else by number.

    Unmatched objects keep their numbers where those are free. A case's own mask is older than the
    table's changes, so `in_masks` says what its numbers mean. Any other is taken to follow them.
    Numbers and colours that have only `counted` the objects match no label.
    Nothing is cut: a layer that meets the open objects goes on to one that has room for it.
    """
    table, infos = document.table, {}
    layers = [dict(objects_in(layer)) for layer in as_layers(labels)]
    if not any(layers):
        raise InputError("The file holds no object: all its labels are 0.")
    for old in chain(*layers):
        plain = new_object(old, ())
        identity = "" if old in names or counted else "colour" if old in colours else "number"
        looks = {"name": names.get(old, plain.name), "colour": colours.get(old, plain.colour)}
        looks["category"] = (categories or {}).get(old, "")
        infos[old] = replace(plain, identity=identity, **looks)  # type: ignore[arg-type]
    match = _listed_as if in_masks is None else _listed_in_masks
    table = replace(table, in_masks=in_masks or {})
    listed = {old: match(table, old, info) for old, info in infos.items()}
    for old in infos.keys() & table.in_masks.keys():
        if not listed[old] and infos[old].identity == "number":  # its label has been removed
            names, gone = {**names, old: table.in_masks[old].name}, table.in_masks[old]
            infos[old] = replace(infos[old], name=gone.name, colour=gone.colour, identity="")
    staying = [n for n, info in document.objects.items() if info.locked or not replacing]
    numbers = _numbers(listed, table, infos.keys(), staying)
    masks = dict.fromkeys(document.objects.keys() - set(staying), Patch.empty(document.image.ndim))
    objects, cleared = {}, {*masks, *numbers.values()}
    sketch = Sketch(document, cleared, chain(*(found.values() for found in layers)))
    for label in cleared:
        sketch.clear(label)
    for first, found in enumerate(layers):
        layer = sketch.room_for(union([*found.values()]), first) if found and staying else first
        for old, mask in found.items():
            new, info = numbers[old], replace(infos[old], layer=layer)
            if new != old and old not in names:
                info = replace(
                    info,
                    name=default_name(new),
                    identity="colour" * (info.identity == "colour"),
                )
            if new in staying:
                info, mask = document.objects[new], union([document.mask_of(new), mask])
            objects[new], masks[new] = info, union([masks[new], mask]) if new in masks else mask
    return with_masks(document, "Open labels", _with_regions(masks, table), objects, whole=True)


def proposed(document: Document, labels: np.ndarray, instances: bool) -> Change:
    """A segmenter's labels as objects, beside those that are there. Its numbers are the table's."""
    if instances:
        return document.describe_new("Proposal", Patch((0,) * labels.ndim, labels).trimmed())[0]
    masks = _with_regions(dict(objects_in(labels)), document.table)
    masks = {number: mask for number, mask in masks.items() if number not in document.objects}
    infos = {n: replace(new_object(n, ()), identity="number", is_found=True) for n in masks}
    return with_masks(document, "Proposal", masks, infos, whole=bool(document.table.regions))


def _with_regions(masks: Mapping[int, Patch], table: LabelTable) -> dict[int, Patch]:
    """A label image shows a region only where none of its parts is. The widest come first."""
    regions = {}
    for number, parts in table.regions.items():
        if found := [masks[n] for n in (number, *parts) if n in masks]:
            regions[number] = union(found)
    return regions | {number: mask for number, mask in masks.items() if number not in regions}


def _listed(
    document: Document, table: LabelTable, assigned: Mapping[int, int] | None
) -> dict[int, int]:
    """For each object, the number of its label, or 0."""
    keys = {label.key: number for number, label in table.labels.items()}
    keyed = {old: keys.get(info.identity, 0) for old, info in document.objects.items()}
    own, held = dict(keyed), set(keyed.values())
    for old, info in document.objects.items():
        if info.identity in ("number", "colour") and info.name == default_name(old):
            number = _listed_in_masks(table, old, info)
            own[old] = 0 if number in held else number  # a mere match joins no two objects
        elif not keyed[old]:
            own[old] = _listed_as(table, old, info)
    return own | dict(assigned or {})


def _listed_in_masks(table: LabelTable, number: int, info: ObjectInfo) -> int:
    found = _listed_as(table.for_masks, number, info)
    if found:
        return table.successor(table.for_masks.labels[found])
    return table.number_of(info.name)


def _listed_as(table: LabelTable, number: int, info: ObjectInfo) -> int:
    """The label of an object that carries no label's key, or 0."""
    if not table.labels:
        return 0
    if info.name != default_name(number):
        return table.number_of(info.name)
    if info.identity == "colour":
        return table.number_of_colour(info.colour)
    if info.identity != "number":
        return 0
    if number == WHITE and len(table.labels) == 1:
        return next(iter(table.labels))
    return number if number in table.labels else 0


def _numbers(
    listed: Mapping[int, int], table: LabelTable, own: Collection[int], taken: Collection[int] = ()
) -> dict[int, int]:
    """The new number for each old one: its label's, or its own if that is free."""
    reserved = {*table.labels, *taken}
    used = reserved.union(own)
    candidates = chain(range(max(used, default=0) + 1, MAX_OBJECTS + 1), range(1, MAX_OBJECTS))
    free = (number for number in candidates if number not in used)
    numbers = {
        old: new or (next(free, 0) if old in reserved else old)
        for old, new in sorted(listed.items())
    }
    if not all(numbers.values()):
        raise InputError(f"An image can hold at most {MAX_OBJECTS:,} objects.")
    return numbers
