"""The list of labels and objects, in step with the selection on the canvas."""

import re
from collections.abc import Iterable, Set
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QColorDialog,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QSizePolicy,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from core.document.document import Change
from core.formats.structures import STRUCTURE_TYPES
from gui.segment.canvas import Canvas
from gui.segment.labels.choosers import layer_chooser
from gui.segment.labels.commands import LabelCommands
from gui.segment.objects.editing import Editing
from gui.segment.objects.listing import (
    CLASS,
    COLOUR,
    LAYER,
    LOCKED,
    NAME,
    NUMBER,
    SIZE,
    VISIBLE,
    ObjectRows,
)
from gui.segment.session import SegmentSession
from gui.shell.host import Host
from gui.widgets.controls import action_button, faint_label, plain_tip, row_of
from gui.widgets.tables import ignore_selection

TITLE = "Objects"
_ICON_WIDTH = 22
# The other commands are only in the menu, or their row would widen the panel.
_BUTTONS = ("Fill holes", "Smooth", "Grow", "Shrink", "Merge", "Combine…", "Evolve again")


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
    """Select some objects, and pan to a lone one in a picture. A slice or frame stays as it is."""
    session.select(labels)
    if session.image.ndim == 2:
        go_to_selected(session, canvas)


def go_to_selected(session: SegmentSession, canvas: Canvas) -> None:
    if len(session.selected) == 1:
        region = session.document.mask_of(*session.selected).region
        canvas.go_to(np.array([(span.start + span.stop - 1) / 2 for span in region]), reveal=True)


