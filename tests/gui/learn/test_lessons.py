"""Each lesson does what its text says."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from tests.gui.lessons import play, set_parameter, take_lesson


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


def switch_to(user, method):
    user.choose_method(method)
    user.settle()


def test_neuron(user):
    take(user, "neuron")
    assert "not separated" in play(user).stop_reason
    switch_to(user, "network")
    assert play(user).history["accuracy"][-1] > 0.98


def test_bright_or_dark(user):
    learn = take(user, "bright-or-dark")
    step(user, 3)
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
    assert "S = 0.5 + 0.5×0 + 0.5×1 = 1\noutput o = 1,  target t = −1" in view.text.text()
    rows = view.weights.rows
    assert rows.titles == ["x", "w", "Δw", "new w"]
    assert [[rows.index(row, at).data() for row in range(3)] for at in (2, 3)] == [
        ["−0.2", "0", "−0.2"],
        ["0.3", "0.5", "0.3"],
    ]


def test_xor(user):
    take(user, "xor")
    assert "Kept the best weights: 3 of 4" in play(user).stop_reason
    switch_to(user, "network")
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
    take(user, "learning-rate")
    frame = play(user)
    assert frame.stop_reason.startswith("converged")
    misses = (frame.history["w0"] - frame.history["w0"][-1])[:10]
    assert (misses[1:] * misses[:-1] < 0).all()
    frame = replay(user, learning_rate=1.1)
    assert "learning rate of 1.1 is too large" in frame.stop_reason
    assert (np.diff(frame.history["loss"]) > 0).all()
    assert (np.diff(replay(user, learning_rate=0.1).history["w0"]) > 0).all()


def test_batch_and_stochastic(user):
    take(user, "batch-and-stochastic")
    batch = play(user).history
    assert (np.diff(batch["loss"]) < 0).all()
    single = replay(user, batch_size=1).history
    assert (np.diff(single["loss"]) > 0).any()
    least, after_one = single["loss"].min(), single["loss"][single["epoch"] == 1][-1]
    assert after_one - least < (batch["loss"][1] - least) / 3


def test_house_prices(user):
    learn = take(user, "house-prices")
    assert play(user).history["r2"][-1] == pytest.approx(0.8, abs=0.06)
    assert learn.model.coefficients["area (m²)"] == pytest.approx(1500, rel=0.06)
    for name in ("age (years)", "district"):
        (item,) = learn.data_panel.features.findItems(name, Qt.MatchFlag.MatchExactly)
        item.setCheckState(0, Qt.CheckState.Checked)
    assert play(user).history["r2"][-1] > 0.9
    assert learn.model.coefficients["age (years)"] == pytest.approx(-600, rel=0.15)


def test_overfitting(user):
    learn = take(user, "overfitting")
    wild = play(user).history
    assert wild["validation_loss"][-1] > 5 * wild["loss"][-1]
    for button in (learn.panes[1].view.run, learn.panes[1].view.use):
        user.press(button)
        user.settle()
    calm = learn.player.frame.history
    assert calm["loss"][-1] > wild["loss"][-1]
    assert calm["validation_loss"][-1] < wild["validation_loss"][-1] / 2


def test_line_as_classifier(user):
    learn = take(user, "line-as-classifier")

    def crossing():
        xs, ys = learn.panes[0].view.picture.lines[0].T
        return xs[np.argmax(ys > 0.5)]

    play(user)
    assert crossing() > 13.8
    switch_to(user, "logistic")
    assert replay(user, ridge=0).history["accuracy"][-1] == 1
    assert crossing() == pytest.approx(13, abs=0.5)


def test_cross_validation(user):
    learn = take(user, "cross-validation")
    folds, scores = (pane.view for pane in learn.panes)
    user.press(folds.run)
    user.settle()
    assert sorted(folds.result.rows) == list(np.flatnonzero(learn.session.task.parts != 2))
    assert folds.result.scores["accuracy"].mean() == pytest.approx(0.97, abs=0.012)
    assert folds.result.scores["accuracy"].std() > 0
    play(user)
    assert scores.numbers.rows.titles == ["training", "validation"]
    user.press(scores.test)
    user.settle()
    assert scores.numbers.rows.titles == ["training", "validation", "test"]
