"""Weights, inputs and axes that are on the screen together are in the same units."""

import numpy as np
import pytest

HOUSES = {"builtin": "house-prices", "features": ["area (m²)", "rooms"]}


def show(user, question, method, views, **settings):
    """After three steps."""
    learn = user.window.show_workspace("learn")
    setup = {"question": question, "method": method, "settings": {method: settings}}
    learn.restore(setup | {"views": views, "auto_start": False})
    for _ in range(3):
        learn.player.step()
    user.settle()
    return learn


def read(text):
    return float(text.replace("−", "-").replace(",", ""))


def test_the_weights_give_the_boundary_on_the_axes_that_bear_their_inputs_names(user):
    learn = show(user, {"builtin": "moons"}, "perceptron", ["fit", "wiring"])
    fit, network = learn.panes[0].view, learn.panes[1].view.network
    axes = [fit.plot.getAxis(side) for side in ("top", "right")]
    assert all(axis.style["showValues"] for axis in axes)
    assert all(axis.isVisible() for axis in axes)
    line = np.vstack(fit.picture.lines)
    line = line[((line > np.transpose(fit.picture.ranges)[0]) & (line < 1)).all(axis=1)]
    bias, *slopes = network.updated[0][:, 0]
    sums = np.full(len(line), bias)
    for axis, places in zip(axes, line.T, strict=True):
        spots, texts = zip(*axis._tickLevels[0], strict=True)
        z = np.polyval(np.polyfit(spots, list(map(read, texts)), 1), places)
        sums += slopes[network.inputs.index(axis.labelText)] * z
    assert len(sums) > 20
    np.testing.assert_allclose(sums, 0, atol=1e-4)

    user.choose(learn.panes[1].menu, "coefficients")  # which are in the table's units
    user.settle()
    assert not any(axis.isVisible() for axis in axes)


def test_the_arithmetic_goes_from_the_tables_numbers_to_the_sum(user):
    learn = show(user, {"builtin": "moons"}, "perceptron", ["neuron", "steps"], step="row")
    cell, steps = (pane.view for pane in learn.panes)
    scaling, total, _, rule = steps.equations.equations
    x, mean, spread, z = (read(scaling[name]) for name in ("x_1", r"\mu", r"\sigma", "z_1"))
    assert x == learn.session.task.table["x1"][cell.network.row]
    assert z == read(total["z_1"]) == pytest.approx((x - mean) / spread, abs=2e-3)
    assert rule.terms[-1].tex == "z_i"
    assert steps.weights.rows.titles[:2] == ["z", "w"]
    assert cell.synapses()[1][0].replace("−", "-") == f"z(x1) = {z:.3g}"


def test_a_network_says_how_its_sum_becomes_a_price(user):
    learn = show(user, HOUSES, "network", ["wiring", "steps"])
    diagram, steps = (pane.view for pane in learn.panes)
    answer = steps.equations.equations[2]
    price, mean, spread = (answer[name] for name in (r"\hat{y}", r"\mu_y", r"\sigma_y"))
    assert read(price) == pytest.approx(diagram.network.values[-1][0], abs=1)
    assert read(price) == pytest.approx(read(mean) + read(spread) * diagram.network.sums[0], abs=3)
    assert f"The output is {mean} + {spread} × S." in diagram.caption.text()


@pytest.mark.parametrize("standardize", [True, False])
def test_every_view_names_a_standardised_input_so(user, standardize):
    learn = show(user, HOUSES, "linear", ["plane", "plane"], standardize=standardize)
    name, pane = "z(area (m²))" if standardize else "area (m²)", learn.panes[1]
    for view, named in {
        "wiring": lambda: pane.view.network.inputs[0],
        "chain": lambda: pane.view.rule.source_name,
        "normal": lambda: pane.view.system.names[1],
        "terrain": lambda: pane.view.plot.getAxis("left").labelText.removeprefix("w₁ "),
    }.items():
        user.choose(pane.menu, view)
        user.settle()
        assert named() == name
        assert learn.panes[0].view.needs_z_scale(learn.panes[0].view.plane.sample) == standardize
