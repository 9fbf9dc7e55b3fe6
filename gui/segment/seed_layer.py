"""The seeds on the canvas: adding, showing, moving and reshaping them."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen

from core.contours import seed_editing
from core.contours.seed_sections import crossings, section_in
from core.contours.seeds import Seed
from core.imaging.boxes import Plane
from gui.segment.canvas import Canvas
from gui.segment.drawing import draw_lines
from gui.segment.mouse import Mouse, has_moved
from gui.segment.seed_options import SeedOptions
from gui.segment.session import SegmentSession
from gui.segment.tool import Tool
from gui.segment.view import Pointer, SliceView
from gui.widgets import colours, theme

BACKGROUND = colours.VERMILION
_REACH = 7  # screen pixels within which the pointer takes hold
_HANDLE_GAP = 80  # screen pixels along a freehand line, so that zooming in gives more handles


def seed_colour(label: int) -> str:
    return (colours.SKY, colours.GREEN, colours.PURPLE)[(label - 1) % 3] if label else BACKGROUND


def _gap(view: SliceView) -> float:
    return _HANDLE_GAP / view.zoom_by_axis().mean()


class SeedLayer(QObject):
    changed = Signal()  # the seeds, or which is selected

    def __init__(self, session: SegmentSession, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.session, self.canvas = session, canvas
        self.options = SeedOptions(session, canvas)
        self.selected: Seed | None = None
        self.preview: Seed | None = None  # the selected seed, while it is being dragged
        self.choice = 0  # the outline that the next click asks for
        session.seeds_changed.connect(self._follow_seeds)

    def add(
        self, kind: str, points: np.ndarray, plane: Plane, background: bool, joins: bool
    ) -> None:
        session, is_deep = self.session, not self.session.works_in_a_slice
        seed = seed_editing.drawn_seed(kind, points, plane, int(not background), is_deep)
        if session.solver_class is not None and not session.solver_class.finds_depth:
            seed = seed_editing.deepened(seed, session.image)
        if kind in ("click", "stroke"):
            seed = replace(seed, radius=self.options.radius.number())
        seed = replace(seed, choice=self.choice * (kind == "click" and not background))
        label = session.add_gesture(seed, plane, joins)
        self.select(None)
        # A correction leaves the other views where the user has put them.
        is_first = not background and [each.label for each in session.seeds].count(label) == 1
        if plane.axis is not None and label and is_first:
            middle = seed_editing.bounds(seed).mean(axis=0)
            middle[plane.axis] = plane.index
            self.canvas.go_to(middle)

    def colour_of(self, label: int) -> str:
        """The seeds of a run's objects differ in colour, and the first's are always alike."""
        return seed_colour(
            label and 1 + [*self.session.document.outlining.held, label].index(label)
        )

    def select(self, seed: Seed | None) -> None:
        self.selected = seed
        if seed is not None and seed.label:
            self.session.select([seed.label])
        self.changed.emit()
        self.canvas.redraw()

    def delete_selected(self) -> bool:
        if self.selected is None:
            return False
        others = [seed for seed in self.session.seeds if seed is not self.selected]
        return self.session.set_seeds(others, title="Delete seed")

    def paint(self, painter: QPainter, view: SliceView) -> None:
        for seed in self.session.seeds:
            is_selected = seed is self.selected
            shown = self.preview if is_selected and self.preview else seed
            flat = section_in(shown, view.plane)
            painter.setPen(QPen(QColor("black"), 1))
            painter.setBrush(QColor(self.colour_of(seed.label)))
            for x, y in view.to_screen(crossings(shown, view.plane)):
                painter.drawEllipse(QPointF(x, y), 2.5, 2.5)
            if flat is None or (flat.kind == "mask" and not is_selected):
                continue
            colour = QColor("white" if is_selected else self.colour_of(seed.label))
            path = view.to_screen(seed_editing.path_of(flat))
            if flat.kind == "click":
                _draw_click(painter, QPointF(*path[0]), colour, is_object=bool(seed.label))
            elif flat.kind == "stroke":
                width = 2 * (flat.radius or 0) * view.scale_on_screen()
                draw_lines(painter, [path], colour, min(max(width, 3), 60) / theme.line_scale)
            else:
                draw_lines(painter, [path], colour, 1.2, dashed=True)
            if shown is seed and (is_selected or flat.kind != "stroke") and not view.is_in_figure:
                painter.setPen(QPen(QColor("black"), 1))
                painter.setBrush(colour)
                for x, y in view.to_screen(seed_editing.handles_of(flat, _gap(view))):
                    painter.drawRect(QRectF(x - 3, y - 3, 6, 6))

    def _follow_seeds(self) -> None:
        self.selected = self.selected if self.selected in self.session.seeds else None
        self.changed.emit()
        self.canvas.redraw()


def _draw_click(painter: QPainter, centre: QPointF, colour: QColor, is_object: bool) -> None:
    """A plus or a minus, so that colour is not all that tells them apart."""
    painter.setPen(QPen(QColor("black"), 1.2))
    painter.setBrush(colour)
    painter.drawEllipse(centre, 5.5, 5.5)
    for arm in (QPointF(3, 0), QPointF(0, 3))[: 1 + is_object]:
        painter.drawLine(centre - arm, centre + arm)


@dataclass(frozen=True)
class _Hold:
    seed: Seed
    handle: int | None
    start: Pointer


class SeedHandles(Tool):
    """Takes a drag from a shape's handle, whichever tool is chosen. A click is that tool's."""

    def __init__(self, layer: SeedLayer, mouse: Mouse) -> None:
        self._layer, self._mouse = layer, mouse
        self._hold: _Hold | None = None

    def press(self, pointer: Pointer) -> bool:
        for seed in reversed(self._layer.session.seeds):
            flat = section_in(seed, pointer.view.plane)
            self._hold = None if flat is None else self._take_hold(seed, flat, pointer)
            if self._hold is not None:
                return True
        return False

    def drag(self, pointer: Pointer) -> None:
        hold = self._hold
        if hold is not None and (self._layer.preview or has_moved(hold.start, pointer)):
            if self._layer.preview is None:
                self._layer.select(hold.seed)
            shift = pointer.position - hold.start.position
            self._layer.preview = seed_editing.dragged(
                hold.seed, hold.handle, shift, pointer.view.plane, _gap(pointer.view)
            )

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        hold, moved, session = self._hold, self._layer.preview, self._layer.session
        self.cancel()
        if hold is not None and moved is not None:
            seeds = [moved if seed is hold.seed else seed for seed in session.seeds]
            if session.set_seeds(seeds, title="Move seed"):
                self._layer.select(moved)
        elif hold is not None:
            self._clicked(hold, pointer)

    def _clicked(self, hold: _Hold, pointer: Pointer) -> None:
        tool = self._mouse.tool
        (tool.release if tool.press(hold.start) else tool.click)(pointer)

    def cancel(self) -> bool:
        hold, self._hold, self._layer.preview = self._hold, None, None
        return hold is not None

    def _take_hold(self, seed: Seed, flat: Seed, pointer: Pointer) -> _Hold | None:
        # The next freehand outline of a slice often starts on the last.
        is_line = seed.kind == "stroke" or (seed.kind == "polygon" and seed.axis is not None)
        if is_line and seed is not self._layer.selected:
            return None
        handles = seed_editing.handles_of(flat, _gap(pointer.view))
        gaps = np.hypot(*(pointer.view.to_screen(handles) - pointer.screen).T)
        is_near = gaps.size and gaps.min() <= _REACH
        return _Hold(seed, int(gaps.argmin()), pointer) if is_near else None


class SelectTool(SeedHandles):
    group = "select"
    hint = "Drag a seed by its line or its handles. Click an object to select it. Drag to pan."
    cursor = Qt.CursorShape.ArrowCursor

    def click(self, pointer: Pointer) -> None:
        session, canvas = self._layer.session, self._layer.canvas
        self._layer.select(None)
        canvas.go_to(pointer.point)
        under = session.document.objects_at(pointer.point)
        if pointer.shift or pointer.modifiers & Qt.KeyboardModifier.ControlModifier:
            session.select(session.selected ^ set(under[:1]))
        else:  # where objects overlap, each click goes one further down
            after = next((at + 1 for at, n in enumerate(under) if session.selected == {n}), 0)
            session.select((under[after:] or under)[:1])

    def _clicked(self, hold: _Hold, pointer: Pointer) -> None:
        self._layer.select(hold.seed)

    def _take_hold(self, seed: Seed, flat: Seed, pointer: Pointer) -> _Hold | None:
        if hold := super()._take_hold(seed, flat, pointer):
            return hold
        path = pointer.view.to_screen(seed_editing.path_of(flat))
        is_near = seed_editing.distance_to_path(path, pointer.screen) <= _REACH
        return _Hold(seed, None, pointer) if is_near else None
