"""A batch's output folder: which files are ours, and which results can be used again."""

import base64
import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from core.batch import Reply
from core.errors import InputError, check_format
from core.formats.files import make_folder, read_json, replacing, write_json
from core.formats.native.recipe import LABEL_KINDS, Recipe
from core.sessions.cases import OUTPUT_MARK

REPORT, PLOT = "report.txt", "summary.png"
_STATE = ".contourlab-batch"
_FOLDERS = {
    **{f"labels{ending}": "labels" for ending in LABEL_KINDS[1:]},
    "overlay.png": "overlays",
    "rows.json": _STATE,
}
_RECORD = ".record.json"
_VERSION = 2


class OutputFolder:
    """A file is replaced or removed only while it has the digest that was noted for it.

    A digest is noted before its file is written, so a batch that is killed leaves no file unowned.
    """

    def __init__(self, folder: Path, recipe: Recipe) -> None:
        self.folder = Path(os.path.abspath(folder))  # noqa: PTH100
        outputs = recipe.outputs
        wanted = {"measurements": outputs.table, "summary": outputs.summary}
        self.tables = [stem + (outputs.table or ".csv") for stem, on in wanted.items() if on]
        self.tables += [PLOT] * outputs.summary
        self.renamed: list[str] = []  # what was written beside an edited file, for the user
        parts = {"labels": outputs.labels, "overlays": outputs.overlays, _STATE: True}
        self._parts = [self.folder / name for name, is_on in parts.items() if is_on]
        self._masks = recipe.mask_files
        self._recipe = _digest(json.dumps(recipe.to_json(), sort_keys=True).encode())
        self._index_path = self.folder / _STATE / "index"
        self._owners: dict[str, str] = {}  # by each name in lower case, a digest of its input
        self._published: dict[str, str] = {}  # the digest of each table and report

    def begin(self, cases: Mapping[Path, str]) -> dict[Path, str]:
        """Take over the folder. Returns each input's name, which it keeps from run to run."""
        index = _read(self._index_path)
        try:
            self._refuse_to_replace(is_new=not index)
            for part in self._parts:
                make_folder(part)
                (part / OUTPUT_MARK).touch()
            for file in [file for part in self._parts for file in part.rglob(".*.partial.*")]:
                file.unlink(missing_ok=True)
            # An earlier table must not pass for that of this run, if this one is stopped.
            self._remove(index.get("published", {}))
        except OSError as error:
            raise InputError(f"Cannot write in {self.folder}: {error.strerror}.") from None
        self._owners = dict(index.get("owners", {}))
        known = {self._owners.get(name.casefold()): name for name in self._recorded_names()}
        names = {path: self._claim(name, path, known) for path, name in cases.items()}
        self._write_index()
        return names

    def other_cases(self, names: Collection[str], sources: Collection[Path]) -> list[str]:
        """Earlier cases that keep their rows: all but those that have left a folder being run."""
        folders = {source.resolve() for source in sources}

        def stays(name: str) -> bool:
            place = Path(
                os.path.normpath(self.folder.resolve() / self.record(name).get("place", ""))
            )
            has_left = not place.exists() and not folders.isdisjoint(place.parents)
            return not has_left and self.path_of(name, "rows.json").exists()

        return self.in_order(filter(stays, set(self._recorded_names()) - set(names)))

    def in_order(self, names: Iterable[str]) -> list[str]:
        """As the inputs first came."""
        ranks = {name: rank for rank, name in enumerate(self._owners)}
        return sorted(names, key=lambda name: ranks.get(name.casefold(), 0))

    def path_of(self, name: str, kind: str) -> Path:
        return self.folder / _FOLDERS[kind] / f"{name}.{kind}"

    def record(self, name: str) -> dict[str, Any]:
        """`files` has the digest of each file, by its path within the folder."""
        record = _read(self.folder / _STATE / (name + _RECORD))
        if record.get("version") == 1:
            files = record["files"].items()
            record["files"] = {f"{_FOLDERS[kind]}/{name}.{kind}": was for kind, was in files}
        return record

    def has_this_recipe(self, name: str) -> bool:
        return self.record(name).get("recipe") == self._recipe

    def state_of(self, name: str) -> dict[str, str | None]:
        """The fingerprint of a case's results if all are there, and its labels if edited."""
        record = self.record(name)
        digests = {self.folder / file: was for file, was in record.get("files", {}).items()}
        labels = [self.path_of(name, kind) for kind in _FOLDERS if kind.startswith("labels")]
        edited = [path for path in labels if _digest_of(path) not in (None, digests.get(path))]
        is_whole = all(path.exists() for path in digests)
        return {
            "earlier": record.get("fingerprint") if is_whole else None,
            "edited": str(max(edited, key=lambda path: path.stat().st_mtime)) if edited else None,
        }

    def store(self, name: str, source: Path, reply: Reply) -> None:
        self.forget(name)
        contents = {}
        for kind, text in reply["files"].items():
            content = base64.b64decode(text)
            contents[self._free_path(self.path_of(name, kind), kind, content)] = content
        files = {self._relative(path): _digest(content) for path, content in contents.items()}
        place = self._relative_source(source).encode(errors="replace").decode()
        known = {"files": files, "place": place, "recipe": self._recipe}
        _write(self.folder / _STATE / (name + _RECORD), **reply | known)
        for path, content in contents.items():
            _write_bytes(path, content)

    def forget(self, name: str) -> None:
        """Remove a case's results, which belong to another recipe or another input."""
        with suppress(OSError):
            self._remove(self.record(name).get("files", {}))
            self.path_of(name, "rows.json").unlink(missing_ok=True)
            (self.folder / _STATE / (name + _RECORD)).unlink()

    def publish(self, name: str, content: bytes) -> Path:
        """Write a table, the plot or the report."""
        path = self._free_path(self.folder / name, Path(name).suffix[1:], content)
        self._published[path.name] = _digest(content)
        self._write_index()
        _write_bytes(path, content)
        return path

    def _free_path(self, wanted: Path, ending: str, content: bytes) -> Path:
        stem = wanted.name.removesuffix(f".{ending}")
        tries = (wanted.with_name(f"{each}.{ending}") for each in _numbered(stem))
        path = next(free for free in tries if _digest_of(free) in (None, _digest(content)))
        if path != wanted:
            self.renamed.append(f"{wanted.name} was edited, so the new one is {path.name}.")
        return path

    def _remove(self, digests: Mapping[str, str]) -> None:
        for file, was in digests.items():
            path = Path(os.path.normpath(self.folder / file))
            if path.is_relative_to(self.folder) and _digest_of(path) == was:
                path.unlink()

    def _refuse_to_replace(self, is_new: bool) -> None:
        foreign = [self.folder / name for name in (*self.tables, REPORT)]
        foreign = [path for path in foreign if is_new and path.exists()]
        for part in self._parts:
            held = {path.name for path in part.iterdir()} if part.exists() else set()
            if part.name != _STATE and held - {OUTPUT_MARK} and (is_new or OUTPUT_MARK not in held):
                foreign.append(part)
            for mask in self._masks:
                if mask.resolve().is_relative_to(part.resolve()):
                    raise InputError(
                        f"The results could replace the seed {mask.name}. Move it away."
                    )
        if foreign:
            raise InputError(
                f"{self.folder} already holds {foreign[0].name}, which no batch wrote. "
                "Choose another folder for the results."
            )

    def _claim(self, name: str, path: Path, known: Mapping[str | None, str]) -> str:
        """Capitals do not tell names apart on every disk."""
        owner = _digest(os.fsencode(self._relative_source(path)))
        tries = _numbered(known.get(owner, name))
        return next(n for n in tries if self._owners.setdefault(n.casefold(), owner) == owner)

    def _relative_source(self, path: Path) -> str:
        try:
            return os.path.relpath(path.resolve(), self.folder.resolve())
        except ValueError:  # on another drive
            return str(path)

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _recorded_names(self) -> list[str]:
        state = self.folder / _STATE
        files = state.rglob(f"*{_RECORD}")
        names = (file.relative_to(state).as_posix().removesuffix(_RECORD) for file in files)
        return [name for name in names if self.record(name)]

    def _write_index(self) -> None:
        _write(self._index_path, owners=self._owners, published=self._published)


def _numbered(name: str) -> Iterator[str]:
    return (name if number == 1 else f"{name} ({number})" for number in count(1))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _digest_of(path: Path) -> str | None:
    """None if there is no such file."""
    try:
        return _digest(path.read_bytes())
    except OSError:
        return "unreadable" if os.path.lexists(path) else None


def _write_bytes(path: Path, content: bytes) -> None:
    make_folder(path.parent)
    with replacing(path) as scratch:
        scratch.write_bytes(content)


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
