"""Starting the window."""

import gc
import signal
import sys
from collections.abc import Iterator
from importlib import import_module
from itertools import count
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

from gui.shell.window import Window, chosen_theme
from gui.widgets import theme

_QUIET_MS, _STEP_MS = 1500, 100
_SLOW = ("core.document.edits", "core.measurement.table", "gui.learn.workspace")


def open_window(path: Path | None = None, start_page: bool = False) -> Window:
    # Workers then hand the interpreter back to the window within a millisecond.
    sys.setswitchinterval(0.001)
    with theme.applying(chosen_theme()):
        window = Window()
    if start_page:
        window.features["gui.shell.start_page"].show()
    window.show()
    if path is not None:
        window.open_path(path)
    return window


def run(path: Path | None) -> int:
    app = QApplication(["contourlab"])
    app.setApplicationName("ContourLab")
    collect_garbage_on_this_thread(app)
    window = open_window(path, start_page=path is None)
    gc.freeze()  # or the first collection would walk through all that the launch has made
    QTimer.singleShot(_QUIET_MS, window, lambda: load_the_rest(window))
    window.closing.connect(lambda: app.exit())
    sys.excepthook = lambda kind, error, trace: window.report(error)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    status = app.exec()
    window.shut_down()
    return status


def load_the_rest(window: Window) -> None:
    """What would hold up the window at its first use."""
    steps = _preparations(window)

    def go_on(*_: object) -> None:
        if next(steps, False) is None:
            QTimer.singleShot(_STEP_MS, window, go_on)

    window.jobs.start("", lambda _: list(map(import_module, _SLOW)), go_on)


def _preparations(window: Window) -> Iterator[None]:
    gc.freeze()  # what was imported, which keeps collections short
    yield from window.segment.prepare()
    learn = window.build("learn")
    yield
    if "learn" not in window.workspaces:
        yield from learn.prepare()


def collect_garbage_on_this_thread(owner: QObject) -> None:
    """A collection that starts on a worker's thread would free Qt objects there."""
    ticks = count(1)
    timer = QTimer(owner, interval=250)
    timer.timeout.connect(lambda: gc.collect(1 if next(ticks) % 240 else 2))
    gc.disable()
    timer.start()
