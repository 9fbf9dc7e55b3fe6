"""A document's objects as a label file."""

from pathlib import Path
from typing import Any

import numpy as np

from core.document.document import Document
from core.document.label_table import LabelTable
from core.errors import Progress, no_progress
from core.formats.labels import is_flat, save_layers, suitable_ending
from core.imaging.boxes import Patch
from core.imaging.image import Image
from core.imaging.layers import overlap_in


def save_document(
    path: Path, document: Document, like: Image, dicom: str | None, progress: Progress = no_progress
) -> None:
    """A SEG lists the whole table, so that its segments have the same numbers in every case."""
    table = document.table if dicom == "seg" else LabelTable()
    described: dict[str, Any] = {"names": table.names, "colours": table.colours, "dicom": dicom}
    layers = [document.labels] if is_flat(path) else document.layers
    save_layers(path, layers, like, objects=document.objects, **described, progress=progress)


def ending_for(document: Document) -> str:
    """One that keeps the image's geometry, and every object whole."""
    if document.image.file_grid.slide_corner and document.objects:
        return ".geojson"
    return ".seg.nrrd" if needs_layers(document) else suitable_ending(document.image)


def needs_layers(document: Document) -> bool:
    """A flat format holds regions whole, since the table says what each includes."""
    return overlap_in(document.layers) and not _is_nested(document)


def _is_nested(document: Document) -> bool:
    """Whether one label image and the table's regions give every object back."""
    if not (regions := document.table.regions):
        return False
    labels = document.labels
    for label in document.objects:
        shown = Patch(
            (0,) * labels.ndim, np.isin(labels, [label, *regions.get(label, ())])
        ).trimmed()
        mask = document.mask_of(label)
        if shown.origin != mask.origin or not np.array_equal(shown.values, mask.values):
            return False
    return True
