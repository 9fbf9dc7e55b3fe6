"""The moving contour on the canvas."""

from typing import Any

import numpy as np
from PySide6.QtGui import QPainter

from core.contours.solver import Outline
from core.imaging.boxes import Plane
from core.solving.run import Run
from gui.segment.canvas import Canvas
from gui.segment.drawing import draw_lines
from gui.segment.session import SegmentSession
from gui.segment.view import SliceView
from gui.widgets.colours import QUANTITIES


def screen_lines(outlines: list[Outline], view: SliceView) -> list[np.ndarray]:
    paths = [np.vstack([o.points, o.points[:1]]) if o.closed else o.points for o in outlines]
    if not paths:
        return []
    return np.split(view.to_screen(np.vstack(paths)), np.cumsum([len(p) for p in paths[:-1]]))


class ContourLayer:
    def __init__(self, session: SegmentSession, canvas: Canvas) -> None:
        self._session, self._canvas = session, canvas
        self._watched: dict[Plane, Plane | None] = {}
        self._outlines: dict[Plane, list[Outline]] = {}
        canvas.planes_changed.connect(self._watch)
        session.player.frame_changed.connect(self._follow)

    def outlines_in(self, plane: Plane) -> list[Outline]:
        return self._outlines.get(plane, [])

    def paint(self, painter: QPainter, view: SliceView) -> None:
        colours, by_colour = self._session.proposal_colours, dict[str, list[Outline]]()
        for outline in self.outlines_in(view.plane):
            colour = colours.get(outline.label, QUANTITIES["contour"])
            by_colour.setdefault(colour, []).append(outline)
        for colour, outlines in by_colour.items():
            draw_lines(painter, screen_lines(outlines, view), colour)

    def _follow(self) -> None:
        player = self._session.player
        # The last contour stays up while its successor is prepared, so that it does not flicker.
        if player.frame is not None or not player.loading:
            self._outlines = player.frame.views.get("outlines", {}) if player.frame else {}
        self._watch()
        self._canvas.redraw()

    def _watch(self) -> None:
        planes = {plane: self._session.solver_plane(plane) for plane in self._canvas.planes}

        def probe(run: Run[Any]) -> dict[Plane, list[Outline]]:
            solver: Any = run.solver
            return {
                shown: solver.outlines(run.state, own)
                for shown, own in planes.items()
                if own is not None and (own.axis is None) == (solver.problem.image.ndim == 2)
            }

        if planes != self._watched:
            self._watched = planes
            self._session.player.watch("outlines", probe)
