from itertools import product

import numpy as np
import pytest

from core.learning.datasets import DATASETS
from core.learning.plots.chain_rule import Weight, chain_rule
from core.learning.problem import Rows, make_problem
from core.learning.train import make_learner
from core.solving.run import Run


@pytest.mark.parametrize(
    ("target", "activation"), [("price", "relu"), ("district", "tanh"), ("district", "sigmoid")]
)
def test_the_paths_add_up_to_the_slope_of_the_loss(target, activation):
    problem = make_problem(DATASETS["house-prices"].make()[:20], target, ["area (m²)", "rooms"])
    settings = {"hidden": (3, 2), "activation": activation, "batch_size": 1, "step": "row"}
    run = Run(make_learner(problem, "network"), settings)
    run.advance(5)
    layers, rows = run.solver.layers(run.settings), run.solver.data(run.settings).training
    for weight in product(range(3), range(3), range(1)):
        rule = chain_rule(run, Weight(*weight), max_paths=99)
        row = Rows(rows.terms[[rule.row]], rows.targets[[rule.row]])
        nudge = np.zeros(layers.count)
        layers.matrices(nudge)[weight[0]][weight[1:]] = 1e-6
        up, down = (
            run.solver.score(run.state.before + h, run.settings, row)[0] for h in (nudge, -nudge)
        )
        assert len(rule.paths) == rule.path_count
        assert sum(path.product for path in rule.paths) == pytest.approx(rule.derivative)
        assert rule.derivative == pytest.approx((up - down) / 2e-6, abs=1e-6)
        assert rule.gradient == pytest.approx(rule.derivative + 2 * rule.ridge * rule.value)
