"""What to expect of a segmenter, for each label, and what would help most."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QVBoxLayout, QWidget

from core.errors import counted
from gui.widgets.controls import OneLine, plain_label, plain_tip

if TYPE_CHECKING:
    from core.segmentation.segmenter.model import Segmenter


class ScoreCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.summary, self.verdict = plain_label(wrap=True), plain_label(wrap=True)
        self.rows: list[list[QLabel]] = []
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(2)
        self._grid.setHorizontalSpacing(12)
        self._grid.setColumnStretch(0, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.summary)
        column.addLayout(self._grid)
        column.addWidget(self.verdict)
        self.show_segmenter(None)

    def show_segmenter(self, segmenter: "Segmenter | None") -> None:
        self.setVisible(segmenter is not None)
        if segmenter is None:
            return
        table = segmenter.score_table()
        summary = f"Trained on {counted(len(segmenter.digests), 'case')}."
        if table:
            summary += " On new ones, expect:"
        self.summary.setText(summary)
        self.summary.setToolTip(plain_tip(segmenter.verdict()))
        self.verdict.setText(
            f"{'Its drafts need care.' * bool(segmenter.distrust)} {segmenter.advice}".strip()
        )
        self.verdict.setToolTip(self.summary.toolTip())
        self.verdict.setVisible(bool(self.verdict.text()))
        texts = [["", "Score", "Untrained" * any(row[2] is not None for row in table)]] * bool(
            table
        )
        texts += [[name, *("" if n is None else f"{n:.2f}" for n in both)] for name, *both in table]
        while len(self.rows) < len(texts):
            self._add_row()
        for row, cells in enumerate(self.rows):
            for column, cell in enumerate(cells):
                cell.setVisible(row < len(texts))
                cell.setText(texts[row][column] if row < len(texts) else "")

    def _add_row(self) -> None:
        cells = [OneLine(), plain_label(), plain_label()]
        for column, cell in enumerate(cells):
            cell.setProperty("role", "" if self.rows else "faint")
            if column:
                cell.setAlignment(Qt.AlignmentFlag.AlignRight)
            self._grid.addWidget(cell, len(self.rows), column)
        self.rows.append(cells)
