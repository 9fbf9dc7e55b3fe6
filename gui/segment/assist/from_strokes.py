"""Drafting from strokes: a classifier's map drives the contour, or becomes objects."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTreeWidgetItem

from core.contours.seeds import Seed
from core.document.document import Change
from core.errors import Progress, counted
from core.imaging.boxes import Region
from core.segmentation.class_objects import describe_taught
from core.segmentation.pixel_classifier import (
    MAX_CLASSES,
    PixelClassifier,
    default_name,
    train_classifier,
)
from core.sessions.segment import TEACHING_METHODS, Teaching
from gui.running.parameter_form import NumberBox
from gui.segment.assist.draft import Claim, Learner
from gui.segment.assist.page import Overlay
from gui.segment.assist.strokes import StrokeTool, stroke_colour
from gui.segment.host import ToolHost
from gui.segment.view import SliceView
from gui.widgets import theme
from gui.widgets.colours import colour
from gui.widgets.controls import (
    icon_button,
    narrow_combo,
    plain_label,
    plain_tip,
    row_of,
    text_button,
    two_columns,
)

_MAX_ALPHA = 130


class FromStrokes(Learner):
    examples = "painted strokes"
    accept_tip = "Make an object of each connected piece of the map"
    method = "A classifier learns their colour and texture as you paint."

    def __init__(self, workspace: ToolHost) -> None:
        super().__init__(workspace)
        self.curve: pg.PlotCurveItem | None = None
        self._is_shown = True  # the map
        self.overlay = Overlay(workspace.canvas, 5, self._paint)
        self.shares: dict[str, float] = {}  # of the area, by class
        self.tool = StrokeTool(self.session, lambda strokes: self._change(strokes=strokes))
        self._add_controls()
        workspace.canvas.layers.append(self.tool.paint_strokes)
        self.action = workspace.add_tool(
            self.tool, "Paint examples", "school-outline", "T", "Examples"
        )
        self.action.triggered.connect(self.wanted)
        self.action.toggled.connect(self._show_state)
        self.session.document_changed.connect(self._train)
        self.session.options_changed.connect(self.overlay.draw)
        self._show_state()

    @property
    def strokes(self) -> tuple[Seed, ...]:
        return self.session.teaching.strokes

    @property
    def claim(self) -> Claim:
        return Claim.AT_WORK if self.strokes else Claim.NONE

    @property
    def can_accept(self) -> bool:
        return bool(self.shares) and self._is_shown

    def draft(self) -> None:
        self._show_map(True)
        if not self.shares:
            self.action.trigger()

    def discard(self) -> None:
        self._show_map(False)

    def _show_map(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self.overlay.draw()
        self.changed.emit()

    def _change(self, **changes: Any) -> None:
        self.session.change(teaching=replace(self.session.teaching, **changes))
        self._train()
        self.workspace.touch(unsaved=bool(self.strokes))

    def _add_controls(self) -> None:
        self.classes = two_columns("Class", "Area", 64)
        self.classes.setToolTip(plain_tip("Click a class to paint it. Double-click to name it."))
        self.classes.itemClicked.connect(
            lambda item: self._choose(self.classes.indexOfTopLevelItem(item))
        )
        self.classes.itemChanged.connect(self._rename)
        self.paint_button = text_button("Paint", "Draw strokes (T)", lambda: self.action.trigger())
        self.paint_button.setCheckable(True)
        self.add_button = icon_button("plus", "Add a class", self._add_class)
        self.undo_button = icon_button(
            "undo", "Take back the last stroke", lambda: self._change(strokes=self.strokes[:-1])
        )
        self.forget_button = icon_button(
            "delete-outline",
            "Drop the strokes and classes, and what they taught",
            lambda: self._change(strokes=(), names=Teaching().names),
        )
        self.classifier = narrow_combo("The kind of classifier")
        for name, title in TEACHING_METHODS.items():
            self.classifier.addItem(title, name)
        self.classifier.activated.connect(
            lambda: self._change(method=self.classifier.currentData())
        )
        self.classifier.hide()
        self.watch_button = text_button("Show training", "Its loss at each epoch", self._watch)
        self.watch_button.setCheckable(True)
        self.min_size = NumberBox(0, 1e9, whole=True)
        self.min_size.setSuffix(" px")
        self.min_size.setToolTip(plain_tip("Smaller pieces of the map do not become objects"))
        self.min_size.valueChanged.connect(self._set_min_size)
        self.advice = plain_label(wrap=True)
        for widget in (
            self.advice,
            self.classes,
            row_of(self.paint_button, self.add_button, None, self.undo_button, self.forget_button),
            row_of(plain_label("Smallest object"), self.min_size, None),
            row_of(self.watch_button, self.classifier, None, wide=self.classifier),
        ):
            self.column.addWidget(widget)

    def _choose(self, label: int) -> None:
        self.tool.label = label
        self.action.trigger()

    def _add_class(self) -> None:
        names = self.session.teaching.names
        free = (name for n in count(len(names) + 1) if (name := default_name(n)) not in names)
        self._choose(len(names) + 1)
        self._change(names=(*names, next(free)))

    def _rename(self, item: QTreeWidgetItem) -> None:
        names, name = list(self.session.teaching.names), " ".join(item.text(0).split())[:60]
        if name and name not in (default_name(0), *names):
            names[self.classes.indexOfTopLevelItem(item) - 1] = name
        # Later, because the list is refilled, and its editor is still open.
        QTimer.singleShot(0, self, lambda: self._change(names=tuple(names)))

    def _set_min_size(self, size: float) -> None:
        self.session.change(teaching=replace(self.session.teaching, min_size=int(size)))

    def accept(self) -> None:
        classifier, min_size = self.session.base_plan.classifier, self.session.teaching.min_size
        assert classifier is not None
        self.session.finish()
        layer = self.session.active_layer

        def add(result: tuple[Change, list[int]]) -> None:
            self.session.document.commit(result[0])
            self._show_map(not result[1])
            self.workspace.set_hint(f"Made {counted(len(result[1]), 'object')}.")

        self.workspace.jobs.on_document(
            "Making objects",
            self.session,
            lambda document, progress: describe_taught(
                document, classifier, min_size, layer, progress
            ),
            add,
        )

    def _watch(self) -> None:
        if self.curve is None:
            self._plot = theme.make_plot("epoch", "loss")
            self._plot.setMouseEnabled(False, False)
            self._plot.setFixedHeight(140)
            self.curve = pg.PlotCurveItem(pen=pg.mkPen(colour("training"), width=2), antialias=True)
            self._plot.addItem(self.curve)
            self.column.addWidget(self._plot)
        for widget in (self._plot, self.classifier):
            widget.setVisible(self.watch_button.isChecked())
        self._show_state()

    def _train(self) -> None:
        """The same strokes always train the same classifier."""
        image, teaching = self.session.image, self.session.teaching

        def train(progress: Progress) -> PixelClassifier:
            names = dict(enumerate(teaching.names, 1))
            return train_classifier(image, teaching.strokes, teaching.method, progress, names=names)

        def trained(classifier: PixelClassifier) -> None:
            def work(progress: Progress) -> tuple[np.ndarray, dict[str, float]]:
                return classifier.probability(image, progress), classifier.area_shares(image)

            self.start_job("Classifying the pixels", work, lambda maps: mapped(classifier, *maps))

        def mapped(
            classifier: PixelClassifier, probability: np.ndarray, shares: dict[str, float]
        ) -> None:
            self.shares = shares
            self.session.set_options(classifier=classifier, probability=probability)
            self._show_state()

        self.cancel_job()
        self.shares, self._is_shown = {}, True
        if len({stroke.label for stroke in teaching.strokes}) > 1:
            self.start_job("Training", train, trained)
        elif self.session.base_plan.classifier is not None:
            self.session.set_options(classifier=None, probability=None)
        self._show_state()

    def _show_state(self) -> None:
        teaching, self.tool.is_chosen = self.session.teaching, self.action.isChecked()
        self.paint_button.setChecked(self.tool.is_chosen)
        self.undo_button.setEnabled(bool(self.strokes))
        self.forget_button.setEnabled(bool(self.strokes) or teaching.names != Teaching().names)
        self.add_button.setEnabled(len(teaching.names) < MAX_CLASSES)
        if self.curve is not None:
            classifier = self.session.base_plan.classifier
            self.curve.setData(*(classifier.curve if classifier else ([], [])))
        self.classifier.setCurrentIndex(self.classifier.findData(teaching.method))
        self.min_size.set_number(teaching.min_size)
        self._show_classes()
        labels = {stroke.label for stroke in self.strokes}
        advice = "Paint where the map is wrong. Then accept it, or click (C) one object."
        if len(labels) < 2:
            advice = "Paint over some background." if labels - {0} else "Paint over an object."
        self.advice.setText(advice)
        self.workspace.canvas.redraw()
        self.changed.emit()

    def _show_classes(self) -> None:
        names, tree = [default_name(0), *self.session.teaching.names], self.classes
        self.tool.label = min(self.tool.label, len(names) - 1)
        with QSignalBlocker(tree):
            while tree.topLevelItemCount() > len(names):
                tree.takeTopLevelItem(len(names))
            for label, name in enumerate(names):
                item = tree.topLevelItem(label) or QTreeWidgetItem(tree)
                item.setText(0, name)
                item.setText(1, f"{self.shares[name]:.1f}%" if name in self.shares else "")
                item.setData(0, Qt.ItemDataRole.DecorationRole, QColor(stroke_colour(label)))
                if label:
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                if label == self.tool.label:
                    tree.setCurrentItem(item)
        rows = tree.sizeHintForRow(0) * min(len(names), 5)
        tree.setFixedHeight(rows + tree.header().sizeHint().height() + 2 * tree.frameWidth() + 4)

    def _paint(self, view: SliceView, region: Region) -> np.ndarray | None:
        classifier = self.session.base_plan.classifier
        if classifier is None or self.session.probability is None or not self._is_shown:
            return None
        outputs = np.array(
            [view.plane.cut(each)[region] for each in classifier.outputs(self.session.image)]
        )
        tints = np.array(
            [QColor(stroke_colour(n)).getRgb() for n in range(MAX_CLASSES + 1)], np.uint8
        )
        labels = classifier.likeliest(outputs)
        certainty = outputs.max(axis=0) if len(outputs) > 1 else 0.5 + abs(outputs[0] - 0.5)
        colours = tints[labels]
        colours[..., 3] = _MAX_ALPHA * (labels != 0) * certainty
        return colours
