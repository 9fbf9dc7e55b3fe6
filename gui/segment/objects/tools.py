"""The brush, the eraser and the knife."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from core.contours.seed_masks import rasterise_stroke
from core.document.document import Change, Document
from core.document.paint_over import under_brush
from core.errors import Progress
from core.imaging.boxes import Patch
from gui.running.parameter_form import NumberBox
from gui.segment.drawing import draw_lines
from gui.segment.tool import TrailTool
from gui.segment.view import Pointer, SliceView
from gui.segment.workbench import Workbench
from gui.widgets import colours


def load_edits() -> Any:
    """It needs scipy, which is slow to load."""
    return import_module("core.document.edits")


class _Drawing(TrailTool):
    group = "paint"

    def __init__(self, workspace: Workbench) -> None:
        self.workspace, self.session, self.jobs = workspace, workspace.session, workspace.jobs
        super().__init__()

    def finish_trail(self, trail: list[Pointer]) -> None:
        raise NotImplementedError

    def drag(self, pointer: Pointer) -> None:
        self.trail.append(pointer)

    def release(self, pointer: Pointer) -> None:
        trail, self.trail = [*self.trail, pointer], []
        self.finish_trail(trail)


class Brush(_Drawing):
    hint = (
        "Paint the active label, or else the object that you touch or selected. Shift: a new one."
    )
    colour = colours.SKY

    def __init__(self, workspace: Workbench, radius: NumberBox, options: QWidget) -> None:
        super().__init__(workspace)
        self._radius, self._options = radius, options
        self._over: Pointer | None = None

    def options(self) -> list[QWidget]:
        return [self._options]

    def finish_trail(self, trail: list[Pointer]) -> None:
        edits, selection = load_edits(), self.session.selected
        active, over = self.session.active_label, self.session.paint_over
        whole, first = self.stroke(trail), self.stroke(trail[:1])
        limit = self.session.brush_limit

        def paint(document: Document, _: Progress) -> tuple[Change, int]:
            stroke, selected = whole(), document.editable(selection)
            stroke = stroke if limit is None else limit.limit(stroke, document.image)
            touched, start = edits.touched(document, stroke), edits.touched(document, first())
            choices = [n for n in selected if n in touched] + start + touched + selected[:1]
            label = choices[0] if choices and not trail[0].shift else document.unused_labels(1)[0]
            label = active or label
            return edits.paint(document, stroke, label, under_brush(document, over)), label

        def done(result: tuple[Change, int]) -> None:
            cause = "Paint over" if limit is None else "the threshold, Paint over"
            self.workspace.commit(
                result[0], f"Nothing was painted. See {cause}, and what is locked."
            )
            self.session.select([result[1]])

        self.jobs.on_document("Painting", self.session, paint, done, pixels=self.pixels(trail))

    def stroke(self, trail: list[Pointer]) -> Callable[[], Patch]:
        """In a volume the brush is a disc in its slice, and with Ctrl a ball."""
        plane, image, radius = trail[0].view.plane, self.session.image, self._radius.value()
        path = np.array([pointer.position for pointer in trail])
        if plane.axis is None or _is_ball(trail):
            return lambda: rasterise_stroke(plane.lift(path), radius, image)
        finest = min(plane.project(image.aspect))
        return lambda: rasterise_stroke(path, radius / finest, image.section(plane)).lifted(plane)

    def pixels(self, trail: list[Pointer]) -> float:
        """Flat strokes count as none: they follow each other too quickly to wait for a job."""
        return (2 * self._radius.value()) ** 3 * len(trail) / 10 * _is_ball(trail)

    def hover(self, pointer: Pointer | None) -> None:
        self._over = pointer
        self.workspace.canvas.redraw()

    def paint(self, painter: QPainter, view: SliceView) -> None:
        radius = self._radius.value() * view.scale_on_screen()
        if self.trail and view is self.trail[0].view:
            colour = QColor(self.colour)
            colour.setAlpha(120)
            pen = QPen(colour, 2 * radius, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
            painter.setPen(pen)
            points = [QPointF(*pointer.screen) for pointer in self.trail]
            painter.drawPolyline(QPolygonF([points[0] + QPointF(0.01, 0), *points]))
        if self._over is not None and view is self._over.view:
            for colour, width in ((QColor("black"), 2.5), (QColor("white"), 1)):
                painter.setPen(QPen(colour, width))
                painter.drawEllipse(QPointF(*self._over.screen), radius, radius)


class Eraser(Brush):
    hint = "Rub out. If the stroke touches a selected object, it spares the others."
    colour = colours.VERMILION

    def finish_trail(self, trail: list[Pointer]) -> None:
        erase, stroke, selected = (
            load_edits().erase,
            self.stroke(trail),
            self.session.selected,
        )
        self.jobs.on_document(
            "Erasing",
            self.session,
            lambda document, _: erase(document, stroke(), selected),
            self.workspace.commit,
            pixels=self.pixels(trail),
        )


def _is_ball(trail: list[Pointer]) -> bool:
    is_held = trail[0].modifiers & Qt.KeyboardModifier.ControlModifier
    return bool(is_held) and trail[0].view.plane.axis is not None


class Knife(_Drawing):
    hint = "Drag a line right across an object to cut it in two."

    def finish_trail(self, trail: list[Pointer]) -> None:
        ends, session = np.array([trail[0].position, trail[-1].position]), self.session
        edits, plane, selected = load_edits(), trail[0].view.plane, session.selected
        missed = "Nothing was cut. The line must go right across an object."
        self.jobs.on_document(
            "Cutting",
            session,
            lambda document, _: edits.cut(document, ends, plane, selected),
            lambda change: self.workspace.commit(change, missed),
            pixels=session.document.extent(edits.crossed(session.document, ends, plane, selected)),
        )

    def paint(self, painter: QPainter, view: SliceView) -> None:
        if self.trail and view is self.trail[0].view:
            draw_lines(painter, [np.array([self.trail[0].screen, self.trail[-1].screen])], "white")
