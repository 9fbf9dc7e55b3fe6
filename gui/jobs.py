"""Slow work off the GUI thread, with its progress and a Cancel button in the status bar."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEventLoop, QThread, QTimer, Signal
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from core.errors import Cancelled, Progress
from gui.widgets import plain_label, text_button
from gui.worker import STACK_BYTES

Work = Callable[[Progress], Any]


class Job(QThread):
    def __init__(
        self,
        title: str,
        work: Work,
        done: Callable[[Any], None],
        failed: Callable[[Exception], None],
    ) -> None:
        super().__init__()
        self.setStackSize(STACK_BYTES)
        self.title, self.done, self.failed = title, done, failed
        self.fraction: float | None = None
        self.cancelled = False
        self.result: Any = None
        self.error: Exception | None = None
        self._work = work

    def cancel(self) -> None:
        """The work ends at its next report of progress, and `done` is not called."""
        self.cancelled = True

    def run(self) -> None:
        try:
            self.result = self._work(self._report)
        except Exception as error:
            self.error = error

    def _report(self, fraction: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.fraction = fraction


class Jobs(QWidget):
    raised = Signal(object)
    job_ended = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.running: list[Job] = []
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
        done: Callable[[Any], None] = lambda result: None,
        failed: Callable[[Exception], None] | None = None,
    ) -> Job:
        """Call `work(progress)` on a thread, then `done(result)` here. No title shows no bar."""
        job = Job(title, work, done, failed or self.raised.emit)
        self.running.append(job)
        job.finished.connect(self._collect)
        job.start()
        if not self._ticker.isActive():
            self._ticker.start()
        return job

    def wait_for(self, job: Job) -> None:
        """Return once a job has ended. The window goes on painting, but takes no input."""
        loop = QEventLoop()
        self.job_ended.connect(loop.quit)
        while job in self.running:
            loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        self.job_ended.disconnect(loop.quit)

    def shut_down(self) -> None:
        """Work that reports no progress, such as writing a file, runs to its end."""
        for job in self.running:
            job.cancel()
        while self.running:
            self.running.pop().wait()
        self._ticker.stop()

    def _collect(self) -> None:
        job = self.sender()
        if not isinstance(job, Job) or job not in self.running:
            return
        job.wait()
        self.running.remove(job)
        if not self.running:
            self._show_progress()
        try:
            if job.error is not None and not isinstance(job.error, Cancelled):
                job.failed(job.error)
            elif job.error is None and not job.cancelled:
                job.done(job.result)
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
        if job is not None:
            self._title.setText(f"{job.title}…")
            self._bar.setRange(0, 0 if job.fraction is None else 100)
            self._bar.setValue(round(100 * (job.fraction or 0)))
        if not self.running:
            self._ticker.stop()
