"""The parts of a batch. Tasks and their replies are plain JSON, wherever they run."""

from collections.abc import Generator
from typing import Any

Task = dict[str, Any]
Reply = dict[str, Any]  # one that failed holds only "problem"
# Each task's position and reply as it ends, and None in between, so that the caller can stop.
Replies = Generator[tuple[int, Reply] | None, None, None]

TICK_SECONDS = 0.1
WORKER_DIED = {"problem": "Its worker process died, perhaps for lack of memory."}
