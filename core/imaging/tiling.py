"""Working through a large image a piece at a time."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np

from core.imaging.boxes import Region


def tiles(shape: Sequence[int], longest: Sequence[float]) -> list[Region]:
    """Boxes of nearly equal size that cover a grid, no longer than `longest` along each axis."""
    spans = []
    for size, max_size in zip(shape, longest, strict=True):
        cuts = np.linspace(0, size, min(math.ceil(size / max_size), size) + 1).round().astype(int)
        spans.append([slice(int(start), int(stop)) for start, stop in pairwise(cuts)])
    return list(product(*spans))
