"""Backpropagation through layers of units, a block of rows at a time."""

import math

import numpy as np

from core.compiled import inlined, kernel
from core.learning.kernels.order import prefetch_row

# Activations, in the order of layers.ACTIVATIONS.
_RELU, _TANH = 0, 1
_BLOCK = 128
ADAM_MEMORY = (0.9, 0.999)


@kernel
def network_descent(
    terms: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    first: int,
    last: int,
    batch: int,
    weights: np.ndarray,
    sizes: np.ndarray,
    activation: int,
    is_logistic: bool,
    rate: float,
    decay: np.ndarray,
    free: np.ndarray,
    moments: np.ndarray,
    updates: int,
) -> np.ndarray:
    """One update for each batch in a stretch of `order`. Returns ∇J of the last.

    `decay` is 2λ for each weight, and `free` 1 for those that may move. Adam keeps two rows of
    `moments`, made in `updates` so far; with none, this is plain descent.
    """
    gradient, part = np.empty(len(weights)), np.empty(len(weights))
    room = min(batch, _BLOCK) * (sizes.max() + 1)
    values, deltas = np.empty((len(sizes), room)), np.empty((2, room))
    for start in range(first, last, batch):
        end = min(start + batch, last)
        for i in range(len(weights)):
            gradient[i] = decay[i] * weights[i]
        for at in range(start, end, _BLOCK):
            count = min(_BLOCK, end - at)
            inputs = _grid(values, 0, sizes[0] + 1, count)
            for n in range(count):
                prefetch_row(terms, targets, order, at + n)
                row = order[at + n]
                for i in range(sizes[0]):
                    inputs[i + 1, n] = terms[row, i]
            _forward(weights, sizes, activation, values, count)
            sums = _grid(values, len(sizes) - 1, sizes[-1] + 1, count)[1:]
            _output_deltas(
                sums, targets, order[at:], is_logistic, _grid(deltas, 0, sizes[-1], count)
            )
            _backward(weights, sizes, activation, values, deltas, count, part)
            share = 1 / (end - start)
            for i in range(len(weights)):
                gradient[i] += part[i] * share * free[i]
        updates += 1
        if len(moments):
            _adam(weights, gradient, rate, moments[0], moments[1], updates)
        else:
            for i in range(len(weights)):
                weights[i] -= rate * gradient[i]
    return gradient


@inlined
def _grid(store: np.ndarray, index: int, rows: int, columns: int) -> np.ndarray:
    return store[index, : rows * columns].reshape(rows, columns)


@inlined
def _matrix(flat: np.ndarray, at: int, inputs: int, units: int) -> np.ndarray:
    return flat[at : at + (inputs + 1) * units].reshape(inputs + 1, units)


@kernel
def _forward(
    weights: np.ndarray, sizes: np.ndarray, activation: int, values: np.ndarray, count: int
) -> None:
    """Each layer's values are (1 + units, rows). The first line is the 1 that biases weigh."""
    at = 0
    for layer in range(len(sizes) - 1):
        inputs, units = sizes[layer], sizes[layer + 1]
        values[layer, :count] = 1
        sums = values[layer + 1, count : (units + 1) * count]
        below = _grid(values, layer, inputs + 1, count)
        np.dot(_matrix(weights, at, inputs, units).T, below, sums.reshape(units, count))
        at += (inputs + 1) * units
        if layer == len(sizes) - 2:
            return
        if activation == _RELU:
            for i in range(len(sums)):
                sums[i] = max(sums[i], 0.0)
        elif activation == _TANH:
            for i in range(len(sums)):
                sums[i] = 2 / (1 + math.exp(-2 * sums[i])) - 1
        else:
            for i in range(len(sums)):
                sums[i] = 1 / (1 + math.exp(-sums[i]))


@kernel
def _output_deltas(
    sums: np.ndarray, targets: np.ndarray, rows: np.ndarray, is_logistic: bool, deltas: np.ndarray
) -> None:
    """δ = ∂loss/∂S: twice the error for a number, and p − t for a probability."""
    for n in range(sums.shape[1]):
        target = targets[rows[n]]
        if not is_logistic:
            deltas[0, n] = 2 * (sums[0, n] - target)
        elif len(sums) == 1:
            deltas[0, n] = 1 / (1 + math.exp(-sums[0, n])) - target
        else:
            highest, total = sums[0, n], 0.0
            for k in range(len(sums)):
                highest = max(highest, sums[k, n])
            for k in range(len(sums)):
                deltas[k, n] = math.exp(sums[k, n] - highest)
                total += deltas[k, n]
            for k in range(len(sums)):
                deltas[k, n] = deltas[k, n] / total - (k == target)


@kernel
def _backward(
    weights: np.ndarray,
    sizes: np.ndarray,
    activation: int,
    values: np.ndarray,
    deltas: np.ndarray,
    count: int,
    gradient: np.ndarray,
) -> None:
    """A weight's gradient is its input times its unit's δ. One layer down, δ = f′(S)·Σ wδ."""
    at, side = len(weights), 0
    for layer in range(len(sizes) - 2, -1, -1):
        inputs, units = sizes[layer], sizes[layer + 1]
        at -= (inputs + 1) * units
        above = _grid(deltas, side, units, count)
        below = _grid(values, layer, inputs + 1, count)
        np.dot(below, above.T, _matrix(gradient, at, inputs, units))
        if layer == 0:
            return
        side = 1 - side
        np.dot(_matrix(weights, at, inputs, units)[1:], above, _grid(deltas, side, inputs, count))
        lower, outputs = deltas[side, : inputs * count], values[layer, count:]
        if activation == _RELU:
            for i in range(len(lower)):
                lower[i] = lower[i] if outputs[i] > 0 else 0.0
        elif activation == _TANH:
            for i in range(len(lower)):
                lower[i] *= 1 - outputs[i] ** 2
        else:
            for i in range(len(lower)):
                lower[i] *= outputs[i] * (1 - outputs[i])


@kernel
def _adam(
    weights: np.ndarray,
    gradient: np.ndarray,
    rate: float,
    mean: np.ndarray,
    square: np.ndarray,
    updates: int,
) -> None:
    """Kingma and Ba (2015, doi:10.48550/arXiv.1412.6980), in the faster form of their section 2."""
    short, long = ADAM_MEMORY
    size = rate * math.sqrt(1 - long**updates) / (1 - short**updates)
    for i in range(len(weights)):
        # The tiny numbers keep idle units clear of subnormal arithmetic, which is very slow.
        slope = gradient[i] + 1e-100
        mean[i] = short * mean[i] + (1 - short) * slope
        square[i] = long * square[i] + (1 - long) * slope**2
        weights[i] -= size * mean[i] / (math.sqrt(square[i]) + 1e-8)
