"""How coarse a copy of the image a level set may start on."""

import math

import numpy as np

from core.contours.levelset.pyramid import level_factors
from core.contours.seed_statistics import SeedStatistics
from core.contours.solver import ContourProblem
from core.imaging.boxes import Region

_KEPT_VARIANCE = 0.7
_PLACES = np.random.default_rng(0).random((3, 1024))


def coarsest_level(
    problem: ContourProblem, statistics: SeedStatistics, cells: float, region: Region
) -> int:
    """The last level, with cells up to this size, at which the image in a region keeps its form."""
    level = int(math.log2(max(cells, 1)))
    if not (level and statistics.is_plain):
        return level
    spans = zip(region, _PLACES, strict=False)
    first = [s.start + (at * (s.stop - s.start)).astype(int) for s, at in spans]

    def moved(steps: list[int]) -> np.ndarray:
        places = zip(first, steps, region, strict=True)
        index = tuple(np.minimum(at + n, span.stop - 1) for at, n, span in places)
        return statistics.contrast.project(problem.pixels[index], ())

    # Two pixels far apart in one block agree only in what the block's mean keeps, and two
    # neighbours in all but noise.
    here = moved([0] * len(region))
    while level:
        factors = level_factors(problem.image, level)
        near, far = moved([int(n > 1) for n in factors]), moved([n // 2 for n in factors])
        usable = np.isfinite(here + near + far)
        if usable.any():
            noise, lost = (((other - here)[usable] ** 2).mean() / 2 for other in (near, far))
            variance = here[usable].var()
            if variance - lost >= _KEPT_VARIANCE * (variance - noise):
                break
        level -= 1
    return level
