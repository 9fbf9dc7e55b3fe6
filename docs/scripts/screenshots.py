"""Make the manual's pictures and the start page's thumbnails.

xvfb-run -a -s "-screen 0 2800x1600x24" python -m docs.scripts.screenshots

With `--manual` it leaves the thumbnails as they are.
"""

import os
import sys
from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageOps
from PySide6.QtTest import QTest
from skimage import data

import core
from core.formats.native.lesson import shipped_lessons
from core.samples import SAMPLES, sample_path
from core.sessions.practice import practice_scan, practice_study
from gui.shell.start_page import THUMBNAIL, THUMBNAILS, thumbnail_of
from gui.widgets.figure import Figure
from tests.benchmarks.screen import user_at_a_window
from tests.gui.lessons import take_lesson
from tests.gui.user import User

FOLDER = Path(__file__).parents[1] / "images"
_COINS = [(14, 303, 74, 367), (96, 244, 144, 297), (152, 313, 220, 381), (230, 142, 291, 203)]
_THUMBNAIL = (2 * THUMBNAIL).toTuple()


def come_to_rest(user: User) -> None:
    user.settle()
    QTest.qWait(300)
    user.settle()
    user.wait_until(lambda: user.window.front.equations.ready)
    user.window.front.mark_saved()


def shoot(user: User, name: str) -> None:
    come_to_rest(user)
    shot = PIL.Image.fromqpixmap(user.window.grab()).convert("RGB")
    shot.save(FOLDER / f"{name}.webp", quality=86)


def run_lesson(user: User, name: str, share: float) -> None:
    """As far as this share of its steps."""
    player = take_lesson(user, name).player
    player.hurry()
    user.settle()
    if player.frame is not None:
        player.seek(round(share * player.frame.reached))
    player.set_speed(10)


def outline(user: User, box: tuple[float, ...], accept: bool = True) -> None:
    user.drag([box[:2], box[2:]])
    user.settle()
    if accept:
        user.command("Next object")
        user.settle()


def windows(user: User) -> None:
    user.window.resize(1366, 768)
    user.command("Dark")
    user.window.open_path(sample_path("coins.png"))
    come_to_rest(user)
    for box in _COINS:
        outline(user, box, box is not _COINS[-1])
    shoot(user, "segment")

    run_lesson(user, "segment/splitting", 0.33)
    shoot(user, "inspect")

    head = Path(nibabel.__file__).parent / "tests" / "data" / "example4d.nii.gz"
    user.show(core.open_image(head, time=0))
    user.segment.canvas.go_to(np.array([12, 50, 64]))
    outline(user, (32, 54, 68, 74))
    user.command("Surfaces in 3D")
    shoot(user, "volume")

    user.command("Light")
    user.window.show_workspace("learn").restore({"question": {"builtin": "moons"}})
    shoot(user, "learn")

    run_lesson(user, "learn/backpropagation", 0)
    user.window.front.player.seek(2)
    shoot(user, "lesson")

    user.command("Start page")
    shoot(user, "start")


def thumbnails(user: User) -> None:
    def save(picture: PIL.Image.Image, path: Path) -> None:
        PIL.ImageOps.fit(picture.convert("RGB"), _THUMBNAIL).save(path, quality=80)

    def both_panes() -> PIL.Image.Image:
        figure = Figure([pane.view.body for pane in user.window.front.panes])
        picture = PIL.Image.fromqimage(figure.image(2 * _THUMBNAIL[0]))
        return PIL.ImageOps.pad(picture, _THUMBNAIL, color="white")

    def cases() -> PIL.Image.Image:
        views = user.window.front.shown_views()
        figure = Figure(
            [view for name, view in views.items() if name not in ("Plots", "Equations")]
        )
        return PIL.Image.fromqimage(figure.image(2 * _THUMBNAIL[0]))

    def contour() -> PIL.Image.Image:
        """The image, as wide as a thumbnail, with its edge continued to both sides."""
        view = user.segment.canvas.active
        corners = view.to_screen(np.array([[0, 0], np.subtract(view.plane_shape, 1)]))
        shot = PIL.Image.fromqpixmap(view.grab()).convert("RGB")
        shot = shot.crop(tuple(corners.ravel() * view.devicePixelRatioF()))
        edge = np.median(np.array(shot)[:, [1, -2]], axis=(0, 1)).astype(int)
        return PIL.ImageOps.pad(shot, _THUMBNAIL, color=tuple(edge))

    def segment() -> PIL.Image.Image:
        """The arithmetic if a lesson shows it, and otherwise the contour."""
        views = user.segment.features["gui.segment.inspect"].explanations.values()
        shown = [view.pictures[0] for view in views if view.isVisible()]
        if not shown:
            return contour()
        picture = PIL.Image.fromqpixmap(shown[0].grab()).convert("RGB")
        return PIL.ImageOps.pad(picture, _THUMBNAIL, color="white")

    THUMBNAILS.mkdir(exist_ok=True)
    for path in map(sample_path, SAMPLES.values()):
        with PIL.Image.open(path) as sample:
            save(sample, thumbnail_of(path))
    scan = core.open_image(practice_scan()).pixels[54]
    save(
        PIL.Image.fromarray(np.uint8(np.interp(scan, (-160, 240), (0, 255)))),
        THUMBNAILS / "scan.webp",
    )
    tiles = [PIL.Image.open(path) for path in sorted((practice_study() / "images").iterdir())[:6]]
    save(
        PIL.Image.fromarray(np.block([[*map(np.array, tiles[n::2])] for n in (0, 1)])),
        THUMBNAILS / "study.webp",
    )
    user.command("Light")
    user.window.resize(1060, 600)
    user.window.show_workspace("learn")
    come_to_rest(user)
    save(both_panes(), THUMBNAILS / "learn.webp")
    bearings = user.segment.canvas.layers.pop(0)  # the title and the scale bar
    for path, lesson in shipped_lessons().items():
        draw, share = {"segment": (segment, 0.35), "learn": (both_panes, 1), "train": (cases, 1)}[
            lesson.workspace
        ]
        run_lesson(user, f"{lesson.workspace}/{path.stem}", share)
        come_to_rest(user)
        save(draw(), thumbnail_of(path))
    user.command("Leave the lesson")
    user.segment.canvas.layers.insert(0, bearings)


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
    os.environ.setdefault("QT_SCALE_FACTOR", "1.5")
    with user_at_a_window() as person:
        if "--manual" not in sys.argv:
            thumbnails(person)
        windows(person)
    failures()
