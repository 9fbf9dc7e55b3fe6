import json
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import core
from core.batch.recipes import recipes_of
from core.contours.seeds import read_seeds
from core.document.display import Display
from core.document.document import Document
from core.document.label_table import LabelTable
from core.errors import Cancelled
from core.formats.labels import read_mask
from core.formats.native.recipe import Outputs, Recipe, open_recipe, read_recipe, save_recipe
from core.segmentation.finder import Finder
from core.segmentation.pixel_classifier import train_classifier
from core.segmentation.plan import SegmentationPlan
from core.sessions.segment import SegmentState
from main import main
from tests.conftest import ROOT
from tests.support.batches import run_in_process
from tests.support.crowds import crowd
from tests.support.phantoms import ball, photographed
from tests.support.scans import dicom, save_series

SEEDS = [{"kind": "box", "points": [[8, 8], [56, 56]]}]
RECIPE = Recipe({"method": "chan-vese", "seeds": SEEDS})
RADII = {"a/scan.tif": 12, "b/scan.tif": 16, "c.tif": 20}


@pytest.fixture(scope="module", autouse=True)
def compiled_once():
    """Or each worker of the first batch would compile the same kernels."""
    image = core.Image(photographed(ball((64, 64), (32, 32), 12), 0.03))
    core.measure(image, core.segment(image, SEEDS, "chan-vese").labels)


@pytest.fixture
def images(tmp_path):
    for name, radius in RADII.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(
            tmp_path / "in" / name, photographed(ball((64, 64), (32, 32), radius), 0.03)
        )
    (tmp_path / "in" / "broken.png").write_bytes(b"\x89PNG and no more")
    return tmp_path / "in"


def results_in(folder):
    files = [path for path in folder.rglob("[!.]*.*") if ".contourlab" not in str(path.parent)]
    return {
        path.relative_to(folder): path.read_bytes() for path in files if path.name != "report.txt"
    }


def test_every_good_file_gets_its_own_results_and_a_bad_one_is_reported(images, tmp_path):
    summary = core.run_batch(RECIPE, images, tmp_path / "out")
    assert [outcome.name for outcome in summary.failed] == ["broken.png"]
    table = core.open_table(tmp_path / "out" / "measurements.csv")
    assert table["image"].tolist() == list(RADII)
    np.testing.assert_allclose(table["area (px²)"], np.pi * np.square([*RADII.values()]), rtol=0.04)
    for name in RADII:
        assert core.open_labels(tmp_path / "out" / "labels" / f"{name}.labels.png").any()
        assert core.open_image(tmp_path / "out" / "overlays" / f"{name}.overlay.png").rgb


def test_a_cancelled_batch_resumes(images, tmp_path):
    def stop(outcome, done, count):
        raise Cancelled

    with pytest.raises(Cancelled):
        core.run_batch(RECIPE, images, tmp_path / "out", jobs=1, report=stop)
    summary = core.run_batch(RECIPE, images, tmp_path / "out", jobs=1)
    assert [outcome.reused for outcome in summary.outcomes] == [True, False, False, False]


def test_a_killed_batch_leaves_nothing_half_written(images, tmp_path):
    save_recipe(tmp_path / "recipe.json", RECIPE)
    command = [sys.executable, ROOT / "main.py", "batch", tmp_path / "recipe.json", images]
    with subprocess.Popen([*command, "--out", tmp_path / "out", "--jobs", "1"]) as child:
        while child.poll() is None and not list(tmp_path.glob("out/labels/*/[!.]*.png")):
            time.sleep(0.001)
        child.kill()
    left = results_in(tmp_path / "out")
    for folder in ("out", "straight"):
        core.run_batch(RECIPE, images, tmp_path / folder)
    whole = results_in(tmp_path / "straight")
    assert left
    assert left.items() <= whole.items()
    assert results_in(tmp_path / "out") == whole


def test_a_dask_cluster_gives_the_same_results(images, tmp_path):
    from distributed import LocalCluster

    core.run_batch(RECIPE, images, tmp_path / "local")
    where = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=1, threads_per_worker=1, **where) as cluster:
        core.run_batch(RECIPE, images, tmp_path / "dask", scheduler=cluster.scheduler_address)
    assert results_in(tmp_path / "dask") == results_in(tmp_path / "local")


