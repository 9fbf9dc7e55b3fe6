"""Saving and opening the project file."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.document.stored import document_from_tree
from core.errors import InputError, Progress
from core.formats.project import (
    SUFFIX,
    ChangedElsewhere,
    Project,
    Stamp,
    open_project,
    save_project,
    stamp_of,
)
from gui import dialogs
from gui.workspace import Workspace

if TYPE_CHECKING:
    from gui.window import Window

_KINDS = {"ContourLab projects": [SUFFIX]}


def prepared(project: Project) -> Project:
    """With the slow part of restoring done, which any thread may do."""
    workspaces = {key: dict(snapshot) for key, snapshot in project.workspaces.items()}
    if "document" in workspaces.get("segment", {}):
        workspaces["segment"]["document"] = document_from_tree(workspaces["segment"]["document"])
    if "learn" in workspaces:
        from core.learning.question import Question

        workspaces["learn"]["question"] = Question.from_tree(workspaces["learn"].get("question"))
    return Project(workspaces, project.front, project.notes)


class ProjectFiles:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self.path: Path | None = None
        self.stamps: dict[Path, Stamp] = {}  # of each file, when this window last read or wrote it
        self._edits: dict[str, int] = {}
        # Saves the open case instead, and says whether it did. None if there is no case.
        self.save_case: Callable[[], bool | None] = lambda: None
        add = partial(window.add_action, "File")
        add("Open project…", self._ask_open, shortcut="Ctrl+Shift+O", section=11)
        add("Save project", self.save, shortcut="Ctrl+S", section=30, icon="content-save-outline")
        add("Save project as…", self.save_as, shortcut="Ctrl+Shift+S", section=30)
        window.save_work = self.save
        window.openers.append(self._open_if_project)
        window.workspace_built.connect(self._follow)
        self._follow(window.segment)

    def project(self, workspaces: Sequence[Workspace] = ()) -> Project:
        window = self._window
        snapshots = {w.key: w.snapshot() for w in workspaces or window.workspaces.values()}
        return Project(snapshots, window.front.key)

    def save(self) -> bool:
        if (saved := self.save_case()) is not None:
            return saved
        return self.save_as() if self.path is None else self._save_all(self.path)

    def save_as(self) -> bool:
        name = Path(self._window.front.name).name.partition(".")[0] or "project"
        path = dialogs.ask_save_path(self._window, "Save the project", _KINDS, name)
        if path is None:
            return False
        if path.suffix.lower() == SUFFIX:
            self.stamps[path] = stamp_of(path)  # the dialog has asked about replacing it
        else:
            path = path.with_name(path.name + SUFFIX)
        return self._save_all(path)

    def write(self, path: Path, workspaces: Sequence[Workspace]) -> bool:
        """The window goes on painting meanwhile. False, with the cause shown, if it failed."""
        window, project, edits = self._window, self.project(workspaces), dict(self._edits)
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

    def read(self, path: Path, then: Callable[[Project], Any]) -> None:
        def work(progress: Progress) -> tuple[Stamp, Project]:
            return stamp_of(path), prepared(open_project(path, progress))

        def arrive(found: tuple[Stamp, Project]) -> None:
            if then(found[1]) is not False:
                self.stamps[path] = found[0]

        self._window.jobs.start(f"Opening {path.name}", work, arrive)

    def take_up(self, project: Project, name: str) -> bool:
        """Put a project in the window, without asking about the work that is there."""
        window = self._window
        keys = [key for key in ("learn", "segment") if key in project.workspaces]
        try:
            if not keys:
                raise InputError(f"{name} holds nothing that this ContourLab knows.")
            for key in keys:
                window.workspace(key).restore(project.workspaces[key])
        except InputError as refusal:
            window.report(refusal)
            return False
        if "segment" in keys:
            window.segment.name = name
        window.show_workspace(project.front if project.front in keys else keys[-1])
        return True

    def _save_all(self, path: Path) -> bool:
        earlier = self.path
        if not self.write(path, list(self._window.workspaces.values())):
            return False
        if self.path != earlier:  # it was saved under another name after all
            return True
        self.path = path
        self._window.front.set_hint(f"Saved {path.name}.")
        self._window.saved.emit(path)
        return True

    def _follow(self, workspace: Workspace) -> None:
        def count() -> None:
            self._edits[workspace.key] = self._edits.get(workspace.key, 0) + 1

        workspace.changed.connect(count)
        # Ctrl+S after opening another image must not write over the last one's project.
        workspace.replaced.connect(lambda: setattr(self, "path", None))

    def _ask_open(self) -> None:
        if path := dialogs.ask_open_path(self._window, "Open a project", _KINDS):
            self._open(path)

    def _open_if_project(self, path: Path) -> bool:
        is_project = path.suffix.lower() == SUFFIX
        if is_project:
            self._open(path)
        return is_project

    def _open(self, path: Path) -> None:
        def arrive(project: Project) -> bool:
            window = self._window
            if not window.may_discard() or not self.take_up(project, path.stem):
                return False
            self.path = path
            window.opened.emit(path)
            return True

        self.read(path, arrive)
