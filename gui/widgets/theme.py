"""Icons and plots that follow the light or dark palette."""

from collections.abc import Callable
from typing import Any

import pyqtgraph as pg
import qtawesome
from PySide6.QtCore import QObject
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from core.document.objects import PALETTE

# The colours of curves: blue, vermilion, green, purple, orange, sky.
SERIES = tuple(PALETTE[index] for index in (4, 5, 2, 3, 0, 1))
CONTOUR = "#f0e442"
# The colour of the window and of its lists. Not every desktop lets Qt switch its own scheme.
SCHEMES = {"System": None, "Light": ("#efefef", "#ffffff"), "Dark": ("#46484c", "#1a1b1d")}

pg.setConfigOptions(imageAxisOrder="row-major", antialias=True)


class _Follower(QObject):
    def __init__(self, owner: QObject, restyle: Callable[[], None]) -> None:
        super().__init__(owner)
        self.restyle = restyle


def follow(owner: QObject, restyle: Callable[[], None]) -> None:
    """Call `restyle` now and at each change of theme. `owner` must be within the window."""
    _Follower(owner, restyle)
    restyle()


def refresh(window: QObject) -> None:
    for follower in window.findChildren(_Follower):
        follower.restyle()


def ink(alpha: int = 255) -> QColor:
    colour = QApplication.palette().color(QPalette.ColorRole.Text)
    colour.setAlpha(alpha)
    return colour


def paper() -> QColor:
    return QApplication.palette().color(QPalette.ColorRole.Base)


def legible(colour: str) -> QColor:
    """A curve's colour, lightened if the theme is dark."""
    shade = QColor(colour)
    return shade.lighter(135) if paper().lightness() < 128 and shade.lightness() < 120 else shade


def set_icon(target: Any, name: str) -> None:
    """Give an action or a button a Material Design icon, such as "play"."""

    def restyle() -> None:
        colours = {"color": ink(215), "color_active": ink(), "color_disabled": ink(70)}
        if target.isCheckable():
            accent = legible(SERIES[0]).lighter(110)
            colours |= {"color_on": accent, "color_on_active": accent}
        target.setIcon(qtawesome.icon(f"mdi6.{target.property('icon_name')}", **colours))

    is_new = target.property("icon_name") is None
    if target.property("icon_name") != name:
        target.setProperty("icon_name", name)
        follow(target, restyle) if is_new else restyle()


def make_plot(bottom: str = "", left: str = "") -> pg.PlotWidget:
    """A chart with labelled axes and no menu of its own."""
    widget = pg.PlotWidget(enableMenu=False)
    widget.hideButtons()
    for side, label in (("bottom", bottom), ("left", left)):
        widget.getAxis(side).enableAutoSIPrefix(False)
        if label:
            widget.setLabel(side, label)

    def restyle() -> None:
        widget.setBackground(paper())
        for side in ("bottom", "left", "right", "top"):
            widget.getAxis(side).setPen(ink(110))
            widget.getAxis(side).setTextPen(ink())

    follow(widget, restyle)
    return widget


def apply(name: str) -> None:
    palette = QPalette()
    if colours := SCHEMES[name]:
        window, base = map(QColor, colours)
        palette = QPalette(window)
        palette.setColor(QPalette.ColorRole.Base, base)
        palette.setColor(QPalette.ColorRole.AlternateBase, window)
        palette.setColor(QPalette.ColorRole.PlaceholderText, QColor("#8a8a8a"))
        for role in (QPalette.ColorRole.Highlight, QPalette.ColorRole.Accent):
            palette.setColor(role, QColor("#2a82c4"))
        palette.setColor(QPalette.ColorRole.HighlightedText, QColor("white"))
        for role in (
            palette.ColorRole.Text,
            palette.ColorRole.WindowText,
            palette.ColorRole.ButtonText,
        ):
            palette.setColor(QPalette.ColorGroup.Disabled, role, QColor("#8a8a8a"))
    QApplication.setPalette(palette)
