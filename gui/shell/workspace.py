"""What Segment and Learn have in common: a player, a transport bar, panels and commands."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QAction, QMouseEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QMainWindow, QToolBar, QVBoxLayout, QWidget

from gui.running.method_panel import MethodPanel
from gui.running.player import Player
from gui.running.plots import HistoryPlots
from gui.running.transport import Transport
from gui.shell.actions import Entry, make_action
from gui.shell.docks import Docks
from gui.shell.figures import FigureCommands
from gui.shell.host import Services
from gui.shell.menu_plan import PANELS, Listing
from gui.shell.panel import Panel, Place
from gui.widgets.controls import stretch
from gui.widgets.equation import EquationView


class Workspace(QMainWindow):
    key: ClassVar[str]
    # For each kind of work, the panels that are open at first.
    layouts: ClassVar[Mapping[str, Sequence[str]]]
    listing: ClassVar = Listing.ALWAYS  # of its commands, where the menu plan is silent
    keeps_plots: ClassVar = False  # or they take no room while there is no run
    method_panel: MethodPanel
    plots: HistoryPlots
    changed = Signal()  # the snapshot would differ
    replaced = Signal()  # other work is taking the place of this

    def __init__(self, shell: Services) -> None:
        super().__init__(shell.stack)  # moving there later would restyle every widget
        self.setWindowFlags(Qt.WindowType.Widget)
        self.shell = shell
        self.jobs = shell.jobs
        self.unsaved = False
        self.name = ""  # of what is open, for the title bar
        self.hint = ""
        self.docks = Docks(self, self.key, self.layouts)
        self.panels = self.docks.panels
        self.views: dict[str, QWidget] = {}  # what a figure can hold, if it is on the screen
        self.equations = EquationView(flow=True)
        self._kind_of_work = self.docks.layout
        self._staged = ""
        self.toolbar = QToolBar(self.key.title(), self, movable=False)
        # Files and edits stand before the first of these, and other commands after the second.
        self._toolbar_middle = self.toolbar.addSeparator()
        self._toolbar_gap = self.toolbar.addWidget(stretch())
        self.player = Player(self)
        self.player.raised.connect(shell.report)
        self.transport = Transport(self.player, self.add_action)
        self.figures = FigureCommands(self, self.shown_views)

    def prepare(self) -> Iterator[None]:
        """Build what a first use would wait for, in steps too short to be noticed."""
        yield from self.plots.prepare()

    def start(self) -> None:
        """It is needed for the first time."""

    def set_content(self, content: QWidget) -> None:
        """The widget in the middle, with the equations and the transport bar under it."""
        middle = QWidget()
        layout = self.middle = QVBoxLayout(middle)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(content, 1)
        layout.addWidget(self.equations)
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
        self.shell.menus.add(Entry(menu, section, action, self), self.listing)
        if toolbar and menu.startswith(("File", "Edit")):
            self.toolbar.insertAction(self._toolbar_middle, action)
        elif toolbar:
            self.toolbar.addAction(action)
        return action

    def add_options(self, widget: QWidget) -> QAction:
        """In the middle of the toolbar. The action shows and hides it."""
        return self.toolbar.insertWidget(self._toolbar_gap, widget)

    def add_panel(
        self, title: str, widget: QWidget, place: Place, *, icon: str, tip: str = ""
    ) -> Panel:
        """With a button on the rail. It is closed at first, unless one of `layouts` names it."""
        panel = self.docks.add(title, widget, place, icon, tip)
        self.shell.menus.add(Entry(PANELS, 80, panel.action, self))
        return panel

    def add_page(self, title: str, widget: QWidget, panel: str) -> None:
        """Under a tab in a panel. It is shown and offered by its title, as a panel is."""
        self.docks.add_page(title, widget, panel)

    def add_plots(self, plots: QWidget) -> None:
        self.add_panel("Plots", plots, "lower", icon="chart-line", tip="The numbers of the run")
        self.views["Plots"] = plots
        self._note_run()
        self.player.frame_changed.connect(self._note_run)

    def show_panel(self, title: str) -> None:
        self.docks.open(title)

    def set_panel_empty(self, title: str, is_empty: bool) -> None:
        """An empty panel takes no room, unless the user asks for it."""
        self.docks.set_empty(title, is_empty)

    def offer_panel(self, title: str, is_offered: bool) -> None:
        """A panel that is of no use for this kind of data has no button either."""
        self.docks.set_offered(title, is_offered)

    def use_layout(self, kind_of_work: str) -> None:
        self._kind_of_work = kind_of_work
        self.docks.use_layout(self._staged or kind_of_work)

    def use_panels(self, name: str = "", panels: Sequence[str] | None = None) -> None:
        """Lay the panels out for a lesson, whatever is open. No name ends that."""
        self._staged = name
        self.docks.use_layout(name or self._kind_of_work, panels)

    def shown_views(self) -> dict[str, QWidget]:
        views = {**self.views, "Equations": self.equations}
        return {name: view for name, view in views.items() if view.isVisible() and view.height()}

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

    def settle(self) -> None:
        """Return once work that is under way is in the snapshot."""

    def set_practice(self, is_practice: bool) -> None:
        """A lesson has begun or ended."""

    def snapshot(self) -> dict[str, Any]:
        """All the work, as plain JSON with arrays for leaves. Later edits leave it as it is."""
        raise NotImplementedError

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Take up a snapshot, or raise InputError and change nothing."""
        raise NotImplementedError

    def keep_settings(self) -> Callable[[], None]:
        """A function that puts the method, its parameters and the views back as they are now."""
        raise NotImplementedError

    def shut_down(self) -> None:
        self.docks.remember()
        self.player.shut_down()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.docks.note_width(self.width())

    def showEvent(self, event: QShowEvent) -> None:
        self.docks.fit()  # hidden panels do not know their heights

    def event(self, event: QEvent) -> bool:
        # Of the window itself, only the lines between its panels can be pressed.
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonRelease):
            assert isinstance(event, QMouseEvent)
            if self.childAt(event.position().toPoint()) is None:
                self.docks.note_resized_by_hand()
        return super().event(event)

    def createPopupMenu(self) -> Any:
        """The rails are not the user's to hide."""

    def _note_run(self) -> None:
        if not self.player.loading:
            is_empty = self.player.frame is None and not self.keeps_plots
            self.set_panel_empty("Plots", is_empty)
            self.panels["Plots"].action.setEnabled(not is_empty)
