"""Dragging on the picture to set the window and level."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from core.document.display import Levels, automatic_display, dragged_levels
from gui.segment.canvas import Canvas
from gui.segment.drawing import draw_text
from gui.segment.session import SegmentSession
from gui.segment.tool import Tool
from gui.segment.view import Pointer, SliceView

_SWEEP = 250  # screen pixels that double the width, or move the level by one width


class WindowLevel(Tool):
    hint = "Drag right to widen the window, and up to brighten. Double-click resets it."
    cursor = Qt.CursorShape.SizeAllCursor
    group = "measure"

    def __init__(self, session: SegmentSession, canvas: Canvas) -> None:
        self._session, self._canvas = session, canvas
        self._start: tuple[Pointer, Levels] | None = None

    def press(self, pointer: Pointer) -> bool:
        self._start = pointer, self._canvas.display.levels[self._canvas.channel]
        return True

    def drag(self, pointer: Pointer) -> None:
        if self._start is not None:
            across, down = (pointer.screen - self._start[0].screen) / _SWEEP
            down = -down if self._session.image.tones.inverted else down
            self._canvas.set_levels(dragged_levels(self._start[1], across, down))

    def release(self, pointer: Pointer) -> None:
        self._start = None

    def double_click(self, pointer: Pointer) -> bool:
        self._canvas.set_levels(automatic_display(self._session.image).levels[self._canvas.channel])
        return True

    def cancel(self) -> bool:
        start, self._start = self._start, None
        if start is not None:
            self._canvas.set_levels(start[1])
        return start is not None

    def paint(self, painter: QPainter, view: SliceView) -> None:
        if self._start is not None and view is self._start[0].view:
            low, high = self._canvas.display.levels[self._canvas.channel]
            corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop
            text = f"Level {(low + high) / 2:.4g}, width {high - low:.4g}"
            draw_text(painter, QRectF(view.rect()).adjusted(7, 4, -7, -4), corner, text)
