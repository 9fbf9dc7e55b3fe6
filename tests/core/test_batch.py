import subprocess
import sys
import time

import numpy as np
import pytest
import tifffile

import core
from core.contours.finder import Finder
from core.errors import Cancelled
from core.formats.recipe import Recipe, save_recipe
from tests.conftest import ROOT
from tests.crowds import crowd
from tests.phantoms import ball, photographed

RECIPE = Recipe("chan-vese", seeds=[{"kind": "box", "points": [[8, 8], [56, 56]]}])
RADII = {"a/scan.tif": 12, "b/scan.tif": 16, "c.tif": 20}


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
