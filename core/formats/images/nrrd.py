"""NRRD, with its pixels in the same file or in one beside the header."""

import gzip
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from nrrd.reader import _determine_datatype

from core.document.objects import ObjectInfo
from core.errors import InputError, Progress
from core.formats.images.reading import ImageSeries, Request, check_size, file_beside, read_array
from core.imaging.affine import affine_from, affine_of, placed_by, shown_unit, sized_by, unit_length
from core.imaging.image import Image
from core.imaging.image_parts import FileGrid, ImageSource, MaskEncoding
from core.imaging.layers import Layers

_OUR_SPACE = "left-posterior-superior"
_SIGNS = {
    **dict.fromkeys((_OUR_SPACE, "lps"), (1, 1, 1)),
    **dict.fromkeys(("right-anterior-superior", "ras"), (-1, -1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (1, -1, 1)),
}
_SPATIAL_KINDS = ("domain", "space", "???", "none")
_COLOUR_KINDS = ("rgb-color", "rgba-color", "3-color")


def scan(path: Path, progress: Progress) -> list[ImageSeries]:
    header, start = _read_header(path)
    space, time, channels = _roles(header)
    shape = tuple(int(header["sizes"][axis]) for axis in reversed(space))
    times = int(header["sizes"][time[0]]) if time else 1
    shape = shape[1:] if len(shape) == 3 and shape[0] == 1 else shape
    series = ImageSeries("", shape, partial(_load, path, header, start), times)
    if times == 1 or channels:
        return [series]
    letters = "ZYX"[-len(shape) :]

    def with_axes(axes: str) -> ImageSeries:
        if axes not in ("T" + letters, "C" + letters):
            raise InputError(f"the axes of this NRRD are T{letters} or C{letters}, not {axes}.")
        if axes[0] == "T":
            return timed
        kinds = ["vector" if n in time else "domain" for n in range(header["dimension"])]
        load = partial(_load, path, header | {"kinds": kinds}, start)
        return replace(timed, load=load, times=1, axes=axes)

    timed = replace(
        series,
        axes="T" + letters,
        stored_shape=(times, *shape),
        with_axes=with_axes,
        other_axes=("T" + letters, "C" + letters),
    )
    return [timed]


def read_segments(path: Path) -> list[dict[str, Any]]:
    return _segments(_read_header(path)[0])


def _read_header(path: Path) -> tuple[Any, int]:
    """And where it ends. pynrrd drops what is not ASCII, so the names are read again."""
    with path.open("rb") as file:
        header = nrrd.read_header(file)
        start = file.tell()
        file.seek(0)
        text = file.read(start).decode(errors="replace")
    return header | dict(re.findall(r"^(Segment\d+_Name):=(.*?)\r?$", text, re.MULTILINE)), start


def _segments(header: Any) -> list[dict[str, Any]]:
    """What 3D Slicer says of each segment of a .seg.nrrd."""
    numbers = {int(match[1]) for key in header if (match := re.match(r"Segment(\d+)_", key))}
    segments = []
    for n in sorted(numbers):
        levels = [round(255 * float(part)) for part in header.get(f"Segment{n}_Color", "").split()]
        segments.append(
            {
                "layer": int(header.get(f"Segment{n}_Layer", n)),
                "value": int(header.get(f"Segment{n}_LabelValue", 1)),
                "name": header.get(f"Segment{n}_Name", ""),
                "colour": f"#{bytes(levels).hex()}" if len(levels) == 3 else "",
            }
        )
    return segments


def write(path: Path, labels: np.ndarray, like: Image) -> None:
    write_segments(path, [labels], like, {})


def write_segments(
    path: Path, layers: Layers, like: Image, segments: Mapping[int, ObjectInfo]
) -> None:
    # ITK reads every NRRD as millimetres, so only labels for a NRRD take their source's unit.
    notes = like.file_grid.nrrd or {}
    unit = notes.get("unit", "mm")
    affine = affine_of(like) / unit_length(unit)
    count = notes.get("axes", 3 if like.direction is not None else like.ndim)
    count = 3 if segments else count  # as 3D Slicer needs
    header: dict[str, Any] = {"kinds": ["domain"] * count, "encoding": "gzip"}
    if like.spacing is not None or like.direction is not None or segments:
        dimensions = 3 if like.direction is not None else count
        header |= {"space": _OUR_SPACE} if dimensions == 3 else {"space dimension": 2}
        header["space directions"] = affine[:dimensions, :count].T
        header["space origin"] = affine[:dimensions, 3]
        header["space units"] = [unit] * dimensions
    shape = (1, *layers[0].shape)[-max(count, layers[0].ndim) :]
    values = layers[0].reshape(shape)
    if len(layers) > 1:  # 3D Slicer has them along the fastest axis
        values = np.stack(layers, axis=-1).reshape(*shape, len(layers))
        header["kinds"] = ["list", *header["kinds"]]
        header["space directions"] = np.vstack([[np.nan] * 3, header["space directions"]])
    written = BytesIO()
    nrrd.write(written, values, header, compression_level=1, index_order="C")
    # pynrrd writes only ASCII, and 3D Slicer keeps names in UTF-8.
    fields = "".join(_segment_fields(segments, shape)).encode()
    path.write_bytes(written.getvalue().replace(b"\n\n", b"\n" + fields + b"\n", 1))


def _segment_fields(segments: Mapping[int, ObjectInfo], shape: tuple[int, ...]) -> Iterator[str]:
    for n, (label, info) in enumerate(segments.items()):
        facts = {
            "ID": f"Segment_{label}",
            "Name": " ".join(info.name.split()),
            "Color": " ".join(f"{level / 255:.6f}" for level in bytes.fromhex(info.colour[1:])),
            "LabelValue": label,
            "Layer": info.layer,
            "Extent": " ".join(f"0 {size - 1}" for size in reversed(shape)),
        }
        yield from (f"Segment{n}_{key}:={value}\n" for key, value in facts.items())
    if segments:
        yield "Segmentation_MasterRepresentation:=Binary labelmap\n"


def _roles(header: Any) -> tuple[list[int], list[int], list[int]]:
    """Which axes, fastest first, are space, time and channels."""
    count = header["dimension"]
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * count)]
    steps = header.get("space directions", [[0]] * count)
    has_step = [step is not None and not np.isnan(step).all() for step in steps]
    space = [n for n in range(count) if kinds[n] in _SPATIAL_KINDS and has_step[n]][:3]
    others = [n for n in range(count) if n not in space]
    time = [n for n in others if kinds[n] in ("time", "list", *_SPATIAL_KINDS)]
    time = [] if _segments(header) else time  # a segmentation's list is of layers
    channels = [n for n in others if n not in time]
    if len(space) < 2 or len(time) > 1 or len(channels) > 1:
        raise InputError(f"its {count} axes are not those of an image or a volume.")
    return space, time, channels


