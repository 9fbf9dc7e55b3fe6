"""DICOM files and series folders. No field that names a patient is ever kept."""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels import as_pixel_options

from core.errors import InputError, Progress, share_of
from core.formats.dicom.codecs import decoder_for
from core.formats.dicom.frames import KEYWORDS, DicomFrame, FrameStack, frames_of, stacked
from core.formats.dicom.titles import title_of
from core.formats.dicom.values import Padding, real_values, spare_value, value_unit, window_of
from core.formats.images.reading import ImageSeries, Request, check_size, refusing
from core.formats.images.signatures import is_dicom
from core.imaging.image import Image
from core.imaging.image_parts import ImageSource, Tones

_SERIES_KEYWORDS = ("SeriesInstanceUID", "SOPInstanceUID", "SeriesNumber", "SeriesDescription")
_TAGS = [
    pydicom.tag.Tag(keyword)
    for keyword in (*KEYWORDS, *_SERIES_KEYWORDS, "Modality", "SOPClassUID", "BodyPartExamined")
]
_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_MASK_FOLDER = re.compile(r"(masks?|labels?|segs|segmentations)(tr|ts)?", re.IGNORECASE)
_SYNTAXES: dict[Any, uid.UID] = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}

logging.getLogger("pydicom").disabled = True  # its messages quote headers


def scan(path: Path, progress: Progress) -> list[ImageSeries]:
    return [series_of(group) for group in frames_by_series(path, progress)]


def frames_by_series(path: Path, progress: Progress) -> list[list[DicomFrame]]:
    if not path.is_dir():
        if frames := _frames_in(path):
            return _grouped(frames)
        if _sop_class(_header(path)) != uid.MediaStorageDirectoryStorage:
            raise InputError("this DICOM file holds no image, as with a report or a plan.")
        path = path.parent  # the index of a disc stands for the disc
    frames = _frames_among(_files_in(path, "*"), progress)
    if all(_is_derived(frame) for frame in frames):  # as on a disc, the scans lie further down
        frames += _frames_among(_files_in(path, "*/**/*"), progress)
    # A segmentation that is saved beside its series is no second image.
    frames = [frame for frame in frames if frame.get("Modality") != "SEG"]
    if not frames:
        raise InputError("the folder holds no image.")
    return _grouped(frames)


def cases_among(files: Sequence[Path]) -> list[Path]:
    """Of the DICOM files in one folder, those that stand alone, and the folder for the rest."""
    cases, frames = [], []
    for count, file in enumerate(files, 1):
        try:
            with refusing(file):
                frames += [frame for frame in _frames_in(file) if frame.get("Modality") != "SEG"]
        except InputError:
            cases.append(file)  # so that the user hears what is wrong with it
        # Two slices of a series settle it, and its other hundreds of headers need not be read.
        if (count.bit_count() == 1 or count == len(files)) and _has_series(frames):
            return [file.parent]
    if not frames and _MASK_FOLDER.fullmatch(files[0].parent.name):
        return list(files)  # SEG or RTSTRUCT, which a study pairs with its images
    return sorted({*cases, *(group[0].path for group in _grouped(frames))})


def _has_series(frames: Sequence[DicomFrame]) -> bool:
    return any(len({frame.path for frame in group}) > 1 for group in _grouped(frames))


def _files_in(folder: Path, pattern: str) -> list[Path]:
    named = (f for f in sorted(folder.glob(pattern)) if f.name != "DICOMDIR" and f.name[0] != ".")
    # An empty .dcm is a slice that failed to copy, and must not be passed over.
    return [f for f in named if is_dicom(f) or (f.suffix == ".dcm" and f.is_file())]


def _frames_among(files: Sequence[Path], progress: Progress) -> list[DicomFrame]:
    frames: list[DicomFrame] = []
    for done, file in enumerate(files):
        progress(done / len(files))
        with refusing(file, "{name} is at fault:"):
            frames += _frames_in(file)
    return frames


def _header(path: Path) -> Any:
    return pydicom.dcmread(path, stop_before_pixels=True, force=True, specific_tags=_TAGS)


def _sop_class(header: Any) -> Any:
    return header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")


def _is_derived(frame: DicomFrame) -> bool:
    is_screenshot = frame.get("SOPClassUID") == uid.SecondaryCaptureImageStorage
    return frame.get("Modality") in ("SEG", "RTDOSE") or (is_screenshot and frame.position is None)


def _frames_in(path: Path) -> list[DicomFrame]:
    header = _header(path)
    if header.get("Rows") is not None and header.get("Columns") is not None:
        if "MOSAIC" in (header.get("ImageType") or ()):
            from core.formats.dicom.mosaics import tiles_of

            return tiles_of(path.absolute(), header)
        return frames_of(path.absolute(), header)
    kind = _sop_class(header)
    if not kind or "Image Storage" in getattr(kind, "name", ""):
        raise InputError("it is cut short or incomplete: it does not give its image's size.")
    return []


