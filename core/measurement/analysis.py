"""What is done with objects once they are found: what to measure, and how to classify them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from itertools import starmap
from numbers import Real
from typing import Any

from core.errors import InputError
from core.imaging.stains import DENSITIES, OD, STAINS
from core.measurement.columns import STATISTICS
from core.measurement.gates import Gate, Range, read_gates

MAX_RING = 200
_AMOUNTS = (*STATISTICS, "ring mean", "ring integrated")


@dataclass(frozen=True)
class Analysis:
    ring: float = 0.0  # the width of the ring round each object, in pixels of the finest axis
    stains: bool = False
    gates: tuple[Gate, ...] = ()
    model: Mapping[str, Any] | None = None  # as its file holds it; it classifies after the gates

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of `measure`."""
        return {"ring": self.ring, "stains": self.stains}

    @property
    def steps(self) -> list[str]:
        measuring = [f"Measure a ring of {self.ring:g} px"] * bool(self.ring)
        measuring += ["Measure the stains"] * self.stains
        return [*measuring, *map(str, self.gates), *["Classify by the model"] * bool(self.model)]

    @property
    def class_names(self) -> list[str]:
        named = [name for gate in self.gates for name in (gate.name, gate.otherwise) if name]
        return [*named, *map(str, (self.model or {}).get("classes", ()))]

    def without_drops(self) -> "Analysis":
        return replace(self, gates=tuple(gate for gate in self.gates if gate.name))

    def with_gate(self, gate: Gate) -> "Analysis":
        """A class's gate takes the place of its last one, and of a model."""
        if not gate.name:
            return replace(self, gates=(*(old for old in self.gates if old != gate), gate))
        names = {gate.name, gate.otherwise} - {""}
        others = [old for old in self.gates if old.name not in names or old.layer != gate.layer]
        return replace(self, gates=(*others, gate), model=None)

    def with_classifier(self, gates: list[Gate], model: Mapping[str, Any] | None) -> "Analysis":
        """In place of all that gave classes so far."""
        filters = [gate for gate in self.gates if not gate.name]
        return replace(self, gates=(*filters, *gates), model=model)

    def with_stains_in(self, unit: str, are_separated: bool) -> "Analysis":
        """With its gates on stains in optical density. Those that name no unit are in `unit`."""
        titles = [f"{statistic} {stain}" for statistic in _AMOUNTS for stain in STAINS]
        titles += ["texture"] * are_separated

        def converted(title: str, ends: Range) -> tuple[str, Range]:
            if title not in titles or not (self.stains or are_separated):
                return title, ends
            low, high = (end and end * DENSITIES[unit] for end in ends)
            return f"{title} ({OD})", (low, high)

        gates = (replace(g, where=dict(starmap(converted, g.where.items()))) for g in self.gates)
        return replace(self, gates=tuple(gates))

    def to_json(self) -> dict[str, Any]:
        stored = {**vars(self), "gates": [gate.to_json() for gate in self.gates]}
        return {key: value for key, value in stored.items() if value}

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Analysis":
        """Keys that are not an analysis's are ignored."""
        ring, stains, model = (
            stored.get("ring", 0),
            stored.get("stains", False),
            stored.get("model"),
        )
        if not (isinstance(ring, Real) and 0 <= float(ring) <= MAX_RING):
            raise InputError(
                f"The ring must be from 0 to {MAX_RING} pixels wide, not {ring!r:.40}."
            )
        if not isinstance(stains, bool):
            raise InputError('"stains" must be true or false.')
        if not isinstance(model, Mapping | None):
            raise InputError('"model" must be the content of a model file.')
        return Analysis(float(ring), stains, read_gates(stored.get("gates", [])), model)


ANALYSIS_KEYS = tuple(each.name for each in fields(Analysis))
