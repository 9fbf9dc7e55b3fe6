"""The loss surface cut along a direction u, with its slope there."""

import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QSpinBox

from core.learning.plots.directional_slope import DirectionalSlope, equations
from core.learning.plots.loss_surface import LossSurface
from gui.learn.session import LearnSession
from gui.learn.views.surface_view import SurfaceView
from gui.learn.views.view import WITH_GRADIENT, line_pen
from gui.running.worker import RunFrame
from gui.widgets import theme
from gui.widgets.colours import HALO, colour
from gui.widgets.equation import EquationView


class SlopeView(SurfaceView):
    title, methods = "Slope along a direction", WITH_GRADIENT

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.found: DirectionalSlope | None = None
        self.angle = QSpinBox(maximum=359, singleStep=5, prefix="u at ", suffix="°")
        self.angle.setWrapping(True)
        self.angle.setKeyboardTracking(False)
        self.angle.setAccessibleName("Direction")
        self.angle.setToolTip("Anticlockwise from the loss surface's axis across")
        self.angle.valueChanged.connect(self.turn_to)
        self.add_controls(self.angle)
        self.equations = EquationView()
        self.column.addWidget(self.equations)
        self.plot = self.add_plot("distance along u", "loss J")
        self.plot.disableAutoRange()
        self.cut, self.tangent = self.plot.plot(), self.plot.plot()
        self.ball = pg.ScatterPlotItem(brush=colour("picked"), pen=pg.mkPen(HALO))
        self.plot.addItem(self.ball)
        theme.follow(self, self._restyle)

    def _restyle(self) -> None:
        self.cut.setPen(line_pen(theme.ink(200), 2.5))
        self.tangent.setPen(line_pen(colour("data"), 3))
        self.ball.setSize(13 * theme.line_scale**0.6)

    def draw(self, answer: LossSurface | None, frame: RunFrame) -> None:
        self.surface = answer
        self.show_direction()

    def show_direction(self) -> None:
        with QSignalBlocker(self.angle):
            if self.angle.value() != self.degrees:  # or a frame would wipe what is being typed
                self.angle.setValue(self.degrees)
        found = self.found = self.find_slope()
        self.say("" if found else "This view needs two weights, and a loss that has a gradient.")
        if found is None:
            return
        self.equations.show_equations(equations(found))
        self.cut.setData(found.cut)
        self.tangent.setData(found.tangent)
        self.ball.setData(pos=[found.tangent.mean(axis=0)])
        self.plot.setRange(xRange=(-found.reach, found.reach), yRange=found.span, padding=0.04)
        keys = [("—", "total", "the surface, cut along u"), ("—", "data", "its slope")]
        hint = "See u in Loss surface." * (not self.is_beside("terrain"))
        self.set_caption("", keys, hint)
