"""The tools, in groups down the left side, and the active one's options in the toolbar."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QMainWindow, QToolBar, QWidget

from gui.widgets.controls import heading

GROUPS = ("select", "outline", "stroke", "paint", "measure", "teach")


class ToolRail(QToolBar):
    def __init__(self, owner: QMainWindow) -> None:
        super().__init__("Tools", owner, movable=False, iconSize=QSize(21, 21))
        self.setObjectName("tools")
        owner.addToolBar(Qt.ToolBarArea.LeftToolBarArea, self)
        self.options = QWidget()
        self._title = heading("")
        self._row = QHBoxLayout(self.options)
        self._row.setContentsMargins(6, 0, 6, 0)
        self._row.setSpacing(8)
        self._row.addWidget(self._title)
        self._shown: Sequence[QWidget] = ()
        self._starts = {group: self.addSeparator() for group in (*GROUPS, "")}
        for line in self._starts.values():
            line.setVisible(False)

    def add(self, action: QAction, group: str, options: Callable[[], Sequence[QWidget]]) -> None:
        """`options` is called once, when the tool is first chosen. Tools may share a widget."""
        made: list[Sequence[QWidget]] = []

        def show(is_on: bool) -> None:
            if is_on:
                made[:] = made or [options()]
                self._show_options(action.text(), made[0])

        at = GROUPS.index(group)
        self.insertAction(list(self._starts.values())[at + 1], action)
        self._starts[group].setVisible(at > 0)
        action.toggled.connect(show)

    def _show_options(self, title: str, widgets: Sequence[QWidget]) -> None:
        self._title.setText(title)
        for widget in self._shown:
            self._row.removeWidget(widget)
            widget.hide()
        for widget in widgets:
            self._row.addWidget(widget)
            widget.show()
        self._shown = widgets
