"""A finished case, made small enough that hundreds fit in memory."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from core.imaging.boxes import Patch
from core.imaging.components import connected_components
from core.imaging.image import Image
from core.segmentation.segmenter.preprocessing import Orientation, Preprocessing
from core.segmentation.segmenter.profiles import profile_of

UNKNOWN = 255
MAX_LABELS = 254
_MAX_TARGET_CELLS = 4_000_000
_POINTS = 400
_SPECK = 0.05  # of a label's largest piece


@dataclass(frozen=True, eq=False)
class Example:
    """In the study's pose. `target` covers the same box as `pixels`, at least as finely."""

    pixels: np.ndarray
    target: np.ndarray  # 0 for background, n for `labels[n - 1]`, or UNKNOWN
    labels: tuple[int, ...]  # those that it has
    points: tuple[np.ndarray, ...]  # some places in each, from 0 to 1 along each axis
    is_single: tuple[bool, ...]  # each is in one piece
    digest: int
    profile: tuple[float, ...]
    objects: np.ndarray | None  # on the target's grid, the number of each object that is counted

    @staticmethod
    def of(
        image: Image,
        labels: np.ndarray,
        preprocessing: Preprocessing,
        instances: bool,
        unknown: np.ndarray | None = None,
    ) -> "Example":
        pixels = preprocessing.apply(image)
        posed = Orientation.of(image).apply(labels)
        shape = np.minimum(posed.shape, np.multiply(pixels.shape[:-1], 2))
        while shape.prod() > _MAX_TARGET_CELLS:
            shape = np.minimum(shape, int(0.9 * shape.max()))
        small = nearest_cells(posed, tuple(shape))
        objects, small = (small, np.minimum(small, 1)) if instances else (None, small)
        boxes = {n: box for n, box in enumerate(ndimage.find_objects(small), 1) if box}
        target = np.zeros(small.shape, np.uint8)
        points, is_single = [], []
        for index, (label, box) in enumerate(list(boxes.items())[:MAX_LABELS], 1):
            mask = small[box] == label
            target[box][mask] = index
            cells = np.argwhere(mask) + [span.start + 0.5 for span in box]
            points.append(cells[:: len(cells) // _POINTS + 1] / small.shape)
            sizes = np.bincount(connected_components(mask)[0][mask])
            is_single.append(np.count_nonzero(sizes > _SPECK * sizes.max()) == 1)
        for axis, is_skipped in _skipped_slices(posed, preprocessing.spacing_of(image)):
            np.moveaxis(target, axis, 0)[nearest_cells(is_skipped, (shape[axis],))] = UNKNOWN
        if unknown is not None:
            target[nearest_cells(Orientation.of(image).apply(unknown), target.shape)] = UNKNOWN
        parts = tuple(boxes), tuple(points), tuple(is_single)
        marks = digest_of(image), profile_of(image, pixels)
        return Example(pixels.astype(np.float16), target, *parts, *marks, objects)


def digest_of(image: Image) -> int:
    """Tells a case that was trained on from a new one. It is too short to identify anybody."""
    sparse = tuple(slice(None, None, size // 32 + 1) for size in image.shape)
    return zlib.crc32(image.pixels[sparse].tobytes()) % 2**24


def nearest_cells(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    pairs = zip(shape, values.shape, strict=True)
    return values[np.ix_(*(((np.arange(n) + 0.5) * (old / n)).astype(int) for n, old in pairs))]


def _skipped_slices(labels: np.ndarray, spacing: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """If only some lone slices were outlined, all the others. They say nothing of background."""
    outlined = Patch((0,) * labels.ndim, labels).trimmed()
    if labels.ndim < 3 or min(labels.shape) == 1 or not outlined.values.size:
        return []
    for axis in range(3):
        areas = np.count_nonzero(np.moveaxis(outlined.values, axis, 0), axis=(1, 2))
        runs = [span.stop - span.start for (span,) in ndimage.find_objects(ndimage.label(areas)[0])]
        width = np.sqrt(np.median(areas[areas > 0]) * np.prod(spacing) / spacing[axis])
        if np.median(runs) == 1 and width > (2 if len(runs) > 2 else 4) * spacing[axis]:
            is_skipped = np.ones(labels.shape[axis], bool)
            is_skipped[outlined.region[axis]] = areas == 0
            return [(axis, is_skipped)]
    return []
