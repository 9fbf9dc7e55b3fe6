"""One look at a tile: the objects that the network sees there, and how convincing each is."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from core.imaging.tiling import resized
from core.segmentation.finder.flows import disorder, gather, spread
from core.segmentation.finder.model import Finder
from core.segmentation.finder.network import predict

_LEAST_RADIUS = 0.28  # as a share of the examples'
_LEAST_TINT_COSINE = 0.8
_LEAST_SIGNAL = 0.08  # above the surroundings, where the examples have 1


@dataclass(frozen=True, eq=False)
class Sighting:
    labels: np.ndarray  # at the tile's full resolution
    merit: np.ndarray  # of each label: 1 at best, and −∞ for what is unlike the examples


def look(
    finder: Finder, channels: np.ndarray, signal: np.ndarray, radius: float, shape: tuple[int, ...]
) -> Sighting:
    """`channels` and `signal` are a tile of `shape`, resized so that examples have this radius."""
    maps = predict(signal)
    odds, ways = maps[0], maps[1:]
    labels = gather(odds > 0, ways)
    sizes = np.bincount(labels.ravel())
    least = _LEAST_RADIUS * radius
    large = sizes > np.pi * least**2 * (1 if labels.ndim == 2 else 4 / 3 * least)
    confidence = _means(labels, expit(odds)[..., None], len(sizes))[:, 0]
    possible = large & _alike(labels, channels, finder)
    merit = np.where(possible, confidence - disorder(labels, ways), -np.inf)
    return Sighting(spread(labels, ways, resized(odds, shape) > 0), merit)


def _means(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The mean under each label from 0 to count − 1, of values with a channel axis."""
    inside = labels > 0
    owners = labels[inside]
    sums = [np.bincount(owners, channel, count) for channel in values[inside].T]
    return np.stack(sums, axis=1) / np.bincount(owners, minlength=count).clip(1)[:, None]


def _alike(labels: np.ndarray, channels: np.ndarray, finder: Finder) -> np.ndarray:
    """Which objects differ from their surroundings in the way that some example does."""
    count = labels.max() + 1
    rings = ndimage.maximum_filter(labels, 7) * (labels == 0)
    tints = _means(labels, channels, count) - _means(rings, channels, count)
    examples = np.array(finder.tints)
    lengths = np.outer(np.linalg.norm(tints, axis=1), np.linalg.norm(examples, axis=1))
    same_tint = (tints @ examples.T > _LEAST_TINT_COSINE * lengths).any(axis=1)
    return same_tint & (tints @ finder.weights > _LEAST_SIGNAL)
