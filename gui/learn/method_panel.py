"""The choice of learner, and its parameters."""

from PySide6.QtWidgets import QCheckBox

from core.learning.methods import METHODS
from gui.learn.session import LearnSession
from gui.running.method_panel import MethodPanel
from gui.widgets.controls import plain_tip


class LearnerPanel(MethodPanel):
    def __init__(self, session: LearnSession) -> None:
        self.auto_start = QCheckBox("Train after each change")
        super().__init__(session, METHODS)
        self.auto_start.setToolTip(plain_tip("Turn this off to step through a run from its start."))
        self.auto_start.clicked.connect(lambda on: setattr(session.state, "auto_start", on))
        self.column.insertWidget(self.column.count() - 1, self.auto_start)
        session.options_changed.connect(self._show_chosen)

    def show_method(self) -> None:
        super().show_method()
        self.auto_start.setChecked(self.session.state.auto_start)
        for widget in (self.chooser, self.summary):
            widget.setVisible(not self.session.task.is_curve)

    def _show_chosen(self) -> None:
        defaults = {each.name: each.default for each in self.session.solver_class.parameters}
        self.form.set_values(defaults | self.session.state.chosen_settings)
