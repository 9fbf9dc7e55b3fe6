"""TIFF: plain pictures and stacks, ImageJ hyperstacks and OME-TIFF."""

import logging
import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from core.document.image import Image
from core.errors import InputError, Progress
from core.formats import tiff_notes
from core.formats.colours import from_cmyk, upright, white_of, without_alpha
from core.formats.reading import Request, Series, check_size, read_array
from core.progress import share_of

_CUT_SHORT = "it is cut short: some of its pages are missing."
_UNNAMED_AXES = "QI"
_JPEG = (6, 7, 33007, 34892)  # whose decoder gives RGB

logging.getLogger("tifffile").disabled = True  # its messages quote headers


def scan(path: Path, progress: Progress) -> list[Series]:
    with _opened(path) as file:
        found = []
        for index, series in enumerate(file.series):
            times, depth, *plane, _ = _sizes(series)
            shape = (depth, *plane) if depth > 1 else tuple(plane)
            found.append(Series(series.name or "", shape, partial(_load, path, index), times))
        return found


def write(path: Path, labels: np.ndarray, like: Image) -> None:
    is_ome = ".ome." in path.name.lower()[-9:]
    described = tiff_notes.for_ome(like) if is_ome else tiff_notes.for_imagej(like)
    plain: dict[str, Any] = {"photometric": "minisblack", "compression": "zlib"}
    tifffile.imwrite(path, labels, compressionargs={"level": 1}, **plain, **described)


def _opened(path: Path) -> tifffile.TiffFile:
    with tifffile.TiffFile(path) as file:
        # A stack that was written a page at a time looks like many series.
        kinds = [(series.axes, series.shape) for series in file.series] if file.is_shaped else []
        is_stack = len(kinds) > 1 and len(set(kinds)) == 1 and kinds[0][0] in ("YX", "YXS")
    return tifffile.TiffFile(path, is_shaped=False) if is_stack else tifffile.TiffFile(path)


def _roles(series: Any) -> list[list[int]]:
    """Which of the file's axes are time, depth, rows, columns and channels."""
    axes = series.axes
    depth = [axes.index("Z")] if "Z" in axes else []
    depth = depth or [n for n, axis in enumerate(axes) if axis in _UNNAMED_AXES][-1:]
    channels = [n for n, axis in enumerate(axes) if axis in "CSE"]
    known = [depth, [axes.index("Y")], [axes.index("X")], channels]
    return [[n for n in range(len(axes)) if not any(n in role for role in known)], *known]


def _sizes(series: Any) -> list[int]:
    return [math.prod(series.shape[axis] for axis in role) for role in _roles(series)]


def _load(path: Path, index: int, request: Request) -> Image:
    with _opened(path) as file:
        series = file.series[index]
        times, depth, rows, columns, channels = _sizes(series)
        frames = times > 1 and request.time is None
        depth = times if frames else depth
        check_size((depth, rows, columns), channels)
        _check_complete(file)
        pixels = _read(file, series, request).reshape(depth, rows, columns, channels)
        page = series.keyframe
        pixels, rgb = _as_shown(pixels, page, file.is_imagej, request.as_labels)
        orientation = int(page.tags.valueof("Orientation", 1))
        pixels = upright(pixels if depth > 1 else pixels[0], orientation)
        notes = tiff_notes.read(file, index, pixels.ndim - 1, frames, swapped=orientation > 4)
        pages = series.pages if series.is_multifile else []
        others = {Path(page.parent.filehandle.path) for page in pages if page and page.parent}
        inverted = file.is_imagej and page.photometric == PHOTOMETRIC.MINISWHITE
    several = pixels.shape[-1] > 1
    return Image(
        pixels if several else pixels[..., 0],
        channels=several,
        rgb=rgb,
        inverted=inverted,
        frames=frames,
        source_files=tuple(sorted(others)),
        **notes,
    )