def _load(path: Path, header: Any, start: int, request: Request) -> Image:
    space, time, channels = _roles(header)
    sizes = [int(size) for size in header["sizes"]]
    # The time points may be interleaved, so all are read.
    check_size([sizes[n] for n in (*time, *space[::-1])], sizes[channels[0]] if channels else 1)
    data_file = _data_file(path, header)
    stored = _read(path, header, start, data_file, request.progress).T
    pixels = stored.transpose(*time, *space[::-1], *channels)
    frames = bool(time) and sizes[time[0]] > 1 and request.time is None
    if len(space) == 3 and sizes[space[2]] == 1:
        pixels = pixels.squeeze(len(time))
    if time and not frames:
        pixels = pixels[request.time or 0].copy()
    rgb = bool(channels) and header.get("kinds", [""] * 9)[channels[0]].lower() in _COLOUR_KINDS
    fields = _geometry(header, space, pixels.ndim - len(channels))
    return Image(
        np.ascontiguousarray(pixels[..., :3] if rgb else pixels),
        channels=bool(channels),
        rgb=rgb,
        frames=frames,
        source=ImageSource(files=(data_file,) if data_file else ()),
        encoding=MaskEncoding(segments=_segments(header) if request.as_labels else ()),
        **fields,
    )


def _data_file(path: Path, header: Any) -> Path | None:
    name = header.get("data file", header.get("datafile"))
    return None if name is None else file_beside(path, name)


def _read(
    path: Path, header: Any, start: int, data_file: Path | None, progress: Progress
) -> np.ndarray:
    skips = any(header.get(key) for key in ("line skip", "lineskip", "byte skip", "byteskip"))
    with ExitStack() as stack:
        stream: Any = stack.enter_context((data_file or path).open("rb"))
        stream.seek(0 if data_file else start)
        if skips or header["encoding"] not in ("raw", "gzip", "gz"):
            return nrrd.read_data(header, stream, str(path), index_order="C")
        # pynrrd reads in one go, with no progress, and holds the pixels twice.
        if header["encoding"] != "raw":
            stream = stack.enter_context(gzip.open(stream))
        pixels = read_array(stream, header["sizes"][::-1], _determine_datatype(header), progress)
        stream.read(1)  # makes gzip check its sum
        return pixels


def _geometry(header: Any, space: list[int], ndim: int) -> dict[str, Any]:
    names = header.get("space units") or [header.get("units", [""] * 9)[space[0]]]
    name = names[0].strip() or "mm"
    scale = unit_length(name)
    if scale is None:
        return {}
    notes = {"unit": name if name.isascii() else "um", "axes": max(len(space), ndim)}
    if "space directions" not in header:
        lengths = (
            [abs(header["spacings"][n]) * scale for n in space] if "spacings" in header else [0]
        )
        sized = sized_by([min(lengths), *lengths[::-1]][-ndim:], shown_unit(scale))
        return {**sized, "file_grid": FileGrid(nrrd=notes)}
    signs = _SIGNS.get(header.get("space", "").lower().removesuffix("-time").removesuffix("t"))
    vectors = [*(header["space directions"][n] for n in space), header.get("space origin", [0])]
    *steps, origin = np.array([[*vector, 0, 0][:3] for vector in vectors]) * (signs or 1) * scale
    placed = placed_by(affine_from(steps, origin), ndim, shown_unit(scale), nrrd=notes)
    # A space with no name has no left or right.
    return placed if signs else {**placed, "direction": None}
