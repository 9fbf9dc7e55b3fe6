"""The connected components of a mask. Cells that share only a corner are connected."""

import numpy as np
from scipy import ndimage


def connected_components(mask: np.ndarray) -> tuple[np.ndarray, int]:
    return ndimage.label(mask, np.ones((3,) * mask.ndim))


def components_at(mask: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """The components that hold an anchor."""
    components, count = connected_components(mask)
    kept = np.zeros(count + 1, bool)
    kept[components[anchors & mask]] = True
    return kept[components]


def largest_components(mask: np.ndarray, min_share: float) -> np.ndarray:
    """The components of more than this share of the largest."""
    components, _ = connected_components(mask)
    sizes = np.bincount(components[mask], minlength=1)
    return (sizes > min_share * sizes.max())[components]
