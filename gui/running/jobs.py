"""Slow work off the GUI thread, with its progress and a Cancel button in the status bar."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, Protocol

from PySide6.QtCore import QCoreApplication, QEventLoop, QThread, QTimer, Signal
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from core.document.document import Document
from core.errors import Cancelled, InputError, Progress, no_progress
from gui.running.worker import STACK_BYTES
from gui.widgets.controls import plain_label, text_button

Work = Callable[[Progress], Any]
Done = Callable[[Any], object]
Failed = Callable[[Exception], object]

_QUICK_PIXELS = 300_000
_NO_INPUT = QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents
_WAITING = QEventLoop.ProcessEventsFlag.WaitForMoreEvents


class HasDocument(Protocol):
    @property
    def document(self) -> Document: ...


class Job(QThread):
    def __init__(self, title: str, work: Work, done: Done, failed: Failed) -> None:
        super().__init__()
        self.setStackSize(STACK_BYTES)
        self.title, self.done, self.failed = title, done, failed
        self.fraction: float | None = None
        self.key: Hashable = None
        self.document: Document | None = None  # the one that it is to edit
        self.writes = False
        self.cancelled = False
        self.result: Any = None
        self.error: Exception | None = None
        self._work = work

    def cancel(self) -> None:
        """The work ends at its next report of progress, and neither callback is called."""
        self.cancelled = True

    def run(self) -> None:
        try:
            self.result = self._work(self._report)
        except Exception as error:
            self.error = error
        finally:
            del self._work  # with any snapshot that it holds

    def _report(self, fraction: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.fraction = fraction


class Jobs(QWidget):
    raised = Signal(object)
    job_ended = Signal()
    shown = Signal()  # the progress bar may have come or gone

    def __init__(self) -> None:
        super().__init__()
        self.running: list[Job] = []
        self._may_answer: Callable[[Job], bool] = lambda _: True
        self._held: list[Job] = []  # those that ended while another was awaited
        self._title = plain_label()
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedSize(120, 12)
        self.cancel_button = text_button("Cancel", "Stop this job", self._cancel_shown)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self._title, self._bar, self.cancel_button):
            layout.addWidget(widget)
        # Quick jobs end before the first tick, and so never flash a bar.
        self._ticker = QTimer(self, interval=200)
        self._ticker.timeout.connect(self._show_progress)
        self.hide()

    def start(
        self,
        title: str,
        work: Work,
        done: Done = lambda result: None,
        failed: Failed | None = None,
        *,
        writes: bool = False,
    ) -> Job:
        """Call `work(progress)` on a thread, then `done(result)` here. No title shows no bar.

        The window asks before it closes on a job that `writes` files.
        """
        job = Job(title, work, done, failed or self.raised.emit)
        job.writes = writes
        self.running.append(job)
        job.finished.connect(self._collect)
        job.start()
        if not self._ticker.isActive():
            self._ticker.start()
        return job

    def latest(
        self, key: Hashable, title: str, work: Work, done: Done, failed: Failed | None = None
    ) -> Job:
        """As `start`, in place of any job with this key: only the newest one answers."""
        self.cancel(key)
        job = self.start(title, work, done, failed)
        job.key = key
        return job

    def on_document(
        self,
        title: str,
        session: HasDocument,
        work: Callable[[Document, Progress], Any],
        done: Done,
        *,
        key: Hashable = None,
        pixels: float = float("inf"),
    ) -> None:
        """Call `work(snapshot, progress)`, then `done(result)` if the document is as it was.

        After an edit the user is asked to try again, and with another document open nothing is
        said. Work on few `pixels` is done at once. `key` is as for `latest`.
        """
        document, revision = session.document, session.document.revision
        if pixels <= _QUICK_PIXELS:
            self.cancel(key)
            try:
                done(work(document, no_progress))
            except InputError as refusal:
                self.raised.emit(refusal)
            return

        def answer(result: Any) -> None:
            if session.document is document and document.revision == revision:
                done(result)
            elif session.document is document:
                fail(InputError(f"{title} was stopped, because the objects changed. Try again."))

        def fail(error: Exception) -> None:
            if session.document is document:
                self.raised.emit(error)

        job = self.latest(key, title, partial(work, document.snapshot()), answer, fail)
        job.document = document

    def writing(self) -> Job | None:
        return next((job for job in self.running if job.writes and not job.cancelled), None)

    def busy(self, key: Hashable) -> bool:
        return any(job.key == key and not job.cancelled for job in self.running)

    def cancel(self, key: Hashable) -> None:
        for job in self.running:
            if key is not None and job.key == key:
                job.cancel()

    def wait_for(self, job: Job) -> None:
        self.wait_while(lambda: job in self.running, lambda each: each is job)

    def wait_while(self, is_busy: Callable[[], bool], may_answer: Callable[[Job], bool]) -> None:
        """The window goes on painting meanwhile, but takes no input.

        Other jobs answer only afterwards, so that none replaces the work under the caller's hands.
        """
        earlier, self._may_answer = self._may_answer, may_answer
        try:
            self._release_held()
            while is_busy():
                QCoreApplication.processEvents(_NO_INPUT | _WAITING)
        finally:
            self._may_answer = earlier
            self._release_held()

    def _release_held(self) -> None:
        while self._held:
            QTimer.singleShot(0, self, partial(self._answer, self._held.pop(0)))

    def wait_for_edits(self, document: Document) -> None:
        """Return once no job of `on_document` is at work on it."""
        while edits := [j for j in self.running if j.document is document and not j.cancelled]:
            self.wait_for(edits[0])

    def shut_down(self) -> None:
        """Work that reports no progress, such as writing a file, runs to its end."""
        for job in self.running:
            job.cancel()
        while self.running:
            self.running.pop().wait()
        self._ticker.stop()

    def _collect(self) -> None:
        if isinstance(job := self.sender(), Job):
            self._answer(job)

    def _answer(self, job: Job) -> None:
        if job not in self.running:
            return
        if not self._may_answer(job):
            self._held.append(job)
            return
        job.wait()
        self.running.remove(job)
        if not self.running:
            self._show_progress()
        try:
            if job.cancelled or isinstance(job.error, Cancelled):
                return
            if job.error is None:
                job.done(job.result)
            else:
                job.failed(job.error)
        finally:
            job.deleteLater()
            self.job_ended.emit()

    def _shown(self) -> Job | None:
        return next((j for j in reversed(self.running) if j.title and not j.cancelled), None)

    def _cancel_shown(self) -> None:
        if job := self._shown():
            job.cancel()
        self._show_progress()

    def _show_progress(self) -> None:
        job = self._shown()
        self.setVisible(job is not None)
        self.shown.emit()
        if job is not None:
            self._title.setText(f"{job.title}…")
            self._bar.setRange(0, 0 if job.fraction is None else 100)
            self._bar.setValue(round(100 * (job.fraction or 0)))
        if not self.running:
            self._ticker.stop()
