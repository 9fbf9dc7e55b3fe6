"""Reading a DICOM Segmentation: binary, fractional or a label map."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from core.errors import InputError, Progress
from core.formats.dicom.frames import DicomFrame, frames_of
from core.formats.dicom.series import stored_pixels
from core.formats.images.alignment import aligned
from core.formats.images.reading import check_size
from core.formats.structures import Structure
from core.imaging.affine import affine_from, affine_of, placed_by
from core.imaging.boxes import Patch, Plane, union
from core.imaging.image import Image
from core.imaging.meshes import objects_in

Sections = list[tuple[DicomFrame, Patch]]


def read(path: Path, like: Image | None, progress: Progress) -> list[Structure] | None:
    """The segments on the grid of `like`, or None if the file is no segmentation."""
    header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    if "SegmentSequence" not in header:
        return None
    if like is None:
        raise InputError("a DICOM SEG holds only parts of a grid. Give the image that it is for.")
    frames = frames_of(path, header)
    check_size((header.Rows, header.Columns))
    sections: dict[int, Sections] = defaultdict(list)
    for frame, pixels in zip(frames, stored_pixels(frames), strict=True):
        progress(frame.index / len(frames))
        for number, mask in _masks_in(pixels, frame):
            sections[number].append((frame, mask))
    described = {item.SegmentNumber: item for item in header.SegmentSequence}
    structures = []
    for number in sorted(sections):
        item = described.get(number, {})
        name = str(item.get("SegmentLabel") or "")
        structures.append(Structure(number, name, _colour(item), _placed(sections[number], like)))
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


def _colour(item: Any) -> str:
    from skimage.color import lab2rgb

    if (stored := item.get("RecommendedDisplayCIELabValue")) is None or np.size(stored) != 3:
        return ""
    lab = np.array(stored) / 65535 * (100, 255, 255) - (0, 128, 128)
    return "#" + (lab2rgb(lab) * 255).round().astype(np.uint8).tobytes().hex()


def _placed(sections: Sections, like: Image) -> Patch:
    first = sections[0][0]
    axes, spacing, origin = first.axes, first.spacing, first.position
    if axes is None or spacing is None or origin is None or like.direction is None or like.frames:
        return _placed_by_reference(sections, like)
    ours = np.array(like.grid_notes.get("file_affine") or affine_of(like))
    offsets = np.array([frame.position for frame, _ in sections]) - origin
    gap = _slice_gap(offsets @ axes[2], first, np.abs(axes[2] @ ours[:3, :3]).max())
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
    return _on_grid(mask.values, affine_from(steps, origin + mask.origin[::-1] @ steps), ours, like)


def _slice_gap(depths: np.ndarray, frame: DicomFrame, images_gap: float) -> float:
    """Empty frames are left out of a file, so the gap cannot always be read off the positions."""
    gaps = np.diff(np.sort(depths))
    smallest = gaps[gaps > 1e-3].min(initial=np.inf)
    stated = abs(frame.number("SpacingBetweenSlices", 0)) or images_gap
    is_images = np.isclose([smallest, stated], images_gap, rtol=0.02).any()
    return float(images_gap if is_images else min(smallest, stated))


def _on_grid(values: np.ndarray, theirs: np.ndarray, ours: np.ndarray, like: Image) -> Patch:
    """Only the box around a segment is aligned: a file may hold a hundred of them."""
    ends = [(-0.5, size - 0.5) for size in values.shape[::-1]]
    corners = np.linalg.solve(ours, theirs @ np.array(list(product(*ends, [1]))).T)[2::-1]
    grid = (1, *like.shape)[-3:]
    low = np.maximum(np.floor(corners.min(axis=1)), 0).astype(int)
    high = np.minimum(np.ceil(corners.max(axis=1)) + 1, grid).astype(int)
    if (high <= low).any():
        raise InputError("its segments lie outside this image. It may be for another scan.")
    box = affine_from(ours[:3, :3].T, ours[:3] @ (*low[::-1], 1))
    target = Image(np.broadcast_to(np.uint8(0), high - low), **placed_by(box, 3))
    found = Image(values.view(np.uint8), **placed_by(theirs, 3))
    mask = Patch(tuple(low.tolist()), aligned(found.pixels, found, target) != 0).trimmed()
    return mask if like.ndim == 3 else mask.section(Plane(0, 0))


def _placed_by_reference(sections: Sections, like: Image) -> Patch:
    """For X-rays and films, which have no place in the patient."""
    first = sections[0][0]
    size = (first.get("Rows"), first.get("Columns"))
    if size != like.shape[-2:]:
        raise InputError(f"its frames are {size[1]} × {size[0]}, which is not the image's size.")
    if like.ndim == 2:
        wanted = like.time or 0
        masks = [mask for frame, mask in sections if (_source_frame(frame) or 0) == wanted]
        if first.position is not None and len({str(f.position) for f, _ in sections}) > 1:
            raise InputError("it is for a volume, and the image is one picture.")
        return union(masks or [Patch((0, 0), np.zeros((0, 0), bool))])
    slices = {int(number): int(at) for at, number, *_ in like.source_slices}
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
