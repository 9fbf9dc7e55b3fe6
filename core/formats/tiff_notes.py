"""What a TIFF says of its pixel size and channels, in the words of ImageJ, OME or its own tags."""

import json
from typing import Any
from xml.etree import ElementTree

import numpy as np

from core.document.image import MILLIMETRES, Image
from core.formats.geometry import affine_of, placed_by, shown_unit, sized_by, unit_length

# TIFF has no field for an origin or a direction, so our labels carry them under this name.
_AFFINE = "contourlab_lps_mm"
_INCH = 25.4
_TAG_UNITS = {2: _INCH, 3: 10.0, 4: 1.0, 5: 1e-3}
_FINEST_PRINT = 2400

Lengths = list[float | None]  # z, y and x, in millimetres


def read(file: Any, index: int, ndim: int, frames: bool, swapped: bool) -> dict[str, Any]:
    """The fields of the `Image` for one series."""
    series = file.series[index]
    if series.kind == "ome":
        lengths, unit, names, affine = _from_ome(file.ome_metadata, index)
    elif file.is_imagej:
        lengths, unit, names, affine = _from_imagej(file.imagej_metadata, series.keyframe)
    else:
        length = _TAG_UNITS.get(series.keyframe.resolutionunit)
        lengths = [None, *_from_resolution(series.keyframe, length, length)]
        unit, names, affine = "µm" if (lengths[2] or 1) < 0.01 else "mm", (), None
    depth, *plane = lengths
    plane = plane[::-1] if swapped else plane
    if frames:
        depth = min(length or 0 for length in plane)
    fields = sized_by([depth, *plane][-ndim:], unit)
    if fields and affine:
        placed = placed_by(np.array(json.loads(affine), float).reshape(4, 4), ndim, unit)
        # ImageJ may since have changed the pixel size, and not our note.
        if np.allclose(placed["spacing"], fields["spacing"], rtol=1e-4):
            fields = placed
    return {**fields, "channel_names": names}


def for_imagej(image: Image) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": _axes(image), **_affine_note(image)}
    if image.spacing is None:
        return {"imagej": True, "metadata": metadata}
    metadata["unit"] = image.unit.replace("µm", "micron")
    if image.ndim == 3 and not image.frames:
        metadata["spacing"] = image.spacing[0]
    resolution = (1 / image.spacing[-1], 1 / image.spacing[-2])
    return {"imagej": True, "metadata": metadata, "resolution": resolution}


def for_ome(image: Image) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": _axes(image)}
    if note := _affine_note(image):
        metadata["Description"] = f"{_AFFINE}={note[_AFFINE]}"
    if image.spacing is None:
        return {"ome": True, "metadata": metadata}
    for axis, length in zip(_axes(image), image.spacing, strict=True):
        if axis != "T":
            metadata |= {f"PhysicalSize{axis}": length, f"PhysicalSize{axis}Unit": image.unit}
    per_cm = [MILLIMETRES["cm"] / image.millimetres / length for length in image.spacing[:-3:-1]]
    return {"ome": True, "metadata": metadata, "resolution": per_cm, "resolutionunit": "CENTIMETER"}


def _axes(image: Image) -> str:
    return ("TYX" if image.frames else "ZYX")[-image.ndim :]


def _affine_note(image: Image) -> dict[str, str]:
    placed = image.direction is not None or image.origin is not None
    return {_AFFINE: json.dumps(affine_of(image).ravel().tolist())} if placed else {}


def _from_ome(xml: str, index: int) -> tuple[Lengths, str, tuple[str, ...], str | None]:
    images = ElementTree.fromstring(xml).findall("{*}Image")
    image = [image for image in images if image.find(".//{*}TiffData") is not None][index]
    pixels = image.findall("{*}Pixels")[0]
    units = [unit_length(pixels.get(f"PhysicalSize{axis}Unit", "µm")) or 0 for axis in "ZYX"]
    sizes = [float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "ZYX"]
    lengths: Lengths = [size * unit for size, unit in zip(sizes, units, strict=True)]
    names = [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    affine = image.findtext("{*}Description", "").partition(f"{_AFFINE}=")[2]
    return lengths, shown_unit(units[-1]), _distinct(names), affine


def _from_imagej(notes: Any, page: Any) -> tuple[Lengths, str, tuple[str, ...], str | None]:
    x_unit = unit_length(notes.get("unit"))
    y_unit, z_unit = (unit_length(notes.get(key, notes.get("unit"))) for key in ("yunit", "zunit"))
    # ImageJ leaves out a spacing of 1.
    depth = z_unit and abs(float(notes.get("spacing", 1))) * z_unit
    names = notes.get("Labels", []) if notes.get("images") == notes.get("channels") else []
    lengths = [depth, *_from_resolution(page, y_unit, x_unit)]
    return lengths, shown_unit(x_unit or 1), _distinct(names), notes.get(_AFFINE)


def _from_resolution(page: Any, y_unit: float | None, x_unit: float | None) -> Lengths:
    across, down = page.get_resolution()
    if not (x_unit and y_unit and across and down and "XResolution" in page.tags):
        return [None, None]
    if x_unit >= MILLIMETRES["cm"] and _is_for_print(across * _INCH / x_unit):
        return [None, None]
    return [y_unit / down, x_unit / across]


def _is_for_print(dpi: float) -> bool:
    """A whole number of dots an inch is a screen's or a printer's, and says nothing of the object.

    Multiples of 127 are whole numbers of dots a millimetre, and 25.4 is one, a common stand-in.
    """
    is_whole = abs(dpi - round(dpi)) < 0.03 and round(dpi) % 127 != 0
    return (is_whole and dpi <= _FINEST_PRINT) or abs(dpi - _INCH) < 1e-3


def _distinct(names: Any) -> tuple[str, ...]:
    """Names for the channels, if each has one of its own."""
    # ImageJ keeps a slice's whole DICOM header under the first line of its label.
    short = [" ".join(str(name).partition("\n")[0].split())[:40] for name in names]
    return tuple(short) if len(short) > 1 and all(short) and len(set(short)) == len(short) else ()
