"""A histogram or scatter plot of the objects, with ranges to drag."""

import html
from collections.abc import Collection, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QObject, QSignalBlocker, Signal

from core.measurement.gates import Range
from gui.widgets import theme
from gui.widgets.colours import colour

_SIDES = ("bottom", "left")


class GatePlot(QObject):
    dragged = Signal(int, object)  # an axis, and its Range
    clicked = Signal(int)  # a label

    def __init__(self) -> None:
        super().__init__()
        self.widget = theme.make_plot("measurement", "objects")
        self.widget.setMouseEnabled(False, False)
        self._labels, self._places = np.zeros(0, int), list[np.ndarray]()
        self._is_log, self._edges = [False, False], np.zeros(1)
        self._bars, self._picked_bars = (pg.BarGraphItem(x=[], height=[], width=1) for _ in "ab")
        self.points, self._picked = pg.ScatterPlotItem(size=7, pen=None), pg.ScatterPlotItem(size=9)
        self._picked.setBrush(None)
        self.points.sigClicked.connect(lambda _, spots: self.clicked.emit(int(spots[0].data())))
        shade, self.bands = colour("trail"), []
        shade.setAlpha(36)
        for axis, way in enumerate(("vertical", "horizontal")):
            pens = {
                "pen": pg.mkPen(colour("trail"), width=3),
                "hoverPen": pg.mkPen(colour("trail"), width=6),
            }
            band = pg.LinearRegionItem(orientation=way, brush=shade, swapMode="block", **pens)
            band.sigRegionChanged.connect(lambda _, axis=axis: self._note_drag(axis))
            self.bands.append(band)
        items = (self._bars, self._picked_bars, *self.bands, self._picked, self.points)
        for z, item in enumerate(items):
            item.setZValue(z)
            self.widget.addItem(item)

    def show(
        self,
        labels: np.ndarray,
        columns: Sequence[tuple[str, np.ndarray]],
        colours: Sequence[str],
        log: bool,
    ) -> None:
        """One column makes a histogram, two a scatter plot. An empty colour is for no class."""
        self._is_log = [log and not (v <= 0).any() for _, v in columns] + [False]
        places = [self._placed(axis, values) for axis, (_, values) in enumerate(columns)]
        known = np.isfinite(places).all(axis=0) if places else np.zeros(len(labels), bool)
        self._labels, self._places = labels[known], [each[known] for each in places]
        shades, kinds = np.unique(np.array(colours, str)[known], return_inverse=True)
        brushes = [pg.mkBrush(shade or colour("")) for shade in shades.tolist()]
        titles = [*(title for title, _ in columns), "objects", "objects"]
        for axis, (side, band) in enumerate(zip(_SIDES, self.bands, strict=True)):
            self.widget.setLabel(side, html.escape(titles[axis] if columns else ""))
            band.setVisible(bool(axis < len(columns) and known.any()))
            ticks: list[tuple[float, str]] | None = None if known.any() else []
            if band.isVisible() and self._is_log[axis]:
                ticks = _log_ticks(*self._limits(axis))
            self.widget.getAxis(side).setTicks(None if ticks is None else [ticks, []])
            if band.isVisible():
                with QSignalBlocker(band):
                    band.setBounds(self._limits(axis))
                self.widget.setRange(**{f"{'xy'[axis]}Range": self._limits(axis)}, padding=0.02)
        self.points.clear()
        self._bars.setVisible(len(columns) == 1 and bool(known.any()))
        if len(columns) == 2:
            self.points.setData(*self._places, brush=[brushes[k] for k in kinds], data=self._labels)
        elif known.any():
            self._show_histogram(kinds, brushes)

    def show_ranges(self, ranges: Sequence[Range]) -> None:
        for axis, (band, ends) in enumerate(zip(self.bands, ranges, strict=False)):
            if band.isVisible():
                pairs = zip(ends, self._limits(axis), strict=True)
                places = [limit if end is None else self._placed(axis, end) for end, limit in pairs]
                with QSignalBlocker(band):
                    band.swapMode = "sort"  # or the old place of one end would block the other
                    band.setRegion(places)
                    band.swapMode = "block"

    def show_selection(self, selected: Collection[int]) -> None:
        is_picked, pen = np.isin(self._labels, list(selected)), pg.mkPen(theme.ink(), width=1.2)
        self._picked.clear()
        self._picked_bars.setVisible(self._bars.isVisible() and bool(is_picked.any()))
        if len(self._places) == 2:
            self._picked.setData(*(each[is_picked] for each in self._places), pen=pen)
        elif self._picked_bars.isVisible():
            counts = np.histogram(self._places[0][is_picked], self._edges)[0]
            used = np.flatnonzero(counts)
            sides = {"x0": self._edges[used], "x1": self._edges[used + 1], "x": None, "width": None}
            self._picked_bars.setOpts(**sides, height=counts[used], pen=pen, brush=pg.mkBrush(None))

    def _show_histogram(self, kinds: np.ndarray, brushes: list[object]) -> None:
        (values,), bins = self._places, int(np.clip(4 * len(kinds) ** 0.5, 12, 100))
        low, high = self._limits(0)
        self._edges = np.linspace(low + (high - low) / 40, high - (high - low) / 40, bins + 1)
        counts = np.array(
            [np.histogram(values[kinds == k], self._edges)[0] for k in range(len(brushes))]
        )
        kind, at = np.nonzero(counts)
        if (tallest := counts.sum(axis=0).max()) < 5:  # or it would count in fractions
            self.widget.getAxis("left").setTicks([[(n, str(n)) for n in range(tallest + 1)]])
        tops = counts.cumsum(axis=0)
        self._bars.setOpts(
            x=None,
            width=None,
            x0=self._edges[at],
            x1=self._edges[at + 1],
            y0=(tops - counts)[kind, at],
            height=counts[kind, at],
            brushes=[brushes[k] for k in kind],
            pen=pg.mkPen(None),
        )
        self.widget.setYRange(0, 1.05 * tops.max(), padding=0)

    def _placed(self, axis: int, values: np.ndarray | float) -> np.ndarray:
        return np.log10(np.maximum(values, 1e-300)) if self._is_log[axis] else np.asarray(values)

    def _limits(self, axis: int) -> tuple[float, float]:
        low, high = self._places[axis].min(), self._places[axis].max()
        margin = 0.05 * (high - low) or 0.5
        return low - margin, high + margin

    def _note_drag(self, axis: int) -> None:
        """An end that is dragged past all the objects is open, and so holds in other images."""
        (low, high), places = self.bands[axis].getRegion(), self._places[axis]
        ends = (None if low <= places.min() else low, None if high > places.max() else high)
        values = (end if end is None or not self._is_log[axis] else 10**end for end in ends)
        self.dragged.emit(axis, tuple(None if v is None else float(f"{v:.5g}") for v in values))


def _log_ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Round numbers between two logarithms, far enough apart to be read."""
    span, powers = high - low, 10.0 ** np.arange(np.floor(low), np.ceil(high) + 1)
    digits = (1,) if span > 2.5 else (1, 2, 5) if span > 1.2 else (1, 1.5, 2, 3, 5, 7)
    values = np.outer(powers, digits).ravel()[:: int(span // 7) + 1]
    if span < 0.45:
        values = np.array([float(f"{value:.3g}") for value in np.logspace(low, high, 5)[1:-1]])
    return [(float(np.log10(value)), f"{value:g}") for value in values]
