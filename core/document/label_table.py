"""The labels of a study: each number's name and colour, the same in every case."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any

from core.document.objects import ObjectInfo, colour_of
from core.errors import DAMAGE, InputError
from core.imaging.labels import MAX_OBJECTS

_NEAR_COLOUR = 12  # of 255, in each of red, green and blue: what JPEG and rounding move
IGNORE = "ignore"  # nnU-Net's label for pixels that nobody has annotated


def _new_key() -> str:
    return secrets.token_hex(4)


@dataclass(frozen=True)
class Label:
    name: str
    colour: str  # as #rrggbb
    # Outlasts a new name or number, so that cases which were closed meanwhile can follow.
    key: str = field(default_factory=_new_key)
    parts: tuple[str, ...] = ()  # the keys of the labels that it includes, as nnU-Net's regions do


@dataclass(frozen=True)
class LabelTable:
    """Immutable. Objects whose numbers it does not list are unnamed, and merely counted."""

    labels: Mapping[int, Label] = field(default_factory=dict)
    classes: Mapping[str, str] = field(default_factory=dict)  # the colour of each
    # The labels as a study's masks know them. Those files stay as they are when the table changes.
    in_masks: Mapping[int, Label] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", dict(sorted(self.labels.items())))
        for number, label in self.labels.items():
            if type(number) is not int or not 0 < number <= MAX_OBJECTS:
                raise InputError(f"A label's number is from 1 to {MAX_OBJECTS:,}, not {number}.")
            if not label.name.strip():
                raise InputError(f"Label {number} needs a name.")
            if self.number_of(label.name) != number:
                raise InputError(f"Two labels cannot both be named {label.name:.60}.")
        for colour in (*self.colours.values(), *self.classes.values()):
            if not re.fullmatch("#[0-9a-fA-F]{6}", colour):
                raise InputError(f"A colour is written #rrggbb, not {colour!r:.40}.")

    @staticmethod
    def of(names: Mapping[int, str], colours: Mapping[int, str] | None = None) -> "LabelTable":
        """Number 0 is the background, and is left out. A name that repeats gains its number."""
        labels, seen = {}, set()
        for number in sorted(names.keys() - {0}):
            name = " ".join(names[number].split()) or f"Label {number}"
            name += f" {number}" * (folded(name) in seen)
            seen.add(folded(name))
            labels[number] = Label(name, (colours or {}).get(number) or colour_of(number))
        return LabelTable(labels)

    @property
    def names(self) -> dict[int, str]:
        return {number: label.name for number, label in self.labels.items()}

    @property
    def colours(self) -> dict[int, str]:
        return {number: label.colour for number, label in self.labels.items()}

    @property
    def regions(self) -> dict[int, list[int]]:
        """The numbers of the parts of each label that has some, the widest label first."""
        parts = {
            number: sorted(self._keys[key] for key in label.parts if key in self._keys)
            for number, label in self.labels.items()
        }
        return {n: parts[n] for n in sorted(parts, key=lambda n: -len(parts[n])) if parts[n]}

    def with_keys(self, keys: Mapping[int, str]) -> "LabelTable":
        """The same labels under other keys, one for each number."""
        parts = {n: tuple(keys[part] for part in some) for n, some in self.regions.items()}
        labels = self.labels.items()
        return LabelTable({n: replace(a, key=keys[n], parts=parts.get(n, ())) for n, a in labels})

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {folded(label.name): number for number, label in self.labels.items()}

    def number_of(self, name: str) -> int:
        """0 if no label has this name. Case, spaces and underscores do not count."""
        return self._numbers.get(folded(name), 0)

    def number_of_colour(self, colour: str) -> int:
        def distance(number: int) -> int:
            pair = (bytes.fromhex(each[1:]) for each in (colour, self.labels[number].colour))
            return max(abs(a - b) for a, b in zip(*pair, strict=True))

        nearest = min(self.labels, key=distance, default=0)
        return nearest if nearest and distance(nearest) <= _NEAR_COLOUR else 0

    def successor(self, label: Label) -> int:
        """The number of a label from an earlier table, or 0 if it is gone."""
        return self._keys.get(label.key) or self.number_of(label.name)

    @cached_property
    def _keys(self) -> dict[str, int]:
        return {label.key: number for number, label in self.labels.items()}

    @cached_property
    def for_masks(self) -> "LabelTable":
        """What masks are matched to: `in_masks`, and the labels that do not clash with those."""
        return LabelTable(self.remembering(self.labels).in_masks)

    def remembering(self, labels: Mapping[int, Label]) -> "LabelTable":
        """With more `in_masks`. A number or label that is there keeps its meaning."""
        known = LabelTable(self.in_masks)
        free = (n for n in labels.keys() - known.labels.keys() if not known.successor(labels[n]))
        return replace(self, in_masks={**self.in_masks, **{n: labels[n] for n in free}})

    def rebased(self, base: "LabelTable", theirs: "LabelTable") -> "LabelTable":
        """This edit of `base`, with the labels that someone else has added or changed meanwhile."""
        table = replace(self, classes={**theirs.classes, **self.classes})
        for number, label in theirs.labels.items():
            own, was = table.successor(label), base._keys.get(label.key, 0)
            if not own and not was:
                free = table.with_new(label.name, label.colour, number)
                table = free.with_changed(free.number_of(label.name), key=label.key)
            elif own and own == was and table.labels[own] == base.labels[was]:
                if table.number_of(label.name) in (0, own):
                    table = table.with_changed(own, **vars(label))
                table = table.renumbered(own, number)
        undone = base.in_masks.keys() - self.in_masks.keys()
        in_masks = {n: label for n, label in theirs.in_masks.items() if n not in undone}
        return replace(table, in_masks=in_masks).remembering(self.in_masks)

    def applied(self, number: int, info: ObjectInfo) -> ObjectInfo:
        """An object as it is under this number: a listed one has its label's name and colour."""
        if label := self.labels.get(number):
            return replace(info, name=label.name, colour=label.colour, identity=label.key)
        is_unlisted = info.identity in ("", "number", "colour")
        return info if is_unlisted else replace(info, identity="")

    def with_new(self, name: str = "", colour: str = "", number: int = 0) -> "LabelTable":
        """With one more label. It takes the next number, unless `number` is free."""
        if not number or number in self.labels:
            start = max(self.labels, default=0) % MAX_OBJECTS + 1
            number = next(n for n in count(start) if n not in self.labels)
        name = name or next(f"Label {n}" for n in count(number) if not self.number_of(f"Label {n}"))
        used = set(self.colours.values())
        colour = colour or next(c for c in map(colour_of, count(number)) if c not in used)
        return replace(self, labels={**self.labels, number: Label(name, colour)})

    def with_changed(self, number: int, **facts: Any) -> "LabelTable":
        return replace(self, labels={**self.labels, number: replace(self.labels[number], **facts)})

    def renumbered(self, old: int, new: int) -> "LabelTable":
        """A label that has the new number takes the old one."""
        swap = {old: new, new: old}
        return replace(self, labels={swap.get(n, n): label for n, label in self.labels.items()})

    def without(self, number: int) -> "LabelTable":
        return replace(self, labels={n: label for n, label in self.labels.items() if n != number})

    def superseded_by(self, other: "LabelTable") -> "LabelTable":
        """Another table's labels. Each takes over the objects of ours that has its name, or else
        of ours that has its number and was never named. Keys mean nothing between two tables.
        """
        keys = {}
        for number, label in other.labels.items():
            own = self.labels.get(self.number_of(label.name))
            if own is None and self.names.get(number) == f"Label {number}":
                own = None if other.number_of(f"Label {number}") else self.labels[number]
            keys[number] = own.key if own else _new_key()
        return replace(self, labels=other.with_keys(keys).labels)

    def to_json(self) -> dict[str, Any]:
        labels, in_masks = (
            [
                {"number": number, **vars(label), "parts": list(label.parts)}
                for number, label in each.items()
            ]
            for each in (self.labels, self.in_masks)
        )
        return {"labels": labels, "classes": dict(self.classes), "in_masks": in_masks}

    @staticmethod
    def from_json(stored: Any) -> "LabelTable":
        try:
            labels, in_masks = map(_read_labels, (stored["labels"], stored.get("in_masks", [])))
            return LabelTable(labels, dict(stored.get("classes", {})), LabelTable(in_masks).labels)
        except DAMAGE as error:
            if isinstance(error, InputError):
                raise
            raise InputError("The stored label table is damaged.") from None


def _read_labels(stored: Any) -> dict[int, Label]:
    labels = {
        each["number"]: Label(
            each["name"],
            each["colour"],
            str(each.get("key") or ""),
            tuple(map(str, each.get("parts", ()))),
        )
        for each in stored
    }
    if len(labels) < len(stored):
        raise InputError("The stored label table lists a number twice.")
    return {n: replace(one, key=one.key or f"label {n}") for n, one in labels.items()}


def folded(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
