"""One half of the workspace: a menu of views, and the one that is chosen."""

from typing import Any

from PySide6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from gui.learn.session import Session
from gui.learn.views import VIEWS
from gui.learn.views.view import View
from gui.running.worker import Frame
from gui.widgets.controls import narrow_combo


class Pane(QWidget):
    def __init__(self, session: Session, index: int) -> None:
        super().__init__()
        self._session, self._index, self._name = session, index, f"pane {index}"
        self.views: dict[str, View] = {}  # each is built when first shown
        self._serial = 0
        self.menu = narrow_combo("What this half shows")
        self.menu.setMaxVisibleItems(len(VIEWS))
        self.menu.activated.connect(lambda: self.choose(self.menu.currentData()))
        self._stack = QStackedWidget()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 0)
        layout.setSpacing(3)
        layout.addWidget(self.menu)
        layout.addWidget(self._stack, 1)
        session.task_changed.connect(self._show_task)
        session.player.frame_changed.connect(self._show_frame)

    @property
    def chosen(self) -> str:
        return self._session.state.views[self._index]

    @property
    def view(self) -> View:
        return self.views[self.menu.currentData()]

    def choose(self, name: str) -> None:
        if self.menu.findData(name) < 0:
            return
        self.menu.setCurrentIndex(self.menu.findData(name))
        self._session.state.views[self._index] = name
        if name not in self.views:
            view = self.views[name] = VIEWS[name](self._session)
            view.wants_probe.connect(self._watch)
            self._stack.addWidget(view)
        self._stack.setCurrentWidget(self.view)
        self.view.show_task()
        self._watch()

    def _show_task(self, is_new: bool) -> None:
        is_curve = self._session.task.is_curve
        self.menu.clear()
        for name, kind in VIEWS.items():
            if kind.for_curves if is_curve else kind.for_tables:
                self.menu.addItem(kind.title, name)
        wanted = self.chosen
        self.choose(wanted if self.menu.findData(wanted) >= 0 else self._stand_in(is_curve))

    def _stand_in(self, is_curve: bool) -> str:
        return ("curve", "steps")[self._index] if is_curve else "fit"

    def _watch(self) -> None:
        """Answers carry a number, so that a view never gets one that was meant for another."""
        self._serial += 1
        serial, view = self._serial, self.view
        probe, task = view.probe(), self._session.task

        def ask(run: Any) -> tuple[int, object]:
            is_curve = hasattr(run.solver, "curve")
            return serial, probe(run) if probe and is_curve == task.is_curve else None

        self._session.player.watch(self._name, ask)

    def _show_frame(self, frame: Frame | None) -> None:
        if not self.views:
            return
        if frame is None:
            if not self._session.player.loading:
                self.view.say("Nothing is being trained.")
            return
        serial, answer = frame.views.get(self._name, (0, None))
        if serial == self._serial:
            self.view.draw(answer, frame)
