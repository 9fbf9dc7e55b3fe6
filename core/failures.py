"""What happens to an exception that nobody expected."""

import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from core.home import home_folder

_MAX_LOG_BYTES = 2**20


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
