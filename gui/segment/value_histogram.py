"""A histogram of an image's values, under a band that the user drags."""

from collections.abc import Callable, Sequence
from html import escape

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QVBoxLayout, QWidget

from core.document.display import Levels, histogram, sample_values, value_range
from core.imaging.image import Image
from gui.widgets import theme
from gui.widgets.colours import colour


class ValueHistogram(QWidget):
    """Its plot is made, and its values are counted, only once it is seen."""

    def __init__(self, tip: str, quantity: str, dragged: Callable[[Levels], None]) -> None:
        super().__init__()
        self.range: Levels = (0, 1)
        self._quantity, self._dragged = quantity, dragged
        self._plot: pg.PlotWidget | None = None
        self._values: np.ndarray | None = None  # that are yet to be drawn
        self._title = "value"
        self._ends: Levels = self.range
        self.setFixedHeight(110)
        self.setToolTip(tip)

    def show_values(self, image: Image, channels: Sequence[int]) -> None:
        self._values = sample_values(image, channels)
        self.range = value_range(self._values)
        name = image.channel_names[channels[0]] if len(channels) == 1 else "value"
        unit = image.unit_of(channels[0])
        self._title = f"{name} ({unit})" if unit else name
        self._draw()

    def show_band(self, low: float, high: float) -> None:
        self._ends = low, high
        self._draw()

    def showEvent(self, event: object) -> None:
        self._draw()

    def _draw(self) -> None:
        if not self.isVisible():
            return
        plot = self._plot = self._plot or self._make_plot()
        if self._values is not None:
            (edges, counts), self._values = histogram(self._values), None
            self._bars.setData(edges, np.log1p(counts), stepMode="center", antialias=False)
            plot.getAxis("bottom").setLabel(escape(self._title))
        with QSignalBlocker(self._band):
            self._band.setRegion(self._ends)

    def _make_plot(self) -> pg.PlotWidget:
        plot = theme.make_plot(bottom="value", left="log count")
        plot.setMouseEnabled(False, False)
        plot.getAxis("left").setTicks([])
        plot.getAxis("left").setWidth(20)
        self._bars = pg.PlotCurveItem(fillLevel=0, brush=colour("histogram"), pen=None)
        fill, pen = colour(self._quantity), pg.mkPen(colour(self._quantity), width=2)
        fill.setAlpha(50)
        self._band = pg.LinearRegionItem(brush=fill, pen=pen)
        self._band.sigRegionChanged.connect(lambda: self._dragged(self._band.getRegion()))
        plot.addItem(self._bars)
        plot.addItem(self._band, ignoreBounds=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(plot)
        return plot
