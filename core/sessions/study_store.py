"""The folder in which a study's work is kept: a project and a status for each case."""

import hashlib
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from core.errors import DAMAGE, InputError, check_format
from core.formats.files import make_folder, read_json, write_json
from core.formats.native.project import SUFFIX
from core.home import home_folder

STORE = "contourlab-projects"
TO_DO, TO_REVIEW, STARTED, DONE, SKIPPED = "To do", "To review", "Started", "Done", "Skipped"
_STATUS_SUFFIX, _STATUS_VERSION = ".status.json", 1
_OWNER = "study-folder.json"


def usual_store(folder: Path) -> Path:
    """The one in the folder, unless that could not be made, and the user has chosen another."""
    with suppress(InputError, OSError):
        if not (folder / STORE).is_dir():
            return Path(str(read_json(_pointer(folder))))
    return folder / STORE


def study_around(regions: Path) -> Path:
    """The folder whose study holds a slide's regions: the nearest with work, or the slide's."""
    for folder in regions.parents:
        if os.path.isdir(usual_store(folder)):  # noqa: PTH112 (Path.is_dir can raise)
            return folder
        if folder.name.startswith(".") or folder.is_symlink():  # no study above looks in here
            break
    return regions.parent


def _pointer(folder: Path) -> Path:
    return home_folder() / "stores" / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()


@dataclass(frozen=True)
class StudyStore:
    path: Path  # of the study
    store: Path

    def check_owner(self) -> None:
        """Cases are known by their names alone, so two studies cannot share a store."""
        owner, inode = self.store.parent if self.store.name == STORE else self.path, 0
        with suppress(*DAMAGE):
            name, inode = read_json(self.store / _OWNER)
            owner = Path(name)
        # A folder keeps its inode under a new name. Some disks have none.
        is_same = owner.resolve() == self.path.resolve() or 0 != inode == self.path.stat().st_ino
        if not is_same and any(self.store.glob("*")):
            advice = f" If that study has moved here, delete {_OWNER} there." * (not owner.exists())
            raise InputError(
                f"{self.store} holds the work on {owner}. Choose another folder.{advice}"
            )

    def remember_store(self) -> None:
        """From now on, this user's windows and commands find it without being told."""
        if self.store != usual_store(self.path):
            make_folder(_pointer(self.path).parent)
            write_json(_pointer(self.path), str(self.store))

    def make_room(self, file: Path) -> Path:
        """For a file in the store. A study that has moved gets no twin under its old name."""
        if not self.path.is_dir():
            raise InputError(
                f"The folder {self.path} has moved or gone. Put it back, or use Save project as."
            )
        make_folder(file.parent)
        if self.store != self.path / STORE:
            self.check_owner()
            write_json(self.store / _OWNER, [str(self.path), self.path.stat().st_ino])
        return file

    @property
    def learn_path(self) -> Path:
        """The project for the Learn workspace, which belongs to no one case."""
        return self.store / f"learn{SUFFIX}"

    def project_path(self, name: str) -> Path:
        return self.store / "cases" / (name + SUFFIX)

    def is_saved(self, name: str) -> bool:
        return os.path.lexists(self.project_path(name))

    def saved(self, suffix: str = SUFFIX) -> set[str]:
        """The names of the cases that have such a file."""
        start = len((self.store / "cases").as_posix()) + 1
        files = (self.store / "cases").rglob(f"[!.]*{suffix}")
        return {file.as_posix()[start : -len(suffix)] for file in files}

    def marks(self) -> dict[str, str]:
        return {name: self.mark(name) for name in self.saved(_STATUS_SUFFIX)}

    def mark(self, name: str) -> str:
        """Done or Skipped, or nothing."""
        with suppress(InputError):
            content = read_json(self._status_path(name))
            check_format(content, "status", _STATUS_VERSION, name)
            if content.get("status") in (DONE, SKIPPED):
                return content["status"]
        return ""

    def set_status(self, name: str, status: str) -> None:
        """Each case has a file of its own, so that two windows can share a folder."""
        content = {"format": "contourlab-status", "version": _STATUS_VERSION, "status": status}
        write_json(self.make_room(self._status_path(name)), content)

    def set_aside(self, name: str) -> Path:
        """Move a case's project out of the way, and return where it is now."""
        kept = self.store / "earlier" / f"{name}.{time.strftime('%Y%m%d-%H%M%S')}{SUFFIX}"
        self._move(self.project_path(name), kept)
        self.set_status(name, TO_DO)
        return kept

    def move_work(self, old: str, new: str) -> None:
        self._move(self.project_path(old), self.project_path(new))
        if self._status_path(old).exists():
            self._move(self._status_path(old), self._status_path(new))

    def _status_path(self, name: str) -> Path:
        return self.store / "cases" / (name + _STATUS_SUFFIX)

    def _move(self, old: Path, new: Path) -> None:
        try:
            old.rename(self.make_room(new))
        except OSError as error:
            raise InputError(f"Cannot move {old.name}: {error.strerror}.") from None
