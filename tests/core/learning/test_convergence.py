import numpy as np
import pandas as pd
import pytest

import core
from core.learning.curves import CURVES, CurveDescent
from core.solving.run import Run


def counts():
    random = np.random.default_rng(1)
    x = random.normal(8e6, 1e6, 100)
    return pd.DataFrame({"x": x, "y": 2 * x + 3e6, "high": x + random.normal(0, 3e5, 100) > 8e6})


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("y", {"method": "linear", "optimizer": "descent"}),
        ("y", {"method": "linear", "optimizer": "descent", "batch_size": 10}),
        ("high", {"method": "logistic"}),
        ("high", {"method": "network"}),
    ],
)
def test_converged_is_said_only_at_a_minimum(target, settings):
    raw = core.train(counts(), target, ["x"], standardize=False, **settings)
    assert raw.stop_reason.startswith("stalled")
    assert "Standardise" in raw.stop_reason
    assert "stalled" not in core.train(counts(), target, ["x"], **settings).stop_reason


def test_a_tiny_rate_is_no_convergence():
    start = {"initial_weights": [1, 1], "learning_rate": 1e-12}
    assert core.train(counts(), "high", ["x"], **start).stop_reason.startswith("stalled")
    run = Run(CurveDescent(CURVES["parabola"]), {"learning_rate": 1e-6})
    run.finish()
    assert "limit" in str(run.stop_reason)


def test_the_normal_equations_keep_a_column_in_tiny_units():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)) * [1e9, 1e-9], None, [*"ab"])
    model = core.train(table.assign(y=table @ [1e-9, 1e9]), "y", standardize=False)
    np.testing.assert_allclose(model.coefficients, [1e-9, 1e9])
