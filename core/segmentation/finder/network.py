"""The finder's network: for each pixel, whether it is in an object and where its centre lies."""

import numpy as np

from core.networks import unet
from core.networks.finder_input import compressed

_PIXELS_AT_ONCE = 2**16


def predict(signal: np.ndarray) -> np.ndarray:
    """The log odds of being object, then the flow to the centre along each axis: (1 + axes, ...).

    A volume is read as three stacks of slices, whose answers are averaged.
    """
    pictures = compressed(signal)
    if signal.ndim == 2:
        return _predict_stack(pictures[None])[:, 0]
    total = np.zeros((4, *signal.shape), np.float32)
    for axis in range(3):
        stack, sums = np.moveaxis(pictures, axis, 0), np.moveaxis(total, axis + 1, 1)
        outputs = [0, *(1 + other for other in range(3) if other != axis)]
        count = max(_PIXELS_AT_ONCE // stack[0].size, 1)
        for first in range(0, len(stack), count):
            sums[outputs, first : first + count] += _predict_stack(stack[first : first + count])
    total[0] /= 3
    total[1:] /= 2
    return total


def _predict_stack(stack: np.ndarray) -> np.ndarray:
    short = -np.array(stack.shape[1:]) % unet.FINDER.divisor
    padded = np.pad(stack, [(0, 0), *((0, count) for count in short)])
    outputs = unet.predict(unet.FINDER, unet.shipped_weights("finder"), padded[..., None])
    return outputs.swapaxes(0, 1)[:, :, : stack.shape[1], : stack.shape[2]]
