"""Writing a binary DICOM Segmentation, on the slices of its source series."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import highdicom
import numpy as np
from pydicom import uid
from pydicom.sr.codedict import codes

from core.document.objects import ObjectInfo
from core.errors import InputError, Progress
from core.formats.dicom.seg import TRACKING_PREFIX
from core.formats.dicom.source import Source, decimals, item, long_string, new_instance
from core.formats.shapes.outlines import pages_of
from core.imaging.affine import affine_of
from core.imaging.layers import Layers, overlap_in

_MAX_SEGMENTS = 1000
_STAND_IN = "2.25."  # and a frame's index, as its UID

logging.getLogger("highdicom").disabled = True  # its messages quote headers


def write(
    path: Path,
    layers: Layers,
    source: Source,
    objects: Mapping[int, ObjectInfo],
    progress: Progress,
) -> None:
    """Segments must be numbered 1, 2, 3…, so each keeps its label's number in its tracking ID."""
    if len(objects) > _MAX_SEGMENTS:
        raise InputError(f"A SEG takes at most {_MAX_SEGMENTS:,} objects, not {len(objects):,}.")
    if not _is_placed(source) and len({frame.path for frame in source.frames}) > 1:
        raise InputError("A SEG of a film needs the film in one file, and this one is in many.")
    instance = new_instance("segmentation")
    segments = np.zeros(max(objects) + 1, np.min_scalar_type(len(objects)))
    segments[sorted(objects)] = np.arange(1, len(objects) + 1)
    algorithm = highdicom.AlgorithmIdentificationSequence(
        "ContourLab", codes.cid7162.DeformableModels, instance["SoftwareVersions"]
    )
    descriptions = [
        highdicom.seg.SegmentDescription(
            int(segments[label]),
            long_string(info.name) or str(label),
            codes.SCT.Tissue,
            codes.SCT.Tissue,
            "SEMIAUTOMATIC",
            algorithm,
            tracking_uid=uid.generate_uid(None),
            tracking_id=f"{TRACKING_PREFIX}{label}",
            display_color=highdicom.color.CIELabColor.from_rgb(*bytes.fromhex(info.colour[1:7])),
        )
        for label, info in sorted(objects.items())
    ]
    # A layer at a time: for overlaps, highdicom wants a whole volume for each segment.
    parts = []
    for done, layer in enumerate(layers):
        progress(0.8 * done / len(layers))
        used, planes = _on_frames(layer, segments, source)
        if not used:
            continue
        parts.append(
            highdicom.seg.Segmentation(
                [_stand_in(source, index) for index in used],
                planes,
                "BINARY",
                descriptions,
                series_instance_uid=instance["SeriesInstanceUID"],
                series_number=instance["SeriesNumber"],
                sop_instance_uid=instance["SOPInstanceUID"],
                instance_number=instance["InstanceNumber"],
                manufacturer=instance["Manufacturer"],
                manufacturer_model_name=instance["ManufacturerModelName"],
                software_versions=instance["SoftwareVersions"],
                series_description=instance["SeriesDescription"],
                device_serial_number="0",
                content_label="SEGMENTATION",
            )
        )
    data = _joined(parts)
    data.SegmentsOverlap = "YES" if overlap_in(layers) else "NO"
    progress(0.8)
    _state_uneven_gaps(source, data)
    _point_at(source, data)
    if not _is_placed(source):
        _remove_positions(source, data)
    source.identify(data, (info.name for info in objects.values()))
    data.save_as(path)


