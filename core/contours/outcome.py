"""Whether a contour that has come to rest has found anything."""

import math

import numpy as np
from scipy import ndimage

from core.contours.contrast import ContrastModel
from core.contours.extents import with_margin
from core.contours.seed_statistics import SeedReader
from core.contours.thumbnail import blurred, thumbnail
from core.imaging.boxes import Patch, Plane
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
    "stalled: the contour found no edge, and stayed by its seed. Draw nearer to the edge",
)
_FAR_GROWN = 6  # times its seed
_FITTED_TO_NOISE = 1.5  # the edge strength that a contour can find in noise alone


def failure_of(reader: SeedReader, contrast: ContrastModel | None, found: Patch) -> Stop | None:
    """What went wrong with the object `found`, or None if it may be right."""
    area = int(np.count_nonzero(found.values))
    if not area:
        return COLLAPSED
    growth = area / max(int(np.count_nonzero(reader.drawn.values)), 1)
    found = found.trimmed()
    if growth > 2 and _fills_image(found, area, reader.image.shape):
        return FLOODED
    if (
        growth > _FAR_GROWN
        or edge_strength(reader.image, reader.pixels, found, contrast) > _FITTED_TO_NOISE
    ):
        return None
    return COLLAPSED if growth < 0.25 else STALLED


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
    """The mean slope of the image along an outline, against the usual slope in its surroundings."""
    region = with_margin(found.region, image, cell=0.5)
    small = thumbnail(pixels, region, image.aspect, 40 if image.ndim == 2 else 20, contrast)
    inside = read_mask(Patch(found.origin, found.values != 0), small.grid, image.shape) > 0.3
    on_outline = ndimage.maximum_filter(inside, 3) & ~ndimage.minimum_filter(inside, 3)
    if on_outline.all() or not on_outline.any():
        return 0.0
    values = blurred(small.values, 1)
    axes = [axis for axis in range(image.ndim) if values.shape[axis] > 1]
    squares = sum((np.gradient(values, axis=axis) ** 2).sum(axis=-1) for axis in axes)
    slopes = np.sqrt(np.nan_to_num(squares))
    usual = max(np.median(slopes[~on_outline]), 0.01 * slopes.max())
    return float(slopes[on_outline].mean() / usual) if usual else 0.0
