"""The label table, with the mouse and the keys."""

import numpy as np
import pytest
import tifffile
from PySide6.QtWidgets import QLineEdit

import core
from core.document.label_table import LabelTable
from gui.segment.objects.listing import NAME, NUMBER, SIZE
from tests.support.phantoms import ball, photographed

SHAPE = (70, 130)
SMALL, LARGE = [(20, 15), (50, 45)], [(2, 55), (68, 125)]
LESION, INSIDE = ball(SHAPE, (35, 90), 7), [(25, 80), (45, 100)]
ORGANS = LabelTable.of({1: "liver", 2: "kidney", 3: "lesion"})


def picture(seed=0, lesion=False):
    discs = ball(SHAPE, (35, 30), 12) | ball(SHAPE, (35, 90), 29)
    return photographed(discs & ~(LESION & lesion), 0.03, seed)


def do(user, *steps):
    """A list is a box to draw, and text is keys."""
    for step in steps:
        user.drag(step) if isinstance(step, list) else user.key(step)
        user.settle()


def at_centres(labels):
    return labels[35, [30, 75]].tolist()


@pytest.fixture
def labels(user):
    user.show(core.Image(picture()))
    user.session.set_table(ORGANS)
    return user.segment.features["gui.segment.objects"].panel


def test_any_order_of_drawing_exports_the_same_numbers(user, answers, tmp_path):
    (tmp_path / "in").mkdir()
    for seed, name in enumerate("ab"):
        tifffile.imwrite(tmp_path / "in" / f"{name}.tif", picture(seed))
    user.window.open_path(tmp_path / "in")
    user.settle()
    panel = user.segment.features["gui.segment.objects"].panel
    for name in ("liver", "kidney"):
        user.command("New label")
        user.type_into(panel.list.findChildren(QLineEdit)[-1], name)
        user.wait_until(lambda name=name: user.session.document.table.number_of(name))
    assert not user.segment.unsaved
    do(user, "1", LARGE, "Return", "2", SMALL, "Return", "Ctrl+D")
    do(user, SMALL, "1", LARGE)
    panel.rows.setData(panel.rows.index(0, NUMBER), "7")
    user.wait_until(lambda: user.session.active_label == 7)
    answers.append(tmp_path / "out")
    user.command("Labels of all cases…")
    user.settle()
    for name in "ab":
        assert at_centres(core.open_labels(tmp_path / "out" / f"{name}.png")) == [2, 7]
    table = core.open_label_table(tmp_path / "out" / "labels.txt")
    assert table.names == {2: "kidney", 7: "liver"}


def test_a_gesture_inside_an_organ_outlines_the_lesion_over_it(user, labels, answers, tmp_path):
    user.show(core.Image(picture(lesion=True)))
    user.session.set_table(ORGANS)
    document = user.session.document
    user.segment.features["gui.segment.objects"].editing.radius.setValue(28)
    do(user, "D", "1", [(35, 90)], "B")
    liver = document.labels.copy()
    do(user, "3", INSIDE)
    assert "layer 2" in user.segment.hint
    np.testing.assert_array_equal(document.layer(0), liver)
    assert core.compare(document.layer(1) == 3, LESION).dice > 0.85
    for answer, middle in (("Smaller objects on top", 3), ("Only layer 1", 1)):
        answers += [tmp_path / "flat.png", answer]
        do(user, "Ctrl+E")
        assert core.open_labels(tmp_path / "flat.png")[35, [70, 90]].tolist() == [1, middle]
    do(user, "Ctrl+Z")
    assert list(document.objects) == [1]


@pytest.mark.parametrize(("layer", "left"), [(0, [3, 3]), (1, [1, 2])])
def test_the_brush_takes_only_from_its_own_layer(user, labels, layer, left):
    do(user, "D", "1", [(30, 30), (40, 30)], "2", [(30, 75), (40, 75)], "3")
    user.choose(labels.layer, layer)
    do(user, [(35, 20), (35, 90)])
    assert at_centres(user.session.document.layer(0)) == left
    assert at_centres(user.session.document.layer(layer)) == [3, 3]


def test_labels_and_objects_are_one_list_with_one_selection(user, labels):
    def click_row(row):
        place = labels.list.visualRect(labels.rows.index(row, NAME)).center()
        user.click_widget(labels.list.viewport(), place.toTuple())
        return user.session.active_label, set(user.session.selected)

    do(user, "2", SMALL, "0", LARGE, "Return")
    assert labels.rows.labels == [1, 2, 3, 4]
    assert [click_row(row) for row in range(4)] == [(1, set()), (2, {2}), (3, set()), (0, {4})]
    size = np.count_nonzero(user.session.document.labels == 2)
    assert [labels.rows.index(row, SIZE).data() for row in (0, 1)] == [None, f"{size} px"]


def test_unnamed_objects_are_counted_beside_the_labels_and_can_be_given_one(user, labels):
    do(user, "0", SMALL, "Return", LARGE, "Return")
    document = user.session.document
    assert at_centres(document.labels) == [4, 5]
    user.session.select([5])
    do(user, "2", "Shift+L")
    rows = user.segment.features["gui.segment.objects"].panel.rows
    rows.setData(rows.index(rows.row_of(4), NAME), "Liver")
    user.settle()
    assert at_centres(document.labels) == [1, 2]
    assert [document.objects[n].name for n in (1, 2)] == ["liver", "kidney"]


def test_a_case_comes_with_its_mask_and_the_pairing_can_be_changed(user, answers, tmp_path):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    for name in "ab":
        tifffile.imwrite(tmp_path / "images" / f"{name}.tif", picture())
    core.save_labels(tmp_path / "masks" / "a.png", LESION * 3)
    core.save_labels(tmp_path / "masks" / "other.png", LESION * 2)
    core.save_label_table(tmp_path / "labels.txt", ORGANS)
    user.window.open_path(tmp_path)
    user.settle()
    cases = user.window.features["gui.project"].cases
    assert list(cases.list.statuses().values()) == ["To review", "To do", "To do"]
    assert (user.session.document.objects[3].name, user.segment.unsaved) == ("lesion", False)
    do(user, "Ctrl+Right")
    user.command("Pairing…")
    answers.append(tmp_path / "masks" / "other.png")
    user.press(cases.dialog.buttons["Choose the mask…"])
    user.press(cases.dialog.buttons["Close"])
    user.settle()
    assert (len(cases.study.names), user.session.document.objects[2].name) == (2, "kidney")
