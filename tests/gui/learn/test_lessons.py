"""Each lesson does what its text says."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from tests.gui.lessons import play, set_parameter, take_lesson
from tests.gui.user import RIGHT


def take(user, name):
    return take_lesson(user, f"learn/{name}")


def step(user, count):
    user.settle()
    for _ in range(count):
        user.key(".")
        user.settle()


def column(learn, title):
    """As the window's table of steps shows it."""
    rows = learn.panes[1].view.steps.rows
    cells = [rows.index(row, rows.titles.index(title)).data() for row in range(1, rows.rowCount())]
    return [float(cell.replace("−", "-")) for cell in cells]


def replay(user, **changes):
    for name, value in changes.items():
        set_parameter(user, name, value)
    user.key("Home")
    return play(user)


def add_layer(user, learn):
    user.choose(learn.panes[1].menu, "wiring")
    user.settle()
    user.press(learn.panes[1].view.add_layer)


def test_neuron(user):
    learn = take(user, "neuron")
    assert "not separated" in play(user).stop_reason
    signal, words, weight = learn.panes[1].view.synapses()[0]
    assert (signal, words[:4], weight) == ("always 1", "bias", learn.model.weights[0])
    add_layer(user, learn)
    assert play(user).history["accuracy"][-1] > 0.97
    assert learn.model.layers.sizes == (2, 4, 1)


def test_bright_or_dark(user):
    learn = take(user, "bright-or-dark")
    step(user, 3)
    shown = learn.panes[0].view.pictures
    assert shown.pixels[shown.current].tolist() == [[1, 0], [0, 0]]
    assert (shown.total, shown.weights[0, 0]) == pytest.approx((-0.15, -0.15))
    assert column(learn, "S") == [0.25, 0.05, -0.15]
    assert column(learn, "w₁") == [0.05, -0.15, -0.15]
    assert "not separated" in play(user).stop_reason
    assert replay(user, bias=True).stop_reason.startswith("converged")


def test_and(user):
    learn = take(user, "and")
    step(user, 10)
    assert column(learn, "S") == [0.5, 0.3, 0.1, -0.1, 0.5, 0.3, 0.1, -0.1, -0.2, 0.2]
    weights = list(zip(column(learn, "w₁"), column(learn, "w₂"), strict=True))
    assert [weights[at] for at in (3, 7, 9)] == [(0.5, -0.1), (-0.1, -0.1), (0.1, 0.1)]
    assert "not separated" in play(user).stop_reason

    assert replay(user, bias=True, initial_weights="0.5, 0.5, 0.5").stop_reason.startswith("conv")
    assert column(learn, "S")[:12] == [1, 0.6, 0.2, -0.2, 0.4, 0, -0.1, 0.5, -0.1, 0, 0.4, 0]
    weights = list(zip(*(column(learn, name) for name in ("w₀", "w₁", "w₂")), strict=True))
    assert [weights[at] for at in (3, 5, 7, 9, 11, -1)] == [
        *[(-0.1, 0.5, -0.1), (-0.3, 0.3, -0.1), (-0.1, 0.5, 0.1)],
        *[(-0.1, 0.5, 0.1), (-0.3, 0.3, 0.1), (-0.3, 0.3, 0.1)],
    ]

    user.key("Home")
    step(user, 1)
    view = learn.panes[1].view
    total, output, rule = view.equations.equations
    assert [total[name] for name in ("S", "w_0", "w_1", "x_1", "x_2")] == [
        "1",
        "0.5",
        "0.5",
        "0",
        "1",
    ]
    assert (output["o"], rule["t"]) == ("1", "−1")
    rows = view.weights.rows
    assert rows.titles == ["x", "w", "Δw", "new w"]
    assert [[rows.index(row, at).data() for row in range(3)] for at in (2, 3)] == [
        ["−0.2", "0", "−0.2"],
        ["0.3", "0.5", "0.3"],
    ]
    user.choose(learn.panes[0].menu, "wiring")
    user.settle()
    assert learn.panes[0].view.network.sums[0] == 1  # the same step's S as the arithmetic's


def test_xor(user):
    learn = take(user, "xor")
    assert "Kept the best weights: 3 of 4" in play(user).stop_reason
    add_layer(user, learn)
    assert play(user).history["accuracy"][-1] == 1


def test_parabola(user):
    learn = take(user, "parabola")
    step(user, 2)
    assert column(learn, "x") == [3.2, 2.56]
    assert replay(user, learning_rate=1).history["x"][1] == 0


def test_several_minima(user):
    learn = take(user, "several-minima")
    shallow = play(user).history
    assert shallow["x"][-1] == pytest.approx(5.2, abs=0.1)
    plot = learn.panes[0].view.plot
    user.click_widget(plot.viewport(), plot.getViewBox().mapViewToScene(QPointF(-2, 1)).toTuple())
    deep = play(user).history
    assert deep["x"][-1] == pytest.approx(-0.75, abs=0.02)
    xs = np.linspace(-20, 20, 9999)
    assert deep["f(x)"][-1] == pytest.approx((xs**2 / 10 + np.sin(2 * xs)).min(), abs=1e-3)


