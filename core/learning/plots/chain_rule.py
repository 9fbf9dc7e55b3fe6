"""Backpropagation for one weight and one row, as the sum over its paths to the loss."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from core.learning.layers import DERIVATIVES, Layers
from core.learning.notation import number
from core.learning.plots.plot_sample import worked_example
from core.solving.equation import Equation, Term

_MAX_PATHS_FOLLOWED = 2048
_OWN, _WHOLE = r"\frac{\partial L}{\partial w}", r"\frac{\partial J}{\partial w}"


class Weight(NamedTuple):
    layer: int  # from 0: it leads out of this layer, into the next
    source: int  # 0 is the bias, and the units count from 1
    unit: int  # of the next layer, from 0


@dataclass(frozen=True)
class UnitPath:
    units: tuple[int, ...]  # one in each layer, from the weight's own unit to an output
    factors: tuple[float, ...]  # the input; f′(S) and the next weight, for each hidden unit; δ

    @property
    def product(self) -> float:
        return float(np.prod(self.factors))


@dataclass(frozen=True)
class ChainRule:
    weight: Weight
    sizes: tuple[int, ...]
    source_name: str
    symbol: str  # of the weight's input
    row: int  # of the table
    value: float  # of the weight, before the update
    paths: list[UnitPath]  # the strongest
    path_count: int
    derivative: float  # ∂L/∂w for this row: the sum over all the paths
    output: float  # at the end of the first path
    target: float
    is_target_scaled: bool
    link: str
    batch: int  # the rows behind the update, or 0 before the first step
    gradient: float  # ∂J/∂w: the mean over them, with the ridge
    ridge: float
    rate: float
    change: float


def unit_name(sizes: tuple[int, ...], layer: int, unit: int) -> str:
    """Hidden layers are lettered, so that b3 is the third unit of the second."""
    if layer < len(sizes) - 1:
        return f"{'abcdefgh'[layer - 1]}{unit + 1}"
    return "out" if sizes[-1] == 1 else f"out{unit + 1}"


def fitted(weight: Weight, sizes: tuple[int, ...], has_bias: bool = True) -> Weight:
    """The nearest weight that a network of these sizes has."""
    layer = min(weight.layer, len(sizes) - 2)
    source = min(max(weight.source, not has_bias), sizes[layer])
    return Weight(layer, int(source), min(weight.unit, sizes[layer + 1] - 1))


def chain_rule(run: Any, weight: Weight, max_paths: int = 4) -> ChainRule | None:
    """None if the learner follows no gradient."""
    solver, state, settings = run.solver, run.state, run.settings
    layers, data = solver.layers(settings), solver.data(settings)
    row, weights = worked_example(run)
    batch = state.order[slice(*state.shown)].copy() if state.shown[1] else np.array([row], np.int32)
    gradient = solver.gradient(weights, settings, batch)
    if gradient is None:
        return None
    weight = fitted(weight, layers.sizes, settings.get("bias", True))
    terms, targets = data.training.terms[row : row + 1], data.training.targets[row : row + 1]
    with np.errstate(all="ignore"):
        *values, sums = layers.activities(weights, terms)
        deltas = layers.output_deltas(sums, targets)[0]
        paths, derivative = _paths(layers, weights, values, deltas, weight, max_paths)
    end = paths[0].units[-1]

    def own(flat: np.ndarray) -> float:
        return float(layers.matrices(flat)[weight.layer][weight.source, weight.unit])

    source = "bias"
    if weight.source:
        below = weight.source - 1
        source = (
            unit_name(layers.sizes, weight.layer, below)
            if weight.layer
            else data.encoding.input_names[below]
        )
    return ChainRule(
        weight,
        layers.sizes,
        source,
        symbol=data.encoding.input_symbol if weight.source and not weight.layer else "x",
        row=int(solver.problem.training[row]),
        value=own(weights),
        paths=paths,
        path_count=int(np.prod(layers.sizes[weight.layer + 2 :], dtype=float)),
        derivative=derivative,
        output=float(layers.outputs(sums)[0, end]),
        target=float(targets[0] == end if len(deltas) > 1 else targets[0]),
        is_target_scaled=data.is_target_scaled,
        link=layers.link,
        batch=len(batch) * bool(state.shown[1]),
        gradient=own(gradient),
        ridge=solver.ridge(settings) * bool(weight.source),
        rate=state.rate,
        change=own(state.weights) - own(weights),
    )


def _paths(
    layers: Layers,
    weights: np.ndarray,
    values: list[np.ndarray],
    deltas: np.ndarray,
    weight: Weight,
    count: int,
) -> tuple[list[UnitPath], float]:
    """The strongest paths, and the sum over all of them."""
    matrices = layers.matrices(weights)
    signal = float(np.append(1.0, values[weight.layer][0])[weight.source])
    units, factors = np.array([[weight.unit]]), np.array([[signal]])
    flow = signal * (np.arange(layers.sizes[weight.layer + 1]) == weight.unit)  # ∂S/∂w
    for layer in range(weight.layer + 1, len(matrices)):
        slopes, onward = DERIVATIVES[layers.activation](values[layer][0]), matrices[layer][1:]
        flow = (flow * slopes) @ onward
        strengths = np.abs(
            (factors[:, 1:].prod(1) * slopes[units[:, -1]])[:, None] * onward[units[:, -1]]
        )
        kept = np.argsort(-strengths, axis=None, kind="stable")[:_MAX_PATHS_FOLLOWED]
        path, above = np.unravel_index(np.sort(kept), strengths.shape)
        here = units[path, -1]
        factors = np.column_stack([factors[path], slopes[here], onward[here, above]])
        units = np.column_stack([units[path], above])
    factors = np.column_stack([factors, deltas[units[:, -1]]])
    best = np.sort(np.argsort(-np.abs(factors[:, 1:].prod(1)), kind="stable")[:count])
    paths = [UnitPath(tuple(units[at].tolist()), tuple(factors[at].tolist())) for at in best]
    return paths, float(flow @ deltas)


def equations(rule: ChainRule) -> list[list[Equation]]:
    """In four stages: the output's error, each path, their sum, and the update."""
    sizes, weight = rule.sizes, rule.weight
    error: list[Term | str] = [_term("o", rule.output), "-", _term("t", rule.target)]
    if rule.link == "identity":
        error = ["2", "(", *error, ")"]
    delta = _term(_delta(sizes, rule.paths[0]), rule.paths[0].factors[-1], "error")
    lines, sums = [], []
    note = "o and t are standardised" * rule.is_target_scaled
    start = [Equation.of(delta, "=", r"\frac{\partial L}{\partial S}", "=", *error, caption=note)]
    products: list[Term | str] = []
    for at, path in enumerate(rule.paths, 1):
        names = [unit_name(sizes, n, unit) for n, unit in enumerate(path.units, weight.layer + 1)]
        factors: list[Term | str] = [_term(rule.symbol, path.factors[0], "input")]
        for step, (name, following) in enumerate(pairwise(name[0] for name in names)):
            slope, onward = path.factors[2 * step + 1 : 2 * step + 3]
            factors += [r"\cdot", _term(f"f'_{name}", slope)]
            factors += [r"\cdot", _term(f"w_{{{name}{following}}}", onward, "weight")]
        factors += [r"\cdot", _term(_delta(sizes, path), path.factors[-1], "error")]
        total = (
            _term(f"p_{at}", path.product)
            if rule.path_count > 1
            else _term(_OWN, path.product, "gradient")
        )
        via = [name for name in names[1:] if name != "out"]
        lines.append(Equation.of(total, "=", *factors, caption=f"via {', '.join(via)}" * bool(via)))
        products += ["+", total]
    if (others := rule.path_count - len(rule.paths)) > 0:
        rest = rule.derivative - sum(path.product for path in rule.paths)
        products += ["+", _term(r"\ldots", rest)]
    if rule.path_count > 1:
        note = f"with {others:,} weaker path{'s' * (others > 1)}" * (others > 0)
        sums.append(
            Equation.of(_term(_OWN, rule.derivative, "gradient"), "=", *products[1:], caption=note)
        )
    return [start, lines, sums, _update(rule) if rule.batch else []]


