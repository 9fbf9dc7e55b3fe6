"""The smoothed Heaviside and Dirac functions, for the run's ε."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from core.contours.levelset.smoothed_step import SmoothedStep
from gui.running.player import Player
from gui.segment.inspect.explanation import Explanation
from gui.widgets import theme
from gui.widgets.colours import colour

_PROBE = "smoothed step"


class DiracView(Explanation):
    def __init__(self, player: Player) -> None:
        self._player = player
        self.shown: SmoothedStep | None = None
        self.plot = theme.make_plot("φ   (inside &lt; 0 &lt; outside)", "H and δ")
        self.sharp = self.plot.plot()
        self.heaviside, self.dirac = self.plot.plot(), self.plot.plot(fillLevel=0)
        self._marks = [self.plot.addLine(x=0) for _ in range(2)]
        self._names = [pg.TextItem(anchor=(0, 1)) for _ in range(4)]
        for name in self._names:
            self.plot.addItem(name, ignoreBounds=True)
        self.plot.setMouseEnabled(False, False)
        super().__init__(self.plot)
        player.watch(_PROBE, _smoothed_step)
        player.frame_changed.connect(self._follow)

    def refresh(self) -> None:
        if self.isHidden():
            return
        frame = self._player.frame
        step = self.shown = frame.views.get(_PROBE) if frame else None
        if step is None:
            self.show_nothing("H and δ appear once there is a seed.")
            return
        self._draw(step)
        self.explain(step.equations(), step.caption)

    def _follow(self) -> None:
        frame = self._player.frame
        if (frame and frame.views.get(_PROBE)) != self.shown and not self._player.loading:
            self.refresh()

    def _draw(self, step: SmoothedStep) -> None:
        # The axes stand still for the usual widths, so that a change of ε shows.
        reach, width = max(4, 1.3 * step.epsilon), 2.2 * theme.line_scale
        phi = np.union1d(np.linspace(-reach, reach, 301), np.linspace(-1, 1, 101) * step.epsilon)
        dirac, faint = step.dirac(phi), theme.ink(130)
        blue, red, fill = theme.legible(colour("outside").name()), *map(colour, ["gradient"] * 2)
        fill.setAlpha(45)
        dashed = pg.mkPen(faint, width=theme.line_scale, style=Qt.PenStyle.DashLine)
        self.sharp.setData([-reach, 0, 0, reach], [0, 0, 1, 1], pen=dashed)
        self.heaviside.setData(phi, step.heaviside(phi), pen=pg.mkPen(blue, width=width))
        self.dirac.setData(phi, dirac, pen=pg.mkPen(red, width=width), fillBrush=fill)
        top = max(1, dirac.max())
        self.plot.setRange(xRange=(-reach, reach), yRange=(0, 1.14 * top), padding=0.02)
        for mark, sign in zip(self._marks, (-1, 1), strict=True):
            mark.setPos(sign * step.epsilon)
            mark.setPen(pg.mkPen(faint, width=theme.line_scale, style=Qt.PenStyle.DotLine))
        flank = np.array([-0.45 * step.epsilon])
        names: list[tuple[str, Any, float, float, int]] = [
            ("−ε", theme.ink(), -step.epsilon, 1.03 * top, 1),
            ("ε", theme.ink(), step.epsilon, 1.03 * top, 0),
            ("H", blue, reach, 1, 1),
            ("δ", red, flank[0], step.dirac(flank)[0], 1),
        ]
        font = self.font()
        font.setPixelSize(round(15 * theme.line_scale**0.5))
        for item, (text, shade, x, y, side) in zip(self._names, names, strict=True):
            item.setText(text, shade)
            item.setFont(font)
            item.setAnchor((side, 1))
            item.setPos(x, y)


def _smoothed_step(run: Any) -> SmoothedStep | None:
    if not {"epsilon", "lambda1"} & set(run.settings) or "narrow_band" not in run.settings:
        return None
    automatic = run.solver.automatic(run.state, run.settings)
    return SmoothedStep.of({**run.settings, **automatic})
