"""Other contours beside the present one: its own trail, and a pinned earlier run."""

from collections.abc import Hashable
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from core.contours.methods import METHODS
from core.contours.runs import free_labels
from core.contours.solver import Outline
from core.imaging.boxes import Patch, Plane
from core.solving.trail import Trail
from gui.running.plots import HistoryPlots
from gui.running.worker import Probe
from gui.segment.canvas import Canvas
from gui.segment.contour_layer import ContourLayer, screen_lines
from gui.segment.drawing import draw_lines, draw_text
from gui.segment.inspect.probing import Probing
from gui.segment.session import SegmentSession
from gui.segment.view import SliceView
from gui.widgets.colours import QUANTITIES

_PINNED = QUANTITIES["pinned"]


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


class PinnedRun:
    def __init__(
        self, session: SegmentSession, canvas: Canvas, contour: ContourLayer, plots: HistoryPlots
    ) -> None:
        self._session, self._canvas, self._contour, self._plots = session, canvas, contour, plots
        self.is_set = False
        self.caption = ""
        self._outlines: dict[Plane, list[Outline]] = {}
        self._mask: Patch | None = None
        self._canvas.layers.insert(1, self._paint)
        self._session.document_changed.connect(self.clear)

    def take(self) -> None:
        session = self._session
        frame, run_plane = session.player.frame, session.run_plane
        if frame is None:
            return
        changes = [f"{k} {v}" for k, v in session.settings.get(session.method, {}).items()]
        self.is_set = True
        self.caption = ", ".join([f"Pinned: {METHODS[session.method].title}", *changes[:3]])
        self._outlines = {p: self._contour.outlines_in(p) for p in self._canvas.planes}
        self._plots.pin(frame.history)
        self._canvas.redraw()
        if session.image.ndim == 3:  # for the slices that are not in view yet
            session.player.ask(
                lambda run: free_labels(run).lifted(run_plane),
                lambda mask: setattr(self, "_mask", mask),
            )

    def clear(self) -> None:
        self.is_set, self._outlines, self._mask = False, {}, None
        self._plots.pin(None)
        self._canvas.redraw()

    def _paint(self, painter: QPainter, view: SliceView) -> None:
        if not self.is_set:
            return
        if view.plane not in self._outlines and self._mask is not None:
            from core.imaging.tracing import trace_mask

            cut = self._mask.section(view.plane)
            self._outlines[view.plane] = trace_mask(cut.values != 0, origin=cut.origin)
        lines = screen_lines(self._outlines.get(view.plane, []), view)
        draw_lines(painter, lines, _PINNED, 1.8, dashed=True)
        room = QRectF(view.rect()).adjusted(7, 4, -7, -4)
        corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop
        text = painter.fontMetrics().elidedText(
            self.caption, Qt.TextElideMode.ElideRight, int(room.width())
        )
        draw_text(painter, room, corner, text, _PINNED)
