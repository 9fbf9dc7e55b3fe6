"""Contours see the contrast that the user sees."""

from PySide6.QtCore import QTimer

from core.document.display import window_shown
from gui.segment.canvas import Canvas
from gui.segment.session import SegmentSession


class WindowFollower:
    def __init__(self, session: SegmentSession, canvas: Canvas) -> None:
        self._session = session
        # A drag of the window starts the run again only once it rests.
        self._timer = QTimer(canvas, singleShot=True, interval=250)
        self._timer.timeout.connect(self._follow)
        canvas.display_changed.connect(self._note_display)
        session.options_changed.connect(self._follow)

    def _note_display(self) -> None:
        if self._session.seeds:
            self._timer.start()
        else:
            self._follow()

    def _follow(self) -> None:
        session = self._session
        window = window_shown(session.image, session.display, session.channels)
        if window != session.base_plan.window:
            session.set_options(window=window)
