"""A rotatable 3D view, or the reason why this machine cannot show one."""

from functools import cache
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QOffscreenSurface, QOpenGLContext
from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget

from gui.widgets.colours import BACKDROP
from gui.widgets.controls import plain_label


@cache
def missing_opengl() -> str:
    """What is missing, or nothing if 3D views work."""
    surface, context = QOffscreenSurface(), QOpenGLContext()
    surface.create()
    try:
        if context.create() and context.makeCurrent(surface):
            context.doneCurrent()
            import pyqtgraph.opengl  # noqa: F401

            return ""
    except ImportError:
        pass
    return (
        "This 3D view needs OpenGL, which this display does not offer. On Linux, install Mesa "
        "(libgl1 and libgl1-mesa-dri). Everything else works without it."
    )


class SpaceView(QWidget):
    """Holds a pyqtgraph GLViewWidget as `view`, or a message while `view` is None."""

    def __init__(self) -> None:
        super().__init__()
        self.view: Any = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        if reason := missing_opengl():
            message = plain_label(reason, wrap=True)
            message.setAlignment(Qt.AlignmentFlag.AlignCenter)
            layout.addWidget(message)
        else:
            from pyqtgraph.opengl import GLViewWidget

            self.view = GLViewWidget()
            self.view.setBackgroundColor(BACKDROP)
            layout.addWidget(self.view)
            # Qt makes the window anew for its first OpenGL widget, and that takes the keys away.
            if active := QApplication.activeWindow():
                QTimer.singleShot(0, active, active.activateWindow)
