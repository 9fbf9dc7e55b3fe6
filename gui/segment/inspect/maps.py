"""A field of the solver beside the image, as a map or as a surface."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QSplitter, QStackedWidget

from core.imaging.boxes import Plane
from gui.running.worker import Probe
from gui.segment.canvas import Canvas
from gui.segment.contour_layer import ContourLayer, screen_lines
from gui.segment.drawing import draw_lines, draw_text
from gui.segment.inspect.map_styles import TITLES, colour_table
from gui.segment.inspect.probing import Probing
from gui.segment.session import SegmentSession
from gui.segment.view import Pointer, SliceView

Align = Qt.AlignmentFlag


class MapPane(Probing):
    name = "map"

    def __init__(
        self, session: SegmentSession, canvas: Canvas, contour: ContourLayer, stage: QSplitter
    ) -> None:
        super().__init__(session, canvas)
        self._stage = stage
        self.shown, self.as_surface = "", False
        self.surface: Any = None
        self._grip: Pointer | None = None
        self.view = SliceView([self._paint_lines, contour.paint, self._paint_legend])
        self.view.pressed.connect(lambda pointer: setattr(self, "_grip", pointer))
        self.view.released.connect(lambda: setattr(self, "_grip", None))
        self.view.moved.connect(self._pan)
        self.view.scrolled.connect(lambda count: self.canvas.step_slice(self.canvas.active, count))
        self.view.zoomed.connect(lambda factor, about: self.canvas.active.zoom(factor, about))
        self.view.box.sigResized.connect(self._follow_canvas)
        canvas.display_changed.connect(self.refresh)
        self.widget = QStackedWidget()
        self.widget.addWidget(self.view)
        self.widget.hide()
        stage.addWidget(self.widget)

    def choose(self, name: str, as_surface: bool) -> None:
        if (name, as_surface) != (self.shown, self.as_surface):
            self.shown, self.as_surface, self.answer = name, as_surface, None
        if as_surface and self.surface is None:
            from gui.segment.inspect.surface import SurfaceView

            self.surface = SurfaceView()
            self.widget.addWidget(self.surface)
        self.widget.setCurrentWidget(self.surface if as_surface else self.view)
        if bool(name) == self.widget.isHidden():
            self.widget.setVisible(bool(name))
            self._stage.setSizes([1000] * self._stage.count())
        self.switch(bool(name))
        self.show_answer()

    def question(self, view: SliceView, plane: Plane) -> tuple[Hashable, Probe]:
        name, as_surface, region = self.shown, self.as_surface, view.visible_region()
        self._follow_canvas()
        # A fit to a grey image is drawn in the image's own greys.
        is_grey = name == "fitted" and self.session.image.channel_count == 1
        levels = self.canvas.display.levels[0] if is_grey else None

        def ask(run: Any) -> Any:
            from core.contours.field_plots import map_of, relief_of

            field = run.solver.field(run.state, run.settings, name, plane)
            if field is None or name not in run.solver.fields:
                return None
            if as_surface:
                return relief_of(field, name, region, run.solver.outlines(run.state, plane))
            is_of_image = run.solver.problem.probability is None
            return map_of(field, name, region, levels if is_of_image else None)

        return (name, as_surface, str(region), levels), ask

    def show_answer(self) -> None:
        answer, picture = self.answer, self.view.picture
        is_map = hasattr(answer, "lines")
        if self.as_surface:
            self.surface.show_relief(None if is_map else answer, self.shown)
        picture.setVisible(is_map)
        if is_map:
            shades = answer.shades
            colours = shades if shades.ndim == 3 else colour_table(self.shown)[shades]
            picture.setImage(colours, autoLevels=False, levels=None)
            (top, left), (down, across) = answer.origin, answer.step
            size = shades.shape[1] * across, shades.shape[0] * down
            picture.setRect(QRectF(left - across / 2, top - down / 2, *size))
        self.view.redraw()

    def _follow_canvas(self) -> None:
        self.view.follow(self.canvas.active)

    def _pan(self, pointer: Pointer) -> None:
        if self._grip is not None:
            self.canvas.active.pan(pointer.screen - self._grip.screen)
            self._grip = pointer

    def _paint_lines(self, painter: QPainter, view: SliceView) -> None:
        if view.picture.isVisible() and self.answer is not None:
            lines = screen_lines(self.answer.lines, view)
            draw_lines(painter, lines, QColor(255, 255, 255, 130), 0.8, rim=False)

    def _paint_legend(self, painter: QPainter, view: SliceView) -> None:
        room, answer = QRectF(view.rect()).adjusted(7, 4, -7, -4), self.answer
        words = [TITLES.get(self.shown, "")]
        if not view.picture.isVisible() or answer is None:
            draw_text(
                painter, room, Align.AlignCenter, f"{words[0]}\nappears once there is a seed."
            )
            return
        for name, values in answer.notes.items():
            words.append(f"{name} = " + ", ".join(f"{value:.4g}" for value in np.ravel(values)[:4]))
        words += ["in the image's own values"] * bool(answer.notes)
        draw_text(painter, room, Align.AlignLeft | Align.AlignTop, "\n".join(words))
        if answer.shades.ndim == 2:
            bar = QRectF(room.left(), room.bottom() - 8, min(room.width(), 170), 8)
            table = colour_table(self.shown)
            painter.drawImage(bar, QImage(table.tobytes(), 256, 1, QImage.Format.Format_RGB888))
            above = bar.adjusted(2, -24, -2, -9)
            for side, value in ((Align.AlignLeft, answer.low), (Align.AlignRight, answer.high)):
                draw_text(painter, above, side | Align.AlignBottom, f"{value + 0:.3g}")