def _check_complete(file: Any) -> None:
    """tifffile gives what it can of a damaged stack, which would pass for a smaller one."""
    promised = (file.imagej_metadata or {}).get("images", 1)
    present = sum(series.size // series.keyframe.size for series in file.series)
    if file.is_imagej and present * file.pages.first.samplesperpixel < promised:
        raise InputError(_CUT_SHORT)
    file.filehandle.seek(file.pages.next_page_offset)
    if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        raise InputError(_CUT_SHORT)


def _read(file: Any, series: Any, request: Request) -> np.ndarray:
    """The pixels of the time point asked for, in the order time, depth, row, column, channel."""
    roles, page = _roles(series), series.keyframe
    wanted = [slice(None)] * series.ndim
    if request.time is not None and roles[0]:
        moment = np.unravel_index(request.time, [series.shape[axis] for axis in roles[0]])
        for axis, at in zip(roles[0], moment, strict=True):
            wanted[axis] = slice(at, at + 1)
    # The leading axes count pages, and the rest lie within a page.
    split = next(n for n in range(series.ndim) if math.prod(series.shape[n:]) <= page.size)
    numbers = np.arange(series.size // page.size).reshape(series.shape[:split])
    numbers = np.asarray(numbers[tuple(wanted[:split])])
    pixels = np.empty((numbers.size, *series.shape[split:]), series.dtype)
    for done, number in enumerate(numbers.ravel().tolist()):
        progress = share_of(request.progress, done, numbers.size)
        pixels[done] = _page(file, series, number, progress).reshape(pixels.shape[1:])
        progress(1)
    within_pages: Any = (..., *wanted[split:])
    pixels = pixels.reshape(numbers.shape + pixels.shape[1:])[within_pages]
    return pixels.transpose([axis for role in roles for axis in role])


def _page(file: Any, series: Any, number: int, progress: Progress) -> np.ndarray:
    if series.dataoffset is not None and not series.is_multifile:
        # ImageJ describes only the first page of a large stack, and the others follow it.
        file.filehandle.seek(series.dataoffset + number * series.keyframe.nbytes)
        dtype = series.dtype.newbyteorder(file.byteorder)
        return read_array(file.filehandle, series.keyframe.shape, dtype, progress)
    page = series[number]
    if page is None:
        raise InputError("some of its pages, or the other files that hold them, are missing.")
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > page.parent.filehandle.size:
        raise InputError(_CUT_SHORT)
    return page.asarray()


def _as_shown(
    pixels: np.ndarray, page: Any, is_imagej: bool, as_labels: bool
) -> tuple[np.ndarray, bool]:
    """The picture, and whether it is RGB. ImageJ's look-up tables only tint measured values."""
    kind, stored = page.photometric, as_labels or is_imagej
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * np.uint8(
            1 if stored or page.colormap is not None else 255
        )
    if kind == PHOTOMETRIC.PALETTE and not stored:
        table = page.colormap.T
        table = (table >> 8 if table.max() > 255 else table).astype(np.uint8)
        return table[pixels[..., 0]], True
    if kind == PHOTOMETRIC.SEPARATED and pixels.shape[-1] >= 4:
        return from_cmyk(pixels), True
    if kind == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
        raise InputError("its colours are uncompressed YCbCr. Save it as RGB.")
    if kind in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB):
        raise InputError("its colours are L*a*b*. Save it as RGB.")
    if kind == PHOTOMETRIC.MINISWHITE and not stored:
        packed = pixels.dtype.kind == "u" and page.bitspersample > 1
        pixels[..., 0] = (2**page.bitspersample - 1 if packed else white_of(pixels)) - pixels[
            ..., 0
        ]
    extra = page.extrasamples[-1] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
    if extra != EXTRASAMPLE.UNSPECIFIED and pixels.shape[-1] == page.samplesperpixel:
        pixels = without_alpha(pixels, as_labels, premultiplied=extra == EXTRASAMPLE.ASSOCALPHA)
    return pixels, kind in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and pixels.shape[-1] == 3
