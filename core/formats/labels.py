"""Label images out and in, always on the grid of the image that they describe."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from core.document.objects import ObjectInfo, new_object
from core.errors import InputError, Progress, no_progress
from core.formats.files import replacing
from core.formats.images.alignment import OtherGrid, aligned, resampled
from core.formats.images.colours import as_stored, upright
from core.formats.images.masks import Mask, interpret
from core.formats.images.opening import load
from core.formats.images.reading import ChoiceNeeded, Request, refusing
from core.formats.images.signatures import REGION_SUFFIX, family_of, is_dicom, zarr_headers
from core.formats.inputs import files_of
from core.formats.structures import (
    Selection,
    Structure,
    from_named_masks,
    layers_of,
    named_masks,
    omissions,
)
from core.imaging.image import Image
from core.imaging.labels import MAX_OBJECTS, as_labels
from core.imaging.layers import Layers, flattened, overlap_in

_GRID_WRITERS = {
    ".png": "images.pictures",
    ".tif": "images.tiff",
    ".tiff": "images.tiff",
    ".nii": "images.nifti",
    ".nii.gz": "images.nifti",
    ".nrrd": "images.nrrd",
}
_SHAPE_WRITERS = {".zip": "shapes.rois", ".geojson": "shapes.geojson", ".stl": "shapes.stl"}
_DICOM_WRITERS = {".dcm": "dicom.labels"}
_SHAPE_READERS = {
    **dict.fromkeys((".zip", ".roi"), "roi_reader"),
    **dict.fromkeys((".geojson", ".json"), "geojson_reader"),
}
DICOM_KINDS = ("seg", "rtstruct")
LABEL_SUFFIXES = tuple(_GRID_WRITERS)
SHAPE_SUFFIXES = tuple(_SHAPE_WRITERS)
MASK_SUFFIXES = (
    *(*LABEL_SUFFIXES, ".nhdr", ".hdr", ".mha", ".mhd", ".bmp", ".pgm", ".jpg", ".jpeg"),
    *(*_DICOM_WRITERS, *_SHAPE_READERS),
)
_ORIENTATIONS = ("stored", "upright")


def save_labels(
    path: str | PathLike[str],
    labels: Any,
    like: Image | None = None,
    *,
    objects: Mapping[int, ObjectInfo] | None = None,
    names: Mapping[int, str] | None = None,
    colours: Mapping[Any, str] | None = None,
    classes: Mapping[Any, str] | None = None,
    dicom: str | None = None,
    measurements: Any = None,
    progress: Progress = no_progress,
) -> None:
    """Write labels on the grid of `like`, or their outlines or surfaces, as the ending says.

    `labels` is a label image, or {name: mask} for structures that may overlap.
    `objects` gives outlines and segments their names, colours and classes, or `names` and `colours`
    (#rrggbb) do. For a .dcm, `dicom` is "seg" (the default) or "rtstruct", and the file names the
    patient. An RTSTRUCT takes `classes` such as {"Body": "EXTERNAL"} for its structures' types.
    A GeoJSON carries `measurements`, a table from `measure`, or else the usual ones.
    """
    check_export(Path(path), like, dicom)
    shape, names = None if like is None else like.shape, dict(names or {})
    if isinstance(labels, Mapping):
        structures = from_named_masks(labels, shape)
        layers = layers_of(structures, np.shape(next(iter(labels.values()))))
        names |= {one.number: one.name for one in structures}
    else:
        layers = [as_labels(labels, shape)]
    looks = {"names": names, "colours": colours, "classes": classes, "objects": objects}
    save_layers(
        Path(path), layers, like, **looks, dicom=dicom, measurements=measurements, progress=progress
    )


def save_layers(
    path: Path,
    layers: Layers,
    like: Image | None,
    *,
    dicom: str | None = None,
    measurements: Any = None,
    progress: Progress = no_progress,
    **looks: Any,
) -> None:
    """As `save_labels`, for objects on several layers. `looks` are its keywords on their names."""
    suffix = check_export(path, like, dicom)
    like = Image(layers[0]) if like is None else like
    writer = import_module(
        f"core.formats.{(_GRID_WRITERS | _SHAPE_WRITERS | _DICOM_WRITERS)[suffix]}"
    )
    if is_flat(path):
        if overlap_in(layers):
            raise InputError(
                f"Some objects overlap, and a pixel of {path.name} has one label. "
                "Save a .seg.nrrd, outlines or DICOM, or say which lie on top."
            )
        layers = [flattened(layers)]
    with replacing(path) as scratch:
        if suffix not in _GRID_WRITERS:
            kind = {"kind": dicom or "seg"} if suffix in _DICOM_WRITERS else {}
            table = {"measurements": measurements} if suffix == ".geojson" else {}
            described = _described(layers, **looks)
            writer.write(scratch, layers, like, described, progress=progress, **kind, **table)
        else:
            narrow = max(layer.max() for layer in layers) < 256
            turn = like.file_grid.exif_orientation
            stored = [as_stored(each.astype(np.uint8) if narrow else each, turn) for each in layers]
            is_named = looks.get("names") or looks.get("colours") or not is_flat(path)
            if suffix == ".nrrd" and is_named:
                writer.write_segments(
                    scratch, stored, _stored_grid(like), _described(layers, **looks)
                )
            else:
                writer.write(scratch, stored[0], _stored_grid(like))
        progress(1.0)


def is_flat(path: Path) -> bool:
    """Whether its format has one label for each pixel."""
    name = path.name.lower()
    return name.endswith(LABEL_SUFFIXES) and not name.endswith(".seg.nrrd")


def _described(
    layers: Layers,
    objects: Mapping[int, ObjectInfo] | None = None,
    names: Mapping[int, str] | None = None,
    colours: Mapping[Any, str] | None = None,
    classes: Mapping[Any, str] | None = None,
) -> dict[int, ObjectInfo]:
    """Every label that occurs or is named. Colours and classes go by its number or its name."""
    objects, names, colours, classes = objects or {}, names or {}, colours or {}, classes or {}
    by_name = [key for key in (*colours, *classes) if key not in names.values()]
    for label in (*names, *by_name):
        if not isinstance(label, Integral) or not 0 <= int(label) <= MAX_OBJECTS:
            raise InputError(f"Names and colours go by label number, not by {label!r:.40}.")
    for colour in colours.values():
        if not re.fullmatch("#[0-9a-fA-F]{6}", str(colour)):
            raise InputError(f"A colour is written #rrggbb, not {colour!r:.40}.")
    places = dict.fromkeys(map(int, names), 0)
    for index, layer in enumerate(layers):
        places |= dict.fromkeys(np.unique(layer[layer != 0]).tolist(), index)
    described = {}
    for label in sorted(places.keys() - {0}):
        info = objects.get(label) or new_object(label, ())
        name = str(names.get(label, info.name))
        colour = colours.get(label) or colours.get(name, info.colour)
        category = str(classes.get(label) or classes.get(name, info.category))
        described[label] = replace(
            info, name=name, colour=colour, category=category, layer=places[label]
        )
    return described


def open_structures(
    path: str | PathLike[str], like: Image | None = None, **choices: Any
) -> dict[str, np.ndarray]:
    """Each object in a file as {name: boolean mask}, whole even where they overlap.

    `choices` are as for `open_labels`.
    """
    mask = read_mask(path, like, **choices)
    if mask.caution:
        warnings.warn(f"{Path(path).name}: {mask.caution}", stacklevel=2)
    return named_masks(mask.layers, mask.names)


def open_labels(
    path: str | PathLike[str],
    like: Image | None = None,
    *,
    structures: Selection = None,
    orientation: str | None = None,
    resample: bool = False,
    invert: bool | None = None,
    progress: Progress = no_progress,
) -> np.ndarray:
    """The labels in a file as uint16, turned to lie on the grid of `like`.

    Of a file that keeps separate masks, `structures` takes some by name or number, later on top.
    For a picture that EXIF turns, `orientation` says if labels lie on it "stored" or "upright".
    Labels on another grid are refused, unless `resample` allows their nearest neighbours.
    `invert` says whether the object that has most of the border is really the background.
    """
    choices: dict[str, Any] = {
        "structures": structures,
        "orientation": orientation,
        "invert": invert,
    }
    mask = read_mask(path, like, **choices, resample=resample, progress=progress)
    labels, nuclei = mask.values, "Left out: the cells' nuclei, which open_structures reads."
    if caution := f"{mask.caution} {nuclei * bool(mask.nuclei)}".strip():
        warnings.warn(f"{Path(path).name}: {caution}", stacklevel=2)
    return labels


def read_mask(
    path: str | PathLike[str],
    like: Image | None = None,
    *,
    structures: Selection = None,
    orientation: str | None = None,
    resample: bool = False,
    invert: bool | None = None,
    progress: Progress = no_progress,
) -> Mask:
    """As `open_labels`, with the names and colours that the file gives, and overlaps on layers."""
    path = Path(path)
    if orientation not in (None, *_ORIENTATIONS):
        raise InputError(f"The orientation is stored or upright, not {orientation!r:.40}.")
    with refusing(path):
        parts = _structures_in(path, like, resample, progress)
        if parts is not None and like is not None:
            if not any(part.size for part in parts):
                raise InputError(f"it marks no pixel of this image. {omissions(parts)}".strip())
            return Mask.of(parts, like.shape, structures)
    found = load(path, None, Request(as_labels=True, progress=progress), like=like)

    def placed(values: np.ndarray) -> np.ndarray:
        if like is not None and _lies_as_stored(path, found, like, orientation):
            values = aligned(values, found, _stored_grid(like))
            values = upright(values[..., None], like.file_grid.exif_orientation)[..., 0]
        elif like is not None:
            try:
                values = aligned(values, found, like)
            except OtherGrid as refusal:
                values = resampled(values, found, like, resample, str(refusal))
        return np.array(values, np.uint16, order="C")

    with refusing(path):
        mask = interpret(found, structures, invert)
        return replace(mask, layers=list(map(placed, mask.layers)))


def _structures_in(
    path: Path, like: Image | None, resample: bool, progress: Progress
) -> list[Structure] | None:
    """What a file of separate masks or outlines holds, or None if it is a label image."""
    if is_dicom(path):
        from core.formats.dicom.labels import read

        return read(path, like, resample, progress)
    reader = _SHAPE_READERS.get(path.suffix.lower())
    if reader is None or family_of(path):
        return None
    if like is None:
        raise InputError("it cannot be opened alone. Open it with the image that it outlines.")
    return import_module(f"core.formats.shapes.{reader}").read(path, like, progress)


def _stored_grid(image: Image) -> Image:
    """The grid as programs that ignore EXIF see it."""
    if image.file_grid.exif_orientation < 5:
        return image
    spacing = image.spacing and (*image.spacing[:-2], *image.spacing[:-3:-1])
    return replace(
        image, pixels=image.pixels.swapaxes(image.ndim - 2, image.ndim - 1), spacing=spacing
    )


def _lies_as_stored(path: Path, found: Image, like: Image, orientation: str | None) -> bool:
    if like.file_grid.exif_orientation == 1 or found.file_grid.exif_orientation != 1:
        return False
    if orientation is not None:
        return orientation == "stored"
    if _stored_grid(like).shape != like.shape:
        return found.shape[-2:] != like.shape[-2:]
    # Only a picture can have come from a program that honours the tag.
    if found.encoding.is_exact or not found.encoding.is_picture:
        return True
    raise ChoiceNeeded(
        f"The picture is shown turned, as its EXIF tag asks, and {path.name} fits it both ways. "
        "Choose its orientation, stored or upright: ImageJ and ITK work on the picture as stored, "
        "and photo editors on it upright.",
        "orientation",
        _ORIENTATIONS,
    )


def check_export(path: Path, like: Image | None, dicom: str | None = None) -> str:
    """The ending of a path that `save_labels` can write. Call it before long work, too."""
    suffixes = (*LABEL_SUFFIXES, *SHAPE_SUFFIXES, *_DICOM_WRITERS)
    suffix = next((suffix for suffix in suffixes if path.name.lower().endswith(suffix)), None)
    if like is not None:
        protect_source(path, like)
    if suffix is None:
        raise InputError(f"Cannot write {path.name}: end its name with {', '.join(suffixes)}.")
    if dicom not in (None, *DICOM_KINDS):
        raise InputError(f"The kind of DICOM is seg or rtstruct, not {dicom!r:.40}.")
    if dicom and suffix not in _DICOM_WRITERS:
        raise InputError(f"Cannot write {path.name} as DICOM: end its name with .dcm.")
    if suffix in _DICOM_WRITERS and (like is None or is_of_other_format(like)):
        raise InputError("Only the labels of a DICOM image can be saved as DICOM.")
    return suffix


def is_of_other_format(image: Image) -> bool:
    """Whether it is known not to be DICOM. A project may have lost the way to its source."""
    source = image.source.path
    if source is None or not source.exists():
        return False
    return bool(zarr_headers(source)) or not (source.is_dir() or is_dicom(source))


def suitable_ending(image: Image) -> str:
    """One that keeps the image's geometry."""
    if image.file_grid.nrrd:
        return ".nrrd"
    if image.file_grid.affine or image.direction is not None:
        return ".nii.gz"
    return ".png" if image.ndim == 2 and image.spacing is None else ".tif"


def protect_source(path: Path, image: Image) -> None:
    """Refuse to write over any file that an image came from, under whatever name."""
    own = image.source.path
    slide = files_of(own) if own and own.suffix.lower() == REGION_SUFFIX else []
    for source in (own, *slide, *image.source.files):
        try:
            is_source = source is not None and path.samefile(source)
        except OSError:
            continue
        if is_source:
            raise InputError(f"{path.name} is the source image. Choose another name.")
