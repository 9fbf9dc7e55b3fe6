"""How good the model is: its scores, confusion matrix and ROC; and predicted against actual."""

from typing import Any

import numpy as np
import pandas as pd
import pyqtgraph as pg
from PySide6.QtCore import Qt

from core.learning.columns import label
from core.learning.metrics import TITLES, Scores, score
from core.learning.plots.plot_sample import padded_range
from core.learning.plots.scores import PredictionProbe, scores
from core.learning.splits import TEST
from gui.learn.session import LearnSession
from gui.learn.views.points import Points
from gui.learn.views.view import View, line_pen, name_axes, set_lines
from gui.running.worker import Probe, RunFrame
from gui.widgets.colours import GREY, colour
from gui.widgets.controls import OneLine, text_button
from gui.widgets.tables import FrameView

_DIAGONAL = pg.mkPen(GREY, style=Qt.PenStyle.DashLine)


class ScoresView(View):
    title = "Scores"

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self._tested: tuple[bytes, Scores] | None = None  # the weights, and their test scores
        self.numbers, self.confusion = FrameView(row_names=True), FrameView(row_names=True)
        tip = "Do this once, at the end. Choices made after seeing them spoil the test."
        self.test = text_button("Score the test rows", tip, self._score_test_rows)
        self.heading = OneLine()
        self.add_controls(self.test)
        for widget in (self.numbers, self.heading, self.confusion):
            self.column.addWidget(widget)
        self.plot = self.add_plot("1 − specificity", "sensitivity")
        self.plot.plot([0, 1], [0, 1], pen=_DIAGONAL)
        self.roc = pg.PlotCurveItem()
        self.plot.addItem(self.roc)
        self.histogram = self.add_plot("residual: actual − predicted", "rows")
        self.bars = pg.BarGraphItem(x=[0], height=[0], width=1, pen=pg.mkPen(None))
        self.histogram.addItem(self.bars)

    def probe(self) -> Probe:
        return scores

    def show_task(self) -> None:
        self._tested = None

    def draw(self, answer: dict[str, Scores] | None, frame: RunFrame) -> None:
        model = frame.views.get("model")
        if answer is None or model is None:
            return
        self.say("")
        if self._tested and self._tested[0] == model.weights.tobytes():
            answer = answer | {"test": self._tested[1]}
        has_test_rows = bool((self.session.task.parts == TEST).any())
        self.test.setEnabled(has_test_rows and not frame.playing and "test" not in answer)
        table = pd.DataFrame({k: {"rows": v.count, **v.numbers} for k, v in answer.items()})
        self.numbers.show_whole(table.rename(index=TITLES))
        part, last = list(answer.items())[-1]
        for widget in (self.confusion, self.plot):
            widget.setVisible(last.confusion is not None)
        self.histogram.setVisible(last.residuals is not None)
        if last.residuals is not None:
            self.heading.setText(f"Residuals of the {part} rows")
            self._show_residuals(last.residuals, part)
            return
        names = [label(name)[:20] for name in model.classes]
        self.heading.setText(f"Confusion matrix and ROC of the {part} rows")
        counts = pd.DataFrame(
            last.confusion, [f"is {n}" for n in names], [f"called {n}" for n in names]
        )
        self.confusion.show_whole(counts)
        self.roc.setPen(line_pen(colour(part), 2.5))
        set_lines(self.roc, [curve.T for curve in last.curves])
        is_pair = len(names) == 2
        self.set_caption(f"Positive is {names[1]}." if is_pair else "Each class against the rest.")

    def _show_residuals(self, residuals: np.ndarray, part: str) -> None:
        residuals = np.nan_to_num(residuals).clip(-1e100, 1e100)
        reach, count = np.abs(residuals).max() or 1, min(int(len(residuals) ** 0.5) | 1, 29) + 2
        counts, edges = np.histogram(residuals, count, (-reach, reach))
        middles, width = (edges[1:] + edges[:-1]) / 2, 1.8 * reach / count
        self.bars.setOpts(x=middles, height=counts, width=width, brush=colour(part))
        self.set_caption("Good residuals are small, and centred on 0.")

    def _score_test_rows(self) -> None:
        model, task = self.session.state.model, self.session.task

        def arrive(result: Scores) -> None:
            if model is not None and task is self.session.task:
                self._tested = model.weights.tobytes(), result
                self.wants_probe.emit()

        if model is not None:
            self.session.jobs.start(
                "Scoring", lambda _: score(model, task.table[task.parts == TEST]), arrive
            )


class PredictionsView(View):
    title = "Predicted against actual"

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.plot = self.add_plot()
        self.plot.disableAutoRange()
        self.plot.addItem(pg.InfiniteLine((0, 0), 45, _DIAGONAL))
        self.points = Points(self.plot)
        self.points.clicked = lambda row, *_: None if row is None else session.show_row(row)

    def probe(self) -> Probe:
        return PredictionProbe()

    def draw(self, answer: Any, frame: RunFrame) -> None:
        if answer is None:
            return
        self.say("")
        (sample, predicted), target = answer, self.session.task.target
        classes, actual = sample.data.classes, sample.targets
        if classes:  # spread out, or each class would be one column of overlapping points
            actual = actual + np.linspace(-0.15, 0.15, len(actual))[sample.rows * 37 % len(actual)]
        low, high = padded_range(actual)
        self.plot.setRange(xRange=(low, high), yRange=(low, high), padding=0)
        limits = low - 3 * (high - low), high + 3 * (high - low)
        self.points.show(sample, np.column_stack([actual, predicted.clip(*limits)]))
        ticks = [list(enumerate(map(label, classes)))] if classes else None
        self.plot.getAxis("bottom").setTicks(ticks)
        self.plot.getAxis("left").setTicks(ticks if len(classes) > 2 else None)
        name_axes(self.plot, f"actual {target}", "output" if len(classes) == 2 else "predicted")
        self.set_caption("On the dashed line, the prediction is right.", self.points.legend())
