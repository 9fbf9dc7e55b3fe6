"""The network diagram: weights or gradients, activations, and what each unit responds to."""

from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from core.learning.plots.network_diagram import NetworkDiagram, NetworkProbe
from gui.learn.session import Session
from gui.learn.views.diagram import NEGATIVE, POSITIVE, Diagram, short, signed_pen, write
from gui.learn.views.view import View
from gui.running.worker import Frame, Probe
from gui.widgets import theme
from gui.widgets.controls import narrow_combo

_MAX_UNITS, _MAX_NUMBERED = 12, 9


class NetworkView(View):
    title = "Network"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.network: NetworkDiagram | None = None
        self.lines = narrow_combo("What the connections show")
        self.lines.addItems(["Lines show the weights", "Lines show the gradients flowing back"])
        self.lines.activated.connect(self.wants_probe)
        self.diagram = Diagram(self._paint)
        self.column.addWidget(self.lines)
        self.column.addWidget(self.diagram, 1)

    def probe(self) -> Probe:
        return NetworkProbe(tuple(self.session.task.correlated_features))

    def draw(self, answer: NetworkDiagram | None, frame: Frame) -> None:
        if answer is None:
            return
        self.say("")
        self.network = answer
        self.lines.setVisible(answer.gradients is not None)
        text = f"The values are for row {answer.row + 1:,}."
        if answer.responses:
            axes = " and ".join(self.session.task.correlated_features)
            text += f" Each square is a unit's response over {axes}."
        self.set_caption(text, [("■", POSITIVE, "positive"), ("■", NEGATIVE, "negative")])
        self.diagram.update()

    def _paint(self, painter: QPainter, room: QRectF) -> None:
        network = self.network
        if network is None:
            return
        shows_gradients = self.lines.currentIndex() == 1 and network.gradients is not None
        matrices = (network.gradients if shows_gradients else None) or network.weights
        has_bias = network.has_bias and len(matrices) == 1
        counts = [min(len(values), _MAX_UNITS) for values in network.values]
        counts[0] += has_bias
        pitch = min((room.height() - 30) / max(counts), 110)
        xs = np.linspace(46, room.width() - 42, len(counts))
        size = max(min(pitch - 17, (xs[1] - xs[0]) * 0.5, 44), 9)
        middle = room.height() / 2 - 4
        places = [
            [QPointF(x, middle + (at - (count - 1) / 2) * pitch) for at in range(count)]
            for x, count in zip(xs, counts, strict=True)
        ]
        shown = [
            matrix[1 - has_bias :][: len(below), : len(above)]
            for matrix, (below, above) in zip(matrices, pairwise(places), strict=True)
        ]
        _paint_connections(painter, shown, places)
        for layer, centres in enumerate(places):
            self._paint_units(painter, layer, centres, size, has_bias)
            if (more := len(network.values[layer]) - _MAX_UNITS) > 0:
                write(painter, QPointF(xs[layer], room.bottom() - 8), f"{more:,} more")

    def _paint_units(
        self, painter: QPainter, layer: int, centres: list[QPointF], size: float, has_bias: bool
    ) -> None:
        assert self.network is not None
        network, values = self.network, list(self.network.values[layer])
        names = {0: network.inputs, len(network.weights): network.outputs}.get(layer, [])
        if has_bias and layer == 0:
            names, values = ["bias", *names], [1.0, *values]
        for at, centre in enumerate(centres):
            box = QRectF(centre.x() - size / 2, centre.y() - size / 2, size, size)
            under = centre + QPointF(0, size / 2 + 8)
            painter.setPen(QPen(theme.ink(160), 1))
            painter.setBrush(theme.paper())
            words = names[at : at + 1]
            if network.responses and layer:
                painter.drawRect(box)
                painter.drawImage(box, _picture(network.responses[layer - 1][at]))
                write(painter, under, short(round(values[at], 2)), boxed=True)
                under += QPointF(0, 15)
            else:
                painter.drawEllipse(box)
                if size > 18:
                    write(painter, centre, short(round(values[at], 2)), 80, size < 36)
                elif not words:
                    words = [short(round(values[at], 2))]
            for word in words:
                write(painter, under, word, 84, boxed=True)
            if len(network.weights) == 1 and layer and len(centres) == 1:
                write(painter, centre - QPointF(0, size / 2 + 9), f"S = {short(network.sums[0])}")


def _paint_connections(
    painter: QPainter, matrices: list[np.ndarray], places: list[list[QPointF]]
) -> None:
    largest = max(float(np.abs(matrix).max()) for matrix in matrices)
    is_few = sum(matrix.size for matrix in matrices) <= _MAX_NUMBERED
    for matrix, (below, above) in zip(matrices, pairwise(places), strict=True):
        for (source, unit), value in np.ndenumerate(matrix):
            painter.setPen(signed_pen(value, largest, 5 if is_few else 3))
            painter.drawLine(below[source], above[unit])
        for (source, unit), value in np.ndenumerate(matrix) if is_few else ():
            spot = below[source] * 0.6 + above[unit] * 0.4
            write(painter, spot, short(value), boxed=True)


def _picture(response: np.ndarray) -> QImage:
    ends = np.array([QColor(colour).getRgb() for colour in (NEGATIVE, POSITIVE)], np.uint8)
    colours = ends[(response[::-1] > 0).astype(int)]
    colours[..., 3] = 255 * np.abs(response[::-1])
    rows, columns = response.shape
    return QImage(colours.tobytes(), columns, rows, QImage.Format.Format_RGBA8888).copy()
