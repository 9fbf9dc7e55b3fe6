"""An object's size in a few characters, for a list."""

import math

import numpy as np

from core.document.document import Document
from core.errors import counted
from core.measurement.columns import POWERS


def size_text(document: Document, label: int) -> str:
    image, mask = document.image, document.mask_of(label).values
    if image.frames and image.ndim == 3:
        return counted(int(mask.any(axis=(1, 2)).sum()), "frame")
    size = np.count_nonzero(mask) * math.prod(image.spacing or ())
    unit = image.unit + POWERS[image.ndim] if image.calibrated else "px"
    if image.ndim == 3 and image.unit in ("mm", "cm", "m"):
        size, unit = size * image.millimetres**3 / 1000, "mL"
        size, unit = (size / 1000, "L") if size >= 1000 else (size, unit)
    return f"{size:,.0f} {unit}" if size >= 100 else f"{size:.3g} {unit}"
