"""Taking a lesson as a student would, but at full speed."""

import resources
from core.formats.lesson import shipped_lessons
from gui.worker import FLAT_OUT


def take_lesson(user, name):
    """Choose a lesson such as "segment/balloon" from the menu. Returns its workspace, settled."""
    lesson = shipped_lessons()[resources.FOLDER / "lessons" / f"{name}.json"]
    user.command(lesson.title.replace("&", "&&"))
    workspace = user.window.front
    assert workspace.name == lesson.title, user.window.banner.message
    workspace.player.set_speed(FLAT_OUT)
    user.settle()
    assert not user.window.banner.message
    return workspace
