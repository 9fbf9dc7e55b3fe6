"""A plot whose lines keep their weight on a fine screen and in a large figure."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyqtgraph as pg
from PySide6.QtGui import QPaintEvent, QPen
from PySide6.QtWidgets import QGraphicsView


class PlotWidget(pg.PlotWidget):
    def paintEvent(self, event: QPaintEvent) -> None:
        with widened_lines(self, self.devicePixelRatioF()):
            super().paintEvent(event)


@contextmanager
def widened_lines(view: QGraphicsView, ratio: float) -> Iterator[None]:
    """pyqtgraph's pens are cosmetic, and Qt measures those in the device's own pixels."""
    pens = {id(pen): pen for pen in _pens(view) if pen.isCosmetic()} if ratio != 1 else {}
    widths = [(pen, pen.widthF()) for pen in pens.values()]
    for pen, width in widths:
        pen.setWidthF(max(width, 1) * ratio)
    try:
        yield
    finally:
        for pen, width in widths:
            pen.setWidthF(width)


def _pens(view: QGraphicsView) -> Iterator[QPen]:
    for item in view.scene().items():
        if isinstance(item, pg.PlotCurveItem):
            found = [item.opts["pen"]]
        elif isinstance(item, pg.ScatterPlotItem):
            found = [item.opts["pen"], *item.data["pen"]]
        else:
            found = [getattr(item, "currentPen", None)]  # straight lines and regions
        yield from (pen for pen in found if isinstance(pen, QPen))
