"""Saving the set-up as a recipe, and running it on a folder."""

from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QTabWidget,
    QWidget,
)

import core
from core.batch.recipes import keep_recipe, kept_recipe, recipes_of
from core.document.label_table import Label
from core.errors import InputError
from core.formats.native.recipe import (
    LABEL_KINDS,
    TABLE_KINDS,
    Outputs,
    Recipe,
    open_recipe,
    save_recipe,
)
from core.segmentation.plan import SegmentationPlan
from gui.running.jobs import Job
from gui.shell import dialogs, exports
from gui.shell.shell import Shell
from gui.widgets.controls import plain_label, plain_tip, row_of, scrolling, text_button

_KINDS = {"Recipes": [".json"]}


class Batches:
    def __init__(self, window: Shell) -> None:
        self._window = window
        self.dialog: BatchDialog | None = None
        self._plan: SegmentationPlan | None = None  # that of the last seeds
        self._targets: dict[int, Label] = {}  # the label that each group of those seeds went to
        self._planned_on: np.ndarray | None = None
        segment = window.segment
        segment.add_action("File", "Recipe and batch…", self._show, shortcut="Ctrl+B", section=50)
        session = segment.session
        for signal in (session.seeds_changed, session.options_changed, session.method_changed):
            signal.connect(self._remember_plan)

    def _remember_plan(self) -> None:
        """The plan outlives its seeds, and follows the set-up while their image is open."""
        session = self._window.segment.session
        held, labels = session.document.outlining.held, session.document.table.labels
        # A correction starts from an object's mask, which fits no other image.
        if held and all(seed.mask is None or seed.refine for seed in session.seeds):
            groups = {label: group for group, label in enumerate([0, *held])}
            seeds = tuple(replace(seed, label=groups[seed.label]) for seed in session.seeds)
            plane = session.run_plane
            self._targets = {groups[n]: labels[n] for n in held if n in labels}
        elif self._plan is not None and self._planned_on is session.image.pixels:
            seeds, plane = self._plan.seeds, self._plan.plane
        else:
            return
        self._planned_on = session.image.pixels
        self._plan = replace(session.plan, seeds=seeds, plane=plane)

    def _show(self) -> None:
        self.dialog = self.dialog or BatchDialog(self._window)
        segment = self._window.segment
        case = segment.case
        sequences = len(case.study.cases[case.name].images) if case else 1
        recipes = recipes_of(segment.session, self._plan, self._targets, sequences)
        try:
            if case and (kept := kept_recipe(case.study)):
                recipes["The study's recipe, as it last ran"] = kept
        except InputError as refusal:
            self._window.report(refusal)
        self.dialog.offer(recipes)
        self.dialog.show()
        self.dialog.raise_()


