"""The present step as a hand calculation, and the table of the steps so far."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from core.learning.curves import CurveDescent
from core.learning.learner import Learner
from core.learning.notation import SUBSCRIPTS, denoised, number, term
from core.learning.plots.chain_rule import unit_name
from core.learning.plots.plot_sample import worked_example
from core.learning.problem import EncodedProblem
from core.solving.equation import Equation, Term
from core.solving.parameters import Settings

_MAX_WEIGHTS, _MAX_TERMS_WRITTEN = 60, 4
_LINKS = {"identity": "S", "logistic": r"1 / (1 + e^{-S})", "step": r"\mathrm{step}(S)"}


@dataclass(frozen=True, eq=False)
class Arithmetic:
    heading: str
    equations: list[Equation]
    weights: pd.DataFrame | None  # a row for each weight
    steps: pd.DataFrame


def weight_names(solver: Learner[Any], settings: Settings, limit: int = _MAX_WEIGHTS) -> list[str]:
    """What each of the first weights multiplies."""
    sizes, names = solver.layers(settings).sizes, list[str]()
    below = ["bias", *solver.data(settings).encoding.input_names]
    for layer, units in enumerate(sizes[1:], 1):
        above = [unit_name(sizes, layer, unit) for unit in range(units)]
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
        return Arithmetic("", _on_a_curve(run), None, steps)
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


def _on_a_curve(run: Any) -> list[Equation]:
    curve, state = run.solver.curve, run.state
    slope, rate = curve.slope(state.before), run.settings["learning_rate"]
    if run.step and slope:
        rate = (state.before - state.x) / slope
    new = Term(r"x_{\mathrm{new}}", number(state.x) if run.step else "?")
    step = term(r"\eta", rate), r"\cdot", term("f'(x)", slope, "gradient")
    return [
        Equation.of("f(x)", "=", curve.formula),
        Equation.of(new, "=", term("x", state.before), "-", *step),
    ]


def _of_a_learner(run: Any) -> tuple[str, list[Equation], pd.DataFrame]:
    solver, state, settings = run.solver, run.state, run.settings
    names, (row, weights) = weight_names(solver, settings), worked_example(run)
    heading, equations = "The start. Take a step to see its arithmetic.", []
    columns: dict[str, np.ndarray] = {"w": state.before}
    if not solver.is_direct(settings):
        data = solver.data(settings)
        equations = _forward(run, row, weights)
        if len(solver.layers(settings).sizes) == 2:  # a network's sum is over hidden units
            equations = _standardising(data, row) + equations
        if solver.layers(settings).sizes[1:] == (1,):
            inputs = np.append(1.0, data.training.terms[row])
            columns = {data.encoding.input_symbol: inputs, **columns}
    if solver.model_weights(state) is not state.weights:
        heading = (
            f"The best weights are kept. Here they meet row {solver.problem.training[row] + 1:,}."
        )
        columns["w"] = weights
    elif state.shown[1]:
        heading = f"Epoch {state.current_epoch:,}, row {solver.problem.training[row] + 1:,}"
        heading += ", the last of this step." if solver.rows_in_a_step(settings) > 1 else "."
        if solver.is_direct(settings):
            heading = "Solved in one step."
        batch = state.order[slice(*state.shown)].copy()
        if (gradient := solver.gradient(state.before, settings, batch)) is not None:
            columns["∂J/∂w"] = gradient
        equations += solver.explain(state, settings)
        columns |= {"Δw": state.weights - state.before, "new w": state.weights}
    table = pd.DataFrame({k: denoised(v[: len(names)]) for k, v in columns.items()}, names)
    return heading, equations, table[solver.free(settings)[: len(names)]]


def _standardising(data: EncodedProblem, row: int) -> list[Equation]:
    """How the first input comes from the number in the table."""
    if not data.encoding.is_scaled:
        return []
    z, mean, spread = data.training.terms[row, 0], data.encoding.shift[0], data.encoding.scale[0]
    centred = "(", term("x_1", mean + spread * z), "-", term(r"\mu", mean), ")"
    scaled = *centred, "/", term(r"\sigma", spread)
    return [Equation.of(term("z_1", z, "input"), "=", *scaled, caption="and so for each input")]


def _forward(run: Any, row: int, weights: np.ndarray) -> list[Equation]:
    layers, data = run.solver.layers(run.settings), run.solver.data(run.settings)
    rows = data.training
    *values, sums = layers.activities(weights, rows.terms[row : row + 1])
    outputs, target = layers.outputs(sums)[0], rows.targets[row]
    if len(outputs) > 1:
        shares = [term(f"p_{k + 1}", p) for k, p in enumerate(outputs[:8])]
        return [
            Equation.of(
                r"\mathrm{softmax}(S)",
                "=",
                *shares,
                caption=f"the true class is number {target + 1:g}",
            )
        ]
    bias, *slopes = layers.matrices(weights)[-1][:, 0]
    symbol = data.encoding.input_symbol if len(values) == 1 else "abcdefgh"[len(values) - 2]
    parts: list[Term | str] = ["+", term("w_0", bias, "weight")] * run.settings.get("bias", True)
    for at, (w, x) in enumerate(zip(slopes[:_MAX_TERMS_WRITTEN], values[-1][0], strict=False), 1):
        parts += ["+", term(f"w_{at}", w, "weight"), term(f"{symbol}_{at}", x, "input")]
    parts += ["+", r"\ldots"] * (len(slopes) > _MAX_TERMS_WRITTEN)
    target = 2 * target - 1 if layers.link == "step" else target
    note = f"the {'standardised ' * data.is_target_scaled}target t is {number(target)}"
    equations = [
        Equation.of(term("S", sums[0, 0]), "=", *parts[1:]),
        Equation.of(term("o", outputs[0]), "=", _LINKS[layers.link], caption=note),
    ]
    if data.is_target_scaled:
        answer = term(r"\hat{y}", data.offset + data.unit * outputs[0])
        undone = term(r"\mu_y", data.offset), "+", term(r"\sigma_y", data.unit), "o"
        equations.append(Equation.of(answer, "=", *undone, caption="in the table's units"))
    return equations
