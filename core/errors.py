"""The refusal that users see, and the way long jobs report and stop."""

from collections.abc import Callable
from typing import Any


class InputError(ValueError):
    """Input that cannot be used. The message is one line, and names the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to end the job that called it."""


# Called with the fraction done, 0 to 1.
Progress = Callable[[float], None]


def no_progress(fraction: float) -> None:
    """The progress callback for callers who do not watch."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def check_format(content: Any, kind: str, newest: int, name: str) -> int:
    """The version of one of our own files, which begin {"format": "contourlab-KIND", "version"."""
    if not isinstance(content, dict) or content.get("format") != f"contourlab-{kind}":
        raise InputError(f"{name} is not a ContourLab {kind}.")
    version = content.get("version")
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{name} is damaged: it has no valid version.")
    if version > newest:
        raise InputError(f"{name} is from a newer ContourLab (format {version}). Please upgrade.")
    return version
