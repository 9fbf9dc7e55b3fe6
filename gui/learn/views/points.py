"""A table's rows as points on a plot, and the mouse on them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QColor, QMouseEvent

from core.learning.columns import label
from core.learning.plots.plot_sample import PlotSample
from gui.learn.views.view import SYMBOLS, Key, class_look, line_pen
from gui.widgets import theme
from gui.widgets.colours import colour

_REACH = 8  # screen pixels
Place = tuple[float, float]


class Points(QObject):
    """Training rows are filled, and validation rows hollow."""

    def __init__(self, plot: pg.PlotWidget) -> None:
        super().__init__(plot)
        self.plot, self.item = plot, pg.ScatterPlotItem()
        self.sample: PlotSample | None = None
        self.places = np.empty((0, 2))
        # Each takes the table's row, or None where there is no point.
        self.clicked: Callable[[int | None, Place, bool], None] = lambda row, place, right: None
        self.dropped: Callable[[int, Place], None] | None = None
        self._ghost = pg.ScatterPlotItem(size=14, brush=None, pen=pg.mkPen(colour("grid"), width=2))
        self._down: Any = None
        self._held: int | None = None
        self._looks: dict[str, Any] = {}
        self._by_value = False
        for item in (self.item, self._ghost):
            item.setZValue(10)
            plot.addItem(item)
        theme.follow(plot, self._restyle)
        plot.viewport().installEventFilter(self)

    def show(self, sample: PlotSample, places: np.ndarray, by_value: bool = False) -> None:
        if sample is self.sample and np.array_equal(places, self.places, equal_nan=True):
            return
        if sample is not self.sample:
            self._by_value = by_value
            self._looks = _looks(sample, by_value, self.plot.devicePixelRatioF())
        self.sample, self.places = sample, places
        self.item.setData(pos=places, **self._looks)

    def _restyle(self) -> None:
        if self.sample is not None:
            self._looks = _looks(self.sample, self._by_value, self.plot.devicePixelRatioF())
            self.item.setData(pos=self.places, **self._looks)

    def legend(self) -> list[Key]:
        if self.sample is None:
            return []
        looks = [(*class_look(at), label(name)) for at, name in enumerate(self.sample.data.classes)]
        keys: list[Key] = [(SYMBOLS[symbol], shade, name) for symbol, shade, name in looks[:8]]
        if self.sample.is_validation.any():
            is_plain = not looks and not self._by_value
            keys += [("●", "training", "training")] * is_plain
            keys.append(("○", "validation" if is_plain else "grid", "validation"))
        return keys

    def on_screen(self, places: np.ndarray) -> np.ndarray:
        box = self.plot.getViewBox()
        box.updateMatrix()
        t = box.childGroup.sceneTransform()
        return np.asarray(places) * [t.m11(), t.m22()] + [t.dx(), t.dy()]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent) or self.sample is None:
            return False
        box, spot = self.plot.getViewBox(), event.position()
        place = box.mapSceneToView(spot).toTuple()
        is_dragged = self._down is not None and (spot - self._down).manhattanLength() > 5
        if event.type() == QEvent.Type.MouseButtonPress:
            self._down = spot if box.sceneBoundingRect().contains(spot) else None
            gaps = np.nan_to_num(
                np.hypot(*(self.on_screen(self.places) - spot.toTuple()).T), nan=99
            )
            self._held = int(self.sample.rows[gaps.argmin()]) if gaps.min() <= _REACH else None
        elif event.type() == QEvent.Type.MouseMove and is_dragged:
            if self._held is not None and self.dropped:
                self._ghost.setData(pos=[place])
        elif event.type() == QEvent.Type.MouseButtonRelease and self._down is not None:
            self._down = None
            self._ghost.clear()
            if not is_dragged:
                self.clicked(self._held, place, event.button() == Qt.MouseButton.RightButton)
            elif self._held is not None and self.dropped:
                self.dropped(self._held, place)
        return True


def _looks(sample: PlotSample, by_value: bool, ratio: float) -> dict[str, Any]:
    kinds = np.zeros(len(sample.rows), int)
    looks = [class_look(at) for at in range(len(sample.data.classes) or 1)]
    if sample.data.classes:
        kinds = sample.targets.astype(int)
    elif by_value:
        table = pg.colormap.get("viridis").getLookupTable(nPts=12)
        looks = [("o", QColor(*map(int, shade[:3]))) for shade in table]
        kinds = np.interp(sample.targets, [sample.targets.min(), sample.targets.max()], [0, 11])
        kinds = kinds.round().astype(int)
    # Points that share a pen and a brush are drawn from one picture.
    paper, rim = pg.mkBrush(theme.paper()), pg.mkPen(theme.paper(), width=0.8 * ratio)
    is_plain = not (sample.data.classes or by_value)
    brushes = [(pg.mkBrush(shade), paper) for _, shade in looks]
    pens = [
        (rim, line_pen(colour("validation") if is_plain else shade, 1.6 * ratio))
        for _, shade in looks
    ]
    pairs = list(zip(kinds.tolist(), sample.is_validation.tolist(), strict=True))
    size = 20 if len(pairs) <= 20 else 12 if len(pairs) <= 60 else 9 if len(pairs) <= 300 else 6
    return {
        "symbol": [looks[kind][0] for kind, _ in pairs],
        "brush": [brushes[kind][held] for kind, held in pairs],
        "pen": [pens[kind][held] for kind, held in pairs],
        "size": size * theme.line_scale**0.6,
    }
