"""A click's preview, and the other outlines that it offers."""

import numpy as np
import pytest
from PySide6.QtTest import QTest
from skimage.draw import polygon2mask

import core
from core.measurement.comparison import dice
from tests.support.phantoms import ball

SHAPE = (128, 128)
NUCLEUS, CELL = ball(SHAPE, (64, 64), 12), ball(SHAPE, (64, 64), 40)


@pytest.fixture
def cell(user):
    noise = np.random.default_rng(0).normal(0, 0.08, SHAPE)
    user.show(core.Image((0.5 * NUCLEUS + 0.5 * CELL + noise).astype(np.float32)))
    user.key("C")


def best_matches(masks):
    return [max(dice(mask, truth) for mask in masks) for truth in (NUCLEUS, CELL)]


def test_a_key_goes_through_the_outlines_of_a_click(user, cell):
    user.click((64, 64))
    masks = []
    for _ in range(4):
        user.settle()
        masks.append(user.session.document.labels > 0)
        user.key("Shift+A")
    assert min(best_matches(masks)) > 0.9
    np.testing.assert_array_equal(masks[3], masks[0])
    user.settle()
    user.key("Ctrl+Z")
    np.testing.assert_array_equal(user.session.document.labels > 0, masks[3])


def test_a_click_takes_the_outline_that_was_shown_under_the_pointer(user, cell):
    choices = user.segment.commands.choices
    QTest.mouseMove(user.segment.canvas.views[0].viewport(), user.spot((63, 63)))
    QTest.mouseMove(user.segment.canvas.views[0].viewport(), user.spot((64, 64)))
    user.key("Shift+A")
    user.settle()
    shown = polygon2mask(SHAPE, max(choices.shown[1], key=lambda line: len(line.points)).points)
    assert not (user.session.document.objects or user.segment.unsaved)
    user.click((64, 64))
    user.settle()
    assert [seed.choice for seed in user.session.seeds] == [1]
    assert dice(user.session.document.labels > 0, shown) > 0.95
    assert not choices.shown[1]


def test_a_click_on_the_handle_of_a_box_is_a_click(user, cell):
    user.key("B")
    user.drag([(50, 50), (78, 78)])
    user.settle()
    user.key("C")
    user.click((50, 50))
    user.settle()
    assert [seed.kind for seed in user.session.seeds] == ["box", "click"]
    assert user.session.document.labels[50, 50]
