"""Each lesson does what its text says."""

import numpy as np
import pytest
from scipy import ndimage

import resources
from core.contours.runs import free_labels
from core.formats.native.lesson import shipped_lessons
from core.imaging.boxes import Plane, whole
from core.lesson_images import truth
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
    set_parameter(user, "gvf", True)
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
    assert dice(played(user), truth("cloud")) > 0.9
    user.choose_method("geodesic")
    user.settle()
    assert dice(played(user, balloon=0.5), truth("cloud")) < 0.6


def test_uneven_light(user):
    take(user, "uneven-light")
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
