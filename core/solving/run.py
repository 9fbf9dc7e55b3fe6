"""The one loop that drives every solver: forwards, back, and through the user's changes."""

import math
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Generic

from core.errors import InputError, Progress, no_progress
from core.solving.checkpoints import Checkpoints
from core.solving.history import History
from core.solving.parameters import Settings, checked, resolve
from core.solving.solver import Retune, Solver, State
from core.solving.stop import Stop, StopCode

REWIND_BUDGET = 256 * 2**20
# A checkpoint is due after this much solving, or ten times what the last one cost.
_SECONDS_BETWEEN_CHECKPOINTS = 0.015


@dataclass(frozen=True)
class _Logged:
    step: int
    event: Any
    settings: Settings  # in force from here on
    limit_counted_from: int


class Run(Generic[State]):
    """A solver on its way. Going back restores a checkpoint and replays the logged events.

    `step` is where the state is now, and `reached` the furthest step so far. `stop` says why
    the run goes no further than `reached`, or is None if it could.
    """

    def __init__(self, solver: Solver[State], given: Settings, rewind_budget: int = 0) -> None:
        self.solver = solver
        self._rewind_budget = rewind_budget
        self.restart(given)

    @property
    def stop_reason(self) -> str | None:
        return None if self.stop is None else str(self.stop)

    @property
    def finished(self) -> bool:
        return self.stop is not None and self.step == self.reached

    @property
    def events(self) -> list[tuple[int, Any]]:
        return [(logged.step, logged.event) for logged in self._log]

    @property
    def retunings(self) -> list[tuple[int, Settings]]:
        """The settings at the start, and each change so far with its step."""
        changes = [(at, e.changes) for at, e in self.events if isinstance(e, Retune)]
        return [(0, self._first_settings), *(pair for pair in changes if pair[0] <= self.step)]

    def restart(self, given: Settings) -> None:
        """Begin again with these settings. If they are refused, the run stays as it was."""
        settings = resolve(self.solver.parameters, given)
        self.state = self.solver.start(settings)
        self.settings: Settings = settings
        self.step = self.reached = 0
        self.stop: Stop | None = None
        self._begin_history()
        self._first_settings = settings
        self._log: list[_Logged] = []
        self._checkpoints = Checkpoints(self._rewind_budget)
        self._checkpoint()

    def advance(self, count: int = 1) -> None:
        """Go forwards by this many steps, or to the stop."""
        target = self.step + count
        while self.step < target and not self.finished:
            if self.step < self.reached:
                self._replay(min(target, self.reached))
            else:
                self._explore(target)

    def finish(self, progress: Progress = no_progress) -> None:
        while not self.finished:
            self.advance(self.solver.batch(self.settings))
            progress(self.step / max(self._limit(), 1))

    def seek(self, step: int) -> None:
        """Go to any step up to `reached`."""
        step = max(0, min(step, self.reached))
        kept = self._checkpoints.latest(step)
        if step < self.step or (kept is not None and kept > self.step):
            self._restore(kept)
        self.advance(step - self.step)

    def retune(self, **changes: Any) -> None:
        """Change parameters from this step on, or from the start if one of them is not live."""
        settings = {**self.settings, **checked(self.solver.parameters, changes)}
        changed = [p for p in self.solver.parameters if settings[p.name] != self.settings[p.name]]
        if not all(parameter.live for parameter in changed):
            self.restart(settings)
        elif changed:
            self._log_event(Retune({p.name: settings[p.name] for p in changed}), settings)

    def send(self, event: Any) -> None:
        """Apply something that the user did. It drops any future, and a stopped run goes on."""
        self._log_event(event, self.settings)

    def _log_event(self, event: Any, settings: Settings) -> None:
        began = perf_counter()
        self.solver.apply(self.state, settings, event)
        self._seconds_to_checkpoint -= perf_counter() - began
        self._drop_future()
        self.settings = settings
        counted_from = self._limit_counted_from()
        if self.step >= counted_from + self.solver.step_limit(settings):
            counted_from = self.step
        self._log.append(_Logged(self.step, event, settings, counted_from))
        if not self.step:  # nothing was solved with what held before
            self._begin_history()

    def _begin_history(self) -> None:
        numbers = self.solver.measure(self.state, self.settings)
        self.history = History(self.solver.series)
        self.history.record(0, numbers)

    def _drop_future(self) -> None:
        self.reached, self.stop = self.step, None
        self._log = [logged for logged in self._log if logged.step <= self.step]
        self.history.drop_after(self.step)
        self._checkpoints.drop_after(self.step)

    def _limit_counted_from(self) -> int:
        return self._log[-1].limit_counted_from if self._log else 0

    def _limit(self) -> int:
        return self._limit_counted_from() + self.solver.step_limit(self.settings)

    def _explore(self, target: int) -> None:
        stride, limit = self.solver.stride(self.settings), self._limit()
        next_measured = (self.step // stride + 1) * stride
        first, batch = self.step, self.solver.batch(self.settings)
        stop = self._take_steps(min(target, limit, next_measured + batch - stride))
        for step, passed in enumerate(self.solver.passed(), first + 1):
            self.history.record(step, passed)
        if stop is None and self.step >= limit:
            reason, start = self.solver.limit_reason(self.settings), self._limit_counted_from()
            stop = Stop(StopCode.LIMIT, reason + f", counted from step {start:,}" * bool(start))
        self.reached, self.stop = self.step, stop
        if stop is not None or self.step >= next_measured:
            numbers = self.solver.measure(self.state, self.settings)
            if not all(map(math.isfinite, numbers)):
                self._retreat()
                return
            self.history.record(self.step, numbers)
        self._checkpoint_if_due()

    def _retreat(self) -> None:
        """End a diverged run at its last good step."""
        reason = self.solver.divergence_reason(self.settings)
        self.seek(int(self.history.steps[-1]))
        self._drop_future()
        self.stop = Stop(StopCode.DIVERGED, reason)

    def _replay(self, target: int) -> None:
        next_event = min((e.step for e in self._log if e.step > self.step), default=target)
        self._take_steps(min(target, next_event))
        self._checkpoint_if_due()
        self._reapply_events()

    def _take_steps(self, target: int) -> Stop | None:
        began = perf_counter()
        try:
            taken, stop = self.solver.advance(self.state, self.settings, target - self.step)
        except InputError as refusal:
            # The state may be half changed, so it is rebuilt before anyone looks at it.
            step = self.step
            self._restore(self._checkpoints.latest(step))
            self.advance(step - self.step)
            self.stop = Stop(StopCode.REFUSED, str(refusal))
            raise
        self.step += taken
        self._seconds_to_checkpoint -= perf_counter() - began
        return stop

    def _restore(self, kept: int | None) -> None:
        """A checkpoint holds the state as it arrived at its step, before that step's events."""
        if kept is None:
            self.step, self.state = 0, self.solver.start(self._first_settings)
        else:
            self.step, self.state = kept, self._checkpoints.restore(kept)
        earlier = [logged.settings for logged in self._log if logged.step < self.step]
        self.settings = earlier[-1] if earlier else self._first_settings
        self._reapply_events()

    def _reapply_events(self) -> None:
        for logged in self._log:
            if logged.step == self.step:
                self.settings = logged.settings
                self.solver.apply(self.state, self.settings, logged.event)

    def _checkpoint_if_due(self) -> None:
        if self._seconds_to_checkpoint <= 0:
            self._checkpoint()

    def _checkpoint(self) -> None:
        began = perf_counter()
        if self._rewind_budget:
            self._checkpoints.keep(self.step, self.state)
        cost = perf_counter() - began
        self._seconds_to_checkpoint = max(_SECONDS_BETWEEN_CHECKPOINTS, 10 * cost)
