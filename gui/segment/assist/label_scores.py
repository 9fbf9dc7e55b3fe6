"""Each label against the reference's, kept up to date while the list is in sight."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from core.document.document import Change
from core.errors import Progress
from core.imaging.layers import masks_in
from gui.running.jobs import Jobs
from gui.segment.session import SegmentSession
from gui.widgets.controls import plain_tip

if TYPE_CHECKING:
    from core.measurement.comparison import Agreement

_MAX_ROWS = 1000


class LabelScores(QTreeWidget):
    def __init__(self, jobs: Jobs, session: SegmentSession, columns: list[str]) -> None:
        super().__init__()
        self._jobs, self._session = jobs, session
        self.names: dict[int, str] = {}  # of the reference's labels
        self._scores: dict[int, Agreement] = {}
        self._edits: list[Change] = []  # since those were worked out
        self._is_stale = False
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setHeaderLabels(["Label", *columns])
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setToolTip("Each label against the reference's label of the same name or number")
        self._session.edited.connect(self._note)

    def restart(self, names: dict[int, str]) -> None:
        self._jobs.cancel(self)
        self.names, self._scores, self._edits = names, {}, []
        self.clear()
        self._outdate()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._is_stale:
            self._outdate()

    def _note(self, change: Change) -> None:
        if self._scores and self.isVisible():
            self._edits.append(change)
        else:
            self._scores = {}
        self._outdate()

    def _outdate(self) -> None:
        reference = self._session.reference
        self._is_stale = reference is not None
        if reference is None or not self.isVisible():
            self._jobs.cancel(self)
            return
        document, scores, edits = self._session.document.snapshot(), self._scores, [*self._edits]

        def work(progress: Progress) -> dict[int, "Agreement"]:
            from core.measurement.by_label import agreement_by_label

            touched = {n for edit in edits for n in edit.objects_after}
            known = {n: score for n, score in scores.items() if n not in touched}
            ours, theirs = masks_in(document.layers), masks_in(reference)
            spacing = document.image.spacing or (1.0,) * document.image.ndim
            return agreement_by_label(ours, theirs, spacing, known, progress)

        self._jobs.latest(self, "", work, self._show)

    def _show(self, scores: dict[int, "Agreement"]) -> None:
        from core.sessions.study_comparison import given_names

        self._scores, self._edits, self._is_stale = scores, [], False
        names, place = (
            self.names | given_names(self._session.document),
            self.verticalScrollBar().value(),
        )
        self.clear()
        for label in list(scores)[:_MAX_ROWS]:
            title = f"{label} {names.get(label, '')}".strip()
            row = QTreeWidgetItem(self, [title, *texts_of(scores[label])])
            row.setToolTip(0, plain_tip(title))
            for column in range(1, self.columnCount()):
                row.setTextAlignment(column, Qt.AlignmentFlag.AlignRight)
        self.verticalScrollBar().setValue(place)


def texts_of(score: "Agreement") -> list[str]:
    distances = (score.mean_distance, score.distance_95)
    return [f"{score.dice:.3f}", *("–" if d is None else f"{d:.3g}" for d in distances)]
