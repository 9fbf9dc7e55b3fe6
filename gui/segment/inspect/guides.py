"""What holds a contour near its drawing: the tether's band, or the rays that Snap searches on."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from pyqtgraph import arrayToQPath
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath

from core.imaging.boxes import Plane
from gui.running.worker import Probe
from gui.segment.canvas import Canvas
from gui.segment.contour_layer import screen_lines
from gui.segment.drawing import draw_lines, draw_text
from gui.segment.inspect.probing import Probing
from gui.segment.session import SegmentSession
from gui.segment.view import SliceView
from gui.widgets.colours import colour


class Guides(Probing):
    """The answer is the band's outlines, and the rays' ends."""

    name = "guides"

    def __init__(self, session: SegmentSession, canvas: Canvas) -> None:
        super().__init__(session, canvas)
        self.canvas.layers.insert(0, self._paint)
        self.switch(True)

    def question(self, view: SliceView, plane: Plane) -> tuple[Hashable, Probe]:
        def ask(run: Any) -> Any:
            from core.imaging.tracing import trace

            bands, rays = [], []
            solvers = getattr(run.solver, "solvers", [run.solver])
            for solver, state in zip(
                solvers, getattr(run.state, "states", [run.state]), strict=True
            ):
                for name in {"band", "rays"}.intersection(solver.fields):
                    if (field := solver.field(state, run.settings, name, plane)) is None:
                        continue
                    if name == "band":
                        bands += trace(0.5 - field.values, 0, field.origin, field.step)
                    else:
                        rays += list(field.values)
            return bands, rays

        return None, ask

    def _paint(self, painter: QPainter, view: SliceView) -> None:
        if self.answer is None or view.plane != self.plane:
            return
        (bands, rays), shade = self.answer, colour("tether")
        draw_lines(painter, [view.to_screen(ray) for ray in rays], shade, 0.8, rim=False)
        if bands:
            area, lines = QPainterPath(), screen_lines(bands, view)
            for line in lines:
                area.addPath(arrayToQPath(*np.transpose(line)))
            draw_lines(painter, lines, shade, 0.8, rim=False)
            room = QRectF(view.rect()).adjusted(9, 26, -9, 0)
            corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop
            draw_text(painter, room, corner, "■ the tether's band", shade.name())
            shade.setAlpha(60)
            painter.fillPath(area, shade)
