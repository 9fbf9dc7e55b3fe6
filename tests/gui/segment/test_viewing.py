"""Several images in a case, and the everyday tools."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMenu

import core
from core.contours.seed_sections import crossings, section_in
from core.imaging.boxes import Plane
from gui.segment.channel_list import COLOUR
from gui.segment.pixel_size import PixelSizeDialog

AXES = ((0, 0, 1), (0, 1, 0), (1, 0, 0))


@pytest.fixture
def squares(user):
    pixels = np.zeros((60, 80), np.uint8)
    pixels[10:30, 10:30], pixels[40:50, 50:60], pixels[10:20, 50:70] = 200, 180, 60
    user.show(core.Image(pixels))
    return pixels


def test_pet_is_added_blended_flipped_saved_and_undone(user, answers, tmp_path):
    hot = np.zeros((6, 12, 12), np.uint8)
    hot[2:4, 4:8, 4:8] = 90
    core.save_labels(tmp_path / "pet.nii", hot, core.Image(hot, (4, 4, 4), direction=AXES))
    user.show(core.Image(np.zeros((12, 24, 24), np.int16), (2, 2, 2), direction=AXES))
    canvas, session = user.segment.canvas, user.session
    canvas.go_to(np.array([5, 3, 4]))
    answers.append((tmp_path / "pet.nii", "another image of this case"))
    user.key("Ctrl+O")
    user.settle()
    assert (canvas.display.shown, session.channels, canvas.crosshair) == ((0, 1), (0,), (5, 3, 4))
    red, _, blue = canvas.views[0].picture.image[10, 10]
    assert red >= blue > 0
    user.key("O")
    user.key("O")
    assert (canvas.display.shown, session.channels, canvas.channel) == ((1,), (1,), 1)
    channels = user.segment.image_panel.channels
    cell = channels.visualRect(channels.model().index(1, COLOUR)).center()
    user.click_widget(channels.viewport(), (cell.x(), cell.y()))
    menu = channels.findChild(QMenu)
    next(action for action in menu.actions() if action.text() == "Viridis").trigger()
    menu.close()
    saved = type(session).from_tree(user.segment.snapshot())
    assert saved.display.colour_of(1, saved.image) == "viridis"
    session.document.undo()
    assert (session.image.channel_count, canvas.display.shown) == (1, (0,))


def test_a_threshold_makes_objects_and_limits_the_brush(user, squares):
    panel, document = user.segment.features["gui.segment.threshold"], user.session.document
    user.key("H")
    user.type_into(panel.low, "100")
    user.click((45, 55))
    user.settle()
    np.testing.assert_array_equal(document.labels > 0, squares == 180)
    document.undo()
    user.key("Return")
    user.settle()
    np.testing.assert_array_equal(document.labels, squares >= 100)
    user.session.select([1])
    user.command("Split into pieces")
    user.settle()
    assert (document.labels[15, 15], document.labels[45, 55]) == (1, 2)
    document.undo()
    user.command("Keep largest piece")
    user.settle()
    np.testing.assert_array_equal(document.labels, squares == 200)
    user.type_into(panel.low, "50")
    panel.limits.click()
    user.drag([(10, 40), (10, 78)], modifiers=Qt.KeyboardModifier.ShiftModifier)
    user.settle()
    assert set(squares[document.labels == 2]) == {60}


def test_window_ruler_and_scale_bar(user, squares):
    canvas = user.segment.canvas
    width = np.ptp(canvas.display.levels[0])
    user.key("A")
    user.click_widget(canvas.active.viewport(), (20, 100), to=(270, 100))
    assert np.ptp(canvas.display.levels[0]) == pytest.approx(2 * width)
    user.key("G")
    user.drag([(10, 10), (40, 50)])
    user.command("Pixel size from a scale bar…")
    dialog = user.window.findChild(PixelSizeDialog)
    assert dialog.bar_length.value() == pytest.approx(50, abs=0.3)
    user.type_into(dialog.bar_length, "10")
    QApplication.processEvents()
    image = user.session.image
    assert (image.spacing, image.unit) == (pytest.approx((0.2, 0.2), rel=0.01), "µm")
    dialog = PixelSizeDialog(user.window, image)
    dialog.lengths[0].setValue(3)
    assert dialog.resized_image().spacing == pytest.approx((3, 3))


def test_views_zoom_together_and_stay_put_for_a_correction(user):
    user.show(core.Image(np.random.default_rng(0).random((20, 30, 30))))
    user.session.set_options(auto_start=False)
    canvas = user.segment.canvas
    before = np.array([view.scale_on_screen() for view in canvas.views])
    user.key("=")
    np.testing.assert_allclose([view.scale_on_screen() for view in canvas.views], 1.5 * before)
    user.drag([(10, 10), (20, 20)])
    place = canvas.crosshair
    user.key("S")
    user.drag([(12, 12), (15, 13), (18, 12)])
    assert canvas.crosshair == place
    stroke, across = user.session.seeds[-1], Plane(1, 14)
    assert section_in(stroke, across) is None
    np.testing.assert_allclose(crossings(stroke, across), [[10, 12.7]], atol=0.2)
