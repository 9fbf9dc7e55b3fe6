"""Tasks on a Dask cluster, whose workers have ContourLab and see the inputs at the same paths."""

import queue
import time
from collections.abc import Sequence
from typing import Any

from core.batch import TICK_SECONDS, WORKER_DIED, Replies, Reply, Task
from core.batch.worker import perform
from core.errors import InputError

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 120
_CHECK_SECONDS = 2


class Cluster:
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

    def run(self, tasks: Sequence[Task]) -> Replies:
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # Dask would search a bare dictionary for tasks of its own.
        futures = self._client.map(_perform, [_Opaque(task) for task in tasks], pure=False)
        positions = {future.key: index for index, future in enumerate(futures)}
        while futures:  # once a reply has been taken, nothing holds it on the cluster
            futures[-1].add_done_callback(ended.put)
            futures.pop()
        checked = had_workers = time.monotonic()
        while positions:
            try:
                future = ended.get(timeout=TICK_SECONDS)
            except queue.Empty:
                if (now := time.monotonic()) - checked > _CHECK_SECONDS:
                    checked, had_workers = now, now if self._has_workers() else had_workers
                    if now - had_workers > WORKERLESS_SECONDS:
                        raise InputError(f"The cluster at {self._address} has no worker.") from None
                yield None
            else:
                yield positions.pop(future.key), self._reply_of(future)
                future.release()

    def close(self) -> None:
        """The scheduler drops the tasks of a client that has left."""
        self._client.close()

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.nthreads())
        except Exception:
            raise self._lost() from None

    def _reply_of(self, future: Any) -> Reply:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            return WORKER_DIED
        except Exception as error:
            if future.status != "error":
                raise self._lost() from None
            raise InputError(f"The cluster cannot run ContourLab's tasks: {error}.") from None

    def _lost(self) -> InputError:
        return InputError(f"The scheduler at {self._address} has gone. Run again to resume.")


class _Opaque:
    def __init__(self, task: Task) -> None:
        self.task = task


def _perform(wrapped: _Opaque) -> Reply:
    return perform(wrapped.task)
