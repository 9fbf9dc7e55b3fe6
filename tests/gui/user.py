"""Works the window with mouse and key events, as a person would."""

import time

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from core.document.document import Document

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier


class User:
    def __init__(self, window):
        self.window = window
        self.segment = window.segment
        self.session = window.segment.session

    def wait_until(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while True:
            QApplication.processEvents()
            if condition():
                return
            assert time.monotonic() < deadline, f"still waiting. {self.window.banner.message}"
            time.sleep(0.002)

    def settle(self):
        """Wait until nothing is loading, running or being saved."""
        workspaces = self.window.workspaces.values()
        for _ in range(2):
            self.wait_until(
                lambda: not self.window.jobs.running and all(w.player.idle for w in workspaces)
            )

    def show(self, image, method=None):
        self.segment.set_document(Document(image), "phantom")
        if method:
            self.choose_method(method)
        self.settle()

    def choose_method(self, name):
        self.choose(self.window.front.method_panel.method, name)

    def choose(self, menu, data):
        assert menu.findData(data) >= 0, data
        menu.setCurrentIndex(menu.findData(data))
        menu.activated.emit(menu.currentIndex())

    def key(self, keys):
        front = self.window.front
        (front.canvas.active if front is self.segment else front.centralWidget()).setFocus()
        QTest.keySequence(self.window, QKeySequence(keys))

    def command(self, text):
        """Choose the menu item with this text."""
        (action,) = {e.action for e in self.window.menus.shown() if e.action.text() == text}
        assert action.isEnabled(), text
        action.trigger()

    def press(self, button):
        assert button.isEnabled()
        QTest.mouseClick(button, LEFT)

    def click_widget(self, widget, place, button=LEFT, to=None):
        """Press at an (x, y), and let go there or at another."""
        start, end = (
            QPoint(*np.round(at).astype(int)) for at in (place, place if to is None else to)
        )
        QTest.mousePress(widget, button, PLAIN, start)
        QTest.mouseMove(widget, end)
        QTest.mouseRelease(widget, button, PLAIN, end)

    def type_into(self, box, text):
        box.setFocus()
        box.selectAll()
        QTest.keyClicks(box, text)
        QTest.keyClick(box, Qt.Key.Key_Return)

    def spot(self, position, view=None):
        """Where a (row, column) of a view's plane is on the screen."""
        x, y = (view or self.segment.canvas.views[0]).to_screen(np.array(position, float))
        return QPoint(round(x), round(y))

    def click(self, position, button=LEFT, modifiers=PLAIN, view=None):
        self.drag([position], button, modifiers, view)

    def drag(self, positions, button=LEFT, modifiers=PLAIN, view=None):
        view = view or self.segment.canvas.views[0]
        spots = [self.spot(position, view) for position in positions]
        QTest.mousePress(view.viewport(), button, modifiers, spots[0])
        for spot in spots[1:]:
            QTest.mouseMove(view.viewport(), spot)
        QTest.mouseRelease(view.viewport(), button, modifiers, spots[-1])
