"""Whether the image around a seed is plain: one even phase on another, as in a silhouette."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from core.contours.contrast import ContrastModel, contrast_between, quartiles
from core.contours.thumbnail import Thumbnail, blurred
from core.imaging.resampling import SamplingGrid

_DISTINCT = 4.0  # standard deviations from the pure phase
_MAX_IMPURITY = 0.04
_MAX_SPREAD = 0.2
_MAX_EDGE_WIDTH = 1.5  # cells of doubtful phase for each cell of outline
_BLUR, _NOISE_LEFT = 0.7, 0.42  # in cells, and the share of the noise that it leaves


@dataclass(frozen=True, eq=False)
class Phases:
    grid: SamplingGrid
    contrast: ContrastModel
    likeness: np.ndarray  # by cell: 1 for the object's colour, and 0 for the background's

    @cached_property
    def mask(self) -> np.ndarray:
        return self.likeness > 0.5

    @cached_property
    def impurity(self) -> float:
        """The cells of doubtful phase that are not on an edge, against those of the rarer phase."""
        on_edge = ndimage.maximum_filter(self.mask, 5) & ~ndimage.minimum_filter(self.mask, 5)
        count = int(self.mask.sum())
        rarer = max(min(count, self.mask.size - count), 1)
        return int(np.count_nonzero(self._doubtful & ~on_edge)) / rarer

    @property
    def is_plain(self) -> bool:
        """Thin parts are all edge, and raise the spread. Then the rest must be very pure."""
        spread, impurity = self.contrast.spread / _MAX_SPREAD, self.impurity / _MAX_IMPURITY
        return (spread < 1 and impurity < 1) or (spread < 1.5 and impurity < 0.1)

    @property
    def is_sharp(self) -> bool:
        faces = sum(np.count_nonzero(np.diff(self.mask, axis=a)) for a in range(self.mask.ndim))
        return bool(np.count_nonzero(self._doubtful) < _MAX_EDGE_WIDTH * faces)

    @cached_property
    def _doubtful(self) -> np.ndarray:
        return abs(self.likeness - 0.5) < 0.22


def split_phases(
    small: Thumbnail, pure: np.ndarray, mixed: np.ndarray, is_object: bool, polarity: int
) -> Phases | None:
    """The cells of `pure` are all object, or all background. Some of `mixed` may be the other."""
    rows = small.values.reshape(-1, small.values.shape[-1])
    every = len(rows) // 1500 + 1
    steps = abs(rows[1::every] - rows[:-1:every])
    steps = np.sort(steps[np.isfinite(steps).all(axis=1)], axis=0)
    if not len(steps):
        return None
    noise, smooth = 1.05 * steps[len(steps) // 2], blurred(small.values, _BLUR)
    usable = np.isfinite(smooth).all(axis=-1)
    pure, mixed = pure & usable, mixed & usable
    if not (pure.any() and mixed.any()):
        return None
    reference, mixture = _some(smooth[pure]), _some(smooth[mixed])
    low, level, high = quartiles(reference)
    floor = np.maximum(_NOISE_LEFT * noise, 0.003 * np.ptp(mixture, axis=0))
    scale = np.maximum((high - low) / 1.35, floor) + 1e-150
    heading = _heading((mixture - level) / scale, -polarity if is_object else polarity)
    direction = heading / scale
    along = np.where(usable, (smooth - level) @ direction, 0)
    # A cell on an edge's ramp stands for the plateau, or the ridge, that the ramp leads to.
    peaks = _some(ndimage.maximum_filter(along, 5)[mixed & (along > _DISTINCT)])
    if np.count_nonzero(along[mixed] > _DISTINCT) <= (0.2 if is_object else 0.02) * mixed.sum():
        return None
    along, direction = _some(along[mixed]), direction * (1 if heading @ scale >= 0 else -1)
    splits = []
    # The least distinct phase comes first, so that air beyond the tissue does not count.
    for gap in quartiles(peaks)[[0] if is_object else [0, 2]]:
        second = mixture[(along > gap / 2) & (along < 2 * gap)] @ direction
        if not len(second):
            continue
        own, other = quartiles(second), quartiles(reference @ direction)
        own, other = (other, own) if is_object else (own, other)
        if contrast := contrast_between(direction, own, other):
            limit = 1 + 2 * float(np.linalg.norm(noise * contrast.weights))
            samples = (reference, mixture) if is_object else (mixture, reference)
            contrast = replace(contrast, limit=limit).with_ceiling(*samples)
            splits.append(Phases(small.grid, contrast, np.nan_to_num(contrast.likeness(smooth))))
            if splits[-1].is_plain:
                return splits[-1]
    return splits[0] if splits else None


def _heading(scores: np.ndarray, sign: int) -> np.ndarray:
    """The unit vector towards most of what is distinct, among standard scores (cell, channel).

    A `sign` other than 0 admits only what is brighter, or darker.
    """
    distances = np.sqrt((scores**2).sum(axis=1))
    distinct = (distances > _DISTINCT + (scores.shape[1] - 1) / 2) & (
        sign * scores.sum(axis=1) >= 0
    )
    heading = (scores[distinct] / distances[distinct, None]).sum(axis=0)
    return heading / (np.linalg.norm(heading) or 1)


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // 2001 + 1]
