"""The panel that shows a lesson, and the dialog in which a lecturer writes one."""

import html
from collections.abc import Callable

from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QFrame,
    QLineEdit,
    QPlainTextEdit,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from core.formats.native.lesson import MAX_CHARACTERS, Lesson
from gui.widgets.controls import plain_label, row_of, text_button

_LEADS = ("Watch", "Try")


class LessonPanel(QWidget):
    def __init__(self, move: Callable[[int], None], leave: Callable[[], None]) -> None:
        super().__init__()
        self.text = QTextBrowser()
        self.text.setFrameShape(QFrame.Shape.NoFrame)
        self.text.document().setDocumentMargin(8)
        self.previous = text_button("Previous", "The lesson before this one", lambda: move(-1))
        self.again = text_button("Reset", "Set this lesson up afresh", lambda: move(0))
        self.next = text_button("Next", "The lesson after this one", lambda: move(1))
        self.leave = text_button("Close", "Leave the lesson", leave)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.addWidget(self.text)
        layout.addWidget(row_of(self.previous, self.next, None, self.again, self.leave))

    def show_lesson(self, lesson: Lesson, has_previous: bool, has_next: bool) -> None:
        paragraphs = "".join(map(_paragraph, lesson.text))
        self.text.setHtml(f"<h3>{html.escape(lesson.title)}</h3>{paragraphs}")
        self.previous.setEnabled(has_previous)
        self.next.setEnabled(has_next)


def _paragraph(text: str) -> str:
    escaped = html.escape(text).replace("\n", "<br>")
    lead, space, rest = escaped.partition(" ")
    marked = f"<b>{lead}</b>{space}{rest}" if lead.rstrip(":.") in _LEADS else escaped
    return f'<p style="margin: 6px 0">{marked}</p>'


class LessonDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, text: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Save as a lesson")
        self.title = QLineEdit(title, maxLength=200)
        self.text = QPlainTextEdit(text)
        self.text.setPlaceholderText(
            "What to watch, and what to try. A blank line parts paragraphs."
        )
        choices = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(choices.Save | choices.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.save = buttons.button(choices.Save)
        note = "The file holds the whole picture or table, with the settings and views as they are."
        layout = QFormLayout(self)
        layout.addRow("Title", self.title)
        layout.addRow("Text", self.text)
        layout.addRow(plain_label(note, wrap=True))
        layout.addRow(buttons)
        self.resize(520, 380)
        self.title.textChanged.connect(self._enable)
        self.text.textChanged.connect(self._enable)
        self._enable()

    @property
    def paragraphs(self) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, self.text.toPlainText().split("\n\n"))))

    def _enable(self) -> None:
        fits = len(self.text.toPlainText()) < MAX_CHARACTERS
        self.save.setEnabled(bool(self.title.text().strip()) and fits)
        self.save.setText("Save" if fits else "The text is too long")
