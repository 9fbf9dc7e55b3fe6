"""The way in and out for labels as DICOM: a Segmentation (SEG) or a Structure Set (RTSTRUCT)."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pydicom

from core.document.objects import ObjectInfo
from core.errors import InputError, Progress, share_of
from core.formats.dicom import rtstruct, seg
from core.formats.dicom.source import Source, find_source
from core.formats.shapes.outlines import pages_of
from core.formats.structures import Structure
from core.imaging.boxes import Patch
from core.imaging.image import Image
from core.imaging.layers import Layers, masks_in


def read(
    path: Path, like: Image | None, resample: bool, progress: Progress
) -> list[Structure] | None:
    """The structures on the grid of `like`, or None if the file is of another kind."""
    header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    is_seg = "SegmentSequence" in header
    if not is_seg and header.get("Modality") != "RTSTRUCT":
        return None
    if like is None:
        raise InputError("it cannot be opened alone. Open it with the image that it outlines.")
    if is_seg:
        return seg.read(path, header, like, resample, progress)
    return rtstruct.read(header, like, progress)


def write(
    path: Path,
    layers: Layers,
    like: Image,
    objects: Mapping[int, ObjectInfo],
    kind: str,
    progress: Progress,
) -> None:
    """`objects` describes every label, and may describe some that this image lacks."""
    if not any(layer.any() for layer in layers):
        raise InputError("There is no object to export.")
    source = find_source(like, share_of(progress, 0, 2))
    if source.image.source.resampled:
        _check_on_slices(layers, source, objects)
    if kind == "rtstruct":
        rtstruct.write(path, layers, source, objects, share_of(progress, 1, 2))
    else:
        from core.formats.dicom import seg_writer  # highdicom takes a second to load

        seg_writer.write(path, layers, source, objects, share_of(progress, 1, 2))


def _check_on_slices(layers: Layers, source: Source, objects: Mapping[int, ObjectInfo]) -> None:
    size = (source.frames[0].get("Rows"), source.frames[0].get("Columns"))
    scanned = [
        (page.plane, Patch(tuple(map(round, page.corner)), np.empty(size, bool)).region)
        for page in pages_of(source.image)
    ]
    for label, mask in masks_in(layers).items():
        sections = ((mask.section(plane), region) for plane, region in scanned)
        if not any(part.values.size and part.over(region).any() for part, region in sections):
            raise InputError(
                f"{objects[label].name} lies on none of the scanned slices, so a DICOM export "
                "would lose it. Extend it to one, or export another format."
            )
