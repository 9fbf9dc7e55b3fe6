"""The Lessons menu: taking a lesson, leaving it, and saving one's own."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt

from core.errors import InputError
from core.formats.native.lesson import (
    SUFFIX,
    Lesson,
    is_course,
    open_course,
    open_lesson,
    save_lesson,
    shipped_lessons,
)
from gui.lessons.editor import LessonDialog
from gui.lessons.panel import LessonBar, LessonPanel
from gui.shell import dialogs
from gui.shell.shell import Shell
from gui.shell.workspace import Workspace

_KINDS = {"Lessons": [SUFFIX, ".json"]}
_PANEL = "Lesson"
_MENUS = {
    "segment": "Lessons/On contours",
    "learn": "Lessons/On learning",
    "train": "Lessons/On learning",
}


def install(window: Shell) -> "Lessons":
    return Lessons(window)


class Lessons(QObject):
    def __init__(self, window: Shell) -> None:
        super().__init__(window)
        self.current: Lesson | None = None
        self.course: list[Lesson] = []
        self.panels: dict[str, LessonPanel] = {}
        self.bars: dict[str, LessonBar] = {}
        self.dialog: LessonDialog | None = None
        self.shipped = shipped_lessons()
        self._window = window
        self._put_back: Callable[[], None] = lambda: None
        self._is_setting_up = False
        self._unsaved_words: tuple[str, str] | None = None
        for lesson in self.shipped.values():
            menu, title = _MENUS[lesson.workspace], lesson.title.replace("&", "&&")
            window.add_action(menu, title, partial(self.take, lesson), section=10)
        self._moves = [
            window.add_action("Lessons", text, partial(self._move, by), shortcut=keys, section=20)
            for text, by, keys in (
                ("Previous lesson", -1, "Alt+Left"),
                ("Next lesson", 1, "Alt+Right"),
            )
        ]
        self._moves.append(window.add_action("Lessons", "Leave the lesson", self.leave, section=20))
        window.add_action("Lessons", "Open a lesson file…", self._ask_open)
        window.add_action("Lessons", "Save as a lesson…", self._ask_words)
        window.openers.insert(0, self._open_if_lesson)
        window.opened.connect(self._note_opened)
        window.closing.connect(self.leave)
        window.presenting_changed.connect(self._show_state)
        self._show_state()

    def open(self, path: Path) -> None:
        """A lesson, or a folder of them."""
        self._window.jobs.latest(
            self,
            f"Opening {path.name}",
            lambda _: open_course(path) if path.is_dir() else [open_lesson(path)],
            lambda course: self.take(course[0], course),
        )

    def take(self, lesson: Lesson, course: list[Lesson] | None = None) -> None:
        window = self._window
        workspace = window.workspace(lesson.workspace)
        if not window.may_discard(workspace):
            return
        is_first = self.current is None or self.current.workspace != lesson.workspace
        put_back = _way_back(workspace) if is_first else self._put_back
        window.banner.hide()
        if not self._set_up(workspace, lesson):
            return
        if is_first:
            self.leave()
        shipped = [each for each in self.shipped.values() if each.workspace == lesson.workspace]
        self.course = course or (shipped if lesson in shipped else [lesson])
        self.current, self._put_back = lesson, put_back
        workspace.name = lesson.title
        workspace.set_practice(True)
        workspace.player.set_speed(lesson.speed)
        workspace.mark_saved()
        for widget in self._widgets_of(workspace):
            widget.show_lesson(lesson, self.course.index(lesson), len(self.course))
        workspace.use_panels("lesson", [_PANEL, "Plots", "Method", "Objects"])
        self._show_state()
        window.show_workspace(lesson.workspace)

    def leave(self) -> None:
        """The user's method, parameters, views, pace and panels come back. The picture stays."""
        if self.current is not None:
            self.current = None
            self._put_back()
            self._show_state()

    def _set_up(self, workspace: Workspace, lesson: Lesson) -> bool:
        self._is_setting_up = True
        try:
            workspace.restore(deepcopy(lesson.setup))
            return True
        except InputError as refusal:
            self._window.report(refusal)
        except (KeyError, TypeError):
            self._window.report(InputError("The lesson's setup has no picture or table."))
        finally:
            self._is_setting_up = False
        return False

    def _widgets_of(self, workspace: Workspace) -> tuple[LessonPanel, LessonBar]:
        key, method_panel = workspace.key, workspace.method_panel
        if key not in self.panels:
            panel = self.panels[key] = LessonPanel(self._move, self.leave, method_panel)
            workspace.add_panel(_PANEL, panel, "upper", icon="book-open-page-variant-outline")
            panel.text.document().contentsChanged.connect(workspace.docks.fit)
            panel.more.clicked.connect(lambda: workspace.show_panel("Method"))
            self.bars[key] = LessonBar(self._move, method_panel)
            workspace.middle.insertWidget(0, self.bars[key])
            workspace.replaced.connect(partial(self._note_replaced, key))
        return self.panels[key], self.bars[key]

    def _show_state(self) -> None:
        current = self.current
        for action in self._moves:
            action.setEnabled(current is not None)
        for key, bar in self.bars.items():
            is_here = current is not None and current.workspace == key
            bar.setVisible(is_here and self._window.is_presenting)
            self._window.workspaces[key].offer_panel(_PANEL, is_here)
        self._window.layout_changed.emit()

    def _move(self, offset: int) -> None:
        if self.current is not None:
            index = self.course.index(self.current) + offset
            if 0 <= index < len(self.course):
                self.take(self.course[index], self.course)

    def _note_replaced(self, key: str) -> None:
        """Before other work arrives, so that it finds the user's settings, or brings its own."""
        if self.current is not None and self.current.workspace == key and not self._is_setting_up:
            self.leave()

    def _note_opened(self) -> None:
        self._note_replaced(self._window.front.key)

    def _open_if_lesson(self, path: Path) -> bool:
        is_lesson = is_course(path) if path.is_dir() else path.suffix.lower() == SUFFIX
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
    settings, speed = workspace.keep_settings(), workspace.player.speed

    def put_back() -> None:
        unsaved = workspace.unsaved
        workspace.docks.presented = set()
        workspace.use_panels()
        workspace.set_practice(False)
        workspace.player.set_speed(speed)
        settings()
        if not unsaved:
            workspace.mark_saved()

    return put_back
