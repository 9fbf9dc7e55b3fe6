"""One pass of the search along a drawing's normals, and the rays that it is made on."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates
from scipy.spatial.distance import cdist

from core.compiled import kernel
from core.contours.contrast import ContrastModel
from core.contours.seed_statistics import SeedReader
from core.contours.snake.curves import area_of, gaps_of, resampled
from core.contours.thumbnail import blurred
from core.imaging.boxes import grown

_RAYS = 64
_STEPS = 28  # along a ray, for each radius of the drawing
_OFFSETS = np.arange(-20, 25) / _STEPS  # outwards from the drawing, in radii
_ANGLES = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
CIRCLE = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])
# The guesses at how far a whole outline lies from the edge, and at the tilt of an object in a box.
_INWARD_SHIFTS = np.array([-0.4, -0.25, -0.12, 0])
_OUTWARD_SHIFTS = np.array([0, 0.15, 0.3, 0.5])  # of its depth
_TILTS = np.array([-0.7, -0.4, 0, 0.4, 0.7])
_BOX_FILL = 0.86  # of its width, that an object usually takes
_BACKGROUND_BELOW = 0.42  # people outline a blurred object a little outside its half height
_SLACK = 0.13  # radii, by which the edge strays from a guess
_JUMPS = abs(np.arange(-4, 5)) ** 1.5  # the roughness of a jump between neighbouring rays
_BARRED = 25  # the cost of a place that the path may not take
_INDEPENDENT_RAYS = 20  # neighbours share their evidence


class Weights(NamedTuple):
    edge: float
    region: float
    smoothness: float


@dataclass(frozen=True, eq=False)
class Fan:
    """Rays across a drawing, and what is expected on them. Arrays are (ray, offset)."""

    places: np.ndarray  # with a last axis of (row, column)
    colours: np.ndarray  # with a last axis of channels
    known: np.ndarray  # which places lie in the image
    own: np.ndarray  # which have not passed the drawing's middle
    allowed: np.ndarray  # where the edge may lie
    inner: np.ndarray  # the places that are taken for the object
    outer: np.ndarray  # and for its surroundings
    guesses: np.ndarray  # (guess, ray): offsets at which the whole edge may lie
    log_priors: np.ndarray  # of the guesses


@dataclass(frozen=True, eq=False)
class Edge:
    fan: Fan  # with the two sides as this edge parts them
    points: np.ndarray  # (row, column), clockwise
    contrast: ContrastModel
    energy: float  # −log Σ exp(−E) over all paths, for each ray
    support: float  # the mean fall across it, as a share of the contrast
    unevenness: float  # of its distance from the drawing, in radii

    @property
    def fit_to_drawing(self) -> float:
        """People draw at an even distance from a strong edge. A soft object has faint ones too."""
        return self.support - 1.2 * self.unevenness + 0.12 * np.log(self.contrast.size)


def fans_across(reader: SeedReader, curve: np.ndarray, direction: int = 0) -> list[Fan]:
    """One for each side on which the edge may lie: a curve is drawn around its object, or in it."""
    curve = np.ascontiguousarray(curve * reader.image.aspect)
    curve = curve if area_of(curve) > 0 else curve[::-1].copy()
    radius = np.sqrt(area_of(curve) / np.pi)
    if radius < 1:
        return []
    rim = resampled(curve, True, gaps_of(curve, True).sum() / _RAYS, False)
    smooth = gaussian_filter1d(rim, 3, axis=0, mode="wrap")
    normals = (np.roll(smooth, -1, 0) - np.roll(smooth, 1, 0))[:, ::-1] * [-1, 1]
    normals *= radius / (np.hypot(*normals.T)[:, None] + 1e-9)
    rim = gaussian_filter1d(rim, 1, axis=0, mode="wrap")
    # An inward ray ends where it passes the middle, and nears the other side.
    places = rim[:, None] + normals[:, None] * _OFFSETS[:, None].clip(None, 0)
    depths = cdist(places.reshape(-1, 2), rim).min(axis=1).reshape(_RAYS, -1) / radius
    own = (depths >= -0.6 * _OFFSETS - 0.02) | (_OFFSETS > 0)
    depth, rays = depths[own & (_OFFSETS <= 0)].max(), _rays(reader, rim, normals)
    sides = {
        -1: (_INWARD_SHIFTS, -0.35 * depth > _OFFSETS, (_OFFSETS > -0.05) & (_OFFSETS < 0.25)),
        1: (_OUTWARD_SHIFTS * depth, _OFFSETS < 0, 0.25 * depth < _OFFSETS),
    }
    return [
        Fan(
            *rays,
            own,
            own & (_OFFSETS * side >= (0 if direction else -_SLACK)),
            inner,
            outer,
            shifts[:, None].repeat(_RAYS, 1),
            -3 * shifts**2,
        )
        for side, (shifts, inner, outer) in sides.items()
        if side != -direction
    ]


def fan_in_box(reader: SeedReader, corners: np.ndarray) -> Fan:
    """From the box's middle. The edge is expected on an ellipse, at any tilt."""
    corners, tilts = corners * reader.image.aspect, _TILTS[:, None]
    normals = CIRCLE * (corners[1] - corners[0]) / 2
    guesses = _BOX_FILL * np.sqrt((1 - tilts**2) / (1 - tilts * np.sin(2 * _ANGLES))) - 1
    allowed = (1 + _OFFSETS) * abs(CIRCLE).max(axis=1)[:, None] <= 1.02
    rays = _rays(reader, corners.mean(axis=0) + normals, normals)
    sides = _OFFSETS < -0.2, _OFFSETS > 0.15
    return Fan(*rays, np.ones_like(allowed), allowed, *sides, guesses, -(_TILTS**2))


