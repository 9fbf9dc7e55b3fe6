"""The contour's trail: where it started, and where it has been."""

from collections.abc import Hashable
from typing import Any

from PySide6.QtGui import QColor, QPainter

from core.contours.solver import Outline
from core.imaging.boxes import Plane
from core.solving.trail import Trail
from gui.running.worker import Probe
from gui.segment.canvas import Canvas
from gui.segment.contour_layer import screen_lines
from gui.segment.drawing import draw_lines
from gui.segment.inspect.probing import Probing
from gui.segment.session import SegmentSession
from gui.segment.view import SliceView
from gui.widgets.colours import QUANTITIES


class TrailLayer(Probing):
    name = "trail"

    def __init__(self, session: SegmentSession, canvas: Canvas) -> None:
        super().__init__(session, canvas)
        self.canvas.layers.insert(1, self._paint)

    def question(self, view: SliceView, plane: Plane) -> tuple[Hashable, Probe]:
        def look(run: Any) -> list[Outline]:
            return run.solver.outlines(run.state, plane)

        return None, Trail(look)

    def _paint(self, painter: QPainter, view: SliceView) -> None:
        if not self.answer or view.plane != self.plane:
            return
        start, *later = self.answer
        for age, outlines in enumerate(later, 1):
            colour = QColor(QUANTITIES["trail"])
            colour.setAlphaF(0.35 + 0.5 * age / len(later))
            draw_lines(painter, screen_lines(outlines, view), colour, 1.0, rim=False)
        draw_lines(painter, screen_lines(start, view), QUANTITIES["contour"], 1.2, dashed=True)
