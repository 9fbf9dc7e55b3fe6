"""Run B of a comparison, on a second picture beside the canvas."""

from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QHBoxLayout, QWidget

from core.contours.methods import METHODS
from core.contours.runs import make_solver
from core.contours.solver import Outline
from core.imaging.boxes import Plane
from gui.running.comparison import RunComparison, RunHeading
from gui.running.worker import RunFrame
from gui.segment.contour_layer import screen_lines
from gui.segment.drawing import draw_lines, draw_text
from gui.segment.view import Pointer, SliceView
from gui.segment.workbench import Workbench
from gui.widgets.colours import colour

_PROBE = "outlines"


class SecondView:
    """It shows the active slice, and pans and zooms with it. Only A shows the objects."""

    def __init__(self, workspace: Workbench) -> None:
        self._workspace, self._session, self._canvas = (
            workspace,
            workspace.session,
            workspace.canvas,
        )
        self.comparison = RunComparison(
            workspace.player,
            self._session,
            METHODS,
            lambda solver, method: make_solver(solver.problem, method),
        )
        self.comparison.install(workspace, workspace.plots)
        self.view: SliceView | None = None  # built when first needed
        self.outlines: list[Outline] = []
        self._grip: Pointer | None = None
        self._watched: Plane | None = None
        self.comparison.changed.connect(self._show)
        for signal in (self._session.document_changed, self._session.options_changed):
            signal.connect(self._take_stored)

    def _take_stored(self) -> None:
        if self._session.comparison != self.comparison.variant:
            self.comparison.set(self._session.comparison)
        self._follow()

    def _build(self) -> SliceView:
        canvas = self._canvas
        view = SliceView([self._workspace.seeds.paint, self._paint])
        view.pressed.connect(lambda pointer: setattr(self, "_grip", pointer))
        view.released.connect(lambda: setattr(self, "_grip", None))
        view.moved.connect(self._pan)
        view.scrolled.connect(lambda count: canvas.step_slice(canvas.active, count))
        view.zoomed.connect(lambda factor, about: canvas.active.zoom(factor, about))
        sources = [each.needs_pixels for each in canvas.all_views] + [view.box.sigResized]
        for signal in (
            *sources,
            canvas.planes_changed,
            canvas.display_changed,
            self._session.edited,
            self._session.seeds_changed,
        ):
            signal.connect(self._follow)
        self.comparison.frame_changed.connect(self._show_frame)
        canvas.layers.append(self._paint_first_letter)
        self.headings = QWidget()
        layout = self._heading_row = QHBoxLayout(self.headings)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for side in range(2):
            layout.addWidget(RunHeading(self.comparison, side), 1)
        layout.addStretch()  # over a map
        stage, middle = self._workspace.stage, self._workspace.middle
        middle.insertWidget(middle.indexOf(stage), self.headings)
        stage.insertWidget(1, view)
        self._workspace.views |= {"Run B": view, "Names of the runs": self.headings}
        return view

    def _show(self) -> None:
        variant = self.comparison.variant
        self._session.change(comparison=variant)
        self.view = self.view or self._build()
        self.outlines = []
        for widget in (self.view, self.headings):
            widget.setVisible(variant is not None)
        self._workspace.stage.setSizes([1000] * self._workspace.stage.count())
        self._follow()
        self._canvas.redraw()

    def _follow(self, *_: object) -> None:
        active, view = self._canvas.active, self.view
        if view is None or self.comparison.variant is None:
            return
        view.follow(active)
        own, source = view.picture, active.picture
        own.setVisible(source.isVisible() and source.image is not None)
        if own.isVisible():
            own.setImage(source.image, autoLevels=False, levels=None)
            own.setTransform(source.transform())
        first, second, *others = self._workspace.stage.sizes()
        for at, width in enumerate((first, second, sum(others))):
            self._heading_row.setStretch(at, width)
        self._watch()
        view.redraw()

    def _watch(self) -> None:
        plane = self._session.solver_plane(self._canvas.active.plane)

        def probe(run: Any) -> list[Outline]:
            fits = plane is not None and (plane.axis is None) == (
                run.solver.problem.image.ndim == 2
            )
            return run.solver.outlines(run.state, plane) if fits else []

        if plane != self._watched:
            self._watched = plane
            self.comparison.watch(_PROBE, probe)

    def _show_frame(self, frame: RunFrame | None) -> None:
        if frame is not None or not self.comparison.loading:
            self.outlines = frame.views.get(_PROBE, []) if frame else []
        self._watch()
        if self.view is not None:
            self.view.redraw()

    def _pan(self, pointer: Pointer) -> None:
        if self._grip is not None:
            self._canvas.active.pan(pointer.screen - self._grip.screen)
            self._grip = pointer

    def _paint(self, painter: QPainter, view: SliceView) -> None:
        draw_lines(painter, screen_lines(self.outlines, view), colour("contour"))
        _paint_letter(painter, view, "B")

    def _paint_first_letter(self, painter: QPainter, view: SliceView) -> None:
        if self.comparison.variant is not None and view is self._canvas.active:
            _paint_letter(painter, view, "A")


def _paint_letter(painter: QPainter, view: SliceView, letter: str) -> None:
    corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop
    draw_text(painter, QRectF(view.rect()).adjusted(7, 4, -7, -4), corner, letter)


def install(workspace: Workbench) -> SecondView:
    return SecondView(workspace)
