"""Strokes train a classifier of pixels, on colour and texture at several scales.

As in ilastik (Berg et al. 2019, doi:10.1038/s41592-019-0582-9), but with a small network or
logistic regression in place of its random forest.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from core.contours.seed_masks import rasterise_seeds
from core.contours.seeds import Seed, read_seeds
from core.errors import InputError, Progress, no_progress, share_of
from core.imaging.boxes import Region, grown, origin_of, shape_of, whole, within
from core.imaging.image import Image
from core.learning.layers import Layers

CLASSIFIERS: dict[str, dict[str, Any]] = {
    "network": {"hidden": (12,), "activation": "relu", "epochs": 40, "ridge": 1e-3},
    "logistic": {"epochs": 200, "ridge": 1e-3},
}
MAX_CLASSES = 8  # besides the background
_MAX_EXAMPLES = 2000  # of each class
_LONGEST_TILE = {2: 768, 3: 112}
_FULL_DETAIL = 2**19  # pixels. A larger image is classified at half its resolution.


@dataclass(frozen=True)
class FeatureSpace:
    """How features are read from any image: on the scale of the one that taught."""

    channels: tuple[int, ...] | None
    low: tuple[float, ...]
    spread: tuple[float, ...]
    halved: bool = False
    texture: bool = False  # if not, it reads only each pixel's colour, and its borders are sharper

    def tiles(self, image: Image) -> Iterator[tuple[Region, Region]]:
        """Each tile, and that with its margin."""
        from core.imaging.tiling import tiles
        from core.segmentation.pixel_features import REACH

        longest = [_LONGEST_TILE[image.ndim]] * image.ndim
        margin = [REACH / length for length in image.aspect]
        if image.frames:
            longest, margin = [1, *[_LONGEST_TILE[2]] * 2], [0, REACH, REACH]
        return ((tile, grown(tile, margin, image.shape)) for tile in tiles(image.shape, longest))

    def features(self, image: Image, region: Region) -> np.ndarray:
        """(features, *grid) over a region, on a grid that may be coarser than its pixels."""
        from core.segmentation.pixel_features import pixel_features

        pixels = image.by_channel[region][..., self.channels or slice(None)]
        pixels = np.nan_to_num((pixels - self.low) / self.spread, posinf=0, neginf=0)
        channels = np.ascontiguousarray(np.moveaxis(pixels.clip(-2, 3), -1, 0), np.float32)
        aspect = np.array(image.aspect[int(image.frames) :])
        aspect /= aspect.min()
        pairs = zip(shape_of(region)[-len(aspect) :], aspect, strict=True)
        shape = [-(-size // 2) if self.halved and length < 1.5 else size for size, length in pairs]
        if image.frames:
            return pixel_features(channels[:, 0], aspect.tolist(), shape, self.texture)[:, None]
        return pixel_features(channels, aspect.tolist(), shape, self.texture)


@dataclass(frozen=True, eq=False)
class PixelClassifier:
    """It belongs to no one image, so a recipe can take it to others."""

    names: Mapping[int, str]  # by the strokes' labels, rising. 0 is the background.
    space: FeatureSpace
    layers: Layers
    weights: np.ndarray
    shift: np.ndarray  # the layers see (feature − shift) / scale
    scale: np.ndarray
    curve: tuple[np.ndarray, ...] = ()  # the epochs, and the loss after each; not stored
    _latest: list[tuple[Image, np.ndarray]] = field(default_factory=list, init=False, repr=False)

    def outputs(self, image: Image, progress: Progress = no_progress) -> np.ndarray:
        """(classes, *shape) probabilities; of two classes, only the second's.

        Those of the latest image are kept.
        """
        from core.imaging.resampling import resize

        for known, maps in self._latest:
            if known.pixels is image.pixels and known.aspect == image.aspect:
                return maps
        given = image
        if image.source.was_rgb and (self.space.channels or len(self.space.low) == 3):
            image = image.in_colour()
        if image.with_channels(self.space.channels).channel_count != len(self.space.low):
            raise InputError(f"It was taught on {len(self.space.low)} channel(s).")
        maps = np.empty((self.layers.sizes[-1], *image.shape), np.float32)
        tiles = list(self.space.tiles(image))
        for done, (tile, region) in enumerate(tiles):
            progress(done / len(tiles))
            features = self.space.features(image, region)
            if len(features) != len(self.shift):
                raise InputError("One of a picture and a volume cannot teach for the other.")
            terms = (features.reshape(len(features), -1).T - self.shift) / self.scale
            coarse = self.layers.outputs(self.layers.sums(self.weights, terms)).T
            for target, values in zip(maps, coarse.reshape(-1, *features.shape[1:]), strict=True):
                target[tile] = resize(values, shape_of(region))[within(tile, region)]
        self._latest[:] = [(given, maps)]
        return maps

    def probability(
        self, image: Image, progress: Progress = no_progress, seeds: Sequence[Seed] = ()
    ) -> np.ndarray:
        """Of being object. Of several classes, the object's is the one that the seeds lie on."""
        maps, has_background = self.outputs(image, progress), 0 in self.names
        marked = [seed for seed in seeds if seed.label]
        if has_background and (len(maps) == 1 or not marked):
            return maps[0] if len(maps) == 1 else 1 - maps[0]
        mask = rasterise_seeds(marked, image) if marked else None
        votes = [each[mask.region][mask.values != 0].sum() if mask else 1 for each in maps]
        if len(maps) == 1:
            return 1 - maps[0] if mask and 2 * votes[0] < mask.values.sum() else maps[0]
        return maps[has_background + int(np.argmax(votes[has_background:]))]

    def classify(self, image: Image, progress: Progress = no_progress) -> np.ndarray:
        """For each pixel, the label of the strokes of its likeliest class."""
        return self.likeliest(self.outputs(image, progress))

    def likeliest(self, outputs: np.ndarray) -> np.ndarray:
        ranks = (outputs[0] > 0.5).view(np.uint8) if len(outputs) == 1 else outputs.argmax(axis=0)
        return np.array(list(self.names), np.uint8)[ranks]

    def area_shares(self, image: Image) -> dict[str, float]:
        """The percentage of the image that each class covers."""
        counts = np.bincount(self.classify(image).ravel(), minlength=MAX_CLASSES + 1)
        return {name: float(100 * counts[n] / counts.sum()) for n, name in self.names.items()}

    def to_json(self) -> dict[str, Any]:
        return {
            "names": [[label, name] for label, name in self.names.items()],
            **{key: np.array(value).tolist() for key, value in vars(self.space).items()},
            "layers": [matrix.tolist() for matrix in self.layers.matrices(self.weights)],
            "shift": self.shift.tolist(),
            "scale": self.scale.tolist(),
        }

    @staticmethod
    def from_json(stored: Any) -> "PixelClassifier":
        if isinstance(stored, PixelClassifier):
            return stored
        with suppress(TypeError, ValueError, LookupError, OverflowError):
            names = {range(MAX_CLASSES + 1)[n]: str(name) for n, name in sorted(stored["names"])}
            matrices = [np.array(matrix, float) for matrix in stored["layers"]]
            shift, scale = np.array([stored["shift"], stored["scale"]], float)
            low, spread = np.array([stored["low"], stored["spread"]], float)
            sizes = (len(shift), *(matrix.shape[1] for matrix in matrices))
            weights = np.concatenate([matrix.ravel() for matrix in matrices])
            channels = tuple(map(int, stored["channels"] or ())) or None
            shapes = [(inputs + 1, units) for inputs, units in pairwise(sizes)]
            fits = [m.shape for m in matrices] == shapes and len(names) == max(sizes[-1], 2)
            is_finite = np.isfinite(np.concatenate([weights, shift, scale, low, spread])).all()
            if fits and is_finite and scale.all() and spread.all():
                space = FeatureSpace(
                    channels,
                    tuple(low),
                    tuple(spread),
                    *(bool(stored[key]) for key in ("halved", "texture")),
                )
                return PixelClassifier(
                    names, space, Layers(sizes, "logistic"), weights, shift, scale
                )
        raise InputError("The taught classifier is damaged.")


