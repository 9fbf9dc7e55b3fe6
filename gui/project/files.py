"""Saving and opening the project file."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from core.document.label_blocks import blocks_of
from core.errors import InputError, Progress
from core.formats.inputs import remember_source
from core.formats.native.project import (
    SUFFIX,
    ChangedElsewhere,
    Stamp,
    StoredProject,
    save_project,
    stamp_of,
)
from core.sessions.project import Project, open_project
from gui.shell import dialogs
from gui.shell.shell import Shell
from gui.shell.workspace import Workspace

_KINDS = {"ContourLab projects": [SUFFIX]}


class ProjectFiles:
    def __init__(self, window: Shell) -> None:
        self._window = window
        self.path: Path | None = None
        self.stamps: dict[Path, Stamp] = {}  # of each file, when this window last read or wrote it
        self._absent: set[str] = set()  # the workspaces that the opened project does not hold
        self._alone: dict[str, Path] = {}
        self._edits: dict[str, int] = {}
        # Saves the open case instead, and says whether it did. None if there is no case.
        self.save_case: Callable[[], bool | None] = lambda: None
        add = partial(window.add_action, "File")
        add("Save project", self.save, shortcut="Ctrl+S", section=30, icon="content-save-outline")
        add("Save project as…", self.save_as, shortcut="Ctrl+Shift+S", section=30)
        window.save_work = self.save
        window.openers.append(self._open_if_project)
        window.workspace_started.connect(self._follow)
        self._follow(window.segment)

    def project(self, workspaces: Sequence[Workspace] = ()) -> StoredProject:
        window = self._window
        snapshots = {w.key: w.snapshot() for w in workspaces or window.workspaces.values()}
        return StoredProject(snapshots, window.front.key)

    def save(self) -> bool:
        if (saved := self.save_case()) is not None:
            return saved
        return self.save_as() if self.path is None else self._save_all(self.path)

    def save_as(self) -> bool:
        self._window.save_unasked()  # a copy elsewhere is no save of the open case
        path = self._ask_path(self._window.front)
        return path is not None and self._save_all(path)

    def save_alone(self, workspace: Workspace) -> bool:
        """In a project of its own, as for a table that is open beside a folder of cases."""
        path = self._alone.get(workspace.key) or self._ask_path(workspace)
        if path is None or not self.write(path, [workspace]):
            return False
        self._alone[workspace.key] = path
        workspace.set_hint(f"Saved {path.name}.")
        return True

    def _ask_path(self, workspace: Workspace) -> Path | None:
        name = Path(workspace.name).name.partition(".")[0] or "project"
        path = dialogs.ask_save_path(self._window, "Save the project", _KINDS, name)
        if path is not None and path.suffix.lower() != SUFFIX:
            return path.with_name(path.name + SUFFIX)
        if path is not None:
            self.stamps[path] = stamp_of(path)  # the dialog has asked about replacing it
        return path

    def write(self, path: Path, workspaces: Sequence[Workspace]) -> bool:
        """The window goes on painting meanwhile. False, with the cause shown, if it failed."""
        window = self._window
        for workspace in workspaces:
            workspace.settle()
        if (blocks := blocks_of(window.segment.session.document)).is_far_behind:
            window.jobs.wait_for(window.jobs.start("", lambda _: blocks.catch_up()))
        project, edits = self.project(workspaces), dict(self._edits)
        known = self.stamps.get(path)
        job = window.jobs.start(
            f"Saving {path.name}",
            lambda _: save_project(path, project, lambda present: present == known),
            failed=lambda error: None,
        )
        window.jobs.wait_for(job)
        if isinstance(job.error, ChangedElsewhere):
            answers = ("Save under another name", "Replace it", "Cancel")
            answer = dialogs.ask(window, str(job.error), answers)
            if answer == "Replace it":
                self.stamps[path] = stamp_of(path)
                return self.write(path, workspaces)
            return answer == answers[0] and self.save_as()
        if job.error is not None:
            window.report(job.error)
            return False
        self.stamps[path] = job.result
        for workspace in workspaces:
            if self._edits.get(workspace.key) == edits.get(workspace.key):
                workspace.mark_saved()
        return True

    def read(
        self,
        path: Path,
        then: Callable[[Any], Any],
        agreed: Callable[[], bool] = lambda: True,
        prepare: Callable[[Project], Any] = lambda project: project,
    ) -> None:
        """`agreed` is asked once the project has been read, and may save over it."""

        def work(progress: Progress) -> tuple[Stamp, Any]:
            return stamp_of(path), prepare(open_project(path, progress=progress))

        def arrive(found: tuple[Stamp, Any]) -> None:
            if not agreed():
                return
            if stamp_of(path) != found[0]:
                self.read(path, then, agreed, prepare)
            elif then(found[1]) is not False:
                self.stamps[path] = found[0]

        self._window.jobs.start(f"Opening {path.name}", work, arrive)

    def take_up(self, project: Project, name: str) -> bool:
        """Put a project in the window, without asking about the work that is there."""
        window = self._window
        try:
            if project.learn is not None:
                window.workspace("learn").restore(project.learn)
        except InputError as refusal:
            window.report(refusal)
            return False
        if project.segment is not None:
            window.segment.set_state(project.segment, name)
        is_learning = project.learn is not None and project.front == "learn"
        window.show_workspace("learn" if is_learning or project.segment is None else "segment")
        return True

    def _save_all(self, path: Path) -> bool:
        earlier = self.path
        present = self._window.workspaces
        self._absent -= {key for key, each in present.items() if each.unsaved or path != earlier}
        if not self.write(path, [present[key] for key in present if key not in self._absent]):
            return False
        if self.path != earlier:  # it was saved under another name after all
            return True
        self.path = path
        remember_source(self._window.segment.session.document)
        self._window.front.set_hint(f"Saved {path.name}.")
        self._window.saved.emit(path)
        return True

    def _follow(self, workspace: Workspace) -> None:
        def count() -> None:
            self._edits[workspace.key] = self._edits.get(workspace.key, 0) + 1

        workspace.changed.connect(count)
        # Ctrl+S after opening another image must not write over the last one's project.
        workspace.replaced.connect(lambda: setattr(self, "path", None))
        workspace.replaced.connect(lambda: self._alone.pop(workspace.key, None))

    def _open_if_project(self, path: Path) -> bool:
        is_project = path.suffix.lower() == SUFFIX
        if is_project:
            self._open(path)
        return is_project

    def _open(self, path: Path) -> None:
        def arrive(project: Project) -> bool:
            if not self.take_up(project, path.stem):
                return False
            self.path = path
            self._absent = {k for k in self._window.workspaces if getattr(project, k, None) is None}
            self._window.opened.emit(path)
            return True

        self.read(path, arrive, self._window.may_discard)
