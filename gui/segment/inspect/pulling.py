"""Pulling and pinning a snake with the mouse."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QPainter, QPen

from core.contours.seed_editing import distance_to_path
from core.contours.snake.events import Pin, Place, Pull, Release, Unpin
from core.imaging.boxes import Plane
from gui.segment.canvas import Canvas
from gui.segment.contour_layer import ContourLayer, screen_lines
from gui.segment.mouse import has_moved
from gui.segment.session import SegmentSession
from gui.segment.tool import Tool
from gui.segment.view import Pointer, SliceView
from gui.widgets.colours import QUANTITIES

_REACH = 7  # screen pixels
_HINT = "Drag the snake to pull it; let go with Shift to pin it. Click it to set or remove a pin."


class Pulling(Tool):
    """Takes a press on the snake, whichever tool is chosen."""

    def __init__(
        self,
        session: SegmentSession,
        canvas: Canvas,
        contour: ContourLayer,
        set_hint: Callable[[str], None],
    ) -> None:
        self._session, self._player = session, session.player
        self._contour, self._set_hint = contour, set_hint
        self._grip: Pointer | None = None
        self._label = 1
        self._is_pulling = False
        canvas.layers.append(self._paint_pins)
        session.seeds_changed.connect(self._say_how)
        session.method_changed.connect(self._say_how)
        self._player.watch("pins", _pins)

    def press(self, pointer: Pointer) -> bool:
        if self._pins_in(pointer.view) is None:
            return False
        outlines = self._contour.outlines_in(pointer.view.plane)
        for outline, line in zip(outlines, screen_lines(outlines, pointer.view), strict=True):
            if distance_to_path(line, pointer.screen) <= _REACH:
                self._grip, self._label, self._is_pulling = pointer, outline.label, False
                return True
        return False

    def drag(self, pointer: Pointer) -> None:
        if self._grip is not None and (self._is_pulling or has_moved(self._grip, pointer)):
            self._is_pulling = True
            self._player.send(Pull(_place(self._grip), _place(pointer), self._label), play=True)

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        pins = self._pins_in(pointer.view)
        event: Any = Pin(_place(pointer), self._label)
        if self._is_pulling and not pointer.shift:
            event = Release(self._label)
        elif not self._is_pulling and pins is not None and len(pins):
            is_on_a_pin = np.hypot(*(pins - pointer.screen).T).min() <= _REACH
            event = Unpin(_place(pointer), self._label) if is_on_a_pin else event
        self._grip, self._is_pulling = None, False
        self._player.send(event, play=True)

    def cancel(self) -> bool:
        was_pulling, self._grip, self._is_pulling = self._is_pulling, None, False
        if was_pulling:
            self._player.send(Release(self._label))
        return was_pulling

    def _pins_in(self, view: SliceView) -> np.ndarray | None:
        """On the screen. None if there is no snake in this view."""
        frame = self._player.frame
        pins = frame.views.get("pins") if frame else None
        is_here = self._session.solver_plane(view.plane) is not None
        return view.to_screen(pins) if pins is not None and is_here else None

    def _paint_pins(self, painter: QPainter, view: SliceView) -> None:
        painter.setPen(QPen(QColor("white"), 1.5))
        painter.setBrush(QColor(QUANTITIES["pin"]))
        for x, y in () if (pins := self._pins_in(view)) is None else pins:
            painter.drawEllipse(QPointF(x, y), 4.5, 4.5)

    def _say_how(self) -> None:
        session = self._session
        if session.seeds and "pins" in getattr(session.solver_class, "fields", ()):
            self._set_hint(f"Enter: next object. {_HINT}")


def _place(pointer: Pointer) -> Place:
    return float(pointer.position[0]), float(pointer.position[1])


def _pins(run: Any) -> np.ndarray | None:
    if "pins" not in run.solver.fields:
        return None
    field = run.solver.field(run.state, run.settings, "pins", Plane())
    return field and field.values
