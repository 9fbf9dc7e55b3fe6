"""Giving objects their classes, and with them their colours."""

from collections.abc import Mapping
from dataclasses import replace

from core.document.document import Change, Document
from core.document.objects import new_object

# Brighter than the colours of objects that have no class, so that the two are not confused.
CLASS_COLOURS = ("#ff2d78", "#00e0ff", "#9dff3c", "#a273ff", "#ffc9a3", "#ff3b1f", "#2f5bff")


def class_colours(document: Document) -> dict[str, str]:
    """Each class in use, with the colour of its first object."""
    infos = (document.objects[label] for label in sorted(document.objects, reverse=True))
    return {info.category: info.colour for info in infos if info.category}


def set_classes(
    document: Document,
    classes: Mapping[int, str],
    known_colours: Mapping[str, str] | None = None,
    predicted: bool = False,
) -> Change:
    """An empty class takes an object's class away. `known_colours` are those from other images."""
    colours, infos = {**(known_colours or {}), **class_colours(document)}, {}
    # "Benign " is a slip of the hand, not a second class beside "benign".
    spellings = {name.casefold(): name for name in colours}
    for label, given in classes.items():
        info, name = document.objects[label], " ".join(given.split())
        name = name if predicted else spellings.setdefault(name.casefold(), name)
        if name and name not in colours:
            colours[name] = min(CLASS_COLOURS, key=[*colours.values()].count)
        if name or info.category:
            colour = colours[name] if name else new_object(label, info.region).colour
            is_guess = predicted and bool(name)
            infos[label] = replace(info, category=name, colour=colour, predicted=is_guess)
    return document.describe("Classify" if predicted else "Set class", objects=infos)
