"""Bubbles that grow through a range of values, and what keeps a contour near its drawing."""

import numpy as np
import pytest

import core
from core.lesson_images import picture, truth
from core.measurement.comparison import dice
from tests.gui.segment.test_lessons import inspector, mask
from tests.gui.user import RIGHT
from tests.support.phantoms import ball


@pytest.fixture
def leaking():
    """A ball, joined by a narrow pipe to a larger one of the same value."""
    shape = (40, 48, 110)
    organ = ball(shape, (20, 24, 20), 12)
    pipe = ball(shape, (20, 24, 45), 3.5, (1, 1, 0.1))
    solid = organ | pipe | ball(shape, (20, 24, 86), 17)
    pixels = 100.0 * solid + np.random.default_rng(0).normal(0, 10, shape)
    return core.Image(pixels.astype(np.float32), (1, 1, 1)), organ, solid


def grow_bubbles_from(user, low):
    panel = user.segment.features["gui.segment.threshold"]
    user.key("H")
    user.type_into(panel.low, low)
    user.press(panel.grow)
    user.settle()


def test_a_bubble_grows_live_in_3d_and_is_scrubbed_back_from_a_leak(user, leaking):
    image, organ, solid = leaking
    user.show(image)
    user.command("Surfaces in 3D")
    surfaces, player = user.segment.features["gui.segment.volume"].surfaces, user.segment.player
    grow_bubbles_from(user, "50")
    player.set_speed(150)
    user.click((24, 20))
    radii = set()

    def has_finished():
        if surfaces.scenery and player.frame and player.frame.playing:
            radii.add(surfaces.scenery.radius)
        return len(radii) > 3 or (player.frame and player.frame.finished)

    user.wait_until(has_finished)
    assert len(radii) > 1  # how many more are drawn depends on the machine
    player.hurry()
    user.settle()
    assert dice(user.session.document.labels, solid) > 0.9
    user.wait_until(lambda: 1 in surfaces.scenery.surfaces)
    leaked = surfaces.scenery.radius
    player.seek(int(np.argmax(player.frame.history["area"] > organ.sum())))
    user.settle()
    user.key("Return")
    user.settle()
    assert dice(user.session.document.labels, organ) > 0.9 and not user.session.seeds
    user.wait_until(lambda: surfaces.scenery.radius < leaked / 2)


def test_a_range_follows_only_to_an_image_of_the_same_kind(user):
    user.show(picture("gourd"))
    grow_bubbles_from(user, "120")
    user.click((64, 40))
    user.settle()
    assert dice(mask(user), truth("gourd")) > 0.97
    assert user.segment.method_panel.form.editor("threshold").text() == "120, inf"
    user.show(picture("two-cells"))
    assert user.session.settings["chan-vese"]["threshold"][0] == 120
    user.show(core.Image(picture("disc").pixels.astype(float)))
    user.click((64, 64))
    user.settle()
    assert dice(mask(user), truth("disc")) > 0.97


def test_snap_draws_its_rays_and_a_level_set_goes_on_in_a_band(user):
    user.show(picture("disc"), "snap")
    user.drag([(28, 28), (100, 100)])
    user.settle()
    bands, rays = inspector(user).guides.answer
    assert (len(bands), len(rays)) == (0, 64)
    user.key("U")
    user.choose_method("geodesic")
    user.settle()
    bands, rays = inspector(user).guides.answer
    radii = sorted(np.hypot(*(each.points - 63.5).T).mean() for each in bands)
    assert not rays and len(radii) == 2 and radii[0] < 30 < radii[1]
    assert dice(mask(user), truth("disc")) > 0.98


def test_a_run_that_was_scrubbed_back_returns_to_that_step(user):
    def assert_as_it_was_left():
        user.settle()
        assert user.segment.player.frame.step == 15
        np.testing.assert_array_equal(mask(user), left)
        np.testing.assert_array_equal(user.session.document.labels > 0, left)

    user.show(picture("gourd"), "chan-vese")
    user.click((64, 40))
    user.settle()
    user.segment.player.seek(15)
    user.settle()
    left = mask(user)
    assert left.sum() < 0.8 * truth("gourd").sum()
    user.click((64, 100), RIGHT)
    user.settle()
    user.key("Ctrl+Z")
    assert_as_it_was_left()
    user.segment.restore(user.segment.snapshot())
    assert_as_it_was_left()


def test_another_level_set_takes_over_the_range(user):
    user.show(core.Image(100 * ball((48, 48), (24, 24), 12).astype(float)))
    grow_bubbles_from(user, "50")
    user.choose_method("geodesic")
    user.settle()
    assert user.session.plan.parameters["threshold"][0] == 50
