"""TIFF: plain pictures and stacks, ImageJ hyperstacks, OME-TIFF, and slides such as SVS."""

import logging
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from core.errors import InputError, Progress, share_of
from core.formats.images import tiff_metadata, tiff_slides
from core.formats.images.axes import AXIS_NAMES, guess_axes
from core.formats.images.colours import (
    from_cmyk,
    looks_like_alpha,
    palette_labels,
    upright,
    white_of,
    without_alpha,
)
from core.formats.images.reading import SOFTWARE, ImageSeries, Request, check_size, read_array
from core.imaging.image import Image
from core.imaging.image_parts import FileGrid, ImageSource, MaskEncoding

_CUT_SHORT = "it is cut short: some of its pages are missing."
_UNNAMED_AXES = "QI"
# These write any array, and tag its fourth channel as alpha.
_ARRAY_WRITERS = ("tifffile", "InsightToolkit", "OME")
_ORIENTATION_TAG = 274

logging.getLogger("tifffile").disabled = True  # its messages quote headers


def scan(path: Path, progress: Progress) -> list[ImageSeries]:
    with _opened(path) as file:
        if not file.series:  # a slide's list of pages often comes last
            raise InputError("it is damaged or cut short: none of its pages can be found.")
        found = []
        for index, series in enumerate(file.series):
            if not tiff_slides.shows_the_glass(file, index):
                axes, guessed = _axes_of(series)
                plain = _described(path, index, series.name or "", series.shape, axes, guessed)
                found.append(tiff_slides.with_regions(plain, file, index, partial(_opened, path)))
        return found


def _described(
    path: Path, index: int, name: str, stored: tuple[int, ...], axes: str, guessed: bool | None
) -> ImageSeries:
    """`guessed` is None for axes that the user has named."""
    times, depth, *plane, _ = _sizes(axes, stored)
    shown = [n for n, axis in enumerate(axes) if stored[n] > 1 or axis in "YX"]

    def with_axes(given: str) -> ImageSeries:
        letters = dict(zip(shown, given, strict=True))
        named = "".join(letters.get(n, "T") for n in range(len(axes)))
        return _described(path, index, name, stored, named, None)

    return ImageSeries(
        name,
        (depth, *plane) if depth > 1 else tuple(plane),
        partial(_load, path, index, axes, guessed),
        times,
        axes="".join(axes[n] for n in shown),
        stored_shape=tuple(stored[n] for n in shown),
        axes_guessed=bool(guessed),
        with_axes=with_axes,
    )


def _axes_of(series: Any) -> tuple[str, bool]:
    """A letter of ours for each axis, and whether any is a guess."""
    page, axes = series.keyframe, series.axes
    if series.kind == "shaped" and series.ndim > 2 and '"axes"' not in page.description:
        long = [n for n, size in enumerate(series.shape) if size > 1]
        if len(long) > 1:
            samples_at = long.index(axes.index("S")) if page.samplesperpixel > 1 else None
            guess = guess_axes([series.shape[n] for n in long], samples_at)
            is_last = axes.endswith("S")
            if samples_at is not None and (is_last or series.dtype == np.uint8):
                guess = guess.replace("C", "S") if guess.find("C") == samples_at else guess
            letters = dict(zip(long, guess, strict=True))
            return "".join(letters.get(n, "T") for n in range(series.ndim)), len(long) > 2
    unnamed = [n for n, axis in enumerate(axes) if axis in _UNNAMED_AXES]
    named = [axis if axis in AXIS_NAMES else "C" if axis == "E" else "T" for axis in axes]
    if unnamed and "Z" not in axes:
        named[unnamed[-1]] = "Z"
    return "".join(named), bool(unnamed)


def write(path: Path, labels: np.ndarray, like: Image) -> None:
    is_ome = ".ome." in path.name.lower()[-9:]
    described = tiff_metadata.for_ome(like) if is_ome else tiff_metadata.for_imagej(like)
    plain: dict[str, Any] = {"photometric": "minisblack", "compression": "zlib"}
    # ITK ignores a JPEG's orientation and misreads a TIFF's, so only a TIFF's own is passed on.
    if orientation := like.file_grid.tiff_orientation:
        plain["extratags"] = [(_ORIENTATION_TAG, "H", 1, orientation, True)]
    tifffile.imwrite(
        path, labels, compressionargs={"level": 1}, software=SOFTWARE, **plain, **described
    )


def _opened(path: Path) -> tifffile.TiffFile:
    if path.suffix.lower() == ".ome":
        xml = path.read_text("utf-8")
        first = ElementTree.fromstring(xml).find(".//{*}UUID[@FileName]")
        if first is None:
            raise InputError("it names no TIFF file that holds the pixels.")
        return tifffile.TiffFile(_beside(path, first.attrib["FileName"]), omexml=xml)
    with tifffile.TiffFile(path) as file:
        if file.is_ome and "BinaryOnly" in (xml := file.ome_metadata or ""):
            pointer = ElementTree.fromstring(xml).findall("{*}BinaryOnly")[0]
            companion = _beside(path, pointer.attrib["MetadataFile"])
            is_tiff = companion.suffix.lower() != ".ome"
            described = tifffile.tiffcomment(companion) if is_tiff else companion.read_text("utf-8")
            return tifffile.TiffFile(path, omexml=str(described))
        # A stack that was written a page at a time looks like many series.
        kinds = [(series.axes, series.shape) for series in file.series] if file.is_shaped else []
        is_stack = len(kinds) > 1 and len(set(kinds)) == 1 and kinds[0][0] in ("YX", "YXS")
    return tifffile.TiffFile(path, is_shaped=False) if is_stack else tifffile.TiffFile(path)


