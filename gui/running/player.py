"""The GUI thread's handle on a run. Every call returns at once, and frames come back."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from core.errors import InputError
from core.solving.comparison import PairedRun
from core.solving.parameters import Settings
from core.solving.run import REWIND_BUDGET, Run
from core.solving.solver import Solver
from gui.running.worker import AUTOMATIC, FLAT_OUT, Command, Probe, RunFrame, Worker


class Player(QObject):
    frame_changed = Signal(object)  # a Frame, or None when there is no run to show
    speed_changed = Signal(float)
    raised = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.frame: RunFrame | None = None
        self.loading = False
        self._is_play_due = False  # it was asked for before there was a run
        self.speed = AUTOMATIC
        self._generation = self._serial = self._answers_due = 0
        self._worker = Worker()
        # By way of a timer, or frames that are slow to paint would starve all other timers.
        soon = QTimer(self, singleShot=True, interval=0)
        soon.timeout.connect(self._take_frame)
        self._worker.frame_ready.connect(soon.start)
        self._worker.raised.connect(self.raised)
        self._worker.answered.connect(self._deliver)
        self._worker.start()

    @property
    def settled(self) -> bool:
        """Whether the frame reflects every command so far."""
        return not self.loading and (self.frame is None or self.frame.serial == self._serial)

    @property
    def idle(self) -> bool:
        return self.settled and not self._answers_due and not (self.frame and self.frame.playing)

    def load(self, make: Callable[[], Solver[Any]], settings: Settings, play: bool = True) -> None:
        """Replace the run. `make` is called on the worker's thread."""
        generation, worker, settings = self._forget(loading=True), self._worker, dict(settings)
        play = play or self._is_play_due

        def act() -> None:
            worker.current, worker.playing, worker.generation = None, False, generation
            worker.pair = None
            try:
                worker.current = Run(make(), settings, REWIND_BUDGET)
            except Exception:
                worker.answered.emit(lambda: self._give_up(generation))
                raise
            self._pair(worker.current)
            if play:
                worker.play()

        self._post(act, "load")

    def pair_with(self, make: Callable[[Run[Any]], Run[Any]] | None) -> None:
        """Give each run that is loaded from now on a second one, on the same timeline."""

        def act() -> None:
            self._worker.make_second, self._worker.pair = make, None

        self._post(act)

    def pair_now(self) -> None:
        """Give the present run its second one too. It stays as it is."""
        self._drive(self._pair)

    def clear(self, is_expecting: bool = False) -> None:
        """With `is_expecting`, another run will be loaded once something has been prepared."""

        def act() -> None:
            self._worker.current, self._worker.pair, self._worker.playing = None, None, False

        self._forget(loading=is_expecting)
        self._post(act, "load")

    def play(self) -> None:
        """Go on, or from the end, show the run again."""

        def act(run: Run[Any]) -> None:
            if run.finished:
                run.seek(0)
            self._worker.play()

        self._is_play_due = self.loading
        self._drive(act)

    def pause(self) -> None:
        self._paused(lambda run: None)

    def step(self) -> None:
        self._paused(lambda run: run.advance(1))

    def step_back(self) -> None:
        self._paused(lambda run: run.seek(run.step - 1))

    def seek(self, step: int) -> None:
        self._paused(lambda run: run.seek(step), "seek")

    def restart(self) -> None:
        self._paused(lambda run: run.restart(run.settings))

    def hurry(self) -> None:
        """Run on flat out, this once."""

        def act(run: Run[Any]) -> None:
            speed, self._worker.speed = self._worker.speed, FLAT_OUT
            self._worker.play()
            self._worker.speed = speed

        self._drive(act)

    def replay(self, changes: Sequence[tuple[int, Settings]], step: int) -> None:
        """Go to a step of a new run, making these changes on the way."""
        generation = self._generation

        def act(run: Run[Any]) -> None:
            for target, settings in [*changes, (step, {})]:
                while run.step < target and not run.finished:
                    if generation != self._generation:
                        return
                    run.advance(min(run.solver.stride(run.settings), target - run.step))
                run.retune(**settings)

        self._drive(act)

    def set_speed(self, steps_per_second: float) -> None:
        def act() -> None:
            self._worker.speed = steps_per_second
            if self._worker.playing:
                self._worker.play()

        self.speed = steps_per_second
        self._post(act, "speed")
        self.speed_changed.emit(steps_per_second)

    def retune(self, **changes: Any) -> None:
        self._intervene(lambda run: run.retune(**changes), play=False)

    def send(self, event: Any, play: bool = False) -> None:
        self._intervene(lambda run: run.send(event), play)

    def watch(self, name: str, probe: Probe, side: int = 0) -> None:
        """Put `probe(run)` in every frame. It runs on the worker's thread: no widgets in it."""
        self._post(lambda: self._worker.probes[side].update({name: probe}), f"watch {name} {side}")

    def unwatch(self, name: str, side: int = 0) -> None:
        def act() -> None:
            self._worker.probes[side].pop(name, None)

        self._post(act, f"watch {name} {side}")

    def ask(self, question: Probe, then: Callable[[Any], None]) -> None:
        """Call `question(run)` on the worker's thread, then `then(answer)` here.

        Nothing is called if there is no run, or if it is replaced meanwhile.
        """
        generation, worker = self._generation, self._worker

        def deliver(answers: list[Any]) -> None:
            if answers and generation == self._generation:
                then(answers[0])

        self.prepare(lambda: [question(worker.current)] if worker.current else [], deliver)

    def prepare(self, work: Callable[[], Any], then: Callable[[Any], None]) -> None:
        """Do something slow, such as importing and compiling, ahead of the next run."""

        def act() -> None:
            try:
                answer = work()
                self._worker.answered.emit(lambda: then(answer))
            finally:
                self._worker.answered.emit(self._count_answer)

        self._answers_due += 1
        self._post(act)

    def shut_down(self) -> None:
        self._generation += 1
        self._worker.requestInterruption()
        self._post(lambda: None)
        self._worker.wait()

    def _pair(self, run: Run[Any]) -> None:
        if (worker := self._worker).make_second is not None:
            try:
                worker.pair = PairedRun(run, worker.make_second(run))
            except InputError as refusal:
                worker.raised.emit(InputError(f"Run B cannot start. {refusal}"))

    def _intervene(self, change: Probe, play: bool) -> None:
        """A run that was playing, or had stopped by itself, goes on. A paused one waits."""

        def act(run: Run[Any]) -> None:
            goes_on = play or self._worker.playing or run.finished
            change(run)
            if goes_on:
                self._worker.play()

        self._drive(act)

    def _paused(self, move: Probe, kind: str = "") -> None:
        def act(run: Run[Any]) -> None:
            self._worker.playing = False
            move(run)

        self._drive(act, kind)

    def _drive(self, act: Probe, kind: str = "") -> None:
        self._post(lambda: act(self._worker.driven) if self._worker.current else None, kind)

    def _post(self, act: Callable[[], None], kind: str = "") -> None:
        self._serial += 1
        self._worker.commands.put(Command(self._serial, act, kind))

    def _forget(self, loading: bool) -> int:
        self._generation += 1
        self.frame, self.loading = None, loading
        self._is_play_due &= loading
        self.frame_changed.emit(None)
        return self._generation

    def _give_up(self, generation: int) -> None:
        if generation == self._generation:
            self._forget(loading=False)

    def _count_answer(self) -> None:
        self._answers_due -= 1

    def _deliver(self, call: Callable[[], None]) -> None:
        if self._worker.isRunning():
            call()

    def _take_frame(self) -> None:
        frame = self._worker.take_frame()
        if frame is not None and frame.generation == self._generation:
            self.frame, self.loading, self._is_play_due = frame, False, False
            self.frame_changed.emit(frame)
