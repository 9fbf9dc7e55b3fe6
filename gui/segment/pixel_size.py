"""The dialog that sets the size of a pixel by hand."""

import numpy as np
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QWidget

from core.imaging.image import Image
from gui.running.parameter_form import NumberBox

_UNKNOWN = "not calibrated"


class PixelSizeDialog(QDialog):
    def __init__(self, parent: QWidget, image: Image) -> None:
        super().__init__(parent)
        self.setWindowTitle("Pixel size")
        self._image = image
        form = QFormLayout(self)
        names = ("Between slices", "Height (between rows)", "Width (between columns)")
        self.lengths = [NumberBox(1e-6, 1e6) for _ in image.shape]
        spacing = image.spacing or (1.0,) * image.ndim
        for name, box, length in zip(names[-image.ndim :], self.lengths, spacing, strict=True):
            box.set_number(length)
            form.addRow(name, box)
        self.unit = QComboBox()
        present = [] if image.spacing is None else [image.unit]
        self.unit.addItems(list(dict.fromkeys([*present, "mm", "µm", "nm", _UNKNOWN])))
        form.addRow("Unit", self.unit)
        standard = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(standard.Ok | standard.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        form.addRow(self.buttons)

    def resized_image(self) -> Image:
        unit = self.unit.currentText()
        if unit == _UNKNOWN:
            return self._image.with_spacing(None)
        for box in self.lengths:
            box.interpretText()
        spacing = tuple(box.value() for box in self.lengths)
        is_same = unit == self._image.unit and np.allclose(
            spacing, self._image.spacing or 0, 1e-5, 0
        )
        return self._image if is_same else self._image.with_spacing(spacing, unit)
