"""Where an object's edge probably lies near a drawing, by a search along the drawing's normals.

This is the dynamic programming of Amini, Weymouth and Jain (1990, doi:10.1109/34.57681), with sums
in the place of maxima: it gives the mean of all closed paths, each weighted by how well it follows
a fall from object to background. The mean stays smooth where the image says nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates

from core.compiled import kernel
from core.contours.contrast import ContrastModel, fit_contrast
from core.contours.snake.curves import area_of, gaps_of, resampled
from core.contours.thumbnail import Thumbnail, blurred
from core.imaging.boxes import Region, grown
from core.imaging.image import Image

_RAYS = 64
_STEPS = 28  # along a ray, for each radius of the drawing
_OFFSETS = np.arange(-20, 25) / _STEPS  # outwards from the drawing, in radii
_ANGLES = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
_CIRCLE = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])
# The guesses at how far a whole outline lies from the edge, and at the tilt of an object in a box.
_INWARD_SHIFTS = np.array([-0.4, -0.25, -0.12, 0])
_OUTWARD_SHIFTS = np.array([0, 0.15, 0.3, 0.5])  # of its depth
_TILTS = np.array([-0.7, -0.4, 0, 0.4, 0.7])
_BOX_FILL = 0.86  # of its width, that an object usually takes
_EDGE_WEIGHT, _REGION_WEIGHT = 1.5, 7.0
_BACKGROUND_BELOW = 0.42  # people outline a blurred object a little outside its half height
_SLACK = 0.13  # radii, by which the edge strays from a guess
_ROUGHNESS = np.exp(-0.4 * abs(np.arange(-4, 5)) ** 1.5)  # of a jump between neighbouring rays
_INDEPENDENT_RAYS = 20  # neighbours share their evidence


@dataclass(frozen=True, eq=False)
class Edge:
    points: np.ndarray  # (row, column), clockwise
    contrast: ContrastModel
    radius: float  # of a disc with its area, in pixels of the finest axis
    support: float  # the mean fall across it, as a share of the contrast
    unevenness: float  # of its distance from the drawing, in radii

    @property
    def clarity(self) -> float:
        """To compare edges of any size. Noise alone can make a small one."""
        evidence = self.contrast.size * min(self.radius, 14) / (self.contrast.spread + 0.15) ** 2
        return self.support + np.log(evidence) / 4


class _Rays(NamedTuple):
    rim: np.ndarray  # where each crosses the drawing, in pixels of the finest axis
    normals: np.ndarray  # about a radius long
    profiles: np.ndarray  # the colours (ray, offset, channel)
    known: np.ndarray  # which places lie in the image
    own: np.ndarray  # which have not passed the middle


@dataclass(frozen=True, eq=False)
class EdgeSearch:
    image: Image
    read: Callable[[Region, int], Thumbnail]  # a region, with about so many cells a side
    polarity: int = 0  # if it is known
    direction: int = 0  # 1 looks only outwards, and −1 only inwards

    def near_outline(self, curve: np.ndarray) -> Edge | None:
        curve = np.ascontiguousarray(curve * self.image.aspect)
        curve = curve if area_of(curve) > 0 else curve[::-1].copy()
        radius = np.sqrt(area_of(curve) / np.pi)
        if radius < 1:
            return None
        rim = resampled(curve, True, gaps_of(curve, True).sum() / _RAYS, False)
        smooth = gaussian_filter1d(rim, 3, axis=0, mode="wrap")
        normals = (np.roll(smooth, -1, 0) - np.roll(smooth, 1, 0))[:, ::-1] * [-1, 1]
        normals *= radius / (np.hypot(*normals.T)[:, None] + 1e-9)
        rim = gaussian_filter1d(rim, 1, axis=0, mode="wrap")
        # An inward ray ends where it passes the middle, and nears the other side.
        depths = _depths(rim, normals, _OFFSETS) / radius
        allowed = (depths >= -0.6 * _OFFSETS - 0.02) | (_OFFSETS > 0)
        depth = depths[allowed & (_OFFSETS <= 0)].max()
        rays = self._rays(rim, normals, allowed | (_OFFSETS > 0))
        edges = []
        # The drawing lies around its object, or within it. Each has its own idea of the two sides.
        for side, shifts in ((-1, _INWARD_SHIFTS), (1, _OUTWARD_SHIFTS * depth)):
            if side != -self.direction:
                inner = (-0.35 * depth if side < 0 else 0) > _OFFSETS
                outer = (
                    (_OFFSETS > -0.05) & (_OFFSETS < 0.25) if side < 0 else 0.25 * depth < _OFFSETS
                )
                guesses = shifts[:, None].repeat(_RAYS, 1)
                slack = 0 if self.direction else _SLACK
                edges.append(
                    self._search(
                        rays,
                        guesses,
                        -3 * shifts**2,
                        allowed & (_OFFSETS * side >= -slack),
                        inner,
                        outer,
                    )
                )
        return max(filter(None, edges), key=_fit_to_drawing, default=None)

    def in_box(self, corners: np.ndarray) -> Edge | None:
        corners = corners * self.image.aspect
        normals = _CIRCLE * (corners[1] - corners[0]) / 2
        tilts = _TILTS[:, None]
        guesses = _BOX_FILL * np.sqrt((1 - tilts**2) / (1 - tilts * np.sin(2 * _ANGLES))) - 1
        allowed = (1 + _OFFSETS) * abs(_CIRCLE).max(axis=1)[:, None] <= 1.02
        rim = corners.mean(axis=0) + normals
        rays = self._rays(rim, normals, np.ones_like(allowed))
        return self._search(rays, guesses, -(_TILTS**2), allowed, _OFFSETS < -0.2, _OFFSETS > 0.15)

    def around_point(
        self, point: np.ndarray, min_radius: float, outlines: list[np.ndarray]
    ) -> Edge | None:
        """The clearest edge round a point that these outlines, or circles of any size, lead to."""
        search = replace(self, direction=0)
        longest = max(np.multiply(self.image.shape, self.image.aspect))
        radii = max(min_radius, 4) * 1.7 ** np.arange(12)
        circles = [point + r * _CIRCLE / self.image.aspect for r in radii[radii < 0.4 * longest]]
        edges = [search.near_outline(outline) for outline in outlines]
        for circle in circles:  # twice, since the point may lie far from the middle
            edge = search.near_outline(circle)
            edges.append(edge and search.near_outline(edge.points))
        around = [edge for edge in edges if edge and _winds_round(edge.points, point)]
        return max(around, key=lambda edge: edge.clarity, default=None)

    def _search(
        self,
        rays: _Rays,
        guesses: np.ndarray,
        log_priors: np.ndarray,
        allowed: np.ndarray,
        inner: np.ndarray,
        outer: np.ndarray,
    ) -> Edge | None:
        """`inner` and `outer` are the places first taken for the two sides."""
        rim, normals, profiles, known, own = rays
        inner, outer, aspect = inner & known & own, outer & known, np.array(self.image.aspect)
        found = None
        for _ in range(2):  # the second time, the two sides are those of the first edge
            contrast = fit_contrast(profiles[inner], profiles[outer], self.polarity)
            if contrast is None:
                break
            likeness = np.nan_to_num(contrast.likeness(profiles)).clip(-0.4, 1.1)
            likeness[~known] /= 2  # the image's border is half an edge
            scores = _scores(likeness, own) - 8 * ~allowed
            offsets, evidence = _mean_paths(np.exp(scores), guesses, _OFFSETS, _ROUGHNESS)
            weights = np.exp(_INDEPENDENT_RAYS * (evidence - evidence.max()) + log_priors)
            offset = weights @ offsets / weights.sum()
            beyond = _OFFSETS - offset[:, None]
            inner = known & own & (beyond < -0.04) & (beyond > -0.5)
            outer = known & (beyond > 0.04) & (beyond < 0.35)
            points = rim + normals * (offset[:, None] + 0.015)
            fall = -(likeness * np.sign(beyond) * (abs(beyond) < 4 / _STEPS)).sum(axis=1) / 4
            radius = float(np.sqrt(abs(area_of(points)) / np.pi))
            found = Edge(
                points / aspect,
                contrast,
                radius,
                float(fall.clip(-1, 0.7).mean()),
                float(offset.std()),
            )
        return found

    def _rays(self, rim: np.ndarray, normals: np.ndarray, own: np.ndarray) -> _Rays:
        places = (rim[:, None] + normals[:, None] * _OFFSETS[:, None]) / self.image.aspect
        last = np.array(self.image.shape) - 1
        flat = places.reshape(-1, 2).T
        low, high = (at.clip(0, last).astype(int) for at in (flat.min(axis=1), flat.max(axis=1)))
        small = self.read(grown(tuple(map(slice, low, high + 1)), 2, self.image.shape), 90)
        smooth = np.moveaxis(blurred(small.values, min(small.grid.shape) / 140), -1, 0)
        cells = ((flat.T - small.grid.origin) / small.grid.step).T
        profiles = np.stack([map_coordinates(c, cells, None, 1, "nearest") for c in smooth], -1)
        known = ((flat >= -0.5) & (flat <= last[:, None] + 0.5)).all(axis=0)
        shape = places.shape[:2]
        return _Rays(rim, normals, profiles.reshape(*shape, -1), known.reshape(shape), own)


def _fit_to_drawing(edge: Edge) -> float:
    """People draw at an even distance from a strong edge. A soft object has faint ones within."""
    return edge.support - 1.2 * edge.unevenness + 0.12 * np.log(edge.contrast.size)


def _scores(likeness: np.ndarray, own: np.ndarray) -> np.ndarray:
    """For each place on each ray: how steeply it falls, and how object-like all before it is."""
    fall = -np.gradient(likeness, axis=1) * _STEPS
    fall *= 1.5 / (fall.max(axis=1, keepdims=True).clip(0) + 1)
    gain = own * (likeness.clip(0, 1) - _BACKGROUND_BELOW)
    scores = _EDGE_WEIGHT * fall.clip(-2) + _REGION_WEIGHT * (gain.cumsum(1) - gain / 2) / _STEPS
    return scores - scores.max(axis=1, keepdims=True)


def _winds_round(curve: np.ndarray, point: np.ndarray) -> bool:
    rays = (curve - point) @ [1, 1j]
    return bool(abs(np.angle(rays * np.roll(rays, 1).conj()).sum()) > np.pi)


@kernel
def _depths(rim: np.ndarray, normals: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """From each place on the inward half of each ray, to the nearest point of the rim."""
    depths = np.zeros((len(rim), len(offsets)))
    for ray in range(len(rim)):
        for j in range(np.searchsorted(offsets, 0)):
            y = rim[ray, 0] + offsets[j] * normals[ray, 0]
            x = rim[ray, 1] + offsets[j] * normals[ray, 1]
            nearest = np.inf
            for k in range(len(rim)):
                nearest = min(nearest, (rim[k, 0] - y) ** 2 + (rim[k, 1] - x) ** 2)
            depths[ray, j] = np.sqrt(nearest)
    return depths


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
            means[guess, ray] = (posterior[ray] * offsets).sum() / posterior[ray].sum()
    return means, evidence
