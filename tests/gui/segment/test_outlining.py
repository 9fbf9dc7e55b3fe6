"""An outline is an object at once, and can be corrected at any time."""

from itertools import permutations

import numpy as np
import pytest

import core
from core.document.label_table import LabelTable
from core.document.relabelling import imported
from core.measurement.comparison import dice
from tests.conftest import ROOT
from tests.gui.lessons import set_parameter
from tests.gui.user import RIGHT
from tests.support.phantoms import ball, photographed

SHAPE = (70, 130)
FIRST, SECOND = ball(SHAPE, (35, 30), 16), ball(SHAPE, (35, 90), 20)
LOBE = ball(SHAPE, (35, 116), 8) & ~SECOND
BOXES = [(15, 10), (55, 50)], [(11, 66), (59, 127)]


def do(user, *steps):
    """A list is a drag, a pair is a right-click, and text is keys."""
    for step in steps:
        if isinstance(step, tuple):
            user.click(step, RIGHT)
        else:
            user.drag(step) if isinstance(step, list) else user.key(step)
        user.settle()


def reopen(user, answers, path):
    answers.append(path)
    do(user, "Ctrl+S")
    user.window.open_path(path)
    user.settle()
    return user.session.document


@pytest.fixture
def document(user):
    user.show(core.Image(photographed(FIRST | SECOND | LOBE, 0.03)))
    return user.session.document


def test_an_export_or_a_save_straight_after_a_gesture_holds_its_object(
    user, document, answers, tmp_path
):
    for box, keys, name in zip(BOXES, ("Ctrl+E", "Ctrl+S"), ("a.png", "a.contourlab"), strict=True):
        answers.append(tmp_path / name)
        user.drag(box)
        user.key(keys)
    user.settle()
    assert dice(core.open_labels(tmp_path / "a.png"), FIRST) > 0.95
    assert dice(core.open_project(tmp_path / "a.contourlab").labels == 2, SECOND | LOBE) > 0.9


def test_each_gesture_is_one_step_and_esc_takes_back_only_the_present_object(user, document):
    do(user, *BOXES)
    states = [document.labels.copy()]
    do(user, (35, 119), "Return")
    states.append(document.labels.copy())
    assert [state[35, 119] for state in states] == [2, 0]
    for keys, state in (("Ctrl+Z", 0), ("Ctrl+Y", 1)):
        do(user, keys)
        np.testing.assert_array_equal(document.labels, states[state])
    do(user, "Esc")
    assert list(document.objects) == [1]
    do(user, "Ctrl+Z")
    np.testing.assert_array_equal(document.labels, states[1])


def test_the_step_on_the_screen_is_the_object(user, document):
    user.choose_method("geodesic")
    do(user, "E", [(27, 22), (43, 38)])
    grown = document.labels.sum()
    do(user, "Home")
    assert 150 < document.labels.sum() < grown / 2
    set_parameter(user, "sigma", 1)
    do(user, "Space")
    assert dice(document.labels, FIRST) > 0.9
    assert len(document.undoable) == 1


@pytest.mark.parametrize("method", ["auto", "chan-vese"])
def test_a_later_run_honours_clicks_and_the_brush_after_reopening(
    user, document, answers, tmp_path, method
):
    do(user, BOXES[1], "Return", (35, 119), "R", [(35, 72)], "D", [(14, 90)], "B")
    document = reopen(user, answers, tmp_path / "a.contourlab")
    before = document.labels.copy()
    assert before[(35, 35, 12), (119, 72, 90)].tolist() == [0, 0, 1]
    user.choose_method(method)
    user.session.select([1])
    do(user, "Shift+E")
    assert document.labels[(35, 35, 12), (119, 72, 90)].tolist() == [0, 0, 1]
    assert dice(document.labels, before) > 0.93
    do(user, "Esc")
    np.testing.assert_array_equal(document.labels, before)


def test_an_imported_object_is_corrected_only_where_it_is_touched(user, document):
    document.commit(imported(document, (FIRST | SECOND | LOBE) * np.uint8(7), {}, {}, True))
    do(user, (35, 119))
    assert (user.session.selected, document.labels[35, 119]) == ({7}, 0)
    np.testing.assert_array_equal(document.labels[:, :100] == 7, (FIRST | SECOND)[:, :100])


def test_redrawing_one_piece_of_a_label_spares_the_others_and_a_swap_moves_none(user, document):
    user.session.set_table(core.LabelTable.of({1: "left", 2: "right"}))
    do(user, "1", *BOXES, "Return")
    first = document.labels[:, :60].copy()
    user.drag([(11, 66), (59, 111)])
    user.session.set_table(document.table.renumbered(1, 2))
    user.settle()
    np.testing.assert_array_equal(document.labels[:, :60], 2 * first)
    assert (document.labels[35, [90, 119]].tolist(), document.objects[2].name) == ([2, 0], "left")


