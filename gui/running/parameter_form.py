"""A form made from parameter declarations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QEvent, QSignalBlocker, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QValidator, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QGridLayout,
    QLineEdit,
    QSizePolicy,
    QSlider,
    QStyle,
    QVBoxLayout,
    QWidget,
)

from core.errors import InputError
from core.solving.equation import number_text
from core.solving.parameters import (
    OPEN_END,
    Choice,
    Integer,
    Number,
    Parameter,
    Settings,
    Switch,
    plain_words,
)
from gui.widgets.controls import plain_label, plain_tip, row_of, text_button

_REST_MILLISECONDS = 150
_HANDLE = 12  # a slider's, as the style sheet has it


def automatic_text(value: Any, unit: str = "") -> str:
    if value is None:
        return "auto"
    if isinstance(value, tuple):
        value = ", ".join(f"{number:.2f}" for number in value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        value = number_text(value) + unit
    return f"auto: {plain_words(value)}"


class NumberBox(QDoubleSpinBox):
    """A spinbox for numbers of any size. Its steps follow the value, and it takes "1e-3"."""

    def __init__(
        self, minimum: float, maximum: float, whole: bool = False, automatic: bool = False
    ) -> None:
        super().__init__()
        self._whole, self._lowest, self._automatic = whole, minimum, automatic
        self.came_to: float | None = None
        self.setDecimals(0 if whole else 15)
        self.setKeyboardTracking(False)  # or half-typed values would reach the solver
        self.setRange(minimum - max(1, abs(minimum)) * automatic, maximum)
        self.setSpecialValueText("auto" if automatic else "")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # the wheel must not take the keyboard

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Until the box is clicked, the wheel scrolls the panel."""
        super().wheelEvent(event) if self.hasFocus() else event.ignore()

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
        self.came_to = value if isinstance(value, int | float) else None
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
        if value is None and self.came_to is not None:
            value = float(f"{self.came_to:.2g}")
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


