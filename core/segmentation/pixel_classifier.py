"""Teach it: marked pixels train a classifier, which says how likely each pixel is to be object."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from core.contours.seed_masks import rasterise_seeds
from core.contours.seeds import Seed
from core.errors import InputError, Progress, no_progress
from core.imaging.boxes import Region, grown, shape_of, whole, within
from core.imaging.image import Image
from core.learning.layers import Layers, sigmoid
from core.progress import share_of

CLASSIFIERS: dict[str, dict[str, Any]] = {
    "network": {"hidden": (12,), "activation": "relu", "epochs": 40, "ridge": 1e-3},
    "logistic": {"epochs": 200, "ridge": 1e-3},
}
_MAX_EXAMPLES = 2000  # of each class
_LONGEST_TILE = {2: 768, 3: 112}
_FULL_DETAIL = 2**19  # pixels. A larger image is classified at half its resolution.


@dataclass(frozen=True, eq=False)
class PixelClassifier:
    """It belongs to no one image, so a recipe can take it to others."""

    layers: Layers
    weights: np.ndarray
    shift: np.ndarray  # the layers see (feature − shift) / scale
    scale: np.ndarray
    channels: tuple[int, ...] | None  # those that it reads, if not all
    halved: bool  # it reads features at half resolution
    curve: tuple[np.ndarray, ...] = ()  # the epochs, and the loss after each; not stored
    _latest: list[tuple[Image, np.ndarray]] = field(default_factory=list, init=False, repr=False)

    def probability(self, image: Image, progress: Progress = no_progress) -> np.ndarray:
        """Of being object, for each pixel. The latest image's map is kept."""
        from core.imaging.resampling import resize

        for known, chances in self._latest:
            if known.pixels is image.pixels and known.aspect == image.aspect:
                return chances
        chosen, parts = image.with_channels(self.channels), _tiles(image)
        chances = np.empty(image.shape, np.float32)
        for done, part in enumerate(parts):
            progress(done / len(parts))
            features, region = _features(chosen, part, self.halved)
            if len(features) != len(self.shift):
                raise InputError("It was taught on an image with other channels or other axes.")
            terms = features.reshape(len(features), -1).T - self.shift
            sums = self.layers.sums(self.weights, terms / self.scale)
            coarse = sigmoid(sums).reshape(features.shape[1:])
            chances[part] = resize(coarse, shape_of(region))[within(part, region)]
        self._latest[:] = [(image, chances)]
        return chances

    def to_json(self) -> dict[str, Any]:
        return {
            "layers": [matrix.tolist() for matrix in self.layers.matrices(self.weights)],
            "shift": self.shift.tolist(),
            "scale": self.scale.tolist(),
            "channels": self.channels and list(self.channels),
            "halved": self.halved,
        }

    @staticmethod
    def from_json(stored: Any) -> "PixelClassifier":
        if isinstance(stored, PixelClassifier):
            return stored
        with suppress(TypeError, ValueError, LookupError, OverflowError):
            matrices = [np.array(matrix, float) for matrix in stored["layers"]]
            shift, scale = np.array([stored["shift"], stored["scale"]], float)
            sizes = (len(shift), *(matrix.shape[1] for matrix in matrices))
            weights = np.concatenate([matrix.ravel() for matrix in matrices])
            channels = tuple(map(int, stored["channels"] or ())) or None
            shapes = [(inputs + 1, units) for inputs, units in pairwise(sizes)]
            fits = [matrix.shape for matrix in matrices] == shapes and sizes[-1] == 1
            if fits and np.isfinite(np.concatenate([weights, shift, scale])).all() and scale.all():
                layers, halved = Layers(sizes, "logistic"), bool(stored["halved"])
                return PixelClassifier(layers, weights, shift, scale, channels, halved)
        raise InputError("The taught classifier is damaged.")


def train_classifier(
    image: Image,
    strokes: Sequence[Seed],
    method: str,
    progress: Progress = no_progress,
    channels: tuple[int, ...] | None = None,
) -> PixelClassifier:
    import pandas as pd

    from core.learning.train import train

    image, halved = image.with_channels(channels), math.prod(image.shape) > _FULL_DETAIL
    if method not in CLASSIFIERS:
        raise InputError(f"Teach with {' or '.join(CLASSIFIERS)}, not {method!r:.60}.")
    sides = [[seed for seed in strokes if bool(seed.label) == side] for side in (False, True)]
    places = [_marked_places(side, image) for side in sides]
    if not all(map(len, places)):
        raise InputError("Teaching needs a stroke on an object, and one on the background.")
    # Both classes get as many examples, so that the longer stroke does not win by its length.
    random, count = np.random.default_rng(0), min(max(map(len, places)), _MAX_EXAMPLES)
    chosen = np.vstack([random.choice(each, count, replace=len(each) < count) for each in places])
    table = pd.DataFrame(_features_at(image, chosen, halved, share_of(progress, 0, 2)))
    table = table.rename(columns="feature {}".format).assign(side=np.repeat([0, 1], count))
    model = train(
        table, "side", method=method, progress=share_of(progress, 1, 2), **CLASSIFIERS[method]
    )
    curve = tuple(model.history[column].to_numpy() for column in ("epoch", "loss"))
    shift, scale = model.encoding.shift, model.encoding.scale
    return PixelClassifier(model.layers, model.weights, shift, scale, channels, halved, curve)


def _marked_places(seeds: Sequence[Seed], image: Image) -> np.ndarray:
    if not seeds:
        return np.empty((0, image.ndim), int)
    mask = rasterise_seeds(list(seeds), image)
    return np.argwhere(mask.values) + mask.origin


def _tiles(image: Image) -> list[Region]:
    from core.imaging.tiling import tiles

    return tiles(image.shape, [_LONGEST_TILE[image.ndim]] * image.ndim)


def _features_at(image: Image, places: np.ndarray, halved: bool, progress: Progress) -> np.ndarray:
    """(places, features), from the same tiles as the map, so that the two agree."""
    rows, parts = dict[int, np.ndarray](), _tiles(image)
    for done, part in enumerate(parts):
        progress(done / len(parts))
        low, high = np.array([(span.start, span.stop) for span in part]).T
        here = np.flatnonzero(((places >= low) & (places < high)).all(axis=1))
        if len(here):
            features, region = _features(image, part, halved)
            shares = (places[here] - [span.start for span in region] + 0.5) / shape_of(region)
            cells = (shares * features.shape[1:]).astype(int)
            rows.update(zip(here, features[(slice(None), *cells.T)].T, strict=True))
    return np.array([rows[at] for at in range(len(places))])


def _features(image: Image, part: Region, halved: bool) -> tuple[np.ndarray, Region]:
    """The features of a tile and its margin, and the region that they cover."""
    from core.imaging.filters import intensity_scale
    from core.segmentation.pixel_features import REACH, pixel_features

    margin = [REACH / length for length in image.aspect]
    region = grown(part, margin, image.shape)
    low, spread = intensity_scale(image.by_channel, whole(image.shape))
    pixels = np.nan_to_num((image.by_channel[region] - low) / spread, posinf=0, neginf=0)
    pairs = zip(shape_of(region), image.aspect, strict=True)
    shape = [-(-size // 2) if halved and length < 1.5 else size for size, length in pairs]
    channels = np.ascontiguousarray(np.moveaxis(pixels.clip(-2, 3), -1, 0), np.float32)
    return pixel_features(channels, image.aspect, shape), region
