"""Teach it: strokes train a classifier, whose probability map then drives the contour."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QRadioButton

from core.contours.seeds import Seed
from core.imaging.boxes import Region
from core.sessions.segment import TEACHING_METHODS, Teaching
from gui.segment.assist.page import Overlay, Page
from gui.segment.assist.strokes import StrokeTool
from gui.segment.view import SliceView
from gui.segment.workbench import Workbench
from gui.widgets import theme
from gui.widgets.controls import check_box, plain_label, plain_tip, row_of, text_button

if TYPE_CHECKING:
    from core.segmentation.pixel_classifier import PixelClassifier

_TINT, _MAX_ALPHA = (0, 200, 160), 130


class TeachPanel(Page):
    def __init__(self, workspace: Workbench) -> None:
        super().__init__(workspace)
        self.curve: pg.PlotCurveItem | None = None
        self.overlay = Overlay(workspace.canvas, 5, self._paint)
        self._add_controls()
        tool = StrokeTool(self)
        workspace.canvas.layers.append(tool.paint_strokes)
        self.action = workspace.add_tool(tool, "Teach", "school-outline", "T")
        self.action.triggered.connect(self.wanted)
        self.action.toggled.connect(self._show_state)
        self.session.document_changed.connect(self._note_document)
        self.session.options_changed.connect(self.overlay.draw)
        self._show_state()

    @property
    def strokes(self) -> tuple[Seed, ...]:
        return self.session.teaching.strokes

    def set_strokes(self, strokes: tuple[Seed, ...]) -> None:
        self.session.teaching = Teaching(strokes, self.classifier.currentData())
        self._train(then_use_auto=True)
        self.workspace.touch(unsaved=bool(strokes))

    def showEvent(self, event: QShowEvent) -> None:
        self._make_curve()

    def _add_controls(self) -> None:
        self.as_object = QRadioButton("Object")
        self.as_object.setChecked(True)
        self.as_background = QRadioButton("Background")
        self.paint_button = text_button("Paint", "Draw strokes (T)", lambda: self.action.trigger())
        self.paint_button.setCheckable(True)
        for choice in (self.as_object, self.as_background):
            choice.clicked.connect(lambda: self.action.trigger())
        self.classifier = QComboBox()
        self.classifier.setToolTip(plain_tip("The Learn workspace's classifier to train"))
        for name, title in TEACHING_METHODS.items():
            self.classifier.addItem(title, name)
        self.classifier.activated.connect(lambda: self.set_strokes(self.strokes))
        self.undo_button = text_button(
            "Undo", "Take back the last stroke", lambda: self.set_strokes(self.strokes[:-1])
        )
        self.forget_button = text_button(
            "Forget", "Drop the strokes, and what they taught", lambda: self.set_strokes(())
        )
        self.shown = check_box("Map", "Tint what the classifier takes for object", checked=True)
        self.shown.toggled.connect(lambda: self.overlay.draw())
        self.advice = plain_label(wrap=True)
        self.column.addWidget(row_of(self.paint_button, self.as_object, self.as_background, None))
        self.column.addWidget(
            row_of(self.classifier, self.undo_button, self.forget_button, self.shown, None)
        )
        self.column.addWidget(self.advice)

    def _make_curve(self) -> pg.PlotCurveItem:
        if self.curve is None:
            plot = theme.make_plot("epoch", "loss")
            plot.setMouseEnabled(False, False)
            plot.setMinimumHeight(100)
            plot.sizeHint = plot.minimumSize  # so that the page never needs to scroll
            self.curve = pg.PlotCurveItem(pen=pg.mkPen(theme.SERIES[0], width=2), antialias=True)
            plot.addItem(self.curve)
            self.column.addWidget(plot, 1)
        return self.curve

    def _train(self, then_use_auto: bool = False) -> None:
        image, strokes, method = self.session.image, self.strokes, self.classifier.currentData()

        def train(progress: Any) -> "PixelClassifier":
            from core.segmentation.pixel_classifier import train_classifier

            return train_classifier(image, strokes, method, progress)

        def trained(classifier: "PixelClassifier") -> None:
            self._make_curve().setData(*classifier.curve)
            work = partial(classifier.probability, image)
            self.start_job("Classifying the pixels", work, partial(mapped, classifier))

        def mapped(classifier: "PixelClassifier", probability: np.ndarray) -> None:
            if then_use_auto and self.session.method != "auto":
                self.session.set_method("auto")  # the one method that reads the map
            self.session.set_options(classifier=classifier, probability=probability)
            self._show_state()

        self.cancel_job()
        if len({stroke.label for stroke in strokes}) == 2:
            self.start_job("Training", train, trained)
        else:
            if self.curve is not None:
                self.curve.setData([], [])
            if self.session.base_plan.classifier is not None:
                self.session.set_options(classifier=None, probability=None)
        self._show_state()

    def _show_state(self) -> None:
        self.paint_button.setChecked(self.action.isChecked())
        for button in (self.undo_button, self.forget_button):
            button.setEnabled(bool(self.strokes))
        self.shown.setEnabled(self.session.probability is not None)
        labels = {stroke.label for stroke in self.strokes}
        advice = "Paint where the map is wrong. Then click (C) or box (B) an object."
        if len(labels) < 2:
            advice = "Paint over some background." if 1 in labels else "Paint over an object."
        self.advice.setText(advice)
        self.workspace.canvas.redraw()

    def _paint(self, view: SliceView, region: Region) -> np.ndarray | None:
        if self.session.probability is None or not self.shown.isChecked():
            return None
        probability = view.plane.cut(self.session.probability)[region]
        colours = np.full((*probability.shape, 4), (*_TINT, 0), np.uint8)
        colours[..., 3] = _MAX_ALPHA * probability.astype(np.float32)
        return colours

    def _note_document(self) -> None:
        """The same strokes always train the same classifier."""
        if self.strokes:
            self.classifier.setCurrentIndex(self.classifier.findData(self.session.teaching.method))
        self._train()
