"""What a panel is handed in place of its workspace, and a workspace in place of the window."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLabel, QStackedWidget, QWidget

from gui.running.jobs import Jobs
from gui.running.player import Player
from gui.shell.actions import Menus
from gui.shell.docks import Docks
from gui.shell.panel import Panel, Place
from gui.widgets.controls import Banner


class Services(Protocol):
    """The window, as the workspaces see it."""

    opened: Any  # a signal: a path that belongs among the recent files
    workspace_started: Any
    presenting_changed: Any
    workspaces: dict[str, Any]
    jobs: Jobs
    menus: Menus
    ways_to_open: dict[str, Callable[[Path], None]]
    banner: Banner
    stack: QStackedWidget  # of the workspaces
    position: QLabel  # in the status bar: what is under the pointer

    def report(self, error: BaseException) -> None: ...

    def may_discard(self, *workspaces: Any) -> bool: ...

    def open_path(self, path: Path) -> None: ...

    def workspace(self, key: str) -> Any: ...

    def show_workspace(self, key: str) -> Any: ...

    def show_state(self) -> None: ...


class Host(Protocol):
    """A workspace, as its panels and views see it. `Workspace` explains each member."""

    name: str
    docks: Docks
    jobs: Jobs
    player: Player
    shell: Services
    views: dict[str, QWidget]

    def window(self) -> QWidget:
        """A parent for dialogs."""

    def add_action(
        self,
        menu: str,
        text: str,
        slot: Callable[..., Any],
        *,
        section: int = 50,
        toolbar: bool = False,
        **look: Any,
    ) -> QAction: ...

    def add_panel(
        self, title: str, widget: QWidget, place: Place, *, icon: str, tip: str = ""
    ) -> Panel: ...

    def add_page(self, title: str, widget: QWidget, panel: str) -> None: ...

    def show_panel(self, title: str) -> None: ...

    def set_panel_empty(self, title: str, is_empty: bool) -> None: ...

    def offer_panel(self, title: str, is_offered: bool) -> None: ...

    def set_hint(self, text: str) -> None: ...

    def touch(self, unsaved: bool = True) -> None: ...

    def report(self, error: BaseException) -> None: ...
