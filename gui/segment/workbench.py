"""What Segment's features are handed: the session, the canvas, and places for their controls."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QSplitter

from core.contours.methods import METHODS
from core.document.document import Change, Document
from core.imaging.image import Image
from core.sessions.segment import SegmentState
from gui.running.method_panel import MethodPanel
from gui.running.plots import HistoryPlots
from gui.segment.canvas import Canvas
from gui.segment.contour_layer import ContourLayer
from gui.segment.files import ImageFiles
from gui.segment.host import OpenCase
from gui.segment.mouse import Mouse
from gui.segment.seed_layer import SeedHandles, SeedLayer
from gui.segment.session import SegmentSession
from gui.segment.tool import Tool
from gui.shell.host import Services
from gui.shell.menu_plan import EXPORT, Listing
from gui.shell.tool_rail import GROUPS, ToolRail
from gui.shell.workspace import Workspace
from gui.widgets import theme


class Workbench(Workspace):
    """It knows none of the features that are built on it."""

    key = "segment"
    layouts: ClassVar = {
        "picture": ("Method", "Objects", "Plots"),
        "volume": ("Image", "Objects"),
    }
    listing: ClassVar = Listing.NEVER
    delete_requested = Signal()  # Delete was pressed, and no seed is selected

    def __init__(self, shell: Services) -> None:
        super().__init__(shell)
        self.case: OpenCase | None = None  # if the image is one of a folder of cases
        self.finish_checks: list[Callable[[], bool]] = []
        self.tools: dict[str, QAction] = {}
        self._tool_group = QActionGroup(self)
        self.tool_rail = ToolRail(self)
        self.docks.is_crowded = True
        self.add_options(self.tool_rail.options)
        self.session = SegmentSession(self.player, self.jobs)
        self.canvas = Canvas(self.session)
        self.mouse = Mouse(self.canvas)
        self.seeds = SeedLayer(self.session, self.canvas)
        self.contour = ContourLayer(self.session, self.canvas)
        self.canvas.layers += [self.seeds.paint, self.contour.paint]
        self.canvas.layers.append(lambda painter, view: self.mouse.tool.paint(painter, view))
        self.mouse.grabbers.append(SeedHandles(self.seeds, self.mouse))
        self.stage = QSplitter(childrenCollapsible=False)  # the canvas, and what stands beside it
        self.stage.addWidget(self.canvas)
        self.set_content(self.stage)
        self.views["Image"] = self.canvas
        self.files = ImageFiles(self, self.session, self._show_opened)
        tip = "Export the objects as a label image"
        self.add_export("Labels…", self.files.ask_export, shortcut="Ctrl+E", tip=tip)
        self.method_panel = MethodPanel(self.session, METHODS)
        self.plots = HistoryPlots(self.player)

    def add_action(self, menu: str, text: str, slot: Callable[..., Any], **look: Any) -> QAction:
        """A command on objects first waits for those that are being outlined."""

        def settled(*arguments: Any) -> None:
            self.session.settle()
            slot(*arguments)

        is_on_objects = menu.startswith("Objects")
        return super().add_action(menu, text, settled if is_on_objects else slot, **look)

    def add_export(
        self,
        text: str,
        slot: Callable[[], None],
        suits: Callable[[Image], bool] = lambda _: True,
        of_whole_study: bool = False,
        **look: Any,
    ) -> QAction:
        """It is offered once there are objects. A draft that is waiting is first asked about."""

        def export() -> None:
            session.settle()
            if all(check() for check in self.finish_checks):
                slot()

        def offer() -> None:
            has_work = session.document.objects or session.seeds or session.proposals
            is_worth_it = has_work or (of_whole_study and self.case)
            action.setEnabled(bool(is_worth_it) and suits(session.image))

        action, session = self.add_action(EXPORT, text, export, section=40, **look), self.session
        for signal in (self.changed, session.document_changed):
            signal.connect(offer)
        return action

    def set_practice(self, is_practice: bool) -> None:
        self.session.set_practice(is_practice)
        if is_practice:
            self.tools["Box"].trigger()

    def add_tool(self, tool: Tool, title: str, icon: str, key: str, family: str = "") -> QAction:
        """The tools of a `family` share one button, which has that name."""
        look: dict[str, Any] = {"icon": icon, "shortcut": key, "tip": f"{title}. {tool.hint}"}
        section = 10 + GROUPS.index(tool.group)
        action = self.add_action("Tools", title, partial(self._use, tool), section=section, **look)
        action.setCheckable(True)
        theme.refresh(action)
        self.tools[title] = self._tool_group.addAction(action)
        self.tool_rail.add(action, tool.group, family or title, icon, tool.options)
        return action

    def commit(self, change: Change, otherwise: str = "") -> None:
        """`otherwise` is what to say if the change leaves all objects as they were."""
        self.session.document.commit(change)
        if otherwise and not change.objects_after:
            self.set_hint(otherwise)

    def keep_settings(self) -> Callable[[], None]:
        session = self.session
        method, settings = session.method, deepcopy(session.settings)
        others = {name: getattr(session, name) for name in ("auto_start", "views", "comparison")}

        def put_back() -> None:
            session.choose(settings=settings, **others)
            session.set_method(method)
            session.options_changed.emit()

        return put_back

    def set_document(self, document: Document, name: str) -> None:
        """Show another document with the present set-up, without asking about this one."""
        self.replaced.emit()  # first, because a lesson then puts the user's set-up back
        self._take(self.session.followed_by(document), name)

    def set_state(self, state: SegmentState, name: str) -> None:
        self.replaced.emit()
        self._take(state, name)

    def _show_opened(self, document: Document, name: str) -> None:
        if self.case is None:  # a study keeps its table to itself
            document.table = self.session.document.table
        self.set_document(document, name)

    def _take(self, state: SegmentState, name: str) -> None:
        self.mouse.cancel()
        self.name = name
        self.set_hint(self.mouse.tool.hint)
        self.session.take(state)
        self.use_layout("volume" if state.image.ndim == 3 else "picture")
        self.mark_saved()

    def _use(self, tool: Tool) -> None:
        self.mouse.use(tool)
        self.set_hint(tool.hint)
