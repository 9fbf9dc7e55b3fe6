"""Siemens mosaics, which lay the slices of a whole volume side by side in one picture."""

import math
from pathlib import Path
from typing import Any

import pydicom
from nibabel.nicom.dicomwrappers import MosaicWrapper, wrapper_from_data

from core.errors import InputError
from core.formats.dicom.frames import DicomFrame


def tiles_of(path: Path, header: Any) -> list[DicomFrame]:
    """One frame for each slice. Their count and order stand in Siemens' private fields."""
    mosaic = wrapper_from_data(pydicom.dcmread(path, stop_before_pixels=True, force=True))
    if not isinstance(mosaic, MosaicWrapper):
        raise InputError("it is a Siemens mosaic whose header lacks the positions of its slices.")
    rows, columns, count = mosaic.image_shape
    across, affine = math.ceil(math.sqrt(count)), mosaic.affine
    frames = []
    for index in range(count):
        top, left = index // across * rows, index % across * columns
        position = affine[:3, 3] + index * affine[:3, 2]
        own = {"Rows": rows, "Columns": columns, "ImagePositionPatient": position.tolist()}
        tile = (slice(top, top + rows), slice(left, left + columns))
        frames.append(DicomFrame(path, 0, (own, header), tile))
    return frames
