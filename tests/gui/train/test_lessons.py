import pytest

from tests.gui.lessons import play, set_parameter, take_lesson

pytest.importorskip("torch", reason="training needs the train extra")


def take(user, name):
    return take_lesson(user, f"train/{name}")


def test_the_outline_tightens_on_a_case_that_it_never_trains_on(user):
    train = take(user, "segmenter")
    frame = play(user)
    assert len(frame.solver.dataset.examples) - len(frame.solver.dataset.kept_aside) == 6
    assert frame.history["validation"][-1] > 0.85 and "kept aside" in train.view.caption
    train.player.seek(10)
    user.settle()
    assert train.view.preview.dice == frame.history["validation"][2] < 0.5


def test_one_case_is_learnt_by_heart_and_varying_it_leaves_the_gap(user):
    take(user, "overfitting")
    plain = play(user).history
    assert plain["training"][-1] > max(0.95, plain["validation"][-1] + 0.1)
    set_parameter(user, "augment", True)
    varied = user.window.front.player.frame.history
    assert plain["training"][-1] > varied["training"][-1] > varied["validation"][-1] + 0.05
