"""The pane that shows the objects' surfaces. It does nothing until it is first shown."""

from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from core.document.document import Change
from core.errors import Progress
from core.imaging.meshes import Surface
from gui.segment.canvas import Canvas
from gui.segment.session import SegmentSession
from gui.shell.host import Host
from gui.widgets.colours import QUANTITIES
from gui.widgets.controls import OneLine, icon_button, plain_label, row_of, text_button
from gui.widgets.opengl import SpaceView

if TYPE_CHECKING:
    from core.document.mesh_scene import MeshScene

_LIVE = "moving surface"


class SurfacePanel(QWidget):
    def __init__(self, host: Host, session: SegmentSession, canvas: Canvas) -> None:
        super().__init__()
        self._host, self._session, self._canvas = host, session, canvas
        self.scenery: MeshScene | None = None
        self.stage: Any = None
        self._space: SpaceView | None = None
        self._known: dict[int, Surface] = {}
        self._is_stale = True
        self._framed = 0.0  # the radius of the scene that the camera was placed for
        self._position: object = None  # of the run, when its contour was last asked for
        self._next_live = 0.0
        self.message = plain_label(wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        tips = OneLine()
        tips.setText("Drag to turn, click to select.")
        tip = (
            "Scissors. Draw round what to cut away, at any depth. With a selection, only from that"
        )
        self.scissors = icon_button("content-cut", tip, lambda: None)
        self.scissors.setCheckable(True)
        self.scissors.toggled.connect(self._show_cursor)
        self.reset = text_button("Reset view", "See all the objects, from the front", self._frame)
        self.fill = icon_button("arrow-expand", "Give the 3D view all the room", self._arrange)
        self.fill.setCheckable(True)
        self._controls = row_of(tips, self.scissors, self.reset, self.fill, wide=tips)
        self._controls.setProperty("role", "controls")
        self._controls.setContentsMargins(4, 0, 2, 2)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(2)
        self._layout.addWidget(self.message, 1)
        self._layout.addWidget(self._controls)
        # A burst of edits costs one rebuild.
        self._soon = QTimer(self, singleShot=True, interval=150)
        self._soon.timeout.connect(self._build)
        canvas.add_surfaces(self)
        look: dict[str, Any] = {"icon": "cube-outline", "tip": "Show the objects' surfaces in 3D"}
        self._action = host.add_action(
            "View",
            "Surfaces in 3D",
            self._arrange,
            toolbar=True,
            checked=False,
            shortcut="Alt+5",
            **look,
        )
        self._session.document_changed.connect(self._note_document)
        self._session.edited.connect(self._note_edit)
        self._session.player.frame_changed.connect(self._follow_run)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._soon.start()

    @property
    def _has_volume(self) -> bool:
        return self._session.image.ndim == 3 and not self._session.image.frames

    def _arrange(self, *_: object) -> None:
        is_shown = self._action.isChecked() and self._has_volume
        self._canvas.show_surfaces(is_shown, alone=self.fill.isChecked())

    def _note_document(self) -> None:
        self._action.setEnabled(self._has_volume)
        self._arrange()
        self._known, self.scenery, self._framed = {}, None, 0
        self._say("Building the surfaces…")
        self._mark_stale()

    def _note_edit(self, change: Change) -> None:
        if change.region is not None:
            self._known = {n: s for n, s in self._known.items() if n not in change.objects_after}
        self._mark_stale()

    def _mark_stale(self) -> None:
        self._is_stale = True
        self._host.jobs.cancel(self)
        if self.isVisible():
            self._soon.start()

    def _follow_run(self) -> None:
        """A level set is drawn as it moves, but most of the time is left to the run."""
        player, jobs = self._session.player, self._host.jobs
        frame = player.frame
        if frame is None or not self.isVisible() or self._session.run_plane.axis is not None:
            return
        is_free = not jobs.busy(_LIVE) and monotonic() > self._next_live
        if is_free and (position := (frame.generation, frame.step)) != self._position:
            self._position = position
            player.ask(_contour_of, self._build_live)

    def _build_live(self, contour: Any) -> None:
        from core.document.live_mesh import scene_with_contour

        if contour is None or self._host.jobs.busy(_LIVE):
            return
        (label, inside, grid), began = contour, monotonic()
        document, known = self._session.document.snapshot(), self._known

        def show(scenery: "MeshScene") -> None:
            frame = self._session.player.frame
            self._next_live = monotonic() + 2 * (monotonic() - began)
            # At rest the contour is an object, whose own surface may have come already.
            if frame is not None and (frame.playing or self._is_stale):
                self._show(scenery)
                self._mark_stale()

        work = partial(
            scene_with_contour, document, label, inside, grid, QUANTITIES["contour"], known
        )
        self._host.jobs.latest(_LIVE, "", work, show)

    def _build(self) -> None:
        from core.document.mesh_scene import mesh_scene_of

        if (frame := self._session.player.frame) is not None and frame.playing:
            self._soon.start()
            return
        self._is_stale, document = False, self._session.document.snapshot()
        if not self._has_volume:
            self._say("Open a volume to see its objects in 3D.")
            return
        known = self._known

        def build(progress: Progress) -> "MeshScene":
            return mesh_scene_of(document.image, document.layers, document.objects, known, progress)

        self._host.jobs.latest(self, "", build, self._keep)

    def _keep(self, scenery: "MeshScene") -> None:
        self._known = scenery.surfaces
        self._show(scenery)

    def _show(self, scenery: "MeshScene") -> None:
        self.scenery = scenery
        # Before there is anything to show: it is slow to make, and Qt makes the window anew.
        if self._space is None:
            self._space = SpaceView()
            self._layout.insertWidget(0, self._space, 1)
            if self._space.view is not None:
                from gui.segment.volume.space_mouse import SpaceMouse
                from gui.segment.volume.stage import Stage

                self.stage = Stage(self._space.view)
                SpaceMouse(self.stage, self.scissors, self._host, self._session, self._canvas)
        if not len(scenery.faces):
            self._framed = 0
            self._say("Each object that you outline appears here.")
            return
        if self.stage is not None:
            self.stage.show(scenery, self._session.image)
        self._say("")  # which paints at once, so the mesh must be there
        if scenery.radius > 1.3 * self._framed and self.stage is not None:
            self.stage.frame(scenery, turn=not self._framed)
            self._framed = scenery.radius

    def _show_cursor(self, *_: object) -> None:
        shapes = Qt.CursorShape
        self.stage.view.setCursor(
            shapes.CrossCursor if self.scissors.isChecked() else shapes.ArrowCursor
        )

    def _frame(self) -> None:
        if self.scenery is not None and self.stage is not None:
            self.stage.frame(self.scenery)
            self._framed = self.scenery.radius

    def _say(self, text: str) -> None:
        """A message takes the place of the view."""
        self.message.setText(text)
        self.message.setVisible(bool(text))
        for button in (self.reset, self.scissors):
            button.setEnabled(not text and self.stage is not None)
        if self._space is not None:
            self._space.setVisible(not text)


def _contour_of(run: Any) -> Any:
    solver = run.solver
    cells = solver.cells_inside(run.state) if solver.problem.image.ndim == 3 else None
    return cells and (solver.problem.labels[-1], *cells)
