"""Each lesson, done in the order written, does what its text says."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from tests.gui.student import Student, on_plot
from tests.gui.user import RIGHT


def take(user, name):
    return Student(user, f"learn/{name}")


def read(text):
    return float(text.replace("−", "-"))


def column(student, title):
    """As the window's table of steps shows it."""
    rows = student.right.steps.rows
    at = rows.titles.index(title)
    return [read(rows.index(row, at).data()) for row in range(1, rows.rowCount())]


def weights(student, *names):
    return list(zip(*(column(student, name) for name in names), strict=True))


def errors(student):
    """The training and validation errors that stand over the plot."""
    _, scores = student.left.scores.text().split(": ")
    return [read(score.split()[0]) for score in scores.split(", ")]


def replay(student, rate):
    student.set("learning_rate", rate)
    student.key(Qt.Key.Key_Home)
    return student.play()


def boundary(student):
    """The points of the decision boundary that are in view."""
    picture = student.left.picture
    points, (low, high) = np.vstack(picture.lines), np.transpose(picture.ranges)
    return points[((low < points) & (points < high)).all(axis=1)]


def bend(points):
    """0 for points on a straight line."""
    along, across = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return across / along


def unit_bends(student, layer):
    """How far the sum of each unit, as its square maps it, is from a plane."""
    sums = np.arctanh(student.right.network.responses[layer].clip(-1 + 1e-15, 1 - 1e-15))
    is_read = np.abs(sums[:, 2:]) + np.abs(sums[:, 1:-1]) + np.abs(sums[:, :-2]) < 20
    return np.abs(np.diff(sums, 2, axis=1) * is_read).max(axis=(1, 2))


def turns(curve):
    return np.count_nonzero(np.diff(np.sign(np.diff(curve[:, 1]))))


def test_neuron(user):
    student = take(user, "neuron")
    assert student.play().history["accuracy"].max() < 0.95
    cell, line = student.right, boundary(student)
    bias, *slopes = (weight for *_, weight in cell.synapses())
    np.testing.assert_allclose(bias + line @ slopes, 0, atol=1e-5)  # on the plot's own axes
    assert min(slopes) < 0 < max(slopes)
    assert cell.network.fires == (cell.network.sums[0] > 0)

    student.choose(student.workspace.panes[1].menu, "Network")
    student.click(student.right.add_layer)
    assert student.play().history["accuracy"][-1] > 0.97
    assert [len(units) for units in student.right.places] == [2, 4, 1]
    assert unit_bends(student, 0).max() < 1e-3
    assert bend(boundary(student)) > 0.2

    student.click(student.right.add_layer)
    assert student.play().history["accuracy"][-1] > 0.97
    assert [len(units) for units in student.right.places] == [2, 4, 4, 1]
    assert unit_bends(student, 0).max() < 1e-3 < 0.01 < unit_bends(student, 1).min()


def test_bright_or_dark(user):
    student = take(user, "bright-or-dark")
    shown = student.left.pictures
    assert (shown.bias, shown.weights.tolist()) == (None, [[0.25, 0.25]] * 2)
    assert ((shown.pixels.sum(axis=(1, 2)) >= 2) == shown.actual).all()
    student.step(3)
    shown = student.left.pictures
    assert shown.pixels[shown.current].tolist() == [[1, 0], [0, 0]]
    assert (shown.total, shown.weights[0, 0]) == pytest.approx((-0.15, -0.15))
    assert column(student, "target") == [-1] * 3
    assert column(student, "S") == [0.25, 0.05, -0.15]
    assert column(student, "w₁") == [0.05, -0.15, -0.15]

    assert student.play().history["accuracy"].max() < 1
    student.tick("bias")
    shown = student.left.pictures
    assert (shown.bias, shown.weights.tolist()) == (0, [[0.25, 0.25]] * 2)
    assert student.play().stop_reason.startswith("converged")
    assert "16 of 16 are now right" in student.left.caption.text()


