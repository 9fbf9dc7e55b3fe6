"""XᵀX and Xᵀy in numbers. Pointing at an entry shows the columns that make it."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QPolygonF

from core.learning.notation import STANDARDISED, number
from core.learning.plots.normal_equations import NormalEquations, NormalEquationsProbe
from gui.learn.session import LearnSession
from gui.learn.views.diagram import Diagram, scale_font, shortened, tint, write
from gui.learn.views.view import View
from gui.running.worker import Probe, RunFrame
from gui.widgets import theme

Cells = list[list[str]]
_GAP = 1.5  # between two matrices, in lines of text


class NormalEquationsView(View):
    title, methods = "Normal equations", ("linear",)

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.system: NormalEquations | None = None
        self.picked = (1, 1)  # a row, and a column of XᵀX; or, one further, Xᵀy
        self.entries: dict[tuple[int, int], QRectF] = {}
        self.diagram = Diagram(self._paint)
        for signal in (self.diagram.hovered, self.diagram.clicked):
            signal.connect(self._point_at)
        self.column.addWidget(self.diagram, 1)

    def probe(self) -> Probe:
        return NormalEquationsProbe()

    def draw(self, answer: NormalEquations | None, frame: RunFrame) -> None:
        self.say(
            "" if answer else "Only least squares has normal equations. Choose Linear regression."
        )
        self.system = answer
        if answer is not None:
            count = len(answer.names)
            self.picked = min(self.picked[0], count - 1), min(self.picked[1], count)
            self._describe(answer)
        self.diagram.update()

    def _point_at(self, spot: QPointF) -> None:
        for place, box in self.entries.items():
            if box.contains(spot) and self.system is not None and place != self.picked:
                self.picked = place
                self._describe(self.system)
                self.diagram.update()

    def _describe(self, system: NormalEquations) -> None:
        row, column = self.picked
        names, total = (
            [*system.names, self.session.task.target],
            np.column_stack([system.gram, system.moments]),
        )
        product = f"{names[row][:30]} × {names[column][:30]}"
        text = f"{number(total[row, column])} is {product}, summed over {system.count:,} rows."
        if row == column and system.penalty[row, row]:
            text += f" The ridge adds {number(system.penalty[row, row])}."
        text += f" {STANDARDISED}" * system.is_scaled
        text += f" These are {len(system.names)} of {system.width:,} columns." * (
            system.width > len(system.names)
        )
        self.set_caption(text, [("■", "picked", "")])

    def _paint(self, painter: QPainter, room: QRectF) -> None:
        system = self.system
        if system is None:
            return
        count, more = len(system.names), system.width > len(system.names)
        rest = system.count > len(system.design)
        weights = [["?"]] * count if system.weights is None else _cells(system.weights)
        names = [shortened(name, 14) for name in (*system.names, self.session.task.target)]
        data = [
            _padded([names[:-1], *_cells(system.design)], rest, more),
            _padded([names[-1:], *_cells(system.targets)], rest, False),
        ]
        solved = [_cells(system.gram + system.penalty), weights, _cells(system.moments)]
        solved = [_padded(each, more, more and not at) for at, each in enumerate(solved)]
        em: float = painter.fontMetrics().height()
        wide = max(_width(painter, each) for each in (data, solved)) + em
        high = (1.35 * (len(data[0]) + len(solved[0])) + 7.5) * em
        em = scale_font(painter, min(0.97 * room.width() / wide, room.height() / high, 1.35))
        top = (room.height() - (1.35 * (len(data[0]) + len(solved[0])) + 7) * em) / 2 + 2.4 * em
        design, targets = _paint_matrices(painter, data, ["X", "y"], top, room.width(), headed=True)
        title = "XᵀX + nλI" if system.penalty.any() else "XᵀX"
        top += (1.35 * len(data[0]) + 2.8) * em
        gram, found, moments = _paint_matrices(
            painter, solved, [title, "w", "Xᵀy"], top, room.width()
        )
        middle = (found[0][0].top() + found[-1][0].bottom()) / 2
        write(painter, QPointF((found[0][0].right() + moments[0][0].left()) / 2, middle), "=")
        self.entries = {
            (r, c): box
            for r in range(count)
            for c, box in enumerate([*gram[r][:count], moments[r][0]])
        }
        marked = [self.entries[self.picked]]
        for column in set(self.picked):
            boxes = (
                [row[column] for row in design] if column < count else [row[0] for row in targets]
            )
            marked.append(boxes[0].united(boxes[-1]))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(tint("picked", 0.28))
        for box in marked:
            painter.drawRoundedRect(box.adjusted(2, 0, -2, 0), 4, 4)


def _cells(values: np.ndarray) -> Cells:
    values = np.where(np.abs(values) < 1e-11 * np.abs(values).max(), 0, values).reshape(
        len(values), -1
    )
    return [[number(value) for value in row] for row in values]


def _padded(cells: Cells, down: bool, across: bool) -> Cells:
    cells = [row + ["…"] * across for row in cells]
    return cells + [["⋮"] * len(cells[0])] * down


def _column_widths(painter: QPainter, cells: Cells) -> list[float]:
    metrics = painter.fontMetrics()
    return [
        max(*map(metrics.horizontalAdvance, column), 2.2 * metrics.height() * (column[0] != "…"))
        + 0.6 * metrics.height()
        for column in zip(*cells, strict=True)
    ]


def _width(painter: QPainter, matrices: list[Cells]) -> float:
    gaps = _GAP * painter.fontMetrics().height() * (len(matrices) - 1)
    return sum(sum(_column_widths(painter, each)) for each in matrices) + gaps


def _paint_matrices(
    painter: QPainter,
    matrices: list[Cells],
    titles: list[str],
    top: float,
    width: float,
    headed: bool = False,
) -> list[list[list[QRectF]]]:
    """Side by side, in the middle. Returns the box of each entry."""
    em, left = painter.fontMetrics().height(), (width - _width(painter, matrices)) / 2
    boxes = []
    for cells, title in zip(matrices, titles, strict=True):
        widths = _column_widths(painter, cells)
        lefts = left + np.cumsum([0, *widths])
        boxes.append(
            [
                [
                    QRectF(x, top + 1.35 * em * row, w, 1.35 * em)
                    for x, w in zip(lefts, widths, strict=False)
                ]
                for row in range(len(cells))
            ]
        )
        for at, (row, texts) in enumerate(zip(boxes[-1], cells, strict=True)):
            for box, text in zip(row, texts, strict=True):
                write(painter, box.center(), text, faint=headed and not at)
        upper, bottom = top + 1.35 * em * headed, top + 1.35 * em * len(cells)
        painter.setPen(QPen(theme.ink(), 0.07 * em))
        for x, lip in ((left, 0.3 * em), (lefts[-1], -0.3 * em)):
            corners = [(x + lip, upper), (x, upper), (x, bottom), (x + lip, bottom)]
            painter.drawPolyline(QPolygonF([QPointF(*corner) for corner in corners]))
        painter.save()
        font = painter.font()
        font.setBold(True)
        painter.setFont(font)
        write(painter, QPointF((left + lefts[-1]) / 2, top - 0.8 * em), title)
        painter.restore()
        left = lefts[-1] + _GAP * em
    return boxes
