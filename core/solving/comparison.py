"""Two runs on one timeline."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from core.errors import InputError
from core.solving.catalogue import Method
from core.solving.history import History
from core.solving.parameters import Settings, plain_words, resolve
from core.solving.run import Run
from core.solving.solver import Retune
from core.solving.stop import Stop


@dataclass(frozen=True)
class Variant:
    """A method and its settings, to run on the same problem as another."""

    method: str
    settings: Settings = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return {"method": self.method, "settings": dict(self.settings)}

    @staticmethod
    def from_json(stored: Any, methods: Mapping[str, Method]) -> "Variant":
        match stored:
            case {"method": str(method)} if method in methods:
                if isinstance(settings := stored.get("settings", {}), dict):
                    return Variant(method, settings)
        raise InputError("The stored comparison is damaged.")


def differences(run: Any, other: Any) -> list[str]:
    """The settings that tell one run, or its frame, from another. With two methods: all changes."""
    parameters = run.solver.parameters
    usual = other.settings if type(run.solver) is type(other.solver) else resolve(parameters, {})
    words = []
    for each in parameters:
        if (value := run.settings[each.name]) != usual[each.name] and each.applies(run.settings):
            values = value if isinstance(value, tuple) else (value,)
            text = ", ".join(f"{v:g}" if isinstance(v, float) else plain_words(v) for v in values)
            words.append(f"{each.symbol or each.label.lower()} {text}")
    return words


def comparable_history(run: Any, other: Any, ratio: float) -> History:
    """A history in the other run's steps. Series that mean something else there get no name."""
    history, is_alike = run.history.copy(), type(run.solver) is type(other.solver)
    history.steps[:] /= ratio
    shared = {(s.name, s.plot) for s in other.history.series if is_alike or s.name != "energy"}
    history.series = tuple(
        s if (s.name, s.plot) in shared else replace(s, name="") for s in history.series
    )
    return history


def repeat_gestures(run: Run[Any], twin: Run[Any]) -> None:
    """Do to a new run what the user has done to another, at the same steps. Its settings stay."""
    for step, event in run.events:
        if not isinstance(event, Retune):
            twin.advance(step - twin.step)
            twin.send(event)


class PairedRun:
    """Drives two runs as one. Changes go to the first, and the timeline counts its steps.

    The second keeps pace by `Solver.steps_in_an_epoch`. A run that has stopped waits for the other.
    """

    def __init__(self, first: Run[Any], second: Run[Any]) -> None:
        self.first, self.second = first, second
        self._go(first.step)

    @property
    def solver(self) -> Any:
        return self.first.solver

    @property
    def settings(self) -> Settings:
        return self.first.settings

    @property
    def ratio(self) -> float:
        """The second's steps for one of the first's."""
        first, second = (r.solver.steps_in_an_epoch(r.settings) for r in (self.first, self.second))
        return second / first

    @property
    def reached(self) -> int:
        return self.first.reached if self.first.stop is None else max(self._end(), self.step)

    @property
    def stop(self) -> Stop | None:
        """That of the run that goes further, once both have one."""
        if self.first.stop is None or self.second.stop is None:
            return None
        return self.second.stop if self._end() > self.first.reached else self.first.stop

    @property
    def finished(self) -> bool:
        return self.first.finished and self.second.finished

    def advance(self, count: int = 1) -> None:
        self._go(self.step + count)

    def seek(self, step: int) -> None:
        self._go(max(0, min(step, self.reached)))

    def restart(self, given: Settings) -> None:
        self.first.restart(given)
        self._go(0)

    def retune(self, **changes: Any) -> None:
        if changes:
            self.first.retune(**changes)
            self._go(self.first.step)

    def send(self, event: Any) -> None:
        """What the user does to the problem goes to both, as far as they can take it."""
        self.first.send(event)
        self._go(self.first.step)
        with suppress(InputError):
            self.second.send(event)

    def _end(self) -> int:
        return max(self.first.reached, math.ceil(self.second.reached / self.ratio - 1e-9))

    def _go(self, step: int) -> None:
        for run, target in ((self.first, step), (self.second, int(step * self.ratio + 1e-9))):
            run.seek(target)
            run.advance(target - run.step)
        self.step = min(step, self._end()) if self.finished else step
