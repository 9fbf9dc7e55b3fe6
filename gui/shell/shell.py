"""What the window offers to its features: the workspaces, menus, jobs, and the way in."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from core.errors import InputError, describe_failure
from gui.running.jobs import Jobs
from gui.shell import dialogs
from gui.shell.actions import Entry, Menus, make_action
from gui.shell.top_bar import TopBar
from gui.shell.workspace import Workspace
from gui.widgets import theme
from gui.widgets.controls import Banner, OneLine, plain_label

if TYPE_CHECKING:
    from gui.segment.workbench import Workbench

WORKSPACES = {
    "segment": ("gui.segment.workspace:SegmentWorkspace", "vector-polyline", "Outline objects"),
    "learn": ("gui.learn.workspace:LearnWorkspace", "chart-scatter-plot", "Train on a table"),
    "train": ("gui.train.workspace:TrainWorkspace", "brain", "Watch a segmenter train"),
}
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")


class Shell(QMainWindow):
    workspace_started = Signal(object)
    workspace_shown = Signal(object)
    opened = Signal(object)  # a path that belongs among the recent files
    saved = Signal(object)  # another
    presenting_changed = Signal(bool)
    layout_changed = Signal()  # a lesson has begun or ended
    closing = Signal()  # the user has agreed, and the workspaces are still whole

    def __init__(self) -> None:
        super().__init__()
        self.workspaces: dict[str, Workspace] = {}  # those that have started
        self._built: dict[str, Workspace] = {}
        # Asked in turn about each path; one that takes it returns True.
        self.openers: list[Callable[[Path], bool]] = []
        # What else a path could be opened as, where the path alone cannot tell.
        self.ways_to_open: dict[str, Callable[[Path], None]] = {}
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
        self.stack = QStackedWidget()
        self.features: dict[str, Any] = {}
        self._switch_group = QActionGroup(self)
        self.is_presenting = False
        self.top_bar = TopBar()
        self.pages = QStackedWidget()  # the workspaces, or the start page in their place
        self.pages.addWidget(self.stack)

    @property
    def front(self) -> Workspace:
        front = self.stack.currentWidget()
        assert isinstance(front, Workspace)
        return front

    @property
    def segment(self) -> "Workbench":
        return cast("Workbench", self.workspace("segment"))

    def workspace(self, key: str) -> Workspace:
        """A workspace, which starts when first needed. Until then it is no part of the work."""
        if key not in self.workspaces:
            workspace = self.build(key)
            workspace.start()
            self.workspaces[key] = workspace
            self.workspace_started.emit(workspace)
        return self.workspaces[key]

    def build(self, key: str) -> Workspace:
        if key not in self._built:
            workspace = self._built[key] = resolve_name(WORKSPACES[key][0])(self)
            self.stack.addWidget(workspace)
            workspace.toolbar.hide()
        return self._built[key]

    def show_workspace(self, key: str) -> Workspace:
        front = self.workspace(key)
        self.stack.setCurrentWidget(front)
        self.pages.setCurrentWidget(self.stack)
        self.top_bar.show_toolbar(front.toolbar)
        self.menus.show(front)
        self.position.clear()
        self.workspace_shown.emit(front)
        self.show_state()
        return front

    def show_page(self, page: QWidget) -> None:
        """In place of the workspaces, until one of them is shown again."""
        self.pages.setCurrentWidget(page)
        self.top_bar.show_toolbar(None)
        self.menus.show(self.front, only=("File",))
        self.position.clear()
        self.show_state()

    def add_switch(self, action: QAction, first: bool = False) -> None:
        action.setCheckable(True)
        theme.refresh(self._switch_group.addAction(action))
        if first:
            self.top_bar.switcher.insertAction(self.top_bar.switcher.actions()[0], action)
        else:
            self.top_bar.switcher.addAction(action)

    def add_action(
        self, menu: str, text: str, slot: Callable[..., Any], *, section: int = 50, **look: Any
    ) -> QAction:
        """A command for all workspaces. `look` is as for make_action."""
        action = make_action(self, text, slot, **look)
        self.menus.add(Entry(menu, section, action, None))
        return action

    def ask_to_open(self) -> None:
        if chosen := dialogs.ask_to_open(self, list(self.ways_to_open)):
            path, way = chosen
            self.banner.hide()
            if way in self.ways_to_open:
                self.show_workspace("segment")
            self.ways_to_open.get(way, self.open_path)(path)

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
        if self.stack.count():
            is_shown = self.pages.currentWidget() is self.stack
            name = self.front.name.replace("[*]", "") * is_shown
            self.setWindowTitle(f"{name}[*] – ContourLab" if name else "ContourLab[*]")
            self.setWindowModified(any(each.unsaved for each in self.workspaces.values()))
            self._hint.setText(self.front.hint * is_shown)
