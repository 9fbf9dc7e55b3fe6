"""The few controls that a lesson is about. They work the Method panel's own."""

from typing import Any

from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from core.formats.native.lesson import Lesson
from core.solving.parameters import Parameter
from gui.running.method_panel import MethodPanel
from gui.running.parameter_form import ParameterRow
from gui.widgets.controls import plain_label, row_of

_MAX_IN_A_ROW = 3


class LessonControls(QWidget):
    def __init__(self, panel: MethodPanel, in_a_row: bool = False) -> None:
        super().__init__()
        self.setProperty("role", "controls")
        self.editors: dict[str, ParameterRow] = {}
        self.method: QComboBox | None = None
        self._panel, self._in_a_row = panel, in_a_row
        self._lesson: Lesson | None = None
        self._built_for: object = None
        self._method_row: QWidget
        self._layout = QHBoxLayout(self) if in_a_row else QVBoxLayout(self)
        self._layout.setSpacing(16 if in_a_row else 4)
        self._layout.setContentsMargins(0, 0, 0, 0)
        panel.form.shown.connect(self._follow)

    def show_lesson(self, lesson: Lesson | None) -> None:
        self._lesson = lesson
        self._follow()

    def _follow(self) -> None:
        form, lesson = self._panel.form, self._lesson
        if lesson is None:
            return
        chosen = [
            each
            for each in form.parameters
            if each.applies(form.values)
            and any(lesson.offers(name, each.label, each.symbol) for name in each.keywords)
        ][: _MAX_IN_A_ROW if self._in_a_row else None]
        if (lesson, chosen) != self._built_for:
            self._built_for = lesson, chosen
            self._build(lesson, chosen)
        for name, row in self.editors.items():
            row.show_automatic(form.automatic.get(name))
            if row.editor.read() != form.values[name]:
                row.show_value(form.values[name])
        if self.method is not None:
            self.method.setCurrentIndex(self._panel.method.currentIndex())

    def _build(self, lesson: Lesson, parameters: list[Parameter]) -> None:
        real = self._panel.method
        others = [
            real.itemText(at)
            for at in range(real.count())
            if real.itemData(at) != lesson.setup.get("method", real.itemData(0))
        ]
        if self.method is not None:
            self._method_row.hide()
            self._method_row.deleteLater()
        self.method = None
        if lesson.offers(
            "method", *(f"choose {the}{each}" for each in others for the in ("", "the "))
        ):
            self.method = QComboBox()
            self.method.setModel(real.model())
            self.method.activated.connect(self._choose_method)
            self._method_row = row_of(plain_label("Method"), self.method, wide=self.method)
            self._layout.addWidget(self._method_row)
        for row in self.editors.values():
            row.discard()
        self.editors = {each.name: ParameterRow(each, self._edit) for each in parameters}
        for row in self.editors.values():
            self._layout.addWidget(row)

    def _edit(self, parameter: Parameter, value: Any) -> None:
        self._panel.form.edit(parameter, value)
        self._follow()

    def _choose_method(self, index: int) -> None:
        self._panel.session.set_method(self._panel.method.itemData(index))
