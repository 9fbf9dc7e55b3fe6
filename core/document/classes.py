"""Giving objects their classes, and with them their colours."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import chain, count

from core.document.document import Change, Document
from core.document.objects import colour_of, new_object

# Brighter than the colours of objects that have no class, so that the two are not confused.
CLASS_COLOURS = ("#ff2d78", "#00e0ff", "#9dff3c", "#a273ff", "#ffc9a3", "#ff3b1f", "#2f5bff")
DERIVED = "Follow the gates"  # the title of a change that is nobody's work


def class_colour(used: Collection[str]) -> str:
    """The first that no other class has."""
    return next(c for c in chain(CLASS_COLOURS, map(colour_of, count(19))) if c not in used)


def colours_in_order(names: Iterable[str]) -> dict[str, str]:
    colours: dict[str, str] = {}
    for name in dict.fromkeys(names):
        colours[name] = class_colour(colours.values())
    return colours


def class_colours(document: Document) -> dict[str, str]:
    """Each class in use, with the colour of its first object."""
    infos = (document.objects[label] for label in sorted(document.objects, reverse=True))
    return {info.category: info.colour for info in infos if info.category}


def set_classes(
    document: Document,
    classes: Mapping[int, str],
    predicted: bool = False,
) -> Change:
    """An empty class takes an object's class away. The label table keeps each class's colour."""
    colours, infos = {**class_colours(document), **document.table.classes}, {}
    # "Benign " is a slip of the hand, not a second class beside "benign".
    spellings = {name.casefold(): name for name in colours}
    for label, given in classes.items():
        info, name = document.objects[label], " ".join(given.split())
        name = name if predicted else spellings.setdefault(name.casefold(), name)
        if name and name not in colours:
            colours[name] = class_colour(colours.values())
        if name or info.category:
            colour = colours[name] if name else new_object(label, info.region).colour
            is_guess = predicted and bool(name)
            infos[label] = replace(info, category=name, colour=colour, predicted=is_guess)
    change = document.describe("Classify" if predicted else "Set class", objects=infos)
    table = replace(document.table, classes=colours)
    return change if table == document.table else change.setting("table", document.table, table)
