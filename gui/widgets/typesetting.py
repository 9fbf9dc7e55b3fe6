"""LaTeX as outlines that any painter can draw. ziamath sets it, off the window's thread."""

import html
import re
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, lru_cache

from PySide6.QtCore import QByteArray, QObject, QPointF, QRectF, QTimer
from PySide6.QtGui import QColor, QPainter
from PySide6.QtSvg import QSvgRenderer

_EM = 20
_STAND_IN = "#010203"  # for the colour, which is chosen when it is drawn
_MAX_CHARACTERS = 2000
# Where ziamath departs from TeX: it spaces ∇, ∂ and a sign as operators, and sets φ and ε upright.
_AS_IN_TEX = {
    r"\\nabla\b": r"\\text{∇}",
    r"\\partial\b": r"\\text{𝜕}",
    r"(?<=\()-": r"\\text{−}",
    r"\\phi(?![a-zA-Z])": "{𝜙}",
    r"\\epsilon(?![a-zA-Z])": "{𝜀}",
}


@dataclass(frozen=True)
class Formula:
    """Lengths are in ems, and `draw` takes the pixels in one."""

    svg: str
    width: float
    ascent: float
    descent: float

    def draw(self, painter: QPainter, baseline: QPointF, em: float, colour: QColor) -> None:
        box = QRectF(0, -self.ascent * em, self.width * em, (self.ascent + self.descent) * em)
        _renderer(self.svg, colour.name()).render(painter, box.translated(baseline))


@lru_cache(1024)
def typeset(tex: str, inline: bool = False) -> Future[Formula]:
    return _setter().submit(_set, tex, inline)


def when_set(
    owner: QObject, formulas: Collection[Future[Formula]], then: Callable[[], None]
) -> None:
    """Call `then` once all are ready: at once, if they are."""
    waiting = [formula for formula in formulas if not formula.done()]
    if any(formula.cancelled() for formula in formulas):
        return
    if waiting:
        QTimer.singleShot(10, owner, lambda: when_set(owner, waiting, then))
    else:
        then()


def shut_down() -> None:
    """End the thread. The next formula starts another."""
    _setter().shutdown(cancel_futures=True)
    _setter.cache_clear()
    typeset.cache_clear()


@cache
def _setter() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "typesetting")


@lru_cache(1024)
def _set(tex: str, inline: bool) -> Formula:
    import ziamath

    ziamath.config.svg2 = False  # Qt draws no <symbol>
    try:
        if len(tex) > _MAX_CHARACTERS:
            raise ValueError
        mended = tex
        for pattern, better in _AS_IN_TEX.items():
            mended = re.sub(pattern, better, mended)
        drawn: ziamath.Math = ziamath.Latex(
            mended, size=_EM, color=_STAND_IN, inline=inline, margin=0
        )
        box = drawn.svgxml().attrib["viewBox"]
    except Exception:  # the parser has no one error; a faulty formula is shown as it was typed
        shown = html.escape("".join(filter(str.isprintable, tex[:80])))
        typed = f"<math><mtext mathcolor='{_STAND_IN}'>{shown} ?</mtext></math>"
        drawn = ziamath.Math(typed, size=_EM)
        box = drawn.svgxml().attrib["viewBox"]
    _, top, width, height = (float(number) / _EM for number in box.split())
    # Without this, PDF and SVG figures outline each letter in black.
    svg = drawn.svg().replace("<svg ", '<svg stroke-width="0" ', 1)
    return Formula(svg, width, -top, height + top)


@lru_cache(512)
def _renderer(svg: str, colour: str) -> QSvgRenderer:
    return QSvgRenderer(QByteArray(svg.replace(_STAND_IN, colour).encode()))
