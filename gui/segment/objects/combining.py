"""The dialog that makes an object from others: a copy, a margin, or one less another."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QLineEdit

from core.document.change import Change
from core.document.combining import OPERATIONS, Combination, combined
from gui.running.parameter_form import NumberBox
from gui.segment.host import ObjectHost
from gui.widgets.controls import dialog_buttons, faint_label, row_of

_NOTE = "A new name makes a new object. The name of an object or a label gives it this shape."


class CombineDialog(QDialog):
    def __init__(self, workspace: ObjectHost) -> None:
        super().__init__(workspace.window())
        self.setWindowTitle("Combine")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workspace, self._document = workspace, workspace.session.document
        self.first, self.operation, self.second = QComboBox(), QComboBox(), QComboBox()
        selected = sorted(workspace.session.selected)
        for menu, chosen in ((self.first, selected[0]), (self.second, selected[-1])):
            for label, info in sorted(self._document.objects.items()):
                menu.addItem(info.name[:60], label)
            menu.setCurrentIndex(menu.findData(chosen))
        self.operation.addItem("nothing", "")
        for name in OPERATIONS:
            self.operation.addItem(name, name)
        self.operation.setCurrentText("minus" if len(selected) == 2 else "nothing")
        self.margin = NumberBox(-1000, 1000)
        self.margin.set_number(0)
        self.margin.setSuffix(f" {self._document.image.unit}")
        self.margin.setToolTip("How far to go outwards from it. Below 0, inwards.")
        self.name = QLineEdit()
        form = QFormLayout(self)
        form.addRow("Take", self.first)
        form.addRow("With a margin of", self.margin)
        form.addRow("And then", row_of(self.operation, self.second, wide=self.second))
        form.addRow("Call it", self.name)
        form.addRow(faint_label(_NOTE))
        buttons, self.ok_button = dialog_buttons(self, "Ok")
        form.addRow(buttons)
        for menu in (self.first, self.operation, self.second):
            menu.currentIndexChanged.connect(self._suggest_name)
        self.margin.valueChanged.connect(self._suggest_name)
        self.accepted.connect(self._combine)
        self._suggest_name()
        self.setMinimumWidth(380)

    def _suggest_name(self) -> None:
        operation, margin = self.operation.currentData(), self.margin.value()
        self.second.setEnabled(bool(operation))
        steps = [f"{margin:+g} {self._document.image.unit}"] * bool(margin)
        steps += [f"{operation} {self.second.currentText()}"] * bool(operation)
        self.name.setPlaceholderText(" ".join([self.first.currentText(), *(steps or ["copy"])]))

    def _combine(self) -> None:
        workspace, session = self._workspace, self._workspace.session
        name = self.name.text().strip() or self.name.placeholderText()
        others = self.operation.currentData(), self.second.currentData()
        wanted = Combination(name, self.first.currentData(), self.margin.value(), *others)

        def done(result: tuple[Change, int]) -> None:
            workspace.commit(result[0])
            session.select([result[1]])
            layer = session.document.objects[result[1]].layer
            workspace.set_hint(f"Made {name}, on layer {layer + 1}.")

        if session.document is self._document:
            workspace.jobs.on_document(
                "Combining", session, lambda document, _: combined(document, wanted), done
            )
