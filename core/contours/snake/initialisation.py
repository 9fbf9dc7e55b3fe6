"""The curves that a snake starts from."""

from collections.abc import Sequence

import numpy as np

from core.contours.seed_editing import path_of
from core.contours.seed_masks import rasterise_seeds
from core.contours.seeds import Seed
from core.contours.snake.curves import area_of
from core.errors import InputError
from core.imaging.boxes import grown, union
from core.imaging.image import Image
from core.imaging.tracing import trace_mask


def starting_curves(
    seeds: Sequence[Seed], background: Sequence[Seed], image: Image
) -> list[tuple[np.ndarray, bool]]:
    """The seeds' outlines in the image's pixels, and whether each is closed.

    Outer outlines run clockwise, and those of holes the other way. A background mark that lies
    wholly inside begins a hole.
    """
    lines = [seed.points for seed in seeds if seed.kind == "line"]
    if not all(np.ptp(line, axis=0).any() for line in lines):
        raise InputError("An open snake needs two different points.")
    seeds = [seed for seed in seeds if seed.kind != "line"]
    loops = []
    if len(seeds) == 1 and seeds[0].kind in ("box", "ellipse") and not background:
        loops = [path_of(seeds[0])[:-1]]
    elif seeds:
        mask = rasterise_seeds(seeds, image)
        holes = [rasterise_seeds([mark], image) for mark in background]
        holes = [hole for hole in holes if mask.over(grown(hole.region, 1, image.shape)).all()]
        inside = mask.values & ~union(holes).over(mask.region) if holes else mask.values
        loops = [outline.points for outline in trace_mask(inside, origin=mask.origin)]
    if loops and area_of(max(loops, key=lambda loop: abs(area_of(loop)))) < 0:
        loops = [loop[::-1] for loop in loops]
    curves = [(loop, True) for loop in loops] + [(line, False) for line in lines]
    limit = np.array(image.shape) - 0.5
    return [(np.ascontiguousarray(points.clip(-0.5, limit)), closed) for points, closed in curves]
