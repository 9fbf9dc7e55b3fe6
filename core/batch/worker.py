"""A worker: it takes one task on each line of its input, and replies on a line of its output."""

import json
import os
import queue
import signal
import sys
import threading

from core.batch import Reply, Task
from core.errors import InputError, describe_failure


def perform(task: Task) -> Reply:
    """Never raises, so that one bad file cannot stop a batch."""
    from core.batch.case import run_case
    from core.batch.tables import write_tables

    try:
        return write_tables(**task) if "tables" in task else run_case(**task)
    except InputError as refusal:
        return {"problem": str(refusal)}
    except MemoryError:
        return {"problem": "There is not enough memory for it."}
    except Exception as error:
        return {"problem": describe_failure(error)}


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the batch decides what Ctrl+C does
    replies = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)  # what a library prints must not pass for a reply
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    tasks = os.fdopen(os.dup(0), "rb")
    with open(os.devnull) as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), sys.stdin.fileno())  # on Windows, a waiting read blocks imports

    def listen() -> None:
        for line in tasks:
            lines.put(line)
        os._exit(0)  # the batch has ended or was killed, so stop at once, even within a task

    threading.Thread(target=listen, daemon=True).start()
    while True:
        print(json.dumps(perform(json.loads(lines.get()))), file=replies, flush=True)


if __name__ == "__main__":
    serve()
