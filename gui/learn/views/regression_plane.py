"""The model as a surface over two features, with each row's residual. Dragging turns it."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QPolygonF

from core.learning.plots.regression_plane import PlaneProbe, RegressionPlane, project, round_ticks
from core.learning.task import Task
from gui.learn.session import LearnSession
from gui.learn.views.diagram import Align, Diagram, scale_font, short, tint, write
from gui.learn.views.view import OTHERS_HELD, View
from gui.running.worker import Probe, RunFrame
from gui.widgets import theme
from gui.widgets.colours import colour
from gui.widgets.controls import narrow_combo

_CHOICES = ("first", "second")


class PlaneView(View):
    title = "Regression plane"

    @staticmethod
    def suits(task: Task) -> bool:
        return len(task.number_features) >= 2

    def __init__(self, session: LearnSession) -> None:
        super().__init__(session)
        self.plane: RegressionPlane | None = None
        self.azimuth, self.elevation = -28.0, 16.0
        self._names: list[str] = []
        self._usual_axes: list[int] = []
        self.menus = [narrow_combo(tip) for tip in ("The first feature", "The second feature")]
        for name, menu in zip(_CHOICES, self.menus, strict=True):
            menu.activated.connect(lambda _, n=name, m=menu: self.keep_choice(n, m.currentText()))
        self.add_controls(*self.menus)
        self.diagram = Diagram(self._paint)
        self.diagram.setCursor(Qt.CursorShape.OpenHandCursor)
        self.diagram.dragged.connect(self._turn)
        self.column.addWidget(self.diagram, 1)
        session.focus_changed.connect(self.diagram.update)

    def show_task(self) -> None:
        task = self.session.task
        if (names := task.number_features) != self._names:
            self._names = names
            self._usual_axes = [names.index(name) for name in task.correlated_features]
            for menu in self.menus:
                menu.clear()
                menu.addItems([name[:60] for name in names])
        for name, menu, usual in zip(_CHOICES, self.menus, self._usual_axes, strict=False):
            self.show_choice(name, menu, usual)

    def probe(self) -> Probe:
        first, second = (menu.currentIndex() for menu in self.menus)
        second = second if second != first else (first + 1) % len(self._names)
        return PlaneProbe((self._names[first], self._names[second]))

    def draw(self, answer: RegressionPlane | None, frame: RunFrame) -> None:
        self.say("" if answer else "This view needs a target that is a number, or two classes.")
        self.plane = answer
        if answer is not None:
            keys = [
                ("●", "training", "training"),
                *[("○", "validation", "validation")] * bool(answer.sample.is_validation.any()),
            ]
            note = OTHERS_HELD * (len(self.session.task.features) > 2)
            self.set_caption(note, [*keys, ("│", "grid", "residual")], "Drag to turn.")
        self.diagram.update()

    def _turn(self, shift: QPointF) -> None:
        self.azimuth -= 0.4 * shift.x()
        self.elevation = min(max(self.elevation + 0.4 * shift.y(), 0), 75)
        self.diagram.update()

    def _on_screen(self, places: np.ndarray | list) -> list[QPointF]:
        room, em = QRectF(self.diagram.rect()), self.diagram.em
        tilt = np.radians(self.elevation)
        across = (room.width() - 6.5 * em) / 2.83
        up = (room.height() - 5.5 * em) / (2 * np.cos(tilt) + 2.83 * np.sin(tilt))
        flat = project(np.reshape(places, (-1, 3)), self.azimuth, self.elevation)[:, :2]
        flat = flat * [min(across, 1.4 * up), -min(up, 1.4 * across)] + [
            room.center().x() + 1.4 * em,
            room.center().y() - 0.6 * em,
        ]
        return [QPointF(x, y) for x, y in flat.tolist()]

    def _paint(self, painter: QPainter, room: QRectF) -> None:
        plane = self.plane
        if plane is None:
            return
        em = scale_font(painter, 0.9)
        self._paint_box(painter, plane, em)
        is_above = plane.points[:, 2] >= plane.feet[:, 2]
        self._paint_rows(painter, plane, ~is_above, em)
        count, corners = len(plane.mesh), self._on_screen(plane.mesh)
        painter.setPen(QPen(tint("data", 0.3), 0.8))
        painter.setBrush(tint("data", 0.2))
        for y, x in np.ndindex(count - 1, count - 1):
            at = y * count + x
            painter.drawPolygon(QPolygonF([corners[at + k] for k in (0, 1, count + 1, count)]))
        self._paint_rows(painter, plane, is_above, em)

    def _paint_rows(
        self, painter: QPainter, plane: RegressionPlane, chosen: np.ndarray, em: float
    ) -> None:
        points, feet = self._on_screen(plane.points[chosen]), self._on_screen(plane.feet[chosen])
        painter.setPen(QPen(tint("grid", 0.55), 1))
        painter.drawLines([QLineF(*pair) for pair in zip(points, feet, strict=True)])
        radius = em * (0.32 if len(plane.points) < 40 else 0.19)
        for point, is_held in zip(
            points, plane.sample.is_validation[plane.shown][chosen], strict=True
        ):
            painter.setPen(QPen(colour("validation"), 1.3) if is_held else QPen(theme.paper(), 0.6))
            painter.setBrush(theme.paper() if is_held else colour("training"))
            painter.drawEllipse(point, radius, radius)

    def _paint_box(self, painter: QPainter, plane: RegressionPlane, em: float) -> None:
        """The floor and the two far walls, with the axes along the near edges."""
        right, _, towards = project(np.eye(3), self.azimuth, self.elevation).T
        near = np.where(towards >= 0, 1.0, -1.0)
        near[2] = 1
        leftmost = np.where(right > 0, -1.0, 1.0)
        names, ranges = [*plane.sample.axes, self.session.task.target], list(plane.ranges)
        if self.needs_z_scale(plane.sample):
            names[:2] = [f"z({name})" for name in plane.sample.axes]
            ranges[:2] = plane.sample.standardised_ranges
        (centre,) = self._on_screen([0, 0, -1])
        for axis, name in enumerate(names):
            edge = leftmost.copy() if axis == 2 else np.array([near[0], near[1], -1.0])
            for value, place in round_ticks(*ranges[axis]):
                ends = np.tile(-near, (3, 1))
                ends[:, axis] = edge[axis] = place
                for end, other in zip(ends[::2], sorted({0, 1, 2} - {axis}), strict=True):
                    end[other] *= -1
                painter.setPen(QPen(theme.ink(40), 1))
                painter.drawPolyline(QPolygonF(self._on_screen(ends)))
                (spot,) = self._on_screen(edge)
                if axis == 2:
                    write(
                        painter,
                        spot - QPointF(2, 0),
                        short(value),
                        side=Align.AlignRight,
                        faint=True,
                    )
                elif abs(right[axis]) + abs(np.sin(np.radians(self.elevation))) > 0.45:
                    outwards = np.sign(spot.x() - centre.x()) * 0.5 * em
                    write(painter, spot + QPointF(outwards, 0.7 * em), short(value), faint=True)
            line = np.tile(edge, (2, 1))
            line[:, axis] = -1, 1
            start, end = self._on_screen(line)
            painter.setPen(QPen(theme.ink(130), 1))
            painter.drawLine(start, end)
            middle = (start + end) / 2
            outwards = middle.x() - centre.x()
            side = (
                Align.AlignHCenter
                if abs(outwards) < 5 * em
                else Align.AlignLeft
                if outwards > 0
                else Align.AlignRight
            )
            if axis == 2:
                write(painter, end - QPointF(0, 1.2 * em), name, 12 * em)
            else:
                write(
                    painter,
                    middle + QPointF(np.sign(outwards) * 0.6 * em, 2.3 * em),
                    name,
                    12 * em,
                    side=side,
                )
