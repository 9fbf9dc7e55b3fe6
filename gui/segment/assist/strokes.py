"""Drawing the strokes that teach a classifier."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QPainter

from core.contours.seed_masks import check_placement
from core.contours.seeds import Seed
from core.errors import InputError
from gui.segment.drawing import draw_lines
from gui.segment.mouse import has_moved
from gui.segment.tool import Tool
from gui.segment.view import Pointer, SliceView

if TYPE_CHECKING:
    from gui.segment.assist.teach import TeachPanel
from gui.widgets import colours

_COLOURS = {0: colours.VERMILION, 1: colours.SKY}
_SCREEN_RADIUS = 3.0


class StrokeTool(Tool):
    group = "teach"
    hint = "Paint over an object, and with Shift over the background."

    def __init__(self, panel: "TeachPanel") -> None:
        self._panel = panel
        self._trail: list[Pointer] = []

    def press(self, pointer: Pointer) -> bool:
        self._trail = [pointer]
        return True

    def drag(self, pointer: Pointer) -> None:
        if has_moved(self._trail[-1], pointer):
            self._trail.append(pointer)

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        stroke, self._trail = self._stroke(), []
        try:
            check_placement(stroke, self._panel.session.image)
        except InputError as refusal:
            self._panel.workspace.shell.report(refusal)
        else:
            self._panel.set_strokes((*self._panel.strokes, stroke))

    def cancel(self) -> bool:
        trail, self._trail = self._trail, []
        return bool(trail)

    def paint_strokes(self, painter: QPainter, view: SliceView) -> None:
        """They are shown only while teaching, so as not to be taken for seeds."""
        if not self._panel.action.isChecked():
            return
        for stroke in (*self._panel.strokes, *([self._stroke()] if self._trail else [])):
            section = stroke.section(view.plane)
            if section is not None and _lies_in(stroke, view):
                path = view.to_screen(section.points)
                dab = (
                    path + np.array([[-_SCREEN_RADIUS, 0], [_SCREEN_RADIUS, 0]])
                    if len(path) == 1
                    else path
                )
                draw_lines(painter, [dab], _COLOURS[stroke.label], 2 * _SCREEN_RADIUS)

    def _stroke(self) -> Seed:
        first = self._trail[0]
        is_background = first.shift != self._panel.as_background.isChecked()
        radius = max(_SCREEN_RADIUS / first.view.scale_on_screen(), 1.0)
        points = np.array([pointer.point for pointer in self._trail])
        return Seed("stroke", points, int(not is_background), radius)


def _lies_in(stroke: Seed, view: SliceView) -> bool:
    return view.plane.axis is None or np.ptp(stroke.points[:, view.plane.axis]) < 1
