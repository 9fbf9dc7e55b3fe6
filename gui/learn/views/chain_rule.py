"""Backpropagation for the picked weight, in numbers."""

from functools import partial

from PySide6.QtWidgets import QVBoxLayout, QWidget

from core.learning.notation import number
from core.learning.plots.chain_rule import ChainRule, chain_rule, equations, unit_name
from gui.learn.session import LearnSession
from gui.learn.views.view import WITH_GRADIENT, View
from gui.running.worker import Probe, RunFrame
from gui.widgets.controls import plain_label, scrolling
from gui.widgets.equation import EquationView

_STAGES = (
    "The error at the output",
    "Multiply along each path",
    "Add the paths",
    "Move the weight",
)


class ChainRuleView(View):
    title, methods = "Chain rule", WITH_GRADIENT

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.rule: ChainRule | None = None
        self.heading, page = plain_label(wrap=True), QWidget()
        self.stages = [(plain_label(title), EquationView()) for title in _STAGES]
        layout = QVBoxLayout(page)
        layout.setSpacing(3)
        layout.addWidget(self.heading)
        for title, view in self.stages:
            title.setProperty("role", "faint")
            title.setContentsMargins(0, 5, 0, 0)
            layout.addWidget(title)
            layout.addWidget(view)
        layout.addStretch()
        self.column.addWidget(scrolling(page), 1)
        session.focus_changed.connect(self.wants_probe)

    def probe(self) -> Probe:
        return partial(chain_rule, weight=self.session.state.picked_weight)

    def draw(self, answer: ChainRule | None, frame: RunFrame) -> None:
        self.say(
            "" if answer else "This method follows no gradient. Choose another, such as Network."
        )
        self.rule = answer
        if answer is None:
            return
        unit = unit_name(answer.sizes, answer.weight.layer + 1, answer.weight.unit)
        paths = f"{answer.path_count:,} paths" if answer.path_count > 1 else "one path"
        self.heading.setText(
            f"The weight from {answer.source_name[:40]} to {unit} is w = {number(answer.value)}. "
            f"It reaches the loss of row {answer.row + 1:,} along {paths}."
        )
        slope = " f′: a slope." * (answer.weight.layer + 2 < len(answer.sizes))
        self.set_caption(f"{answer.symbol}: the weight's input. L: this row's loss.{slope}")
        for (title, view), lines in zip(self.stages, equations(answer), strict=True):
            title.setVisible(bool(lines))
            view.show_equations(lines)
