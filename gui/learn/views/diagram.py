"""What the hand-drawn pictures of units share."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from gui.learn.views.view import CLASS_COLOURS
from gui.widgets import theme

NEGATIVE, POSITIVE = CLASS_COLOURS[:2]


class Diagram(QWidget):
    def __init__(self, paint: Callable[[QPainter, QRectF], None]) -> None:
        super().__init__()
        self._paint = paint
        self.setMinimumSize(150, 150)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.paper())
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * 0.9)
            painter.setFont(font)
            self._paint(painter, QRectF(self.rect()))


def signed_pen(value: float, largest: float, widest: float = 5.0) -> QPen:
    share = min(abs(value) / largest, 1) if largest else 0
    colour = QColor(POSITIVE) if value > 0 else theme.legible(NEGATIVE)
    colour.setAlphaF(0.3 + 0.65 * share)
    return QPen(colour, 0.5 + widest * share, c=Qt.PenCapStyle.RoundCap)


def short(value: float) -> str:
    return f"{round(value, 9) + 0.0:.{3 if abs(value) < 1000 else 6}g}".replace("-", "−")


def write(
    painter: QPainter, centre: QPointF, text: str, most: float = 90, boxed: bool = False
) -> None:
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(most))
    box = QRectF(0, 0, metrics.horizontalAdvance(text) + 4, metrics.height())
    box.moveCenter(centre)
    if boxed:
        paper = theme.paper()
        paper.setAlpha(215)
        painter.fillRect(box, paper)
    painter.setPen(theme.ink())
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
