"""The objects' measurements, kept up to date while a panel shows them."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from core.document.document import Change, Document
from core.errors import Progress
from core.imaging.stains import is_colour
from core.measurement.analysis import Analysis
from gui.segment.session import SegmentSession
from gui.shell.host import Host

if TYPE_CHECKING:
    import pandas as pd


class LiveTable(QObject):
    """Only objects whose pixels have changed are measured again."""

    changed = Signal()
    analysis_changed = Signal()

    def __init__(self, host: Host, session: SegmentSession) -> None:
        super().__init__(session)
        self._host, self._session = host, session
        self.table: pd.DataFrame | None = None
        self._stale: set[int] | None = set()  # None while the table is up to date
        self._options = session.analysis.options
        self._panels: list[QWidget] = []
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._update)
        session.document_changed.connect(self._forget)
        session.edited.connect(self._note_edit)

    def serve(self, panel: QWidget) -> None:
        self._panels.append(panel)
        panel.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self._soon.start()
        return False

    def measuring(self) -> Callable[[Progress], "pd.DataFrame"]:
        """Work for another thread, which gives the table of the objects as they are now."""
        document, known = self._session.document.snapshot(), self.table
        stale, options = set(self._stale or ()), self._options

        def measure(progress: Progress) -> "pd.DataFrame":
            from core.measurement.table import measured_again

            image, labels, objects = document.image, document.labels, document.objects
            return measured_again(image, labels, objects, known, stale, progress, **options)

        return measure

    def set_analysis(self, **choices: Any) -> None:
        self._session.analysis = replace(self._session.analysis, **choices)
        self._host.touch()
        self._note_analysis()

    def apply(
        self,
        title: str,
        choose: Callable[["pd.DataFrame"], Analysis],
        drops: bool = False,
        done: Callable[[Change], object] = lambda change: None,
    ) -> None:
        """Take up the analysis that `choose` makes of the table, and apply it, as one edit."""
        measure, earlier = self.measuring(), self._session.analysis

        def describe(document: Document, progress: Progress) -> Change:
            from core.batch.chain import describe_analysis

            table = measure(progress)
            return describe_analysis(document, title, table, earlier, choose(table), drops)

        def commit(change: Change) -> None:
            self._session.document.commit(change)
            done(change)

        self._host.jobs.on_document(title, self._session, describe, commit, key=(self, "apply"))

    def _note_analysis(self) -> None:
        if self._options != self._session.analysis.options:
            self._forget()
        else:
            self.analysis_changed.emit()

    def _forget(self) -> None:
        if not is_colour(self._session.image):
            self._session.analysis = replace(self._session.analysis, stains=False)
        self.table, self._stale, self._options = None, set(), self._session.analysis.options
        self._start_again()
        self.changed.emit()
        self.analysis_changed.emit()

    def _note_edit(self, change: Change) -> None:
        moved = () if change.region is None else change.objects_after
        self._stale = {*(self._stale or ()), *moved}
        if "gating" in change.attributes:  # gates are undone with what they did
            gates, model = change.attributes["gating"][1]
            self.set_analysis(gates=gates, model=model)
        self._start_again()

    def _start_again(self) -> None:
        self._host.jobs.cancel(self)
        self._soon.start()

    def _update(self) -> None:
        def arrive(table: "pd.DataFrame") -> None:
            self.table, self._stale = table, None
            self.changed.emit()

        is_wanted = any(panel.isVisible() for panel in self._panels)
        if is_wanted and self._stale is not None and not self._host.jobs.busy(self):
            self._host.jobs.latest(self, "Measuring", self.measuring(), arrive)
