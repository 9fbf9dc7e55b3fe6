"""How work ends early: a refusal, a cancellation through its progress callback, or a failure."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from core.home import home_folder

_MAX_LOG_BYTES = 2**20


class InputError(ValueError):
    """Input that cannot be used. The message is one line, and names the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to end the job that called it."""


# What reading a stored value of the wrong type or shape may raise. InputError is among them.
DAMAGE = (LookupError, TypeError, ValueError, AttributeError, OverflowError)

# Called with the fraction done, 0 to 1.
Progress = Callable[[float], None]


def no_progress(fraction: float) -> None:
    """The progress callback for callers who do not watch."""


def share_of(progress: Progress, done: float, count: float, size: float = 1) -> Progress:
    """The progress callback for the next `size` parts, when `done` of `count` are finished."""
    return lambda fraction: progress((done + size * fraction) / count)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if names[5:] else "")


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


def describe_failure(error: BaseException) -> str:
    """Log an error, and return what to tell the user.

    The log has its type and the lines of code, but not its text, which may quote a patient's data.
    """
    if isinstance(error, MemoryError):
        return "There is not enough memory for that."
    log = home_folder() / "errors.log"
    lines = [f"{datetime.now():%Y-%m-%d %H:%M:%S} {type(error).__qualname__}"]
    for frame in traceback.extract_tb(error.__traceback__):
        place = "/".join(Path(frame.filename).parts[-2:])
        lines.append(f"  {place}:{frame.lineno} in {frame.name}")
    with suppress(OSError):
        log.parent.mkdir(parents=True, exist_ok=True)
        is_full = log.exists() and log.stat().st_size > _MAX_LOG_BYTES
        with log.open("w" if is_full else "a", encoding="utf-8") as file:
            file.write("\n".join(lines) + "\n")
    return (
        f"Something went wrong inside ContourLab ({type(error).__name__}: {str(error)[:200]}). "
        f"Details are in {log}."
    )
