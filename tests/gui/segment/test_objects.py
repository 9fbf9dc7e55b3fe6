from collections import Counter

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import core
from core.imaging.boxes import Patch
from gui.segment.objects.listing import LOCKED, NAME, VISIBLE
from tests.gui.user import SHIFT
from tests.support.phantoms import ball, photographed

LABELS = (ball((80, 160), (40, 40), 18) + 2 * ball((80, 160), (40, 110), 24)).astype(np.uint16)


@pytest.fixture
def objects(user):
    user.show(core.Image(photographed(LABELS > 0, 0.03), (0.5, 0.5)))
    user.session.document.add_objects("Accept", Patch((0, 0), LABELS))
    return user.segment.features["gui.segment.objects"]


def labels(user):
    user.settle()
    return user.session.document.labels


def click_cell(user, view, row, column):
    corner = view.visualRect(view.model().index(row, column)).topLeft()
    user.click_widget(view.viewport(), (corner.x() + 9, corner.y() + 10))


def test_no_two_commands_share_a_shortcut(window):
    for key in ("segment", "learn"):
        window.show_workspace(key)
        actions = {entry.action for entry in window.menus.shown()}
        keys = Counter(each.toString() for action in actions for each in action.shortcuts())
        assert [name for name, count in keys.items() if count > 1] == []


def test_brush_eraser_and_knife(user, objects):
    user.key("D")
    user.drag([(40, 40), (40, 60), (40, 78)])
    assert labels(user)[40, [70, 120]].tolist() == [1, 2]
    user.drag([(8, 8), (8, 20)], modifiers=SHIFT)
    assert labels(user)[8, 14] == 3
    user.key("R")
    user.click((40, 110))
    assert labels(user)[40, 110] == 0
    user.key("K")
    user.drag([(5, 120), (40, 120), (75, 120)])
    assert labels(user)[40, [100, 128]].tolist() == [2, 4]
    edited = labels(user).copy()
    for keys, expected in (("Ctrl+Z", LABELS), ("Ctrl+Y", edited)):
        for _ in range(4):
            user.key(keys)
        np.testing.assert_array_equal(labels(user), expected)


def test_commands_act_on_the_selection(user, objects):
    user.key("R")
    user.click((40, 40))
    user.key("V")
    user.click((30, 40))
    assert objects.panel.list.selectionModel().selectedRows()[0].row() == 0
    user.key("Shift+F")
    np.testing.assert_array_equal(labels(user), LABELS)
    for keys, radius in (("Shift+G", 20), ("Shift+S", 20), ("Shift+H", 18), ("Shift+H", 16)):
        user.key(keys)
        assert np.sqrt((labels(user) == 1).sum() / np.pi) == pytest.approx(radius, abs=0.4)
    user.key("Shift+E")
    user.settle()
    user.key("Return")
    assert (labels(user) != LABELS).sum() < 60
    user.click((40, 40))
    user.click((40, 110), modifiers=SHIFT)
    user.key("M")
    assert labels(user).max() == 1
    user.key("Del")
    assert not labels(user).any()


def test_the_list_renames_locks_and_hides(user, objects, answers, tmp_path):
    view, document = objects.panel.list, user.session.document
    click_cell(user, view, 1, NAME)
    assert user.session.selected == {2}
    QTest.keyClick(view, Qt.Key.Key_F2)
    user.type_into(view.focusWidget(), "=1+1")
    user.settle()
    click_cell(user, view, 1, LOCKED)
    click_cell(user, view, 0, VISIBLE)
    assert (document.objects[2].name, document.objects[2].locked, document.objects[1].visible) == (
        "=1+1",
        True,
        False,
    )
    user.key("R")
    user.drag([(40, 30), (40, 80), (40, 120)])
    np.testing.assert_array_equal(labels(user), LABELS)
    answers.append(tmp_path / "a.xlsx")
    user.command("Measurements…")
    user.settle()
    assert core.open_table(tmp_path / "a.xlsx")["name"].tolist() == ["Object 1", "=1+1"]


def test_the_table_is_live_and_sortable(user, objects):
    def areas():
        user.settle()
        column = view.rows.titles.index("area (mm²)")
        return [float(view.rows.index(row, column).data()) for row in range(view.rows.rowCount())]

    view = objects.measurements.view
    user.key("Ctrl+M")
    assert areas() == [(label == LABELS).sum() / 4 for label in (1, 2)]
    view.sortByColumn(view.rows.titles.index("area (mm²)"), Qt.SortOrder.DescendingOrder)
    click_cell(user, view, 0, 1)
    assert user.session.selected == {2}
    user.key("Shift+G")
    assert areas() == [(labels(user) == label).sum() / 4 for label in (2, 1)]


def test_in_a_volume_the_brush_paints_one_slice(user):
    user.show(core.Image(photographed(ball((20, 60, 70), (10, 30, 30), 8)), (2, 1, 1)))
    user.key("D")
    view = user.segment.canvas.views[1]
    user.drag([(10, 20), (10, 40)], view=view)
    assert set(np.nonzero(labels(user))[view.plane.axis]) == {view.plane.index}
    user.key("Shift+G")
    assert len(set(np.nonzero(labels(user))[view.plane.axis])) == 5


def test_the_lasso_adds_and_erases_and_the_smoothing_brush_rounds_only_where_it_goes(user, objects):
    user.key("Y")
    user.drag([(30.5, 50.5), (30.5, 70.5), (50.5, 70.5), (50.5, 50.5)])
    user.drag(
        [(10, 100.5), (10, 140), (70, 140), (70, 100.5)],
        modifiers=Qt.KeyboardModifier.ControlModifier,
    )
    expected = LABELS * (np.arange(160) < 101)
    expected[31:51, 51:71] = 1
    np.testing.assert_array_equal(labels(user), expected)
    user.key("Shift+Y")
    user.drag([(31, 70), (40, 70)])
    assert labels(user)[[31, 40, 50], 70].tolist() == [0, 1, 1]
    assert 0 < (labels(user) != expected).sum() < 6
