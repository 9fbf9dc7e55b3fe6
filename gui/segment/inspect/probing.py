"""A view's standing question to the run, which follows the active slice and the zoom."""

from collections.abc import Hashable
from typing import Any

from core.imaging.boxes import Plane
from core.solving.run import Run
from gui.running.worker import Probe, RunFrame
from gui.segment.canvas import Canvas
from gui.segment.session import SegmentSession
from gui.segment.view import SliceView


class Probing:
    """`answer` is the newest one, for the plane `plane` of the active view."""

    name = ""

    def __init__(self, session: SegmentSession, canvas: Canvas) -> None:
        self.session, self.player, self.canvas = session, session.player, canvas
        self.answer: Any = None
        self.plane = Plane()
        self._is_on = False
        self._asked: Hashable = None
        self.canvas.planes_changed.connect(self.refresh)
        for view in self.canvas.all_views:
            view.needs_pixels.connect(self.refresh)
        self.player.frame_changed.connect(self._take)

    def question(self, view: SliceView, plane: Plane) -> tuple[Hashable, Probe]:
        """What the question depends on, and the question. `plane` is as the solver knows it."""
        raise NotImplementedError

    def show_answer(self) -> None:
        self.canvas.redraw()

    def switch(self, on: bool) -> None:
        self._is_on = on
        self.refresh()

    def refresh(self) -> None:
        view, player = self.canvas.active, self.player
        shown, own = view.plane, self.session.solver_plane(view.plane)
        if not self._is_on or own is None:
            if self._asked is not None:
                self._asked = self.answer = None
                player.unwatch(self.name)
                self.show_answer()
            return
        key, ask = self.question(view, own)

        def probe(run: Run[Any]) -> tuple[Plane, Any]:
            solver: Any = run.solver
            fits = (own.axis is None) == (solver.problem.image.ndim == 2)
            return shown, ask(run) if fits else None

        if (shown, own, key) != self._asked:
            self._asked = shown, own, key
            player.watch(self.name, probe)

    def _take(self, frame: RunFrame | None) -> None:
        self.refresh()
        if self._asked is not None and (frame is not None or not self.player.loading):
            self.plane, self.answer = (frame and frame.views.get(self.name)) or (Plane(), None)
            self.show_answer()
