"""The light and the dark theme, and icons and plots that follow them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, cast

import pyqtgraph as pg
import qtawesome
from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette
from PySide6.QtWidgets import QApplication

import resources
from gui.widgets.plot_widget import PlotWidget

SCHEMES = ("System", "Light", "Dark")
# Each colour of the style sheet, in the light theme and in the dark one.
_SHADES = {
    "chrome": ("#f0f2f5", "#191c22"),
    "window": ("#ffffff", "#20242b"),
    "base": ("#ffffff", "#20242b"),
    "field": ("#ffffff", "#171a1f"),
    "control": ("#ffffff", "#2c313a"),
    "hover": ("#dfe3ea", "#363c47"),
    "line": ("#dde1e7", "#323741"),
    "edge": ("#c6ccd6", "#434a57"),
    "ink": ("#1b2029", "#e7e9ee"),
    "faint": ("#5a6472", "#9ba4b2"),
    "disabled": ("#9aa2ae", "#687180"),
    "accent": ("#0a66c2", "#5eb0f7"),
    "solid": ("#0a66c2", "#2474cc"),
    "tint": ("#d3e5f9", "#26425f"),
    "warning": ("#fdebdc", "#47290f"),
}
Role = QPalette.ColorRole
_ROLES = {
    "window": (Role.Window, Role.AlternateBase),
    "base": (Role.Base,),
    "control": (Role.Button, Role.ToolTipBase, Role.Light),
    "edge": (Role.Mid, Role.Dark, Role.Midlight),
    "ink": (Role.Text, Role.WindowText, Role.ButtonText, Role.ToolTipText, Role.HighlightedText),
    "faint": (Role.PlaceholderText,),
    "accent": (Role.Accent, Role.Link),
    "tint": (Role.Highlight,),
}
TEXT_PIXELS = 13

# Both are larger while presenting.
text_pixels, line_scale = TEXT_PIXELS, 1.0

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
    colour = QApplication.palette().color(Role.Text)
    colour.setAlpha(alpha)
    return colour


def paper() -> QColor:
    return QApplication.palette().color(Role.Base)


def accent() -> QColor:
    return QApplication.palette().color(Role.Accent)


def legible(colour: str) -> QColor:
    """A dark colour, lightened if the theme is dark too."""
    shade = QColor(colour)
    return shade.lighter(135) if paper().lightness() < 128 and shade.lightness() < 120 else shade


def icon(name: str) -> QIcon:
    """For a model to hand to its view, which asks again whenever it paints."""
    return _icons().icon(f"mdi6.{name}", color=ink(205))


def set_icon(target: Any, name: str) -> None:
    """Give an action or a button a Material Design icon, such as "play"."""

    def restyle() -> None:
        shades = {"color": ink(205), "color_active": ink(), "color_disabled": ink(70)}
        if target.isCheckable():
            shades |= {"color_on": accent(), "color_on_active": accent()}
        target.setIcon(_icons().icon(f"mdi6.{target.property('icon_name')}", **shades))

    is_new = target.property("icon_name") is None
    if target.property("icon_name") != name:
        target.setProperty("icon_name", name)
        follow(target, restyle) if is_new else restyle()


def make_plot(bottom: str = "", left: str = "") -> pg.PlotWidget:
    """A chart with labelled axes and no menu of its own."""
    widget = PlotWidget()
    widget.hideButtons()
    for side, label in (("bottom", bottom), ("left", left)):
        widget.getAxis(side).enableAutoSIPrefix(False)
        widget.getAxis(side).setStyle(maxTickLevel=1)
        if label:
            widget.setLabel(side, label)

    def restyle() -> None:
        widget.setBackground(paper())
        font = QApplication.font()
        title_font = QFont(font)
        title_font.setPixelSize(text_pixels)
        font.setPixelSize(round(0.87 * text_pixels))
        for side in ("bottom", "left", "right", "top"):
            axis = widget.getAxis(side)
            axis.setPen(ink(70))
            axis.setTextPen(QApplication.palette().color(Role.PlaceholderText))
            axis.label.setFont(title_font)
            axis.setTickFont(font)

    follow(widget, restyle)
    return widget


def apply(scheme: str) -> None:
    """One of SCHEMES."""
    if _style_sheet(_shades(scheme)) != _application().styleSheet():
        with applying(scheme):
            pass


@contextmanager
def applying(scheme: str) -> Iterator[None]:
    """Widgets made meanwhile are styled once, at the end, and not at each move to a new parent."""
    app, shades = _application(), _shades(scheme)
    if not app.styleSheet():
        app.setStyle("Fusion")
        app.setFont(_font())
    palette = QPalette(QColor(shades["window"]))
    for name, roles in _ROLES.items():
        for role in roles:
            palette.setColor(role, QColor(shades[name]))
    for role in _ROLES["ink"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(shades["disabled"]))
    app.setStyleSheet("")
    app.setPalette(palette)
    yield
    app.setStyleSheet(_style_sheet(shades))


def _application() -> QApplication:
    return cast(QApplication, QApplication.instance())


def _shades(scheme: str) -> dict[str, str]:
    is_dark = scheme == "Dark"
    if scheme == "System":
        is_dark = _application().styleHints().colorScheme() == Qt.ColorScheme.Dark
    return {name: pair[is_dark] for name, pair in _SHADES.items()}


def _style_sheet(shades: dict[str, str]) -> str:
    folder = resources.FOLDER / "style"
    template = Template((folder / "window.qss").read_text("utf-8"))
    return template.substitute(shades, folder=folder.as_posix())


@cache
def _icons() -> qtawesome.IconicFont:
    """`qtawesome.icon` would load a dozen fonts, which takes a tenth of the launch."""
    folder = Path(qtawesome.__file__).parent / "fonts"
    files = (next(folder.glob(f"materialdesignicons6-*.{kind}")).name for kind in ("ttf", "json"))
    return qtawesome.IconicFont(("mdi6", *files))


@cache
def _font() -> QFont:
    """Our own, so that the layout is the same on every system."""
    for path in (resources.FOLDER / "fonts").glob("*.otf"):
        QFontDatabase.addApplicationFont(str(path))
    font = QFont("Inter")
    font.setPointSizeF(TEXT_PIXELS * 72 / QApplication.primaryScreen().logicalDotsPerInch())
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    font.setFeature(QFont.Tag("calt"), 0)  # or "x1" beside a digit would turn into "×1"
    return font
