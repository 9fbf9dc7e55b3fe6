"""The perceptron."""

from dataclasses import replace

import numpy as np

from core.compiled import kernel
from core.errors import InputError
from core.learning import parameters as shared
from core.learning.kernels.order import fetch_ahead
from core.learning.layers import Layers, layers_of
from core.learning.learner import Fit, Learner
from core.solving.parameters import Choice, Settings, Switch

_MAX_TRIES = 1000  # at one row
_TINY_TABLE = 16
_TIE = 1e-9  # times η: a sum this near to 0 is 0, so that rounding never decides


class Perceptron(Learner):
    """Rosenblatt's perceptron (1958), for two classes.

    S = w₀ + Σ wᵢxᵢ. The output o is +1 if S > 0, and otherwise −1. When o differs from the target
    t, each weight moves by η(t − o)xᵢ. The class that sorts last is +1.

    Training ends after an epoch with no mistake. If there is none, it keeps the weights that had
    the most rows right (Gallant's pocket, 1990). They are judged after every change on a tiny
    table, and otherwise at the end of each epoch.
    """

    name = "perceptron"
    parameters = (
        replace(shared.LEARNING_RATE, default=0.1, help="The size of each correction."),
        replace(shared.EPOCHS, default=50),
        replace(shared.BIAS, advanced=False),
        replace(shared.INITIAL_WEIGHTS, advanced=False),
        Choice(
            "activation",
            "Unit shown",
            "step",
            "The response that the pictures show. The rule always learns from the sign of S.",
            choices=("step", "linear", "sigmoid"),
        ),
        shared.STEP,
        Switch(
            "repeat_until_correct",
            "Repeat until right",
            False,
            "Stay on a row until it comes out right, as in the classroom tables.",
            live=False,
            advanced=True,
        ),
        replace(shared.DEGREE, advanced=True),
        replace(shared.TOLERANCE, help="0 goes on after an epoch with no mistake."),
        shared.STANDARDIZE,
        shared.SHUFFLE,
        shared.SEED,
    )

    def predicts_classes(self, settings: Settings) -> bool:
        if (count := len(self.problem.classes[1])) > 2:
            raise InputError(
                f"A perceptron tells two classes apart, and {self.problem.target!r:.60} has "
                f"{count}. Use logistic regression or the network."
            )
        return True

    def layers(self, settings: Settings) -> Layers:
        width = self.data(settings).training.terms.shape[1]
        return layers_of((width, 1), "step", threshold=_TIE * settings["learning_rate"])

    def first_weights(self, settings: Settings) -> np.ndarray:
        random = np.random.default_rng(settings["seed"])
        return random.uniform(-0.5, 0.5, self.layers(settings).count).round(2)

    def step_name(self, settings: Settings) -> str:
        return settings["step"] or ("row" if len(self.problem.training) <= _TINY_TABLE else "epoch")

    def step_limit(self, settings: Settings) -> int:
        """`advance` counts the epochs itself, for their length varies when rows are repeated."""
        return super().step_limit(settings) * self._tries(settings)

    def start(self, settings: Settings) -> Fit:
        state = super().start(settings)
        state.memory.update(
            tries=0, mistakes=0, best=state.weights.copy(), best_loss=1.0, gave_up=False
        )
        return state

    def kept_weights(self, state: Fit) -> np.ndarray:
        return state.memory["best"] if state.memory["gave_up"] else state.weights

    def advance(self, state: Fit, settings: Settings, count: int) -> tuple[int, str | None]:
        rows, memory = self.data(settings).training, state.memory
        by_epoch = self.step_name(settings) == "epoch"
        if state.cursor == memory["tries"] == 0:
            self.begin_epoch(state, settings)
        state.rate, memory["gave_up"] = settings["learning_rate"], False
        wanted, taken = 2**62 if by_epoch else count, 0
        is_tiny = len(rows) <= _TINY_TABLE
        while taken < wanted and state.cursor < len(rows):
            tried, last, state.cursor, memory["tries"], mistakes = _learn(
                *(rows.terms, rows.targets, state.order, state.weights, state.before),
                *(state.rate, float(settings["bias"]), self._tries(settings)),
                *(state.cursor, memory["tries"], 1 if is_tiny else wanted),
            )
            taken, state.shown = taken + tried, (last, last + 1)
            memory["mistakes"] += mistakes
            if is_tiny:
                self._pocket(state, settings)
        stop = self._end_epoch(state, settings) if state.cursor == len(rows) else None
        return 1 if by_epoch else taken, stop

    def _tries(self, settings: Settings) -> int:
        return _MAX_TRIES if settings["repeat_until_correct"] else 1

    def _pocket(self, state: Fit, settings: Settings) -> None:
        if (loss := self.objective(state.weights, settings)) <= state.memory["best_loss"]:
            state.memory.update(best=state.weights.copy(), best_loss=loss)

    def _end_epoch(self, state: Fit, settings: Settings) -> str | None:
        memory, count = state.memory, len(state.order)
        is_clean = memory["mistakes"] == 0
        state.epoch, state.cursor, memory["mistakes"] = state.epoch + 1, 0, 0
        self._pocket(state, settings)
        if is_clean and settings["tolerance"] != 0:
            return f"converged: no mistake in epoch {state.epoch:,}"
        if state.epoch % settings["epochs"]:
            return None
        memory["gave_up"] = True
        loss = self.objective(memory["best"], settings, self.data(settings).training)
        if loss == 0:
            return f"{self.limit_reason(settings)}, with every row right"
        return (
            f"the classes were not separated in {state.epoch:,} epochs, and may not be linearly "
            f"separable. Kept the best weights: {round(count * (1 - loss)):,} of "
            f"{count:,} rows right"
        )


@kernel
def _learn(
    terms: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    before: np.ndarray,
    rate: float,
    bias_input: float,
    most_tries: int,
    cursor: int,
    tries: int,
    count: int,
) -> tuple[int, int, int, int, int]:
    """Up to `count` tries, to the end of the epoch at most."""
    taken = mistakes = last = 0
    slopes = weights[1:]
    while taken < count and cursor < len(order):
        fetch_ahead(terms, targets, order, cursor)
        row, last = order[cursor], cursor
        if taken == count - 1 or cursor == len(order) - 1:
            for i in range(len(weights)):
                before[i] = weights[i]
        total = weights[0]
        for i in range(len(slopes)):
            total += slopes[i] * terms[row, i]
        output, target = (1.0 if total > _TIE * rate else -1.0), 2 * targets[row] - 1
        taken, tries, again = taken + 1, tries + 1, False
        if output != target:
            mistakes += 1
            change = rate * (target - output)
            weights[0] += change * bias_input
            for i in range(len(slopes)):
                slopes[i] += change * terms[row, i]
            again = tries < most_tries and (bias_input != 0 or terms[row].any())
        if not again:
            cursor, tries = cursor + 1, 0
    return taken, last, cursor, tries, mistakes
