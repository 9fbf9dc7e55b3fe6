"""A snake's points on the pixel grid, and picking one of them."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QColor, QPainter, QPen

from core.imaging.boxes import Plane
from gui.running.worker import Probe
from gui.segment.canvas import Canvas
from gui.segment.inspect.probing import Probing
from gui.segment.session import SegmentSession
from gui.segment.tool import Tool
from gui.segment.view import Pointer, SliceView
from gui.widgets import theme
from gui.widgets.colours import HALO, QUANTITIES

if TYPE_CHECKING:
    from core.contours.snake.point_step import PickedPoint, SnakePoints

_REACH = 10  # screen pixels
_GRID_ZOOM = 7  # screen pixels for one of the image, from which its grid is drawn
_CLOSEST = 5  # screen pixels between dots that can still be told apart


class PointLayer(Probing):
    name = "points"
    answer: "SnakePoints | None"

    def __init__(self, session: SegmentSession, canvas: Canvas) -> None:
        super().__init__(session, canvas)
        self.picked: PickedPoint = (0, 0.0)
        self.listeners: list[Callable[[], None]] = []
        canvas.layers.insert(1, self._paint_grid)
        canvas.layers.append(self.paint)

    def question(self, view: SliceView, plane: Plane) -> tuple[Hashable, Probe]:
        picked = self.picked

        def ask(run: Any) -> Any:
            from core.contours.snake.point_step import snake_points

            return snake_points(run, picked)

        return picked, ask

    def show_answer(self) -> None:
        super().show_answer()
        for listener in self.listeners:
            listener()

    def point_at(self, pointer: Pointer) -> "PickedPoint | None":
        if self.answer is None or pointer.view.plane != self.plane:
            return None
        nearest, reach = None, _REACH * theme.line_scale
        for number, chain in enumerate(self.answer.chains):
            distances = np.hypot(*(pointer.view.to_screen(chain) - pointer.screen).T)
            if distances.min() <= reach:
                nearest, reach = (number, int(distances.argmin()) / len(chain)), distances.min()
        return nearest

    def paint(self, painter: QPainter, view: SliceView) -> None:
        if self.answer is None or view.plane != self.plane:
            return
        painter.setPen(QPen(QColor(HALO), 1.2))
        painter.setBrush(QColor(QUANTITIES["contour"]))
        for chain in self.answer.chains:
            spots = view.to_screen(chain)
            gap = np.median(np.hypot(*np.diff(spots, axis=0).T))
            radius = min(gap / 2.6, 3.6 * theme.line_scale)
            is_seen = ((spots > -9) & (spots < np.add(view.size().toTuple(), 9))).all(axis=1)
            for x, y in spots[is_seen].tolist() if gap >= _CLOSEST else ():
                painter.drawEllipse(QPointF(x, y), radius, radius)
        step = self.answer.step
        painter.setPen(QPen(QColor(HALO), 2))
        painter.setBrush(QColor("white"))
        radius = 3 + 3 * theme.line_scale
        painter.drawEllipse(QPointF(*view.to_screen(step.before * step.unit)), radius, radius)

    def _paint_grid(self, painter: QPainter, view: SliceView) -> None:
        if self.answer is not None and view.plane == self.plane:
            draw_pixel_grid(painter, view)


class Picking(Tool):
    """Takes a click on a point."""

    takes_drags = False

    def __init__(self, layer: PointLayer, pick: Callable[["PickedPoint"], None]) -> None:
        self._layer, self._pick = layer, pick
        self._pressed: PickedPoint | None = None

    def press(self, pointer: Pointer) -> bool:
        self._pressed = None if pointer.shift else self._layer.point_at(pointer)
        return self._pressed is not None

    def release(self, pointer: Pointer) -> None:
        if self._pressed is not None:
            self._pick(self._pressed)


def draw_pixel_grid(painter: QPainter, view: SliceView) -> None:
    if view.zoom_by_axis().min() < _GRID_ZOOM:
        return
    rows, columns = (np.arange(span.start, span.stop + 1) - 0.5 for span in view.visible_region())
    ends = [[(row, columns[0]), (row, columns[-1])] for row in rows]
    ends += [[(rows[0], column), (rows[-1], column)] for column in columns]
    painter.setPen(QPen(QColor(128, 134, 144, 120), 1))
    lines = view.to_screen(np.array(ends)).reshape(-1, 4)
    painter.drawLines([QLineF(*line) for line in lines.tolist()])
