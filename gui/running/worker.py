"""The thread that owns a run, paces it, and leaves its newest picture in one slot."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any

from PySide6.QtCore import QThread, Signal

from core.solving.comparison import PairedRun
from core.solving.history import History
from core.solving.parameters import Settings
from core.solving.run import Run
from core.solving.solver import Solver
from core.solving.stop import Stop

STACK_BYTES = 16 * 2**20  # numba and OpenBLAS overflow the default on macOS
FLAT_OUT = math.inf
AUTOMATIC = 0.0

_LOOK_AHEAD_SECONDS = 0.06
_SHOW_SECONDS = 0.5
_FRAME_SECONDS = 1 / 40
_FLAT_OUT_FRAME_SECONDS = 1 / 4  # painting holds the GIL, which the solver needs between kernels

Probe = Callable[[Run[Any]], Any]


@dataclass(frozen=True, eq=False)
class RunFrame:
    """A run at one moment. `views` has what each probe returned."""

    generation: int  # which run
    serial: int  # the last command that it reflects
    step: int
    reached: int
    playing: bool
    stop: Stop | None
    settings: Settings
    history: History
    views: Mapping[str, Any]
    solver: Solver[Any]  # for its fixed attributes only: the state stays with the worker
    sides: tuple["RunFrame", ...] = ()  # of two compared runs, each in its own steps
    ratio: float = 1.0  # the second one's steps for one of the first's

    @property
    def stop_reason(self) -> str | None:
        return None if self.stop is None else str(self.stop)

    @property
    def finished(self) -> bool:
        return self.stop is not None and self.step == self.reached


@dataclass(frozen=True)
class Command:
    serial: int
    act: Callable[[], None]
    kind: str = ""  # of two in a row with one kind, only the later matters


class Worker(QThread):
    """Other threads only put commands and take frames. All else runs on this thread."""

    frame_ready = Signal()
    raised = Signal(object)
    answered = Signal(object)  # a function to call on the GUI thread

    def __init__(self) -> None:
        super().__init__()
        self.setStackSize(STACK_BYTES)
        self.commands: SimpleQueue[Command] = SimpleQueue()
        self.current: Run[Any] | None = None
        self.generation = 0
        self.probes: tuple[dict[str, Probe], ...] = ({}, {})  # for the run, and for a second one
        self.make_second: Callable[[Run[Any]], Run[Any]] | None = None
        self.pair: PairedRun | None = None
        self.speed = AUTOMATIC
        self.playing = False
        self._slot: list[RunFrame] = []
        self._serial = 0
        self._next_frame_at = 0.0
        self._paced_from = (0.0, 0)
        self._pace = FLAT_OUT

    @property
    def driven(self) -> Any:
        """What the transport moves: the run, or two as one."""
        return self.current and (self.pair or self.current)

    def take_frame(self) -> RunFrame | None:
        return self._slot.pop() if self._slot else None

    def run(self) -> None:
        while not self.isInterruptionRequested():
            commands = self._wait_for_commands()
            for command, following in zip(commands, [*commands[1:], None], strict=False):
                self._serial = command.serial
                if not (command.kind and following and following.kind == command.kind):
                    self._guarded(command.act)
            if self.playing and not commands:
                self._guarded(self._advance)
            is_due = not self._slot and perf_counter() >= self._next_frame_at
            if commands or not self.playing or is_due:
                self._guarded(self._publish)
        self.current, self.pair, self.probes = None, None, ({}, {})

    def play(self) -> None:
        """Set the pace. The automatic one spreads a quick solve over a moment, to be seen."""
        run = self.driven
        self.playing = run is not None and not run.finished
        if run is None or not self.playing:
            return
        self._pace, first = self.speed, run.step
        if self.speed == AUTOMATIC:
            deadline = perf_counter() + _LOOK_AHEAD_SECONDS
            while not run.finished and perf_counter() < deadline:
                run.advance(run.solver.stride(run.settings))
            self._pace = FLAT_OUT
            # Going back to show a correction would ask its network a second time.
            is_shown = run.step > first and not _is_corrected(self.current)
            if run.finished and is_shown and perf_counter() < deadline + _SHOW_SECONDS:
                self._pace = (run.step - first) / _SHOW_SECONDS
                run.seek(first)
        self._paced_from = (perf_counter(), run.step)

    def _wait_for_commands(self) -> list[Command]:
        commands = []
        try:
            commands.append(self.commands.get(timeout=self._seconds_to_next_step()))
            while True:
                commands.append(self.commands.get_nowait())
        except Empty:
            return commands

    def _seconds_to_next_step(self) -> float | None:
        if not self.playing or self.current is None:
            return None
        began, first = self._paced_from
        return max(began + (self.driven.step + 1 - first) / self._pace - perf_counter(), 0)

    def _advance(self) -> None:
        run = self.driven
        count = run.solver.stride(run.settings)
        if self._pace != FLAT_OUT:
            began, first = self._paced_from
            due = first + int((perf_counter() - began) * self._pace) - run.step
            count = max(1, min(count, due))
        run.advance(count)
        self.playing = not run.finished

    def _publish(self) -> None:
        run = self.current
        if run is None:
            return
        began = perf_counter()
        frame = self._frame_of(run, self.probes[0])
        if pair := self.pair:
            sides = frame, self._frame_of(pair.second, self.probes[1])
            frame = replace(
                frame,
                step=pair.step,
                reached=pair.reached,
                stop=pair.stop,
                sides=sides,
                ratio=pair.ratio,
            )
        self._slot[:] = [frame]
        now = perf_counter()
        if self._pace == FLAT_OUT:
            self._next_frame_at = now + max(_FLAT_OUT_FRAME_SECONDS, 8 * (now - began))
        else:
            self._next_frame_at = now + max(_FRAME_SECONDS, 2 * (now - began))
        self.frame_ready.emit()

    def _frame_of(self, run: Run[Any], probes: dict[str, Probe]) -> RunFrame:
        views = {}
        for name, probe in list(probes.items()):
            try:
                views[name] = probe(run)
            except Exception as error:  # one broken view must not end the run
                del probes[name]
                self.raised.emit(error)
        position = (self.generation, self._serial, run.step, run.reached, self.playing)
        return RunFrame(*position, run.stop, run.settings, run.history.copy(), views, run.solver)

    def _guarded(self, act: Callable[[], None]) -> None:
        try:
            act()
        except Exception as error:
            self.playing = False
            self.raised.emit(error)


def _is_corrected(run: Run[Any] | None) -> bool:
    return bool(run and run.events and getattr(run.solver, "takes_corrections", False))
