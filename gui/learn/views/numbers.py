"""The views that are tables: the arithmetic of each step, the coefficients, and the data."""

from typing import Any

from PySide6.QtCore import Qt

from core.learning.plots.arithmetic import Arithmetic, arithmetic
from core.learning.report import coefficient_table
from gui.learn.session import Session
from gui.learn.views.view import View
from gui.running.worker import Frame, Probe
from gui.widgets.controls import plain_label
from gui.widgets.tables import FrameView


class StepsView(View):
    title = "Arithmetic and steps"
    for_curves = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.text = plain_label(wrap=True)
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.text.setMinimumHeight(4 * self.fontMetrics().lineSpacing() + 4)
        self.weights, self.steps = FrameView(row_names=True), FrameView()
        self.steps.clicked.connect(self._seek)
        for widget, stretch in ((self.text, 0), (self.weights, 2), (self.steps, 3)):
            self.column.addWidget(widget, stretch)

    def probe(self) -> Probe:
        return arithmetic

    def draw(self, answer: Arithmetic | None, frame: Frame) -> None:
        if answer is None:
            return
        self.say("")
        self.text.setText("\n".join(answer.lines))
        self.weights.setVisible(answer.weights is not None)
        self.weights.show_table(answer.weights)
        rows = self.weights.verticalHeader().defaultSectionSize() * self.weights.rows.rowCount()
        self.weights.setMaximumHeight(rows + self.weights.horizontalHeader().height() + 20)
        self.steps.show_table(answer.steps)
        self.steps.scrollToBottom()

    def _seek(self, index: Any) -> None:
        self.session.player.seek(int(index.siblingAtColumn(0).data()))


class CoefficientsView(View):
    title = "Coefficients"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.table = FrameView(sortable=True, row_names=True)
        self.column.addWidget(self.table)
        self.set_caption("In the table's own units.")

    def draw(self, answer: Any, frame: Frame) -> None:
        model = frame.views.get("model")
        table = model and coefficient_table(model)
        self.say("A network has no one coefficient for each feature." * (table is None))
        self.table.show_table(table)


class TableView(View):
    title = "Table"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.table = FrameView(sortable=True)
        self.table.doubleClicked.connect(
            lambda index: session.show_row(int(self.table.rows.order[index.row()]))
        )
        self.column.addWidget(self.table)

    def show_task(self) -> None:
        self.table.show_table(self.session.task.table)

    def say(self, text: str) -> None:
        """The table is there to see even when nothing can be trained on it."""
