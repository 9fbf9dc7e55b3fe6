"""Gradient descent, w ← w − η∇J, for every learner that has a gradient."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from core.learning.kernels.backprop import network_descent
from core.learning.kernels.unit import unit_descent, unit_gradient
from core.learning.layers import ACTIVATIONS
from core.learning.learner import Learner, TrainingState
from core.learning.notation import term
from core.learning.optimality import attainable_gain
from core.solving.equation import Equation
from core.solving.parameters import Settings
from core.solving.stop import Stop, StopCode

_DIVERGENCE_RATIO = 1e6  # times the first loss
_WEIGHT_TOLERANCE = 1e-9  # the automatic tolerance when every update sees all the rows
_NO_MOMENTS = np.empty((0, 0))


@dataclass(eq=False, kw_only=True)
class DescentState(TrainingState):
    first_loss: float
    best_loss: float
    moments: np.ndarray  # Adam's
    updates: int = 0
    idle_epochs: int = 0  # since the loss last fell
    rate_cuts: int = 0
    automatic_rate: float = 0.0  # 0 until it is first needed
    last_gradient: np.ndarray | None = None


class Descent(Learner[DescentState]):
    """The automatic η is searched for when a batch is all the rows, and otherwise cut in stages."""

    loss_tolerance: ClassVar[float] = 1e-5  # the automatic tolerance with mini-batches
    max_rate_cuts: ClassVar[int] = 7

    def batch_size(self, settings: Settings) -> int:
        count = len(self.problem.training)
        return min(settings["batch_size"] or count, count)

    def first_rate(self, settings: Settings) -> float:
        """One over a bound on the curvature of J, which no batch overshoots."""
        if self.uses_adam(settings):
            return 0.01
        terms = self.data(settings).training.terms
        lengths = 1 + np.einsum("ij,ij->i", terms, terms)
        curvature = 2 if self.layers(settings).link == "identity" else 0.5
        reach = lengths.mean() + lengths.max() / self.batch_size(settings)
        return 1 / float(curvature * reach + 2 * self.ridge(settings))

    def start(self, settings: Settings) -> DescentState:
        state = self.first_state(settings)
        loss = self.objective(state.weights, settings)
        moments = np.zeros((2, len(state.weights))) if self.uses_adam(settings) else _NO_MOMENTS
        return DescentState(**vars(state), first_loss=loss, best_loss=loss, moments=moments)

    def automatic(self, state: DescentState, settings: Settings) -> Mapping[str, Any]:
        return {
            "learning_rate": state.rate or None,
            "batch_size": self.batch_size(settings),
            "ridge": self.ridge(settings),
        }

    def uses_adam(self, settings: Settings) -> bool:
        return settings.get("optimizer") == "adam"

    def advance(
        self, state: DescentState, settings: Settings, count: int
    ) -> tuple[int, Stop | None]:
        """The weights wait for the end of a batch, however many steps it takes to get there."""
        rows, batch = len(state.order), self.batch_size(settings)
        size = self.rows_in_a_step(settings)
        if state.cursor == 0:
            self.begin_epoch(state, settings)
        cursor = min(state.cursor + count * size, rows)
        taken = math.ceil((cursor - state.cursor) / size)
        last_batch = (cursor - 1) // batch * batch
        self._descend(state, settings, state.cursor // batch * batch, last_batch)
        state.before[:] = state.weights
        if cursor == rows or cursor % batch == 0:
            self._descend(state, settings, last_batch, cursor)
        state.cursor, state.shown = cursor, (last_batch, cursor)
        return taken, self._end_epoch(state, settings) if cursor == rows else None

    def gradient(self, weights: np.ndarray, settings: Settings, order: np.ndarray) -> np.ndarray:
        """∇J on the training rows in `order`."""
        rows, layers = self.data(settings).training, self.layers(settings)
        if layers.sizes[1:] != (1,):
            return self._backpropagate(weights.copy(), settings, order, 0, len(order), len(order))
        total, is_logistic = np.empty(len(weights)), layers.link == "logistic"
        unit_gradient(rows.terms, rows.targets, order, 0, len(order), weights, is_logistic, total)
        return total * self.free(settings) / len(order) + self._decay(settings) * weights

    def measure(self, state: DescentState, settings: Settings) -> Sequence[float]:
        numbers = super().measure(state, settings)
        return [math.inf] * len(numbers) if self._has_diverged(state, settings) else numbers

    def apply(self, state: DescentState, settings: Settings, event: Any) -> None:
        super().apply(state, settings, event)
        state.best_loss, state.idle_epochs, state.rate_cuts = math.inf, 0, 0
        state.automatic_rate, state.last_gradient = 0.0, None

    def explain(self, state: DescentState, settings: Settings) -> list[Equation]:
        count = state.shown[1] - state.shown[0]
        direction = r"\frac{\partial J}{\partial w}"
        note = f"averaged over {count:,} rows" if count > 1 else "on this row"
        if self.uses_adam(settings):
            direction = r"\frac{\hat{m}}{\sqrt{\hat{v}}}"
            note = f"Adam's running means of the gradient and its square, {note}"
        rate: Any = term(r"\eta", state.rate)
        if state.cursor % self.batch_size(settings):
            rate, note = r"\eta", f"waits for the whole batch: {count:,} of its rows are in"
        equations = [Equation.of(r"\Delta w", "=", "-", rate, direction, caption=note)]
        if (rows := self.data(settings).training).sample is rows:
            before, after = (self.objective(w, settings) for w in (state.before, state.weights))
            change = term("J(w)", before), r"\rightarrow", term(r"J(w + \Delta w)", after)
            equations.append(Equation.of(*change, caption="on all the training rows"))
        return equations

    def divergence_reason(self, settings: Settings) -> str:
        rate = settings["learning_rate"]
        advice = "" if self.data(settings).encoding.is_scaled else ", or standardise the features"
        named = "" if rate is None else f" of {rate:g}"
        return f"diverged: the learning rate{named} is too large. Lower it{advice}"

    def _has_diverged(self, state: DescentState, settings: Settings) -> bool:
        rows = self.data(settings).training
        usual = max(state.first_loss, rows.variance, 1e-12)
        return not self.objective(state.weights, settings) <= _DIVERGENCE_RATIO * usual

    def _decay(self, settings: Settings) -> np.ndarray:
        return 2 * self.ridge(settings) * ~self.layers(settings).is_bias

    def _is_exact(self, settings: Settings) -> bool:
        """Whether each update follows the true gradient of a J that has one minimum."""
        is_whole = self.batch_size(settings) == len(self.problem.training)
        return is_whole and len(self.layers(settings).sizes) == 2 and not self.uses_adam(settings)

    def _descend(self, state: DescentState, settings: Settings, first: int, last: int) -> None:
        if first == last:
            return
        batch, layers = self.batch_size(settings), self.layers(settings)
        if settings["learning_rate"] is None and not state.automatic_rate:
            state.automatic_rate = self.first_rate(settings)
        state.rate = settings["learning_rate"] or state.automatic_rate
        if settings["learning_rate"] is None and self._is_exact(settings):
            self._line_search(state, settings)
        elif layers.sizes[1:] == (1,) and not self.uses_adam(settings):
            rows, is_logistic = self.data(settings).training, layers.link == "logistic"
            unit_descent(
                *(
                    rows.terms,
                    rows.targets,
                    state.order,
                    first,
                    last,
                    batch,
                    state.weights,
                    is_logistic,
                ),
                *(state.rate, self.ridge(settings), float(settings["bias"])),
            )
        else:
            pace = state.rate, state.moments, state.updates
            self._backpropagate(state.weights, settings, state.order, first, last, batch, pace)
        state.updates += math.ceil((last - first) / batch)

    def _backpropagate(
        self,
        weights: np.ndarray,
        settings: Settings,
        order: np.ndarray,
        first: int,
        last: int,
        batch: int,
        pace: tuple[float, np.ndarray, int] = (0.0, _NO_MOMENTS, 0),
    ) -> np.ndarray:
        rows, layers = self.data(settings).training, self.layers(settings)
        activation = list(ACTIVATIONS).index(layers.activation)
        return network_descent(
            *(rows.terms, rows.targets, order, first, last, batch, weights),
            *(np.array(layers.sizes), activation, layers.link == "logistic", pace[0]),
            *(self._decay(settings), self.free(settings).astype(float), *pace[1:]),
        )

    def _line_search(self, state: DescentState, settings: Settings) -> None:
        """Barzilai and Borwein's rate (1988, doi:10.1093/imanum/8.1.141), halved while J rises."""
        gradient = self.gradient(state.weights, settings, state.order)
        if state.last_gradient is not None:
            moved, turned = -state.rate * state.last_gradient, gradient - state.last_gradient
            if (curvature := moved @ turned) > 0:
                state.rate = float(curvature / (turned @ turned))
        rows = self.data(settings).training
        limit = self.objective(state.weights, settings, rows) * (1 + 1e-14)
        for _ in range(60):
            if self.objective(state.weights - state.rate * gradient, settings, rows) <= limit:
                break
            state.rate /= 2
        state.weights -= state.rate * gradient
        state.automatic_rate, state.last_gradient = state.rate, gradient

    def _end_epoch(self, state: DescentState, settings: Settings) -> Stop | None:
        state.epoch, state.cursor = state.epoch + 1, 0
        tolerance = settings["tolerance"]
        if not self._is_exact(settings):
            return self._check_plateau(state, settings)
        moved, size = np.abs(state.weights - state.before).max(), np.abs(state.weights).max()
        if tolerance != 0 and moved <= (tolerance or _WEIGHT_TOLERANCE) * size < math.inf:
            return self._final_stop(state, settings, "the weights stopped changing")
        return None

    def _check_plateau(self, state: DescentState, settings: Settings) -> Stop | None:
        """Mini-batches never come to rest, so a loss that no longer falls is the sign."""
        loss = self.objective(state.weights, settings)
        gain = (settings["tolerance"] or self.loss_tolerance) * (
            loss + 0.1 * self._spread(settings)
        )
        state.idle_epochs = 0 if loss < state.best_loss - gain else state.idle_epochs + 1
        if not state.idle_epochs:
            state.best_loss = loss
        is_automatic = settings["learning_rate"] is None
        updates = len(state.order) / self.batch_size(settings)
        if state.idle_epochs < max(min(500 / updates, 100), 1 if is_automatic else 10):
            return None
        if is_automatic and state.rate_cuts < self.max_rate_cuts:
            state.automatic_rate /= 3
            state.rate_cuts, state.idle_epochs = state.rate_cuts + 1, 0
        elif settings["tolerance"] != 0:
            if state.best_loss < state.first_loss > loss or is_automatic:
                return self._final_stop(state, settings, "the loss stopped falling")
            return Stop(StopCode.STALLED, "the loss did not fall: try another learning rate")
        return None

    def _final_stop(self, state: DescentState, settings: Settings, sign: str) -> Stop:
        """Steps also die away in a narrow valley, on a plateau, or because η is tiny."""
        data, layers = self.data(settings), self.layers(settings)
        share = 1e-6 if self._is_exact(settings) else 1e-4 if len(layers.sizes) == 2 else 2e-2
        spread = data.training.variance if layers.link == "identity" else 1.0
        slack = share * spread + min(100 * share, 0.02) * self.objective(state.weights, settings)
        given = self.ridge(settings), settings.get("bias", True)
        if attainable_gain(layers, state.weights, data.training, *given) <= slack + 1e-20:
            return Stop(StopCode.CONVERGED, f"converged: {sign}")
        if not data.encoding.is_scaled and np.abs(data.training.sample.terms).max() > 10:
            advice = "Standardise the features"
        elif settings["learning_rate"] is not None:
            advice = "Try another learning rate"
        else:
            advice = "Lower the tolerance" if settings["tolerance"] else "Try other settings"
        return Stop(StopCode.STALLED, f"stalled: {sign}, short of a minimum. {advice}")

    def _spread(self, settings: Settings) -> float:
        """A loss that heads for 0 gains a steady share for ever, so gains count against this."""
        is_plain = self.layers(settings).link == "identity" and not self.scales_target()
        return 0.0 if is_plain else 1.0
