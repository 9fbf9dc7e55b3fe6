"""Presenting: the pictures, the plots and the text of a lesson, large and on the full screen."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QToolBar, QWidget

from gui.shell.shell import Shell
from gui.shell.workspace import Workspace
from gui.widgets import theme
from gui.widgets.controls import icon_button

_LINES_OF_TEXT, _MIN_TEXT_PIXELS = 45, 17  # the text grows with the screen
_LINE_SCALE_PER_PIXEL = 0.105
_NO_LIMIT = 2**24 - 1


class Presenting(QObject):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self._hidden: list[QWidget] = []
        self._exits: dict[str, QWidget] = {}
        self._state_before = Qt.WindowState.WindowNoState
        tip = "Full screen, with large text, thick lines and few controls"
        look = {"icon": "presentation", "shortcut": "F11", "tip": tip, "checked": False}
        self.action = shell.add_action("View", "Present", self._switch, section=5, **look)
        shell.top_bar.corner.addAction(self.action)
        self._clicker = [
            QShortcut(QKeySequence("PgDown"), shell, lambda: shell.front.transport.step.trigger()),
            QShortcut(QKeySequence("PgUp"), shell, lambda: shell.front.transport.back.trigger()),
        ]
        self._offer_clicker()
        shell.workspace_shown.connect(self._dress)
        shell.closing.connect(lambda: self.action.setChecked(False))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Esc leaves the full screen, as it does everywhere, and takes back no contour."""
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            event.accept()
            QTimer.singleShot(0, self, lambda: self.action.setChecked(False))
            return True
        return False

    def _switch(self, is_on: bool) -> None:
        shell = self._shell
        shell.installEventFilter(self) if is_on else shell.removeEventFilter(self)
        pixels = max(shell.screen().size().height() // _LINES_OF_TEXT, _MIN_TEXT_PIXELS)
        shell.is_presenting = is_on
        theme.text_pixels = pixels if is_on else theme.TEXT_PIXELS
        theme.line_scale = _LINE_SCALE_PER_PIXEL * pixels if is_on else 1.0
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
                "fullscreen-exit", "Stop presenting (Esc)", self.action.toggle, 22
            )
            workspace.transport.controls.addWidget(self._exits[workspace.key])
            workspace.replaced.connect(lambda: QTimer.singleShot(0, workspace, self._offer_clicker))
        self._exits[workspace.key].setVisible(is_on)
        if is_on:
            self._hide(*set(workspace.findChildren(QToolBar)) - {workspace.docks.rail})
        if "Lesson" in workspace.panels and workspace.panels["Lesson"].action.isVisible():
            workspace.docks.presented |= {"Lesson", "Plots"}
        elif is_on and workspace.plots.isVisibleTo(workspace):
            workspace.docks.presented.add("Plots")
        self._offer_clicker()
        sheet = f"QWidget {{ font-size: {theme.text_pixels}px; }}" * is_on
        if workspace.styleSheet() != sheet:
            workspace.setStyleSheet(sheet)
            theme.refresh(workspace)
        elif not is_on:
            return
        workspace.docks.present(is_on)

    def _offer_clicker(self) -> None:
        """A clicker steps the run, unless its keys are turning the slices of a volume."""
        taken = [e.action.shortcut() for e in self._shell.menus.shown() if e.action.isEnabled()]
        for shortcut in self._clicker:
            shortcut.setEnabled(self._shell.is_presenting and shortcut.key() not in taken)

    def _hide(self, *widgets: QWidget) -> None:
        for widget in widgets:
            if not widget.isHidden():
                self._hidden.append(widget)
                widget.hide()


def install(shell: Shell) -> Presenting:
    return Presenting(shell)
