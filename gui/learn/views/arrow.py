"""A named arrow on a plot whose axes have one scale."""

import numpy as np
import pyqtgraph as pg

from gui.learn.views.view import line_pen, set_lines
from gui.widgets import theme
from gui.widgets.colours import colour


class Arrow:
    def __init__(self, plot: pg.PlotWidget, name: str, quantity: str) -> None:
        self._quantity = quantity
        self.line, self.label = pg.PlotCurveItem(), pg.TextItem(name, anchor=(0.5, 0.5))
        for item in (self.line, self.label):
            plot.addItem(item)
        theme.follow(plot, self._restyle)
        self.hide()

    def show(self, start: np.ndarray, vector: np.ndarray) -> None:
        tip, aside = start + vector, 0.06 * np.array([-vector[1], vector[0]])
        neck = start + 0.87 * vector
        set_lines(self.line, [np.array([start, tip]), np.array([neck + aside, tip, neck - aside])])
        self.label.setPos(*(start + 1.25 * vector))
        self.line.show()
        self.label.show()

    def hide(self) -> None:
        self.line.hide()
        self.label.hide()

    def _restyle(self) -> None:
        font = self.label.textItem.font()
        font.setPixelSize(round(1.2 * theme.text_pixels))
        font.setBold(True)
        self.label.setFont(font)
        self.label.setColor(theme.ink())
        self.line.setPen(line_pen(colour(self._quantity), 3.5))