@pytest.mark.parametrize("order", list(permutations("123")))
def test_a_hearts_labels_come_out_alike_in_any_order(user, order):
    cavity, outer = ball(SHAPE, (35, 80), 14), ball(SHAPE, (35, 80), 24)
    right = ball(SHAPE, (35, 44), 18) & ~outer
    user.show(core.Image(photographed(outer, 0.02) * 0.5 + 0.5 * cavity + right))
    user.session.set_table(core.LabelTable.of({1: "LV", 2: "myocardium", 3: "RV"}))
    boxes = {"1": [(19, 64), (51, 96)], "2": [(9, 54), (61, 106)], "3": [(15, 24), (55, 61)]}
    for key in (*order, "1"):
        do(user, key, boxes[key])
    labels = user.session.document.labels
    assert (
        min(dice(labels == n, part) for n, part in enumerate((cavity, outer & ~cavity, right), 1))
        > 0.85
    )


def test_a_redrawn_slice_replaces_that_slice_and_outlasts_later_corrections(
    user, answers, tmp_path
):
    solid = ball((24, 48, 48), (12, 24, 24), 10)
    user.show(core.Image(photographed(solid, 0.03)))
    canvas = user.segment.canvas

    def draw_square(index, half):
        canvas.go_to(np.array([index, 24, 24]))
        do(user, "F", list(24 + half * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])))

    do(user, [(12, 12), (36, 36)])
    draw_square(14, 9.5)
    do(user, "Return")
    document = reopen(user, answers, tmp_path / "a.contourlab")
    user.session.select([1])
    draw_square(14, 5.5)
    do(user, "Return")
    user.session.select([1])
    draw_square(13, 8.5)
    assert np.count_nonzero(document.labels[13:15], axis=(1, 2)).tolist() == [17**2, 11**2]
    assert list(document.objects) == [1]
    assert dice(document.labels[:11], solid[:11]) > 0.85


def test_the_waiting_outlines_of_an_old_project_become_their_labels(user):
    user.window.open_path(ROOT / "tests" / "fixtures" / "project-2-waiting.contourlab")
    user.settle()
    document = user.session.document
    names = [document.objects[n].name for n in document.labels[25, [20, 60, 100]].tolist()]
    assert names == ["liver", "kidney", "Object 6"]


def test_foci_are_counted_for_each_nucleus(user):
    places = [(30, 26), (40, 34), (28, 84), (36, 96), (44, 86), (8, 60)]
    foci = sum(ball(SHAPE, place, 2) for place in places)
    user.show(core.Image(photographed(FIRST | SECOND, 0.02) + 2 * foci))
    do(user, BOXES[0], [(11, 66), (59, 114)], "Shift+F", "H")
    user.type_into(user.segment.features["gui.segment.threshold"].low, "1.7")
    do(user, "Return", "Shift+K", "Ctrl+M")
    table = user.segment.features["gui.segment.objects"].measurements.table
    assert table["layer 2 count"].tolist()[:2] == [2, 3]
    assert sorted(table["within"][2:]) == [0, 1, 1, 2, 2, 2]


@pytest.mark.parametrize("what", ["class", "image", "table", "brush"])
def test_another_edit_waits_for_the_run_that_is_playing(user, document, what):
    do(user, BOXES[1])
    user.click((35, 119), RIGHT)
    {
        "class": lambda: user.segment.features["gui.segment.objects"].editing.set_class([1], "a"),
        "image": lambda: user.session.set_image("Size", document.image.with_spacing((2, 2), "mm")),
        "table": lambda: user.command("New label"),
        "brush": lambda: (user.key("D"), user.click((35, 90))),
    }[what]()
    user.settle()
    assert (document.labels[35, [90, 119]] > 0).tolist() == [True, False]


def test_a_right_click_on_a_neighbour_leaves_the_active_label(user, document):
    session = user.session
    session.set_table(LabelTable.of({1: "first", 2: "second"}))
    for label in (2, 1):
        session.choose_label(label)
        do(user, BOXES[label - 1])
    before = document.labels.copy()
    do(user, (35, 118))
    assert session.active_label == 1 and 2 not in session.selected
    assert (document.labels == 2).sum() < (before == 2).sum()
    second = document.labels == 2
    do(user, [(16, 11), (54, 49)])
    assert np.array_equal(document.labels == 2, second) and dice(document.labels == 1, FIRST) > 0.9


@pytest.mark.parametrize("is_retuned", [False, True])
def test_a_run_is_replayed_only_if_it_ends_at_its_object(
    user, document, answers, tmp_path, is_retuned
):
    user.choose_method("geodesic")
    do(user, BOXES[0])
    if is_retuned:
        user.segment.player.seek(3)
        user.settle()
        set_parameter(user, "pressure", 2)
        user.segment.player.step()
        user.settle()
    saved = document.labels.copy()
    reopened = reopen(user, answers, tmp_path / "a.contourlab")
    assert np.array_equal(reopened.labels, saved)
    assert (user.segment.player.frame is None) == is_retuned
