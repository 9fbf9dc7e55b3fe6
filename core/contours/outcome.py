"""Whether a contour that has come to rest has found anything. Every method asks this."""

import math

import numpy as np
from scipy import ndimage

from core.contours.contrast import fit_contrast
from core.contours.seed_masks import rasterise_seeds
from core.contours.seed_statistics import with_margin
from core.contours.solver import ContourProblem
from core.contours.thumbnail import thumbnail
from core.imaging.boxes import Patch, Plane
from core.imaging.sampling import read_mask
from core.solving.stop import Stop, StopCode

COLLAPSED = Stop(
    StopCode.COLLAPSED,
    "collapsed: nothing in the image held the contour. Draw around the object, near its edge",
)
FLOODED = Stop(
    StopCode.FLOODED,
    "flooded: the contour ran out over the image. Draw around the object, or right-click the leak",
)
STALLED = Stop(
    StopCode.STALLED,
    "stalled: the contour found no edge, and stayed by its seed. Draw nearer to the edge",
)
_FAR_GROWN = 6  # times its seed
_NO_EDGE = 1.8  # the spread beside an outline, in units of the step across it


def failure_of(
    problem: ContourProblem, found: Patch, drawn: Patch | None = None, is_guarded: bool = False
) -> Stop | None:
    """What went wrong with the object `found`, or None if it may be right.

    `drawn` is the mask of its seeds, by default of all that are not background. Where a leak
    `is_guarded` against, a large object is no sign of a flood unless it fills the border too.
    """
    area = int(np.count_nonzero(found.values))
    if not area:
        return COLLAPSED
    drawn = drawn or rasterise_seeds([seed for seed in problem.seeds if seed.label], problem.image)
    growth = area / max(int(np.count_nonzero(drawn.values)), 1)
    found = found.trimmed()
    if growth > 2 and _fills_image(found, area, problem.image.shape, is_guarded):
        return FLOODED
    if growth > _FAR_GROWN or _has_edge(problem, found):
        return None
    return COLLAPSED if growth < 0.25 else STALLED


def _fills_image(found: Patch, area: int, shape: tuple[int, ...], is_guarded: bool) -> bool:
    share = area / math.prod(shape)
    if share < 0.15:
        return False
    # Only the last two axes count, since an organ may well fill a thin stack of slices.
    covered = [
        np.count_nonzero(Plane(axis, side).cut(found.values)) * shape[axis] / math.prod(shape)
        for axis, span in list(enumerate(found.region))[-2:]
        for side, touches in ((0, span.start == 0), (-1, span.stop == shape[axis]))
        if touches
    ]
    spans = min(np.divide(found.values.shape, shape)[-2:])
    is_widespread = (spans > 0.6 and share > 0.25) or len(covered) > 2
    return bool(sum(covered) > 2 or (is_widespread and not is_guarded))


def _has_edge(problem: ContourProblem, found: Patch) -> bool:
    image = problem.image
    region = with_margin(found.region, image, cell=0.5)
    small = thumbnail(problem.pixels, region, image.aspect, 48 if image.ndim == 2 else 24)
    inside = read_mask(Patch(found.origin, found.values != 0), small.grid, image.shape) > 0.3
    limit = _NO_EDGE * min(math.sqrt(np.count_nonzero(inside)) / 20, 1)  # noise makes small spots
    inner = inside & ~ndimage.minimum_filter(inside, 9)
    outer = ndimage.maximum_filter(inside, 9) & ~inside
    contrast = fit_contrast(small.values[inner], small.values[outer])
    if contrast and contrast.spread < limit:
        return True
    # A thin rim parts two sides that are alike.
    rim = ndimage.maximum_filter(inside, 3) & ~ndimage.minimum_filter(inside, 3)
    contrast = fit_contrast(small.values[rim], small.values[(inner | outer) & ~rim])
    return bool(contrast and contrast.spread < limit)
