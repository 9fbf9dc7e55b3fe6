"""Reading a DICOM Segmentation: binary, fractional or a label map."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError, Progress
from core.formats.dicom.frames import DicomFrame, frames_of
from core.formats.dicom.series import stored_pixels
from core.formats.dicom.slabs import TIE, Sheet, Stack, nearest, placed
from core.formats.dicom.source import names_series
from core.formats.images.reading import ChoiceNeeded, check_size
from core.formats.shapes.outlines import pages_of
from core.formats.structures import Structure
from core.imaging.affine import affine_from, file_affine
from core.imaging.boxes import Patch, Plane, union
from core.imaging.image import Image
from core.imaging.meshes import objects_in

TRACKING_PREFIX = "ContourLab label "
_SAME_PLACE = 0.3  # of a voxel: scanners round their positions

Sections = list[tuple[DicomFrame, Patch]]


def read(
    path: Path, header: Any, like: Image, resample: bool, progress: Progress
) -> list[Structure]:
    is_named = names_series(like, *drawn_on(header))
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
    stacks = {number: _stack(some, like) for number, some in sections.items()}
    in_file = [stack for stack in stacks.values() if stack]
    for number in sorted({*sections, *described}):
        drawn = [(frame, mask) for frame, mask in sections[number] if mask.values.size]
        if not drawn:
            mask = Patch.empty(like.ndim)
        elif stack := stacks[number]:
            mask, is_own = placed(stack, in_file, like, is_named)
            if mask.values.size and not resample and (cause := _change(stack, mask, is_own)):
                raise ChoiceNeeded(
                    f"Cannot open {path.name} as it is: {cause}. Resample it to lay it on the "
                    "image's grid, which moves its edges by up to half a pixel.",
                    "resample",
                )
        else:
            mask = _placed_by_reference(drawn, like)
        label = _label(number, described.get(number, {}))
        structures.append(
            Structure(*label, mask, if_empty="outside the image" if drawn else "empty")
        )
    return structures


def _masks_in(pixels: np.ndarray, frame: DicomFrame) -> Iterator[tuple[int, Patch]]:
    kind = frame.get("SegmentationType")
    if kind == "LABELMAP":
        yield from objects_in(np.where(pixels == frame.number("PixelPaddingValue", 0), 0, pixels))
        return
    half = frame.number("MaximumFractionalValue", 255) / 2 if kind == "FRACTIONAL" else 1
    mask = Patch((0, 0), pixels >= half).trimmed()
    # An empty frame counts too: it shows where the source has a slice.
    yield int(frame.number("ReferencedSegmentNumber", 1)), Patch(mask.origin, mask.values.copy())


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


def _stack(sections: Sections, like: Image) -> Stack | None:
    """The frames as they lie in the image, or None if either has no place in the patient."""
    first = sections[0][0]
    axes, spacing, origin = first.axes, first.spacing, first.position
    if axes is None or spacing is None or origin is None or like.direction is None or like.frames:
        return None
    positions = [frame.position for frame, _ in sections]
    if any(position is None for position in positions):
        raise InputError("some of its frames have no position.")
    for keyword, count in (("ImageOrientationPatient", 6), ("PixelSpacing", 2)):
        stated = [frame.numbers(keyword, count) for frame, _ in sections]
        if any(one is None or np.abs(one - stated[0]).max() > 1e-3 for one in stated[1:]):
            raise InputError("the frames of one segment differ in direction or pixel size.")
    ours, grid = file_affine(like), (1, *like.shape)[-3:]
    theirs = affine_from([axes[0] * spacing[1], axes[1] * spacing[0], axes[2]], origin)
    steps = np.linalg.solve(theirs, ours)[2::-1, 2::-1]  # depth, row and column for z, y and x
    # Headers round their directions, so what moves no voxel noticeably is taken to be whole.
    normal, across = steps[0], steps[1:]
    normal = normal * np.sign(normal[np.abs(normal).argmax()])
    if np.sort(np.abs(normal) * grid)[:2].sum() < _SAME_PLACE * normal.max():
        normal = normal * (normal == normal.max())
    if (np.abs(across - across.round()) @ grid).max() < _SAME_PLACE:
        across = across.round()
    corners = (np.array(positions) - ours[:3, 3]) @ np.linalg.inv(ours)[2::-1, :3].T
    if like.source.resampled:  # a tilted series' slices were exported to the nearest pixel
        pages = np.array([(page.depth, *page.corner) for page in pages_of(like)])
        starts = pages[nearest(pages[:, 0], corners[:, 0]), 1:]
        is_page = (np.abs(corners[:, 1:] - starts) < 0.01).all(axis=1)
        corners[is_page, 1:] = starts[is_page].round()
    sheets = [
        Sheet(corner @ normal, mask, np.column_stack([across, TIE - across @ corner]))
        for corner, (_, mask) in zip(corners, sections, strict=True)
    ]
    thickness = max(abs(frame.number("SliceThickness", 0)) for frame, _ in sections)
    return Stack(normal, sheets, abs(first.number("SpacingBetweenSlices", 0)), thickness)


def _change(stack: Stack, mask: Patch, is_on_own_slices: bool) -> str:
    """Why the mask is not the file's voxel for voxel, if it is not."""
    mappings = np.array([sheet.to_pixels for sheet in stack.sheets])
    steps, shifts = mappings[0, :, :3], mappings[:, :, 3]
    is_turn = np.array_equal(steps, steps.round()) and np.array_equal(steps @ steps.T, np.eye(2))
    if not is_turn or np.abs(shifts - shifts.round()).max() > _SAME_PLACE:
        return "its pixels differ from the image's in size, direction or place"
    if mask.values.ndim == 2:  # one slice is meant to take only its share
        return ""
    if not is_on_own_slices:
        return "its slices are not the image's"
    sections = [sheet.mask.values for sheet in stack.sheets]
    is_cut = np.count_nonzero(mask.values) < sum(map(np.count_nonzero, sections))
    return "it reaches beyond the image" if is_cut else ""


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
