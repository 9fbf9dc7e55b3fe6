"""Picking and cutting in the 3D view. Its camera works without OpenGL, which only paints."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QImage, QVector3D
from PySide6.QtTest import QTest

import core
from core.document.mesh_scene import placement_of
from core.imaging.boxes import Patch
from core.segmentation.honouring import honoured
from gui.widgets import theme
from gui.widgets.figure import Figure
from gui.widgets.opengl import SpaceView
from tests.gui.user import LEFT, PLAIN
from tests.support.phantoms import ball

SHAPE, SPACING = (30, 60, 90), (2.0, 1.0, 1.0)
MIDDLES = (15, 30, 20), (15, 30, 68)
BALLS = [ball(SHAPE, middle, 10) for middle in MIDDLES]


@pytest.fixture
def panel(user, monkeypatch):
    monkeypatch.setattr("gui.widgets.opengl.missing_opengl", lambda: "")
    monkeypatch.setattr("pyqtgraph.opengl.GLViewWidget.paintGL", lambda self: None)
    user.show(core.Image(np.zeros(SHAPE, np.uint8), SPACING))
    user.session.document.edit("", Patch((0, 0, 0), BALLS[0] + np.uint16(2) * BALLS[1]))
    user.key("Alt+5")
    panel = user.segment.features["gui.segment.volume"].surfaces
    user.wait_until(lambda: panel.stage is not None and panel.scissors.isEnabled())
    return panel


def on_screen(user, view, voxel):
    """By pyqtgraph's own projection."""
    matrix, shift = placement_of(user.session.image)
    port = view.getViewport()
    at = (view.projectionMatrix(port, port) * view.viewMatrix()).map(
        QVector3D(*matrix @ voxel + shift)
    )
    return QPoint(round((1 + at.x()) * port[2] / 2), round((1 - at.y()) * port[3] / 2))


def test_a_click_selects_the_object_and_shows_the_slices_through_that_spot(user, panel):
    for label, middle in enumerate(MIDDLES, 1):
        QTest.mouseClick(panel.stage.view, LEFT, PLAIN, on_screen(user, panel.stage.view, middle))
        assert user.session.selected == {label}
        assert BALLS[label - 1][user.segment.canvas.crosshair]


def test_the_scissors_cut_what_is_seen_through_the_loop_and_later_runs_honour_it(user, panel):
    view, document = panel.stage.view, user.session.document
    middle = on_screen(user, view, MIDDLES[0])
    loop = [middle + QPoint(x, y) for x, y in ((0, -150), (-150, -150), (-150, 150), (0, 150))]
    user.press(panel.scissors)
    QTest.mousePress(view, LEFT, PLAIN, loop[0])
    for corner in loop[1:]:
        QTest.mouseMove(view, corner)
    QTest.mouseRelease(view, LEFT, PLAIN, loop[-1])
    user.settle()
    left = document.labels == 1
    assert left.sum() / BALLS[0].sum() == pytest.approx(0.5, abs=0.04)
    assert min(on_screen(user, view, voxel).x() for voxel in np.argwhere(left)) >= middle.x() - 1
    assert np.array_equal(document.labels == 2, BALLS[1])

    whole, gestures = Patch((0, 0, 0), BALLS[0]), document.objects[1].gestures
    again = honoured(whole, document.mask_of(1), gestures, [], document.image)
    assert np.array_equal(again.over(whole.region), left)
    user.key("Ctrl+Z")
    assert np.array_equal(document.labels == 1, BALLS[0])


def test_a_figure_holds_the_3d_view_on_paper(user, panel, monkeypatch):
    view = user.window.findChild(SpaceView).view

    def grab():
        image = QImage(view.size(), QImage.Format.Format_RGB32)
        image.fill("red" if view.opts["bgcolor"] == theme.paper().getRgbF() else "black")
        return image

    monkeypatch.setattr(view, "grabFramebuffer", grab)
    image = Figure([view]).image(200)
    assert image.pixelColor(image.rect().center()).name() == "#ff0000"
