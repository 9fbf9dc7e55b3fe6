"""DICOM files and series folders. No field that names a patient is ever kept."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, as_pixel_options

from core.document.image import Image
from core.errors import InputError, Progress
from core.formats.dicom_codecs import decoder_for
from core.formats.dicom_frames import FIELDS, Frame, Stack, frames_of, stacked
from core.formats.images import is_dicom
from core.formats.reading import Request, Series, check_size, refusing, rescaled

_NAMING_FIELDS = ("SeriesInstanceUID", "SOPInstanceUID", "SeriesNumber", "SeriesDescription")
_TAGS = [
    pydicom.tag.Tag(keyword) for keyword in (*FIELDS, *_NAMING_FIELDS, "Modality", "SOPClassUID")
]
_PIXEL_FIELDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_VALUE_UNITS = {"HU": "HU", "GY": "Gy", "BQML": "Bq/ml"}
_SYNTAXES: dict[Any, uid.UID] = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}

logging.getLogger("pydicom").disabled = True  # its messages quote headers


def scan(path: Path, progress: Progress) -> list[Series]:
    if path.name.upper() == "DICOMDIR":  # the index of a disc stands for the disc
        path = path.parent
    if not path.is_dir():
        groups = _grouped(_frames_in(path))
        if not groups:
            raise InputError("this DICOM file holds no image, as with a report or a plan.")
        return [_series(group) for group in groups]
    files = _files_in(path)
    frames: list[Frame] = []
    for done, file in enumerate(files):
        progress(done / len(files))
        with refusing(file, "{name} is at fault:"):
            frames += _frames_in(file)
    if not frames:
        raise InputError("the folder holds no DICOM image.")
    return [_series(group) for group in _grouped(frames)]


def cases_among(files: Sequence[Path]) -> list[Path]:
    """Of the DICOM files in one folder, those that stand alone, and the folder for the rest."""
    cases, frames = [], []
    for file in files:
        try:
            with refusing(file):
                frames += _frames_in(file)
        except InputError:
            cases.append(file)  # so that the user hears what is wrong with it
    groups = [{frame.path for frame in group} for group in _grouped(frames)]
    if any(len(paths) > 1 for paths in groups):
        return [files[0].parent]
    return sorted(set(cases).union(*groups))


def _files_in(folder: Path) -> list[Path]:
    """The DICOM files in a folder or, if there are none, as on a scanner's disc, below it."""
    for pattern in ("*", "**/*"):
        named = (
            f for f in sorted(folder.glob(pattern)) if f.name != "DICOMDIR" and f.name[0] != "."
        )
        # An empty .dcm is a slice that failed to copy, and must not be passed over.
        if files := [f for f in named if is_dicom(f) or (f.suffix == ".dcm" and f.is_file())]:
            return files
    return []


def _frames_in(path: Path) -> list[Frame]:
    header = pydicom.dcmread(path, stop_before_pixels=True, force=True, specific_tags=_TAGS)
    if header.get("Rows") is not None and header.get("Columns") is not None:
        if "MOSAIC" in (header.get("ImageType") or ()):
            from core.formats.dicom_mosaics import tiles_of

            return tiles_of(path.absolute(), header)
        return frames_of(path.absolute(), header)
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    if not kind or "Image Storage" in getattr(kind, "name", ""):
        raise InputError("it is cut short or incomplete: it does not give its image's size.")
    return []


def _grouped(frames: Sequence[Frame]) -> list[list[Frame]]:
    """Frames that belong together: those of one series, of one size, that face one way."""
    groups: dict[Any, list[tuple[np.ndarray, list[Frame]]]] = {}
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
        facings = groups.setdefault((frame.number("SeriesNumber", 0), str(owner), *form), [])
        facing = np.zeros((3, 3)) if axes is None else axes
        group = next((g for known, g in facings if np.abs(known - facing).max() < 1e-3), None)
        if group is None:
            facings.append((facing, group := []))
        group.append(frame)
    return [group for key in sorted(groups) for _, group in groups[key]]