def _grouped(frames: Sequence[DicomFrame]) -> list[list[DicomFrame]]:
    """Frames that belong together: those of one series, of one size, that face one way."""
    groups: dict[Any, list[tuple[np.ndarray, list[DicomFrame]]]] = {}
    seen = set()
    for frame in frames:
        axes, position = frame.axes, frame.position
        is_slice = axes is not None and position is not None
        identity = (str(frame.get("SOPInstanceUID") or frame.path), frame.index, str(position))
        if is_slice and identity in seen:
            continue  # a second copy of one file
        seen.add(identity)
        stands_alone = not is_slice or frame.number("NumberOfFrames", 1) > 1
        owner = frame.path if stands_alone else frame.get("SeriesInstanceUID")
        form = [str(frame.get(name)) for name in ("Rows", "Columns", "PhotometricInterpretation")]
        orientations = groups.setdefault((frame.number("SeriesNumber", 0), str(owner), *form), [])
        orientation = np.zeros((3, 3)) if axes is None else axes
        group = next(
            (g for known, g in orientations if np.abs(known - orientation).max() < 1e-3), None
        )
        if group is None:
            orientations.append((orientation, group := []))
        group.append(frame)
    return [group for key in sorted(groups) for _, group in groups[key]]


def series_of(frames: list[DicomFrame]) -> ImageSeries:
    first = frames[0]
    name = " ".join(str(first.get(key) or "") for key in ("Modality", "SeriesDescription"))
    plane = (int(first.get("Rows")), int(first.get("Columns")))
    try:
        stack = stacked(frames)
    except InputError as refusal:
        # One irregular series must not keep the user from the others.
        return ImageSeries(
            name, (len(frames), *plane), partial(_refuse, str(refusal)), 1, str(refusal)
        )
    depth = len(stack.frames[0])
    shape: tuple[int, ...] = (depth, *plane) if depth > 1 else plane
    if stack.regridding is not None:
        shape = stack.regridding.shape(plane)
    return ImageSeries(name, shape, partial(_load, stack, plane), len(stack.frames))


def _refuse(cause: str, request: Request) -> Image:
    raise InputError(cause)


def _load(stack: FrameStack, plane: tuple[int, int], request: Request) -> Image:
    is_cine = len(stack.frames) > 1 and request.time is None
    frames = [volume[0] for volume in stack.frames] if is_cine else stack.frames[request.time or 0]
    first = frames[0]
    check_size((len(frames), *plane), int(first.number("SamplesPerPixel", 1)))
    pixels, padding = np.empty(0), Padding()
    progress = share_of(request.progress, 0, 2 if stack.regridding else 1)
    for done, (stored, data) in enumerate(_decoded(frames)):
        values = stored
        if not request.as_labels:
            values = real_values(stored, frames[done], data)
            padding.add(stored, values, frames[done])
        if not done:
            pixels = np.empty((len(frames), *values.shape), values.dtype)
        elif not np.can_cast(values.dtype, pixels.dtype):
            pixels = pixels.astype(np.result_type(pixels, values))
        pixels[done] = values
        progress((done + 1) / len(frames))
    inverted = first.get("PhotometricInterpretation") == "MONOCHROME1"
    pixels, padding_value = padding.filled(pixels, inverted)
    if regridding := stack.regridding:
        check_size(regridding.shape(plane))
        is_tilted = regridding.shape(plane)[1:] != plane
        if is_tilted and padding_value is None and pixels.ndim == 3 and not request.as_labels:
            pixels, padding_value = spare_value(pixels, inverted)
        rest = share_of(request.progress, 1, 2)
        pixels = regridding.apply(pixels, padding_value or 0, request.as_labels, rest)
    middle = len(frames) // 2
    return Image(
        pixels if len(frames) > 1 else pixels[0],
        channels=pixels.ndim == 4,
        rgb=pixels.ndim == 4 and pixels.shape[-1] == 3,
        padding=padding_value,
        frames=is_cine,
        tones=Tones(value_unit(first), window_of(frames[middle], pixels), inverted),
        source=ImageSource(
            files=tuple(sorted({frame.path for volume in stack.frames for frame in volume})),
            title=title_of(first),
            slices=stack.source_slices(frames),
            resampled=regridding.cause if regridding else "",
        ),
        **stack.geometry(request.time or 0, is_cine),
    )


def stored_pixels(frames: Sequence[DicomFrame]) -> Iterator[np.ndarray]:
    return (stored for stored, _ in _decoded(frames))


def _decoded(frames: Sequence[DicomFrame]) -> Iterator[tuple[np.ndarray, Any]]:
    """Each frame's stored values, and the data set that holds them."""
    for path, group in groupby(frames, key=lambda frame: frame.path):
        data = pydicom.dcmread(path, force=True)
        if not any(data.get(keyword) for keyword in _PIXEL_KEYWORDS):
            raise InputError(f"the pixels of {path.name} are missing. It may be cut short.")
        syntax = data.file_meta.get("TransferSyntaxUID") or _SYNTAXES[data.original_encoding]
        data.file_meta.TransferSyntaxUID = syntax
        decoder, plugin = decoder_for(syntax)
        options = {**as_pixel_options(data), "decoding_plugin": plugin}
        for frame in group:
            try:
                if data.BitsAllocated == 1 and not syntax.is_encapsulated:
                    stored = _unpacked(data, frame.index)
                else:
                    stored, _ = decoder.as_array(data, index=frame.index, **options)
            except (RuntimeError, ValueError):
                raise InputError(f"the pixels of {path.name} are damaged or cut short.") from None
            yield stored[frame.tile], data


def _unpacked(data: Any, index: int) -> np.ndarray:
    """One-bit frames may start within a byte, which pydicom's reader of single frames misses."""
    size = data.Rows * data.Columns
    start, skipped = divmod(index * size, 8)
    packed = np.frombuffer(data.PixelData, np.uint8, (skipped + size + 7) // 8, start)
    bits = np.unpackbits(packed, bitorder="little")
    return bits[skipped : skipped + size].reshape(data.Rows, data.Columns)
