"""Brightness and contrast over a histogram, the channels, and the size of a pixel."""

import html
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHeaderView,
    QPushButton,
    QSlider,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from core.document.display import (
    CT_PRESETS,
    Levels,
    automatic_display,
    histogram,
    sample_values,
    value_range,
)
from gui.running.parameter_form import NumberBox
from gui.segment.canvas import Canvas
from gui.segment.session import Session
from gui.widgets import theme
from gui.widgets.controls import plain_label, row_of

_SHOW, _USE = 1, 2
_TICKS = 200
_HUGE = 1e30
_FROM_HEADER = "From the file"


class ImagePanel(QWidget):
    def __init__(self, session: Session, canvas: Canvas, set_size: Callable[[], None]) -> None:
        super().__init__()
        self._session, self._canvas = session, canvas
        self._range: Levels = (0, 1)
        self.histogram = self._make_histogram()
        self.preset = QComboBox(placeholderText="Custom")
        self.preset.textActivated.connect(self._use_preset)
        self.brightness, self.contrast = (QSlider(Qt.Orientation.Horizontal) for _ in range(2))
        for slider in (self.brightness, self.contrast):
            slider.setRange(-_TICKS, _TICKS)
            slider.valueChanged.connect(self._use_sliders)
        self.level, self.width_box = NumberBox(-_HUGE, _HUGE), NumberBox(1e-12, _HUGE)
        for box, tip in (
            (self.level, "Level: the value shown mid-grey"),
            (self.width_box, "Width"),
        ):
            box.setToolTip(tip)
            box.setMinimumWidth(64)
            box.valueChanged.connect(
                lambda: self._set_window(self.level.value(), self.width_box.value())
            )
        self.channels = self._make_channel_list()
        self._size = plain_label(wrap=True)
        self.set_size = QPushButton("Set pixel size…")
        self.set_size.clicked.connect(lambda: set_size())
        form = QFormLayout()
        form.setVerticalSpacing(3)
        form.addRow("Window", self.preset)
        form.addRow("Brightness", self.brightness)
        form.addRow("Contrast", self.contrast)
        form.addRow("Level, width", row_of(self.level, self.width_box))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.setSpacing(4)
        layout.addWidget(self.histogram)
        layout.addLayout(form)
        for widget in (self.channels, self._size, self.set_size):
            layout.addWidget(widget)
        layout.addStretch()
        canvas.display_changed.connect(self._show_display)
        session.options_changed.connect(self._show_ticks)

    def show_image(self) -> None:
        image = self._session.image
        size = "Not calibrated: sizes are in pixels."
        if image.spacing and image.calibrated:
            size = "Pixel: " + " × ".join(f"{s:.4g}" for s in image.spacing) + f" {image.unit}"
            size += ", set by hand" if "file_affine" in image.grid_notes else ""
        if image.grid_notes.get("depth_assumed"):
            size += ". The file gives no slice spacing, so it is taken to be a pixel's width."
        if image.resampled:
            size += f"\nResampled on a regular grid, as the series has {image.resampled}."
        if image.guessed_axes:
            size += f"\nGuessed: {image.guessed_axes}. See File > Series, time and axes."
        self._size.setText(f"{' × '.join(map(str, image.shape))}, {image.pixels.dtype}\n{size}")
        self.preset.clear()
        is_ct_like = image.value_unit == "HU" or (image.ndim == 3 and not image.channels)
        stated = [_FROM_HEADER] if image.window else []
        self.preset.addItems(
            [*stated, "Automatic", "Full range", *(CT_PRESETS if is_ct_like else ())]
        )
        with QSignalBlocker(self.channels):
            self.channels.clear()
            for name in image.channel_names:
                QTreeWidgetItem(self.channels, [name])
            self.channels.setCurrentItem(self._rows()[0])
        self.channels.setVisible(image.channel_count > 1)
        rows = min(image.channel_count, 5) * self.channels.sizeHintForRow(0)
        self.channels.setFixedHeight(rows + self.channels.header().sizeHint().height() + 6)
        self._show_histogram()

    def _make_histogram(self) -> pg.PlotWidget:
        plot = theme.make_plot(bottom="value", left="log count")
        plot.setFixedHeight(110)
        plot.setMouseEnabled(False, False)
        plot.getAxis("left").setTicks([])
        plot.getAxis("left").setWidth(20)
        plot.setToolTip("Drag the band or its edges to set what is shown")
        self._bars = pg.PlotCurveItem(fillLevel=0, brush="#888", pen=None)
        self.band = pg.LinearRegionItem(brush=(86, 180, 233, 45), pen=pg.mkPen("#0072b2", width=2))
        self.band.sigRegionChanged.connect(lambda: self._set_levels(self.band.getRegion()))
        plot.addItem(self._bars)
        plot.addItem(self.band, ignoreBounds=True)
        return plot

    def _make_channel_list(self) -> QTreeWidget:
        tree = QTreeWidget()
        tree.setRootIsDecorated(False)
        tree.setHeaderLabels(["Channel", "Show", "Segment"])
        tree.header().setStretchLastSection(False)
        tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        tree.itemChanged.connect(self._use_ticks)
        tree.currentItemChanged.connect(self._show_histogram)
        return tree

    def _adjusted(self) -> list[int]:
        """The channels that the histogram is about."""
        if self._session.image.rgb:
            return [0, 1, 2]
        return [max(self.channels.currentIndex().row(), 0)]

    def _rows(self) -> list[QTreeWidgetItem]:
        return self.channels.findItems("", Qt.MatchFlag.MatchContains)

    def _show_histogram(self) -> None:
        image = self._session.image
        values = sample_values(image, self._adjusted())
        self._range = value_range(values)
        edges, counts = histogram(values)
        self._bars.setData(edges, np.log1p(counts), stepMode="center", antialias=False)
        name = "value" if image.rgb else image.channel_names[self._adjusted()[0]]
        label = f"{name} ({image.value_unit})" if image.value_unit else name
        self.histogram.getAxis("bottom").setLabel(html.escape(label))
        self._show_display()

    def _show_display(self) -> None:
        display = self._canvas.display
        if len(display.levels) != len(self._rows()):
            return
        low, high = display.levels[self._adjusted()[0]]
        middle, span = sum(self._range) / 2, self._range[1] - self._range[0]
        self.level.set_number((low + high) / 2)
        self.width_box.set_number(high - low)
        with QSignalBlocker(self.band):
            self.band.setRegion((low, high))
        positions = ((middle - (low + high) / 2) / span, np.log2(span / (high - low)) / 6)
        for slider, position in zip((self.brightness, self.contrast), positions, strict=True):
            with QSignalBlocker(slider):
                slider.setValue(round(np.clip(position, -1, 1) * _TICKS))
        self.preset.setCurrentIndex(-1 if display.by_hand else 0)
        self._show_ticks()

    def _show_ticks(self) -> None:
        used = self._session.channels
        with QSignalBlocker(self.channels):
            for index, row in enumerate(self._rows()):
                ticks = (index in self._canvas.display.shown, used is None or index in used)
                for column, tick in zip((_SHOW, _USE), ticks, strict=True):
                    state = Qt.CheckState.Checked if tick else Qt.CheckState.Unchecked
                    row.setCheckState(column, state)

    def _use_ticks(self, row: QTreeWidgetItem, column: int) -> None:
        states = [each.checkState(column) for each in self._rows()]
        ticked = tuple(n for n, state in enumerate(states) if state == Qt.CheckState.Checked)
        if not ticked:
            self._show_ticks()
        elif column == _SHOW:
            self._canvas.set_display(replace(self._canvas.display, shown=ticked, by_hand=True))
        else:
            self._session.set_options(channels=ticked)

    def _use_preset(self, name: str) -> None:
        if name in CT_PRESETS:
            self._set_window(*CT_PRESETS[name])
        elif name == "Full range":
            self._set_levels(self._range)
        else:
            automatic = automatic_display(self._session.image, name == _FROM_HEADER)
            self._canvas.set_display(replace(automatic, shown=self._canvas.display.shown))
        self.preset.setCurrentText(name)

    def _use_sliders(self) -> None:
        middle, span = sum(self._range) / 2, self._range[1] - self._range[0]
        level = middle - span * self.brightness.value() / _TICKS
        self._set_window(level, span / 2 ** (6 * self.contrast.value() / _TICKS))

    def _set_window(self, level: float, width: float) -> None:
        self._set_levels((level - width / 2, level + width / 2))

    def _set_levels(self, levels: Levels) -> None:
        low, high = map(float, levels)
        if high > low:
            self._canvas.set_display(
                self._canvas.display.with_levels(self._adjusted(), (low, high))
            )