def train_classifier(
    image: Image,
    strokes: Any,
    method: str = "network",
    progress: Progress = no_progress,
    *,
    channels: Sequence[int] | None = None,
    names: Mapping[int, str] | None = None,
) -> PixelClassifier:
    """Each label among the strokes is a class, and 0 is the background."""
    import pandas as pd

    from core.imaging.filters import intensity_scale
    from core.learning.train import train

    if method not in CLASSIFIERS:
        raise InputError(f"Teach with {' or '.join(CLASSIFIERS)}, not {method!r:.60}.")
    marked = _marked_pixels(read_seeds(strokes, image), image)
    chosen = None if channels is None else tuple(channels)
    pixels = image.with_channels(chosen).by_channel
    low, spread = (
        tuple(np.broadcast_to(each, pixels.shape[-1]).tolist())
        for each in intensity_scale(pixels, whole(image.shape))
    )
    # All classes get as many examples, so that the longest stroke does not win by its length.
    random, count = np.random.default_rng(0), min(max(map(len, marked.values())), _MAX_EXAMPLES)
    points = np.vstack([random.choice(p, count, replace=len(p) < count) for p in marked.values()])
    space = FeatureSpace(chosen, low, spread)
    features = _features_at(image, points, space, no_progress)
    if not _are_far_apart(features.reshape(len(marked), count, -1)):
        is_large = math.prod(image.shape[int(image.frames) :]) > _FULL_DETAIL
        space = replace(space, halved=is_large, texture=True)
        features = _features_at(image, points, space, share_of(progress, 0, 2))
    table = pd.DataFrame(features).rename(columns="feature {}".format)
    table["class"] = np.repeat([f"class {label}" for label in marked], count)
    settings = CLASSIFIERS[method]
    model = train(table, "class", method=method, progress=share_of(progress, 1, 2), **settings)
    curve = tuple(model.history[column].to_numpy() for column in ("epoch", "loss"))
    titles = {label: (names or {}).get(label) or default_name(label) for label in marked}
    if len(set(titles.values())) < len(titles):
        raise InputError("Two classes have the same name.")
    shift, scale = model.encoding.shift, model.encoding.scale
    return PixelClassifier(titles, space, model.layers, model.weights, shift, scale, curve)


