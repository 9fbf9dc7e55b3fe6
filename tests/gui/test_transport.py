import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import core
from tests.gui.user import LEFT


@pytest.fixture
def player(user):
    """A Chan–Vese run on a noisy disc, which waits at its start."""
    rows, columns = np.ogrid[-48:48, -64:64]
    noise = np.random.default_rng(0).normal(0, 0.1, (96, 128))
    user.show(core.Image((np.hypot(rows, columns) < 25) + noise), "chan-vese")
    user.session.set_options(auto_start=False)
    user.drag([(8, 20), (88, 108)])
    user.settle()
    return user.segment.player


def outline(user):
    user.settle()
    lines = user.segment.contour.outlines_in(user.segment.canvas.planes[0])
    return np.vstack([line.points for line in lines])


def test_stepping_back_shows_the_contour_that_was_there(user, player):
    assert (player.frame.step, player.frame.playing) == (0, False)
    user.key(".")
    first = outline(user)
    user.key(".")
    assert not np.array_equal(outline(user), first)
    user.key(",")
    assert np.array_equal(outline(user), first)
    assert user.segment.transport.status.text() == "Step 1 of 2, paused"


def test_a_run_stops_by_itself_says_why_and_plots_every_step(user, player):
    user.key("Space")
    radii = np.hypot(*(outline(user) - (48, 64)).T)
    assert np.abs(radii - 25).max() < 1.5
    assert player.frame.stop_reason in user.segment.transport.status.text().lower()
    steps, _ = user.segment.plots.charts[0].curves["energy"].getData()
    assert list(steps) == list(range(player.frame.step + 1))


def test_the_timeline_scrubs_and_home_restarts(user, player):
    user.key("Space")
    user.settle()
    last, timeline = player.frame.step, user.segment.transport.timeline
    middle = timeline.height() // 2
    QTest.mousePress(timeline, LEFT, pos=QPoint(timeline.width() - 6, middle))
    QTest.mouseMove(timeline, QPoint(timeline.width() // 2, middle))
    QTest.mouseRelease(timeline, LEFT, pos=QPoint(timeline.width() // 2, middle))
    user.settle()
    assert player.frame.step == pytest.approx(last / 2, abs=1 + last / 20)
    user.key("Home")
    user.settle()
    assert player.frame.step == 0


def test_a_typed_parameter_reaches_the_run_in_progress_and_reset_takes_it_back(user, player):
    user.key(".")
    user.settle()
    form = user.segment.method_panel.form
    parameter = next(p for p in player.frame.solver.parameters if p.symbol == "μ")
    user.type_into(form.editor(parameter.name), "0,75")
    user.settle()
    assert (player.frame.step, player.frame.settings[parameter.name]) == (1, 0.75)
    assert user.session.seeds, "Enter ended the typing, and not the run"
    user.press(form.reset)
    user.settle()
    assert player.frame.settings[parameter.name] == parameter.default


def test_a_slow_run_can_be_paused(user, player):
    QTest.keyClick(user.segment.transport.speed, Qt.Key.Key_Down)
    assert player.speed == 1
    user.key("Space")
    user.wait_until(lambda: player.frame.playing)
    user.key("Space")
    user.settle()
    assert not player.frame.playing
    assert not player.frame.finished


def test_play_is_not_lost_while_a_method_is_prepared(user, player):
    user.session.set_method("geodesic")
    assert player.loading and player.frame is None
    user.key("Space")
    user.settle()
    assert player.frame.finished
