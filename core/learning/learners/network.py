"""A small multilayer network."""

from dataclasses import replace

import numpy as np

from core.errors import InputError
from core.learning import parameters as shared
from core.learning.columns import is_number, looks_like_classes
from core.learning.descent import Descent
from core.learning.layers import ACTIVATIONS, Layers, layers_of
from core.solving.parameters import Choice, Numbers, Settings


class Network(Descent):
    """Layers of units, trained by backpropagation (Rumelhart, Hinton and Williams 1986,
    doi:10.1038/323533a0).

    Each hidden unit applies its activation to a weighted sum of the layer below. The output is
    that of logistic regression for classes. For numbers it is that of linear regression, on a
    standardised target. Weights start at random, within Glorot's bounds (2010).

    The automatic λ grows with the features and shrinks with the rows.
    """

    takes_any_target = True
    loss_tolerance, max_rate_cuts = 2e-3, 2
    parameters = (
        Numbers(
            "hidden",
            "Hidden units",
            (8, 8),
            "The units in each hidden layer: 8, 4 makes two layers.",
            minimum=1,
            maximum=512,
            whole=True,
            max_length=8,
            live=False,
        ),
        Choice(
            "activation",
            "Activation",
            "tanh",
            "What bends a hidden unit's sum. relu gives corners; tanh and sigmoid give curves.",
            choices=tuple(ACTIVATIONS),
            live=False,
        ),
        shared.LEARNING_RATE,
        shared.BATCH_SIZE,
        replace(shared.EPOCHS, default=2000),
        shared.STEP,
        shared.RIDGE,
        replace(shared.OPTIMIZER, default="adam"),
        Choice(
            "task",
            "Predict",
            None,
            "Auto takes text, or a few whole numbers, for classes.",
            choices=("classes", "numbers"),
            live=False,
            advanced=True,
        ),
        replace(shared.DEGREE, advanced=True),
        shared.INITIAL_WEIGHTS,
        shared.TOLERANCE,
        shared.STANDARDIZE,
        shared.SHUFFLE,
        shared.SEED,
    )

    def predicts_classes(self, settings: Settings) -> bool:
        column = self.problem.table[self.problem.target]
        if settings["task"] == "numbers" and not is_number(column.dtype):
            raise InputError(f"{column.name!r:.60} holds classes, not numbers.")
        return settings["task"] == "classes" if settings["task"] else looks_like_classes(column)

    def scales_target(self) -> bool:
        return True

    def layers(self, settings: Settings) -> Layers:
        data = self.data(settings)
        sizes = (data.training.terms.shape[1], *settings["hidden"], data.outputs)
        return layers_of(sizes, "logistic" if data.classes else "identity", settings["activation"])

    def batch_size(self, settings: Settings) -> int:
        if settings["batch_size"] is None:
            return min(32, len(self.problem.training))
        return super().batch_size(settings)

    def ridge(self, settings: Settings) -> float:
        if settings["ridge"] is not None:
            return settings["ridge"]
        count, width = self.data(settings).training.terms.shape
        return float(f"{min(2e-3 * width**2, 0.05 * width) / max(count, 100):.2g}")

    def first_rate(self, settings: Settings) -> float:
        return super().first_rate(settings) if self.uses_adam(settings) else 0.1

    def first_weights(self, settings: Settings) -> np.ndarray:
        layers, random = self.layers(settings), np.random.default_rng(settings["seed"])
        weights = np.empty(layers.count)
        for matrix in layers.matrices(weights):
            bound = np.sqrt(6 / (sum(matrix.shape) - 1))
            matrix[:] = random.uniform(-bound, bound, matrix.shape)
        layers.matrices(weights)[-1][0] = 0
        return weights
