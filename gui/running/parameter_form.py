"""A form made from parameter declarations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QValidator
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from core.errors import InputError
from core.solving.equation import number_text
from core.solving.parameters import OPEN_END, Choice, Integer, Number, Parameter, Settings, Switch
from gui.widgets.controls import plain_label, plain_tip, row_of, text_button


def automatic_text(value: Any, unit: str = "") -> str:
    if value is None:
        return "auto"
    if isinstance(value, tuple):
        value = ", ".join(f"{number:.2f}" for number in value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        value = number_text(value) + unit
    return f"auto: {str(value).lower()}"


class NumberBox(QDoubleSpinBox):
    """A spinbox for numbers of any size. Its steps follow the value, and it takes "1e-3"."""

    def __init__(
        self, minimum: float, maximum: float, whole: bool = False, automatic: bool = False
    ) -> None:
        super().__init__()
        self._whole, self._lowest, self._automatic = whole, minimum, automatic
        self._came_to: float | None = None
        self.setDecimals(0 if whole else 15)
        self.setKeyboardTracking(False)  # or half-typed values would reach the solver
        self.setRange(minimum - max(1, abs(minimum)) * automatic, maximum)
        self.setSpecialValueText("auto" if automatic else "")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # the wheel must not take the keyboard

    def sizeHint(self) -> QSize:
        """Room for a usual number. Qt would make room for the longest one in the range."""
        return self._size_for("0.00000")

    def minimumSizeHint(self) -> QSize:
        return self._size_for("0.0")

    def _size_for(self, number: str) -> QSize:
        width = self.fontMetrics().horizontalAdvance(number + self.suffix())
        return QSize(width + 30, super().sizeHint().height())

    def number(self) -> float | None:
        return None if self.value() < self._lowest and self._automatic else self.value()

    def set_number(self, number: float | None) -> None:
        with QSignalBlocker(self):
            self.setValue(self.minimum() if number is None else number)

    def show_automatic(self, value: Any) -> None:
        """What "auto" has come to. A step goes on from there."""
        self._came_to = value if isinstance(value, int | float) else None
        text = automatic_text(value, self.suffix())
        if self._automatic and text != self.specialValueText() and not self.lineEdit().isModified():
            self.setSpecialValueText(text)

    def textFromValue(self, value: float) -> str:
        return f"{value:.0f}" if self._whole else f"{value:.6g}"

    def valueFromText(self, text: str) -> float:
        number = self._parse(text)
        return self.value() if number is None else number

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        is_valid = self._parse(text) is not None
        state = QValidator.State.Acceptable if is_valid else QValidator.State.Intermediate
        return state, text, position

    def fixup(self, text: str) -> str:
        return text

    def stepEnabled(self) -> QDoubleSpinBox.StepEnabledFlag:
        flags = QDoubleSpinBox.StepEnabledFlag
        return flags.StepUpEnabled | flags.StepDownEnabled

    def stepBy(self, steps: int) -> None:
        self.interpretText()
        value = self.number()
        if value is None and self._came_to is not None:
            value = float(f"{self._came_to:.2g}")
        if value is None:
            self.setValue(max(self._lowest, min(1 if self._whole else 0.1, self.maximum())))
            return
        # A little towards the next value, so that 1 steps down to 0.9 and not to 0.
        scale = abs(value) * (0.999 if value * steps < 0 else 1) or 0.1
        size = 10 ** math.floor(math.log10(scale))
        size = max(size / 10, 1) if self._whole else min(size, max(size / 10, 0.1))
        moved = float(f"{value + steps * size:.12g}")
        if moved < self._lowest:
            moved = self.minimum() if value == self._lowest else self._lowest
        self.setValue(moved)

    def _parse(self, text: str) -> float | None:
        text = text.removesuffix(self.suffix()).strip()
        if self._automatic and (not text or text.lower().startswith("auto")):
            return self.minimum()
        try:
            number = float(text.replace(",", "" if self._whole else ".").replace("−", "-"))
        except ValueError:
            return None
        return None if math.isnan(number) else min(max(number, self._lowest), self.maximum())


@dataclass(frozen=True)
class Editor:
    widget: QWidget
    read: Callable[[], Any]
    write: Callable[[Any], None]
    edited: Any  # its signal
    show_automatic: Callable[[Any], None] = lambda _: None


def make_editor(parameter: Parameter) -> Editor:
    if isinstance(parameter, Number):
        whole, automatic = isinstance(parameter, Integer), parameter.default is None
        box = NumberBox(parameter.minimum, parameter.maximum, whole, automatic)
        box.setSuffix(f" {parameter.unit}" if parameter.unit else "")
        return Editor(box, box.number, box.set_number, box.valueChanged, box.show_automatic)
    if isinstance(parameter, Switch) and parameter.default is not None:
        tick = QCheckBox()
        return Editor(tick, tick.isChecked, tick.setChecked, tick.toggled)
    if isinstance(parameter, Choice | Switch):
        menu = QComboBox(minimumContentsLength=7)
        menu.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        choices = parameter.choices if isinstance(parameter, Choice) else ("true", "false")
        menu.addItems(["auto"] * (parameter.default is None) + list(choices))

        def choose(value: Any) -> None:
            match = Qt.MatchFlag.MatchFixedString
            menu.setCurrentIndex(0 if value is None else menu.findText(str(value), match))

        def read() -> str | None:
            return (
                None
                if parameter.default is None and not menu.currentIndex()
                else menu.currentText()
            )

        def show(value: Any) -> None:
            if parameter.default is None:
                menu.setItemText(0, automatic_text(value))

        return Editor(menu, read, choose, menu.currentIndexChanged, show)
    line = QLineEdit(placeholderText="auto" if parameter.default is None else "")

    def write(numbers: Sequence[float] | None) -> None:
        shown = (n * math.inf if abs(n) >= OPEN_END else n for n in numbers or ())
        line.setText(", ".join(f"{number:g}" for number in shown))

    def hint(value: Any) -> None:
        line.setPlaceholderText(automatic_text(value) if parameter.default is None else "")

    return Editor(line, lambda: line.text().strip() or None, write, line.editingFinished, hint)


def label_for(parameter: Parameter, editor: Editor) -> QLabel:
    """It and the editor both get the parameter's tooltip."""
    label = plain_label(f"{parameter.label} {parameter.symbol}".strip())
    restarts = "" if parameter.live else " A change starts the run again."
    tip = f"{parameter.help}{restarts}\n\n{parameter.name}: {parameter.allowed}"
    for widget in (label, editor.widget):
        widget.setToolTip(plain_tip(tip))
    editor.widget.setAccessibleName(parameter.label)
    return label


