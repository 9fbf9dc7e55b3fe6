"""A batch's output folder: which files are ours, and which results can be used again."""

import base64
import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from core.batching import Reply
from core.cases import OUTPUT_MARK
from core.errors import InputError
from core.formats.files import check_format, read_json, replacing, write_json
from core.formats.folders import make_folder
from core.formats.recipe import LABEL_KINDS, Recipe

REPORT = "report.txt"
_STATE = ".contourlab-batch"
_FOLDERS = {
    **{f"labels{ending}": "labels" for ending in LABEL_KINDS[1:]},
    "overlay.png": "overlays",
    "rows.json": _STATE,
}
_VERSION = 1


class Results:
    """Each case's record is written after its files, and so vouches only for whole ones."""

    def __init__(self, folder: Path, recipe: Recipe) -> None:
        self.folder = folder.absolute()
        outputs = recipe.outputs
        wanted = {"measurements": outputs.table, "summary": outputs.summary}
        endings = outputs.table or ".csv"
        self.tables = [self.folder / (stem + endings) for stem, is_on in wanted.items() if is_on]
        parts = {"labels": outputs.labels, "overlays": outputs.overlays, _STATE: True}
        self._parts = [self.folder / name for name, is_on in parts.items() if is_on]
        self._masks = recipe.mask_files
        self._index_path = self.folder / _STATE / "index"

    def begin(self, cases: Mapping[Path, str]) -> dict[Path, str]:
        """Take over the folder. Returns each input's name, changed if another input has it."""
        index = _read(self._index_path)
        earlier = [self.folder / Path(str(name)).name for name in index.get("tables", [])]
        tables = [*self.tables, self.folder / REPORT]
        try:
            self._refuse_to_replace(tables, earlier)
            for part in self._parts:
                make_folder(part)
                (part / OUTPUT_MARK).touch()
            abandoned = [file for part in self._parts for file in part.rglob(".*.partial.*")]
            # An earlier table must not pass for that of this run, if this one is stopped.
            for file in [*abandoned, *earlier]:
                file.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write in {self.folder}: {error.strerror}.") from None
        owners = dict(index.get("owners", {}))
        names = {path: self._claim(name, path, owners) for path, name in cases.items()}
        _write(self._index_path, owners=owners, tables=[table.name for table in tables])
        return names

    def path_of(self, name: str, kind: str) -> Path:
        return self.folder / _FOLDERS[kind] / f"{name}.{kind}"

    def intact(self, name: str) -> dict[str, Any]:
        """A case's record, or nothing if any of its files is missing or has changed."""
        record = _read(self._record_path(name))
        with suppress(OSError, LookupError, AttributeError):
            files = record["files"].items()
            if all(_digest(self.path_of(name, kind).read_bytes()) == was for kind, was in files):
                return {key: record[key] for key in ("fingerprint", "objects")}
        return {}

    def store(self, name: str, reply: Reply) -> None:
        self.forget(name)
        digests = {}
        for kind, text in reply["files"].items():
            path, content = self.path_of(name, kind), base64.b64decode(text)
            make_folder(path.parent)
            with replacing(path) as scratch:
                scratch.write_bytes(content)
            digests[kind] = _digest(content)
        _write(self._record_path(name), **{**reply, "files": digests})

    def forget(self, name: str) -> None:
        """Remove a case's results, which belong to another recipe or another input."""
        ours = [kind for kind, part in _FOLDERS.items() if _is_ours(self.folder / part)]
        for path in [self._record_path(name), *(self.path_of(name, kind) for kind in ours)]:
            with suppress(OSError):
                path.unlink()

    def write_report(self, lines: Iterable[str]) -> None:
        with replacing(self.folder / REPORT) as scratch:
            scratch.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    def _refuse_to_replace(self, tables: list[Path], earlier: list[Path]) -> None:
        foreign = [table for table in tables if table.exists() and table not in earlier]
        foreign += [p for p in self._parts if p.exists() and not _is_ours(p) and any(p.iterdir())]
        if foreign:
            raise InputError(
                f"{self.folder} already holds {foreign[0].name}, which no batch wrote. "
                "Choose another folder for the results."
            )
        for mask in self._masks:
            if mask.resolve().is_relative_to((self.folder / "labels").resolve()):
                raise InputError(f"The results could replace the seed {mask.name}. Move it away.")

    def _claim(self, name: str, path: Path, owners: dict[str, str]) -> str:
        """Capitals do not tell names apart on every disk."""
        try:
            place = os.path.relpath(path.resolve(), self.folder.resolve())
        except ValueError:  # on another drive
            place = str(path)
        owner = _digest(os.fsencode(place))
        tries = (name if number == 1 else f"{name} ({number})" for number in count(1))
        return next(free for free in tries if owners.setdefault(free.casefold(), owner) == owner)

    def _record_path(self, name: str) -> Path:
        return self.folder / _STATE / f"{name}.record.json"


def _is_ours(folder: Path) -> bool:
    return (folder / OUTPUT_MARK).exists()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read(path: Path) -> dict[str, Any]:
    try:
        content = read_json(path)
        check_format(content, "batch", _VERSION, path.name)
    except InputError:
        return {}
    return content


def _write(path: Path, **content: Any) -> None:
    make_folder(path.parent)
    write_json(path, {"format": "contourlab-batch", "version": _VERSION, **content})
