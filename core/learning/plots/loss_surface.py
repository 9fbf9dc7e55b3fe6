"""The loss over two weights, with the path of descent and the minimum."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.imaging.tracing import trace
from core.learning.notation import STANDARDISED
from core.learning.plots.arithmetic import weight_names
from core.learning.problem import Rows, sample_rows

_MAX_ROWS = 600
_LEVELS = 16
_MARGIN = 0.4  # both axes have one scale, so a pane that is not square sees past the focus


@dataclass(frozen=True, eq=False)
class LossGrid:
    box: tuple[float, float, float, float]  # left, bottom, width, height
    focus: tuple[float, float, float, float]  # a square in its middle, which is always in view
    shades: np.ndarray  # (y, x), from 0 at the lowest loss to 1 at the highest
    lines: list[np.ndarray]
    lowest: float
    heights: Callable[[np.ndarray], np.ndarray]  # J at any (x, y) places. It needs no run.


@dataclass(frozen=True, eq=False)
class LossSurface:
    names: list[str]  # of the weights that can be chosen
    chosen: tuple[int, int]  # among them
    grid: LossGrid
    path: np.ndarray
    minimum: np.ndarray | None
    start: list[float]  # as `initial_weights`, with the others where the surface has them
    note: str
    is_smooth: bool  # a perceptron's loss is a staircase


class LossSurfaceProbe:
    """Where J has one minimum, the other weights are held there; otherwise where they now are."""

    def __init__(self, chosen: tuple[int, int], follows_path: bool = True) -> None:
        """If the view does not follow the path, two runs from one start get the same view."""
        self._chosen, self._follows_path = chosen, follows_path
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
        path = path[np.append(True, np.diff(path, axis=0).any(axis=1))]  # a batch takes many steps
        others = (state.weights if self._best is None else self._best).copy()
        minimum = None if self._best is None else self._best[pair]
        box = _box_around(np.vstack([walked, path[-1:], others[pair]]), walked[0], minimum)
        if minimum is not None and not self._follows_path:
            box = _box_around(np.array([walked[0], 2 * minimum - walked[0]]), minimum, None)
        start = others.copy()
        others[pair] = 0
        if self._surface is None or self._surface[0] != (box, others.tobytes()):
            self._surface = (box, others.tobytes()), _surface(solver, settings, others, pair, box)
        names = weight_names(solver, settings, int(followed[-1]) + 1)
        note = "The other weights are " + ("as now." if minimum is None else "at the minimum.")
        notes = [note] * int(solver.free(settings).sum() > 2)
        notes += [STANDARDISED] * solver.data(settings).encoding.is_scaled
        return LossSurface(
            [names[at] for at in followed],
            (first, second),
            self._surface[1],
            path,
            minimum,
            start[solver.free(settings)].tolist(),
            " ".join(notes),
            solver.layers(settings).link != "step",
        )


def _box_around(places: np.ndarray, start: np.ndarray, minimum: Any) -> tuple[float, ...]:
    """A square of a round size, so that it seldom changes. A diverging path leaves it."""
    centre = start if minimum is None else (start + minimum) / 2
    reach = np.abs(places - centre).max()
    if minimum is not None:
        reach = min(reach, 2 * np.abs(start - minimum).max() or reach)
    reach = 2 ** (np.ceil(3 * np.log2(min(1.15 * reach or 1.0, 1e100))) / 3)
    return *(centre - reach).tolist(), 2 * reach, 2 * reach


def _surface(solver: Any, settings: Any, weights: np.ndarray, pair: Any, focus: Any) -> LossGrid:
    layers, data = solver.layers(settings), solver.data(settings)
    margin = _MARGIN * focus[2]
    box = focus[0] - margin, focus[1] - margin, focus[2] + 2 * margin, focus[3] + 2 * margin
    is_quadratic = layers.link == "identity" and len(layers.sizes) == 2
    count = 121 if is_quadratic else 41 if len(layers.sizes) == 2 else 21
    chosen = sample_rows(len(data.training), _MAX_ROWS if len(layers.sizes) == 2 else 200)
    if is_quadratic:  # exact, to centre the rings
        losses = _quadratic(data.training, weights, pair)
    else:
        losses = _sampled(layers, data.training.terms[chosen], data.training.targets[chosen])
    ridge = solver.ridge(settings)

    def heights_at(places: np.ndarray) -> np.ndarray:
        tried = np.tile(weights, (len(places), 1))
        tried[:, pair] = places
        with np.errstate(all="ignore"):
            penalty = ridge * (tried[:, ~layers.is_bias] ** 2).sum(axis=1)
            return np.nan_to_num(losses(tried) + penalty)

    ticks = (np.arange(count) + 0.5) * box[2] / count
    cells = np.stack(np.meshgrid(box[0] + ticks, box[1] + ticks), -1).reshape(-1, 2)
    heights = heights_at(cells).reshape(count, count)
    # The root spaces a bowl's rings evenly.
    shades = np.sqrt((heights - heights.min()) / (np.ptp(heights) or 1))
    corner, step = (box[1] + ticks[0], box[0] + ticks[0]), (box[2] / count,) * 2
    lines = [
        np.vstack([loop.points, loop.points[:1]])[:, ::-1]
        for level in (np.arange(1, _LEVELS) / _LEVELS if layers.link != "step" else ())
        for loop in trace(shades - level, 0, corner, step)
    ]
    for line in lines:  # a ring that leaves the grid comes back along its border
        offsets = np.abs(line - np.add(box[:2], box[2] / 2)).max(axis=1)
        line[offsets > (box[2] - step[0]) / 2 * (1 + 1e-6)] = np.nan
    return LossGrid(box, focus, shades, lines, float(heights.min()), heights_at)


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
