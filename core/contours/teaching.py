"""Teach it: marked pixels train a classifier, which says how likely each pixel is to be object."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from core.contours.filters import intensity_scale
from core.contours.footprints import joint_footprint
from core.contours.seeds import Seed
from core.contours.texture import REACH, pixel_features
from core.contours.tiles import resized, tiles
from core.document.image import Image
from core.document.regions import Region, grown, shape_of, whole, within
from core.errors import InputError, Progress, no_progress
from core.learning.layers import sigmoid
from core.learning.model import Model
from core.learning.train import train
from core.progress import share_of

CLASSIFIERS: dict[str, dict[str, Any]] = {
    "network": {"hidden": (12,), "activation": "relu", "epochs": 40, "ridge": 1e-3},
    "logistic": {"epochs": 200, "ridge": 1e-3},
}
_MOST_EXAMPLES = 2000  # of each class
_LONGEST_TILE = {2: 768, 3: 112}
_FULL_DETAIL = 2**19  # pixels. A larger image is classified at half its resolution.


@dataclass(frozen=True, eq=False)
class PixelClassifier:
    image: Image
    model: Model

    @property
    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The epochs, and the loss after each."""
        return self.model.history["epoch"].to_numpy(), self.model.history["loss"].to_numpy()

    def probability(self, progress: Progress = no_progress) -> np.ndarray:
        model, parts = self.model, _tiles(self.image)
        chances = np.empty(self.image.shape, np.float32)
        for done, part in enumerate(parts):
            progress(done / len(parts))
            features, region = _features(self.image, part)
            terms = features.reshape(len(features), -1).T - model.encoding.shift
            sums = model.layers.sums(model.weights, terms / model.encoding.scale)
            coarse = sigmoid(sums).reshape(features.shape[1:])
            chances[part] = resized(coarse, shape_of(region))[within(part, region)]
        return chances


def teach(image: Image, seeds: Sequence[Seed], method: str) -> np.ndarray:
    """The probability map that the clicks and strokes among these seeds teach."""
    marks = [seed for seed in seeds if seed.kind in ("click", "stroke")]
    return train_classifier(image, marks, method).probability()


def train_classifier(
    image: Image, strokes: Sequence[Seed], method: str, progress: Progress = no_progress
) -> PixelClassifier:
    if method not in CLASSIFIERS:
        raise InputError(f"Teach with {' or '.join(CLASSIFIERS)}, not {method!r:.60}.")
    sides = [[seed for seed in strokes if bool(seed.label) == side] for side in (False, True)]
    places = [_marked_places(side, image) for side in sides]
    if not all(map(len, places)):
        raise InputError("Teaching needs a stroke on an object, and one on the background.")
    # Both classes get as many examples, so that the longer stroke does not win by its length.
    random, count = np.random.default_rng(0), min(max(map(len, places)), _MOST_EXAMPLES)
    chosen = np.vstack([random.choice(each, count, replace=len(each) < count) for each in places])
    table = pd.DataFrame(_features_at(image, chosen, share_of(progress, 0, 2)))
    table = table.rename(columns="feature {}".format).assign(side=np.repeat([0, 1], count))
    model = train(
        table, "side", method=method, progress=share_of(progress, 1, 2), **CLASSIFIERS[method]
    )
    return PixelClassifier(image, model)


def _marked_places(seeds: Sequence[Seed], image: Image) -> np.ndarray:
    if not seeds:
        return np.empty((0, image.ndim), int)
    mask = joint_footprint(list(seeds), image)
    return np.argwhere(mask.values) + mask.origin


def _tiles(image: Image) -> list[Region]:
    return tiles(image.shape, [_LONGEST_TILE[image.ndim]] * image.ndim)


def _features_at(image: Image, places: np.ndarray, progress: Progress) -> np.ndarray:
    """(places, features), from the same tiles as the map, so that the two agree."""
    rows, parts = dict[int, np.ndarray](), _tiles(image)
    for done, part in enumerate(parts):
        progress(done / len(parts))
        low, high = np.array([(span.start, span.stop) for span in part]).T
        here = np.flatnonzero(((places >= low) & (places < high)).all(axis=1))
        if len(here):
            features, region = _features(image, part)
            shares = (places[here] - [span.start for span in region] + 0.5) / shape_of(region)
            cells = (shares * features.shape[1:]).astype(int)
            rows.update(zip(here, features[(slice(None), *cells.T)].T, strict=True))
    return np.array([rows[at] for at in range(len(places))])


def _features(image: Image, part: Region) -> tuple[np.ndarray, Region]:
    """The features of a tile and its margin, and the region that they cover."""
    margin = [REACH / length for length in image.aspect]
    region = grown(part, margin, image.shape)
    low, spread = intensity_scale(image.by_channel, whole(image.shape))
    pixels = np.nan_to_num((image.by_channel[region] - low) / spread, posinf=0, neginf=0)
    is_large = math.prod(image.shape) > _FULL_DETAIL
    pairs = zip(shape_of(region), image.aspect, strict=True)
    shape = [-(-size // 2) if is_large and length < 1.5 else size for size, length in pairs]
    channels = np.ascontiguousarray(np.moveaxis(pixels.clip(-2, 3), -1, 0), np.float32)
    return pixel_features(channels, image.aspect, shape), region
