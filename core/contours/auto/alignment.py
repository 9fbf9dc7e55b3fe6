"""A mask from another scan or another tool may lie a few voxels beside its object."""

from itertools import product

import numpy as np

from core.imaging.boxes import Patch
from core.imaging.image import Image

_REACH = 3  # voxels of the finest axis
_FACES = 700  # sampled along each axis
_MIN_GAIN = 1.15


def aligned(mask: Patch, image: Image) -> Patch:
    """The mask, shifted as a whole if its surface then lies on clearly stronger edges."""
    padded, last = np.pad(mask.values, 1), np.array(image.shape) - 1
    reach = [max(round(_REACH / length), 2) for length in image.aspect]
    shifts = np.array(list(product(*(range(-n, n + 1) for n in reach))))
    steps = []
    for axis, move in enumerate(np.eye(image.ndim, dtype=int)):
        faces = np.flatnonzero(changes := np.diff(padded, axis=axis))
        before = np.array(np.unravel_index(faces[:: len(faces) // _FACES + 1], changes.shape)).T
        before = before + mask.origin - 1
        # Where the image's border cuts the object off, there is no edge to find.
        before = before[(before[:, axis] >= 0) & (before[:, axis] < last[axis])]
        near, far = ((before + shifts[:, None] + by).clip(0, last).T for by in (0, move))
        change = image.by_channel[tuple(far)].astype(np.float32) - image.by_channel[tuple(near)]
        steps.append(np.nan_to_num(np.abs(change), posinf=0).sum(axis=-1))
    strengths = np.concatenate(steps)
    if not len(strengths):
        return mask
    # A bone or air nearby must not outweigh the object's own faint edge.
    scores = np.minimum(strengths, np.quantile(strengths[::5], 0.9)).mean(axis=0)
    if scores.max() <= _MIN_GAIN * scores[len(shifts) // 2]:
        return mask
    return Patch(tuple((mask.origin + shifts[scores.argmax()]).tolist()), mask.values)
