import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

import core
from core.contours.seed_editing import handles_of
from tests.gui.user import RIGHT

AROUND = [(20, 20), (15, 40), (20, 60), (60, 60), (60, 20)]


@pytest.fixture
def discs(user):
    rows, columns = np.ogrid[:80, :160]
    inside = (np.hypot(rows - 40, columns - 40) < 15) | (np.hypot(rows - 40, columns - 120) < 15)
    user.show(core.Image(inside + np.random.default_rng(0).normal(0, 0.05, inside.shape)))
    return inside


def turn_wheel(view, spot, notches):
    nothing = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    turn = (QPoint(), QPoint(0, 120 * notches), *nothing, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(view.viewport(), QWheelEvent(QPointF(spot), QPointF(spot), *turn))


@pytest.mark.parametrize(
    ("key", "path", "kind"),
    [
        ("B", [(22, 22), (58, 58)], "box"),
        ("E", [(21, 21), (59, 59)], "ellipse"),
        ("C", [(40, 40)], "click"),
        ("F", AROUND, "polygon"),
        ("S", [(36, 34), (40, 40), (44, 46)], "stroke"),
    ],
)
def test_each_gesture_outlines_the_disc(user, discs, key, path, kind):
    user.key(key)
    user.drag(path)
    assert [seed.kind for seed in user.session.seeds] == [kind]
    user.key("Return")
    user.wait_until(lambda: user.session.document.objects)
    found = user.session.document.labels != 0
    assert (found != discs)[:, :80].sum() < 0.1 * found.sum()
    assert not found[:, 80:].any()


def test_a_polygon_closes_at_its_first_corner(user, discs):
    user.key("P")
    for corner in [*AROUND, AROUND[0]]:
        user.click(corner)
    (seed,) = user.session.seeds
    assert seed.points == pytest.approx(np.array(AROUND), abs=0.3)


def test_seeds_are_reshaped_moved_deleted_and_brought_back(user, discs):
    user.drag([(20, 20), (60, 60)])
    user.drag([(60, 60), (65, 70)])
    assert user.session.seeds[0].points == pytest.approx(np.array([(20, 20), (65, 70)]), abs=0.5)
    user.key("V")
    user.drag([(20, 45), (18, 120)])
    assert user.session.seeds[0].points == pytest.approx(np.array([(18, 95), (63, 145)]), abs=0.7)
    user.key("Del")
    assert not user.session.seeds
    user.key("Ctrl+Z")
    assert len(user.session.seeds) == 1


def test_two_boxes_make_two_objects_and_a_right_click_marks_background(user, discs):
    user.drag([(22, 22), (58, 58)])
    user.drag([(22, 102), (58, 138)])
    user.click((40, 132), RIGHT)
    assert [seed.label for seed in user.session.seeds] == [2, 0]
    user.settle()
    assert list(user.session.document.labels[40, [40, 115, 132]]) == [1, 2, 0]


def test_the_wheel_zooms_about_the_pointer_and_zero_fits(user, discs):
    view = user.segment.canvas.views[0]
    fitted, spot = view.scale_on_screen(), user.spot((40, 120))
    turn_wheel(view, spot, 3)
    assert view.scale_on_screen() > 1.3 * fitted
    assert (user.spot((40, 120)) - spot).manhattanLength() <= 3
    user.drag([(40, 120), (40, 110)], RIGHT)
    assert user.spot((40, 120)).x() < spot.x() - 20
    assert not user.session.seeds
    user.key("Alt+0")
    assert view.scale_on_screen() == pytest.approx(fitted)


def test_a_box_in_a_side_view_has_depth_and_is_seen_in_all_three(user):
    z, y, x = np.ogrid[-16:16, -32:32, -40:40]
    ball = np.sqrt((2 * z) ** 2 + y**2 + x**2) < 16
    noise = np.random.default_rng(0).normal(0, 0.05, ball.shape)
    user.show(core.Image(ball + noise, spacing=(2, 1, 1)))
    canvas = user.segment.canvas
    side = next(view for view in canvas.views if view.plane.axis == 1)
    user.drag([(6.5, 21), (25.5, 59)], view=side)
    user.settle()
    assert user.session.seeds[0].axis == 1
    assert all(user.segment.contour.outlines_in(plane) for plane in canvas.planes)
    turn_wheel(side, QPoint(50, 50), 2)
    assert abs(side.plane.index - 32) == 2
    user.key("Return")
    user.wait_until(lambda: user.session.document.objects)
    assert ((user.session.document.labels != 0) != ball).sum() < 0.15 * ball.sum()


def test_a_freehand_start_has_few_handles_and_bends_smoothly_at_its_first(user):
    user.segment.tools["Freehand outline"].trigger()
    angles = np.linspace(0, 6.2, 120)
    user.drag(np.c_[44 + 34 * np.sin(angles), 335 + 34 * np.cos(angles)])
    user.settle()
    (before,) = user.session.seeds
    zoom = user.segment.canvas.views[0].scale_on_screen()
    assert 3 <= len(handles_of(before, 80 / zoom)) <= 7 < len(handles_of(before, 20 / zoom))
    start = before.points[0]
    user.drag([start, start + np.array([0, 5]), start + np.array([0, 10])])
    user.settle()
    (after,) = user.session.seeds
    moves = (after.points - before.points)[:, 1]
    assert moves[0] > 9 and moves[-1] > 8 and not moves[len(moves) // 2]
    assert abs(np.diff(moves)).max() < 2.5
