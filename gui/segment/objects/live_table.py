"""The objects' measurements, kept up to date while a panel shows them or gates read them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from core.document.document import Change, Document
from core.errors import InputError, Progress
from core.imaging.stains import is_colour
from core.measurement.analysis import Analysis
from gui.running.jobs import Job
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
        self._are_classes_stale = False
        self._options = session.analysis.options
        self._panels: list[QWidget] = []
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._update)
        session.document_changed.connect(self._note_document)
        session.edited.connect(self._note_edit)
        session.settling.connect(self._wait_for_classes)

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

            image, layers, objects = document.image, document.layers, document.objects
            return measured_again(image, layers, objects, known, stale, progress, **options)

        return measure

    def set_analysis(self, **choices: Any) -> None:
        self._session.choose_analysis(**choices)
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
        self._session.settle()
        measure, earlier = self.measuring(), self._session.analysis

        def describe(document: Document, progress: Progress) -> Change:
            from core.sessions.classifying import describe_analysis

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

    def _note_document(self) -> None:
        session = self._session
        has_gates = session.follows_gates and session.analysis.class_names
        self._are_classes_stale = bool(has_gates and session.document.objects)
        self._forget()

    def _forget(self) -> None:
        if not is_colour(self._session.image):
            self._session.change(analysis=replace(self._session.analysis, stains=False))
        self.table, self._stale, self._options = None, set(), self._session.analysis.options
        self._start_again()
        self.changed.emit()
        self.analysis_changed.emit()

    def _note_edit(self, change: Change) -> None:
        moved = () if change.region is None else change.objects_after
        self._stale = {*(self._stale or ()), *moved}
        if moved or "image" in change.attributes:
            # Gates that came from the last image wait until they are applied here.
            names = self._session.analysis.class_names
            infos = chain(self._session.document.objects.values(), change.objects_before.values())
            is_applied = any(i and i.predicted and i.category in names for i in infos)
            self._are_classes_stale |= is_applied or (self._session.follows_gates and bool(names))
        if "gating" in change.attributes:  # gates are undone with what they did
            gates, model = change.attributes["gating"][1]
            self.set_analysis(gates=gates, model=model)
        self._start_again()

    def _start_again(self) -> None:
        self._host.jobs.cancel(self)
        self._soon.start()

    def _wait_for_classes(self) -> None:
        if self._are_classes_stale:
            self._host.jobs.cancel(self)
            self._host.jobs.wait_for(self._measure())

    def _update(self) -> None:
        is_wanted = self._are_classes_stale or any(panel.isVisible() for panel in self._panels)
        if is_wanted and self._stale is not None and not self._host.jobs.busy(self):
            self._measure()

    def _measure(self) -> Job:
        def arrive(table: "pd.DataFrame") -> None:
            self.table, self._stale = table, None
            if self._are_classes_stale:
                self._are_classes_stale = False
                self._reclassify(table)
            self.changed.emit()

        return self._host.jobs.latest(self, "Measuring", self.measuring(), arrive)

    def _reclassify(self, table: "pd.DataFrame") -> None:
        from core.sessions.classifying import reclassified

        document = self._session.document
        try:
            document.derive(reclassified(document, table, self._session.analysis))
        except InputError as refusal:
            self._host.report(InputError(f"The classes no longer follow the gates. {refusal}"))
