"""Drawing seeds with the mouse."""

import numpy as np
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from core.contours.seed_editing import path_of
from core.contours.seeds import Seed
from gui.segment.drawing import draw_lines
from gui.segment.mouse import has_moved
from gui.segment.seed_layer import SeedLayer, seed_colour
from gui.segment.tool import TrailTool
from gui.segment.view import Pointer, SliceView

_CLOSING_DISTANCE = 9  # screen pixels


class SeedTool(TrailTool):
    """Draws one kind of seed by dragging. With any of them, a click is a click seed."""

    def __init__(self, seeds: SeedLayer, kind: str, hint: str, background: bool = False) -> None:
        self.hint, self.group = hint, "stroke" if kind == "stroke" else "outline"
        self._seeds, self._kind, self._background = seeds, kind, background
        super().__init__()

    def options(self) -> list[QWidget]:
        options = self._seeds.options
        return [options.radius_row] * (self._kind in ("click", "stroke")) + [options.slice_row]

    def drag(self, pointer: Pointer) -> None:
        if self._kind in ("box", "ellipse", "click"):
            self.trail[1:] = [pointer]
        elif has_moved(self.trail[-1], pointer):
            self.trail.append(pointer)

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        trail, self.trail = self.trail, []
        if self._kind == "click" or not any(has_moved(trail[0], later) for later in trail):
            self._add("click", [pointer], self._background)
        else:
            self._add(self._kind, trail, self._background)

    def click(self, pointer: Pointer) -> None:
        self._add("click", [pointer], background=True)

    def paint(self, painter: QPainter, view: SliceView) -> None:
        if len(self.trail) > 1 and view is self.trail[0].view and self._kind != "click":
            kind = self._kind if self._kind in ("box", "ellipse") else "line"
            path = path_of(Seed(kind, np.array([pointer.position for pointer in self.trail])))
            colour = seed_colour(int(not self._background))
            draw_lines(painter, [view.to_screen(path)], colour)

    def _add(self, kind: str, trail: list[Pointer], background: bool) -> None:
        points = np.array([pointer.position for pointer in trail])
        self._seeds.add(kind, points, trail[0].view.plane, background, joins=trail[-1].shift)


class CornerTool(SeedTool):
    """A polygon or an open line, one click for each corner. The last point follows the pointer."""

    def press(self, pointer: Pointer) -> bool:
        if self.trail and pointer.view.plane != self.trail[0].view.plane:
            self.trail = []
        return True

    def drag(self, pointer: Pointer) -> None: ...

    def release(self, pointer: Pointer) -> None:
        corners = self.trail[:-1]
        if self._kind == "polygon" and len(corners) >= 3:
            gap = pointer.view.to_screen(corners[0].position) - pointer.screen
            if np.hypot(*gap) <= _CLOSING_DISTANCE:
                self.finish()
                return
        if not corners or has_moved(corners[-1], pointer):
            self.trail = [*corners, pointer, pointer]

    def hover(self, pointer: Pointer | None) -> None:
        if self.trail and pointer is not None and pointer.view is self.trail[0].view:
            self.trail[-1] = pointer
            pointer.view.redraw()

    def click(self, pointer: Pointer) -> None:
        if not self.finish():
            super().click(pointer)

    def double_click(self, pointer: Pointer) -> bool:
        return self.finish()

    def finish(self) -> bool:
        corners, self.trail = self.trail[:-1], []
        if corners:
            self._add(self._kind, corners, background=False)
        return bool(corners)
