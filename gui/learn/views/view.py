"""What every view has: a probe of the run, a way to draw the answer, and a caption."""

import html
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget

from gui.learn.session import Session
from gui.running.worker import Frame, Probe
from gui.widgets import theme
from gui.widgets.controls import faint_label

CLASS_COLOURS = tuple(theme.SERIES[index] for index in (0, 4, 2, 3, 1, 5))
SYMBOLS = {"o": "●", "t1": "▲", "s": "■", "d": "◆", "t": "▼"}


class View(QWidget):
    title: ClassVar[str]
    for_tables: ClassVar[bool] = True
    for_curves: ClassVar[bool] = False
    wants_probe = Signal()  # `probe` would now give another

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.body = QWidget()
        self.column = QVBoxLayout(self.body)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(3)
        self.message = faint_label()
        self.message.hide()
        self.caption = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        for widget in (self.body, self.message):
            layout.addWidget(widget, 1)
        layout.addWidget(self.caption)

    def probe(self) -> Probe | None:
        return None

    def show_task(self) -> None:
        """The view has come to the front, or the table or what is asked of it has changed."""

    def draw(self, answer: Any, frame: Frame) -> None:
        self.say("")

    def say(self, text: str) -> None:
        """A message takes the place of the view."""
        self.message.setText(text)
        self.message.setVisible(bool(text))
        self.body.setVisible(not text)
        self.caption.setVisible(not text and bool(self.caption.text()))

    def set_caption(self, text: str, keys: Iterable[tuple[str, str, str]] = ()) -> None:
        """`keys` are a mark, its colour and its meaning. All text is shown as it is."""
        legend = [
            f'<span style="color:{colour}">{mark}</span>&nbsp;{html.escape(name[:30])}'
            for mark, colour, name in keys
        ]
        self.caption.setText(" &nbsp;".join([*legend, html.escape(text)]))
        self.caption.setVisible(self.message.isHidden())

    def add_plot(self, bottom: str = "", left: str = "") -> pg.PlotWidget:
        plot = theme.make_plot(bottom, left)
        plot.setMouseEnabled(False, False)
        plot.setMinimumSize(120, 110)
        for side in ("bottom", "left"):
            plot.getAxis(side).setStyle(maxTextLevel=0, maxTickLevel=1)
        self.column.addWidget(plot, 1)
        return plot


def name_axes(plot: pg.PlotWidget, bottom: str, left: str) -> None:
    for side, name in (("bottom", bottom), ("left", left)):
        if plot.getAxis(side).labelText != (text := html.escape(name[:40])):
            plot.setLabel(side, text)


def set_lines(curve: pg.PlotCurveItem, lines: Sequence[np.ndarray]) -> None:
    gap = np.full((1, 2), np.nan)
    points = np.vstack([part for line in lines for part in (line, gap)] or [np.empty((0, 2))])
    curve.setData(points[:, 0], points[:, 1], connect="finite")


def class_look(index: int) -> tuple[str, str]:
    """A symbol and a colour, so that colour is not all that tells classes apart."""
    return list(SYMBOLS)[index % len(SYMBOLS)], CLASS_COLOURS[index % len(CLASS_COLOURS)]
