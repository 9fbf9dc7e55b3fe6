"""Measuring a distance, and setting the pixel size from a scale bar."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from core.imaging.boxes import Plane
from gui.segment.drawing import draw_lines, draw_text
from gui.segment.host import ToolHost
from gui.segment.mouse import CLICK_SLACK
from gui.segment.pixel_size import ask_pixel_size
from gui.segment.tool import Tool
from gui.segment.view import Pointer, SliceView
from gui.widgets.colours import colour
from gui.widgets.controls import action_button

_REACH = 7  # screen pixels within which the pointer takes an end


@dataclass(frozen=True, eq=False)
class Line:
    plane: Plane
    ends: np.ndarray  # two (row, column) points

    @property
    def span(self) -> np.ndarray:
        """In pixels along each axis of the image."""
        return np.ptp(self.plane.lift(self.ends), axis=0)


class Ruler(Tool):
    hint = "Drag to measure; Shift keeps the line straight. Drag an end to move it. Esc clears."
    group = "measure"

    def __init__(self, workspace: ToolHost) -> None:
        self._workspace, self._session = workspace, workspace.session
        self.lines: list[Line] = []
        self._document = self._session.document
        tip = "Draw the ruler along a scale bar, and say how long that is"
        self._calibrate = workspace.add_action(
            "Tools", "Pixel size from a scale bar…", self._ask_length, section=41, tip=tip
        )
        self._calibrate.setIconText("Use as scale bar…")
        self._button = action_button(self._calibrate, with_text=True)
        workspace.canvas.layers.append(self._draw)
        self._session.document_changed.connect(self._note_document)

    def options(self) -> list[QWidget]:
        return [self._button]

    def text_of(self, line: Line) -> str:
        image = self._session.image
        return f"{image.length_of(line.span):.4g} {image.unit}"

    def press(self, pointer: Pointer) -> bool:
        ends = np.array([pointer.position] * 2)
        for line in self.lines:
            gaps = np.hypot(*(pointer.view.to_screen(line.ends) - pointer.screen).T)
            if line.plane == pointer.view.plane and gaps.min() <= _REACH:
                self.lines.remove(line)
                ends = line.ends[np.argsort(-gaps)]
                break
        self.lines.append(Line(pointer.view.plane, ends))
        return True

    def drag(self, pointer: Pointer) -> None:
        start, end = self.lines[-1].ends[0], pointer.position.copy()
        if pointer.shift:
            shorter = np.argmin(np.abs(end - start) * pointer.view.zoom_by_axis())
            end[shorter] = start[shorter]
        self.lines[-1] = replace(self.lines[-1], ends=np.array([start, end]))

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        if np.ptp(pointer.view.to_screen(self.lines[-1].ends), axis=0).max() <= CLICK_SLACK:
            self.lines.pop()
        else:
            self._workspace.set_hint(f"{self.text_of(self.lines[-1])}. {self.hint}")

    def clear(self) -> bool:
        lines, self.lines = self.lines, []
        self._workspace.canvas.redraw()
        return bool(lines)

    def _note_document(self) -> None:
        if self._session.document is not self._document:
            self._document, self.lines = self._session.document, []

    def _ask_length(self) -> None:
        if self.lines:
            self._session.finish()
            ask_pixel_size(self._workspace.window(), self._session.document, self.lines[-1].span)
        else:
            self._workspace.tools["Ruler"].trigger()
            self._workspace.set_hint("Drag along the scale bar, and then choose Use as scale bar.")

    def _draw(self, painter: QPainter, view: SliceView) -> None:
        for line in self.lines:
            if line.plane == view.plane:
                ends = view.to_screen(line.ends)
                along = (ends[1] - ends[0]) / max(float(np.hypot(*(ends[1] - ends[0]))), 1)
                tick = 5 * np.array([[along[1], -along[0]], [-along[1], along[0]]])
                draw_lines(painter, [ends, *(end + tick for end in ends)], colour("picked"), 1.5)
                x, y = ends.mean(axis=0) + tick[tick[:, 1].argmin()] * (4 + 4 * abs(along[1]))
                room = QRectF(x - 80, y - 12, 160, 24)
                draw_text(painter, room, Qt.AlignmentFlag.AlignCenter, self.text_of(line))
