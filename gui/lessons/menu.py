"""The Lessons menu: taking a lesson, leaving it, and saving one's own."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt

from core.errors import InputError
from core.formats.native.lesson import SUFFIX, Lesson, open_lesson, save_lesson, shipped_lessons
from gui.lessons.panel import LessonDialog, LessonPanel
from gui.shell import dialogs
from gui.shell.shell import Shell
from gui.shell.workspace import AREAS, Workspace

_KINDS = {"Lessons": [SUFFIX, ".json"]}
_PANEL = "Lesson"
_PANEL_WIDTH = 290


def install(window: Shell) -> None:
    Lessons(window)


class Lessons(QObject):
    def __init__(self, window: Shell) -> None:
        super().__init__(window)
        self.current: Lesson | None = None
        self.panels: dict[str, LessonPanel] = {}
        self.dialog: LessonDialog | None = None
        self.shipped = shipped_lessons()
        self._window = window
        self._put_back: Callable[[], None] = lambda: None
        self._unsaved_words: tuple[str, str] | None = None
        for lesson in self.shipped.values():
            menu, title = f"Lessons/{lesson.workspace.title()}", lesson.title.replace("&", "&&")
            window.add_action(menu, title, partial(self.take, lesson), section=10)
        window.add_action("Lessons", "Open a lesson file…", self._ask_open)
        window.add_action("Lessons", "Save as a lesson…", self._ask_words)
        window.openers.append(self._open_if_lesson)
        window.opened.connect(self._note_opened)
        window.closing.connect(self.leave)

    def open(self, path: Path) -> None:
        title = f"Opening {path.name}"
        self._window.jobs.latest(self, title, lambda _: open_lesson(path), self.take)

    def take(self, lesson: Lesson) -> None:
        window = self._window
        workspace = window.workspace(lesson.workspace)
        if not window.may_discard(workspace):
            return
        is_first = self.current is None or self.current.workspace != lesson.workspace
        panel = self._panel_of(workspace)
        put_back = _way_back(workspace) if is_first else self._put_back
        window.banner.hide()
        try:
            workspace.restore(deepcopy(lesson.setup))
        except InputError as refusal:
            window.report(refusal)
            return
        except (KeyError, TypeError):
            window.report(InputError("The lesson's setup has no picture or table."))
            return
        if is_first:
            self.leave()
            _give_the_left_side_to_the_lesson(workspace)
        self.current, self._put_back = lesson, put_back
        workspace.name = lesson.title
        workspace.player.set_speed(lesson.speed)
        workspace.mark_saved()
        panel.show_lesson(lesson, bool(self._neighbour(-1)), bool(self._neighbour(1)))
        workspace.show_panel(_PANEL)
        window.show_workspace(lesson.workspace)

    def leave(self) -> None:
        """The pace and the panels go back to what they were. The picture stays."""
        if self.current is not None:
            self.current = None
            self._put_back()

    def _panel_of(self, workspace: Workspace) -> LessonPanel:
        if workspace.key not in self.panels:
            self.panels[workspace.key] = LessonPanel(self._move, self.leave)
            dock = workspace.add_panel(_PANEL, self.panels[workspace.key], "left", visible=False)
            dock.setFeatures(dock.features() & ~dock.DockWidgetFeature.DockWidgetClosable)
            dock.toggleViewAction().setVisible(False)
        return self.panels[workspace.key]

    def _neighbour(self, offset: int) -> Lesson | None:
        current = self.current
        if current is None or not offset:
            return current
        course = [each for each in self.shipped.values() if each.workspace == current.workspace]
        index = course.index(current) + offset if current in course else -1
        return course[index] if 0 <= index < len(course) else None

    def _move(self, offset: int) -> None:
        if lesson := self._neighbour(offset):
            self.take(lesson)

    def _note_opened(self) -> None:
        if self.current is not None and self.current.workspace == self._window.front.key:
            self.leave()

    def _open_if_lesson(self, path: Path) -> bool:
        is_lesson = path.suffix.lower() == SUFFIX
        if is_lesson:
            self.open(path)
        return is_lesson

    def _ask_open(self) -> None:
        if path := dialogs.ask_open_path(self._window, "Open a lesson", _KINDS):
            self.open(path)

    def _ask_words(self) -> None:
        words = ("", "")
        if self.current is not None and self.current.workspace == self._window.front.key:
            words = (self.current.title, "\n\n".join(self.current.text))
        dialog = self.dialog = LessonDialog(self._window, *(self._unsaved_words or words))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.accepted.connect(lambda: self._save(dialog.title.text().strip(), dialog.paragraphs))
        dialog.open()

    def _save(self, title: str, text: tuple[str, ...]) -> None:
        workspace = self._window.front
        self._unsaved_words = (title, "\n\n".join(text))
        name = "".join(letter if letter.isalnum() else "-" for letter in title.lower())
        path = dialogs.ask_save_path(workspace, "Save as a lesson", {"Lessons": [SUFFIX]}, name)
        if path is None:
            return
        if path.suffix.lower() != SUFFIX:
            path = path.with_name(path.name + SUFFIX)
        speed = workspace.player.speed if 0 < workspace.player.speed <= 1e6 else Lesson.speed
        lesson = Lesson(title, workspace.key, text, workspace.snapshot(), speed=speed)

        def done(_: Any) -> None:
            self._unsaved_words = None
            workspace.set_hint(f"Saved the lesson as {path.name}.")

        workspace.jobs.start(
            "Saving the lesson", lambda _: save_lesson(path, lesson), done, writes=True
        )


def _way_back(workspace: Workspace) -> Callable[[], None]:
    layout, speed = workspace.saveState(), workspace.player.speed

    def put_back() -> None:
        workspace.restoreState(layout)
        workspace.panels[_PANEL].hide()
        workspace.player.set_speed(speed)

    return put_back


def _give_the_left_side_to_the_lesson(workspace: Workspace) -> None:
    """The panels that were there become tabs behind it."""
    lesson = workspace.panels[_PANEL]
    lesson.show()
    for dock in workspace.panels.values():
        is_beside = workspace.dockWidgetArea(dock) == AREAS["left"] and not dock.isFloating()
        if dock is not lesson and is_beside and not dock.isHidden():
            workspace.removeDockWidget(dock)  # or it would stay among its present tabs
            workspace.tabifyDockWidget(lesson, dock)
            dock.show()
    workspace.resizeDocks([lesson], [_PANEL_WIDTH], Qt.Orientation.Horizontal)
