"""The present step as a hand calculation, and the table of the steps so far."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from core.learning.curves import CurveDescent
from core.learning.learner import Learner
from core.learning.notation import SUBSCRIPTS, denoised, factor, number
from core.learning.plots.plot_sample import last_row
from core.solving.parameters import Settings

_MAX_WEIGHTS, _MAX_TERMS_WRITTEN = 60, 5


@dataclass(frozen=True, eq=False)
class Arithmetic:
    lines: list[str]
    weights: pd.DataFrame | None  # a row for each weight
    steps: pd.DataFrame


def weight_names(solver: Learner[Any], settings: Settings, limit: int = _MAX_WEIGHTS) -> list[str]:
    """What each of the first weights multiplies."""
    sizes, names = solver.layers(settings).sizes, list[str]()
    below = ["bias", *solver.data(settings).encoding.names]
    for layer, units in enumerate(sizes[1:], 1):
        kind = "out" if layer == len(sizes) - 1 else f"h{layer}."
        above = [f"{kind}{unit + 1}" for unit in range(units)]
        for source in below[:limit]:
            names += [source] if sizes[1:] == (1,) else [f"{source} → {unit}" for unit in above]
        below = ["bias", *above]
    return [f"w{str(at).translate(SUBSCRIPTS)} {name}" for at, name in enumerate(names[:limit])]


def arithmetic(run: Any) -> Arithmetic:
    history = run.history.copy()
    history.drop_after(run.step)
    steps = history.table()
    steps = steps.assign(**{name: denoised(steps[name]) for name in steps.columns[1:]})
    if isinstance(run.solver, CurveDescent):
        return Arithmetic(_on_a_curve(run), None, steps)
    scores = [name for name in steps if name.endswith(("loss", "accuracy", "r2"))]
    if "S" in steps:
        steps = steps.drop(columns=scores)
        steps.loc[steps["step"] == 0, ["row", "S", "output", "target"]] = np.nan
    steps = steps.rename(
        columns=lambda name: (
            name.translate(SUBSCRIPTS) if name[0] == "w" else name.replace("_", " ")
        )
    )
    with np.errstate(all="ignore"):
        return Arithmetic(
            *_of_a_learner(run), steps.rename(columns=lambda n: n.replace("r2", "R²"))
        )


def _on_a_curve(run: Any) -> list[str]:
    curve, state = run.solver.curve, run.state
    lines = [f"f(x) = {curve.formula}", "x ← x − η·f′(x)"]
    if not run.step:
        return [*lines, f"The start is x = {number(state.x)}."]
    slope = curve.slope(state.before)
    rate = (state.before - state.x) / slope if slope else run.settings["learning_rate"]
    sum_text = f"{number(state.before)} − {number(rate)} × {factor(slope)}"
    return [*lines, f"x = {sum_text} = {number(state.x)}"]


def _of_a_learner(run: Any) -> tuple[list[str], pd.DataFrame]:
    solver, state, settings = run.solver, run.state, run.settings
    names, row = weight_names(solver, settings), last_row(run)
    columns: dict[str, np.ndarray] = {"w": state.before}
    lines = ["These are the start weights. Take a step to see its arithmetic."]
    if state.shown[1]:
        is_one_unit = solver.layers(settings).sizes[1:] == (1,)
        if row is None and state.shown[1] - state.shown[0] == 1:
            row = int(state.order[state.shown[0]])
        lines = _forward(run, row) if row is not None else []
        if row is not None and is_one_unit:
            columns = {"x": np.append(1.0, solver.data(settings).training.terms[row]), **columns}
        batch = state.order[slice(*state.shown)].copy()
        if (gradient := solver.gradient(state.before, settings, batch)) is not None:
            columns["∂J/∂w"] = gradient
        lines += solver.explain(state, settings)
        columns |= {"Δw": state.weights - state.before, "new w": state.weights}
    if solver.data(settings).encoding.is_scaled:
        lines.append("The inputs and weights here are standardised.")
    table = pd.DataFrame({k: denoised(v[: len(names)]) for k, v in columns.items()}, names)
    return lines, table[solver.free(settings)[: len(names)]]


def _forward(run: Any, row: int) -> list[str]:
    solver, state = run.solver, run.state
    layers, rows = solver.layers(run.settings), solver.data(run.settings).training
    *values, sums = layers.activities(state.before, rows.terms[row : row + 1])
    heading = f"Epoch {state.current_epoch:,}, row {solver.problem.training[row] + 1:,}"
    if solver.rows_in_a_step(run.settings) > 1:
        heading += " (the last of this step)"
    if sums.shape[1] > 1:
        shares = ", ".join(map(number, layers.outputs(sums)[0, :8]))
        return [heading, f"probabilities = {shares};  true class: number {rows.targets[row] + 1:g}"]
    bias, *weights = layers.matrices(state.before)[-1][:, 0]
    parts = [number(bias)] * run.settings.get("bias", True)
    parts += [f"{factor(w)}×{factor(x)}" for w, x in zip(weights, values[-1][0], strict=True)]
    written = " + ".join(parts[:_MAX_TERMS_WRITTEN]) + " + …" * (len(parts) > _MAX_TERMS_WRITTEN)
    target = 2 * rows.targets[row] - 1 if layers.link == "step" else rows.targets[row]
    output = number(layers.outputs(sums)[0, 0])
    return [
        heading,
        f"S = {written} = {number(sums[0, 0])}",
        f"output o = {output},  target t = {number(target)}",
    ]
