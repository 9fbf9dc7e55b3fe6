"""What the learners and the Compare panel share: a layout, a job and an overlay."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from core.imaging.boxes import Region
from gui.running.jobs import Work
from gui.segment.canvas import Canvas
from gui.segment.host import ToolHost
from gui.segment.view import SliceView

# RGBA bytes for the part of a view's plane that is in sight, or None to show nothing.
Colours = Callable[[SliceView, Region], np.ndarray | None]


class AssistPanel(QWidget):
    wanted = Signal()  # bring this page to the front

    def __init__(self, workspace: ToolHost) -> None:
        super().__init__()
        self.workspace, self.session = workspace, workspace.session
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(7, 4, 7, 6)
        self.column.setSpacing(6)

    def start_job(self, title: str, work: Work, done: Callable[[Any], None]) -> None:
        """A page does one thing at a time, so this takes the place of any job under way."""
        self.workspace.jobs.latest(self, title, work, done)

    def cancel_job(self) -> None:
        self.workspace.jobs.cancel(self)


class Overlay:
    """A picture over every view, which follows the slices and the zoom."""

    def __init__(self, canvas: Canvas, z: float, colours: Colours) -> None:
        self._canvas, self._z, self._colours = canvas, z, colours
        self.items: dict[SliceView, pg.ImageItem] = {}
        canvas.planes_changed.connect(self.draw)
        for view in canvas.all_views:
            view.needs_pixels.connect(partial(self._draw_view, view))

    def draw(self) -> None:
        for view in self._canvas.views:
            self._draw_view(view)

    def _draw_view(self, view: SliceView) -> None:
        if view not in self._canvas.views:
            return
        region = view.visible_region()
        colours = self._colours(view, region)
        if colours is not None:
            if view not in self.items:
                self.items[view] = pg.ImageItem()
                view.add(self.items[view], self._z)
            view.show_pixels(self.items[view], colours, region)
        elif view in self.items:
            self.items[view].clear()


def enlargement(view: SliceView) -> tuple[int, int]:
    """How far labels are enlarged before their edges are drawn, so that the edges stay thin."""
    rows, columns = (max(int(zoom), 1) for zoom in view.zoom_by_axis())
    return rows, columns
