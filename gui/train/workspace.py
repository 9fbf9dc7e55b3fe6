"""The Train workspace: a segmenter as it learns, with one case to watch."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QProgressBar, QSplitter, QVBoxLayout, QWidget

from core.errors import InputError, Progress
from core.segmentation.segmenter.generated import MAX_CASES, TABLE, generated_cases
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.parameters import METHODS, PARAMETERS
from core.segmentation.segmenter.train import prepare_training
from core.segmentation.segmenter.training import SegmenterTraining, Status
from core.solving.parameters import resolve
from gui.running.method_panel import MethodPanel
from gui.running.plots import HistoryPlots
from gui.running.worker import AUTOMATIC, RunFrame
from gui.shell.host import Services
from gui.shell.workspace import Workspace
from gui.train.case_view import CaseView
from gui.train.score_card import ScoreCard
from gui.train.session import Prepare, TrainSession
from gui.widgets.controls import action_button, primary_button, row_of, scrolling

_NOTHING = (
    "Open a folder of cases in Segment, outline a few and mark them as done.\n"
    "Then press Draft the rest, and Show training."
)
_EXAMPLE_CASES = 8


class TrainWorkspace(Workspace):
    key = "train"
    layouts: ClassVar = {"study": ("Method",)}
    training_wanted = Signal()

    def __init__(self, shell: Services) -> None:
        super().__init__(shell)
        self.session = TrainSession(self.player, self.jobs)
        self._generated = _EXAMPLE_CASES
        self.view, self.plots = CaseView(), HistoryPlots(self.player)
        self.views |= {"Case": self.view, "Plots": self.plots}
        stage = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False)
        for widget, share in ((self.view, 3), (self.plots, 2)):
            stage.addWidget(widget)
            stage.setStretchFactor(stage.count() - 1, share)
        stage.setSizes([3000, 2000])
        self.set_content(stage)
        add = partial(self.add_action, "Run", section=5)
        tip = "Train on the finished cases of the study that is open in Segment"
        self.train = add("Train", self.training_wanted.emit, icon="brain", tip=tip)
        tip = "Stop, and leave the segmenter as it was"
        self.cancel = add("Cancel training", self.session.cancel, icon="close", tip=tip)
        self.cancel.setIconText("Cancel")
        self._example = add(
            "Train on generated cases", lambda: self._train_generated(_EXAMPLE_CASES, True)
        )
        self._add_panel()
        self.session.refused.connect(self.report)
        self.session.trained.connect(self.card.show_segmenter)
        self.player.frame_changed.connect(self._show_frame)
        self.jobs.job_ended.connect(lambda: self._show_frame(self.player.frame))
        self.player.watch("case", _status)
        self.session.method_changed.emit()
        self._show_frame(None)

    @property
    def seconds(self) -> float:
        return resolve(PARAMETERS, self.session.settings["segmenter"])["seconds"]

    def begin(
        self, name: str, prepare: Prepare, keep: Callable[[Segmenter], None], seconds: float
    ) -> None:
        self.replaced.emit()
        self.name = name
        self.session.settings["segmenter"] |= {"seconds": seconds}
        self.player.set_speed(AUTOMATIC)
        self.session.begin(prepare, keep)
        self.set_hint("Ctrl+1 goes back to Segment. The training goes on meanwhile.")
        self._show_frame(None)

    def sources(self) -> list[Path]:
        return []

    def snapshot(self) -> dict[str, Any]:
        """Never a user's cases. What is learnt from those is kept in their study."""
        return {"generated": self._generated, "settings": deepcopy(self.session.settings)}

    def restore(self, snapshot: dict[str, Any]) -> None:
        count, given = snapshot.get("generated", _EXAMPLE_CASES), snapshot.get("settings", {})
        if type(count) is not int or not 0 < count <= MAX_CASES or not isinstance(given, dict):
            raise InputError(f'The setup needs "generated", a count from 1 to {MAX_CASES}.')
        settings = dict(given.get("segmenter", {}))
        resolve(PARAMETERS, settings)
        if self.session.is_at_work:
            raise InputError("The study's segmenter is still training. Wait, or cancel that.")
        self._train_generated(count, False, settings)

    def keep_settings(self) -> Callable[[], None]:
        settings = deepcopy(self.session.settings)

        def put_back() -> None:
            self.session.cancel()
            self.session.settings = settings
            self.session.method_changed.emit()

        return put_back

    def _train_generated(self, count: int, play: bool, settings: dict | None = None) -> None:
        def prepare(progress: Progress) -> SegmenterTraining:
            return prepare_training(
                generated_cases(count), names=TABLE, progress=progress, pretrained=False
            )

        self.replaced.emit()
        self.name, self._generated = "Generated cases", count
        if settings is not None:
            self.session.settings["segmenter"] = settings
        self.session.begin(prepare, play=play)

    def _add_panel(self) -> None:
        self.method_panel, self.card = MethodPanel(self.session, METHODS), ScoreCard()
        self.method_panel.chooser.hide()
        self.progress = QProgressBar(textVisible=False)
        self.progress.setMaximumHeight(8)
        self.train_button = primary_button(self.train)
        top = QWidget()
        column = QVBoxLayout(top)
        column.setContentsMargins(0, 4, 0, 6)
        buttons = row_of(self.train_button, action_button(self.cancel, with_text=True), None)
        for widget in (buttons, self.progress, self.card):
            column.addWidget(widget)
        self.method_panel.add_above(top)
        look = {"icon": "tune-variant", "tip": "The training, and its scores"}
        self.add_panel("Method", scrolling(self.method_panel), "upper", **look)

    def _show_frame(self, frame: RunFrame | None) -> None:
        is_unfinished = self.session.is_unfinished
        for action in (self.train, self._example):
            action.setEnabled(not self.session.is_at_work)
        self.cancel.setEnabled(is_unfinished)
        self.progress.setVisible(is_unfinished)
        if frame is None or "case" not in frame.views:
            self.progress.setValue(0)
            self.view.show_preview(None, "Reading the cases…" if is_unfinished else _NOTHING, {})
            return
        status = frame.views["case"]
        self.progress.setValue(round(100 * min(status.progress, 1)))
        self.view.show_preview(status.preview, status.caption, status.colours)


def _status(run: Any) -> Status:
    return run.solver.status(run.state, run.settings)
