"""The accuracy of `auto`, with its default parameters.

For any folders of cases: `python -m tests.benchmarks.bench_auto FOLDER...`.
"""

import sys
from pathlib import Path

import numpy as np

from tests.benchmarks.auto_cases import attempt, read_cases
from tests.benchmarks.harness import LABELLED, Row

_FLAT = [("box", 0), ("tight box", 0), ("loose box", 0), ("click", 0), ("box", 3)]
_SOLID = [("box", 0), ("click", 0), ("box", 10)]


def rows_for(folders):
    sets = {folder.name: read_cases(folder) for folder in folders}
    for ndim, gestures in ((2, _FLAT), (3, _SOLID)):
        chosen = {name: cases for name, cases in sets.items() if cases[0].image.ndim == ndim}
        for gesture, corrections in gestures if chosen else ():
            results = {
                name: np.array([attempt(case, gesture, corrections) for case in cases])
                for name, cases in chosen.items()
            }
            means = {name: result[:, 0].mean() for name, result in results.items()}
            each = ", ".join(f"{name} {mean:.3f}" for name, mean in means.items())
            times = np.concatenate([result[:, 1] for result in results.values()])
            what = f"auto, {gesture}" + f" and {corrections} corrections" * bool(corrections)
            accuracy = f"Dice {np.mean(list(means.values())):.3f} ({each})"
            yield Row(what, f"{len(times)} cases in {ndim}D", np.median(times), accuracy=accuracy)
    flat = [case for cases in sets.values() for case in cases if case.image.ndim == 2]
    if largest := sorted(flat, key=lambda case: -case.truth.size)[:5]:
        times = [attempt(case, "box")[1] for case in largest]
        size = "×".join(map(str, largest[0].truth.shape))
        yield Row("auto, box, the five largest images", f"up to {size}", np.median(times))


def run(full):
    yield from rows_for(sorted(path.parent for path in LABELLED.glob("*/cases.json")))


if __name__ == "__main__":
    for row in rows_for(map(Path, sys.argv[1:])):
        print(row, flush=True)