class ObjectsPanel(QWidget):
    def __init__(
        self,
        host: Host,
        session: SegmentSession,
        canvas: Canvas,
        editing: Editing,
        labels: LabelCommands,
    ) -> None:
        super().__init__()
        self._host, self._session, self._canvas, self._editing = host, session, canvas, editing
        self._is_following = False
        self.rows = ObjectRows(editing)
        self.list = self._make_list()
        self.empty = faint_label("Objects that you outline are listed here. + adds a label.")
        self.layer = layer_chooser(session)
        self.classes = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.classes.setToolTip(plain_tip("Choose or type a class for the selected objects."))
        self.classes.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.classes.textActivated.connect(self._set_class)
        self.class_name = QLineEdit()
        self.classes.setLineEdit(self.class_name)
        self.class_name.setPlaceholderText("Class")
        self.class_name.returnPressed.connect(lambda: self._set_class(self.class_name.text()))
        editing.distance.setMaximumWidth(66)
        self.layer.setFixedWidth(self.fontMetrics().horizontalAdvance("New layer") + 36)
        naming = map(action_button, (labels.new, labels.remove, labels.assign))
        choices = row_of(*naming, self.classes, self.layer, wide=self.classes)
        self._buttons = row_of(
            *(action_button(editing.actions[text]) for text in _BUTTONS), None, editing.distance
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.setSpacing(4)
        for widget in (self.empty, self.list, self._buttons, choices):
            layout.addWidget(widget, widget in (self.empty, self.list))
        for row in (choices, self._buttons):
            row.layout().setSpacing(2)  # type: ignore[union-attr]
        tip = "The labels and the objects"
        host.add_panel(TITLE, self, "lower", icon="shape-outline", tip=tip)
        host.set_panel_empty(TITLE, True)
        look: dict[str, Any] = {"shortcut": "Z", "tip": "Show the slices through its middle"}
        self._go = host.add_action(
            "Objects",
            "Go to the object",
            partial(go_to_selected, session, canvas),
            section=10,
            **look,
        )
        self.rows.widened.connect(self._fit_columns, Qt.ConnectionType.QueuedConnection)
        labels.added.connect(self._rename)
        session.document_changed.connect(self._show_document)
        session.edited.connect(self._show_edit)
        for signal in (session.selection_changed, session.labels_changed, session.seeds_changed):
            signal.connect(self._follow_selection)

    def resizeEvent(self, event: object) -> None:
        self._fit_columns()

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
        ignore_selection(header)
        for column in (COLOUR, VISIBLE, LOCKED):
            header.resizeSection(column, _ICON_WIDTH)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        view.selectionModel().selectionChanged.connect(self._lead_selection)
        view.clicked.connect(self._lead_selection)  # the active label's row may be marked already
        view.doubleClicked.connect(self._double_click)
        return view

    def _rename(self, label: int) -> None:
        self._host.show_panel(TITLE)
        self.list.edit(self.rows.index(self.rows.row_of(label), NAME))

    def _show_document(self) -> None:
        self.rows.refill()
        self._follow_selection()

    def _show_edit(self, change: Change) -> None:
        self.rows.note_edit(change)
        self._follow_selection()

    def _lead_selection(self) -> None:
        session = self._session
        if self._is_following:
            return
        labels = [self.rows.labels[row] for row in selected_rows(self.list)]
        if len(labels) == 1 and labels[0] not in session.document.objects:
            session.choose_label(labels[0])
        elif set(labels) & session.document.objects.keys() != session.selected:
            reveal(session, self._canvas, labels)

    def _follow_selection(self) -> None:
        """With no object selected, the active label is marked."""
        session, document = self._session, self._session.document
        selected = session.selected & document.objects.keys()
        # In a picture, a first run keeps the room for its plots.
        held = document.outlining.held if document.image.ndim == 2 else {}
        begun = {label for label, each in held.items() if each.info is None}
        self._host.set_panel_empty(
            TITLE, not document.table.labels and begun >= document.objects.keys()
        )
        self.empty.setVisible(not self.rows.labels)
        self.list.setVisible(bool(self.rows.labels))
        self._buttons.setVisible(bool(document.objects))
        self._go.setEnabled(len(selected) == 1)
        marked = (selected or {session.active_label}).intersection(self.rows.labels)
        if (rows := set(map(self.rows.row_of, marked))) != set(selected_rows(self.list)):
            self._is_following = True
            select_rows(self.list, rows)
            self._is_following = False
        self._fit_columns()
        self._show_classes(selected)

    def _fit_columns(self) -> None:
        """A column shows if it has something to say, and leaves the names enough room."""
        document, width = self._session.document, self.fontMetrics().horizontalAdvance
        classes = {info.category for info in document.objects.values()} - {""}
        names = map(width, document.table.names.values() or ["Object 00"])
        room = self.width() - 3 * _ICON_WIDTH - min(max(names), width("left ventricle")) - 30
        sizes = ["0,000 px", re.sub("[0-9]", "0", self.rows.longest_size)]
        for column, texts in (
            (NUMBER, document.table.labels and [str(max([10, *self.rows.labels]))]),
            (SIZE, document.objects and sizes),
            (LAYER, document.layer_count > 1 and ["00"]),
            (CLASS, classes and ["Class", *classes]),
        ):
            needed = max(map(width, texts or [""])) + 8
            needed = needed if column == SIZE else min(needed, 70)
            # A long size takes its room from the names, because half a number misleads.
            is_shown = bool(texts) and (width(sizes[0]) + 8 if column == SIZE else needed) <= room
            room -= needed * is_shown
            self.list.setColumnHidden(column, not is_shown)
            self.list.setColumnWidth(column, needed)

    def _show_classes(self, selected: Set[int]) -> None:
        document = self._session.document
        used = {info.category for info in document.objects.values()} - {""}
        self.classes.setEnabled(bool(selected))
        self.classes.clear()
        self.classes.addItems(sorted(used | document.table.classes.keys()))
        if document.image.direction is not None:  # a scan, which may go out as an RTSTRUCT
            self.classes.addItems(
                [kind for kind in STRUCTURE_TYPES[:6] if self.classes.findText(kind) < 0]
            )
        self.classes.setCurrentIndex(-1)
        own = {document.objects[label].category for label in selected}
        self.classes.setEditText(own.pop() if len(own) == 1 else "")
        self.class_name.home(False)

    def _set_class(self, name: str) -> None:
        self._editing.set_class(self._session.selected, name)
        self._canvas.active.setFocus()

    def _double_click(self, index: Any) -> None:
        if index.column() == SIZE:
            go_to_selected(self._session, self._canvas)
        if index.column() != COLOUR:
            return
        labels = self.rows.with_selection(index.row())
        dialog = QColorDialog(index.data(Qt.ItemDataRole.DecorationRole), self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(lambda c: self.rows.change(labels, "Colour", colour=c.name()))
        dialog.open()
