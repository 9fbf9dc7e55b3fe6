"""Live charts of a run's history, one for each group of series."""

import html
from collections.abc import Iterator, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QBrush, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget

from core.solving.history import History
from core.solving.solver import Series
from gui.running.player import Player
from gui.running.worker import RunFrame
from gui.widgets import theme
from gui.widgets.colours import GREY, QUANTITIES, colour, colours_of, legend_key
from gui.widgets.controls import faint_label

_LINES_PER_CHART = 7
_USUAL_CHARTS = 3
_MAX_MARKS = 40
_MAX_SMOOTH_POINTS = 300


class Chart(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self.heading = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.plot = theme.make_plot()
        self.plot.setMouseEnabled(False, False)
        self.plot.getAxis("left").setStyle(maxTickLevel=0, hideOverlappingLabels=True)
        self.plot.getAxis("left").setTickDensity(0.6)
        usual = self.plot.getAxis("left").tickStrings
        self.plot.getAxis("left").tickStrings = lambda *ticks: [
            text.replace("e+0", "e").replace("e+", "e").replace("-", "−") for text in usual(*ticks)
        ]
        self.plot.getAxis("bottom").setStyle(maxTickLevel=1)
        self.plot.setMinimumHeight(48)
        self.curves: dict[str, pg.PlotCurveItem] = {}
        self._brushes: dict[str, QBrush] = {}
        self._title = self._name_of_b = ""
        self._legend: dict[str, str] = {}
        self.run_b = pg.PlotCurveItem(pen=pg.mkPen(colour("run_b"), style=Qt.PenStyle.DashLine))
        self.run_b.setZValue(1)  # through its dashes, A shows where the two agree
        self.marks = pg.VTickGroup(yrange=(0, 1), pen=pg.mkPen(GREY, style=Qt.PenStyle.DotLine))
        self.cursor_line = pg.InfiniteLine(movable=True, pen=pg.mkPen(GREY, width=1.5))
        self.cursor_line.sigDragged.connect(lambda line: player.seek(round(line.value())))
        self.dots = pg.ScatterPlotItem(size=7, pen=None)  # the values at the present step
        self.dots.setZValue(5)
        self.plot.addItem(self.run_b)
        self.plot.addItem(self.dots)
        for item in (self.marks, self.cursor_line):
            self.plot.addItem(item, ignoreBounds=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(1)
        layout.addWidget(self.heading)
        layout.addWidget(self.plot, 1)

    def set_series(self, members: Sequence[Series], step_name: str) -> None:
        """Only the chart with a `step_name` shows its bottom axis."""
        for curve in self.curves.values():
            self.plot.removeItem(curve)
        self.curves, self._brushes, self._legend = {}, {}, {}
        names = [each.name if each.name in QUANTITIES else each.label for each in members]
        shades = colours_of(names)
        for series, shade in zip(members, shades, strict=True):
            self.curves[series.name] = pg.PlotCurveItem(pen=pg.mkPen(shade, width=2))
            self.plot.addItem(self.curves[series.name])
            self._brushes[series.name] = pg.mkBrush(shade)
            self._legend[series.name] = legend_key("■", shade, series.label) * (len(members) > 1)
        self._name_of_b = f"{members[0].label} of B" if len(members) > 1 else "B"
        self._title = f"<b>{html.escape(members[0].plot)}</b> "
        self.plot.getAxis("left").setWidth(round(3.6 * theme.text_pixels))
        self.plot.showAxis("bottom", bool(step_name))
        self.plot.getAxis("bottom").setLabel(step_name)

    def draw(self, frame: RunFrame, run_b: History | None) -> None:
        history = frame.history
        # A term that is 0 throughout is left out, unless all are.
        used = [name for name in self.curves if history[name].any()] or list(self.curves)
        for name, curve in self.curves.items():
            curve.setVisible(name in used)
            # Qt strokes a long line quickly only if it is not smoothed.
            is_short = len(history) < _MAX_SMOOTH_POINTS
            curve.opts["pen"].setWidthF((2 if is_short else 1.5) * theme.line_scale)
            curve.setData(history.steps, history[name], antialias=is_short)
        row = max(int(np.searchsorted(history.steps, frame.step, "right")) - 1, 0)
        places = [(history.steps[row], history[name][row]) for name in used]
        self.dots.setData(pos=places, brush=[self._brushes[name] for name in used])
        last = max(frame.reached, 0 if run_b is None else run_b.steps[-1], 5)
        self.plot.setXRange(0, last, padding=0.03)
        first = next(iter(self.curves))
        key = ""
        if run_b is not None and any(series.name == first for series in run_b.series):
            key = legend_key("■", self._brushes[first].color(), "A") * (len(self.curves) == 1)
            key += " " + legend_key("■", colour("run_b"), self._name_of_b)
            self.run_b.opts["pen"].setWidthF(1.5 * theme.line_scale)
            self.run_b.setData(run_b.steps, run_b[first])
        else:
            self.run_b.setData([], [])
        if first == "energy" and (note := frame.views.get("energy note")):
            key += f"<br><small>{html.escape(note)}</small>"
        self.heading.setText(self._title + " ".join(self._legend[name] for name in used) + key)
        marked = [history[series.name] for series in history.series if series.marks_changes]
        changes = [step for values in marked for step in history.steps[1:][np.diff(values) != 0]]
        self.marks.setXVals(changes[:_MAX_MARKS])
        if not self.cursor_line.moving:
            self.cursor_line.setValue(frame.step)


class HistoryPlots(QWidget):
    def __init__(self, player: Player, step_name: str = "step") -> None:
        super().__init__()
        self.charts: list[Chart] = []
        self._player, self._step_name = player, step_name
        self._series: tuple[Series, ...] = ()
        self._shown = self._room = 0
        self._run_b: History | None = None
        self._empty = faint_label("The numbers of a run are drawn here as it goes.")
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(7, 2, 4, 2)
        self._layout.setSpacing(2)
        self._layout.addWidget(self._empty)
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._draw)
        player.frame_changed.connect(self._draw)
        theme.follow(self, lambda: self.set_step_name(self._step_name))

    def prepare(self) -> Iterator[None]:
        while len(self.charts) < _USUAL_CHARTS:
            self._add_chart()
            yield

    def compare(self, history: History | None) -> None:
        """Overlay an earlier run, dashed, on each chart's first series."""
        self._run_b = history
        self._draw()

    def set_step_name(self, name: str) -> None:
        self._step_name, self._series = name, ()
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        self._soon.start()  # by when it has its share of the column

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._soon.start()

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 120)

    def _draw(self) -> None:
        frame = self._player.frame
        if not self.isVisible() or self._player.loading:
            return
        room = max(self.height() // (_LINES_PER_CHART * self.fontMetrics().height()), 1)
        if frame is not None and (frame.history.series, room) != (self._series, self._room):
            self._room = room
            self._arrange(frame.history.series)
        shown = 0 if frame is None else self._shown
        self._empty.setVisible(not shown)
        for index, chart in enumerate(self.charts):
            chart.setVisible(index < shown)
            if frame is not None and index < shown:
                chart.draw(frame, self._run_b)

    def _add_chart(self) -> None:
        self.charts.append(Chart(self._player))
        self.charts[-1].hide()
        self._layout.addWidget(self.charts[-1])

    def _arrange(self, series: tuple[Series, ...]) -> None:
        titles = list(dict.fromkeys(member.plot for member in series if member.plot))
        titles = titles[: self._room]  # the first is the one that matters most
        self._series, self._shown = series, len(titles)
        while len(self.charts) < len(titles):
            self._add_chart()
        for chart, title in zip(self.charts, titles, strict=False):
            is_last = title == titles[-1]
            members = [member for member in series if member.plot == title]
            chart.set_series(members, self._step_name if is_last else "")
            self._layout.setStretchFactor(chart, 3 if is_last or title == titles[0] else 2)
