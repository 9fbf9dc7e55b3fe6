"""Readers, writers, interpolation, and the project file."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
import SimpleITK as sitk

import core
from core.document.document import Document
from core.document.stored import document_to_tree
from core.formats.native.project import StoredProject, open_document, save_project
from core.imaging.boxes import Patch
from core.measurement.comparison import dice
from tests.benchmarks.auto_cases import read_cases
from tests.benchmarks.harness import LABELLED, Row, peak_mb, timed
from tests.support import scans
from tests.support.phantoms import ball, flower, photographed

_CT = """
import re, sys, time, core
from core.contours.seeds import read_seeds
from core.contours.runs import Run, ContourProblem, make_solver
from core.solving.run import REWIND_BUDGET
image = core.open_image(sys.argv[1])
z = image.shape[0] // 2
seeds = read_seeds([{"kind": "box", "points": [[z - 50, 140, 140], [z + 50, 372, 372]]}], image)
began = time.perf_counter()
run = Run(make_solver(ContourProblem(image, seeds), sys.argv[2]), {}, REWIND_BUDGET)
run.finish()
run.seek(run.step // 2)
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.perf_counter() - began, int(peak) / 1024)
"""


def run(full):
    with tempfile.TemporaryDirectory() as name:
        for size in (512, 8192 if full else 4096):
            yield from _pictures(Path(name), size)
        for depth in (30, 500 if full else 300):
            yield from _volumes(Path(name), depth)
        yield _study(Path(name) / "study")
    if (LABELLED / "hippocampus3d").is_dir():
        cases = read_cases(LABELLED / "hippocampus3d")
        seconds, (plain, refined) = timed(lambda: interpolation_scores(cases), 1)
        accuracy = f"Dice {refined:.3f}; unrefined {plain:.3f}"
        yield Row(
            "interpolate from every fifth slice",
            "hippocampus3d",
            seconds / len(cases),
            accuracy=accuracy,
        )


def interpolation_scores(cases):
    """Mean Dice without and with refining, over all three axes."""
    scores = []
    for case in cases:
        for axis in range(3):
            drawn = np.zeros_like(case.truth)
            np.moveaxis(drawn, axis, 0)[::5] = np.moveaxis(case.truth, axis, 0)[::5]
            fill = partial(core.interpolate, case.image, drawn, axis=axis)
            scores.append([dice(fill(refine=refine), case.truth) for refine in (False, True)])
    return np.mean(scores, axis=0)


def _row(what, size, job, peer=None):
    row = Row(what, size, timed(job, 2)[0], peak_mb=peak_mb(job))
    if peer:
        row.peer, row.peer_seconds = "SimpleITK", timed(peer, 2)[0]
    return row


def _study(folder):
    """Each case has two sequences and a mask, and is marked as done."""
    for part in ("imagesTr", "labelsTr"):
        (folder / part).mkdir(parents=True)
    for n in range(1000):
        for name in (f"imagesTr/c{n}_0000", f"imagesTr/c{n}_0001", f"labelsTr/c{n}"):
            core.save_labels(folder / f"{name}.nii.gz", np.ones((2, 4, 4), np.uint8))
    study = core.open_study(folder)
    for name in study.names:
        study.set_status(name, "Done")
    return _row("list a study", "1,000 cases", lambda: core.open_study(folder).statuses())


def _pictures(folder, size):
    truth = flower(size)
    image = core.Image((photographed(truth).clip(0, 1) * 255).astype(np.uint8))
    for ending in (".png", ".jpg", ".tif"):
        path = folder / f"image{ending}"
        PIL.Image.fromarray(image.pixels).save(path)
        yield _row(
            f"open {ending}",
            f"{size}²",
            partial(core.open_image, path),
            partial(sitk.ReadImage, path),
        )
    for ending in (".png", ".tif", ".zip", ".geojson"):
        save = partial(core.save_labels, folder / f"labels{ending}", truth, image)
        yield _row(f"save labels as {ending}", f"{size}²", save)


def _volumes(folder, depth):
    shape, size = (depth, 512, 512), f"512×512×{depth}"
    organ = ball(
        shape, (depth // 2, 256, 256), min(70, depth * 0.8), np.divide(scans.SPACING, 1.4).tolist()
    )
    pixels = organ * np.int16(80) + np.random.default_rng(0).integers(-25, 25, shape, np.int16)
    series = scans.save_series(scans.slices_of(pixels), folder / f"series{depth}")

    def itk_series():
        return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(series))

    yield _row("open a DICOM series", size, partial(core.open_image, series), itk_series)
    for ending in (".nrrd", ".nii"):
        path = folder / f"volume{ending}"
        sitk.WriteImage(scans.itk_image(pixels), path)
        yield _row(
            f"open {ending}", size, partial(core.open_image, path), partial(sitk.ReadImage, path)
        )
    image = core.open_image(path)
    for ending in (".nii.gz", ".nrrd", ".tif", ".stl"):
        save = partial(core.save_labels, folder / f"labels{ending}", organ, image)
        yield _row(f"save labels as {ending}", size, save)
    document, kept = Document(image), folder / "a.contourlab"
    document.add_objects("Accept", Patch((0, 0, 0), organ.view(np.uint8)).trimmed())
    yield _row(
        "save a project",
        size,
        lambda: save_project(
            kept, StoredProject({"segment": {"document": document_to_tree(document)}})
        ),
    )
    yield _row("open a project", size, partial(open_document, kept))
    for method in ("auto", "chan-vese", "geodesic", "drlse") if depth > 100 else ():
        command = [sys.executable, "-c", _CT, path, method]
        seconds, peak = map(
            float, subprocess.check_output(command, cwd=Path(__file__).parents[2]).split()
        )
        yield Row(
            f"{method} on an organ, and rewind, in a new process", size, seconds, peak_mb=peak
        )
