"""The colour of each quantity, on the canvas, in plots and in equations.

They are Okabe and Ito's (https://jfly.uni-koeln.de/color/), which colour-blind people can tell
apart, and they are the same in both themes.
"""

import html
from collections.abc import Sequence

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

ORANGE, SKY, GREEN, YELLOW = "#e69f00", "#56b4e9", "#009e73", "#f0e442"
BLUE, VERMILION, PURPLE, GREY = "#0072b2", "#d55e00", "#cc79a7", "#8a9099"
TEAL = "#35d0ba"  # not theirs: an energy plot can have more terms than they have colours
HALO = "#101216"  # round every line that is drawn on a picture
BACKDROP = "#101216"  # behind pictures

_INK = "ink"  # the colour of text
_NAMES = {
    _INK: ("total", "energy"),
    YELLOW: ("contour", "picked"),
    PURPLE: (
        "internal",
        "length",
        "curvature",
        "smoothness",
        "penalty",
        "cell",
        "reference",
    ),
    TEAL: ("tether", "run_b"),
    GREEN: ("image", "external", "edge", "region", "data", "test", "probability"),
    ORANGE: ("balloon", "trail", "positive"),
    SKY: ("regularity", "seed", "input"),
    VERMILION: ("inside", "background", "validation", "error", "gradient", "pin"),
    BLUE: ("outside", "training", "negative", "weight"),
}
QUANTITIES = {name: shade for shade, names in _NAMES.items() for name in names}
CLASSES = (BLUE, ORANGE, GREEN, PURPLE, VERMILION, SKY)  # the first two: negative and positive
_SPARE = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY)


def colour(quantity: str) -> QColor:
    """Grey for a name that has no colour of its own."""
    shade = QUANTITIES.get(quantity, GREY)
    return QApplication.palette().color(QPalette.ColorRole.Text) if shade == _INK else QColor(shade)


def colours_of(quantities: Sequence[str]) -> list[QColor]:
    """For curves that share a chart. Unknown and repeated names take colours that are free."""
    own = [QUANTITIES.get(name) for name in quantities]
    spare = [shade for shade in _SPARE if shade not in own] or list(_SPARE)
    found, used = [], 0
    for at, (name, shade) in enumerate(zip(quantities, own, strict=True)):
        is_own = shade is not None and shade not in own[:at]
        found.append(colour(name) if is_own else QColor(spare[used % len(spare)]))
        used += not is_own
    return found


def legend_key(mark: str, shade: QColor, name: str) -> str:
    """Rich text that no line break parts. The name is shown as it is."""
    words = html.escape(name).replace(" ", "&nbsp;")
    return f'<span style="color:{shade.name()}">{mark}</span>&nbsp;{words}'
