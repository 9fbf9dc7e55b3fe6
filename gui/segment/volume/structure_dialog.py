"""Choosing among structures that overlap, with what each would keep."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QDialog,
    QHeaderView,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from core.formats.structures import OverlapChoiceNeeded, Structure, select, voxels_kept
from gui.running.jobs import Jobs
from gui.widgets.controls import dialog_buttons, flat_list, plain_label, row_of, text_button

_NAME, _KEPT, _UNDER = range(3)
_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class StructureDialog(QDialog):
    def __init__(self, parent: QWidget, jobs: Jobs, structures: Sequence[Structure]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose the structures to open")
        self._jobs = jobs
        self._structures = {one.number: one for one in structures}
        self.list = flat_list("Structure", "Keeps", "Covered by")
        for one in select(structures, "all")[::-1]:
            row = QTreeWidgetItem(self.list, [str(one)])
            row.setData(_NAME, Qt.ItemDataRole.UserRole, one.number)
            row.setCheckState(_NAME, _TICKED)
            if one.colour:
                row.setData(_NAME, Qt.ItemDataRole.DecorationRole, QColor(one.colour))
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.itemChanged.connect(self._recount)
        self.up = text_button("Move up", "Lay it over the one above", lambda: self._move(-1))
        self.down = text_button("Move down", "Lay it under the one below", lambda: self._move(1))
        self.all = text_button("All", "Tick all", lambda: self._tick(_TICKED))
        self.none = text_button("None", "Tick none", lambda: self._tick(_UNTICKED))
        self.problem = plain_label(wrap=True)
        buttons, self.open_button = dialog_buttons(self, "Open")
        self.finished.connect(lambda: jobs.cancel(self))
        heading = (
            "Some of these structures overlap, and a voxel has only one label. "
            "Tick those to open. The one higher in the list takes the voxels that they share."
        )
        tools = row_of(self.all, self.none, None, self.up, self.down)
        layout = QVBoxLayout(self)
        for widget in (plain_label(heading, wrap=True), self.list, tools, self.problem, buttons):
            layout.addWidget(widget)
        self.resize(560, 420)
        self._recount()

    def chosen(self) -> list[int]:
        """From the bottom to the top, as `read_mask` takes them."""
        return [n for n, row in self._rows().items() if row.checkState(_NAME) == _TICKED][::-1]

    def _rows(self) -> dict[int, QTreeWidgetItem]:
        rows = self.list.findItems("", Qt.MatchFlag.MatchContains)
        return {row.data(_NAME, Qt.ItemDataRole.UserRole): row for row in rows}

    def _tick(self, state: Qt.CheckState) -> None:
        with QSignalBlocker(self.list):
            for row in self._rows().values():
                row.setCheckState(_NAME, state)
        self._recount()

    def _move(self, step: int) -> None:
        at = self.list.currentIndex().row()
        if at >= 0 and 0 <= at + step < self.list.topLevelItemCount():
            row = self.list.takeTopLevelItem(at)
            assert row is not None
            self.list.insertTopLevelItem(at + step, row)
            self.list.setCurrentItem(row)
            self._recount()

    def _recount(self) -> None:
        chosen = [self._structures[number] for number in self.chosen()]
        self.open_button.setEnabled(False)
        self._jobs.latest(self, "", lambda _: voxels_kept(chosen), self._show)

    def _show(self, kept: dict[int, tuple[int, list[int]]]) -> None:
        with QSignalBlocker(self.list):
            for number, row in self._rows().items():
                count, above = kept.get(number, (0, []))
                share = _percent(count, self._structures[number].size)
                row.setText(_KEPT, share if number in kept else "")
                row.setText(_UNDER, ", ".join(str(self._structures[n]) for n in above[:6]))
        hidden = [str(self._structures[n]) for n, (count, _) in kept.items() if not count]
        problem = f"Nothing would be left of {', '.join(hidden[:6])}. Move it up, or untick it."
        self.problem.setText(problem if hidden else "")
        self.open_button.setEnabled(bool(kept) and not hidden)


def ask_structures(parent: QWidget, jobs: Jobs, question: OverlapChoiceNeeded) -> list[int] | None:
    dialog = StructureDialog(parent, jobs, question.structures)
    chosen = dialog.chosen() if dialog.exec() else None
    dialog.deleteLater()
    return None if chosen is None else [*question.empty, *chosen]


def _percent(part: int, whole: int) -> str:
    """Only nothing is 0%, and only all is 100%."""
    percent = round(100 * part / whole)
    return f"{percent if part in (0, whole) else min(max(percent, 1), 99)}%"
