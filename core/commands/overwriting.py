"""No command replaces one of its inputs, or a result that someone has edited since.

The digest of each result is noted in the home folder, under a digest of its path.
"""

import hashlib
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from core.commands.flags import check_output
from core.errors import InputError
from core.home import home_folder

_OUTPUT_FLAGS = ("out", "history")


def declare(parser: ArgumentParser) -> None:
    """After a command's own flags. One that writes a folder looks after it itself."""
    if any(a.dest in _OUTPUT_FLAGS and a.metavar != "FOLDER" for a in parser._actions):
        tip = "replace a result even if it has been edited since"
        parser.add_argument("--overwrite", action="store_true", help=tip)


@contextmanager
def guarded(given: Namespace) -> Iterator[None]:
    """Every path among the arguments that is not an output is an input."""
    values = dict(vars(given)) if "overwrite" in given else {}
    outputs = [path for flag in _OUTPUT_FLAGS if (path := values.pop(flag, None))]
    listed = [each for v in values.values() for each in (v if isinstance(v, list) else [v])]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--out and --history name the same file.")
    for path in outputs:
        digest = _digest_of(path)
        with suppress(OSError, KeyError):
            if path.samefile(values["image"]):
                raise InputError(f"{path.name} is the source image. Choose another name.")
        check_output(path, *(each for each in listed if isinstance(each, Path)))
        with suppress(OSError):
            if digest and not given.overwrite and _note_of(path).read_bytes() != digest:
                raise InputError(
                    f"{path.name} has been edited since ContourLab wrote it. "
                    "Choose another name, or add --overwrite."
                )
    yield
    for path in outputs:
        with suppress(OSError):
            _note_of(path).parent.mkdir(parents=True, exist_ok=True)
            _note_of(path).write_bytes(_digest_of(path))


def _note_of(path: Path) -> Path:
    return home_folder() / "written" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()


def _digest_of(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
    return b""