def test_a_recipe_can_find_the_rest(tmp_path):
    truth = crowd((128, 128), 8, 15)
    finder = Finder.train(core.Image(photographed(truth > 0, 0.05)), truth * (truth <= 3))
    tifffile.imwrite(tmp_path / "other.tif", photographed(truth.T > 0, 0.05, seed=1))
    summary = core.run_batch(
        Recipe(finder=finder.to_json()), tmp_path / "other.tif", tmp_path / "out"
    )
    assert summary.outcomes[0].objects == pytest.approx(truth.max(), abs=1)


def test_edited_results_are_kept_and_corrected_labels_are_measured(images, tmp_path, monkeypatch):
    run_in_process(monkeypatch)
    out = tmp_path / "out"
    core.run_batch(RECIPE, images, out, jobs=1)
    corrected = np.pad(np.ones((4, 5), np.uint8), ((30, 30), (30, 29)))
    core.save_labels(out / "labels/c.tif.labels.png", corrected)
    (out / "labels/a/scan.tif.labels.png").write_text("not labels any more")
    (out / "measurements.csv").write_text("remarks")
    for _ in range(2):
        summary = core.run_batch(RECIPE, images, out, jobs=1)
        np.testing.assert_array_equal(core.open_labels(out / "labels/c.tif.labels.png"), corrected)
        assert (out / "labels/a/scan.tif.labels.png").read_text() == "not labels any more"
        assert (out / "measurements.csv").read_text() == "remarks"
        assert "measurements (2).csv" in str(summary)
        areas = core.open_table(out / "measurements (2).csv")["area (px²)"]
        assert (len(areas), areas.iloc[-1]) == (3, 20)


def test_one_more_file_joins_the_table_and_takes_a_pixel_size_only_if_it_has_none(
    images, tmp_path, monkeypatch
):
    run_in_process(monkeypatch)
    recipe, out = replace(RECIPE, spacing=[0.5, 0.5], unit="mm"), tmp_path / "out"
    core.run_batch(recipe, images, out, jobs=1)
    disc = ball((64, 64), (32, 32), 10)
    core.save_labels(tmp_path / "d.nrrd", disc, like=core.Image(disc, (2, 2)))
    summary = core.run_batch(recipe, [tmp_path / "d.nrrd", images / "a/scan.tif"], out, jobs=1)
    table = core.open_table(out / "measurements.csv")
    assert table["image"].tolist() == [*RADII, "d.nrrd"]
    np.testing.assert_allclose(table["area (mm²)"], np.pi * np.square([6, 8, 10, 20]), rtol=0.05)
    assert ["0.5 × 0.5 mm" in str(outcome) for outcome in summary.outcomes] == [False, True]


def test_a_stored_plan_gives_the_same_labels_with_its_classifier():
    y, x = np.mgrid[:80, :80]
    square = (abs(y - 40) < 20) & (abs(x - 40) < 20)
    image = core.Image(np.where(square, np.sin(x), np.sin(y)))
    strokes = [
        {"kind": "stroke", "points": [[30, 30], [50, 50]], "radius": 2},
        {"kind": "stroke", "points": [[8, 8], [8, 70], [70, 70]], "radius": 2, "label": 0},
    ]
    classifier = train_classifier(image, read_seeds(strokes, image), "logistic")
    plan = SegmentationPlan(classifier=classifier).with_seeds(strokes[:1], image)
    stored = read_recipe(json.loads(json.dumps(Recipe(plan.to_json()).to_json())))
    labels = SegmentationPlan.from_json(stored.plan, image).run(image).labels
    np.testing.assert_array_equal(labels, plan.run(image).labels)
    assert core.compare(labels, square).dice > 0.85


