"""Record the README's animation: the window trains on generated cases, and proposes the next.

xvfb-run -a -s "-screen 0 1920x1080x24" python -m docs.scripts.animation
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import PIL.Image

from core.segmentation.segmenter.generated import TABLE, generated_cases
from docs.scripts.screenshots import FOLDER, come_to_rest
from tests.benchmarks.screen import user_at_a_window
from tests.gui.user import User

_CASES, _FINISHED, _STEPS = 14, 8, 360


def write_study(folder: Path) -> None:
    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True)
    for number, (image, labels) in enumerate(generated_cases(_CASES, seed=1, size=160), 1):
        PIL.Image.fromarray(image.pixels).save(folder / "images" / f"case{number:02}.png")
        if number <= _FINISHED:
            PIL.Image.fromarray(labels).save(folder / "masks" / f"case{number:02}.png")
    names = {"background": 0, **{name: number for number, name in TABLE.names.items()}}
    (folder / "dataset.json").write_text(json.dumps({"labels": names}))


def record(user: User, study: Path) -> list[tuple[PIL.Image.Image, int]]:
    window, frames = user.window, []

    def hold(milliseconds: int) -> None:
        come_to_rest(user)
        frames.append((PIL.Image.fromqpixmap(window.grab()).convert("RGB"), milliseconds))

    window.resize(1180, 700)
    window.open_path(study)
    user.settle()
    user.segment.show_panel("Draft")
    hold(2000)
    train = window.workspace("train")
    train.session.retune({"steps": _STEPS, "gestures": False})
    feature = window.features["gui.train.feature"]
    feature.training.has_asked = True
    user.key("Ctrl+F")
    user.wait_until(lambda: train.player.frame is not None)
    feature.training.show()
    train.player.pause()
    for step in range(15, _STEPS + 1, 15):
        train.player.replay([], step)
        hold(2500 if step == _STEPS else 200)
    user.key("Ctrl+1")
    window.features["gui.project"].cases.go_to(f"images/case{_FINISHED + 1:02}.png")
    hold(1600)
    for keys, milliseconds in 2 * [("Ctrl+D", 1600)]:
        user.key(keys)
        hold(milliseconds)
    return frames


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, user_at_a_window() as user:
        write_study(Path(scratch, "Generated cases"))
        (first, *others), times = zip(*record(user, Path(scratch, "Generated cases")), strict=True)
    first.save(
        FOLDER / "segmenter.webp",
        save_all=True,
        append_images=others,
        duration=times,
        quality=70,
        loop=0,
    )
