"""Objects that touch share out their pixels, whichever was outlined first."""

from dataclasses import replace

import numpy as np
import pytest

import core
from core.document.gestures import BRUSH, Seed
from core.document.relabelling import imported
from core.imaging.boxes import whole
from core.measurement.comparison import dice
from core.sessions.segment import SegmentState
from tests.support.phantoms import ball

SHAPE = (128, 128)
LEFT, RIGHT = ball(SHAPE, (64, 44), 20), ball(SHAPE, (64, 84), 20)
LEAK = RIGHT & (np.indices(SHAPE)[1] < 78)
CAVITY, WHOLE = ball(SHAPE, (64, 64), 24), ball(SHAPE, (64, 64), 40)


def noisy(pixels):
    return core.Image((pixels + np.random.default_rng(0).normal(0, 0.05, SHAPE)).astype(np.float32))


def box(user, corners):
    user.drag(corners)
    user.settle()


def outline_the_right_one(user):
    user.session.select([])
    box(user, [(42, 62), (86, 106)])
    user.click((64, 71))
    user.settle()


@pytest.mark.parametrize("is_found", [True, False])
def test_a_click_wins_back_a_leak_but_nothing_from_a_file(user, is_found):
    user.show(noisy(1.0 * LEFT + 0.8 * RIGHT))
    document = user.session.document
    document.commit(imported(document, (LEFT | LEAK).astype(np.uint16), {}, {}, True))
    document.objects[1] = replace(document.objects[1], is_found=is_found)
    outline_the_right_one(user)
    if is_found:
        assert min(dice(document.labels == 1, LEFT), dice(document.labels == 2, RIGHT)) > 0.92
        user.key("Ctrl+Z")
        user.settle()
    np.testing.assert_array_equal(document.labels == 1, LEFT | LEAK)


def test_in_a_volume_a_box_wins_back_a_leak_but_not_what_was_painted(user):
    left, right = (ball((48, 64, 96), (24, 32, x), 16) for x in (30, 62))
    noise = np.random.default_rng(0).normal(0, 0.05, left.shape)
    user.show(core.Image((left + 0.6 * right + noise).astype(np.float32)))
    document = user.session.document
    leaky = left | (right & (np.indices(left.shape)[0] > 28))
    document.commit(imported(document, leaky.astype(np.uint16), {}, {}, True))
    stroke = Seed(BRUSH, np.array([[32.0, 32, 62]]), radius=2, axis=0)
    document.objects[1] = replace(document.objects[1], is_found=True, gestures=(stroke,))
    box(user, [(14, 44), (50, 80)])
    assert min(dice(document.labels == 1, left), dice(document.labels == 2, right)) > 0.95
    assert document.labels[32, 32, 62] == 1
    reopened = SegmentState.from_tree(user.session.to_tree()).document.outlining
    np.testing.assert_array_equal(reopened.rivals[1].mask.over(whole(left.shape)), leaky)
    user.key("Escape")
    user.settle()
    np.testing.assert_array_equal(document.labels, leaky)


def test_a_larger_object_takes_nothing_from_a_smaller_one(user):
    large, small = ball((48, 64, 96), (24, 32, 40), 22), ball((48, 64, 96), (36, 32, 52), 6)
    noise = np.random.default_rng(0).normal(0, 0.05, large.shape)
    user.show(core.Image((large + noise).astype(np.float32)))
    document = user.session.document
    document.commit(imported(document, small.astype(np.uint16), {}, {}, True))
    document.objects[1] = replace(document.objects[1], is_found=True)
    box(user, [(8, 16), (56, 64)])
    np.testing.assert_array_equal(document.labels == 1, small)
    assert dice(document.labels == 2, large & ~small) > 0.95


def test_only_what_a_method_found_can_be_won(user):
    user.show(noisy(1.0 * LEFT + 0.8 * RIGHT))
    for corners, key in (([(42, 22), (86, 66)], "Return"), ([(5, 5), (25, 25)], "Shift+Return")):
        box(user, corners)
        user.key(key)
        user.settle()
    assert [info.is_found for info in user.session.document.objects.values()] == [True, False]