def test_a_command_spares_its_seed_mask_and_a_result_that_was_edited(
    images, tmp_path, capsys, monkeypatch
):
    run_in_process(monkeypatch)
    mask, out = tmp_path / "mask.png", tmp_path / "out.png"
    core.save_labels(mask, ball((64, 64), (32, 32), 15))
    (tmp_path / "seeds.json").write_text('[{"kind": "mask", "mask": "mask.png"}]')

    def run(*more):
        words = ["segment", images / "c.tif", "--seeds", tmp_path / "seeds.json", *more]
        return main([*map(str, words), "--method", "chan-vese"])

    assert [run("--out", path) for path in (mask, out, out)] == [1, 0, 0]
    core.save_labels(out, ball((64, 64), (32, 32), 5))
    assert [run("--out", out), run("--out", out, "--overwrite")] == [1, 0]
    assert "has been edited" in capsys.readouterr().err


def test_recipes_of_version_1_open_whole():
    for path in (ROOT / "tests" / "fixtures").glob("recipe-1-*.json"):
        stored, opened = json.loads(path.read_text()), open_recipe(path)
        assert stored.pop("outputs") == vars(opened.outputs)
        if "finder" in stored:
            assert Finder.from_json(opened.finder) == Finder.from_json(stored["finder"])
        else:
            expected = stored | {"version": 3}
            assert {key: opened.to_json()[key] for key in stored} == expected


def test_a_folder_is_paired_as_its_study_is(tmp_path, monkeypatch):
    run_in_process(monkeypatch)
    shape, folder = ball((64, 64), (32, 32), 15), tmp_path / "study"
    (folder / "imagesTr").mkdir(parents=True)
    for number in (0, 1):
        tifffile.imwrite(folder / "imagesTr" / f"a_000{number}.tif", photographed(shape, 0.03))
    core.save_labels(folder / "drawn.png", shape)
    core.open_study(folder).with_mask("imagesTr/a_0000.tif", folder / "drawn.png")
    (case,) = core.run_batch(RECIPE, folder, tmp_path / "out").outcomes
    assert (case.name, case.objects) == ("imagesTr/a_0000.tif", 1)
    assert "mean channel 2" in core.open_table(tmp_path / "out" / "measurements.csv")
    alone = core.run_batch(replace(RECIPE, companions=[]), folder, tmp_path / "alone")
    assert [case.objects for case in alone.outcomes] == [1, 1]


@pytest.mark.parametrize(("active", "numbers"), [(3, {0, 3}), (0, {0, 4, 5})])
def test_what_a_finder_finds_goes_to_the_active_label(tmp_path, monkeypatch, active, numbers):
    run_in_process(monkeypatch)
    first, second = (ball((64, 64), (at, at), 9) for at in (18, 44))
    tifffile.imwrite(tmp_path / "a.tif", photographed(first | second, 0.03))
    image = core.open_image(tmp_path / "a.tif")
    state = SegmentState(Document(image), Display(((0, 1),), (0,)))
    state.document.table = core.LabelTable.of({3: "nucleus"})
    state.finder, state.active_label = Finder.train(state.image, first * 1), active
    (recipe,) = recipes_of(state, None, {}).values()
    core.run_batch(recipe, tmp_path / "a.tif", tmp_path / "out")
    assert set(core.open_labels(tmp_path / "out/labels/a.tif.labels.png").flat) == numbers


@pytest.mark.parametrize("ending", [".seg.nrrd", ".dcm"])
def test_label_files_that_have_names_keep_those_of_the_table(tmp_path, ending, monkeypatch):
    run_in_process(monkeypatch)
    pixels = 1000 * photographed(ball((64, 64), (32, 32), 16), 0.03).clip(0, None)
    (tmp_path / "in").mkdir()
    scan = dicom(pixels.astype(np.uint16), PixelSpacing=[1, 1], ImagePositionPatient=[0, 0, 0])
    scan.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    save_series([scan], tmp_path / "in" / "scan")
    table = LabelTable.of({4: "cyst"}).to_json()
    recipe = replace(RECIPE, label_table=table, targets=[[1, 4]], outputs=Outputs(ending, False))
    assert not core.run_batch(recipe, tmp_path / "in", tmp_path / "out").failed
    (file,) = (tmp_path / "out" / "labels").rglob(f"*{ending}")
    mask = read_mask(file, core.open_image(tmp_path / "in" / "scan"))
    assert list(mask.names.values()) == ["cyst"]
