"""Training a study's segmenter while the user stays in Segment."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from core.errors import Progress
from core.networks.pretrained import MEGABYTES, get_pretrained
from core.sessions.study import Study
from gui.running.worker import RunFrame
from gui.shell import dialogs
from gui.shell.shell import Shell

if TYPE_CHECKING:
    from core.segmentation.segmenter.model import Segmenter
    from core.sessions.study_segmenter import FinishedCases

_QUESTION = (
    "With few pictures, drafts are much better if they start from pretrained features "
    f"(DINOv2-small, {MEGABYTES} MB). Download them once from huggingface.co? "
    "None of your data is sent."
)
_DOWNLOAD, _FOLDER, _NOT_NOW = "Download", "Take from a folder…", "Not now"


class BackgroundTraining(QObject):
    changed = Signal()  # it has begun or ended, or the pretrained features have come
    progressed = Signal(float)
    trained = Signal(object, object)  # the finished cases, and the segmenter

    def __init__(self, window: Shell) -> None:
        super().__init__(window)
        self._window = window
        self._workspace: Any = None
        self.study: Study | None = None  # the one that it last began on
        self.has_asked = self._was_at_work = False

    @property
    def has_begun(self) -> bool:
        return self.is_at_work or bool(self._workspace and self._workspace.player.frame)

    @property
    def is_at_work(self) -> bool:
        return self._workspace is not None and self._workspace.session.is_at_work

    def begin(self, cases: "FinishedCases", start: "Segmenter | None", seconds: float) -> None:
        if self._workspace is None:
            self._workspace = self._window.workspace("train")
            self._workspace.player.frame_changed.connect(self._follow)
            self._window.jobs.job_ended.connect(lambda: self._follow(self._workspace.player.frame))
        self.study = cases.study
        prepare, keep = partial(cases.prepare, start), partial(self.trained.emit, cases)
        self._workspace.begin(cases.study.path.name, prepare, keep, seconds)
        self._follow(None)

    def ask_features(self, then: Callable[[], None] = lambda: None) -> None:
        def work(_: Progress) -> Path:
            return get_pretrained(folder)

        def done(_: object = None) -> None:
            self.has_asked = True
            self.changed.emit()
            then()

        self._window.banner.hide()
        folder = None
        answer = dialogs.ask(self._window, _QUESTION, (_DOWNLOAD, _FOLDER, _NOT_NOW))
        if answer == _FOLDER:
            folder = dialogs.ask_folder(self._window, "The folder that holds model.safetensors")
        if answer == _DOWNLOAD or folder:
            self._window.jobs.latest(self, "Getting the pretrained features", work, done)
        elif answer == _NOT_NOW:
            done()

    def cancel(self) -> None:
        self._workspace.session.cancel()
        self._follow(None)

    def show(self) -> None:
        self._window.banner.hide()
        self._window.show_workspace("train")

    def _follow(self, frame: RunFrame | None) -> None:
        status = frame and frame.views.get("case")
        self.progressed.emit(min(status.progress, 1.0) if status else 0.0)
        if self.is_at_work != self._was_at_work:
            self._was_at_work = self.is_at_work
            self.changed.emit()
