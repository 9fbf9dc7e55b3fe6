"""Random patches of the cases, turned, bent and relit, for the network that takes no gesture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from core.compiled import kernel
from core.segmentation.finder.flows import centre_flows
from core.segmentation.segmenter.examples import UNKNOWN, Example
from core.segmentation.segmenter.preprocessing import is_thick

_KNOTS = 4  # along each axis of the lattice that bends and lights a patch
_NEAR_AN_OBJECT = 0.7
_TURN = 0.3  # radians
_BEND = 0.025  # of the patch
_RELIT_LABELS = 0.3


@dataclass(frozen=True)
class PatchSampler:
    patch: tuple[int, ...]
    spacing: tuple[float, ...]
    mirrors: tuple[int, ...]
    labels: tuple[int, ...]
    is_absolute: bool
    augments: bool = True

    def draw(self, example: Example, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The pixels, (cells..., channels), and each class's share of a cell, (classes, cells...).

        The shares sum to 0 beyond the image, and where nothing is known. For counted objects,
        the flow to each one's centre follows them, along each axis.
        """
        ndim, channels = len(self.patch), example.pixels.shape[-1]
        places = self._spread(self._knots(example, rng)).reshape(ndim, -1)
        places = np.concatenate([np.full((3 - ndim, places.shape[1]), 0.5, np.float32), places])
        classes = np.zeros(UNKNOWN + 1, np.uint8)
        classes[1 : len(example.labels) + 1] = [self.labels.index(n) + 1 for n in example.labels]
        classes[UNKNOWN] = len(self.labels) + 1
        lift = (None,) * (3 - ndim)
        pixels, shares = _gather(
            example.pixels.view(np.uint16)[lift], _HALVES, example.target[lift], classes, places
        )
        if self.augments:
            is_inside = np.logical_and.reduce((places >= 0) & (places <= 1))
            pixels = self._relight(pixels, shares[:-1], is_inside, rng) * is_inside
        targets = shares[:-1].reshape(-1, *self.patch)
        if (objects := example.objects) is not None:
            cells = (
                (places[-ndim:].T * objects.shape)
                .astype(int)
                .clip(0, np.subtract(objects.shape, 1))
            )
            owners = objects[tuple(cells.T)].reshape(self.patch) * (targets[1] > 0.5)
            targets = np.concatenate([targets, centre_flows(owners)])
        return pixels.T.reshape(*self.patch, channels), targets

    @cached_property
    def _thick(self) -> list[int]:
        return np.flatnonzero(is_thick(self.spacing)).tolist()

    def _knots(self, example: Example, rng: np.random.Generator) -> np.ndarray:
        """Where the lattice lies in the case, from 0 to 1 along each axis."""
        patch, shape = np.array(self.patch), np.array(example.pixels.shape[:-1])
        ndim, thick = len(patch), self._thick
        centre = rng.random(ndim) * shape
        if example.points and rng.random() < _NEAR_AN_OBJECT:
            points = example.points[rng.integers(len(example.points))]
            centre = rng.choice(points) * shape + rng.uniform(-0.3, 0.3, ndim) * patch
        reach = np.minimum(0.42 * patch, shape / 2)
        centre = centre.clip(reach, shape - reach) + rng.uniform(-1.5, 1.5, ndim)
        matrix = self._turn(rng) * np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.05, ndim))
        bend = rng.normal(0, _BEND, (ndim, *(_KNOTS,) * ndim)) * patch.max()
        for axis in thick:
            matrix[axis], matrix[:, axis], bend[axis] = 0, 0, 0
            matrix[axis, axis], centre[axis] = 1, np.round(centre[axis]) + patch[axis] % 2 / 2
            bend = bend.take([0] * _KNOTS, axis + 1)
        for axis in self.mirrors:
            matrix[:, axis] *= rng.choice([-1, 1])
        if not self.augments:
            matrix, bend, centre = np.eye(ndim), 0 * bend, shape / 2
        lattice = np.indices((_KNOTS,) * ndim).T / (_KNOTS - 1) - 0.5
        return (((lattice * (patch - 1)) @ matrix.T + bend.T + centre) / shape).T

    def _turn(self, rng: np.random.Generator) -> np.ndarray:
        """Any turn within a plane whose axes may both be mirrored, and otherwise a small one."""
        ndim = len(self.patch)
        if ndim == 3 and not self._thick:
            return Rotation.from_rotvec(rng.normal(0, 0.4 * _TURN, 3)).as_matrix()
        plane = [axis for axis in range(ndim) if axis not in self._thick]
        matrix = np.eye(ndim)
        if len(plane) == 2:
            angle = rng.normal(0, np.pi if set(plane) <= set(self.mirrors) else _TURN)
            matrix[np.ix_(plane, plane)] = Rotation.from_euler("z", angle).as_matrix()[:2, :2]
        return matrix

    def _spread(self, knots: np.ndarray) -> np.ndarray:
        """Values on the lattice, (count, knots...), interpolated to every cell of the patch."""
        values = knots.astype(np.float32)
        for size in self.patch:
            distance = abs(np.linspace(0, _KNOTS - 1, size) - np.arange(_KNOTS)[:, None])
            values = np.tensordot(values, np.maximum(1 - distance, 0).astype(np.float32), (1, 0))
        return values

    def _relight(
        self, pixels: np.ndarray, shares: np.ndarray, inside: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        strength, count = 0.4 if self.is_absolute else 1.0, len(pixels)

        def normal(sigma: float) -> np.ndarray:
            """One number for each channel, mostly shared among them."""
            numbers = rng.normal(0, sigma) + rng.normal(0, sigma / 3, (count, 1))
            return (strength * numbers).astype(np.float32)

        dark = pixels.min(axis=1, keepdims=True, where=inside, initial=0)
        light = (np.maximum(pixels - dark, 1e-4) / 2.5) ** np.exp(normal(0.2))
        bias = self._spread(rng.normal(0, 0.15 * strength, (1, *(_KNOTS,) * len(self.patch))))
        gain = normal(0.15) + bias.reshape(1, -1)
        if rng.random() < _RELIT_LABELS and len(self.labels) > 1:
            # Disease darkens or brightens a whole organ, so its shape and place must count too.
            # It is the share of each cell that mixes, so that no false rim appears.
            factors = np.exp(
                rng.normal(0, strength, len(shares) - 1).clip(None, 0.8), dtype=np.float32
            )
            light *= 1 + (factors - 1) @ shares[1:]
        pixels = 2.5 * light * np.exp(gain) + dark + normal(0.15)
        if rng.random() < 0.3:
            pixels += rng.standard_normal(pixels.shape, np.float32) * rng.uniform(0, 0.15)
        return pixels


# Compiled code has no half floats, so their bits are looked up.
_HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


@kernel
def _gather(
    bits: np.ndarray,
    halves: np.ndarray,
    target: np.ndarray,
    classes: np.ndarray,
    places: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Trilinear samples of the pixels, and of each class's mask."""
    count = places.shape[1]
    pixels = np.zeros((bits.shape[3], count), np.float32)
    shares = np.zeros((classes.max() + 1, count), np.float32)
    for n in range(count):
        z, y, x = places[0, n], places[1, n], places[2, n]
        if min(z, y, x) < 0 or max(z, y, x) > 1:
            continue
        for is_target in range(2):
            depth, height, width = target.shape if is_target else bits.shape[:3]
            at_z, at_y = max(z * depth - 0.5, 0) * (depth > 1), max(y * height - 0.5, 0)
            at_x = max(x * width - 0.5, 0)
            for dz in range(min(depth, 2)):
                k, weight_z = min(int(at_z) + dz, depth - 1), abs(1 - dz - (at_z - int(at_z)))
                for dy in range(2):
                    j, weight_y = min(int(at_y) + dy, height - 1), abs(1 - dy - (at_y - int(at_y)))
                    for dx in range(2):
                        i = min(int(at_x) + dx, width - 1)
                        weight = weight_z * weight_y * abs(1 - dx - (at_x - int(at_x)))
                        if is_target:
                            shares[classes[target[k, j, i]], n] += weight
                        else:
                            for channel in range(bits.shape[3]):
                                pixels[channel, n] += weight * halves[bits[k, j, i, channel]]
    return pixels, shares
