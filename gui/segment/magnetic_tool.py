"""Drawing an outline that clings to edges between the clicks."""

from importlib import import_module
from typing import Any

import numpy as np
from PySide6.QtGui import QPainter

from core.imaging.boxes import Plane
from core.imaging.image import Image
from gui.segment.drawing import draw_lines
from gui.segment.seed_layer import SeedLayer, seed_colour
from gui.segment.seed_tools import CornerTool
from gui.segment.view import Pointer, SliceView

HINT = (
    "Click along the edge, and double-click to close. Shift+Enter then keeps the outline as "
    "drawn. A right-click takes back a click."
)
_SNAP = 8  # screen pixels


def _live_wire() -> Any:
    return import_module("core.contours.live_wire")


class MagneticTool(CornerTool):
    def __init__(self, seeds: SeedLayer) -> None:
        super().__init__(seeds, "polygon", HINT)
        self._paths: list[
            np.ndarray
        ] = []  # to each click from the one before; the first is a point
        self._loose: np.ndarray | None = None  # from the last click to the pointer
        self._plane, self._image = Plane(), seeds.session.image
        self._is_loaded: bool | None = None  # None until the pointer first comes

    def release(self, pointer: Pointer) -> None:
        clicks = len(self.trail)
        super().release(pointer)
        if len(self.trail) > clicks:
            earlier = self._paths if clicks else []
            self._paths, self._loose = [*earlier, self._path_to(pointer, earlier)], None

    def hover(self, pointer: Pointer | None) -> None:
        if self._is_loaded is None and pointer is not None:
            self._is_loaded = False
            self._seeds.session.player.prepare(
                _warm_up, lambda _: setattr(self, "_is_loaded", True)
            )
        self._loose = None  # found again when painted, so that a quick hand queues no work
        super().hover(pointer)

    def click(self, pointer: Pointer) -> None:
        if not self.trail:
            super().click(pointer)
            return
        self._paths, self._loose = self._paths[:-1], None
        self.trail = [*self.trail[:-2], self.trail[-1]] if self._paths else []

    def paint(self, painter: QPainter, view: SliceView) -> None:
        if not self.trail or view is not self.trail[0].view or view.plane != self._plane:
            return
        if self._loose is None:
            self._loose = np.array([self._paths[-1][-1], self.trail[-1].position])
            if self._is_loaded:
                self._loose = self._path_to(self.trail[-1], self._paths, refine=False)
        path = view.to_screen(np.vstack([*self._paths, self._loose]))
        draw_lines(painter, [path], seed_colour(1))
        for each in self._paths:
            x, y = view.to_screen(each[-1])
            painter.drawEllipse(round(x) - 3, round(y) - 3, 6, 6)

    def finish(self) -> bool:
        trail, self.trail = self.trail, []
        if trail:
            closing = _live_wire().magnetic_path(
                self._image, self._paths[-1][-1], self._paths[0][0]
            )
            points = np.vstack([path[1:] for path in (*self._paths, closing)])
            self._seeds.add("polygon", points, self._plane, False, joins=trail[-1].shift)
        return bool(trail)

    def _path_to(
        self, pointer: Pointer, earlier: list[np.ndarray], refine: bool = True
    ) -> np.ndarray:
        if not earlier:
            session, self._plane = self._seeds.session, pointer.view.plane
            image = (
                session.image if self._plane.axis is None else session.image.section(self._plane)
            )
            self._image = image.with_channels(session.plan.channels)
        image, wire = self._image, _live_wire()
        place = pointer.position.clip(-0.5, np.array(image.shape) - 0.5)
        end = wire.snapped(image, place, _SNAP / pointer.view.zoom_by_axis().min())
        return wire.magnetic_path(image, earlier[-1][-1], end, refine) if earlier else end[None]


def _warm_up() -> None:
    _live_wire().magnetic_path(Image(np.eye(8)), np.zeros(2), np.full(2, 7.0))
