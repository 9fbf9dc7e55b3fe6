"""What weights compute. Every learner is layers of units; the simple ones have one layer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal, get_args

import numpy as np

_BLOCK = 1024


def sigmoid(sums: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * sums)


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda sums: np.maximum(sums, 0),
    "tanh": np.tanh,
    "sigmoid": sigmoid,
}
# f′(S), from the unit's output f(S).
DERIVATIVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda outputs: (outputs > 0) * 1.0,
    "tanh": lambda outputs: 1 - outputs**2,
    "sigmoid": lambda outputs: outputs * (1 - outputs),
}
Link = Literal["identity", "logistic", "step"]
LINKS = get_args(Link)


@dataclass(frozen=True)
class Layers:
    """The weights are one flat array: for each layer its biases, then a row for each input."""

    sizes: tuple[int, ...]  # the terms, each hidden layer, and the outputs
    link: Link  # from the last sums to the output
    activation: str = "relu"  # of the hidden units
    threshold: float = 0.0  # a lone output above this means the second class

    @cached_property
    def count(self) -> int:
        return sum((inputs + 1) * units for inputs, units in pairwise(self.sizes))

    @cached_property
    def is_bias(self) -> np.ndarray:
        marks = np.zeros(self.count, bool)
        for matrix in self.matrices(marks):
            matrix[0] = True
        return marks

    def matrices(self, weights: np.ndarray) -> list[np.ndarray]:
        """A view of each layer's weights, as (1 + inputs, units)."""
        matrices, at = [], 0
        for inputs, units in pairwise(self.sizes):
            matrices.append(weights[at : at + (inputs + 1) * units].reshape(inputs + 1, units))
            at += (inputs + 1) * units
        return matrices

    def activities(self, weights: np.ndarray, terms: np.ndarray) -> list[np.ndarray]:
        """The terms, what each hidden layer puts out, and the last layer's sums."""
        values, matrices = [terms], self.matrices(weights)
        for matrix in matrices:
            sums = values[-1] @ matrix[1:]
            sums += matrix[0]
            values.append(sums if matrix is matrices[-1] else ACTIVATIONS[self.activation](sums))
        return values

    def sums(self, weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """(rows, outputs), before the link."""
        if len(self.sizes) == 2 or len(terms) <= _BLOCK:
            return self.activities(weights, terms)[-1]
        starts = range(0, len(terms), _BLOCK)
        return np.concatenate([self.sums(weights, terms[at : at + _BLOCK]) for at in starts])

    def outputs(self, sums: np.ndarray) -> np.ndarray:
        if self.link == "identity":
            return sums
        if self.link == "step":
            return np.where(sums > self.threshold, 1.0, -1.0)
        if sums.shape[1] == 1:
            return sigmoid(sums)
        powers = np.exp(sums - sums.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    def output_deltas(self, sums: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """δ = ∂loss/∂S for each row and output."""
        wanted = (
            targets[:, None] == np.arange(sums.shape[1]) if sums.shape[1] > 1 else targets[:, None]
        )
        return (self.outputs(sums) - wanted) * (2 if self.link == "identity" else 1)

    def decide(self, sums: np.ndarray) -> np.ndarray:
        """The number of each row's class."""
        if sums.shape[1] == 1:
            return (sums[:, 0] > self.threshold).view(np.int8)
        return sums.argmax(axis=1)

    def loss(self, sums: np.ndarray, targets: np.ndarray) -> float:
        """The mean squared error, the mean cross-entropy, or the share of rows that are wrong."""
        if self.link == "identity":
            errors = sums[:, 0] - targets
            return float(errors @ errors) / len(targets)
        if self.link == "step":
            return np.count_nonzero(self.decide(sums) != targets) / len(targets)
        if sums.shape[1] == 1:
            against = sums[:, 0] * (1 - 2 * targets)
            losses = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
        else:
            sums = sums - sums.max(axis=1, keepdims=True)
            losses = np.log(np.exp(sums).sum(axis=1))
            losses -= sums[np.arange(len(sums)), targets.astype(int)]
        return float(losses.sum()) / len(targets)


layers_of = lru_cache(maxsize=32)(Layers)
