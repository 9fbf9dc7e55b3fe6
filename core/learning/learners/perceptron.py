"""The perceptron."""

from dataclasses import dataclass, replace

import numpy as np

from core.compiled import kernel
from core.errors import InputError
from core.learning import parameters as shared
from core.learning.kernels.order import prefetch_row
from core.learning.layers import Layers, layers_of, sigmoid
from core.learning.learner import Learner, TrainingState
from core.learning.notation import term
from core.solving.equation import Equation
from core.solving.parameters import Choice, Settings, Switch
from core.solving.stop import Stop, StopCode

_MAX_TRIES = 1000  # at one row
_TINY_TABLE = 16
_TIE = 1e-9  # times η: a sum this near to 0 is 0, so that rounding never decides


@dataclass(eq=False, kw_only=True)
class PerceptronState(TrainingState):
    best: np.ndarray  # the pocket
    best_loss: float = 1.0
    tries: int = 0  # at the present row
    mistakes: int = 0  # in this epoch
    gave_up: bool = False

    @property
    def current_epoch(self) -> int:
        return self.epoch + (self.cursor > 0 or self.tries > 0)


class Perceptron(Learner[PerceptronState]):
    """Rosenblatt's perceptron (1958, doi:10.1037/h0042519), for two classes.

    S = w₀ + Σ wᵢxᵢ. The output o is +1 if S > 0, and otherwise −1. When o differs from the target
    t, each weight moves by η(t − o)xᵢ. The class that sorts last is +1.

    Training ends after an epoch with no mistake. If there is none, it keeps the weights that had
    the most rows right (Gallant's pocket, 1990, doi:10.1109/72.80230). They are judged after every
    change on a tiny table, and otherwise at the end of each epoch.
    """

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

    def start(self, settings: Settings) -> PerceptronState:
        state = self.first_state(settings)
        return PerceptronState(**vars(state), best=state.weights.copy())

    def response(self, sums: np.ndarray, settings: Settings) -> np.ndarray:
        if settings["activation"] == "step":
            return super().response(sums, settings)
        return sigmoid(sums) if settings["activation"] == "sigmoid" else (sums + 1) / 2

    def explain(self, state: PerceptronState, settings: Settings) -> list[Equation]:
        layers, rows = self.layers(settings), self.data(settings).training
        row = state.order[state.shown[0]]
        output = layers.outputs(layers.sums(state.before, rows.terms[row : row + 1]))[0, 0]
        target = 2 * rows.targets[row] - 1
        error = "(", term("t", target), "-", term("o", output), ")"
        note = "o = t, so no weight changes" * bool(output == target)
        rate, signal = term(r"\eta", state.rate), f"{self.data(settings).encoding.input_symbol}_i"
        return [Equation.of(r"\Delta w_i", "=", rate, *error, signal, caption=note)]

    def model_weights(self, state: PerceptronState) -> np.ndarray:
        return state.best if state.gave_up else state.weights

    def advance(
        self, state: PerceptronState, settings: Settings, count: int
    ) -> tuple[int, Stop | None]:
        rows = self.data(settings).training
        by_epoch = self.step_name(settings) == "epoch"
        if state.cursor == state.tries == 0:
            self.begin_epoch(state, settings)
        state.rate, state.gave_up = settings["learning_rate"], False
        wanted, taken = 2**62 if by_epoch else count, 0
        is_tiny = len(rows) <= _TINY_TABLE
        while taken < wanted and state.cursor < len(rows):
            tried, last, state.cursor, state.tries, mistakes = _learn(
                *(rows.terms, rows.targets, state.order, state.weights, state.before),
                *(state.rate, float(settings["bias"]), self._tries(settings)),
                *(state.cursor, state.tries, 1 if is_tiny else wanted),
            )
            taken, state.shown = taken + tried, (last, last + 1)
            state.mistakes += mistakes
            if is_tiny:
                self._pocket(state, settings)
        stop = self._end_epoch(state, settings) if state.cursor == len(rows) else None
        return 1 if by_epoch else taken, stop

    def _tries(self, settings: Settings) -> int:
        return _MAX_TRIES if settings["repeat_until_correct"] else 1

    def _pocket(self, state: PerceptronState, settings: Settings) -> None:
        if (loss := self.objective(state.weights, settings)) <= state.best_loss:
            state.best, state.best_loss = state.weights.copy(), loss

    def _end_epoch(self, state: PerceptronState, settings: Settings) -> Stop | None:
        count = len(state.order)
        is_clean = state.mistakes == 0
        state.epoch, state.cursor, state.mistakes = state.epoch + 1, 0, 0
        self._pocket(state, settings)
        if is_clean and settings["tolerance"] != 0:
            return Stop(StopCode.CONVERGED, f"converged: no mistake in epoch {state.epoch:,}")
        if state.epoch % settings["epochs"]:
            return None
        state.gave_up = True
        loss = self.objective(state.best, settings, self.data(settings).training)
        if loss == 0:
            return Stop(StopCode.LIMIT, f"{self.limit_reason(settings)}, with every row right")
        return Stop(
            StopCode.LIMIT,
            f"the classes were not separated in {state.epoch:,} epochs, and may not be linearly "
            f"separable. Kept the best weights: {round(count * (1 - loss)):,} of "
            f"{count:,} rows right",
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
    max_tries: int,
    cursor: int,
    tries: int,
    count: int,
) -> tuple[int, int, int, int, int]:
    """Up to `count` tries, to the end of the epoch at most."""
    taken = mistakes = last = 0
    slopes = weights[1:]
    while taken < count and cursor < len(order):
        prefetch_row(terms, targets, order, cursor)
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
            again = tries < max_tries and (bias_input != 0 or terms[row].any())
        if not again:
            cursor, tries = cursor + 1, 0
    return taken, last, cursor, tries, mistakes
