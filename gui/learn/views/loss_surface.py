"""The loss surface over two weights. Beside the view of its slope, the mouse turns u on it."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QMouseEvent

from core.learning.notation import number
from core.learning.plots.directional_slope import DirectionalSlope, degrees_towards
from core.learning.plots.loss_surface import LossSurface
from gui.learn.session import LearnSession
from gui.learn.views.arrow import Arrow
from gui.learn.views.diagram import tint
from gui.learn.views.surface_view import SurfaceView
from gui.learn.views.view import line_pen, name_axes, set_lines
from gui.running.worker import RunFrame
from gui.widgets import theme
from gui.widgets.colours import HALO, colour
from gui.widgets.controls import narrow_combo


class LossSurfaceView(SurfaceView):
    title = "Loss surface"

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.found: DirectionalSlope | None = None  # while u is shown
        self.across, self.up = narrow_combo("The weight across"), narrow_combo("The weight upwards")
        for menu in (self.across, self.up):
            menu.activated.connect(self._choose_weights)
        self.add_controls(self.across, self.up)
        self.plot = self.add_plot()
        self.plot.disableAutoRange()
        self.plot.setAspectLocked()  # or a step would not cross the rings at a right angle
        # Or the axis's width and the range would chase each other, under the pointer.
        self.plot.getAxis("left").setStyle(autoReduceTextSpace=False)
        self.shading = pg.ImageItem()
        self.rings = pg.PlotCurveItem()
        self.path = pg.PlotCurveItem()
        self.marks = pg.ScatterPlotItem(pen=pg.mkPen(HALO))
        theme.follow(self, self._restyle)
        for item in (self.shading, self.rings, self.path, self.marks):
            self.plot.addItem(item)
        self.uphill = Arrow(self.plot, "∇J", "gradient")
        self.direction = Arrow(self.plot, "u", "data")
        self.marks.setZValue(1)
        self.plot.scene().sigMouseClicked.connect(self._set_start)
        self.plot.viewport().installEventFilter(self)

    def _choose_weights(self) -> None:
        self.session.choose_surface((self.across.currentIndex(), self.up.currentIndex()))

    def _restyle(self) -> None:
        low, high = np.array([tint("weight", share).getRgb() for share in (0.5, 0.02)])
        self.shading.setLookupTable(np.linspace(low, high, 256).astype(np.uint8))
        self.rings.setPen(theme.ink(90))

    def draw(self, answer: LossSurface | None, frame: RunFrame) -> None:
        self.say("" if answer else "This view needs two weights.")
        earlier, self.surface = self.surface, answer
        if answer is None:
            return
        for menu, index in zip((self.across, self.up), answer.chosen, strict=True):
            if earlier is None or earlier.names != answer.names:
                menu.clear()
                menu.addItems(answer.names)
            if not menu.view().isVisible():
                menu.setCurrentIndex(index)
        name_axes(self.plot, *(answer.names[index] for index in answer.chosen))
        grid = answer.grid
        if earlier is None or grid is not earlier.grid:
            self.shading.setImage(grid.shades, levels=(0, 1))
            self.shading.setRect(QRectF(*grid.box))
            set_lines(self.rings, grid.lines)
        left, bottom, size, _ = grid.focus
        path = answer.path.clip(min(left, bottom) - 20 * size, max(left, bottom) + 20 * size)
        trail = colour("trail")
        self.path.setData(*path.T, pen=line_pen(trail, 2.5 if len(path) < 100 else 1.2))
        stops = path[: 1 if len(path) > 60 else None]
        spots = [{"pos": place, "size": 7, "brush": trail} for place in stops]
        if answer.minimum is not None:
            spots.append(
                {"pos": answer.minimum, "size": 22, "brush": colour("total"), "symbol": "star"}
            )
        spots.append({"pos": path[-1], "size": 13, "brush": colour("picked")})
        self.marks.setData(
            [spot | {"size": spot["size"] * theme.line_scale**0.6} for spot in spots]
        )
        self.show_direction()

    def show_direction(self) -> None:
        surface = self.surface
        if surface is None:
            return
        found = self.found = self.find_slope() if self.is_beside("slope") else None
        room = 0.14 * bool(found)  # for the arrows, where the path starts near an edge
        self.plot.setRange(QRectF(*surface.grid.focus), padding=room)
        self.uphill.hide()
        self.direction.hide()
        if found is not None:
            self.direction.show(found.place, 0.7 * found.reach * found.direction)
            if found.steepest:
                self.uphill.show(found.place, found.reach * found.gradient / found.steepest)
        keys = [("●", "trail", "path")]
        keys += [("★", "total", "minimum")] * (surface.minimum is not None)
        span = f"J falls to {number(surface.grid.lowest, 3)} in the deepest blue."
        hint = "Drag to turn u." if found else "Click to start there."
        self.set_caption(f"{span} {surface.note}", keys, hint)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if self.found is None or not isinstance(event, QMouseEvent):
            return False
        if event.buttons() & Qt.MouseButton.LeftButton:
            spot = self.plot.getViewBox().mapSceneToView(event.position()).toTuple()
            self.turn_to(degrees_towards(self.found.place, spot))
        return True

    def _set_start(self, event: Any) -> None:
        if self.surface is None or self.session.player.loading:
            return
        place = self.plot.getViewBox().mapSceneToView(event.scenePos()).toTuple()
        start = list(self.surface.start)
        for index, value in zip(self.surface.chosen, place, strict=True):
            start[index] = float(f"{value:.3g}")
        self.session.retune(
            {"initial_weights": tuple(start), **self.session.solver_class.iterative}
        )
