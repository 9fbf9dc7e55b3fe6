"""Markdown with formulas between dollar signs. It loads no file or address, and follows no link."""

import math
import re
from concurrent.futures import Future
from typing import Any

from PySide6.QtCore import QPointF, QSize, Qt, QUrl
from PySide6.QtGui import QFont, QImage, QPainter, QTextCharFormat, QTextCursor, QTextDocument
from PySide6.QtWidgets import QFrame, QTextBrowser

from gui.widgets import theme
from gui.widgets.controls import native_keys
from gui.widgets.typesetting import Formula, typeset, when_set

# As Pandoc reads them: "$5 and $6" is no formula. Code and escaped signs are passed over.
_FORMULA = re.compile(
    r"\\.|`[^`]*`|\$\$(?P<display>.+?)\$\$|\$(?P<inline>[^\s$](?:[^$\n]*[^\s$\\])?)\$(?!\d)", re.S
)
_MARK = "\ue000"  # stands for a formula while Qt reads the rest
_MAX_FORMULAS = 200
_DIALECT = QTextDocument.MarkdownFeature
_AXIS = 0.27  # ems from the baseline to the middle of a line


class MarkdownView(QTextBrowser):
    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setProperty("role", "prose")
        self.document().setDocumentMargin(7)
        self.document().setIndentWidth(18)
        self.markdown = ""
        theme.follow(self, lambda: self.show_markdown(self.markdown))

    def show_markdown(self, markdown: str) -> None:
        self.markdown = markdown
        formulas: list[tuple[Future[Formula], bool]] = []

        def lift(match: re.Match[str]) -> str:
            if match.lastgroup is None or len(formulas) >= _MAX_FORMULAS:
                return match[0]
            is_inline = match.lastgroup == "inline"
            formulas.append((typeset(match[match.lastgroup].strip(), is_inline), is_inline))
            return _MARK if is_inline else f"\n\n{_MARK}\n\n"

        def show() -> None:
            if self.markdown == markdown:
                self._show(rest, [(each.result(), is_inline) for each, is_inline in formulas])

        rest = _FORMULA.sub(lift, native_keys(markdown).replace(_MARK, "")).replace("![", "[")
        when_set(self, [each for each, _ in formulas], show)

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        return QImage()

    def _show(self, markdown: str, formulas: list[tuple[Formula, bool]]) -> None:
        document = self.document()
        document.setMarkdown(markdown, _DIALECT.MarkdownDialectGitHub | _DIALECT.MarkdownNoHTML)
        block = document.begin()
        while block.isValid():
            cursor, look = QTextCursor(block), block.blockFormat()
            look.setLineHeight(1.3 * self.fontInfo().pixelSize() + 1, 3)  # 3: a minimum
            look.setTopMargin(0)
            look.setBottomMargin(2 if block.textList() else 7)
            cursor.setBlockFormat(look)
            if look.headingLevel():
                style = QTextCharFormat()
                style.setProperty(style.Property.FontSizeAdjustment, int(look.headingLevel() < 3))
                style.setFontWeight(QFont.Weight.DemiBold)
                cursor.movePosition(cursor.MoveOperation.EndOfBlock, cursor.MoveMode.KeepAnchor)
                cursor.mergeCharFormat(style)
            block = block.next()
        for formula, is_inline in formulas:
            if not (cursor := document.find(_MARK)).isNull():
                self._insert(cursor, formula, is_inline)

    def _insert(self, cursor: QTextCursor, formula: Formula, is_inline: bool) -> None:
        """Qt can only centre a picture on its line, so the formula is padded about its axis."""
        em, ratio = 1.15 * self.fontInfo().pixelSize(), self.devicePixelRatioF()
        em = min(em, max(self.viewport().width() - 30, 220) / max(formula.width, 1))
        half = min(max(formula.ascent - _AXIS, formula.descent + _AXIS), 20) * em
        size = QSize(math.ceil(formula.width * em), 2 * math.ceil(half))
        image = QImage(size * ratio, QImage.Format.Format_ARGB32)
        image.fill(Qt.GlobalColor.transparent)
        image.setDevicePixelRatio(ratio)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            formula.draw(painter, QPointF(0, size.height() / 2 + _AXIS * em), em, theme.ink())
        cursor.removeSelectedText()
        cursor.insertImage(image)
        cursor.movePosition(cursor.MoveOperation.PreviousCharacter, cursor.MoveMode.KeepAnchor)
        style = QTextCharFormat()
        style.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
        cursor.mergeCharFormat(style)
        if not is_inline:
            look = cursor.blockFormat()
            look.setAlignment(Qt.AlignmentFlag.AlignHCenter)
            cursor.setBlockFormat(look)
