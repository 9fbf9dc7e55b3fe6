"""The rows that are plotted, and a grid of made-up rows over one or two features."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from core.learning.problem import EncodedProblem, Problem, sample_rows

MAX_POINTS = 1200


class PlotSample:
    """All that stays the same while a learner trains. Test rows are never in it."""

    def __init__(self, problem: Problem, data: EncodedProblem, axes: tuple[str, ...]) -> None:
        self.data, self.axes = data, axes
        rows = np.concatenate([problem.training, problem.validation])
        chosen = sample_rows(len(rows), MAX_POINTS)
        self.rows, self.is_validation = rows[chosen], chosen >= len(problem.training)
        self.table = problem.table.iloc[self.rows]
        self.terms = data.encoding.encode(self.table)
        targets = [part.targets for part in filter(None, (data.training, data.validation))]
        self.targets = np.concatenate(targets)[chosen] * data.unit + data.offset
        self.places = self.table[list(axes)].to_numpy(float, na_value=np.nan)
        self._grids: dict[tuple[int, float], tuple[np.ndarray, list[np.ndarray]]] = {}

    @cached_property
    def ranges(self) -> list[tuple[float, float]]:
        return [padded_range(values) for values in self.places.T]

    @cached_property
    def standardised_ranges(self) -> list[tuple[float, float]]:
        """The same stretches of the axes, as the weights meet them."""
        encoding = self.data.encoding
        places = [list(encoding.means).index(name) for name in self.axes]
        return [
            tuple((np.array(ends) - encoding.shift[at]) / encoding.scale[at])
            for ends, at in zip(self.ranges, places, strict=True)
        ]

    def grid(self, count: int, beyond: float = 0.0) -> tuple[np.ndarray, list[np.ndarray]]:
        """Terms at even steps along the axes, the first fastest. Other features are average."""
        if (count, beyond) not in self._grids:
            ticks = [
                np.linspace(low - beyond * (high - low), high + beyond * (high - low), count)
                for low, high in self.ranges
            ]
            # A category that was never seen stands for the average one.
            encoding = self.data.encoding
            cells: dict[str, Any] = {**encoding.means, **dict.fromkeys(encoding.shares, "\0")}
            cells |= {n: at.ravel() for n, at in zip(self.axes, np.meshgrid(*ticks), strict=True)}
            self._grids[count, beyond] = self.data.encoding.encode(pd.DataFrame(cells)), ticks
        return self._grids[count, beyond]


class SampleProbe:
    """A probe that keeps its sample for as long as the run's data is the same."""

    def __init__(self, axes: tuple[str, ...] = ()) -> None:
        self._axes = axes
        self._sample: PlotSample | None = None

    def sample(self, run: Any) -> PlotSample:
        data = run.solver.data(run.settings)
        if self._sample is None or self._sample.data is not data:
            axes = tuple(name for name in self._axes if name in data.encoding.means)
            self._sample = PlotSample(run.solver.problem, data, axes)
        return self._sample


def padded_range(values: np.ndarray, share: float = 0.12) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    margin = share * (high - low) or max(abs(low) * share, 1.0)
    return low - margin, high + margin


def last_row(run: Any) -> int | None:
    """The training row last looked at, if the learner looks at one at a time."""
    state = run.state
    is_single = run.solver.rows_in_a_step(run.settings) == 1 and state.shown[1]
    return int(state.order[state.shown[1] - 1]) if is_single else None


def worked_example(run: Any) -> tuple[int, np.ndarray]:
    """The training row whose numbers the views show, and the weights that it met.

    That is the last row of the last update. All views take it from here, so that they agree.
    """
    state = run.state
    if not state.shown[1] or run.solver.is_direct(run.settings):
        return 0, state.weights
    kept = run.solver.model_weights(state)  # at its end, a run may go back to earlier ones
    return int(state.order[state.shown[1] - 1]), state.before if kept is state.weights else kept