def _delta(sizes: tuple[int, ...], path: UnitPath) -> str:
    return r"\delta" if sizes[-1] == 1 else rf"\delta_{{{path.units[-1] + 1}}}"


def _update(rule: ChainRule) -> list[Equation]:
    lines, gradient = [], _term(_OWN, rule.gradient, "gradient")
    if rule.batch > 1 or rule.ridge:
        gradient, decay = _term(_WHOLE, rule.gradient, "gradient"), 2 * rule.ridge * rule.value
        parts: list[Term | str] = [_term(r"\mathrm{mean}\," + _OWN, rule.gradient - decay)]
        parts += ["+", _term(r"2 \lambda w", decay, "penalty")] * bool(rule.ridge)
        note = f"over {rule.batch:,} rows" * (rule.batch > 1)
        lines.append(Equation.of(gradient, "=", *parts, caption=note))
    change = _term(r"\Delta w", rule.change)
    if rule.gradient and not rule.change:
        return [*lines, Equation.of(change, caption="no update yet")]
    if not np.isclose(rule.change, -rule.rate * rule.gradient, rtol=1e-4, atol=1e-14):
        return [*lines, Equation.of(change, caption="from the running mean of the gradient")]
    return [*lines, Equation.of(change, "=", "-", _term(r"\eta", rule.rate), r"\cdot", gradient)]


def _term(tex: str, value: float, quantity: str = "") -> Term:
    return Term(tex, number(value, 3), quantity)
