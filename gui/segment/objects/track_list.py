"""The list of a film's tracks, with their frames and parents. It leads to the doubtful links."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QAbstractItemView, QTreeWidget, QTreeWidgetItem

from gui.segment.canvas import Canvas
from gui.segment.session import SegmentSession
from gui.widgets.controls import plain_tip

if TYPE_CHECKING:
    from core.measurement.doubts import Doubt

TRACK, FRAMES, PARENT, DOUBTS = range(4)


class TrackList(QTreeWidget):
    def __init__(self, session: SegmentSession, canvas: Canvas) -> None:
        super().__init__()
        self._session, self._canvas = session, canvas
        self.rows: dict[int, QTreeWidgetItem] = {}
        self.doubts: Sequence[Doubt] = ()
        self._spans: Mapping[int, tuple[int, int]] = {}
        self._visited = (-1, 0)  # the frame and label of the last doubt that was shown
        self.setHeaderLabels(["Track", "Frames", "Parent", "Doubts"])
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAccessibleName("Tracks")
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemSelectionChanged.connect(self._choose)
        self.itemClicked.connect(self._go_to)
        session.selection_changed.connect(self._show_selection)
        session.document_changed.connect(self._forget)

    def fill(
        self,
        spans: Mapping[int, tuple[int, int]],
        parents: Mapping[int, int],
        doubts: Sequence["Doubt"],
    ) -> None:
        self._spans, self.doubts, self.rows, notes = spans, doubts, {}, defaultdict(list)
        for doubt in doubts:
            notes[doubt.label].append(doubt)
        for label, (first, last) in spans.items():
            texts = [label, f"{first + 1}–{last + 1}", parents.get(label), len(notes[label])]
            row = self.rows[label] = QTreeWidgetItem([str(text or "") for text in texts])
            said = "; ".join(f"Frame {each.frame + 1}: {each.reason}" for each in notes[label][:8])
            row.setToolTip(DOUBTS, said and plain_tip(f"{said}. Click to go there."))
        scrolled = self.verticalScrollBar().value()
        with QSignalBlocker(self):
            self.clear()
            self.addTopLevelItems(list(self.rows.values()))
        for column in range(self.columnCount()):
            self.resizeColumnToContents(column)
        self.verticalScrollBar().setValue(scrolled)
        self._show_selection()

    def next_doubt(self) -> "Doubt":
        """Show the one after the last that was shown, and then begin again."""
        later = (each for each in self.doubts if (each.frame, each.label) > self._visited)
        doubt = next(later, self.doubts[0])
        self._session.select([doubt.label])
        self._show_doubt(doubt)
        return doubt

    def _forget(self) -> None:
        self._visited = (-1, 0)
        self.fill({}, {}, ())

    def _show_doubt(self, doubt: "Doubt") -> None:
        self._visited = doubt.frame, doubt.label
        self._canvas.go_to(np.array([doubt.frame, *doubt.centre]), reveal=True)

    def _go_to(self, row: QTreeWidgetItem, column: int) -> None:
        """To the track's next doubt, or else to the nearest frame that it is in."""
        label, now = int(row.text(TRACK)), self._canvas.views[0].plane.index
        if column == DOUBTS and (own := [each for each in self.doubts if each.label == label]):
            self._show_doubt(next((each for each in own if each.frame > now), own[0]))
        else:
            frame = np.clip(now, *self._spans[label])
            self._canvas.go_to(np.array([frame, *self._canvas.crosshair[1:]]))

    def _choose(self) -> None:
        self._session.select(int(row.text(TRACK)) for row in self.selectedItems())

    def _show_selection(self) -> None:
        wanted = self._session.selected & self.rows.keys()
        shown = {int(row.text(TRACK)) for row in self.selectedItems()}
        with QSignalBlocker(self):
            for label in wanted ^ shown:
                self.rows[label].setSelected(label in wanted)
        if len(wanted) == 1:
            self.scrollToItem(self.rows[min(wanted)])
