"""What a person does to count a plate, for its test and its benchmark."""

from unittest.mock import patch

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtTest import QTest
from scipy.ndimage import find_objects

from tests.gui.user import LEFT, PLAIN
from tests.support.plates import well


def find_the_nuclei(user, path, count):
    user.window.open_path(path)
    user.settle()
    for rows, columns in find_objects(well(0.5, count)[1])[:3]:
        user.key("B")
        user.drag([(rows.start - 2, columns.start - 2), (rows.stop + 1, columns.stop + 1)])
        user.key("Return")
        user.settle()
    for keys in ("Ctrl+F", "Ctrl+Return"):
        user.key(keys)
        user.settle()


def open_gates(user):
    user.key("Ctrl+G")
    panel = user.segment.features["gui.segment.objects"].gates
    user.wait_until(panel.classify.isEnabled)
    user.settle()
    return panel


def drag_threshold(user, panel, value):
    """Move the low end of the range across."""
    plot = panel.plot.widget
    box = plot.getViewBox()
    height = np.mean(box.viewRange()[1])
    start, end = (
        plot.mapFromScene(box.mapViewToScene(QPointF(x, height))).toTuple()
        for x in (panel.plot.bands[0].getRegion()[0], value)
    )
    drag_on_plot(plot, start, end)


def recipe_in_the_window(user, path, count):
    find_the_nuclei(user, path, count)
    panel = open_gates(user)
    drag_threshold(user, panel, 620)
    user.press(panel.classify)
    user.settle()
    user.key("Ctrl+B")
    return user.window.features["gui.project"].batches.dialog


def run_in_the_dialog(user, dialog, out):
    dialog.out.setText(str(out))
    user.press(dialog.start)
    user.settle()


def drag_on_plot(plot, start, end):
    """pyqtgraph skips moves that come too fast, and learns what is grabbed from hovering."""
    start, end, viewport = QPoint(*start), QPoint(*end), plot.viewport()
    with patch.dict(pg.CONFIG_OPTIONS, mouseRateLimit=0):
        QTest.mouseMove(viewport, start + QPoint(0, 3))
        QTest.mouseMove(viewport, start)
        QTest.mousePress(viewport, LEFT, PLAIN, start)
        for place in (start + QPoint(0, 12), end):
            QTest.mouseMove(viewport, place)
        QTest.mouseRelease(viewport, LEFT, PLAIN, end)
