"""The few controls that a lesson is about. They work the Method panel's own."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QFormLayout, QHBoxLayout, QWidget

from core.formats.native.lesson import Lesson
from core.solving.parameters import Parameter
from gui.running.method_panel import MethodPanel
from gui.running.parameter_form import Editor, label_for, make_editor
from gui.widgets.controls import plain_label

_MAX_IN_A_ROW = 4


class LessonControls(QWidget):
    def __init__(self, panel: MethodPanel, in_a_row: bool = False) -> None:
        super().__init__()
        self.setProperty("role", "controls")
        self.editors: dict[str, Editor] = {}
        self.method: QComboBox | None = None
        self._panel, self._in_a_row = panel, in_a_row
        self._lesson: Lesson | None = None
        self._built_for: object = None
        self._body = QWidget()
        QHBoxLayout(self).addWidget(self._body)
        self.layout().setContentsMargins(0, 0, 0, 0)  # type: ignore[union-attr]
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
        for name, editor in self.editors.items():
            editor.show_automatic(form.automatic.get(name))
            with QSignalBlocker(editor.widget):
                if editor.read() != form.values[name]:
                    editor.write(form.values[name])
        if self.method is not None:
            self.method.setCurrentIndex(self._panel.method.currentIndex())

    def _build(self, lesson: Lesson, parameters: list[Parameter]) -> None:
        body, real = QWidget(), self._panel.method
        layout = QHBoxLayout(body) if self._in_a_row else QFormLayout(body)
        layout.setContentsMargins(0, 0, 0, 0)
        rows: list[tuple[QWidget, QWidget]] = []
        others = [
            real.itemText(at)
            for at in range(real.count())
            if real.itemData(at) != lesson.setup.get("method", real.itemData(0))
        ]
        self.method = None
        if lesson.offers(
            "method", *(f"choose {the}{each}" for each in others for the in ("", "the "))
        ):
            self.method = QComboBox()
            self.method.setModel(real.model())
            self.method.activated.connect(self._choose_method)
            rows.append((plain_label("Method"), self.method))
        for editor in self.editors.values():
            editor.widget.blockSignals(True)  # losing the focus would count as an edit
        self.editors = {each.name: make_editor(each) for each in parameters}
        for each in parameters:
            editor = self.editors[each.name]
            editor.edited.connect(self._editing(each, editor))
            rows.append((label_for(each, editor), editor.widget))
        for label, widget in rows:
            if isinstance(layout, QFormLayout):
                layout.setVerticalSpacing(4)
                layout.addRow(label, widget)
            else:
                layout.addWidget(label)
                layout.addWidget(widget)
                layout.addSpacing(8)
        self.layout().replaceWidget(self._body, body)  # type: ignore[union-attr]
        self._body.hide()
        self._body.deleteLater()
        self._body = body

    def _editing(self, parameter: Parameter, editor: Editor) -> Callable[..., None]:
        def edit(*_: object) -> None:
            self._panel.form.edit(parameter, editor.read())
            self._follow()

        return edit

    def _choose_method(self, index: int) -> None:
        self._panel.session.set_method(self._panel.method.itemData(index))
