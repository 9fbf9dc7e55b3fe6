"""The pixels that a seed covers."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from core.contours.seeds import Seed
from core.errors import InputError
from core.imaging.boxes import (
    Patch,
    Plane,
    Region,
    origin_of,
    overlap,
    shape_of,
    union,
    whole,
    within,
)
from core.imaging.image import Image

DEFAULT_RADIUS = {"click": 3.0, "stroke": 2.0, "line": 0.5}


def rasterise_seed(seed: Seed, image: Image) -> Patch:
    """The mask of a seed, cut to the image."""
    if seed.mask is not None:
        region = overlap(seed.mask.region, whole(image.shape))
        return Patch(origin_of(region), seed.mask.over(region))
    if seed.kind in DEFAULT_RADIUS:
        return rasterise_stroke(seed.points, seed.radius or DEFAULT_RADIUS[seed.kind], image)
    low, high = seed.points.min(axis=0), seed.points.max(axis=0)
    # A shape drawn in one slice of a volume is one slice thick.
    flat = high - low < 1
    middle = (low + high) / 2
    region = _centres_between(
        np.where(flat, np.round(middle), low), np.where(flat, np.round(middle), high), image
    )
    if not all(shape_of(region)) or seed.kind == "box":
        inside = np.ones(shape_of(region), bool)
    elif seed.kind == "ellipse":
        half = np.where(flat, np.inf, (high - low) / 2)
        axes = zip(np.ogrid[region], middle, half, strict=True)
        *others, last = (((at - mid) / radius) ** 2 for at, mid, radius in axes)
        inside = last <= 1 - sum(others)
    else:
        inside = _filled_polygon(seed.points, region)
    return Patch(origin_of(region), inside)


def rasterise_seeds(seeds: Sequence[Seed], image: Image) -> Patch:
    masks = [rasterise_seed(seed, image) for seed in seeds]
    return masks[0] if len(masks) == 1 else union(masks)


def check_placement(seed: Seed, image: Image) -> None:
    """Refuse a seed that marks nothing."""
    if seed.mask is not None:
        empty = not seed.mask.values.any()
    else:
        extents = np.ptp(seed.points, axis=0)
        empty = seed.kind not in DEFAULT_RADIUS and int(np.count_nonzero(extents)) < 2
    if empty:
        raise InputError(f"The {seed.kind} seed is empty: it has no area.")
    if seed.kind != "polygon" and seed.mask is None and _within(seed.points, image.shape):
        return
    if not rasterise_seed(seed, image).values.any():
        size = " × ".join(map(str, image.shape))
        inside = seed.mask is None and _within(seed.points, image.shape)
        cause = "is empty: it covers no pixel" if inside else f"lies outside the {size} image"
        raise InputError(f"The {seed.kind} seed {cause}.")


def rasterise_stroke(path: np.ndarray, radius: float, image: Image) -> Patch:
    """The mask of a round brush drawn along a path. It always holds the pixels under the path."""
    aspect = np.array(image.aspect)
    reach = np.maximum(radius / aspect, 0.5 * np.sqrt(image.ndim) * (radius < 1))
    reach = np.maximum(reach, 0.5)
    region = _centres_between(path.min(axis=0) - reach, path.max(axis=0) + reach, image)
    inside = np.zeros(shape_of(region), bool)
    for start, end in pairwise(path if len(path) > 1 else [path[0], path[0]]):
        low, high = np.minimum(start, end) - reach, np.maximum(start, end) + reach
        near = _centres_between(low, high, image)
        if all(shape_of(near)):
            inside[within(near, region)] |= _near_segment(near, start, end, reach)
    under = np.round(path).astype(int) - origin_of(region)
    inside[tuple(under[((under >= 0) & (under < inside.shape)).all(axis=1)].T)] = True
    return Patch(origin_of(region), inside)


def _near_segment(
    near: Region, start: np.ndarray, end: np.ndarray, reach: np.ndarray
) -> np.ndarray:
    axes = zip(np.ogrid[near], start, reach, strict=True)
    offsets = [((at - first) / scale).astype(np.float32) for at, first, scale in axes]
    along = ((end - start) / reach).astype(np.float32)
    pairs = list(zip(offsets, along, strict=True))
    share = np.clip(sum(o * a for o, a in pairs) / (along @ along), 0, 1) if along.any() else 0
    return np.asarray(sum((offset - share * a) ** 2 for offset, a in pairs)) <= 1


def _filled_polygon(points: np.ndarray, region: Region) -> np.ndarray:
    """Even-odd fill, by counting the edges that cross each row to the left of each pixel."""
    plane = Plane()
    if points.shape[1] == 3:
        plane = Plane(int(np.ptp(points, axis=0).argmin()))
        if shape_of(region)[plane.axis or 0] > 1:
            raise InputError("A polygon in a volume must lie in one slice.")
    rows, columns = plane.project(shape_of(region))
    y, x = plane.project((points - origin_of(region)).T)
    next_y, next_x = np.roll(y, -1), np.roll(x, -1)
    first = np.ceil(np.minimum(y, next_y)).clip(0, rows).astype(int)
    counts = np.ceil(np.maximum(y, next_y)).clip(0, rows).astype(int) - first
    edge = np.repeat(np.arange(len(y)), counts)
    row = first[edge] + np.arange(len(edge)) - np.repeat(np.cumsum(counts) - counts, counts)
    crossing = x[edge] + (row - y[edge]) * (next_x - x)[edge] / (next_y - y)[edge]
    flips = np.sort(row * columns + np.ceil(crossing).clip(0, columns).astype(int))
    runs = np.diff(flips, prepend=0, append=rows * columns)
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(shape_of(region))


def _centres_between(low: np.ndarray, high: np.ndarray, image: Image) -> Region:
    pairs = zip(np.ceil(low), np.floor(high), strict=True)
    return overlap(tuple(slice(int(a), int(b) + 1) for a, b in pairs), whole(image.shape))


def _within(points: np.ndarray, shape: tuple[int, ...]) -> bool:
    return bool(((points >= -0.5) & (points < np.array(shape) - 0.5)).all())
