"""OME-Zarr 0.1 to 0.5, through zarr: one image, a plate's fields, or bioformats2raw's series."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from core.errors import InputError, Progress
from core.formats.images.reading import ImageSeries
from core.formats.images.scenes import (
    GLASS_PICTURES,
    Reader,
    Scene,
    cut,
    fields_of,
    positions,
    series_of,
)
from core.imaging.affine import unit_length

_BY_TYPE = {"time": "T", "channel": "C"}
_SECONDS = {"microsecond": 1e-6, "millisecond": 1e-3, "second": 1, "minute": 60, "hour": 3600}
_PICKLED = (
    "its pixels are stored as Python pickles, which can run code and are never loaded. "
    "Ask for a copy with a usual compression, such as Blosc."
)


def scan(path: Path, progress: Progress) -> list[ImageSeries]:
    root = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    found = [scene for group in _images_in(root) for scene in _scenes(group)]
    if not found:
        raise InputError("it is a Zarr with no OME image in it. Save it as OME-Zarr.")
    others = (scene for scene in found[1:] if scene.name.lower() not in GLASS_PICTURES)
    return [series_of(scene) for scene in (found[0], *others)]


def _notes(group: Any) -> Mapping[str, Any]:
    return group.attrs.get("ome", group.attrs)


def _images_in(group: Any) -> list[Any]:
    notes = _notes(group)
    if "multiscales" in notes:
        return [group]
    if "plate" in notes or "well" in notes:
        parts = notes["plate"]["wells"] if "plate" in notes else notes["well"]["images"]
        names = [part["path"] for part in parts]
    else:
        is_converted = "bioformats2raw.layout" in notes
        names = sorted(filter(str.isdecimal, group.group_keys()), key=int) if is_converted else []
    return [image for name in names for image in _images_in(group[name])]


def _scenes(group: Any) -> Iterator[Scene]:
    pyramid = _notes(group)["multiscales"][0]
    arrays = [_array(group, level["path"]) for level in pyramid["datasets"]]
    # Up to version 0.3, axes are bare names or are left out.
    stated = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx")]
    axes = [_BY_TYPE.get(axis.get("type", ""), axis["name"].upper()) for axis in stated]
    levels = [dict(zip(axes, array.shape, strict=True)) for array in arrays]
    scales = np.ones(len(axes)) * _scale(pyramid) * _scale(pyramid["datasets"][0])
    units = [axis.get("unit") for axis in stated]
    steps = {
        axis: float(scale)
        * (_SECONDS.get(unit or "", 0) if axis == "T" else unit_length(unit) or 0)
        for axis, scale, unit in zip(axes, scales, units, strict=True)
    }
    channels = _notes(group).get("omero", {}).get("channels", [])
    codes = [str(channel.get("color", "")).lower() for channel in channels]
    colours = [f"#{code}" if re.fullmatch("[0-9a-f]{6}", code) else "" for code in codes]
    names = [channel.get("label") or "" for channel in channels]
    fields = fields_of(levels[0], steps, steps.get("T"), names, colours)
    chunks = [dict(zip(axes, array.chunks, strict=True)) for array in arrays]
    name = group.path if "/" in group.path else str(pyramid.get("name") or "")
    for place in positions(levels[0]):
        yield Scene(name, levels, partial(_opened, arrays, axes, place), fields, chunks)


def _array(group: Any, name: str) -> Any:
    """zarr decodes with whichever codec a file names, and to load a pickle is to run its code."""
    try:
        array = group[name]
    except ValueError as error:  # zarr stops some itself, as an unknown type of data
        if "'pickle'" in str(error):
            raise InputError(_PICKLED) from None
        raise
    codecs = (*array.filters, *array.compressors)
    if any(getattr(codec, "codec_id", "") == "pickle" for codec in codecs):
        raise InputError(_PICKLED)
    return array


def _scale(notes: Mapping[str, Any]) -> Any:
    steps = notes.get("coordinateTransformations", ())
    return next((step["scale"] for step in steps if step["type"] == "scale"), 1)


@contextmanager
def _opened(
    arrays: Sequence[Any], axes: Sequence[str], place: Mapping[str, int]
) -> Iterator[Reader]:
    yield lambda level, box: cut(arrays[level], axes, box, place)
