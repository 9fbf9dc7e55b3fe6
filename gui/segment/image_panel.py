"""Brightness and contrast over a histogram, the channels, and the size of a pixel."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QPushButton,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from core.document.display import (
    CT_PRESETS,
    automatic_display,
)
from gui.running.parameter_form import NumberBox
from gui.segment.canvas import Canvas
from gui.segment.channel_list import ChannelList
from gui.segment.session import SegmentSession
from gui.segment.value_histogram import ValueHistogram
from gui.widgets.controls import plain_label, row_of

_TICKS = 200
_HUGE = 1e30
_FROM_HEADER = "From the file"


class ImagePanel(QWidget):
    def __init__(
        self, session: SegmentSession, canvas: Canvas, set_size: Callable[[], None]
    ) -> None:
        super().__init__()
        self._session, self._canvas = session, canvas
        tip = "Drag the band or its edges to set what is shown"
        self.histogram = ValueHistogram(tip, "input", canvas.set_levels)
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
        self.channels = ChannelList(session, canvas)
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(0, 100)
        self.opacity.setToolTip("How much a colour map covers the channels under it")
        self.opacity.valueChanged.connect(
            lambda percent: canvas.set_display(replace(canvas.display, opacity=percent / 100))
        )
        self._blend = row_of(plain_label("Blend"), self.opacity)
        self._charted: int | None = None  # the channel in the histogram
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
        for widget in (self.channels, self._blend, self.histogram):
            layout.addWidget(widget)
        layout.addLayout(form)
        for widget in (self._size, self.set_size):
            layout.addWidget(widget)
        layout.addStretch()
        canvas.display_changed.connect(self._show_display)

    def show_image(self) -> None:
        image = self._session.image
        size = "Not calibrated: sizes are in pixels."
        if image.spacing and image.calibrated:
            size = "Pixel: " + " × ".join(f"{s:.4g}" for s in image.spacing) + f" {image.unit}"
            size += ", set by hand" if image.file_grid.sized_by_hand else ""
        if image.caution:
            size += f"\n{image.caution}"
        if image.source.guessed_axes:
            size += f"\nGuessed: {image.source.guessed_axes}. See File > Series, time and axes."
        self._size.setText(f"{' × '.join(map(str, image.shape))}, {image.pixels.dtype}\n{size}")
        self.channels.show_image()
        self._charted = None
        self._show_display()

    def _show_channel(self) -> None:
        image, channel = self._session.image, self._canvas.channel
        self._charted, unit = channel, image.unit_of(channel)
        is_ct_like = unit == "HU" or (image.ndim == 3 and not image.rgb and not unit)
        stated = [_FROM_HEADER] if image.window_of(channel) else []
        self.preset.clear()
        self.preset.addItems(
            [*stated, "Automatic", "Full range", *(CT_PRESETS if is_ct_like else ())]
        )
        self.histogram.show_values(image, self._canvas.windowed)

    def _show_display(self) -> None:
        image, display = self._session.image, self._canvas.display
        if len(display.levels) != len(self.channels.rows):
            return
        if self._charted != self._canvas.channel:
            self._show_channel()
        colours = [display.colour_of(channel, image) for channel in display.shown[1:]]
        self._blend.setVisible(any(not colour.startswith("#") for colour in colours))
        with QSignalBlocker(self.opacity):
            self.opacity.setValue(round(100 * display.opacity))
        low, high = display.levels[self._canvas.channel]
        middle, span = np.mean(self.histogram.range), np.ptp(self.histogram.range)
        self.level.set_number((low + high) / 2)
        self.width_box.set_number(high - low)
        self.histogram.show_band(low, high)
        positions = ((middle - (low + high) / 2) / span, np.log2(span / (high - low)) / 6)
        for slider, position in zip((self.brightness, self.contrast), positions, strict=True):
            with QSignalBlocker(slider):
                slider.setValue(round(np.clip(position, -1, 1) * _TICKS))
        self.preset.setCurrentIndex(-1 if display.by_hand else 0)

    def _use_preset(self, name: str) -> None:
        if name in CT_PRESETS:
            self._set_window(*CT_PRESETS[name])
        elif name == "Full range":
            self._canvas.set_levels(self.histogram.range)
        else:
            automatic = automatic_display(self._session.image, name == _FROM_HEADER)
            display = self._canvas.display
            display = display.with_levels(
                self._canvas.windowed, automatic.levels[self._canvas.channel]
            )
            is_changed = (display.levels, display.shown) != (automatic.levels, automatic.shown)
            self._canvas.set_display(replace(display, by_hand=is_changed))
        self.preset.setCurrentText(name)

    def _use_sliders(self) -> None:
        middle, span = np.mean(self.histogram.range), np.ptp(self.histogram.range)
        level = middle - span * self.brightness.value() / _TICKS
        self._set_window(level, span / 2 ** (6 * self.contrast.value() / _TICKS))

    def _set_window(self, level: float, width: float) -> None:
        self._canvas.set_levels((level - width / 2, level + width / 2))
