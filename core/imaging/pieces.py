"""The connected pieces of each object. Pixels that share only a corner are joined."""

from typing import Any

import numpy as np

from core.errors import InputError
from core.imaging.components import connected_components
from core.imaging.labels import MAX_OBJECTS, as_labels
from core.imaging.meshes import objects_in


def ranked_pieces(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """The pieces of a mask numbered from 1 by falling size, and their count."""
    numbers, count = connected_components(mask)
    found = numbers[mask]
    ranks = np.zeros(count + 1, numbers.dtype)
    ranks[1 + np.argsort(-np.bincount(found)[1:], kind="stable")] = np.arange(1, count + 1)
    numbers[mask] = ranks[found]
    return numbers, count


def keep_largest(labels: Any) -> np.ndarray:
    """Each label with only its largest piece."""
    result = as_labels(labels).astype(np.uint16)
    for _, mask in list(objects_in(result)):
        result[mask.region][ranked_pieces(mask.values)[0] > 1] = 0
    return result


def split_pieces(labels: Any) -> np.ndarray:
    """Each piece as an object. The largest keeps its label, and the others get new ones."""
    result = as_labels(labels).astype(np.uint16)
    last = int(result.max())
    for _, mask in list(objects_in(result)):
        ranks, count = ranked_pieces(mask.values)
        if last + count - 1 > MAX_OBJECTS:
            raise InputError(f"The pieces are more than the limit of {MAX_OBJECTS:,} objects.")
        result[mask.region][ranks > 1] = ranks[ranks > 1] + (last - 1)
        last += count - 1
    return result
