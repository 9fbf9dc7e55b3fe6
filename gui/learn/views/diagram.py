"""What the painted pictures share. Their sizes follow the font, so that they grow with it."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from core.learning.notation import number
from gui.widgets import theme
from gui.widgets.colours import colour

Align = Qt.AlignmentFlag


class Diagram(QWidget):
    clicked = Signal(QPointF)
    hovered = Signal(QPointF)
    dragged = Signal(QPointF)  # by how much
    resized = Signal()

    def __init__(self, paint: Callable[[QPainter, QRectF], None]) -> None:
        super().__init__()
        self._paint = paint
        self._grip: QPointF | None = None
        self.setMinimumSize(150, 150)
        self.setMouseTracking(True)

    @property
    def scale(self) -> float:
        """Text grows a little in a large pane."""
        line = self.fontMetrics().height()
        return min(max(min(self.width() / 32, self.height() / 34) / line, 1), 1.4)

    @property
    def em(self) -> float:
        """The height of a line of text."""
        return self.fontMetrics().height() * self.scale

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.paper())
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            scale_font(painter, self.scale)
            self._paint(painter, QRectF(self.rect()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip = event.position()
        self.clicked.emit(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grip is None:
            self.hovered.emit(event.position())
        else:
            shift, self._grip = event.position() - self._grip, event.position()
            self.dragged.emit(shift)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._grip = None


def tint(quantity: str, opacity: float) -> QColor:
    shade = colour(quantity)
    shade.setAlphaF(min(max(opacity, 0), 1))
    return shade


def sign_of(value: float) -> str:
    """The quantity whose colour it takes."""
    return "positive" if value > 0 else "negative"


def signed_pen(value: float, largest: float, widest: float, opacity: float = 1) -> QPen:
    share = min(abs(value) / largest, 1) if largest else 0
    shade = tint(sign_of(value), (0.35 + 0.6 * share) * opacity)
    return QPen(shade, 0.6 + widest * share, c=Qt.PenCapStyle.RoundCap)


def short(value: float) -> str:
    return number(round(value, 9) + 0.0, 3)


def shortened(name: str, length: int) -> str:
    return name if len(name) <= length else f"{name[: length - 1]}…"


def changing(before: float, after: float) -> str:
    return short(before) if short(before) == short(after) else f"{short(before)} → {short(after)}"


def write(
    painter: QPainter,
    place: QPointF,
    text: str,
    width: float = 1e4,
    *,
    side: Align = Align.AlignHCenter,
    boxed: bool = False,
    faint: bool = False,
) -> None:
    """One line, whose middle, left or right is at `place`. It is kept inside the picture."""
    metrics, room = painter.fontMetrics(), painter.device()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(min(width, room.width() - 8)))
    box = QRectF(0, 0, metrics.horizontalAdvance(text) + 6, metrics.height())
    box.moveCenter(place)
    box.translate({Align.AlignLeft: 0.5, Align.AlignRight: -0.5}.get(side, 0) * box.width(), 0)
    box.moveLeft(max(min(box.left(), room.width() - box.width()), 0))
    if boxed:
        paper = theme.paper()
        paper.setAlpha(225)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(paper)
        painter.drawRoundedRect(box, 4, 4)
    painter.setPen(theme.ink(165 if faint else 255))
    painter.drawText(box, Align.AlignCenter, text)


def scale_font(painter: QPainter, factor: float) -> float:
    """Returns the new height of a line."""
    font = painter.font()
    font.setPixelSize(max(round(painter.fontInfo().pixelSize() * factor), 9))
    painter.setFont(font)
    return painter.fontMetrics().height()
