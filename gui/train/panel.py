"""The Segmenter panel in Segment: train on the study, and use what was learnt."""

from collections.abc import Sequence

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from gui.train.score_card import ScoreCard
from gui.widgets.controls import action_button, plain_label, primary_button, row_of

DURATIONS = {"30 s": 30.0, "1 min": 60.0, "2 min": 120.0, "5 min": 300.0, "20 min": 1200.0}


class SegmenterPanel(QWidget):
    def __init__(self, train: QAction, uses: Sequence[QAction]) -> None:
        super().__init__()
        self.note, self.card = plain_label(wrap=True), ScoreCard()
        self.misfit = plain_label(wrap=True)
        self.misfit.hide()
        self.duration = QComboBox()
        self.duration.setAccessibleName("How long to train for")
        for text, seconds in DURATIONS.items():
            self.duration.addItem(text, seconds)
        self.duration.setCurrentIndex(1)
        self.train_button = primary_button(train)
        self.buttons = [action_button(action, with_text=True) for action in uses]
        self.uses = row_of(*self.buttons, None)
        column = QVBoxLayout(self)
        column.setContentsMargins(7, 4, 7, 6)
        first = row_of(self.train_button, plain_label("for"), self.duration, None)
        for widget in (self.note, first, self.card, self.misfit, self.uses):
            column.addWidget(widget)
        column.addStretch()

    def show_misfit(self, text: str) -> None:
        self.misfit.setText(text)
        self.misfit.setVisible(bool(text))
