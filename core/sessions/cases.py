"""A folder of images as a list of cases, each with a project file and a status."""

import hashlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from core.document.document import Document
from core.errors import InputError, Progress, no_progress
from core.formats.files import check_format, read_json, replacing, write_json
from core.formats.folders import make_folder
from core.formats.images.opening import find_images, open_image
from core.formats.inputs import (
    files_of,
    fingerprint,
    holds_pixels_of,
    is_among,
    new_document,
    same_pixels,
    source_stamp,
)
from core.formats.labels import save_labels, suitable_ending
from core.formats.native.project import SUFFIX, open_document, peek_document
from core.imaging.affine import affine_of
from core.progress import share_of

STORE = "contourlab-projects"
OUTPUT_MARK = ".contourlab-output"  # a folder that holds this file holds results, and no case
TO_DO, STARTED, DONE, SKIPPED = "To do", "Started", "Done", "Skipped"
_WHOLE_FOLDER = "(this folder)"
_VERSION = 1
_MAX_COMPARED = 50  # images that are opened to find those of projects with no fingerprint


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

    def changed_image(self, name: str, saved: Document) -> Document | None:
        """The case's image as it is now, if that is not the one which was outlined."""
        path, earlier = self.image_path(name), saved.image
        if source_stamp(path) == saved.source_stamp:
            return None
        try:
            fresh = new_document(open_image(path, series=earlier.series, time=earlier.time))
        except InputError:
            return None  # the saved pixels are the only ones that there are
        is_sized_by_hand = "file_affine" in earlier.grid_notes
        if not same_pixels(fresh.image, earlier) or not (
            is_sized_by_hand or np.allclose(affine_of(fresh.image), affine_of(earlier), 1e-4, 1e-6)
        ):
            return fresh
        saved.source_stamp, saved.inputs = fresh.source_stamp, saved.inputs | fresh.inputs
        return None

    def set_aside(self, name: str) -> Path:
        """Move a case's project out of the way, and return where it is now."""
        kept = self.store / "earlier" / f"{name}.{time.strftime('%Y%m%d-%H%M%S')}{SUFFIX}"
        _move(self.project_path(name), kept)
        self.set_status(name, TO_DO)
        return kept

    def orphans(self) -> list[str]:
        """The names of cases that have saved work, but whose image is not in the folder."""
        root, known = self.store / "cases", set(self.names)
        saved = (path.relative_to(root).as_posix() for path in root.rglob(f"[!.]*{SUFFIX}"))
        return sorted({name.removesuffix(SUFFIX) for name in saved} - known)

    def renamed(self) -> dict[str, str]:
        """The present name of each orphan whose image is here under another."""
        found: dict[str, str] = {}
        orphans = self.orphans()
        if not orphans:
            return found
        free = [name for name in self.names if not self.project_path(name).exists()]
        files = {name: files_of(self.image_path(name))[:1] for name in free}
        budget = _MAX_COMPARED
        for old in orphans:
            stored = peek_document(self.project_path(old))
            candidates = [name for name in free if name not in found.values()]
            if inputs := stored.get("inputs"):
                same = (n for n in candidates if any(is_among(f, inputs) for f in files[n]))
            elif stored and budget > 0:
                image, tried = self.document(old).image, candidates[:budget]
                budget -= len(tried)
                same = (n for n in tried if holds_pixels_of(self.image_path(n), image))
            else:
                continue
            if new := next(same, None):
                found[old] = new
        return found

    def move_work(self, old: str, new: str) -> None:
        _move(self.project_path(old), self.project_path(new))
        if self._status_path(old).exists():
            _move(self._status_path(old), self._status_path(new))

    def documents(
        self, left_out: list[str], progress: Progress = no_progress, skip: str | None = None
    ) -> Iterator[tuple[str, Document]]:
        """The saved work of each case that is not marked as skipped, one at a time.

        `left_out` gains the names of those whose image has changed or gone.
        """
        saved = [name for name in self.names if self.project_path(name).exists()]
        wanted = [name for name in saved if name != skip and self.status(name) != SKIPPED]
        left_out += [name for name in self.orphans() if self.status(name) != SKIPPED]
        for done, name in enumerate(wanted):
            document = self.document(name, share_of(progress, done, len(wanted)))
            if not self.image_path(name).exists() or self.changed_image(name, document):
                left_out.append(name)
            else:
                yield name, document

    def export_labels(
        self, out: Path, left_out: list[str], progress: Progress = no_progress
    ) -> tuple[Path, int]:
        """A label file for each saved case that has objects. Returns where, and how many.

        An earlier export is replaced once this one is complete, unless it has been edited since.
        """
        if out.exists() and any(out.iterdir()) and not (out / OUTPUT_MARK).exists():
            out = out / "labels"
        owner = hashlib.sha256(bytes(self.path.resolve())).hexdigest()[:16]
        earlier, written = _earlier_export(out, owner), {}
        make_folder(out)
        write_json(out / OUTPUT_MARK, {"cases": owner, "files": earlier})
        with TemporaryDirectory(prefix=".", dir=out) as staging:
            for name, document in self.documents(left_out, progress):
                if document.objects:
                    file = f"{name}.labels{suitable_ending(document.image)}"
                    if file not in earlier and (out / file).exists():
                        raise InputError(f"{out / file} is in the way. Choose another folder.")
                    make_folder(Path(staging, file).parent)
                    save_labels(Path(staging, file), document.labels, like=document.image)
                    written[file] = fingerprint(Path(staging, file))
            for file in written:
                make_folder((out / file).parent)
                with replacing(out / file) as scratch:
                    Path(staging, file).replace(scratch)
        for file in earlier.keys() - written.keys():
            (out / file).unlink()
        write_json(out / OUTPUT_MARK, {"cases": owner, "files": written})
        return out, len(written)

    def _status_path(self, name: str) -> Path:
        return self.store / "cases" / f"{name}.status.json"


def left_out_note(names: list[str]) -> str:
    return (
        f"Left out, because the image has changed or gone since it was outlined: {listed(names)}. "
        "Open the folder or the case again, to choose what happens to that work."
    )


def listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if names[5:] else "")


def _earlier_export(out: Path, owner: str) -> dict[str, str]:
    """The fingerprints of the files that the last export of these cases left in a folder."""
    if not out.exists() or not any(out.glob("[!.]*")):
        return {}
    try:
        mark = read_json(out / OUTPUT_MARK)
    except InputError:
        mark = None
    match mark:
        case {"cases": cases, "files": dict(files)} if cases == owner:
            present = {path.relative_to(out).as_posix() for path in out.rglob("*")}
            files = {file: str(known) for file, known in files.items() if file in present}
        case _:
            raise InputError(f"{out} holds other results. Choose an empty folder for the labels.")
    if edited := [file for file, known in files.items() if not is_among(out / file, [known])]:
        raise InputError(
            f"Edited since the last export, and so not replaced: {listed(edited)}. "
            "Choose another folder."
        )
    return files


def _move(old: Path, new: Path) -> None:
    make_folder(new.parent)
    try:
        old.rename(new)
    except OSError as error:
        raise InputError(f"Cannot move {old.name}: {error.strerror}.") from None
