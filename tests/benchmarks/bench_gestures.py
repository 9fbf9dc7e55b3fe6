"""`auto` from gestures as people make them: careless, within the object, and among neighbours.

For any folders of cases: `python -m tests.benchmarks.bench_gestures FOLDER...`.
"""

import sys
import time
from itertools import groupby, islice
from pathlib import Path

import numpy as np
from scipy import ndimage

import core
from core.contours.runs import free_labels
from core.contours.seeds import read_seeds
from core.contours.solver import Correction
from core.document.document import Document
from core.document.outlining import Outlining
from core.imaging.boxes import Patch, Plane, whole
from core.measurement.comparison import dice
from core.segmentation.plan import SegmentationPlan
from core.sessions.aiming import Gesture, begun
from core.sessions.neighbours import obstacles_to_run
from core.sessions.outlining import reseeded, written
from core.solving.run import Run
from tests.benchmarks.auto_cases import loose_box, next_correction, read_cases
from tests.benchmarks.harness import LABELLED, Row

WHOLE_CASES = ("mr_heart3d", "mr_abdomen3d", "ct_abdomen3d", "brain3d")


def score(case, kind, points, **more):
    return dice(
        core.segment(case.image, [{"kind": kind, "points": points, **more}]).labels, case.truth
    )


def careless(case, rng):
    """Each side lies from 12% inside the object to 50% outside."""
    return score(case, "box", loose_box(case.truth, rng.uniform(-0.12, 0.5, (2, 2))))


def outlines(case, seeds, keep=None):
    """The first outline, and then that after each further correction."""
    run = Run(SegmentationPlan().with_seeds(seeds, case.image).solver(case.image, keep), {})
    wanted = case.truth if keep is None else case.truth & ~keep
    while True:
        run.finish()
        yield (found := free_labels(run).over(whole(wanted.shape)) > 0)
        if click := next_correction(found, wanted, case.image.aspect):
            run.send(Correction(*read_seeds([click], case.image)))


def corrected(case, seeds, count, keep=None):
    return next(islice(outlines(case, seeds, keep), count, None))


FLAT = {
    "a neat box": lambda case, _: score(case, "box", case.box),
    "a careless box": careless,
    "an outline around": lambda case, _: score(case, "polygon", case.around),
    "an outline within": lambda case, _: score(case, "polygon", case.within),
    "a click": lambda case, _: score(case, "click", case.click),
    "the best of a click's three choices": lambda case, _: max(
        score(case, "click", case.click, choice=n) for n in range(3)
    ),
    "a neat box and three corrections": lambda case, _: dice(
        corrected(case, [{"kind": "box", "points": case.box}], 3), case.truth
    ),
}


def from_slice_box(case, keep=None, corrections=0):
    seeds = [{"kind": "box", "points": case.slice_box, "depth": "auto"}]
    return corrected(case, seeds, corrections, keep)


def whole_case(cases, corrections=0):
    """Its labels in turn, the thickest first, each beside those before it."""
    keep, scores = np.zeros(cases[0].truth.shape, bool), []
    for case in sorted(cases, key=_thickness, reverse=True):
        found = from_slice_box(case, keep, corrections)
        keep |= found
        scores.append(dice(found, case.truth))
    return scores


def as_in_the_window(cases, thickest_first=True):
    """The same by the window's rules, under which a later object can win pixels back."""
    document, labels = Document(cases[0].image), []
    cases = sorted(cases, key=_thickness, reverse=thickest_first)
    for case in cases:
        box = [{"kind": "box", "points": case.slice_box, "depth": "auto"}]
        (seed,) = read_seeds(box, case.image)
        run, label = begun(document, Gesture(seed, seed.plane, Plane(), competes=True), 0, (), 0)
        document.commit(reseeded(document, "Box", run))
        plan = SegmentationPlan(seeds=run.seeds)
        found = plan.run(case.image, obstacles_to_run(document, competes=True)).labels
        document.commit(written(document, Patch((0, 0, 0), found).trimmed(), plan))
        document.outlining = Outlining()
        labels.append(label)
    masks = (document.mask_of(label).over(whole(document.image.shape)) for label in labels)
    return [dice(mask, case.truth) for mask, case in zip(masks, cases, strict=True)]


def gains(cases):
    """What each object gains from having its true neighbours outlined."""
    every = np.any([case.truth for case in cases], axis=0)
    return [
        dice(from_slice_box(c, every & ~c.truth), c.truth) - dice(from_slice_box(c), c.truth)
        for c in cases
    ]


SOLID = {
    "each object alone": lambda cases: [dice(from_slice_box(c), c.truth) for c in cases],
    "the gain from true neighbours": gains,
    "a whole case": whole_case,
    "a whole case, with five corrections for each": lambda cases: whole_case(cases, 5),
    "as in the window": as_in_the_window,
    "as in the window, the thinnest first": lambda cases: as_in_the_window(cases, False),
}


def _thickness(case):
    return ndimage.distance_transform_edt(case.truth, case.image.spacing).max()


def _row(name, scores, began):
    means = {key: np.mean(some) for key, some in scores.items()}
    each = ", ".join(f"{key} {mean:.3f}" for key, mean in means.items())
    bad = -0.02 if "gain" in name else 0.5
    failed = np.mean([np.mean(np.less(some, bad)) for some in scores.values()])
    count = sum(map(len, scores.values()))
    accuracy = f"Dice {np.mean([*means.values()]):.3f} ({each}); {failed:.0%} under {bad}"
    return Row(name, f"{count} objects", (time.process_time() - began) / count, accuracy=accuracy)


def run(full, folders=None, only=""):
    folders = folders or [
        path.parent
        for path in sorted(LABELLED.glob("*/cases.json"))
        if "3d" not in path.parent.name or path.parent.name in WHOLE_CASES
    ]
    sets = {Path(folder).name: read_cases(folder) for folder in folders}
    flat = {key: cases for key, cases in sets.items() if cases[0].image.ndim == 2}
    for name in (name for name in FLAT if flat and only in name):
        rng, began = np.random.default_rng(0), time.process_time()
        yield _row(
            name, {k: [FLAT[name](c, rng) for c in cases] for k, cases in flat.items()}, began
        )
    scans = {
        key: [list(cases) for _, cases in groupby(sets[key], lambda case: id(case.image))]
        for key in sets
        if key not in flat
    }
    for name in (name for name in SOLID if scans and only in name):
        began = time.process_time()
        scores = {k: [s for scan in some for s in SOLID[name](scan)] for k, some in scans.items()}
        yield _row(name, scores, began)


if __name__ == "__main__":
    for row in run(False, sys.argv[1:]):
        print(row, flush=True)
