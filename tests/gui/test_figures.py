"""Figures and animations hold what the views show, and none of their controls."""

import re

import numpy as np
import PIL.Image
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QComboBox, QVBoxLayout, QWidget

from gui.shell.figures import Recorder
from gui.widgets import theme
from gui.widgets.colours import colour
from gui.widgets.figure import Figure

COIN = [(14, 303), (74, 367)]


def count_of(quantity, picture):
    pixels = np.array(picture.convert("RGB"), int)
    return (np.abs(pixels - colour(quantity).getRgb()[:3]).max(axis=-1) < 25).sum()


def export(user, answers, path, command="Figure…", width=900, without=()):
    user.command(command)
    dialog = user.window.front.figures.dialog
    for name in without:
        dialog.ticks[name].setChecked(False)
    dialog.pixels.setValue(width)
    answers.append(path)
    user.press(dialog.save)
    user.settle()


def test_views_and_plots_are_saved_together_in_each_format(user, answers, tmp_path):
    user.drag(COIN)
    user.settle()
    for name in ("a.png", "a.svg", "a.pdf"):
        export(user, answers, tmp_path / name)
    export(user, answers, tmp_path / "image.png", without=["Plots"])
    with PIL.Image.open(tmp_path / "a.png") as both, PIL.Image.open(tmp_path / "image.png") as one:
        assert both.width == one.width == 900
        assert count_of("contour", both) > 50 and count_of("length", both) > 20
        assert count_of("contour", one) > 50 and count_of("length", one) == 0
    drawn = QImage(900, 500, QImage.Format.Format_RGB32)
    with QPainter(drawn) as painter:
        QSvgRenderer(str(tmp_path / "a.svg")).render(painter)
    assert count_of("contour", PIL.Image.fromqimage(drawn)) > 50
    assert ">Energy" in (tmp_path / "a.svg").read_text("utf-8")  # as text, not as pixels
    assert "clip-path" in (tmp_path / "a.svg").read_text("utf-8")
    assert not re.search(r"<polyline[^>]*non-scaling", (tmp_path / "a.svg").read_text("utf-8"))
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")

    user.command("Copy figure")
    assert count_of("contour", PIL.Image.fromqimage(QApplication.clipboard().image())) > 200
    QApplication.clipboard().clear()


def test_controls_leave_no_gap(app):
    pane, plots = QWidget(), [theme.make_plot(), theme.make_plot()]
    layout = QVBoxLayout(pane)
    for widget in (QComboBox(), plots[0], QComboBox(), plots[1]):
        layout.addWidget(widget)
    pane.show()
    assert Figure([pane]).size.height() == sum(plot.height() for plot in plots) + 18
    pane.close()


def test_an_animation_shows_each_step_and_comes_back(user, answers, tmp_path):
    user.drag(COIN)
    user.settle()
    player = user.segment.player
    player.seek(3)
    user.settle()
    export(user, answers, tmp_path / "a.gif", "Animation…", width=400)
    user.wait_until(lambda: (tmp_path / "a.gif").exists() and not user.window.findChild(Recorder))
    user.settle()
    with PIL.Image.open(tmp_path / "a.gif") as film:
        assert film.n_frames == min(player.frame.reached + 1, 60)
        first = np.array(film.convert("RGB"))[:-24]
        film.seek(film.n_frames - 1)
        assert (first != np.array(film.convert("RGB"))[:-24]).any()
    assert player.frame.step == 3
