"""New masks from old, in 2D or 3D. Distances are in pixels of the finest axis."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import ndimage

from core.imaging.components import connected_components
from core.imaging.distances import distance_to


def dilated(mask: np.ndarray, distance: float, aspect: Sequence[float]) -> np.ndarray:
    """All that is within a distance of the mask."""
    # A ball is a bundle of rows. The mask is widened once for each length, and laid at each row.
    reach = distance + 1e-6
    rows: dict[int, list[tuple[int, ...]]] = {}
    for offset in product(*(range(-int(reach / a), int(reach / a) + 1) for a in aspect[:-1])):
        spare = reach**2 - sum((n * a) ** 2 for n, a in zip(offset, aspect, strict=False))
        if spare >= 0:
            rows.setdefault(int(math.sqrt(spare) / aspect[-1]), []).append(offset)
    wide, result = mask.copy(), mask.copy()
    for half_length in range(max(rows) + 1):
        for shift in (half_length, -half_length):
            _lay(wide, mask, (*[0] * (mask.ndim - 1), shift))
        for offset in rows.get(half_length, ()):
            _lay(result, wide, offset)
    return result


def eroded(mask: np.ndarray, distance: float, aspect: Sequence[float]) -> np.ndarray:
    """The array's own border wears nothing away."""
    return ~dilated(~mask, distance, aspect)


def smoothed(mask: np.ndarray, sigma: float, aspect: Sequence[float]) -> np.ndarray:
    """Blurred, and cut at the level that keeps its size."""
    field = _blurred(mask, sigma, aspect)
    rank = field.size - np.count_nonzero(mask)
    return field >= np.partition(field, rank, axis=None)[rank]


def rounded(mask: np.ndarray, sigma: float, aspect: Sequence[float]) -> np.ndarray:
    """Blurred, and cut at a half, which wears off bumps and fills dents."""
    return _blurred(mask, sigma, aspect) > 0.5


def _blurred(mask: np.ndarray, sigma: float, aspect: Sequence[float]) -> np.ndarray:
    sigmas = [sigma / length for length in aspect]
    return ndimage.gaussian_filter(mask.astype(np.float32), sigmas, mode="nearest", truncate=3)


def filled(mask: np.ndarray) -> np.ndarray:
    """With all that it encloses."""
    spaces, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return spaces[(slice(1, -1),) * mask.ndim] != spaces.flat[0]


def nearer(mask: np.ndarray, rivals: np.ndarray, aspect: Sequence[float]) -> np.ndarray:
    """Where the mask is at least as near as its rivals are."""
    return distance_to(mask, aspect) <= distance_to(rivals, aspect)


def split(mask: np.ndarray, side: np.ndarray, blade: np.ndarray) -> np.ndarray:
    """The parts that a blade cuts a mask into, numbered from 1 by falling size.

    `side` is true on one side of the blade's line, and `blade` along the stretch that cuts.
    """
    from scipy.sparse import coo_array, csgraph

    pieces, first_count = connected_components(mask & side)
    others, second_count = connected_components(mask & ~side)
    pieces[others > 0] = others[others > 0] + first_count
    count = first_count + second_count + 1
    contacts, severed = set(), set()
    for axis in range(mask.ndim):
        numbers, cuts = (np.moveaxis(a, axis, 0) for a in np.broadcast_arrays(pieces, blade))
        meet = (numbers[1:] != numbers[:-1]) & (numbers[1:] > 0) & (numbers[:-1] > 0)
        pairs = np.sort([numbers[1:][meet], numbers[:-1][meet]], axis=0).T
        contacts |= set(map(tuple, pairs.tolist()))
        severed |= set(map(tuple, pairs[cuts[1:][meet]].tolist()))
    # Pieces that meet only beyond the blade's ends stay joined.
    links = np.array([*(contacts - severed)], int).reshape(-1, 2).T
    _, groups = csgraph.connected_components(
        coo_array((np.ones(links.shape[1]), links), (count, count))
    )
    sizes = np.bincount(groups, np.bincount(pieces.ravel(), minlength=count))
    parts = sorted({groups[piece] for pair in severed for piece in pair}, key=lambda g: -sizes[g])
    # Islands that the blade did not touch stay with the largest part.
    numbering = np.ones(len(sizes), np.uint16)
    numbering[parts] = range(1, len(parts) + 1)
    return numbering[groups][pieces] * mask


def _lay(target: np.ndarray, source: np.ndarray, offset: Sequence[int]) -> None:
    here, behind = shifted(offset)
    target[here] |= source[behind]


def shifted(offset: Sequence[int]) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Two indices into an array, that pair each element with the one an offset before it."""
    here, behind = (
        tuple(slice(max(sign * n, 0), min(sign * n, 0) or None) for n in offset) for sign in (1, -1)
    )
    return here, behind
