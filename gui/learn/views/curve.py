"""Descent on a curve of one variable."""

from typing import Any

import numpy as np
import pyqtgraph as pg

from core.learning.task import Task
from gui.learn.session import LearnSession
from gui.learn.views.view import View, line_pen
from gui.running.worker import RunFrame
from gui.widgets import theme
from gui.widgets.colours import HALO, colour

_XS = np.linspace(-6.5, 6.5, 300)


class CurveView(View):
    title = "Curve"

    @staticmethod
    def suits(task: Task) -> bool:
        return task.is_curve

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.plot = self.add_plot("x", "f(x)")
        self.curve, trail = self.plot.plot(), colour("trail")
        self.path = pg.PlotDataItem(symbol="o", symbolBrush=trail, symbolPen=HALO)
        self.tangent = pg.PlotDataItem()
        self.ball = pg.ScatterPlotItem(brush=trail, pen=pg.mkPen(HALO))
        theme.follow(self, self._restyle)
        for item in (self.path, self.tangent, self.ball):
            self.plot.addItem(item, ignoreBounds=True)
        self.plot.scene().sigMouseClicked.connect(self._set_start)
        keys = [("●", "trail", "steps"), ("—", "gradient", "slope")]
        self.set_caption("", keys, "Click to start there.")

    def _restyle(self) -> None:
        self.curve.setPen(line_pen(theme.ink(200), 2.5))
        self.path.setPen(line_pen(colour("trail"), 1.5))
        self.tangent.setPen(line_pen(colour("gradient"), 3))
        self.path.setSymbolSize(9 * theme.line_scale**0.6)
        self.ball.setSize(17 * theme.line_scale**0.6)

    def draw(self, answer: Any, frame: RunFrame) -> None:
        curve = getattr(frame.solver, "curve", None)
        if curve is None:
            return
        self.say("")
        self.curve.setData(_XS, curve.height(_XS))
        xs = frame.history["x"][frame.history.steps <= frame.step].clip(-50, 50)
        self.path.setData(xs[-200:], curve.height(xs[-200:]))
        x, reach = xs[-1], np.array([-0.8, 0.8])
        self.ball.setData([x], [curve.height(x)])
        self.tangent.setData(x + reach, curve.height(x) + curve.slope(x) * reach)

    def _set_start(self, event: Any) -> None:
        x = self.plot.getViewBox().mapSceneToView(event.scenePos()).x()
        self.session.retune({"start": round(x, 2)})
