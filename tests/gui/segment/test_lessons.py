"""Each lesson does what its text says, when its "Try" is done in the order written."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from scipy import ndimage
from scipy.spatial import ConvexHull

import resources
from core.contours.runs import free_labels
from core.formats.native.lesson import shipped_lessons
from core.imaging.boxes import Plane, whole
from core.lesson_images import picture, truth
from core.measurement.comparison import dice
from tests.gui.student import Student
from tests.gui.user import SHIFT

HOME = Qt.Key.Key_Home


def take(user, name):
    return Student(user, f"segment/{name}")


def mask(user):
    found = []
    user.segment.player.ask(free_labels, found.append)
    user.settle()
    return found[0].over(whole(user.session.image.shape)) > 0


def outlines(user):
    return user.segment.contour.outlines_in(Plane())


def played(student):
    student.play()
    return mask(student.user)


def played_again(student, name, value):
    student.key(HOME)
    student.set(name, value)
    return played(student)


def choose_method(student, title):
    student.choose(student.panel.controls.method, title)
    assert student.panel.controls.method.currentText() == title


def compare(user):
    user.key("Shift+W")
    user.settle()
    assert len(user.segment.player.frame.sides) == 2


def inspector(user):
    return user.segment.features["gui.segment.inspect"]


def field(user, name):
    found = []
    user.segment.player.ask(
        lambda run: run.solver.field(run.state, run.settings, name, Plane()), found.append
    )
    user.settle()
    return found[0]


def along_the_contour(user, name):
    values, points = field(user, name), np.vstack([each.points for each in outlines(user)])
    return ndimage.map_coordinates(
        values.values, ((points - values.origin) / values.step).T, order=1
    )


def draw_circle(user, radius):
    user.key("Del")
    user.key("E")
    user.drag([(63.5 - radius,) * 2, (60, 60), (63.5 + radius,) * 2])
    user.settle()


def test_every_lesson_has_a_test():
    tests = resources.FOLDER.parent / "tests" / "gui"
    for path in shipped_lessons():
        source = (tests / path.parent.name / "test_lessons.py").read_text(encoding="utf-8")
        assert f'take(user, "{path.stem}")' in source


def test_potential_well(user):
    student = take(user, "potential-well")
    assert dice(played(student), truth("disc")) > 0.95
    assert np.diff(student.frame.history["energy"][:20]).max() < 0
    draw_circle(user, 20)
    assert dice(played(student), truth("disc")) > 0.95
    assert dice(played_again(student, "sigma", "1"), truth("disc")) < 0.7
    assert "converged" not in student.frame.stop_reason


def test_valley(user):
    student = take(user, "valley")
    start = outlines(user)[0].points
    student.play()
    end = outlines(user)[0].points
    assert abs(end[:, 0] - end[:, 1]).max() < 1.5
    change = student.frame.history["change"]
    assert change[-1] < change[1] / 20
    student.key(HOME)
    student.step(3)
    moved = outlines(user)[0].points
    np.testing.assert_allclose(moved.sum(axis=1), start.sum(axis=1), atol=0.01)
    assert np.ptp(moved[:, 0] - moved[:, 1]) < np.ptp(start[:, 0] - start[:, 1])


def test_alpha_and_beta(user):
    def tips_and_notches():
        radii = np.hypot(*(outlines(user)[0].points - (66, 63.5)).T)
        return radii.max(), radii.min()

    student = take(user, "alpha-and-beta")
    assert student.frame.settings["pressure"] == 0
    assert dice(played(student), truth("star")) > 0.96
    tips, notches = tips_and_notches()
    compare(user)
    student.set("alpha", "2")
    assert tips_and_notches() == pytest.approx((tips - 4, notches), abs=1.5)
    student.set("alpha", "0.1")
    assert tips_and_notches() == pytest.approx((tips, notches), abs=0.5)
    student.set("beta", "200")
    assert tips_and_notches()[0] < tips - 5 and tips_and_notches()[1] > notches + 0.5


def test_balloon(user):
    student = take(user, "balloon")
    assert dice(played(student), truth("disc")) > 0.95
    points = inspector(user).forces.answer[1]
    assert ((points[:, 2] * points[:, 3]).sum(axis=1) < 0).mean() > 0.9
    student.set("pressure", "1.2")
    assert mask(user).sum() > 2 * truth("disc").sum()
    assert dice(played_again(student, "pressure", "0"), truth("disc")) < 0.2


def test_gvf(user):
    student = take(user, "gvf")
    assert played(student)[45:70, 60:66].all()
    points = outlines(user)[0].points
    bridge = points[(points[:, 0] < 50) & (abs(points[:, 1] - 63.5) < 10), 0]
    assert np.ptp(bridge) < 1 and abs(bridge.mean() - 30) < 2
    mouth = np.s_[40:60, [55, 57, 70, 72]]
    down, across = field(user, "force").values[mouth].reshape(-1, 2).T
    assert abs(down).max() < 0.01 * abs(across).max()
    student.tick("gvf")
    assert (field(user, "force").values[40:70, 63:65, 0] > 0).all()
    assert not mask(user)[:70, 60:66].any()
    assert dice(mask(user), truth("u-shape")) > 0.95


def assert_one_loop_round_both_cells(user):
    assert len(outlines(user)) == 1
    assert mask(user)[truth("two-cells")].mean() > 0.9


def test_splitting(user):
    student = take(user, "splitting")
    assert dice(played(student), truth("two-cells")) > 0.95
    assert len(outlines(user)) == 2
    timeline = student.transport.timeline
    end, middle = timeline.width() - 7, timeline.height() / 2
    student.click(timeline, (end, middle), to=(0.1 * end, middle))
    assert student.frame.step > 0 and len(outlines(user)) == 1
    choose_method(student, "Snake")
    student.play()
    assert_one_loop_round_both_cells(user)


def test_merging(user):
    student = take(user, "merging")
    assert len(outlines(user)) == 2
    found = played(student)
    assert dice(found, truth("gourd")) > 0.95
    assert ndimage.label(found)[1] == 1
    assert along_the_contour(user, "edges").max() < 0.1 < np.median(field(user, "edges").values) / 3
    assert not played_again(student, "pressure", "-3").any()
    assert "collapsed" in student.frame.stop_reason


def test_four_cases(user):
    student = take(user, "four-cases")

    def large_terms(row):
        history = student.frame.history
        return [bool(history[name][row] > 100) for name in ("inside", "outside")]

    assert large_terms(0) == [True, True]
    student.play()
    assert large_terms(-1) == [False, False]
    draw_circle(user, 45)
    assert large_terms(0) == [True, False]
    user.drag([(45.5, 45.5), (60, 60), (81.5, 81.5)])
    user.settle()
    assert large_terms(0) == [False, True]


def test_no_edge(user):
    student = take(user, "no-edge")
    pixels = picture("cloud").by_channel[..., 0].astype(float)
    rim = np.diff(ndimage.gaussian_filter(pixels, 5)).max()
    assert np.median(abs(np.diff(pixels[:20]))) > 3 * rim
    assert dice(played(student), truth("cloud")) > 0.9
    compare(user)
    choose_method(student, "Geodesic")
    assert dice(played(student), truth("cloud")) < 0.05


def test_uneven_light(user):
    student = take(user, "uneven-light")
    pixels, worm = picture("uneven-light").by_channel[..., 0], truth("uneven-light")
    assert all(pixels[worm[:, x], x].mean() > pixels[~worm[:, x], x].mean() for x in range(14, 115))
    assert pixels[:, :25][worm[:, :25]].mean() < pixels[:, -10:].mean()
    found = played(student)
    assert found[:, -20:].mean() > 0.9 > 0.1 > found[:, :10].mean()
    student.choose(student.control("model"), "smooth")
    assert dice(played(student), truth("uneven-light")) > 0.9
    assert all(student.frame.history[name][-1] > 0 for name in ("length", "inside", "regularity"))


@pytest.mark.usefixtures("answers")
def test_outline_to_classifier(user):
    segment = take(user, "outline-to-classifier").workspace
    large = {(44, 335): 30, (186, 347): 32, (260, 173): 28}
    small = {(56, 100): 20, (125, 103): 19, (127, 154): 19}
    for (row, column), radius in (large | small).items():
        user.drag(
            [(row - radius - 2, column - radius - 2), (row + radius + 2, column + radius + 2)]
        )
        user.settle()
        user.key("Return")
        user.settle()
    user.key("Ctrl+F")
    user.settle()
    drafted, pixels = user.session.proposals.labels, user.session.image.pixels
    for label in range(1, drafted.max() + 1):
        if pixels[drafted == label].std() < 12:  # plain background
            user.click(np.argwhere(drafted == label).mean(axis=0))
    user.press(segment.features["gui.segment.assist"].drafting.accept_button)
    user.settle()
    objects = user.session.document.objects
    assert len(objects) == 24
    user.key("V")
    for name, coins in {"large": large, "small": small}.items():
        user.key("Esc")
        for place in coins:
            user.click(place, modifiers=SHIFT)
        user.type_into(segment.features["gui.segment.objects"].panel.class_name, name)
    user.key("Ctrl+L")
    user.settle()
    learn = user.window.front
    assert learn.key == "learn", user.window.banner.message
    view = learn.panes[0].view
    user.click_widget(view.plot.viewport(), view.points.on_screen(view.points.places[0]))
    assert user.window.front is segment
    assert user.session.selected == {1}
    user.key("Ctrl+K")
    user.settle()
    sizes = {"large": [], "small": []}
    for label, info in objects.items():
        sizes[info.category].append(user.session.document.mask_of(label).values.sum())
    assert sum(info.predicted for info in objects.values()) == len(objects) - 6
    assert np.median(sizes["large"]) > 1.3 * np.median(sizes["small"])
    assert len({info.colour for info in objects.values()}) == 2


def test_snake_and_level_set(user):
    student = take(user, "snake-and-level-set")
    second = student.workspace.features["gui.segment.comparison"]
    student.play()
    assert len(second.outlines) == 2
    assert_one_loop_round_both_cells(user)
    user.key("Del")
    user.drag([(26, 10), (82, 65)])
    user.settle()
    student.play()
    (snake,), (level_set,) = outlines(user), second.outlines
    for bound in (np.min, np.max):
        np.testing.assert_allclose(bound(snake.points, 0), bound(level_set.points, 0), atol=2)


def test_one_point(user):
    student = take(user, "one-point")
    points = inspector(user).points
    for _ in range(3):
        step = points.answer.step
        assert step.weights.sum() == pytest.approx(1)
        assert step.weights.argmax() == np.hypot(*(step.corners - step.before).T).argmin()
        assert list(step.forces) == ["image", "balloon", "internal"]
        user.key(".")
        user.settle()
        landed = outlines(user)[0].points[step.index]
        np.testing.assert_allclose(landed, step.before + sum(step.forces.values()), atol=1e-6)
    user.click(outlines(user)[0].points[10])
    student.play()
    forces = points.answer.step.forces
    assert points.answer.step.index == 10
    assert np.hypot(*sum(forces.values())) < 0.01 < min(np.hypot(*f) for f in forces.values())


def test_matrix(user):
    def matrix():
        return inspector(user).points.answer.step.matrix

    student = take(user, "matrix")
    assert np.flatnonzero(matrix()[0]).tolist() == [0, 1, 2, 8, 9]
    np.testing.assert_allclose(matrix(), [np.roll(matrix()[0], n) for n in range(10)])
    np.testing.assert_allclose(matrix().sum(axis=1), 1)
    student.set("beta", "0")
    assert np.flatnonzero(matrix()[4]).tolist() == [3, 4, 5]
    student.set("alpha", "0")
    np.testing.assert_array_equal(matrix(), np.eye(10))


def test_geodesic(user):
    student = take(user, "geodesic")
    assert np.median(along_the_contour(user, "edges")) > 0.85
    assert dice(played(student), truth("star")) > 0.95
    assert along_the_contour(user, "edges").max() < 0.15
    energy = student.frame.history["energy"]
    assert energy[-1] < energy[0] / 2
    assert not played_again(student, "advection", "0").any()


def test_heaviside_and_dirac(user):
    student = take(user, "heaviside-and-dirac")
    curve = inspector(user).explanations["dirac"].dirac
    assert np.unique(field(user, "phi").values).tolist() == [-2, 2]
    assert np.interp([-2, 2], *curve.getData()).tolist() == [0, 0]
    assert dice(played(student), truth("disc")) > 0.95
    steps = student.frame.step
    assert dice(played_again(student, "epsilon", "0.5"), truth("disc")) > 0.95
    assert student.frame.step > steps
    assert curve.getData()[1].max() == pytest.approx(2)
    assert np.trapezoid(*curve.getData()[::-1]) == pytest.approx(1, abs=0.01)
    assert not played_again(student, "epsilon", "3").any()
    student.key(HOME)
    student.step(1)
    assert field(user, "phi").values[64, 64] > -2  # far from the contour


def test_optic_disc(user):
    def dent():
        """How far the outline lies within its convex hull, where the lower vessel crosses."""
        points = outlines(user)[0].points
        depths = -(np.c_[points, np.ones(len(points))] @ ConvexHull(points).equations.T).max(axis=1)
        return depths[np.hypot(*(points - (280, 125)).T) < 30].max()

    student = take(user, "optic-disc")
    assert inspector(user).guides.answer[0]
    rows, columns = np.ogrid[:380, :380]
    disc = np.hypot((rows - 197) / 108, (columns - 167) / 94) < 1  # model-labelled
    assert dice(played(student), disc) > 0.9
    assert dent() > 12
    compare(user)
    student.set("beta", "3000")
    assert dent() < 4
    assert dice(mask(user), disc) > 0.9
    choose_method(student, "Snap")
    assert dice(played(student), disc) > 0.92
    assert dent() < 2 and len(inspector(user).guides.answer[1]) == 64
