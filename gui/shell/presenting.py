"""Presenting: the full screen for the pictures, with large text and thick lines."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolBar, QWidget

from gui.shell.shell import Shell
from gui.shell.workspace import Workspace
from gui.widgets import theme
from gui.widgets.controls import icon_button

_LINE_SCALE = 1.8
_LARGE_TEXT = "QWidget { font-size: 17px; }"
_NO_LIMIT = 2**24 - 1


class Presenting:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._hidden: list[QWidget] = []
        self._exits: dict[str, QWidget] = {}
        self._state_before = Qt.WindowState.WindowNoState
        tip = "Full screen, with large text, thick lines and few controls"
        look = {"icon": "presentation", "shortcut": "F11", "tip": tip, "checked": False}
        self.action = shell.add_action("View", "Present", self._switch, section=5, **look)
        shell.top_bar.corner.addAction(self.action)
        shell.workspace_shown.connect(self._dress)
        shell.closing.connect(lambda: self.action.setChecked(False))

    def _switch(self, is_on: bool) -> None:
        shell = self._shell
        shell.is_presenting, theme.line_scale = is_on, _LINE_SCALE if is_on else 1.0
        # A hidden menu bar would take its shortcuts with it.
        shell.menuBar().setMaximumHeight(0 if is_on else _NO_LIMIT)
        if is_on:
            self._state_before = shell.windowState()
            self._hide(shell.top_bar)
        else:
            while self._hidden:
                self._hidden.pop().show()
        shell.show_workspace(shell.front.key)
        shell.setWindowState(Qt.WindowState.WindowFullScreen if is_on else self._state_before)
        shell.presenting_changed.emit(is_on)

    def _dress(self, workspace: Workspace) -> None:
        is_on = self._shell.is_presenting
        if workspace.key not in self._exits:
            if not is_on:
                return
            self._exits[workspace.key] = icon_button(
                "fullscreen-exit", "Stop presenting (F11)", self.action.toggle, 22
            )
            workspace.transport.controls.addWidget(self._exits[workspace.key])
        self._exits[workspace.key].setVisible(is_on)
        if is_on:
            self._hide(
                *(
                    bar
                    for bar in workspace.findChildren(QToolBar)
                    if bar is not workspace.docks.rail
                )
            )
        if bool(workspace.styleSheet()) != is_on:
            workspace.setStyleSheet(_LARGE_TEXT if is_on else "")
            workspace.docks.present(is_on)
            theme.refresh(workspace)

    def _hide(self, *widgets: QWidget) -> None:
        for widget in widgets:
            if not widget.isHidden():
                self._hidden.append(widget)
                widget.hide()


def install(shell: Shell) -> Presenting:
    return Presenting(shell)
