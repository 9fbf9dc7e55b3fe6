"""What lies along the lines of sight from an eye through a volume. Points are (z, y, x) voxels."""

import numpy as np

from core.imaging.boxes import Patch

_LOOP_PIXELS = 1024  # across the picture that a loop is filled in: finer than it is drawn


def voxels_along(eye: np.ndarray, towards: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Those that a ray meets, the nearest first."""
    step = (towards - eye) / (2 * np.abs(towards - eye).max())
    with np.errstate(divide="ignore", invalid="ignore"):
        faces = (np.array([[-0.5] * 3, np.subtract(shape, 0.5)]) - eye) / step
    enters, leaves = np.nanmin(faces, axis=0).max(), np.nanmax(faces, axis=0).min()
    if not max(enters, 0) < leaves < np.inf:
        return np.empty((0, 3), int)
    points = eye + np.arange(max(enters, 0), leaves)[:, None] * step
    return points.round().astype(int).clip(0, np.subtract(shape, 1))


def seen_through(mask: Patch, eye: np.ndarray, loop: np.ndarray) -> Patch:
    """The part of a mask that the eye sees through a flat loop, at any depth."""
    from skimage.draw import polygon2mask

    middle = loop.mean(axis=0)
    axes = np.linalg.svd(loop - middle, full_matrices=False)[2]  # two in its plane, and its normal
    flat, pane = (loop - eye) @ axes[:2].T, (middle - eye) @ axes[2]
    low, scale = flat.min(axis=0), (_LOOP_PIXELS - 1) / np.ptp(flat, axis=0).clip(1e-12)
    inside = np.pad(polygon2mask((_LOOP_PIXELS,) * 2, (flat - low) * scale), 1)
    seen = np.zeros(mask.values.shape, bool)
    for z, values in enumerate(mask.values):  # a slice at a time, to bound the memory
        rows, columns = np.nonzero(values)
        rays = (
            np.column_stack([np.full_like(rows, z), rows, columns]) + mask.origin - eye
        ) @ axes.T
        depth = (rays[:, 2:] / pane).clip(1e-9)
        at = ((rays[:, :2] / depth - low) * scale + 1).round().clip(0, _LOOP_PIXELS + 1).astype(int)
        seen[z, rows, columns] = inside[at[:, 0], at[:, 1]]
    return Patch(mask.origin, seen).trimmed()
