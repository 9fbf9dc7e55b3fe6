"""How an object differs from its background: in which channels, by how much, and which way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.imaging.filters import block_means
from core.imaging.fisher import fisher_direction

_THIRD = 4.0  # contrasts from the background, beyond which a value is of neither side


@dataclass(frozen=True, eq=False)
class ContrastModel:
    """`pixels @ weights − middle` is the projected intensity: ½ on the bright side, −½ opposite."""

    weights: np.ndarray
    middle: float
    polarity: int  # 1 for a bright object, −1 for a dark one, and 0 if it may be either
    spread: float = 0.0  # of the projected intensity within the two sides
    limit: float = np.inf  # of the projected intensity, so that air or a hot pixel is no louder
    ceiling: float = np.inf  # what lies this far beyond the object's side is a third thing
    rim: int = 0  # the polarity of a thin line, around an object that is alike inside and out

    @property
    def size(self) -> float:
        """The difference between the two sides, in the image's own values."""
        return float(1 / abs(self.weights).sum())

    def project(self, pixels: np.ndarray, factors: Sequence[int]) -> np.ndarray:
        """The projected intensity of blocks of pixels, whose last axis is the channel."""
        pixels, factors = _thinned(pixels, factors)
        working = np.result_type(pixels.dtype, np.float32)
        weights = self.weights.astype(working)
        values = pixels[..., 0] * weights[0] if len(weights) == 1 else pixels @ weights
        values -= working.type(self.middle)
        if self.ceiling < np.inf:
            values[values * self.polarity > self.ceiling] = -self.polarity / 2
        values.clip(-self.limit, self.limit, out=values)
        if max(factors, default=1) == 1 and self.limit < np.inf:
            return values.astype(np.float32, copy=False)
        return block_means(values, factors)

    def likeness(self, values: np.ndarray) -> np.ndarray:
        """1 for the object's colour and 0 for the background's."""
        towards = (values @ self.weights - self.middle) * self.polarity
        return np.where(towards > self.ceiling, 0, towards + 0.5)

    def with_ceiling(self, inside: np.ndarray, outside: np.ndarray) -> "ContrastModel":
        """Air beside a dark lesion is darker still, and yet no part of it."""
        own, other = (
            np.count_nonzero(self.likeness(part) > _THIRD) / max(len(part), 1)
            for part in (inside, outside)
        )
        return replace(self, ceiling=_THIRD - 0.5) if other > 0.02 + 3 * own else self

    def in_image_values(self, projected: np.ndarray) -> np.ndarray:
        return (projected + self.middle) * self.size


def _thinned(pixels: np.ndarray, factors: Sequence[int]) -> tuple[np.ndarray, list[int]]:
    """Enough of each large block's pixels to judge it by: 16 in 2D, and 8 in 3D."""
    taps, index, blocks = 4 if len(factors) == 2 else 2, [], []
    for size, factor in zip(pixels.shape, factors, strict=False):
        stride = factor // taps if factor % taps == 0 else 1
        index.append(slice(min(stride // 2, (size - 1) % factor), None, stride))
        blocks.append(factor // stride)
    return pixels[tuple(index)], blocks


def fit_contrast(
    inside: np.ndarray, outside: np.ndarray, polarity: int = 0
) -> ContrastModel | None:
    """From samples (count, channel) of each side, along Fisher's direction between them.

    A `polarity` other than 0 is taken as known. None if the samples show no difference.
    """
    inside, outside = known_rows(inside), known_rows(outside)
    if not (len(inside) and len(outside)):
        return None
    direction = np.ones(1)
    if inside.shape[1] > 1:
        means = inside.mean(axis=0), outside.mean(axis=0)
        centred = inside - means[0], outside - means[1]
        scatter = sum(part.T @ part / len(part) for part in centred)
        difference = means[0] - means[1]
        # Each channel in units of its own scatter, so that a loud one does not set the ridge.
        units = np.sqrt(np.diag(scatter) + 1e-4 * difference**2)
        units[units <= 1e-12 * abs(means[0])] = np.inf  # it is constant, but for rounding
        direction = fisher_direction(scatter / np.outer(units, units), difference / units, 0.03)
        direction *= (1 if difference.sum() >= 0 else -1) / units
    own, others = quartiles(inside @ direction), outside @ direction
    level = quartiles(others)[1]
    ordinary = abs(others - level) <= _THIRD * (abs(own[1] - level) + own[2] - own[0])
    contrast = contrast_between(direction, own, quartiles(others[ordinary]), polarity)
    return contrast and contrast.with_ceiling(inside, outside)


def contrast_between(
    direction: np.ndarray, own: np.ndarray, other: np.ndarray, polarity: int = 0
) -> ContrastModel | None:
    """From the quartiles of each side along a direction."""
    gap = abs(own.mean() - other.mean())
    if not gap > 1e-12 * abs(own[1]):
        return None
    middle = (own.mean() + other.mean()) / 2
    spread = (own[2] - own[0] + other[2] - other[0]) / 2.7 / gap
    polarity = polarity or (1 if own.mean() > other.mean() else -1)
    return ContrastModel(direction / gap, middle / gap, polarity, spread, 1 + 2 * spread)


def quartiles(values: np.ndarray) -> np.ndarray:
    count = len(values)
    return np.sort(values, axis=0)[[count // 4, count // 2, 3 * count // 4]]


def known_rows(pixels: np.ndarray) -> np.ndarray:
    pixels = pixels.reshape(-1, pixels.shape[-1])
    return pixels if np.isfinite(pixels.sum()) else pixels[np.isfinite(pixels).all(axis=1)]
