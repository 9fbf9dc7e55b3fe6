"""A folder as a list of cases, each saved on the way to the next."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QTreeWidgetItem, QVBoxLayout, QWidget

from core.cases import DONE, SKIPPED, STARTED, TO_DO, CaseFolder
from core.document.document import Document
from core.errors import InputError
from core.formats.folders import make_folder
from core.formats.project import Project
from gui import dialogs, exports
from gui.project.files import ProjectFiles
from gui.widgets import OneLine, action_button, row_of, two_columns

if TYPE_CHECKING:
    from gui.window import Window

TITLE = "Cases"


@dataclass(frozen=True)
class OpenCase:
    folder: CaseFolder
    name: str
    go_to: Callable[[str, Callable[[], None]], None]


class Cases(QWidget):
    def __init__(self, window: "Window", files: ProjectFiles) -> None:
        super().__init__()
        self._window, self._files, self._segment = window, files, window.segment
        self.folder: CaseFolder | None = None
        self._items: dict[str, QTreeWidgetItem] = {}
        self._wanted = ""  # the case that was last asked for, even if it could not be opened
        self._is_saving = False
        self._add_commands()
        self._lay_out()
        files.save_case = self._save_everything
        window.save_unasked = self._save_if_changed
        window.openers.append(self._open_if_cases)
        self._segment.replaced.connect(self._leave_case)
        self._enable()

    def open_folder(self, path: Path, store: Path | None = None) -> None:
        def scan(_: object) -> tuple[CaseFolder, list[str]]:
            folder = CaseFolder.scan(path, store)
            if not folder.names:
                raise InputError(f"There is no image in {path.name}.")
            return folder, [folder.status(name) for name in folder.names]

        self._window.jobs.start(f"Opening {path.name}", scan, lambda found: self._take(*found))

    def go_to(self, name: str, then: Callable[[], None] = lambda: None) -> None:
        folder, segment = self.folder, self._segment
        if folder is None or not self._window.may_discard(segment):
            self._show_current()
            return
        self._wanted = name

        def enter() -> None:
            segment.name, segment.case = name, OpenCase(folder, name, self.go_to)
            segment.session.document_changed.emit()
            self._window.show_workspace("segment")
            self._show_current()
            then()

        def from_image(document: Document) -> None:
            if self._wanted == name and self._window.may_discard(segment):
                segment.set_document(document, name)
                enter()

        def from_project(project: Project) -> bool:
            if self._wanted != name or not self._window.may_discard(segment):
                return False
            own, finder = (
                Project({"segment": project.workspaces.get("segment", {})}),
                segment.finder,
            )
            if is_taken := self._files.take_up(own, name):
                segment.finder = finder or segment.finder  # the last one taught goes along
                document = segment.session.document
                document.image = replace(document.image, source=folder.image_path(name))
                enter()
            return is_taken

        self._window.banner.hide()
        if folder.project_path(name).exists():
            self._files.read(folder.project_path(name), from_project)
        else:
            segment.files.read(folder.image_path(name), from_image)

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
        if out := dialogs.ask_folder(self._window, "Export the labels of all cases to"):
            self._window.jobs.start(
                "Exporting labels",
                partial(folder.export_labels, out),
                lambda count: segment.set_hint(f"Exported the labels of {count:,} cases to {out}."),
            )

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
            if len(folder.names) > 1:
                self.open_folder(path)
            else:
                only = folder.image_path(folder.names[0]) if folder.names else path
                self._window.show_workspace("segment").open_path(only)

        if is_folder := path.is_dir():
            self._window.jobs.start(f"Opening {path.name}", lambda _: CaseFolder.scan(path), choose)
        return is_folder

    def _take(self, folder: CaseFolder, statuses: list[str]) -> None:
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
        self.folder, pairs = folder, list(zip(folder.names, statuses, strict=True))
        self._items = {name: QTreeWidgetItem([name, status]) for name, status in pairs}
        with QSignalBlocker(self.list):
            self.list.clear()
            self.list.addTopLevelItems(list(self._items.values()))
        self._segment.mark_saved()
        self._segment.show_panel(TITLE)
        window.opened.emit(folder.path)
        first = next((name for name, status in pairs if status in (TO_DO, STARTED)), pairs[0][0])
        self.go_to(first, self._open_learning)
        self._show_current()

    def _open_learning(self) -> None:
        """What was learnt from these cases comes back with them."""
        learn, files = self._window.workspaces.get("learn"), self._files

        def arrive(project: Project) -> None:
            self._window.workspace("learn").restore(project.workspaces.get("learn", {}))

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
        if not self._save(case) or (
            learn and not self._files.write(case.folder.learn_path, [learn])
        ):
            return False
        self._window.front.set_hint(f"Saved {case.name}.")
        return True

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
