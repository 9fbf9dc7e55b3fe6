"""One unit drawn as a nerve cell, with its live weights as the strengths of its synapses."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from core.learning.plots.network_diagram import NetworkDiagram, NetworkProbe
from gui.learn.session import LearnSession
from gui.learn.views.diagram import Align, Diagram, changing, short, shortened, sign_of, tint, write
from gui.learn.views.view import View
from gui.running.worker import Probe, RunFrame
from gui.widgets import theme
from gui.widgets.colours import colour

_MAX_DENDRITES = 6


class NeuronView(View):
    title = "Nerve cell"

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.network: NetworkDiagram | None = None
        self.diagram = Diagram(self._paint)
        self.column.addWidget(self.diagram, 1)

    def probe(self) -> Probe:
        return NetworkProbe()

    def draw(self, answer: NetworkDiagram | None, frame: RunFrame) -> None:
        self.say("")
        self.network = answer
        if answer is not None:
            count = len(answer.values[-2])
            text = f"The output unit, for row {answer.row + 1:,}. A synapse is a weight."
            text += f" These are {_MAX_DENDRITES} of {count:,}." * (count > _MAX_DENDRITES)
            keys = [("●", "positive", "excites"), ("●", "negative", "inhibits")]
            self.set_caption(f"{text} {answer.units}", keys)
        self.diagram.update()

    def synapses(self) -> list[tuple[str, str, float]]:
        """The input, the weight in words, and the weight itself. Any bias comes first."""
        network = self.network
        assert network is not None
        before, after = network.weights[-1][:, 0], network.updated[-1][:, 0]
        inputs = network.values[-2][:_MAX_DENDRITES]
        names = (
            network.inputs
            if len(network.weights) == 1
            else [f"unit {n + 1}" for n in range(len(inputs))]
        )
        found = [("always 1", f"bias {changing(before[0], after[0])}", after[0])] * network.has_bias
        for at, value in enumerate(inputs, 1):
            words = f"w {changing(before[at], after[at])}"
            found.append((f"{shortened(names[at - 1], 14)} = {short(value)}", words, after[at]))
        return found

    def _paint(self, painter: QPainter, room: QRectF) -> None:
        if self.network is None:
            return
        network, synapses, em = self.network, self.synapses(), self.diagram.em
        unit = min(room.width() / 26, room.height() / 22)
        texts = [text for synapse in synapses[network.has_bias :] for text in synapse[:2]]
        widest = max(map(painter.fontMetrics().horizontalAdvance, texts))
        left = min(max(widest + 1.6 * unit, 7.5 * em), 0.38 * room.width())
        body = QPointF(left + 0.38 * (room.width() - left), 0.54 * room.height())
        end = QPointF(0.9 * room.width(), body.y())
        largest = max(abs(weight) for *_, weight in synapses) or 1.0
        count = len(synapses) - network.has_bias
        reach = min(0.36 * room.height(), 4 * unit * count) * (count > 1)
        places = [QPointF(left, body.y() + y) for y in np.linspace(-reach, reach, count)]
        if network.has_bias:
            places.insert(
                0,
                QPointF(
                    body.x() + 1.5 * unit,
                    body.y() - min(0.54 * room.height() - 2 * em - 1.5 * unit, 8 * unit),
                ),
            )
        for place in places[network.has_bias :]:
            _branch(painter, body, place, 0.45 * unit, colour("cell"))
        if network.has_bias:
            _branch(painter, body, places[0], 0.35 * unit, colour("cell"))
        _branch(painter, body, end, 0.6 * unit, colour("positive" if network.fires else "cell"))
        for rise in (-1.8, 0, 1.8):
            _branch(
                painter,
                end,
                end + QPointF(0.08 * room.width(), rise * unit),
                0.2 * unit,
                colour("positive" if network.fires else "cell"),
            )
        radius = max(2.4 * unit, 2.5 * em)
        for fill in (theme.paper(), tint("cell", 0.2)):
            painter.setPen(QPen(colour("cell"), 0.22 * unit))
            painter.setBrush(fill)
            painter.drawEllipse(body, radius, 0.85 * radius)
        for at, (place, (signal, words, weight)) in enumerate(zip(places, synapses, strict=True)):
            size = unit * (0.35 + 0.6 * abs(weight) / largest)
            painter.setPen(QPen(theme.paper(), 2))
            painter.setBrush(colour(sign_of(weight)))
            painter.drawEllipse(place, size, size)
            is_bias = network.has_bias and not at
            start = place + (QPointF(0, -unit - em) if is_bias else QPointF(-unit, 0))
            side = Align.AlignHCenter if is_bias else Align.AlignRight
            for rise, text in ((-0.5, signal), (0.5, words)):
                write(
                    painter,
                    start + QPointF(0, rise * em),
                    text,
                    start.x(),
                    side=side,
                    faint=rise < 0,
                )
        write(painter, body, f"S = {short(network.sums[0])}")
        write(
            painter, body + QPointF(0.8 * unit, 0.85 * radius + 0.8 * em), "cell body", faint=True
        )
        axon = QPointF((body.x() + radius + end.x()) / 2, body.y())
        write(
            painter,
            axon - QPointF(0, 0.5 * unit + 0.7 * em),
            "axon fires" if network.fires else "axon silent",
            faint=True,
        )
        write(
            painter,
            axon + QPointF(0, 0.5 * unit + 0.7 * em),
            f"output {short(network.values[-1][0])}",
        )
        lowest = body * 0.45 + places[-1] * 0.55
        write(painter, lowest + QPointF(unit, em), "dendrite", side=Align.AlignLeft, faint=True)


def _branch(painter: QPainter, start: QPointF, end: QPointF, width: float, shade: QColor) -> None:
    path, half = QPainterPath(start), QPointF((end.x() - start.x()) / 2, 0)
    path.cubicTo(start + half, end - half, end)
    painter.strokePath(path, QPen(shade, width, c=Qt.PenCapStyle.RoundCap))
