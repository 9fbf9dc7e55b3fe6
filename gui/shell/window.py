"""The main window: its layout, its features, and its events."""

from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt
from PySide6.QtGui import (
    QAction,
    QActionGroup,
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QGuiApplication,
    QIcon,
    QResizeEvent,
)
from PySide6.QtWidgets import QGridLayout, QToolButton, QWidget

import resources
from gui.shell import dialogs
from gui.shell.keyboard import Keyboard
from gui.shell.menu_plan import EXPORT
from gui.shell.shell import WORKSPACES, Shell
from gui.shell.workspace import Workspace
from gui.widgets import theme, typesetting

# Each of these modules has `install(window)`.
FEATURES = (
    "gui.shell.recent",
    "gui.project",
    "gui.train.feature",
    "gui.lessons.menu",
    "gui.shell.start_page",
    "gui.shell.palette",
    "gui.shell.presenting",
    "gui.shell.help",
)
_ROOMY_HEIGHT = 850


class Window(Shell):
    def __init__(self) -> None:
        super().__init__()
        self._switches: dict[str, QAction] = {}
        self._is_closed = False
        self._keyboard = Keyboard(self)
        self._lay_out()
        self._add_commands()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system)
        self.workspace_shown.connect(self._note_front)
        self.workspace("segment")
        for name in FEATURES:  # each may build on those before it
            self.features[name] = resolve_name(name).install(self)
        self._add_file_buttons()
        self.show_workspace("segment")
        self.jobs.shown.connect(self._show_status_bar)
        self.pages.currentChanged.connect(self._show_status_bar)
        self.layout_changed.connect(self._show_status_bar)

    def shut_down(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        dialogs.preferences().setValue("geometry", self.saveGeometry())
        self.closing.emit()
        self.hide()
        self.jobs.shut_down()
        for workspace in self._built.values():
            workspace.shut_down()
        typesetting.shut_down()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_status_bar()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._is_closed or (self._may_stop_jobs() and self.may_discard()))
        if event.isAccepted():
            self.shut_down()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths:
            self.open_path(paths[0])

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ApplicationPaletteChange:
            theme.refresh(self)
        elif event.type() == QEvent.Type.ShortcutOverride and self._keyboard.keeps(event):
            event.accept()
            return True
        return super().event(event)

    def _switch_to(self, key: str) -> None:
        self.banner.hide()  # it was about the other workspace
        self.show_workspace(key)

    def _note_front(self, front: Workspace) -> None:
        self._switches[front.key].setChecked(True)
        self._switches["train"].setVisible(front.key == "train")  # the Draft panel leads there
        self._keyboard.release()
        self._show_status_bar()

    def _show_status_bar(self) -> None:
        """A lesson says what to do, so on a small screen the pictures get the hint's room."""
        is_tight = self.front.docks.layout == "lesson" and self.height() < _ROOMY_HEIGHT
        is_spared = self.is_presenting or is_tight or self.pages.currentIndex() > 0
        self.statusBar().setVisible(not is_spared or not self.jobs.isHidden())

    def _follow_system(self) -> None:
        theme.apply(chosen_theme())

    def _may_stop_jobs(self) -> bool:
        if (job := self.jobs.writing()) is None:
            return True
        answers = ("Wait, then quit", "Stop it and quit", "Cancel")
        answer = dialogs.ask(self, f"{job.title} has not finished.", answers)
        while answer == answers[0] and (job := self.jobs.writing()):
            self.jobs.wait_for(job)
            if job.error is not None:
                return False  # or its message would never be seen
        return answer != "Cancel"

    def _lay_out(self) -> None:
        self.setWindowIcon(QIcon(str(resources.FOLDER / "icon.svg")))
        self.setAcceptDrops(True)
        middle = QWidget()
        layout = QGridLayout(middle)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.top_bar, 0, 0)
        layout.addWidget(self.pages, 1, 0)
        # Over the pages, so that a message moves nothing.
        layout.addWidget(
            self.banner, 1, 0, Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter
        )
        layout.setRowStretch(1, 1)
        self.setCentralWidget(middle)
        self._hint.setContentsMargins(6, 0, 0, 0)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addWidget(self._hint, 1)
        self.statusBar().addPermanentWidget(self.jobs)
        self.statusBar().addPermanentWidget(self.position)
        self.resize(QSize(1500, 920).boundedTo(self.screen().availableSize() - QSize(0, 28)))
        if isinstance(geometry := dialogs.preferences().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)

    def _add_file_buttons(self) -> None:
        export = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        export.setAccessibleName("Export")
        export.setToolTip("Export what this work can give")
        export.setMenu(self.menus[EXPORT])
        theme.set_icon(export, "export")
        toolbar = self.segment.toolbar
        first = toolbar.actions()[0]
        toolbar.insertAction(first, self._open)
        toolbar.insertWidget(first, export)

    def _add_commands(self) -> None:
        for number, (key, (_, icon, tip)) in enumerate(WORKSPACES.items(), 1):
            look: dict[str, Any] = {
                "icon": icon,
                "shortcut": f"Ctrl+{number}" * (key != "train"),
                "tip": tip,
                "section": 0,
            }
            title = "Training" if key == "train" else key.title()
            action = self.add_action("View", title, partial(self._switch_to, key), **look)
            self.add_switch(action)
            self._switches[key] = action
        tip = "Open an image, a folder of cases, a table, a project or a lesson"
        look = {"icon": "folder-open", "shortcut": "Ctrl+O", "tip": tip, "section": 1}
        self._open = self.add_action("File", "Open…", self.ask_to_open, **look)
        self.add_action("File", "Quit", self.close, shortcut="Ctrl+Q", section=99)
        self.add_action("View", "Reset layout", lambda: self.front.docks.reset(), section=80)
        themes = QActionGroup(self)
        for name in theme.SCHEMES:
            action = self.add_action("View/Theme", name, partial(_choose_theme, name), section=90)
            action.setCheckable(True)
            themes.addAction(action).setChecked(name == chosen_theme())


def chosen_theme() -> str:
    name = str(dialogs.preferences().value("theme"))
    return name if name in theme.SCHEMES else "System"


def _choose_theme(name: str) -> None:
    dialogs.preferences().setValue("theme", name)
    theme.apply(name)
