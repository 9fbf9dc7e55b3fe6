"""The list of objects, in step with the selection on the canvas."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np
from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QAbstractItemView,
    QColorDialog,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from core.document.document import Change
from gui.segment.canvas import Canvas
from gui.segment.objects.editing import Editing
from gui.segment.objects.listing import CLASS, COLOUR, LOCKED, NAME, VISIBLE, ObjectRows
from gui.segment.session import SegmentSession
from gui.shell.host import Host
from gui.widgets.controls import action_button, faint_label, plain_tip, row_of


def select_rows(view: QTableView, rows: Iterable[int]) -> None:
    model, chosen, rows = view.model(), QItemSelection(), sorted(rows)
    for _, pairs in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
        run = [row for _, row in pairs]
        chosen.select(model.index(run[0], 0), model.index(run[-1], model.columnCount() - 1))
    view.selectionModel().select(chosen, QItemSelectionModel.SelectionFlag.ClearAndSelect)
    if len(rows) == 1:
        view.scrollTo(model.index(rows[0], max(view.columnAt(0), 0)))


def selected_rows(view: QTableView) -> list[int]:
    spans: Any = view.selectionModel().selection()
    return [row for span in spans for row in range(span.top(), span.bottom() + 1)]


def reveal(session: SegmentSession, canvas: Canvas, labels: list[int]) -> None:
    """Select some objects, and bring a lone one into view."""
    session.select(labels)
    if len(labels) == 1 and (info := session.document.objects.get(labels[0])):
        middle = np.array([(span.start + span.stop - 1) / 2 for span in info.region])
        canvas.go_to(middle, reveal=True)


class ObjectsPanel(QWidget):
    def __init__(
        self, host: Host, session: SegmentSession, canvas: Canvas, editing: Editing
    ) -> None:
        super().__init__()
        self._host, self._session, self._canvas, self._editing = host, session, canvas, editing
        self._is_following = False
        self.rows = ObjectRows(editing)
        self.list = self._make_list()
        self.empty = faint_label("Objects that you accept are listed here.")
        self.classes = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.classes.setToolTip(plain_tip("Choose or type a class for the selected objects."))
        self.classes.textActivated.connect(self._set_class)
        self.class_name = QLineEdit()
        self.classes.setLineEdit(self.class_name)
        self.class_name.setPlaceholderText("Class of the selection")
        self.class_name.returnPressed.connect(lambda: self._set_class(self.class_name.text()))
        editing.distance.setMaximumWidth(66)
        # The commands on pieces are only in the menu, or this row would widen the panel.
        shown = [action for text, action in editing.actions.items() if "piece" not in text]
        buttons = row_of(*map(action_button, shown), None, editing.distance)
        buttons.layout().setSpacing(2)  # type: ignore[union-attr]
        self._controls = [self.list, self.classes, buttons]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.setSpacing(4)
        for widget in (self.empty, *self._controls):
            layout.addWidget(widget, widget in (self.empty, self.list))
        host.add_panel("Objects", self, "lower left", icon="shape-outline")
        host.set_panel_empty("Objects", True)
        self._session.document_changed.connect(self._show_document)
        self._session.edited.connect(self._show_edit)
        self._session.selection_changed.connect(self._follow_selection)

    def _make_list(self) -> QTableView:
        view = QTableView(showGrid=False, wordWrap=False)
        view.setTabKeyNavigation(False)
        view.setModel(self.rows)
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        triggers = QAbstractItemView.EditTrigger
        view.setEditTriggers(triggers.DoubleClicked | triggers.EditKeyPressed)
        view.verticalHeader().hide()
        view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 7)
        header = view.horizontalHeader()
        header.setMinimumSectionSize(20)
        header.setHighlightSections(False)
        switch_width = view.fontMetrics().horizontalAdvance("Show") + 10
        for column, width in ((COLOUR, 24), (VISIBLE, switch_width), (LOCKED, switch_width - 4)):
            header.resizeSection(column, width)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        view.selectionModel().selectionChanged.connect(self._lead_selection)
        view.doubleClicked.connect(self._ask_colour)
        return view

    def _show_document(self) -> None:
        self.rows.refill()
        self._follow_selection()

    def _show_edit(self, change: Change) -> None:
        if self.rows.note_edit(change) or change.region is None:
            self._follow_selection()

    def _lead_selection(self) -> None:
        if not self._is_following:
            reveal(
                self._session,
                self._canvas,
                [self.rows.labels[row] for row in selected_rows(self.list)],
            )

    def _follow_selection(self) -> None:
        objects = self._session.document.objects
        selected = self._session.selected & objects.keys()
        self.empty.setVisible(not objects)
        self._host.set_panel_empty("Objects", not objects)
        for widget in self._controls:
            widget.setVisible(bool(objects))
        rows = set(map(self.rows.row_of, selected))
        if rows != set(selected_rows(self.list)):
            self._is_following = True
            select_rows(self.list, rows)
            self._is_following = False
        self.classes.setEnabled(bool(selected))
        names = {info.category for info in objects.values()} | set(
            self._session.document.table.classes
        )
        # The names get all the room until there are classes.
        widths = [self.fontMetrics().horizontalAdvance(name) for name in ("Class", *names)]
        self.list.setColumnHidden(CLASS, not any(info.category for info in objects.values()))
        self.list.setColumnWidth(CLASS, min(max(widths) + 12, 70))
        self.classes.clear()
        self.classes.addItems(sorted(names - {""}))
        self.classes.setCurrentIndex(-1)
        own = {objects[label].category for label in selected}
        self.classes.setEditText(own.pop() if len(own) == 1 else "")

    def _set_class(self, name: str) -> None:
        self._editing.set_class(self._session.selected, name)
        self._canvas.active.setFocus()

    def _ask_colour(self, index: Any) -> None:
        if index.column() != COLOUR:
            return
        labels = self.rows.with_selection(index.row())
        dialog = QColorDialog(QColor(self._session.document.objects[labels[0]].colour), self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(lambda c: self.rows.change(labels, "Colour", colour=c.name()))
        dialog.open()
