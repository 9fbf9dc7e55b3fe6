"""Whether a contour that has come to rest has found anything."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from core.contours.contrast import ContrastModel
from core.contours.extents import mask_thickness, with_margin
from core.contours.seed_statistics import SeedReader
from core.contours.thumbnail import blurred, thumbnail
from core.imaging.boxes import Patch, Plane, shape_of
from core.imaging.image import Image
from core.imaging.sampling import read_mask
from core.solving.stop import Stop, StopCode

COLLAPSED = Stop(
    StopCode.COLLAPSED,
    "collapsed: nothing in the image held the contour. Draw around the object, near its edge",
)
FLOODED = Stop(
    StopCode.FLOODED,
    "flooded: the contour ran out over the image. Drag the timeline back to the leak, or draw "
    "around the object",
)
STALLED = Stop(
    StopCode.STALLED,
    "stalled: the contour found no edge for much of its way. Draw around the object, near its edge",
)
_IN_NOISE = {2: 1.9, 3: 1.2}  # the edge strength that a large contour finds in noise alone
_LUCKY_BLOB = 13  # pixels: a contour this wide finds 1 more, by going round one blob of the noise
_CELLS = {2: (48, 256), 3: (24, 64)}  # a side: the fewest, and the most for a thin object


def failure_of(reader: SeedReader, contrast: ContrastModel, found: Patch) -> Stop | None:
    """What went wrong with the object `found`, or None if it may be right."""
    area, image = int(np.count_nonzero(found.values)), reader.image
    if not area:
        return COLLAPSED
    found = found.trimmed()
    if area > 2 * np.count_nonzero(reader.drawn.values) and _fills_image(found, area, image.shape):
        return FLOODED
    # Clipping flattens all that is far from the threshold, which would make an edge of any slope.
    unclipped = replace(contrast, limit=np.inf, fold=0)
    by_chance = _IN_NOISE[image.ndim] + _LUCKY_BLOB / area ** (1 / image.ndim)
    return None if edge_strength(image, reader.pixels, found, unclipped) > by_chance else STALLED


def _fills_image(found: Patch, area: int, shape: tuple[int, ...]) -> bool:
    # Only the last two axes count, since an organ may well fill a thin stack of slices.
    sides = sum(
        Plane(axis, side).cut(found.values).any()
        for axis, span in list(enumerate(found.region))[-2:]
        for side, touches in ((0, span.start == 0), (-1, span.stop == shape[axis]))
        if touches
    )
    return bool(sides > 1 and area > math.prod(shape) * (0.15 if sides > 2 else 0.25))


def edge_strength(
    image: Image, pixels: np.ndarray, found: Patch, contrast: ContrastModel | None = None
) -> float:
    """The median slope along an outline, over that of the calmest quarter around it.

    So it is no use to touch a strong edge here and there, and no harm to have busy neighbours.
    """
    found = Patch(found.origin, found.values != 0)
    region = with_margin(found.region, image)
    side = math.prod(np.multiply(shape_of(region), image.aspect)) ** (1 / image.ndim)
    cells = np.clip(3 * side / mask_thickness(found, image), *_CELLS[image.ndim])
    small = thumbnail(pixels, region, image.aspect, cells, contrast)
    cover = read_mask(found, small.grid, image.shape)
    inside = cover > 0.3 * cover.max()
    on_outline = ndimage.maximum_filter(inside, 3) & ~ndimage.minimum_filter(inside, 3)
    values = blurred(small.values, 1.4)
    axes = [axis for axis in range(image.ndim) if values.shape[axis] > 1]
    slopes = np.sqrt(sum((np.gradient(values, axis=axis) ** 2).sum(axis=-1) for axis in axes))
    along, around = np.sort(np.nan_to_num(slopes[on_outline])), np.sort(slopes[slopes >= 0])
    if not (len(along) and len(around)):
        return 0.0
    return float(along[len(along) // 2]) / max(float(around[len(around) // 4]), 1e-30)
