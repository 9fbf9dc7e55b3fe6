"""Each lesson does what its text says."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import ConvexHull

import resources
from core.contours.runs import free_labels
from core.formats.native.lesson import shipped_lessons
from core.imaging.boxes import Plane, whole
from core.lesson_images import picture, truth
from core.measurement.comparison import dice
from tests.gui.lessons import play, set_parameter, take_lesson
from tests.gui.user import SHIFT


def take(user, name):
    return take_lesson(user, f"segment/{name}")


def mask(user):
    found = []
    user.segment.player.ask(free_labels, found.append)
    user.settle()
    return found[0].over(whole(user.session.image.shape)) > 0


def outlines(user):
    return user.segment.contour.outlines_in(Plane())


def played(user, **changes):
    """The mask after these changes, a restart and Play."""
    for name, value in changes.items():
        set_parameter(user, name, value)
    user.key("Home")
    play(user)
    return mask(user)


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
    user.key("Esc")
    user.key("E")
    user.drag([(63.5 - radius,) * 2, (60, 60), (63.5 + radius,) * 2])
    user.settle()


def test_every_lesson_has_a_test():
    tests = resources.FOLDER.parent / "tests" / "gui"
    for path in shipped_lessons():
        source = (tests / path.parent.name / "test_lessons.py").read_text(encoding="utf-8")
        assert f'take(user, "{path.stem}")' in source


def test_potential_well(user):
    take(user, "potential-well")
    assert dice(played(user), truth("disc")) > 0.95
    energy = user.segment.player.frame.history["energy"]
    assert energy[-1] < energy[0]
    draw_circle(user, 20)
    assert dice(played(user), truth("disc")) > 0.95
    assert dice(played(user, sigma=1), truth("disc")) < 0.7


def test_valley(user):
    segment = take(user, "valley")
    start = outlines(user)[0].points
    played(user)
    end = outlines(user)[0].points
    assert abs(end[:, 0] - end[:, 1]).max() < 1.5
    np.testing.assert_allclose(end.sum(axis=1), start.sum(axis=1), atol=1.5)
    change = segment.player.frame.history["change"]
    assert change[-1] < change[1] / 20


def test_alpha_and_beta(user):
    def length_and_sharpest_turn():
        points = outlines(user)[0].points
        steps = np.diff(points @ [1, 1j], append=points[0] @ [1, 1j])
        return abs(steps).sum(), abs(np.angle(steps / np.roll(steps, 1))).max()

    take(user, "alpha-and-beta")
    assert dice(played(user), truth("star")) > 0.96
    length, turn = length_and_sharpest_turn()
    set_parameter(user, "alpha", 15)
    assert length_and_sharpest_turn()[0] < 0.9 * length
    assert dice(mask(user), truth("star")) > 0.6
    set_parameter(user, "alpha", 0.1)
    set_parameter(user, "beta", 1000)
    assert length_and_sharpest_turn()[1] < turn / 2


def test_balloon(user):
    segment = take(user, "balloon")
    assert dice(played(user), truth("disc")) > 0.95
    points = segment.features["gui.segment.inspect"].forces.answer[1]
    assert ((points[:, 2] * points[:, 3]).sum(axis=1) < 0).mean() > 0.9
    assert dice(played(user, balloon=0), truth("disc")) < 0.2
    assert played(user, balloon=1.2).sum() > 2 * truth("disc").sum()


def test_gvf(user):
    take(user, "gvf")
    assert played(user)[45:70, 60:66].all()
    mouth = np.s_[40:60, [56, 58, 69, 71]]
    down, across = field(user, "force").values[mouth].reshape(-1, 2).T
    assert abs(down).max() < 0.01 * abs(across).max()
    set_parameter(user, "gvf", True)
    assert (field(user, "force").values[40:70, 63:65, 0] > 0).all()
    assert not mask(user)[:70, 60:66].any()
    assert dice(mask(user), truth("u-shape")) > 0.95


def test_splitting(user):
    take(user, "splitting")
    assert len(outlines(user)) == 1
    assert dice(played(user), truth("two-cells")) > 0.95
    assert len(outlines(user)) == 2
    user.choose_method("snake")
    user.settle()
    played(user)
    assert len(outlines(user)) == 1


def test_merging(user):
    segment = take(user, "merging")
    assert len(outlines(user)) == 2
    found = played(user)
    assert dice(found, truth("gourd")) > 0.95
    assert ndimage.label(found)[1] == 1
    assert along_the_contour(user, "edges").max() < 0.3 < np.median(field(user, "edges").values) / 2
    assert not played(user, alpha=3).any()
    assert "collapsed" in segment.player.frame.stop_reason


def test_four_cases(user):
    segment = take(user, "four-cases")

    def large_terms(row):
        history = segment.player.frame.history
        return [bool(history[name][row] > 100) for name in ("inside", "outside")]

    assert large_terms(0) == [True, True]
    played(user)
    assert large_terms(-1) == [False, False]
    draw_circle(user, 45)
    assert large_terms(0) == [True, False]
    draw_circle(user, 18)
    assert large_terms(0) == [False, True]


def test_no_edge(user):
    take(user, "no-edge")
    pixels = picture("cloud").by_channel[..., 0].astype(float)
    rim = np.diff(ndimage.gaussian_filter(pixels, 5)).max()
    assert np.median(abs(np.diff(pixels[:20]))) > 3 * rim
    assert dice(played(user), truth("cloud")) > 0.9
    user.choose_method("geodesic")
    user.settle()
    assert dice(played(user, balloon=0.5), truth("cloud")) < 0.6


def test_uneven_light(user):
    take(user, "uneven-light")
    pixels, worm = picture("uneven-light").by_channel[..., 0], truth("uneven-light")
    assert all(pixels[worm[:, x], x].mean() > pixels[~worm[:, x], x].mean() for x in range(14, 115))
    assert pixels[:, :25][worm[:, :25]].mean() < pixels[:, -10:].mean()
    found = played(user)
    assert found[:, -20:].mean() > 0.9 > 0.1 > found[:, :10].mean()
    assert dice(played(user, model="smooth"), truth("uneven-light")) > 0.9


@pytest.mark.usefixtures("answers")
def test_outline_to_classifier(user):
    segment = take(user, "outline-to-classifier")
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
    user.press(segment.features["gui.segment.assist"].finding.accept_button)
    user.settle()
    objects = user.session.document.objects
    assert 24 <= len(objects) <= 26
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
    second = take(user, "snake-and-level-set").features["gui.segment.comparison"]
    play(user)
    assert (len(outlines(user)), len(second.outlines)) == (1, 2)
    user.key("Esc")
    user.drag([(26, 10), (82, 65)])
    play(user)
    (snake,), (level_set,) = outlines(user), second.outlines
    for bound in (np.min, np.max):
        np.testing.assert_allclose(bound(snake.points, 0), bound(level_set.points, 0), atol=2)


def test_one_point(user):
    take(user, "one-point")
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
    play(user)
    forces = points.answer.step.forces
    assert points.answer.step.index == 10
    assert np.hypot(*sum(forces.values())) < 0.01 < min(np.hypot(*f) for f in forces.values())


def test_matrix(user):
    def matrix():
        return inspector(user).points.answer.step.matrix

    take(user, "matrix")
    assert np.flatnonzero(matrix()[0]).tolist() == [0, 1, 2, 8, 9]
    np.testing.assert_allclose(matrix(), [np.roll(matrix()[0], n) for n in range(10)])
    np.testing.assert_allclose(matrix().sum(axis=1), 1)
    set_parameter(user, "beta", 0)
    assert np.flatnonzero(matrix()[4]).tolist() == [3, 4, 5]
    set_parameter(user, "alpha", 0)
    np.testing.assert_array_equal(matrix(), np.eye(10))


def test_geodesic(user):
    segment = take(user, "geodesic")
    assert np.median(along_the_contour(user, "edges")) > 0.85
    assert dice(played(user), truth("star")) > 0.95
    assert along_the_contour(user, "edges").max() < 0.15
    energy = segment.player.frame.history["energy"]
    assert energy[-1] < energy[0] / 2
    assert not played(user, advection=0).any()


def test_heaviside_and_dirac(user):
    segment = take(user, "heaviside-and-dirac")
    curve = inspector(user).explanations["dirac"].dirac
    assert np.unique(field(user, "phi").values).tolist() == [-2, 2]
    assert np.interp([-2, 2], *curve.getData()).tolist() == [0, 0]
    assert dice(played(user), truth("disc")) > 0.95
    steps = segment.player.frame.step
    assert dice(played(user, epsilon=0.5), truth("disc")) > 0.95
    assert segment.player.frame.step > steps
    assert curve.getData()[1].max() == pytest.approx(2)
    assert np.trapezoid(*curve.getData()[::-1]) == pytest.approx(1, abs=0.01)
    assert not played(user, epsilon=3).any()
    segment.player.seek(1)
    user.settle()
    assert field(user, "phi").values[64, 64] > -2  # far from the contour


def test_optic_disc(user):
    def raggedness():
        lines = [each.points for each in outlines(user)]
        hull = ConvexHull(np.vstack(lines))
        return sum(np.hypot(*np.diff(line, axis=0).T).sum() for line in lines) / hull.area

    def dent():
        """How far the outline lies within its convex hull, where the lower vessel crosses."""
        points = outlines(user)[0].points
        depths = -(np.c_[points, np.ones(len(points))] @ ConvexHull(points).equations.T).max(axis=1)
        return depths[np.hypot(*(points - (280, 125)).T) < 30].max()

    take(user, "optic-disc")
    rows, columns = np.ogrid[:380, :380]
    disc = np.hypot((rows - 197) / 108, (columns - 167) / 94) < 1  # model-labelled
    assert dice(played(user), disc) > 0.92
    assert dent() > 6
    soft = raggedness()
    set_parameter(user, "beta", 200)
    assert dent() < 2
    assert dice(mask(user), disc) > 0.92
    user.choose_method("chan-vese")
    play(user)
    assert raggedness() > soft + 0.03
