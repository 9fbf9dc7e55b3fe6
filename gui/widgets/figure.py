"""Views drawn again as a figure: on any painter, at any size, and without their controls."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import (
    QBuffer,
    QMarginsF,
    QPoint,
    QRect,
    QRectF,
    QSignalBlocker,
    QSize,
    QSizeF,
    Qt,
)
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter, QRegion
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QGraphicsView,
    QLineEdit,
    QSplitterHandle,
    QWidget,
)

from gui.widgets import theme
from gui.widgets.colours import BACKDROP
from gui.widgets.controls import OneLine
from gui.widgets.plot_widget import widened_lines
from gui.widgets.svg import Layer, svg_of

_CONTROLS = (
    QAbstractButton | QAbstractSlider | QAbstractSpinBox | QComboBox | QLineEdit | QSplitterHandle
)
_MARGIN = 6
_WRAPPED = Qt.TextFlag.TextWordWrap


class Figure:
    """The parts keep their places on the screen, less the rows and columns that none of them uses.

    A widget with the property "role" set to "controls" is left out, with all that it holds.
    One with a method `inked` is cut to the rectangle that this gives.
    """

    def __init__(self, views: Sequence[QWidget]) -> None:
        parts, boxes = [], []
        for view in views:
            for part in _parts(view):
                parts.append(part)
                corner = part.mapToGlobal(QPoint(0, _centring(view, views)))
                boxes.append(_shown(part).translated(corner))
        across = _without_gaps([(box.left(), box.left() + box.width()) for box in boxes])
        down = _without_gaps([(box.top(), box.top() + box.height()) for box in boxes])
        self._boxes = {
            part: QRect(QPoint(across(box.left()), down(box.top())), box.size())
            for part, box in zip(parts, boxes, strict=True)
        }
        self.size = QSize(
            max((box.right() for box in self._boxes.values()), default=0) + 1 + _MARGIN,
            max((box.bottom() for box in self._boxes.values()), default=0) + 1 + _MARGIN,
        )

    def image(self, width: int) -> QImage:
        scale = width / self.size.width()
        image = QImage(width, round(scale * self.size.height()), QImage.Format.Format_RGB32)
        image.fill(theme.paper())
        image.setDevicePixelRatio(scale)
        with QPainter(image) as painter:
            self._paint(painter, scale)
        image.setDevicePixelRatio(1)
        return image

    def svg(self) -> bytes:
        layers = [Layer(QRect(QPoint(), self.size), self._paint_paper, False)]
        for part, box in self._boxes.items():
            layers.append(
                Layer(box, partial(self._place, part, 2), isinstance(part, QGraphicsView))
            )
        return svg_of(self.size, layers)

    def pdf(self) -> bytes:
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        writer = QPdfWriter(buffer)
        writer.setResolution(96)
        size, exactly = QSizeF(self.size) * (72 / 96), QPageSize.SizeMatchPolicy.ExactMatch
        writer.setPageSize(QPageSize(size, QPageSize.Unit.Point, "", exactly))
        writer.setPageMargins(QMarginsF())
        with QPainter(writer) as painter:
            painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
            self._paint(painter, 2)
        return bytes(buffer.data().data())

    def _paint(self, painter: QPainter, detail: float) -> None:
        self._paint_paper(painter)
        for part in self._boxes:
            self._place(part, detail, painter)

    def _paint_paper(self, painter: QPainter) -> None:
        painter.fillRect(QRect(QPoint(), self.size), theme.paper())

    def _place(self, part: QWidget, detail: float, painter: QPainter) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(self._boxes[part].topLeft())
        painter.setClipRect(QRect(QPoint(), self._boxes[part].size()))
        painter.setFont(part.font())
        _paint_part(painter, part, detail)
        painter.restore()


def _shown(part: QWidget) -> QRect:
    """A table ends at its scroll bars, and a view of an image where the image does."""
    if isinstance(part, QAbstractItemView):
        return QRect(QPoint(), part.viewport().geometry().bottomRight())
    if isinstance(part, OneLine):  # a heading that the screen shortens grows upwards
        height = part.fontMetrics().boundingRect(part.rect(), _WRAPPED, part.text()).height()
        return part.rect().adjusted(0, min(part.height() - height, 0), 0, 0)
    if hasattr(part, "inked"):
        return part.inked()
    if isinstance(part, pg.GraphicsView) and hasattr(part, "picture") and part.picture.isVisible():
        picture = part.picture.sceneBoundingRect().adjusted(0.5, 0.5, -0.5, -0.5).toRect()
        box = picture & part.rect()
        lack = (part.minimumSize() - box.size()).expandedTo(QSize(0, 0))
        return box.adjusted(0, 0, lack.width(), lack.height()).translated(
            -lack.width() // 2, -lack.height() // 2
        )
    return part.rect()


@contextmanager
def _cropped(view: Any) -> Iterator[None]:
    """The view itself shrinks, so that its title and its scale bar move onto the image."""
    size, shown = view.size(), _shown(view)
    if shown.size() == size:
        yield
        return
    whole, part = view.box.viewRect(), view.box.mapSceneToView(QRectF(shown)).boundingRect()

    def show(size: QSize, rect: QRectF) -> None:
        view.resize(size)
        view.box.setRange(rect, padding=0)
        view.box.updateMatrix()

    with QSignalBlocker(view.box):  # no other view may follow
        show(shown.size(), part)
        try:
            yield
        finally:
            show(size, whole)


def _paint_part(painter: QPainter, part: Any, detail: float) -> None:
    if isinstance(part, pg.GraphicsView):
        ratio = painter.device().devicePixelRatioF()
        with _exporting(part, detail), _cropped(part), widened_lines(part, ratio):
            room = part.viewport().rect()
            part.render(painter, QRectF(room), room, Qt.AspectRatioMode.IgnoreAspectRatio)
    elif isinstance(part, OneLine):
        painter.setPen(theme.ink())
        painter.drawText(
            QRect(QPoint(), _shown(part).size()), part.alignment() | _WRAPPED, part.text()
        )
    elif hasattr(part, "grabFramebuffer"):
        part.setBackgroundColor(theme.paper())
        painter.drawImage(part.rect(), part.grabFramebuffer())
        part.setBackgroundColor(BACKDROP)
    else:
        flags = QWidget.RenderFlag
        part.render(painter, QPoint(), QRegion(_shown(part)), flags.DrawChildren)


@contextmanager
def _exporting(view: Any, detail: float) -> Iterator[None]:
    """pyqtgraph then draws markers as shapes, and a slice view fetches finer pixels."""
    items = [item for item in view.scene().items() if hasattr(item, "setExportMode")]
    set_detail = getattr(view, "set_detail", lambda _: None)
    set_detail(detail)
    for item in items:
        item.setExportMode(True, {"antialias": True})
    try:
        yield
    finally:
        for item in items:
            item.setExportMode(False)
        set_detail(None)


def _parts(widget: QWidget) -> Iterator[QWidget]:
    is_control = isinstance(widget, _CONTROLS) or widget.property("role") == "controls"
    if is_control or not widget.isVisible() or _shown(widget).isEmpty():
        return
    direct = Qt.FindChildOption.FindDirectChildrenOnly
    children = list(widget.findChildren(QWidget, options=direct))
    if isinstance(widget, QGraphicsView | QAbstractItemView) or hasattr(widget, "grabFramebuffer"):
        yield widget
    elif children:
        for child in children:
            yield from _parts(child)
    elif type(widget) is not QWidget:
        yield widget


def _on_screen(widget: QWidget) -> QRect:
    return QRect(widget.mapToGlobal(QPoint()), widget.size())


def _centring(view: QWidget, views: Sequence[QWidget]) -> int:
    """A view with none above or below it, such as the plots, moves level with the tallest."""
    box, boxes = _on_screen(view), [_on_screen(each) for each in views]
    stacked = [each for each in boxes if each.left() < box.right() and box.left() < each.right()]
    tallest = max(boxes, key=QRect.height)
    return tallest.center().y() - box.center().y() if len(stacked) == 1 else 0


def _without_gaps(spans: Sequence[tuple[int, int]]) -> Callable[[int], int]:
    """From a place on the screen to one in the figure, where no gap is wider than the margin."""
    cuts, reached = [], None
    for start, stop in sorted(spans):
        cuts.append(
            (start, start - _MARGIN if reached is None else max(start - reached - _MARGIN, 0))
        )
        reached = stop if reached is None else max(reached, stop)
    return lambda place: place - sum(cut for start, cut in cuts if start <= place)
