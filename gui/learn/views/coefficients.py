"""The coefficients, and bars for how much each feature matters."""

from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QAction, QPainter
from PySide6.QtWidgets import QMenu

from core.learning.model import Model
from core.learning.notation import number
from core.learning.report import coefficient_table
from gui.learn.session import LearnSession
from gui.learn.views.diagram import Align, Diagram, sign_of, tint, write
from gui.learn.views.view import View, scores_line
from gui.running.worker import RunFrame
from gui.widgets import theme
from gui.widgets.controls import text_button
from gui.widgets.tables import FrameView

_MAX_BARS, _MAX_LISTED = 12, 40


class CoefficientsView(View):
    title, methods = "Coefficients", ("perceptron", "linear", "logistic")

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self._model: Model | None = None
        self._scores = ""
        self.diagram, self.table = Diagram(self._paint), FrameView(sortable=True, row_names=True)
        self.column.addWidget(self.diagram, 3)
        self.column.addWidget(self.table, 2)
        self.features = QMenu(self)
        self.features.aboutToShow.connect(self._list_features)
        self.features.triggered.connect(self._tick)
        self.button = text_button("Features", "Add a feature, or leave one out", self._offer)
        self.add_controls(self.button)

    def _offer(self) -> None:
        self.features.popup(self.button.mapToGlobal(self.button.rect().bottomLeft()))

    def _list_features(self) -> None:
        task = self.session.task
        self.features.clear()
        names = [name for name in task.table.columns if name not in (task.target, task.groups)]
        for name in names[:_MAX_LISTED]:
            action = self.features.addAction(name[:60].replace("&", "&&"))
            action.setData(name)
            action.setCheckable(True)
            action.setChecked(name in task.features)

    def _tick(self, action: QAction) -> None:
        task = self.session.task
        ticked = set(task.features) ^ {action.data()}
        self.session.update_task(features=tuple(n for n in task.table.columns if n in ticked))

    def draw(self, answer: Any, frame: RunFrame) -> None:
        model = frame.views.get("model")
        table = model and coefficient_table(model)
        self.say("A network has no one coefficient for each feature." * (table is None))
        self.table.show_table(table)
        if model is None or table is None:
            return
        self._model = model
        self._scores = scores_line(frame, "accuracy" if model.classes else "r2", ".2f")
        self.diagram.setVisible(table.shape[1] == 1)
        bars = (
            " A bar is the coefficient × its feature's standard deviation, or × 1 for a category."
        )
        self.set_caption(
            "In the table's own units." + bars * (model.encoding.is_scaled and table.shape[1] == 1)
        )
        self.diagram.update()

    def _paint(self, painter: QPainter, room: QRectF) -> None:
        model, em = self._model, self.diagram.em
        if model is None or model.layers.sizes[1:] != (1,):
            return
        write(painter, QPointF(room.center().x(), 1.3 * em), self._scores)
        effects, room = model.weights[1:], room.adjusted(0, 2.6 * em, 0, -em / 2)
        count = max(min(len(effects), _MAX_BARS, int(room.height() / (1.1 * em))), 1)
        shown = np.argsort(-np.abs(effects), kind="stable")[:count]
        names = [model.encoding.names[at] for at in shown]
        values = [_bar_text(model, at) for at in shown]
        width_of = painter.fontMetrics().horizontalAdvance
        left = min(max(map(width_of, names)) + em, room.width() / 3)
        right = room.right() - max(map(width_of, values)) - 1.5 * em
        low, high = min(effects[shown].min(), 0), max(effects[shown].max(), 0)
        scale = (right - left) / (high - low or 1)
        zero, pitch = left - low * scale, min(room.height() / count, 2.4 * em)
        top = room.center().y() - pitch * count / 2
        for line, (at, name, value) in enumerate(zip(shown, names, values, strict=True)):
            y = top + (line + 0.5) * pitch
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(tint(sign_of(effects[at]), 0.85))
            painter.drawRect(
                QRectF(zero, y - 0.32 * pitch, effects[at] * scale, 0.64 * pitch).normalized()
            )
            write(painter, QPointF(left - 4, y), name, left - 10, side=Align.AlignRight)
            write(painter, QPointF(room.right() - 0.3 * em, y), value, side=Align.AlignRight)
        painter.setPen(theme.ink(130))
        painter.drawLine(QPointF(zero, top), QPointF(zero, top + pitch * count))


def _bar_text(model: Model, at: int) -> str:
    """It multiplies out to the length of the bar."""
    spread = model.encoding.scale[at]
    return number(model.weights[1 + at] / spread) + f" × {number(spread, 3)}" * bool(spread != 1)
