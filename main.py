"""The command line. Only the window imports Qt."""

import argparse
import gc
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from core.commands import (
    comparing,
    learning,
    measuring,
    outlining,
    overwriting,
    segmenter,
    studies,
    thresholding,
)
from core.errors import InputError, describe_failure

COMMANDS = {
    "segment": (outlining.declare_segment, outlining.segment),
    "complete": (outlining.declare_complete, outlining.complete),
    "interpolate": (outlining.declare_interpolate, outlining.interpolate),
    "find": (outlining.declare_find, outlining.find),
    "track": (outlining.declare_track, outlining.track),
    "teach": (outlining.declare_teach, outlining.teach),
    "threshold": (thresholding.declare_threshold, thresholding.threshold),
    "pieces": (thresholding.declare_pieces, thresholding.pieces),
    "train-segmenter": (segmenter.declare_train_segmenter, segmenter.train_segmenter),
    "get-pretrained": (segmenter.declare_get_pretrained, segmenter.get_pretrained),
    "propose": (segmenter.declare_propose, segmenter.propose),
    "measure": (measuring.declare_measure, measuring.measure),
    "compare": (comparing.declare_compare, comparing.compare),
    "compare-study": (comparing.declare_compare_study, comparing.compare_study),
    "convert": (outlining.declare_convert, outlining.convert),
    "train": (learning.declare_train, learning.train),
    "predict": (learning.declare_predict, learning.predict),
    "study": (studies.declare_study, studies.study),
    "batch": (measuring.declare_batch, measuring.batch),
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console has μ
    # A Windows launcher with no console has none, and a download's progress bar would fail.
    sys.stderr = sys.stderr or io.StringIO()
    try:
        if not words or not (words[0] in COMMANDS or words[0].startswith("-")):
            return _open_window(words)
        arguments = _make_parser(words[0]).parse_args(words)
        with overwriting.guarded(arguments):
            arguments.act(arguments)
    except KeyboardInterrupt:
        problem = "Interrupted."
    except Exception as error:
        problem = str(error) if isinstance(error, InputError) else describe_failure(error)
    else:
        return 0
    print("contourlab:", *problem.split(), file=sys.stderr)
    return 1


def _open_window(words: list[str]) -> int:
    from gui.shell.system import load_qt, obstacle_to_a_window

    if len(words) > 1:
        raise InputError(f"There is no command {words[0]!r}. Use {', '.join(COMMANDS)}.")
    if words and not Path(words[0]).exists():
        raise InputError(f"There is no file or command {words[0]!r}. See `contourlab --help`.")
    if obstacle := obstacle_to_a_window():
        raise InputError(obstacle)
    gc.disable()  # the window collects garbage itself
    load_qt()
    from gui.shell.app import run

    return run(Path(words[0]) if words else None)


def _make_parser(chosen: str) -> Parser:
    """Only the chosen command's flags are declared, since some need slow imports."""
    parser = Parser(
        prog="contourlab",
        usage="contourlab [FILE]\n       contourlab COMMAND ...",
        description="Outline objects with active contours, and step through solvers as they work. "
        "With no command, the window opens, on FILE if one is given.",
    )
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", prog="contourlab", required=True
    )
    for name, (declare, act) in COMMANDS.items():
        command = commands.add_parser(name, help=act.__doc__, description=act.__doc__)
        if name == chosen:
            declare(command)
            overwriting.declare(command)
        command.set_defaults(act=act)
    return parser


if __name__ == "__main__":
    sys.exit(main())
