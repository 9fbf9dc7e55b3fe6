"""One half of the workspace: a menu of views, and the one that is chosen."""

from typing import Any

from PySide6.QtCore import QEvent
from PySide6.QtGui import QEnterEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QGraphicsOpacityEffect,
    QSizePolicy,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from core.learning.learner import Learner
from gui.learn.session import LearnSession
from gui.learn.views import VIEWS
from gui.learn.views.view import View
from gui.running.worker import RunFrame
from gui.widgets import theme
from gui.widgets.controls import narrow_combo, row_of

_STAND_INS = (("fit", "curve"), ("wiring", "steps"))  # for each half, if its view does not suit
_MIN_WIDTH = 300  # or the menus of a view could push the window off the screen


class Pane(QWidget):
    def __init__(self, session: LearnSession, index: int, heading: QWidget | None = None) -> None:
        super().__init__()
        self._session, self._index, self._name = session, index, f"pane {index}"
        self.views: dict[str, View] = {}  # each is built when first shown
        self._choices: dict[str, str] = {}
        self._serial = 0
        self._is_active = True
        self.setMinimumWidth(_MIN_WIDTH)
        self.menu = narrow_combo("What this half shows")
        self.menu.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.menu.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.menu.setMaxVisibleItems(len(VIEWS))
        self.menu.activated.connect(lambda: self.choose(self.menu.currentData()))
        self._stack, self._controls = QStackedWidget(), row_of()
        self.bar = row_of(self.menu, self._controls, wide=self._controls)
        self.bar.setProperty("role", "controls")
        self._veil = QGraphicsOpacityEffect(self.bar, opacity=0)
        self.bar.setGraphicsEffect(self._veil)
        theme.follow(self, self._dim_menus)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 0)
        layout.setSpacing(4)
        for widget in filter(None, (heading, self.bar)):
            layout.addWidget(widget)
        layout.addWidget(self._stack, 1)
        session.task_changed.connect(self.show_task)
        session.method_changed.connect(self._offer_views)
        session.focus_changed.connect(self._follow_choice)
        session.player.frame_changed.connect(self._show_frame)

    @property
    def chosen(self) -> str:
        return self._session.state.views[self._index]

    @property
    def view(self) -> View:
        return self.views[self._shown]

    def choose(self, name: str) -> None:
        if self.menu.findData(name) >= 0:
            self._session.choose_view(self._index, name)

    def set_active(self, is_active: bool) -> None:
        """A pane that is put away costs nothing."""
        if is_active != self._is_active:
            self._is_active = is_active
            self.show_task() if is_active else self._session.player.unwatch(self._name)
        self.setVisible(is_active)

    def show_task(self) -> None:
        if not self._is_active:
            return
        self.menu.clear()
        for name, kind in VIEWS.items():
            if kind.suits(self._session.task):
                self.menu.addItem(kind.title, name)
        self._offer_views()
        wanted = (self.chosen, *_STAND_INS[self._index])
        self._show(next(name for name in wanted if self.menu.findData(name) >= 0))

    def _offer_views(self) -> None:
        """One that is on show stays, and says why it is empty, so that the way back is short."""
        rows: Any = self.menu.model()
        for row in range(self.menu.count()):
            rows.item(row).setEnabled(
                self._session.method in VIEWS[self.menu.itemData(row)].methods
            )

    def _follow_choice(self) -> None:
        is_suitable = self._is_active and self.menu.findData(self.chosen) >= 0
        if is_suitable and (self.chosen, self._own_choices()) != (self._shown, self._choices):
            self._show(self.chosen)

    def _own_choices(self) -> dict[str, str]:
        choices = self._session.state.view_choices
        return {key: text for key, text in choices.items() if key.startswith(f"{self._index}.")}

    def _dim_menus(self) -> None:
        """While presenting they wait for the mouse, unless there is a button to press."""
        has_buttons = self.views and self.view.controls.findChild(QAbstractButton)
        self._veil.setEnabled(theme.line_scale > 1 and not (has_buttons or self.underMouse()))

    def enterEvent(self, event: QEnterEvent) -> None:
        self._dim_menus()

    def leaveEvent(self, event: QEvent) -> None:
        self._dim_menus()

    def _show(self, name: str) -> None:
        self._shown = self._session.state.views[self._index] = name
        self._choices = self._own_choices()
        self.menu.setCurrentIndex(self.menu.findData(name))
        if name not in self.views:
            view = self.views[name] = VIEWS[name](self._session)
            view.half = self._index
            view.wants_probe.connect(lambda: self._watch() if view is self.view else None)
            self._stack.addWidget(view)
            self._controls.layout().addWidget(view.controls)  # type: ignore[union-attr]
        self._stack.setCurrentWidget(self.view)
        for each in self.views.values():
            each.controls.hide()
        self.view.controls.show()
        self._dim_menus()
        self.view.show_task()
        self._watch()

    def _watch(self) -> None:
        """Answers carry a number, so that a view never gets one that was meant for another."""
        if not self._is_active:
            return
        self._serial += 1
        serial, probe, is_curve = self._serial, self.view.probe(), self._session.task.is_curve

        def ask(run: Any) -> tuple[int, object]:
            return serial, probe(run) if probe and is_curve != isinstance(
                run.solver, Learner
            ) else None

        self._session.player.watch(self._name, ask)

    def _show_frame(self, frame: RunFrame | None) -> None:
        if not self.views or not self._is_active:
            return
        if frame is None:
            if not self._session.player.loading:
                self.view.say("Nothing is being trained.")
            return
        serial, answer = frame.views.get(self._name, (0, None))
        if serial == self._serial:
            self.view.draw(answer, frame)
