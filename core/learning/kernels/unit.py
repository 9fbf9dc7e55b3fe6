"""Gradient descent for one unit: linear regression, or logistic regression for two classes."""

import math

import numpy as np

from core.compiled import inlined, kernel
from core.learning.kernels.order import prefetch_row


@inlined
def _slope(
    terms: np.ndarray, row: int, target: float, weights: np.ndarray, is_logistic: bool
) -> float:
    """∂loss/∂S for one row."""
    total = weights[0]
    for i in range(terms.shape[1]):
        total += weights[i + 1] * terms[row, i]
    return 1 / (1 + math.exp(-total)) - target if is_logistic else 2 * (total - target)


@kernel
def unit_gradient(
    terms: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    first: int,
    last: int,
    weights: np.ndarray,
    is_logistic: bool,
    gradient: np.ndarray,
) -> None:
    """The gradient of the loss, summed over a stretch of `order`."""
    gradient[:] = 0
    for at in range(first, last):
        prefetch_row(terms, targets, order, at)
        row = order[at]
        slope = _slope(terms, row, targets[row], weights, is_logistic)
        gradient[0] += slope
        for i in range(terms.shape[1]):
            gradient[i + 1] += slope * terms[row, i]


@kernel
def unit_descent(
    terms: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    first: int,
    last: int,
    batch: int,
    weights: np.ndarray,
    is_logistic: bool,
    rate: float,
    ridge: float,
    bias_input: float,
) -> None:
    """w ← w − η∇J for each batch in a stretch of `order`."""
    kept = 1 - 2 * rate * ridge
    if batch == 1:  # the same, without storing the gradient
        for at in range(first, last):
            prefetch_row(terms, targets, order, at)
            row = order[at]
            move = rate * _slope(terms, row, targets[row], weights, is_logistic)
            weights[0] -= move * bias_input
            for i in range(terms.shape[1]):
                weights[i + 1] = kept * weights[i + 1] - move * terms[row, i]
        return
    gradient = np.empty(len(weights))
    for start in range(first, last, batch):
        end = min(start + batch, last)
        unit_gradient(terms, targets, order, start, end, weights, is_logistic, gradient)
        share = rate / (end - start)
        weights[0] -= share * gradient[0] * bias_input
        for i in range(1, len(weights)):
            weights[i] = kept * weights[i] - share * gradient[i]
