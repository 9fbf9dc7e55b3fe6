"""The loss over two weights, with the path of descent and the minimum."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core.imaging.tracing import trace
from core.learning.plots.arithmetic import weight_names
from core.learning.problem import Rows, sample_rows

_MAX_ROWS = 600
_LEVELS = 10


@dataclass(frozen=True, eq=False)
class LossGrid:
    box: tuple[float, float, float, float]  # left, bottom, width, height
    shades: np.ndarray  # (y, x), from 0 at the lowest loss to 1 at the highest
    lines: list[np.ndarray]
    lowest: float
    highest: float


@dataclass(frozen=True, eq=False)
class LossSurface:
    names: list[str]  # of the weights that can be chosen
    chosen: tuple[int, int]  # among them
    grid: LossGrid
    path: np.ndarray
    minimum: np.ndarray | None
    start: list[float]  # as `initial_weights`, with the others where the surface has them
    note: str


class LossSurfaceProbe:
    """Where J has one minimum, the other weights are held there; otherwise where they now are."""

    def __init__(self, chosen: tuple[int, int]) -> None:
        self._chosen = chosen
        self._problem: Any = None
        self._best: np.ndarray | None = None
        self._surface: tuple[Any, LossGrid] | None = None

    def __call__(self, run: Any) -> LossSurface | None:
        solver, settings, state = run.solver, run.settings, run.state
        followed = solver.followed(settings)
        if len(followed) < 2:
            return None
        first, second = self._chosen if max(self._chosen) < len(followed) else (0, 1)
        second = second if second != first else (first + 1) % len(followed)
        pair, problem = followed[[first, second]], (solver.data(settings), solver.ridge(settings))
        if problem != self._problem:
            self._problem, self._best, self._surface = problem, solver.minimum(settings), None
        walked = np.column_stack([run.history[f"w{at}"] for at in pair])
        path = np.vstack([walked[run.history.steps < run.step], state.weights[pair]])
        others = (state.weights if self._best is None else self._best).copy()
        minimum = None if self._best is None else self._best[pair]
        box = _box_around(np.vstack([walked, path[-1:], others[pair]]), walked[0], minimum)
        start = others.copy()
        others[pair] = 0
        if self._surface is None or self._surface[0] != (box, others.tobytes()):
            self._surface = (box, others.tobytes()), _surface(solver, settings, others, pair, box)
        names = weight_names(solver, settings, int(followed[-1]) + 1)
        note = "The other weights are " + ("as now." if minimum is None else "at the minimum.")
        return LossSurface(
            [names[at] for at in followed],
            (first, second),
            self._surface[1],
            path,
            minimum,
            start[solver.free(settings)].tolist(),
            note * int(solver.free(settings).sum() > 2),
        )


def _box_around(places: np.ndarray, start: np.ndarray, minimum: Any) -> tuple[float, ...]:
    """A square of a round size, so that it seldom changes. A diverging path leaves it."""
    centre = start if minimum is None else minimum
    reach = np.abs(places - centre).max()
    if minimum is not None:
        reach = min(reach, 3 * np.abs(start - minimum).max() or reach)
    reach = 2 ** (np.ceil(2 * np.log2(min(1.15 * reach or 1.0, 1e100))) / 2)
    return *(centre - reach).tolist(), 2 * reach, 2 * reach


def _surface(solver: Any, settings: Any, weights: np.ndarray, pair: Any, box: Any) -> LossGrid:
    layers, data = solver.layers(settings), solver.data(settings)
    count = 41 if len(layers.sizes) == 2 else 19
    chosen = sample_rows(len(data.training), _MAX_ROWS if len(layers.sizes) == 2 else 200)
    if layers.link == "identity" and len(layers.sizes) == 2:  # exact, to centre the rings
        losses = _quadratic(data.training, weights, pair)
    else:
        losses = _sampled(layers, data.training.terms[chosen], data.training.targets[chosen])
    ticks = (np.arange(count) + 0.5) * box[2] / count
    tried = np.tile(weights, (count * count, 1))
    tried[:, pair] = np.stack(np.meshgrid(box[0] + ticks, box[1] + ticks), -1).reshape(-1, 2)
    with np.errstate(all="ignore"):
        penalty = solver.ridge(settings) * (tried[:, ~layers.is_bias] ** 2).sum(axis=1)
        heights = np.nan_to_num((losses(tried) + penalty) * data.unit**2).reshape(count, count)
    # The root spaces a bowl's rings evenly.
    shades = np.sqrt((heights - heights.min()) / (np.ptp(heights) or 1))
    corner, step = (box[1] + ticks[0], box[0] + ticks[0]), (box[2] / count,) * 2
    lines = [
        np.vstack([loop.points, loop.points[:1]])[:, ::-1]
        for level in (np.arange(1, _LEVELS) / _LEVELS if layers.link != "step" else ())
        for loop in trace(shades - level, 0, corner, step)
    ]
    return LossGrid(box, shades, lines, float(heights.min()), float(heights.max()))


def _sampled(layers: Any, terms: np.ndarray, targets: np.ndarray) -> Any:
    return lambda tried: np.array([layers.loss(layers.sums(w, terms), targets) for w in tried])


def _quadratic(rows: Rows, weights: np.ndarray, pair: np.ndarray) -> Any:
    rest = rows.terms @ weights[1:] + weights[0] - rows.targets
    inputs = [rows.terms[:, at - 1] if at else np.ones(len(rows)) for at in pair]
    products = np.array([[a @ b for a in (rest, *inputs)] for b in (rest, *inputs)]) / len(rows)

    def losses(tried: np.ndarray) -> np.ndarray:
        mix = np.column_stack([np.ones(len(tried)), tried[:, pair]])
        return ((mix @ products) * mix).sum(axis=1)

    return losses
