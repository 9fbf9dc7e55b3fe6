"""The segmenter, trained on a set's first cases and scored on the others."""

import resource
import time
import warnings
from dataclasses import replace
from itertools import groupby

import numpy as np

import core
from core.contours.seeds import mask_seed
from core.imaging.boxes import Patch
from core.measurement.comparison import dice
from core.segmentation.segmenter.evaluation import count_score
from core.segmentation.segmenter.scores import Score
from tests.benchmarks.auto_cases import read_cases
from tests.benchmarks.bench_gestures import _thickness, from_slice_box, outlines
from tests.benchmarks.harness import LABELLED, Row

VOLUMES = {"hippocampus3d": 8, "mr_abdomen3d": 6, "mr_heart3d": 10}
PICTURES = ("brain_lgg", "busi", "isic", "wounds")
COUNTED = ("phase_cells", "nuclei_he", "nuclei_fluo")
OUTLINES = 10


def study_of(name):
    return [
        (image := core.open_image(path), core.open_labels(truth, like=image))
        for path, truth in zip(
            *(sorted((LABELLED / name / kind).iterdir()) for kind in ("images", "truth")),
            strict=True,
        )
    ]


def counted(name, count=5, seconds=60):
    study = study_of(name)
    segmenter = core.train_segmenter(study[:count], seconds=seconds, instances=True)
    scores = [count_score(segmenter.propose(i, force=True), truth) for i, truth in study[count:]]
    true, expected = Score.mean(scores), Score.mean(segmenter.scores)
    accuracy = f"F1 {true.no_gesture:.3f} on {len(scores)}, expected {expected.no_gesture:.3f}"
    accuracy += f"; count error {true.count_error:.0%}; {segmenter.steps} steps"
    return Row(f"{name}, counted", f"{count} pictures", seconds, accuracy=accuracy)


def without_a_gesture(name, count, seconds=120):
    study = study_of(name)
    began = time.perf_counter()
    segmenter = core.train_segmenter(study[:count], seconds=seconds)
    spent, scores = time.perf_counter() - began, []
    for image, truth in study[count:]:
        found = segmenter.predict(image)
        scores.append(np.mean([dice(found == n, truth == n) for n in segmenter.labels]))
    accuracy = f"Dice {np.mean(scores):.3f}, worst {min(scores):.3f}, "
    accuracy += f"expected {Score.mean(segmenter.scores).no_gesture:.3f}; {segmenter.steps} steps"
    return Row(f"{name}, no gesture", f"{count} cases", spent, accuracy=accuracy)


def with_gestures(name, seconds=30):
    cases = read_cases(LABELLED / name)
    began = time.perf_counter()
    segmenter = core.train_segmenter(
        [(c.image, c.truth) for c in cases[:OUTLINES]], seconds=seconds
    )
    spent, scores = time.perf_counter() - began, []
    for kind in ("box", "click"):
        for each in (segmenter, None):
            found = [
                core.segment(c.image, [{"kind": kind, "points": getattr(c, kind)}], segmenter=each)
                for c in cases[OUTLINES:]
            ]
            pairs = zip(found, cases[OUTLINES:], strict=True)
            scores.append(np.mean([dice(result.labels, c.truth) for result, c in pairs]))
    alone = np.mean([dice(segmenter.predict(c.image), c.truth) for c in cases[OUTLINES:]])
    accuracy = "box {:.3f} (plain {:.3f}), click {:.3f} (plain {:.3f})".format(*scores)
    accuracy += f", no gesture {alone:.3f}, expected {Score.mean(segmenter.scores).no_gesture:.3f}"
    return Row(name, f"{OUTLINES} outlines", spent, accuracy=f"{accuracy}; {segmenter.steps} steps")


def corrections_needed(case, seeds, goal=0.88, most=10):
    tries = zip(range(most), outlines(case, seeds), strict=False)
    return next((count for count, found in tries if dice(found, case.truth) >= goal), most)


def from_rough_outlines(name="mr_heart3d", count=5, seconds=60):
    """The finished cases are Auto's own, with two corrections for each label."""
    scans = [list(some) for _, some in groupby(read_cases(LABELLED / name), lambda c: id(c.image))]
    rough = []
    for cases in scans[:count]:
        labels = np.zeros(cases[0].truth.shape, np.uint8)
        for number, case in sorted(enumerate(cases, 1), key=lambda n: -_thickness(n[1])):
            labels[from_slice_box(case, labels > 0, 2)] = number
        rough.append((cases[0].image, labels))
    segmenter, needed, drafts = core.train_segmenter(rough, seconds=seconds), [], []
    for cases in scans[count:]:
        draft = segmenter.propose(cases[0].image, force=True)
        for number, case in enumerate(cases, 1):
            box = [{"kind": "box", "points": case.slice_box, "depth": "auto"}]
            mask = Patch((0, 0, 0), draft == number).trimmed()
            seeds = [replace(mask_seed(mask, 1), refine=False)] if mask.values.size else box
            needed.append([corrections_needed(case, each) for each in (seeds, box)])
            drafts.append(dice(draft == number, case.truth))
    accuracy = "{:.1f} corrections to 0.88, {:.1f} afresh".format(*np.mean(needed, axis=0))
    accuracy += f"; drafts {np.mean(drafts):.3f} on {len(drafts)} objects"
    return Row(f"{name}, from rough outlines", f"{count} cases", seconds, accuracy=accuracy)


def large_scans(count):
    """Noise with a ball and a thin rod in it, which asks for the finest working grid."""
    shape = (300, 512, 512)
    noise = np.random.default_rng(0).integers(-30, 30, shape, np.int16)
    z, y, x = np.ogrid[: shape[0], : shape[1], : shape[2]]
    labels = ((z - 150) ** 2 + (y - 250) ** 2 + (x - 200) ** 2 < 100**2).astype(np.uint8)
    labels[40:260, 300:316, 380:396] = 2
    noise += 100 * labels.astype(np.int16)

    def case(number):
        return core.Image(np.roll(noise, number, 2), (1, 0.8, 0.8)), np.roll(labels, number, 2)

    began = time.perf_counter()
    segmenter = core.train_segmenter(map(case, range(count)), steps=100)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    yield Row(
        "read and train 100 steps", f"{count} scans", time.perf_counter() - began, peak_mb=peak
    )
    (image, truth), began = case(-9), time.perf_counter()
    found = segmenter.predict(image)
    spent = time.perf_counter() - began
    yield Row("proposal", "512×512×300", spent, accuracy=f"Dice {dice(found, truth):.3f}")


def run(full):
    warnings.simplefilter("ignore")
    yield from large_scans(200 if full else 6)
    if LABELLED.exists():
        yield from (without_a_gesture(name, count) for name, count in VOLUMES.items())
        yield from map(with_gestures, PICTURES)
        yield from map(counted, COUNTED)
        yield from_rough_outlines()
