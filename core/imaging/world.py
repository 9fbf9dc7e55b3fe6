"""Laying one image on another's grid, by where both lie in the world."""

import math

import numpy as np

from core.compiled import kernel
from core.errors import InputError, Progress, no_progress
from core.imaging.affine import affine_of
from core.imaging.image import Image

_SAME_PLACE = 1e-3  # voxels


def grid_mapping(source: Image, target: Image) -> np.ndarray:
    """The 3 × 4 matrix from (z, y, x, 1) in `target` to (z, y, x) in `source`.

    Images with no place in the world are taken to show the same field, if their proportions agree.
    """
    if source.direction is not None and target.direction is not None:
        return np.linalg.solve(affine_of(source), affine_of(target))[2::-1, [2, 1, 0, 3]]
    if source.ndim != target.ndim:
        raise InputError(f"it has {source.ndim} axes, and the image {target.ndim}.")
    scale = np.divide(source.shape, target.shape)
    if source.calibrated and target.calibrated and source.shape != target.shape:
        sizes = [np.multiply(one.spacing or 1, one.millimetres) for one in (source, target)]
        stretch = scale * sizes[0] / sizes[1]
        is_same_field = np.abs(stretch - 1) <= 0.01 + 1 / np.minimum(source.shape, target.shape)
    else:
        # A stack that was resized keeps its slices.
        stretch = scale / scale[-1]
        is_same_field = np.abs(stretch - 1) <= 1.5 / min(*source.shape[-2:], *target.shape[-2:])
        is_same_field[:-2] |= scale[:-2] == 1
    if not is_same_field.all():
        raise InputError(
            "it has no position in common with the image, and does not show a field of the same "
            f"shape ({_size(source)} and {_size(target)} pixels)."
        )
    scale = np.concatenate([[1], scale])[-3:]
    return np.column_stack([np.diag(scale), (scale - 1) / 2])


def is_identity(mapping: np.ndarray, source: Image, target: Image) -> bool:
    drift = np.abs(mapping - np.eye(3, 4)) @ [*(1, *target.shape)[-3:], 1]
    return source.shape == target.shape and bool(drift.max() < _SAME_PLACE)


def resample_into(
    out: np.ndarray,
    values: np.ndarray,
    mapping: np.ndarray,
    progress: Progress = no_progress,
) -> int:
    """Fill `out` where `values` reach, and return how many voxels that is.

    Floats are interpolated linearly, after averaging where the grid is coarser. Labels are not.
    """
    out, values = (array[None] if array.ndim == 2 else array for array in (out, values))
    is_linear = out.dtype.kind == "f"
    values = np.ascontiguousarray(values, np.float32 if is_linear else np.uint16)
    widths = np.round(np.linalg.norm(mapping[:, :3] * (np.array(out.shape) > 1), axis=1), 3)
    if is_linear and (widths >= 1.5).any():
        values = _averaged(values, widths)
    mapping, plane, reached = np.ascontiguousarray(mapping), np.empty_like(out[0], values.dtype), 0
    for z in range(len(out)):
        plane[:] = np.nan if is_linear else 0
        reached += _sample_plane(values, mapping, z, is_linear, plane)
        out[z] = plane
        progress((z + 1) / len(out))
    return reached


def _averaged(values: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Blurred so that, with the interpolation, each new voxel is about the mean over its cell."""
    from scipy.ndimage import gaussian_filter

    sigmas = np.sqrt(np.maximum(widths**2 - 2, 0) / 12)
    blurred = gaussian_filter(values, sigmas, mode="nearest", truncate=2.5)
    return np.where(np.isfinite(blurred), blurred, values)


def _size(image: Image) -> str:
    return " × ".join(map(str, image.shape[::-1]))


@kernel
def _sample_plane(
    values: np.ndarray, mapping: np.ndarray, z: int, is_linear: bool, plane: np.ndarray
) -> int:
    depth, rows, columns = values.shape
    reached = 0
    for y in range(plane.shape[0]):
        for x in range(plane.shape[1]):
            a = mapping[0, 0] * z + mapping[0, 1] * y + mapping[0, 2] * x + mapping[0, 3]
            b = mapping[1, 0] * z + mapping[1, 1] * y + mapping[1, 2] * x + mapping[1, 3]
            c = mapping[2, 0] * z + mapping[2, 1] * y + mapping[2, 2] * x + mapping[2, 3]
            if min(a, b, c) < -0.5 or max(a - depth, b - rows, c - columns) >= -0.5:
                continue
            reached += 1
            if not is_linear:
                plane[y, x] = values[int(a + 0.5), int(b + 0.5), int(c + 0.5)]
                continue
            a, b, c = max(a, 0.0), max(b, 0.0), max(c, 0.0)
            i, j, k = int(a), int(b), int(c)
            m, n = min(math.ceil(b), rows - 1), min(math.ceil(c), columns - 1)
            u, v, w = a - i, b - j, c - k
            total = 0.0
            for level, weight in ((i, 1 - u), (min(math.ceil(a), depth - 1), u)):
                upper = values[level, j, k] * (1 - w) + values[level, j, n] * w
                lower = values[level, m, k] * (1 - w) + values[level, m, n] * w
                total += weight * (upper * (1 - v) + lower * v)
            plane[y, x] = total
    return reached
