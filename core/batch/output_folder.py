"""A batch's results folder: the name of each case there, and which results can be used again."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from core.errors import DAMAGE, InputError, check_format
from core.formats.files import make_folder, read_json, write_json
from core.formats.ledger import Ledger
from core.formats.native.recipe import LABEL_KINDS, Recipe
from core.sessions.cases import OUTPUT_MARK

REPORT, PLOT, RECIPE = "report.txt", "summary.png", "recipe-used.json"
_STATE = ".contourlab-batch"
_LABELS = [f"labels{ending}" for ending in LABEL_KINDS[1:]]
_FOLDERS = {**dict.fromkeys(_LABELS, "labels"), "overlay.png": "overlays", "rows.json": _STATE}
_RECORD = ".record.json"
_VERSION = 3


class OutputFolder:
    """A case's record is written after its files, so a batch that is killed only does it again."""

    def __init__(self, folder: Path, recipe: Recipe) -> None:
        self.folder = Path(os.path.abspath(folder))  # noqa: PTH100
        outputs = recipe.outputs
        wanted = {"measurements": outputs.table, "summary": outputs.summary}
        self.tables = [stem + (outputs.table or ".csv") for stem, on in wanted.items() if on]
        self.tables += [PLOT] * outputs.summary
        self.renamed: list[str] = []  # what was written beside an edited file, for the user
        self.ledger = Ledger(self.folder)
        self.records = self._read_records()
        parts = {"labels": outputs.labels, "overlays": outputs.overlays, _STATE: True}
        self._parts = [self.folder / name for name, is_on in parts.items() if is_on]
        self._masks = recipe.mask_files
        self._recipe = json.dumps(recipe.to_json(), indent=1).encode()
        self.recipe_digest = hashlib.sha256(self._recipe).hexdigest()

    def begin(self, cases: Mapping[Path, str]) -> dict[Path, str]:
        """Take over the folder. Returns each input's name, which it keeps from run to run."""
        try:
            self._refuse_to_replace(is_new=not (self.folder / _STATE).exists())
            for part in self._parts[::-1]:
                make_folder(part)
                (part / OUTPUT_MARK).touch()
            for scratch in [path for part in self._parts for path in part.rglob(".*.partial.*")]:
                scratch.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write in {self.folder}: {error.strerror}.") from None
        # An earlier table must not pass for that of this run, if this one is stopped.
        for file in self.ledger.files:
            if "/" not in file:
                self.ledger.remove(file)
        self.publish(RECIPE, self._recipe)
        known = {record.get("place"): name for name, record in self.records.items()}
        names = {path: known.get(self._place_of(path), "") for path in cases}
        # Capitals do not tell names apart on every disk.
        taken = {name.casefold() for name in self.records}
        for path in [path for path in cases if not names[path]]:
            names[path] = next(n for n in _numbered(cases[path]) if n.casefold() not in taken)
            taken.add(names[path].casefold())
        return names

    def other_cases(self, names: Collection[str], sources: Collection[Path]) -> list[str]:
        """Earlier cases that keep their rows: all but those that have left a folder being run."""
        folders = {source.resolve() for source in sources}

        def stays(name: str) -> bool:
            place = os.path.normpath(self.folder.resolve() / self.records[name].get("place", ""))
            has_left = not folders.isdisjoint(Path(place).parents)
            return not has_left and self.path_of(name, "rows.json").exists()

        return list(filter(stays, sorted(self.records.keys() - set(names))))

    def path_of(self, name: str, kind: str) -> Path:
        return self.folder / _file_of(name, kind)

    def state_of(self, name: str) -> tuple[str | None, Path | None]:
        """The fingerprint of a case's results if all are there, and its labels if edited."""
        record, labels = self.records.get(name, {}), (_file_of(name, kind) for kind in _LABELS)
        edited = [self.folder / file for file in labels if not self.ledger.is_free(file)]
        is_whole = all(os.path.lexists(self.folder / file) for file in record.get("files", ()))
        newest = max(edited, key=lambda path: path.lstat().st_mtime, default=None)
        return record.get("fingerprint") if is_whole else None, newest

    def store(self, name: str, source: Path, record: Any, files: Mapping[str, bytes]) -> None:
        self.forget(name)
        paths = [self.publish(_file_of(name, kind), files[kind], kind) for kind in files]
        record = {**record, "place": self._place_of(source), "recipe": self.recipe_digest}
        record["files"] = [path.relative_to(self.folder).as_posix() for path in paths]
        stored = {"format": "contourlab-batch", "version": _VERSION, **record}
        write_json(self.folder / _STATE / (name + _RECORD), stored)
        self.records[name] = record

    def forget(self, name: str) -> None:
        """Remove a case's results. Its record stays, so that no other input takes its name."""
        for file in self.records.get(name, {}).get("files", ()):
            self.ledger.remove(file)
        with suppress(OSError):
            self.path_of(name, "rows.json").unlink()

    def publish(self, file: str, content: bytes, ending: str = "") -> Path:
        """Beside any such file that somebody has edited."""
        ending = ending or file.rpartition(".")[2]
        tries = (f"{stem}.{ending}" for stem in _numbered(file.removesuffix(f".{ending}")))
        path = self.ledger.put(next(filter(self.ledger.is_free, tries)), content)
        if path != self.folder / file:
            self.renamed.append(f"{Path(file).name} was edited, so the new one is {path.name}.")
        return path

    def _read_records(self) -> dict[str, dict[str, Any]]:
        """Up to version 2, they and an index held the digests that the ledger holds now."""
        state, records = self.folder / _STATE, {}
        digests: dict[str, str] = {}
        for path in state.rglob(f"[!.]*{_RECORD}"):  # a hidden one was cut off
            name = path.relative_to(state).as_posix().removesuffix(_RECORD)
            with suppress(*DAMAGE):
                version = check_format(record := read_json(path), "batch", _VERSION, name)
                if version == 1:
                    record["files"] = {_file_of(name, k): v for k, v in record["files"].items()}
                digests |= record["files"] if version < 3 else {}
                records[name] = record
        with suppress(*DAMAGE):
            digests |= read_json(state / "index")["published"]
        for file, digest in digests.items():
            self.ledger.recall(file, digest)
        return records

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
                        f"The results could overwrite the seed {mask.name}. "
                        "Move it out of the results folder."
                    )
        if foreign:
            raise InputError(
                f"{self.folder} already holds {foreign[0].name}, which is not from a batch. "
                "Choose another folder for the results."
            )

    def _place_of(self, path: Path) -> str:
        try:
            return os.path.relpath(path.resolve(), self.folder.resolve())
        except ValueError:  # on another drive
            return str(path)


def _file_of(name: str, kind: str) -> str:
    return f"{_FOLDERS[kind]}/{name}.{kind}"


def _numbered(name: str) -> Iterator[str]:
    return (name if number == 1 else f"{name} ({number})" for number in count(1))
