"""What a TIFF says of its pixel size and channels, in the words of ImageJ, OME or its own tags."""

import json
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np

from core.errors import InputError
from core.formats.images.channel_names import channel_names, stated_names
from core.formats.images.reading import rescaled
from core.imaging.affine import affine_of, placed_by, shown_unit, sized_by, unit_length
from core.imaging.image import MILLIMETRES, Image
from core.imaging.image_parts import FileGrid, Tones

# TIFF has no field for an origin or a direction, so our labels carry them under this name.
_AFFINE = "contourlab_lps_mm"
_APERIO_SIZE = re.compile(r"\|\s*MPP\s*=\s*(\d+(?:[.,]\d+)?)")
_INCH = 25.4
_TAG_UNITS = {2: _INCH, 3: 10.0, 4: 1.0, 5: 1e-3}
_FINEST_PRINT = 2400
_COMMON_DPI = (72, 96, 100, 120, 144, 150, 180, 200, 220, 240, 300, 350, 400, 600, 1200, 2400)
# ImageJ's calibration functions, by its numbers for them. 0 to 3 are polynomials.
_CURVES = {
    4: lambda x, c: c[0] * np.exp(c[1] * x),
    5: lambda x, c: c[0] * x ** c[1],
    6: lambda x, c: c[0] * np.log(c[1] * np.maximum(x, 0.5)),
    7: lambda x, c: c[3] + (c[0] - c[3]) / (1 + (x / c[2]) ** c[1]),
    9: lambda x, c: c[0] + c[1] * np.log(x - c[2]),
    11: lambda x, c: c[0] * np.exp(-c[1] * x) + c[2],
    21: lambda x, c: np.log10(255 / np.maximum(255 - x, 0.5)),
}
_SECONDS = {
    **dict.fromkeys(("ms", "msec"), 1e-3),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
}
_NO_CURVE = 20
_VALUE_UNITS = ("HU", "OD", "SUV", "Bq/ml", "Gy", "°C")

Lengths = list[float | None]  # z, y and x, in millimetres


def read(file: Any, index: int, ndim: int, frames: bool, swapped: bool) -> dict[str, Any]:
    """The fields of the `Image` for one series."""
    series = file.series[index]
    if series.kind == "ome":
        lengths, unit, names, affine = _from_ome(file.ome_metadata, index)
    elif file.is_imagej:
        lengths, unit, names, affine = _from_imagej(file.imagej_metadata, series.keyframe)
    elif file.is_svs and (stated := _APERIO_SIZE.search(series.keyframe.description)):
        length = float(stated[1].replace(",", ".")) * MILLIMETRES["µm"]
        lengths, unit, names, affine = [None, length, length], "µm", (), None
    else:
        tagged = _TAG_UNITS.get(series.keyframe.resolutionunit)
        lengths = [None, *_from_resolution(series.keyframe, tagged, tagged)]
        unit, names, affine = "µm" if (lengths[2] or 1) < 0.01 else "mm", (), None
    depth, *plane = lengths
    plane = plane[::-1] if swapped else plane
    is_assumed = ndim == 3 and not frames and not depth and series.kind in ("ome", "svs")
    if frames or is_assumed:
        depth = min(length or 0 for length in plane)
    fields = sized_by([depth, *plane][-ndim:], unit)
    if fields and affine:
        placed = placed_by(np.array(json.loads(affine), float).reshape(4, 4), ndim, unit)
        # ImageJ may since have changed the pixel size, and not our note.
        if np.allclose(placed["spacing"], fields["spacing"], rtol=1e-4):
            fields = placed
    if fields and is_assumed:
        fields["file_grid"] = FileGrid(depth_assumed=True)
    if series.kind == "ome":
        colours, seconds = _ome_extras(_ome_image(file.ome_metadata, index))
    else:
        colours, seconds = _imagej_extras(file.imagej_metadata or {})
    interval = seconds if frames and 0 < seconds < np.inf else None
    # Programs that know no colours give all channels the same.
    colours = colours if len(set(colours)) > 1 else ()
    return {**fields, "channel_names": names, "tones": Tones(colours=colours), "interval": interval}


def calibrated(stored: np.ndarray, notes: Any) -> tuple[np.ndarray, str]:
    """The values that ImageJ measures, and their unit."""
    curve = notes.get("cf", _NO_CURVE)
    if curve == _NO_CURVE or stored.dtype.kind == "f" or stored.dtype.itemsize > 2:
        return stored, ""
    terms = [float(notes.get(f"c{n}", 0)) for n in range(5)]
    unit = next((unit for unit in _VALUE_UNITS if unit == notes.get("vunit")), "")
    if stored.dtype == np.int16:  # ImageJ holds these shifted to unsigned
        stored = stored.view(np.uint16) ^ np.uint16(2**15)
    if curve == 0:
        return rescaled(stored, terms[1], terms[0]), unit
    if curve not in (1, 2, 3, *_CURVES):
        raise InputError("its ImageJ calibration curve is not supported. Convert it to 32-bit.")
    levels = np.arange(256**stored.dtype.itemsize, dtype=float)
    with np.errstate(all="ignore"):
        table = _CURVES.get(curve, np.polynomial.polynomial.polyval)(levels, terms)
        return table.astype(np.float32)[stored], unit