def _joined(parts: list[Any]) -> Any:
    """The first segmentation with the frames of all, by segment and then by place."""
    data, size = parts[0], parts[0].Rows * parts[0].Columns
    if len(parts) == 1:
        return data
    normal = np.cross(*np.reshape(np.array(_orientation_of(data), float), (2, 3)))
    frames = []
    for part in parts:
        packed = np.frombuffer(part.PixelData, np.uint8)
        for index, groups in enumerate(part.PerFrameFunctionalGroupsSequence):
            number = groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber
            position = np.array(groups.PlanePositionSequence[0].ImagePositionPatient, float)
            frames.append((number, round(-position @ normal, 4), groups, packed, index * size))
    frames.sort(key=lambda frame: frame[:2])
    ranks = {depth: rank for rank, depth in enumerate(sorted({frame[1] for frame in frames}), 1)}
    pixels, spare = bytearray(), np.zeros(0, np.uint8)
    for number, depth, groups, packed, start in frames:
        groups.FrameContentSequence[0].DimensionIndexValues = [number, ranks[depth]]
        # A frame's bits follow the last one's, even within a byte.
        bits = np.unpackbits(packed[start // 8 : (start + size + 7) // 8], bitorder="little")
        bits = np.concatenate([spare, bits[start % 8 :][:size]])
        bits, spare = np.split(bits, [len(bits) // 8 * 8])
        pixels += np.packbits(bits, bitorder="little").tobytes()
    pixels += np.packbits(spare, bitorder="little").tobytes()
    data.PixelData, data.NumberOfFrames = bytes(pixels) + bytes(len(pixels) % 2), len(frames)
    data.PerFrameFunctionalGroupsSequence = [frame[2] for frame in frames]
    data.pop("DimensionOrganizationType", None)
    return data


def _orientation_of(data: Any) -> Any:
    shared = data.SharedFunctionalGroupsSequence[0]
    return shared.PlaneOrientationSequence[0].ImageOrientationPatient


def _on_frames(
    labels: np.ndarray, segments: np.ndarray, source: Source
) -> tuple[list[int], np.ndarray]:
    """The frames that hold a label, and their segment numbers."""
    size = (int(source.frames[0].get("Rows")), int(source.frames[0].get("Columns")))
    planes = {}
    for index, page in enumerate(pages_of(source.image)):
        # A mosaic's frames are its tiles, which start at the grid's corner.
        top, left = (max(round(start), 0) for start in page.corner)
        plane = page.plane.cut(labels)[top : top + size[0], left : left + size[1]]
        if plane.any():
            planes[index] = segments[plane]
    return list(planes), np.array(list(planes.values()))


def _stand_in(source: Source, index: int) -> Any:
    """A clean single-frame header. highdicom refuses many real ones, and all 4D or SPECT files."""
    frame = source.frames[index]
    data = item(
        SOPClassUID=uid.CTImageStorage,
        FrameOfReferenceUID=source.frame_of_reference,
        SOPInstanceUID=f"{_STAND_IN}{index}",
        StudyInstanceUID=source.study_uid,
        SeriesInstanceUID=source.series_uid,
        Modality="OT",
        Rows=frame.get("Rows"),
        Columns=frame.get("Columns"),
        **dict.fromkeys(("PatientID", "PatientName", "PatientBirthDate", "PatientSex")),
        **dict.fromkeys(("AccessionNumber", "StudyID", "StudyDate", "StudyTime")),
    )
    data.PixelSpacing = decimals(frame.spacing or (1, 1))
    if _is_placed(source):
        position, orientation = (
            source.positions[index],
            source.frames[0].get("ImageOrientationPatient"),
        )
        gap = float(np.linalg.norm(affine_of(source.image)[:3, 2]))
    else:  # highdicom tells frames apart only by their positions, so these get some for a while
        position, orientation, gap = np.array([0, 0, index]), (1, 0, 0, 0, 1, 0), 1.0
    data.ImagePositionPatient = decimals(position)
    data.ImageOrientationPatient = decimals(orientation)
    data.SliceThickness = data.SpacingBetweenSlices = decimals([gap])[0]
    return data


def _is_placed(source: Source) -> bool:
    return source.image.direction is not None and not source.image.frames


def _remove_positions(source: Source, data: Any) -> None:
    """The frames of an X-ray or a film are known only by those that they refer to."""
    shared = data.SharedFunctionalGroupsSequence[0]
    measures = shared.PixelMeasuresSequence[0]
    del data.FrameOfReferenceUID, data.PositionReferenceIndicator, data.DimensionIndexSequence[1:]
    del shared.PlaneOrientationSequence, measures.SliceThickness, measures.SpacingBetweenSlices
    data.pop("DimensionOrganizationType", None)
    data.PatientOrientation = source.header.get("PatientOrientation")
    if source.frames[0].spacing is None:
        del shared.PixelMeasuresSequence
    for groups in data.PerFrameFunctionalGroupsSequence:
        del groups.PlanePositionSequence
        content = groups.FrameContentSequence[0]
        content.DimensionIndexValues = content.DimensionIndexValues[0]


def _state_uneven_gaps(source: Source, data: Any) -> None:
    """No one spacing is true of an uneven series, so each frame gets the thickness of its slab."""
    depths = np.array([page.depth for page in pages_of(source.image)])
    if np.array_equal(depths, np.arange(len(depths))):
        return
    shared = data.SharedFunctionalGroupsSequence[0].pop("PixelMeasuresSequence").value[0]
    thicknesses = decimals(np.gradient(depths) * float(shared.SliceThickness))
    for groups in data.PerFrameFunctionalGroupsSequence:
        stand_in = groups.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID
        thickness = thicknesses[int(stand_in.removeprefix(_STAND_IN))]
        groups.PixelMeasuresSequence = [
            item(PixelSpacing=shared.PixelSpacing, SliceThickness=thickness)
        ]


def _point_at(source: Source, data: Any) -> None:
    """Make the references to the stand-ins those to the real frames."""
    references = {f"{_STAND_IN}{n}": source.reference(n) for n in range(len(source.frames))}
    for groups in data.PerFrameFunctionalGroupsSequence:
        for derivation in groups.get("DerivationImageSequence", ()):
            for reference in derivation.SourceImageSequence:
                # The segments of one slice share their reference, which is then already real.
                reference.update(references.get(reference.ReferencedSOPInstanceUID, {}))
                if source.frames[0].tile:
                    reference.SpatialLocationsPreserved = "NO"
    instances = {}
    for reference in references.values():
        reference.pop("ReferencedFrameNumber", None)
        instances[reference.ReferencedSOPInstanceUID] = reference
    data.SourceImageSequence = list(instances.values())
    data.ReferencedSeriesSequence[0].ReferencedInstanceSequence = list(instances.values())
