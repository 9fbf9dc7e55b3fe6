"""How thick a mask is, and how much room to leave round a region."""

import math
from collections.abc import Sequence

import numpy as np

from core.imaging.boxes import Patch, Region, grown, shape_of
from core.imaging.image import Image

_MIN_MARGIN = 8  # cells


def mask_thickness(mask: Patch, image: Image) -> float:
    step = max(min(mask.values.shape) // 32, 1)
    return step * thickness_of(mask.values[(slice(None, None, step),) * image.ndim], image.aspect)


def thickness_of(mask: np.ndarray, lengths: Sequence[float] | np.ndarray) -> float:
    """The radius of a ball that has a mask's ratio of volume to surface."""
    padded = np.zeros(np.add(mask.shape, 2), bool)
    padded[(slice(1, -1),) * mask.ndim] = mask
    faces = sum(np.count_nonzero(np.diff(padded, axis=a)) / h for a, h in enumerate(lengths))
    # A round surface shows more faces of cells than it has area.
    roundness = 4 / math.pi if mask.ndim == 2 else 1.5
    return float(mask.ndim * np.count_nonzero(mask) / (faces or 1) * roundness)


def with_margin(region: Region, image: Image, cell: float = 1, share: float = 0.2) -> Region:
    aspect = image.aspect
    size = math.prod(n * h for n, h in zip(shape_of(region), aspect, strict=True))
    margin = max(share * size ** (1 / image.ndim), _MIN_MARGIN * cell)
    return grown(region, [max(margin / h, _MIN_MARGIN / 2) for h in aspect], image.shape)
