"""How the two sides of an outline differ, from samples of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.imaging.filters import block_means
from core.imaging.fisher import fisher_direction

_MIN_CONTRAST = 0.08  # of the range nearby. Below it, the two sides count as alike.


@dataclass(frozen=True, eq=False)
class ContrastModel:
    """`pixels @ weights − middle` is the projected intensity, on which the sides are 1 apart."""

    weights: np.ndarray
    middle: float
    polarity: int  # 1 for a bright object, −1 for a dark one, and 0 if the sides are alike
    rim: int = 0  # likewise for the rim of an object that is alike inside and out

    def project(self, pixels: np.ndarray, factors: Sequence[int]) -> np.ndarray:
        """The projected intensity of blocks of pixels, whose last axis is the channel."""
        if len(self.weights) == 1:
            gain = self.weights[0]
            return block_means(pixels[..., 0], factors, self.middle / gain, 1 / gain)
        weights = self.weights.astype(np.float32)
        return block_means(pixels, factors) @ weights - np.float32(self.middle)


def fit_contrast(
    inside: np.ndarray, outside: np.ndarray, spread: float, min_share: float = 0.2
) -> ContrastModel:
    """Fisher's direction between the two sides, which for a grey image is the grey itself.

    The samples have a last axis of channels. Those of the inside may hold some outside too.
    If less than `min_share` of them differ, that is the object's rim, and the sides are alike.
    """
    inside, outside = _known(inside), _known(outside)
    channels = inside.shape[1]
    grey = np.full(channels, 1 / (channels * spread))
    if min(len(inside), len(outside)) < 4:
        return ContrastModel(grey, 0.0, 0)
    background = outside.mean(axis=0)
    alike = ContrastModel(grey, float(background @ grey), 0)
    chosen, foreground = inside, inside.mean(axis=0)
    scatter = np.atleast_2d(np.cov(outside.T, bias=True))
    ridge = 0.02 * np.trace(scatter) + (0.01 * spread) ** 2
    for _ in range(3):
        own = np.atleast_2d(np.cov(chosen.T, bias=True))
        weights = fisher_direction(scatter + own, foreground - background, ridge)
        gap = (foreground - background) @ weights
        if not gap > 1e-6:
            return alike
        weights /= gap
        # A box holds background too, which must not dilute the object's colour.
        chosen = inside[(inside - background) @ weights >= 0.5]
        foreground = chosen.mean(axis=0)
    if np.linalg.norm(foreground - background) < _MIN_CONTRAST * spread:
        return alike
    polarity = 1 if (foreground - background).sum() >= 0 else -1
    weights *= polarity / ((foreground - background) @ weights)
    is_filled = len(chosen) >= min_share * len(inside)
    middle = float((background + foreground) @ weights / 2)
    return (
        ContrastModel(weights, middle, polarity)
        if is_filled
        else ContrastModel(weights, middle, 0, polarity)
    )


def _known(pixels: np.ndarray) -> np.ndarray:
    pixels = pixels.reshape(-1, pixels.shape[-1]).astype(float)
    return pixels[np.isfinite(pixels).all(axis=1)]
