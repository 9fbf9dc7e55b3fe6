"""The accuracy of Find the rest, from three examples an image.

For F1 on any folders of cases: `python -m tests.benchmarks.bench_finder FOLDER...`. Each has a
cases.json, whose entries name an "image" and a "truth" label image.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from skimage.io import imread

import core
from core.segmentation.finder import Finder
from tests.benchmarks.harness import LABELLED, Row

EXAMPLES = 3


def f1(found, truth):
    """Objects match where their intersection over union is above a half."""
    found, truth = found.ravel().astype(np.int64), truth.ravel().astype(np.int64)
    sizes, true_sizes = np.bincount(found), np.bincount(truth)
    both = (found > 0) & (truth > 0)
    pairs, shared = np.unique(found[both] << 16 | truth[both], return_counts=True)
    matches = np.sum(3 * shared > sizes[pairs >> 16] + true_sizes[pairs & 0xFFFF])
    return 2 * matches / max(np.count_nonzero(sizes[1:]) + np.count_nonzero(true_sizes[1:]), 1)


def draw_examples(truth, seed):
    chosen = np.random.default_rng(seed).choice(np.unique(truth[truth > 0]), EXAMPLES, False)
    return truth * np.isin(truth, chosen)


def score_rest(image, truth, seed=0):
    """F1 on the objects that were not examples."""
    examples = draw_examples(truth, seed)
    found = Finder.train(image, examples).find(image, examples)
    return f1(found, truth * (examples == 0))


def labelled_images(folder):
    cases = json.loads((folder / "cases.json").read_text(encoding="utf-8"))
    for image, truth in sorted({(case["image"], case["truth"]) for case in cases}):
        yield core.open_image(folder / image), imread(folder / truth)


def folder_row(folder, draws):
    scores, times = [], []
    for number, (image, truth) in enumerate(labelled_images(folder)):
        if len(np.unique(truth)) > EXAMPLES + 1:
            began = time.perf_counter()
            scores.append([score_rest(image, truth, [draw, number]) for draw in range(draws)])
            times.append((time.perf_counter() - began) / draws)
    even, odd = np.mean(scores[::2]), np.mean(scores[1::2])
    accuracy = f"F1 {np.mean(scores):.3f} (even images {even:.3f}, odd {odd:.3f})"
    return Row(
        f"find the rest, {folder.name}",
        f"{len(scores)} images",
        np.median(times),
        accuracy=accuracy,
    )


def run(full):
    for path in sorted(LABELLED.glob("nuclei_*")):
        yield folder_row(path, draws=5 if full else 2)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(folder_row(Path(name), draws=5))
