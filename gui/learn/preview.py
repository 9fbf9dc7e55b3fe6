"""A look at a table's file, in which the way that it is read can be corrected."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QDialog, QSpinBox, QVBoxLayout

from core.errors import InputError, Progress
from core.formats.tables.reading import ParsedTable, read_table
from core.learning.columns import is_number
from core.learning.task import Task
from gui.shell.host import Host
from gui.widgets.controls import dialog_buttons, narrow_combo, plain_label, row_of
from gui.widgets.tables import FrameView

_OPTIONS: dict[str, dict[str, str]] = {
    "sheet": {},
    "encoding": {name: name for name in ("utf-8", "utf-16", "cp1252", "cp1250", "shift_jis")},
    "delimiter": {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|"},
    "decimal": {"point": ".", "comma": ","},
}
_AUTOMATIC, _NO_HEADER = -1, 0


class HeaderBox(QSpinBox):
    """Rows count from 1 here, as in a spreadsheet."""

    def textFromValue(self, value: int) -> str:
        return {_AUTOMATIC: "auto", _NO_HEADER: "none"}.get(value, str(value))

    def valueFromText(self, text: str) -> int:
        return int(text) if text.isdecimal() else self.value()


class PreviewDialog(QDialog):
    def __init__(self, host: Host, path: Path, choices: dict[str, Any]) -> None:
        super().__init__(host.window())
        self.setWindowTitle(f"How {path.name} is read")
        self._host, self._path = host, path
        self.choices = dict(choices)
        self.found: tuple[ParsedTable, Task]
        self.menus = {name: self._make_menu(name, options) for name, options in _OPTIONS.items()}
        self.header = HeaderBox(minimum=_AUTOMATIC, maximum=100)
        self.header.setKeyboardTracking(False)
        header = choices.get("header", "auto")
        self.header.setValue(
            _AUTOMATIC if header == "auto" else 0 if header is None else header + 1
        )
        self.header.valueChanged.connect(self._choose_header)
        self.table, self.message = FrameView(), plain_label(wrap=True)
        self.table.horizontalHeader().sectionClicked.connect(self._switch_type)
        buttons, self.open_button = dialog_buttons(self, "Open")
        fields = {"Header row": self.header} | {k.title(): v for k, v in self.menus.items()}
        layout = QVBoxLayout(self)
        layout.addWidget(row_of(*(w for k, v in fields.items() for w in (plain_label(k), v))))
        layout.addWidget(
            plain_label("Click a column's title to switch it between number and text.")
        )
        for widget in (self.table, self.message, buttons):
            layout.addWidget(widget)
        self.resize(860, 480)
        self.finished.connect(lambda: host.jobs.cancel(self))
        self._read()

    def _make_menu(self, name: str, options: dict[str, str]) -> QComboBox:
        menu = narrow_combo(f"The {name} option")
        for text, value in {"auto": None, **options}.items():
            menu.addItem(text, value)
        menu.setCurrentIndex(max(menu.findData(self.choices.get(name)), 0))
        menu.activated.connect(lambda: self._choose(**{name: menu.currentData()}, types={}))
        return menu

    def _choose(self, **changes: Any) -> None:
        self.choices |= changes
        self._read()

    def _choose_header(self, row: int) -> None:
        self._choose(header={_AUTOMATIC: "auto", _NO_HEADER: None}.get(row, row - 1), types={})

    def _switch_type(self, at: int) -> None:
        column = self.found[0].table.iloc[:, at]
        kind = "text" if is_number(column.dtype) else "number"
        self._choose(types=self.choices.get("types", {}) | {column.name: kind})

    def _read(self) -> None:
        path, choices = self._path, dict(self.choices)

        def read(progress: Progress) -> tuple[ParsedTable, Task]:
            reading = read_table(path, **choices, progress=progress)
            return reading, Task.from_table(reading.table, path.name)

        def fail(error: Exception) -> None:
            if not isinstance(error, InputError):
                self._host.report(error)
            else:
                self.table.show_table(None)
                self.message.setText(str(error))

        self.open_button.setEnabled(False)
        self._host.jobs.latest(self, "Reading", read, self._show, fail)

    def _show(self, found: tuple[ParsedTable, Task]) -> None:
        self.found, reading, sheets = found, found[0], self.menus["sheet"]
        head = reading.table.head(200)
        titles = [f"{n} ({'number' if is_number(c.dtype) else 'text'})" for n, c in head.items()]
        self.table.show_table(head.set_axis(titles, axis=1))
        with QSignalBlocker(sheets):
            sheets.clear()
            for name in reading.sheets:
                sheets.addItem(name, name)
            sheets.setCurrentIndex(sheets.findData(reading.sheet))
        sheets.setEnabled(len(reading.sheets) > 1)
        for name in ("encoding", "delimiter"):
            self.menus[name].setEnabled(not reading.sheets)
        size = f"{len(reading.table):,} rows and {head.shape[1]:,} columns."
        self.message.setText(" ".join([size, *reading.notes, *reading.ambiguities.values()]))
        # The sheet in view is plainly a choice. A decimal mark must be said.
        self.open_button.setEnabled("decimal" not in reading.ambiguities)
