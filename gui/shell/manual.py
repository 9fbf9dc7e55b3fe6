"""The manual, in a window of its own. It follows links only among its own pages."""

from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QTextBrowser, QVBoxLayout, QWidget

import resources
from gui.widgets.controls import icon_button, row_of, text_button

INDEX = "README.md"
_PICTURE_WIDTH = 800


def manual_folder() -> Path:
    """A wheel carries a copy of the checkout's."""
    installed = resources.FOLDER / "manual"
    return installed if installed.is_dir() else resources.FOLDER.parent / "docs"


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("ContourLab's manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text = QTextBrowser(openLinks=False)
        self.text.document().setDocumentMargin(18)
        self.text.anchorClicked.connect(self.follow)
        self.text.sourceChanged.connect(self._lay_out)
        index = QUrl.fromLocalFile(manual_folder() / INDEX)
        back = icon_button("arrow-left", "Back", self.text.backward)
        self.text.backwardAvailable.connect(back.setEnabled)
        contents = text_button("Contents", "The first page", lambda: self.follow(index))
        column = QVBoxLayout(self)
        column.addWidget(row_of(back, contents, None))
        column.addWidget(self.text)
        self.resize(_PICTURE_WIDTH + 90, 680)
        self.follow(index)

    def follow(self, link: QUrl) -> None:
        target = self.text.source().resolved(link)
        if not target.isLocalFile():
            QDesktopServices.openUrl(target)
        elif Path(target.toLocalFile()).is_file():
            self.text.setSource(target, QTextDocument.ResourceType.MarkdownResource)

    def _lay_out(self, source: QUrl) -> None:
        """Qt gives headings no anchors and no room, and shows pictures at their full size."""
        document = self.text.document()
        block, wanted = document.begin(), None
        while block.isValid():
            cursor, look = QTextCursor(block), block.blockFormat()
            look.setNonBreakableLines(False)  # or one long command makes the page scroll sideways
            if look.headingLevel():
                look.setTopMargin(18)
                words = "".join(c for c in block.text().lower() if c.isalnum() or c in " -")
                wanted = block if words.replace(" ", "-") == source.fragment() else wanted
            cursor.setBlockFormat(look)
            cursor.movePosition(cursor.MoveOperation.EndOfBlock, cursor.MoveMode.KeepAnchor)
            if cursor.hasSelection() and cursor.charFormat().isImageFormat():
                picture = cursor.charFormat().toImageFormat()
                picture.setWidth(_PICTURE_WIDTH)
                cursor.setCharFormat(picture)
            block = block.next()
        if wanted is not None:
            top = document.documentLayout().blockBoundingRect(wanted).top()
            self.text.verticalScrollBar().setValue(round(top))
