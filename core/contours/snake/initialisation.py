"""What a snake learns from its seeds before it moves: its size, and how its two sides differ."""

from dataclasses import dataclass, replace

import numpy as np

from core.contours.contrast import ContrastModel, fit_contrast
from core.contours.seed_editing import bounds, path_of
from core.contours.seed_masks import DEFAULT_RADIUS, footprint, rasterise_seeds
from core.contours.seeds import Seed
from core.contours.snake.curves import area_of, gaps_of, resampled
from core.contours.snake.step import balloon_forces
from core.contours.solver import ContourProblem
from core.errors import InputError
from core.imaging.boxes import Patch, grown
from core.imaging.filters import intensity_scale
from core.imaging.image import Image
from core.imaging.tracing import trace_mask

_MARKS = ("click", "stroke")
_RAYS = 48
_BEYOND = (3, 8)  # the rings, counted from a possible edge, that stand for the outside


@dataclass(frozen=True, eq=False)
class CurveStatistics:
    size: float  # of the object, in pixels of the finest axis
    direction: int  # of the balloon: 1 inflates, and −1 deflates
    contrast: ContrastModel
    shape: Patch  # what the seeds cover, if the balloon deflates


def starting_curves(
    problem: ContourProblem, min_radius: float = 0.0
) -> list[tuple[np.ndarray, bool]]:
    """The seeds' outlines in the image's pixels, and whether each is closed.

    Outer outlines run clockwise, and those of a mask's holes the other way.
    """
    image = problem.image
    seeds = [seed for seed in problem.seeds if seed.label]
    lines = [seed.points for seed in seeds if seed.kind == "line"]
    if not all(np.ptp(line, axis=0).any() for line in lines):
        raise InputError("An open snake needs two different points.")
    seeds = [_widened(seed, min_radius) for seed in seeds if seed.kind != "line"]
    if len(seeds) == 1 and seeds[0].kind in ("box", "ellipse"):
        loops = [path_of(seeds[0])[:-1]]
    elif seeds:
        mask = rasterise_seeds(seeds, image)
        loops = [outline.points for outline in trace_mask(mask.values, origin=mask.origin)]
    else:
        loops = []
    if loops and area_of(max(loops, key=lambda loop: abs(area_of(loop)))) < 0:
        loops = [loop[::-1] for loop in loops]
    curves = [(loop, True) for loop in loops] + [(line, False) for line in lines]
    limit = np.array(image.shape) - 0.5
    return [(np.ascontiguousarray(points.clip(-0.5, limit)), closed) for points, closed in curves]


def _widened(seed: Seed, min_radius: float) -> Seed:
    if seed.kind not in _MARKS:
        return seed
    return replace(seed, radius=max(seed.radius or DEFAULT_RADIUS[seed.kind], min_radius))


def curve_statistics(problem: ContourProblem) -> CurveStatistics:
    image = problem.image
    kinds = {seed.kind for seed in problem.seeds if seed.label}
    curve, closed = max(starting_curves(problem), key=lambda c: gaps_of(*c).sum())
    length = gaps_of(curve * image.aspect, closed).sum()
    rim = resampled(curve, closed, gaps_of(curve, closed).sum() / _RAYS, False)
    normals = balloon_forces(rim * image.aspect, closed, np.ones(len(rim))) / image.aspect
    if not closed:
        direction, size = 0, length / 4
        inside = outside = _around(image, rim, normals, np.linspace(-2, 2, 5))
    elif kinds <= {*_MARKS, "line"}:
        direction = 1
        size, inside, outside = _radial_contrast(image, rim, normals, length)
    else:
        direction = -1 if kinds - {"mask", *_MARKS} else 0
        size = 4 * abs(area_of(curve * image.aspect)) / max(length, 1e-9)
        inside = _within(image, curve)
        outside = _around(image, rim, normals, np.linspace(0, 0.12 * size + 1, 6))
    corners = np.vstack([bounds(seed) for seed in problem.seeds if seed.label]).round().astype(int)
    box = tuple(
        slice(low, high + 1) for low, high in zip(corners.min(0), corners.max(0), strict=True)
    )
    spread = intensity_scale(image.by_channel, grown(box, max(size / 2, 8), image.shape))[1]
    shape = Patch((0, 0), np.zeros((0, 0), bool))
    if direction < 0:
        shape = rasterise_seeds([seed for seed in problem.seeds if seed.label], image)
    contrast = fit_contrast(inside, outside, spread)
    return CurveStatistics(size if direction else size / 2, direction, contrast, shape)


def _around(image: Image, rim: np.ndarray, normals: np.ndarray, far: np.ndarray) -> np.ndarray:
    """The pixels (distance, ray, channel) along the normals. They are NaN beyond the image."""
    places = np.rint(rim + far[:, None, None] * normals).astype(int)
    held = places.clip(0, np.array(image.shape) - 1)
    pixels = image.by_channel[held[..., 0], held[..., 1]].astype(float)
    pixels[(abs(held - places) > 1).any(axis=-1)] = np.nan
    return pixels


def _within(image: Image, curve: np.ndarray) -> np.ndarray:
    """About a thousand pixels inside a curve."""
    low = curve.min(axis=0)
    step = np.maximum(np.ptp(curve, axis=0) / 32, 1)
    mask = footprint(Seed("polygon", (curve - low) / step), image)
    places = np.rint((np.argwhere(mask.values) + mask.origin) * step + low).astype(int)
    rows, columns = places.clip(0, np.array(image.shape) - 1).T
    return image.by_channel[rows, columns].astype(float)


def _radial_contrast(
    image: Image, rim: np.ndarray, normals: np.ndarray, length: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The size at which the surroundings of a mark change, with the pixels before and beyond."""
    own = min(length / (2 * np.pi), 3.0)
    radii = 1.5 * 1.12 ** np.arange(int(np.log(max(image.shape) / 1.5) / np.log(1.12)) + 12)
    rings = _around(image, rim, normals, radii - own)
    known = np.isfinite(rings).all(axis=-1)
    rings = np.where(known[..., None], rings, np.nan)
    centred = np.nan_to_num(rings - np.nan_to_num(rings[0, known[0]][:1]).sum(axis=0))
    moments = np.column_stack([known.sum(1), (centred**2).sum((1, 2)), centred.sum(1)])
    totals = np.cumsum(moments, axis=0)
    last = np.arange(3, len(radii) - _BEYOND[1])
    inner, outer = totals[last], totals[last + _BEYOND[1]] - totals[last + _BEYOND[0]]
    means = [part[:, 2:] / np.maximum(part[:, :1], 1) for part in (inner, outer)]
    scatter = [
        part[:, 1] / np.maximum(part[:, 0], 1) - (mean**2).sum(axis=1)
        for part, mean in zip((inner, outer), means, strict=True)
    ]
    apart = ((means[0] - means[1]) ** 2).sum(axis=1) * (outer[:, 0] > _RAYS)
    floor = 0.1 * (scatter[0] + scatter[1]).max() + 1e-30
    score = apart / (scatter[0] + 0.5 * scatter[1] + floor)
    best = last[score.argmax()]
    inside, outside = rings[: best + 1], rings[best + 1 + _BEYOND[0] : best + 1 + _BEYOND[1]]
    return 3 * radii[best], inside, outside
