"""The refusal that users see, and the way long jobs report and stop."""

from collections.abc import Callable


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
