"""A small U-Net that says, for each pixel, whether it is in an object and where its centre lies.

It sees bright objects of about `RADIUS` pixels on a background of 0. Its weights are fitted on
generated pictures alone, by tests/training/train_finder.py.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from resources import FOLDER

WEIGHTS_FILE = FOLDER / "finder" / "network.npz"
RADIUS = 7.5
_COARSEST = 8
_PIXELS_AT_ONCE = 2**16

# Name: channels in, channels out, kernel size, stride.
LAYERS = {
    "stem": (1, 24, 6, 2),
    "fine": (24, 24, 3, 1),
    "to_middle": (24, 40, 3, 2),
    "middle": (40, 40, 3, 1),
    "to_coarse": (40, 56, 3, 2),
    "coarse_1": (56, 56, 3, 1),
    "coarse_2": (56, 56, 3, 1),
    "from_coarse": (56, 40, 1, 1),
    "middle_out": (40, 40, 3, 1),
    "from_middle": (40, 24, 1, 1),
    "fine_out": (24, 24, 3, 1),
    "head": (24, 12, 3, 1),
}


def u_net(pictures: Any, layer: Callable, relu: Callable, doubled: Callable) -> Any:
    """The wiring, written once for the arrays here and for the tensors that train it."""
    fine = relu(layer("stem", pictures))
    fine = fine + relu(layer("fine", fine))
    middle = relu(layer("to_middle", fine))
    middle = middle + relu(layer("middle", middle))
    coarse = relu(layer("to_coarse", middle))
    coarse = coarse + relu(layer("coarse_1", coarse))
    coarse = coarse + relu(layer("coarse_2", coarse))
    middle = relu(layer("middle_out", relu(middle + doubled(layer("from_coarse", coarse)))))
    fine = relu(layer("fine_out", relu(fine + doubled(layer("from_middle", middle)))))
    return layer("head", fine)


def compressed(signal: np.ndarray) -> np.ndarray:
    """The network's input: near a logarithm, so that dim and bright objects look alike."""
    return np.arcsinh(2 * signal).clip(-2, 5)


def predict(signal: np.ndarray) -> np.ndarray:
    """The log odds of being object, then the way to the centre along each axis: (1 + axes, ...).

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
    count, rows, columns = stack.shape
    padded = np.pad(stack, ((0, 0), (0, -rows % _COARSEST), (0, -columns % _COARSEST)))
    halves = u_net(padded[..., None], _convolved, lambda x: np.maximum(x, 0, out=x), _doubled)
    # The head works at half size, and answers for 2 × 2 pixels at once.
    blocks = halves.reshape(*halves.shape[:3], 3, 2, 2).transpose(3, 0, 1, 4, 2, 5)
    return blocks.reshape(3, count, *padded.shape[1:])[:, :, :rows, :columns]


def _convolved(name: str, maps: np.ndarray) -> np.ndarray:
    _, _, size, stride = LAYERS[name]
    margin = (size - 1) // 2
    padded = np.pad(maps, ((0, 0), (margin, margin), (margin, margin), (0, 0)))
    windows = sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]
    rows = np.moveaxis(windows, 3, -1).reshape(-1, size * size * maps.shape[-1])
    result = rows @ _weights()[name]
    result += _weights()[f"{name}_bias"]
    return result.reshape(*windows.shape[:3], -1)


def _doubled(maps: np.ndarray) -> np.ndarray:
    return maps.repeat(2, axis=1).repeat(2, axis=2)


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS_FILE, allow_pickle=False) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}
