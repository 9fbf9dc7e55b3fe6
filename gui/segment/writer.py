"""Keeps the run's objects the same as its contour, at whatever step that comes to rest."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from core.contours.runs import free_labels
from core.document.change import Change
from core.imaging.boxes import Patch
from core.sessions.outlining import record, written
from core.sessions.segment import SegmentState
from gui.running.jobs import Jobs
from gui.running.player import Player


class ObjectWriter(QObject):
    wrote = Signal()
    strayed = Signal()  # a replay ended elsewhere than the objects, as after a change in mid-run
    caught_up = Signal()  # after `hurry`

    def __init__(self, session: SegmentState, player: Player, jobs: Jobs) -> None:
        super().__init__(player)
        self._session, self._player, self._jobs = session, player, jobs
        # After an undo or an opening, the objects are right already, and the run only shows how.
        self.is_replay = False
        self._position: object = None  # of the run, when its labels were last asked for
        self._is_awaited = self._is_hurried = False
        self._player.frame_changed.connect(self._follow)
        self._jobs.job_ended.connect(self._follow)

    @property
    def is_behind(self) -> bool:
        is_at_work = not self._player.idle or self._jobs.busy(self)
        return bool(self._session.document.outlining.held) and is_at_work and not self.is_replay

    def restart(self) -> None:
        """The run has other seeds."""
        self._jobs.cancel(self)
        self._position, self._is_awaited = None, False
        self.is_replay = self._session.document.outlining.is_written

    def retry(self) -> None:
        """Another edit has come between the run's labels and their writing."""
        if self._jobs.busy(self):
            self._jobs.cancel(self)
            self._position = None
            self._follow()

    def hurry(self) -> None:
        """A run that is playing goes flat out to its end. A paused one stays where it is."""
        if not (self._session.document.outlining.is_written or self.is_behind):
            self._position = None  # its writing was cancelled
        self._is_awaited, self._is_hurried = True, False
        self._follow()

    def wait(self) -> None:
        """Return once the objects have caught up. Only edits of them can happen meanwhile."""
        self.hurry()
        self._jobs.wait_while(lambda: self.is_behind, lambda job: job.document is not None)
        self._follow()

    def write(self, found: Patch) -> None:
        """Labels that were drawn, in place of the run's, at once."""
        self._jobs.cancel(self)
        self._record(written(self._session.document, found, self._session.plan, is_drawn=True))

    def _follow(self) -> None:
        frame, session = self._player.frame, self._session
        if frame is not None and self._player.settled and session.document.outlining.held:
            position = (frame.generation, frame.step, frame.reached, dict(frame.settings))
            if frame.playing:
                if self._is_awaited and not self._is_hurried and not self.is_replay:
                    self._is_hurried = True
                    self._player.hurry()
            elif position != self._position:
                self._position, is_replay, self.is_replay = position, self.is_replay, False
                step = None if frame.finished else frame.step
                if not is_replay:
                    self._fetch(step, self._record)
                elif step == session.document.outlining.step:
                    self._fetch(step, self._check_replay)
        if self._is_awaited and not self.is_behind:
            self._is_awaited = False
            self.caught_up.emit()

    def _fetch(self, step: int | None, then: Callable[[Change], None]) -> None:
        session = self._session
        seeds, plan = session.seeds, session.plan

        def arrive(found: Patch) -> None:
            if session.seeds is seeds:
                pixels = found.values.size + session.document.extent(
                    session.document.outlining.held
                )
                # In a volume, a neighbour may have to be found again.
                is_solid = session.image.ndim == 3 and plan.plane.axis is None
                self._jobs.on_document(
                    "Outlining",
                    session,
                    lambda document, _: written(document, found, plan, step),
                    then,
                    key=self,
                    pixels=float("inf") if is_solid else pixels,
                )

        self._player.ask(lambda run: free_labels(run).trimmed().lifted(plan.plane), arrive)

    def _record(self, change: Change) -> None:
        document = self._session.document
        if change.deltas or not document.outlining.is_written:
            record(document, change)
            self.wrote.emit()

    def _check_replay(self, change: Change) -> None:
        if change.deltas:
            self.strayed.emit()
