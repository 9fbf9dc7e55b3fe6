"""The labels and the objects as rows that can be edited. A label and its object share one."""

from bisect import bisect_left
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QFont

from core.document.document import Change
from core.errors import InputError
from core.measurement.sizes import size_text
from gui.segment.objects.naming import rename
from gui.widgets import theme
from gui.widgets.controls import plain_tip

if TYPE_CHECKING:
    from gui.segment.objects.editing import Editing

Role, Flag = Qt.ItemDataRole, Qt.ItemFlag
COLOUR, NUMBER, NAME, CLASS, SIZE, LAYER, VISIBLE, LOCKED = range(8)
_TITLES = ("", "#", "Name", "Class", "Size", "Layer", "Show", "Lock")
_ICONS = {LAYER: "layers-outline", VISIBLE: "eye-outline", LOCKED: "lock-outline"}
_SWITCHES = {VISIBLE: "visible", LOCKED: "locked"}
_ROOT = QModelIndex()


class ObjectRows(QAbstractTableModel):
    widened = Signal()  # a row has come into view whose size is longer than any before

    def __init__(self, editing: "Editing") -> None:
        super().__init__(editing.workspace)
        self._editing, self._session = editing, editing.session
        self.labels: list[int] = []
        self._sizes: dict[int, str] = {}  # of the rows that have been in view
        self.longest_size = ""

    def refill(self) -> None:
        self._sizes, self.longest_size = {}, ""
        self._list()

    def note_edit(self, change: Change) -> None:
        for label in change.objects_after if change.deltas else ():
            self._sizes.pop(label, None)
        if self._listed() != self.labels:
            self._list()
        elif self.labels:
            self.dataChanged.emit(self.index(0, COLOUR), self.index(len(self.labels) - 1, LOCKED))

    def _listed(self) -> list[int]:
        document = self._session.document
        return sorted(document.objects.keys() | document.table.labels.keys())

    def _list(self) -> None:
        self.beginResetModel()
        self.labels = self._listed()
        self.endResetModel()

    def _size(self, label: int) -> str:
        if label not in self._sizes:
            text = self._sizes[label] = size_text(self._session.document, label)
            if len(text) > len(self.longest_size):
                self.longest_size = text
                self.widened.emit()
        return self._sizes[label]

    def row_of(self, label: int) -> int:
        return bisect_left(self.labels, label)

    def change(self, labels: list[int], title: str, **facts: Any) -> None:
        """A label's colour is that of the table, and so changes in every case."""
        session, document = self._session, self._session.document
        session.settle()
        table = document.table
        listed = [label for label in labels if "colour" in facts and label in table.labels]
        for label in listed:
            table = table.with_changed(label, **facts)
        own = document.objects.keys() & set(labels)
        document.edit(title, objects={n: replace(document.objects[n], **facts) for n in own})
        if listed:
            session.set_table(table)

    def with_selection(self, row: int) -> list[int]:
        """A change to one of the selected objects is a change to them all."""
        label, selected = self.labels[row], self._session.selected
        return sorted(selected) if label in selected else [label]

    def rowCount(self, parent: Any = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.labels)

    def columnCount(self, parent: Any = _ROOT) -> int:
        return 0 if parent.isValid() else len(_TITLES)

    def headerData(self, section: int, side: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if side != Qt.Orientation.Horizontal:
            return None
        if section in _ICONS and role == Role.DecorationRole:
            return theme.icon(_ICONS[section])
        return (
            _TITLES[section]
            if role == (Role.ToolTipRole if section in _ICONS else Role.DisplayRole)
            else None
        )

    def flags(self, index: Any) -> Qt.ItemFlag:
        document, label, column = self._session.document, self.labels[index.row()], index.column()
        flags, is_object = Flag.ItemIsEnabled | Flag.ItemIsSelectable, label in document.objects
        if column in _SWITCHES and is_object:
            return flags | Flag.ItemIsUserCheckable
        is_editable = {NUMBER: label in document.table.labels, NAME: True, CLASS: is_object}
        return flags | Flag.ItemIsEditable if is_editable.get(column) else flags

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        document, label, column = self._session.document, self.labels[index.row()], index.column()
        info = document.objects.get(label)
        looks = info or document.table.labels.get(label)
        if looks is None:
            return None
        if role in (Role.DisplayRole, Role.EditRole):
            if info and column == SIZE:
                return self._size(label)
            texts = {CLASS: info.category, LAYER: str(info.layer + 1)} if info else {}
            return (texts | {NUMBER: str(label), NAME: looks.name}).get(column)
        if role == Role.DecorationRole and column == COLOUR:
            return QColor(looks.colour)
        if role == Role.TextAlignmentRole and column in (NUMBER, SIZE):
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Role.CheckStateRole and column in _SWITCHES and info:
            is_on = getattr(info, _SWITCHES[column])
            return Qt.CheckState.Checked if is_on else Qt.CheckState.Unchecked
        is_guess = column == CLASS and info is not None and info.predicted
        if role == Role.FontRole and is_guess:
            font = QFont()
            font.setItalic(True)
            return font
        if role == Role.ToolTipRole and column <= SIZE:
            advice = "Double-click to change it" + " in every case" * (
                label in document.table.labels
            )
            advice = "A model gave it this class" if is_guess else advice
            advice = "Double-click to go to it" if column == SIZE else advice
            facts = filter(
                None, [looks.name, *([info.category, f"layer {info.layer + 1}"] if info else [])]
            )
            return plain_tip(f"{label}: {', '.join(facts)}. {advice}.")
        return None

    def setData(self, index: Any, value: Any, role: int = Role.EditRole) -> bool:
        row, column = index.row(), index.column()
        label, host = self.labels[row], self._editing.workspace
        if column in _SWITCHES:
            is_on = Qt.CheckState(value) == Qt.CheckState.Checked
            title = {VISIBLE: ("Hide", "Show"), LOCKED: ("Unlock", "Lock")}[column][is_on]
            self.change(self.with_selection(row), title, **{_SWITCHES[column]: is_on})
        elif column == CLASS:
            self._editing.set_class(self.with_selection(row), value)
        elif column == NUMBER:  # later, because the list is refilled, and its editor is still open
            QTimer.singleShot(0, self, lambda: self._renumber(label, value.strip()))
        elif value.strip():
            QTimer.singleShot(0, self, lambda: rename(host, label, " ".join(value.split())))
        return True

    def _renumber(self, label: int, text: str) -> None:
        try:
            if not text.isdecimal():
                raise InputError(f"A label's number is a whole number, not {text!r:.20}.")
            self._session.set_table(self._session.document.table.renumbered(label, int(text)))
        except InputError as refusal:
            self._session.refused.emit(refusal)
