"""The choice of method, and its parameters."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from core.contours.methods import METHODS
from gui.parameter_form import ParameterForm
from gui.segment.session import Session
from gui.widgets import plain_label, row_of
from gui.worker import Frame


class MethodPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.method = QComboBox()
        for name, method in METHODS.items():
            self.method.addItem(method.title, name)
            row = self.method.count() - 1
            self.method.setItemData(row, method.summary, Qt.ItemDataRole.ToolTipRole)
        self.method.activated.connect(lambda: session.set_method(self.method.currentData()))
        self._summary = plain_label(wrap=True)
        self.form = ParameterForm()
        self.form.changed.connect(session.retune)
        self.form.refused.connect(session.refused)
        chooser = row_of(plain_label("Method"), self.method)
        chooser.layout().setStretch(1, 1)  # type: ignore[union-attr]
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(6, 4, 6, 4)
        for widget in (chooser, self._summary, self.form):
            self._layout.addWidget(widget)
        self._layout.addStretch()
        session.method_changed.connect(self._show_method)
        session.player.frame_changed.connect(self._show_settings)

    def add_below(self, widget: QWidget) -> None:
        self._layout.insertWidget(self._layout.count() - 1, widget)

    def _show_method(self) -> None:
        session = self._session
        self.method.setCurrentIndex(self.method.findData(session.method))
        self._summary.setText(METHODS[session.method].summary)
        parameters = session.solver_class.parameters if session.solver_class else ()
        self.form.set_parameters(parameters, session.settings.get(session.method, {}))

    def _show_settings(self, frame: Frame | None) -> None:
        """The form follows the run, also back to before a change. The next run takes its values."""
        session = self._session
        if frame is not None and session.player.settled:
            self.form.set_values(frame.settings)
            session.settings[session.method] = {
                parameter.name: frame.settings[parameter.name]
                for parameter in frame.solver.parameters
                if frame.settings[parameter.name] != parameter.default
            }
