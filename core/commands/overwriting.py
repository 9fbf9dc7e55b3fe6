"""No command replaces one of its inputs, or a result that someone has edited since."""

import hashlib
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from core.commands.flags import check_output
from core.errors import InputError
from core.home import home_folder

_OUTPUT_FLAGS = ("out", "history", "measure")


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
    ledgers = {}
    for path in outputs:
        from core.formats.ledger import Ledger  # it needs numpy, which is slow to import

        with suppress(OSError, KeyError):
            if path.samefile(values["image"]):
                raise InputError(f"{path.name} is the source image. Choose another name.")
        check_output(path, *(each for each in listed if isinstance(each, Path)))
        # It is kept in the user's own folder, so that a result has no hidden file beside it.
        note = home_folder() / "written" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
        ledger = ledgers[path] = Ledger(path.absolute().parent, note.with_suffix(".jsonl"))
        with suppress(OSError):
            ledger.recall(path.name, note.read_bytes().hex())  # as earlier releases noted it
        if ledger.files and not (given.overwrite or ledger.owns(path.name)):
            raise InputError(
                f"{path.name} has been edited since ContourLab wrote it. "
                "Choose another name, or add --overwrite."
            )
    yield
    for path, ledger in ledgers.items():
        with suppress(OSError, InputError):
            ledger.note(path.name, path)
