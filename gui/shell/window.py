"""The main window: menus, the two workspaces, the status bar, and the way in and out."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QActionGroup,
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QIcon,
)
from PySide6.QtWidgets import (
    QMainWindow,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

import resources
from core.errors import InputError
from core.failures import describe_failure
from gui.running.jobs import Jobs
from gui.shell import dialogs
from gui.shell.actions import Entry, Menus, make_action
from gui.shell.keyboard import Keyboard
from gui.shell.workspace import Workspace
from gui.widgets import theme
from gui.widgets.controls import Banner, OneLine, plain_label

WORKSPACES = {
    "segment": ("gui.segment.workspace:SegmentWorkspace", "vector-polyline", "Outline objects"),
    "learn": ("gui.learn.workspace:LearnWorkspace", "chart-scatter-plot", "Train on a table"),
}
# Each of these modules has `install(window)`.
FEATURES = ("gui.shell.recent", "gui.project", "gui.lessons.menu", "gui.shell.help")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")


class Window(QMainWindow):
    workspace_built = Signal(object)
    opened = Signal(object)  # a path that belongs among the recent files
    saved = Signal(object)  # another
    closing = Signal()  # the user has agreed, and the workspaces are still whole

    def __init__(self) -> None:
        super().__init__()
        self.workspaces: dict[str, Workspace] = {}
        # Asked in turn about each path; one that takes it returns True.
        self.openers: list[Callable[[Path], bool]] = []
        # Saves all the work, and says whether it did.
        self.save_work: Callable[[], bool] | None = None
        # Saves what is saved without asking, such as the open case.
        self.save_unasked: Callable[[], object] = lambda: None
        self.menus = Menus(self.menuBar())
        self.banner = Banner()
        self.jobs = Jobs()
        self.jobs.raised.connect(self.report)
        self.position = plain_label()
        self._hint = OneLine()
        self._stack = QStackedWidget()
        self._switches: dict[str, QAction] = {}
        self._is_closed = False
        self._keyboard = Keyboard(self)
        self._lay_out()
        self._add_commands()
        self.segment: Any = self.workspace("segment")
        self.features = {name: resolve_name(name).install(self) for name in FEATURES}
        self.segment.recall_layout()
        self.show_workspace("segment")

    @property
    def front(self) -> Workspace:
        front = self._stack.currentWidget()
        assert isinstance(front, Workspace)
        return front

    def workspace(self, key: str) -> Workspace:
        """A workspace, which is built when first needed."""
        if key not in self.workspaces:
            workspace = resolve_name(WORKSPACES[key][0])(self)
            self.workspaces[key] = workspace
            self._stack.addWidget(workspace)
            self.addToolBar(workspace.toolbar)
            workspace.toolbar.setVisible(workspace is self.front)
            self.workspace_built.emit(workspace)
            if key != "segment":
                workspace.recall_layout()
        return self.workspaces[key]

    def show_workspace(self, key: str) -> Workspace:
        front = self.workspace(key)
        self._stack.setCurrentWidget(front)
        for workspace in self.workspaces.values():
            workspace.toolbar.setVisible(workspace is front)
        self._switches[key].setChecked(True)
        self.menus.show(front)
        self.position.clear()
        self._keyboard.release()
        self.show_state()
        return front

    def add_action(
        self, menu: str, text: str, slot: Callable[..., Any], *, section: int = 50, **look: Any
    ) -> QAction:
        """A command for both workspaces. `look` is as for make_action."""
        action = make_action(self, text, slot, **look)
        self.menus.add(Entry(menu, section, action, None))
        return action

    def open_path(self, path: Path) -> None:
        """Open anything that the user can drop on the window or name on the command line."""
        self.banner.hide()
        if not any(opener(path) for opener in self.openers):
            is_table = path.suffix.lower() in TABLE_SUFFIXES
            self.show_workspace("learn" if is_table else "segment").open_path(path)

    def report(self, error: BaseException) -> None:
        if isinstance(error, InputError):
            self.banner.say(str(error))
        else:
            self.banner.say(f"{describe_failure(error)} Your work is still open.")

    def may_discard(self, *workspaces: Workspace) -> bool:
        """Ask about unsaved work in these workspaces, or in all. True means go ahead."""
        self.save_unasked()
        if not any(workspace.unsaved for workspace in workspaces or self.workspaces.values()):
            return True
        answer = dialogs.ask(self, "There is unsaved work.", ("Save", "Discard", "Cancel"))
        if answer == "Save":
            return self.save_work is not None and self.save_work()
        return answer == "Discard"

    def show_state(self) -> None:
        if self._stack.count():
            name = self.front.name.replace("[*]", "")
            self.setWindowTitle(f"{name}[*] – ContourLab" if name else "ContourLab[*]")
            self.setWindowModified(any(each.unsaved for each in self.workspaces.values()))
            self._hint.setText(self.front.hint)

    def shut_down(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        dialogs.preferences().setValue("geometry", self.saveGeometry())
        self.closing.emit()
        self.hide()
        self.jobs.shut_down()
        for workspace in self.workspaces.values():
            workspace.shut_down()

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

    def createPopupMenu(self) -> Any:
        """The toolbars are not the user's to hide: they follow the workspace."""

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
        self.setIconSize(QSize(22, 22))
        middle = QWidget()
        layout = QVBoxLayout(middle)
        layout.setContentsMargins(2, 2, 2, 0)
        layout.setSpacing(2)
        layout.addWidget(self.banner)
        layout.addWidget(self._stack, 1)
        self.setCentralWidget(middle)
        self._hint.setContentsMargins(4, 0, 0, 0)
        self.statusBar().addWidget(self._hint, 1)
        self.statusBar().addPermanentWidget(self.jobs)
        self.statusBar().addPermanentWidget(self.position)
        self.resize(QSize(1500, 920).boundedTo(self.screen().availableSize() - QSize(0, 28)))
        if isinstance(geometry := dialogs.preferences().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)

    def _add_commands(self) -> None:
        toolbar = self.addToolBar("Workspaces")
        toolbar.setMovable(False)
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        group = QActionGroup(self)
        for number, (key, (_, icon, tip)) in enumerate(WORKSPACES.items(), 1):
            look: dict[str, Any] = {
                "icon": icon,
                "shortcut": f"Ctrl+{number}",
                "tip": tip,
                "section": 0,
            }
            action = self.add_action("View", key.title(), partial(self.show_workspace, key), **look)
            action.setCheckable(True)
            theme.refresh(action)
            self._switches[key] = group.addAction(action)
            toolbar.addAction(action)
        toolbar.addSeparator()
        self.add_action("File", "Quit", self.close, shortcut="Ctrl+Q", section=99)
        self.add_action("View", "Reset layout", lambda: self.front.reset_layout(), section=80)
        themes = QActionGroup(self)
        for name in theme.SCHEMES:
            action = self.add_action("View/Theme", name, partial(theme.choose, name), section=90)
            action.setCheckable(True)
            themes.addAction(action).setChecked(name == theme.chosen())
