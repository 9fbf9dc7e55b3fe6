"""Label images out and in, always on the grid of the image that they describe."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from core.document.objects import ObjectInfo
from core.errors import InputError, Progress, no_progress
from core.formats.files import replacing
from core.formats.images.alignment import OtherGrid, aligned, resampled
from core.formats.images.colours import as_stored, upright
from core.formats.images.masks import Mask, interpret
from core.formats.images.opening import is_dicom, load
from core.formats.images.reading import ChoiceNeeded, Request, refusing
from core.formats.structures import Selection
from core.imaging.image import Image
from core.imaging.labels import as_labels

_GRID_WRITERS = {
    ".png": "images.pictures",
    ".tif": "images.tiff",
    ".tiff": "images.tiff",
    ".nii": "images.nifti",
    ".nii.gz": "images.nifti",
    ".nrrd": "images.nrrd",
}
_SHAPE_WRITERS = {".zip": "shapes.rois", ".geojson": "shapes.geojson", ".stl": "shapes.stl"}
LABEL_SUFFIXES = tuple(_GRID_WRITERS)
SHAPE_SUFFIXES = tuple(_SHAPE_WRITERS)
_ORIENTATIONS = ("stored", "upright")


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
    values = as_labels(labels, like and like.shape)
    like = Image(values) if like is None else like
    writer = import_module(f"core.formats.{(_GRID_WRITERS | _SHAPE_WRITERS)[suffix]}")
    with replacing(path) as scratch:
        if suffix in _SHAPE_WRITERS:
            writer.write(scratch, values, like, objects or {}, progress)
        else:
            values = values.astype(np.uint8) if values.max() < 256 else values
            stored = as_stored(values, like.grid_notes.get("exif_orientation", 1))
            writer.write(scratch, stored, _stored_grid(like))
        progress(1.0)


def open_labels(
    path: str | PathLike[str],
    like: Image | None = None,
    *,
    structures: Selection = None,
    orientation: str | None = None,
    resample: bool = False,
    progress: Progress = no_progress,
) -> np.ndarray:
    """The labels in a file as uint16, turned to lie on the grid of `like`.

    Of a file that keeps separate masks, `structures` takes some by name or number, later on top.
    For a picture that EXIF turns, `orientation` says if labels lie on it "stored" or "upright".
    Labels on another grid are refused, unless `resample` allows their nearest neighbours.
    """
    choices: dict[str, Any] = {"structures": structures, "orientation": orientation}
    return read_mask(path, like, **choices, resample=resample, progress=progress).values


def read_mask(
    path: str | PathLike[str],
    like: Image | None = None,
    *,
    structures: Selection = None,
    orientation: str | None = None,
    resample: bool = False,
    progress: Progress = no_progress,
) -> Mask:
    """As `open_labels`, with the names and colours that the file gives."""
    path = Path(path)
    if orientation not in (None, *_ORIENTATIONS):
        raise InputError(f"The orientation is stored or upright, not {orientation!r:.40}.")
    if is_dicom(path):
        from core.formats.dicom import seg

        with refusing(path):
            segments = seg.read(path, like, progress)
        if segments is not None and like is not None:
            return Mask.of(segments, like.shape, structures)
    found = load(path, None, Request(as_labels=True, progress=progress), like=like)
    with refusing(path):
        mask = interpret(found, structures)
        values = mask.values
        if like is not None and _lies_as_stored(path, found, like, orientation):
            values = aligned(values, found, _stored_grid(like))
            values = upright(values[..., None], like.grid_notes["exif_orientation"])[..., 0]
        elif like is not None:
            try:
                values = aligned(values, found, like)
            except OtherGrid as refusal:
                values = resampled(values, found, like, resample, str(refusal))
        return replace(mask, values=np.array(values, np.uint16, order="C"))


def _stored_grid(image: Image) -> Image:
    """The grid as programs that ignore EXIF see it."""
    if image.grid_notes.get("exif_orientation", 1) < 5:
        return image
    spacing = image.spacing and (*image.spacing[:-2], *image.spacing[:-3:-1])
    return replace(
        image, pixels=image.pixels.swapaxes(image.ndim - 2, image.ndim - 1), spacing=spacing
    )


def _lies_as_stored(path: Path, found: Image, like: Image, orientation: str | None) -> bool:
    if "exif_orientation" not in like.grid_notes or "exif_orientation" in found.grid_notes:
        return False
    if orientation is not None:
        return orientation == "stored"
    if _stored_grid(like).shape != like.shape:
        return found.shape[-2:] != like.shape[-2:]
    # Only a picture can have come from a program that honours the tag.
    if found.grid_notes.get("exact", True):
        return True
    raise ChoiceNeeded(
        f"The picture is shown turned, as its EXIF tag asks, and {path.name} fits it both ways. "
        "Choose its orientation, stored or upright: ImageJ and ITK work on the picture as stored, "
        "and photo editors on it upright.",
        "orientation",
        _ORIENTATIONS,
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
