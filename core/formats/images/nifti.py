"""NIfTI 1 and 2. The array is the transpose of nibabel's, and is never reoriented."""

import gzip
import logging
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from core.errors import InputError, Progress, share_of
from core.formats.images.reading import (
    ImageSeries,
    Request,
    check_size,
    nifti_version,
    read_array,
    rescaled,
    unpacked,
)
from core.imaging.affine import affine_of, is_square, placed_by, shown_unit, sized_by
from core.imaging.image import Image
from core.imaging.image_parts import FileGrid, ImageSource, Tones

# NIfTI's x and y point right and forwards, and ours left and back.
_FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])
_UNIT_LENGTHS = {1: 1e3, 2: 1.0, 3: 1e-3}
# All that labels take from their source's header. Its free text may name a patient.
_GRID_FIELDS = (
    *("pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_CIFTI_INTENTS = range(3000, 3100)
_SECONDS = {8: 1.0, 16: 1e-3, 24: 1e-6}
_SCANNER = 1
_LONGEST_NIFTI1_AXIS = 2**15 - 1

logging.getLogger("nibabel.global").disabled = True


def scan(path: Path, progress: Progress) -> list[ImageSeries]:
    if version := nifti_version(path):
        with unpacked(path) as stream:
            kind = nibabel.Nifti1Image if version == 1 else nibabel.Nifti2Image
            file: Any = kind.from_stream(stream)
        file.file_map["image"].filename = str(path)
        if file.header["intent_code"] in _CIFTI_INTENTS:
            file = None
    else:
        file = nibabel.load(path)
    if not isinstance(file, nibabel.AnalyzeImage):
        raise InputError("it holds values on a surface (CIFTI), and no image.")
    return [_described(file, "T")]


def _described(file: Any, fourth: str) -> ImageSeries:
    """`fourth` says whether the fourth axis is time (T) or channels (C)."""
    columns, rows, depth, times, _ = _sizes(file, fourth)
    shape = (depth, rows, columns) if depth > 1 else (rows, columns)
    series = ImageSeries("", shape, partial(_load, file, fourth), times)
    *_, count, channels = _sizes(file, "T")
    if count == 1 or channels > 1:
        return series
    space = "ZYX"[-len(shape) :]

    def with_axes(axes: str) -> ImageSeries:
        if axes not in ("T" + space, "C" + space):
            raise InputError(f"the axes of this NIfTI file are T{space} or C{space}, not {axes}.")
        return _described(file, axes[0])

    return replace(
        series,
        axes=fourth + space,
        stored_shape=(count, *shape),
        with_axes=with_axes,
        other_axes=("T" + space, "C" + space),
    )


def write(path: Path, labels: np.ndarray, like: Image, intent: str = "label") -> None:
    notes = like.file_grid.nifti
    is_slice = like.ndim == 2 and like.direction is not None
    shape = notes["shape"] if notes else labels.T.shape + (1,) * is_slice
    is_large = max(shape) > _LONGEST_NIFTI1_AXIS
    kind = nibabel.Nifti2Image if is_large else nibabel.Nifti1Image
    file = kind(labels.T.reshape(shape, order="F"), None)
    if notes:
        for name in _GRID_FIELDS:
            file.header[name] = notes[name]
    else:
        is_small = like.millimetres < 1
        affine = _FLIP @ affine_of(like)
        affine[:3] *= 1e3 if is_small else 1
        file.header.set_qform(affine, "scanner")
        file.header.set_sform(affine, "scanner")
        if like.calibrated:
            file.header.set_xyzt_units("micron" if is_small else "mm")
    file.header.set_intent(intent)
    with path.open("wb") as stream:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 1, stream, mtime=0) as packed:
                file.to_stream(packed)
        else:
            file.to_stream(stream)


def _sizes(file: Any, fourth: str) -> list[int]:
    """Columns, rows, slices, time points and channels."""
    sizes = [int(size) for size in (*file.shape, 1, 1, 1, 1)]
    if fourth == "C":
        return [*sizes[:3], 1, math.prod(sizes[3:])]
    return [*sizes[:4], math.prod(sizes[4:])]


def _load(file: Any, fourth: str, request: Request) -> Image:
    columns, rows, depth, times, channels = _sizes(file, fourth)
    frames = times > 1 and request.time is None
    shape = (times if frames else depth, rows, columns)
    check_size(shape, channels)
    proxy, volumes = file.dataobj, []
    if proxy.dtype.kind == "c":
        raise InputError("its values are complex numbers. Save their magnitude.")
    with unpacked(Path(file.file_map["image"].filename)) as stream:
        for channel in range(channels):
            skipped = (channel * times + (request.time or 0)) * depth * rows * columns
            stream.seek(proxy.offset + skipped * proxy.dtype.itemsize)
            progress = share_of(request.progress, channel, channels)
            volumes.append(read_array(stream, shape, proxy.dtype, progress))
        # Only its last byte shows that a file is whole, and makes gzip check its sum.
        end = proxy.offset + math.prod(file.shape) * proxy.dtype.itemsize
        if stream.tell() < end:
            stream.seek(end - 1)
            read_array(stream, (1,), np.uint8, lambda done: request.progress(1))
        stream.read(1)
    rgb = proxy.dtype.names is not None
    if rgb:
        volumes = [volumes[0][name] for name in "RGB"]
    pixels = np.stack(volumes, axis=-1) if len(volumes) > 1 else volumes[0]
    pixels = pixels if rgb else rescaled(pixels, float(proxy.slope), float(proxy.inter))
    parts = [Path(part.filename).absolute() for part in file.file_map.values()]
    grid = [columns, rows, depth, times][: 4 if frames else min(max(len(file.shape), 2), 3)]
    return Image(
        pixels if shape[0] > 1 else pixels[0],
        channels=len(volumes) > 1,
        rgb=rgb,
        tones=Tones(colours=("grey",) * len(volumes) if fourth == "C" and not rgb else ()),
        frames=frames,
        interval=_interval(file.header) if frames else None,
        source=ImageSource(files=tuple(parts) if len(parts) > 1 else ()),
        **_geometry(file, 3 if shape[0] > 1 else 2, grid, request.as_labels),
    )


def _interval(header: Any) -> float | None:
    unit = _SECONDS.get(int(header.get("xyzt_units", 0)) & 56, 0)
    seconds = unit * float(header["pixdim"][4])
    return seconds if 0 < seconds < math.inf else None


def _geometry(file: Any, ndim: int, grid: list[int], as_labels: bool) -> dict[str, Any]:
    header = file.header
    lengths = np.abs(header["pixdim"][ndim:0:-1].astype(float))
    if not isinstance(header, nibabel.Nifti1Header):
        return sized_by(lengths)  # Analyze, which does not say which side is left
    notes = {name: np.nan_to_num(header[name]).tolist() for name in _GRID_FIELDS}
    notes["shape"] = grid
    stated = _UNIT_LENGTHS.get(int(header["xyzt_units"]) % 8)
    scale = stated or 1.0
    if header["sform_code"] or header["qform_code"]:
        affine, *others = (np.diag([scale] * 3 + [1]) @ _FLIP @ form for form in _forms(header))
        extra: dict[str, Any] = {"nifti": notes, "other_affines": [one.tolist() for one in others]}
        if as_labels and not is_square(affine):  # it can only lie on an image with the same form
            return {"file_grid": FileGrid(affine.tolist(), **extra)}
        if stated or not np.array_equal(affine, np.eye(4)):
            return placed_by(affine, ndim, shown_unit(scale), **extra)
    is_known = stated or (lengths != 1).any()
    sized = sized_by(lengths * scale, shown_unit(scale)) if is_known else {}
    return {**sized, "file_grid": FileGrid(nifti=notes)}


def _forms(header: Any) -> list[np.ndarray]:
    """The scanner's affine, chosen as ITK does, then any other that the header holds.

    An sform may lead to a template, in which sizes are not the patient's.
    """
    sform, sform_code = header.get_sform(coded=True)
    if not header["qform_code"]:
        pixdim, lengths = np.abs(header["pixdim"][1:4]), np.linalg.norm(sform[:3, :3], axis=0)
        is_unset = (pixdim == 1).all() or not (pixdim.all() and lengths.all())
        if sform_code == _SCANNER or is_unset or np.allclose(pixdim, lengths, rtol=1e-3):
            return [sform]
        return [sform @ np.diag([*pixdim / lengths, 1]), sform]
    try:
        qform = header.get_qform()
    except (ValueError, nibabel.spatialimages.HeaderDataError):
        if not sform_code:
            raise
        return [sform]
    if not sform_code:
        return [qform]
    if np.allclose(sform, qform, rtol=1e-4, atol=1e-3 * np.abs(qform[:3, :3]).max()):
        return [sform]  # which is the more precise
    sizes = [np.linalg.norm(form[:3, :3], axis=0) for form in (sform, qform)]
    if sform_code == _SCANNER and np.allclose(sizes[0], sizes[1], rtol=1e-3):
        return [sform, qform]
    return [qform, sform]
