"""Questions that a file leaves to the user."""

import numpy as np
import PIL.Image
import tifffile
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

import core


def test_guessed_axes_are_corrected(user, tmp_path):
    planes = np.random.default_rng(0).integers(0, 999, (3, 30, 40), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    user.window.open_path(tmp_path / "a.tif")
    user.settle()
    assert user.session.image.channel_count == 3

    def answer():
        if dialog := QApplication.activeModalWidget():
            user.choose(dialog.axes, "ZYX")
            user.press(dialog.open_button)

    timer = QTimer(interval=10, timeout=answer)
    timer.start()
    user.command("Series, time and axes…")
    user.settle()
    timer.stop()
    np.testing.assert_array_equal(user.session.image.pixels, planes)


def test_a_mask_that_fits_a_turned_picture_both_ways(user, answers, tmp_path):
    stored, exif = np.tri(30, 40, dtype=np.uint8), PIL.Image.Exif()
    exif[0x0112] = 3
    PIL.Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    PIL.Image.fromarray(stored).save(tmp_path / "mask.png")
    user.window.open_path(tmp_path / "a.png")
    user.settle()
    answers += [(tmp_path / "mask.png", "labels of this image"), "Stored"]
    user.key("Ctrl+O")
    user.settle()
    np.testing.assert_array_equal(user.session.document.labels, user.session.image.pixels)


def test_a_dropped_slicer_segmentation_becomes_objects_of_the_open_image(user, tmp_path):
    image, body = user.session.image, np.zeros(user.session.image.shape, bool)
    body[20:80, 20:80] = True
    spot = body & np.roll(body, (50, 50), (0, 1))
    core.save_labels(tmp_path / "a.seg.nrrd", {"body": body, "spot": spot}, like=image)
    user.window.open_path(tmp_path / "a.seg.nrrd")
    user.settle()
    assert user.session.image is image
    assert sorted(np.count_nonzero(layer) for layer in user.session.document.layers) == [100, 3600]
