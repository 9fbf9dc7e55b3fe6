"""Drawing the strokes that teach a classifier."""

from collections.abc import Callable

import numpy as np
from PySide6.QtGui import QPainter

from core.contours.seed_masks import check_placement
from core.contours.seeds import Seed
from core.errors import InputError
from core.segmentation.class_objects import taught_colour
from gui.segment.drawing import draw_lines
from gui.segment.mouse import has_moved
from gui.segment.session import SegmentSession
from gui.segment.tool import TrailTool
from gui.segment.view import Pointer, SliceView
from gui.widgets import colours

_SCREEN_RADIUS = 3.0


class StrokeTool(TrailTool):
    group = "teach"
    hint = "Paint over an object, and with Shift over the background."

    def __init__(self, session: SegmentSession, keep: Callable[[tuple[Seed, ...]], None]) -> None:
        self._session, self._keep = session, keep
        self._edits_before: dict[int, int] = {}  # for each stroke by its place
        self.label = 1  # of the class that is painted
        self.is_chosen = False
        super().__init__()

    def drag(self, pointer: Pointer) -> None:
        if has_moved(self.trail[-1], pointer):
            self.trail.append(pointer)

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        stroke, self.trail = self._stroke(), []
        try:
            check_placement(stroke, self._session.image)
        except InputError as refusal:
            self._session.refused.emit(refusal)
        else:
            strokes = self._session.teaching.strokes
            self._edits_before[len(strokes)] = len(self._session.document.undoable)
            self._keep((*strokes, stroke))

    def undo(self) -> bool:
        strokes, edits = self._session.teaching.strokes, len(self._session.document.undoable)
        if is_latest := bool(strokes) and self._edits_before.get(len(strokes) - 1, 0) >= edits:
            self._keep(strokes[:-1])
        return is_latest

    def paint_strokes(self, painter: QPainter, view: SliceView) -> None:
        """They are shown only while teaching, so as not to be taken for seeds."""
        if not self.is_chosen:
            return
        for stroke in (*self._session.teaching.strokes, *([self._stroke()] if self.trail else [])):
            section = stroke.section(view.plane)
            if section is not None and _lies_in(stroke, view):
                path = view.to_screen(section.points)
                dab = (
                    path + np.array([[-_SCREEN_RADIUS, 0], [_SCREEN_RADIUS, 0]])
                    if len(path) == 1
                    else path
                )
                draw_lines(painter, [dab], stroke_colour(stroke.label), 2 * _SCREEN_RADIUS)

    def _stroke(self) -> Seed:
        first = self.trail[0]
        radius = max(_SCREEN_RADIUS / first.view.scale_on_screen(), 1.0)
        points = np.array([pointer.point for pointer in self.trail])
        return Seed("stroke", points, int(not self.label) if first.shift else self.label, radius)


def stroke_colour(label: int) -> str:
    return taught_colour(label) if label else colours.GREY


def _lies_in(stroke: Seed, view: SliceView) -> bool:
    return view.plane.axis is None or np.ptp(stroke.points[:, view.plane.axis]) < 1
