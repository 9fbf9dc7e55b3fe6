"""How the two sides of an outline differ, from samples of each."""

from dataclasses import dataclass

import numpy as np

_FAINTEST = 0.08  # of the range nearby. Below it, the two sides count as alike.


@dataclass(frozen=True, eq=False)
class Sides:
    """`pixels @ weights − middle` is the tone: high is bright, and the two sides are 1 apart."""

    weights: np.ndarray
    middle: float
    polarity: int  # 1 for a bright object, −1 for a dark one, and 0 if the sides are alike
    rim: int = 0  # likewise for the rim of an object that is alike inside and out


def tell_apart(
    inside: np.ndarray, outside: np.ndarray, spread: float, least_share: float = 0.2
) -> Sides:
    """Fisher's direction between the two sides, which for a grey image is the grey itself.

    The samples have a last axis of channels. Those of the inside may hold some outside too.
    If less than `least_share` of them differ, that is the object's rim, and the sides are alike.
    """
    inside, outside = _known(inside), _known(outside)
    channels = inside.shape[1]
    grey = np.full(channels, 1 / (channels * spread))
    if min(len(inside), len(outside)) < 4:
        return Sides(grey, 0.0, 0)
    ground = outside.mean(axis=0)
    alike = Sides(grey, float(ground @ grey), 0)
    chosen, figure = inside, inside.mean(axis=0)
    scatter = np.atleast_2d(np.cov(outside.T, bias=True))
    scatter += np.eye(channels) * (0.02 * np.trace(scatter) + (0.01 * spread) ** 2)
    for _ in range(3):
        own = np.atleast_2d(np.cov(chosen.T, bias=True))
        weights = np.linalg.solve(scatter + own, figure - ground)
        gap = (figure - ground) @ weights
        if not gap > 1e-6:
            return alike
        weights /= gap
        # A box holds background too, which must not dilute the object's colour.
        chosen = inside[(inside - ground) @ weights >= 0.5]
        figure = chosen.mean(axis=0)
    if np.linalg.norm(figure - ground) < _FAINTEST * spread:
        return alike
    polarity = 1 if (figure - ground).sum() >= 0 else -1
    weights *= polarity / ((figure - ground) @ weights)
    is_filled = len(chosen) >= least_share * len(inside)
    middle = float((ground + figure) @ weights / 2)
    return Sides(weights, middle, polarity) if is_filled else Sides(weights, middle, 0, polarity)


def _known(pixels: np.ndarray) -> np.ndarray:
    pixels = pixels.reshape(-1, pixels.shape[-1]).astype(float)
    return pixels[np.isfinite(pixels).all(axis=1)]
