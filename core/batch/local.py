"""Tasks in processes on this machine. One that dies costs only the task that it had."""

import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from core.batch import TICK_SECONDS, WORKER_DIED, Replies, Reply, Task

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_MAX_BY_DEFAULT = 8  # each may hold a whole scan


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_BY_DEFAULT)


class LocalWorkers:
    """Unlike multiprocessing's, these never run the caller's script again, and can be stopped."""

    def __init__(self, count: int) -> None:
        self._workers = [_Worker() for _ in range(count)]

    def run(self, tasks: Sequence[Task]) -> Replies:
        ended: queue.SimpleQueue[tuple[_Worker, int, Reply]] = queue.SimpleQueue()
        waiting = enumerate(tasks)
        for worker, (index, task) in zip(self._workers, waiting, strict=False):
            worker.start(index, task, ended)
        for _ in tasks:
            while True:
                try:
                    worker, index, reply = ended.get(timeout=TICK_SECONDS)
                    break
                except queue.Empty:
                    yield None
            if following := next(waiting, None):
                worker.start(*following, ended)
            yield index, reply

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._thread: threading.Thread | None = None

    def start(
        self, index: int, task: Task, ended: "queue.SimpleQueue[tuple[_Worker, int, Reply]]"
    ) -> None:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = _spawn()
        process = self._process
        self._thread = threading.Thread(
            target=lambda: ended.put((self, index, _ask(process, task))), daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            if self._thread is not None:
                self._thread.join()
            with suppress(OSError), process:  # closes its pipes, and waits for it
                pass


def _ask(process: "subprocess.Popen[bytes]", task: Task) -> Reply:
    assert process.stdin and process.stdout
    try:
        process.stdin.write(json.dumps(task).encode() + b"\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline())
    except (OSError, ValueError):
        process.kill()
        process.wait()
        return WORKER_DIED


def _spawn() -> "subprocess.Popen[bytes]":
    places = filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
    own = {**dict.fromkeys(_THREAD_LIMITS, "1"), "PYTHONPATH": os.pathsep.join(places)}
    command = [sys.executable, "-P", "-m", "core.batch.worker"]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env={**os.environ, **own})
