"""The list of a study's cases, with what each is paired with and how far it has come."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QHeaderView, QTreeWidgetItem, QVBoxLayout, QWidget

from core.errors import counted
from core.sessions.study import Study
from core.sessions.study_masks import NUMBERS_TEXT
from core.sessions.study_store import DONE, TO_DO
from gui.widgets.controls import OneLine, action_button, flat_list, plain_tip, row_of

TITLE, STATUS, CERTAINTY = range(3)
_NAME = Qt.ItemDataRole.UserRole
_NUMBERS_TIP = (
    "What the numbers in the masks stand for. With classes, 2 is the same kind of thing in every "
    "case. With counted objects, it is only the second one."
)


class CaseList(QWidget):
    chosen = Signal(str)

    def __init__(
        self, moves: Sequence[QAction], verdicts: Sequence[QAction], pairing: QAction
    ) -> None:
        super().__init__()
        self.items: dict[str, QTreeWidgetItem] = {}
        self._statuses: dict[str, str] = {}
        self._certainties: Mapping[str, float] = {}
        self._pairing = ""
        self.tree = flat_list("Case", "Status", "Certainty")
        self.tree.setTextElideMode(Qt.TextElideMode.ElideLeft)
        header = self.tree.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(TITLE, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(STATUS, self.fontMetrics().horizontalAdvance("To review") + 16)
        self.tree.currentItemChanged.connect(
            lambda item: self.chosen.emit(item.data(TITLE, _NAME)) if item else None
        )
        self.count = OneLine()
        self.numbers = QComboBox()
        self.numbers.setToolTip(plain_tip(_NUMBERS_TIP))
        for numbers, text in NUMBERS_TEXT.items():
            self.numbers.addItem(f"Masks hold {text}", numbers)
        buttons = [*map(action_button, moves), None, *(action_button(a, True) for a in verdicts)]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.setSpacing(4)
        layout.addWidget(self.tree, 1)
        layout.addWidget(self.numbers)
        layout.addWidget(row_of(self.count, action_button(pairing), wide=self.count))
        layout.addWidget(row_of(*buttons))

    def show_study(self, study: Study, statuses: dict[str, str]) -> None:
        self.items, self._statuses, self._certainties = {}, dict(statuses), {}
        for name, case in study.cases.items():
            item = self.items[name] = QTreeWidgetItem([study.titles[name], statuses[name]])
            item.setData(TITLE, _NAME, name)
            mask = f"; mask: {case.mask}" if case.mask else ""
            item.setToolTip(TITLE, plain_tip(" + ".join(case.images) + mask))
        masks = sum(case.mask is not None for case in study.cases.values())
        self._pairing = f", {counted(masks, 'mask')}" if masks else ""
        self.numbers.setVisible(bool(masks))
        self.numbers.setCurrentIndex(self.numbers.findData(study.numbers))
        with QSignalBlocker(self.tree):
            self.tree.clear()
            self.tree.addTopLevelItems(list(self.items.values()))
        self.tree.hideColumn(CERTAINTY)
        self._count()

    def statuses(self) -> dict[str, str]:
        return {name: self._statuses[name] for name in self.items}

    def set_status(self, name: str, status: str) -> None:
        self._statuses[name] = status
        self._show_case(name)
        self._count()

    def set_certainties(self, certainties: Mapping[str, float]) -> None:
        """Of the cases that have a draft. The least certain then comes first."""
        self._certainties = certainties
        for name in self.items:
            self._show_case(name)
        self.tree.setColumnHidden(CERTAINTY, not certainties)
        self.tree.resizeColumnToContents(CERTAINTY)
        if certainties:
            self._put_first(sorted(certainties, key=certainties.__getitem__))

    def _show_case(self, name: str) -> None:
        item, status, share = self.items[name], self._statuses[name], self._certainties.get(name)
        item.setText(STATUS, "Drafted" if share and status == TO_DO else status)
        item.setText(CERTAINTY, "" if share is None else f"{share:.0%}" if share else "none")

    def names(self) -> list[str]:
        """In the order shown."""
        return list(self.items)

    def _put_first(self, names: Sequence[str]) -> None:
        """These cases in this order, and then the others as they were."""
        current = self.tree.currentItem()
        self.items = {name: self.items[name] for name in (*names, *self.items)}
        with QSignalBlocker(self.tree):
            self.tree.invisibleRootItem().takeChildren()
            self.tree.addTopLevelItems(list(self.items.values()))
            if current is not None:
                self.tree.setCurrentItem(current)

    def show_current(self, name: str) -> None:
        if item := self.items.get(name):
            with QSignalBlocker(self.tree):
                self.tree.setCurrentItem(item)

    def _count(self) -> None:
        done = [*self.statuses().values()].count(DONE)
        self.count.setText(f"{done:,} of {len(self.items):,} done{self._pairing}")
