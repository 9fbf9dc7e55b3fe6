"""Which slice of an object a person should check next."""

from collections.abc import Collection

import numpy as np
from scipy import ndimage
from scipy.special import expit

from core.contours.auto.proposer import LogitMap
from core.imaging.boxes import Plane

_TEMPERATURE = 2.0  # the network is surer than it should be, far from any outline
_REACH = 0.15  # of the object's length: how far an outline is trusted
_WIDTH = 0.08  # of the same: how far round a slice its errors are counted


def uncertain_slice(answer: LogitMap, outlined: Collection[Plane]) -> Plane | None:
    """The slice, in any plane, round which most voxels are expected to be wrong."""
    if not answer.mask.any():
        return None
    grid, (low, high) = answer.grid, answer.grid.extent(answer.mask)
    error = expit(-np.abs(answer.logits) / _TEMPERATURE) * (answer.logits > -5)
    for plane in outlined:
        axis = plane.axis or 0
        gaps = np.abs(grid.positions(axis) - plane.index) / max(_REACH * (high - low)[axis], 1)
        error *= np.expand_dims(1 - np.exp(-gaps), plane.project(range(3)))
    scores: dict[Plane, float] = {}
    for axis in range(3):
        length = (high - low)[axis]
        profile = error.sum(axis=Plane(axis).project(range(3))) / grid.step[axis]
        profile = (
            ndimage.gaussian_filter1d(profile, _WIDTH * length / grid.step[axis], mode="constant")
            * length
        )
        # A slice that only grazes the object is hard to judge, and says little of the rest.
        areas = answer.mask.sum(axis=Plane(axis).project(range(3)))
        profile *= np.minimum(3 * areas / areas.max(), 1)
        indices = range(int(np.ceil(low[axis])), int(np.ceil(high[axis])))
        values = np.interp(indices, grid.positions(axis), profile)
        scores |= {Plane(axis, index): value for index, value in zip(indices, values, strict=True)}
    return max((p for p in scores if p not in outlined), key=scores.__getitem__, default=None)
