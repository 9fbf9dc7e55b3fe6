"""A slide's overview, on which the user drags the regions that become cases."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QKeySequence, QPainter, QShortcut
from PySide6.QtWidgets import QComboBox, QDialog, QGridLayout, QTreeWidgetItem, QWidget

from core.document.display import automatic_display, picture_of
from core.errors import listed
from core.formats.images.reading import Corners, ImageSeries
from core.formats.images.regions import MAX_REGION, SlideRegion, number_in
from core.imaging.image import Image
from core.imaging.orientation import ViewOrientation
from gui.running.jobs import Jobs
from gui.segment.drawing import Align, draw_bearings, draw_lines, draw_text
from gui.segment.view import Pointer, SliceView
from gui.shell import dialogs
from gui.widgets import colours
from gui.widgets.controls import dialog_buttons, flat_list, plain_label, row_of, text_button

_ADVICE = "Drag a box round each region. The wheel zooms, and the right button pans."
_MIN_DRAG = 5  # screen pixels


class SlideDialog(QDialog):
    """`regions` are those of this series by name, and `whole` stands for all of it.

    New regions are numbered from after `count`. Those in `with_work` change only after a question.
    """

    def __init__(
        self,
        parent: QWidget,
        jobs: Jobs,
        series: ImageSeries,
        overview: Image,
        whole: SlideRegion,
        regions: dict[str, SlideRegion],
        count: int,
        with_work: Collection[str],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Regions of {whole.slide.name}")
        self._jobs, self._series, self._overview, self._whole = jobs, series, overview, whole
        self.regions = {n: r for n, r in regions.items() if r.series == whole.series and r.corners}
        self._count = count
        self._with_work = {name: self.regions[name] for name in with_work if name in self.regions}
        self._level = 0  # of new regions: the last that the user chose
        self._display = automatic_display(overview)
        self._press: Pointer | None = None
        self._pointer: Pointer | None = None
        self.view = SliceView([self._paint])
        self.view.face(overview, ViewOrientation())
        self._show_pixels(self.view.picture, overview)
        self.levels = QComboBox()
        self.levels.setAccessibleName("Resolution")
        for level, factor in enumerate(series.downsamples):
            self.levels.addItem(self._resolution(factor), level)
        self._subject = plain_label()
        self.list = flat_list("Case", "Pixels", "Scale")
        self.remove = text_button("Remove", "Remove the chosen region (Delete)", self._remove)
        self.note = plain_label(_ADVICE, wrap=True)
        self.overlaps = plain_label(wrap=True)
        self._lay_out()
        self._connect()
        self._fill("")

    def _lay_out(self) -> None:
        buttons, self.open_button = dialog_buttons(self, "Open")
        self.open_button.setText("Open as cases")
        everything = partial(self._add, ((0, 0), self._series.shape[-2:]))
        self.add_all = text_button("Add all of it", "Make the whole slide one region", everything)
        grid = QGridLayout(self)
        grid.addWidget(self.view, 0, 0, 4, 1)
        grid.addWidget(row_of(self._subject, self.levels, wide=self.levels), 0, 1)
        grid.addWidget(self.list, 1, 1)
        grid.addWidget(self.overlaps, 2, 1)
        grid.addWidget(row_of(self.add_all, None, self.remove), 3, 1)
        grid.addWidget(self.note, 4, 0)
        grid.addWidget(buttons, 4, 1)
        grid.setRowStretch(1, 1)
        grid.setColumnStretch(0, 1)
        self.list.setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * 44)
        self.resize(1040, 660)

    def _connect(self) -> None:
        self.view.pressed.connect(self._begin)
        self.view.moved.connect(self._move)
        self.view.released.connect(self._end)
        self.levels.activated.connect(self._set_level)
        self.list.currentItemChanged.connect(self._show_choice)
        QShortcut(QKeySequence.StandardKey.Delete, self, self._remove)
        resting = QTimer(self, singleShot=True, interval=150)
        resting.timeout.connect(self._sharpen)
        self.view.needs_pixels.connect(resting.start)
        self.finished.connect(resting.stop)
        self.finished.connect(lambda: self._jobs.cancel(self))

    @property
    def chosen(self) -> str:
        row = self.list.currentItem()
        return row.text(0) if row else ""

    def _resolution(self, factor: float) -> str:
        image, scale = self._overview, "Full" if factor == 1 else f"1/{factor:.3g}"
        if not (image.calibrated and image.spacing):
            return scale
        length = image.spacing[-1] / image.file_grid.downsample[-1] * factor
        return f"{scale}: {length:.3g} {image.unit} a pixel"

    def _corners(self, points: np.ndarray) -> Corners:
        """On the slide, of the box round these points of the overview."""
        ends = np.sort(self._overview.file_grid.to_slide(points), axis=0) + 0.5
        return tuple(map(tuple, ends.round().clip(0, self._series.shape[-2:]).astype(int).tolist()))

    def _size(self, corners: Corners, level: int) -> list[int]:
        return [math.ceil(n / self._series.downsamples[level]) for n in np.ptp(corners, axis=0)]

    def _begin(self, pointer: Pointer) -> None:
        self._press = self._pointer = pointer

    def _move(self, pointer: Pointer) -> None:
        if self._press and self._pointer and self._press.button != Qt.MouseButton.LeftButton:
            self.view.pan(pointer.screen - self._pointer.screen)
        self._pointer = pointer
        self.view.redraw()

    def _end(self, pointer: Pointer) -> None:
        press, self._press = self._press, None
        if press is None or press.button != Qt.MouseButton.LeftButton:
            return
        corners = self._corners(np.array([press.position, pointer.position]))
        if np.abs(pointer.screen - press.screen).min() < _MIN_DRAG:
            self._fill(self._region_at(np.array(corners[0])))
        elif np.ptp(corners, axis=0).all():
            self._add(corners)
        self.view.redraw()

    def _region_at(self, point: np.ndarray) -> str:
        for name, region in reversed(self.regions.items()):
            if region.corners and (point.clip(region.corners[0], region.corners[1]) == point).all():
                return name
        return ""

    def _add(self, corners: Corners) -> None:
        self._count += self._put(f"region {self._count + 1}", corners, self._level)

    def _set_level(self, level: int) -> None:
        corners = self.regions[self.chosen].corners if self.chosen else None
        if corners is None or self._put(self.chosen, corners, level):
            self._level = level
        self._show_choice()

    def _put(self, name: str, corners: Corners, wanted: int) -> bool:
        """At the wanted level, or else at the finest at which it is not too large."""
        limit = f"{MAX_REGION / 1e6:.0f} million pixels"
        coarser = range(wanted, self.levels.count())
        fitting = [n for n in coarser if math.prod(self._size(corners, n)) <= MAX_REGION]
        if not fitting:
            self.note.setText(f"A region has at most {limit}. Drag a smaller one.")
            return False
        region = replace(self._whole, corners=corners, level=fitting[0])
        fate = "At another resolution, you will have to outline it again."
        is_spoilt = self._with_work.get(name) == self.regions.get(name, region) != region
        if is_spoilt and not self._agrees(name, fate, "Change the resolution"):
            return False
        self.regions[name] = region
        self._fill(name)
        coarsened = f"A region has at most {limit}, so {name} has a lower resolution."
        self.note.setText(_ADVICE if fitting[0] == wanted else coarsened)
        return True

    def _remove(self) -> None:
        name, fate = self.chosen, "If you remove it, its outlines leave the tables and exports."
        if name not in self._with_work or self._agrees(name, fate, "Remove"):
            self.regions.pop(name, None)
            self._fill("")

    def _agrees(self, name: str, fate: str, verb: str) -> bool:
        return dialogs.ask(self, f"You have worked on {name}. {fate}", [verb, "Cancel"]) == verb

    def _show_overlaps(self) -> None:
        boxes = {number_in(name): np.array(r.corners) for name, r in self.regions.items()}
        pairs = [
            f"{first} and {second}"
            for (first, a), (second, b) in combinations(boxes.items(), 2)
            if (a[0] < b[1]).all() and (b[0] < a[1]).all()
        ]
        self.overlaps.setText(f"Regions {listed(pairs)} overlap. A cell in both is counted twice.")
        self.overlaps.setVisible(bool(pairs))

    def _fill(self, chosen: str) -> None:
        with QSignalBlocker(self.list):
            self.list.clear()
            for name, region in self.regions.items():
                rows, columns = self._size(region.corners or (), region.level)
                scale = self.levels.itemText(region.level).partition(":")[0]
                row = QTreeWidgetItem(self.list, [name, f"{columns:,} × {rows:,}", scale])
                if name == chosen:
                    self.list.setCurrentItem(row)
        for column in range(self.list.columnCount()):
            self.list.resizeColumnToContents(column)
        self.open_button.setEnabled(bool(self.regions))
        self._show_overlaps()
        self._show_choice()

    def _show_choice(self) -> None:
        self.remove.setEnabled(bool(self.chosen))
        self._subject.setText(f"Resolution of {self.chosen or 'new regions'}")
        self.levels.setCurrentIndex(self.regions[self.chosen].level if self.chosen else self._level)
        self.view.redraw()

    def _sharpen(self) -> None:
        """Once the view is closer than the overview, read what is in it from a finer level."""
        on_screen = np.array([[0, 0], [self.view.width(), self.view.height()]])
        corners = self._corners(self.view.from_screen(on_screen))
        if self._series.overview and self.view.scale_on_screen() > 1.5 and np.ptp(corners, 0).all():
            show = partial(self._show_pixels, self.view.overlay)
            self._jobs.latest(self, "", partial(self._series.overview, corners), show)

    def _show_pixels(self, item: pg.ImageItem, image: Image) -> None:
        item.setImage(picture_of(image.by_channel, image, self._display), autoLevels=False)
        edges = image.file_grid.to_slide(np.array([(0, 0), image.shape]) - 0.5)
        (top, left), (bottom, right) = self._overview.file_grid.from_slide(edges)
        item.setRect(QRectF(left, top, right - left, bottom - top))

    def _paint(self, painter: QPainter, view: SliceView) -> None:
        boxes = {
            name: view.to_screen(self._overview.file_grid.from_slide(np.array(r.corners) - 0.5))
            for name, r in self.regions.items()
        }
        if self._press and self._pointer and self._press.button == Qt.MouseButton.LeftButton:
            boxes[""] = np.array([self._press.screen, self._pointer.screen])
        for name, ((x0, y0), (x1, y1)) in boxes.items():
            shade = colours.colour("picked").name() if name == self.chosen else colours.SKY
            draw_lines(painter, [np.array([[x0, x1, x1, x0, x0], [y0, y0, y1, y1, y0]]).T], shade)
            if name:
                # Above its box, or lower where the view has no room there.
                line = painter.fontMetrics().height() + 3
                room = QRectF(x0 + 3, max(y0 - 3, min(y1, 0) + line) - 40, 200, 40)
                draw_text(painter, room, Align.AlignBottom, str(number_in(name)), shade)
        draw_bearings(painter, view, self._overview, is_active=False)
