"""Reading a DICOM Segmentation: binary, fractional or a label map."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError, Progress
from core.formats.dicom.frames import DicomFrame, frames_of
from core.formats.dicom.series import stored_pixels
from core.formats.dicom.source import check_frame_of_reference
from core.formats.images.alignment import OtherGrid, aligned, resampled
from core.formats.images.reading import check_size
from core.formats.shapes.outlines import pages_of
from core.formats.structures import Structure, stack_sections
from core.imaging.affine import affine_from, file_affine, placed_by
from core.imaging.boxes import Patch, Plane, union
from core.imaging.image import Image
from core.imaging.image_parts import ImageSource
from core.imaging.meshes import objects_in

TRACKING_PREFIX = "ContourLab label "
_SAME_PLACE = 0.3  # of a voxel: scanners round their positions

Sections = list[tuple[DicomFrame, Patch]]


def read(
    path: Path, header: Any, like: Image, resample: bool, progress: Progress
) -> list[Structure]:
    check_frame_of_reference(like, *drawn_on(header))
    frames = frames_of(path, header)
    check_size((header.Rows, header.Columns))
    sections: dict[int, Sections] = defaultdict(list)
    for frame, pixels in zip(frames, stored_pixels(frames), strict=True):
        progress(frame.index / len(frames))
        for number, mask in _masks_in(pixels, frame):
            sections[number].append((frame, mask))
    described = {item.SegmentNumber: item for item in header.SegmentSequence}
    structures = []
    if header.get("SegmentationType") == "LABELMAP":
        described.pop(header.get("PixelPaddingValue", 0), None)  # the background
    for number in sorted({*sections, *described}):
        item = described.get(number, {})
        if number in sections:
            mask, cause = _placed(sections[number], like, resample), "outside the image"
        else:
            mask, cause = stack_sections([], like.shape), "empty"
        structures.append(Structure(*_label(number, item), mask, if_empty=cause))
    return structures


def _masks_in(pixels: np.ndarray, frame: DicomFrame) -> Iterator[tuple[int, Patch]]:
    kind = frame.get("SegmentationType")
    if kind == "LABELMAP":
        yield from objects_in(np.where(pixels == frame.number("PixelPaddingValue", 0), 0, pixels))
        return
    half = frame.number("MaximumFractionalValue", 255) / 2 if kind == "FRACTIONAL" else 1
    mask = Patch((0, 0), pixels >= half).trimmed()
    if mask.values.size:
        number = int(frame.number("ReferencedSegmentNumber", 1))
        yield number, Patch(mask.origin, mask.values.copy())


def drawn_on(header: Any) -> tuple[list[str], list[str]]:
    """The frames of reference and the series that it names."""
    series = [item.get("SeriesInstanceUID") for item in header.get("ReferencedSeriesSequence", ())]
    return [header.get("FrameOfReferenceUID")], series


def labels_in(header: Any) -> list[tuple[int, str, str]]:
    """Each segment's number, name and colour."""
    is_map = header.get("SegmentationType") == "LABELMAP"
    background = header.get("PixelPaddingValue", 0) if is_map else None
    items = (item for item in header.SegmentSequence if item.SegmentNumber != background)
    return [_label(item.SegmentNumber, item) for item in items]


def _label(number: int, item: Any) -> tuple[int, str, str]:
    tracked = re.fullmatch(rf"{TRACKING_PREFIX}(\d{{1,5}})", str(item.get("TrackingID")))
    return (
        int(tracked[1]) if tracked else number,
        str(item.get("SegmentLabel") or ""),
        _colour(item),
    )


def _colour(item: Any) -> str:
    from highdicom.color import CIELabColor

    if (stored := item.get("RecommendedDisplayCIELabValue")) is None or np.size(stored) != 3:
        return ""
    return "#" + bytes(CIELabColor.from_dicom_value(stored).to_rgb(clip=True)).hex()


def _placed(sections: Sections, like: Image, resample: bool) -> Patch:
    first = sections[0][0]
    axes, spacing, origin = first.axes, first.spacing, first.position
    if axes is None or spacing is None or origin is None or like.direction is None or like.frames:
        return _placed_by_reference(sections, like)
    ours = file_affine(like)
    offsets = np.array([frame.position for frame, _ in sections]) - origin
    images_gap = float(np.abs(axes[2] @ ours[:3, :3]).max())
    gap = _slice_gap(offsets @ axes[2], first, images_gap)
    if like.source.resampled or like.ndim == 2 or gap == images_gap:
        slack = _SAME_PLACE * min(gap / images_gap, 1)
        if (mask := _on_scanned_slices(sections, ours, like, slack)) is not None:
            return mask
    steps = np.array([axes[0] * spacing[1], axes[1] * spacing[0], axes[2] * gap])
    corners = np.linalg.solve(steps.T, offsets.T).T[:, ::-1]
    if np.abs(corners - corners.round()).max() > 0.1:
        raise InputError("its grid differs from the image's: its frames lie between the slices.")
    check_size(np.add(np.ptp(corners, axis=0), (1, first.get("Rows"), first.get("Columns"))))
    mask = union(
        [
            Patch((z, y + patch.origin[0], x + patch.origin[1]), patch.values[None])
            for (z, y, x), (_, patch) in zip(
                corners.round().astype(int).tolist(), sections, strict=True
            )
        ]
    )
    theirs = affine_from(steps, origin + mask.origin[::-1] @ steps)
    found = Image(
        mask.values.view(np.uint8), source=ImageSource(first.path), **placed_by(theirs, 3)
    )
    return _on_grid(found, ours, like, resample)


