"""A small residual U-Net, and its inference in numpy.

Ronneberger, Fischer and Brox 2015, doi:10.1007/978-3-319-24574-4_28. Departures, all for speed:
the first layer already halves the resolution, and the last answers for every cell under its own
(Shi et al. 2016, doi:10.1109/CVPR.2016.207); skips are added, not stacked; blocks are residual.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from resources import FOLDER

# For each layer, taps of shape (window..., inputs, outputs), and a bias under "<name>_bias".
Weights = dict[str, np.ndarray]

_SLAB = 2**20  # values that a convolution unfolds at once, which bounds its memory


class Layer(NamedTuple):
    inputs: int
    outputs: int
    window: tuple[int, ...]
    stride: tuple[int, ...]

    @property
    def padding(self) -> tuple[int, ...]:
        return tuple((size - 1) // 2 for size in self.window)


@dataclass(frozen=True)
class UNetSpec:
    """The shape of a U-Net. Each side of its input is a multiple of `divisor`."""

    ndim: int
    inputs: int
    widths: tuple[int, ...]
    outputs: int = 1
    strides: tuple[tuple[int, ...], ...] = ()  # into each level; by default 2 along every axis
    windows: tuple[tuple[int, ...], ...] = ()  # at each level; by default 3 along every axis
    stem_window: int = 2  # along the axes that the first layer halves
    head_window: int = 1
    residual_relu: bool = True  # False: ReLU comes before each sum, and the decoder has no sums

    def stride(self, level: int) -> tuple[int, ...]:
        return self.strides[level] if self.strides else (2,) * self.ndim

    @property
    def divisor(self) -> tuple[int, ...]:
        strides = map(self.stride, range(len(self.widths)))
        return tuple(map(math.prod, zip(*strides, strict=True)))

    @cached_property
    def layers(self) -> dict[str, Layer]:
        one, widths = (1,) * self.ndim, self.widths
        windows = self.windows or ((3,) * self.ndim,) * len(widths)
        layers = {}
        for level, width in enumerate(widths):
            above = (self.inputs, *widths)[level]
            stride, window = self.stride(level), windows[level]
            halving = 3 if level else self.stem_window
            first = tuple(
                halving if step > 1 else n for step, n in zip(stride, window, strict=True)
            )
            layers[f"down{level}"] = Layer(above, width, first, stride)
            layers[f"encode{level}"] = Layer(width, width, window, one)
            if level:
                layers[f"up{level - 1}"] = Layer(width, above, one, one)
                layers[f"decode{level - 1}"] = Layer(above, above, windows[level - 1], one)
        layers["middle"] = Layer(widths[-1], widths[-1], windows[-1], one)
        answers = self.outputs * math.prod(self.stride(0))
        layers["head"] = Layer(widths[0], answers, (self.head_window,) * self.ndim, one)
        return layers

    def forward(self, values: Any, layer: Callable, relu: Callable, upsample: Callable) -> Any:
        """The wiring, written once for arrays and for the tensors that train it."""

        def block(name: str, values: Any) -> Any:
            if self.residual_relu:
                return relu(values + layer(name, values))
            return values + relu(layer(name, values))

        skips = []
        for level in range(len(self.widths)):
            values = block(f"encode{level}", relu(layer(f"down{level}", values)))
            skips.append(values)
        values = block("middle", values)
        for level in reversed(range(len(skips) - 1)):
            values = upsample(layer(f"up{level}", values), self.stride(level + 1))
            values, name = relu(values + skips[level]), f"decode{level}"
            values = block(name, values) if self.residual_relu else relu(layer(name, values))
        return layer("head", values)

    def unfolding(self, batch: int, cells: tuple[int, ...]) -> tuple[list[int], list[int]]:
        """The shape and the axis order that spread the head's channels over the input's cells."""
        pairs = [axis + side for axis in range(self.ndim) for side in (1, self.ndim + 2)]
        return [batch, *cells, self.outputs, *self.stride(0)], [0, self.ndim + 1, *pairs]


AUTO = {2: UNetSpec(2, 10, (32, 48, 64, 96)), 3: UNetSpec(3, 13, (24, 40, 64, 80))}
FINDER = UNetSpec(2, 1, (24, 40, 56), 3, stem_window=6, head_window=3, residual_relu=False)


def auto_spec(weights: Weights) -> UNetSpec:
    """That of a 2D network of `auto`. An earlier release tuned narrower ones."""
    widths = tuple(len(weights[f"down{level}_bias"]) for level in range(len(AUTO[2].widths)))
    return AUTO[2] if widths == AUTO[2].widths else replace(AUTO[2], widths=widths)


@cache
def shipped_weights(name: str) -> Weights:
    """Those of "auto2d", "slices", "auto3d" or "finder"."""
    return load_weights(FOLDER / "weights" / f"{name}.npz")


def load_weights(path: Path) -> Weights:
    with np.load(path, allow_pickle=False) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def predict(spec: UNetSpec, weights: Weights, maps: np.ndarray) -> np.ndarray:
    """The outputs, (batch, outputs, cells...), for maps of shape (batch, cells..., inputs)."""

    def layer(name: str, values: np.ndarray) -> np.ndarray:
        result = _convolve(values, weights[name], spec.layers[name])
        result += weights[f"{name}_bias"]
        return result

    head = spec.forward(maps, layer, lambda values: np.maximum(values, 0, out=values), _upsample)
    shape, order = spec.unfolding(len(maps), head.shape[1:-1])
    return head.reshape(shape).transpose(order).reshape(len(maps), -1, *maps.shape[1:-1])


def _convolve(values: np.ndarray, taps: np.ndarray, layer: Layer) -> np.ndarray:
    """A convolution as a matrix product."""
    if any(layer.padding):
        cells = values.shape[1:-1]
        grown = np.add(cells, np.multiply(2, layer.padding))
        padded = np.zeros((len(values), *grown, layer.inputs), np.float32)
        padded[:, *map(slice, layer.padding, np.add(layer.padding, cells))] = values
        values = padded
    windows = sliding_window_view(values, (1, *layer.window, layer.inputs))
    windows = windows[:, *(slice(None, None, step) for step in layer.stride)]
    columns = taps.reshape(-1, layer.outputs)
    result = np.empty((*windows.shape[: values.ndim - 1], layer.outputs), np.float32)
    rows = max(_SLAB // windows[:, 0].size, 1)
    for first in range(0, result.shape[1], rows):
        slab = result[:, first : first + rows]
        unfolded = windows[:, first : first + rows].reshape(-1, len(columns))
        slab[...] = (unfolded @ columns).reshape(slab.shape)
    return result


def _upsample(values: np.ndarray, factors: tuple[int, ...]) -> np.ndarray:
    for axis, factor in enumerate(factors):
        values = values.repeat(factor, axis + 1)
    return values
