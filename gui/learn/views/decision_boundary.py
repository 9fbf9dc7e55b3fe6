"""The data, with the decision boundary or the fitted line. Points can be added and moved."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor

from core.learning.columns import label
from core.learning.plots.decision_boundary import FitPlot, FitProbe
from core.learning.plots.regression_plane import round_ticks
from gui.learn.session import LearnSession
from gui.learn.views.diagram import short, tint
from gui.learn.views.points import Place, Points
from gui.learn.views.view import (
    OTHERS_HELD,
    View,
    line_pen,
    name_axes,
    name_axis,
    scores_line,
    set_lines,
)
from gui.running.worker import Probe, RunFrame
from gui.widgets import theme
from gui.widgets.colours import CLASSES, colour
from gui.widgets.controls import OneLine, narrow_combo

_RGB = np.array([QColor(shade).getRgb() for shade in CLASSES], np.uint8)[:, :3]
_MAX_RESIDUALS = 400
_LOOK, _EDIT = -2, -1  # what a click does, besides adding a point of the class with that number


class FitView(View):
    title = "Data and fit"

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.picture: FitPlot | None = None
        self._asked: Any = None
        self._usual_axes = (0, 0)
        self.across, self.up = (
            narrow_combo("The feature across"),
            narrow_combo("What is shown upwards"),
        )
        self.mode = narrow_combo("What a click does. Drag a point to move it.")
        self.across.activated.connect(lambda: self.keep_choice("across", self.across.currentText()))
        self.up.activated.connect(lambda: self.keep_choice("up", self.up.currentText()))
        self.add_controls(self.across, self.up, self.mode)
        self.scores = OneLine()
        self.scores.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.column.addWidget(self.scores)
        self.plot = self.add_plot()
        self.plot.disableAutoRange()
        for side in ("top", "right"):
            self.plot.getAxis(side).enableAutoSIPrefix(False)
        self.shading = pg.ImageItem()
        self.residuals = pg.PlotCurveItem(pen=pg.mkPen(tint("grid", 0.55)), antialias=False)
        self.line = pg.PlotCurveItem()
        self.ring = pg.ScatterPlotItem(brush=None)
        self.halfway = pg.InfiniteLine(0.5, 0, pg.mkPen(colour("grid"), style=Qt.PenStyle.DashLine))
        for item in (self.shading, self.halfway, self.residuals, self.line, self.ring):
            self.plot.addItem(item)
        theme.follow(self, self._restyle)
        self.points = Points(self.plot)
        self.points.clicked, self.points.dropped = self._click, self._drop
        session.focus_changed.connect(self._show_z_scales)

    def _restyle(self) -> None:
        self.line.setPen(line_pen(theme.ink(), 2.5))
        self.ring.setPen(line_pen(theme.ink(), 2.5 * self.devicePixelRatioF()))
        self.ring.setSize(32 * theme.line_scale**0.6)

    def show_task(self) -> None:
        task = self.session.task
        if (task.number_features, task.target) != self._asked:
            self._fill_menus()
        self.show_choice("across", self.across, self._usual_axes[0])
        self.show_choice("up", self.up, self._usual_axes[1])

    def _fill_menus(self) -> None:
        task = self.session.task
        names = task.number_features
        self._asked = names, task.target
        for menu in (self.across, self.up):
            menu.clear()
            for name in names:
                menu.addItem(name[:60], name)
        self.up.addItem(task.target[:60], None)
        is_classes = task.table[task.target].iloc[:2000].nunique() <= 10
        across, up = [*task.correlated_features, None, None][:2]
        upwards = self.up.findData(up) if is_classes and up else len(names)
        self._usual_axes = self.across.findData(across), upwards

    def probe(self) -> Probe:
        axes = dict.fromkeys(filter(None, (self.across.currentData(), self.up.currentData())))
        return FitProbe(tuple(axes))

    def draw(self, answer: FitPlot | None, frame: RunFrame) -> None:
        self.say("" if answer else "This view needs a feature that is a number.")
        if answer is None:
            return
        sample, is_new = answer.sample, answer.sample is not self.points.sample
        self.picture = answer
        self.points.show(sample, answer.points, by_value=len(sample.axes) == 2)
        if is_new:
            self._frame(answer)
        score = ("accuracy", ".2f") if sample.data.classes else ("loss",)
        self.scores.setText(scores_line(frame, *score))
        set_lines(self.line, answer.lines)
        self.ring.setData(pos=answer.points[sample.rows == answer.current])
        self.shading.setVisible(answer.strength is not None)
        if answer.strength is not None:
            self.shading.setImage(_shading(answer), autoLevels=False, levels=None)
            self.shading.setRect(QRectF(*answer.box))
        xs = ys = np.empty(0)
        if answer.predictions is not None and len(sample.rows) <= _MAX_RESIDUALS:
            xs = answer.points[:, 0].repeat(2)
            ys = np.column_stack([answer.points[:, 1], answer.predictions]).ravel()
        self.residuals.setData(np.nan_to_num(xs), ys, connect="pairs")

    def _frame(self, answer: FitPlot) -> None:
        sample, task = answer.sample, self.session.task
        self.plot.setRange(xRange=answer.ranges[0], yRange=answer.ranges[1], padding=0)
        name_axes(self.plot, *(*sample.axes, task.target)[:2])
        self._show_z_scales()
        classes, is_line = sample.data.classes, len(sample.axes) == 1
        ticks = [list(enumerate(map(label, classes)))] if classes and is_line else None
        self.plot.getAxis("left").setTicks(ticks)
        note = OTHERS_HELD * (len(task.features) > len(sample.axes))
        is_binary = is_line and set(np.unique(sample.targets)) == {0, 1}
        self.halfway.setVisible(is_binary)
        self.set_caption(note, self.points.legend() + [("┄", "grid", "threshold")] * is_binary)
        mode = self.mode.currentData()
        self.mode.clear()
        self.mode.addItem("Show rows", _LOOK)
        for at, name in enumerate(classes):
            self.mode.addItem(f"Add {label(name)[:30]}", at)
        if is_line and not classes:
            self.mode.addItem("Add points", _EDIT)
        self.mode.setCurrentIndex(max(self.mode.findData(mode), 0))

    def _show_z_scales(self) -> None:
        """Along the top and the right, opposite each feature's own scale."""
        if self.picture is None:
            return
        sample = self.picture.sample
        count = len(sample.axes) * self.needs_z_scale(sample)
        for at, side in enumerate(("top", "right")):
            if at < count:
                ticks = round_ticks(*sample.standardised_ranges[at])
                marks = [(np.interp(place, (-1, 1), sample.ranges[at]), z) for z, place in ticks]
                self.plot.getAxis(side).setTicks([[(x, short(z)) for x, z in marks]])
                name_axis(self.plot, side, f"z({sample.axes[at]})")
            self.plot.showAxis(side, at < count)

    def _values(self, place: Place) -> dict[str, Any]:
        assert self.picture is not None
        sample = self.picture.sample
        names = sample.axes if sample.data.classes else (*sample.axes, self.session.task.target)
        return {name: float(f"{value:.4g}") for name, value in zip(names, place, strict=False)}

    def _is_current(self) -> bool:
        return self.picture is not None and not self.session.player.loading

    def _click(self, row: int | None, place: Place, is_right: bool) -> None:
        task, mode = self.session.task, self.mode.currentData()
        if not self._is_current() or self.picture is None:
            return
        if row is not None and is_right:
            self.session.edit(task.without_row(row))
        elif row is not None:
            self.session.show_row(row)
        elif mode == _LOOK or is_right:
            self.session.hinted.emit("Drag a point to move it, and right-click it to remove it.")
        else:
            answer = {} if mode == _EDIT else {task.target: self._class_value(mode)}
            self.session.edit(task.with_point(self._values(place) | answer))

    def _class_value(self, index: int) -> Any:
        """As the table's column holds it."""
        problem = self.session.task.problem
        rows = np.flatnonzero(problem.classes[0] == index)
        return (
            problem.table[problem.target].iloc[rows[0]] if len(rows) else problem.classes[1][index]
        )

    def _drop(self, row: int, place: Place) -> None:
        if self._is_current():
            self.session.edit(self.session.task.with_point(self._values(place), row))


def _shading(picture: FitPlot) -> np.ndarray:
    assert picture.strength is not None
    colours = np.empty((*picture.strength.shape, 4), np.uint8)
    if picture.classes is None:
        colours[:] = pg.colormap.get("viridis").map(picture.strength)
        colours[..., 3] = 150
    else:
        colours[..., :3] = _RGB[picture.classes % len(_RGB)]
        colours[..., 3] = 8 + 58 * picture.strength
    return colours
