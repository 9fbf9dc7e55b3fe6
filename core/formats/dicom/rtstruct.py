"""DICOM RT Structure Sets: closed contours in patient coordinates, slice by slice."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import uid

from core.document.objects import ObjectInfo
from core.errors import InputError, Progress
from core.formats.dicom.source import (
    Source,
    check_frame_of_reference,
    item,
    long_string,
    new_instance,
)
from core.formats.shapes.outlines import pages_of, slabs_around
from core.formats.shapes.polygons import fill, keyholed
from core.formats.structures import STRUCTURE_TYPES, Structure, stack_sections
from core.imaging.affine import affine_of, file_affine
from core.imaging.boxes import Plane
from core.imaging.image import Image
from core.imaging.layers import Layers, masks_in
from core.imaging.meshes import polygons_of

_CONTOUR_DATA = 0x30060050
_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"
_CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
_SAME_PLANE = 0.25  # of the gap between slices


def write(
    path: Path,
    layers: Layers,
    source: Source,
    objects: Mapping[int, ObjectInfo],
    progress: Progress,
) -> None:
    if source.image.direction is None:
        raise InputError(
            "This image has no place in the patient, which an RTSTRUCT needs. Use SEG."
        )
    if source.image.frames:
        raise InputError("An RTSTRUCT cannot hold the frames of a film.")
    masks, ordered = masks_in(layers), sorted(objects.items())
    pages, affine = pages_of(source.image), affine_of(source.image)
    references = [source.reference(index) for index in range(len(pages))]
    drawn = []
    for done, (label, info) in enumerate(ordered):
        contours = []
        for index, page in enumerate(pages if label in masks else ()):
            progress((done + index / len(pages)) / len(ordered))
            section = masks[label].section(page.plane)
            for polygon in polygons_of(section) if section.values.size else ():
                pixels = keyholed(polygon) - (page.corner if source.image.source.resampled else 0)
                points = source.positions[index] + pixels[:, ::-1] @ affine[:3, :2].T
                contours.append(_contour(points, references[index]))
        colour = list(bytes.fromhex(info.colour[1:7]))
        drawn.append(item(ReferencedROINumber=label, ROIDisplayColor=colour))
        if contours:
            drawn[-1].ContourSequence = contours
    data = _structure_set(source, references)
    data.ROIContourSequence = drawn
    data.StructureSetROISequence = [
        item(
            ROINumber=label,
            ROIName=long_string(info.name),
            ReferencedFrameOfReferenceUID=source.frame_of_reference,
            ROIGenerationAlgorithm="SEMIAUTOMATIC",
        )
        for label, info in ordered
    ]
    data.RTROIObservationsSequence = [
        item(
            ObservationNumber=label,
            ReferencedROINumber=label,
            ROIInterpreter="",
            RTROIInterpretedType=kind if (kind := info.category.upper()) in STRUCTURE_TYPES else "",
        )
        for label, info in ordered
    ]
    source.identify(data, (info.name for info in objects.values()))
    data.StructureSetDate, data.StructureSetTime = data.SeriesDate, data.SeriesTime
    # With explicit value representations, a contour could not exceed 64 kB.
    data.save_as(path, implicit_vr=True, enforce_file_format=True)


def _contour(points: np.ndarray, reference: Any) -> Any:
    contour = item(
        ContourImageSequence=[reference],
        ContourGeometricType="CLOSED_PLANAR",
        NumberOfContourPoints=len(points),
    )
    # As bytes, since pydicom takes twenty times as long to check each number. The file is the same.
    text = "\\".join(map("{:.5f}".format, points.ravel().tolist()))
    contour.add_new(_CONTOUR_DATA, "OB", (text + " " * (len(text) % 2)).encode())
    return contour


def _structure_set(source: Source, references: list[Any]) -> Any:
    series = item(SeriesInstanceUID=source.series_uid, ContourImageSequence=references)
    study = item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=source.study_uid,
        RTReferencedSeriesSequence=[series],
    )
    frame = {"FrameOfReferenceUID": source.frame_of_reference}
    return item(
        SOPClassUID=uid.RTStructureSetStorage,
        Modality="RTSTRUCT",
        OperatorsName="",
        StructureSetLabel="ContourLab",
        ApprovalStatus="UNAPPROVED",
        PositionReferenceIndicator="",
        ReferencedFrameOfReferenceSequence=[item(**frame, RTReferencedStudySequence=[study])],
        **frame,
        **new_instance("structures"),
    )


def read(data: Any, like: Image, progress: Progress) -> list[Structure]:
    """A voxel is in a structure if its centre is inside an odd number of a plane's contours."""
    if like.direction is None or like.frames:
        raise InputError("its contours lie in the patient, and this image has no place there.")
    described = {roi.ROINumber: roi for roi in data.StructureSetROISequence}
    check_frame_of_reference(like, *drawn_on(data))
    drawn = {roi.ReferencedROINumber: roi for roi in data.ROIContourSequence}
    to_voxels = np.linalg.inv(file_affine(like))[2::-1]
    rings = {n: _rings(drawn.get(n, {}), to_voxels) for n in described}
    every_ring = [ring for some in rings.values() for ring in some]
    axis, grid = _normal_axis(every_ring), (1, *like.shape)[-3:]
    slabs = _slabs([_depth(ring, axis) for ring in every_ring], like, axis)
    kinds = {
        each.get("ReferencedROINumber"): str(each.get("RTROIInterpretedType") or "")
        for each in data.get("RTROIObservationsSequence") or ()
    }
    structures = []
    for done, (number, roi) in enumerate(described.items()):
        progress(done / len(described))
        by_plane = defaultdict(list)
        for ring in rings[number]:
            by_plane[slabs[_depth(ring, axis)]].append(np.delete(ring, axis, axis=1))
        sections = [
            (slab, fill(some, Plane(axis).project(grid))) for slab, some in by_plane.items()
        ]
        mask = stack_sections(sections, like.shape, axis)
        name, colour = str(roi.get("ROIName") or ""), _colour(drawn.get(number, {}))
        problem = "outside the image" if rings[number] else "no closed contour"
        structures.append(
            Structure(int(number), name, colour, mask, kinds.get(number, ""), problem)
        )
    return structures


