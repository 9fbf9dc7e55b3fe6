"""The snake's points, and the views of one point's step, of M, and of H and δ."""

import numpy as np
import pytest

import core
from core.imaging.boxes import Plane
from core.lesson_images import picture
from gui.widgets.figure import Figure
from tests.gui.lessons import take_lesson
from tests.gui.user import SHIFT
from tests.support.phantoms import ball, photographed


@pytest.fixture
def inspector(user):
    return user.segment.features["gui.segment.inspect"]


def points(user):
    user.settle()
    return user.segment.contour.outlines_in(Plane())[0].points


def test_a_click_picks_a_point_and_a_drag_still_pulls(user, inspector):
    user.show(picture("disc"), "snake")
    user.drag([(25, 25), (102, 102)])
    user.key("W")
    user.settle()
    user.press(inspector.switches["Points"])
    before = points(user)
    user.click(before[7])
    np.testing.assert_array_equal(points(user), before)
    view = inspector.explanations["point"]
    assert view.isVisible()
    assert view.caption.text().startswith(f"Point 8 of {len(before)},")
    assert view.equations.equations[1]["x^{t-1}"] == f"({before[7, 1]:.3f}, {before[7, 0]:.3f})"
    user.drag([before[before[:, 1].argmax()], (63.5, 100), (63.5, 112)])
    assert user.segment.player.frame.reached > 0
    user.click(points(user)[0], modifiers=SHIFT)
    user.settle()
    assert len(user.segment.player.frame.views["pins"]) == len(user.session.seeds) == 1
    user.key("Esc")
    user.settle()
    assert "once there is a snake" in view.caption.text()
    user.choose_method("drlse")
    user.settle()
    assert view.isHidden()


def test_the_picked_row_is_saved_and_comes_back(user, inspector):
    segment = take_lesson(user, "segment/matrix")
    grid = inspector.explanations["matrix"].grid
    user.click_widget(grid, grid.box(7, 2).center().toTuple())
    saved = segment.snapshot()
    segment.mark_saved()
    take_lesson(user, "segment/one-point")
    segment.restore(saved)
    user.settle()
    assert grid.isVisible()
    assert inspector.points.answer.step.index == 7
    saved["views"]["point"] = [-1, "half"]
    segment.restore(saved)
    assert user.window.banner.message
    assert user.session.views is None


def test_each_view_is_presented_and_makes_a_figure(user, inspector):
    user.command("Present")
    for lesson, title in {
        "heaviside-and-dirac": "Heaviside and Dirac",
        "one-point": "One point's step",
        "matrix": "Matrix M",
    }.items():
        view = take_lesson(user, f"segment/{lesson}").shown_views()[title]
        user.wait_until(lambda shown=view.equations: shown.ready and shown.height() > 30, 30)
        assert Figure([view]).svg().count(b"<path") > 20
    user.command("Present")


def test_a_point_in_a_slice_of_a_volume(user, inspector):
    volume = core.Image(photographed(ball((20, 64, 64), (10, 31, 31), 15, (2, 1, 1))))
    user.show(volume, "snake")
    user.drag([(12, 12), (51, 51)])
    user.key("W")
    user.choose(inspector.map_choice, "point")
    user.settle()
    canvas, view = user.segment.canvas, inspector.explanations["point"]
    assert view.loupe.isVisible()
    assert view.loupe.plane == canvas.active.plane
    canvas.step_slice(canvas.active, 1)
    user.settle()
    assert not view.loupe.isVisible()
