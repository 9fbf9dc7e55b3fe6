"""What the network is shown: the view's colours, made independent of the image, and the gesture."""

from dataclasses import dataclass

import numpy as np

from core.contours.auto.grids import distance_to

VIEW_CELLS = {2: 64, 3: 32}
BOX_MARGIN = 1 / 6  # of the box's size, on each side
CHANNELS = 10
_BINS = 32


@dataclass(eq=False)
class Hints:
    """What is known of each cell of a view."""

    valid: np.ndarray  # it shows the image
    inside: np.ndarray  # it is marked as object
    outside: np.ndarray  # it is marked as something else
    bound: np.ndarray | None = None  # it lies in the shape drawn around the object
    draft: np.ndarray | None = None  # its probability in an earlier outline


def network_input(colours: np.ndarray, hints: Hints) -> np.ndarray:
    """The maps for a view of shape (cells..., channels), stacked on a last axis."""
    shape = hints.valid.shape
    maps = np.zeros((CHANNELS, *shape), np.float32)
    reach = shape[0] / 16
    for index, marks in enumerate((hints.inside, hints.outside)):
        if marks.any():
            maps[index] = 2 * np.exp(-distance_to(marks) / reach)
    if hints.bound is not None:
        maps[2] = np.where(hints.bound, 1, -1)
    if hints.draft is not None:
        maps[3] = (2 * hints.draft - 1) * hints.valid
    maps[4] = ~hints.valid
    inner, outer = _first_guess(hints, maps[0] / 2, maps[1] / 2)
    valid = hints.valid.ravel()
    rows = colours.reshape(len(valid), -1)
    maps[5:] = (_colour_maps(rows, valid, inner.ravel(), outer.ravel()) * valid).reshape(-1, *shape)
    return np.moveaxis(maps, 0, -1)


def telling_direction(covariance: np.ndarray, difference: np.ndarray) -> np.ndarray:
    """Fisher's direction in colour space, held back from directions in which little varies."""
    ridge = 0.03 * np.trace(covariance) / len(covariance) + 1e-9
    return np.linalg.solve(covariance + ridge * np.eye(len(covariance)), difference)


def _first_guess(
    hints: Hints, near_inside: np.ndarray, near_outside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights that sum to one over what is probably object, and over what is probably not."""
    if hints.draft is not None:
        inner, outer = hints.draft + near_inside**2, 1 - hints.draft + near_outside**2
    elif hints.bound is not None:
        axes = np.ix_(*(np.linspace(-1, 1, size, dtype=np.float32) for size in hints.valid.shape))
        radius = sum(at**2 for at in axes)
        inner = hints.bound * np.exp(-6 * radius)
        outer = np.where(hints.bound, (radius > 0.6) * np.float32(0.5), np.float32(1))
    else:
        inner, outer = near_inside**2, 1 - near_inside
    inner, outer = ((weights + np.float32(1e-6)) * hints.valid for weights in (inner, outer))
    return inner / max(inner.sum(), 1e-9), outer / max(outer.sum(), 1e-9)


def _colour_maps(
    rows: np.ndarray, valid: np.ndarray, inner: np.ndarray, outer: np.ndarray
) -> np.ndarray:
    """The colour that best tells object from background, three ways, and two of what is left."""
    maps = np.zeros((5, len(rows)), np.float32)
    even = valid / np.float32(max(valid.sum(), 1))
    colours = np.ascontiguousarray(rows.T)
    colours = colours - (colours @ even)[:, None]
    spreads = np.sqrt(colours**2 @ even)
    colours /= np.maximum(spreads, 1e-4 * spreads.max() + 1e-12)[:, None]
    covariance = (colours * even) @ colours.T
    direction = telling_direction(covariance, colours @ (inner - outer))
    direction /= np.sqrt(direction @ covariance @ direction) + 1e-12
    tone = direction.astype(np.float32) @ colours
    maps[0] = 1.5 * np.arcsinh(tone / 1.5)
    # A dim object keeps its contrast here, however bright its neighbours are.
    level = tone @ inner
    scale = np.sqrt((tone - level) ** 2 @ inner) + 0.5 * (np.abs(tone - level) @ outer)
    maps[1] = 2 * np.tanh((tone - level) / (1.5 * scale + 1e-3)) + 1
    maps[2] = _histogram_ratio(maps[0], inner, outer)
    if len(colours) > 1:
        shared = covariance @ direction
        axes = np.linalg.eigh(covariance - np.outer(shared, shared))[1][:, :-3:-1]
        rest = axes.T.astype(np.float32) @ (colours - np.outer(shared.astype(np.float32), tone))
        rest *= np.where(rest**2 * rest @ even < 0, np.float32(-1), np.float32(1))[:, None]
        maps[3:] = np.arcsinh(rest)
    return maps


def _histogram_ratio(tone: np.ndarray, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    place = np.clip((tone + 3) * (_BINS / 6), 0, _BINS - 1)
    bins = (place + 0.5).astype(np.intp)
    first, second = (
        np.convolve(np.bincount(bins, weights, _BINS), [0.25, 0.5, 0.25], "same") + 2e-3
        for weights in (inner, outer)
    )
    return (0.5 * np.log(first / second))[bins]
