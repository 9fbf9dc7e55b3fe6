"""The data with the model's answer: a decision boundary, or a fitted line."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from core.imaging.tracing import trace
from core.learning.plots.plot_sample import PlotSample, SampleProbe, last_row, padded_range

_CELLS = 96
_BEYOND = 0.03  # the grid passes the view, so that a boundary never runs along its border


@dataclass(eq=False)
class FitPlot:
    sample: PlotSample
    points: np.ndarray  # (x, y) of each of the sample's rows
    ranges: list[tuple[float, float]]
    current: int | None  # the table's row that was last looked at
    lines: list[np.ndarray] = field(default_factory=list)
    predictions: np.ndarray | None = None  # for each point, where y is the target
    box: tuple[float, ...] = ()  # left, bottom, width and height of the two maps below
    classes: np.ndarray | None = None  # the class in each cell
    strength: np.ndarray | None = None  # from 0 to 1: how sure, or for numbers how high


class FitProbe(SampleProbe):
    def __call__(self, run: Any) -> FitPlot | None:
        solver, sample = run.solver, self.sample(run)
        if not sample.axes:
            return None
        row = last_row(run)
        current = None if row is None else int(solver.problem.training[row])
        picture = FitPlot(sample, sample.places, sample.ranges, current)
        with np.errstate(all="ignore"):
            (_add_line if len(sample.axes) == 1 else _add_map)(picture, run)
        return picture


def _sums(run: Any, terms: np.ndarray) -> np.ndarray:
    layers = run.solver.layers(run.settings)
    return np.nan_to_num(layers.sums(run.solver.model_weights(run.state), terms))


def responses(run: Any, terms: np.ndarray) -> np.ndarray:
    """A number in the target's units. For classes, it runs from the first's 0 upwards."""
    layers, data = run.solver.layers(run.settings), run.solver.data(run.settings)
    sums = _sums(run, terms)
    if sums.shape[1] > 1:
        return layers.decide(sums).astype(float)
    return run.solver.response(sums, run.settings)[:, 0] * data.unit + data.offset


def _add_line(picture: FitPlot, run: Any) -> None:
    sample = picture.sample
    terms, (xs,) = sample.grid(300)
    low, high = padded_range(sample.targets, 0.25)
    picture.points = np.column_stack([sample.places, sample.targets])
    picture.ranges = [*sample.ranges, (low, high)]
    limits = low - 5 * (high - low), high + 5 * (high - low)
    picture.lines = [np.column_stack([xs, responses(run, terms).clip(*limits)])]
    picture.predictions = responses(run, sample.terms).clip(*limits)


def _add_map(picture: FitPlot, run: Any) -> None:
    sample, layers = picture.sample, run.solver.layers(run.settings)
    terms, (xs, ys) = sample.grid(_CELLS, _BEYOND)
    dx, dy, shape = xs[1] - xs[0], ys[1] - ys[0], (_CELLS, _CELLS)
    picture.box = (xs[0] - dx / 2, ys[0] - dy / 2, dx * _CELLS, dy * _CELLS)
    if not sample.data.classes:
        low, high = padded_range(sample.targets, 0)
        picture.strength = ((responses(run, terms) - low) / (high - low)).clip(0, 1).reshape(shape)
        return
    sums = _sums(run, terms)
    picture.classes = layers.decide(sums).reshape(shape)
    if sums.shape[1] == 1:
        margins, strength = [sums[:, 0] - layers.threshold], np.abs(2 * responses(run, terms) - 1)
    else:
        ordered = np.sort(sums, axis=1)
        rivals = np.where(sums == ordered[:, -1:], ordered[:, -2:-1], ordered[:, -1:])
        margins, strength = list((sums - rivals).T), layers.outputs(sums).max(axis=1)
    picture.strength = strength.clip(0, 1).reshape(shape)
    for margin in margins:
        loops = trace(-margin.clip(-1e30, 1e30).reshape(shape), 0, (ys[0], xs[0]), (dy, dx))
        picture.lines += [np.vstack([each.points, each.points[:1]])[:, ::-1] for each in loops]
