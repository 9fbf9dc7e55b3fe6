"""A segmenter's scores beside plain auto's, and what they entitle it to."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from core.errors import counted
from gui.widgets.controls import plain_label

if TYPE_CHECKING:
    from core.segmentation.segmenter.model import Segmenter

_ROWS = 4


class ScoreCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.summary, self.verdict = plain_label(wrap=True), plain_label(wrap=True)
        headings = [plain_label(text) for text in ("", "Segmenter", "Plain auto")]
        self.rows = [headings, *([plain_label() for _ in headings] for _ in range(_ROWS))]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(3)
        grid.addWidget(self.summary, 0, 0, 1, 3)
        for row, cells in enumerate(self.rows, 1):
            for column, cell in enumerate(cells):
                cell.setProperty("role", "faint" if row == 1 else "")
                side = Qt.AlignmentFlag.AlignRight if column else Qt.AlignmentFlag.AlignLeft
                grid.addWidget(cell, row, column, side)
        grid.addWidget(self.verdict, _ROWS + 2, 0, 1, 3)
        self.show_segmenter(None)

    def show_segmenter(self, segmenter: "Segmenter | None") -> None:
        self.setVisible(segmenter is not None)
        if segmenter is None:
            return
        table = segmenter.score_table()
        summary = f"Trained on {counted(len(segmenter.digests), 'case')}."
        if table:
            summary += f" Scored on {len(segmenter.scores)} that it had not yet seen:"
        self.summary.setText(summary)
        self.verdict.setText(segmenter.verdict())
        for row, cells in enumerate(self.rows):
            for cell in cells:
                cell.setVisible(bool(table) and row <= len(table))
        for cells, (gesture, *scores) in zip(self.rows[1:], table, strict=False):
            texts = [gesture, *("–" if each is None else f"{each:.3f}" for each in scores)]
            for cell, text in zip(cells, texts, strict=True):
                cell.setText(text)
