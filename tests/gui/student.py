"""Takes a lesson with nothing but the mouse and the keyboard, on what is on the screen."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolButton, QWidget
from shiboken6 import isValid

from gui.lessons.panel import LessonPanel
from gui.running.transport import Transport
from gui.widgets.equation import EquationView
from tests.gui.lessons import take_lesson
from tests.gui.user import LEFT, PLAIN


class Student:
    def __init__(self, user, lesson):
        self.user, self.workspace = user, take_lesson(user, lesson)
        self.transport = self.workspace.findChild(Transport)
        self.panel = self.workspace.findChild(LessonPanel)
        self._wait_for_layout()

    def _wait_for_layout(self):
        """Panels and formulas find their sizes over several turns of the event loop."""
        places = []

        def is_still():
            shown = [each for each in self.workspace.findChildren(QWidget) if each.isVisible()]
            places.append([each.geometry() for each in shown])
            is_set = all(each.ready for each in shown if isinstance(each, EquationView))
            return is_set and places[-5:].count(places[-1]) == 5

        self.user.wait_until(is_still)

    @property
    def frame(self):
        return self.workspace.player.frame

    @property
    def left(self):
        return self.workspace.panes[0].view

    @property
    def right(self):
        """Run B's view, if two runs are compared."""
        workspace = self.workspace
        return (workspace.second_pane if self.frame.sides else workspace.panes[1]).view

    def click(self, widget, place=None, button=LEFT, to=None):
        """Through the window, so that a widget that is hidden or covered gets nothing."""
        assert widget.isVisible() and widget.isEnabled()
        window = widget.window()
        start = widget.rect().center() if place is None else QPointF(*place).toPoint()
        end = start if to is None else QPointF(*to).toPoint()
        QTest.mousePress(window.windowHandle(), button, PLAIN, widget.mapTo(window, start))
        QTest.mouseMove(window.windowHandle(), widget.mapTo(window, end))
        QTest.mouseRelease(window.windowHandle(), button, PLAIN, widget.mapTo(window, end))
        self.user.settle()

    def point_at(self, widget, place):
        window = widget.window()
        QTest.mouseMove(window.windowHandle(), widget.mapTo(window, place.toPoint()))

    def key(self, key, times=1):
        """It goes wherever the last action left the focus."""
        for _ in range(times):
            QTest.keyClick(self.user.window.windowHandle(), key)
            self.user.settle()

    def step(self, times):
        self.key(Qt.Key.Key_Period, times)

    def play(self):
        buttons = self.transport.findChildren(QToolButton)
        self.click(next(each for each in buttons if each.defaultAction() is self.transport.play))
        assert self.frame.finished, self.user.window.banner.message
        return self.frame

    def control(self, name):
        """One that the lesson's panel offers."""
        return self.panel.controls.editors[name].widget

    def tick(self, name):
        self.click(self.control(name), (6, self.control(name).height() / 2))

    def type(self, box, text):
        self.click(box)
        QTest.keyClick(box, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        QTest.keyClicks(QApplication.focusWidget(), text)
        self.key(Qt.Key.Key_Return)

    def set(self, name, text):
        self.type(self.control(name), text)

    def choose(self, menu, text):
        self.click(menu)
        QTest.keyClicks(menu.view(), text.split()[0])
        QTest.keyClick(menu.view(), Qt.Key.Key_Return)
        self.user.settle()
        assert not isValid(menu) or menu.currentText() == text  # a new method has new controls

    def pick(self, button, menu, text):
        """From the menu that a button opens."""
        self.click(button)
        (action,) = (each for each in menu.actions() if each.text() == text)
        QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(action).center())
        self.user.settle()

    def status(self):
        return self.transport.status.text()


def on_plot(plot, place):
    """Where an (x, y) of a plot is in its viewport."""
    return plot.getViewBox().mapViewToScene(QPointF(*place)).toTuple()