def test_and(user):
    student = take(user, "and")
    student.step(10)
    assert column(student, "S") == [0.5, 0.3, 0.1, -0.1, 0.5, 0.3, 0.1, -0.1, -0.2, 0.2]
    assert column(student, "row") == [1] * 4 + [2] * 4 + [3] * 2
    after = weights(student, "w₁", "w₂")
    assert [after[at] for at in (3, 7, 9)] == [(0.5, -0.1), (-0.1, -0.1), (0.1, 0.1)]
    np.testing.assert_allclose(boundary(student).sum(axis=1), 0, atol=1e-5)  # through the origin
    assert student.play().history["accuracy"].max() < 1

    student.tick("bias")
    assert student.control("initial_weights").text() == "0.5, 0.5"
    history = student.play().history
    assert [history[name][0] for name in ("w0", "w1", "w2")] == [0, 0.5, 0.5]
    assert history["accuracy"][-1] == 1
    assert np.hypot(*boundary(student).T).min() > 0.5

    student.set("initial_weights", "0.5, 0.5, 0.5")
    assert student.play().stop_reason.startswith("converged")
    assert column(student, "S")[:12] == [1, 0.6, 0.2, -0.2, 0.4, 0, -0.1, 0.5, -0.1, 0, 0.4, 0]
    after = weights(student, "w₀", "w₁", "w₂")
    assert [after[at] for at in (3, 5, 7, 9, 11, -1)] == [
        *[(-0.1, 0.5, -0.1), (-0.3, 0.3, -0.1), (-0.1, 0.5, 0.1)],
        *[(-0.1, 0.5, 0.1), (-0.3, 0.3, 0.1), (-0.3, 0.3, 0.1)],
    ]

    student.key(Qt.Key.Key_Home)
    student.step(1)
    total, output, rule = student.right.equations.equations
    assert [read(total[name]) for name in ("S", "w_0", "w_1", "x_1", "x_2")] == [1, 0.5, 0.5, 0, 1]
    assert (output["o"], rule["t"]) == ("1", "−1")
    rows = student.right.weights.rows
    assert rows.titles == ["x", "w", "Δw", "new w"]
    assert [[rows.index(row, at).data() for row in range(3)] for at in (2, 3)] == [
        ["−0.2", "0", "−0.2"],
        ["0.3", "0.5", "0.3"],
    ]
    student.choose(student.workspace.panes[0].menu, "Network")
    assert student.left.network.sums[0] == 1  # the same step's S as the arithmetic's


def test_xor(user):
    student = take(user, "xor")
    picture = student.left.picture
    assert (picture.sample.targets == (picture.points[:, 0] != picture.points[:, 1])).all()
    history = student.play().history
    assert np.ptp(history["w1"][-8:]) > 0
    assert "not separated" in student.status()
    assert "Kept the best weights: 3 of 4" in student.status()
    assert history["accuracy"][-1] == history["accuracy"].max()
    student.click(student.right.add_layer)
    student.play()
    assert unit_bends(student, 0).max() < 1e-3
    assert student.left.scores.text() == "Accuracy: 1.00 training"


def test_parabola(user):
    student = take(user, "parabola")
    student.step(2)
    assert student.frame.history["x"][0] == 4
    assert column(student, "x") == column(student, "slope") == [3.2, 2.56]
    replay(student, "1")
    assert column(student, "x")[0] == 0


def test_several_minima(user):
    student = take(user, "several-minima")
    shallow = student.play().history
    assert (shallow["x"][0], round(shallow["x"][-1], 1)) == (4.5, 5.2)
    plot = student.left.plot
    student.click(plot.viewport(), on_plot(plot, (-2, 1)))
    assert student.control("start").value() == pytest.approx(-2, abs=0.05)
    deep = student.play().history
    assert round(deep["x"][-1], 2) == -0.75
    xs = np.linspace(-20, 20, 9999)
    assert deep["f(x)"][-1] == pytest.approx((xs**2 / 10 + np.sin(2 * xs)).min(), abs=1e-3)


def test_house_prices(user):
    student = take(user, "house-prices")
    history, learn = student.play().history, student.workspace
    assert [round(history[name][-1], 2) for name in ("r2", "validation_r2")] == [0.74, 0.65]
    run, rise = np.ptp(student.left.picture.lines[0], axis=0)
    assert round(rise / run) == round(learn.model.coefficients["area (m²)"]) == 1507
    assert len(student.left.residuals.xData) == 2 * len(student.left.picture.points)
    for name in ("age (years)", "district"):
        student.pick(student.right.button, student.right.features, name)
    history = student.play().history
    assert min(history["r2"][-1], history["validation_r2"][-1]) > 0.9
    assert round(learn.model.coefficients["age (years)"]) == -575


