"""Linear regression."""

from dataclasses import replace
from functools import lru_cache
from typing import ClassVar

import numpy as np

from core.errors import InputError
from core.learning import parameters as shared
from core.learning.columns import is_number
from core.learning.descent import Descent, DescentState
from core.learning.notation import term
from core.learning.problem import Problem, Rows
from core.solving.equation import Equation
from core.solving.parameters import Choice, Settings
from core.solving.stop import Stop, StopCode

_DESCENDING = ("optimizer", ("descent",))


class Linear(Descent):
    """Least squares with a ridge penalty (Hoerl and Kennard 1970,
    doi:10.1080/00401706.1970.10488634).

    ŷ = wᵀx + b, and J = mean squared error + λwᵀw. The normal equations give the minimum in one
    step; where columns are collinear, they give the one with the smallest weights. Descent walks
    there, on all the rows, on one, or on a mini-batch. Two classes are coded 0 and 1.

    The automatic λ is 0, unless there are categories and a ridge clearly lowers the leave-one-out
    error on the training rows.
    """

    iterative: ClassVar[Settings] = {"optimizer": "descent"}
    parameters = (
        Choice(
            "optimizer",
            "Solve by",
            "normal-equations",
            "Jump to the exact minimum, or walk down to it.",
            choices=("normal-equations", "descent"),
            live=False,
        ),
        *(
            replace(parameter, only_if=_DESCENDING)
            for parameter in (shared.LEARNING_RATE, shared.BATCH_SIZE, shared.EPOCHS, shared.STEP)
        ),
        shared.RIDGE,
        shared.DEGREE,
        shared.BIAS,
        shared.STANDARDIZE,
        *(
            replace(parameter, only_if=_DESCENDING)
            for parameter in (shared.INITIAL_WEIGHTS, shared.TOLERANCE, shared.SHUFFLE, shared.SEED)
        ),
    )

    def __init__(self, problem: Problem, name: str) -> None:
        super().__init__(problem, name)
        self._best_ridge = lru_cache(maxsize=1)(_best_ridge)

    def predicts_classes(self, settings: Settings) -> bool:
        problem = self.problem
        if is_number(problem.table[problem.target].dtype):
            return False
        if len(problem.classes[1]) > 2:
            raise InputError(
                f"Linear regression predicts a number, and {problem.target!r:.60} has "
                f"{len(problem.classes[1])} classes. Use logistic regression or the network."
            )
        return True

    def ridge(self, settings: Settings) -> float:
        if settings["ridge"] is not None:
            return settings["ridge"]
        data = self.data(settings)
        return self._best_ridge(data.training) if data.encoding.shares else 0.0

    def is_direct(self, settings: Settings) -> bool:
        return settings["optimizer"] == "normal-equations"

    def step_name(self, settings: Settings) -> str:
        return "step" if self.is_direct(settings) else super().step_name(settings)

    def advance(
        self, state: DescentState, settings: Settings, count: int
    ) -> tuple[int, Stop | None]:
        if not self.is_direct(settings):
            return super().advance(state, settings, count)
        state.before, state.weights = state.weights, self.minimum(settings)
        state.epoch, state.shown = state.epoch + 1, (0, len(state.order))
        return 1, Stop(StopCode.CONVERGED, "converged: solved the normal equations")

    def explain(self, state: DescentState, settings: Settings) -> list[Equation]:
        if not self.is_direct(settings):
            return super().explain(state, settings)
        ridge = term("n", len(state.order)), term(r"\lambda", self.ridge(settings), "penalty")
        return [Equation.of("(X^T X", "+", *ridge, r"I)\,w", "=", "X^T y")]

    def minimum(self, settings: Settings) -> np.ndarray:
        """The solution of (XᵀX + nλI)w = Xᵀy. With X and y centred, the bias drops out."""
        rows = self.data(settings).training
        centre = rows.terms.mean(axis=0) * settings["bias"]
        level = rows.targets.mean() * settings["bias"]
        terms, targets = rows.terms - centre, rows.targets - level
        penalty = len(rows) * self.ridge(settings) * np.eye(terms.shape[1])
        eigenvalues, eigenvectors = np.linalg.eigh(terms.T @ terms + penalty)
        if eigenvalues[0] > 1e-6 * eigenvalues[-1]:
            slopes = eigenvectors @ (eigenvectors.T @ (terms.T @ targets) / eigenvalues)
        else:  # forming XᵀX has lost too many digits
            if penalty.any():
                terms = np.vstack([terms, np.sqrt(penalty)])
                targets = np.pad(targets, (0, len(penalty)))
            lengths = np.linalg.norm(terms, axis=0)
            lengths[lengths == 0] = lengths.max() or 1
            # A column in tiny units would be taken for rounding noise.
            scale = lengths if lengths.max() > 1e4 * lengths.min() else 1
            slopes = np.linalg.lstsq(terms / scale, targets)[0] / scale
        return np.concatenate([[level - centre @ slopes], slopes])


def _best_ridge(rows: Rows) -> float:
    """Leaving a row out scales its residual by 1 / (1 − leverage), so nothing is refitted."""
    count, width = rows.terms.shape
    if not 10 <= count <= 200 * width:
        return 0.0
    terms, targets = rows.terms - rows.terms.mean(axis=0), rows.targets - rows.targets.mean()
    eigenvalues, eigenvectors = np.linalg.eigh(terms.T @ terms)
    turned, ridges = terms @ eigenvectors, np.array([1e-8, *np.logspace(-4, 1, 16)])
    inverse = 1 / (np.maximum(eigenvalues, 0)[:, None] + count * ridges)
    residuals = targets[:, None] - turned @ (inverse * (turned.T @ targets)[:, None])
    leverage = 1 / count + turned**2 @ inverse
    errors = ((residuals / np.maximum(1 - leverage, 1e-12)) ** 2).mean(axis=0)
    return float(f"{ridges[errors.argmin()]:.2g}") if errors.min() < 0.97 * errors[0] else 0.0
