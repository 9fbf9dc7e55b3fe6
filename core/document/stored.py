"""A document as plain JSON with arrays for leaves, for projects, autosaves and lessons.

The tree does not say where the image came from: file and folder names often hold a patient's name.
"""

import re
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from core.document.colour_maps import is_colour
from core.document.document import Document
from core.document.gestures import CHOICES, Seed
from core.document.label_blocks import blocks_of
from core.document.label_table import LabelTable
from core.document.objects import ObjectInfo
from core.document.outlining import Held
from core.errors import DAMAGE, InputError
from core.imaging.affine import affine_of
from core.imaging.boxes import Patch, Region, enclosing, whole
from core.imaging.image import Image
from core.imaging.image_parts import FileGrid, ImageSource, Tones
from core.imaging.labels import MAX_OBJECTS
from core.imaging.stains import SIXTHS, STAINS

_IMAGE_FACTS = {
    "spacing": list | None,
    "channels": bool,
    "unit": str,
    "origin": list | None,
    "direction": list | None,
    "channel_names": list,
    "interval": float | None,
    "rgb": bool,
    "padding": float | int | None,
    "frames": bool,
}
# The stored key of each field of an image's parts, and its type.
_TONES = {
    "unit": ("value_unit", str),
    "window": ("window", list | None),
    "inverted": ("inverted", bool),
    "colours": ("channel_colours", list),
    "units": ("channel_units", list),
    "windows": ("channel_windows", list),
}
_SOURCE = {
    "series": ("series", int | None),
    "time": ("time", int | None),
    "axes": ("axes", str | None),
    "title": ("title", str),
    "slices": ("source_slices", list),
    "resampled": ("resampled", str),
    "companions": ("companions", list),
    "was_rgb": ("was_rgb", bool),
    "has_regions": ("has_regions", bool),
}
_GRID = {
    **dict.fromkeys(("affine", "file_affine", "slide_corner"), list | None),
    **dict.fromkeys(("nifti", "nrrd"), dict | None),
    **dict.fromkeys(("exif_orientation", "tiff_orientation"), int),
    **dict.fromkeys(("other_affines", "downsample"), list),
    "depth_assumed": bool,
}
_OBJECT_FACTS = {
    each.name: each.type for each in fields(ObjectInfo) if each.type in (str, bool, int)
}
_MAX_LAYERS = 1000


def document_to_tree(document: Document) -> dict[str, Any]:
    """Later edits leave the tree as it is. It shares all arrays that no edit has touched."""
    return {
        "image": _image_to_tree(document.image),
        "source_stamp": document.source_stamp,
        "mask_stamp": document.mask_stamp,
        "inputs": sorted(document.inputs),
        "table": document.table.to_json(),
        "labels": [
            {"layer": layer, **_patch_to_tree(block)}
            for layer, block in blocks_of(document).patches()
        ],
        "objects": [_object_to_tree(label, info) for label, info in document.objects.items()],
    }


def held_to_tree(label: int, held: Held) -> dict[str, Any]:
    masks = {"mask": _patch_to_tree(held.mask), "spared": _patch_to_tree(held.spared)}
    return {"label": label, "object": held.info and _object_to_tree(label, held.info), **masks}


def held_from_tree(entry: Any, image: Image) -> tuple[int, Held]:
    masks = [_read_patch(entry[key], image, bool) for key in ("mask", "spared")]
    info = None if entry["object"] is None else _read_object(entry["object"], image)[1]
    return int(entry["label"]), Held(info, *masks)


def read_layer(stored: Any) -> int:
    _require(type(stored) is int and 0 <= stored < _MAX_LAYERS)
    return stored


def _image_to_tree(image: Image) -> dict[str, Any]:
    facts = {name: getattr(image, name) for name in _IMAGE_FACTS}
    for part, keys in ((image.tones, _TONES), (image.source, _SOURCE)):
        facts |= {key: getattr(part, name) for name, (key, _) in keys.items()}
    notes = {name: _nested(list, getattr(image.file_grid, name)) for name in _GRID}
    if not image.file_grid.sized_by_hand:  # which the key's presence stands for
        del notes["file_affine"]
    notes["picture_folder"] = image.source.is_picture_folder
    notes["renamed"] = image.source.has_renamed_channels
    facts = {key: _nested(list, value) for key, value in facts.items()}
    return {"pixels": image.pixels, **facts, "grid_notes": notes}


def _patch_to_tree(patch: Patch) -> dict[str, Any]:
    return {"origin": list(patch.origin), "values": patch.values}


def _object_to_tree(label: int, info: ObjectInfo) -> dict[str, Any]:
    region = [[span.start, span.stop] for span in info.region]
    gestures = [gesture.to_json() for gesture in info.gestures]
    return {**vars(info), "label": label, "region": region, "gestures": gestures}


def document_from_tree(tree: Any) -> Document:
    part = "image"
    try:
        document = Document(_read_image(tree["image"]))
        document.source_stamp = str(tree.get("source_stamp", ""))
        document.mask_stamp = str(tree.get("mask_stamp", ""))
        document.inputs = set(map(str, tree.get("inputs", ())))
        if tree.get("table") is not None:  # version 1 has none
            document.table = LabelTable.from_json(tree["table"])
        part = "label image"
        painted = [_paint(document, block) for block in tree["labels"]]
        part = "list of objects"
        document.objects.update(_read_object(entry, document.image) for entry in tree["objects"])
        for layer in {*document.by_layer(document.objects), *(layer for layer, _ in painted)}:
            _check_objects(document, layer, [box.region for own, box in painted if own == layer])
        blocks_of(document).take(painted)
    except InputError:
        raise
    except (*DAMAGE, RecursionError):
        raise InputError(f"The stored {part} is damaged.") from None
    return document


