"""The matrix M in numbers. A click on a row picks its point."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from core.contours.snake.point_step import PickedPoint, PointStep, decimals
from gui.segment.inspect.explanation import Explanation
from gui.segment.inspect.points import PointLayer
from gui.widgets import theme
from gui.widgets.colours import colour

_CENTRED = Qt.AlignmentFlag.AlignCenter


class MatrixView(Explanation):
    def __init__(self, layer: PointLayer, pick: Callable[[PickedPoint], None]) -> None:
        self._layer, self._pick = layer, pick
        self.grid = MatrixGrid()
        super().__init__(self.grid)
        self.grid.row_clicked.connect(self._pick_row)
        layer.listeners.append(self.refresh)

    def refresh(self) -> None:
        answer = self._layer.answer
        if self.isHidden():
            return
        if answer is None:
            self.show_nothing("The matrix M appears once there is a snake.")
            return
        step, count = answer.step, len(answer.chains[answer.chain])
        self.grid.show_step(step)
        caption = f"M is {count} × {count}, and row i = {step.index + 1} is the picked point's."
        self.explain(step.row(), caption + " A pin or an end holds it." * ("pin" in step.forces))

    def _pick_row(self, index: int) -> None:
        if (answer := self._layer.answer) is not None:
            self._pick((answer.chain, index / len(answer.chains[answer.chain])))


class MatrixGrid(QWidget):
    row_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._step: PointStep | None = None
        self._slots: list[int | None] = []  # rows of the step's matrix; None for those left out
        self.setMinimumHeight(150)

    def show_step(self, step: PointStep) -> None:
        self._step, self._slots = step, []
        for at, gap in enumerate(np.diff(step.shown, prepend=-1)):
            self._slots += [None, at] if gap > 1 else [at]
        self.update()

    def box(self, row: int, column: int) -> QRectF:
        """Row and column −1 hold the points' numbers."""
        count = len(self._slots)
        width = (self.width() - 12) / (count + 0.8)
        height = min((self.height() - 10) / (count + 1), width)
        top = (self.height() - height * (count + 1)) / 2
        return QRectF(4 + (column + 0.8) * width, top + (row + 1) * height, width, height)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for row, slot in enumerate(self._slots):
            box = self.box(row, 0)
            if self._step and slot is not None and box.top() <= event.position().y() < box.bottom():
                self.row_clicked.emit(int(self._step.shown[slot]))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.paper())
            if self._step is not None:
                self._paint(painter, self._step)

    def _paint(self, painter: QPainter, step: PointStep) -> None:
        texts = {
            value: decimals(value) if value else "0" for value in np.unique(step.matrix).tolist()
        }
        widest = max(map(painter.fontMetrics().horizontalAdvance, [*texts.values(), "000"]))
        cell, font = self.box(0, 0), painter.font()
        scale = min(
            (cell.width() - 8) / widest, cell.height() / painter.fontMetrics().height(), 1.2
        )
        font.setPixelSize(max(int(self.fontInfo().pixelSize() * scale), 6))
        painter.setFont(font)
        largest = abs(step.matrix).max()
        for row, down in enumerate(self._slots):
            painter.setPen(theme.ink(165))
            for box, dots in ((self.box(row, -1), "⋮"), (self.box(-1, row), "…")):
                painter.drawText(box, _CENTRED, dots if down is None else str(step.shown[down] + 1))
            for column, across in enumerate(self._slots):
                box = self.box(row, column)
                if down is None or across is None:
                    painter.setPen(theme.ink(165))
                    painter.drawText(box, _CENTRED, "⋱" * (row == column))
                    continue
                if value := float(step.matrix[down, across]):
                    shade = colour("positive" if value > 0 else "negative")
                    shade.setAlphaF(0.14 + 0.4 * abs(value) / largest)
                    painter.fillRect(box.adjusted(1, 1, -1, -1), shade)
                painter.setPen(theme.ink(255 if value else 90))
                painter.drawText(box, _CENTRED, texts[value])
        row = self._slots.index(int(np.searchsorted(step.shown, step.index)))
        for shade, width in ((theme.ink(), 2), (colour("picked"), 0)):
            painter.setPen(QPen(shade, width + 2 * theme.line_scale))
            painter.drawRect(self.box(row, 0).united(self.box(row, len(self._slots) - 1)))
