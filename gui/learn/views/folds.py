"""Cross-validation as k blocks, each of which judges once."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QSpinBox

from core.learning.metrics import TITLES
from core.learning.splits import FOLDS, TEST
from core.learning.validation import CrossValidation, validate_task
from gui.learn.session import LearnSession
from gui.learn.views.diagram import Align, Diagram, tint, write
from gui.learn.views.trials import TrialView
from gui.widgets.controls import text_button
from gui.widgets.tables import FrameView


class FoldsView(TrialView):
    title = "Cross-validation"

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.folds = QSpinBox(
            minimum=int(FOLDS.minimum), maximum=int(FOLDS.maximum), suffix=" folds"
        )
        self.folds.setKeyboardTracking(False)
        self.folds.setAccessibleName("Folds")
        self.folds.valueChanged.connect(partial(self.keep_choice, "folds"))
        self.run = text_button("Run", "Train once for each fold", self._run)
        self.add_controls(self.folds, self.run)
        self.diagram, self.scores = Diagram(self._paint), FrameView(row_names=True)
        self.blocks: list[list[QRectF]] = []  # for each round, the box of each fold
        self.column.addWidget(self.diagram, 1)
        self.column.addWidget(self.scores)

    def show_result(self) -> None:
        result: CrossValidation | None = self.result
        with QSignalBlocker(self.folds):
            stored = self.choice("folds")[:4]
            self.folds.setValue(int(stored) if stored.isdecimal() else 5)
        text = "Each block judges a model that has not seen it."
        if result is not None:
            summary = result.scores.agg(["mean", "std"]).rename({"std": "SD"})
            self.scores.show_whole(
                summary.map(lambda value: float(f"{value:.3g}")).rename(columns=TITLES)
            )
            text = f"Rows with one {result.groups} stay in one block. " * bool(result.groups)
            text += result.warning or "The rows were shuffled first."
        self.scores.setVisible(result is not None)
        keys = [("■", "training", "trains"), ("■", "validation", "judges")]
        self.set_caption(text, keys, "Press Run." * (result is None))
        self.diagram.update()

    def _run(self) -> None:
        state = self.session.state
        asked = state.task, state.method, state.chosen_settings, self.folds.value()
        self.start("Cross-validating", partial(validate_task, *asked))

    def _paint(self, painter: QPainter, room: QRectF) -> None:
        result: CrossValidation | None = self.result
        em = self.diagram.em
        sizes = np.ones(self.folds.value()) if result is None else np.bincount(result.folds)
        count, tested = len(sizes), np.count_nonzero(self.session.task.parts == TEST)
        area = room.adjusted(4.2 * em, 3 * em, -(4.4 + 2.8 * bool(tested)) * em, -2.6 * em)
        pitch = min(area.height() / count, 3.6 * em)
        top = area.center().y() - pitch * count / 2
        edges = area.left() + area.width() * np.cumsum([0, *sizes]) / sizes.sum()
        gap, has_words = min(2.0, pitch / 8), pitch >= em
        scores = None if result is None else result.scores.iloc[:, 0]
        column = area.right() + 2.2 * em
        self.blocks = [
            [
                QRectF(
                    edges[fold], top + turn * pitch, edges[fold + 1] - edges[fold], pitch
                ).adjusted(gap, gap, -gap, -gap)
                for fold in range(count)
            ]
            for turn in range(count)
        ]
        for turn, blocks in enumerate(self.blocks):
            for fold, block in enumerate(blocks):
                _paint_block(
                    painter, block, *(("validation", 0.85) if fold == turn else ("training", 0.4))
                )
            middle = blocks[0].center().y()
            if has_words or turn in (0, count - 1):
                write(
                    painter,
                    QPointF(area.left() - 4, middle),
                    f"round {turn + 1}",
                    side=Align.AlignRight,
                    faint=True,
                )
            if has_words:
                write(
                    painter,
                    QPointF(column, middle),
                    "?" if scores is None else f"{scores[turn]:.3f}",
                    faint=scores is None,
                )
        for fold, block in enumerate(self.blocks[0]):
            if block.width() > 1.2 * em:
                name = f"block {fold + 1}" if block.width() > 3.2 * em else str(fold + 1)
                write(painter, QPointF(block.center().x(), top - 0.7 * em), name, faint=True)
            if result is not None and has_words and block.width() > 1.8 * em:
                rows = f"{sizes[fold]:,}" + " rows" * bool(block.width() > 3.8 * em)
                painter.setPen(Qt.GlobalColor.white)
                painter.drawText(self.blocks[fold][fold], Align.AlignCenter, rows)
        name = "score" if scores is None else TITLES.get(str(scores.name), str(scores.name))
        write(painter, QPointF(column, top - 0.7 * em), name, faint=True)
        bottom = top + count * pitch
        if scores is not None:
            write(
                painter,
                QPointF(column + 1.5 * em, bottom + em),
                f"mean {scores.mean():.3f}",
                side=Align.AlignRight,
            )
        if tested:
            block = QRectF(area.right() + 4.4 * em, top + gap, 2 * em, count * pitch - 2 * gap)
            _paint_block(painter, block, "test", 0.35)
            write(painter, QPointF(block.center().x(), top - 0.7 * em), "test", faint=True)
            painter.translate(block.center())
            painter.rotate(-90)
            painter.setPen(self.palette().text().color())
            words = f"{tested:,} rows take no part" if block.height() > 9 * em else f"{tested:,}"
            painter.drawText(
                QRectF(-block.height() / 2, -em, block.height(), 2 * em), Align.AlignCenter, words
            )


def _paint_block(painter: QPainter, block: QRectF, quantity: str, opacity: float) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(tint(quantity, opacity))
    if block.height() > 12:
        painter.drawRoundedRect(block, 4, 4)
    else:
        painter.fillRect(block, painter.brush())