class _Menu(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the wheel scrolls the panel


class NumberSlider(QSlider):
    """Works a spinbox, which shows each stop at once but reports it only when the hand rests."""

    def __init__(self, box: NumberBox, stops: Sequence[float]) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMaximum(len(stops) - 1)
        self._box, self._stops = box, stops
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys are the spinbox's
        self._rest = QTimer(self, singleShot=True, interval=_REST_MILLISECONDS)
        self._rest.timeout.connect(lambda: box.valueChanged.emit(box.value()))
        box.valueChanged.connect(self.follow)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.setSliderDown(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place, span = round(event.position().x()) - _HANDLE // 2, self.width() - _HANDLE
        stop = QStyle.sliderValueFromPosition(0, self.maximum(), place, span)
        if self.isSliderDown() and self._stops[stop] != self._box.number():
            self.setValue(stop)
            self._box.set_number(self._stops[stop])
            self._rest.start()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)
        if self._rest.isActive():
            self._rest.stop()
            self._box.valueChanged.emit(self._box.value())

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def follow(self) -> None:
        """On auto the handle is grey, and stands at what that has come to."""
        is_automatic = self._box.number() is None
        value = (self._box.came_to if is_automatic else self._box.number()) or 0
        self.setValue(min(range(len(self._stops)), key=lambda at: abs(self._stops[at] - value)))
        if is_automatic != self.property("automatic"):
            self.setProperty("automatic", is_automatic)
            self.style().polish(self)
            self.update()


@dataclass(frozen=True)
class Editor:
    widget: QWidget
    read: Callable[[], Any]
    write: Callable[[Any], None]
    edited: Any  # its signal
    show_automatic: Callable[[Any], None] = lambda _: None


def _make_editor(parameter: Parameter) -> Editor:
    if isinstance(parameter, Number):
        whole, automatic = isinstance(parameter, Integer), parameter.default is None
        box = NumberBox(parameter.minimum, parameter.maximum, whole, automatic)
        box.setSuffix(f" {parameter.unit}" if parameter.unit else "")
        return Editor(box, box.number, box.set_number, box.valueChanged, box.show_automatic)
    if isinstance(parameter, Switch) and parameter.default is not None:
        tick = QCheckBox(parameter.label)
        return Editor(tick, tick.isChecked, tick.setChecked, tick.toggled)
    if isinstance(parameter, Choice | Switch):
        menu = _Menu()
        choices = parameter.choices if isinstance(parameter, Choice) else (True, False)
        for choice in (None,) * (parameter.default is None) + choices:
            menu.addItem(plain_words(choice), choice)

        def choose(value: Any) -> None:
            menu.setCurrentIndex(0 if value is None else menu.findData(value))

        def show(value: Any) -> None:
            if parameter.default is None:
                menu.setItemText(0, automatic_text(value))

        return Editor(menu, menu.currentData, choose, menu.currentIndexChanged, show)
    line = QLineEdit(placeholderText="auto" if parameter.default is None else "")

    def write(numbers: Sequence[float] | None) -> None:
        shown = (n * math.inf if abs(n) >= OPEN_END else n for n in numbers or ())
        line.setText(", ".join(f"{number:g}" for number in shown))

    def hint(value: Any) -> None:
        line.setPlaceholderText(automatic_text(value) if parameter.default is None else "")

    return Editor(line, lambda: line.text().strip() or None, write, line.editingFinished, hint)


class ParameterRow(QWidget):
    """A label and an editor. A number's slider lies under the label, where it costs no width."""

    def __init__(self, parameter: Parameter, edit: Callable[[Parameter, Any], None]) -> None:
        super().__init__()
        editor = self.editor = _make_editor(parameter)
        field = self.widget = editor.widget
        editor.edited.connect(lambda *_: edit(parameter, editor.read()))
        field.setAccessibleName(parameter.label)
        notes = " A change starts the run again." * (not parameter.live)
        self.slider: NumberSlider | None = None
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(0)
        layout.setColumnStretch(0, 1)
        if isinstance(field, QCheckBox):
            layout.addWidget(field)
        else:
            label = plain_label(f"{parameter.label} {parameter.symbol}".strip())
            layout.addWidget(label, 0, 0, 1 if isinstance(parameter, Number) else 2, 1)
            layout.addWidget(field, 0, 1, 2, 1)
        if isinstance(parameter, Number) and isinstance(field, NumberBox):
            self.slider = NumberSlider(field, parameter.stops)
            self.slider.setAccessibleName(parameter.label)
            layout.addWidget(self.slider, 1, 0)
            notes += " Delete the number to go back to auto." * (parameter.default is None)
        tip = f"{parameter.help}{notes}\n\n{parameter.name}: {parameter.allowed}"
        self.setToolTip(plain_tip(tip))
        self._size_field()

    @property
    def is_held(self) -> bool:
        return self.slider is not None and self.slider.isSliderDown()

    def show_value(self, value: Any) -> None:
        """It is not reported as an edit, and a slider that is held keeps its own."""
        if not self.is_held:
            with QSignalBlocker(self.widget):
                self.editor.write(value)
        if self.slider is not None:
            self.slider.follow()

    def show_automatic(self, value: Any) -> None:
        self.editor.show_automatic(value)
        if self.slider is not None:
            self.slider.follow()

    def discard(self) -> None:
        self.widget.blockSignals(True)  # losing the focus would count as an edit
        self.hide()
        self.deleteLater()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self._size_field()

    def _size_field(self) -> None:
        """All have one width, unless a menu has a longer entry."""
        if self.slider is not None:
            self.slider.setMinimumWidth(7 * self.fontInfo().pixelSize())
        if not isinstance(self.widget, QCheckBox):
            texts = ["auto: 0.000123"]
            if isinstance(self.widget, QComboBox):
                texts += map(self.widget.itemText, range(self.widget.count()))
            self.widget.setFixedWidth(max(map(self.fontMetrics().horizontalAdvance, texts)) + 28)


class ParameterForm(QWidget):
    changed = Signal(object)  # the values that the user changed, by name
    shown = Signal()  # other parameters or values
    refused = Signal(object)  # an InputError

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, Any] = {}
        self.automatic: Settings = {}
        self.parameters: tuple[Parameter, ...] = ()
        self.rows: dict[str, ParameterRow] = {}
        self._form = QVBoxLayout()
        self._form.setSpacing(4)
        self.more = text_button("More", "Show every parameter", self._show_rows)
        self.more.setCheckable(True)
        self.reset = text_button("Reset", "Go back to the defaults", self._reset)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(self._form)
        layout.addWidget(row_of(self.more, None, self.reset))
        self._show_rows()

    def editor(self, name: str) -> QWidget:
        return self.rows[name].widget

    def set_parameters(self, parameters: Sequence[Parameter], values: Settings) -> None:
        ordered = tuple(sorted(parameters, key=lambda parameter: parameter.advanced))
        if ordered != self.parameters:
            for row in self.rows.values():
                row.discard()
            self.parameters = ordered
            self.rows = {each.name: ParameterRow(each, self.edit) for each in ordered}
            for row in self.rows.values():
                self._form.addWidget(row)
        self.values = {}
        self.set_values({p.name: values.get(p.name, p.default) for p in parameters})
        self.show_automatic({})

    def set_values(self, values: Settings) -> None:
        """Show values without reporting them as changes."""
        new = {
            name: value
            for name, value in values.items()
            if name in self.rows and (name not in self.values or self.values[name] != value)
        }
        for name, value in new.items():
            self.rows[name].show_value(value)
        self.values.update(new)
        if new or not self.rows:
            self._show_rows()

    def show_automatic(self, values: Settings) -> None:
        """What the parameters that are left to "auto" have come to."""
        if values != self.automatic:
            self.automatic = values
            for name, row in self.rows.items():
                row.show_automatic(values.get(name))
            self.shown.emit()

    def edit(self, parameter: Parameter, value: Any) -> None:
        try:
            self._report({parameter.name: parameter.check(value)})
        except InputError as refusal:
            self.rows[parameter.name].show_value(self.values[parameter.name])
            self.refused.emit(refusal)

    def _reset(self) -> None:
        self._report({parameter.name: parameter.default for parameter in self.parameters})

    def _report(self, values: Settings) -> None:
        if changes := {name: value for name, value in values.items() if self.values[name] != value}:
            self.set_values(changes)
            self.changed.emit(changes)

    def _show_rows(self) -> None:
        """A folded parameter still shows while it is not at its default."""
        for parameter in self.parameters:
            row = self.rows[parameter.name]
            is_default = self.values[parameter.name] == parameter.default
            is_folded = parameter.advanced and is_default and not self.more.isChecked()
            row.setVisible(row.is_held or (parameter.applies(self.values) and not is_folded))
        self.more.setVisible(any(parameter.advanced for parameter in self.parameters))
        self.reset.setEnabled(any(self.values[p.name] != p.default for p in self.parameters))
        self.shown.emit()
