"""Drafting from finished cases: the segmenter's part of the Draft panel."""

from typing import TYPE_CHECKING, Protocol

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QProgressBar

from core.document.change import Change
from core.errors import counted
from core.networks.pretrained import MEGABYTES, pretrained_path
from core.sessions.study_store import DONE, STARTED, TO_REVIEW
from gui.project.cases import Cases
from gui.segment.assist.draft import Claim, Learner
from gui.segment.host import ToolHost
from gui.train.background import BackgroundTraining
from gui.train.score_card import ScoreCard
from gui.widgets.controls import action_button, check_box, plain_label, row_of, text_button

if TYPE_CHECKING:
    from core.segmentation.segmenter.model import Segmenter

DURATIONS = {"30 s": 30.0, "1 min": 60.0, "2 min": 120.0, "5 min": 300.0, "20 min": 1200.0}
_ENOUGH_CASES = 3


class Drafter(Protocol):
    """`StudySegmenter`, which explains each member."""

    segmenter: "Segmenter | None"
    is_the_studys: bool
    drafted: Change | None
    training: BackgroundTraining
    train_action: QAction

    @property
    def is_training_here(self) -> bool: ...

    def fitted(self) -> "Segmenter | None": ...

    def draft_the_rest(self) -> None: ...

    def take_back_draft(self) -> None: ...


class FromCases(Learner):
    examples = "finished cases"
    accept_tip = "Mark this case as done, and open the next"

    def __init__(self, workspace: ToolHost, cases: Cases, feature: Drafter) -> None:
        super().__init__(workspace)
        self._cases, self._feature, training = cases, feature, feature.training
        self.note, self.card = plain_label(wrap=True), ScoreCard()
        self.misfit = plain_label(wrap=True)
        tip = "These cases came with masks, and nobody has marked them as done"
        self.unreviewed = check_box("", tip, checked=True)
        self.unreviewed.toggled.connect(lambda: self.show_state())
        self.duration = QComboBox()
        self.duration.setAccessibleName("How long to train for")
        for text, seconds in DURATIONS.items():
            self.duration.addItem(text, seconds)
        self.duration.setCurrentIndex(1)
        self.train_button = action_button(feature.train_action, with_text=True)
        self._for = plain_label()
        self._how_long = row_of(self.train_button, self._for, self.duration, None)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setMaximumHeight(8)
        self.cancel_button = text_button("Cancel", "Stop training", training.cancel)
        self._at_work = row_of(self.progress, self.cancel_button)
        self.watch_button = text_button("Show training", "Watch it, step by step", training.show)
        tip = f"They help most with few pictures. The download is {MEGABYTES} MB."
        self.features_button = text_button("Get pretrained features…", tip, training.ask_features)
        rows = (self.note, self.unreviewed, self.misfit, self.card, self._at_work, self._how_long)
        for widget in (*rows, row_of(self.watch_button, None), row_of(self.features_button, None)):
            self.column.addWidget(widget)
        training.progressed.connect(lambda share: self.progress.setValue(round(100 * share)))

    @property
    def finished(self) -> int:
        statuses = list(self._cases.list.statuses().values()) if self._cases.study else []
        return statuses.count(DONE) + statuses.count(TO_REVIEW) * self.unreviewed.isChecked()

    @property
    def claim(self) -> Claim:
        if self._feature.fitted() is not None or self._feature.is_training_here:
            return Claim.HAS_TRAINED
        if self.workspace.case is None:
            return Claim.NONE
        is_scan = self.session.image.direction is not None  # its organs are each one of a kind
        if is_scan or self.finished >= _ENOUGH_CASES:
            return Claim.SUITS_THE_STUDY
        return Claim.FEW_CASES if self.finished else Claim.NONE

    @property
    def method(self) -> str:
        if (segmenter := self._feature.segmenter) is None:
            return "A small neural network trains on them."
        return f"It uses {segmenter.learner}."

    @property
    def can_accept(self) -> bool:
        case = self.workspace.case
        return (
            self._feature.segmenter is not None
            and bool(self.session.document.objects)
            and case is not None
            and case.study.status(case.name) != DONE
        )

    @property
    def can_discard(self) -> bool:
        return self.session.document.undoable[-1:] == [self._feature.drafted]

    def draft(self) -> None:
        self._feature.draft_the_rest()

    def accept(self) -> None:
        self._cases.done.trigger()

    def discard(self) -> None:
        self._feature.take_back_draft()

    def show_state(self) -> None:
        study, segmenter, training = (
            self._cases.study,
            self._feature.segmenter,
            self._feature.training,
        )
        statuses = list(self._cases.list.statuses().values()) if study else []
        note = "Open a folder of cases, outline a few and mark them as done."
        if self._feature.is_training_here:
            note = "It is training. You can go on working meanwhile."
        elif training.is_at_work and training.study is not None:
            note = f"It is still training on {training.study.path.name}."
        elif study is not None:
            note = f"{counted(statuses.count(DONE), 'case')} done."
            if segmenter is None and self.finished < 5:
                note += " Outline about five, and mark each as done (Ctrl+D)."
            elif segmenter and (new := self.finished - len(segmenter.digests)) > 0:
                unlearnt = f" It has yet to learn from {counted(new, 'finished case')}."
                note += unlearnt * self._feature.is_the_studys
            if STARTED in statuses:
                note += " A case that you have edited counts once it is done."
        self.note.setText(note)
        self.unreviewed.setText(f"Use {counted(statuses.count(TO_REVIEW), 'unreviewed mask')} too")
        self.unreviewed.setVisible(TO_REVIEW in statuses)
        self.misfit.setVisible(bool(self.misfit.text()))
        self.card.show_segmenter(segmenter)
        self._at_work.setVisible(training.is_at_work)
        self._how_long.setVisible(study is not None and not training.is_at_work)
        self.train_button.setVisible(segmenter is not None)
        self._for.setText("It trains for" if segmenter is None else "for")
        is_own = study and training.study and training.study.path == study.path
        self.watch_button.setVisible(training.is_at_work or (training.has_begun and bool(is_own)))
        would_gain = (
            segmenter and segmenter.preprocessing.takes_pictures and not segmenter.instances
        )
        self.features_button.setVisible(bool(would_gain) and pretrained_path() is None)
        self.changed.emit()
