"""Record the README's animation: the window trains on generated cases, and proposes the next.

xvfb-run -a -s "-screen 0 1920x1080x24" python -m docs.scripts.animation
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import PIL.Image

from core.sessions.practice import practice_study
from docs.scripts.screenshots import FOLDER, come_to_rest
from tests.benchmarks.screen import user_at_a_window
from tests.gui.user import User

_CASES, _FINISHED, _STEPS = 14, 8, 360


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
        practice_study(Path(scratch, "Generated cases"), _CASES, _FINISHED)
        (first, *others), times = zip(*record(user, Path(scratch, "Generated cases")), strict=True)
    first.save(
        FOLDER / "segmenter.webp",
        save_all=True,
        append_images=others,
        duration=times,
        quality=70,
        loop=0,
    )
