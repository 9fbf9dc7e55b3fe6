"""The accuracy of `auto`, with its default parameters.

For any folders of cases: `python -m tests.benchmarks.bench_auto FOLDER...`.
"""

import sys
from pathlib import Path

import numpy as np

from core.imaging.boxes import Plane
from tests.benchmarks.auto_cases import Case, attempt, read_cases
from tests.benchmarks.bench_finder import labelled_images
from tests.benchmarks.harness import LABELLED, Row

_FLAT = [("box", 0), ("tight box", 0), ("loose box", 0), ("click", 0), ("box", 3)]
_SOLID = [("box", 0), ("click", 0), ("box", 10)]


def rows_for(sets, heading="auto"):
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
            what = f"{heading}, {gesture}" + f" and {corrections} corrections" * bool(corrections)
            accuracy = f"Dice {np.mean(list(means.values())):.3f} ({each})"
            yield Row(what, f"{len(times)} cases in {ndim}D", np.median(times), accuracy=accuracy)


def _largest(sets):
    flat = [case for cases in sets.values() for case in cases if case.image.ndim == 2]
    if largest := sorted(flat, key=lambda case: -case.truth.size)[:5]:
        times = [attempt(case, "box")[1] for case in largest]
        size = "×".join(map(str, largest[0].truth.shape))
        yield Row("auto, box, the five largest images", f"up to {size}", np.median(times))


def run(full):
    folders = sorted(path.parent for path in LABELLED.glob("*/cases.json"))
    sets = {folder.name: read_cases(folder) for folder in folders}
    yield from rows_for({name: cases for name, cases in sets.items() if "3d" not in name})
    yield from _largest(sets)
    if sets:
        yield from rows_for(_other_cases(sets), "other objects")


def _other_cases(sets):
    """Nuclei drawn at random with new gestures, and slices of the hippocampus as 2D images."""
    rng, found = np.random.default_rng(0), {"hippocampus slices": []}
    for name in ("nuclei_fluo", "nuclei_he"):
        found[name] = [
            Case.drawn(image, truth == label, rng)
            for image, truth in labelled_images(LABELLED / name)
            for label in rng.permutation(np.flatnonzero(np.bincount(truth[truth > 0]) >= 60))[:3]
        ]
    for case in sets["hippocampus3d"]:
        for axis in range(3):
            plane = Plane(axis, int(case.truth.sum(axis=Plane(axis).project(range(3))).argmax()))
            drawn = Case.drawn(case.image.section(plane), plane.cut(case.truth), rng)
            found["hippocampus slices"].append(drawn)
    return found


if __name__ == "__main__":
    for row in rows_for({Path(name).name: read_cases(name) for name in sys.argv[1:]}):
        print(row, flush=True)
