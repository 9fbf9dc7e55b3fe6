"""Taking, presenting, writing and leaving lessons."""

import json
from dataclasses import replace

from core.formats.native.lesson import Lesson, open_lesson, save_lesson
from tests.gui.lessons import set_parameter, take_lesson
from tests.gui.test_look import share_of_pictures

SETUP = {"picture": "disc", "method": "snake", "settings": {"snake": {"alpha": 0, "beta": 0}}}


def lessons_of(user):
    return user.window.features["gui.lessons.menu"]


def test_the_users_settings_come_back_after_a_lesson(user):
    user.choose_method("snake")
    user.settle()
    set_parameter(user, "alpha", 0.25)
    lessons, session = lessons_of(user), user.session
    for way_out in ("Leave the lesson", "Coins"):
        lessons.take(Lesson("Loose", "segment", ("Raise α.",), {**SETUP, "auto_start": False}))
        user.settle()
        user.type_into(lessons.panels["segment"].controls.editors["alpha"].widget, "0.5")
        assert session.settings["snake"] == {"alpha": 0.5, "beta": 0}
        user.command(way_out)
        user.settle()
        assert lessons.current is None and not user.segment.panels["Lesson"].isVisible()
        assert (session.settings["snake"], session.auto_start) == ({"alpha": 0.25}, True)


def test_presenting_leaves_the_pictures_and_the_lessons_text_plot_and_controls(user):
    window = user.window
    take_lesson(user, "segment/alpha-and-beta")
    user.key("F11")
    user.settle()
    window.showNormal()  # the test's screen may be of any size
    window.resize(1366, 768)
    user.wait_until(lambda: user.segment.equations.ready)
    user.settle()
    bar = lessons_of(user).bars["segment"]
    assert bar.isVisible() and {"alpha", "beta"} <= set(bar.controls.editors)
    assert not user.segment.tool_rail.isVisible() and not window.top_bar.isVisible()
    text = lessons_of(user).panels["segment"].text
    assert text.isVisible() and "rubber band" in text.toPlainText()
    user.wait_until(lambda: not text.verticalScrollBar().maximum(), 5)
    assert user.segment.plots.charts[0].isVisible() and share_of_pictures(window) > 0.5
    user.key("PgDown")
    user.settle()
    assert user.segment.player.frame.step == 1
    user.command("Present")
    assert user.segment.tool_rail.isVisible() and not bar.isVisible()
    assert lessons_of(user).panels["segment"].controls.isVisible()


def test_a_folder_of_lessons_with_formulas_is_a_course(user, tmp_path):
    text = (r"Raise $\beta$, for $5 or $6.", "![](/etc/hostname) <b>plain</b>", r"$$\frac{a}{b}$$")
    lesson = Lesson("", "segment", text, SETUP)
    for name in ("week 10", "week 2"):
        save_lesson(tmp_path / f"{name}.lesson", replace(lesson, title=name))
    user.window.open_path(tmp_path)
    user.settle()
    panel = lessons_of(user).panels["segment"]
    user.wait_until(panel.text.toPlainText)
    shown = panel.text.document().toRawText()
    assert shown.startswith("week 2") and "for $5 or $6." in shown and "<b>plain</b>" in shown
    assert shown.count("\ufffc") == 2  # the formulas are its only pictures
    assert list(panel.controls.editors) == ["beta"]
    user.press(panel.next)
    assert user.segment.name == "week 10" and not panel.next.isEnabled()


def test_a_version_1_lesson_shows_its_text_as_it_was_typed(user, tmp_path):
    text = ["Try: 2*a*b costs $1 and x_1_ + y$.", "1. # Not a list\n- nor this <i>"]
    stored = {"title": "a_b_", "workspace": "segment", "text": text, "setup": SETUP}
    path = tmp_path / "old.lesson"
    path.write_text(json.dumps({"format": "contourlab-lesson", "version": 1, **stored}))
    lessons_of(user).take(open_lesson(path))
    assert lessons_of(user).panels["segment"].text.toPlainText() == "\n".join(["a_b_", *text])
