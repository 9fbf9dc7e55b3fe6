"""What the network is shown: the view's colours, made independent of the image, and the gesture."""

from dataclasses import dataclass

import numpy as np

from core.imaging.distances import distance_to
from core.imaging.fisher import fisher_direction
from core.networks.unet import AUTO

VIEW_CELLS = {2: 64, 3: 32}
BOX_MARGIN = 1 / 6  # of the box's size, on each side
_BINS = 32


@dataclass(eq=False)
class PromptMaps:
    """What is known of each cell of a view."""

    valid: np.ndarray  # it shows the image
    inside: np.ndarray  # it is marked as object
    outside: np.ndarray  # it is marked as something else
    bound: np.ndarray | None = None  # it lies in the shape drawn around the object
    previous_mask: np.ndarray | None = None  # its probability in an earlier outline
    is_rough: bool = False  # the shape may be loose, clip the object, or lie within it
    taken: np.ndarray | None = None  # the share of it that other objects have; read in 3D only


def network_input(colours: np.ndarray, prompts: PromptMaps) -> np.ndarray:
    """The maps for a view of shape (cells..., channels), stacked on a last axis."""
    shape = prompts.valid.shape
    maps = np.zeros((AUTO[2].inputs, *shape), np.float32)
    reach = shape[0] / 16
    for index, marks in enumerate((prompts.inside, prompts.outside)):
        if marks.any():
            maps[index] = 2 * np.exp(-distance_to(marks) / reach)
    if prompts.bound is not None:
        maps[2] = np.where(prompts.bound, 1, -1) * (0.4 if prompts.is_rough else 1)
    if prompts.previous_mask is not None:
        maps[3] = (2 * prompts.previous_mask - 1) * prompts.valid
    maps[4] = ~prompts.valid
    inner, outer = _first_guess(prompts, maps[0] / 2, maps[1] / 2)
    valid = prompts.valid.ravel()
    rows = colours.reshape(len(valid), -1)
    maps[5:] = (_colour_maps(rows, valid, inner.ravel(), outer.ravel()) * valid).reshape(-1, *shape)
    return np.moveaxis(maps, 0, -1)


def colour_direction(covariance: np.ndarray, difference: np.ndarray) -> np.ndarray:
    ridge = 0.03 * np.trace(covariance) / len(covariance) + 1e-9
    return fisher_direction(covariance, difference, ridge)


def _first_guess(
    prompts: PromptMaps, near_inside: np.ndarray, near_outside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights that sum to one over what is probably object, and over what is probably not."""
    if prompts.previous_mask is not None:
        inner, outer = (
            prompts.previous_mask + near_inside**2,
            1 - prompts.previous_mask + near_outside**2,
        )
    elif prompts.bound is not None:
        axes = np.ix_(*(np.linspace(-1, 1, size, dtype=np.float32) for size in prompts.valid.shape))
        radius = sum(at**2 for at in axes)
        inner = prompts.bound * np.exp(-6 * radius)
        outer = np.where(prompts.bound, (radius > 0.6) * np.float32(0.5), np.float32(1))
    else:
        inner, outer = near_inside**2, 1 - near_inside
    inner, outer = ((weights + np.float32(1e-6)) * prompts.valid for weights in (inner, outer))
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
    direction = colour_direction(covariance, colours @ (inner - outer))
    direction /= np.sqrt(direction @ covariance @ direction) + 1e-12
    intensity = direction.astype(np.float32) @ colours
    maps[0] = 1.5 * np.arcsinh(intensity / 1.5)
    # A dim object keeps its contrast here, however bright its neighbours are.
    level = intensity @ inner
    scale = np.sqrt((intensity - level) ** 2 @ inner) + 0.5 * (np.abs(intensity - level) @ outer)
    maps[1] = 2 * np.tanh((intensity - level) / (1.5 * scale + 1e-3)) + 1
    maps[2] = _histogram_ratio(maps[0], inner, outer)
    if len(colours) > 1:
        shared = covariance @ direction
        axes = np.linalg.eigh(covariance - np.outer(shared, shared))[1][:, :-3:-1]
        rest = axes.T.astype(np.float32) @ (
            colours - np.outer(shared.astype(np.float32), intensity)
        )
        rest *= np.where(rest**2 * rest @ even < 0, np.float32(-1), np.float32(1))[:, None]
        maps[3:] = np.arcsinh(rest)
    return maps


def _histogram_ratio(intensity: np.ndarray, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    place = np.clip((intensity + 3) * (_BINS / 6), 0, _BINS - 1)
    bins = (place + 0.5).astype(np.intp)
    first, second = (
        np.convolve(np.bincount(bins, weights, _BINS), [0.25, 0.5, 0.25], "same") + 2e-3
        for weights in (inner, outer)
    )
    return (0.5 * np.log(first / second))[bins]
