"""What a lecturer needs of the views: on the projector, on a slide, and in their lessons."""

import numpy as np
import PIL.Image
import PIL.ImageSequence
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from core.formats.animation import save_animation
from core.learning.task import Task
from gui.widgets.figure import Figure
from tests.gui.lessons import play, take_lesson


def test_the_sweep_of_a_lesson_does_not_inherit_a_parameter_from_the_last(user):
    learn = take_lesson(user, "learn/overfitting")
    sweep = learn.panes[1].view
    user.choose(sweep.parameter, "degree")
    assert "Degree" in sweep.message.text()
    for name in ("learn/xor", "learn/overfitting"):
        take_lesson(user, name)
    assert sweep.parameter.currentData() == "ridge"
    play(user)
    assert learn.panes[0].view.scores.text().endswith("0.042 training, 12.3 validation")


def test_both_runs_and_the_stored_session_have_the_chosen_axes(user):
    learn = user.window.show_workspace("learn")
    learn.restore({"question": {"builtin": "house-prices"}, "views": ["fit", "fit"]})
    user.settle()
    left, right = (pane.view for pane in learn.panes)
    user.choose(left.across, "rooms")
    assert right.across.currentData() != "rooms"
    user.command("Compare two runs")
    user.settle()
    assert learn.second_pane.view.picture.sample.axes == ("rooms",)
    stored = learn.snapshot()
    learn.restore({"question": {"builtin": "house-prices"}})
    assert left.across.currentData() != "rooms"
    learn.restore(stored)
    user.settle()
    assert left.picture.sample.axes == ("rooms",)


def test_presenting_keeps_what_the_lesson_needs_and_grows_the_tables(user):
    learn = take_lesson(user, "learn/house-prices")
    view = learn.panes[1].view
    height = view.table.verticalHeader().defaultSectionSize()
    user.command("Present")
    assert view.table.verticalHeader().defaultSectionSize() > height
    assert not learn.panes[1].bar.graphicsEffect().isEnabled()
    user.press(view.button)
    (age,) = (each for each in view.features.actions() if each.text() == "age (years)")
    spot = view.features.actionGeometry(age).center()
    QTest.mouseClick(view.features, Qt.MouseButton.LeftButton, pos=spot)
    assert learn.session.task.features == ("area (m²)", "age (years)")


def test_a_large_figure_has_lines_to_scale_and_no_hints(user):
    view = take_lesson(user, "learn/parabola").panes[0].view

    def inked(scale):
        figure = Figure([view.plot])
        image = PIL.Image.fromqimage(figure.image(scale * figure.size.width()))
        return (np.array(image.convert("L")) < 128).mean()

    assert 0.8 < inked(3) / inked(1) < 1.25
    assert view.hint.isVisible()
    before = Figure([view]).svg()
    assert b"slope" in before
    assert b"Click" not in before


def test_what_stands_still_in_a_gif_keeps_its_colours(tmp_path):
    ramp = np.linspace((0, 114, 178), (255, 255, 255), 200).astype(np.uint8)
    frames = []
    for step in range(5):
        noise = np.random.default_rng(step).integers(0, 256, (10, 200, 3), np.uint8)
        frames.append((step, np.vstack([np.tile(ramp, (30, 1, 1)), noise])))
    save_animation(tmp_path / "run.gif", frames, lambda _: None)
    with PIL.Image.open(tmp_path / "run.gif") as gif:
        rows = [np.array(page.convert("RGB"))[5] for page in PIL.ImageSequence.Iterator(gif)]
    assert len(rows) == 5
    assert rows[0][0].tolist() == ramp[0].tolist()  # the paper
    assert all(np.array_equal(row, rows[0]) for row in rows)
    assert np.abs(rows[0].astype(int) - ramp).mean() < 8


def test_the_first_axes_are_not_near_copies_of_each_other():
    task = Task.built_in("breast-cancer")
    assert abs(task.table[task.correlated_features].corr().iloc[0, 1]) < 0.6


def test_no_view_widens_the_window(user):
    user.window.resize(1100, 700)
    learn = take_lesson(user, "learn/cross-validation")
    for name in ("learn/overfitting", "learn/line-as-classifier", "learn/cross-validation"):
        take_lesson(user, name)
    assert learn.window().width() == 1100
