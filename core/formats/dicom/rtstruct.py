"""DICOM RT Structure Sets: closed contours in patient coordinates, slice by slice."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import uid

from core.document.objects import ObjectInfo
from core.errors import InputError, Progress
from core.formats.dicom.slabs import Sheet, Stack, distinct, nearest, placed, slack_for
from core.formats.dicom.source import (
    Source,
    decimals,
    identity_of,
    item,
    long_string,
    names_series,
    new_instance,
)
from core.formats.shapes.outlines import pages_of
from core.formats.shapes.polygons import fill, fill_nested, keyholed
from core.formats.structures import STRUCTURE_TYPES, Structure
from core.imaging.affine import affine_of, file_affine
from core.imaging.boxes import Patch, Plane
from core.imaging.image import Image
from core.imaging.layers import Layers, masks_in
from core.imaging.meshes import polygons_of

_CONTOUR_DATA = 0x30060050
_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"
_XOR = "CLOSEDPLANAR_XOR"
_CLOSED = ("CLOSED_PLANAR", _XOR)
_OBLIQUE_SAMPLES = 2  # along a voxel's shortest side


def write(
    path: Path,
    layers: Layers,
    source: Source,
    objects: Mapping[int, ObjectInfo],
    progress: Progress,
) -> None:
    if source.image.direction is None:
        raise InputError(
            "An RTSTRUCT needs patient coordinates, which this image lacks. Export a SEG instead."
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
            if not source.image.source.resampled:
                drawn[-1].SourcePixelPlanesCharacteristicsSequence = [_pixel_planes(source.image)]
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


def _pixel_planes(image: Image) -> Any:
    """The grid that was drawn on. On another series, it tells an empty slice from a wide gap."""
    affine = affine_of(image)
    lengths = np.linalg.norm(affine[:3, :3], axis=0)
    count, rows, columns = (1, *image.shape)[-3:]
    return item(
        PixelSpacing=decimals(lengths[1::-1]),
        SpacingBetweenSlices=decimals(lengths[2:]),
        ImageOrientationPatient=decimals((affine[:3, :2] / lengths[:2]).T.ravel()),
        ImagePositionPatient=decimals(affine[:3, 3]),
        NumberOfFrames=count,
        Rows=rows,
        Columns=columns,
    )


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
    if like.direction is None or like.frames:
        raise InputError("its contours are in patient coordinates, which this image lacks.")
    described = {roi.ROINumber: roi for roi in data.StructureSetROISequence}
    is_named, frames = names_series(like, *drawn_on(data)), _frames_for(data, like)
    drawn = {roi.ReferencedROINumber: roi for roi in data.ROIContourSequence}
    # Contours are taken to millimetres along the image's z, y and x, from its first voxel.
    sides = np.linalg.norm(file_affine(like)[:3, 2::-1], axis=0)
    to_image = np.linalg.inv(file_affine(like))[2::-1] * sides[:, None]
    normals, stacks, problems = list(np.eye(3)), {}, {}
    for done, (number, roi) in enumerate(described.items()):
        progress(0.8 * done / len(described))
        if (frame := roi.get("ReferencedFrameOfReferenceUID")) and frame not in frames:
            problems[number] = "drawn in another frame of reference"
        elif not (rings := _rings(drawn.get(number, {}), to_image)):
            problems[number] = "no closed contour"
        elif (normal := _normal(rings, normals, sides)) is None:
            problems[number] = "its contours lie in no parallel planes"
        else:
            normals.append(normal)
            stacks[number] = _stack(drawn[number], rings, normal, sides, (1, *like.shape)[-3:])
    kinds = {
        each.get("ReferencedROINumber"): str(each.get("RTROIInterpretedType") or "")
        for each in data.get("RTROIObservationsSequence") or ()
    }
    structures = []
    for done, (number, roi) in enumerate(described.items()):
        progress(0.8 + 0.2 * done / len(described))
        mask = Patch.empty(like.ndim)
        if number in stacks:
            mask, _ = placed(stacks[number], list(stacks.values()), like, is_named)
        name, colour = str(roi.get("ROIName") or ""), _colour(drawn.get(number, {}))
        problem = problems.get(number, "outside the image")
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
    return frames, [series for _, series in _sources(data)]


def _sources(data: Any) -> list[tuple[str, str]]:
    """Each series that it names, after its frame of reference."""
    return [
        (frame.get("FrameOfReferenceUID"), series.get("SeriesInstanceUID"))
        for frame in data.get("ReferencedFrameOfReferenceSequence", ())
        for study in frame.get("RTReferencedStudySequence", ())
        for series in study.get("RTReferencedSeriesSequence", ())
    ]


def _frames_for(data: Any, like: Image) -> set[str]:
    """Of the frames of reference that its structures name, the one that is the image's."""
    frames, (ours, series) = set(filter(None, drawn_on(data)[0])), identity_of(like)
    if ours in frames or len(frames) < 2:
        return frames & {ours} or frames
    # A converted copy has no identifiers, and anonymising may have changed the frame's.
    named = {frame for frame, source in _sources(data) if series in (None, source)}
    if len(named) != 1:
        raise InputError(
            "its structures lie in several frames of reference, and the image does not say which "
            "is its own. Open them on the DICOM series."
        )
    return named


