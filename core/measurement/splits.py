"""Thresholds from a few classified objects, where the objects fall plainly into groups.

A handful of examples cannot choose among thirty measurements: several will part them by chance.
The unclassified objects can, as only a real marker leaves a valley among them all (the cluster
assumption: Chapelle and Zien 2005, https://proceedings.mlr.press/r5/chapelle05b.html).
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from core.errors import InputError
from core.measurement.columns import LAYER, feature_columns
from core.measurement.gates import Gate, Range, by_object, on_layer

if TYPE_CHECKING:
    import pandas as pd

# The gap between two groups' means, in their standard deviations. Cut in half, one bell curve
# scores 2.7 and an even spread 3.5.
_PLAIN = 4.0
_MEAN_BONUS = 1.5  # of a channel's statistics, the mean carries over best to other images


def learn_gates(table: "pd.DataFrame") -> list[Gate]:
    """Gates that agree with every class that a person gave, and run through the valleys."""
    if "class from" not in table or table["class"][table["class from"] == "user"].nunique() < 2:
        raise InputError(
            "Learning needs objects of at least two classes. Select some objects, and type a "
            "class under the list."
        )
    if not (gates := plain_gates(table)):
        raise InputError("No measurement parts these classes plainly. Train a model in Learn.")
    return gates


def plain_gates(table: "pd.DataFrame") -> list[Gate]:
    """As `learn_gates`, and none if there is no plain split."""
    firsts = table.drop_duplicates([key for key in ("image", "label") if key in table])
    examples = np.where(firsts["class from"] == "user", firsts["class"], "")
    names = set(examples) - {""}
    if len(names) < 2:
        return []
    objects = by_object(table)
    layer = int(objects[LAYER].fillna(1)[examples != ""].iloc[0]) if LAYER in objects else 1
    own = on_layer(objects, layer)
    objects = objects[own].dropna(axis=1, how="all")
    leaves = _leaves(objects[feature_columns(objects.columns)], examples[own], {})
    gates = [replace(gate, layer=layer) for gate in leaves]
    if len(gates) < len(names):
        return []
    return [replace(gates[1], otherwise=gates[0].name)] if len(gates) == 2 else gates


def valley(values: np.ndarray) -> float:
    """A first threshold for one measurement: Otsu's, on a log scale if that parts it better."""
    from skimage.filters import threshold_otsu

    values, options = values[np.isfinite(values)], []
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 2:
        return float(values.sum() / max(len(values), 1))
    for forth, _ in _scales(values):
        # Each value is a bin of its own: a wider bin's centre would cut through a group.
        scaled = forth(levels.astype(float))
        at = int(np.searchsorted(scaled, threshold_otsu(hist=(counts, scaled))))
        options.append(_best_cut(values, levels[at], levels[at + 1]))
    return max(options)[1]


def _leaves(
    objects: "pd.DataFrame", examples: np.ndarray, where: Mapping[str, Range]
) -> Iterator[Gate]:
    """A decision tree, whose every split keeps each class's examples together."""
    names = sorted(set(examples) - {""})
    if len(names) == 1:
        yield Gate(where, names[0])
        return
    options = [(0.0, 0.0, "")]
    for title, column in objects.items():
        values = column.to_numpy(float)
        spans = sorted((values[examples == n].min(), values[examples == n].max()) for n in names)
        is_count = column.nunique() < min(len(values) / 3, 12)  # its steps would pass for valleys
        for at in range(1, 0 if is_count or np.isnan(spans).any() else len(spans)):
            if (low := max(top for _, top in spans[:at])) < spans[at][0]:
                score, cut = _best_cut(values[np.isfinite(values)], low, spans[at][0])
                bonus = _MEAN_BONUS if title.startswith(("mean ", "ring mean ")) else 1
                options.append((score * bonus * (score >= _PLAIN), cut, title))
    score, cut, title = max(options)
    if score:
        low, high = where.get(title, (None, None))
        for side, ends in (
            (objects[title] < cut, (low, cut)),
            (objects[title] >= cut, (cut, high)),
        ):
            yield from _leaves(objects[side], examples[side], {**where, title: ends})


def _scales(values: np.ndarray) -> list[tuple[np.ufunc, np.ufunc]]:
    return [(np.positive, np.positive), *([(np.log, np.exp)] if values.min() > 0 else [])]


def _best_cut(values: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """The score and the place of the cut between two of the values that best parts them all."""
    ordered, options = np.sort(values), []
    below = np.arange(1, len(ordered))
    is_open = (ordered[:-1] >= low) & (ordered[1:] <= high) & (np.diff(ordered) > 0)
    for forth, back in _scales(ordered):
        scaled = forth(ordered)
        centred = scaled - scaled.mean()
        sums, squares = np.cumsum(centred)[:-1], np.cumsum(centred**2)
        counts = np.array([below, below[::-1]])
        means = np.array([sums, -sums]) / counts
        variances = np.array([squares[:-1], squares[-1] - squares[:-1]]) / counts - means**2
        # A group of few says little of its own spread, and so borrows that of both.
        pooled = (counts * variances).sum(axis=0) / len(ordered)
        variances = (counts * variances + 4 * pooled) / (counts + 3)
        scores = (means[1] - means[0]) / np.sqrt(variances.mean(axis=0) + 1e-4 * centred.var())
        # Kittler and Illingworth's minimum error (doi:10.1016/0031-3203(86)90030-0), one variance.
        shares = counts / len(ordered)
        errors = np.log(pooled.clip(1e-6 * centred.var())) / 2 - (shares * np.log(shares)).sum(
            axis=0
        )
        at = int(np.argmin(np.where(is_open, errors, np.inf)))
        options.append((float(scores[at]), float(back((scaled[at] + scaled[at + 1]) / 2))))
    return max(options)
