"""Non-maximum suppression over augmentations of a tile. A real object keeps its outline."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from core.measurement.comparison import overlaps
from core.segmentation.finder.detections import Detections

_WEIGHT_OF_AGREEMENT = 0.5
_COST_OF_A_CUT = 0.1  # what the border cuts off cannot speak for an object
_SURE_SCORE, _MIN_SCORE = 0.95, 0.6
_MAX_SHARED = 0.3  # of the smaller of two chosen objects


def suppress_overlaps(detections: Sequence[Detections]) -> tuple[np.ndarray, np.ndarray]:
    """Label the best detection of each object, by its score and by how well the others agree.

    Also returns the mask of those that are sure. The others need more evidence.
    """
    firsts = np.cumsum([0, *(len(detection.scores) for detection in detections)])
    # Every detection of every object gets a number of its own.
    layers = [(s.labels + n) * (s.labels > 0) for s, n in zip(detections, firsts, strict=False)]
    scores = np.concatenate([detection.scores for detection in detections])
    agreement, rivals = _compare(layers, len(scores))
    scores += _WEIGHT_OF_AGREEMENT * agreement
    rims = [layer.take([0, -1], axis).ravel() for layer in layers for axis in range(layer.ndim)]
    scores[np.concatenate(rims)] -= _COST_OF_A_CUT

    # The winners are numbered from the top down, so the better one keeps a shared pixel.
    numbers = np.zeros(len(scores), np.int32)
    for rank, best in enumerate(np.argsort(-scores)[: np.count_nonzero(scores > _MIN_SCORE)]):
        if not numbers[rivals[best]].any():
            numbers[best] = len(scores) - rank
    labels = np.max([numbers[layer] for layer in layers], axis=0)
    return labels, labels > np.count_nonzero(scores <= _SURE_SCORE)


def _compare(layers: list[np.ndarray], count: int) -> tuple[np.ndarray, list[list[int]]]:
    """Each object's mean IoU with its match in the other layers, and those that it excludes."""
    sizes = sum(np.bincount(layer[layer > 0], minlength=count) for layer in layers)
    total, rivals = np.zeros(count), [list[int]() for _ in range(count)]
    for first, second in combinations(layers, 2):
        ones, others, shared = overlaps(first, second)
        both = np.asarray(sizes)[[ones, others]]
        best, clash = np.zeros(count), shared > _MAX_SHARED * both.min(axis=0)
        for these, those in ((ones, others), (others, ones)):
            np.maximum.at(best, these, shared / (both.sum(axis=0) - shared))
            for this, that in zip(these[clash].tolist(), those[clash].tolist(), strict=True):
                rivals[this].append(that)
        total += best
    return total / (len(layers) - 1), rivals