def _rings(roi: Any, to_image: np.ndarray) -> list[np.ndarray]:
    """Its closed contours."""
    rings = []
    for contour in roi.get("ContourSequence") or ():
        stored = contour.get_item(_CONTOUR_DATA)
        if contour.get("ContourGeometricType") not in _CLOSED or not (stored and stored.value):
            continue
        points = np.array(stored.value.strip(b"\0 ").split(b"\\"), float).reshape(-1, 3)
        if not np.isfinite(points).all():
            raise InputError("one of its contours has a coordinate that is not a number.")
        if len(points) > 2:
            rings.append(points @ to_image[:, :3].T + to_image[:, 3])
    return rings


def _normal(
    rings: list[np.ndarray], known: list[np.ndarray], sides: np.ndarray
) -> np.ndarray | None:
    """Across their planes: the first known one that fits as well as any, or else the best."""
    centred = np.concatenate([ring - ring.mean(axis=0) for ring in rings])
    best = np.linalg.eigh(centred.T @ centred).eigenvectors[:, 0]
    spread = np.ptp(centred @ best)
    voxel = np.abs(best * sides).max()
    if spread > voxel / 2:
        return None
    points = np.concatenate(rings)
    for normal in known:
        # Rounding spoils the fit of small contours. A slight tilt shows across distant ones.
        tilt = np.ptp(points @ (normal - best * np.copysign(1, best @ normal)))
        if np.ptp(centred @ normal) <= 2 * spread or tilt < slack_for(voxel):
            return normal
    return best


def _stack(
    roi: Any, rings: list[np.ndarray], normal: np.ndarray, sides: np.ndarray, grid: tuple[int, ...]
) -> Stack:
    """Each plane is filled on the image's pixels, or on finer ones if it is oblique."""
    if np.count_nonzero(normal) == 1:
        plane = Plane(int(normal.argmax()))
        axes, corner, size = np.array(plane.project(np.diag(1 / sides))), 0, plane.project(grid)
    else:
        axes = np.linalg.svd(normal[None]).Vh[1:] * _OBLIQUE_SAMPLES / sides.min()
        ends = np.array([*product(*((-1, n) for n in grid))]) * sides @ axes.T
        corner, size = ends.min(axis=0), np.ptp(ends, axis=0).astype(int)
    to_pixels = np.column_stack([axes * sides, np.zeros(2) - corner])
    depths = np.array([ring.mean(axis=0) @ normal for ring in rings])
    planes, by_plane = distinct(depths, slack_for(np.abs(normal * sides).max())), defaultdict(list)
    for ring, depth in zip(rings, planes[nearest(planes, depths)], strict=True):
        by_plane[depth].append((ring / sides) @ to_pixels[:, :3].T + to_pixels[:, 3])
    # Planning systems write a hole as one CLOSED_PLANAR contour within another.
    is_xor = any(one.get("ContourGeometricType") == _XOR for one in roi.ContourSequence)
    filled = fill if is_xor else fill_nested
    sheets = [Sheet(depth, filled(some, size), to_pixels) for depth, some in by_plane.items()]
    source = (roi.get("SourcePixelPlanesCharacteristicsSequence") or [{}])[0]
    return Stack(normal * sides, sheets, abs(float(source.get("SpacingBetweenSlices") or 0)))


def _colour(roi: Any) -> str:
    stored = roi.get("ROIDisplayColor")
    return (
        "#" + bytes(int(np.clip(v, 0, 255)) for v in stored).hex() if np.size(stored) == 3 else ""
    )
