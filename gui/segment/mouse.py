"""Who gets the pointer: a grabber, the chosen tool, or the view itself to pan."""

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal

from gui.segment.canvas import Canvas
from gui.segment.tool import Tool
from gui.segment.view import Pointer

CLICK_SLACK = 4  # screen pixels that a click may wander


class Mouse(QObject):
    hovered = Signal(object)  # a Pointer, or None

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.tool = Tool()
        # Each is offered a left press before the chosen tool is, whichever that is.
        self.grabbers: list[Tool] = []
        self._canvas = canvas
        self._down: Pointer | None = None
        self._holder: Tool | None = None
        self._panned_to: np.ndarray | None = None
        for view in canvas.all_views:
            view.pressed.connect(self._press)
            view.moved.connect(self._move)
            view.released.connect(self._release)
            view.double_clicked.connect(self._double_click)
            view.left.connect(lambda: self._hover(None))

    def use(self, tool: Tool) -> None:
        self.cancel()
        self.tool.hover(None)
        self.tool = tool
        for view in self._canvas.all_views:
            view.viewport().setCursor(tool.cursor)

    def cancel(self) -> bool:
        """Drop any gesture in progress. True if there was one."""
        holder, self._holder, self._down = self._holder, None, None
        was_drawing = (holder or self.tool).cancel()
        self._canvas.redraw()
        return was_drawing

    def _press(self, pointer: Pointer) -> None:
        if self._down is not None and pointer.button != self._down.button:
            return
        self._canvas.activate(pointer.view)
        self._down, self._holder, self._panned_to = pointer, None, None
        if pointer.button == Qt.MouseButton.LeftButton:
            self._holder = next((t for t in (*self.grabbers, self.tool) if t.press(pointer)), None)
        pointer.view.redraw()

    def _double_click(self, pointer: Pointer) -> None:
        if not self.tool.double_click(pointer):
            self._press(pointer)

    def _hand_on_drag(self, pointer: Pointer) -> None:
        holder, down = self._holder, self._down
        if holder and down and not holder.takes_drags and has_moved(down, pointer):
            takers = (each for each in (*self.grabbers, self.tool) if each.takes_drags)
            self._holder = next((each for each in takers if each.press(down)), None)

    def _move(self, pointer: Pointer) -> None:
        self._hand_on_drag(pointer)
        if self._holder is not None:
            self._holder.drag(pointer)
        elif self._down is not None:
            if self._panned_to is None and has_moved(self._down, pointer):
                self._panned_to = self._down.screen
            if self._panned_to is not None:
                pointer.view.pan(pointer.screen - self._panned_to)
                self._panned_to = pointer.screen
        self._hover(pointer)
        if self._down is not None:
            self._canvas.redraw()

    def _release(self, pointer: Pointer) -> None:
        if self._down is None or pointer.button != self._down.button:
            return
        self._hand_on_drag(pointer)
        holder, self._holder, self._down = self._holder, None, None
        if holder is not None:
            holder.release(pointer)
        elif self._panned_to is None and pointer.button == Qt.MouseButton.MiddleButton:
            self._canvas.go_to(pointer.point)
        elif self._panned_to is None:
            self.tool.click(pointer)
        self._canvas.redraw()

    def _hover(self, pointer: Pointer | None) -> None:
        self.tool.hover(pointer)
        self.hovered.emit(pointer)


def has_moved(start: Pointer, end: Pointer) -> bool:
    return bool(np.abs(end.screen - start.screen).max() > CLICK_SLACK)
