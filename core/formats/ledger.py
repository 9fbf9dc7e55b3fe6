"""The results that ContourLab has written. It replaces those alone, and only if unedited."""

import hashlib
import json
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from core.errors import DAMAGE
from core.formats.files import make_folder, replacing
from core.formats.images.reading import refusing
from core.formats.inputs import fingerprint, is_among

LEDGER = ".contourlab-written"


class Ledger:
    """A line for each file and its fingerprint, added before the file takes its place.

    So work that is cut off at any moment leaves no result that the ledger does not know.
    """

    def __init__(self, folder: Path, kept_in: Path | None = None) -> None:
        self.folder, self._path = folder, kept_in or folder / LEDGER
        self._known: dict[str, set[str]] = defaultdict(set)
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(*DAMAGE):  # a full disk cuts a line short
                    file, known = json.loads(line)
                    self.recall(file, known)

    @property
    def files(self) -> list[str]:
        """Those that are still there, by their paths within the folder."""
        return [file for file in self._known if os.path.lexists(self.folder / file)]

    def recall(self, file: str, known: str) -> None:
        """Take over an entry. Those of earlier releases may hold a SHA-256 digest."""
        if Path(os.path.normpath(self.folder / file)).is_relative_to(os.path.normpath(self.folder)):
            self._known[file].add(str(known))

    def owns(self, file: str) -> bool:
        """Whether a file is there, as ContourLab left it."""
        path, known = self.folder / file, self._known.get(file, set())
        if is_among(path, known):
            return True
        with suppress(OSError):
            if any(":" not in each for each in known):
                return hashlib.sha256(path.read_bytes()).hexdigest() in known
        return False

    def is_free(self, file: str) -> bool:
        return not os.path.lexists(self.folder / file) or self.owns(file)

    def note(self, file: str, content: Path) -> None:
        if (known := fingerprint(content)) not in self._known[file]:
            make_folder(self._path.parent)
            with refusing(Path(file), "Cannot write {name}:"), self._path.open("a") as lines:
                lines.write("\n" + json.dumps([file, known]))
            self._known[file].add(known)

    def put(self, file: str, content: bytes | Path) -> Path:
        """A path is a file on the same disk, which is moved."""
        make_folder((path := self.folder / file).parent)
        with replacing(path) as scratch:
            scratch.write_bytes(content) if isinstance(content, bytes) else content.replace(scratch)
            self.note(file, scratch)
        return path

    def remove(self, file: str) -> None:
        if self.owns(file):
            with refusing(Path(file), "Cannot remove {name}:"):
                (self.folder / file).unlink()
