"""What the left mouse button does on the canvas."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from gui.segment.view import Pointer, SliceView


class Tool:
    hint = ""
    group = "outline"  # its place on the rail: one of GROUPS
    cursor = Qt.CursorShape.CrossCursor
    takes_drags = True  # or else a press that moves goes to whoever would have had it

    def options(self) -> list[QWidget]:
        """A few small widgets, which the toolbar shows while this is the active tool."""
        return []

    def press(self, pointer: Pointer) -> bool:
        """True takes the drag that follows. A drag that nobody takes pans the view."""
        return False

    def drag(self, pointer: Pointer) -> None: ...

    def release(self, pointer: Pointer) -> None: ...

    def click(self, pointer: Pointer) -> None:
        """A left or right click that `press` did not take, and that did not become a pan."""

    def double_click(self, pointer: Pointer) -> bool:
        """False treats it as one more press."""
        return False

    def hover(self, pointer: Pointer | None) -> None:
        """None when the pointer leaves the canvas."""

    def paint(self, painter: QPainter, view: SliceView) -> None:
        """Draw the gesture in progress, in screen positions."""

    def finish(self) -> bool:
        """Enter was pressed. True if that completed a gesture."""
        return False

    def clear(self) -> bool:
        """Esc was pressed, with no gesture in progress. True if the tool had marks to clear."""
        return False

    def undo(self) -> bool:
        """Ctrl+Z was pressed. True if the tool took back a mark that is no part of the document."""
        return False

    def cancel(self) -> bool:
        """Drop the gesture in progress. True if there was one."""
        return False


class TrailTool(Tool):
    """One that keeps the pointer's places since the press."""

    def __init__(self) -> None:
        self.trail: list[Pointer] = []

    def press(self, pointer: Pointer) -> bool:
        self.trail = [pointer]
        return True

    def cancel(self) -> bool:
        trail, self.trail = self.trail, []
        return bool(trail)
