"""A learner as units and connections, with what flows through them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core.learning.columns import label
from core.learning.notation import STANDARDISED, number
from core.learning.plots.plot_sample import SampleProbe, worked_example
from core.learning.problem import EncodedProblem

_CELLS, _MAX_ROWS = 24, 2000


@dataclass(frozen=True, eq=False)
class NetworkDiagram:
    inputs: list[str]
    outputs: list[str]
    weights: list[np.ndarray]  # of each layer, as (1 + inputs, units), as the row met them
    updated: list[np.ndarray]  # the model's, after that
    gradients: list[np.ndarray] | None  # ∂J/∂w at the last update, in the same form
    row: int  # the table's row that the values below are for
    values: list[np.ndarray]  # of the inputs, of each hidden layer, and of the outputs
    sums: np.ndarray  # of the outputs
    responses: list[np.ndarray]  # for each layer, (units, y, x) from −1 to 1 over two features
    has_bias: bool
    fires: bool  # the first output's sum is over its threshold
    units: str  # a note on them, where they are not the table's


class NetworkProbe(SampleProbe):
    def __call__(self, run: Any) -> NetworkDiagram:
        solver, state, settings, sample = run.solver, run.state, run.settings, self.sample(run)
        layers, data, weights = solver.layers(settings), sample.data, solver.model_weights(state)
        (row, met), gradients, responses = worked_example(run), None, []
        with np.errstate(all="ignore"):
            *values, sums = layers.activities(met, data.training.terms[row : row + 1])
            rows = state.order[slice(*state.shown)] if state.shown[1] else state.order
            gradient = solver.gradient(state.before, settings, rows[:_MAX_ROWS].copy())
            if gradient is not None:
                gradients = layers.matrices(np.nan_to_num(gradient))
            if sample.axes and len(layers.sizes) > 2:
                *hidden, last = layers.activities(weights, sample.grid(_CELLS)[0])[1:]
                last = 2 * layers.outputs(last) - 1 if data.classes else last
                responses = [_maps(each, len(sample.axes)) for each in (*hidden, last)]
        names = [label(name) for name in data.classes]
        return NetworkDiagram(
            data.encoding.input_names,
            names if len(names) > 2 else ["output"],
            layers.matrices(met.copy()),
            layers.matrices(weights.copy()),
            gradients,
            int(solver.problem.training[row]),
            [each[0] for each in (*values, layers.outputs(sums) * data.unit + data.offset)],
            sums[0],
            responses,
            settings.get("bias", True),
            bool(sums[0, 0] > layers.threshold * (layers.link == "step")),
            _units(data),
        )


def _units(data: EncodedProblem) -> str:
    notes = [STANDARDISED] * data.encoding.is_scaled
    if data.is_target_scaled:
        notes.append(f"The output is {number(data.offset)} + {number(data.unit)} × S.")
    return " ".join(notes)


def _maps(activity: np.ndarray, axes: int) -> np.ndarray:
    maps = np.nan_to_num(activity.T).reshape(activity.shape[1], _CELLS if axes == 2 else 1, _CELLS)
    return maps / np.abs(maps).max(axis=(1, 2), keepdims=True).clip(1)
