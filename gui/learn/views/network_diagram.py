"""The network diagram. A click picks a weight, and its buttons add units and layers."""

from functools import partial
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPainter, QPen
from PySide6.QtWidgets import QToolButton

from core.learning.plots.chain_rule import ChainRule, Weight, chain_rule, unit_name
from core.learning.plots.network_diagram import NetworkDiagram, NetworkProbe
from gui.learn.session import LearnSession
from gui.learn.views.diagram import (
    Align,
    Diagram,
    changing,
    scale_font,
    short,
    sign_of,
    signed_pen,
    tint,
    write,
)
from gui.learn.views.view import View
from gui.running.worker import Probe, RunFrame
from gui.widgets import theme
from gui.widgets.colours import colour
from gui.widgets.controls import narrow_combo, text_button

_MAX_UNITS, _MAX_NUMBERED, _MAX_LAYERS, _NEW_UNITS = 12, 9, 8, 4


class NetworkView(View):
    title = "Network"

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.network: NetworkDiagram | None = None
        self.rule: ChainRule | None = None
        self.places: list[list[QPointF]] = []  # of the units that are drawn, in each layer
        self._size = 0.0  # of a unit
        self.lines = narrow_combo("What the connections show")
        self.lines.addItems(["Weights", "Gradients"])
        self.diagram = Diagram(self._paint)
        self.lines.activated.connect(lambda: self.keep_choice("lines", self.lines.currentText()))
        self.diagram.clicked.connect(self._pick)
        self.diagram.resized.connect(self._lay_out)
        self.add_controls(self.lines)
        self.column.addWidget(self.diagram, 1)
        self.add_layer = self._button("+ layer", "Add a hidden layer", partial(self._relayer, 1))
        self.drop_layer = self._button(
            "− layer", "Remove the last hidden layer", partial(self._relayer, -1)
        )
        self.unit_buttons = [
            [
                self._button(sign, tip, partial(self._resize_layer, layer, change))
                for sign, tip, change in (("−", "Remove a unit", -1), ("+", "Add a unit", 1))
            ]
            for layer in range(_MAX_LAYERS)
        ]
        session.focus_changed.connect(self.wants_probe)

    def show_task(self) -> None:
        self.show_choice("lines", self.lines)

    def probe(self) -> Probe:
        state, network = (
            self.session.state,
            NetworkProbe(tuple(self.session.task.correlated_features)),
        )
        weight = state.picked_weight if "chain" in state.views else None
        return lambda run: (network(run), weight and chain_rule(run, weight))

    def draw(self, answer: tuple[NetworkDiagram, ChainRule | None] | None, frame: RunFrame) -> None:
        if answer is None:
            return
        self.say("")
        network, self.rule = answer
        self.network = network
        self.lines.setVisible(network.gradients is not None)
        text = f"Values are for row {network.row + 1:,}."
        if network.responses:
            text += f" Squares map {' and '.join(self.session.task.correlated_features)}."
        keys = [("■", "positive", "positive"), ("■", "negative", "negative")]
        hint = "Click a line." * (network.gradients is not None)
        self.set_caption(f"{text} {network.units}", keys, hint)
        self._lay_out()
        self.diagram.update()

    def _button(self, text: str, tip: str, slot: partial[None]) -> QToolButton:
        button = text_button(text, tip, slot)
        button.setParent(self.body)  # over the diagram, and so left out of figures
        button.raise_()
        button.setAccessibleName(tip)
        button.hide()
        return button

    @property
    def _hidden(self) -> tuple[int, ...]:
        """As last asked for: clicks may come faster than the runs that they start."""
        parameters = self.session.solver_class.parameters
        default = next((each.default for each in parameters if each.name == "hidden"), ())
        return tuple(self.session.state.chosen_settings.get("hidden", default))

    def _relayer(self, change: int) -> None:
        sizes = self._hidden
        self.session.set_hidden(sizes[:-1] if change < 0 else (*sizes, _NEW_UNITS)[:_MAX_LAYERS])

    def _resize_layer(self, layer: int, change: int) -> None:
        sizes = [size + change * (at == layer) for at, size in enumerate(self._hidden)]
        self.session.set_hidden(tuple(size for size in sizes if size))

    @property
    def _shows_bias(self) -> bool:
        """As an input of its own. In a deeper network, each unit has a dot for it."""
        return self.network is not None and self.network.has_bias and len(self.network.weights) == 1

    def _lay_out(self) -> None:
        network, em = self.network, self.diagram.em
        if network is None:
            return
        counts = [min(len(values), _MAX_UNITS) for values in network.values]
        counts[0] += self._shows_bias
        bar = self.add_layer.sizeHint().height() + 6
        room = QRectF(self.diagram.rect()).adjusted(0, bar + em, 0, -bar - 0.3 * em)
        pitch = min(room.height() / max(counts), 7 * em)
        names = [self.fontMetrics().horizontalAdvance(name) for name in network.inputs[:_MAX_UNITS]]
        widest = min(max(max(names) * self.diagram.scale, 2 * em), room.width() / 5)
        self._size = max(min(pitch * 0.72, room.width() / len(counts) / 2.1, 4 * em), 9)
        margin = self._size / 2 + 0.6 * em
        xs = np.linspace(margin + widest, room.width() - max(margin, 2.6 * em), len(counts))
        self.places = [
            [QPointF(x, room.center().y() + (at - (count - 1) / 2) * pitch) for at in range(count)]
            for x, count in zip(xs, counts, strict=True)
        ]
        side = int(min(bar - 6, (xs[1] - xs[0]) / 2 - 2))
        for layer, (fewer, more) in enumerate(self.unit_buttons, 1):
            for button, offset in ((fewer, -side - 1), (more, 1)):
                button.setVisible(layer < len(counts) - 1)
                button.setGeometry(int(xs[min(layer, len(xs) - 1)]) + offset, 3, side, bar - 6)
        left = 6
        for button, is_shown in (
            (self.add_layer, len(counts) - 2 < _MAX_LAYERS),
            (self.drop_layer, len(counts) > 2),
        ):
            button.setVisible(is_shown)
            button.resize(button.sizeHint())
            button.move(left, self.diagram.height() - int(bar) + 2)
            left += (button.width() + 4) * is_shown

    def _pick(self, spot: QPointF) -> None:
        """A unit stands for its bias."""
        if self.network is None or self.network.gradients is None:
            return
        found: list[tuple[float, Weight]] = []
        for layer, (below, above) in enumerate(pairwise(self.places)):
            for unit, end in enumerate(above):
                if self.network.has_bias and _length(spot - end) <= self._size / 2 + 4:
                    found.append((-1, Weight(layer, 0, unit)))
                for source, start in enumerate(below, not self._shows_bias):
                    found.append((_distance(spot, start, end), Weight(layer, int(source), unit)))
        gap, weight = min(found)
        if gap < self.diagram.em / 2:
            self.session.pick_weight(weight)

    def _paint(self, painter: QPainter, room: QRectF) -> None:
        network = self.network
        if network is None:
            return
        em = scale_font(painter, 1 if len(self.places[0]) < 7 and len(self.places) < 4 else 0.88)
        shows_gradients = self.lines.currentIndex() == 1 and network.gradients
        before, after = (
            [
                matrix[1 - self._shows_bias :][: len(below), : len(above)]
                for matrix, (below, above) in zip(each, pairwise(self.places), strict=True)
            ]
            for each in (
                [shows_gradients] * 2 if shows_gradients else [network.weights, network.updated]
            )
        )
        largest = max(float(np.abs(matrix).max()) for matrix in after)
        is_few = sum(matrix.size for matrix in after) <= _MAX_NUMBERED
        if self.rule is not None:
            self._paint_paths(painter, self.rule, em)
        opacity = 0.55 if self.rule and not is_few else 1
        for matrix, (below, above) in zip(after, pairwise(self.places), strict=True):
            for (source, unit), value in np.ndenumerate(matrix):
                painter.setPen(signed_pen(value, largest, em * (0.32 if is_few else 0.18), opacity))
                painter.drawLine(below[source], above[unit])
        for old, new, (below, above) in zip(before, after, pairwise(self.places), strict=True):
            for (source, unit), value in np.ndenumerate(new) if is_few else ():
                was = float(old[source, unit])
                text = changing(was, value) if len(after) == 1 else short(was)
                share = 0.42 if len(above) == 1 else 0.3
                write(painter, below[source] * (1 - share) + above[unit] * share, text, boxed=True)
        for layer, centres in enumerate(self.places):
            self._paint_layer(painter, network, layer, em)
            count = len(network.values[layer])
            title = (
                "input"
                if not layer
                else "output"
                if layer == len(after)
                else f"{count:,} unit" + "s" * (count > 1)
            )
            if count > _MAX_UNITS:
                title = f"{_MAX_UNITS} of {count:,}"
            top = QPointF(centres[0].x(), self.add_layer.height() + 6 + em / 2)
            write(painter, top, title, room.width() / len(self.places), faint=True)

    def _paint_paths(self, painter: QPainter, rule: ChainRule, em: float) -> None:
        layer, source, unit = rule.weight
        source -= not self._shows_bias

        def join(at: int, start: int, end: int, opacity: float) -> None:
            if (
                at + 1 < len(self.places)
                and 0 <= start < len(self.places[at])
                and end < len(self.places[at + 1])
            ):
                painter.setPen(QPen(tint("picked", opacity), 0.75 * em))
                painter.drawLine(self.places[at][start], self.places[at + 1][end])

        links = {
            (at, *pair)
            for path in rule.paths
            for at, pair in enumerate(pairwise(path.units), layer + 1)
        }
        for link in links:
            join(*link, 0.4)
        join(layer, source, unit, 0.95)

    def _paint_layer(
        self, painter: QPainter, network: NetworkDiagram, layer: int, em: float
    ) -> None:
        values, size = list(network.values[layer]), self._size
        sizes, is_last = tuple(map(len, network.values)), layer == len(network.weights)
        names = network.inputs
        if self._shows_bias and not layer:
            names, values = ["bias", *names], [1.0, *values]
        for at, centre in enumerate(self.places[layer]):
            box = QRectF(centre.x() - size / 2, centre.y() - size / 2, size, size)
            painter.setPen(QPen(theme.ink(150), 1.2))
            painter.setBrush(theme.paper())
            value, is_map = short(round(values[at], 2)), bool(network.responses and layer)
            if is_map:
                painter.drawRect(box)
                painter.drawImage(box, _picture(network.responses[layer - 1][at]))
            else:
                painter.drawEllipse(box)
            is_below = is_map or (is_last and len(values) == 1 and len(value) > 5)
            if not is_below and size >= 1.5 * em:
                write(painter, centre, value, boxed=size < 2.4 * em)
            elif is_below and len(values) <= (1 if is_last else 5):
                write(painter, centre + QPointF(0, size / 2 + 0.65 * em), value, boxed=True)
            if not layer:
                write(
                    painter,
                    QPointF(box.left() - 2, centre.y()),
                    names[at],
                    box.left() - 8,
                    side=Align.AlignRight,
                )
                continue
            if network.has_bias and not self._shows_bias:
                bias, is_picked = (
                    network.updated[layer - 1][0, at],
                    self.rule and self.rule.weight == (layer - 1, 0, at),
                )
                painter.setPen(
                    QPen(colour("picked"), 0.3 * em) if is_picked else QPen(theme.paper(), 1)
                )
                painter.setBrush(tint(sign_of(bias), 0.3 + abs(bias)))
                painter.drawEllipse(box.bottomLeft(), 0.24 * em, 0.24 * em)
            if is_last and len(values) > 1:
                write(
                    painter,
                    centre + QPointF(0, size / 2 + em / 2),
                    network.outputs[at],
                    5 * em,
                    boxed=True,
                )
            elif is_last:
                write(
                    painter,
                    centre - QPointF(0, size / 2 + 0.7 * em),
                    f"S = {short(network.sums[0])}",
                    boxed=True,
                )
            elif self.rule is not None:
                corner = QPointF(box.right() + 1, box.top() + min(em, size) / 2 - 2)
                write(
                    painter,
                    corner,
                    unit_name(sizes, layer, at),
                    side=Align.AlignLeft,
                    boxed=True,
                    faint=True,
                )


def _length(vector: QPointF) -> float:
    return float(np.hypot(vector.x(), vector.y()))


def _distance(spot: QPointF, start: QPointF, end: QPointF) -> float:
    along = QPointF.dotProduct(spot - start, end - start) / _length(end - start) ** 2
    return _length(spot - start - (end - start) * min(max(along, 0), 1))


def _picture(response: np.ndarray) -> QImage:
    ends = np.array([colour(name).getRgb() for name in ("negative", "positive")], np.uint8)
    colours = ends[(response[::-1] > 0).astype(int)]
    colours[..., 3] = 255 * np.abs(response[::-1])
    rows, columns = response.shape
    return QImage(colours.tobytes(), columns, rows, QImage.Format.Format_RGBA8888).copy()