class BatchDialog(QDialog):
    """It is not modal: work goes on in the window while a batch runs."""

    def __init__(self, window: Shell) -> None:
        super().__init__(window)
        self.setWindowTitle("Recipe and batch")
        self._window = window
        self.job: Job | None = None
        self._offered: Path | None = None  # the folder that was open when the form was filled in
        self._news: SimpleQueue[tuple[str, int, int]] = SimpleQueue()
        self._ticker = QTimer(self, interval=100)
        self._ticker.timeout.connect(self._show_news)
        self.recipe, self.labels, self.table = QComboBox(), QComboBox(), QComboBox()
        self.recipe.setPlaceholderText("Draw seeds or use Draft the rest first, or open a recipe")
        self.recipe.currentIndexChanged.connect(self._show_recipe)
        self.labels.addItems([*LABEL_KINDS, "none"])
        self.table.addItems([*TABLE_KINDS, "none"])
        self.overlays, self.summary = (
            QCheckBox("Overlay pictures"),
            QCheckBox("Summary by image, and its plot"),
        )
        self.inputs, self.out = QLineEdit(), QLineEdit()
        self.scheduler = QLineEdit(placeholderText="none: use this computer")
        self.scheduler.setToolTip(plain_tip("The address of a Dask scheduler that you run."))
        self.bar, self.log = QProgressBar(textVisible=False), QPlainTextEdit(readOnly=True)
        self.log.setPlaceholderText("To resume a batch, run it again with the same results folder.")
        self.save, self.start = (
            QPushButton("Save recipe…", autoDefault=False),
            QPushButton("Run", default=True),
        )
        self.save.clicked.connect(self._save)
        self.start.clicked.connect(self._start_or_cancel)
        form = QFormLayout(self)
        form.addRow("Recipe", _with_button(self.recipe, "Open…", self._open))
        self.pixel_size = plain_label(wrap=True)
        self.steps = plain_label(wrap=True)
        form.addRow("Then", self.steps)
        form.addRow("Pixel size", self.pixel_size)
        form.addRow("Labels", row_of(self.labels, self.overlays, None))
        form.addRow("Table", row_of(self.table, self.summary, None))
        for title, line in (("Images", self.inputs), ("Results", self.out)):
            form.addRow(title, _with_button(line, "Choose…", lambda line=line: self._choose(line)))
        form.addRow("Cluster", self.scheduler)
        self.plot, self.results = plain_label(), QTabWidget(documentMode=True)
        self.plot.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
        self.results.addTab(self.log, "Report")
        self.results.setTabEnabled(self.results.addTab(scrolling(self.plot), "Plot"), False)
        for widget in (self.bar, self.results, row_of(self.save, None, self.start)):
            form.addRow(widget)
        self.resize(720, 640)

    def offer(self, recipes: dict[str, Recipe]) -> None:
        if self.job is not None:
            return
        self.recipe.clear()
        for title, recipe in recipes.items():
            self.recipe.addItem(title, recipe)
        self.recipe.setCurrentIndex(0 if recipes else -1)
        self._show_recipe()
        segment = self._window.segment
        source = segment.session.image.source.path
        folder = segment.case.study.path if segment.case else source and source.parent
        if folder and folder != self._offered:
            self._offered = folder
            self.inputs.setText(str(folder))
            self.out.setText(str(folder.with_name(f"{folder.name}-results")) if folder.name else "")

    def chosen(self) -> Recipe:
        labels, table = (box.currentText() for box in (self.labels, self.table))
        outputs = Outputs(
            None if labels == "none" else labels,
            self.overlays.isChecked(),
            None if table == "none" else table,
            self.summary.isChecked(),
        )
        return replace(self.recipe.currentData(), outputs=outputs)

    def _show_recipe(self) -> None:
        recipe = self.recipe.currentData()
        self.save.setEnabled(recipe is not None)
        self.start.setEnabled(recipe is not None)
        filled = f", or {recipe.pixel_size} if it states none" if recipe and recipe.spacing else ""
        self.pixel_size.setText(f"Each file's own{filled}")
        steps = recipe.analysis.steps if recipe else []
        self.steps.setText("\n".join(steps) or "Measure. Gates (Ctrl+G) would drop or classify.")
        outputs = recipe.outputs if recipe else Outputs()
        self.labels.setCurrentText(outputs.labels or "none")
        self.table.setCurrentText(outputs.table or "none")
        self.overlays.setChecked(outputs.overlays)
        self.summary.setChecked(outputs.summary)

    def _choose(self, line: QLineEdit) -> None:
        if path := dialogs.ask_folder(self, "Choose a folder"):
            line.setText(str(path))

    def _open(self) -> None:
        def arrive(recipe: Recipe) -> None:
            self.recipe.addItem(path.name if path else "", recipe)
            self.recipe.setCurrentIndex(self.recipe.count() - 1)

        if path := dialogs.ask_open_path(self, "Open a recipe", _KINDS):
            self._window.jobs.start("", lambda _: open_recipe(path), arrive, self._fail)

    def _save(self) -> None:
        segment, recipe = self._window.segment, self.chosen()
        if path := exports.ask_path(segment, "Save the recipe", _KINDS, "recipe"):
            exports.write(segment, path, lambda _: save_recipe(path, recipe))

    def _start_or_cancel(self) -> None:
        if self.job is not None:
            self.job.cancel()
            return
        inputs, out, scheduler = (e.text().strip() for e in (self.inputs, self.out, self.scheduler))
        self.log.clear()
        self.results.setTabEnabled(1, False)
        if not inputs or not out:
            self.log.setPlainText("Choose the folder of images, and a folder for the results.")
            return
        recipe, segment, folder = self.chosen(), self._window.segment, Path(inputs).expanduser()
        if segment.case and not self._window.may_discard(segment):  # which saves the case
            return
        study = segment.case.study if segment.case else None
        if study is not None and study.path.resolve() != folder.resolve():
            study = None
        if study is not None and recipe.analysis != study.settings.analysis:
            segment.session.follow_gates(recipe.analysis)
            segment.session.document_changed.emit()

        def work(progress: Any) -> Any:
            if study is not None:
                keep_recipe(study, recipe)
            return core.run_batch(
                *(recipe, study or folder, Path(out).expanduser()),
                scheduler=scheduler or None,
                progress=progress,
                report=lambda outcome, done, count: self._news.put((str(outcome), done, count)),
            )

        self.job = self._window.jobs.start("Batch", work, self._finish, self._fail)
        self.start.setText("Cancel")
        self.bar.setRange(0, 0)
        self._ticker.start()

    def _show_news(self) -> None:
        while not self._news.empty():
            line, done, count = self._news.get()
            self.log.appendPlainText(line)
            self.bar.setRange(0, count)
            self.bar.setValue(done)
        if self.job is not None and self.job not in self._window.jobs.running:
            if self.job.cancelled:
                self.log.appendPlainText("Cancelled. Run it again to go on from here.")
            self.job = None
            self.start.setText("Run")
            self.bar.setMaximum(self.bar.maximum() or 1)
            self._ticker.stop()

    def _finish(self, summary: Any) -> None:
        self._show_news()
        self.log.appendPlainText(str(summary))
        self._window.segment.set_hint(str(summary))
        if summary.plot is not None:
            picture, ratio = QImage(str(summary.plot)), self.devicePixelRatioF()
            smooth = Qt.TransformationMode.SmoothTransformation
            picture = picture.scaledToWidth(int(ratio * (self.results.width() - 30)), smooth)
            picture.setDevicePixelRatio(ratio)
            self.plot.setPixmap(QPixmap.fromImage(picture))
            self.results.setTabEnabled(1, True)
            self.results.setCurrentIndex(0 if summary.failed else 1)

    def _fail(self, error: Exception) -> None:
        self._show_news()
        if isinstance(error, InputError):
            self.log.appendPlainText(str(error))
        if not isinstance(error, InputError) or self.isHidden():
            self._window.report(error)


def _with_button(field: QWidget, text: str, slot: Any) -> QWidget:
    return row_of(field, text_button(text, text.rstrip("…"), slot), wide=field)
