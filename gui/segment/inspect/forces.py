"""The force field as arrows, and the forces on a snake's points."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from core.imaging.boxes import Plane
from gui.running.worker import Probe
from gui.segment.canvas import Canvas
from gui.segment.drawing import draw_arrows, draw_text
from gui.segment.inspect.probing import Probing
from gui.segment.session import SegmentSession
from gui.segment.view import SliceView
from gui.widgets.colours import QUANTITIES

_GAP = 22  # screen pixels between arrows
_UNIT = 34  # screen pixels for a force of 1 on a point
_FIELD = QUANTITIES["image"]
_ON_POINTS = {
    "internal": QUANTITIES["internal"],
    "image": _FIELD,
    "pressure": QUANTITIES["balloon"],
}


class Forces(Probing):
    name = "forces"

    def __init__(self, session: SegmentSession, canvas: Canvas) -> None:
        super().__init__(session, canvas)
        self.canvas.layers.insert(1, self._paint_field)
        self.canvas.layers.append(self._paint_points)

    def question(self, view: SliceView, plane: Plane) -> tuple[Hashable, Probe]:
        region, gaps = view.visible_region(), _GAP / view.zoom_by_axis()

        def ask(run: Any) -> Any:
            from core.contours.field_plots import arrows_of

            field, points = (
                run.solver.field(run.state, run.settings, name, plane)
                if name in run.solver.fields
                else None
                for name in ("force", "points")
            )
            return field and (arrows_of(field, region, gaps), points and points.values)

        return (str(region), tuple(gaps)), ask

    def _is_for(self, view: SliceView) -> bool:
        return self.answer is not None and view.plane == self.plane

    def _paint_field(self, painter: QPainter, view: SliceView) -> None:
        if self._is_for(view):
            places, vectors = self.answer[0]
            shafts = _on_screen(view, vectors) * 0.8 * _GAP
            draw_arrows(painter, view.to_screen(places) - shafts / 2, shafts, _FIELD, 1.1)

    def _paint_points(self, painter: QPainter, view: SliceView) -> None:
        if not self._is_for(view) or self.answer[1] is None:
            return
        rows = self.answer[1]
        places = view.to_screen(rows[:, 0])
        along = np.cumsum(np.hypot(*np.diff(places, axis=0, prepend=places[:1]).T))
        chosen = np.unique(along // _GAP, return_index=True)[1]
        chosen = chosen[((places[chosen] > 0) & (places[chosen] < 4000)).all(axis=1)][:400]
        for at, (name, colour) in enumerate(_ON_POINTS.items(), 1):
            shafts = (_on_screen(view, rows[chosen, at]) * _UNIT).clip(-2 * _UNIT, 2 * _UNIT)
            draw_arrows(painter, places[chosen], shafts, colour, 1.8)
            line = painter.fontMetrics().height() + 3
            room = QRectF(9, view.height() - 4 - line * (4 - at), 160, line)
            draw_text(
                painter,
                room,
                Qt.AlignmentFlag.AlignLeft,
                f"→ {name}",
                colour,
            )


def _on_screen(view: SliceView, vectors: np.ndarray) -> np.ndarray:
    return (view.to_screen(vectors) - view.to_screen(np.zeros(2))) / view.zoom_by_axis().min()
