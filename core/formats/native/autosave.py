"""An autosave: a project as a folder, so that an array which has not changed is written once."""

import json
import shutil
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError
from core.formats.files import replacing
from core.formats.images.reading import refusing
from core.formats.native.project import INDEX, StoredProject, parse_index
from core.formats.native.trees import array_name, read_array, tree_to_text, write_array


class AutosaveFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._numbers = count()
        # By identity. Holding each array keeps its identity from passing to another.
        self._written: dict[int, tuple[np.ndarray, str]] = {}

    def write(self, project: StoredProject) -> None:
        """The earlier autosave stays whole until this one is."""
        try:
            (self.path / "arrays").mkdir(parents=True, exist_ok=True)
            present = {f"arrays/{file.name}" for file in (self.path / "arrays").iterdir()}
            used: dict[int, tuple[np.ndarray, str]] = {}

            def store(array: np.ndarray) -> str:
                if id(array) not in self._written or self._written[id(array)][1] not in present:
                    self._written[id(array)] = array, self._write_array(array)
                    present.add(self._written[id(array)][1])
                used[id(array)] = self._written[id(array)]
                return used[id(array)][1]

            text = tree_to_text(project.to_tree(), store)
            with replacing(self.path / INDEX) as scratch:
                scratch.write_bytes(text)
            self._written = used
            for name in present - {name for _, name in used.values()}:
                (self.path / name).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write {self.path.parent}: {error.strerror}.") from None

    def read(self) -> StoredProject:
        def fetch(name: str) -> np.ndarray:
            with (self.path / name).open("rb") as stream:
                return read_array(stream, (self.path / name).stat().st_size)

        with refusing(Path("the autosave")):
            return parse_index((self.path / INDEX).read_bytes(), fetch)

    def notes(self) -> dict[str, Any]:
        """Those of the project, without reading its arrays. Empty if it is damaged."""
        try:
            return dict(json.loads((self.path / INDEX).read_bytes())["notes"])
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            return {}

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self._written = {}

    def _write_array(self, array: np.ndarray) -> str:
        name = array_name(next(self._numbers))
        with replacing(self.path / name) as scratch, scratch.open("wb") as stream:
            write_array(stream, array)
        return name
