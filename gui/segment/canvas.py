"""One view of a 2D image, or three linked views of a volume."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGridLayout, QScrollBar, QSizePolicy, QVBoxLayout, QWidget

from core.document.display import Display, LabelColours, Levels, picture_of
from core.document.document import Change, Document
from core.imaging.boxes import Plane
from core.imaging.orientation import view_orientations
from gui.segment.drawing import draw_bearings, draw_crosshair
from gui.segment.session import SegmentSession
from gui.segment.view import Painter, SliceView

LABEL_STYLES = ("fill", "outline", "hidden")
# For each number of panes, their rows, columns and spans.
_CELLS = {
    1: [(0, 0, 1, 1)],
    2: [(0, 0, 1, 1), (0, 1, 1, 1)],
    3: [(0, 0, 2, 1), (0, 1, 1, 1), (1, 1, 1, 1)],
    4: [(0, 0, 1, 1), (0, 1, 1, 1), (1, 1, 1, 1), (1, 0, 1, 1)],
}


class Canvas(QWidget):
    planes_changed = Signal()  # other slices are shown, or another view is the active one
    display_changed = Signal()

    def __init__(self, session: SegmentSession) -> None:
        super().__init__()
        self._session = session
        # Each draws over every view, in screen positions, in this order.
        self.layers: list[Painter] = [self._draw_bearings]
        self.all_views = [SliceView(self.layers) for _ in range(3)]
        self.views = self.all_views[:1]
        self.active = self.views[0]
        self.crosshair: tuple[int, ...] = (0, 0)
        self.label_style = "fill"
        self._is_single = self._shows_surfaces = self._surfaces_alone = False
        self._surfaces: list[QWidget] = []
        self.channel = 0  # the one whose window is being set
        self._is_zoom_linked = True
        self._document: Document | None = None
        self._aspect: tuple[float, ...] = ()
        self._colours = LabelColours()
        self._marked: set[int] = set()  # the objects that are not drawn as usual
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        self.setMinimumSize(240, 200)
        self._bars = {view: QScrollBar(Qt.Orientation.Horizontal) for view in self.all_views}
        self._panes = {view: self._make_pane(view) for view in self.all_views}
        session.edited.connect(self._show_edit)
        session.selection_changed.connect(self._show_selection)
        session.seeds_changed.connect(self._show_selection)

    @property
    def display(self) -> Display:
        return self._session.display

    @property
    def planes(self) -> list[Plane]:
        return [view.plane for view in self.views]

    def show_document(self) -> None:
        """Take up the session's document."""
        image = self._session.image
        self._colours, self._marked = LabelColours(), set()
        # An edit such as adding an image leaves the user where they were.
        is_same = self._document is self._session.document
        self._document = self._session.document
        if is_same and self._aspect == image.aspect:
            self._colours.update(self._document.objects, ())
            self.channel = min(self.channel, image.channel_count - 1)
            self._show_selection()
            self.set_display(self.display)
            return
        self._aspect = image.aspect
        self._colours.update(self._session.document.objects, ())
        self.channel = self.channel if self.channel in self.display.shown else 0
        turned = view_orientations(image)
        self.views = self.all_views[: len(turned)]
        self.active = self.views[0]
        for view, orientation in zip(self.views, turned, strict=True):
            view.face(image, orientation)
            self._bars[view].blockSignals(True)
            self._bars[view].setRange(
                0, 0 if orientation.axis is None else image.shape[orientation.axis] - 1
            )
            self._bars[view].blockSignals(False)
            self._bars[view].setVisible(orientation.axis is not None)
        self._arrange()
        self.go_to(np.array(self.crosshair) if is_same else np.array(image.shape) // 2)
        self.set_display(self.display)

    def set_display(self, display: Display) -> None:
        is_other = display.shown != self.display.shown
        self._session.change(display=display)
        if is_other and self.channel not in display.shown:
            self.channel = [0, *display.shown][-1]
        for view in self.views:
            self._draw_pixels(view)
        self.display_changed.emit()

    @property
    def windowed(self) -> list[int]:
        """The channels that share the window which is being set."""
        return [0, 1, 2] if self._session.image.rgb else [self.channel]

    def choose_channel(self, channel: int) -> None:
        self.channel = max(channel, 0)
        self.display_changed.emit()

    def set_levels(self, levels: Levels) -> None:
        low, high = map(float, levels)
        if high > low:
            self.set_display(self.display.with_levels(self.windowed, (low, high)))

    def link_zoom(self, linked: bool) -> None:
        self._is_zoom_linked = linked

    def set_label_style(self, style: str) -> None:
        self.label_style = style
        self._redraw_labels()

    def set_single(self, single: bool) -> None:
        """Give all the room to the active view."""
        self._is_single = single
        self._arrange()

    def add_surfaces(self, pane: QWidget) -> None:
        pane.setParent(self)
        pane.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        pane.hide()
        self._surfaces = [pane]

    def show_surfaces(self, is_shown: bool, alone: bool) -> None:
        self._shows_surfaces, self._surfaces_alone = is_shown, is_shown and alone
        self._arrange()

    def activate(self, view: SliceView) -> None:
        if view is not self.active:
            self.active = view
            self.planes_changed.emit()
            self.redraw()

    def go_to(self, point: np.ndarray, reveal: bool = False) -> None:
        """Move the crosshair. With `reveal`, pan to it if it is out of view."""
        limits = np.array(self._session.image.shape) - 1
        self.crosshair = tuple(int(at) for at in np.clip(np.round(point), 0, limits))
        for view in self.views:
            axis = view.plane.axis
            if axis is not None and view.plane.index != self.crosshair[axis]:
                view.plane = Plane(axis, self.crosshair[axis])
                self._draw_pixels(view)
            if reveal:
                view.bring_into_view(np.array(view.plane.project(self.crosshair)))
        for view in self.views:
            self._bars[view].blockSignals(True)
            self._bars[view].setValue(view.plane.index)
            self._bars[view].blockSignals(False)
        self.planes_changed.emit()
        self.redraw()

    def step_slice(self, view: SliceView, count: int) -> None:
        self._show_slice(view, view.plane.index + count)

    def fit(self) -> None:
        for view in self.views:
            view.fit()

    def zoom(self, factor: float) -> None:
        if len(self.views) == 1:
            self.active.zoom(factor)
        else:
            self._zoom_about_crosshair(
                self.views if self._is_zoom_linked else [self.active], factor
            )

    def _follow_zoom(self, zoomed: SliceView, factor: float, about: QPointF) -> None:
        if self._is_zoom_linked:
            self._zoom_about_crosshair([view for view in self.views if view is not zoomed], factor)

    def _zoom_about_crosshair(self, views: list[SliceView], factor: float) -> None:
        for view in views:
            view.zoom(
                factor, QPointF(*view.to_screen(np.array(view.plane.project(self.crosshair))))
            )

    def redraw(self) -> None:
        for view in self.views:
            view.redraw()

    def _show_slice(self, view: SliceView, index: int) -> None:
        if view.plane.axis is not None:
            point = np.array(self.crosshair)
            point[view.plane.axis] = index
            self.active = view
            self.go_to(point)

    def _make_pane(self, view: SliceView) -> QWidget:
        view.needs_pixels.connect(partial(self._draw_pixels, view))
        view.zoomed.connect(partial(self._follow_zoom, view))
        view.scrolled.connect(partial(self.step_slice, view))
        self._bars[view].valueChanged.connect(partial(self._show_slice, view))
        self._bars[view].setToolTip("Slice")
        self._bars[view].setObjectName("slices")
        pane = QWidget(self)
        pane.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        layout = QVBoxLayout(pane)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(view)
        layout.addWidget(self._bars[view])
        return pane

    def _arrange(self) -> None:
        panes = [self._panes[view] for view in ([self.active] if self._is_single else self.views)]
        panes = panes * (not self._surfaces_alone) + self._surfaces * self._shows_surfaces
        for pane in (*self._panes.values(), *self._surfaces):
            self._grid.removeWidget(pane)
            pane.setVisible(pane in panes)
        for pane, cell in zip(panes, _CELLS[len(panes)], strict=True):
            self._grid.addWidget(pane, *cell)
        self._grid.setColumnStretch(0, 3)
        self._grid.setColumnStretch(1, {1: 0, 3: 2}.get(len(panes), 3))
        self._grid.setRowStretch(0, 1)
        self._grid.setRowStretch(1, len(panes) > 2)

    def _draw_pixels(self, view: SliceView) -> None:
        if view in self.views:
            image, region = self._session.image, view.visible_region()
            pixels = view.plane.cut(image.by_channel)[region]
            view.show_pixels(view.picture, picture_of(pixels, image, self.display), region)
            self._draw_labels(view)

    def _draw_labels(self, view: SliceView) -> None:
        document = self._session.document
        view.overlay.setVisible(bool(document.objects) and self.label_style != "hidden")
        if view.overlay.isVisible():
            region = view.visible_region()
            rows, columns = (max(int(zoom), 1) for zoom in view.zoom_by_axis())
            layers = [view.plane.cut(layer)[region] for layer in document.layers]
            colours = self._colours.paint_layers(
                layers, self.label_style == "fill", (rows, columns)
            )
            view.show_pixels(view.overlay, colours, region)

    def _redraw_labels(self) -> None:
        for view in self.views:
            self._draw_labels(view)

    def _show_edit(self, change: Change) -> None:
        self._marked |= change.objects_after.keys()
        self._show_selection()

    def _show_selection(self) -> None:
        """The contour marks its own objects. In a lesson it is all that is drawn of them."""
        session, held = self._session, self._session.document.outlining.held
        objects, marked = session.document.objects, {*session.selected, *held}
        hidden = held if session.is_practice else ()
        looks = {n: None if n in hidden else objects.get(n) for n in marked | self._marked}
        self._colours.update(looks, session.selected - held.keys())
        self._marked = marked
        self._redraw_labels()

    def _draw_bearings(self, painter: QPainter, view: SliceView) -> None:
        if len(self.views) > 1:
            draw_crosshair(painter, view, self.crosshair)
        is_active = view is self.active and len(self.views) > 1
        draw_bearings(painter, view, self._session.image, is_active)
