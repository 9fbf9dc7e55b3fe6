"""The dialog in which a lecturer writes a lesson."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import (
    QDialog,
    QGridLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from core.formats.native.lesson import MAX_CHARACTERS, as_markdown
from gui.widgets.controls import dialog_buttons, plain_label
from gui.widgets.markdown import MarkdownView

_HELP = (
    "What to watch, and what to try, in Markdown. Formulas go between dollar signs: $\\alpha^2$. "
    "Each parameter that you name gets a control under the text."
)
_NOTE = "The file holds the whole picture or table, with the settings and views as they are."


class LessonDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, text: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Save as a lesson")
        self.title = QLineEdit(title, maxLength=200, placeholderText="Title")
        self.text = QPlainTextEdit(text, placeholderText=_HELP)
        self.preview = MarkdownView()
        self.preview.setFixedWidth(280)
        buttons, self.save = dialog_buttons(self, "Save")
        layout = QGridLayout(self)
        layout.addWidget(self.title, 0, 0)
        layout.addWidget(self.text, 1, 0)
        layout.addWidget(self.preview, 0, 1, 2, 1)
        layout.addWidget(plain_label(_NOTE, wrap=True), 2, 0)
        layout.addWidget(buttons, 2, 1)
        self.resize(800, 460)
        self._soon = QTimer(self, singleShot=True, interval=200)
        self._soon.timeout.connect(self._show_preview)
        self.title.textChanged.connect(self._note_change)
        self.text.textChanged.connect(self._note_change)
        self._note_change()

    @property
    def paragraphs(self) -> tuple[str, ...]:
        return tuple(self.text.toPlainText().strip().split("\n\n"))

    def _note_change(self) -> None:
        fits = len(self.text.toPlainText()) < MAX_CHARACTERS
        self.save.setEnabled(bool(self.title.text().strip()) and fits)
        self.save.setText("Save" if fits else "The text is too long")
        self._soon.start()

    def _show_preview(self) -> None:
        text = self.text.toPlainText()[:MAX_CHARACTERS]
        self.preview.show_markdown(f"# {as_markdown(self.title.text())}\n\n{text}")
