"""What a run looked like at earlier steps."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from core.solving.run import Run

Look = TypeVar("Look")
_MAX_MARKS = 12


def looks_at(run: Run[Any], steps: Iterable[int], look: Callable[[Run[Any]], Look]) -> list[Look]:
    """Visit some steps, and come back."""
    present, seen = run.step, []
    for step in steps:
        run.seek(step)
        seen.append(look(run))
    run.seek(present)
    return seen


class Trail(Generic[Look]):
    """The start, and evenly spaced steps before the present one. Each is visited only once."""

    def __init__(self, look: Callable[[Run[Any]], Look]) -> None:
        self._look = look
        self._seen: dict[int, Look] = {}
        self._history: Any = None
        self._events: list[tuple[int, Any]] = []

    def __call__(self, run: Run[Any]) -> list[Look]:
        self._forget_what_changed(run)
        gap = 2 ** (run.step // _MAX_MARKS).bit_length()
        marks = range(0, max(run.step, 1), gap)
        if missing := [step for step in marks if step not in self._seen]:
            self._seen.update(zip(missing, looks_at(run, missing, self._look), strict=True))
        return [self._seen[step] for step in marks]

    def _forget_what_changed(self, run: Run[Any]) -> None:
        events = run.events
        if run.history is not self._history:
            self._seen = {}
        elif events != self._events:
            changed = min(step for step, _ in _unshared(events, self._events))
            self._seen = {step: seen for step, seen in self._seen.items() if step <= changed}
        self._history, self._events = run.history, events


def _unshared(first: list[Any], second: list[Any]) -> list[Any]:
    pairs = enumerate(zip(first, second, strict=False))
    shared = next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))
    return first[shared:] + second[shared:]
