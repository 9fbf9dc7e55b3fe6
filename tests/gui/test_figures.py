"""Figures and animations hold what the views show, and none of their controls."""

import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QComboBox, QVBoxLayout, QWidget

import core
from gui.shell.figures import Recorder
from gui.widgets import theme
from gui.widgets.colours import colour
from gui.widgets.controls import OneLine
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


def test_a_figure_ends_where_the_image_does_and_leaves_the_view_as_it_was(user):
    user.show(core.Image(np.linspace(np.ones(50), np.zeros(50), 90)))
    view = user.segment.canvas.views[0]
    before, figure = view.grab().toImage(), Figure([user.segment.canvas])
    pixels = np.array(PIL.Image.fromqimage(figure.image(figure.size.width())).convert("L"))
    assert pixels[: len(pixels) // 3].min() > 120
    assert pixels[-40:-8, 8:-8].max() > 200  # the scale bar has come along
    assert figure.size.width() / figure.size.height() == pytest.approx(50 / 90, abs=0.02)
    user.settle()
    assert view.grab().toImage() == before


def test_a_heading_that_the_screen_shortens_is_whole(app):
    heading = OneLine()
    heading.setText("Mean squared error: 1,197,551,686 training, 1,175,210,141 validation")
    heading.resize(200, 20)
    heading.show()
    drawn = Figure([heading]).svg().decode()
    assert "validation" in drawn and "…" not in drawn
    heading.close()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_draws_the_svg_as_the_png_is(user, tmp_path):
    user.choose_method("geodesic")
    user.settle()
    user.drag(COIN)
    user.settle()
    user.wait_until(lambda: user.segment.equations.ready)
    figure = Figure(list(user.segment.shown_views().values()))
    (tmp_path / "a.svg").write_bytes(figure.svg())
    width, height = figure.size.toTuple()
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += f" disable-component-update disable-sync window-size={width + 99},{height + 299}"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    files = [f"--user-data-dir={tmp_path}", f"--screenshot={tmp_path / 'a.png'}"]
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), *files]
    subprocess.run([*command, (tmp_path / "a.svg").as_uri()], capture_output=True, timeout=90)
    with PIL.Image.open(tmp_path / "a.png") as shot:
        pictures = shot.crop((0, 0, width, height)), PIL.Image.fromqimage(figure.image(width))
    seen, meant = (np.array(each.convert("L").reduce(8), int) for each in pictures)
    assert (abs(seen - meant) > 40).mean() < 0.01


def test_an_svg_clips_no_axis_away(app):
    plot = theme.make_plot("across", "up")
    plot.plot([0, 1], [0, 1])
    plot.show()
    root = ElementTree.fromstring(Figure([plot]).svg())
    plot.close()

    def points(text):
        return np.array([pair.split(",") for pair in re.findall(r"[-.\d]+,[-.\d]+", text)], float)

    clips = {f"url(#{c.get('id')})": c[0].get("d") for c in root.iterfind(".//{*}clipPath")}
    lines = [
        (points(line.get("points")), points(clips[group.get("clip-path")]))
        for group in root.iterfind(".//{*}g[@clip-path]")
        for line in group.iterfind("{*}g/{*}polyline")
    ]
    assert len(lines) > 8
    for ends, corners in lines:
        assert (ends >= corners.min(axis=0)).all() and (ends <= corners.max(axis=0)).all()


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
