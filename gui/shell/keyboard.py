"""Who has the keyboard: a field while the user types in it, and otherwise the shortcuts."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLineEdit,
    QWidget,
)

_LEAVING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)


class Keyboard(QObject):
    """A field is left with Enter, with Escape, or with a click anywhere else."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        # A click on something that takes no focus gives it to the nearest ancestor that does.
        window.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._note_focus)

    def release(self) -> None:
        self._window.setFocus()

    def keeps(self, event: QEvent) -> bool:
        """Whether a key goes to the focused widget, before it can be a shortcut."""
        assert isinstance(event, QKeyEvent)
        focus = QApplication.focusWidget()
        if event.key() not in _LEAVING_KEYS or focus is None or not _is_field(focus):
            return event.key() == Qt.Key.Key_Space and isinstance(focus, QAbstractButton)
        line = focus if isinstance(focus, QLineEdit) else focus.findChild(QLineEdit)
        while event.key() == Qt.Key.Key_Escape and line and line.isUndoAvailable():
            line.undo()
        QTimer.singleShot(0, focus, lambda: self.release() if focus.hasFocus() else None)
        return True

    def _note_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        """Qt passes the focus of a widget that goes away to the next one, which may be a field."""
        is_gone = old is not None and not (old.isVisible() and old.isEnabled())
        if is_gone and new is not None and new.window() is self._window and _is_field(new):
            self.release()


def _is_field(widget: QWidget) -> bool:
    is_typed_in = isinstance(widget, QComboBox) and widget.isEditable()
    return is_typed_in or isinstance(widget, QLineEdit | QAbstractSpinBox)
