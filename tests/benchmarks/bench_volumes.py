"""Whole objects in volumes, from the prompts that people give.

For any folders of cases: `python -m tests.benchmarks.bench_volumes FOLDER...`.
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy import ndimage

import core
from core.imaging.boxes import Plane
from core.measurement.comparison import dice
from tests.benchmarks.auto_cases import Case, read_cases
from tests.benchmarks.harness import LABELLED, Row, timed


def put_right(labels, truth, slices):
    for pair in slices:
        Plane(*pair).cut(labels)[...] = Plane(*pair).cut(truth)
    return labels


def from_slices(case, slices):
    return core.complete(
        case.image, put_right(np.zeros_like(case.truth), case.truth, slices), slices
    )


def from_seed(case, **seed):
    return core.segment(case.image, [seed]).labels


def slice_box(case):
    return from_seed(case, kind="box", points=case.slice_box, depth="auto")


def five_fixes(case):
    labels, slices = slice_box(case), []
    for _ in range(5):
        slices.append(core.least_sure_slice(case.image, labels, slices))
        labels = core.complete(case.image, put_right(labels, case.truth, slices[-1:]), slices)
    return labels


def seven_slices(case):
    used = np.flatnonzero(case.truth.any(axis=(1, 2)))
    return [(0, int(index)) for index in np.unique(np.linspace(used[0], used[-1], 7).round())]


def interpolated(case):
    outlines = put_right(np.zeros_like(case.truth), case.truth, seven_slices(case))
    try:
        return core.interpolate(case.image, outlines, axis=0)
    except core.InputError:  # there are no more than seven
        return outlines


def shifted(case):
    return ndimage.shift(case.truth, (0, 0, 2), order=0)


PROMPTS = {
    "three crossing slices": lambda case: from_slices(case, list(enumerate(case.click[0]))),
    "a box in one slice": slice_box,
    "a box in three axes": lambda case: from_seed(case, kind="box", points=case.box),
    "a click": lambda case: from_seed(case, kind="click", points=case.click),
    "a box in one slice, and five slices put right": five_fixes,
    "seven parallel slices": lambda case: from_slices(case, seven_slices(case)),
    "seven parallel slices, interpolated": interpolated,
    "the true mask, evolved again": lambda case: from_seed(case, kind="mask", mask=case.truth),
    "the mask shifted by two voxels": shifted,
    "that, evolved again": lambda case: from_seed(case, kind="mask", mask=shifted(case)),
}


def rows_for(sets, prompts=PROMPTS):
    for name in prompts:
        began = time.process_time()
        scores = [[dice(PROMPTS[name](c), c.truth) for c in cases] for cases in sets.values()]
        every, means = np.concatenate(scores), list(map(np.mean, scores))
        each = ", ".join(f"{key} {mean:.3f}" for key, mean in zip(sets, means, strict=True))
        accuracy = f"Dice {np.mean(means):.3f} ({each}); {np.mean(every < 0.5):.0%} under 0.5"
        seconds = (time.process_time() - began) / len(every)
        yield Row(name, f"{len(every)} objects", seconds, accuracy=accuracy)


def large_liver():
    """The largest organ of the CT scans, enlarged to lie in a scan of 512×512×300."""
    case = max(read_cases(LABELLED / "ct_abdomen3d"), key=lambda case: case.truth.sum())
    shape = (300, 512, 512)
    at = np.ix_(
        *(np.arange(new) * old // new for new, old in zip(shape, case.truth.shape, strict=True))
    )
    zoom = np.divide(shape, case.truth.shape)
    image = core.Image(case.image.pixels[at], tuple(case.image.spacing / zoom))
    gestures = (case.box, case.click, case.slice_box)
    return Case(image, case.truth[at], *((g * zoom).round().astype(int).tolist() for g in gestures))


def _large_scan(case):
    image, truth = case.image, case.truth
    box = [{"kind": "box", "points": case.slice_box, "depth": "auto"}]
    slices = list(enumerate(case.click[0]))
    outlines = put_right(np.zeros_like(truth), truth, slices)
    first = core.segment(image, box).labels
    fixed = put_right(first, truth, slices[:1])
    for name, job in {
        "a box in one slice": lambda: core.segment(image, box).labels,
        "three crossing slices": lambda: core.complete(image, outlines, slices),
        "one slice put right": lambda: core.complete(image, fixed, slices[:1]),
    }.items():
        seconds, found = timed(job, 2)
        yield Row(
            name, "a liver in 512×512×300", seconds, accuracy=f"Dice {dice(found, truth):.3f}"
        )


def run(full):
    sets = {path.name: read_cases(path) for path in sorted(LABELLED.glob("*3d"))}
    if sets:
        yield from rows_for(sets if full else {name: cases[:6] for name, cases in sets.items()})
        yield from _large_scan(large_liver())


if __name__ == "__main__":
    for row in rows_for({Path(name).name: read_cases(name) for name in sys.argv[1:]}):
        print(row, flush=True)
