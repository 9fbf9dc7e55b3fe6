"""A window for the benchmarks to work, and a stopwatch that also notes its longest stall."""

import gc
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gui.shell.app import collect_garbage_on_this_thread, open_window
from tests.gui.user import User


@contextmanager
def user_at_a_window():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, CONTOURLAB_HOME=home):
        if QApplication.instance() is None:
            QApplication([])
        window = open_window()
        collect_garbage_on_this_thread(window)
        window.resize(1366, 740)
        window.activateWindow()
        QTest.qWaitForWindowActive(window, 500)
        try:
            yield User(window)
        finally:
            window.shut_down()
            window.deleteLater()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            gc.enable()


class Stopwatch:
    """Times what is done inside it, until the window has settled and painted."""

    def __init__(self, user):
        self._user = user
        self._heartbeat = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        self._heartbeat.timeout.connect(self._beat)

    @property
    def stall(self):
        return f"longest stall {self.longest_stall * 1e3:.0f} ms"

    def __enter__(self):
        self._user.settle()
        self.longest_stall = 0
        self._began = self._last_beat = perf_counter()
        self._heartbeat.start()
        return self

    def __exit__(self, *_):
        self._user.settle()
        self._beat()
        self._heartbeat.stop()
        self.seconds = perf_counter() - self._began

    def _beat(self):
        now = perf_counter()
        self.longest_stall = max(self.longest_stall, now - self._last_beat)
        self._last_beat = now


def resident_mb():
    """The memory that this process holds now. Only Linux tells."""
    gc.collect()
    status = Path("/proc/self/statm")
    return int(status.read_text().split()[1]) * 4096 / 2**20 if status.exists() else float("nan")