def _series(frames: list[Frame]) -> Series:
    first = frames[0]
    name = " ".join(str(first.get(key) or "") for key in ("Modality", "SeriesDescription"))
    plane = (int(first.get("Rows")), int(first.get("Columns")))
    try:
        stack = stacked(frames)
    except InputError as refusal:
        # One irregular series must not keep the user from the others.
        return Series(name, (len(frames), *plane), partial(_refuse, str(refusal)), 1, str(refusal))
    depth = len(stack.frames[0])
    shape = (depth, *plane) if depth > 1 else plane
    return Series(name, shape, partial(_load, stack, plane), len(stack.frames))


def _refuse(cause: str, request: Request) -> Image:
    raise InputError(cause)


def _load(stack: Stack, plane: tuple[int, int], request: Request) -> Image:
    is_film = len(stack.frames) > 1 and request.time is None
    frames = [moment[0] for moment in stack.frames] if is_film else stack.frames[request.time or 0]
    first = frames[0]
    check_size((len(frames), *plane), int(first.number("SamplesPerPixel", 1)))
    pixels = np.empty(0)
    for done, values in enumerate(_decoded(frames, request.as_labels)):
        if not done:
            pixels = np.empty((len(frames), *values.shape), values.dtype)
        elif not np.can_cast(values.dtype, pixels.dtype):
            pixels = pixels.astype(np.result_type(pixels, values))
        pixels[done] = values
        request.progress((done + 1) / len(frames))
    return Image(
        pixels if len(frames) > 1 else pixels[0],
        channels=pixels.ndim == 4,
        rgb=pixels.ndim == 4 and pixels.shape[-1] == 3,
        inverted=first.get("PhotometricInterpretation") == "MONOCHROME1",
        value_unit=_value_unit(first),
        frames=is_film,
        source_files=tuple(sorted({frame.path for moment in stack.frames for frame in moment})),
        **stack.geometry(request.time or 0, is_film),
    )


def _decoded(frames: Sequence[Frame], as_labels: bool) -> Iterator[np.ndarray]:
    for path, group in groupby(frames, key=lambda frame: frame.path):
        data = pydicom.dcmread(path, force=True)
        if not any(data.get(keyword) for keyword in _PIXEL_FIELDS):
            raise InputError(f"the pixels of {path.name} are missing. It may be cut short.")
        syntax = data.file_meta.get("TransferSyntaxUID") or _SYNTAXES[data.original_encoding]
        data.file_meta.TransferSyntaxUID = syntax
        decoder, plugin = decoder_for(syntax)
        options = {**as_pixel_options(data), "decoding_plugin": plugin}
        for frame in group:
            try:
                stored, _ = decoder.as_array(data, index=frame.index, **options)
            except (RuntimeError, ValueError):
                raise InputError(f"the pixels of {path.name} are damaged or cut short.") from None
            stored = stored[frame.tile]
            yield stored if as_labels else _real_values(stored, frame, data)


def _real_values(stored: np.ndarray, frame: Frame, data: Any) -> np.ndarray:
    if frame.get("PhotometricInterpretation") == "PALETTE COLOR":
        return apply_color_lut(stored, data)[..., :3]
    if stored.ndim == 3:
        return stored
    if data.get("ModalityLUTSequence"):
        return apply_modality_lut(stored, data)
    slope = frame.number("RescaleSlope", frame.number("DoseGridScaling", 1))
    return rescaled(stored, slope or 1, frame.number("RescaleIntercept", 0))


def _value_unit(frame: Frame) -> str:
    is_ct = frame.get("Modality") == "CT" and frame.get("RescaleIntercept") is not None
    stated = frame.get("DoseUnits") or frame.get("Units") or frame.get("RescaleType")
    return _VALUE_UNITS.get(str(stated or ("HU" if is_ct else "")).upper(), "")
