"""A folder of images as a list of cases, each with a project file and a status."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from core.document.document import Document
from core.errors import InputError, Progress, no_progress
from core.formats.files import check_format, read_json, write_json
from core.formats.folders import make_folder
from core.formats.images import find_images
from core.formats.labels import save_labels, suitable_ending
from core.formats.project import SUFFIX, open_document
from core.progress import share_of

STORE = "contourlab-projects"
OUTPUT_MARK = ".contourlab-output"  # a folder that holds this file holds results, and no case
TO_DO, STARTED, DONE, SKIPPED = "To do", "Started", "Done", "Skipped"
_WHOLE_FOLDER = "(this folder)"
_VERSION = 1


def without_outputs(paths: list[Path]) -> list[Path]:
    @cache
    def is_output(folder: Path) -> bool:
        try:
            is_marked = (folder / OUTPUT_MARK).exists()
        except OSError:
            is_marked = False
        return is_marked or (folder != folder.parent and is_output(folder.parent))

    return [path for path in paths if not is_output(path.resolve().parent)]


def find_cases(folder: Path) -> list[Path]:
    """The images in a folder and below it, in a person's order: 2 comes before 10."""

    def order(path: Path) -> list[list[str | int]]:
        pieces = [re.split(r"([0-9]+)", part.casefold()) for part in path.parts]
        return [[int(piece) if n % 2 else piece for n, piece in enumerate(p)] for p in pieces]

    return sorted(without_outputs(find_images(folder)), key=order)


@dataclass(frozen=True)
class CaseFolder:
    path: Path
    names: tuple[str, ...]  # each case's path within the folder
    store: Path  # where the projects are kept

    @staticmethod
    def scan(path: Path, store: Path | None = None) -> "CaseFolder":
        path = path.absolute()
        names = [case.relative_to(path).as_posix() for case in find_cases(path)]
        named = tuple(_WHOLE_FOLDER if name == "." else name for name in names)
        return CaseFolder(path, named, store or path / STORE)

    @property
    def learn_path(self) -> Path:
        """The project for the Learn workspace, which belongs to no one case."""
        return self.store / f"learn{SUFFIX}"

    def image_path(self, name: str) -> Path:
        return self.path if name == _WHOLE_FOLDER else self.path / name

    def project_path(self, name: str) -> Path:
        return self.store / "cases" / (name + SUFFIX)

    def status(self, name: str) -> str:
        try:
            content = read_json(self._status_path(name))
            check_format(content, "status", _VERSION, name)
        except InputError:
            content = {}
        if content.get("status") in (DONE, SKIPPED):
            return content["status"]
        return STARTED if self.project_path(name).exists() else TO_DO

    def set_status(self, name: str, status: str) -> None:
        """Each case has a file of its own, so that two windows can share a folder."""
        make_folder(self._status_path(name).parent)
        content = {"format": "contourlab-status", "version": _VERSION, "status": status}
        write_json(self._status_path(name), content)

    def document(self, name: str, progress: Progress = no_progress) -> Document:
        document = open_document(self.project_path(name), progress)
        document.image = replace(document.image, source=self.image_path(name))
        return document

    def documents(
        self, progress: Progress = no_progress, skip: str | None = None
    ) -> Iterator[tuple[str, Document]]:
        """The saved work of each case that has some and is not marked as skipped, one at a time."""
        saved = [name for name in self.names if self.project_path(name).exists()]
        wanted = [name for name in saved if name != skip and self.status(name) != SKIPPED]
        for done, name in enumerate(wanted):
            yield name, self.document(name, share_of(progress, done, len(wanted)))

    def export_labels(self, out: Path, progress: Progress = no_progress) -> int:
        """A label file for each saved case that has objects. Returns how many."""
        if out.exists() and any(out.iterdir()) and not (out / OUTPUT_MARK).exists():
            out = out / "labels"
            if out.exists() and not (out / OUTPUT_MARK).exists():
                raise InputError(f"{out} is in use. Choose an empty folder for the labels.")
        count = 0
        for name, document in self.documents(progress):
            if document.objects:
                path = out / f"{name}.labels{suitable_ending(document.image)}"
                make_folder(path.parent)
                write_json(out / OUTPUT_MARK, {})
                save_labels(path, document.labels, like=document.image)
                count += 1
        return count

    def _status_path(self, name: str) -> Path:
        return self.store / "cases" / f"{name}.status.json"
