"""The contract of a learner, and what all of them share."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from core.errors import InputError
from core.learning import parameters as shared
from core.learning.features import fit_encoding
from core.learning.kernels.order import shuffle
from core.learning.layers import Layers, Link, layers_of
from core.learning.model import Model
from core.learning.problem import EncodedProblem, Problem, Rows
from core.solving.equation import Equation
from core.solving.parameters import Parameter, Settings
from core.solving.solver import Series, Solver
from core.solving.stop import Stop

_MAX_STEPS_MEASURED = 64  # an epoch of more steps than this is measured at its end only


@dataclass(eq=False)
class TrainingState:
    weights: np.ndarray
    order: np.ndarray  # of the training rows, in this epoch
    before: np.ndarray  # the weights before the last update
    epoch: int = 0  # those completed
    cursor: int = 0  # the rows completed in this epoch
    shown: tuple[int, int] = (0, 0)  # the stretch of `order` that was last looked at
    rate: float = 0.0  # of the last update

    @property
    def current_epoch(self) -> int:
        """The epoch of the last step, from 1."""
        return self.epoch + (self.cursor > 0 or self.epoch == 0 < self.shown[1])


State = TypeVar("State", bound=TrainingState)


def setting(settings: Settings, parameter: Parameter) -> Any:
    """A learner that does not declare one of the shared parameters gets its default."""
    return settings.get(parameter.name, parameter.default)


def _given_weights(given: Sequence[float], layers: Layers) -> np.ndarray:
    """With the biases or without, so that one list serves whether Bias is on or off."""
    weights, is_slope = np.zeros(layers.count), ~layers.is_bias
    if len(given) == layers.count:
        weights[:] = given
    elif len(given) == is_slope.sum():
        weights[is_slope] = given
    else:
        raise InputError(
            f"initial_weights needs {layers.count} numbers with the bias first, or "
            f"{is_slope.sum()} without it, not {len(given)}."
        )
    return weights


class Learner(Solver[State]):
    """Weights in layers, fitted to a table. Only the abstract methods must be written.

    The other public methods are what the views ask of a learner, and each has a default.
    """

    link: ClassVar[Link] = "identity"
    takes_any_target: ClassVar[bool] = False  # classes or numbers alike
    iterative: ClassVar[Settings] = {}  # the settings under which a start and a rate matter

    def __init__(self, problem: Problem, name: str) -> None:
        self.problem, self.name = problem, name
        self._data: tuple[Any, EncodedProblem] | None = None
        self._scored: tuple[Any, tuple[float, float]] | None = None

    @abstractmethod
    def predicts_classes(self, settings: Settings) -> bool:
        """Raises InputError if the target does not suit this learner."""

    def layers(self, settings: Settings) -> Layers:
        data = self.data(settings)
        threshold = 0.5 if self.link == "identity" else 0.0  # two classes are coded 0 and 1
        return layers_of(
            (data.training.terms.shape[1], data.outputs), self.link, threshold=threshold
        )

    def first_weights(self, settings: Settings) -> np.ndarray:
        return np.zeros(self.layers(settings).count)

    def gradient(
        self, weights: np.ndarray, settings: Settings, order: np.ndarray
    ) -> np.ndarray | None:
        """∇J on the training rows in `order`, if the learner follows one."""
        return None

    def minimum(self, settings: Settings) -> np.ndarray | None:
        """The weights at the minimum of J, if it has just one."""
        return None

    def explain(self, state: State, settings: Settings) -> list[Equation]:
        """The rule of the last update, with its numbers."""
        return []

    def response(self, sums: np.ndarray, settings: Settings) -> np.ndarray:
        """The output that the pictures show. With two classes it runs from 0 to 1."""
        layers = self.layers(settings)
        return (sums > layers.threshold) * 1.0 if layers.link == "step" else layers.outputs(sums)

    def batch_size(self, settings: Settings) -> int:
        return 1

    def is_direct(self, settings: Settings) -> bool:
        """Whether it jumps to its answer in one step."""
        return False

    def ridge(self, settings: Settings) -> float:
        return 0.0

    def step_name(self, settings: Settings) -> str:
        return setting(settings, shared.STEP) or "epoch"

    def model_weights(self, state: State) -> np.ndarray:
        """The weights that the model gets."""
        return state.weights

    def data(self, settings: Settings) -> EncodedProblem:
        key = tuple(settings.get(name) for name in ("degree", "standardize", "bias", "task"))
        if self._data is None or self._data[0] != key:
            self._data, self._scored = (key, self._prepare(settings)), None
        return self._data[1]

    def first_state(self, settings: Settings) -> TrainingState:
        """The part of the start that all learners share."""
        layers, given = self.layers(settings), setting(settings, shared.INITIAL_WEIGHTS)
        first = self.first_weights(settings) if given is None else _given_weights(given, layers)
        weights = np.where(self.free(settings), first, 0.0)
        self.series = self._series(settings, layers)
        order = np.arange(len(self.problem.training), dtype=np.int32)
        return TrainingState(weights, order, weights.copy())

    def free(self, settings: Settings) -> np.ndarray:
        """Which weights are learnt. Without a bias, its place holds 0."""
        return ~self.layers(settings).is_bias | settings.get("bias", True)

    def followed(self, settings: Settings) -> np.ndarray:
        """The places of the weights that the history records, as w0, w1 and so on."""
        return np.flatnonzero(self.free(settings))[: self.problem.followed]

    def rows_in_a_step(self, settings: Settings) -> int:
        sizes = {"row": 1, "batch": self.batch_size(settings)}
        return sizes.get(self.step_name(settings), len(self.problem.training))

    def steps_in_an_epoch(self, settings: Settings) -> int:
        return math.ceil(len(self.problem.training) / self.rows_in_a_step(settings))

    def step_limit(self, settings: Settings) -> int:
        return setting(settings, shared.EPOCHS) * self.steps_in_an_epoch(settings)

    def stride(self, settings: Settings) -> int:
        steps = self.steps_in_an_epoch(settings)
        return 1 if steps <= _MAX_STEPS_MEASURED else steps

    def limit_reason(self, settings: Settings) -> str:
        return f"reached the limit of {setting(settings, shared.EPOCHS):,} epochs"

    def begin_epoch(self, state: TrainingState, settings: Settings) -> None:
        if setting(settings, shared.SHUFFLE) and self.batch_size(settings) < len(state.order):
            shuffle(state.order, setting(settings, shared.SEED) * 2**31 + state.epoch)

    def score(self, weights: np.ndarray, settings: Settings, rows: Rows) -> tuple[float, float]:
        """The loss without the ridge, and the accuracy or R²."""
        key = (weights.tobytes(), id(rows), layers := self.layers(settings))
        if self._scored is None or self._scored[0] != key:
            with np.errstate(over="ignore", invalid="ignore"):
                sums = layers.sums(weights, rows.terms)
                loss = layers.loss(sums, rows.targets)
            if layers.link == "step":
                metric = 1 - loss
            elif self.data(settings).classes:
                metric = np.count_nonzero(layers.decide(sums) == rows.targets) / len(rows)
            else:
                metric = 1 - loss / rows.variance if rows.variance else 0.0
            self._scored = key, (loss, metric)
        return self._scored[1]

    def objective(self, weights: np.ndarray, settings: Settings, rows: Rows | None = None) -> float:
        """J: the loss on the training rows' sample, plus λ times the sum of the squared weights."""
        loss = self.score(weights, settings, rows or self.data(settings).training.sample)[0]
        if ridge := self.ridge(settings):
            slopes = weights[~self.layers(settings).is_bias]
            with np.errstate(over="ignore", invalid="ignore"):
                loss += ridge * float(slopes @ slopes)
        return loss

    def measure(self, state: State, settings: Settings) -> Sequence[float]:
        data, weights = self.data(settings), self.model_weights(state)
        numbers: list[float] = [state.current_epoch]
        for rows in filter(None, (data.training, data.validation)):
            loss, metric = self.score(weights, settings, rows.sample)
            numbers += [loss * data.unit**2, metric]
        if self._shows_rows(settings):
            numbers += self._last_row(state, settings)
        return numbers + state.weights[self.followed(settings)].tolist()

    def model(self, state: State, settings: Settings) -> Model:
        data, layers = self.data(settings), self.layers(settings)
        weights = self.model_weights(state).copy()
        last = layers.matrices(weights)[-1]
        last *= data.unit
        last[0] += data.offset
        used = dict(settings) | ({"ridge": self.ridge(settings)} if "ridge" in settings else {})
        target = self.problem.target
        return Model(self.name, target, data.classes, data.encoding, layers, weights, used)

    def scales_target(self) -> bool:
        return False

    def _prepare(self, settings: Settings) -> EncodedProblem:
        problem, offset, unit = self.problem, 0.0, 1.0
        classes: tuple[Any, ...] = ()
        if self.predicts_classes(settings):
            targets, classes = problem.classes
        else:
            targets = problem.table[problem.target].to_numpy(float, na_value=np.nan)
            if np.abs(targets[problem.training]).max() > 1e100:
                raise InputError(f"The values of {problem.target!r:.60} are too large.")
            if self.scales_target():
                known = targets[problem.training]
                offset, unit = float(known.mean()), float(known.std()) or 1.0
        targets = (targets - offset) / unit
        choices = [setting(settings, p) for p in (shared.DEGREE, shared.STANDARDIZE, shared.BIAS)]
        encoding, terms = fit_encoding(problem.rows(problem.training), problem.features, *choices)
        validation = None
        if len(problem.validation):
            held = encoding.encode(problem.rows(problem.validation))
            validation = Rows(held, targets[problem.validation])
        training = Rows(terms, targets[problem.training])
        return EncodedProblem(encoding, training, validation, classes, offset, unit)

    def _shows_rows(self, settings: Settings) -> bool:
        is_single = self.rows_in_a_step(settings) == 1
        return is_single and self.layers(settings).sizes[-1] == 1

    def _last_row(self, state: TrainingState, settings: Settings) -> list[float]:
        """The row last looked at, counted from 1, and its S, output and target at the time."""
        if not state.shown[1]:
            return [0.0] * 4
        rows, layers = self.data(settings).training, self.layers(settings)
        row = state.order[state.shown[1] - 1]
        sums, target = layers.sums(state.before, rows.terms[row : row + 1]), rows.targets[row]
        if layers.link == "step":
            sums[np.abs(sums) <= layers.threshold], target = 0, 2 * target - 1
        return [self.problem.training[row] + 1, sums[0, 0], layers.outputs(sums)[0, 0], target]

    def _series(self, settings: Settings, layers: Layers) -> tuple[Series, ...]:
        losses = {"identity": "Mean squared error", "logistic": "Cross-entropy", "step": ""}
        name, title = ("accuracy", "Accuracy") if self.data(settings).classes else ("r2", "R²")
        series = [Series("epoch", "epoch")]
        for prefix in ("", "validation_")[: 1 + bool(len(self.problem.validation))]:
            part = prefix.rstrip("_") or "training"
            series += [Series(prefix + "loss", part, losses[layers.link])]
            series += [Series(prefix + name, part, title)]
        if self._shows_rows(settings):
            series += [Series(each, each) for each in ("row", "S", "output", "target")]
        return (*series, *(Series(f"w{at}", f"w{at}") for at in self.followed(settings)))


class OnlineLearner(Learner[TrainingState]):
    """A learner that is nothing but a rule for one row. It stops at the limit of epochs."""

    @abstractmethod
    def update(
        self, weights: np.ndarray, x: np.ndarray, target: float, settings: Settings
    ) -> np.ndarray:
        """Δw. `x` starts with the bias's input, and a class's `target` is its number from 0."""

    def start(self, settings: Settings) -> TrainingState:
        return self.first_state(settings)

    def advance(
        self, state: TrainingState, settings: Settings, count: int
    ) -> tuple[int, Stop | None]:
        rows, bias = self.data(settings).training, float(setting(settings, shared.BIAS))
        if state.cursor == 0:
            self.begin_epoch(state, settings)
        end = min(state.cursor + self.rows_in_a_step(settings), len(rows))
        with np.errstate(over="ignore", invalid="ignore"):  # the run notices a divergence
            for row in state.order[state.cursor : end]:
                state.before[:], x = state.weights, np.append(bias, rows.terms[row])
                state.weights += self.update(state.before, x, rows.targets[row], settings)
        state.shown, state.cursor = (end - 1, end), end % len(rows)
        state.epoch += end == len(rows)
        return 1, None
