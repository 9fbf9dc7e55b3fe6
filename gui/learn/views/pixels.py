"""Rows as small pictures: the present one times the weights, and its neighbours in the table."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from core.learning.columns import label
from core.learning.notation import SUBSCRIPTS, number
from core.learning.plots.pixels import Pictures, picture_side, pictures
from core.learning.task import Task
from gui.learn.session import LearnSession
from gui.learn.views.diagram import Diagram, changing, scale_font, short, sign_of, tint, write
from gui.learn.views.view import View
from gui.running.worker import Probe, RunFrame
from gui.widgets import theme
from gui.widgets.colours import colour

_ACROSS, _MAX_NUMBERED_SIDE = 8, 3


class PixelsView(View):
    title = "Rows as pictures"

    @staticmethod
    def suits(task: Task) -> bool:
        return bool(picture_side(task))

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.pictures: Pictures | None = None
        self.diagram = Diagram(self._paint)
        self.column.addWidget(self.diagram, 1)

    def probe(self) -> Probe:
        return pictures

    def draw(self, answer: Pictures | None, frame: RunFrame) -> None:
        self.say("" if answer else "This view needs a target that is a class.")
        self.pictures = answer
        if answer is not None:
            right = np.count_nonzero(answer.actual == answer.predicted)
            text = (
                f"Each picture has its class under it. {right} of {len(answer.rows)} are now right."
            )
            text += " The weights multiply the pixels standardised, z." * (answer.symbol == "z")
            self.set_caption(text, [("✓", "test", "right"), ("✗", "error", "wrong")])
        self.diagram.update()

    def _paint(self, painter: QPainter, room: QRectF) -> None:
        found, em = self.pictures, self.diagram.em
        if found is None:
            return
        pitch = min((room.width() - em) / _ACROSS, room.height() / 6.5)
        gallery = 2 * (0.72 * pitch + 1.6 * em)
        side = max(min(0.33 * room.width(), room.height() - gallery - 7 * em), 2 * em)
        top = max((room.height() - gallery - side - 6.5 * em) / 2, 0) + 2 * em
        painter.save()
        self._paint_product(painter, found, QRectF(0, top, room.width(), side), em)
        painter.restore()
        top += side + 4.4 * em
        for at, pixels in enumerate(found.pixels):
            line, place = divmod(at, _ACROSS)
            box = QRectF(0, top + line * gallery / 2, 0.72 * pitch, 0.72 * pitch)
            box.moveLeft(room.center().x() + (place - _ACROSS / 2 + 0.14) * pitch)
            if at == found.current:
                painter.fillRect(box.adjusted(-5, -5, 5, 5), colour("picked"))
            _paint_pixels(painter, box, pixels)
            is_right = found.actual[at] == found.predicted[at]
            under = QRectF(box.left() - 0.14 * pitch, box.bottom() + 4, pitch, em)
            painter.setPen(colour("test" if is_right else "error"))
            name = _class_name(found, found.actual[at])
            painter.drawText(
                under, Qt.AlignmentFlag.AlignCenter, f"{name[:5]} {'✓' if is_right else '✗'}"
            )

    def _paint_product(self, painter: QPainter, found: Pictures, band: QRectF, em: float) -> None:
        pixels, side, middle = found.pixels[found.current], band.height(), band.center()
        box = QRectF(
            middle.x() - (side / 2 if found.weights is None else side + 1.2 * em),
            band.top(),
            side,
            side,
        )
        _paint_pixels(painter, box, pixels)
        write(
            painter,
            QPointF(box.center().x(), box.top() - em),
            f"row {found.rows[found.current] + 1:,}",
            faint=True,
        )
        actual = found.actual[found.current]
        verdict = (
            "which is right" if found.called == actual else f"not {_class_name(found, actual)}"
        )
        wanted = f"it said {_class_name(found, found.called)}, {verdict}"
        is_numbered = len(pixels) <= _MAX_NUMBERED_SIDE
        for at, (cell, value) in enumerate(_cells(box, pixels) if is_numbered else (), 1):
            painter.setPen(QColor(Qt.GlobalColor.black if value > 0.5 else Qt.GlobalColor.white))
            painter.drawText(
                cell,
                Qt.AlignmentFlag.AlignCenter,
                f"{found.symbol}{at}".translate(SUBSCRIPTS) + f"\n{short(found.inputs[at - 1])}",
            )
        if found.weights is not None:
            box.moveLeft(middle.x() + 1.2 * em)
            write(painter, QPointF(box.center().x(), box.top() - em), "weights", faint=True)
            largest = max(np.abs(found.weights).max(), 0.5)
            for at, (cell, value) in enumerate(_cells(box, found.weights), 1):
                painter.setPen(QPen(theme.ink(110), 1) if is_numbered else Qt.PenStyle.NoPen)
                painter.setBrush(tint(sign_of(value), 0.6 * abs(value) / largest))
                painter.drawRect(cell)
                painter.setPen(theme.ink())
                if is_numbered:
                    change = changing(value, found.updated[at - 1]).replace(" →", "\n→")
                    painter.drawText(
                        cell,
                        Qt.AlignmentFlag.AlignCenter,
                        f"w{at}".translate(SUBSCRIPTS) + f"\n{change}",
                    )
            bias = "" if found.bias is None else f", with a bias of {short(found.bias)}"
            wanted = f"S = {number(found.total)}{bias}, so {wanted}"
        scale_font(painter, 1.2)
        write(painter, QPointF(middle.x(), band.bottom() + 1.6 * em), wanted)
        if found.weights is not None:
            write(painter, middle, "×")


def _class_name(found: Pictures, index: int) -> str:
    return ("−1", "+1")[index] if found.classes == (-1, 1) else label(found.classes[index])


def _cells(box: QRectF, values: np.ndarray) -> list[tuple[QRectF, float]]:
    size = box.width() / len(values)
    return [
        (QRectF(box.left() + x * size, box.top() + y * size, size, size), float(value))
        for (y, x), value in np.ndenumerate(values)
    ]


def _paint_pixels(painter: QPainter, box: QRectF, pixels: np.ndarray) -> None:
    side, greys = len(pixels), (20 + 235 * pixels).astype(np.uint8)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
    if side > _MAX_NUMBERED_SIDE:
        painter.drawImage(
            box, QImage(greys.tobytes(), side, side, side, QImage.Format.Format_Grayscale8)
        )
        return
    painter.setPen(QPen(colour("grid"), 1))
    for cell, grey in _cells(box, greys):
        painter.setBrush(QColor(*[int(grey)] * 3))
        painter.drawRect(cell)
