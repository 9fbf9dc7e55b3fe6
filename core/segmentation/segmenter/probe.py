"""A linear probe: labels read off pretrained features, by ridge regression.

Ten pictures are too few for a U-Net to learn what a lesion is, but enough for this. It is coarse,
so unseen cases choose whether its edges are drawn again, and its share of the answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import linalg, special

from core.imaging.image import Image
from core.imaging.resampling import resize
from core.networks import dinov2
from core.networks.unet import Weights
from core.segmentation.segmenter.examples import UNKNOWN, Example
from core.segmentation.segmenter.preprocessing import Orientation, sample_of
from core.segmentation.segmenter.redrawing import redrawn

PARTS = 2  # a tile answers for this many cells along each axis
_TILES, _FEWER_TILES = 26, 18  # along each side of a square picture
_MAX_ASPECT = 4
_RIDGE = 5.0
_STEEPNESS = 8.0


@dataclass(frozen=True, eq=False)
class Probe:
    weights: np.ndarray = field(repr=False)  # (features + 1, labels * PARTS**2), with the bias last
    is_always: tuple[bool, ...]  # each label was in every case
    share: float = 0.0  # of the answer; the U-Net gives the rest
    redraws: bool = False  # Auto's network draws the edge of each piece again

    def responses(self, features: np.ndarray) -> np.ndarray:
        """(rows, columns, labels), near 1 in a label and near 0 elsewhere."""
        rows, columns = features.shape[:2]
        tiles = features.astype(np.float32) @ self.weights[:-1] + self.weights[-1]
        cells = tiles.reshape(rows, columns, PARTS, PARTS, -1).transpose(0, 2, 1, 3, 4)
        return cells.reshape(rows * PARTS, columns * PARTS, -1)

    def probabilities(self, responses: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """(classes, cells...) on the grid of the working pixels.

        An unfamiliar object responds weakly, so a label that every case has ends at half its peak.
        """
        peaks = responses.max(axis=(0, 1)).clip(np.where(self.is_always, 1e-3, 1))
        margins = np.moveaxis(resize(responses, pixels.shape[:-1]) / peaks - 0.5, -1, 0)
        logits = _STEEPNESS * margins
        if self.redraws:
            logits = np.array([redrawn(each, pixels) for each in logits])
        return special.softmax(np.insert(logits, 0, 0, axis=0), axis=0)


@dataclass(frozen=True, eq=False)
class View:
    features: np.ndarray  # (rows, columns, features)
    target: np.ndarray  # an example's, over the same part of the picture


def picture_of(image: Image) -> np.ndarray:
    """RGB from 0 to 1 in the study's pose, in square pixels."""
    pose = Orientation.of(image)
    extent = np.multiply(image.shape, image.aspect)[list(pose.order)]
    extent = extent.clip(extent.max() / _MAX_ASPECT)
    shape = extent / np.sqrt(extent.prod()) * dinov2.TILE * _TILES
    low, high = 0, 255
    if image.pixels.dtype != np.uint8:
        low, high = np.percentile(sample_of(image.by_channel, image.padding), [0.5, 99.5])
    values = np.nan_to_num(pose.apply(image.by_channel), nan=low).clip(low, high)
    picture = (resize(values, tuple(shape.round().astype(int))) - low) / (high - low or 1)
    picture = 1 - picture if image.tones.inverted else picture
    return np.broadcast_to(picture.astype(np.float32), (*picture.shape[:2], 3))


def features_of(weights: Weights, picture: np.ndarray, tiles: int = _TILES) -> np.ndarray:
    shape = np.array(picture.shape[:2])
    counts = np.round(tiles * shape / np.sqrt(shape.prod())).astype(int)
    return dinov2.describe(weights, resize(picture, tuple(counts * dinov2.TILE))).astype(np.float16)


def views_of(weights: Weights, image: Image, example: Example) -> list[View]:
    """The picture, and a smaller mirror image."""
    picture = picture_of(image)
    return [
        View(features_of(weights, picture), example.target),
        View(features_of(weights, picture[:, ::-1], _FEWER_TILES), example.target[:, ::-1]),
    ]


def fit_probe(
    views: Mapping[int, Sequence[View]], examples: Sequence[Example], labels: Sequence[int]
) -> tuple[Probe, dict[int, np.ndarray]]:
    """The probe, and for each example the responses of one that was fitted without it."""
    rows = {n: _rows(views[n], examples[n], labels) for n in views}
    sample = np.concatenate([features[::5] for features, _, _ in rows.values()], dtype=np.float32)
    mean, scale = sample.mean(axis=0), (sample.std(axis=0) + 1e-3) * dinov2.FEATURES**0.5
    outlined = (
        np.concatenate([truth.sum(axis=1) for _, truth, _ in rows.values()]).mean() / PARTS**2
    )
    # Small objects would otherwise drown in the background.
    emphasis = (outlined + 1e-4) ** -0.5 - 1

    def normal_equations(n: int) -> np.ndarray:
        features, truth, known = rows[n]
        root = np.sqrt(known * (1 + emphasis * truth.sum(axis=1) / PARTS**2), dtype=np.float32)
        inputs = np.insert((features - mean) / scale, dinov2.FEATURES, 1, axis=1) * root[:, None]
        return np.hstack([inputs.T @ inputs, inputs.T @ (truth * root[:, None])])

    def solved(equations: np.ndarray) -> Probe:
        gram, moments = np.hsplit(equations, [len(equations)])
        weights = linalg.cho_solve(linalg.cho_factor(gram + ridge), moments)
        weights[:-1] /= scale[:, None]
        weights[-1] -= mean @ weights[:-1]
        return Probe(weights, is_always)

    ridge = _RIDGE * np.eye(dinov2.FEATURES + 1, dtype=np.float32)
    is_always = tuple(all(label in each.labels for each in examples) for label in labels)
    total = np.asarray(sum(map(normal_equations, views)))
    unseen = {n: solved(total - normal_equations(n)).responses(views[n][0].features) for n in views}
    return solved(total), unseen


def _rows(
    views: Sequence[View], example: Example, labels: Sequence[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tile: its features, each label's share of its parts, and how much of it is known."""
    indices = [example.labels.index(n) + 1 if n in example.labels else -1 for n in labels]
    features, truths, known = [], [], []
    for view in views:
        rows, columns = view.features.shape[:2]
        cells = resize(view.target[..., None] == indices, (rows * PARTS, columns * PARTS))
        tiles = cells.reshape(rows, PARTS, columns, PARTS, -1).transpose(0, 2, 1, 3, 4)
        features.append(view.features.reshape(rows * columns, -1))
        truths.append(tiles.reshape(rows * columns, -1))
        known.append(resize(view.target != UNKNOWN, (rows, columns)).ravel())
    return np.concatenate(features), np.concatenate(truths), np.concatenate(known).clip(0)
