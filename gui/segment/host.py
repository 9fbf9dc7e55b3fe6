"""The parts of the Workbench that a feature asks for, where it needs no more."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from core.document.change import Change
from core.imaging.image import Image
from core.sessions.study import Study
from gui.segment.canvas import Canvas
from gui.segment.mouse import Mouse
from gui.segment.session import SegmentSession
from gui.segment.tool import Tool
from gui.shell.host import Host


@dataclass(frozen=True)
class OpenCase:
    study: Study
    name: str
    go_to: Callable[[str, Callable[[], None]], None]


class ObjectHost(Host, Protocol):
    """For commands on the objects."""

    session: SegmentSession
    canvas: Canvas
    case: OpenCase | None
    finish_checks: list[Callable[[], bool]]  # each may hold up an export, or a case's Done

    def add_export(
        self,
        text: str,
        slot: Callable[[], None],
        suits: Callable[[Image], bool] = ...,
        of_whole_study: bool = ...,
        **look: Any,
    ) -> QAction: ...

    def commit(self, change: Change, otherwise: str = "") -> None: ...


class ToolHost(ObjectHost, Protocol):
    """For what also works with the mouse."""

    mouse: Mouse
    tools: dict[str, QAction]

    def add_tool(
        self, tool: Tool, title: str, icon: str, key: str, family: str = ""
    ) -> QAction: ...

    def add_options(self, widget: QWidget) -> QAction: ...


def study_path(host: ObjectHost) -> Path | None:
    return host.case.study.path if host.case else None
