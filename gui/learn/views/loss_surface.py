"""The loss surface over two weights."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF

from core.learning.plots.loss_surface import LossSurface, LossSurfaceProbe
from gui.learn.session import Session
from gui.learn.views.view import View, name_axes, set_lines
from gui.running.worker import Frame, Probe
from gui.widgets.controls import narrow_combo, row_of

_PATH, _MINIMUM = "#ff5a36", "#e0a800"


class LossSurfaceView(View):
    title = "Loss surface"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.surface: LossSurface | None = None
        self.across, self.up = narrow_combo("The weight across"), narrow_combo("The weight upwards")
        for menu in (self.across, self.up):
            menu.activated.connect(self.wants_probe)
        self.column.addWidget(row_of(self.across, self.up))
        self.plot = self.add_plot()
        self.plot.disableAutoRange()
        self.shading = pg.ImageItem(colorMap="viridis")
        self.rings = pg.PlotCurveItem(pen=pg.mkPen(255, 255, 255, 110))
        self.path = pg.PlotCurveItem()
        self.marks = pg.ScatterPlotItem(pen="w")
        for item in (self.shading, self.rings, self.path, self.marks):
            self.plot.addItem(item)
        self.plot.scene().sigMouseClicked.connect(self._set_start)

    def probe(self) -> Probe:
        first, second = self.across.currentIndex(), self.up.currentIndex()
        return LossSurfaceProbe((first, second) if first >= 0 else (0, 1))

    def draw(self, answer: LossSurface | None, frame: Frame) -> None:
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
            self.plot.setRange(QRectF(*grid.box), padding=-0.02)
            set_lines(self.rings, grid.lines)
        left, bottom, size, _ = grid.box
        path = answer.path.clip(min(left, bottom) - 20 * size, max(left, bottom) + 20 * size)
        self.path.setData(*path.T, pen=pg.mkPen(_PATH, width=2 if len(path) < 300 else 1))
        spots = [{"pos": path[0], "size": 7, "brush": _PATH}]
        keys = [("●", _PATH, "path")]
        if answer.minimum is not None:
            spots.append({"pos": answer.minimum, "size": 17, "brush": _MINIMUM, "symbol": "star"})
            keys.append(("★", _MINIMUM, "minimum"))
        self.marks.setData([*spots, {"pos": path[-1], "size": 11, "brush": _PATH}])
        span = f"J runs from {grid.lowest:.3g} (dark) to {grid.highest:.3g}."
        self.set_caption(f"{span} {answer.note} Click to set the start.", keys)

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
