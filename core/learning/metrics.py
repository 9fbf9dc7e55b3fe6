"""How good a model is on rows whose answers are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.errors import InputError
from core.learning.columns import as_table, categories, is_number, label, require
from core.learning.layers import Layers
from core.learning.model import Model
from core.learning.problem import has_value

TITLES = {"r2": "R²", "mse": "MSE", "mae": "MAE", "auc": "AUC"}
_MAX_ROC_POINTS = 400


@dataclass(frozen=True, eq=False)
class Scores:
    """The first of the numbers is the main one. With two classes, the second is the positive."""

    count: int
    numbers: dict[str, float]
    confusion: np.ndarray | None = None  # rows are the truth, and columns the prediction
    curves: tuple[np.ndarray, ...] = ()  # ROC, as (2, points): one, or each class against the rest
    residuals: np.ndarray | None = None  # of numbers: the truth less the prediction


def score(model: Model, table: pd.DataFrame) -> Scores:
    table = as_table(table)
    require(table, [model.target])
    table = table[has_value(table[model.target])]
    column = table[model.target]
    if not len(table) or not (model.classes or is_number(column.dtype)):
        raise InputError(f"{model.target!r:.60} has no values to score against.")
    if model.classes:
        codes, labels = categories(column)
        places = {label(name): place for place, name in enumerate(model.classes)}
        truth = np.array([places.get(text, -1) for text in labels])[codes]
    else:
        truth = column.to_numpy(float)
    return score_sums(model.layers, model.sums(table), truth, len(model.classes))


def score_sums(layers: Layers, sums: np.ndarray, truth: np.ndarray, classes: int) -> Scores:
    """A class that the model does not know has the number −1, and is always wrong."""
    if not classes:
        errors = sums[:, 0] - truth
        mse, spread = float(np.mean(errors**2)), float(truth.var())
        r2 = 1 - mse / spread if spread else np.nan
        numbers = {"r2": r2, "mse": mse, "mae": float(np.abs(errors).mean())}
        return Scores(len(truth), numbers, residuals=-errors[:: len(errors) // 20_000 + 1])
    truth = truth.astype(int)
    pairs = (truth * classes + layers.decide(sums))[truth >= 0]
    confusion = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
    right, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        sensitivity = right / actual
        specificity = 1 - (called - right) / (len(truth) - actual)
    if classes == 2:
        judged, strengths = [1], [sums[:, 0]]
    else:
        judged = np.flatnonzero(actual).tolist() or [0]
        strengths = list(layers.outputs(sums).T[judged])
    curves = [_roc(each, truth == k) for k, each in zip(judged, strengths, strict=True)]
    numbers = {
        "accuracy": right.sum() / len(truth),
        "sensitivity": sensitivity[judged].mean(),
        "specificity": specificity[judged].mean(),
        "auc": np.mean([np.trapezoid(curve[1], curve[0]) for curve in curves]),
    }
    thinned = tuple(_thinned(curve) for curve in curves)
    return Scores(len(truth), {k: float(v) for k, v in numbers.items()}, confusion, thinned)


def _roc(strength: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """The false and true positive rates, as the threshold falls past each distinct strength."""
    order = np.argsort(-strength)
    ends = np.append(np.diff(strength[order]) != 0, True)
    counts = np.cumsum([~is_positive[order], is_positive[order]], axis=1)[:, ends]
    with np.errstate(invalid="ignore"):
        return np.pad(counts, ((0, 0), (1, 0))) / counts[:, -1:]


def _thinned(curve: np.ndarray) -> np.ndarray:
    count = curve.shape[1]
    return curve[:, np.linspace(0, count - 1, min(count, _MAX_ROC_POINTS)).round().astype(int)]
