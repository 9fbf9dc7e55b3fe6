"""The classical methods from rough drawings, on any folders whose cases.json has those gestures."""

import json
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

import core
from core.measurement.comparison import dice
from tests.benchmarks.harness import LABELLED, Row

SETS = ("brain_lgg", "busi", "isic", "nuclei_fluo", "nuclei_he")
METHODS = ("snake", "geodesic", "drlse", "chan-vese", "snap")
GESTURES = {"around": "polygon", "within": "polygon", "box": "box"}


def run(full, folders=None):
    folders = folders or [LABELLED / name for name in SETS if (LABELLED / name).exists()]
    results = {(method, gesture): [] for method in METHODS for gesture in GESTURES}
    for folder in folders:
        cases = list(_cases(Path(folder)))
        for (method, gesture), sets in results.items():
            sets.append(np.array([_attempt(*case, method, gesture) for case in cases]))
    for (method, gesture), sets in results.items() if folders else ():
        means = [scores[:, 0].mean() for scores in sets]
        failed = np.mean([(scores[:, 0] < 0.5).mean() for scores in sets])
        each = " ".join(f"{mean:.3f}" for mean in means)
        accuracy = f"Dice {np.mean(means):.3f} ({each}), {failed:.1%} under 0.5"
        everything = np.vstack(sets)
        size, seconds = f"{len(everything)} objects", np.median(everything[:, 1])
        yield Row(f"{method}, {gesture}", size, seconds, accuracy=accuracy)


def _cases(folder):
    image_at = cache(lambda name: core.open_image(folder / name))
    for entry in json.loads((folder / "cases.json").read_text(encoding="utf-8")):
        image = image_at(entry["image"])
        yield image, core.open_labels(folder / entry["truth"], like=image) == entry["object"], entry


def _attempt(image, truth, entry, method, gesture):
    began = time.process_time()
    result = core.segment(image, [{"kind": GESTURES[gesture], "points": entry[gesture]}], method)
    seconds = time.process_time() - began
    return dice(result.labels, truth), seconds


if __name__ == "__main__":
    for row in run(False, sys.argv[1:]):
        print(row)