def test_learning_rate(user):
    learn = take(user, "learning-rate")
    frame, view = play(user), learn.panes[1].view
    assert frame.stop_reason.startswith("converged")
    moves = np.diff(view.surface.path[:12], axis=0) @ [1, 1j]
    turns = np.degrees(np.angle(moves[1:] / moves[:-1]))
    assert (turns[1:] * turns[:-1] < 0).all()
    assert ((np.abs(turns) > 90) & (np.abs(turns) < 175)).all()  # a zigzag, and not one line
    assert (np.diff(np.abs(moves)) < 0).all()
    across, up = view.plot.getViewBox().viewPixelSize()
    assert across == pytest.approx(up, rel=0.01)
    wild = replay(user, learning_rate=0.6)
    assert "learning rate of 0.6 is too large" in wild.stop_reason
    assert (np.diff(wild.history["loss"][1:]) > 0).all()
    slow = replay(user, learning_rate=0.1)
    assert slow.stop_reason.startswith("converged")
    assert slow.step > 2 * frame.step
    assert (np.diff(slow.history["w1"]) > 0).all()


def test_batch_and_stochastic(user):
    learn = take(user, "batch-and-stochastic")
    batch, single = (side.history for side in play(user).sides)
    assert len(learn.session.task.problem.training) == 24
    assert (np.diff(batch["loss"]) <= 0).all()
    assert (np.diff(single["loss"][-24:]) > 0).any()
    least = single["loss"].min()
    assert single["loss"][24] - least < (batch["loss"][24] - least) / 3
    paths = [pane.view.surface.path for pane in (learn.panes[0], learn.second_pane)]
    assert [len(np.unique(path, axis=0)) for path in paths] == [31, 721]
    set_parameter(user, "batch_size", 6)
    between = play(user).sides[0].history
    assert single["loss"][24] < between["loss"][24] < batch["loss"][24]
    assert between["loss"][-100:].std() < single["loss"][-100:].std()


def test_backpropagation(user):
    learn = take(user, "backpropagation")
    network, chain = (pane.view for pane in learn.panes)
    step(user, 1)
    assert (chain.rule.paths[0].factors[0], chain.rule.change) == (0, 0)
    step(user, 1)
    first, second = chain.rule.paths
    assert chain.rule.change == pytest.approx(-0.3 * (first.product + second.product))
    assert abs(chain.rule.change) > 1e-3
    user.click_widget(
        network.diagram, ((network.places[2][1] + network.places[3][0]) / 2).toTuple()
    )
    user.settle()
    assert (chain.rule.weight, chain.rule.path_count) == ((2, 2, 0), 1)
    assert play(user).history["accuracy"][-1] == 1


def test_normal_equations(user):
    learn = take(user, "normal-equations")
    assert play(user).step == 1
    plane, view = (pane.view for pane in learn.panes)
    system = view.system
    assert (system.gram[0, 0], *system.weights[1:].round()) == (210, 1537, -449)
    np.testing.assert_allclose(system.gram @ system.weights, system.moments)
    view.grab()
    user.click_widget(view.diagram, view.entries[1, 3].center().toTuple())
    assert "area (m²) × price, summed over 210 rows" in view.caption.text()
    np.testing.assert_allclose(np.diff(plane.plane.mesh[4:-4, 4:-4, 2], 2), 0, atol=1e-9)
    turn = plane.azimuth
    user.click_widget(plane.diagram, (100, 100), to=(150, 100))
    assert plane.azimuth != turn


def test_house_prices(user):
    learn = take(user, "house-prices")
    history = play(user).history
    assert [round(history[name][-1], 2) for name in ("r2", "validation_r2")] == [0.74, 0.65]
    assert round(learn.model.coefficients["area (m²)"]) == 1507
    for name in ("age (years)", "district"):
        (item,) = learn.data_panel.features.findItems(name, Qt.MatchFlag.MatchExactly)
        item.setCheckState(0, Qt.CheckState.Checked)
    history = play(user).history
    assert min(history["r2"][-1], history["validation_r2"][-1]) > 0.9
    assert round(learn.model.coefficients["age (years)"]) == -575


def test_overfitting(user):
    learn = take(user, "overfitting")
    wild = play(user).history
    assert (round(wild["loss"][-1], 2), round(wild["validation_loss"][-1])) == (0.04, 12)
    for button in (learn.panes[1].view.run, learn.panes[1].view.use):
        user.press(button)
        user.settle()
    calm = learn.player.frame.history
    assert (round(calm["loss"][-1], 1), round(calm["validation_loss"][-1], 2)) == (0.1, 0.14)


def test_line_as_classifier(user):
    learn = take(user, "line-as-classifier")

    def crossings():
        play(user)
        lines = [pane.view.picture.lines[0].T for pane in (learn.panes[0], learn.second_pane)]
        return [xs[np.argmax(ys > 0.5)] for xs, ys in lines]

    line, curve = crossings()
    assert line > 13.8
    assert curve == pytest.approx(13, abs=0.5)
    view = learn.panes[0].view
    for _ in range(6):
        user.click_widget(
            view.plot.viewport(), view.points.on_screen(view.picture.points[-1]), RIGHT
        )
        user.settle()
    assert learn.session.task.table["mean radius"].max() < 19
    assert crossings() == pytest.approx([13, 13], abs=0.5)


def test_cross_validation(user):
    learn = take(user, "cross-validation")
    folds, scores = (pane.view for pane in learn.panes)
    user.press(folds.run)
    user.settle()
    assert sorted(folds.result.rows) == list(np.flatnonzero(learn.session.task.parts != 2))
    assert folds.result.scores["accuracy"].mean() == pytest.approx(0.97, abs=0.012)
    assert folds.result.scores["accuracy"].std() > 0
    folds.grab()
    assert np.shape(folds.blocks) == (5, 5)
    play(user)
    assert scores.numbers.rows.titles == ["training", "validation"]
    user.press(scores.test)
    user.settle()
    assert scores.numbers.rows.titles == ["training", "validation", "test"]
