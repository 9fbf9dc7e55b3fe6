"""The watched case, with the person's outline and the segmenter's as it stands."""

from typing import TYPE_CHECKING

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from core.document.objects import colour_of
from gui.segment.drawing import draw_lines, draw_text
from gui.widgets.colours import BACKDROP

if TYPE_CHECKING:
    from core.segmentation.segmenter.evaluation import Preview

Align = Qt.AlignmentFlag


class CaseView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.preview: Preview | None = None
        self.caption = ""
        self._colours: dict[int, str] = {}
        self.setMinimumSize(240, 200)

    def show_preview(
        self, preview: "Preview | None", caption: str, colours: dict[int, str]
    ) -> None:
        self.preview, self.caption, self._colours = preview, caption, colours
        self.update()

    def inked(self) -> QRect:
        """Where the case is drawn."""
        box = self.rect()
        if self.preview is not None:
            size = QSizeF(*self.preview.size[::-1])
            box.setSize(size.scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio).toSize())
            box.moveCenter(self.rect().center())
        return box

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(BACKDROP))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            room = QRectF(self.inked()).adjusted(9, 6, -9, -6)
            if self.preview is None:
                painter.setPen(QColor("white"))
                painter.drawText(room, Align.AlignCenter | Qt.TextFlag.TextWordWrap, self.caption)
                return
            self._paint_case(painter, self.preview)
            draw_text(painter, room, Align.AlignLeft | Align.AlignTop, self.caption)
            key = "Dashed: the finished outline.  Solid: the segmenter's."
            draw_text(painter, room, Align.AlignLeft | Align.AlignBottom, key)

    def _paint_case(self, painter: QPainter, preview: "Preview") -> None:
        box = QRectF(self.inked())
        painter.drawImage(box, pg.makeQImage(pg.makeARGB(preview.picture)[0], transpose=False))
        corner, scale = np.array([box.left(), box.top()]), np.array([box.width(), box.height()])
        for outlines, is_truth in ((preview.truth, True), (preview.found, False)):
            for label, lines in outlines.items():
                placed = [corner + scale * line[:, ::-1] for line in lines]
                shade = "white" if is_truth else self._colours.get(label) or colour_of(label)
                draw_lines(painter, placed, shade, 1.2 if is_truth else 2.5, is_truth, not is_truth)
