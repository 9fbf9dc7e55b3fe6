"""The project file: a zip of project.json and the arrays that it names."""

import glob
import json
import time
import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from core.document.document import Document
from core.document.stored import document_from_tree
from core.errors import InputError, Progress, check_format, no_progress
from core.formats.files import MAX_JSON_BYTES, replacing
from core.formats.images.reading import refusing
from core.formats.native.appending import append, is_worth_appending, last_complete
from core.formats.native.trees import (
    array_name,
    read_array,
    tree_from_text,
    tree_to_text,
    write_array,
)

VERSION = 3
SUFFIX = ".contourlab"
INDEX = "project.json"
MAX_BYTES = 32 * 2**30
# A file may unpack to this much, and to 20 times its own size besides. Ours always do.
_MAX_SQUEEZED = 2**30
_SAMPLE_VALUES = 16_384
_ABANDONED_SECONDS = 60

Stamp = tuple[int, ...] | None
# For each state of a file, the arrays in memory that it holds, by name and identity.
_KNOWN: dict[Stamp, WeakValueDictionary[tuple[str, int], np.ndarray]] = {}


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
    """Save all of it or nothing. `may_replace` is asked last, about a file that is there.

    Arrays that the file was last read or written with stay where they are, if they are most of it.
    """
    path, stamp = Path(path), stamp_of(Path(path))
    known = _KNOWN.get(stamp) or WeakValueDictionary()
    earlier = {id(array): name for (name, _), array in known.items()}
    # No name is used twice in one file, whether its array is still in memory or not.
    numbers = count(time.time_ns() if earlier else 0)
    arrays: dict[str, np.ndarray] = {}

    def store(array: np.ndarray) -> str:
        name = earlier.get(id(array)) or array_name(next(numbers))
        arrays[name] = array
        return name

    def check_unchanged() -> None:
        if (present := stamp_of(path)) is not None and not may_replace(present):
            raise ChangedElsewhere(f"{path.name} has been changed by another window or program.")

    text = tree_to_text(project.to_tree(), store)
    if len(text) + sum(array.nbytes + 1024 for array in arrays.values()) > MAX_BYTES:
        raise InputError(f"A project holds at most {MAX_BYTES // 2**30} GB.")
    _remove_abandoned(path.resolve())
    kept = arrays.keys() & set(earlier.values())
    with refusing(path, "Cannot write {name}:"):
        is_appended = kept and is_worth_appending(path, kept) and stamp_of(path) == stamp
    if is_appended:
        check_unchanged()
        with refusing(path, "Cannot write {name}:"):
            append(path, kept, lambda archive: _write_members(archive, text, arrays, kept))
    else:
        with replacing(path) as scratch:
            with ZipFile(scratch, "w", compresslevel=1) as archive:
                _write_members(archive, text, arrays)
            check_unchanged()
    _KNOWN.pop(stamp, None)
    _remember(stamp := stamp_of(path), arrays)
    return stamp


def read_project(path: str | PathLike[str], progress: Progress = no_progress) -> StoredProject:
    path, stamp, arrays = Path(path), stamp_of(Path(path)), {}
    with refusing(path), path.open("rb") as file:
        if file.read(2) != b"PK":
            raise InputError("it is not a ContourLab project." if file.tell() else "it is empty.")
        with last_complete(file) as archive:
            total, done = _unpacked_size(archive, path.stat().st_size), 0

            def fetch(name: str) -> np.ndarray:
                nonlocal done
                progress(done / total)
                size = archive.getinfo(name).file_size
                done += size
                with archive.open(name) as stream:
                    arrays[name] = read_array(stream, size)
                return arrays[name]

            with archive.open(INDEX) as stream:
                project = parse_index(stream.read(MAX_JSON_BYTES), fetch)
    _remember(stamp, arrays)
    return project


def _remember(stamp: Stamp, arrays: dict[str, np.ndarray]) -> None:
    for unused in [each for each, known in list(_KNOWN.items()) if not known]:
        _KNOWN.pop(unused, None)
    known = _KNOWN.setdefault(stamp, WeakValueDictionary())
    known.update({(name, id(array)): array for name, array in arrays.items()})


def parse_index(text: bytes, fetch: Callable[[str], np.ndarray]) -> StoredProject:
    """The project that an index describes. No array is fetched for an unknown version."""
    check_format(json.loads(text), "project", VERSION, "it")
    match tree_from_text(text, fetch):
        case {"workspaces": dict(workspaces), "front": str(front), "notes": dict(notes)} if (
            workspaces and all(isinstance(snapshot, dict) for snapshot in workspaces.values())
        ):
            return StoredProject(workspaces, front, notes)
    raise InputError("it is damaged: its list of workspaces is incomplete.")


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


def _write_members(
    archive: ZipFile, text: bytes, arrays: dict[str, np.ndarray], kept: Collection[str] = ()
) -> None:
    archive.writestr(INDEX, text, ZIP_DEFLATED)
    room = _MAX_SQUEEZED - sum(m.file_size for m in archive.infolist() if m.compress_type)
    for name, array in arrays.items():
        if name not in kept:
            is_squeezed = array.nbytes < room and _squeezes_well(array)
            room -= array.nbytes if is_squeezed else 0
            archive.compression = ZIP_DEFLATED if is_squeezed else ZIP_STORED
            with archive.open(name, "w", force_zip64=array.nbytes > 2**30) as stream:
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