def _on_scanned_slices(
    sections: Sections, ours: np.ndarray, like: Image, slack: float
) -> Patch | None:
    """For frames that lie on the source's own slices, as most do."""
    first: Any = sections[0][0]
    if not np.allclose(first.axes[:2].T * first.spacing[::-1], ours[:3, :2], rtol=0, atol=1e-4):
        return None
    pages, placed = pages_of(like), []
    depths = np.array([page.depth for page in pages])
    for frame, mask in sections:
        z, *corner = np.linalg.solve(ours, np.r_[frame.position, 1])[2::-1]
        page = pages[np.abs(depths - z).argmin()]
        shift = np.subtract(corner, page.corner)
        start = (np.round(page.corner) + shift.round() + mask.origin).astype(int)
        is_on_slice = abs(page.depth - z) < slack
        if like.ndim == 2 and not is_on_slice:
            continue
        is_inside = (start >= 0).all() and (start + mask.values.shape <= like.shape[-2:]).all()
        if not (is_on_slice and is_inside and np.abs(shift - shift.round()).max() < _SAME_PLACE):
            return None
        placed.append((page.slices, Patch(tuple(start.tolist()), mask.values)))
    return stack_sections(placed, like.shape)


def _slice_gap(depths: np.ndarray, frame: DicomFrame, images_gap: float) -> float:
    """Empty frames are left out of a file, so the gap cannot always be read off the positions."""
    gaps = np.diff(np.sort(depths))
    smallest = gaps[gaps > 1e-3].min(initial=np.inf)
    stated = abs(frame.number("SpacingBetweenSlices", 0)) or images_gap
    is_images = np.isclose([smallest, stated], images_gap, rtol=0.17).any()
    return float(images_gap if is_images else min(smallest, stated))


def _on_grid(found: Image, ours: np.ndarray, like: Image, resample: bool) -> Patch:
    """Only the box around a segment is aligned: a file may hold a hundred of them."""
    values, theirs = found.pixels, file_affine(found)
    ends = [(-0.5, size - 0.5) for size in values.shape[::-1]]
    corners = np.linalg.solve(ours, theirs @ np.array(list(product(*ends, [1]))).T)[2::-1]
    grid = (1, *like.shape)[-3:]
    low = np.maximum(np.floor(corners.min(axis=1)), 0).astype(int)
    high = np.minimum(np.ceil(corners.max(axis=1)) + 1, grid).astype(int)
    if (high <= low).any():
        return stack_sections([], like.shape)
    box = affine_from(ours[:3, :3].T, ours[:3] @ (*low[::-1], 1))
    target = Image(np.broadcast_to(np.uint8(0), high - low), **placed_by(box, 3))
    try:
        values = aligned(values, found, target)
    except OtherGrid as cause:
        values = resampled(values, found, target, resample, str(cause))
    mask = Patch(tuple(low.tolist()), values != 0).trimmed()
    return mask if like.ndim == 3 else mask.section(Plane(0, 0))


def _placed_by_reference(sections: Sections, like: Image) -> Patch:
    """For X-rays and films, which have no place in the patient."""
    first = sections[0][0]
    size = (first.get("Rows"), first.get("Columns"))
    if size != like.shape[-2:]:
        raise InputError(f"its frames are {size[1]} × {size[0]}, which is not the image's size.")
    if like.ndim == 2:
        wanted = like.source.time or 0
        masks = [mask for frame, mask in sections if (_source_frame(frame) or 0) == wanted]
        if first.position is not None and len({str(f.position) for f, _ in sections}) > 1:
            raise InputError("it is for a volume, and the image is one picture.")
        return union(masks or [Patch((0, 0), np.zeros((0, 0), bool))])
    slices = {int(number): int(at) for at, number, *_ in like.source.slices}
    slices = slices or {at: at for at in range(like.shape[0])}
    numbers: list[Any] = [_source_frame(frame) for frame, _ in sections]
    if not set(numbers) <= slices.keys():
        raise InputError("it does not say on which of this image's slices its frames lie.")
    pairs = zip(numbers, sections, strict=True)
    return union([mask.lifted(Plane(0, slices[number])) for number, (_, mask) in pairs])


def _source_frame(frame: DicomFrame) -> int | None:
    sources = frame.get("SourceImageSequence")
    number = sources[0].get("ReferencedFrameNumber") if sources else None
    return None if number is None else int(number) - 1
