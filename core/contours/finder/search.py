"""Search an image tile by tile, at the scale where objects have the size that the network knows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from core.contours.finder.flows import disorder, gather
from core.contours.finder.model import Finder
from core.contours.finder.network import RADIUS, predict
from core.contours.finder.proposals import unknown_labels
from core.contours.finder.signal import channel_offsets, exposure_change, exposure_of
from core.contours.tiles import nearest, resized, tiles
from core.document.document import MOST_OBJECTS
from core.document.image import Image
from core.document.regions import Plane, Region, grown, origin_of, shape_of
from core.errors import InputError, Progress

_MOST_DISORDER = 0.3
_LEAST_CONFIDENCE = 0.8
_LEAST_RADIUS = 0.33  # as a share of the examples'
_LEAST_TINT_COSINE = 0.8
_LEAST_SIGNAL = 0.08  # above the surroundings, where the examples have 1


@dataclass(frozen=True)
class _Scale:
    """In the network's pixels: the objects' radius, a tile's side, and the margin around it."""

    radius: float
    side: int
    margin: int
    most_zoom: float
    longest_side: int  # in the image's pixels, which bounds memory where objects are huge


# Volumes are searched on a coarser grid, because their cost rises with its cube.
_SCALES = {2: _Scale(RADIUS, 640, 28, 2.0, 4096), 3: _Scale(6.0, 144, 14, 1.5, 384)}


def search(
    finder: Finder, image: Image, taken: np.ndarray | None, progress: Progress
) -> np.ndarray:
    labels = np.zeros(image.shape, np.uint16)
    if taken is None:
        taken = np.broadcast_to(np.uint16(0), image.shape)
    now = exposure_of(image, finder.background, finder.weights, finder.by_texture)
    exposure = exposure_change(finder.exposure, now)
    jobs, count = list(_jobs(finder, image)), 0
    for done, (plane, core, region, zoom) in enumerate(jobs):
        progress(done / len(jobs))
        found = _objects(finder, plane.cut(image.by_channel)[region], zoom, exposure)
        target, accepted = plane.cut(labels)[region], plane.cut(taken)[region]
        # Tiles share a strip, so that an object on a seam is seen twice and never missed.
        owned = grown(core, 3 / zoom, plane.project(image.shape))
        keep = _centred_in(found, owned, region)
        keep &= unknown_labels(found, target) & unknown_labels(found, accepted)
        found[~keep[found] | (target != 0) | (accepted != 0)] = 0
        present = np.bincount(found.ravel()) > 0
        present[0] = False
        if count + present.sum() > MOST_OBJECTS:
            raise InputError(f"There are more than {MOST_OBJECTS:,} objects. Crop the image.")
        target += (present * (count + np.cumsum(present))).astype(np.uint16)[found]
        count += int(present.sum())
    return labels


def _jobs(finder: Finder, image: Image) -> Iterator[tuple[Plane, Region, Region, np.ndarray]]:
    """Each tile's plane, its own part, that with a margin, and the zoom along each axis."""
    by_slice = image.ndim == 3 and (image.frames or image.shape[0] == 1)
    planes = [Plane(0, index) for index in range(image.shape[0])] if by_slice else [Plane()]
    first = image.section(planes[0])
    radii, scale = finder.radii_in(first), _SCALES[first.ndim]
    zoom = min(scale.radius, scale.most_zoom * radii.max()) / radii.clip(0.75)
    for plane in planes:
        for core in tiles(first.shape, np.minimum(scale.side / zoom, scale.longest_side)):
            yield plane, core, grown(core, scale.margin / zoom, first.shape), zoom


def _objects(
    finder: Finder, pixels: np.ndarray, zoom: np.ndarray, exposure: tuple[float, float]
) -> np.ndarray:
    """The objects in one tile, at its full resolution."""
    shape = pixels.shape[:-1]
    working = np.maximum(np.round(zoom * shape), 1).astype(int).tolist()
    channels = resized(channel_offsets(pixels, finder.background, finder.by_texture), working)
    gain, offset = exposure
    weights = gain * np.array(finder.weights)
    maps = predict(channels @ weights.astype(np.float32) + np.float32(offset))
    odds, ways = maps[0], maps[1:]
    labels = gather(odds > 0, ways)
    keep = _convincing(labels, odds, ways) & _alike(labels, channels, weights, finder)
    # The outline comes from the smooth odds, and the labels only say whose each pixel is.
    owners = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 3))
    return nearest(owners * keep[owners], shape) * (resized(odds, shape) > 0)


def _means(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The mean under each label from 0 to count − 1, of values with a channel axis."""
    inside = labels > 0
    owners = labels[inside]
    sums = [np.bincount(owners, channel, count) for channel in values[inside].T]
    return np.stack(sums, axis=1) / np.bincount(owners, minlength=count).clip(1)[:, None]


def _convincing(labels: np.ndarray, odds: np.ndarray, ways: np.ndarray) -> np.ndarray:
    sizes = np.bincount(labels.ravel())
    least = _LEAST_RADIUS * _SCALES[labels.ndim].radius
    large = sizes > np.pi * least**2 * (1 if labels.ndim == 2 else 4 / 3 * least)
    confidence = _means(labels, (0.5 + 0.5 * np.tanh(odds / 2))[..., None], len(sizes))[:, 0]
    return large & (confidence > _LEAST_CONFIDENCE) & (disorder(labels, ways) < _MOST_DISORDER)


def _alike(
    labels: np.ndarray, channels: np.ndarray, weights: np.ndarray, finder: Finder
) -> np.ndarray:
    """Which objects differ from their surroundings in the way that some example does."""
    count = labels.max() + 1
    rings = ndimage.maximum_filter(labels, 7) * (labels == 0)
    tints = _means(labels, channels, count) - _means(rings, channels, count)
    examples = np.array(finder.tints)
    lengths = np.outer(np.linalg.norm(tints, axis=1), np.linalg.norm(examples, axis=1))
    same_tint = (tints @ examples.T > _LEAST_TINT_COSINE * lengths).any(axis=1)
    return same_tint & (tints @ weights > _LEAST_SIGNAL)


def _centred_in(labels: np.ndarray, part: Region, region: Region) -> np.ndarray:
    """For each label of an array over `region`, whether its box has its middle in `part`."""
    boxes = [None, *ndimage.find_objects(labels)]
    middles = [[(s.start + s.stop) / 2 for s in box] if box else [-1] * len(part) for box in boxes]
    offsets = np.array(middles) + origin_of(region) - origin_of(part)
    return ((offsets >= 0) & (offsets <= shape_of(part))).all(axis=1)
