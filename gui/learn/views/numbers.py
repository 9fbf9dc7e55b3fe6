"""The views that are tables: the arithmetic of each step, and the data."""

from typing import Any

from core.learning.plots.arithmetic import Arithmetic, arithmetic
from core.learning.task import Task
from gui.learn.session import LearnSession
from gui.learn.views.view import View
from gui.running.worker import Probe, RunFrame
from gui.widgets.controls import plain_label
from gui.widgets.equation import EquationView
from gui.widgets.tables import FrameView


class StepsView(View):
    title = "Arithmetic"

    @staticmethod
    def suits(task: Task) -> bool:
        return True

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.text = plain_label(wrap=True)
        self.text.setContentsMargins(6, 0, 6, 0)
        self.equations = EquationView()
        self.weights, self.steps = FrameView(row_names=True), FrameView()
        self.steps.clicked.connect(self._seek)
        bar = self.steps.verticalScrollBar()  # the present step stays in sight as the table shrinks
        bar.rangeChanged.connect(lambda _, last: bar.setValue(last))
        for widget, stretch in (
            (self.text, 0),
            (self.equations, 0),
            (self.weights, 0),
            (self.steps, 1),
        ):
            self.column.addWidget(widget, stretch)

    def probe(self) -> Probe:
        return arithmetic

    def draw(self, answer: Arithmetic | None, frame: RunFrame) -> None:
        if answer is None:
            return
        self.say("")
        self.text.setText(answer.heading)
        self.text.setVisible(bool(answer.heading))
        self.equations.show_equations(answer.equations)
        self.weights.setVisible(answer.weights is not None)
        if answer.weights is not None:
            self.weights.show_whole(answer.weights, 5 if len(answer.equations) <= 4 else 3)
        self.steps.show_table(answer.steps)
        self.steps.scrollToBottom()

    def _seek(self, index: Any) -> None:
        self.session.player.seek(int(index.siblingAtColumn(0).data()))


class TableView(View):
    title = "Table"

    def __init__(self, session: LearnSession) -> None:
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
