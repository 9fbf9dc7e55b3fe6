"""Work in other processes, on this machine or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, TypeVar

from core.errors import InputError, describe_failure

Result = TypeVar("Result")

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 120
_TICK_SECONDS = 0.1
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_MAX_BY_DEFAULT = 8  # each may hold a whole scan
_DIED = "Its worker process died, perhaps for lack of memory."


class LocalWorkers:
    """Unlike multiprocessing's, loky's never run the caller's script again, and can be stopped.

    Each has a pool to itself, because a worker that dies takes all the tasks of its pool along.
    """

    def __init__(self, count: int | None) -> None:
        from loky import cpu_count

        self._count = count or min(cpu_count(), _MAX_BY_DEFAULT)
        self._pools: dict[int, Any] = {}

    def run(
        self, tasks: Iterable[Callable[[], Result]], tick: Callable[[], None]
    ) -> Iterator[tuple[int, Result | InputError]]:
        """Each task's position and result as it ends. To stop, raise from `tick`."""
        waiting, running = enumerate(tasks), dict[Future[Any], tuple[int, int]]()

        def feed(worker: int) -> None:
            if following := next(waiting, None):
                running[self._pool(worker).submit(attempt, following[1])] = worker, following[0]

        for worker in range(self._count):
            feed(worker)
        while running:
            for future in wait(running, _TICK_SECONDS, FIRST_COMPLETED).done:
                worker, index = running.pop(future)
                if has_died := isinstance(future.exception(), BrokenExecutor):
                    self._pools.pop(worker).shutdown()
                feed(worker)
                yield index, InputError(_DIED) if has_died else future.result()
            tick()

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(kill_workers=True)

    def _pool(self, worker: int) -> Any:
        from loky import ProcessPoolExecutor

        if worker not in self._pools:
            start = {"initializer": _serve, "initargs": (os.getpid(),), "env": _ONE_THREAD}
            self._pools[worker] = ProcessPoolExecutor(1, timeout=WORKERLESS_SECONDS, **start)
        return self._pools[worker]


class Cluster:
    """Its workers have ContourLab, and see the inputs at the same paths."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("A scheduler needs Dask: pip install 'contourlab[cluster]'.") from None
        self._address = address
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None

    def run(
        self, tasks: Iterable[Callable[[], Result]], tick: Callable[[], None]
    ) -> Iterator[tuple[int, Result | InputError]]:
        from distributed import KilledWorker

        executor, had_workers = self._client.get_executor(pure=False), time.monotonic()
        running = {executor.submit(attempt, task): index for index, task in enumerate(tasks)}
        while running:
            for future in wait(running, 10 * _TICK_SECONDS, FIRST_COMPLETED).done:
                self._has_workers()  # a task also ends when its scheduler does
                if not isinstance(error := future.exception(), KilledWorker | None):
                    raise InputError(f"The cluster cannot run ContourLab's tasks: {error}.")
                yield running.pop(future), InputError(_DIED) if error else future.result()
            tick()
            had_workers = time.monotonic() if self._has_workers() else had_workers
            if time.monotonic() - had_workers > WORKERLESS_SECONDS:
                raise InputError(f"The cluster at {self._address} has no worker.")

    def close(self) -> None:
        """The scheduler drops the tasks of a client that has left."""
        self._client.close()

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.nthreads())
        except Exception:
            lost = f"The scheduler at {self._address} has gone. Run again to resume."
            raise InputError(lost) from None


def attempt(task: Callable[[], Result]) -> Result | InputError:
    """Never raises, so that one bad file cannot stop a batch."""
    try:
        return task()
    except InputError as refusal:
        return InputError(str(refusal))
    except Exception as error:
        return InputError(describe_failure(error))


def _serve(parent: int) -> None:
    def outlive() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(0)  # the batch was killed, so stop even within a task

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the batch decides what Ctrl+C does
    if os.name == "posix":
        threading.Thread(target=outlive, daemon=True).start()