def with_marks(fan: Fan, is_object: np.ndarray, is_background: np.ndarray) -> Fan:
    """The edge lies beyond each place that is marked as object, and before any background."""
    too_near = np.logical_or.accumulate(is_object[:, ::-1], axis=1)[:, ::-1]
    too_far = np.logical_or.accumulate(is_background & fan.own, axis=1)
    allowed = (fan.allowed | too_near.any(axis=1, keepdims=True)) & ~too_near & ~too_far
    return replace(fan, allowed=allowed)


def search(reader: SeedReader, fan: Fan, weights: Weights) -> Edge | None:
    """Fit the two sides, and take the mean of all closed paths. None if the sides are alike."""
    usable = fan.known & fan.own
    contrast = reader.fit(fan.colours[fan.inner & usable], fan.colours[fan.outer & fan.known])
    if contrast is None:
        return None
    likeness = np.nan_to_num(contrast.likeness(fan.colours)).clip(-0.4, 1.1)
    likeness[~fan.known] /= 2  # the image's border is half an edge
    scores = _scores(likeness, fan.own, weights) - _BARRED * ~fan.allowed
    best = scores.max(axis=1, keepdims=True)
    jumps = np.exp(-weights.smoothness * _JUMPS)
    offsets, evidence = _mean_paths(np.exp(scores - best), fan.guesses, _OFFSETS, jumps)
    shares = np.exp(_INDEPENDENT_RAYS * (evidence - evidence.max()) + fan.log_priors)
    offset = shares @ offsets / shares.sum()
    beyond = _OFFSETS - offset[:, None]
    inner, outer = (beyond < -0.04) & (beyond > -0.5), (beyond > 0.04) & (beyond < 0.35)
    normals = (fan.places[:, 1] - fan.places[:, 0]) * _STEPS
    points = fan.places[:, 0] + normals * (offset[:, None] + 0.015 - _OFFSETS[0])
    fall = -(likeness * np.sign(beyond) * (abs(beyond) < 4 / _STEPS)).sum(axis=1) / 4
    return Edge(
        replace(fan, inner=inner, outer=outer),
        points,
        contrast,
        float(-evidence.max() - best.mean()),
        float(fall.clip(-1, 0.7).mean()),
        float(offset.std()),
    )


def _rays(
    reader: SeedReader, rim: np.ndarray, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A fan's places, their colours, and which are known. `rim` is in pixels of the finest axis."""
    image = reader.image
    places = (rim[:, None] + normals[:, None] * _OFFSETS[:, None]) / image.aspect
    last, flat = np.array(image.shape) - 1, places.reshape(-1, 2).T
    low, high = (at.clip(0, last).astype(int) for at in (flat.min(axis=1), flat.max(axis=1)))
    small = reader.read(grown(tuple(map(slice, low, high + 1)), 2, image.shape), 90)
    smooth = np.moveaxis(blurred(small.values, min(small.grid.shape) / 140), -1, 0)
    cells = ((flat.T - small.grid.origin) / small.grid.step).T
    colours = np.stack([map_coordinates(c, cells, None, 1, "nearest") for c in smooth], -1)
    known = ((places >= -0.5) & (places <= last + 0.5)).all(axis=-1)
    return places, colours.reshape(*known.shape, -1), known


def _scores(likeness: np.ndarray, own: np.ndarray, weights: Weights) -> np.ndarray:
    """For each place on each ray: how steeply it falls, and how object-like all before it is."""
    fall = -np.gradient(likeness, axis=1) * _STEPS
    fall *= 1.5 / (fall.max(axis=1, keepdims=True).clip(0) + 1)
    gain = own * (likeness.clip(0, 1) - _BACKGROUND_BELOW)
    return weights.edge * fall.clip(-2) + weights.region * (gain.cumsum(1) - gain / 2) / _STEPS


@kernel
def _mean_paths(
    likelihood: np.ndarray, guesses: np.ndarray, offsets: np.ndarray, jumps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Forward–backward round the rays. For each guess: the mean path, and its log evidence a ray.

    Each pass begins some rays early, which stands in for closing the loop.
    """
    (rays, count), side = likelihood.shape, len(jumps) // 2
    means, evidence = np.empty(guesses.shape), np.zeros(len(guesses))
    local, posterior = np.empty((rays, count)), np.empty((rays, count))
    for guess in range(len(guesses)):
        for ray in range(rays):
            for j in range(count):
                astray = (offsets[j] - guesses[guess, ray]) / _SLACK
                tail = np.sqrt(1 + astray * astray)
                posterior[ray, j] = local[ray, j] = likelihood[ray, j] / (tail * np.sqrt(tail))
        for way in (1, -1):
            message, arriving = np.ones(count + 2 * side), np.empty(count)
            message[:side] = message[-side:] = 0
            for turn in range(-12, rays):
                ray, total = turn * way % rays, 0.0
                arriving[:] = 1e-30
                for jump in range(len(jumps)):
                    for j in range(count):
                        arriving[j] += jumps[jump] * message[np.uint64(j + jump)]
                for j in range(count):
                    total += arriving[j] * local[ray, j]
                for j in range(count):
                    message[side + j] = arriving[j] * local[ray, j] / total
                    posterior[ray, j] *= arriving[j] if turn >= 0 else 1.0
                if turn >= 0 and way == 1:
                    evidence[guess] += np.log(total) / rays
        for ray in range(rays):
            moment = mass = 0.0
            for j in range(count):
                moment, mass = moment + posterior[ray, j] * offsets[j], mass + posterior[ray, j]
            means[guess, ray] = moment / mass
    return means, evidence
