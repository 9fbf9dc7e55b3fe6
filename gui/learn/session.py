"""Ties the Learn state to the player, and tells the views and panels when it changes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from core.learning.learner import Learner
from core.learning.methods import METHODS
from core.learning.model import Model
from core.learning.plots.chain_rule import Weight
from core.learning.task import Task
from core.learning.train import model_of
from core.sessions.learn import LearnState, RunLog, make_solver, twin_solver
from core.solving.run import Run
from core.solving.stop import StopCode
from gui.running.comparison import RunComparison
from gui.running.jobs import Jobs
from gui.running.player import Player
from gui.running.worker import RunFrame


class LearnSession(QObject):
    task_changed = Signal(bool)  # True for another table, False for a change to this one
    method_changed = Signal()
    options_changed = Signal()
    focus_changed = Signal()  # another view is chosen, or another weight
    refused = Signal(object)
    hinted = Signal(str)
    row_clicked = Signal(object)  # its values, by column

    def __init__(self, player: Player, jobs: Jobs, state: LearnState) -> None:
        super().__init__(player)
        self.player, self.jobs, self.state = player, jobs, state
        player.watch("model", _model)
        player.watch("retunings", lambda run: run.retunings)
        player.frame_changed.connect(self._note_frame)

    @cached_property
    def comparison(self) -> RunComparison:
        comparison = RunComparison(self.player, self, METHODS, twin_solver)
        comparison.changed.connect(lambda: setattr(self.state, "comparison", comparison.variant))
        comparison.changed.connect(self.focus_changed)
        return comparison

    @property
    def task(self) -> Task:
        return self.state.task

    @property
    def method(self) -> str:
        return self.state.method

    @property
    def settings(self) -> dict[str, dict[str, Any]]:
        return self.state.settings

    @property
    def solver_key(self) -> str:
        return self.state.solver_key

    @property
    def solver_class(self) -> Any:
        return self.state.solver_class

    def set_task(self, task: Task) -> None:
        """Another table. It gets the method that suits it, with no settings left from the last."""
        kept: dict[str, Any] = {"auto_start": self.state.auto_start, "views": self.state.views}
        self.set_state(replace(LearnState.for_task(task), **kept))

    def set_state(self, state: LearnState) -> None:
        """A stored run is replayed to its step."""
        self.state, log, model = state, state.run, state.model
        self.task_changed.emit(True)
        self.comparison.prepare(state.comparison)
        self.method_changed.emit()
        if log is None:
            self.reload()
        else:
            self.reload(log.changes[0][1], play=False)
            self.player.replay(log.changes[1:], log.step)
            state.run, state.model = log, model

    def update_task(self, **changes: Any) -> None:
        self.state.update_task(**changes)
        self.comparison.prepare(self.state.comparison)
        if changes.keys() & {"target", "features"}:
            self.method_changed.emit()
        self._show_task()

    def edit(self, task: Task) -> None:
        self.state.edit(task)
        self._show_task()

    def undo(self) -> None:
        self._travel(self.state.undo)

    def redo(self) -> None:
        self._travel(self.state.redo)

    def set_method(self, method: str) -> None:
        self.state.method = method
        self.method_changed.emit()
        self.reload()

    def set_hidden(self, sizes: tuple[int, ...]) -> None:
        self.state.set_hidden(sizes)
        self.set_method(self.method)

    def choose_view(self, index: int, name: str) -> None:
        self.state.views[index] = name
        self.focus_changed.emit()

    def choose_in_view(self, key: str, text: str) -> None:
        self.state.view_choices[key] = text
        self.focus_changed.emit()

    def pick_weight(self, weight: Weight) -> None:
        """Its chain rule opens in the other half."""
        views, self.state.picked_weight = self.state.views, weight
        if "chain" not in views:
            views[views[0] == "wiring"] = "chain"
        self.focus_changed.emit()

    def choose_surface(self, weights: tuple[int, int]) -> None:
        self.state.surface_weights = weights
        self.focus_changed.emit()

    def retune(self, changes: dict[str, Any]) -> None:
        self.state.retune(changes)
        is_live = all(p.live for p in self.solver_class.parameters if p.name in changes)
        frame = self.player.frame
        frame = frame.sides[0] if frame and frame.sides else frame
        # A new rate is no cure for a run that has already flown off.
        if is_live and frame and not (frame.stop and frame.stop.code is StopCode.DIVERGED):
            self.player.retune(**changes)
        else:
            self.reload()
        self.options_changed.emit()

    def reload(self, settings: Any = None, play: bool | None = None) -> None:
        state = self.state
        state.model = state.run = None
        settings = state.chosen_settings if settings is None else settings
        make = partial(make_solver, state.task, state.method)
        self.player.load(make, settings, state.auto_start if play is None else play)

    def show_row(self, row: int) -> None:
        values = self.task.table.iloc[[row]].to_dict("records")[0]
        cells = ", ".join(f"{name} {value}" for name, value in values.items())
        self.hinted.emit(f"Row {row + 1:,}: {cells:.300}")
        self.row_clicked.emit(values)

    def _travel(self, move: Callable[[], None]) -> None:
        task = self.task
        move()
        if self.task is not task:
            self._show_task()

    def _show_task(self) -> None:
        self.task_changed.emit(False)
        self.reload()

    def _note_frame(self, frame: RunFrame | None) -> None:
        if frame is not None:
            changes = frame.views.get("retunings")
            self.state.run = RunLog(changes, frame.step) if changes else None
            self.state.model = frame.views.get("model") or self.state.model


def _model(run: Run[Any]) -> Model | None:
    return replace(model_of(run), record=None) if isinstance(run.solver, Learner) else None
