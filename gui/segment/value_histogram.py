"""A histogram of an image's values, under a band that the user drags."""

from collections.abc import Callable, Sequence
from html import escape

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker

from core.document.display import Levels, histogram, sample_values, value_range
from core.imaging.image import Image
from gui.widgets import theme
from gui.widgets.colours import colour


class ValueHistogram:
    def __init__(self, tip: str, quantity: str, dragged: Callable[[Levels], None]) -> None:
        self.range: Levels = (0, 1)
        self.plot = theme.make_plot(bottom="value", left="log count")
        self.plot.setFixedHeight(110)
        self.plot.setMouseEnabled(False, False)
        self.plot.getAxis("left").setTicks([])
        self.plot.getAxis("left").setWidth(20)
        self.plot.setToolTip(tip)
        self._bars = pg.PlotCurveItem(fillLevel=0, brush=colour("histogram"), pen=None)
        fill = colour(quantity)
        fill.setAlpha(50)
        self.band = pg.LinearRegionItem(brush=fill, pen=pg.mkPen(colour(quantity), width=2))
        self.band.sigRegionChanged.connect(lambda: dragged(self.band.getRegion()))
        self.plot.addItem(self._bars)
        self.plot.addItem(self.band, ignoreBounds=True)

    def show_values(self, image: Image, channels: Sequence[int]) -> None:
        values = sample_values(image, channels)
        self.range = value_range(values)
        edges, counts = histogram(values)
        self._bars.setData(edges, np.log1p(counts), stepMode="center", antialias=False)
        name = image.channel_names[channels[0]] if len(channels) == 1 else "value"
        unit = image.unit_of(channels[0])
        self.plot.getAxis("bottom").setLabel(escape(f"{name} ({unit})" if unit else name))

    def show_band(self, low: float, high: float) -> None:
        with QSignalBlocker(self.band):
            self.band.setRegion((low, high))
