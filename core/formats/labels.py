"""Label images out and in, always on the grid of the image that they describe."""

from collections.abc import Mapping
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from core.document.document import MOST_OBJECTS
from core.document.image import Image
from core.document.objects import ObjectInfo
from core.errors import InputError, Progress, no_progress
from core.formats.alignment import aligned
from core.formats.files import replacing
from core.formats.images import is_dicom, load
from core.formats.reading import Request, refusing
from core.formats.structures import Selection, flatten

_GRID_WRITERS = {
    ".png": "pictures",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".nii": "nifti",
    ".nii.gz": "nifti",
    ".nrrd": "nrrd",
}
_SHAPE_WRITERS = {".zip": "rois", ".geojson": "geojson", ".stl": "stl"}
LABEL_SUFFIXES = tuple(_GRID_WRITERS)
SHAPE_SUFFIXES = tuple(_SHAPE_WRITERS)
_MOST_COLOURS = 4096


def save_labels(
    path: str | PathLike[str],
    labels: Any,
    like: Image | None = None,
    *,
    objects: Mapping[int, ObjectInfo] | None = None,
    progress: Progress = no_progress,
) -> None:
    """Write labels on the grid of `like`, or their outlines or surfaces, as the ending says.

    `objects` gives outlines their names, colours and classes.
    """
    path = Path(path)
    suffix = check_export(path, like)
    values = whole_numbers(np.asarray(labels))
    like = Image(values) if like is None else like
    if values.shape != like.shape:
        raise InputError(f"The labels have shape {values.shape}, and the image {like.shape}.")
    writer = import_module(f"core.formats.{(_GRID_WRITERS | _SHAPE_WRITERS)[suffix]}")
    with replacing(path) as scratch:
        if suffix in _SHAPE_WRITERS:
            writer.write(scratch, values, like, objects or {}, progress)
        else:
            writer.write(scratch, values.astype(np.uint8) if values.max() < 256 else values, like)
        progress(1.0)


def open_labels(
    path: str | PathLike[str],
    like: Image | None = None,
    *,
    structures: Selection = None,
    progress: Progress = no_progress,
) -> np.ndarray:
    """The labels in a file as uint16, turned to lie on the grid of `like`.

    Of a file that keeps separate masks, `structures` takes some by name or number, later on top.
    """
    path = Path(path)
    if is_dicom(path):
        from core.formats import dicom_seg

        with refusing(path):
            segments = dicom_seg.read(path, like, progress)
        if segments is not None and like is not None:
            return flatten(segments, like.shape, structures)
    found = load(path, None, Request(as_labels=True, progress=progress))
    with refusing(path):
        values = whole_numbers(_from_colours(found) if found.channels else found.pixels)
        return np.array(
            values if like is None else aligned(values, found, like), np.uint16, order="C"
        )


def check_export(path: Path, like: Image | None) -> str:
    """The ending of a path that `save_labels` can write. Call it before long work, too."""
    suffixes = LABEL_SUFFIXES + SHAPE_SUFFIXES
    suffix = next((suffix for suffix in suffixes if path.name.lower().endswith(suffix)), None)
    if like is not None:
        protect_source(path, like)
    if suffix is None:
        raise InputError(f"Cannot write {path.name}: end its name with {', '.join(suffixes)}.")
    return suffix


def suitable_ending(image: Image) -> str:
    """One that keeps the image's geometry."""
    if "nrrd" in image.grid_notes:
        return ".nrrd"
    if "affine" in image.grid_notes or image.direction is not None:
        return ".nii.gz"
    return ".png" if image.ndim == 2 and image.spacing is None else ".tif"


def protect_source(path: Path, image: Image) -> None:
    """Refuse to write over any file that an image came from, under whatever name."""
    for source in (image.source, *image.source_files):
        try:
            is_source = source is not None and path.samefile(source)
        except OSError:
            continue
        if is_source:
            raise InputError(f"{path.name} is the source image. Choose another name.")


def whole_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "buif" or values.size == 0:
        raise InputError("Labels must be an array of whole numbers.")
    if values.dtype in (np.uint8, np.uint16):
        return values
    low, high = values.min(), values.max()
    if not 0 <= low <= high <= MOST_OBJECTS:
        raise InputError(f"Labels must lie from 0 to {MOST_OBJECTS:,}, not {low:g} to {high:g}.")
    whole = values.astype(np.uint16)
    if values.dtype.kind == "f" and (whole != values).any():
        raise InputError("Labels must be whole numbers, and these have fractions.")
    return whole


def _from_colours(found: Image) -> np.ndarray:
    """One label for each colour but black."""
    if not found.rgb:
        raise InputError(f"labels have one channel, and it has {found.channel_count}.")
    if (found.pixels[..., :2] == found.pixels[..., 1:]).all():
        return found.pixels[..., 0]
    codes = whole_numbers(found.pixels) @ np.array([2**32, 2**16, 1])
    colours = np.union1d(codes, [0])
    if len(colours) > _MOST_COLOURS:
        raise InputError(f"it has {len(colours):,} colours, so it is a picture and not labels.")
    return np.searchsorted(colours, codes)
