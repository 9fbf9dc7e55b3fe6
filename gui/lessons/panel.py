"""A lesson on the screen: its panel, and the bar that takes its controls while presenting."""

from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from core.formats.native.lesson import Lesson, as_markdown
from gui.lessons.controls import LessonControls
from gui.running.method_panel import MethodPanel
from gui.widgets import theme
from gui.widgets.controls import OneLine, icon_button, plain_label, row_of, text_button
from gui.widgets.markdown import MarkdownView

_MIN_EMS = 20
Move = Callable[[int], None]  # to the lesson that many places on in its course


class _LessonWidget(QWidget):
    def __init__(self, move: Move, controls: LessonControls) -> None:
        super().__init__()
        self.controls = controls
        self.previous = icon_button("chevron-left", "The lesson before this one", lambda: move(-1))
        self.next = icon_button("chevron-right", "The lesson after this one", lambda: move(1))
        self.again = text_button("Reset", "Set this lesson up afresh", lambda: move(0))
        self.place = plain_label()
        self.place.setProperty("role", "faint")

    def show_lesson(self, lesson: Lesson, index: int, count: int) -> None:
        self.controls.show_lesson(lesson)
        self.place.setText(f"{index + 1} / {count}")
        self.previous.setEnabled(index > 0)
        self.next.setEnabled(index + 1 < count)


class LessonPanel(_LessonWidget):
    def __init__(self, move: Move, leave: Callable[[], None], method_panel: MethodPanel) -> None:
        super().__init__(move, LessonControls(method_panel))
        self.text = MarkdownView()
        # Another width breaks the lines anew, and the panel is sized when its text changes.
        document = self.text.document()
        document.documentLayout().documentSizeChanged.connect(document.contentsChanged)
        self.leave = text_button("Leave", "Leave the lesson, and go back to your settings", leave)
        self.more = icon_button(
            "tune-variant", "All the parameters, and the other panels", lambda: None
        )
        self.controls.setContentsMargins(7, 0, 7, 0)
        buttons = self._buttons = row_of(
            self.previous, self.place, self.next, None, self.more, self.again, self.leave
        )
        buttons.layout().setSpacing(3)  # type: ignore[union-attr]
        buttons.setContentsMargins(4, 0, 7, 0)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 5)
        layout.addWidget(self.text, 1)
        layout.addWidget(self.controls)
        layout.addWidget(buttons)
        self._title = self._words = ""
        theme.follow(self, self._dress)

    def show_lesson(self, lesson: Lesson, index: int, count: int) -> None:
        super().show_lesson(lesson, index, count)
        self._title, self._words = f"# {as_markdown(lesson.title)}\n\n", lesson.markdown
        self._dress()

    def sizeHint(self) -> QSize:
        below = self.controls.sizeHint().height() + 50 if self._is_whole else theme.text_pixels
        return QSize(260, int(self.text.document().size().height()) + below)

    @property
    def _is_whole(self) -> bool:
        """While presenting, the bar has all but the text."""
        return theme.line_scale == 1

    def _dress(self) -> None:
        self.setMinimumWidth(_MIN_EMS * theme.text_pixels)
        for widget in (self.controls, self._buttons):
            widget.setVisible(self._is_whole)
        self.text.show_markdown(self._title * self._is_whole + self._words)


class LessonBar(_LessonWidget):
    def __init__(self, move: Move, method_panel: MethodPanel) -> None:
        super().__init__(move, LessonControls(method_panel, in_a_row=True))
        self.title = OneLine()
        self.title.setProperty("role", "heading")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 1, 4, 1)
        layout.addWidget(self.title, 1)
        for widget in (self.controls, self.again, self.previous, self.place, self.next):
            layout.addWidget(widget)

    def show_lesson(self, lesson: Lesson, index: int, count: int) -> None:
        super().show_lesson(lesson, index, count)
        self.title.setText(lesson.title)
