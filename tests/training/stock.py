"""The shapes and textures from which scenes are put together, in 2D or 3D."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from core.compiled import kernel

SPAN = 1.6  # shapes have a radius near 1, and are stored from -SPAN to SPAN
FAMILIES = ("oval", "lobed", "ragged", "angular", "bent", "limbed", "hollow")


@dataclass
class Shape:
    distance: np.ndarray  # to the edge, negative inside
    points: np.ndarray  # some of those just inside the edge
    core: np.ndarray  # some of those deep inside
    depth: float


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def rotation(rng: np.random.Generator, ndim: int) -> np.ndarray:
    if ndim == 2:
        angle = rng.uniform(0, 2 * math.pi)
        return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    return Rotation.from_quat(rng.standard_normal(4)).as_matrix()


def sampled(
    source: np.ndarray, shape: tuple[int, ...], matrix: np.ndarray, offset: np.ndarray, wrap: bool
) -> np.ndarray:
    """source[matrix @ index + offset] for each index of a grid, interpolated."""
    lift = 3 - len(shape)
    affine = np.zeros((3, 4), np.float32)
    affine[lift:, lift:3], affine[lift:, 3] = matrix, offset
    result = np.empty((1,) * lift + shape, np.float32)
    _sample(source.reshape((1,) * lift + source.shape), affine, wrap, result)
    return result.reshape(shape)


@kernel
def _sample(source: np.ndarray, affine: np.ndarray, wrap: bool, result: np.ndarray) -> None:
    depth, size = source.shape[0], source.shape[1]
    last, deepest = size - 1, depth - 1
    for k in range(result.shape[0]):
        for j in range(result.shape[1]):
            z0 = affine[0, 0] * k + affine[0, 1] * j + affine[0, 3]
            y0 = affine[1, 0] * k + affine[1, 1] * j + affine[1, 3]
            x0 = affine[2, 0] * k + affine[2, 1] * j + affine[2, 3]
            for i in range(result.shape[2]):
                z, y, x = z0 + affine[0, 2] * i, y0 + affine[1, 2] * i, x0 + affine[2, 2] * i
                if not wrap and (min(z, y, x) < 0 or max(z, y, x) >= last):
                    result[k, j, i] = 1
                    continue
                c, b, a = math.floor(z), math.floor(y), math.floor(x)
                w, v, u = z - c, y - b, x - a
                b0, b1, a0, a1 = b & last, (b + 1) & last, a & last, (a + 1) & last
                total = 0.0
                for side in range(min(depth, 2)):
                    d = (c + side) & deepest
                    near = source[d, b0, a0] * (1 - u) + source[d, b0, a1] * u
                    far = source[d, b1, a0] * (1 - u) + source[d, b1, a1] * u
                    total += (near * (1 - v) + far * v) * (w if side else 1 - w)
                result[k, j, i] = total


class Stock:
    def __init__(self, rng: np.random.Generator, ndim: int) -> None:
        self.rng, self.ndim = rng, ndim
        self.size = {2: 128, 3: 32}[ndim]
        white = rng.standard_normal(({2: 512, 3: 64}[ndim],) * ndim).astype(np.float32)

        def blurred(sigma: float) -> np.ndarray:
            return _standard(
                ndimage.gaussian_filter(np.roll(white, int(9 * sigma)), sigma, mode="wrap")
            )

        # Features are about eight cells across in each of these.
        self.smooth = blurred(2.5)
        self.rough = _standard(blurred(4) + 0.7 * blurred(2) + 0.45 * blurred(1) + 0.2 * white)
        spots = np.maximum(blurred(1.5) - 1, 0)
        veins = np.exp(-((blurred(4) / 0.25) ** 2))
        self.textures = [self.smooth, self.rough, self.rough, _standard(spots), _standard(veins)]
        self.photographs = _photographs() if ndim == 2 else []
        count = {2: 500, 3: 150}[ndim]
        self.shapes = {family: [self._shape(family) for _ in range(count)] for family in FAMILIES}

    def noise(
        self, source: np.ndarray, shape: tuple[int, ...], matrix: np.ndarray, grain: float
    ) -> np.ndarray:
        """Noise whose features are `grain` across, where `matrix` maps cells to lengths."""
        turned = rotation(self.rng, self.ndim) @ matrix * (8 / grain)
        return sampled(source, shape, turned, self.rng.uniform(0, 512, self.ndim), True)

    def _shape(self, family: str) -> Shape:
        step = 2 * SPAN / (self.size - 1)
        at = np.indices((self.size,) * self.ndim, np.float32) * step - SPAN
        while True:
            level = self._level(family, at)
            pieces, count = ndimage.label((level < 0) & (np.abs(at).max(0) < SPAN - 2 * step))
            mask = pieces == 1 + np.bincount(pieces.ravel(), minlength=2)[1:].argmax()
            if family != "hollow":
                mask = ndimage.binary_fill_holes(mask)
            if count and mask.sum() > 100:
                break
        inward, outward = (ndimage.distance_transform_edt(side) for side in (mask, ~mask))
        distance = ndimage.gaussian_filter(np.where(mask, 0.5 - inward, outward - 0.5), 0.6) * step
        depth = inward.max()
        rim, core = at[:, inward == 1].T, at[:, inward >= 0.4 * depth].T
        picked = self.rng.choice(rim, 400), self.rng.choice(core, 40)
        return Shape(distance.astype(np.float32), *picked, float(max(-distance.min(), step)))

    def _level(self, family: str, at: np.ndarray) -> np.ndarray:
        rng, ndim = self.rng, self.ndim
        cells = np.eye(ndim) * 2 * SPAN / self.size

        def wobble(source: np.ndarray, grain: float) -> np.ndarray:
            return self.noise(source, at.shape[1:], cells, grain)

        radius = np.sqrt((at**2).sum(0))
        if family == "oval":
            return radius - 1 + rng.uniform(0, 0.09) * wobble(self.smooth, rng.uniform(1, 2.5))
        if family == "lobed":
            bumps = rng.uniform(0.06, 0.22) * wobble(self.smooth, rng.uniform(0.7, 2))
            return radius - 1 + bumps + rng.uniform(0, 0.06) * wobble(self.rough, 0.4)
        if family == "ragged":
            return (
                radius - 0.9 + rng.uniform(0.12, 0.45) * wobble(self.rough, rng.uniform(0.4, 1.5))
            )
        if family == "hollow":
            shifted = np.sqrt(((at.T - rng.normal(0, 0.25, ndim)) ** 2).sum(-1)).T
            ring = np.maximum(radius - 1, rng.uniform(0.4, 0.8) - shifted)
            return ring + 0.06 * wobble(self.smooth, 1.5)
        if family == "angular":
            normals = rng.standard_normal((rng.integers(3, 9) * (ndim - 1), ndim))
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
            if rng.random() < 0.35:
                normals = np.vstack([np.eye(ndim), -np.eye(ndim)])
            return np.maximum(np.tensordot(normals, at, 1).max(0) - 0.75, radius - 1.4)
        if family == "bent":
            level = self._limb(at, rng.uniform(0.18, 0.48), through=True)
            return level + rng.uniform(0, 0.08) * wobble(self.smooth, 1)
        thinnest = {2: 0.04, 3: 0.12}[ndim]
        limbs = [
            self._limb(at, log_uniform(rng, thinnest, 0.3), through=rng.random() < 0.5)
            for _ in range(rng.integers(1, 5))
        ]
        return np.min([*limbs, radius - rng.uniform(-0.3, 0.6)], axis=0)

    def _limb(self, at: np.ndarray, width: float, through: bool) -> np.ndarray:
        """A bent, tapering tube that starts at the centre or passes through it."""
        rng = self.rng
        along, across = rotation(rng, self.ndim)[:2]
        place = np.tensordot(along, at, 1)
        nearest = np.clip(place, -1.1 if through else 0, 1.1)
        bend = rng.normal(0, 0.35) * nearest**2 + rng.normal(0, 0.15) * np.sin(3 * nearest)
        axis = np.multiply.outer(along, nearest) + np.multiply.outer(across, bend)
        return np.sqrt(((at - axis) ** 2).sum(0)) - width * (1 - rng.uniform(0, 0.5) * nearest)


def _standard(values: np.ndarray) -> np.ndarray:
    return ((values - values.mean()) / values.std()).astype(np.float32)


def _photographs() -> list[np.ndarray]:
    """CC0 pictures that come with scikit-image, as backgrounds."""
    from skimage import data

    pictures = (
        data.grass(),
        data.gravel(),
        data.brick(),
        data.chelsea()[..., 1],
        data.coffee()[..., 1],
    )
    squares = [np.pad(p, [(0, 512)] * 2, "reflect")[:512, :512] for p in pictures]
    return [_standard(ndimage.gaussian_filter(square.astype(float), 1)) for square in squares]
