"""Ties the segmenter to the study: training it, keeping it, and proposing with it."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QObject

from core.document.change import Change
from core.document.relabelling import proposed
from core.errors import InputError, Progress, counted
from core.sessions.study import Study
from core.sessions.study_store import DONE, STARTED, TO_DO, TO_REVIEW
from gui.project.cases import Cases
from gui.shell import dialogs, exports
from gui.shell.shell import Shell
from gui.train.panel import SegmenterPanel
from gui.widgets.controls import scrolling

if TYPE_CHECKING:
    from core.segmentation.segmenter.model import Segmenter

TITLE = "Segmenter"
_KINDS = {"Segmenters": [".segmenter"]}
_PROPOSED = "A draft. {} Right-click to take away, or select an object and click to add to it."
_PLAIN = "Boxes and clicks use plain auto here."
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
        self._is_the_studys = False  # and so it serves that study's cases alone
        self.certainties: dict[str, float] = {}
        self._proposal: Change | None = None  # the edit that made the last one
        self._misfit = ""  # why it does not serve the open image, until a gesture has been told
        self._add_commands()
        self.panel = SegmenterPanel(self._train, self._uses)
        tip = "Learn from the finished cases, and outline the rest"
        self._segment.add_panel(TITLE, scrolling(self.panel), "upper", icon="brain", tip=tip)
        window.openers.append(self._open_if_segmenter)
        window.workspace_built.connect(self._follow_workspace)
        cases.study_opened.connect(self._open_study)
        cases.entered.connect(lambda: self._propose_if_untouched())
        cases.marked.connect(lambda: self._show())
        for signal in (self._session.document_changed, self._session.labels_changed):
            signal.connect(self._attach)
        self._session.document_changed.connect(self._check_image)
        self._session.seeds_changed.connect(self._tell_gesture)
        self._show()

    def train(self, afresh: bool = False, seconds: float | None = None) -> None:
        from core.segmentation.segmenter.train import obstacle_to_training

        study = self._cases.study
        if obstacle := obstacle_to_training() or (
            study is None and "Open a folder of cases first."
        ):
            self._window.report(InputError(obstacle))
            return
        assert study is not None
        workspace: Any = self._window.workspace("train")
        if not workspace.session.is_at_work:
            self._window.save_unasked()
            self._window.banner.hide()
            start = None if afresh else self.segmenter
            start = start and start.for_table(study.table, self._is_the_studys)

            def prepare(progress: Progress) -> Any:
                from core.sessions.study_segmenter import prepare_study

                return prepare_study(study, start, progress)

            seconds = seconds or self.panel.duration.currentData()
            workspace.begin(study.path.name, prepare, partial(self._keep, study), seconds)
        self._window.show_workspace("train")

    def propose(self, is_asked: bool = True) -> None:
        segment, session = self._segment, self._session
        segmenter, image, document = self._fitted(), session.image, session.document
        if segmenter is None:
            return
        table = document.table

        def work(_: Progress) -> tuple[np.ndarray, str] | None:
            return segmenter.draft(image) if is_asked or not segmenter.misfit(image) else None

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
                    "Proposing",
                    session,
                    lambda snapshot, _: proposed(snapshot, labels, segmenter.instances),
                    partial(add, note),
                    key=self,
                    pixels=labels.size,
                )

        def add(note: str, change: Change) -> None:
            was_unsaved, self._proposal = segment.unsaved, change
            segment.commit(change, "Objects hold all that the segmenter finds already.")
            if not (was_unsaved or is_asked):  # looking at a proposal does not start the case
                segment.mark_saved()
            if change.objects_after:
                segment.set_hint(_PROPOSED.format(note))

        def fail(error: Exception) -> None:
            if session.image is image:
                self._window.report(error)

        self._window.jobs.latest(self, "Proposing", work, arrive, fail)

    def propose_the_rest(self) -> None:
        study, segmenter = self._cases.study, self.segmenter
        if study is None or segmenter is None:
            return

        def work(progress: Progress) -> dict[str, float]:
            from core.sessions.study_segmenter import propose_the_rest

            return propose_the_rest(study, segmenter, progress)

        def done(certainties: dict[str, float]) -> None:
            if self._is_open(study) and self.segmenter is segmenter:
                self._take_certainties(certainties)
                self._segment.show_panel("Cases")
                if certainties and not self._segment.unsaved:
                    self._cases.go_to(min(certainties, key=certainties.__getitem__))

        self._window.jobs.latest("the rest", "Proposing the rest", work, done)

    def _add_commands(self) -> None:
        add = partial(self._segment.add_action, "Run/Segmenter", section=40)
        tip = "Learn from the finished cases, going on from any earlier training"
        self._train = add("Train", lambda: self.train(), icon="brain", tip=tip)
        tip = "Learn from the finished cases, forgetting any earlier training"
        self._afresh = add("Train afresh", lambda: self.train(afresh=True), tip=tip)
        tip = "Outline this image with the segmenter"
        self._uses = [add("Propose", lambda: self.propose(), tip=tip)]
        tip = "Look at every case still to do, and go through them from the least certain"
        self._uses.append(add("Propose the rest", self.propose_the_rest, tip=tip))
        add("Open a segmenter…", self._ask_open, section=41)
        self._save = add("Save the segmenter…", self._ask_save, section=41)
        tip = "Go back to plain auto, until a segmenter is next trained or opened"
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

        self._take(None if self._is_the_studys else self.segmenter)
        self._window.jobs.latest("study's segmenter", "", read, arrive)

    def _keep(self, study: Study, segmenter: "Segmenter") -> None:
        def work(_: Progress) -> None:
            from core.sessions.study_segmenter import keep_segmenter

            keep_segmenter(study, segmenter)

        self._window.jobs.start("Saving the segmenter", work, writes=True)
        note = f"Trained. {segmenter.verdict()}"
        self._window.workspace("train").set_hint(f"{note} Go back to Segment to use it.")
        if self._is_open(study):
            self._segment.set_hint(note)
            self._segment.show_panel(TITLE)
            self._take(segmenter, is_the_studys=True)

    def _take(self, segmenter: "Segmenter | None", is_the_studys: bool = False) -> None:
        self.segmenter, self._is_the_studys = segmenter, is_the_studys
        self._window.jobs.cancel(self)
        self._take_certainties({})
        self._attach()
        self._check_image()
        document = self._session.document
        if document.undoable[-1:] == [self._proposal] and self._is_only_looked_at():
            document.undo()  # the earlier segmenter's
            document.redoable.clear()
            self._segment.mark_saved()
        self._propose_if_untouched()

    def _take_certainties(self, certainties: dict[str, float]) -> None:
        self.certainties = certainties
        notes = {name: f"{each:.0%}" if each else "none" for name, each in certainties.items()}
        self._cases.list.set_notes(notes)
        if certainties:
            self._cases.list.put_first(sorted(certainties, key=certainties.__getitem__))

    def _fitted(self) -> "Segmenter | None":
        """The segmenter with the open document's numbers, if it is meant for this image."""
        case = self._segment.case
        is_other = case.study.has_odd_sequences(case.name) if case else self._is_the_studys
        if self.segmenter is None or is_other:
            return None
        return self.segmenter.for_table(self._session.document.table, self._is_the_studys)

    def _attach(self) -> None:
        """Gestures know the study. A contour that is under way is not disturbed."""
        fitted = self._fitted()
        suits = fitted is not None and fitted.suits(self._session.image)
        self._session.change(segmenter=fitted if suits else None)
        self._show()

    def _check_image(self) -> None:
        fitted, image = self._fitted(), self._session.image
        self._window.jobs.cancel("misfit")
        self._show_misfit("")
        if fitted is not None and image.pixels.size > 1:
            work = lambda _: fitted.misfit(image)  # noqa: E731
            self._window.jobs.latest("misfit", "", work, self._show_misfit)
        elif fitted is None and self.segmenter is not None:
            self.panel.show_misfit(f"{_OUTSIDE} {_PLAIN}")

    def _show_misfit(self, reason: str) -> None:
        self._misfit = reason and f"{reason} {_PLAIN}"
        self.panel.show_misfit(self._misfit)
        self._tell_gesture()

    def _tell_gesture(self) -> None:
        if self._misfit and self._session.seeds:
            self._window.banner.say(self._misfit)
            self._misfit = ""

    def _propose_if_untouched(self) -> None:
        session = self._session
        if self._is_only_looked_at() and not session.seeds and not session.document.objects:
            self.propose(is_asked=False)

    def _is_only_looked_at(self) -> bool:
        case = self._segment.case
        return (
            case is not None and not self._segment.unsaved and case.study.status(case.name) == TO_DO
        )

    def _show(self) -> None:
        study, segmenter = self._cases.study, self.segmenter
        statuses = list(self._cases.list.statuses().values())
        finished = statuses.count(DONE) + statuses.count(TO_REVIEW)
        note = "Open a folder of cases, outline a few and mark them as done."
        if study is not None:
            note = f"{counted(finished, 'case')} finished."
            if segmenter is None:
                note += " About five are enough to learn from."
            elif self._is_the_studys and (new := finished - len(segmenter.digests)) > 0:
                note += f" {new} of them since it last trained."
            if STARTED in statuses:
                note += " A case that you have edited counts once it is done."
        self.panel.note.setText(note)
        self.panel.card.show_segmenter(segmenter)
        self.panel.uses.setVisible(segmenter is not None)
        self._train.setIconText("Train" if segmenter is None else "Train further")
        for action in (self._train, self._afresh):
            action.setEnabled(study is not None and finished > 0)
        for action in (self._save, self._drop):
            action.setEnabled(segmenter is not None)
        self._uses[0].setEnabled(self._fitted() is not None)
        self._uses[1].setEnabled(segmenter is not None and study is not None)

    def _ask_open(self) -> None:
        if path := dialogs.ask_open_path(self._window, "Open a segmenter", _KINDS):
            self._open(path)

    def _open_if_segmenter(self, path: Path) -> bool:
        if is_segmenter := path.suffix.lower() in _KINDS["Segmenters"]:
            self._open(path)
        return is_segmenter

    def _open(self, path: Path) -> None:
        def read(_: Progress) -> Any:
            from core.formats.native.segmenter import open_segmenter

            return open_segmenter(path)

        def arrive(segmenter: "Segmenter") -> None:
            self._window.show_workspace("segment").show_panel(TITLE)
            self._segment.set_hint(f"Opened {path.name}. {segmenter.verdict()}")
            self._take(segmenter)

        self._window.jobs.latest("study's segmenter", f"Opening {path.name}", read, arrive)

    def _ask_save(self) -> None:
        study, segmenter = self._cases.study, self._fitted() or self.segmenter
        name = study.path.name if study else "study"
        path = dialogs.ask_save_path(self._window, "Save the segmenter", _KINDS, name)
        if path is not None and segmenter is not None:
            suffix = _KINDS["Segmenters"][0]
            named = path if path.suffix.lower() == suffix else path.with_name(path.name + suffix)
            exports.write(self._segment, named, lambda _: segmenter.save(named))
