"""The picked point, magnified: its four pixels, their weights, its forces and its move."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from core.contours.snake.point_step import PointStep, decimals
from core.document.display import picture_of
from gui.segment.contour_layer import ContourLayer
from gui.segment.drawing import draw_arrows, draw_lines, draw_text
from gui.segment.inspect.explanation import Explanation
from gui.segment.inspect.points import PointLayer, draw_pixel_grid
from gui.segment.view import SliceView
from gui.widgets import theme
from gui.widgets.colours import HALO, QUANTITIES, colour

Align = Qt.AlignmentFlag
_LETTERS = "ABCD"
_HALF_SIDE = 1.25  # of the magnified part, in samples


class PointView(Explanation):
    def __init__(self, layer: PointLayer, contour: ContourLayer) -> None:
        self._layer = layer
        self.loupe = SliceView([self._paint_cell, contour.paint, layer.paint, self._paint_forces])
        self.table = WeightTable()
        super().__init__(self.loupe, self.table)
        layer.listeners.append(self.refresh)
        layer.canvas.display_changed.connect(self.refresh)
        self.loupe.box.sigResized.connect(self.refresh)

    def refresh(self) -> None:
        answer = self._layer.answer
        if self.isHidden():
            return
        if answer is None:
            self.show_nothing("A point's step appears once there is a snake.")
            return
        step = answer.step
        self.table.show_step(step)
        self._magnify(step)
        caption = f"Point {step.index + 1} of {len(answer.chains[answer.chain])}, as (x, y)"
        if (step.unit != 1).any():
            caption += f" in units of {step.unit[1]:.3g} × {step.unit[0]:.3g} px"
        caption += ". It goes to the ring, where the internal force is taken."
        caption += " Then the points are spaced evenly again." * step.is_resampled
        self.explain(step.update(), caption)

    def _magnify(self, step: PointStep) -> None:
        canvas, view, image = self._layer.canvas, self.loupe, self._layer.session.image
        view.follow(canvas.active)
        middle = step.corners.mean(axis=0)
        half = np.maximum(_HALF_SIDE * step.cell, abs(_path(step) - middle).max(axis=0) * 1.15)
        (top, left), (height, width) = (middle - half) * step.unit, 2 * half * step.unit
        view.show_range(view.layer.transform().mapRect(QRectF(left, top, width, height)))
        region = view.visible_region()
        pixels = view.plane.cut(image.by_channel)[region]
        view.show_pixels(view.picture, picture_of(pixels, image, canvas.display), region)
        view.redraw()

    def _paint_cell(self, painter: QPainter, view: SliceView) -> None:
        if self._layer.answer is None:
            return
        step = self._layer.answer.step
        draw_pixel_grid(painter, view)
        (top, left), (bottom, right) = step.corners[[0, 3]]
        y, x = step.before.clip((top, left), (bottom, right))
        square = view.to_screen(step.corners[[0, 1, 3, 2, 0]] * step.unit)
        cuts = np.array([[(top, x), (bottom, x)], [(y, left), (y, right)]]) * step.unit
        draw_lines(painter, [square, *view.to_screen(cuts)], "white", 0.9)

    def _paint_forces(self, painter: QPainter, view: SliceView) -> None:
        if self._layer.answer is None:
            return
        step = self._layer.answer.step
        corners = view.to_screen(step.corners * step.unit)
        for letter, spot, weight in zip(_LETTERS, corners, step.weights, strict=True):
            painter.setPen(QPen(QColor(HALO), 1.5))
            painter.setBrush(QColor(QUANTITIES["image"]))
            painter.drawRect(QRectF(spot[0] - 4, spot[1] - 4, 8, 8))
            right, down = spot > corners.mean(axis=0)
            room = QRectF(
                spot[0] + (12 if right else -212), spot[1] + (5 if down else -55), 200, 50
            )
            side = Align.AlignLeft if right else Align.AlignRight
            side |= Align.AlignTop if down else Align.AlignBottom
            draw_text(painter, room, side, f"{letter}  {decimals(weight)}")
        path = view.to_screen(_path(step) * step.unit)
        line = painter.fontMetrics().height() + 3
        for at, name in enumerate(step.forces):
            shaft = path[at + 1] - path[at]
            width = 5 * 0.62**at  # each is thinner, because opposite forces lie on one another
            draw_arrows(painter, path[None, at], shaft[None], QUANTITIES[name], width)
            room = QRectF(9, view.height() - 4 - line * (len(step.forces) - at), 160, line)
            words = "hold" if name == "pin" else name
            draw_text(painter, room, Align.AlignLeft, f"→ {words}", QUANTITIES[name])
        painter.setBrush(Qt.BrushStyle.NoBrush)
        radius = 3 + 3 * theme.line_scale
        for shade, thickness in ((HALO, 4), ("white", 2)):
            painter.setPen(QPen(QColor(shade), thickness))
            painter.drawEllipse(QPointF(*path[-1]), radius, radius)


class WeightTable(QWidget):
    """The bilinear sum, with a column for each of the four pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[str]] = []

    def show_step(self, step: PointStep) -> None:
        places = [f"({x:g}, {y:g})" for y, x in step.corners]
        forces = np.vstack([step.corner_forces, step.forces["image"]])
        self.rows = [
            ["pixel", *(f"{n} {at}" for n, at in zip(_LETTERS, places, strict=True)), "weighted"],
            ["weight", *map(decimals, step.weights), "sum"],
            ["F in x", *map(decimals, forces[:, 1])],
            ["F in y", *map(decimals, forces[:, 0])],
        ]
        self.setFixedHeight(len(self.rows) * (self.fontMetrics().height() + 3) + 6)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.rows:
            return
        with QPainter(self) as painter:
            measure = painter.fontMetrics().horizontalAdvance
            columns = zip(*self.rows, strict=True)
            widths = np.array([max(map(measure, (*texts, "−0.000"))) + 10 for texts in columns])
            font = painter.font()
            font.setFeature(font.Tag("tnum"), 1)
            shrink = min(self.width() / widths.sum(), 1)
            font.setPixelSize(max(int(self.fontInfo().pixelSize() * shrink), 6))
            painter.setFont(font)
            edges = np.cumsum([0, *widths]) * (self.width() - 8) / widths.sum()
            height = (self.height() - 6) / len(self.rows)
            for row, texts in enumerate(self.rows):
                for at, text in enumerate(texts):
                    is_heading = not row or not at or (row, at) == (1, len(texts) - 1)
                    painter.setPen(theme.ink(165 if is_heading else 255))
                    box = QRectF(0, 3 + row * height, edges[at + 1], height)
                    painter.drawText(box, Align.AlignRight | Align.AlignVCenter, text)
            painter.fillRect(
                QRectF(self.width() - 4, 3 + 2 * height, 3, 2 * height), colour("image")
            )
            painter.fillRect(QRectF(0, self.height() - 1, self.width(), 1), theme.ink(50))


def _path(step: PointStep) -> np.ndarray:
    """From the point, along Δt times each force in turn."""
    return np.cumsum([step.before, *(step.time_step * f for f in step.forces.values())], axis=0)
