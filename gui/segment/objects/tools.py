"""The brushes, the lasso and the knife."""

from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from core.contours.seed_editing import brush_mask
from core.document.document import Change, Document
from core.document.gestures import BRUSH, Seed
from core.document.placing import layer_for_shape
from core.errors import Progress
from gui.running.parameter_form import NumberBox
from gui.segment.drawing import draw_lines
from gui.segment.host import ObjectHost
from gui.segment.tool import TrailTool
from gui.segment.view import Pointer, SliceView
from gui.widgets import colours


def load_edits() -> Any:
    """It needs scipy, which is slow to load."""
    return import_module("core.document.edits")


class _Drawing(TrailTool):
    group = "paint"

    def __init__(self, workspace: ObjectHost) -> None:
        self.workspace, self.session, self.jobs = workspace, workspace.session, workspace.jobs
        super().__init__()

    def finish_trail(self, trail: list[Pointer]) -> None:
        raise NotImplementedError

    def drag(self, pointer: Pointer) -> None:
        self.trail.append(pointer)

    def release(self, pointer: Pointer) -> None:
        trail, self.trail = [*self.trail, pointer], []
        self.session.finish()
        self.finish_trail(trail)


class Brush(_Drawing):
    hint = "Drag to paint the active label, or the object that you touch. Shift starts a new one."
    colour, title = colours.SKY, "Brush"

    def __init__(self, workspace: ObjectHost, radius: NumberBox, options: QWidget) -> None:
        super().__init__(workspace)
        self._radius, self._options = radius, options
        self._over: Pointer | None = None

    def options(self) -> list[QWidget]:
        return [self._options]

    def finish_trail(self, trail: list[Pointer]) -> None:
        edits, session = load_edits(), self.session
        selection, active, layer = session.selected, session.active_label, session.active_layer
        gesture, first, limit = (
            self.gesture(trail, 1),
            Brush.gesture(self, trail[:1], 1),
            session.brush_limit,
        )

        def paint(document: Document, _: Progress) -> tuple[Change, int]:
            stroke, selected = brush_mask(gesture, document.image), document.editable(selection)
            stroke = stroke if limit is None else limit.limit(stroke, document.image)
            touched = edits.touched(document, stroke)
            start = edits.touched(document, brush_mask(first, document.image))
            beside = document.by_layer(start + touched).get(layer, [])
            choices = [n for n in selected if n in touched] + beside + selected[:1]
            label = choices[0] if choices and not trail[0].shift else document.unused_labels(1)[0]
            label = active or label
            over = layer_for_shape(document, stroke, trail[0].view.plane, label, layer)
            change = replace(edits.paint(document, stroke, label, over), title=self.title)
            return edits.remembering(change, [label], gesture), label

        def done(result: tuple[Change, int]) -> None:
            cause = "what is locked" if limit is None else "the threshold, and what is locked"
            self.workspace.commit(result[0], f"Nothing was painted. See {cause}.")
            session.select([result[1]])

        self.jobs.on_document("Painting", session, paint, done, pixels=self.pixels(trail))

    def gesture(self, trail: list[Pointer], label: int) -> Seed:
        """In a volume the brush is a disc in its slice, and with Ctrl a ball."""
        plane, path = trail[0].view.plane, np.array([pointer.position for pointer in trail])
        axis = None if _is_ball(trail) else plane.axis
        return Seed(BRUSH, plane.lift(path), label, self._radius.value(), axis=axis)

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
        edits, gesture, session = load_edits(), self.gesture(trail, 0), self.session
        preferred = session.selected

        def erase(document: Document, _: Progress) -> Change:
            change = edits.erase(document, brush_mask(gesture, document.image), preferred)
            return edits.remembering(change, change.objects_after, gesture)

        self.jobs.on_document(
            "Erasing", session, erase, self.workspace.commit, pixels=self.pixels(trail)
        )


class SmoothingBrush(Brush):
    hint = "Drag along an edge to round it off. A larger brush smooths more."
    colour = colours.GREEN

    def finish_trail(self, trail: list[Pointer]) -> None:
        edits, gesture, session = load_edits(), self.gesture(trail, 1), self.session
        preferred, sigma = session.selected, self._radius.value() / 2

        def smooth(document: Document, _: Progress) -> Change:
            stroke = brush_mask(gesture, document.image)
            change = edits.smooth_under(document, stroke, sigma, gesture.plane, preferred)
            return edits.remembering(change, change.objects_after, gesture)

        self.jobs.on_document(
            "Smoothing", session, smooth, self.workspace.commit, pixels=self.pixels(trail)
        )


class Lasso(Eraser):
    hint = "Draw round what to add, as with the brush. With Ctrl, draw round what to rub out."
    title = "Lasso"

    def options(self) -> list[QWidget]:
        return []

    def finish_trail(self, trail: list[Pointer]) -> None:
        if np.ptp([pointer.position for pointer in trail], axis=0).min() >= 1:
            (Eraser if _is_ctrl_held(trail) else Brush).finish_trail(self, trail)

    def gesture(self, trail: list[Pointer], label: int) -> Seed:
        plane, path = trail[0].view.plane, np.array([pointer.position for pointer in trail])
        return Seed(BRUSH, plane.lift(path), label, axis=plane.axis)

    def pixels(self, trail: list[Pointer]) -> float:
        return 0

    def paint(self, painter: QPainter, view: SliceView) -> None:
        if self.trail and view is self.trail[0].view:
            path = np.array([pointer.screen for pointer in (*self.trail, self.trail[0])])
            draw_lines(
                painter, [path], Eraser.colour if _is_ctrl_held(self.trail) else Brush.colour
            )


def _is_ctrl_held(trail: list[Pointer]) -> bool:
    return bool(trail[0].modifiers & Qt.KeyboardModifier.ControlModifier)


def _is_ball(trail: list[Pointer]) -> bool:
    return _is_ctrl_held(trail) and trail[0].view.plane.axis is not None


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
