"""The choice of method, and its parameters."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from core.solving.catalogue import Method
from core.solving.parameters import checked
from gui.running.parameter_form import ParameterForm
from gui.running.worker import RunFrame
from gui.widgets.controls import plain_label, row_of


class MethodPanel(QWidget):
    def __init__(self, session: Any, methods: Mapping[str, Method]) -> None:
        """`session` is that of either workspace."""
        super().__init__()
        self.session, self._methods = session, methods
        self.method = QComboBox()
        for name, method in methods.items():
            self.method.addItem(method.title, name)
            row = self.method.count() - 1
            self.method.setItemData(row, method.summary, Qt.ItemDataRole.ToolTipRole)
        self.method.setAccessibleName("Method")
        self.method.activated.connect(lambda: session.set_method(self.method.currentData()))
        self.summary = plain_label(wrap=True)
        self.summary.setProperty("role", "faint")
        self.form = ParameterForm()
        self.form.changed.connect(session.retune)
        self.form.refused.connect(session.refused)
        self.chooser = row_of(self.method, wide=self.method)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(7, 4, 7, 6)
        for widget in (self.chooser, self.summary, self.form):
            self.column.addWidget(widget)
        self.column.addStretch()
        session.method_changed.connect(self.show_method)
        session.player.watch("automatic", lambda run: run.solver.automatic(run.state, run.settings))
        session.player.frame_changed.connect(self._show_settings)

    def add_above(self, widget: QWidget) -> None:
        """Above the parameters."""
        self.column.insertWidget(self.column.indexOf(self.form), widget)

    def show_method(self) -> None:
        session = self.session
        self.method.setCurrentIndex(self.method.findData(session.method))
        self.summary.setText(self._methods[session.method].summary)
        parameters = session.solver_class.parameters if session.solver_class else ()
        stored = session.settings.get(session.solver_key, {})
        self.form.set_parameters(parameters, checked(parameters, stored) if parameters else {})

    def _show_settings(self, frame: RunFrame | None) -> None:
        """The form follows the run, also back to before a change. The next run takes its values."""
        session = self.session
        if frame is not None or not session.player.loading:
            self.form.show_automatic(frame.views.get("automatic", {}) if frame else {})
        if frame is not None and session.player.settled:
            self.form.set_values(frame.settings)
            session.settings[session.solver_key] = {
                parameter.name: frame.settings[parameter.name]
                for parameter in frame.solver.parameters
                if frame.settings[parameter.name] != parameter.default
            }
