"""The channels or images of a case: their names and colours, which are shown, and which drive."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QColor, QCursor, QIcon, QImage, QPixmap
from PySide6.QtWidgets import QColorDialog, QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem

from core.document.colour_maps import COLOUR_MAPS, TINTS, colour_table
from gui.segment.canvas import Canvas
from gui.segment.session import SegmentSession

NAME, COLOUR, SHOW, USE = range(4)
_MAX_ROWS = 5


def swatch(colour: str) -> QIcon:
    ramp = np.ascontiguousarray(np.broadcast_to(colour_table(colour)[15::16], (12, 16, 3)))
    return QIcon(QPixmap.fromImage(QImage(ramp.data, 16, 12, QImage.Format.Format_RGB888).copy()))


class ChannelList(QTreeWidget):
    def __init__(self, session: SegmentSession, canvas: Canvas) -> None:
        super().__init__()
        self._session, self._canvas = session, canvas
        self.setRootIsDecorated(False)
        self.setHeaderLabels(["Channel", "", "Show", "Segment"])
        self.header().setStretchLastSection(False)
        self.header().setMinimumSectionSize(24)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.itemChanged.connect(self._use_row)
        self.itemClicked.connect(self._offer_colours)
        self.itemDoubleClicked.connect(lambda row, at: self.editItem(row) if at == NAME else None)
        self.currentItemChanged.connect(lambda: canvas.choose_channel(self.currentIndex().row()))
        canvas.display_changed.connect(self._show_state)
        session.options_changed.connect(self._show_state)

    @property
    def rows(self) -> list[QTreeWidgetItem]:
        return self.findItems("", Qt.MatchFlag.MatchContains)

    def show_image(self) -> None:
        image = self._session.image
        with QSignalBlocker(self):
            self.clear()
            for name in image.channel_names:
                row = QTreeWidgetItem(self, [name])
                row.setFlags(row.flags() | Qt.ItemFlag.ItemIsEditable)
                row.setToolTip(NAME, "Click to set its window. Double-click to rename it.")
                row.setToolTip(COLOUR, "Click to choose its colours")
                row.setToolTip(USE, "Whether it drives the contour")
        for column in (SHOW, USE):
            self.setColumnHidden(column, image.channel_count == 1)
        self.setHeaderHidden(image.channel_count == 1)
        self._show_state()
        header = self.header().sizeHint().height() * (image.channel_count > 1)
        self.setFixedHeight(
            min(image.channel_count, _MAX_ROWS) * self.sizeHintForRow(0) + header + 6
        )

    def _show_state(self) -> None:
        image, display, used = self._session.image, self._canvas.display, self._session.channels
        if len(self.rows) != image.channel_count:
            return
        with QSignalBlocker(self):
            for index, row in enumerate(self.rows):
                row.setIcon(COLOUR, swatch(display.colour_of(index, image)))
                ticks = {SHOW: index in display.shown, USE: used is None or index in used}
                for column, tick in ticks.items():
                    state = Qt.CheckState.Checked if tick else Qt.CheckState.Unchecked
                    row.setCheckState(column, state)
            self.setCurrentItem(self.rows[self._canvas.channel])
        self.viewport().update()

    def _use_row(self, row: QTreeWidgetItem, column: int) -> None:
        if column == NAME:
            self._rename(self.indexOfTopLevelItem(row), " ".join(row.text(NAME).split())[:40])
            return
        states = [each.checkState(column) for each in self.rows]
        ticked = tuple(n for n, state in enumerate(states) if state == Qt.CheckState.Checked)
        if not ticked:
            self._show_state()
        elif column == SHOW:
            self._canvas.set_display(replace(self._canvas.display, shown=ticked, by_hand=True))
        else:
            self._session.set_options(channels=ticked)

    def _rename(self, channel: int, name: str) -> None:
        image = self._session.image
        names = [*image.channel_names]
        names[channel] = name or names[channel]
        with QSignalBlocker(self):
            self.rows[channel].setText(NAME, names[channel])
        if tuple(names) != image.channel_names:
            renamed = replace(image, channel_names=tuple(names))
            renamed = renamed.with_source(has_renamed_channels=True)
            # The edit refills this list, so it waits until the row's own signal is over.
            QTimer.singleShot(0, self, lambda: self._session.set_image("Rename", renamed))

    def _offer_colours(self, row: QTreeWidgetItem, column: int) -> None:
        if column != COLOUR:
            return
        channel, menu = self.indexOfTopLevelItem(row), QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for group in ({name: name for name in COLOUR_MAPS}, TINTS):
            for title, colour in group.items():
                menu.addAction(
                    swatch(colour), title.capitalize(), partial(self._use, channel, colour)
                )
            menu.addSeparator()
        menu.addAction("Another colour…", partial(self._ask_colour, channel))
        menu.addAction("As it opened", partial(self._use, channel, ""))
        menu.popup(QCursor.pos())

    def _ask_colour(self, channel: int) -> None:
        table = colour_table(self._canvas.display.colour_of(channel, self._session.image))
        dialog = QColorDialog(QColor(*table[-1].tolist()), self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.colorSelected.connect(lambda colour: self._use(channel, colour.name()))
        dialog.open()

    def _use(self, channel: int, colour: str) -> None:
        self._canvas.set_display(self._canvas.display.with_colour(channel, colour))