class ParameterForm(QWidget):
    changed = Signal(object)  # the values that the user changed, by name
    shown = Signal()  # other parameters or values
    refused = Signal(object)  # an InputError

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, Any] = {}
        self.automatic: Settings = {}
        self.parameters: tuple[Parameter, ...] = ()
        self._editors: dict[str, Editor] = {}
        self._form = QFormLayout(fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy(2))
        self._form.setVerticalSpacing(4)
        self.more = text_button("More", "Show every parameter", self._show_rows)
        self.more.setCheckable(True)
        self.reset = text_button("Reset", "Go back to the defaults", self._reset)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(self._form)
        layout.addWidget(row_of(self.more, None, self.reset))
        self._show_rows()

    def editor(self, name: str) -> QWidget:
        return self._editors[name].widget

    def set_parameters(self, parameters: Sequence[Parameter], values: Settings) -> None:
        for editor in self._editors.values():
            editor.widget.blockSignals(True)  # losing the focus would count as an edit
        while self._form.rowCount():
            self._form.removeRow(0)
        self.parameters = tuple(sorted(parameters, key=lambda parameter: parameter.advanced))
        self._editors = {parameter.name: self._add_row(parameter) for parameter in self.parameters}
        self.values, self.automatic = {}, {}
        self.set_values({p.name: values.get(p.name, p.default) for p in parameters})

    def set_values(self, values: Settings) -> None:
        """Show values without reporting them as changes."""
        new = {
            name: value
            for name, value in values.items()
            if name in self._editors and (name not in self.values or self.values[name] != value)
        }
        for name, value in new.items():
            self._write(name, value)
        self.values.update(new)
        if new or not self._editors:
            self._show_rows()

    def show_automatic(self, values: Settings) -> None:
        """What the parameters that are left to "auto" have come to."""
        if values != self.automatic:
            self.automatic = values
            for name, editor in self._editors.items():
                editor.show_automatic(values.get(name))
            self.shown.emit()

    def _add_row(self, parameter: Parameter) -> Editor:
        editor = make_editor(parameter)
        editor.edited.connect(lambda *_: self.edit(parameter, editor.read()))
        self._form.addRow(label_for(parameter, editor), editor.widget)
        return editor

    def _write(self, name: str, value: Any) -> None:
        with QSignalBlocker(self._editors[name].widget):
            self._editors[name].write(value)

    def edit(self, parameter: Parameter, value: Any) -> None:
        try:
            self._report({parameter.name: parameter.check(value)})
        except InputError as refusal:
            self._write(parameter.name, self.values[parameter.name])
            self.refused.emit(refusal)

    def _reset(self) -> None:
        self._report({parameter.name: parameter.default for parameter in self.parameters})

    def _report(self, values: Settings) -> None:
        if changes := {name: value for name, value in values.items() if self.values[name] != value}:
            self.set_values(changes)
            self.changed.emit(changes)

    def _show_rows(self) -> None:
        """A folded parameter still shows while it is not at its default."""
        for row, parameter in enumerate(self.parameters):
            is_default = self.values[parameter.name] == parameter.default
            is_folded = parameter.advanced and is_default and not self.more.isChecked()
            self._form.setRowVisible(row, parameter.applies(self.values) and not is_folded)
        self.more.setVisible(any(parameter.advanced for parameter in self.parameters))
        self.reset.setEnabled(any(self.values[p.name] != p.default for p in self.parameters))
        self.shown.emit()
