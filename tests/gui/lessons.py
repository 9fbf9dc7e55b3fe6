"""Taking a lesson as a student would, but at full speed."""

from PySide6.QtWidgets import QCheckBox, QComboBox

import resources
from core.formats.native.lesson import shipped_lessons
from gui.running.worker import FLAT_OUT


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


def play(user):
    user.settle()
    user.key("Space")
    user.settle()
    frame = user.window.front.player.frame
    assert frame.finished, user.window.banner.message
    return frame


def set_parameter(user, name, value):
    """Through the form."""
    editor = user.window.front.method_panel.form.editor(name)
    if isinstance(editor, QCheckBox):
        editor.setChecked(value)
    elif isinstance(editor, QComboBox):
        editor.setCurrentText(value)
    else:
        user.type_into(editor, str(value))
    user.settle()
