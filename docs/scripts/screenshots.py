"""Make the manual's pictures: `xvfb-run -a python -m docs.scripts.screenshots`."""

import os
import tempfile
from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
import PIL.ImageDraw
from PySide6.QtTest import QTest
from skimage import data

import core
from tests.benchmarks.screen import user_at_a_window
from tests.gui.lessons import take_lesson
from tests.gui.user import User

FOLDER = Path(__file__).parents[1] / "images"
_COINS = [(14, 303, 74, 367), (96, 244, 144, 297), (152, 313, 220, 381), (230, 142, 291, 203)]


def shoot(user: User, name: str) -> None:
    user.settle()
    QTest.qWait(400)
    user.settle()
    with tempfile.TemporaryDirectory() as scratch:
        user.window.grab().save(f"{scratch}/shot.png")
        with PIL.Image.open(f"{scratch}/shot.png") as shot:
            shot.convert("RGB").save(FOLDER / f"{name}.webp", quality=88)
    user.window.front.mark_saved()


def outline(user: User, box: tuple[float, ...], accept: bool = True) -> None:
    user.drag([box[:2], box[2:]])
    user.settle()
    if accept:
        user.command("Accept")
        user.settle()


def windows(user: User) -> None:
    for box in _COINS:
        outline(user, box, box is not _COINS[-1])
    shoot(user, "segment")

    head = Path(nibabel.__file__).parent / "tests" / "data" / "example4d.nii.gz"
    user.show(core.open_image(head, time=0))
    user.segment.canvas.go_to(np.array([12, 50, 64]))
    outline(user, (32, 54, 68, 74))
    user.command("Surfaces in 3D")
    user.command("Measure")
    shoot(user, "volume")

    user.command("Reset layout")
    user.window.show_workspace("learn")
    shoot(user, "learn")

    player = take_lesson(user, "segment/splitting").player
    player.play()
    user.settle()
    player.seek(80)
    shoot(user, "inspect")


def failures() -> None:
    """Kinds of case that one gesture gets wrong, on scikit-image's CC0 and public-domain images."""
    cases = {
        "A branching vessel": (data.retina()[300:800, 300:800], "click", [[28, 150]]),
        "An object of several tones": (data.camera(), "box", [[55, 0], [511, 335]]),
        "A click on one part": (data.chelsea()[:, 60:360], "click", [[115, 112]]),
    }
    sheet = PIL.Image.new("RGB", (330 * len(cases), 350), "white")
    for at, (title, (pixels, kind, points)) in enumerate(cases.items()):
        is_colour = pixels.ndim == 3
        image = core.Image(pixels, channels=is_colour, rgb=is_colour)
        labels = core.segment(image, [{"kind": kind, "points": points}]).labels
        colours = np.broadcast_to(image.by_channel, (*image.shape, 3))
        tinted = np.where(labels[..., None], (colours + np.array([0, 160, 255])) // 2, colours)
        picture = PIL.Image.fromarray(tinted.astype(np.uint8))
        spots = np.array(points)[:, ::-1].ravel().tolist()
        pen = PIL.ImageDraw.Draw(picture)
        pen.circle(spots, 6, "yellow") if kind == "click" else pen.rectangle(
            spots, None, "yellow", 3
        )
        sheet.paste(picture.resize((320, 320)), (330 * at + 5, 0))
        PIL.ImageDraw.Draw(sheet).text((330 * at + 5, 326), title, "black", font_size=16)
    sheet.save(FOLDER / "failures.webp", quality=88)


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "xcb")
    with user_at_a_window() as person:
        windows(person)
    failures()
