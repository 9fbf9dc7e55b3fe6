"""The objects as rows that can be edited."""

from bisect import bisect_left
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QColor, QFont

from core.document.document import Change
from core.errors import InputError
from gui.widgets.controls import plain_tip

if TYPE_CHECKING:
    from gui.segment.objects.editing import Editing

Role, Flag = Qt.ItemDataRole, Qt.ItemFlag
COLOUR, NAME, CLASS, VISIBLE, LOCKED = range(5)
_TITLES = ("", "Name", "Class", "Show", "Lock")
_SWITCHES = {VISIBLE: "visible", LOCKED: "locked"}
_ROOT = QModelIndex()


class ObjectRows(QAbstractTableModel):
    def __init__(self, editing: "Editing") -> None:
        super().__init__(editing.workspace)
        self._editing, self._session = editing, editing.session
        self.labels: list[int] = []

    def refill(self) -> None:
        self.beginResetModel()
        self.labels = sorted(self._session.document.objects)
        self.endResetModel()

    def note_edit(self, change: Change) -> bool:
        """True if objects have come or gone."""
        after = change.objects_after.items()
        if any((info is None) != (change.objects_before[n] is None) for n, info in after):
            self.refill()
            return True
        if rows := [self.row_of(label) for label in change.objects_after]:
            self.dataChanged.emit(self.index(min(rows), COLOUR), self.index(max(rows), LOCKED))
        return False

    def row_of(self, label: int) -> int:
        return bisect_left(self.labels, label)

    def change(self, labels: list[int], title: str, **facts: Any) -> None:
        """A label's name and colour are those of the table, and so change in every case."""
        session, document = self._session, self._session.document
        table, looks = document.table, facts.keys() & {"name", "colour"}
        listed = [label for label in labels if looks and label in table.labels]
        try:
            if number := not listed and table.number_of(facts.get("name", "")):
                session.set_table(table, assigned=dict.fromkeys(labels, number))
                return
            for label in listed:
                table = table.with_changed(label, **facts)
        except InputError as refusal:
            session.refused.emit(refusal)
            return
        document.edit(title, objects={n: replace(document.objects[n], **facts) for n in labels})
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
        is_title = role == Role.DisplayRole and side == Qt.Orientation.Horizontal
        return _TITLES[section] if is_title else None

    def flags(self, index: Any) -> Qt.ItemFlag:
        flags = Flag.ItemIsEnabled | Flag.ItemIsSelectable
        if index.column() in _SWITCHES:
            return flags | Flag.ItemIsUserCheckable
        return flags | Flag.ItemIsEditable if index.column() in (NAME, CLASS) else flags

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        info, column = self._session.document.objects.get(self.labels[index.row()]), index.column()
        if info is None:
            return None
        if role in (Role.DisplayRole, Role.EditRole):
            return {NAME: info.name, CLASS: info.category}.get(column)
        if role == Role.DecorationRole and column == COLOUR:
            return QColor(info.colour)
        if role == Role.CheckStateRole and column in _SWITCHES:
            is_on = getattr(info, _SWITCHES[column])
            return Qt.CheckState.Checked if is_on else Qt.CheckState.Unchecked
        if role == Role.FontRole and column == CLASS and info.predicted:
            font = QFont()
            font.setItalic(True)
            return font
        if role == Role.ToolTipRole and column <= CLASS:
            is_guess = column == CLASS and info.predicted
            advice = "A model gave it this class." if is_guess else "Double-click to change it."
            return plain_tip(f"{self.labels[index.row()]}: {info.name}. {advice}")
        return None

    def setData(self, index: Any, value: Any, role: int = Role.EditRole) -> bool:
        row, column = index.row(), index.column()
        if column in _SWITCHES:
            is_on = Qt.CheckState(value) == Qt.CheckState.Checked
            title = {VISIBLE: ("Hide", "Show"), LOCKED: ("Unlock", "Lock")}[column][is_on]
            self.change(self.with_selection(row), title, **{_SWITCHES[column]: is_on})
        elif column == CLASS:
            self._editing.set_class(self.with_selection(row), value)
        elif value.strip():
            self.change([self.labels[row]], "Rename", name=value.strip())
        return True
