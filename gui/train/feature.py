"""Ties the segmenter to the study: training it, keeping it, and drafting with it."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QObject

from core.document.change import Change
from core.document.relabelling import proposed
from core.errors import InputError, Progress
from core.sessions.study import Study
from core.sessions.study_store import STARTED, TO_DO
from gui.project.cases import Cases
from gui.shell import dialogs, exports
from gui.shell.menu_plan import EXPORT
from gui.shell.shell import Shell
from gui.train.background import BackgroundTraining
from gui.train.from_cases import FromCases

if TYPE_CHECKING:
    from core.segmentation.segmenter.model import Segmenter
    from core.sessions.study_segmenter import FinishedCases

_KINDS = {"Segmenters": [".segmenter"]}
_DRAFTED = "A draft of {}. {} Right-click to take away, or select an object and click to add to it."
_PLAIN = "Boxes and clicks use plain Auto here."
_OUTSIDE = "This image is not one of the study's cases, or has other sequences."


def install(window: Shell) -> "StudySegmenter":
    return StudySegmenter(window, window.features["gui.project"].cases)


class StudySegmenter(QObject):
    def __init__(self, window: Shell, cases: Cases) -> None:
        super().__init__(window)
        self._window, self._cases = window, cases
        self._segment = window.segment
        self._session = self._segment.session
        self.segmenter: Segmenter | None = None
        self.is_the_studys = False  # and so it serves that study's cases alone
        self.certainties: dict[str, float] = {}
        self.drafted: Change | None = None  # the edit that made the last draft
        self._misfit = ""  # why it does not serve the open image, until a gesture has been told
        self._asked_in: object = None  # the document in which drafts were last asked for
        self.training = BackgroundTraining(window)
        self._add_commands()
        self.page = FromCases(self._segment, cases, self)
        workspace: Any = self._segment
        workspace.features["gui.segment.assist"].drafting.add(self.page)
        self.training.changed.connect(self._show)
        self.training.trained.connect(self._keep)
        self._session.edited.connect(lambda: self.page.changed.emit())
        window.openers.append(self._open_if_segmenter)
        window.workspace_started.connect(self._follow_workspace)
        cases.study_opened.connect(self._open_study)
        cases.entered.connect(lambda: self._propose_if_untouched())
        cases.entered.connect(lambda: self._show())
        cases.study_closed.connect(
            lambda: self._take(None if self.is_the_studys else self.segmenter)
        )
        cases.marked.connect(lambda: self._show())
        for signal in (self._session.document_changed, self._session.labels_changed):
            signal.connect(self._attach)
        self._session.document_changed.connect(self._check_image)
        self._session.seeds_changed.connect(self._tell_gesture)
        self._show()

    @property
    def is_training_here(self) -> bool:
        study = self.training.study
        return self.training.is_at_work and study is not None and self._is_open(study)

    def draft_the_rest(self) -> None:
        """It first learns from any case that has been finished or changed since it last did."""
        from core.segmentation.segmenter.train import obstacle_to_training

        self._asked_in = self._session.document
        may_train = self.is_the_studys and self._segment.case and not obstacle_to_training()
        if self.segmenter is None or (may_train and self.page.finished):
            self.train(if_needed=self.segmenter is not None)
        else:
            self._draft()

    def train(
        self, afresh: bool = False, seconds: float | None = None, if_needed: bool = False
    ) -> None:
        from core.segmentation.segmenter.train import obstacle_to_training
        from core.sessions.study_segmenter import FinishedCases

        study, with_unreviewed = self._cases.study, self.page.unreviewed.isChecked()
        if study is None or obstacle_to_training():
            self._window.report(InputError(obstacle_to_training() or "Open a folder of cases."))
            return

        def look(_: Progress) -> tuple[FinishedCases, bool, bool]:
            cases = FinishedCases.of(study, with_unreviewed).stamped()
            return cases, *cases.news()

        def begin(found: tuple[FinishedCases, bool, bool]) -> None:
            cases, has_changed, is_void = found
            if if_needed and (self.training.is_at_work or not has_changed):
                self._draft()
            elif self.training.is_at_work:
                self._segment.set_hint("It is still training. Wait for that, or cancel it.")
            elif cases.lacks_features and not self.training.has_asked:
                self.training.ask_features(then=partial(self.train, afresh, seconds))
            elif self._is_open(study):
                start = None if afresh or (is_void and self.is_the_studys) else self.segmenter
                start = start and start.for_table(study.table, self.is_the_studys)
                self.training.begin(cases, start, seconds or self.page.duration.currentData())

        self._window.save_unasked()
        self._window.banner.hide()
        self._window.jobs.latest("finished cases", "Looking at the cases", look, begin)

    def take_back_draft(self) -> None:
        document, was_unsaved = self._session.document, self._segment.unsaved
        if document.undoable[-1:] == [self.drafted]:
            document.undo()
            self._segment.set_hint(self._segment.mouse.tool.hint)
            if not was_unsaved and self._status() == TO_DO:
                self._segment.mark_saved()

    def _draft(self) -> None:
        """In this case, unless it is finished. The others are ranked, if they have not been."""
        if self._status() not in ("", TO_DO, STARTED):
            self._rank()
        elif self.fitted() is None:
            self._segment.set_hint(_OUTSIDE)
        else:
            self.propose()
            if self._segment.case is not None and not self.certainties:
                self._rank()

    def propose(self, is_asked: bool = True) -> None:
        segment, session = self._segment, self._session
        segmenter, image, document = self.fitted(), session.image, session.document
        if segmenter is None:
            return
        table = document.table

        def work(_: Progress) -> tuple[np.ndarray, str] | None:
            if not is_asked and not segmenter.suits(image):
                return None
            note = segmenter.misfit(image) or segmenter.expectation()
            return segmenter.propose(image, force=True), note

        def arrive(draft: tuple[np.ndarray, str] | None) -> None:
            # The labels are in the numbers of the table as it was.
            if draft is None or session.document is not document or document.table is not table:
                return
            labels, note = draft
            if not labels.any():
                segment.set_hint("The segmenter finds nothing in this image.")
            elif is_asked or not (document.objects or session.seeds):
                session.finish()
                self._window.jobs.on_document(
                    "Drafting",
                    session,
                    lambda snapshot, _: proposed(snapshot, labels, segmenter.instances),
                    partial(add, note),
                    key=self,
                    pixels=labels.size,
                )

        def add(note: str, change: Change) -> None:
            was_unsaved, self.drafted = segment.unsaved, change
            segment.commit(change, "Objects hold all that the segmenter finds already.")
            if not (was_unsaved or is_asked):  # looking at a draft does not start the case
                segment.mark_saved()
            if change.objects_after:
                segment.set_hint(_DRAFTED.format(segment.name, note))

        def fail(error: Exception) -> None:
            if session.image is image:
                self._window.report(error)

        self._window.jobs.latest(self, "Drafting", work, arrive, fail)

    def _rank(self) -> None:
        study, segmenter = self._cases.study, self.segmenter
        if study is None or segmenter is None:
            return

        def work(progress: Progress) -> dict[str, float]:
            from core.sessions.study_segmenter import propose_the_rest

            return propose_the_rest(study, segmenter, progress)

        def done(certainties: dict[str, float]) -> None:
            if self._is_open(study) and self.segmenter is segmenter:
                self._take_certainties(certainties)
                # From a finished case, and only if the user is still waiting there.
                is_waiting = self._window.front is self._segment and not self._segment.unsaved
                is_waiting &= self._session.document is self._asked_in
                if is_waiting and self._status() not in (TO_DO, STARTED):
                    if certainties:
                        self._cases.go_to(min(certainties, key=certainties.__getitem__))
                    else:
                        self._segment.set_hint("No case is left to draft.")

        self._window.jobs.latest("the rest", "Drafting the other cases", work, done)

    def _add_commands(self) -> None:
        add = partial(self._segment.add_action, "Run/Segmenter", section=40)
        tip = "Learn from the finished cases, going on from any earlier training"
        self.train_action = add("Train further", lambda: self.train(), tip=tip)
        tip = "Learn from the finished cases, forgetting any earlier training"
        self._afresh = add("Train afresh", lambda: self.train(afresh=True), tip=tip)
        self._save = self._segment.add_action(EXPORT, "Segmenter…", self._ask_save, section=46)
        tip = "Go back to plain Auto, until a segmenter is next trained or opened"
        self._drop = add("Put the segmenter aside", lambda: self._take(None), tip=tip, section=41)

    def _follow_workspace(self, workspace: Any) -> None:
        if workspace.key == "train":
            workspace.training_wanted.connect(lambda: self.train(seconds=workspace.seconds))

    def _is_open(self, study: Study) -> bool:
        return self._cases.study is not None and self._cases.study.store == study.store

    def _open_study(self, study: Study) -> None:
        def read(_: Progress) -> tuple[Any, dict[str, float]]:
            from core.sessions.study_segmenter import read_certainties, read_segmenter

            return read_segmenter(study), read_certainties(study)

        def arrive(found: tuple[Any, dict[str, float]]) -> None:
            if self._is_open(study) and found[0] is not None:
                self._take(found[0], is_the_studys=True)
                self._take_certainties(found[1])

        self._take(None if self.is_the_studys else self.segmenter)
        self._window.jobs.latest("study's segmenter", "", read, arrive)

    def _keep(self, cases: "FinishedCases", segmenter: "Segmenter") -> None:
        def work(_: Progress) -> None:
            from core.sessions.study_segmenter import keep_segmenter

            keep_segmenter(cases, segmenter)

        def saved(_: None) -> None:
            if self.segmenter is segmenter:
                self._rank()

        self._window.jobs.start("Saving the segmenter", work, saved, writes=True)
        note = f"Trained. {segmenter.expectation()}"
        self._window.workspace("train").set_hint(f"{note} Ctrl+1 goes back to the drafts.")
        if self._is_open(cases.study):
            self._segment.set_hint(note)
            self._take(segmenter, is_the_studys=True)
        else:
            self._segment.set_hint(
                f"The segmenter of {cases.study.path.name} is trained and saved."
            )

    def _take(self, segmenter: "Segmenter | None", is_the_studys: bool = False) -> None:
        self.segmenter, self.is_the_studys = segmenter, is_the_studys
        self._window.jobs.cancel(self)
        self._take_certainties({})
        self._attach()
        self._check_image()
        if self._is_only_looked_at():
            self.take_back_draft()  # the earlier segmenter's
            self._session.document.redoable.clear()
        self._propose_if_untouched()

    def _take_certainties(self, certainties: dict[str, float]) -> None:
        self.certainties = certainties
        self._cases.list.set_certainties(certainties)

    def fitted(self) -> "Segmenter | None":
        """The segmenter with the open document's numbers, if it is meant for this image."""
        case = self._segment.case
        is_other = case.study.has_odd_sequences(case.name) if case else self.is_the_studys
        if self.segmenter is None or is_other:
            return None
        return self.segmenter.for_table(self._session.document.table, self.is_the_studys)

    def _attach(self) -> None:
        """Gestures know the study. A contour that is under way is not disturbed."""
        fitted = self.fitted()
        suits = fitted is not None and fitted.suits(self._session.image)
        self._session.change(segmenter=fitted if suits else None)
        self._show()

    def _check_image(self) -> None:
        fitted, image = self.fitted(), self._session.image
        self._window.jobs.cancel("misfit")
        self._show_misfit("")
        if fitted is not None and image.pixels.size > 1:
            work = lambda _: fitted.misfit(image)  # noqa: E731
            self._window.jobs.latest("misfit", "", work, self._show_misfit)
        elif fitted is None and self.segmenter is not None:
            self.page.misfit.setText(f"{_OUTSIDE} {_PLAIN}")
            self._show()

    def _show_misfit(self, reason: str) -> None:
        self._misfit = reason and f"{reason} {_PLAIN}"
        self.page.misfit.setText(self._misfit)
        self._show()
        self._tell_gesture()

    def _tell_gesture(self) -> None:
        if self._misfit and self._session.seeds:
            self._window.banner.say(self._misfit)
            self._misfit = ""

    def _propose_if_untouched(self) -> None:
        session = self._session
        if self._is_only_looked_at() and not session.seeds and not session.document.objects:
            self.propose(is_asked=False)

    def _status(self) -> str:
        case = self._segment.case
        return case.study.status(case.name) if case else ""

    def _is_only_looked_at(self) -> bool:
        return not self._segment.unsaved and self._status() == TO_DO

    def _show(self) -> None:
        segmenter = self.segmenter
        self.page.show_state()
        for action in (self.train_action, self._afresh):
            action.setEnabled(segmenter is not None and self.page.finished > 0)
        for action in (self._save, self._drop):
            action.setEnabled(segmenter is not None)

    def _open_if_segmenter(self, path: Path) -> bool:
        if is_segmenter := path.suffix.lower() in _KINDS["Segmenters"]:
            self._open(path)
        return is_segmenter

    def _open(self, path: Path) -> None:
        def read(_: Progress) -> Any:
            from core.formats.native.segmenter import open_segmenter

            return open_segmenter(path)

        def arrive(segmenter: "Segmenter") -> None:
            self._window.show_workspace("segment")
            self.page.wanted.emit()
            self._segment.set_hint(f"Opened {path.name}. {segmenter.verdict()}")
            self._take(segmenter)

        self._window.jobs.latest("study's segmenter", f"Opening {path.name}", read, arrive)

    def _ask_save(self) -> None:
        study, segmenter = self._cases.study, self.fitted() or self.segmenter
        name = study.path.name if study else "study"
        path = dialogs.ask_save_path(self._window, "Save the segmenter", _KINDS, name)
        if path is not None and segmenter is not None:
            suffix = _KINDS["Segmenters"][0]
            named = path if path.suffix.lower() == suffix else path.with_name(path.name + suffix)
            exports.write(self._segment, named, lambda _: segmenter.save(named))
