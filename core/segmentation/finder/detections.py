"""One augmentation of a tile: the objects that the network sees there, and their scores."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from core.imaging.resampling import resize
from core.segmentation.finder.appearance import Appearance
from core.segmentation.finder.flows import flow_error, follow_flows, upsample_labels
from core.segmentation.finder.network import predict

_MIN_RADIUS = 0.28  # as a share of the examples'
_MIN_OFFSET_COSINE = 0.8
_MIN_SIGNAL = 0.08  # above the surroundings, where the examples have 1


@dataclass(frozen=True, eq=False)
class Detections:
    labels: np.ndarray  # at the tile's full resolution
    scores: np.ndarray  # of each label: 1 at best, and −∞ for what is unlike the examples


def detect(
    appearance: Appearance,
    channels: np.ndarray,
    signal: np.ndarray,
    radius: float,
    shape: tuple[int, ...],
) -> Detections:
    """`channels` and `signal` are a tile of `shape`, resized so that examples have this radius."""
    maps = predict(signal)
    logits, flows = maps[0], maps[1:]
    labels = follow_flows(logits > 0, flows)
    sizes = np.bincount(labels.ravel())
    minimum = _MIN_RADIUS * radius
    large = sizes > np.pi * minimum**2 * (1 if labels.ndim == 2 else 4 / 3 * minimum)
    confidence = _means(labels, expit(logits)[..., None], len(sizes))[:, 0]
    possible = large & _alike(labels, channels, appearance)
    scores = np.where(possible, confidence - flow_error(labels, flows), -np.inf)
    return Detections(upsample_labels(labels, flows, resize(logits, shape) > 0), scores)


def _means(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The mean under each label from 0 to count − 1, of values with a channel axis."""
    inside = labels > 0
    owners = labels[inside]
    sums = [np.bincount(owners, channel, count) for channel in values[inside].T]
    return np.stack(sums, axis=1) / np.bincount(owners, minlength=count).clip(1)[:, None]


def _alike(labels: np.ndarray, channels: np.ndarray, appearance: Appearance) -> np.ndarray:
    """Which objects differ from their surroundings in the way that some example does."""
    count = labels.max() + 1
    rings = ndimage.maximum_filter(labels, 7) * (labels == 0)
    colour_offsets = _means(labels, channels, count) - _means(rings, channels, count)
    examples = np.array(appearance.colour_offsets)
    lengths = np.outer(np.linalg.norm(colour_offsets, axis=1), np.linalg.norm(examples, axis=1))
    same_colour = (colour_offsets @ examples.T > _MIN_OFFSET_COSINE * lengths).any(axis=1)
    return same_colour & (colour_offsets @ appearance.weights > _MIN_SIGNAL)
