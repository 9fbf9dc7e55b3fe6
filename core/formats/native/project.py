"""The project file: a zip of project.json and the arrays that it names."""

import glob
import json
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from core.document.document import Document
from core.document.stored import document_from_tree
from core.errors import InputError, Progress, check_format, no_progress
from core.formats.files import MAX_JSON_BYTES, replacing
from core.formats.images.reading import refusing
from core.formats.native.trees import (
    array_name,
    read_array,
    tree_from_text,
    tree_to_text,
    write_array,
)

VERSION = 2
SUFFIX = ".contourlab"
INDEX = "project.json"
MAX_BYTES = 32 * 2**30
# A file may unpack to this much, and to 20 times its own size besides. Ours always do.
_MAX_SQUEEZED = 2**30
_SAMPLE_VALUES = 16_384
_ABANDONED_SECONDS = 60

Stamp = tuple[int, ...] | None


@dataclass(frozen=True, eq=False)
class StoredProject:
    workspaces: dict[str, dict[str, Any]]  # the snapshot of each
    front: str = "segment"
    notes: dict[str, Any] = field(default_factory=dict)  # what only an autosave needs

    def to_tree(self) -> dict[str, Any]:
        return {"format": "contourlab-project", "version": VERSION, **vars(self)}


class ChangedElsewhere(InputError):
    """The file is no longer the one that was opened."""


def stamp_of(path: Path) -> Stamp:
    """What tells one saved state of a file from the next. None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def save_project(
    path: str | PathLike[str],
    project: StoredProject,
    may_replace: Callable[[Stamp], bool] = lambda stamp: True,
) -> Stamp:
    """Write the whole file or nothing. `may_replace` is asked last, about a file that is there."""
    path = Path(path)
    arrays: list[np.ndarray] = []

    def store(array: np.ndarray) -> str:
        arrays.append(array)
        return array_name(len(arrays) - 1)

    text = tree_to_text(project.to_tree(), store)
    if len(text) + sum(array.nbytes + 1024 for array in arrays) > MAX_BYTES:
        raise InputError(f"A project holds at most {MAX_BYTES // 2**30} GB.")
    _remove_abandoned(path.resolve())
    with replacing(path) as scratch:
        _write_zip(scratch, text, arrays)
        if (present := stamp_of(path)) is not None and not may_replace(present):
            raise ChangedElsewhere(f"{path.name} has been changed by another window or program.")
    return stamp_of(path)


def read_project(path: str | PathLike[str], progress: Progress = no_progress) -> StoredProject:
    path = Path(path)
    with refusing(path), path.open("rb") as file:
        if file.read(2) != b"PK":
            raise InputError("it is not a ContourLab project." if file.tell() else "it is empty.")
        with ZipFile(file) as archive:
            total, done = _unpacked_size(archive, path.stat().st_size), 0

            def fetch(name: str) -> np.ndarray:
                nonlocal done
                progress(done / total)
                size = archive.getinfo(name).file_size
                done += size
                with archive.open(name) as stream:
                    return read_array(stream, size)

            with archive.open(INDEX) as stream:
                return parse_index(stream.read(MAX_JSON_BYTES), fetch)


def parse_index(text: bytes, fetch: Callable[[str], np.ndarray]) -> StoredProject:
    """The project that an index describes. No array is fetched for an unknown version."""
    check_format(json.loads(text), "project", VERSION, "it")
    match tree_from_text(text, fetch):
        case {"workspaces": dict(workspaces), "front": str(front), "notes": dict(notes)} if (
            workspaces and all(isinstance(snapshot, dict) for snapshot in workspaces.values())
        ):
            return StoredProject(workspaces, front, notes)
    raise InputError("it is damaged: its list of workspaces is not whole.")


def open_document(path: str | PathLike[str], progress: Progress = no_progress) -> Document:
    """The image, labels and objects in a project."""
    project = read_project(path, progress)
    with refusing(Path(path)):
        if "document" not in project.workspaces.get("segment", {}):
            raise InputError("it holds no image.")
        return document_from_tree(project.workspaces["segment"]["document"])


def peek_document(path: Path) -> dict[str, Any]:
    """The stored document without its arrays. Empty if it cannot be read."""
    try:
        with refusing(path), ZipFile(path) as archive, archive.open(INDEX) as stream:
            index = json.loads(stream.read(MAX_JSON_BYTES))
            return dict(index["workspaces"]["segment"]["document"])
    except InputError:
        return {}


def _write_zip(path: Path, text: bytes, arrays: list[np.ndarray]) -> None:
    room = _MAX_SQUEEZED - len(text)
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(INDEX, text)
        for number, array in enumerate(arrays):
            is_squeezed = array.nbytes < room and _squeezes_well(array)
            room -= array.nbytes if is_squeezed else 0
            archive.compression = ZIP_DEFLATED if is_squeezed else ZIP_STORED
            with archive.open(array_name(number), "w", force_zip64=array.nbytes > 2**30) as stream:
                write_array(stream, array)


def _squeezes_well(array: np.ndarray) -> bool:
    """Labels do. Noisy pixels would take ten times as long to save, for a third of their size."""
    starts = range(0, array.size, max(array.size // 8, _SAMPLE_VALUES))
    sample = b"".join(array.flat[at : at + _SAMPLE_VALUES // 8].tobytes() for at in starts)
    return len(zlib.compress(sample, 1)) < len(sample) / 4


def _unpacked_size(archive: ZipFile, packed: int) -> int:
    if INDEX not in archive.namelist():
        raise InputError("it is not a ContourLab project.")
    members = archive.infolist()
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise InputError("it is packed with a method other than deflate.")
    total = sum(member.file_size for member in members)
    for size, max_bytes in (
        (total, min(MAX_BYTES, _MAX_SQUEEZED + 20 * packed)),
        (archive.getinfo(INDEX).file_size, MAX_JSON_BYTES),
    ):
        if size > max_bytes:
            limit = f"the limit of {max_bytes // 2**20:,} MB for such a file"
            raise InputError(f"it would unpack to {size // 2**20:,} MB, which is over {limit}.")
    return total


def _remove_abandoned(path: Path) -> None:
    """A kill during a save leaves a hidden scratch file, which may be large."""
    with suppress(OSError):
        for scratch in path.parent.glob(f".*.partial.{glob.escape(path.name[-100:])}"):
            if time.time() - scratch.stat().st_mtime > _ABANDONED_SECONDS:
                scratch.unlink()
