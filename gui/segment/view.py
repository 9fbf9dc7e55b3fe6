"""One slice on the screen: its pixels, its labels, and the pointer over it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QTransform, QWheelEvent
from PySide6.QtWidgets import QGraphicsItem, QGraphicsView

from core.imaging.boxes import Plane, Region
from core.imaging.image import Image
from core.imaging.orientation import ViewOrientation
from gui.widgets.colours import BACKDROP

_MAX_ZOOM = 200  # screen pixels for one of the image


@dataclass(frozen=True, eq=False)
class Pointer:
    view: "SliceView"
    position: np.ndarray  # (row, column) in the view's plane
    screen: np.ndarray  # (x, y) in the view
    button: Qt.MouseButton
    modifiers: Qt.KeyboardModifier

    @property
    def point(self) -> np.ndarray:
        """The position in the whole image."""
        return self.view.plane.lift(self.position)

    @property
    def shift(self) -> bool:
        return bool(self.modifiers & Qt.KeyboardModifier.ShiftModifier)


Painter = Callable[[QPainter, "SliceView"], None]


class SliceView(pg.GraphicsView):
    """Items added with `add` are in the plane's own pixels: x is the column, and y the row."""

    pressed = Signal(object)
    moved = Signal(object)
    released = Signal(object)
    double_clicked = Signal(object)
    scrolled = Signal(int)
    zoomed = Signal(float, object)
    left = Signal()
    needs_pixels = Signal()

    def __init__(self, painters: list[Painter]) -> None:
        super().__init__(background=BACKDROP)
        self.orientation, self.plane = ViewOrientation(), Plane()
        self.plane_shape: tuple[int, ...] = (1, 1)
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMouse=False, enableMenu=False)
        self.box.disableAutoRange()
        self.setCentralItem(self.box)
        self.layer = pg.ItemGroup()
        self.box.addItem(self.layer, ignoreBounds=True)
        self.picture, self.overlay = pg.ImageItem(), pg.ImageItem()
        self.add(self.picture, 0)
        self.add(self.overlay, 10)
        self._painters = painters
        self._is_fitted = True
        self._wheel = 0
        self._detail: float | None = None
        self._refresh = QTimer(self, singleShot=True, interval=0)
        self._refresh.timeout.connect(self.needs_pixels)
        self.box.sigTransformChanged.connect(lambda: self._refresh.start())
        self.box.sigResized.connect(lambda: self.fit() if self._is_fitted else None)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setAcceptDrops(False)  # so that a drop reaches the window
        self.setMinimumSize(120, 120)

    def add(self, item: QGraphicsItem, z: float = 20) -> None:
        item.setParentItem(self.layer)
        item.setZValue(z)

    def face(self, image: Image, orientation: ViewOrientation) -> None:
        self.orientation, self.plane = orientation, Plane(orientation.axis)
        self.plane_shape = self.plane.project(image.shape)
        row, column = self.plane.project(image.aspect)
        if orientation.transposed:
            matrix = QTransform(0, orientation.down * column, orientation.across * row, 0, 0, 0)
        else:
            matrix = QTransform(orientation.across * column, 0, 0, orientation.down * row, 0, 0)
        self.layer.setTransform(matrix)
        self.fit()

    def fit(self) -> None:
        self.box.setRange(self._extent(), padding=0.01)
        self._is_fitted = True

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        scale, extent = self.scale_on_screen(), self._extent()
        fitted = min(self.width() / extent.width(), self.height() / extent.height())
        wanted = min(max(scale * factor, fitted / 4), max(_MAX_ZOOM, fitted))
        centre = None if about is None else self.box.mapSceneToView(about)
        self.box.scaleBy((scale / wanted,) * 2, centre)
        self._is_fitted = False

    def follow(self, other: "SliceView") -> None:
        """Show the same part of the same plane."""
        self.orientation, self.plane, self.plane_shape = (
            other.orientation,
            other.plane,
            other.plane_shape,
        )
        self.layer.setTransform(other.layer.transform())
        self.show_range(other.box.viewRect())

    def show_range(self, rect: QRectF) -> None:
        self._is_fitted = False
        self.box.setRange(rect, padding=0)

    def pan(self, screen_shift: np.ndarray) -> None:
        self.box.translateBy(tuple(-screen_shift / self.scale_on_screen()))
        self._is_fitted = False

    def bring_into_view(self, position: np.ndarray) -> None:
        x, y = self.to_screen(position)
        if not (0 <= x < self.width() and 0 <= y < self.height()):
            self.pan(np.array([self.width() / 2 - x, self.height() / 2 - y]))

    def scale_on_screen(self) -> float:
        """Screen pixels for one pixel of the image's finest axis."""
        return max(self.box.width(), 1) / self.box.viewRect().width()

    def to_screen(self, positions: np.ndarray) -> np.ndarray:
        """(row, column) in the plane, as (x, y) in the view."""
        matrix, offset = self._mapping()
        return np.asarray(positions) @ matrix + offset

    def from_screen(self, points: np.ndarray) -> np.ndarray:
        matrix, offset = self._mapping()
        return (points - offset) @ np.linalg.inv(matrix)

    def zoom_by_axis(self) -> np.ndarray:
        """Screen pixels for one row, and for one column."""
        return np.abs(self._mapping()[0]).sum(axis=1)

    def visible_region(self) -> Region:
        """What is in view, with steps that give about one sample for each screen pixel."""
        corners = self.from_screen(np.array([[0, 0], [self.width(), self.height()]]))
        zooms = self.zoom_by_axis() * (self._detail or self.devicePixelRatioF())
        region = []
        for (low, high), size, zoom in zip(
            np.sort(corners, axis=0).T, self.plane_shape, zooms, strict=True
        ):
            step = max(round(1 / zoom), 1)
            start = min(max(math.floor(low) - 1, 0), size - 1) // step * step
            region.append(slice(start, min(max(math.ceil(high) + 2, start + 1), size), step))
        return tuple(region)

    def show_pixels(self, item: pg.ImageItem, colours: np.ndarray, region: Region) -> None:
        """Lay bytes over a region that came from `visible_region`."""
        rows, columns = (len(range(s.start, s.stop, s.step)) * s.step for s in region)
        item.setImage(colours, autoLevels=False, levels=None)
        top, left = (span.start - span.step / 2 for span in region)
        item.setRect(QRectF(left, top, columns, rows))

    @property
    def is_in_figure(self) -> bool:
        return self._detail is not None

    def set_detail(self, detail: float | None) -> None:
        """Samples for each screen pixel, while a figure is drawn."""
        was_coarse = any(span.step > 1 for span in self.visible_region())
        self._detail = detail
        if was_coarse or any(span.step > 1 for span in self.visible_region()):
            self.needs_pixels.emit()

    def redraw(self) -> None:
        self.viewport().update()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        for paint in self._painters:
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            try:
                paint(painter, self)
            finally:
                painter.restore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pressed.emit(self._pointer(event))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.moved.emit(self._pointer(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.released.emit(self._pointer(event))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.double_clicked.emit(self._pointer(event))

    def leaveEvent(self, event: QEvent) -> None:
        self.left.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turned = event.angleDelta().y()
        if self.plane.axis is None or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(1.25 ** (turned / 120), event.position())
            self.zoomed.emit(1.25 ** (turned / 120), event.position())
            return
        # A touchpad sends parts of a notch.
        notches = int((self._wheel + turned) / 120)
        self._wheel += turned - 120 * notches
        self.scrolled.emit(notches)

    def _pointer(self, event: QMouseEvent) -> Pointer:
        screen = np.array([event.position().x(), event.position().y()])
        return Pointer(self, self.from_screen(screen), screen, event.button(), event.modifiers())

    def _extent(self) -> QRectF:
        rows, columns = self.plane_shape
        return self.layer.transform().mapRect(QRectF(-0.5, -0.5, columns, rows))

    def _mapping(self) -> tuple[np.ndarray, np.ndarray]:
        self.box.updateMatrix()
        t = self.layer.sceneTransform()
        return np.array([[t.m21(), t.m22()], [t.m11(), t.m12()]]), np.array([t.dx(), t.dy()])
