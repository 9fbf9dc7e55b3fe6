"""MetaImage: a text header, with the pixels after it (.mha) or in a file beside it (.mhd)."""

import math
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError, Progress
from core.formats.images.reading import ImageSeries, Request, check_size, file_beside, read_array
from core.imaging.affine import affine_from, placed_by
from core.imaging.image import Image
from core.imaging.image_parts import ImageSource

_TYPES = {
    "CHAR": "i1",
    "UCHAR": "u1",
    "SHORT": "i2",
    "USHORT": "u2",
    "INT": "i4",
    "UINT": "u4",
    "LONG": "i4",
    "ULONG": "u4",
    "LONG_LONG": "i8",
    "ULONG_LONG": "u8",
    "FLOAT": "f4",
    "DOUBLE": "f8",
}
_MAX_HEADER_LINES, _MAX_LINE_BYTES = 10_000, 2**16
_CHUNK = 2**20

Header = dict[str, str]


def scan(path: Path, progress: Progress) -> list[ImageSeries]:
    header, start = _header(path)
    sizes = [int(size) for size in header["DimSize"].split()]
    if not 2 <= len(sizes) <= 4:
        raise InputError(f"its {len(sizes)} axes are not those of an image or a volume.")
    columns, rows, depth, times = (*sizes, 1, 1)[:4]
    shape = (depth, rows, columns) if depth > 1 else (rows, columns)
    return [ImageSeries("", shape, partial(_load, path, header, start, shape, times), times)]


def _header(path: Path) -> tuple[Header, int]:
    header = {}
    with path.open("rb") as file:
        for _ in range(_MAX_HEADER_LINES):
            key, _, value = file.readline(_MAX_LINE_BYTES).decode(errors="replace").partition("=")
            header[key.strip()] = value.strip()
            if "ElementDataFile" in header:
                return header, file.tell()
    raise InputError("it is cut short: its header does not say where the pixels are.")


def _load(
    path: Path, header: Header, start: int, shape: tuple[int, ...], times: int, request: Request
) -> Image:
    channels = int(header.get("ElementNumberOfChannels", 1))
    check_size((times, *shape), channels)
    kind = header["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")
    if kind not in _TYPES or header.get("BinaryData", "True").lower() == "false":
        raise InputError("its pixels are not binary numbers of a known type.")
    is_big = any(_is_set(header, f"{key}ByteOrderMSB") for key in ("BinaryData", "Element"))
    dtype = np.dtype(("<", ">")[is_big] + _TYPES[kind])
    is_local = header["ElementDataFile"].upper() == "LOCAL"
    file = path if is_local else file_beside(path, header["ElementDataFile"])
    stored_shape = (times, *shape, channels)
    with file.open("rb") as stream:
        skipped, is_packed = int(header.get("HeaderSize", 0)), _is_set(header, "CompressedData")
        if skipped < 0 and not is_packed:  # the pixels are the file's last bytes
            skipped = max(file.stat().st_size - math.prod(stored_shape) * dtype.itemsize, 0)
        stream.seek(max(skipped, start if is_local else 0))
        source = _Inflating(stream) if is_packed else stream
        pixels = read_array(source, stored_shape, dtype, request.progress)
    frames = times > 1 and request.time is None
    if not frames:
        pixels = pixels[request.time or 0].copy() if times > 1 else pixels[0]
    return Image(
        pixels if channels > 1 else pixels[..., 0],
        channels=channels > 1,
        rgb=channels == 3 and dtype == np.uint8,
        frames=frames,
        source=ImageSource(files=() if is_local else (file,)),
        **_geometry(header, pixels.ndim - 1),
    )


def _is_set(header: Header, key: str) -> bool:
    return header.get(key, "")[:1] in ("T", "t", "1")


def _geometry(header: Header, ndim: int) -> dict[str, Any]:
    count = len(header["DimSize"].split())

    def numbers(default: np.ndarray, *keys: str) -> np.ndarray:
        text = next((header[key] for key in keys if header.get(key)), None)
        return default if text is None else np.array(text.split(), float).reshape(default.shape)

    lengths = numbers(np.zeros(count), "ElementSpacing", "ElementSize")
    axes = numbers(np.eye(count), "TransformMatrix", "Rotation", "Orientation")
    origin = numbers(np.zeros(count), "Offset", "Position", "Origin")
    # ITK writes a spacing of 1 for a picture that has none.
    if not lengths[:3].all() or (count == 2 and (lengths == 1).all()):
        return {}
    steps = np.pad(axes * lengths[:, None], ((0, 0), (0, 1)))[:3, :3]
    return placed_by(affine_from(steps, np.append(origin, 0)[:3]), ndim)


class _Inflating:
    """A zlib stream that unpacks no more than it is asked for."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._inflater = stream, zlib.decompressobj(zlib.MAX_WBITS | 32)

    def readinto(self, space: memoryview) -> int:
        while not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._stream.read(_CHUNK)
            if data := self._inflater.decompress(packed, len(space)):
                space[: len(data)] = data
                return len(data)
            if not packed:
                break
        return 0