def default_name(label: int) -> str:
    return {0: "background", 1: "object"}.get(label, f"class {label}")


def _are_far_apart(features: np.ndarray) -> bool:
    """For (classes, examples, features). A stroke may stray a little into another class."""
    distances = np.linalg.norm(features[:, :, None] - np.median(features, axis=1), axis=-1)
    is_own = np.eye(len(features), dtype=bool)[:, None]
    own, other = (
        distances.sum(axis=-1, where=is_own),
        np.where(is_own, np.inf, distances).min(axis=-1),
    )
    return bool((3 * own < other).mean(axis=1).min() >= 0.85)


def _marked_pixels(strokes: Sequence[Seed], image: Image) -> dict[int, np.ndarray]:
    marked = {}
    for label in sorted({stroke.label for stroke in strokes}):
        if label > MAX_CLASSES:
            raise InputError(f"Teaching takes strokes with labels from 0 to {MAX_CLASSES}.")
        mask = rasterise_seeds([stroke for stroke in strokes if stroke.label == label], image)
        if mask.values.any():
            marked[label] = np.argwhere(mask.values) + mask.origin
    if len(marked) < 2:
        raise InputError("Teaching needs a stroke on an object, and one on the background.")
    return marked


def _features_at(
    image: Image, points: np.ndarray, space: FeatureSpace, progress: Progress
) -> np.ndarray:
    """(points, features), from the same tiles as the map, so that the two agree."""
    rows, tiles = dict[int, np.ndarray](), list(space.tiles(image))
    for done, (tile, region) in enumerate(tiles):
        progress(done / len(tiles))
        low, high = np.array([(span.start, span.stop) for span in tile]).T
        here = np.flatnonzero(((points >= low) & (points < high)).all(axis=1))
        if len(here):
            features = space.features(image, region)
            shares = (points[here] - origin_of(region) + 0.5) / shape_of(region)
            cells = (shares * features.shape[1:]).astype(int)
            rows.update(zip(here, features[(slice(None), *cells.T)].T, strict=True))
    return np.array([rows[at] for at in range(len(points))])
