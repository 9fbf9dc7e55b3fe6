"""The live table of measurements. Only objects that have changed are measured again."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QSize, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

import core
from core.document.document import Change
from core.errors import InputError, Progress
from gui.segment.objects.panel import reveal, select_rows, selected_rows
from gui.segment.workbench import Workbench
from gui.shell import exports
from gui.widgets.controls import OneLine, action_button, check_box, row_of
from gui.widgets.tables import FrameView

if TYPE_CHECKING:
    import pandas as pd


TITLE = "Measurements"


class MeasurementsPanel(QWidget):
    def __init__(self, workspace: Workbench) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        self.table: pd.DataFrame | None = None
        self._stale: set[int] = set()
        self._is_following = False
        self.view = FrameView(sortable=True)
        self.view.selectionModel().selectionChanged.connect(self._lead_selection)
        self.view.rows.modelReset.connect(self._follow_selection)
        tip = "The mean, standard error and worst of each nuclear feature, over the image"
        self.summary = check_box("Summary", tip)
        self.summary.clicked.connect(self._show_table)
        self.note = OneLine()
        look: dict[str, Any] = {"icon": "table", "shortcut": "Ctrl+M"}
        workspace.add_action("Objects", "Measure", lambda: workspace.show_panel(TITLE), **look)
        export = workspace.add_action("File", "Export measurements…", self._export, section=40)
        export.setIconText("Export…")
        self.controls = row_of(self.summary, self.note, action_button(export, True), wide=self.note)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.setSpacing(2)
        layout.addWidget(self.controls)
        layout.addWidget(self.view)
        workspace.add_panel(TITLE, self, "bottom", icon="table").action.setIconText("Measure")
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._update)
        self._session.document_changed.connect(self._note_document)
        self._session.edited.connect(self._note_edit)
        self._session.selection_changed.connect(self._follow_selection)

    def measuring(self) -> Callable[[Progress], "pd.DataFrame"]:
        """Work for another thread, which gives the table of the objects as they are now."""
        document, known, stale = self._session.document.snapshot(), self.table, set(self._stale)

        def measure(progress: Progress) -> "pd.DataFrame":
            from core.measurement.table import measured_again

            image, labels, objects = document.image, document.labels, document.objects
            return measured_again(image, labels, objects, known, stale, progress)

        return measure

    def sizeHint(self) -> QSize:
        return QSize(600, 170)

    def showEvent(self, event: QShowEvent) -> None:
        self._soon.start()

    def _note_document(self) -> None:
        self.table, self._stale = None, set()
        self._show_table()
        self._start_again()

    def _note_edit(self, change: Change) -> None:
        self._stale |= change.objects_after.keys()
        self._start_again()

    def _start_again(self) -> None:
        self._workspace.jobs.cancel(self)
        self._soon.start()

    def _update(self) -> None:
        def arrive(table: "pd.DataFrame") -> None:
            self.table, self._stale = table, set()
            self._show_table()

        jobs = self._workspace.jobs
        if self.isVisible() and not jobs.busy(self) and (self.table is None or self._stale):
            jobs.latest(self, "Measuring", self.measuring(), arrive)

    def _show_table(self) -> None:
        table = self.table
        count = 0 if table is None else table["label"].nunique()
        note = f"{count:,} object{'s' * (count != 1)}."
        if self._session.image.spacing is None:
            note += " Sizes are in pixels. The Image panel sets the size of a pixel."
        self.note.setText(note)
        self.view.show_table(core.summarise(table) if count and self.summary.isChecked() else table)

    def _labels(self) -> np.ndarray | None:
        """The label in each row of the view."""
        if self.table is None or "label" not in self.view.rows.titles:
            return None
        return self.table["label"].to_numpy()[self.view.rows.order]

    def _lead_selection(self) -> None:
        if not self._is_following and (labels := self._labels()) is not None:
            self._is_following = True
            reveal(self._workspace, labels[selected_rows(self.view)].tolist())
            self._is_following = False

    def _follow_selection(self) -> None:
        if not self._is_following and (labels := self._labels()) is not None:
            self._is_following = True
            rows = np.flatnonzero(np.isin(labels, list(self._session.selected)))
            select_rows(self.view, rows.tolist())
            self._is_following = False

    def _export(self) -> None:
        if not self._session.document.objects:
            self._session.refused.emit(InputError("There is no object to measure yet."))
            return
        measure = self.measuring()
        if self.summary.isChecked() and self.isVisible():
            exports.export_table(self._workspace, "summary", lambda p: core.summarise(measure(p)))
        else:
            exports.export_table(self._workspace, "measurements", measure)
