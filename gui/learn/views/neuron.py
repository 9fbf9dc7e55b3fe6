"""One unit drawn as a nerve cell, with its live weights as the strengths of its synapses."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from core.learning.plots.network_diagram import NetworkDiagram, NetworkProbe
from gui.learn.session import Session
from gui.learn.views.diagram import NEGATIVE, POSITIVE, Diagram, short, signed_pen, write
from gui.learn.views.view import View
from gui.running.worker import Frame, Probe
from gui.widgets import theme

_MAX_DENDRITES = 6
_CELL = QColor(204, 121, 167)


class NeuronView(View):
    title = "Output unit as a nerve cell"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.network: NetworkDiagram | None = None
        self.diagram = Diagram(self._paint)
        self.column.addWidget(self.diagram, 1)
        keys = [("●", POSITIVE, "excites"), ("●", NEGATIVE, "inhibits")]
        self.set_caption("A synapse is a weight, and the cell body adds up.", keys)

    def probe(self) -> Probe:
        return NetworkProbe()

    def draw(self, answer: NetworkDiagram | None, frame: Frame) -> None:
        self.say("")
        self.network = answer
        self.diagram.update()

    def _paint(self, painter: QPainter, room: QRectF) -> None:
        if self.network is None:
            return
        network, width, middle = self.network, room.width(), room.height() / 2
        weights, inputs = network.weights[-1][1 : 1 + _MAX_DENDRITES, 0], network.values[-2]
        body, end = QPointF(0.48 * width, middle), QPointF(0.86 * width, middle)
        reach = min(0.36 * room.height(), 55 * len(weights))
        ys = middle + (
            np.linspace(-reach, reach, len(weights)) if len(weights) > 1 else np.zeros(1)
        )
        for at, (weight, y) in enumerate(zip(weights, ys, strict=True)):
            synapse = QPointF(0.13 * width, y)
            _branch(painter, body, synapse, 5)
            _branch(painter, synapse * 0.8 + body * 0.2, synapse + QPointF(26, -24), 2)
            painter.setPen(signed_pen(weight, float(np.abs(weights).max()), 20))
            painter.drawPoint(synapse)
            name = network.inputs[at] if len(network.weights) == 1 else f"unit {at + 1}"
            write(
                painter, synapse - QPointF(4, 22), f"{name[:8]} = {short(inputs[at])}", boxed=True
            )
            write(painter, synapse + QPointF(0, 22), f"w = {short(weight)}", boxed=True)
        is_firing = network.sums[0] > 1e-9
        _branch(painter, body, end, 7, QColor(POSITIVE) if is_firing else _CELL)
        for rise in (-26, 0, 26):
            _branch(painter, end, end + QPointF(0.09 * width, rise), 2.5)
        painter.setPen(QPen(_CELL, 3))
        painter.setBrush(theme.paper())
        painter.drawEllipse(body, 42, 36)
        write(painter, body, f"S = {short(network.sums[0])}", 80)
        axon = body * 0.35 + end * 0.65
        write(painter, axon + QPointF(0, 20), f"output {short(network.values[-1][0])}", 110)
        write(painter, axon - QPointF(0, 20), "axon: fires" if is_firing else "axon: silent")
        write(painter, body + QPointF(12, 52), "cell body")
        write(painter, QPointF(0.38 * width, middle - 0.75 * reach - 12), "dendrites")


def _branch(
    painter: QPainter, start: QPointF, end: QPointF, width: float, colour: QColor = _CELL
) -> None:
    path, half = QPainterPath(start), QPointF((end.x() - start.x()) / 2, 0)
    path.cubicTo(start + half, end - half, end)
    painter.strokePath(path, QPen(colour, width, c=Qt.PenCapStyle.RoundCap))
