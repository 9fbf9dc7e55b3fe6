"""The mouse in the 3D view: a click picks an object, and the scissors cut through it."""

from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QVBoxLayout, QWidget

from core.document.document import Change
from core.document.gestures import SCISSORS, Seed
from core.document.mesh_scene import voxel_points
from core.imaging.sight_lines import voxels_along
from gui.segment.canvas import Canvas
from gui.segment.drawing import draw_lines
from gui.segment.mouse import CLICK_SLACK
from gui.segment.session import SegmentSession
from gui.shell.host import Host
from gui.widgets import colours

_LEFT = Qt.MouseButton.LeftButton


class SpaceMouse(QWidget):
    """It lies over the view, and draws the scissors' loop."""

    def __init__(
        self,
        stage: Any,
        scissors: QAbstractButton,
        host: Host,
        session: SegmentSession,
        canvas: Canvas,
    ) -> None:
        super().__init__(stage.view)
        self._stage, self._scissors, self._host = stage, scissors, host
        self._session, self._canvas = session, canvas
        self._trail: list[tuple[float, float]] = []
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        layout = QVBoxLayout(stage.view)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self)
        stage.view.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent) or _LEFT not in event.buttons() | event.button():
            return False
        self._trail.append((event.position().x(), event.position().y()))
        is_cutting = self._scissors.isChecked()
        if event.type() == QEvent.Type.MouseButtonRelease:
            trail, self._trail = np.array(self._trail), []
            if np.ptp(trail, axis=0).max() <= CLICK_SLACK:
                self._pick(trail[0], bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier))
            elif is_cutting and len(trail) > 2:
                self._cut(trail)
        self.update()
        return is_cutting

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._trail and self._scissors.isChecked():
            loop = np.array([*self._trail, self._trail[0]])
            with QPainter(self) as painter:
                draw_lines(painter, [loop], colours.VERMILION)

    def _sight(self, places: np.ndarray) -> np.ndarray:
        """The eye, and then a point behind each place on the screen, in voxels."""
        return voxel_points(self._stage.sight(places), self._session.image)

    def _pick(self, place: np.ndarray, adds: bool) -> None:
        session, (eye, towards) = self._session, self._sight(place[None])
        session.settle()
        for voxel in voxels_along(eye, towards, session.image.shape):
            if under := session.document.objects_at(voxel):
                session.select(session.selected ^ {under[-1]} if adds else under[-1:])
                self._canvas.go_to(voxel, reveal=True)
                return

    def _cut(self, loop: np.ndarray) -> None:
        from core.document.edits import snip

        def done(change: Change) -> None:
            document.commit(change)
            self._host.set_hint(f"Cut with the {change}." if change.deltas else "Nothing was cut.")

        session, gesture = self._session, Seed(SCISSORS, self._sight(loop), 0)
        self._scissors.setChecked(False)  # so that the next drag turns the view, to see the cut
        session.finish()
        document, selected = session.document, session.selected
        self._host.jobs.on_document(
            "Cutting", session, lambda objects, _: snip(objects, gesture, selected), done
        )
