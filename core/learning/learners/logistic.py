"""Logistic regression."""

import numpy as np

from core.learning import parameters as shared
from core.learning.descent import Descent
from core.solving.parameters import Settings
from core.solving.run import Run
from core.solving.stop import StopCode


class Logistic(Descent):
    """Class probabilities from a weighted sum, fitted by gradient descent (Cox 1958,
    doi:10.1111/j.2517-6161.1958.tb00292.x).

    With two classes p = 1 / (1 + e^(−S)) is the probability of the one that sorts last. With more,
    each has its own S, and p is their softmax. J = mean cross-entropy + λwᵀw.

    The automatic λ is 1 / (2 × rows), as in scikit-learn. It keeps the weights finite when the
    classes can be separated.
    """

    link = "logistic"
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

    def minimum(self, settings: Settings) -> np.ndarray | None:
        kept = {name: settings[name] for name in ("ridge", "degree", "bias", "standardize")}
        run = Run(Logistic(self.problem, self.name), kept)
        run.finish()
        return run.state.weights if run.stop and run.stop.code is StopCode.CONVERGED else None

    def ridge(self, settings: Settings) -> float:
        given = settings["ridge"]
        return 0.5 / len(self.problem.training) if given is None else given
