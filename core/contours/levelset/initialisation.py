"""How coarse a copy of the image a level set may start on."""

import math

import numpy as np

from core.contours.levelset.pyramid import level_factors
from core.imaging.boxes import Region, shape_of
from core.imaging.image import Image
from core.solving.parameters import Settings

_KEPT_VARIANCE = 0.7
_FEWEST_CELLS = {2: 40, 3: 20}  # a side: a smaller copy saves less than it costs to make
_PLACES = np.random.default_rng(0).random((3, 1024))


def coarsest_level(image: Image, settings: Settings, cells: float, region: Region) -> int:
    """The last level, with cells up to this size, at which the image in a region keeps its form."""
    side = (math.prod(shape_of(region)) * math.prod(image.aspect)) ** (1 / image.ndim)
    cells = min(cells, side / _FEWEST_CELLS[image.ndim])
    level, statistics = int(math.log2(max(cells, 1))), settings["statistics"]
    if not level:
        return level
    spans = zip(region, _PLACES, strict=False)
    first = [s.start + (at * (s.stop - s.start)).astype(int) for s, at in spans]

    def moved(steps: list[int]) -> np.ndarray:
        places = zip(first, steps, region, strict=True)
        index = tuple(np.minimum(at + n, span.stop - 1) for at, n, span in places)
        return statistics.contrast.project(settings["reader"].pixels[index])

    # Two pixels far apart in one block agree only in what the block's mean keeps, and two
    # neighbours in all but noise.
    here = moved([0] * len(region))
    while level:
        factors = level_factors(image, level)
        near, far = moved([int(n > 1) for n in factors]), moved([n // 2 for n in factors])
        usable = np.isfinite(here + near + far)
        if usable.any():
            noise, lost = (((other - here)[usable] ** 2).mean() / 2 for other in (near, far))
            variance = here[usable].var()
            if variance - lost >= _KEPT_VARIANCE * (variance - noise):
                break
        level -= 1
    return level
