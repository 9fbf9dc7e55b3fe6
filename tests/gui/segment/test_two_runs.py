import numpy as np

from core.lesson_images import picture
from tests.gui.user import SHIFT


def test_two_methods_share_the_seeds_and_the_timeline_and_the_first_is_accepted(user):
    segment, second = user.segment, user.segment.features["gui.segment.comparison"]
    user.show(picture("two-cells"), "chan-vese")
    user.command("Compare two runs")
    user.choose_method("snake")
    user.settle()
    user.drag([(24, 8), (104, 119)])
    user.settle()
    assert second.comparison.titles() == ["Snake", "Chan–Vese"]
    assert (len(segment.contour.outlines_in(second.view.plane)), len(second.outlines)) == (1, 2)
    np.testing.assert_array_equal(second.view.picture.image, segment.canvas.active.picture.image)
    segment.player.seek(2)
    user.settle()
    assert [side.step for side in segment.player.frame.sides] == [2, 2]
    segment.restore(segment.snapshot())
    user.settle()
    second.comparison.swap()
    user.settle()
    assert second.comparison.titles() == ["Chan–Vese", "Snake"]
    user.key("Return")
    user.settle()
    assert np.count_nonzero(user.session.document.labels) > 2000  # both cells


def test_comparing_keeps_a_paused_step_and_shows_no_object_of_a_on_b(user):
    segment, second = user.segment, user.segment.features["gui.segment.comparison"]
    user.show(picture("two-cells"), "chan-vese")
    user.drag([(24, 8), (104, 119)])
    user.settle()
    segment.player.seek(3)
    user.settle()
    user.command("Compare two runs")
    user.settle()
    assert [side.step for side in segment.player.frame.sides] == [3, 3]
    assert segment.canvas.active.overlay.image.any() and second.view.overlay.image is None


def test_comparing_keeps_a_pin_in_both_runs(user):
    segment = user.segment
    user.show(picture("disc"), "snake")
    user.drag([(20, 20), (107, 107)])
    user.settle()
    point = segment.contour.outlines_in(segment.canvas.active.plane)[0].points[0]
    user.drag([point, point + 5, (point + 63.5) / 2], modifiers=SHIFT)
    user.settle()
    step, labels = segment.player.frame.step, user.session.document.labels.copy()
    user.command("Compare two runs")
    user.settle()
    first, second = segment.player.frame.sides
    assert first.step == second.step == step and len(first.views["pins"]) == 1
    np.testing.assert_array_equal(first.history["area"], second.history["area"])
    np.testing.assert_array_equal(user.session.document.labels, labels)
