import numpy as np
import pytest
from PySide6.QtWidgets import QLabel

import core
from core.contours.methods import METHODS
from core.imaging.boxes import Plane
from core.lesson_images import picture
from gui.segment.inspect.maps import TITLES
from gui.widgets import opengl
from tests.gui.lessons import set_parameter
from tests.gui.user import SHIFT
from tests.support.phantoms import ball, photographed

BOX = [(25, 25), (102, 102)]


@pytest.fixture
def inspector(user):
    user.key("W")
    return user.segment.features["gui.segment.inspect"]


def outline(user, method, image=None):
    user.show(image or picture("disc"), method)
    user.drag(BOX)
    user.settle()


@pytest.mark.parametrize("method", METHODS)
def test_every_map_follows_the_timeline(user, inspector, method):
    outline(user, method)
    for name in set(TITLES) & set(user.session.solver_class.fields):
        user.choose(inspector.map_choice, name)
        seen = []
        for step in (0, 10**6):
            user.segment.player.seek(step)
            user.settle()
            seen.append(inspector.maps.answer.shades)
            assert np.ptp(seen[-1]) > 50, name
        if name in ("phi", "fitted"):
            assert not np.array_equal(*seen)


def test_the_map_and_the_arrows_follow_the_zoom(user, inspector):
    outline(user, "geodesic")
    user.choose(inspector.map_choice, "edges")
    user.press(inspector.switches["Forces"])
    for key in ("0", "+", "+"):
        user.key(key)
        user.settle()
        views = user.segment.canvas.active, inspector.maps.view
        np.testing.assert_allclose(*(view.to_screen([40, 50]) for view in views), atol=3)
        places = np.unique(views[0].to_screen(inspector.forces.answer[0][0])[:, 0].round())
        assert 15 < np.diff(places).min() < 30


def test_views_work_in_a_volume(user, inspector):
    outline(
        user,
        "chan-vese",
        core.Image(photographed(ball((40, 128, 128), (20, 63, 63), 30, (2, 1, 1)))),
    )
    user.choose(inspector.map_choice, "fitted")
    for name in ("Forces", "Trail"):
        user.press(inspector.switches[name])
    user.segment.canvas.activate(user.segment.canvas.views[1])
    user.settle()
    assert inspector.maps.plane == inspector.trail.plane == user.segment.canvas.views[1].plane
    np.testing.assert_allclose(
        np.ravel([*inspector.maps.answer.notes.values()]), [0.75, 0.25], atol=0.06
    )


def test_without_opengl_it_says_what_is_missing(user, inspector, monkeypatch):
    monkeypatch.setattr(opengl, "missing_opengl", lambda: "This needs OpenGL.")
    outline(user, "drlse")
    user.choose(inspector.map_choice, "phi")
    user.press(inspector.switches["3D"])
    user.settle()
    assert "This needs OpenGL." in [
        label.text() for label in inspector.maps.surface.findChildren(QLabel)
    ]
    assert set(np.sign(inspector.maps.answer.vertices[:, 2])) >= {-1, 1}


def test_the_trail_holds_only_the_past_and_leaves_the_run_as_it_was(user, inspector):
    outline(user, "snake")
    end = user.segment.contour.outlines_in(Plane())[0].points
    user.press(inspector.switches["Trail"])
    user.settle()
    np.testing.assert_array_equal(user.segment.contour.outlines_in(Plane())[0].points, end)
    assert np.ptp(inspector.trail.answer[0][0].points) == pytest.approx(77, abs=1)
    user.segment.player.seek(3)
    user.settle()
    assert len(inspector.trail.answer) == 3


def test_a_snake_can_be_pulled_pinned_and_let_go(user):
    def rightmost():
        user.settle()
        return user.segment.contour.outlines_in(Plane())[0].points[:, 1].max()

    outline(user, "snake")
    set_parameter(user, "sigma", 3)
    at_rest = rightmost()
    user.drag([(63.5, at_rest), (63.5, 100), (63.5, 112)], modifiers=SHIFT)
    assert rightmost() == pytest.approx(112, abs=1)
    assert len(user.session.seeds) == 1
    user.click((63.5, 112))
    assert rightmost() == pytest.approx(at_rest, abs=1)


def test_the_history_is_exported(user, answers, tmp_path):
    outline(user, "snake")
    steps = user.segment.player.frame.step
    answers.append(tmp_path / "a.csv")
    user.command("Run history as a table…")
    user.settle()
    assert core.open_table(tmp_path / "a.csv")["step"].tolist() == list(range(steps + 1))
