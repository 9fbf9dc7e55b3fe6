"""Typeset equations, with the live numbers under their symbols.

The symbols are spaced as in print. A number that has no room under its symbol steps aside, and a
line leads to it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, count

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from core.solving.equation import Equation
from gui.widgets import theme
from gui.widgets.colours import colour
from gui.widgets.typesetting import Formula, typeset, when_set

# TeX's spaces on each side, in ems.
_OPERATORS = dict.fromkeys(("+", "-", "−", r"\pm", r"\cdot"), 4 / 18) | dict.fromkeys(
    ("=", "<", ">", r"\leftarrow", r"\rightarrow", r"\approx", r"\le", r"\ge"), 5 / 18
)
# Of the text's size. The first that needs the fewest lines is used.
_SCALES = (1.7, 1.45, 1.3, 1.15)
_MARGIN, _LEADER = 4, 7
_RESERVED_EMS = 7.5
_MAX_STRAY_EMS = 3.6  # of a value from its symbol, in an equation that needs two lines anyway
_CAPTION_FLAGS = Qt.AlignmentFlag.AlignBottom | Qt.TextFlag.TextWordWrap


@dataclass(frozen=True)
class _Cell:
    """A term, or with no formula a caption."""

    row: int
    at: int
    formula: Formula | None
    width: float
    value_width: float = 0
    rows: int = 0  # of a caption
    left: float = 0


@dataclass(frozen=True)
class _Layout:
    em: float
    lines: list[list[_Cell]]
    height: float
    zoom: float = 1


def _value_lefts(cells: Sequence[_Cell], low: float, high: float) -> dict[_Cell, float]:
    """Each value as near to the middle of its symbol as its neighbours and the ends allow."""
    cells = [cell for cell in cells if cell.value_width]
    before = [0, *accumulate(cell.value_width for cell in cells)]
    # Less the widths before them, the places of values that do not overlap never fall.
    wanted = [c.left + (c.width - c.value_width) / 2 - before[at] for at, c in enumerate(cells)]
    places = [(max(wanted[: at + 1]) + min(wanted[at:])) / 2 for at in range(len(cells))]
    return {
        cell: max(min(place, high - before[-1]), low) + taken
        for cell, place, taken in zip(cells, places, before, strict=False)
    }


def _right_end(cells: Sequence[_Cell]) -> float:
    """Of the symbols or the values, whichever reach further."""
    values = (
        at + cell.value_width for cell, at in _value_lefts(cells, -math.inf, math.inf).items()
    )
    return max([0, *values, *(cell.left + cell.width for cell in cells)])


class EquationView(QWidget):
    """Lines break before operators. With `flow`, equations share a line, under their captions."""

    def __init__(self, flow: bool = False) -> None:
        super().__init__()
        self.equations: tuple[Equation, ...] = ()
        self._flow = flow
        self._shown: tuple[Equation, ...] = ()
        self._formulas: dict[str, Formula] = {}
        # The widest value that each term has had, so that symbols stand still during a run.
        self._widest: dict[tuple[int, int], str] = {}
        self._layouts: dict[tuple[int, int], _Layout] = {}
        self._placeholder = ""
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    @property
    def ready(self) -> bool:
        return self._shown == self.equations

    def show_equations(self, equations: Sequence[Equation]) -> None:
        self.equations = wanted = tuple(equations)
        formulas = {term.tex: typeset(term.tex) for each in wanted for term in each.terms}

        def show() -> None:
            if self.equations is wanted:
                self._take(wanted, {tex: each.result() for tex, each in formulas.items()})

        when_set(self, formulas.values(), show)

    def reserve(self, placeholder: str) -> None:
        """With words to show in their place, keep one height and make the equations fit it."""
        if placeholder != self._placeholder:
            self._placeholder, self._layouts = placeholder, {}
            self.updateGeometry()
            self.update()

    @property
    def _is_reserved(self) -> bool:
        return bool(self._placeholder)

    def inked(self) -> QRect:
        """The part that has anything in it."""
        layout, box = self._fitted(self.width()), QRectF()
        for line in layout.lines:
            for cell, left in _value_lefts(line, 0, self.width() / layout.zoom).items():
                box |= QRectF(left, 0, cell.value_width, 1)
            for cell in line:
                box |= QRectF(cell.left - _MARGIN, 0, cell.width + 2 * _MARGIN, 1)
        left, width = round(box.left() * layout.zoom), round(box.width() * layout.zoom)
        return QRect(left, 0, width, self.height())

    def heightForWidth(self, width: int) -> int:
        if self._is_reserved:
            return round(_RESERVED_EMS * self.fontInfo().pixelSize())
        return math.ceil(self._fitted(width).height)

    def sizeHint(self) -> QSize:
        return QSize(240, self.heightForWidth(max(self.width(), 240)))

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 0)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self.updateGeometry()

    def paintEvent(self, event: QPaintEvent) -> None:
        layout = self._fitted(self.width())
        em, width = layout.em, self.width() / layout.zoom
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._is_reserved and not self.equations:
                painter.setPen(theme.ink(165))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self._placeholder)
            painter.scale(layout.zoom, layout.zoom)
            top = (_MARGIN + (self.height() / layout.zoom - layout.height) * self._is_reserved) / 2
            for line in layout.lines:
                above, ascent, descent, below = self._extent(line, em)
                top += above
                for cell in line:
                    is_over = self._flow and cell.formula is None
                    self._paint_cell(painter, cell, top + ascent * (not is_over), em)
                lefts = _value_lefts(line, 0, width)
                for cell in filter(lambda cell: cell.formula, line):
                    self._paint_value(painter, cell, lefts.get(cell, 0), top + ascent + descent + 1)
                top += ascent + descent + below

    def _paint_cell(self, painter: QPainter, cell: _Cell, baseline: float, em: float) -> None:
        if cell.formula is None:
            painter.setPen(theme.ink(165))
            painter.setFont(self._caption_font())
            drop = 0 if self._flow else painter.fontMetrics().height() * (cell.rows - 0.8)
            room = QRectF(cell.left, baseline + drop - 1000, cell.width, 1000)
            painter.drawText(room, _CAPTION_FLAGS, self._shown[cell.row].caption)
            return
        left = cell.left + (cell.width - cell.formula.width * em) / 2
        cell.formula.draw(painter, QPointF(left, baseline), em, theme.ink())

    def _paint_value(self, painter: QPainter, cell: _Cell, left: float, top: float) -> None:
        term = self._shown[cell.row].terms[cell.at]
        shade = colour(term.quantity) if term.quantity else theme.ink(110)
        rule = QRectF(cell.left + 1, top + 1, cell.width - 2, 1 + 2 * bool(term.quantity))
        if term.quantity or term.value_text:
            painter.fillRect(rule, shade)
        under = QRectF(left, top + 3 + _LEADER, cell.value_width, self._number_height)
        if term.value_text:
            painter.setPen(QPen(shade, 1))
            x = min(max(under.center().x(), rule.left()), rule.right())
            painter.drawLine(QPointF(x, rule.bottom()), QPointF(under.center().x(), under.top()))
            painter.setPen(theme.ink(225))
            painter.setFont(self._small_font())
            painter.drawText(under, Qt.AlignmentFlag.AlignHCenter, term.value_text)

    def _take(self, equations: tuple[Equation, ...], formulas: dict[str, Formula]) -> None:
        height, old = self.heightForWidth(self.width()), (self._outline(), dict(self._widest))
        if list(formulas) != list(self._formulas):
            self._widest = {}
        self._shown, self._formulas = equations, formulas
        for row, equation in enumerate(equations):
            for at, term in enumerate(equation.terms):
                texts = (self._widest.get((row, at), ""), term.value_text)
                self._widest[row, at] = max(texts, key=len)
        if old != (self._outline(), self._widest):
            self._layouts = {}
        if height != self.heightForWidth(self.width()):
            self.updateGeometry()
        self.update()

    def _outline(self) -> object:
        return [(each.caption, [term.tex for term in each.terms]) for each in self._shown]

    def _small_font(self) -> QFont:
        font = self.font()
        font.setFeature(QFont.Tag("tnum"), 1)
        return font

    def _caption_font(self) -> QFont:
        font = self.font()
        font.setPixelSize(round(0.87 * self.fontInfo().pixelSize()))
        return font

    def _caption_cell(self, row: int, rows: int, least: float, room: float) -> _Cell:
        """As narrow as it can be in this many rows, within these two widths."""
        metrics, caption = QFontMetricsF(self._caption_font()), self._shown[row].caption
        whole = metrics.horizontalAdvance(caption) + 2
        width = min(max(whole / rows + 3 * metrics.height() * (rows > 1), least), room)
        box = metrics.boundingRect(QRectF(0, 0, width, 1000), _CAPTION_FLAGS, caption)
        return _Cell(row, 0, None, box.width() + 2, rows=round(box.height() / metrics.height()))

    @property
    def _number_height(self) -> float:
        return self.fontMetrics().height()

    def _extent(self, line: list[_Cell], em: float) -> tuple[float, float, float, float]:
        """The room over the symbols, their ascent and descent, and the room under them."""
        formulas = [cell.formula for cell in line if cell.formula]
        has_values = any(cell.value_width for cell in line)
        ascent = max((each.ascent for each in formulas), default=0.7) * em
        descent = max((each.descent for each in formulas), default=0.1) * em
        below = (7 if self._flow else 12) + (_LEADER + self._number_height - 2) * has_values
        rows = max(cell.rows for cell in line)
        captions = rows * QFontMetricsF(self._caption_font()).height()
        if self._flow:
            return max(captions, _MARGIN), ascent, descent, below
        return 0, ascent, descent, max(below, captions - ascent - descent + 5)

    def _fitted(self, width: int) -> _Layout:
        key = width, self.fontInfo().pixelSize()
        if key not in self._layouts:
            height = self.heightForWidth(width) if self._is_reserved else math.inf
            layouts = (self._layout(width, 0.95**steps) for steps in count())
            self._layouts[key] = next(each for each in layouts if each.height * each.zoom <= height)
        return self._layouts[key]

    def _layout(self, width: int, zoom: float) -> _Layout:
        """The largest symbols and the flattest captions that need no further line."""
        room, size = max(width / zoom - 2 * _MARGIN, 40), self.fontInfo().pixelSize()
        tries = [
            (scale * size, self._lines(room, scale * size, rows))
            for scale in _SCALES[self._flow :]
            for rows in ((1, 2) if self._flow else (1,))
        ]
        em, lines = min(tries, key=lambda each: len(each[1]))
        for line in lines:
            shift = _MARGIN + max(room - _right_end(line), 0) / 2 * self._flow
            line[:] = [replace(cell, left=cell.left + shift) for cell in line]
        height = sum(sum(self._extent(line, em)) for line in lines) + _MARGIN * bool(lines)
        return _Layout(em, lines, height, zoom)

    def _lines(self, room: float, em: float, caption_rows: int) -> list[list[_Cell]]:
        lines: list[list[_Cell]] = []
        x = 0.0
        for row, equation in enumerate(self._shown):
            phrases = self._phrases(row, em)
            cells = [cell for phrase in phrases for cell in phrase]
            whole = sum(cell.width for cell in cells)
            # Values that reach beyond the equation keep its neighbours off.
            lead = -min([0, *_value_lefts(cells, -math.inf, math.inf).values()]) * self._flow
            trail = _right_end(cells) - whole
            caption = self._caption_cell(row, caption_rows, whole + trail, room - em)
            span = max(whole + trail, caption.width)
            x += 1.6 * em + lead
            if not lines or not self._flow or x + span > room:
                lines.append([])
                x = lead
            start, first = x, lines[-1]
            must_break = not self._flow and sum(cell.value_width for cell in cells) > room
            if equation.caption and not self._flow:
                phrases.append([caption])
            for phrase in phrases:
                needed = sum(cell.width for cell in phrase)
                for at, cell in enumerate(phrase):
                    x += (0.6 * em + trail) * (cell.formula is None)
                    kept = [cell] if at or needed > room - em else phrase  # on one line
                    values = sum(each.value_width for each in (*lines[-1], *kept))
                    end = x + sum(each.width for each in kept)
                    is_astray = must_break and not at and values > end + _MAX_STRAY_EMS * em
                    if lines[-1] and (max(end, values) > room or is_astray):
                        lines.append([])
                        x = em if cell.formula and needed + em < room else 0
                    lines[-1].append(replace(cell, left=x))
                    x += cell.width
            if equation.caption and self._flow:
                first.append(replace(caption, left=start))
            x = max(x + trail, start + span)
        return [line for line in lines if line]

    def _phrases(self, row: int, em: float) -> list[list[_Cell]]:
        """An equation's terms as they stand on one line, in runs that begin with an operator."""
        metrics = QFontMetricsF(self._small_font())
        phrases: list[list[_Cell]] = [[]]
        left = 0.0
        for at, term in enumerate(self._shown[row].terms):
            formula, widest = self._formulas[term.tex], self._widest[row, at]
            is_sign = at == 0 or self._shown[row].terms[at - 1].tex[-1:] in "([="
            space = 0 if is_sign and term.tex in "+-−" else _OPERATORS.get(term.tex, 0)
            if space:
                phrases.append([])
            width = (formula.width + 2 * space + (0.33 if term.tex == "," else 0.05)) * em
            gap = "000" if "=" in widest else "0"  # or a bare neighbour reads as part of it
            value_width = metrics.horizontalAdvance(widest + gap) * bool(widest)
            phrases[-1].append(_Cell(row, at, formula, width, value_width, left=left))
            left += width
        return phrases
