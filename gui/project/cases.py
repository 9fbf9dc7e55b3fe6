"""Working through a study: each case is saved on the way to the next."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QFileSystemWatcher, QObject, Qt, QTimer, Signal

from core.document.document import Change, Document
from core.errors import InputError, Progress, listed
from core.formats.files import make_folder
from core.formats.images.regions import holds_regions
from core.formats.images.signatures import REGION_SUFFIX, zarr_headers
from core.imaging.image import Image
from core.sessions.case_opening import NewCase, SavedCase, new_case, restarted, saved_case
from core.sessions.histories import CaseHistories
from core.sessions.project import Project
from core.sessions.study import Study, open_study
from core.sessions.study_changes import followed, renamed_images
from core.sessions.study_export import Export, export_study
from core.sessions.study_settings import Size
from core.sessions.study_store import DONE, SKIPPED, STARTED, StudyStore, study_around, usual_store
from gui.project.case_list import CaseList
from gui.project.files import ProjectFiles
from gui.project.pairing import PairingDialog
from gui.segment.host import OpenCase
from gui.segment.labels.masks import open_as_objects
from gui.shell import dialogs
from gui.shell.menu_plan import EXPORT
from gui.shell.shell import Shell

TITLE = "Cases"
_KEEP, _RESTART, _LOOK = "Keep the outlines", "Start again", "Show the earlier image"
_NEW_MASK, _MY_WORK = "Open the new mask", "Keep my work"


class Cases(QObject):
    study_opened = Signal(object)
    study_closed = Signal()
    entered = Signal(str)  # the name of the case that is now in the window
    marked = Signal(str, str)  # a case's name, and its new status

    def __init__(self, window: Shell, files: ProjectFiles) -> None:
        super().__init__(window)
        self._window, self._files = window, files
        self._segment = window.segment
        self.study: Study | None = None
        self.dialog: PairingDialog | None = None
        self._wanted = ""  # the case that was last asked for, even if it could not be opened
        self._is_saving = False
        self._histories = CaseHistories()
        self._add_commands()
        self.list = CaseList(self.commands[:2], self.commands[2:], self._pairing)
        self.list.chosen.connect(self.go_to)
        look: dict[str, Any] = {"icon": "folder-multiple-image", "tip": "The cases of the study"}
        self._segment.add_panel(TITLE, self.list, "side", **look)
        self._segment.offer_panel(TITLE, False)
        files.save_case = self._save_everything
        window.save_unasked = self._save_if_changed
        window.openers.append(self._open_if_cases)
        self._segment.replaced.connect(self._leave_case)
        self._segment.replaced.connect(lambda: QTimer.singleShot(0, self, self._close_if_left))
        self._segment.session.edited.connect(self._share)
        self._segment.session.edited.connect(self._unskip)
        self._segment.session.analysis_chosen.connect(self._share_analysis)
        self.list.numbers.activated.connect(self._choose_numbers)
        self._watcher = QFileSystemWatcher(self)  # of the folder that holds the study
        self._watcher.directoryChanged.connect(self._follow_folder)
        self._enable()

    def open_folder(
        self,
        path: Path,
        store: Path | None = None,
        or_image: bool = False,
        first: Path | None = None,
    ) -> None:
        """With `or_image`, a folder of just one image, such as a DICOM series, opens as that.

        `first` is the image of the case to begin with, or a folder that holds it.
        """

        def scan(_: object) -> tuple[Study, dict[str, str]]:
            study = open_study(path, store)
            study.numbers  # noqa: B018 (it may read some masks)
            return study, renamed_images(study)

        def arrive(found: tuple[Study, dict[str, str]]) -> None:
            study = found[0]
            files = len(study.files())
            is_series = [study.image_path(name) for name in study.names] == [study.path]
            if or_image and (not files or ((files == 1 or is_series) and not study.store.exists())):
                only = study.image_path(study.names[0]) if files else path
                mask = study.mask_path(study.names[0]) if files else None
                segment = self._segment
                self._window.show_workspace("segment")
                segment.files.open(only, partial(open_as_objects, segment, mask) if mask else None)
            elif files:
                self._take(*found, first or path.absolute())
            else:
                self._window.report(InputError(f"There is no image in {path.name}."))

        self._window.jobs.start(f"Opening {path.name}", scan, arrive)

    def store_of(self, regions: Path) -> StudyStore:
        """The open study if a folder of regions lies in it, and otherwise the one around it."""
        if self.study is not None and regions.is_relative_to(self.study.path):
            return self.study
        folder = study_around(regions)
        return StudyStore(folder, usual_store(folder))

    def open_regions(self, regions: Path, first: Path) -> None:
        kept = self.store_of(regions)
        self.open_folder(kept.path, kept.store, first=first)

    def adopt(self, study: Study, name: str) -> None:
        """Take the work that is in the window, which has been recovered, as that of a case."""
        self._list(study)
        self._wanted = name
        self._enter(study, name)

    def go_to(self, name: str, then: Callable[[], None] = lambda: None) -> None:
        self._follow_folder()
        study, segment = self.study, self._segment
        if segment.case is not None:
            self._finish_outlining()
        if study is None or not self._window.may_discard(segment):
            self.list.show_current(self._wanted)
            return
        self._wanted, path = name, study.project_path(name)

        def agreed() -> bool:
            is_wanted = self._wanted == name and self.study is study
            return is_wanted and self._window.may_discard(segment)

        def from_image(case: NewCase) -> None:
            if not agreed():
                return
            if study.is_saved(name):  # it was saved while its image was being read
                self.go_to(name, then)
                return
            self._begin(study, name, case.document)
            self._window.banner.add(case.note)
            if case.unread_mask:  # this asks what it needs to, or says what is wrong
                open_as_objects(segment, case.unread_mask)
            then()

        def from_project(case: SavedCase) -> bool:
            is_taken = self._resume(study, name, case)
            if segment.case and segment.case.name == name:
                then()
            return is_taken

        self._window.banner.hide()
        self.list.show_current(name)
        if study.is_saved(name):
            self._files.read(path, from_project, agreed, partial(saved_case, study, name))
        else:
            segment.files.read(study.image_path(name), from_image, partial(new_case, study, name))

    def _enter(self, study: Study, name: str) -> None:
        segment = self._segment
        segment.name, segment.case = name, OpenCase(study, name, self.go_to)
        if (analysis := study.settings.analysis) is not None:
            segment.session.follow_gates(analysis)
        segment.session.document_changed.emit()
        self._window.show_workspace("segment")
        self.list.set_status(name, study.status(name))
        self.list.show_current(name)
        self._enable()
        self.entered.emit(name)

    def _begin(self, study: Study, name: str, document: Document) -> None:
        self._segment.set_document(document, name)
        self._enter(study, name)
        if _is_sized_by_hand(image := document.image) and image.spacing:
            size = " × ".join(f"{length:.4g}" for length in image.spacing)
            note = f"{name} states no pixel size, so it has the one you set: {size} {image.unit}."
            self._window.banner.say(note)

    def _resume(self, study: Study, name: str, case: SavedCase) -> bool:
        """False if the work has been set aside."""
        segment, answer = self._segment, _LOOK
        if case.changed is not None:
            answers = [_KEEP, _RESTART, _LOOK] if case.fits_changed_image else [_RESTART, _LOOK]
            question = f"The image {name} has changed since it was outlined."
            answer = dialogs.ask(self._window, question, answers)
        elif case.has_changed_mask:
            question = f"The mask of {name} has changed since your work on it was saved."
            answer = dialogs.ask(self._window, question, [_NEW_MASK, _MY_WORK, "Not now"])
        if answer == _NEW_MASK:
            if self._attempt(partial(study.set_aside, name)):
                note = f"Your earlier work is kept in {study.store / 'earlier'}."
                self.go_to(name, lambda: segment.set_hint(note))
            return False
        if answer not in (_KEEP, _RESTART):
            case.state.resume_after(segment.session)
            self._histories.restore(study, name, case.state.document)
            segment.set_state(case.state, name)
            self._enter(study, name)
            if case.is_renumbered:
                segment.set_hint("Its objects were renumbered to fit the study's labels.")
            if answer == _MY_WORK:
                case.state.document.mask_stamp = study.mask_stamp(name)
                segment.touch()
            elif case.changed is not None or case.has_changed_mask:
                note = f"This is {name} as it was. Exports of all cases leave it out."
                self._window.banner.say(note)
            return True
        try:
            fresh, kept = restarted(study, name, case, with_objects=answer == _KEEP)
        except InputError as refusal:
            self._window.report(refusal)
            return False
        self._begin(study, name, fresh)
        if answer == _KEEP:
            segment.touch()
            self._save_if_changed()
        elif mask := study.mask_path(name):
            open_as_objects(segment, mask)
        segment.set_hint(f"The work on the earlier image is kept in {kept}.")
        return False

    def _share(self, change: Change) -> None:
        """The label table, and a pixel size set by hand, are the whole study's."""
        case, settings = self._segment.case, dict[str, Any]()
        if "image" in change.attributes:
            before, after = change.attributes["image"]
            if (before.spacing, before.unit) != (after.spacing, after.unit):
                spacing = after.spacing if _is_sized_by_hand(after) else None
                settings |= {"spacing": spacing and after.slide_spacing, "unit": after.unit}
                if case and spacing and _is_sized_by_hand(before) and before.spacing:
                    sizes = (before.spacing, before.unit), (spacing, after.unit)
                    settings |= self._correction(case, *sizes)
        if case and settings:
            self._attempt(partial(case.study.change, **settings))
        if case and "table" in change.attributes:
            self._attempt(partial(case.study.edit_table, *change.attributes["table"]))

    def _correction(self, case: OpenCase, old: Size, new: Size) -> dict[str, Any]:
        """Cases may differ in pixel size, so only the user knows if the old one was wrong."""
        size = f"{' × '.join(f'{length:.4g}' for length in old[0])} {old[1]}"
        question = f"Was {size} a mistake, or is it right for the other cases that you have saved?"
        answers = ["Correct it in all cases", "It is right for them"]
        has_others = case.study.saved() - {case.name}
        if has_others and dialogs.ask(self._window, question, answers) != answers[0]:
            return {}
        return {"corrections": case.study.settings.correcting(old, new)}

    def _share_analysis(self) -> None:
        case, session = self._segment.case, self._segment.session
        if case and self._attempt(partial(case.study.change, analysis=session.analysis)):
            session.follow_gates(session.analysis)

    def _choose_numbers(self) -> None:
        study, numbers = self.study, self.list.numbers.currentData()
        if study is not None and self._attempt(partial(study.change, numbers=numbers)):
            note = "Cases that have saved work keep their objects as they are."
            self.go_to(self._wanted, lambda: self._segment.set_hint(note))

    def _attempt(self, write: Callable[[], object]) -> bool:
        try:
            write()
        except InputError as refusal:
            self._window.report(refusal)
            return False
        return True

    def _follow_folder(self) -> None:
        """Go on under the study's new name, if its folder has been renamed."""
        old, case, stamps = self.study, self._segment.case, self._files.stamps
        if old is None or (new := followed(old)) is old:
            return
        for path in [path for path in stamps if path.is_relative_to(old.store)]:
            stamps[new.store / path.relative_to(old.store)] = stamps.pop(path)
        self.study, self._segment.case = new, case and replace(case, study=new)
        if case:
            document = self._segment.session.document
            document.image = document.image.with_source(path=new.image_path(case.name))

    def _unskip(self, change: Change) -> None:
        """Outlining in a skipped case takes it up again, or exports would leave that work out."""
        case = self._segment.case
        is_outlining = change.region is not None and "table" not in change.attributes
        if case and is_outlining and case.study.status(case.name) == SKIPPED:
            self._set_status(case.study, case.name, STARTED)

    def _set_status(self, study: Study, name: str, status: str) -> bool:
        if not self._attempt(partial(study.set_status, name, status)):
            return False
        self.list.set_status(name, status)
        return True

    def _add_commands(self) -> None:
        add = partial(self._segment.add_action, EXPORT, section=45)
        self._exports = [
            add("Labels of all cases…", partial(self._export, False)),
            add("Finished cases for nnU-Net…", partial(self._export, True)),
        ]
        add = partial(self._segment.add_action, "File/Cases", section=12)
        self.commands = [
            add(text, slot, icon=icon, shortcut=keys)
            for text, slot, icon, keys in (
                ("Previous case", partial(self._move, -1), "chevron-left", "Ctrl+Left"),
                ("Next case", partial(self._move, 1), "chevron-right", "Ctrl+Right"),
                ("Done", partial(self._mark, DONE), "check-all", "Ctrl+D"),
                ("Skip", partial(self._mark, SKIPPED), "debug-step-over", ""),
            )
        ]
        self.done = self.commands[2]
        self.done.setAutoRepeat(False)
        tip = "See and change which mask and which other images belong to each case"
        self._pairing = add("Pairing…", self._show_pairing, icon="link-variant", tip=tip)

    def _export(self, for_nnunet: bool) -> None:
        self._follow_folder()
        study, segment = self.study, self._segment
        if study is None or not self._window.may_discard(segment):
            return

        def work(progress: Progress) -> Export:
            assert out is not None
            return export_study(study, out, nnunet=for_nnunet, progress=progress)

        def done(result: Export) -> None:
            segment.set_hint(str(result))
            if result.notes:
                self._window.banner.say(" ".join(result.notes))

        what = "a data set for nnU-Net" if for_nnunet else "the labels of all cases"
        if out := dialogs.ask_folder(self._window, f"Export {what} to"):
            self._window.jobs.start("Exporting the cases", work, done, writes=True)

    def _show_pairing(self) -> None:
        study = self.study
        if study is None or not self._window.may_discard(self._segment):
            return
        dialog = self.dialog = PairingDialog(self._window, study, self._wanted)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        def finish() -> None:
            if self.study is study and (paired := dialog.study).cases != study.cases:
                self._save_if_changed()
                self._leave_case()
                self._list(paired)
                self.go_to(self._wanted if self._wanted in paired.cases else paired.names[0])

        dialog.finished.connect(finish)
        dialog.open()

    def _open_if_cases(self, path: Path) -> bool:
        path = path.absolute()
        folder = path.parent if path.suffix.lower() == REGION_SUFFIX else path
        if holds_regions(folder) and path.exists():
            self.open_regions(folder, path)
        elif path.is_dir() and not zarr_headers(path):
            self.open_folder(path, or_image=True)
        else:
            return False
        return True

    def _take(self, study: Study, renamed: dict[str, str], first: Path) -> None:
        window = self._window
        try:
            make_folder(study.make_room(study.store / "cases"))
            study.remember_store()
            if study.samples and not study.settings.numbers:
                study.change(numbers=study.numbers)  # so that more masks do not change it
        except InputError as refusal:
            window.report(InputError(f"{refusal} Choose another folder to keep the work in."))
            if store := dialogs.ask_folder(window, "Keep the work on these cases in"):
                self.open_folder(study.path, store)
            return
        if not window.may_discard(self._segment):
            return
        self._leave_case()
        self._follow_renames(study, renamed)
        self._list(study)
        self._segment.mark_saved()
        self._segment.session.change(active_label=next(iter(study.table.labels), 0))
        window.opened.emit(study.path)
        asked = [n for n in study.names if study.image_path(n).is_relative_to(first)] or study.names
        statuses = self.list.statuses()
        waiting = (name for name in asked if statuses[name] not in (DONE, SKIPPED))

        def arrive() -> None:
            self._segment.show_panel("Draft")
            self._open_learning(study)
            window.banner.add(" ".join(study.notes))
            if orphans := study.orphans():
                window.banner.add(
                    f"These cases have work, but their images are gone: {listed(orphans)}. "
                    f"Their projects are in {study.store / 'cases'}."
                )

        self.go_to(next(waiting, asked[0]), arrive)

    def _follow_renames(self, study: Study, renamed: dict[str, str]) -> None:
        pairs = listed([f"{old} is now {new}" for old, new in renamed.items()])
        question = f"Images have been renamed: {pairs}. Move the work to the new names?"
        if renamed and dialogs.ask(self._window, question, ("Move it", "Not now")) == "Move it":
            for old, new in renamed.items():
                self._attempt(partial(study.move_work, old, new))

    def _list(self, study: Study) -> None:
        self.study = study
        self._watcher.addPath(str(study.path.parent))
        self.list.show_study(study, study.statuses())
        self._segment.offer_panel(TITLE, True)
        self._enable()
        self.study_opened.emit(study)

    def _open_learning(self, study: Study) -> None:
        """What was learnt from these cases comes back with them."""
        learn = self._window.workspaces.get("learn")

        def arrive(project: Project) -> None:
            self._window.workspace("learn").restore(project.learn or {})

        if study.learn_path.exists() and not (learn and learn.unsaved):
            self._files.read(study.learn_path, arrive)

    def _leave_case(self) -> None:
        if (case := self._segment.case) and not self._segment.unsaved:
            self._histories.keep(case.study, case.name, self._segment.session.document)
        self._segment.case = None
        self._enable()

    def _close_if_left(self) -> None:
        """Other work has taken a case's place, and the study's commands must not act unseen."""
        if self._segment.case is None and self.study is not None:
            self.study = None
            self._segment.offer_panel(TITLE, False)
            self._enable()
            self.study_closed.emit()

    def _move(self, offset: int) -> None:
        names = self.list.names()
        index = names.index(self._wanted) + offset if self._wanted in names else 0
        if 0 <= index < len(names):
            self.go_to(names[index])
        else:
            self._segment.set_hint(f"This is the {'last' if offset > 0 else 'first'} case.")

    def _mark(self, status: str) -> None:
        self._follow_folder()
        case = self._segment.case
        name = case.name if case and status == DONE else self._wanted
        if case and status == DONE and not self._finish_outlining():
            return
        if self.study is None or (case and status == DONE and not self._finish_case(case)):
            return
        if self._set_status(self.study, name, status):
            self.marked.emit(name, status)
            names, statuses = self.list.names(), self.list.statuses()
            after = names[names.index(name) :] + names
            waiting = [each for each in after if statuses[each] not in (DONE, SKIPPED)]
            # From a draft to the next draft, and from a mask to the next mask.
            cases = self.study.cases
            waiting.sort(key=lambda each: bool(cases[each].mask) != bool(cases[name].mask))
            if waiting:
                self.go_to(waiting[0])
            else:
                self._segment.set_hint("Every case is done or skipped. Export gives the tables.")

    def _finish_case(self, case: OpenCase) -> bool:
        """An empty case would teach that there is nothing in it, so a slip must not finish one."""
        if not all(check() for check in self._segment.finish_checks):
            return False
        if not self._segment.session.document.objects and case.study.mark(case.name) != DONE:
            question = f"{case.study.titles[case.name]} has no objects. Mark it as done anyway?"
            if dialogs.ask(self._window, question, ["Done, with nothing", "Cancel"]) == "Cancel":
                return False
        return self._save()

    def _finish_outlining(self) -> bool:
        """False if there are gestures that have found no object. They are saved with the case."""
        session, tool = self._segment.session, self._segment.mouse.tool
        if tool.group == "outline":
            tool.finish()  # a polygon that has not been closed
        if session.seeds:
            session.next_object()
        session.settle()
        return not session.document.outlining.held

    def _save(self) -> bool:
        self._follow_folder()
        case = self._segment.case
        assert case is not None
        try:
            self._is_saving = True
            path = case.study.make_room(case.study.project_path(case.name))
            is_saved = self._files.write(path, [self._segment])
        except InputError as refusal:
            self._window.report(refusal)
            return False
        finally:
            self._is_saving = False
        self.list.set_status(case.name, case.study.status(case.name))
        return is_saved

    def _save_if_changed(self) -> None:
        case = self._segment.case
        if case and self._segment.unsaved and not self._is_saving:
            self._save()

    def _save_everything(self) -> bool | None:
        self._follow_folder()
        case, learn = self._segment.case, self._window.workspaces.get("learn")
        if case is None:
            return None
        if not self._save():
            return False
        self._window.front.set_hint(f"Saved {case.name}.")
        if learn is None:
            return True
        if _is_about(learn, case.study):
            return self._files.write(case.study.learn_path, [learn])
        is_wanted = learn.unsaved or learn is self._window.front
        return not is_wanted or self._files.save_alone(learn)

    def _enable(self) -> None:
        for action in (*self.commands, *self._exports, self._pairing):
            action.setEnabled(self.study is not None)
        self.done.setEnabled(self._segment.case is not None)


def _is_sized_by_hand(image: Image) -> bool:
    return image.file_grid.sized_by_hand


def _is_about(learn: Any, study: Study) -> bool:
    """Whether Learn holds the measurements of these cases, and not some other table."""
    table = learn.session.task.table
    return not learn.sources() and "image" in table and table["image"].isin(study.names).any()
