"""The present step as a hand calculation, and the table of the steps so far."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from core.learning.curves import CurveDescent
from core.learning.plots.plot_sample import last_row

_MAX_WEIGHTS, _MAX_TERMS_WRITTEN, _MAX_ROWS = 60, 5, 40_000
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True, eq=False)
class Arithmetic:
    lines: list[str]
    weights: pd.DataFrame | None  # a row for each weight
    steps: pd.DataFrame


def number(value: float) -> str:
    """Without the dust of binary fractions, so that 0.3 − 0.2 − 0.1 is 0."""
    return f"{_tidy(value):.5g}".replace("-", "−")


def _tidy(values: Any) -> Any:
    return np.where(np.abs(values) < 1e-13, 0.0, values)


def _factor(value: float) -> str:
    return f"({number(value)})" if _tidy(value) < 0 else number(value)


def weight_names(solver: Any, settings: Any, most: int = _MAX_WEIGHTS) -> list[str]:
    """What each of the first weights multiplies."""
    sizes, names = solver.layers(settings).sizes, list[str]()
    below = ["bias", *solver.data(settings).encoding.names]
    for layer, units in enumerate(sizes[1:], 1):
        kind = "out" if layer == len(sizes) - 1 else f"h{layer}."
        above = [f"{kind}{unit + 1}" for unit in range(units)]
        for source in below[:most]:
            names += [source] if sizes[1:] == (1,) else [f"{source} → {unit}" for unit in above]
        below = ["bias", *above]
    return [f"w{str(at).translate(_LOWERED)} {name}" for at, name in enumerate(names[:most])]


def arithmetic(run: Any) -> Arithmetic:
    history = run.history.copy()
    history.drop_after(run.step)
    steps = history.table()
    steps = steps.assign(**{name: _tidy(steps[name]) for name in steps.columns[1:]})
    if isinstance(run.solver, CurveDescent):
        return Arithmetic(_on_a_curve(run), None, steps)
    scores = [name for name in steps if name.endswith(("loss", "accuracy", "r2"))]
    if "S" in steps:
        steps = steps.drop(columns=scores)
        steps.loc[steps["step"] == 0, ["row", "S", "output", "target"]] = np.nan
    steps = steps.rename(
        columns=lambda name: name.translate(_LOWERED) if name[0] == "w" else name.replace("_", " ")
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
    sum_text = f"{number(state.before)} − {number(rate)} × {_factor(slope)}"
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
        if solver.name == "perceptron":
            lines += _perceptron_rule(run, row)
        elif settings["optimizer"] == "normal-equations":
            lines = [f"(XᵀX + nλI)w = Xᵀy, with λ = {number(solver.ridge(settings))}"]
        else:
            batch = state.order[slice(*state.shown)]
            columns["∂J/∂w"] = solver.gradient(state.before, settings, batch.copy())
            lines += _descent_rule(run, len(batch))
        columns |= {"Δw": state.weights - state.before, "new w": state.weights}
    if solver.data(settings).encoding.is_scaled:
        lines.append("The inputs and weights here are standardised.")
    table = pd.DataFrame({k: _tidy(v[: len(names)]) for k, v in columns.items()}, names)
    return lines, table[solver.free(settings)[: len(names)]]


def _forward(run: Any, row: int) -> list[str]:
    solver, state = run.solver, run.state
    layers, rows = solver.layers(run.settings), solver.data(run.settings).training
    *values, sums = layers.activities(state.before, rows.terms[row : row + 1])
    epoch = state.epoch + (state.cursor > 0 or state.memory.get("tries", 0) > 0)
    heading = f"Epoch {epoch:,}, row {solver.problem.training[row] + 1:,}"
    if solver.rows_in_a_step(run.settings) > 1:
        heading += " (the last of this step)"
    if sums.shape[1] > 1:
        shares = ", ".join(map(number, layers.outputs(sums)[0, :8]))
        return [heading, f"probabilities = {shares};  true class: number {rows.targets[row] + 1:g}"]
    bias, *weights = layers.matrices(state.before)[-1][:, 0]
    parts = [number(bias)] * run.settings.get("bias", True)
    parts += [f"{_factor(w)}×{_factor(x)}" for w, x in zip(weights, values[-1][0], strict=True)]
    written = " + ".join(parts[:_MAX_TERMS_WRITTEN]) + " + …" * (len(parts) > _MAX_TERMS_WRITTEN)
    target = 2 * rows.targets[row] - 1 if layers.link == "step" else rows.targets[row]
    output = number(layers.outputs(sums)[0, 0])
    return [
        heading,
        f"S = {written} = {number(sums[0, 0])}",
        f"output o = {output},  target t = {number(target)}",
    ]


def _perceptron_rule(run: Any, row: Any) -> list[str]:
    solver, state = run.solver, run.state
    layers, rows = solver.layers(run.settings), solver.data(run.settings).training
    output = layers.outputs(layers.sums(state.before, rows.terms[row : row + 1]))[0, 0]
    target = 2 * rows.targets[row] - 1
    if output == target:
        return ["o = t, so no weight changes."]
    filled = f"{number(state.rate)} × ({number(target)} − {_factor(output)}) × x"
    return [f"Δw = η(t − o)x = {filled} = {number(state.rate * (target - output))}x"]


def _descent_rule(run: Any, count: int) -> list[str]:
    solver, state, settings = run.solver, run.state, run.settings
    if state.cursor % solver.batch_size(settings):
        return [f"The weights wait for the end of the batch. {count:,} of its rows are in."]
    rule = "Δw = −η·∂J/∂w"
    if solver.uses_adam(settings):
        rule = "Δw = −η·(running mean of ∂J/∂w)/(its usual size)"
    lines = [f"{rule}, with η = {number(state.rate)}, on {count:,} row{'s' * (count > 1)}"]
    if len(state.order) <= _MAX_ROWS:
        before, after = (solver.objective(w, settings) for w in (state.before, state.weights))
        lines.append(f"J on the training rows: {number(before)} → {number(after)}")
    return lines
