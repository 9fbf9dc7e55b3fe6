"""Unsaved work is written in the background, and offered back after a crash."""

import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QDateTime, QLockFile, QObject, QTimer

from core.document.label_blocks import blocks_of
from core.errors import InputError
from core.formats.native.autosave import AutosaveFolder
from core.formats.native.project import StoredProject
from core.home import home_folder
from core.sessions.project import Project, RecoveryInfo
from core.sessions.study import Study, open_study
from gui.project.cases import Cases
from gui.project.files import ProjectFiles
from gui.running.jobs import Job
from gui.shell import dialogs
from gui.shell.shell import Shell
from gui.shell.workspace import Workspace

_EVERY_MS = 1500


class Autosave(QObject):
    """Each window has a folder of its own, and holds a lock on it for as long as it lives."""

    def __init__(self, window: Shell, files: ProjectFiles, cases: Cases) -> None:
        super().__init__(window)
        self._window, self._files, self._cases = window, files, cases
        self._root = home_folder() / "autosave"
        self.folder = AutosaveFolder(self._root / secrets.token_hex(8))
        self._lock = _lock_of(self.folder)
        self._job: Job | None = None
        self._is_due = self._has_failed = False
        self._after_writing: list[tuple[AutosaveFolder, QLockFile]] = []
        self._timer = QTimer(self, interval=_EVERY_MS)
        self._timer.timeout.connect(self.write_if_due)
        self._timer.start()
        window.workspace_started.connect(self._follow)
        window.closing.connect(self._close)
        self._follow(window.segment)
        QTimer.singleShot(0, self, self._offer_lost_work)

    def write_if_due(self) -> None:
        window = self._window
        if self._job in window.jobs.running:
            return
        if not any(workspace.unsaved for workspace in window.workspaces.values()):
            if self._job is not None:
                self.folder.remove()
            self._job = None
        elif (blocks := blocks_of(window.segment.session.document)).is_far_behind:
            self._job = window.jobs.start("", lambda _: blocks.catch_up())
        elif self._is_due:
            self._is_due = False
            project = replace(self._files.project(), notes=vars(self._recovery_info()))
            self._job = window.jobs.start(
                "", lambda _: self._write(project), self._done, self._fail
            )

    def _recovery_info(self) -> RecoveryInfo:
        segment, files = self._window.segment, self._files
        case, source = segment.case, segment.session.image.source.path
        target = case.study.project_path(case.name) if case else files.path
        return RecoveryInfo(
            QDateTime.currentDateTime().toString("d MMMM, HH:mm"),
            segment.name,
            str(source) if source else None,
            [str(case.study.path), str(case.study.store)] if case else None,
            str(target.absolute()) if target else None,
            files.stamps.get(target) if target else None,
            [key for key, each in self._window.workspaces.items() if each.unsaved],
        )

    def _write(self, project: StoredProject) -> None:
        try:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write {self._root}: {error.strerror}.") from None
        if not self._lock.isLocked():
            self._lock.tryLock(0)
        self.folder.write(project)

    def _done(self, _: Any) -> None:
        self._has_failed = False
        while self._after_writing:
            _discard(*self._after_writing.pop())

    def _fail(self, error: Exception) -> None:
        self._is_due = True
        if not self._has_failed:
            advice = f"Autosave failed, so save your work yourself. {error}"
            self._window.report(InputError(advice) if isinstance(error, InputError) else error)
        self._has_failed = True

    def _follow(self, workspace: Workspace) -> None:
        workspace.changed.connect(lambda: setattr(self, "_is_due", True))

    def _close(self) -> None:
        self._timer.stop()
        if self._job in self._window.jobs.running:
            self._job.wait()
        _discard(self.folder, self._lock)
        for _, lock in self._after_writing:
            lock.unlock()

    def _offer_lost_work(self) -> None:
        for path in sorted(self._root.glob("*/"), key=lambda path: -path.stat().st_mtime):
            folder = AutosaveFolder(path)
            lock = _lock_of(folder)
            if path == self.folder.path or not lock.tryLock(0):
                continue
            answer = "Discard"
            if notes := folder.notes():
                what = f" on {notes['name']}" if "segment" in notes.get("unsaved", ()) else ""
                question = (
                    f"ContourLab was cut off, with unsaved work{what} from {notes.get('when')}."
                )
                answer = dialogs.ask(self._window, question, ("Recover", "Discard", "Not now"))
            if answer == "Recover":
                self._recover(folder, lock)
                return
            _discard(folder, lock) if answer == "Discard" else lock.unlock()

    def _recover(self, folder: AutosaveFolder, lock: QLockFile) -> None:
        window = self._window

        def read(_: object) -> tuple[Project, RecoveryInfo, Study | None]:
            stored, cases = folder.read(), None
            project, place = Project.from_stored(stored), RecoveryInfo.from_notes(stored.notes)
            if place.source:
                project.document.image = project.image.with_source(path=Path(place.source))
            if place.study:
                with suppress(InputError):
                    cases = open_study(*map(Path, place.study))
            return project, place, cases

        def arrive(found: tuple[Project, RecoveryInfo, Study | None]) -> None:
            project, place, cases = found
            if not window.may_discard() or not self._files.take_up(project, place.name):
                return
            if place.project:
                self._files.stamps[Path(place.project)] = place.stamp and tuple(place.stamp)
                self._files.path = None if place.study else Path(place.project)
            if cases is not None and place.name in cases.names:
                self._cases.adopt(cases, place.name)
            for key in window.workspaces.keys() & place.unsaved:
                window.workspaces[key].touch()
            # The old copy goes only once this window has a copy of its own.
            self._after_writing.append((folder, lock))
            self.write_if_due()

        window.jobs.start("Recovering", read, arrive)


def _lock_of(folder: AutosaveFolder) -> QLockFile:
    lock = QLockFile(f"{folder.path}.lock")
    lock.setStaleLockTime(0)  # only the death of its process frees it
    return lock


def _discard(folder: AutosaveFolder, lock: QLockFile) -> None:
    folder.remove()
    lock.unlock()
