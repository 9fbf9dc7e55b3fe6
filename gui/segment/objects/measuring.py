"""The table of measurements, and the choice of what is measured."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QSize, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

import core
from core.errors import InputError, counted
from core.imaging.image import Image
from core.imaging.stains import is_colour, separate_stains
from core.measurement.analysis import MAX_RING
from gui.running.parameter_form import NumberBox
from gui.segment.canvas import Canvas
from gui.segment.host import ObjectHost, study_path
from gui.segment.objects.live_table import LiveTable
from gui.segment.objects.panel import reveal, select_rows, selected_rows
from gui.segment.session import SegmentSession
from gui.shell import exports
from gui.widgets.controls import OneLine, action_button, check_box, plain_label, plain_tip, row_of
from gui.widgets.tables import FrameView

if TYPE_CHECKING:
    import pandas as pd


TITLE = "Measurements"


class MeasurementsPanel(QWidget):
    def __init__(self, host: ObjectHost, session: SegmentSession, canvas: Canvas) -> None:
        super().__init__()
        self._host, self._session, self._canvas = host, session, canvas
        self.live = LiveTable(host, self._session)
        self._is_following = False
        self.view = FrameView(sortable=True)
        self.view.selectionModel().selectionChanged.connect(self._lead_selection)
        self.view.rows.modelReset.connect(self._follow_selection)
        tip = "One row for the image: the share of each class, and the means of the measurements"
        self.summary = check_box("Summary", tip)
        self.summary.toggled.connect(self._show_table)
        self.note, self.ring = OneLine(), NumberBox(0, MAX_RING)
        self.ring.setSpecialValueText("none")
        self.ring.setSuffix(" px")
        tip = "Also measure a ring this wide round each object. It stops at its neighbours' rings."
        self.ring.setToolTip(plain_tip(tip))
        self.ring.valueChanged.connect(lambda width: self.live.set_analysis(ring=width))
        self.stains = check_box("Stains", "Also measure haematoxylin, eosin and DAB")
        self.stains.clicked.connect(lambda on: self.live.set_analysis(stains=on))
        tip = "Make haematoxylin, eosin and DAB the channels, to see them and to segment on them"
        self._separate = host.add_action(
            "Edit", "Separate the stains", self._separate_stains, section=70, tip=tip
        )
        look: dict[str, Any] = {"icon": "table", "shortcut": "Ctrl+M"}
        host.add_action("Objects", "Measure", lambda: host.show_panel(TITLE), **look)
        export = host.add_export("Measurements…", self._export)
        export.setIconText("Export…")
        self.controls = row_of(
            plain_label("Ring width"),
            self.ring,
            self.stains,
            self.summary,
            self.note,
            action_button(export, True),
            wide=self.note,
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.setSpacing(2)
        layout.addWidget(self.controls)
        layout.addWidget(self.view)
        self._button = host.add_panel(TITLE, self, "bottom", icon="table").action
        self._button.setIconText("Measure")
        for signal in (self._session.edited, self._button.toggled):
            signal.connect(self._enable_button)
        self._study: Path | None = None
        # Later, because a case is known to be one only once its document is in place.
        self._session.document_changed.connect(
            lambda: QTimer.singleShot(0, self, self._note_document)
        )
        self.live.serve(self)
        self.live.changed.connect(self._show_table)
        self.live.analysis_changed.connect(self._show_options)
        self._session.selection_changed.connect(self._follow_selection)

    @property
    def table(self) -> "pd.DataFrame | None":
        return self.live.table

    def sizeHint(self) -> QSize:
        return QSize(600, 170)

    def showEvent(self, event: QShowEvent) -> None:
        self._show_table()

    def _enable_button(self) -> None:
        self._button.setEnabled(bool(self._session.document.objects) or self._button.isChecked())

    def _note_document(self) -> None:
        """The table stays as it is from case to case. Other work starts afresh."""
        earlier, self._study = self._study, study_path(self._host)
        if self._study is None or self._study != earlier:
            self.summary.setChecked(False)
            if not self._session.document.objects:
                self._host.docks.dismiss(TITLE)
        self._enable_button()

    def _show_options(self) -> None:
        analysis, has_stains = self._session.analysis, is_colour(self._session.image)
        self.ring.set_number(analysis.ring)
        self.stains.setChecked(analysis.stains)
        self.stains.setVisible(has_stains)
        self._separate.setEnabled(has_stains)

    def _separate_stains(self) -> None:
        self._session.finish()

        def arrive(image: Image) -> None:
            self._session.set_image("Separate the stains", image)

        self._host.jobs.on_document(
            "Separating", self._session, lambda document, _: separate_stains(document.image), arrive
        )

    def _show_table(self) -> None:
        table = self.table if self.isVisible() else None
        count = 0 if table is None else table["label"].nunique()
        note = f"{counted(count, 'object')}."
        if self._session.image.spacing is None:
            note += " Sizes are in pixels."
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
            rows = selected_rows(self.view)
            reveal(self._session, self._canvas, labels[rows].tolist())
            if len(rows) == 1 and self.table is not None and "frame" in self.table:
                row = self.table.iloc[self.view.rows.order[rows[0]]]
                centre = row.filter(like="centroid ").to_numpy(float)[::-1]
                point = centre / (self._session.image.spacing or (1, 1))[-2:]
                self._canvas.go_to(np.array([row["frame"] - 1, *point]), reveal=True)
            self._is_following = False

    def _follow_selection(self) -> None:
        if not self._is_following and (labels := self._labels()) is not None:
            self._is_following = True
            rows = np.flatnonzero(np.isin(labels, list(self._session.selected)))
            select_rows(self.view, rows.tolist())
            self._is_following = False

    def _export(self) -> None:
        self._session.settle()
        if not self._session.document.objects:
            self._session.refused.emit(InputError("There is no object to measure yet."))
            return
        measure = self.live.measuring()
        if self.summary.isChecked() and self.isVisible():
            exports.export_table(self._host, "summary", lambda p: core.summarise(measure(p)))
        else:
            exports.export_table(self._host, "measurements", measure)
