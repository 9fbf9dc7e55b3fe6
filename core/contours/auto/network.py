"""The small U-Net that gives the log odds of object for each cell of a view.

Its weights are fitted on generated images by tests/training/auto.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from resources import FOLDER

Weights = dict[str, np.ndarray]


@cache
def load_weights(ndim: int) -> Weights:
    with np.load(FOLDER / "auto" / f"network{ndim}d.npz") as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def log_odds(maps: np.ndarray) -> np.ndarray:
    """The network's answer for input maps of shape (cells..., channels)."""
    ndim = maps.ndim - 1
    weights = load_weights(ndim)

    def layer(name: str, values: np.ndarray, stride: int = 1) -> np.ndarray:
        return _convolved(values, weights[name], stride) + weights[f"{name}_bias"]

    def block(name: str, values: np.ndarray) -> np.ndarray:
        return np.maximum(values + layer(name, values), 0)

    depth = sum(name.startswith("down") and not name.endswith("bias") for name in weights)
    skips = []
    values = maps
    for level in range(depth):
        values = block(f"encode{level}", np.maximum(layer(f"down{level}", values, 2), 0))
        skips.append(values)
    values = block("middle", values)
    for level in reversed(range(depth - 1)):
        values = layer(f"up{level}", values)
        for axis in range(ndim):
            values = values.repeat(2, axis)
        values = block(f"decode{level}", np.maximum(values + skips[level], 0))
    # The last layer answers for the 2×2(×2) cells under each of its own.
    answers = layer("head", values).reshape(*values.shape[:-1], *(2,) * ndim)
    interleaved = [axis + side for axis in range(ndim) for side in (0, ndim)]
    return answers.transpose(interleaved).reshape(maps.shape[:-1])


def _convolved(values: np.ndarray, taps: np.ndarray, stride: int) -> np.ndarray:
    """A convolution as one matrix product. `taps` has shape (window..., inputs, outputs)."""
    ndim = values.ndim - 1
    if len(taps) == 3:
        padded = np.zeros((*(size + 2 for size in values.shape[:-1]), values.shape[-1]), np.float32)
        padded[(slice(1, -1),) * ndim] = values
        values = padded
    windows = sliding_window_view(values, taps.shape[:-1])[(slice(None, None, stride),) * ndim]
    columns = taps.reshape(-1, taps.shape[-1])
    return (windows.reshape(-1, len(columns)) @ columns).reshape(*windows.shape[:ndim], -1)
