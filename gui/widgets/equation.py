"""Typeset equations, with the live numbers under their symbols."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from core.solving.equation import Equation, Term
from gui.widgets import theme
from gui.widgets.colours import colour
from gui.widgets.typesetting import Formula, typeset, when_set

_OPERATORS = {"=", "+", "-", "−", "<", ">", r"\pm", r"\leftarrow", r"\approx", r"\le", r"\ge"}
# Of the text's size. The first that needs the fewest lines is used.
_SCALES = (1.7, 1.45, 1.3, 1.15, 1.05)
_MARGIN = 4
_CAPTION_FLAGS = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap


@dataclass(frozen=True)
class _Cell:
    """A term, or with no formula a caption."""

    term: Term
    formula: Formula | None
    left: float
    width: float
    rows: int = 1  # of a caption


class EquationView(QWidget):
    """Lines break before operators. With `flow`, short equations share a line."""

    def __init__(self, flow: bool = False) -> None:
        super().__init__()
        self.equations: tuple[Equation, ...] = ()
        self._flow = flow
        self._shown: tuple[Equation, ...] = ()
        self._formulas: dict[str, Formula] = {}
        # The widest value that each term has had, so that symbols stand still during a run.
        self._widest: dict[tuple[int, int], str] = {}
        self._layouts: dict[tuple[int, int], tuple[float, list[list[_Cell]]]] = {}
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

    def heightForWidth(self, width: int) -> int:
        em, lines = self._fitted(width)
        return math.ceil(sum(sum(self._extent(line, em)) for line in lines)) + _MARGIN * bool(lines)

    def sizeHint(self) -> QSize:
        return QSize(240, self.heightForWidth(max(self.width(), 240)))

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 0)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self.updateGeometry()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint(painter)

    def paint(self, painter: QPainter) -> None:
        em, lines = self._fitted(self.width())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(self._small_font())
        top = _MARGIN / 2
        for line in lines:
            ascent, descent, below = self._extent(line, em)
            spare = self.width() - line[-1].left - line[-1].width
            shift = spare / 2 if self._flow else _MARGIN
            for cell in line:
                box = QRectF(cell.left + shift, top, cell.width, ascent + descent)
                middle = (
                    top + ascent - 0.3 * em
                    if cell.rows == 1
                    else top + (ascent + descent + below) / 2
                )
                self._paint_cell(painter, cell, box, top + ascent, middle, em)
            top += ascent + descent + below

    def _paint_cell(
        self, painter: QPainter, cell: _Cell, box: QRectF, baseline: float, middle: float, em: float
    ) -> None:
        if cell.formula is None:
            painter.save()
            painter.setPen(theme.ink(165))
            painter.setFont(self._caption_font())
            room = QRectF(box.left(), middle - 500, box.width(), 1000)
            painter.drawText(room, _CAPTION_FLAGS, cell.term.tex)
            painter.restore()
            return
        left = box.center().x() - cell.formula.width * em / 2
        cell.formula.draw(painter, QPointF(left, baseline), em, theme.ink())
        if cell.term.value is not None or cell.term.quantity:
            is_named = bool(cell.term.quantity)
            rule = QRectF(box.left() + 1, box.bottom() + 1, box.width() - 2, 1 + 2 * is_named)
            painter.fillRect(rule, colour(cell.term.quantity) if is_named else theme.ink(70))
            painter.setPen(theme.ink(225))
            under = QRectF(box.left() - 9, box.bottom() + 4, box.width() + 18, self._number_height)
            painter.drawText(under, Qt.AlignmentFlag.AlignHCenter, cell.term.value_text)

    def _take(self, equations: tuple[Equation, ...], formulas: dict[str, Formula]) -> None:
        height = self.heightForWidth(self.width())
        if list(formulas) != list(self._formulas):
            self._widest = {}
        self._shown, self._formulas, self._layouts = equations, formulas, {}
        for row, equation in enumerate(equations):
            for at, term in enumerate(equation.terms):
                texts = (self._widest.get((row, at), ""), term.value_text)
                self._widest[row, at] = max(texts, key=len)
        if height != self.heightForWidth(self.width()):
            self.updateGeometry()
        self.update()

    def _small_font(self) -> QFont:
        font = self.font()
        font.setFeature(QFont.Tag("tnum"), 1)
        return font

    def _caption_font(self) -> QFont:
        font = self.font()
        font.setPixelSize(round(0.87 * self.fontInfo().pixelSize()))
        return font

    def _caption_cell(self, caption: str, rows: int, room: float) -> _Cell:
        """As narrow as it can be in this many rows, or with more rows if the room demands."""
        metrics = QFontMetricsF(self._caption_font())
        whole = metrics.horizontalAdvance(caption) + 2
        width = min(whole, whole / rows + 3 * metrics.height() * (rows > 1), room)
        box = metrics.boundingRect(QRectF(0, 0, width, 1000), _CAPTION_FLAGS, caption)
        return _Cell(
            Term(caption), None, 0, box.width() + 2, round(box.height() / metrics.height())
        )

    @property
    def _number_height(self) -> float:
        return self.fontMetrics().height()

    def _extent(self, line: list[_Cell], em: float) -> tuple[float, float, float]:
        """Above the baseline, below it, and the room under that."""
        formulas = [cell.formula for cell in line if cell.formula]
        has_values = any(cell.term.value is not None for cell in line)
        ascent = max((each.ascent for each in formulas), default=0.7) * em
        descent = max((each.descent for each in formulas), default=0.1) * em
        below = (5 if self._flow else 11) + self._number_height * has_values
        captions = max(cell.rows for cell in line) * QFontMetricsF(self._caption_font()).height()
        return ascent, descent, max(below, captions - ascent - descent)

    def _fitted(self, width: int) -> tuple[float, list[list[_Cell]]]:
        """The largest symbols and the flattest captions that need no further line."""
        size = self.fontInfo().pixelSize()
        if (width, size) not in self._layouts:
            layouts = [
                (scale * size, self._lines(max(width - 2 * _MARGIN, 40), scale * size, rows))
                for scale in _SCALES[self._flow :]
                for rows in ((1, 2, 3) if self._flow else (1,))
            ]
            self._layouts[width, size] = min(layouts, key=lambda layout: len(layout[1]))
        return self._layouts[width, size]

    def _lines(self, room: float, em: float, caption_rows: int) -> list[list[_Cell]]:
        lines: list[list[_Cell]] = []
        x = 0.0
        for row, equation in enumerate(self._shown):
            phrases = self._phrases(row, em)
            if equation.caption:
                phrases.append([self._caption_cell(equation.caption, caption_rows, room - em)])
            whole = sum(cell.width for phrase in phrases for cell in phrase)
            whole += 0.6 * em * bool(equation.caption)
            x += 1.4 * em
            if not lines or not self._flow or x + whole > room:
                lines.append([])
                x = 0
            for phrase in phrases:
                needed = sum(cell.width for cell in phrase)
                for at, cell in enumerate(phrase):
                    x += 0.6 * em * (cell.formula is None)
                    if (
                        lines[-1]
                        and x + (cell.width if at or needed > room - em else needed) > room
                    ):
                        lines.append([])
                        x = em if cell.formula and needed + em < room else 0
                    lines[-1].append(replace(cell, left=x))
                    x += cell.width
        return [line for line in lines if line]

    def _phrases(self, row: int, em: float) -> list[list[_Cell]]:
        """An equation's terms, in runs that each begin with an operator."""
        metrics = QFontMetricsF(self._small_font())
        phrases: list[list[_Cell]] = [[]]
        for at, term in enumerate(self._shown[row].terms):
            formula, is_operator = self._formulas[term.tex], term.tex in _OPERATORS
            value = metrics.horizontalAdvance(self._widest[row, at]) + 7 * (term.value is not None)
            if is_operator:
                phrases.append([])
            width = max(
                (formula.width + (0.4 if is_operator or term.tex == "," else 0.1)) * em, value
            )
            phrases[-1].append(_Cell(term, formula, 0, width))
        return phrases
