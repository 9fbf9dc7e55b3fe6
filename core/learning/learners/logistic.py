"""Logistic regression."""

from core.learning import parameters as shared
from core.learning.descent import Descent
from core.learning.layers import Layers, layers_of
from core.solving.parameters import Settings


class Logistic(Descent):
    """Class probabilities from a weighted sum, fitted by gradient descent.

    With two classes p = 1 / (1 + e^(−S)) is the probability of the one that sorts last. With more,
    each has its own S, and p is their softmax. J = mean cross-entropy + λwᵀw.

    The automatic λ is 1 / (2 × rows), as in scikit-learn. It keeps the weights finite when the
    classes can be separated.
    """

    name = "logistic"
    parameters = (
        shared.LEARNING_RATE,
        shared.BATCH_SIZE,
        shared.EPOCHS,
        shared.STEP,
        shared.RIDGE,
        shared.DEGREE,
        shared.OPTIMIZER,
        shared.BIAS,
        shared.INITIAL_WEIGHTS,
        shared.TOLERANCE,
        shared.STANDARDIZE,
        shared.SHUFFLE,
        shared.SEED,
    )

    def predicts_classes(self, settings: Settings) -> bool:
        return True

    def layers(self, settings: Settings) -> Layers:
        data = self.data(settings)
        return layers_of((data.training.terms.shape[1], data.outputs), "logistic")

    def ridge(self, settings: Settings) -> float:
        given = settings["ridge"]
        return 0.5 / len(self.problem.training) if given is None else given
