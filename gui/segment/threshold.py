"""A range of values, shown live, that makes an object or limits the brush."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QFormLayout, QPushButton, QVBoxLayout, QWidget

from core.document.display import Levels, sample_values
from core.document.document import Change, Document
from core.document.placing import layer_over, with_addition
from core.errors import InputError, Progress
from core.imaging.boxes import Patch, Plane, Region
from core.imaging.thresholds import Threshold, otsu_level
from gui.running.parameter_form import NumberBox
from gui.segment.bubbles import grow_bubbles
from gui.segment.host import ToolHost
from gui.segment.tool import Tool
from gui.segment.value_histogram import ValueHistogram
from gui.segment.view import Pointer, SliceView
from gui.widgets.colours import colour
from gui.widgets.controls import check_box, narrow_combo, row_of, scrolling, text_button

_HUGE = 1e30
_PREVIEW_ALPHA, _LIMIT_ALPHA = 130, 55


class ThresholdPanel(QWidget):
    def __init__(self, workspace: ToolHost) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        self._charted: tuple[np.ndarray, int] | None = None  # the pixels and channel in the plot
        self._previews: dict[SliceView, tuple[object, QImage]] = {}
        self.channel = narrow_combo("The channel whose values count")
        self.channel.activated.connect(self._guess)
        self.histogram = ValueHistogram("Drag the band or its edges", "seed", self._use_band)
        self.low, self.high = (NumberBox(-_HUGE, _HUGE, automatic=True) for _ in range(2))
        for box, open_end in ((self.low, "lowest"), (self.high, "highest")):
            box.setSpecialValueText(open_end)
            box.valueChanged.connect(partial(self._use_boxes, box))
        self.limits = check_box("Limit the brush", "The brush paints only values in this range")
        self.limits.toggled.connect(self._use_limit)
        self.make = QPushButton("Make an object of it")
        self.make.setProperty("role", "primary")
        self.make.clicked.connect(lambda: self.accept())
        tip = "Make this range a level set's speed image, and drop bubbles that grow through it"
        self.grow = text_button("Grow bubbles in it", tip, self._grow)
        self._form, layout = QFormLayout(), QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.addLayout(self._form)
        layout.addStretch(1)
        self._form.addRow("Channel", self.channel)
        self._form.addRow(self.histogram)
        self._form.addRow("From, to", row_of(self.low, self.high))
        self._form.addRow(self.limits)
        self._form.addRow(self.make)
        self._form.addRow(self.grow)
        workspace.add_page("Threshold", scrolling(self), "Image")
        self._tool = ThresholdTool(self.accept)
        self._action = workspace.add_tool(self._tool, "Threshold", "chart-histogram", "H")
        self._action.triggered.connect(lambda: workspace.show_panel("Threshold"))
        self._action.toggled.connect(self._show_image)
        tabs = workspace.docks.panels["Image"].tabs
        self._session.document_changed.connect(
            lambda: tabs.setCurrentIndex(self._action.isChecked())
        )
        workspace.canvas.layers.insert(0, self._draw)
        self._session.document_changed.connect(self._show_image)

    def showEvent(self, event: object) -> None:
        self._show_image()

    def accept(self, at: np.ndarray | None = None) -> None:
        """Make an object of all that is in the range, or of the piece at a point."""
        session, threshold = self._session, self._session.threshold
        plane = self._workspace.canvas.active.plane if session.slice_only else Plane()
        if threshold is None:
            return

        session.finish()
        active, first = session.active_label, session.active_layer

        def work(document: Document, _: Progress) -> tuple[Change, int, str]:
            found = threshold.select(document.image, plane, at)
            if not found.values.size:
                where = "No pixel" if at is None else "That pixel is not one that"
                raise InputError(
                    f"{where} has a value from {threshold.low:g} to {threshold.high:g}."
                )
            label, mask = (
                active or document.unused_labels(1)[0],
                Patch(found.origin, found.values != 0),
            )
            layer = layer_over(document, mask, label, first)
            under = document.layer(layer)[mask.region][mask.values]
            note = f" It is on layer {layer + 1}." * (layer != first)
            if spared := np.count_nonzero((under != 0) & (under != label)):
                note += f" Other objects keep {spared:,} of its {under.size:,} pixels."
            return with_addition(document, "Threshold", mask, label, layer), label, note

        def done(result: tuple[Change, int, str]) -> None:
            change, label, note = result
            self._workspace.commit(
                change, "Nothing was added. The object has it all, or is locked."
            )
            if change.objects_after:
                session.select([label])
                advice = "Shift+B keeps its largest piece, and Shift+K splits it."
                self._workspace.set_hint(f"Made an object.{note} {advice}")

        pixels = plane.cut(session.image.by_channel)[..., 0].size
        self._workspace.jobs.on_document("Thresholding", session, work, done, pixels=pixels)

    def _grow(self) -> None:
        if self._session.threshold is not None:
            grow_bubbles(self._workspace, self._session.threshold)

    def _show_image(self) -> None:
        """The range is worked out only when somebody looks."""
        self._previews.clear()
        self._workspace.canvas.redraw()
        if not (self.isVisible() or self._action.isChecked()):
            return
        image = self._session.image
        self.channel.clear()
        self.channel.addItems(image.channel_names)
        self._form.setRowVisible(self.channel, image.channel_count > 1)
        if self._session.threshold is None:
            self._guess(self._workspace.canvas.channel)
        self._show_range()

    def _guess(self, channel: int) -> None:
        image = self._session.image
        low = otsu_level(sample_values(image, [channel]))
        self._session.change(threshold=Threshold(float(f"{low:.4g}"), channel=channel))
        self._show_range()

    def _show_range(self) -> None:
        image, threshold = self._session.image, self._session.threshold
        if threshold is None:
            return
        channel, charted = threshold.channel, self._charted
        if charted is None or charted[0] is not image.pixels or charted[1] != channel:
            self._charted = image.pixels, channel
            self.histogram.show_values(image, [channel])
        self.channel.setCurrentIndex(channel)
        self.low.set_number(None if threshold.low == -np.inf else threshold.low)
        self.high.set_number(None if threshold.high == np.inf else threshold.high)
        self.histogram.show_band(*np.clip([threshold.low, threshold.high], *self.histogram.range))
        with QSignalBlocker(self.limits):
            self.limits.setChecked(self._session.limit_brush)
        self._workspace.canvas.redraw()

    def _use_boxes(self, changed: NumberBox, _: float) -> None:
        """An end that is typed past the other one opens that."""
        low, high = self.low.number(), self.high.number()
        if low is not None and high is not None and low > high:
            low, high = (low, None) if changed is self.low else (None, high)
        self._use(-np.inf if low is None else low, np.inf if high is None else high)

    def _use_band(self, band: Levels) -> None:
        """An edge at the end of the histogram takes in all beyond it."""
        (low, high), (first, last) = (float(f"{end:.4g}") for end in band), self.histogram.range
        slack = (last - first) / 500
        self._use(low if low > first + slack else -np.inf, high if high < last - slack else np.inf)

    def _use(self, low: float, high: float) -> None:
        if self._session.threshold is not None:
            self._session.change(threshold=replace(self._session.threshold, low=low, high=high))
            if not self._is_painting and not self._action.isChecked():
                self._action.trigger()
            self._show_range()

    def _use_limit(self, limits: bool) -> None:
        self._session.change(limit_brush=limits)
        if limits:
            self._workspace.tools["Brush"].trigger()
        self._workspace.canvas.redraw()

    @property
    def _is_painting(self) -> bool:
        return self._session.limit_brush and self._workspace.tools["Brush"].isChecked()

    def _draw(self, painter: QPainter, view: SliceView) -> None:
        threshold = self._session.threshold
        if threshold is None or not (self._action.isChecked() or self._is_painting):
            return
        region, alpha = view.visible_region(), _LIMIT_ALPHA if self._is_painting else _PREVIEW_ALPHA
        key = (threshold, view.plane, region, alpha)
        if view not in self._previews or self._previews[view][0] != key:
            self._previews[view] = key, self._preview(threshold, view.plane, region, alpha)
        preview, (rows, columns) = self._previews[view][1], region
        painter.setTransform(view.layer.sceneTransform(), combine=True)
        corner = (columns.start - columns.step / 2, rows.start - rows.step / 2)
        size = (preview.width() * columns.step, preview.height() * rows.step)
        painter.drawImage(QRectF(*corner, *size), preview)

    def _preview(self, threshold: Threshold, plane: Plane, region: Region, alpha: int) -> QImage:
        image, tint = self._session.image, colour("seed")
        inside = np.ascontiguousarray(threshold.holds(plane.cut(image.by_channel)[region], image))
        rows, columns = inside.shape
        preview = QImage(inside.data, columns, rows, columns, QImage.Format.Format_Indexed8)
        tint.setAlpha(alpha)
        preview.setColorTable([0, tint.rgba()])
        return preview.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


class ThresholdTool(Tool):
    hint = "Set the range. Click a tinted piece to make it an object, or press Enter to take all."
    group = "paint"

    def __init__(self, accept: Callable[[np.ndarray | None], None]) -> None:
        self._accept = accept

    def click(self, pointer: Pointer) -> None:
        if pointer.button == Qt.MouseButton.LeftButton:
            self._accept(pointer.point)

    def finish(self) -> bool:
        self._accept(None)
        return True


def install(workspace: ToolHost) -> ThresholdPanel:
    return ThresholdPanel(workspace)
