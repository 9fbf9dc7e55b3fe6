"""Each number has a slider, which is safe to play with."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

from core.contours.methods import METHODS as CONTOURS
from core.learning.methods import METHODS as LEARNERS
from core.solving.parameters import Number
from gui.lessons.panel import LessonPanel
from tests.gui.lessons import take_lesson
from tests.gui.user import LEFT, PLAIN

COIN = [(14, 303), (74, 367)]
METHODS = {**CONTOURS, **LEARNERS}


@pytest.mark.parametrize("name", METHODS)
def test_every_stop_is_allowed_and_the_default_is_one(name):
    for each in METHODS[name].load().parameters:
        if isinstance(each, Number):
            assert [each.check(stop) for stop in each.stops] == each.stops
            assert 10 <= len(each.stops) <= 110, each.name
            assert each.default is None or each.default in each.stops, each.name


def test_a_drag_from_auto_is_one_change_and_no_step_to_undo(user):
    user.choose_method("snake")
    user.settle()
    user.drag(COIN)
    user.settle()
    form, changes = user.segment.method_panel.form, []
    form.changed.connect(changes.append)
    slider, undoable = form.rows["alpha"].slider, len(user.session.document.undoable)
    assert slider.property("automatic") and 0 < slider.value() < slider.maximum()
    QTest.mousePress(slider, LEFT, PLAIN, QPoint(2, 6))
    assert form.editor("alpha").text() == "0"
    for x in range(2, slider.width()):
        QTest.mouseMove(slider, QPoint(x, 6))
    assert form.editor("alpha").text() == "100" and not changes
    user.wait_until(lambda: changes)  # the hand rests
    user.settle()
    QTest.mouseMove(slider, slider.rect().center())
    QTest.mouseRelease(slider, LEFT, PLAIN, slider.rect().center())
    user.settle()
    assert len(changes) == 2 and 0.5 < user.segment.player.frame.settings["alpha"] < 2
    assert len(user.session.document.undoable) == undoable and not slider.property("automatic")
    user.type_into(form.editor("alpha"), "500")
    assert slider.value() == slider.maximum() and form.values["alpha"] == 500
    user.type_into(form.editor("alpha"), "auto")
    assert slider.property("automatic")


def test_rows_fit_the_panel_and_leave_the_wheel_to_it(user):
    form, panel = user.segment.method_panel.form, user.segment.panels["Method"]
    form.more.setChecked(True)
    for name in CONTOURS:
        user.choose_method(name)
        user.settle()
        before = dict(form.values)
        for row in filter(lambda row: row.isVisible(), form.rows.values()):
            assert row.mapTo(panel, row.rect().topRight()).x() < panel.width() <= 270
            assert all(each.width() >= each.sizeHint().width() for each in row.findChildren(QLabel))
            for widget in filter(None, (row.slider, row.widget)):
                at, turn = QPointF(5, 5), (QPoint(), QPoint(0, -120))
                rest = (Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False)
                QApplication.sendEvent(widget, event := QWheelEvent(at, at, *turn, *rest))
                assert not event.isAccepted()
        assert form.values == before


def test_a_lessons_slider_works_the_method_panel(user):
    learn = take_lesson(user, "learn/learning-rate")
    row = learn.findChild(LessonPanel).controls.editors["learning_rate"]
    user.click_widget(row.slider, (row.slider.width() - 1, 6), to=(0, 6))
    user.settle()
    assert learn.player.frame.settings["learning_rate"] == 1e-4
    assert learn.method_panel.form.rows["learning_rate"].slider.value() == 0