def test_normal_equations(user):
    student = take(user, "normal-equations")
    assert student.play().step == 1
    plane, view = student.left, student.right
    system = view.system
    assert system.weights[1:].round().tolist() == [1537, -449]
    np.testing.assert_allclose(system.gram @ system.weights, system.moments)
    np.testing.assert_allclose(np.diff(plane.plane.mesh[4:-4, 4:-4, 2], 2), 0, atol=1e-9)
    turn = plane.azimuth
    student.click(plane.diagram, (100, 100), to=(150, 100))
    assert plane.azimuth != turn

    view.grab()
    problem = student.workspace.session.task.problem
    houses = problem.rows(problem.training)
    student.point_at(view.diagram, view.entries[1, 2].center())
    total = houses["area (m²)"] @ houses["age (years)"]
    assert f"{total:,.0f} is area (m²) × age (years), summed over" in view.caption.text()
    student.point_at(view.diagram, view.entries[0, 0].center())
    assert "210 is 1 × 1, summed over 210 rows" in view.caption.text()


def test_directional_derivative(user):
    student = take(user, "directional-derivative")
    surface, plot = student.left.surface, student.left.plot
    run = student.frame.solver, student.frame.settings
    rows = np.arange(24, dtype=np.int32)

    def gradient(place):
        return run[0].gradient(place, run[1], rows)

    def slope_towards(vector):
        """As it is written on the right, once u has been dragged round."""
        found = student.left.found
        start, end = (found.place + 0.3 * v / np.hypot(*v) for v in (found.direction, vector))
        student.click(plot.viewport(), on_plot(plot, start), to=on_plot(plot, end))
        tail, tip = np.transpose(student.left.direction.line.getData())[:2]
        assert (tip - tail) @ vector > 0.999 * np.hypot(*(tip - tail)) * np.hypot(*vector)
        cut, slope = student.right.found.cut, student.right.equations.equations[0].terms[0].value
        assert np.gradient(cut[:, 1], cut[:, 0])[20] == pytest.approx(read(slope), abs=0.006)
        return read(slope)

    uphill = gradient(surface.path[0])
    assert [slope_towards(axis) for axis in np.eye(2)] == pytest.approx(uphill, abs=0.05)
    assert slope_towards(uphill) == 2.75
    assert slope_towards(uphill[::-1] * [-1, 1]) == pytest.approx(0, abs=0.06)
    assert slope_towards(-uphill) == -2.75
    assert student.left.surface.grid is surface.grid  # turning neither restarts nor recomputes

    assert student.play().stop_reason.startswith("converged")
    path = student.left.surface.path
    np.testing.assert_allclose(np.diff(path, axis=0), [-0.2 * gradient(w) for w in path[:-1]])
    assert student.right.found.steepest < 0.01


def test_learning_rate(user):
    student = take(user, "learning-rate")
    frame, view = student.play(), student.right
    assert frame.stop_reason.startswith("converged")
    assert view.plot.getAxis("left").labelText == "w₂ z(rooms)"
    assert student.left.needs_z_scale(student.left.plane.sample)
    moves = np.diff(view.surface.path[:12], axis=0) @ [1, 1j]
    angles = np.degrees(np.angle(moves[1:] / moves[:-1]))
    assert (angles[1:] * angles[:-1] < 0).all()
    assert ((np.abs(angles) > 90) & (np.abs(angles) < 175)).all()  # a zigzag, and not one line
    assert (np.diff(np.abs(moves)) < 0).all()
    across, up = view.plot.getViewBox().viewPixelSize()
    assert across == pytest.approx(up, rel=0.01)

    assert (np.diff(replay(student, "0.6").history["loss"]) > 0).all()
    assert "learning rate of 0.6 is too large" in student.status()
    slow = replay(student, "0.1")
    assert slow.stop_reason.startswith("converged")
    assert slow.step > 2 * frame.step
    assert (np.diff(slow.history["w1"]) > 0).all()


