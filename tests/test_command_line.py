import json
import subprocess
import sys

import numpy as np
import pytest
import tifffile

import core
from core.learning.datasets import DATASETS
from main import COMMANDS, main
from tests.conftest import ROOT
from tests.support.crowds import crowd
from tests.support.phantoms import photographed

BOX = [{"kind": "box", "points": [[12, 22], [48, 58]]}]


@pytest.fixture
def disc(tmp_path, monkeypatch):
    """A folder to work in, with disc.tif and seeds.json. Returns the true mask."""
    monkeypatch.chdir(tmp_path)
    rows, columns = np.ogrid[:60, :90]
    inside = np.hypot(rows - 30, columns - 40) < 15
    noise = np.random.default_rng(0).normal(3000, 300, inside.shape)
    tifffile.imwrite("disc.tif", (inside * 9000 + noise).astype(np.uint16))
    tifffile.imwrite("flat.tif", np.ones(inside.shape, np.uint8))
    (tmp_path / "seeds.json").write_text(json.dumps(BOX))
    (tmp_path / "outside.json").write_text('[{"kind": "click", "points": [[500, 500]]}]')
    (tmp_path / "empty.json").write_text("[]")
    return inside


def run(line):
    return main(line.split())


def test_segment_gives_what_core_gives(disc, capsys):
    flags = "--method chan-vese --set max_iterations=300 --history steps.csv --out out.png"
    assert run(f"segment disc.tif --seeds seeds.json {flags}") == 0
    result = core.segment(core.open_image("disc.tif"), BOX, "chan-vese", max_iterations=300)
    assert np.array_equal(core.open_labels("out.png"), result.labels)
    assert (result.labels != disc).sum() < 20
    assert len(core.open_table("steps.csv")) == result.iterations + 1
    assert result.stop_reason in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("segment missing.tif --seeds seeds.json --out out.png", "missing.tif"),
        ("segment seeds.json --seeds seeds.json --out out.png", "seeds.json"),
        ("segment flat.tif --seeds seeds.json --out out.png", "flat"),
        ("segment disc.tif --seeds outside.json --out out.png", "outside"),
        ("segment disc.tif --seeds empty.json --out out.png", "no seed"),
        ("segment disc.tif --seeds disc.tif --out out.png", "disc.tif"),
        ("segment disc.tif --seeds seeds.json --out disc.tif", "source"),
        ("segment disc.tif --seeds seeds.json --out out.jpg", "out.jpg"),
        ("segment disc.tif --seeds seeds.json --out nowhere/out.png", "no folder"),
        ("segment disc.tif --seeds seeds.json --out out.png --method lasso", "lasso"),
        ("segment disc.tif --seeds seeds.json --out out.png --set keep=1", "keep"),
        ("segment disc.tif --seeds seeds.json --out out.png --set 3", "NAME=VALUE"),
        (
            "segment disc.tif --seeds seeds.json --out out.png --method snake --set alpha=-1",
            "alpha must be",
        ),
        ("segment disc.tif --seeds seeds.json --out out.png --spacing 1,x", "--spacing"),
        ("segment disc.tif --seeds seeds.json --out out.png --slice 2", "volume"),
        ("segment disc.tif --out out.png", "--seeds"),
        ("segmnet disc.tif", "segmnet"),
        ("missing.png", "missing.png"),
    ],
)
def test_a_refusal_is_one_line_that_names_the_cause(disc, capsys, tmp_path, line, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(line) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert "went wrong" not in message
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_outline_is_carried_through_slices_and_gaps_are_interpolated(disc):
    stack = np.stack([tifffile.imread("disc.tif")] * 7)
    tifffile.imwrite("stack.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    assert run("segment stack.tif --seeds seeds.json --slice 3 --through 1,5 --out some.nrrd") == 0
    image = core.open_image("stack.tif")
    labels = core.open_labels("some.nrrd", like=image)
    assert list(labels.any(axis=(1, 2))) == [0, 1, 1, 1, 1, 1, 0]
    labels[2:5] = 0
    core.save_labels("ends.nrrd", labels, like=image)
    assert run("interpolate stack.tif ends.nrrd --out filled.nrrd") == 0
    assert (core.open_labels("filled.nrrd", like=image)[3] != disc).sum() < 0.1 * disc.sum()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_explains_itself(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert f"usage: contourlab {name}" in capsys.readouterr().out


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", ROOT / "main.py", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {"numpy", "PySide6"} & {line.split()[-1] for line in imported.splitlines()}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks Qt's libraries")
def test_missing_system_libraries_are_named(monkeypatch, capsys):
    monkeypatch.setattr("gui.shell.system._loads", lambda library: "EGL" not in library)
    assert main([]) == 1
    assert "apt install libegl1" in capsys.readouterr().err


def test_find_measure_and_compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    truth = crowd((128, 128), 8, 15)
    tifffile.imwrite("cells.tif", photographed(truth > 0, 0.05))
    core.save_labels("truth.png", truth)
    core.save_labels("few.png", truth * (truth <= 3))
    assert run("find cells.tif few.png --out all.png") == 0
    assert run("measure cells.tif all.png --spacing 0.5,0.5 --unit um --out table.xlsx") == 0
    assert core.open_table("table.xlsx")["area (µm²)"].sum() == pytest.approx(
        np.count_nonzero(truth) / 4, rel=0.1
    )
    assert run("compare cells.tif all.png truth.png") == 0
    assert "Dice: 0.9" in capsys.readouterr().out


def test_train_and_predict(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = DATASETS["house-prices"].make()
    table.to_csv("houses.csv", sep=";", decimal=",", index=False)
    table.head(3).assign(district="island").to_csv("new.csv", index=False)
    table.drop(columns="rooms").to_csv("short.csv", index=False)
    assert run("train houses.csv --target price --set ridge=0 --folds 4 --out model.json") == 0
    said = capsys.readouterr().out
    assert "Left out: id (row number)" in said
    assert "4-fold cross-validation" in said
    assert run("predict model.json houses.csv --out all.csv") == 0
    expected = core.train(table, "price", ridge=0).predict(table)
    np.testing.assert_allclose(core.open_table("all.csv")["predicted_price"], expected)
    for line, status, cause in (
        ("predict model.json new.csv --out out.csv", 0, "'island' unseen"),
        ("predict model.json short.csv --out out.csv", 1, "no column 'rooms'"),
        ("predict model.json new.csv --out new.csv", 1, "also an input"),
        ("train houses.csv --target cost", 1, "no column 'cost'"),
        (
            "train houses.csv --target price --set optimizer=descent --set learning_rate=9",
            1,
            "too large",
        ),
    ):
        assert run(line) == status
        assert cause in capsys.readouterr().err
