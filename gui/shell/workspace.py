"""What Segment and Learn have in common: a player, a transport bar, panels and commands."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QToolBar, QVBoxLayout, QWidget

from gui.running.player import Player
from gui.running.transport import Transport
from gui.shell.actions import Entry, make_action
from gui.shell.dialogs import preferences
from gui.shell.host import Services

AREAS = {
    "left": Qt.DockWidgetArea.LeftDockWidgetArea,
    "right": Qt.DockWidgetArea.RightDockWidgetArea,
    "bottom": Qt.DockWidgetArea.BottomDockWidgetArea,
}
_NARROWEST = {"left": 250, "right": 290}


class Workspace(QMainWindow):
    key: ClassVar[str]
    changed = Signal()  # the snapshot would differ
    replaced = Signal()  # other work is taking the place of this

    def __init__(self, shell: Services) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.shell = shell
        self.jobs = shell.jobs
        self.unsaved = False
        self.name = ""  # of what is open, for the title bar
        self.hint = ""
        self.panels: dict[str, QDockWidget] = {}
        self.toolbar = QToolBar(self.key.title(), self, movable=False)
        self.player = Player(self)
        self.player.raised.connect(shell.report)
        self.transport = Transport(self.player, self.add_action)
        self._first_layout = QByteArray()

    def set_content(self, content: QWidget) -> None:
        """The widget in the middle, with the transport bar under it."""
        middle = QWidget()
        layout = self.middle = QVBoxLayout(middle)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(content, 1)
        layout.addWidget(self.transport)
        self.setCentralWidget(middle)

    def add_action(
        self,
        menu: str,
        text: str,
        slot: Callable[..., Any],
        *,
        section: int = 50,
        toolbar: bool = False,
        **look: Any,
    ) -> QAction:
        """A command in a menu while this workspace is in front. `look` is as for make_action."""
        action = make_action(self, text, slot, **look)
        self.shell.menus.add(Entry(menu, section, action, self))
        if toolbar:
            self.toolbar.addAction(action)
        return action

    def add_panel(
        self, title: str, widget: QWidget, area: str, *, visible: bool = True, behind: str = ""
    ) -> QDockWidget:
        """A dockable panel, listed under View. `behind` names a panel to share tabs with."""
        dock = self.panels[title] = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(widget)
        dock.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # see Keyboard
        if area in _NARROWEST:
            widths = (widget.minimumWidth(), widget.minimumSizeHint().width(), _NARROWEST[area])
            widget.setMinimumWidth(max(widths))
        self.addDockWidget(AREAS[area], dock)
        if behind:
            self.tabifyDockWidget(self.panels[behind], dock)
            self.panels[behind].raise_()
        if not visible:
            dock.hide()
        dock.toggleViewAction().triggered.connect(dock.raise_)
        self.shell.menus.add(Entry("View/Panels", 80, dock.toggleViewAction(), self))
        return dock

    def show_panel(self, title: str) -> None:
        self.panels[title].show()
        self.panels[title].raise_()

    def set_hint(self, text: str) -> None:
        """One line in the status bar: what to do next, or what has just been done."""
        self.hint = text
        self.shell.show_state()

    def report(self, error: BaseException) -> None:
        self.shell.report(error)

    def touch(self, unsaved: bool = True) -> None:
        """Note a change. With `unsaved`, it is work that the user would miss."""
        self.unsaved |= unsaved
        self.shell.show_state()
        self.changed.emit()

    def mark_saved(self) -> None:
        self.unsaved = False
        self.shell.show_state()

    def open_path(self, path: Path) -> None:
        raise NotImplementedError

    def sources(self) -> list[Path]:
        """The files that the work was read from."""
        raise NotImplementedError

    def snapshot(self) -> dict[str, Any]:
        """All the work, as plain JSON with arrays for leaves. Later edits leave it as it is."""
        raise NotImplementedError

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Take up a snapshot, or raise InputError and change nothing."""
        raise NotImplementedError

    def recall_layout(self) -> None:
        self._first_layout = self.saveState()
        stored = preferences().value(f"layout/{self.key}")
        if isinstance(stored, QByteArray):
            self.restoreState(stored)

    def reset_layout(self) -> None:
        self.restoreState(self._first_layout)

    def shut_down(self) -> None:
        preferences().setValue(f"layout/{self.key}", self.saveState())
        self.player.shut_down()
