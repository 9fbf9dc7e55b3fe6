"""What every view has: a probe of the run, a way to draw the answer, and a caption."""

import html
from collections.abc import Collection, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QPen
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QVBoxLayout, QWidget

from core.learning.methods import METHODS
from core.learning.notation import number
from core.learning.plots.plot_sample import PlotSample
from core.learning.task import Task
from gui.learn.session import LearnSession
from gui.running.worker import Probe, RunFrame
from gui.widgets import theme
from gui.widgets.colours import CLASSES, colour, legend_key
from gui.widgets.controls import faint_label, plain_label, row_of

_MAX_CONTROL_WIDTH = 220
WITH_GRADIENT = ("linear", "logistic", "network")
OTHERS_HELD = "The fit holds the other features at their averages, so it may miss the points."
SYMBOLS = {"o": "●", "t1": "▲", "s": "■", "d": "◆", "t": "▼"}
# The views whose weights are the learner's own, and so may be those of standardised features.
_OF_WEIGHTS = ("pixels", "wiring", "neuron", "steps", "chain", "normal", "terrain", "slope")
Key = tuple[str, str | QColor, str]  # a mark, its quantity or colour, and its meaning


class View(QWidget):
    title: ClassVar[str]
    methods: ClassVar[Collection[str]] = METHODS  # for which the menu offers it
    wants_probe = Signal()  # `probe` would now give another

    @staticmethod
    def suits(task: Task) -> bool:
        return not task.is_curve

    def __init__(self, session: LearnSession) -> None:
        super().__init__()
        self.session = session
        self.half = 0  # of the workspace
        self.controls = QWidget()  # the pane shows them beside its menu
        self._controls = QHBoxLayout(self.controls)
        self.body = QWidget()
        self.column = QVBoxLayout(self.body)
        self.message = faint_label()
        self.message.hide()
        self.caption = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.caption.setContentsMargins(6, 2, 6, 2)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.caption.hide()
        self.hint = plain_label()  # what the mouse can do, which has no place on a slide
        self.hint.setProperty("role", "faint")
        self.hint.setContentsMargins(0, 2, 6, 2)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        aside = row_of(self.hint)
        aside.setProperty("role", "controls")
        theme.follow(self, self._show_hint)
        layout = QVBoxLayout(self)
        for each in (layout, self.column, self._controls):
            each.setContentsMargins(0, 0, 0, 0)
            each.setSpacing(4)
        for widget in (self.body, self.message):
            layout.addWidget(widget, 1)
        layout.addWidget(row_of(self.caption, aside, wide=self.caption))

    def probe(self) -> Probe | None:
        return None

    def show_task(self) -> None:
        """The view has come to the front, or the table or what is asked of it has changed."""

    def draw(self, answer: Any, frame: RunFrame) -> None:
        self.say("")

    def say(self, text: str) -> None:
        """A message takes the place of the view."""
        self.message.setText(text)
        self.message.setVisible(bool(text))
        self.body.setVisible(not text)
        self.caption.setVisible(not text and bool(self.caption.text()))
        self._show_hint()

    def set_caption(self, text: str, keys: Iterable[Key] = (), hint: str = "") -> None:
        """All text is shown as it is."""
        legend = [
            legend_key(mark, colour(shade) if isinstance(shade, str) else shade, name[:30])
            for mark, shade, name in keys
        ]
        self.caption.setText(" &nbsp; ".join([*legend, html.escape(text)]))
        self.hint.setText(hint)
        self._show_hint()
        self.caption.setVisible(self.message.isHidden() and bool(self.caption.text()))

    def _show_hint(self) -> None:
        is_wanted = self.message.isHidden() and theme.line_scale == 1
        self.hint.setVisible(is_wanted and bool(self.hint.text()))

    def is_beside(self, *names: str) -> bool:
        """Whether the other half shows one of these views. Run B's half shows this one."""
        state = self.session.state
        return state.comparison is None and state.views[1 - self.half] in names

    def needs_z_scale(self, sample: PlotSample) -> bool:
        """Weights of standardised features can be read only against standardised axes."""
        return sample.data.encoding.is_scaled and self.is_beside(*_OF_WEIGHTS)

    def choice(self, name: str) -> str:
        """What was last chosen in one of the view's menus. Projects and lessons keep it."""
        return self.session.state.view_choices.get(f"{self.half}.{name}", "")

    def keep_choice(self, name: str, text: object) -> None:
        self.session.choose_in_view(f"{self.half}.{name}", str(text))

    def show_choice(self, name: str, menu: QComboBox, default: int = 0) -> None:
        found = menu.findText(self.choice(name))
        menu.setCurrentIndex(default if found < 0 else found)

    def add_controls(self, *widgets: QWidget) -> None:
        for widget in widgets:
            widget.setMaximumWidth(_MAX_CONTROL_WIDTH)
            self._controls.addWidget(widget, 9 * isinstance(widget, QComboBox))
        self._controls.addStretch()

    def add_plot(self, bottom: str = "", left: str = "") -> pg.PlotWidget:
        plot = theme.make_plot(bottom, left)
        plot.setMouseEnabled(False, False)
        plot.setMinimumSize(120, 110)
        plot.getPlotItem().setContentsMargins(2, 8, 10, 2)
        for side in ("bottom", "left"):
            plot.getAxis(side).setStyle(maxTextLevel=0, maxTickLevel=0)
            plot.getAxis(side).tickStrings = _tick_strings(plot.getAxis(side))
        self.column.addWidget(plot, 1)
        return plot


def _tick_strings(axis: pg.AxisItem) -> Any:
    """200,000 in place of 2e+05."""
    return lambda values, *rest: (
        [number(10.0 ** min(v, 300), 2).replace("e−0", "e−") for v in values]
        if axis.logMode
        else [number(v, 6 if abs(v) < 1000 or v % 1 else 4) for v in values]
    )


def scores_line(frame: RunFrame, name: str, form: str = "") -> str:
    """Such as "R²: 0.74 training, 0.65 validation", at the frame's step."""
    history = frame.history
    row = np.searchsorted(history.steps, frame.step, "right") - 1
    series = [each for each in history.series if each.name.endswith(name)]
    values = [(history[each.name][row], each.label) for each in series]
    scores = [f"{format(x, form) if form else number(x, 3)} {part}" for x, part in values]
    return f"{series[0].plot}: {', '.join(scores)}".replace(" -", " −") if series else ""


def line_pen(shade: QColor, width: float) -> QPen:
    """Thicker while presenting."""
    return pg.mkPen(shade, width=width * theme.line_scale)


def name_axes(plot: pg.PlotWidget, bottom: str, left: str) -> None:
    for side, name in (("bottom", bottom), ("left", left)):
        name_axis(plot, side, name)


def name_axis(plot: pg.PlotWidget, side: str, name: str) -> None:
    if plot.getAxis(side).labelText != (text := html.escape(name[:40])):
        plot.setLabel(side, text)


def set_lines(curve: pg.PlotCurveItem, lines: Sequence[np.ndarray]) -> None:
    gap = np.full((1, 2), np.nan)
    points = np.vstack([part for line in lines for part in (line, gap)] or [np.empty((0, 2))])
    curve.setData(points[:, 0], points[:, 1], connect="finite")


def class_look(index: int) -> tuple[str, QColor]:
    """A symbol and a colour, so that colour is not all that tells classes apart."""
    return list(SYMBOLS)[index % len(SYMBOLS)], theme.legible(CLASSES[index % len(CLASSES)])
