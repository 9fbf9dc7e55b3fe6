"""The data with the model's answer: a decision boundary, or a fitted line."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from core.imaging.tracing import trace
from core.learning.layers import sigmoid
from core.learning.plots.plot_sample import OnSheet, Sheet, last_row, padded_range

_CELLS = 96
_BEYOND = 0.03  # the grid passes the view, so that a boundary never runs along its border


@dataclass(eq=False)
class FitPicture:
    sheet: Sheet
    points: np.ndarray  # (x, y) of each of the sheet's rows
    ranges: list[tuple[float, float]]
    current: int | None  # the table's row that was last looked at
    lines: list[np.ndarray] = field(default_factory=list)
    predictions: np.ndarray | None = None  # for each point, where y is the target
    box: tuple[float, ...] = ()  # left, bottom, width and height of the two maps below
    classes: np.ndarray | None = None  # the class in each cell
    strength: np.ndarray | None = None  # from 0 to 1: how sure, or for numbers how high


class FitProbe(OnSheet):
    def __call__(self, run: Any) -> FitPicture | None:
        solver, sheet = run.solver, self.sheet(run)
        if not sheet.axes:
            return None
        row = last_row(run)
        current = None if row is None else int(solver.problem.training[row])
        picture = FitPicture(sheet, sheet.places, sheet.ranges, current)
        with np.errstate(all="ignore"):
            (_add_line if len(sheet.axes) == 1 else _add_map)(picture, run)
        return picture


def _sums(run: Any, terms: np.ndarray) -> np.ndarray:
    layers = run.solver.layers(run.settings)
    return np.nan_to_num(layers.sums(run.solver.kept_weights(run.state), terms))


def answers(run: Any, terms: np.ndarray) -> np.ndarray:
    """A number in the target's units. For classes, it runs from the first's 0 upwards."""
    layers, data = run.solver.layers(run.settings), run.solver.data(run.settings)
    sums = _sums(run, terms)
    if sums.shape[1] > 1:
        return layers.decide(sums).astype(float)
    if layers.link == "step":
        units = {
            "step": sums > layers.threshold,
            "linear": (sums + 1) / 2,
            "sigmoid": sigmoid(sums),
        }
        return units[run.settings["activation"]][:, 0].astype(float)
    return layers.outputs(sums)[:, 0] * data.unit + data.offset


def _add_line(picture: FitPicture, run: Any) -> None:
    sheet = picture.sheet
    terms, (xs,) = sheet.grid(300)
    low, high = padded_range(sheet.targets, 0.25)
    picture.points = np.column_stack([sheet.places, sheet.targets])
    picture.ranges = [*sheet.ranges, (low, high)]
    limits = low - 5 * (high - low), high + 5 * (high - low)
    picture.lines = [np.column_stack([xs, answers(run, terms).clip(*limits)])]
    picture.predictions = answers(run, sheet.terms).clip(*limits)


def _add_map(picture: FitPicture, run: Any) -> None:
    sheet, layers = picture.sheet, run.solver.layers(run.settings)
    terms, (xs, ys) = sheet.grid(_CELLS, _BEYOND)
    dx, dy, shape = xs[1] - xs[0], ys[1] - ys[0], (_CELLS, _CELLS)
    picture.box = (xs[0] - dx / 2, ys[0] - dy / 2, dx * _CELLS, dy * _CELLS)
    if not sheet.data.classes:
        low, high = padded_range(sheet.targets, 0)
        picture.strength = ((answers(run, terms) - low) / (high - low)).clip(0, 1).reshape(shape)
        return
    sums = _sums(run, terms)
    picture.classes = layers.decide(sums).reshape(shape)
    if sums.shape[1] == 1:
        margins, strength = [sums[:, 0] - layers.threshold], np.abs(2 * answers(run, terms) - 1)
    else:
        ordered = np.sort(sums, axis=1)
        rivals = np.where(sums == ordered[:, -1:], ordered[:, -2:-1], ordered[:, -1:])
        margins, strength = list((sums - rivals).T), layers.outputs(sums).max(axis=1)
    picture.strength = strength.clip(0, 1).reshape(shape)
    for margin in margins:
        loops = trace(-margin.clip(-1e30, 1e30).reshape(shape), 0, (ys[0], xs[0]), (dy, dx))
        picture.lines += [np.vstack([each.points, each.points[:1]])[:, ::-1] for each in loops]
