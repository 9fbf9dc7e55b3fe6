"""The views that train many times: cross-validation, and the sweep of one parameter."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QSpinBox

from core.learning.metrics import TITLES
from core.learning.problem import sample_rows
from core.learning.report import describe_validation
from core.learning.splits import FOLDS
from core.learning.validation import CrossValidation, sweep, validate
from gui.learn.session import Session
from gui.learn.views.view import View, name_axes
from gui.running.jobs import Work
from gui.widgets import theme
from gui.widgets.controls import narrow_combo, plain_label, row_of, text_button
from gui.widgets.tables import FrameView

_TRAINS, _JUDGES = theme.SERIES[:2]
_SWEPT = {"ridge": "Ridge λ", "learning_rate": "Learning rate η", "degree": "Degree"}


class TrialView(View):
    """Its result goes when the table, the method or the settings change."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.result: Any = None
        for signal in (self.session.method_changed, self.session.options_changed):
            signal.connect(self.show_task)

    def show_result(self) -> None:
        raise NotImplementedError

    def show_task(self) -> None:
        self.session.jobs.cancel(self)
        self.result = None
        self.show_result()

    def start(self, title: str, work: Work) -> None:
        def arrive(result: Any) -> None:
            self.result = result
            self.show_result()

        self.show_task()
        self.session.jobs.latest(self, title, work, arrive)


class FoldsView(TrialView):
    title = "Cross-validation"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.folds = QSpinBox(minimum=int(FOLDS.minimum), maximum=int(FOLDS.maximum), value=5)
        self.run = text_button("Run", "Train once for each fold", self._run)
        self.column.addWidget(row_of(plain_label("Folds"), self.folds, self.run, None))
        self.plot = self.add_plot("row", "fold")
        self.plot.invertY()
        self.picture = pg.ImageItem()
        self.plot.addItem(self.picture)
        self.scores, self.summary = FrameView(row_names=True), plain_label(wrap=True)
        self.column.addWidget(self.summary)
        self.column.addWidget(self.scores, 1)
        keys = [("■", _TRAINS, "trains"), ("■", _JUDGES, "judges")]
        self.set_caption("Test rows take no part.", keys)

    def show_result(self) -> None:
        result: CrossValidation | None = self.result
        self.picture.setVisible(result is not None)
        if result is None:
            self.summary.setText("Press Run. Each fold judges a model that has not seen it.")
            self.scores.show_table(None)
            return
        count, folds = len(result.scores), result.folds[sample_rows(len(result.folds), 600)]
        colours = np.array([QColor(colour).getRgb() for colour in (_TRAINS, _JUDGES)], np.uint8)
        bands = colours[(folds == np.arange(count)[:, None]).astype(int)].repeat(8, axis=0)
        bands[::8, :, 3] = 0
        self.picture.setImage(bands, autoLevels=False, levels=None)
        self.picture.setRect(QRectF(0, 0.5, len(result.folds), count))
        shown = range(1, count + 1, count // 12 + 1)
        self.plot.getAxis("left").setTicks([[(fold, str(fold)) for fold in shown]])
        self.plot.autoRange(padding=0)
        self.summary.setText(describe_validation(result))
        self.scores.show_table(result.scores.rename(lambda at: at + 1).rename(columns=TITLES))

    def _run(self) -> None:
        task, method = self.session.task, self.session.method
        settings, folds = self.session.state.chosen_settings, self.folds.value()

        def work(progress: Any) -> CrossValidation:
            problem = task.problem
            rows = np.union1d(problem.training, problem.validation)
            joined = replace(problem, training=rows, validation=rows[:0])
            count = folds
            if task.groups:  # with few images, each is a fold
                count = max(min(folds, joined.rows(rows)[task.groups].nunique()), 2)
            return validate(joined, method, settings, count, task.groups, progress)

        self.start("Cross-validating", work)


class SweepView(TrialView):
    title = "Sweep a parameter"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.parameter = narrow_combo("The parameter to vary")
        self.parameter.activated.connect(self.show_task)
        self.run = text_button("Run", "Train once for each value", self._run)
        self.use = text_button(
            "Use best", "Take the value with the least validation error", self._use
        )
        self.column.addWidget(row_of(self.parameter, self.run, self.use))
        self.plot = self.add_plot()
        self.curves = {
            part: self.plot.plot(pen=pg.mkPen(c, width=2), symbol=s, symbolBrush=c, symbolSize=7)
            for part, c, s in (("training", _TRAINS, "o"), ("validation", _JUDGES, "t1"))
        }
        self.best = pg.InfiniteLine(pen=pg.mkPen("#888", style=Qt.PenStyle.DashLine))
        self.plot.addItem(self.best, ignoreBounds=True)

    def show_result(self) -> None:
        declared, chosen = self.session.solver_class.parameters, self.parameter.currentData()
        self.parameter.clear()
        for name in (name for name in _SWEPT if any(each.name == name for each in declared)):
            self.parameter.addItem(_SWEPT[name], name)
        self.parameter.setCurrentIndex(max(self.parameter.findData(chosen), 0))
        best, is_log = self._best_value(), self.parameter.currentData() != "degree"
        self.use.setEnabled(best is not None)
        self.best.setVisible(best is not None)
        model = self.session.state.model
        is_classes = bool(model and model.classes)
        error = "share of rows wrong" if is_classes else "mean squared error"
        name_axes(self.plot, self.parameter.currentText(), error)
        for part, curve in self.curves.items():
            errors = None if best is None else self.result[part].dropna()
            curve.setData(
                *(() if errors is None else (errors.index, errors.clip(1e-12).to_numpy()))
            )
        self.plot.setLogMode(is_log and best is not None, not is_classes and best is not None)
        keys = [("●", _TRAINS, "training"), ("▲", _JUDGES, "validation")]
        if best is None:
            self.set_caption("Press Run." if self.result is None else "Every value diverged.", keys)
            return
        self.best.setValue(np.log10(best) if is_log else best)
        advice = "Both errors are high where it underfits; they part where it overfits."
        self.set_caption(f"The best is {best:g}. {advice}", keys)

    def _best_value(self) -> Any:
        if self.result is None or not self.result["validation"].count():
            return None
        return self.result["validation"].idxmin().item()

    def _extra_settings(self) -> dict[str, Any]:
        """The normal equations have no learning rate."""
        is_rate = self.parameter.currentData() == "learning_rate"
        return dict(self.session.solver_class.iterative) if is_rate else {}

    def _run(self) -> None:
        task, method, name = (
            self.session.task,
            self.session.method,
            self.parameter.currentData(),
        )
        settings = self.session.state.chosen_settings | self._extra_settings()
        if name == "degree":
            settings.pop("initial_weights", None)
        self.start("Sweeping", lambda p: sweep(task.problem, method, settings, name, progress=p))

    def _use(self) -> None:
        result = self.result
        self.session.retune(
            {self.parameter.currentData(): self._best_value(), **self._extra_settings()}
        )
        self.result = result
        self.show_result()