def labels_in(data: Any) -> list[tuple[int, str, str]]:
    """The number, name and colour of each structure that is no mere point or line."""
    names = {roi.ROINumber: str(roi.get("ROIName") or "") for roi in data.StructureSetROISequence}
    return [
        (int(roi.ReferencedROINumber), names.get(roi.ReferencedROINumber, ""), _colour(roi))
        for roi in data.ROIContourSequence
        if any(
            one.get("ContourGeometricType") in _CLOSED for one in roi.get("ContourSequence") or ()
        )
    ]


def drawn_on(data: Any) -> tuple[list[str], list[str]]:
    """The frames of reference and the series that it names."""
    frames = [roi.get("ReferencedFrameOfReferenceUID") for roi in data.StructureSetROISequence]
    return frames, [
        series.get("SeriesInstanceUID")
        for frame in data.get("ReferencedFrameOfReferenceSequence", ())
        for study in frame.get("RTReferencedStudySequence", ())
        for series in study.get("RTReferencedSeriesSequence", ())
    ]


def _rings(roi: Any, to_voxels: np.ndarray) -> list[np.ndarray]:
    """Its closed contours, as (z, y, x)."""
    rings = []
    for contour in roi.get("ContourSequence") or ():
        stored = contour.get_item(_CONTOUR_DATA)
        if contour.get("ContourGeometricType") not in _CLOSED or not (stored and stored.value):
            continue
        points = np.array(stored.value.strip(b"\0 ").split(b"\\"), float).reshape(-1, 3)
        if not np.isfinite(points).all():
            raise InputError("one of its contours has a point that is no number.")
        if len(points) > 2:
            rings.append(points @ to_voxels[:, :3].T + to_voxels[:, 3])
    return rings


def _normal_axis(rings: list[np.ndarray]) -> int:
    spread = np.max([np.zeros(3), *(np.ptp(ring, axis=0) for ring in rings)], axis=0)
    if spread.min() > 0.5:
        raise InputError(
            "its contours cut through this image's slices at an angle. "
            "Open them on the series that they were drawn on."
        )
    return 0 if spread[0] <= 0.5 else int(spread.argmin())


def _depth(ring: np.ndarray, axis: int) -> float:
    return round(float(ring[:, axis].mean()), 2)


def _slabs(depths: list[float], like: Image, axis: int) -> dict[float, range]:
    """The slices that the contours at each depth stand for."""
    unique, size = np.unique(depths), (1, *like.shape)[-3:][axis]
    planes = np.array([page.depth for page in pages_of(like)] if axis == 0 else range(size))
    within = unique[(unique > -0.5) & (unique < size - 0.5)]
    nearest = np.abs(within[:, None] - planes).argmin(axis=1)
    if like.ndim == 2 or (np.abs(planes[nearest] - within) < _SAME_PLANE).all():
        slabs = slabs_around(planes)
        found = {depth: slabs[n] for depth, n in zip(within.tolist(), nearest, strict=True)}
        if like.ndim == 2:  # one slice takes only the nearest plane
            found = {depth: range(1) for depth in found if abs(depth) < min(map(abs, found)) + 0.02}
        return defaultdict(lambda: range(0), found)
    # They were drawn on another series of the same session.
    gaps = np.diff(unique)
    half = float(np.median(gaps[gaps > 0.05])) / 2 if (gaps > 0.05).any() else 0.5
    ends = np.ceil(unique[:, None] + (-half - 0.01, half + 0.01)).clip(0, size).astype(int)
    return {depth: range(*pair) for depth, pair in zip(unique.tolist(), ends, strict=True)}


def _colour(roi: Any) -> str:
    stored = roi.get("ROIDisplayColor")
    return (
        "#" + bytes(int(np.clip(v, 0, 255)) for v in stored).hex() if np.size(stored) == 3 else ""
    )
