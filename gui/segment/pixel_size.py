"""The dialog that sets the size of a pixel by hand, or from a scale bar."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QWidget

from core.document.document import Document
from core.imaging.image import Image
from gui.running.parameter_form import NumberBox
from gui.widgets.controls import check_box, dialog_buttons

_UNKNOWN = "not calibrated"


def ask_pixel_size(parent: QWidget, document: Document, bar: np.ndarray | None = None) -> None:
    dialog = PixelSizeDialog(parent, document.image, bar)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.accepted.connect(
        lambda: document.set_attributes("Pixel size", image=dialog.resized_image())
    )
    dialog.open()


class PixelSizeDialog(QDialog):
    """`bar` is a line of known length, in pixels along each axis."""

    def __init__(self, parent: QWidget, image: Image, bar: np.ndarray | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Pixel size")
        self._image, self._bar = image, bar
        self._spacing = np.array(image.spacing or (1.0,) * image.ndim)
        form = QFormLayout(self)
        self.bar_length = NumberBox(1e-6, 1e9)
        self.bar_length.valueChanged.connect(self._use_bar)
        form.addRow("Length of the scale bar", self.bar_length)
        form.setRowVisible(self.bar_length, bar is not None)
        names = ("Between slices", "Height (between rows)", "Width (between columns)")
        self.lengths = [NumberBox(1e-6, 1e6) for _ in image.shape]
        for axis, (name, box) in enumerate(zip(names[-image.ndim :], self.lengths, strict=True)):
            box.valueChanged.connect(lambda length, axis=axis: self._use_length(axis, length))
            form.addRow(name, box)
        form.setRowVisible(self.lengths[0], not image.frames)
        self.linked = check_box("Height and width change together", checked=True)
        form.addRow(self.linked)
        self.unit = QComboBox()
        usual = ["mm", "µm"] if bar is None else ["µm", "mm"]
        present = [image.unit] if image.calibrated else []
        self.unit.addItems(list(dict.fromkeys([*present, *usual, "cm", "nm", _UNKNOWN])))
        form.addRow("Unit", self.unit)
        form.addRow(dialog_buttons(self, "Ok")[0])
        self._show_spacing()
        first = self.lengths[-2] if bar is None else self.bar_length
        first.setFocus()
        first.selectAll()

    def resized_image(self) -> Image:
        unit = self.unit.currentText()
        if unit == _UNKNOWN:
            return self._image.with_spacing(None)
        for box in (self.bar_length, *self.lengths):
            if box.hasFocus():
                box.interpretText()
        spacing = tuple(self._spacing.tolist())
        if self._image.frames:
            spacing = (min(spacing[1:]), *spacing[1:])
        is_same = unit == self._image.unit and np.allclose(
            spacing, self._image.spacing or 0, 1e-5, 0
        )
        return self._image if is_same else self._image.with_spacing(spacing, unit)

    def _use_length(self, axis: int, length: float) -> None:
        if self.linked.isChecked() and axis >= self._image.ndim - 2:
            self._spacing[-2:] *= length / self._spacing[axis]
        self._spacing[axis] = length
        self._show_spacing()

    def _use_bar(self, length: float) -> None:
        if self._bar is not None:
            is_in_slice = self._image.ndim == 2 or not self._bar[0]
            scale = length / np.linalg.norm(self._bar * self._spacing)
            self._spacing[-2 if is_in_slice else 0 :] *= scale
            self._show_spacing()

    def _show_spacing(self) -> None:
        for box, length in zip(self.lengths, self._spacing, strict=True):
            box.set_number(length)
        if self._bar is not None:
            self.bar_length.set_number(float(np.linalg.norm(self._bar * self._spacing)))
