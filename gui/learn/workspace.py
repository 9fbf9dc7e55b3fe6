"""The Learn workspace: a table, a learner, and two views of it as it trains."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from PySide6.QtWidgets import QSplitter

from core.learning.learner import Learner
from core.learning.model import Model
from core.learning.task import Task
from core.sessions.learn import LearnState
from gui.learn.data_panel import DataPanel
from gui.learn.files import TableFiles
from gui.learn.method_panel import LearnerPanel
from gui.learn.pane import Pane
from gui.learn.second_session import SecondSession
from gui.learn.session import LearnSession
from gui.running.comparison import RunHeading
from gui.running.plots import HistoryPlots
from gui.running.worker import RunFrame
from gui.shell.host import Services
from gui.shell.workspace import Workspace
from gui.widgets.controls import scrolling

_HINT = "Choose a table in the Data panel. Space plays, and the comma and full stop keys step."


class LearnWorkspace(Workspace):
    key = "learn"
    layouts: ClassVar = {"table": ("Method", "Data", "Plots")}
    keeps_plots: ClassVar = True  # a run is missing only between two ticks in the list of features

    def __init__(self, shell: Services) -> None:
        super().__init__(shell)
        session = self.session = LearnSession(
            self.player, self.jobs, LearnState.for_task(Task.built_in("moons"))
        )
        self.files = TableFiles(self, session)
        look: dict[str, Any] = {"section": 10, "toolbar": True}
        self._undo = self.add_action(
            "Edit", "Undo", session.undo, icon="undo", shortcut="Ctrl+Z", **look
        )
        self._redo = self.add_action(
            "Edit", "Redo", session.redo, icon="redo", shortcut="Ctrl+Shift+Z; Ctrl+Y", **look
        )
        self.panes = [Pane(session, 0, RunHeading(session.comparison, 0)), Pane(session, 1)]
        self.second_pane: Pane | None = None  # run B's, in place of the second of those
        stage = self.stage = QSplitter(childrenCollapsible=False)
        for pane in self.panes:
            stage.addWidget(pane)
        stage.setSizes([1000, 1000])
        self.set_content(stage)
        self.data_panel, self.method_panel = DataPanel(session, self.files), LearnerPanel(session)
        self.plots = HistoryPlots(self.player)
        self._step_name = ""
        self.add_panel("Data", self.data_panel, "upper left", icon="table", tip="What to learn")
        look = {"icon": "tune-variant", "tip": "The learner and its parameters"}
        self.add_panel("Method", scrolling(self.method_panel), "upper", **look)
        self.views |= {"Left view": self.panes[0], "Right view": self.panes[1]}
        self.add_plots(self.plots)
        self.method_panel.form.shown.connect(self.docks.fit)
        session.comparison.install(self, self.plots)
        self._connect()

    def prepare(self) -> Iterator[None]:
        for step in (*(pane.show_task for pane in self.panes), self.method_panel.show_method):
            step()
            yield
        yield from super().prepare()

    def start(self) -> None:
        self.session.set_state(self.session.state)

    @property
    def model(self) -> Model | None:
        frame = self.player.frame
        return None if frame and not frame.step else self.session.state.model

    def open_path(self, path: Path) -> None:
        self.files.open_table(path)

    def sources(self) -> list[Path]:
        return [self.files.path] if self.files.path else []

    def snapshot(self) -> dict[str, Any]:
        return self.session.state.to_tree()

    def restore(self, snapshot: dict[str, Any]) -> None:
        state = LearnState.from_tree(snapshot)
        self.replaced.emit()
        self.session.set_state(state)
        self.mark_saved()

    def keep_settings(self) -> Callable[[], None]:
        """The learner stays, because it goes with the table."""
        state = self.session.state
        kept: dict[str, Any] = deepcopy(
            {"settings": state.settings, "auto_start": state.auto_start}
        )
        for settings in kept["settings"].values():
            settings.pop("initial_weights", None)
        kept |= {"views": list(state.views), "run": None, "comparison": None}
        return lambda: self.session.set_state(replace(self.session.state, **kept))

    def _connect(self) -> None:
        session = self.session
        session.refused.connect(self.shell.report)
        session.task_changed.connect(self._note_task)
        for signal in (session.method_changed, session.options_changed):
            signal.connect(self._note_choice)
        session.comparison.changed.connect(self._show_comparison)
        session.focus_changed.connect(lambda: self.touch(unsaved=False))
        session.hinted.connect(self.set_hint)
        self.player.frame_changed.connect(self._note_frame)

    def _show_comparison(self) -> None:
        comparison = self.session.comparison
        is_on = comparison.variant is not None
        if self.second_pane is None:
            self.second_pane = Pane(SecondSession(self.session), 0, RunHeading(comparison, 1))
            self.stage.addWidget(self.second_pane)
            self.views["Run B"] = self.second_pane
            self.second_pane.set_active(False)
        leaving, coming = (self.panes[1], self.second_pane)[:: 1 if is_on else -1]
        leaving.set_active(False)  # first, so that the window never makes room for three
        coming.set_active(True)
        self.stage.setSizes([1000] * 3)

    def _note_task(self, is_new: bool) -> None:
        session = self.session
        self._undo.setEnabled(bool(session.state.undo_stack))
        self._redo.setEnabled(bool(session.state.redo_stack))
        if is_new:
            self.name, self.hint = session.task.name, _HINT
        self._note_choice()

    def _note_choice(self) -> None:
        """Play with a built-in table is not work. Choices about one's own table are."""
        self.shell.banner.hide()
        self.touch(unsaved=not self.session.task.builtin)

    def _note_frame(self, frame: RunFrame | None) -> None:
        if frame is None:
            return
        solver = frame.solver
        name = solver.step_name(frame.settings) if isinstance(solver, Learner) else "step"
        if name != self._step_name:
            self._step_name = name
            self.plots.set_step_name(name if name in ("step", "epoch") else f"step (one {name})")
        if not frame.playing:
            self.changed.emit()