def for_imagej(image: Image) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": _axes(image), **_affine_note(image)}
    if image.spacing is None or not image.calibrated:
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
    if image.spacing is None or not image.calibrated:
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


def _ome_image(xml: str, index: int) -> ElementTree.Element:
    images = ElementTree.fromstring(xml).findall("{*}Image")
    return [image for image in images if image.find(".//{*}TiffData") is not None][index]


def _ome_extras(image: ElementTree.Element) -> tuple[tuple[str, ...], float]:
    """The channels' colours, and the seconds between frames or 0."""
    pixels = image.findall("{*}Pixels")[0]
    codes = [
        int(channel.get("Color", 0)) >> 8 & 0xFFFFFF for channel in pixels.findall("{*}Channel")
    ]
    unit = _SECONDS.get(pixels.get("TimeIncrementUnit", "s"), 0)
    colours = tuple(f"#{code:06x}" if code else "" for code in codes)
    return colours, float(pixels.get("TimeIncrement", 0)) * unit


def _imagej_extras(notes: Any) -> tuple[tuple[str, ...], float]:
    ends = [bytes(table[:, -1]) for table in np.reshape(notes.get("LUTs", []), (-1, 3, 256))]
    unit = _SECONDS.get(str(notes.get("tunit", "s")).lower(), 0)
    colours = tuple(f"#{end.hex()}" if any(end) else "" for end in ends)
    return colours, float(notes.get("finterval", 0)) * unit


def _from_ome(xml: str, index: int) -> tuple[Lengths, str, tuple[str, ...], str | None]:
    image = _ome_image(xml, index)
    pixels = image.findall("{*}Pixels")[0]
    units = [unit_length(pixels.get(f"PhysicalSize{axis}Unit", "µm")) or 0 for axis in "ZYX"]
    sizes = [float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "ZYX"]
    heights = {plane.get("TheZ"): plane for plane in pixels.findall("{*}Plane[@PositionZ]")}
    if not sizes[0] and {"0", "1"} <= heights.keys():
        sizes[0] = float(np.ptp([float(heights[z].attrib["PositionZ"]) for z in "01"]))
        units[0] = unit_length(heights["0"].get("PositionZUnit")) or 0
    lengths: Lengths = [size * unit for size, unit in zip(sizes, units, strict=True)]
    names = [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    affine = image.findtext("{*}Description", "").partition(f"{_AFFINE}=")[2]
    return lengths, shown_unit(units[-1]), stated_names(names), affine


def _from_imagej(notes: Any, page: Any) -> tuple[Lengths, str, tuple[str, ...], str | None]:
    x_unit = unit_length(notes.get("unit"))
    y_unit, z_unit = (unit_length(notes.get(key, notes.get("unit"))) for key in ("yunit", "zunit"))
    # ImageJ leaves out a spacing of 1.
    depth = z_unit and abs(float(notes.get("spacing", 1))) * z_unit
    names = notes.get("Labels", []) if notes.get("images") == notes.get("channels") else []
    lengths = [depth, *_from_resolution(page, y_unit, x_unit, is_stated=x_unit != _INCH)]
    return lengths, shown_unit(x_unit or 1), channel_names(names), notes.get(_AFFINE)


def _from_resolution(
    page: Any, y_unit: float | None, x_unit: float | None, is_stated: bool = False
) -> Lengths:
    across, down = page.get_resolution()
    if not (x_unit and y_unit and across and down and "XResolution" in page.tags):
        return [None, None]
    dpi = across * _INCH / x_unit
    is_plausible = not is_stated or round(dpi) in _COMMON_DPI
    if x_unit >= MILLIMETRES["cm"] and is_plausible and _is_for_print(dpi):
        return [None, None]
    return [y_unit / down, x_unit / across]


def _is_for_print(dpi: float) -> bool:
    """A whole number of dots an inch is a screen's or a printer's, and says nothing of the object.

    Multiples of 127 are whole numbers of dots a millimetre, and 25.4 is one, a common stand-in.
    """
    per_cm = dpi / 2.54
    for exact in np.divide(_COMMON_DPI, 2.54):  # as rounded or cut to dots a centimetre
        if abs(per_cm - exact) < 0.1 or round(per_cm, 4) in (round(exact), int(exact)):
            return True
    is_whole = abs(dpi - round(dpi)) < 0.03 and round(dpi) % 127 != 0
    is_stand_in = min(abs(dpi - _INCH), abs(per_cm - 1), abs(per_cm - 72)) < 1e-3
    return (is_whole and dpi <= _FINEST_PRINT) or is_stand_in
