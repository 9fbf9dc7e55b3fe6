"""Rows whose features are the pixels of a small square picture."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.learning.plots.plot_sample import worked_example
from core.learning.task import Task

_MAX_SIDE, _MAX_PICTURES = 32, 16


@dataclass(frozen=True, eq=False)
class Pictures:
    pixels: np.ndarray  # (pictures, side, side), from 0 (black) to 1
    rows: np.ndarray  # of the table
    classes: tuple[Any, ...]
    actual: np.ndarray  # the number of each one's class
    predicted: np.ndarray  # by the model as it stands
    current: int  # which of them was last looked at
    inputs: np.ndarray  # its pixels, as the weights meet them
    symbol: str  # of those
    weights: np.ndarray | None  # as they were then, for a lone unit with one for each pixel
    updated: np.ndarray  # the weights as they stand
    bias: float | None
    total: float  # S, with the earlier weights
    called: int  # the class that it gave


def picture_side(task: Task) -> int:
    """0, unless the features are a square number of pixels: 0 to 1, or named alike and numbered."""
    side = math.isqrt(len(task.features))
    if not (2 <= side <= _MAX_SIDE and side**2 == len(task.features) == len(task.number_features)):
        return 0
    values = task.table[list(task.features)].iloc[:200].to_numpy(float, na_value=np.nan)
    stems = {name.rstrip("0123456789_") for name in task.features}
    is_numbered = len(stems) == 1 and (values >= 0).all() and (values % 1 == 0).all()
    return side * bool(is_numbered or ((values >= 0) & (values <= 1)).all())


def pictures(run: Any) -> Pictures | None:
    solver, settings, problem = run.solver, run.settings, run.solver.problem
    layers, data = solver.layers(settings), solver.data(settings)
    side = math.isqrt(len(problem.features))
    if not data.classes or side**2 != len(data.encoding.means):
        return None
    row, weights = worked_example(run)
    first = row - row % _MAX_PICTURES
    page = slice(first, first + _MAX_PICTURES)
    rows, terms = problem.training[page], data.training.terms[page]
    pixels = problem.table.iloc[rows][list(problem.features)].to_numpy(float, na_value=0)
    is_unit = layers.sizes == (side**2, 1)
    with np.errstate(all="ignore"):
        predicted = layers.decide(layers.sums(solver.model_weights(run.state), terms))
        sums = layers.sums(weights, terms)
    return Pictures(
        (pixels / max(pixels.max(), 1)).clip(0, 1).reshape(-1, side, side),
        rows,
        data.classes,
        data.training.targets[page].astype(int),
        predicted,
        row - first,
        terms[row - first, : side**2],
        data.encoding.input_symbol,
        weights[1:].reshape(side, side).copy() if is_unit else None,
        solver.model_weights(run.state)[1:].copy(),
        float(weights[0]) if is_unit and settings.get("bias", True) else None,
        float(sums[row - first, 0]),
        int(layers.decide(sums)[row - first]),
    )
