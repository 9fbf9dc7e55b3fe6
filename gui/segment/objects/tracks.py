"""The Tracks panel: a film's objects are linked over time, drawn, and corrected."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from PySide6.QtGui import QPainter, QShowEvent
from PySide6.QtWidgets import QFormLayout, QVBoxLayout, QWidget

from core.document.document import Change, Document
from core.errors import Progress, counted
from core.imaging.layers import flattened
from core.measurement.spots import Spots, spots_in, trails
from gui.running.parameter_form import NumberBox
from gui.segment.canvas import Canvas
from gui.segment.drawing import draw_lines
from gui.segment.objects.track_list import TrackList
from gui.segment.session import SegmentSession
from gui.segment.view import SliceView
from gui.shell.host import Host
from gui.widgets.colours import colour
from gui.widgets.controls import (
    action_button,
    plain_label,
    plain_tip,
    row_of,
    scrolling,
    text_button,
)

TITLE = "Tracks"
_MAX_TRAILS = 1500
_ADVICE = "Cut a track at its first wrong frame. Select two or three tracks to join them."


class TracksPanel(QWidget):
    def __init__(self, host: Host, session: SegmentSession, canvas: Canvas) -> None:
        super().__init__()
        self._host, self._session, self._canvas = host, session, canvas
        self.spots: dict[int, Spots] = {}  # of the frames that have been needed since they changed
        self._is_listed = False  # the list shows the objects as they are
        self.distance, self.tail = NumberBox(1, 1e4, automatic=True), NumberBox(0, 200, whole=True)
        self.distance.set_number(None)
        self.distance.setToolTip(
            plain_tip("The furthest that an object moves in one frame, in pixels")
        )
        self.tail.set_number(12)
        self.tail.setToolTip(plain_tip("How many earlier frames of each track are drawn"))
        self.tail.valueChanged.connect(self._refresh)
        self.link, self.cut, self.join = self._add_actions()
        self.tally = plain_label(wrap=True)
        self.tally.setToolTip(plain_tip(_ADVICE))
        self.list = TrackList(session, canvas)
        self.next = text_button("Next doubt", "Go to the next link to check", self._next_doubt)
        form = QFormLayout()
        form.addRow("Longest step", self.distance)
        form.addRow("Frames drawn", self.tail)
        buttons = (action_button(a, True) for a in (self.link, self.cut, self.join))
        layout = QVBoxLayout(self)
        layout.addWidget(row_of(*buttons, None))
        layout.addLayout(form)
        layout.addWidget(self.list, 1)
        layout.addWidget(row_of(self.tally, self.next, wide=self.tally))
        host.add_page(TITLE, scrolling(self), "Objects")
        canvas.layers.append(self._paint)
        canvas.planes_changed.connect(self._refresh)
        self._session.document_changed.connect(self._note_document)
        self._session.edited.connect(self._note_edit)
        self._session.selection_changed.connect(self._show_state)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    @property
    def _is_film(self) -> bool:
        return self._session.image.frames and self._session.image.ndim == 3

    @property
    def _frames(self) -> range:
        """Those whose part of the tracks is drawn."""
        now, tail = self._canvas.views[0].plane.index, int(self.tail.value())
        is_drawn = self._is_film and self._session.document.objects and tail
        return range(max(now - tail, 0), now + 1) if is_drawn else range(0)

    def _add_actions(self) -> list[Any]:
        commands = (
            (
                "Link over time",
                self._link,
                "vector-polyline",
                "",
                "Link all frames' objects afresh",
            ),
            ("Cut track", self._cut, "link-variant-off", "Shift+X", "Part it before this frame"),
            (
                "Join tracks",
                self._join,
                "link-variant",
                "Shift+J",
                "As one track, or as a division",
            ),
        )
        actions = []
        for text, slot, icon, keys, tip in commands:
            look: dict[str, Any] = {"icon": icon, "shortcut": keys, "tip": f"{text}. {tip}"}
            actions.append(self._host.add_action("Objects", text, slot, section=75, **look))
            actions[-1].setIconText(text.split()[0])
        return actions

    def _link(self) -> None:
        distance, layer = self.distance.number(), self._session.active_layer
        self._edit(
            "Linking",
            lambda edits, document, progress: edits.link(document, distance, progress, layer),
        )

    def _cut(self) -> None:
        (label,), frame = self._session.selected, self._canvas.views[0].plane.index
        self._edit("Cutting", lambda edits, document, _: edits.cut(document, label, frame))

    def _join(self) -> None:
        labels = self._session.selected
        self._edit("Joining", lambda edits, document, _: edits.join(document, labels))

    def _next_doubt(self) -> None:
        doubt = self.list.next_doubt()
        self._host.set_hint(
            f"Track {doubt.label}, frame {doubt.frame + 1}: {doubt.reason}. {_ADVICE}"
        )

    def _edit(self, title: str, describe: Callable[[Any, Document, Progress], Change]) -> None:
        def work(document: Document, progress: Progress) -> Change:
            return describe(import_module("core.segmentation.track_edits"), document, progress)

        def commit(change: Change) -> None:
            self._session.document.commit(change)
            self._host.set_hint(self._count())

        self._host.jobs.on_document(title, self._session, work, commit)

    def _note_document(self) -> None:
        self.spots, self._is_listed = {}, False
        self._host.offer_panel(TITLE, self._is_film)
        self._host.jobs.cancel(self)
        self._refresh()
        self._show_state()

    def _note_edit(self, change: Change) -> None:
        if self._is_film:
            span = (
                range(0)
                if change.region is None
                else range(change.region[0].start, change.region[0].stop)
            )
            self.spots = {at: spots for at, spots in self.spots.items() if at not in span}
            self._is_listed = False
            self._host.jobs.cancel(self)
            self._refresh()
        self._show_state()

    def _count(self) -> str:
        objects = self._session.document.objects
        parents = {info.parent for info in objects.values()} & objects.keys()
        return f"{counted(len(objects), 'track')}, {counted(len(parents), 'division')}."

    def _show_state(self) -> None:
        count = len(self._session.selected) if self._is_film else 0
        self.link.setEnabled(self._is_film and bool(self._session.document.objects))
        self.cut.setEnabled(count == 1)
        self.join.setEnabled(count > 1)
        self.next.setEnabled(bool(self.list.doubts))
        doubts = counted(len(self.list.doubts), "doubt")
        self.tally.setText(f"{self._count()} {doubts}." if self._is_film else "")
        if self._is_film:
            self._canvas.redraw()

    def _refresh(self) -> None:
        # The labels are read as they are, with no snapshot: any edit starts this again.
        layers, is_due = self._session.document.layers, self.isVisible() and not self._is_listed
        if not self._is_film:
            return
        missing = set(range(len(layers[0])) if is_due else self._frames) - self.spots.keys()

        def read(progress: Progress) -> dict[int, Spots]:
            found = {}
            for done, frame in enumerate(missing):
                progress(done / len(missing))
                found[frame] = spots_in(flattened([each[frame] for each in layers]))
            return found

        def arrive(found: dict[int, Spots]) -> None:
            self.spots |= found
            self._refresh()

        if missing and not self._host.jobs.busy(self):
            self._host.jobs.latest(self, "", read, arrive)
        elif is_due and not self._host.jobs.busy(self):
            self._list_tracks()
        self._canvas.redraw()

    def _list_tracks(self) -> None:
        objects, shape = self._session.document.objects, self._session.image.shape[1:]
        parents = {n: info.parent for n, info in objects.items() if info.parent in objects}
        frames = [self.spots[frame] for frame in sorted(self.spots)]

        def work(_: Progress) -> tuple[Any, ...]:
            from core.measurement.doubts import doubts_in, spans_of

            return spans_of(frames), parents, doubts_in(frames, parents, shape)

        def arrive(found: tuple[Any, ...]) -> None:
            self._is_listed = True
            self.list.fill(*found)
            self._show_state()

        self._host.jobs.latest(self, "", work, arrive)

    def _paint(self, painter: QPainter, view: SliceView) -> None:
        objects, selected = self._session.document.objects, self._session.selected
        if self._canvas.label_style == "hidden" or not self._frames:
            return
        paths = trails([self.spots[n] for n in self._frames if n in self.spots])
        lines: dict[tuple[str, float, bool], list[np.ndarray]] = {}
        for label in sorted(paths, key=lambda n: n not in selected)[:_MAX_TRAILS]:
            if (info := objects.get(label)) and info.visible:
                look = (colour("picked").name(), 3.0) if label in selected else (info.colour, 1.5)
                lines.setdefault((*look, False), []).append(view.to_screen(paths[label]))
                if info.parent in paths:
                    branch = np.array([paths[info.parent][-1], paths[label][0]])
                    lines.setdefault(("white", look[1], True), []).append(view.to_screen(branch))
        for (shade, width, is_dashed), group in lines.items():
            draw_lines(painter, group, shade, width, is_dashed)
