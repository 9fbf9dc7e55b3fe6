"""Batches without worker processes, which take seconds to start."""

from core.batch import runner
from core.batch.workers import attempt


class _InProcess:
    def __init__(self, count):
        pass

    def run(self, tasks, tick):
        return enumerate(map(attempt, tasks))

    def close(self):
        pass


def run_in_process(monkeypatch):
    monkeypatch.setattr(runner, "LocalWorkers", _InProcess)