def _read_image(stored: Any) -> Image:
    def read(keys: Mapping[str, tuple[str, Any]]) -> dict[str, Any]:
        facts = _typed(stored, dict(keys.values()))
        return {name: _nested(tuple, facts[key]) for name, (key, _) in keys.items() if key in facts}

    notes = dict(stored.get("grid_notes", {}))
    _require(isinstance(stored["pixels"], np.ndarray))
    image = Image(
        stored["pixels"],
        **read({name: (name, kind) for name, kind in _IMAGE_FACTS.items()}),
        tones=Tones(**read(_TONES)),
        source=ImageSource(
            **read(_SOURCE),
            is_picture_folder=bool(notes.get("picture_folder")),
            has_renamed_channels=bool(notes.get("renamed")),
        ),
        file_grid=FileGrid(**_typed(notes, _GRID), sized_by_hand="file_affine" in notes),
    )
    _require(affine_of(image).shape == (4, 4) and np.isfinite(affine_of(image)).all())
    _require(all(isinstance(name, str) for name in (*image.channel_names, *image.tones.units)))
    _require(np.isfinite(image.file_grid.slide_corner or (0, 0)).tolist() == [True] * 2)
    _require([0 < factor < 1e9 for factor in image.file_grid.downsample] == [True] * 3)
    _require(all(map(is_colour, image.tones.colours)))
    _require(all(w is None or float(w[0]) < float(w[1]) for w in image.tones.windows))
    _require(sum(each["channels"] for each in image.source.companions) < image.channel_count)
    _require(not image.rgb or image.channel_count == 3)
    if image.channel_names[:3] == STAINS and not image.unit_of(0):  # as up to version 2
        units = (SIXTHS,) * 3 + image.tones.units[3:]
        return replace(image, tones=replace(image.tones, unit=SIXTHS, units=units))
    return image


def _read_patch(stored: Any, image: Image, kind: type) -> Patch:
    patch = Patch(tuple(stored["origin"]), stored["values"])
    _require(np.can_cast(patch.values.dtype, kind) and all(type(n) is int for n in patch.origin))
    _require(_holds(whole(image.shape), patch.region))
    return patch


def _paint(document: Document, stored: Any) -> tuple[int, Patch]:
    block = _read_patch(stored, document.image, np.uint16)
    layer = read_layer(stored.get("layer", 0))  # versions 1 and 2 have one layer
    document.layer(layer)[block.region] = block.values
    return layer, block


def _read_gesture(entry: Any, image: Image) -> Seed:
    points, radius, axis = np.array(entry["points"], float), entry.get("radius"), entry.get("axis")
    _require(points.shape[1:] == (image.ndim,) and (np.abs(points) < 1e7).all())
    _require(entry["label"] in (0, 1) and (radius is None or 0 < radius < 1e7))
    _require(axis is None or (image.ndim == 3 and type(axis) is int and 0 <= axis < 3))
    refine = bool(entry.get("refine", True))
    seed = Seed(str(entry["kind"]), points, int(entry["label"]), radius, axis=axis, refine=refine)
    return replace(seed, choice=range(CHOICES)[entry.get("choice", 0)])


def _read_object(entry: Any, image: Image) -> tuple[int, ObjectInfo]:
    label, region = entry["label"], tuple(slice(start, stop) for start, stop in entry["region"])
    _require(type(label) is int and 0 < label <= MAX_OBJECTS)
    _require(all(type(end) is int for span in entry["region"] for end in span))
    _require(_holds(whole(image.shape), region))
    _require(re.fullmatch("#[0-9a-fA-F]{6}", entry["colour"]))
    read_layer(entry.get("layer", 0))
    gestures = tuple(_read_gesture(each, image) for each in entry.get("gestures", ()))
    return label, ObjectInfo(region=region, gestures=gestures, **_typed(entry, _OBJECT_FACTS))


def _check_objects(document: Document, layer: int, painted: list[Region]) -> None:
    """Edits rely on it that each label has an object, whose region holds all its pixels."""
    listed = set(document.by_layer(document.objects).get(layer, ()))
    if not painted:
        return _require(not listed)
    from scipy.ndimage import find_objects

    outer = enclosing(painted)
    boxes = {n: box for n, box in enumerate(find_objects(document.layer(layer)[outer]), 1) if box}
    _require(boxes.keys() == listed)
    for label, box in boxes.items():
        pairs = zip(box, outer, strict=True)
        placed = tuple(slice(s.start + base.start, s.stop + base.start) for s, base in pairs)
        _require(_holds(document.objects[label].region, placed))
    return None


def _holds(outer: Region, inner: Region) -> bool:
    return all(a.start <= b.start <= b.stop <= a.stop for a, b in zip(outer, inner, strict=True))


def _typed(stored: Any, kinds: dict[str, Any]) -> dict[str, Any]:
    """What is left out takes its default, as in a file from before that fact was added."""
    facts = {name: stored[name] for name in kinds if name in stored}
    _require(all(isinstance(value, kinds[name]) for name, value in facts.items()))
    return facts


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError


def _nested(kind: type, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return kind(_nested(kind, item) for item in value)
    return value.item() if isinstance(value, np.generic) else value