def _beside(path: Path, name: str) -> Path:
    other = path.with_name(Path(name).name)
    if not other.is_file():
        raise InputError(f"its other part, {other.name}, is missing.")
    return other


def _roles(axes: str) -> list[list[int]]:
    """Which of the file's axes are time, depth, rows, columns and channels."""
    return [[n for n, axis in enumerate(axes) if axis in role] for role in (*"TZYX", "CS")]


def _sizes(axes: str, stored: tuple[int, ...]) -> list[int]:
    return [math.prod(stored[axis] for axis in role) for role in _roles(axes)]


def _load(path: Path, index: int, axes: str, guessed: bool | None, request: Request) -> Image:
    with _opened(path) as file:
        series = file.series[index]
        times, depth, rows, columns, channels = _sizes(axes, series.shape)
        frames = times > 1 and request.time is None
        depth = times if frames else depth
        check_size((depth, rows, columns), channels)
        _check_complete(file)
        pixels = _read(file, series, axes, request).reshape(depth, rows, columns, channels)
        page = series.keyframe
        pixels, rgb = _as_shown(pixels, page, file.is_imagej, request.as_labels)
        has_alpha = "S" in axes and _has_alpha(pixels, page, guessed is None)
        if has_alpha and not request.as_labels:
            pixels = without_alpha(pixels, EXTRASAMPLE.ASSOCALPHA in page.extrasamples)
        is_colour = guessed is None or page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
        rgb |= "S" in axes and is_colour and pixels.shape[-1] == 3
        orientation = int(page.tags.valueof("Orientation", 1))
        pixels = upright(pixels if depth > 1 else pixels[0], orientation)
        fields = tiff_metadata.read(file, index, pixels.ndim - 1, frames, swapped=orientation > 4)
        unit = ""
        if file.is_imagej and not rgb:
            pixels, unit = tiff_metadata.calibrated(pixels, file.imagej_metadata)
        pages = series.pages if series.is_multifile else []
        others = {Path(page.parent.filehandle.path) for page in pages if page and page.parent}
        others |= {Path(file.filehandle.path)} - {path.resolve()}
        inverted = file.is_imagej and page.photometric == PHOTOMETRIC.MINISWHITE
        fields["tones"] = replace(fields["tones"], unit=unit, inverted=inverted)
        if orientation in range(2, 9):
            turned: dict[str, Any] = dict.fromkeys(
                ("exif_orientation", "tiff_orientation"), orientation
            )
            fields["file_grid"] = replace(fields.get("file_grid", FileGrid()), **turned)
        if request.as_labels:
            is_exact, is_lossy = page.software == SOFTWARE, page.compression in tiff_slides.JPEG
            fields["encoding"] = MaskEncoding(True, is_exact, is_lossy, has_alpha)
    several = pixels.shape[-1] > 1
    return Image(
        pixels if several else pixels[..., 0],
        channels=several,
        rgb=rgb,
        frames=frames,
        source=ImageSource(files=tuple(sorted(others))),
        **fields,
    )


def _has_alpha(pixels: np.ndarray, page: Any, is_told: bool) -> bool:
    count = pixels.shape[-1]
    if is_told or count not in (2, 4) or count != page.samplesperpixel:
        return is_told and count == 4
    if not page.extrasamples or page.extrasamples[-1] == EXTRASAMPLE.UNSPECIFIED:
        return False
    is_picture = pixels.dtype == np.uint8 and not page.software.startswith(_ARRAY_WRITERS)
    return is_picture or looks_like_alpha(pixels[..., -1])


def _check_complete(file: Any) -> None:
    """tifffile gives what it can of a damaged stack, which would pass for a smaller one."""
    promised = (file.imagej_metadata or {}).get("images", 1)
    present = sum(series.size // series.keyframe.size for series in file.series)
    if file.is_imagej and present * file.pages.first.samplesperpixel < promised:
        raise InputError(_CUT_SHORT)
    file.filehandle.seek(file.pages.next_page_offset)
    if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        raise InputError(_CUT_SHORT)


def _read(file: Any, series: Any, axes: str, request: Request) -> np.ndarray:
    """The pixels of the time point asked for, in the order time, depth, row, column, channel."""
    roles, page = _roles(axes), series.keyframe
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
    """The picture, and whether it was made RGB. A look-up table only tints measured values."""
    kind, stored = page.photometric, as_labels or is_imagej
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * np.uint8(
            1 if stored or page.colormap is not None else 255
        )
    if kind == PHOTOMETRIC.PALETTE and not is_imagej and page.bitspersample <= 8:
        table = page.colormap.T
        table = (table >> 8 if table.max() > 255 else table).astype(np.uint8)
        is_ramp = len(table) == 256 and (np.diff(table.astype(int), axis=0) >= 0).all()
        if as_labels:
            return palette_labels(pixels[..., 0], table)[..., None], False
        if not (is_ramp and len(np.unique(table, axis=0)) > 128):
            return table[pixels[..., 0]], True
    if kind == PHOTOMETRIC.SEPARATED and pixels.shape[-1] >= 4:
        return from_cmyk(pixels), True
    if kind == PHOTOMETRIC.YCBCR and page.compression not in tiff_slides.JPEG:
        raise InputError("its colours are uncompressed YCbCr. Save it as RGB.")
    if kind in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB):
        raise InputError("its colours are L*a*b*. Save it as RGB.")
    if kind == PHOTOMETRIC.MINISWHITE and not stored:
        packed = pixels.dtype.kind == "u" and page.bitspersample > 1
        pixels[..., 0] = (2**page.bitspersample - 1 if packed else white_of(pixels)) - pixels[
            ..., 0
        ]
    return pixels, False
