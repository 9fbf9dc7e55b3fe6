"""Batches without worker processes, which take seconds to start."""

from cloudpickle import dumps, loads

from core.batch import runner
from core.batch.workers import attempt


class _InProcess:
    def __init__(self, count):
        pass

    def run(self, tasks, tick):
        """Tasks and results are copied as they would be on their way to a worker and back."""
        return enumerate(loads(dumps(attempt(loads(dumps(task))))) for task in tasks)

    def close(self):
        pass


def run_in_process(monkeypatch):
    monkeypatch.setattr(runner, "LocalWorkers", _InProcess)
