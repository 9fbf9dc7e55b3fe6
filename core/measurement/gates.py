"""Gates: ranges of measurements that give objects a class, or drop them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from core.errors import InputError
from core.measurement.columns import EDGE, LAYER, split_title, unit_factor

if TYPE_CHECKING:
    import pandas as pd

Range = tuple[float | None, float | None]  # from the first, up to but not including the second
_KEYS = ("where", "class", "otherwise", "drop", "layer")
_EXAMPLE = '{"where": {"mean green": [120, null]}, "class": "positive", "otherwise": "negative"}'


@dataclass(frozen=True)
class Gate:
    """One with no class drops the objects inside it."""

    where: Mapping[str, Range]
    name: str = ""
    otherwise: str = ""  # for the objects outside, unless an earlier gate gave them a class
    layer: int = 1  # counted from 1. Objects of other layers are neither inside nor outside.

    def __str__(self) -> str:
        ranges = " and ".join(_describe(title, *ends) for title, ends in self.where.items())
        otherwise = f", else {self.otherwise}" * bool(self.otherwise)
        layer = f", on layer {self.layer}" * (self.layer > 1)
        return f"{self.name or 'Drop'} if {ranges}{otherwise}{layer}"

    def holds(self, objects: "pd.DataFrame") -> np.ndarray:
        inside = on_layer(objects, self.layer)
        for title, (low, high) in self.where.items():
            values = values_of(objects, title)
            inside &= values >= (-math.inf if low is None else low)
            inside &= values < (math.inf if high is None else high)
        return inside

    def to_json(self) -> dict[str, Any]:
        effect = {"class": self.name, "otherwise": self.otherwise, "drop": not self.name}
        effect["layer"] = self.layer if self.layer > 1 else 0
        where = {title: list(ends) for title, ends in self.where.items()}
        return {"where": where, **{key: value for key, value in effect.items() if value}}


def read_gates(given: Any) -> tuple[Gate, ...]:
    entries = [given] if isinstance(given, Mapping | Gate) else given
    if not isinstance(entries, list | tuple):
        raise InputError(f"Gates must be a list, such as [{_EXAMPLE}].")
    gates = []
    for number, entry in enumerate(entries, 1):
        try:
            gates.append(entry if isinstance(entry, Gate) else _read_gate(entry))
        except InputError as refusal:
            raise InputError(f"Gate {number}: {refusal}") from None
    return tuple(gates)


def by_object(table: "pd.DataFrame") -> "pd.DataFrame":
    """The numbers of each object. Those of a track are its means over the frames."""
    keys = [table[key] for key in ("image", "label") if key in table]
    objects = table.drop(columns="label").select_dtypes("number").groupby(keys, sort=False).mean()
    return objects.assign(**{EDGE: np.ceil(objects[EDGE])}) if EDGE in objects else objects


def on_layer(objects: "pd.DataFrame", layer: int) -> np.ndarray:
    """Only the table of an image with several layers has that column."""
    layers = objects[LAYER].fillna(1).to_numpy() if LAYER in objects else np.ones(len(objects))
    return layers == layer


def values_of(objects: "pd.DataFrame", title: str) -> np.ndarray:
    """A column in the title's unit. A title with no unit takes the column's own."""
    name, unit = split_title(title)
    for own in sorted(objects.columns, key=lambda own: own != title):
        own_name, own_unit = split_title(own)
        factor = 1 if title in (own, own_name) else own_name == name and unit_factor(own_unit, unit)
        if factor:
            return objects[own].to_numpy(float) * factor
    alike = [own for own in objects.columns if own.split()[0] == (title.split() or [""])[0]]
    known = ", ".join(alike or objects.columns[:8])
    raise InputError(f"There is no measurement {title!r:.60} to gate on. There is: {known:.200}.")


def apply_gates(table: "pd.DataFrame", gates: Any) -> "pd.DataFrame":
    """The measurements without the dropped objects, and with the gates' classes.

    A later gate overrules an earlier one, and no gate overrules a class that a person gave.
    """
    gates = read_gates(gates)
    if not {"label", "class", "class from"} <= set(getattr(table, "columns", ())):
        raise InputError("Gates work on a table of measurements, as core.measure gives it.")
    objects = by_object(table)
    names, is_kept = np.full(len(objects), "", object), np.ones(len(objects), bool)
    for gate in gates:
        inside = gate.holds(objects)
        if gate.name:
            is_known = replace(gate, where=dict.fromkeys(gate.where, (None, None))).holds(objects)
            names[is_known & (names == "")] = gate.otherwise
            names[inside] = gate.name
        else:
            is_kept &= ~inside
    owners = table.groupby([key for key in ("image", "label") if key in table], sort=False).ngroup()
    if any(gate.name for gate in gates):
        table = with_classes(table, names[owners])
    return table[is_kept[owners]].reset_index(drop=True)


def with_classes(table: "pd.DataFrame", names: Sequence[str] | np.ndarray) -> "pd.DataFrame":
    """A class for each row, except where a person gave one."""
    is_given = (table["class from"] == "user").to_numpy()
    classes = np.where(is_given, table["class"], np.array(names, object))
    sources = np.where(is_given, "user", np.where(classes == "", "", "model"))
    return table.assign(**{"class": classes, "class from": sources}).astype({"class": str})


def _describe(title: str, low: float | None, high: float | None) -> str:
    if title == EDGE and (low is None) != (high is None):
        return f"it {EDGE}" if high is None else "it is clear of the edge"
    if low is None:
        return f"{title} is known" if high is None else f"{title} < {high:.4g}"
    return f"{title} ≥ {low:.4g}" if high is None else f"{low:.4g} ≤ {title} < {high:.4g}"


def _read_gate(entry: Any) -> Gate:
    if not (isinstance(entry, Mapping) and isinstance(entry.get("where"), Mapping)):
        raise InputError(f"it must be such as {_EXAMPLE}.")
    if unknown := [key for key in entry if key not in _KEYS]:
        raise InputError(f"there is no key {unknown[0]!r:.40}. Use {', '.join(_KEYS)}.")
    name, otherwise = entry.get("class", ""), entry.get("otherwise", "")
    if not (isinstance(name, str) and isinstance(otherwise, str)):
        raise InputError("a class must be text.")
    if (entry.get("drop") is True) == bool(name.strip()) or (otherwise and not name):
        raise InputError('it needs a "class" or "drop": true, and not both.')
    where = {str(title).strip(): _read_range(title, ends) for title, ends in entry["where"].items()}
    if not where:
        raise InputError('"where" names no measurement.')
    if type(layer := entry.get("layer", 1)) is not int or layer < 1:
        raise InputError('"layer" must be a whole number from 1.')
    return Gate(where, name.strip(), otherwise.strip(), layer)


def _read_range(title: str, ends: Any) -> Range:
    is_pair = isinstance(ends, list | tuple) and len(ends) == 2
    if is_pair and all(
        end is None or (isinstance(end, Real) and abs(float(end)) < 1e300) for end in ends
    ):
        low, high = (None if end is None else float(end) for end in ends)
        if low is None or high is None or low < high:
            return low, high
    raise InputError(f"{title!r:.60} needs [from, to], rising, with null for an open end.")
