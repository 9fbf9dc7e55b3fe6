"""A plot whose lines keep their weight on a fine screen and in a large figure."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QGraphicsView


class _Axis(pg.AxisItem):
    def paint(self, painter: QPainter, *rest: object) -> None:
        """Qt's SVG would leave it the clip of the item before, which hides its lines."""
        room = self.boundingRect().adjusted(-2, -2, 2, 2)  # its line reaches into the corner
        painter.setClipRect(room, Qt.ClipOperation.IntersectClip)
        super().paint(painter, *rest)


class PlotWidget(pg.PlotWidget):
    def __init__(self) -> None:
        axes = {side: _Axis(side) for side in ("left", "bottom", "right", "top")}
        super().__init__(axisItems=axes, enableMenu=False)
        for side in ("right", "top"):
            self.hideAxis(side)

    def paintEvent(self, event: QPaintEvent) -> None:
        with widened_lines(self, self.devicePixelRatioF()):
            super().paintEvent(event)


@contextmanager
def widened_lines(view: QGraphicsView, ratio: float) -> Iterator[None]:
    """pyqtgraph's pens are cosmetic, and Qt measures those in the device's own pixels."""
    ratios = {id(pen): (pen, by) for pen, by in _pens(view, ratio) if by != 1 and pen.isCosmetic()}
    widths = [(pen, pen.widthF()) for pen, _ in ratios.values()]
    for pen, by in ratios.values():
        pen.setWidthF((pen.widthF() or 1) * by)
    try:
        yield
    finally:
        for pen, width in widths:
            pen.setWidthF(width)


def _pens(view: QGraphicsView, ratio: float) -> Iterator[tuple[QPen, float]]:
    """Markers are drawn before the screen is painted, so their pens are made to suit it."""
    marker_ratio = ratio / view.devicePixelRatioF()
    for item in () if ratio == marker_ratio == 1 else view.scene().items():
        found, by = [getattr(item, "currentPen", None)], ratio  # straight lines and regions
        if isinstance(item, pg.PlotCurveItem):
            found = [item.opts["pen"]]
        elif isinstance(item, pg.ScatterPlotItem) and marker_ratio != 1:
            found, by = [item.opts["pen"], *item.data["pen"]], marker_ratio
        yield from ((pen, by) for pen in found if isinstance(pen, QPen))
