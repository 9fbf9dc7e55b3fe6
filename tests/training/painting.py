"""Paint one object, its neighbours and its surroundings. Lengths are in the object's radii."""

import numpy as np
from scipy import ndimage

from tests.training.stock import SPAN, Shape, Stock, log_uniform, rotation, sampled


def soft(distance: np.ndarray, width: np.ndarray | float) -> np.ndarray:
    """One inside and zero outside, over an edge of this width."""
    return 0.5 - 0.5 * np.tanh(distance / width)


class Painter:
    """Pixel i of the picture lies at `origin + i * step`, with the object near zero."""

    def __init__(
        self, stock: Stock, shape: tuple[int, ...], origin: np.ndarray, step: np.ndarray
    ) -> None:
        self.stock, self.rng, self.ndim = stock, stock.rng, stock.ndim
        self.shape, self.origin, self.step = shape, origin, step
        self.pixel = float(step.mean())
        self.channels = 3 if self.chance(0.5 if self.ndim == 2 else 0.1) else 1
        self.tint = self.rng.normal(1, 0.4, self.channels)
        self.colourful = self.rng.uniform(0.1, 1.3)
        # How far the scene is from a clean drawing.
        self.mess = 0.1 * self.rng.random() if self.chance(0.12) else self.rng.uniform(0.25, 1)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def colour(self, strength: float = 1.0) -> np.ndarray:
        """Mostly a change of brightness, as in real pictures."""
        if self.channels == 1:
            return np.full((1,) * (1 + self.ndim), strength, np.float32)
        hue = self.tint + self.colourful * self.rng.standard_normal(self.channels)
        hue *= strength / (hue @ hue / 3) ** 0.5 * (1 if hue.sum() > 0 else -1)
        return hue.astype(np.float32).reshape(-1, *(1,) * self.ndim)

    def noise(
        self,
        low: float,
        high: float,
        source: np.ndarray | None = None,
        stretch: np.ndarray | None = None,
    ) -> np.ndarray:
        matrix = np.diag(self.step) if stretch is None else stretch * self.step
        grain = max(log_uniform(self.rng, low, high), 2 * self.pixel)
        source = self.stock.smooth if source is None else source
        return self.stock.noise(source, self.shape, matrix, grain)

    def texture(self, stretch: np.ndarray | None = None) -> np.ndarray:
        sources = self.stock.textures
        return self.noise(0.08, 0.8, sources[self.rng.integers(len(sources))], stretch)

    def distance(self, shape: Shape, matrix: np.ndarray, centre: np.ndarray | float) -> np.ndarray:
        """To the edge of a shape whose point p lies at `matrix @ p + centre`."""
        cells = (len(shape.distance) - 1) / (2 * SPAN)
        back = np.linalg.inv(matrix) * cells
        offset = back @ (self.origin - centre) + SPAN * cells
        return sampled(shape.distance, self.shape, back * self.step, offset, False)

    def paint(self, family: str, shape: Shape, matrix: np.ndarray) -> tuple[np.ndarray, ...]:
        """The picture as (channels, pixels...), the object's mask, and its neighbours' mask."""
        rng, mess = self.rng, self.mess
        true = self.distance(shape, matrix, 0)
        contrast = self.colour(rng.choice([-1, 1]))
        picture = self.background(contrast)
        if mess > 0.1 and self.chance(0.1 if self.ndim == 2 else 0.5):
            picture = 0.3 * picture + self.tissues(contrast, true)
            self.mess = mess = 0.11 + 0.4 * mess
        elif mess > 0.1 and self.chance(0.3):
            # A faint object among strong structures.
            contrast = contrast * rng.uniform(0.35, 0.8)
        others, shades = self.neighbours(family, shape, matrix)
        true = np.maximum(true, (true - others) / 2) if self.chance(0.5) else true
        blur = max(log_uniform(rng, 0.01, 0.03 + 0.17 * mess) * shape.depth, 0.4 * self.pixel)
        # People draw a little off a vague edge, and more often outside it than inside.
        doubt = (0.35 * blur + 0.025 * mess * shape.depth) * rng.uniform(0, 1.6) * (mess > 0.1)
        seen = true + doubt * (self.noise(0.4, 1.5) + 0.3)
        edge = np.minimum(seen, np.maximum(others + 0.5 * doubt, -seen))
        own = soft(seen - others, blur)
        shades = shades + own * (1 - shades)
        uneven = self.noise(1, 3)
        width = blur * np.exp(rng.uniform(0, 0.7) * mess * uneven)
        cover = soft(np.minimum(seen, others + 0.5 * doubt), width)
        if self.chance(0.6):
            cover *= 1 - rng.uniform(0, 0.8) * soft(
                np.maximum(np.abs(seen - others), edge), 2 * blur
            )
        filling = self.filling(contrast, np.maximum(-edge / shape.depth, 0), shades)
        showing = rng.uniform(0, 0.8) * mess if self.chance(0.5) else 0
        picture += cover * (filling - (1 - showing) * picture)
        if self.chance(0.15):
            # A halo of the object's own colour, which is not part of it.
            fading = np.exp(-np.maximum(seen, 0) / rng.uniform(0.1, 0.5)) * (1 - cover)
            picture += contrast * fading * (1 + 0.5 * uneven) * (rng.uniform(0.2, 0.6) * mess)
        if self.chance(0.2):
            rim = np.exp(-(((edge - rng.normal(0, 0.03)) / (blur + rng.uniform(0, 0.08))) ** 2))
            picture += self.colour(rng.normal(0, 0.7)) * rim * (1 + 0.4 * uneven)
        return self.photographed(picture, contrast), true < 0, (others < 0) & (true > 0)

    def background(self, contrast: np.ndarray) -> np.ndarray:
        rng, mess, stock = self.rng, self.mess, self.stock
        picture = self.colour(rng.normal(0, 0.22) * mess) * self.noise(2, 8)
        layered = None
        if self.chance(0.35):
            layered = rotation(rng, self.ndim) if self.chance(0.5) else np.eye(self.ndim)
            layered[rng.integers(self.ndim)] *= rng.uniform(0.15, 0.5)
        picture += self.colour(log_uniform(rng, 0.03, 0.55) * mess) * self.texture(layered)
        if self.chance(0.65 if self.ndim == 2 else 0.9):
            for _ in range(rng.integers(1, 4)):
                source = stock.rough if self.chance(0.4) else stock.smooth
                level = self.noise(0.5, 5, source, layered) + rng.uniform(0, 1.2)
                if self.chance(0.4):
                    level = np.abs(level) - rng.uniform(0.05, 0.45)
                alike = self.chance(0.3)
                tone = contrast * rng.uniform(0.5, 1.1) if alike else self.colour(rng.normal(0, 1))
                cover = soft(level, log_uniform(rng, 0.05, 0.4))
                picture += cover * (tone * mess**0.5 - rng.random() * picture)
        if stock.photographs and self.chance(0.2):
            source = stock.photographs[rng.integers(len(stock.photographs))]
            picture += self.colour(rng.normal(0, 0.45) * mess) * self.noise(0.08, 0.5, source)
        if self.chance(0.25):
            # The object lies in an organ or a field of view, which may have a wall.
            radius = log_uniform(rng, 1.4, 6)
            centre = rotation(rng, self.ndim)[0] * (radius - 0.9) * rng.random() ** 0.5
            wall = (np.sqrt(sum(at**2 for at in self.places(centre))) - radius).astype(np.float32)
            width = max(log_uniform(rng, 0.02, 0.2), self.pixel / 2)
            picture += soft(-wall, width) * (self.colour(rng.normal(0, 1.8)) - picture)
            if self.chance(0.6):
                band = soft(np.abs(wall - 0.2) - rng.uniform(0.04, 0.2), width)
                picture += self.colour(rng.normal(0, 2)) * band
        return picture

    def tissues(self, contrast: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """Folded layers of three tissues. The middle one is like the object, and may touch it."""
        rng = self.rng
        flattened = rotation(rng, self.ndim) * rng.uniform(0.5, 1.2, (self.ndim, 1))
        folds = self.noise(1, 3, None, flattened) + rng.uniform(0, 0.3) * self.noise(0.4, 1)
        folds += rng.normal(0, 0.3)
        # Next to the object the middle layer thins out, so that most of its edge shows.
        near = np.exp(-((np.maximum(distance, 0) / rng.uniform(0.06, 0.3)) ** 2))
        parting = near * np.clip(rng.uniform(0.5, 1.3) + 0.5 * self.noise(1, 2), 0, 1.3)
        half, width = rng.uniform(0.3, 0.9), rng.uniform(0.1, 0.35)
        folds += parting * (half + width) * np.tanh(6 * folds)
        above = rng.uniform(0.5, 1.6) * (1 if self.chance(0.75) else -1)
        beyond = contrast * above + self.colour(rng.normal(0, 0.15))
        middle = contrast * rng.normal(1, 0.1)
        return middle * soft(-half - folds, width) + beyond * soft(half - folds, width)

    def places(self, centre: np.ndarray) -> tuple[np.ndarray, ...]:
        axes = zip(self.origin - centre, self.step, self.shape, strict=True)
        return np.ix_(*(first + step * np.arange(size) for first, step, size in axes))

    def neighbours(self, family: str, shape: Shape, matrix: np.ndarray) -> tuple[np.ndarray, ...]:
        """The distance to objects of the same kind, some touching, and their strength."""
        rng = self.rng
        nearest, shades = np.ones(self.shape, np.float32), np.ones(self.shape, np.float32)
        if not self.chance(0.6 if family == "oval" else 0.4 / self.ndim):
            return nearest, shades
        rim, kin = shape.points @ matrix.T, self.stock.shapes[family]
        reach = (self.step * self.shape).max()
        variety = rng.uniform(0.05, 0.5)
        touching = rng.integers(0, 4)
        for index in range(touching + rng.integers(0, 3 + min(int(1.5 * reach), 14))):
            other = kin[rng.integers(len(kin))]
            turned = rotation(rng, self.ndim) @ matrix * rng.uniform(0.65, 1.25)
            way = rotation(rng, self.ndim)[0]
            contact = (rim @ way).max() - (other.points @ turned.T @ way).min()
            gap = rng.uniform(-0.3, 0.15) if index < touching else rng.uniform(0.05, 0.6 * reach)
            distance = self.distance(other, turned, way * (contact + gap * shape.depth))
            shades[distance < nearest] = np.exp(rng.normal(0, variety))
            nearest = np.minimum(nearest, distance)
        return nearest, shades

    def filling(self, contrast: np.ndarray, depth: np.ndarray, shades: np.ndarray) -> np.ndarray:
        """The objects' own colours, where `depth` goes from 0 at the edge to 1 in the middle."""
        rng, mess = self.rng, self.mess
        strength = shades * np.exp(rng.uniform(0, 0.4) * mess * self.noise(1, 3))
        if self.chance(0.45) and mess > 0.1:
            dome = rng.uniform(-0.5, 2.5)
            strength *= (1 + dome * np.tanh(depth * rng.uniform(1, 3))) / (1 + 0.4 * dome)
        if self.chance(0.12) and mess > 0.1:
            strength *= rng.uniform(0.1, 0.5)
        filling = contrast * strength
        filling += (
            self.colour(log_uniform(rng, 0.04, 0.55) * mess * rng.choice([-1, 1])) * self.texture()
        )
        for _ in range(rng.integers(1, 3) if self.chance(0.5) and mess > 0.1 else 0):
            level = (
                self.noise(0.4, 2, self.stock.rough)
                + rng.uniform(0.5, 2)
                - rng.uniform(0.5, 3) * depth
            )
            tone = contrast * rng.uniform(-1, 1.5) + self.colour(rng.normal(0, 0.4))
            filling += tone * soft(level, log_uniform(rng, 0.08, 0.8)) * np.minimum(5 * depth, 1)
        return filling

    def photographed(self, picture: np.ndarray, contrast: np.ndarray) -> np.ndarray:
        rng, mess = self.rng, self.mess
        if self.chance(0.1):
            # A shadow, or the opposite, falls from the object along one axis.
            places = self.places(rng.normal(0, 0.3, self.ndim))
            along, *across = (places[axis] for axis in rng.permutation(self.ndim))
            beam = soft(np.sqrt(sum(at**2 for at in across)) - rng.uniform(0.3, 1), 0.2)
            beam = (beam * soft(along * rng.choice([-1, 1]) + 0.4, 0.3)).astype(np.float32)
            picture += (
                beam * rng.uniform(0.4, 1) * (contrast * rng.choice([1, 1, -1]) - picture) * mess
            )
        if self.chance(0.12):
            hairs = np.exp(-((self.noise(2, 5) / (self.pixel * rng.uniform(0.5, 1.5))) ** 2))
            picture += self.colour(rng.normal(0, 1.2) * mess) * hairs
        if self.chance(0.3):
            floor = picture.min() - rng.uniform(0, 1)
            speckle = self.noise(0.03, 0.2, None, np.diag(rng.uniform(0.4, 1, self.ndim)))
            picture += (picture - floor) * speckle * (rng.uniform(0.03, 0.2) * mess)
        if self.chance(0.3):
            bend = rng.normal(0, 0.4)
            picture = np.exp(np.clip(bend * picture, -2, 2)) / (bend + 1e-6)
        grain = rng.standard_normal(picture.shape[self.chance(0.5) :], np.float32)
        picture += grain * log_uniform(rng, 0.01, 0.3)
        if self.chance(0.4):
            picture = ndimage.gaussian_filter(picture, (0, *rng.uniform(0.3, 0.9, self.ndim)))
        if self.chance(0.08):
            picture = picture.clip(
                *np.quantile(picture, [rng.uniform(0, 0.3), rng.uniform(0.85, 1)])
            )
        return picture
