"""A reference mask on the canvas, and how well the contour and the objects agree with it."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QGridLayout, QLabel

from core.contours.runs import free_labels
from core.document.display import LabelColours
from core.document.objects import ObjectInfo
from core.errors import InputError, Progress
from core.formats.images.masks import Mask
from core.formats.inputs import files_of, fingerprints
from core.imaging.boxes import Patch, Region
from core.imaging.layers import Layers, flattened
from gui.running.worker import RunFrame
from gui.segment.assist.label_scores import LabelScores, texts_of
from gui.segment.assist.page import AssistPanel, Overlay, enlargement
from gui.segment.assist.study_scores import compare_study
from gui.segment.host import ToolHost
from gui.segment.labels.mask_questions import read_mask_asking
from gui.segment.view import SliceView
from gui.shell import dialogs, exports
from gui.shell.menu_plan import EXPORT
from gui.widgets.colours import QUANTITIES
from gui.widgets.controls import action_button, check_box, plain_label, plain_tip, row_of, scrolling

if TYPE_CHECKING:
    from core.measurement.comparison import Agreement, Reference

_ROWS = {
    "Contour": "The moving contour, against the reference objects that it lies on",
    "Selected": "The selected objects, against the reference objects that they lie on",
    "All, pooled": "All objects as one mask, in which swapped labels do not show",
}
_COLUMNS = {
    "Dice": "Twice the overlap over the sum of the sizes: 1 is perfect",
    "Mean": "The mean distance between the two surfaces",
    "95%": "The distance that 95% of both surfaces lie within",
}
_LOOK = ObjectInfo("", QUANTITIES["reference"], ())
_MILLISECONDS_BETWEEN_SCORES = 60


class ReferencePanel(AssistPanel):
    def __init__(self, workspace: ToolHost) -> None:
        super().__init__(workspace)
        self._reference: Reference | None = None
        self._stale: set[str] = set()
        self._is_scoring = False
        self._position: Any = None
        self._timer = QTimer(self, singleShot=True, interval=_MILLISECONDS_BETWEEN_SCORES)
        self._timer.timeout.connect(self._score)
        self._colours = LabelColours()
        self._coloured = 0  # the highest label that has been given its colour
        self.overlay = Overlay(workspace.canvas, 12, self._paint)
        self._add_controls()
        workspace.add_page("Compare", scrolling(self), "Objects")
        workspace.shell.ways_to_open["a reference to compare with"] = self.open
        self.session.document_changed.connect(lambda: self._use(self.session.reference))
        self.session.edited.connect(lambda: self._outdate("Selected", "All, pooled"))
        self.session.selection_changed.connect(lambda: self._outdate("Selected"))
        workspace.player.frame_changed.connect(self._note_frame)
        self._use(None)

    @property
    def up_to_date(self) -> bool:
        return not self._stale and not self._is_scoring

    def open(self, path: Path) -> None:
        document = self.session.document
        snapshot, case = document.snapshot(), self.workspace.case

        def check(mask: Mask, progress: Progress) -> tuple[Layers, dict[int, str]]:
            from core.sessions.study_comparison import as_reference

            if not mask.has_objects:
                raise InputError(f"{path.name} is empty: it marks no pixel.")
            document.inputs = document.inputs | fingerprints(files_of(path))
            return as_reference(mask, snapshot, case.study if case else None, path)

        def done(found: tuple[Layers, dict[int, str]]) -> None:
            self._use(*found)
            self.wanted.emit()

        def arrive(mask: Mask) -> None:
            self.start_job(f"Opening {path.name}", partial(check, mask), done)

        read_mask_asking(self.workspace, path, arrive)

    def _add_controls(self) -> None:
        add = self.workspace.add_action
        tip = "Compare the contour and the objects with a mask from a file"
        load = add(
            "Objects", "Compare with a reference…", self._ask, section=80, icon="compare", tip=tip
        )
        self._remove = add(
            "Objects", "Close the reference", partial(self._use, None), section=10, icon="close"
        )
        load.setIconText("Open mask…")
        self._remove.setIconText("Close")
        self.load_button, self.close_button = (
            action_button(action, with_text=True) for action in (load, self._remove)
        )
        self._save = add(EXPORT, "Comparison by label…", self._export, section=45)
        tip = "Score every case, label by label, against its own mask or a folder of masks"
        whole = partial(compare_study, self.workspace)
        self._study = add("Objects", "Compare the study…", whole, section=80, tip=tip)
        self._save.setIconText("Save table…")
        self._study.setIconText("All cases…")
        self.study_button = action_button(self._study, with_text=True)
        self.shown = check_box("Show its outline", checked=True)
        self.shown.toggled.connect(lambda: self.overlay.draw())
        self.caption = plain_label(wrap=True)
        self.cells = {row: [plain_label() for _ in _COLUMNS] for row in _ROWS}
        table = QGridLayout()
        for column, (title, tip) in enumerate(_COLUMNS.items(), 1):
            table.addWidget(_heading(title, tip), 0, column, Qt.AlignmentFlag.AlignRight)
        for row, (title, tip) in enumerate(_ROWS.items(), 1):
            table.addWidget(_heading(title, tip), row, 0)
            for column, cell in enumerate(self.cells[title], 1):
                table.addWidget(cell, row, column, Qt.AlignmentFlag.AlignRight)
        self.column.addWidget(row_of(self.load_button, self.close_button, None))
        self.column.addLayout(table)
        self.by_label = LabelScores(self.workspace.jobs, self.session, list(_COLUMNS))
        self.column.addWidget(self.by_label, 100)
        self.column.addWidget(self.caption)
        self.column.addWidget(self.shown)
        self.column.addWidget(row_of(action_button(self._save, True), self.study_button, None))
        self.column.addStretch(1)

    def _export(self) -> None:
        self.session.settle()
        document, reference = self.session.document.snapshot(), self.session.reference
        names, image = self.by_label.names, document.image

        def table(_: Progress) -> Any:
            from core.measurement.by_label import compare_layers
            from core.sessions.study_comparison import given_names

            assert reference is not None
            score = compare_layers(document.layers, reference, image.spacing)
            return score.table(names | given_names(document), image.unit)

        exports.export_table(self.workspace, "comparison", table)

    def _ask(self) -> None:
        from core.formats.labels import MASK_SUFFIXES

        if path := dialogs.ask_open_path(self, "Open reference mask", {"Masks": MASK_SUFFIXES}):
            self.open(path)

    def _use(self, labels: Layers | None, names: dict[int, str] | None = None) -> None:
        self.cancel_job()
        self.session.change(reference=labels)
        self._reference = None
        self._stale.clear()
        for row in _ROWS:
            self._show(row, None)
        for control in (self._remove, self._save, self.shown):
            control.setEnabled(labels is not None)
        self.workspace.offer_panel("Compare", labels is not None)
        self.by_label.restart(names or {})
        self._study.setEnabled(self.workspace.case is not None)
        self.study_button.setVisible(self.workspace.case is not None)
        self.caption.setText(
            f"Mean and 95% are distances between the surfaces, in {self.session.image.unit}."
        )
        self.overlay.draw()
        self._outdate(*_ROWS)

    def _note_frame(self, frame: RunFrame | None) -> None:
        """Asking the run for its labels brings a frame too, in which nothing has moved."""
        position = frame and (frame.generation, frame.step, frame.reached, frame.stop_reason)
        if position != self._position:
            self._position = position
            self._outdate("Contour")

    def _outdate(self, *rows: str) -> None:
        if self.session.reference is not None:
            self._stale.update(rows)
        if self._stale and not self._timer.isActive():
            self._timer.start()

    def _score(self) -> None:
        """One comparison at a time, of the newest state, so that a run is never held up."""
        if self._is_scoring or not self._stale:
            return
        rows, self._stale, self._is_scoring = self._stale, set(), True
        contours: list[Patch] = []
        player = self.workspace.player
        if "Contour" in rows:
            player.ask(free_labels, contours.append)
        # An answer is dropped if the run is replaced, but this always follows it.
        player.prepare(lambda: None, lambda _: self._compare(rows, contours))

    def _compare(self, rows: set[str], contours: list[Patch]) -> None:
        session, labels, prepared = self.session, self.session.reference, self._reference
        document, image, plane = session.document, session.image, session.run_plane
        document, selected = document.snapshot(), sorted(session.selected & document.objects.keys())
        has_objects = bool(document.objects)

        def work(_: Progress) -> tuple["Reference", dict[str, "Agreement"]]:
            from core.measurement.comparison import Reference, chosen_objects

            assert labels is not None
            reference, scores = prepared or Reference(flattened(labels), image.spacing), {}
            if contours:
                scores["Contour"] = reference.section(plane).compare(contours[0])
            if "Selected" in rows and selected:
                scores["Selected"] = reference.compare(
                    chosen_objects({n: document.mask_of(n) for n in selected})
                )
            if "All, pooled" in rows and has_objects:
                everything = Patch((0,) * image.ndim, document.labels)
                scores["All, pooled"] = reference.compare_all(everything)
            return reference, scores

        def done(result: tuple["Reference", dict[str, "Agreement"]]) -> None:
            self._is_scoring = False
            if labels is self.session.reference and image is session.image:
                self._reference, scores = result
                for row in rows:
                    self._show(row, scores.get(row))
            self._outdate()

        def failed(error: Exception) -> None:
            self._is_scoring = False
            self.workspace.shell.report(error)

        if labels is None:
            self._is_scoring = False
        else:
            self.workspace.jobs.start("", work, done, failed)

    def _show(self, row: str, score: "Agreement | None") -> None:
        texts = ["–"] * len(_COLUMNS) if score is None else texts_of(score)
        for cell, text in zip(self.cells[row], texts, strict=True):
            cell.setText(text)

    def _paint(self, view: SliceView, region: Region) -> np.ndarray | None:
        if self.session.reference is None or not self.shown.isChecked():
            return None
        layers = [view.plane.cut(layer)[region] for layer in self.session.reference]
        fresh = range(self._coloured + 1, max(int(layer.max()) for layer in layers) + 1)
        self._colours.update(dict.fromkeys(fresh, _LOOK), ())
        self._coloured += len(fresh)
        return self._colours.paint_layers(layers, False, enlargement(view))


def _heading(title: str, tip: str) -> QLabel:
    label = plain_label(title)
    label.setToolTip(plain_tip(tip))
    return label