def test_batch_and_stochastic(user):
    student = take(user, "batch-and-stochastic")
    batch, single = (side.history for side in student.play().sides)
    assert len(student.workspace.session.task.problem.training) == 24
    assert (np.diff(batch["loss"]) <= 0).all()
    assert (np.diff(single["loss"][-24:]) > 0).any()
    whole, jittery = (view.surface for view in (student.left, student.right))
    assert [len(np.unique(each.path, axis=0)) for each in (whole, jittery)] == [31, 721]
    far, near = (np.hypot(*(at - whole.minimum)) for at in (whole.path[1], jittery.path[24]))
    assert near < far / 3

    student.set("batch_size", "6")
    between, same = (side.history for side in student.play().sides)
    np.testing.assert_array_equal(same["loss"], single["loss"])
    assert single["loss"][24] < between["loss"][24] < batch["loss"][24]
    assert between["loss"][-100:].std() < single["loss"][-100:].std()


def test_backpropagation(user):
    student = take(user, "backpropagation")
    network, chain = student.left, student.right
    student.step(1)
    assert (chain.rule.paths[0].factors[0], chain.rule.change) == (0, 0)
    student.step(1)
    assert network.rule.weight == chain.rule.weight
    first, second = chain.rule.paths
    assert chain.rule.change == pytest.approx(-0.3 * (first.product + second.product))
    assert abs(chain.rule.change) > 1e-3
    student.click(network.diagram, ((network.places[2][1] + network.places[3][0]) / 2).toTuple())
    assert chain.rule.weight == (2, 2, 0)
    assert "along one path" in chain.heading.text()
    history = student.play().history
    assert (history["epoch"][-1], history["accuracy"][-1]) == (300, 1)


def test_underfitting(user):
    student = take(user, "underfitting")
    student.play()
    assert turns(student.left.picture.lines[0]) == 0
    assert np.round(errors(student), 2).tolist() == [0.24, 0.4]
    student.set("degree", "3")
    student.play()
    assert turns(student.left.picture.lines[0]) == 2
    assert np.round(errors(student), 1).tolist() == [0.1, 0.1]
    student.click(student.right.run)
    is_high = student.right.result > 0.2
    assert is_high.index[is_high["training"]].tolist() == [1, 2]
    assert is_high.index[is_high["validation"]].tolist() == [1, 2, 9, 10, 11, 12]


def test_overfitting(user):
    student = take(user, "overfitting")
    student.play()
    training, validation = errors(student)
    assert (round(training, 2), round(validation)) == (0.04, 12)
    wild = student.left.picture.lines[0]
    student.click(student.right.run)
    student.click(student.right.use)
    assert student.control("ridge").value() == student.right.result["validation"].idxmin()
    training, validation = errors(student)
    assert (round(training, 1), round(validation, 2)) == (0.1, 0.14)
    assert turns(student.left.picture.lines[0]) < turns(wild) / 2


def test_line_as_classifier(user):
    student = take(user, "line-as-classifier")

    def crossings():
        student.play()
        lines = [view.picture.lines[0].T for view in (student.left, student.right)]
        return [xs[np.argmax(ys > 0.5)] for xs, ys in lines]

    line, step = crossings()
    view = student.left
    radii, is_malignant = view.picture.points.T
    assert (is_malignant == (radii > 13)).all()
    assert np.count_nonzero((radii > 13) & (radii < line)) >= 3
    assert step == pytest.approx(13, abs=0.5)
    for _ in range(6):
        farthest = max(view.picture.points.tolist())
        student.click(view.plot.viewport(), view.points.on_screen(farthest), RIGHT)
    assert view.picture.points[:, 0].tolist() == radii[radii < 19].tolist()
    assert crossings() == pytest.approx([13, 13], abs=0.5)


def test_cross_validation(user):
    student = take(user, "cross-validation")
    folds, scores, parts = student.left, student.right, student.workspace.session.task.parts
    student.click(folds.run)
    assert sorted(folds.result.rows) == list(np.flatnonzero(parts != 2))
    accuracy = folds.result.scores["accuracy"]
    assert round(accuracy.mean(), 2) == 0.97
    assert accuracy.std() > 0
    folds.grab()
    assert np.shape(folds.blocks) == (5, 5)
    assert student.play().history["accuracy"][-1] > accuracy.mean()  # which flatters it
    rows = scores.numbers.rows
    assert rows.titles == ["training", "validation"]
    student.click(scores.test)
    assert rows.titles == ["training", "validation", "test"]
    assert read(rows.index(0, 2).data()) == np.count_nonzero(parts == 2)
