"""What the views that train many times share, and the sweep of one parameter."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from core.learning.validation import sweep
from gui.learn.session import LearnSession
from gui.learn.views.view import View, line_pen, name_axes
from gui.running.jobs import Work
from gui.running.worker import RunFrame
from gui.widgets import theme
from gui.widgets.colours import colour
from gui.widgets.controls import narrow_combo, text_button

_SWEPT = {"ridge": "Ridge λ", "learning_rate": "Learning rate η", "degree": "Degree"}


class TrialView(View):
    """Its result goes when the table, the method or the settings change."""

    def __init__(self, session: LearnSession) -> None:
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


class SweepView(TrialView):
    title = "Sweep a parameter"

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.parameter = narrow_combo("The parameter to vary")
        self.parameter.activated.connect(
            lambda: self.keep_choice("swept", self.parameter.currentText())
        )
        self.run = text_button("Run", "Train once for each value", self._run)
        self.use = text_button(
            "Use best", "Take the value with the least validation error", self._use
        )
        self.add_controls(self.parameter, self.run, self.use)
        self.plot = self.add_plot()
        self.curves = {
            part: self.plot.plot(symbol=symbol, symbolBrush=colour(part), symbolPen=None)
            for part, symbol in (("training", "o"), ("validation", "t1"))
        }
        theme.follow(self, self._restyle)
        self.best = pg.InfiniteLine(pen=pg.mkPen(colour("grid"), style=Qt.PenStyle.DashLine))
        self.plot.addItem(self.best, ignoreBounds=True)

    def show_result(self) -> None:
        declared = self.session.solver_class.parameters
        self.parameter.clear()
        for name in (name for name in _SWEPT if any(each.name == name for each in declared)):
            self.parameter.addItem(_SWEPT[name], name)
        self.show_choice("swept", self.parameter)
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
        keys = [("●", "training", "training"), ("▲", "validation", "validation")]
        self.draw(None, None)
        if best is None:
            return
        self.best.setValue(np.log10(best) if is_log else best)
        advice = "Both errors are high where it underfits; they part where it overfits."
        self.set_caption(f"The best is {best:g}. {advice}", keys)

    def draw(self, answer: Any, frame: RunFrame | None) -> None:
        if self.result is None:
            self.say(f"Press Run to train once for each value of {self.parameter.currentText()}.")
        else:
            self.say("Every value diverged." * (self._best_value() is None))

    def _restyle(self) -> None:
        for part, curve in self.curves.items():
            curve.setPen(line_pen(colour(part), 2))
            curve.setSymbolSize(9 * theme.line_scale**0.6)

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
