"""What the 3D network is shown: the view's intensities, the outlined slices and the gestures."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from core.imaging.distances import distance_to
from core.networks.prompt_maps import PromptMaps, colour_direction
from core.networks.unet import AUTO

_BINS = 32
_LEVELS = np.linspace(-4, 4, 801)
_QUANTILES = np.array([0.03, 0.25, 0.5, 0.75, 0.97])
_FAR = 12.0  # cells; what an empty or a full slice counts as from the outline


class SliceInView:
    """An outlined slice as it crosses a view. Lengths are in cells."""

    def __init__(self, axis: int, position: float, thickness: float, share: np.ndarray) -> None:
        self.axis, self.position, self.thickness, self.share = axis, position, thickness, share
        inside = share > 0.5
        if inside.all() or not inside.any():
            self.distance = np.full(share.shape, -_FAR if inside.any() else _FAR / 2, np.float32)
        else:
            edt = ndimage.distance_transform_edt
            self.distance = (edt(~inside) - edt(inside)).astype(np.float32).clip(-_FAR, _FAR)

    def weight(self, count: int) -> np.ndarray:
        """How much of each layer of cells it decides, shaped to broadcast."""
        return slice_weight(self.axis, self.position, self.thickness, count)


def slice_weight(axis: int, position: float, thickness: float, count: int) -> np.ndarray:
    gaps = np.abs(np.arange(count, dtype=np.float32) - np.float32(position))
    return _along(axis, np.maximum(1 - gaps / np.float32(max(thickness, 1)), 0))


def volume_input(
    colours: np.ndarray, prompts: PromptMaps, slices: Sequence[SliceInView]
) -> np.ndarray:
    """The maps for a view of shape (z, y, x, channels), stacked on a last axis.

    `prompts.bound` is +1 in a box, -1 outside it, and 0 where the box says nothing.
    """
    valid = prompts.valid
    maps = np.zeros((AUTO[3].inputs, *valid.shape), np.float32)
    for index, marks in enumerate((prompts.inside, prompts.outside)):
        if marks.any():
            maps[index] = 2 * np.exp(-distance_to(marks) / 2)
    if prompts.bound is not None:
        maps[2] = prompts.bound
    if prompts.previous_mask is not None:
        maps[3] = 2 * prompts.previous_mask - 1
    if slices:
        maps[5:8] = _slice_maps(slices, valid.shape)
    if valid.any():
        inner, outer = ((weights * valid).ravel() for weights in _samples(maps, prompts))
        rows, flat = colours.reshape(valid.size, -1), maps.reshape(AUTO[3].inputs, -1)
        flat[8:12] = _intensity_maps(rows, valid.ravel(), inner / inner.sum(), outer / outer.sum())
    if prompts.taken is not None:
        maps[12] = 2 * prompts.taken
    maps *= valid
    maps[4] = ~valid
    return np.moveaxis(maps, 0, -1)


def _slice_maps(slices: Sequence[SliceInView], shape: tuple[int, ...]) -> list[np.ndarray]:
    """The known cells, the shape that the outlines alone suggest, and how near the nearest is."""
    known, cover, blend, total = np.zeros((4, *shape), np.float32)
    nearest = np.full(shape, np.inf, np.float32)
    for axis, count in enumerate(shape):
        stack = sorted((s for s in slices if s.axis == axis), key=lambda s: s.position)
        if not stack:
            continue
        positions, cells = np.array([s.position for s in stack]), np.arange(count)
        weights = np.stack([s.weight(count).ravel() for s in stack], axis=1)
        known += _mix(axis, weights, [2 * s.share - 1 for s in stack])
        cover += _along(axis, weights.sum(axis=1))
        between = np.stack([np.interp(cells, positions, row) for row in np.eye(len(stack))], 1)
        gaps = _along(axis, np.abs(cells[:, None] - positions).min(axis=1))
        trust = 1 / (gaps + 0.5) ** 2
        blend += trust * _mix(axis, between, [s.distance for s in stack])
        total += trust
        np.minimum(nearest, gaps, out=nearest)
    return [
        2 * known / np.maximum(cover, 1),
        -1.5 * np.tanh(blend / total / 4),
        2 * np.exp(-nearest / 6),
    ]


def _mix(axis: int, weights: np.ndarray, planes: list[np.ndarray]) -> np.ndarray:
    return np.moveaxis(np.tensordot(weights.astype(np.float32), np.stack(planes), 1), 0, axis)


def _along(axis: int, values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32).reshape([-1 if other == axis else 1 for other in range(3)])


def _samples(maps: np.ndarray, prompts: PromptMaps) -> tuple[np.ndarray, np.ndarray]:
    """Weights over what is probably object, and over what is probably not."""
    inner = (maps[0] / 2) ** 3 + np.maximum(maps[5], 0)
    outer = (maps[1] / 2) ** 3 + np.maximum(-maps[5], 0)
    if prompts.previous_mask is not None:
        inner, outer = (
            inner + 0.3 * prompts.previous_mask**2,
            outer + 0.3 * (1 - prompts.previous_mask) ** 2,
        )
    elif prompts.bound is not None:
        core = np.maximum(maps[2], 0)
        for axis, count in enumerate(core.shape):
            core = core * _along(axis, np.exp(-4 * np.linspace(-1, 1, count) ** 2))
        inner, outer = inner + 0.1 * core, outer + 0.1 * np.maximum(-maps[2], 0)
    return inner + np.float32(1e-7), outer + np.float32(1e-3)


def _intensity_maps(
    rows: np.ndarray, valid: np.ndarray, inner: np.ndarray, outer: np.ndarray
) -> list[np.ndarray]:
    """Intensity about the median, as rank, about the object's own, and as likeness to that."""
    values = rows[:, 0] if rows.shape[1] == 1 else _projected(rows, valid, inner - outer)
    seen = values[valid]
    sample = np.sort(seen[:: 1 + 6 * (len(seen) > 4096)])
    low, first, median, third, high = sample[(_QUANTILES * len(sample)).astype(int)]
    spread = max(third - first, 0.1 * (high - low), 0.1 * sample.std(), 1e-20)
    plain = np.arcsinh((values - median) * np.float32(1.5 / spread)).clip(-4, 4)
    # The other three are tables over the levels of the first.
    level = ((plain + 4) * ((len(_LEVELS) - 1) / 8) + 0.5).astype(np.intp)
    counts, inner, outer = (np.bincount(level, w, len(_LEVELS)) for w in (valid, inner, outer))
    rank = (counts.cumsum() - counts / 2) / counts.sum()
    bins = (rank * _BINS + 0.5).astype(np.intp)
    inside, outside = (
        np.convolve(np.bincount(bins, weights, _BINS + 1), [0.25, 0.5, 0.25], "same") + 2e-3
        for weights in (inner, outer)
    )
    offset = _LEVELS - _LEVELS @ inner
    scale = 2.5 * (np.abs(offset) @ inner) + 0.15 * (np.abs(offset) @ outer) + 1e-2
    tables = 3 * rank - 1.5, 2 * np.tanh(offset / scale), 0.5 * np.log(inside / outside)[bins]
    return [plain, *(table.astype(np.float32)[level] for table in tables)]


def _projected(rows: np.ndarray, valid: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    rows = (rows - rows[valid].mean(axis=0)) * valid[:, None]
    rows /= np.maximum(rows.std(axis=0), 1e-20)
    direction = colour_direction(rows.T @ rows / len(rows), contrast @ rows)
    return rows @ (direction * np.copysign(1, direction.sum())).astype(np.float32)
