"""What the benchmarks share. Each `bench_*.py` has `run(full)`, which yields `Row`s."""

import time
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

LABELLED = Path(__file__).parents[3] / "shared" / "data" / "labelled"


@dataclass
class Row:
    what: str
    size: str
    seconds: float
    via: str = "core"  # or "window", or "command line"
    peak_mb: float | None = None
    accuracy: str = ""
    peer: str = ""
    peer_seconds: float | None = None

    def __str__(self):
        memory = "" if self.peak_mb is None else f"{self.peak_mb:,.0f}"
        peer = ""
        if self.peer_seconds:
            peer = f"{self.peer_seconds / self.seconds:.1f}× {self.peer}"
        cells = (self.what, self.size, self.via, f"{self.seconds * 1e3:,.1f}", memory)
        return "| " + " | ".join((*cells, self.accuracy, peer)) + " |"


HEADER = "| What | Size | Via | ms | Peak MB | Accuracy | Against the peer |\n" + "|---" * 7 + "|"


def timed(job, repeats=3):
    """The shortest of a few times, so that compiling and noise drop out, and the job's result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - began)
    return min(times), result


def peak_mb(job):
    """The most memory that the job's arrays and Python objects held at once."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()
