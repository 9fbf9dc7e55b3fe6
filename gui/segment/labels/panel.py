"""The label table as a list that can be edited, and the menus that choose from it."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QAction, QColor, QIcon, QPixmap
from PySide6.QtWidgets import (
    QColorDialog,
    QComboBox,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from core.document.paint_over import AUTOMATIC, EVERYTHING, NOTHING
from core.errors import InputError
from gui.segment.session import SegmentSession
from gui.widgets.controls import (
    action_button,
    flat_list,
    narrow_combo,
    plain_label,
    plain_tip,
    row_of,
)

TITLE = "Labels"
NUMBER, COLOUR, NAME = range(3)
_UNNAMED = "Unnamed objects"
_OVER = {AUTOMATIC: "Automatic", NOTHING: "Nothing", EVERYTHING: "All unlocked"}
_OVER_TIP = (
    "Which objects an outline or the brush may take pixels from. Automatic: the brush takes from "
    "all, and an outline for a label only from the object that it is drawn inside."
)


def _swatch(colour: str) -> QIcon:
    pixmap = QPixmap(12, 12)
    pixmap.fill(QColor(colour))
    return QIcon(pixmap)


class LabelChoosers:
    def __init__(self, session: SegmentSession) -> None:
        self._session = session
        self.active = narrow_combo("The label that outlines and the brush go to (keys 0 to 9)")
        self.active.setFixedWidth(190)
        self.active.activated.connect(lambda: session.choose_label(self.active.currentData()))
        self.paint_over = narrow_combo(_OVER_TIP)
        self.paint_over.activated.connect(
            lambda: session.set_options(paint_over=self.paint_over.currentData())
        )
        title = plain_label("Paint over")
        self.paint_over_row = row_of(title, self.paint_over, wide=self.paint_over)
        session.labels_changed.connect(self._show)
        session.options_changed.connect(self._show_choices)

    def _show(self) -> None:
        self.active.clear()
        self.paint_over.clear()
        self.active.addItem(f"0  {_UNNAMED}", 0)
        for choice, text in _OVER.items():
            self.paint_over.addItem(text, choice)
        for number, label in self._session.document.table.labels.items():
            for menu in (self.active, self.paint_over):
                menu.addItem(_swatch(label.colour), f"{number}  {label.name}", number)
        self._show_choices()

    def _show_choices(self) -> None:
        pairs: list[tuple[QComboBox, object]] = [
            (self.active, self._session.active_label),
            (self.paint_over, self._session.paint_over),
        ]
        for menu, choice in pairs:
            menu.setCurrentIndex(menu.findData(choice))


class LabelsPanel(QWidget):
    def __init__(
        self, session: SegmentSession, actions: Sequence[QAction | None], below: QWidget
    ) -> None:
        super().__init__()
        self._session = session
        self.items: dict[int, QTreeWidgetItem] = {}
        self.tree = flat_list("No.", "", "Name")
        self.tree.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.tree.setMinimumHeight(70)
        self.tree.header().setMinimumSectionSize(20)
        self.tree.header().resizeSection(NUMBER, self.fontMetrics().horizontalAdvance("00000") + 8)
        self.tree.header().resizeSection(COLOUR, 24)
        self.tree.header().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.tree.currentItemChanged.connect(
            lambda item: session.choose_label(self._number_of(item)) if item else None
        )
        self.tree.itemDoubleClicked.connect(self._edit)
        self.tree.itemChanged.connect(self._take_text)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.setSpacing(4)
        layout.addWidget(self.tree, 1)
        layout.addWidget(row_of(*(action_button(action) if action else None for action in actions)))
        layout.addWidget(below)
        session.labels_changed.connect(self._show)

    def rename(self, number: int) -> None:
        self._edit(self.items[number], NAME)

    def _number_of(self, item: QTreeWidgetItem) -> int:
        return item.data(COLOUR, Qt.ItemDataRole.UserRole)

    def _show(self) -> None:
        labels = self._session.document.table.labels
        with QSignalBlocker(self.tree):
            if list(self.items) != [0, *labels]:
                self.tree.clear()
                self.items = {number: QTreeWidgetItem(self.tree) for number in (0, *labels)}
            for number, item in self.items.items():
                item.setData(COLOUR, Qt.ItemDataRole.UserRole, number)
                item.setText(NUMBER, str(number))
                item.setText(NAME, labels[number].name if number else _UNNAMED)
                tip = "Each outline becomes an object of its own, to count or measure."
                if number:
                    item.setIcon(COLOUR, _swatch(labels[number].colour))
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                    tip = "Double-click the number, colour or name to change it in every case."
                item.setToolTip(NAME, plain_tip(tip))
            self.tree.setCurrentItem(self.items[self._session.active_label])

    def _edit(self, item: QTreeWidgetItem, column: int) -> None:
        session, number = self._session, self._number_of(item)

        def recolour(colour: QColor) -> None:
            if number in (table := session.document.table).labels:
                session.set_table(table.with_changed(number, colour=colour.name()))

        if number and column != COLOUR:
            self.tree.editItem(item, column)
        elif number:
            dialog = QColorDialog(QColor(session.document.table.colours[number]), self)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.colorSelected.connect(recolour)
            dialog.open()

    def _take_text(self, item: QTreeWidgetItem, column: int) -> None:
        session, number, text = self._session, self._number_of(item), item.text(column).strip()

        def apply() -> None:
            table = session.document.table
            try:
                if column == NAME:
                    session.set_table(table.with_changed(number, name=" ".join(text.split())))
                elif not text.isdecimal():
                    raise InputError(f"A label's number is a whole number, not {text!r:.20}.")
                else:
                    session.set_table(table.renumbered(number, int(text)))
            except InputError as refusal:
                session.refused.emit(refusal)
            self._show()

        # A new number rebuilds the list, which must not happen within its own signal.
        apply() if column == NAME else QTimer.singleShot(0, self, apply)
