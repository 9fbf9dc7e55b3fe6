"""Batches without worker processes, which take seconds to start."""

import json

from core.batch import runner
from core.batch.worker import perform


class _InProcess:
    def __init__(self, count):
        pass

    def run(self, tasks):
        for index, task in enumerate(tasks):
            yield index, json.loads(json.dumps(perform(json.loads(json.dumps(task)))))

    def close(self):
        pass


def run_in_process(monkeypatch):
    monkeypatch.setattr(runner, "LocalWorkers", _InProcess)
