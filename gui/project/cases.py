"""A folder as a list of cases, each saved on the way to the next."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QTreeWidgetItem, QVBoxLayout, QWidget

from core.document.document import Change, Document
from core.errors import InputError
from core.formats.folders import make_folder
from core.imaging.image import Image
from core.sessions.cases import DONE, SKIPPED, STARTED, TO_DO, CaseFolder, left_out_note, listed
from core.sessions.project import Project
from gui.project.files import ProjectFiles
from gui.segment.workbench import OpenCase
from gui.shell import dialogs, exports
from gui.shell.shell import Shell
from gui.widgets.controls import OneLine, action_button, row_of, two_columns

TITLE = "Cases"
_KEEP, _RESTART, _LOOK = "Keep the outlines", "Start again", "Show the earlier image"


class Cases(QWidget):
    def __init__(self, window: Shell, files: ProjectFiles) -> None:
        super().__init__()
        self._window, self._files, self._segment = window, files, window.segment
        self.folder: CaseFolder | None = None
        self._items: dict[str, QTreeWidgetItem] = {}
        self._wanted = ""  # the case that was last asked for, even if it could not be opened
        self._is_saving = False
        self._sized: Image | None = None  # the last image whose pixel size was set by hand
        self._add_commands()
        self._lay_out()
        files.save_case = self._save_everything
        window.save_unasked = self._save_if_changed
        window.openers.append(self._open_if_cases)
        self._segment.replaced.connect(self._leave_case)
        self._segment.session.edited.connect(self._note_size)
        self._enable()

    def open_folder(self, path: Path, store: Path | None = None) -> None:
        def scan(_: object) -> tuple[CaseFolder, dict[str, str]]:
            folder = CaseFolder.scan(path, store)
            if not folder.names:
                raise InputError(f"There is no image in {path.name}.")
            return folder, folder.renamed()

        self._window.jobs.start(f"Opening {path.name}", scan, lambda found: self._take(*found))

    def adopt(self, folder: CaseFolder, name: str) -> None:
        """Take the work that is in the window, which has been recovered, as that of a case."""
        self._list(folder)
        self._wanted = name
        self._enter(folder, name)

    def go_to(self, name: str, then: Callable[[], None] = lambda: None) -> None:
        folder, segment = self.folder, self._segment
        if folder is None or not self._window.may_discard(segment):
            self._show_current()
            return
        self._wanted, path = name, folder.project_path(name)

        def agreed() -> bool:
            is_wanted = self._wanted == name and self.folder is folder
            return is_wanted and self._window.may_discard(segment)

        def from_image(document: Document) -> None:
            if not agreed():
                return
            if path.exists():  # it was saved while its image was being read
                self.go_to(name, then)
            else:
                self._begin(folder, name, document)
                then()

        def compared(project: Project) -> tuple[Project, Document | None]:
            project.document.image = replace(project.image, source=folder.image_path(name))
            return Project(project.segment), folder.changed_image(name, project.document)

        def from_project(found: tuple[Project, Document | None]) -> bool:
            if is_taken := self._resume(folder, name, *found):
                then()
            return is_taken

        self._window.banner.hide()
        if path.exists():
            self._files.read(path, from_project, agreed, compared)
        else:
            segment.files.read(folder.image_path(name), from_image)

    def _enter(self, folder: CaseFolder, name: str) -> None:
        segment = self._segment
        segment.name, segment.case = name, OpenCase(folder, name, self.go_to)
        segment.session.document_changed.emit()
        self._window.show_workspace("segment")
        self._items[name].setText(1, folder.status(name))
        if "file_affine" in segment.session.image.grid_notes:
            self._sized = segment.session.image
        self._show_current()

    def _begin(self, folder: CaseFolder, name: str, document: Document) -> None:
        image, sized = document.image, self._sized
        note = ""
        if sized and sized.spacing and sized.ndim == image.ndim and image.unit == "px":
            resized = image.with_spacing(sized.spacing, sized.unit)
            document.set_attributes("Pixel size", image=resized)
            size = " × ".join(f"{length:.4g}" for length in sized.spacing)
            note = f"{name} states no pixel size, so it has the one you set: {size} {sized.unit}."
        self._segment.set_document(document, name)
        self._enter(folder, name)
        if note:
            self._window.banner.say(note)

    def _resume(
        self, folder: CaseFolder, name: str, project: Project, fresh: Document | None
    ) -> bool:
        segment, saved, answer = self._segment, project.document, _LOOK
        if fresh is not None:
            fits = fresh.image.shape == saved.image.shape
            question = f"The image {name} has changed since it was outlined."
            answer = dialogs.ask(self._window, question, [_KEEP, _RESTART, _LOOK][not fits :])
        if fresh is None or answer == _LOOK:
            finder = segment.session.finder
            if not self._files.take_up(project, name):
                return False
            segment.session.finder = segment.session.finder or finder  # the last one taught
            self._enter(folder, name)
            if fresh is not None:
                note = f"This is {name} as it was. Exports of all cases leave it out."
                self._window.banner.say(note)
            return True
        try:
            kept = folder.set_aside(name)
        except InputError as refusal:
            self._window.report(refusal)
            return False
        if answer == _KEEP:
            fresh.labels, fresh.objects = saved.labels, saved.objects
            self._sized = saved.image if "file_affine" in saved.image.grid_notes else self._sized
        self._begin(folder, name, fresh)
        if answer == _KEEP:
            segment.touch()
            self._save_if_changed()
        segment.set_hint(f"The work on the earlier image is kept in {kept}.")
        return False

    def _note_size(self, change: Change) -> None:
        if "image" in change.attributes and self._segment.case:
            image = self._segment.session.image
            self._sized = image if "file_affine" in image.grid_notes else None

    def _add_commands(self) -> None:
        self._window.add_action("File", "Open folder of cases…", self._ask_folder, section=11)
        add = partial(self._segment.add_action, "File/Cases", section=12)
        self._export = self._segment.add_action(
            exports.MENU, "Labels of all cases…", self._export_labels, section=45
        )
        self.commands = [
            add(text, slot, icon=icon, shortcut=keys)
            for text, slot, icon, keys in (
                ("Previous case", partial(self._move, -1), "chevron-left", "Ctrl+Left"),
                ("Next case", partial(self._move, 1), "chevron-right", "Ctrl+Right"),
                ("Done", partial(self._mark, DONE), "check-all", "Ctrl+D"),
                ("Skip", partial(self._mark, SKIPPED), "debug-step-over", ""),
            )
        ]

    def _export_labels(self) -> None:
        folder, segment = self.folder, self._segment
        if folder is None or not self._window.may_discard(segment):
            return
        left_out: list[str] = []

        def done(result: tuple[Path, int]) -> None:
            segment.set_hint(f"Exported the labels of {result[1]:,} cases to {result[0]}.")
            if left_out:
                self._window.banner.say(left_out_note(left_out))

        if out := dialogs.ask_folder(self._window, "Export the labels of all cases to"):
            work = partial(folder.export_labels, out, left_out)
            self._window.jobs.start("Exporting labels", work, done, writes=True)

    def _lay_out(self) -> None:
        self.list = two_columns(
            "Case", "Status", self.fontMetrics().horizontalAdvance(SKIPPED) + 16
        )
        self.list.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.list.currentItemChanged.connect(
            lambda item: self.go_to(item.text(0)) if item else None
        )
        self.count = OneLine()
        buttons = [action_button(each, at > 1) for at, each in enumerate(self.commands)]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.setSpacing(4)
        for widget in (self.list, self.count, row_of(*buttons[:2], None, *buttons[2:])):
            layout.addWidget(widget)
        self._segment.add_panel(TITLE, self, "left", visible=False, behind="Seeds")

    def _ask_folder(self) -> None:
        if path := dialogs.ask_folder(self._window, "Open a folder of cases"):
            self.open_folder(path)

    def _open_if_cases(self, path: Path) -> bool:
        """A folder that holds just one image, such as a DICOM series, opens as that."""

        def choose(folder: CaseFolder) -> None:
            if len(folder.names) > 1 or (folder.names and folder.store.exists()):
                self.open_folder(path)
            else:
                only = folder.image_path(folder.names[0]) if folder.names else path
                self._window.show_workspace("segment").open_path(only)

        if is_folder := path.is_dir():
            self._window.jobs.start(f"Opening {path.name}", lambda _: CaseFolder.scan(path), choose)
        return is_folder

    def _take(self, folder: CaseFolder, renamed: dict[str, str]) -> None:
        window = self._window
        try:
            make_folder(folder.store / "cases")
        except InputError as refusal:
            window.report(InputError(f"{refusal} Choose another folder to keep the work in."))
            if store := dialogs.ask_folder(window, "Keep the work on these cases in"):
                self.open_folder(folder.path, store)
            return
        if not window.may_discard(self._segment):
            return
        self._leave_case()
        self._follow_renames(folder, renamed)
        self._list(folder)
        self._segment.mark_saved()
        window.opened.emit(folder.path)
        waiting = (name for name, item in self._items.items() if item.text(1) in (TO_DO, STARTED))

        def arrive() -> None:
            self._open_learning()
            if orphans := folder.orphans():
                window.banner.say(
                    f"These cases have work, but their images are gone: {listed(orphans)}. "
                    f"Their projects are in {folder.store / 'cases'}."
                )

        self.go_to(next(waiting, folder.names[0]), arrive)
        self._show_current()

    def _follow_renames(self, folder: CaseFolder, renamed: dict[str, str]) -> None:
        pairs = listed([f"{old} is now {new}" for old, new in renamed.items()])
        question = f"Images have been renamed: {pairs}. Move the work to the new names?"
        if renamed and dialogs.ask(self._window, question, ("Move it", "Not now")) == "Move it":
            try:
                for old, new in renamed.items():
                    folder.move_work(old, new)
            except InputError as refusal:
                self._window.report(refusal)

    def _list(self, folder: CaseFolder) -> None:
        self.folder, self._sized = folder, None
        self._items = {name: QTreeWidgetItem([name, folder.status(name)]) for name in folder.names}
        with QSignalBlocker(self.list):
            self.list.clear()
            self.list.addTopLevelItems(list(self._items.values()))
        self._segment.show_panel(TITLE)

    def _open_learning(self) -> None:
        """What was learnt from these cases comes back with them."""
        learn, files = self._window.workspaces.get("learn"), self._files

        def arrive(project: Project) -> None:
            self._window.workspace("learn").restore(project.learn or {})

        if self.folder and self.folder.learn_path.exists() and not (learn and learn.unsaved):
            files.read(self.folder.learn_path, arrive)

    def _leave_case(self) -> None:
        self._segment.case = None
        self._enable()

    def _move(self, offset: int) -> None:
        names = self.folder.names if self.folder else ()
        index = names.index(self._wanted) + offset if self._wanted in names else 0
        if 0 <= index < len(names):
            self.go_to(names[index])
        else:
            self._segment.set_hint(f"This is the {'last' if offset > 0 else 'first'} case.")

    def _mark(self, status: str) -> None:
        case = self._segment.case
        name = case.name if case and status == DONE else self._wanted
        if self.folder is None or (case and status == DONE and not self._save(case)):
            return
        try:
            self.folder.set_status(name, status)
        except InputError as refusal:
            self._window.report(refusal)
            return
        self._items[name].setText(1, status)
        self._show_current()
        self._move(1)

    def _save(self, case: OpenCase) -> bool:
        path = case.folder.project_path(case.name)
        try:
            self._is_saving = True
            make_folder(path.parent)
            is_saved = self._files.write(path, [self._segment])
        except InputError as refusal:
            self._window.report(refusal)
            return False
        finally:
            self._is_saving = False
        self._items[case.name].setText(1, case.folder.status(case.name))
        return is_saved

    def _save_if_changed(self) -> None:
        case = self._segment.case
        if case and self._segment.unsaved and not self._is_saving:
            self._save(case)

    def _save_everything(self) -> bool | None:
        case, learn = self._segment.case, self._window.workspaces.get("learn")
        if case is None:
            return None
        if not self._save(case):
            return False
        self._window.front.set_hint(f"Saved {case.name}.")
        if learn is None:
            return True
        if _is_about(learn, case.folder):
            return self._files.write(case.folder.learn_path, [learn])
        is_wanted = learn.unsaved or learn is self._window.front
        return not is_wanted or self._files.save_alone(learn)

    def _show_current(self) -> None:
        if item := self._items.get(self._wanted):
            with QSignalBlocker(self.list):
                self.list.setCurrentItem(item)
        done = sum(item.text(1) == DONE for item in self._items.values())
        self.count.setText(f"{done:,} of {len(self._items):,} done")
        self._enable()

    def _enable(self) -> None:
        for action in (*self.commands, self._export):
            action.setEnabled(self.folder is not None)
        self.commands[2].setEnabled(self._segment.case is not None)


def _is_about(learn: Any, folder: CaseFolder) -> bool:
    """Whether Learn holds the measurements of these cases, and not some other table."""
    table = learn.session.question.table
    return not learn.sources() and "image" in table and table["image"].isin(folder.names).any()
