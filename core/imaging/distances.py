"""Euclidean distances to masks."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

FAR = 1e3


def distance_to(mask: np.ndarray, aspect: Sequence[float] | None = None) -> np.ndarray:
    """The distance to the nearest true cell, or FAR if there is none."""
    if not mask.any():
        return np.full(mask.shape, FAR, np.float32)
    return ndimage.distance_transform_edt(~mask, aspect).astype(np.float32)


def signed_distance(mask: np.ndarray, aspect: Sequence[float] | None = None) -> np.ndarray:
    """Negative inside, and zero half way between an inside cell and an outside one."""
    if mask.all() or not mask.any():
        return np.full(mask.shape, -sum(mask.shape) if mask.any() else sum(mask.shape), np.float32)
    return np.where(mask, 0.5 - distance_to(~mask, aspect), distance_to(mask, aspect) - 0.5)
