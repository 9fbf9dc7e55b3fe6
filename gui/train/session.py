"""What is being trained on, with which settings, and the run that they make."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal

from core.errors import Progress
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.training import SegmenterTraining
from gui.running.jobs import Jobs
from gui.running.player import Player
from gui.running.worker import RunFrame

Prepare = Callable[[Progress], SegmenterTraining]


class TrainSession(QObject):
    method_changed = Signal()
    trained = Signal(object)  # a Segmenter, once a run has gone to its end; None when one begins
    refused = Signal(object)

    method = solver_key = "segmenter"
    solver_class = SegmenterTraining

    def __init__(self, player: Player, jobs: Jobs) -> None:
        super().__init__(player)
        self.player, self._jobs = player, jobs
        self.settings: dict[str, dict[str, Any]] = {self.method: {}}
        self._keep: Callable[[Segmenter], None] | None = None
        self._kept: Any = None  # what marks the end that was last handed on
        player.frame_changed.connect(self._note_frame)

    @property
    def is_unfinished(self) -> bool:
        frame = self.player.frame
        return self._jobs.busy(self) or self.player.loading or bool(frame and frame.stop is None)

    @property
    def is_at_work(self) -> bool:
        """On a study, and not on a lesson's cases."""
        return self._keep is not None and self.is_unfinished

    def begin(
        self, prepare: Prepare, keep: Callable[[Segmenter], None] | None = None, play: bool = True
    ) -> None:
        """`keep` gets the segmenter only if the run goes to its end."""

        def load(solver: SegmenterTraining) -> None:
            self.player.load(lambda: solver, self.settings[self.method], play)

        self.cancel()
        self._keep = keep
        self._jobs.latest(self, "Reading the cases", prepare, load)
        self.method_changed.emit()

    def cancel(self) -> None:
        self._jobs.cancel(self)
        self.player.clear()
        self.trained.emit(None)

    def set_method(self, method: str) -> None:
        """There is only one."""

    def retune(self, changes: dict[str, Any]) -> None:
        self.settings[self.method] = {**self.settings[self.method], **changes}
        self.player.retune(**changes)

    def _note_frame(self, frame: RunFrame | None) -> None:
        if frame is None or not frame.finished:
            return
        if (end := (frame.generation, frame.step, dict(frame.settings))) != self._kept:
            self._kept = end
            self.player.ask(_finished_segmenter, self._hand_on)

    def _hand_on(self, segmenter: Segmenter | None) -> None:
        if segmenter is None:  # the user has gone back meanwhile
            self._kept = None
        else:
            self.trained.emit(segmenter)
            if self._keep is not None:
                self._keep(segmenter)


def _finished_segmenter(run: Any) -> Segmenter | None:
    return run.solver.result(run) if run.finished else None