@pytest.mark.parametrize("is_wall_first", [False, True])
def test_a_wall_and_its_cavity_in_either_order(user, is_wall_first):
    user.show(noisy(0.8 * WHOLE + 0.3 * CAVITY))
    for corners in [[(38, 38), (90, 90)], [(22, 22), (106, 106)]][:: -1 if is_wall_first else 1]:
        user.key("Return")
        box(user, corners)
    document = user.session.document
    cavity, wall = (2, 1) if is_wall_first else (1, 2)
    assert len(document.layers) == 1
    assert dice(document.labels == cavity, CAVITY) > 0.95
    assert dice(document.labels == wall, WHOLE & ~CAVITY) > 0.95


def test_in_a_volume_a_wall_is_the_same_whether_before_or_after_its_cavity(user):
    cavity, outer = (ball((48, 64, 64), (24, 32, 32), radius) for radius in (14, 20))
    noise = np.random.default_rng(0).normal(0, 0.05, outer.shape)
    boxes, found = {1: [(10, 10), (54, 54)], 2: [(16, 16), (48, 48)]}, []
    for order in ((1, 2), (2, 1)):
        user.show(core.Image((0.3 * outer + 0.7 * cavity + noise).astype(np.float32)))
        user.session.set_table(core.LabelTable.of({1: "wall", 2: "cavity"}))
        for label in order:
            user.key(str(label))
            box(user, boxes[label])
        found.append(user.session.document.labels.copy())
    np.testing.assert_array_equal(*found)
    assert min(dice(found[0] == 1, outer & ~cavity), dice(found[0] == 2, cavity)) > 0.9


def test_a_box_on_a_leak_wins_it_and_a_button_gives_it_back(user):
    user.show(noisy(1.0 * LEFT + 0.6 * RIGHT))
    document = user.session.document
    document.commit(imported(document, (LEFT | RIGHT).astype(np.uint16), {}, {}, True))
    document.objects[1] = replace(document.objects[1], is_found=True)
    box(user, [(42, 62), (86, 106)])
    assert len(document.layers) == 1
    assert min(dice(document.labels == 1, LEFT), dice(document.labels == 2, RIGHT)) > 0.95
    button = user.segment.features["gui.segment.objects"].cavities.button
    for text, first in (("Keep Object 1 whole", LEFT | RIGHT), ("Cut out of Object 1", LEFT)):
        assert (button.isVisible(), button.text()) == (True, text)
        user.press(button)
        user.settle()
        assert dice(document.layer(0) == 1, first) > 0.95
        assert dice(document.labels == 2, RIGHT) > 0.95


def test_a_lesion_lies_over_an_organ_that_auto_found(user):
    lesion = ball(SHAPE, (64, 64), 9)
    user.show(noisy(WHOLE - 0.3 * lesion))
    box(user, [(22, 22), (106, 106)])
    user.key("Return")
    box(user, [(53, 53), (75, 75)])
    document = user.session.document
    assert document.layer(0)[lesion].all()
    assert dice(document.layer(1) == 2, lesion) > 0.9


def test_a_box_round_a_cell_takes_its_nucleus_too():
    seeds = [{"kind": "box", "points": [(21, 21), (107, 107)]}]
    assert dice(core.segment(noisy(0.5 * WHOLE + 0.5 * CAVITY), seeds).labels, WHOLE) > 0.97


@pytest.mark.parametrize("labels", [(1, 2), (2, 1)])
def test_in_one_run_the_cavity_wins_from_its_wall(labels):
    boxes = [(38, 38), (90, 90)], [(22, 22), (106, 106)]
    seeds = [{"kind": "box", "points": b, "label": n} for b, n in zip(boxes, labels, strict=True)]
    found = core.segment(noisy(0.8 * WHOLE + 0.3 * CAVITY), seeds[:: labels[1] - labels[0]]).labels
    assert dice(found == labels[0], CAVITY) > 0.95
    assert dice(found == labels[1], WHOLE & ~CAVITY) > 0.95
