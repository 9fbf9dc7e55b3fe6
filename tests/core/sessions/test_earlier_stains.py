"""Work from before stains were in optical density. The release at version 2 wrote the projects."""

import json

import numpy as np
import pandas as pd
import pytest
import tifffile

import core
from core.batch.recipes import recipes_of
from core.formats.native.model import model_to_json
from core.formats.native.recipe import read_recipe
from core.measurement.analysis import Analysis
from core.segmentation.plan import SegmentationPlan
from core.sessions.segment import SegmentState
from core.sessions.study_tables import case_table
from main import main
from tests.conftest import ROOT
from tests.support.batches import run_in_process

CLASSES = ["negative", "negative", "positive", "positive"]
DAB = [0.12, 0.24, 0.48, 0.6]


def stored(kind):
    return core.open_project(ROOT / "tests" / "fixtures" / f"project-2-{kind}.contourlab").segment


def gate(title, low):
    return {"where": {title: [low, None]}, "class": "positive", "otherwise": "negative"}


def batch_table(folder, name, labels, **keys):
    seeds = [
        {"kind": "mask", "mask": (labels == n).tolist(), "label": n, "refine": False}
        for n in range(1, 5)
    ]
    recipe = read_recipe({"format": "contourlab-recipe", "seeds": seeds, **keys})
    assert read_recipe(recipe.to_json()) == recipe
    core.run_batch(recipe, [folder / name], folder / "out", jobs=1)
    return core.open_table(folder / "out" / "measurements.csv")


@pytest.mark.parametrize("kind", ["stains", "separated"])
def test_a_project_keeps_its_gate_however_often_it_is_saved(kind):
    state = stored(kind)
    for _ in range(2):
        assert str(state.analysis.gates[0]).startswith("positive if mean DAB (OD) ≥ 0.36")
        table = core.combine({"a": case_table(state.document, state.analysis)})
        assert table["class"].tolist() == CLASSES
        assert table["mean DAB (OD)"].tolist() == pytest.approx(DAB, abs=0.01)
        state = SegmentState.from_tree(state.to_tree())


def test_a_recipe_from_earlier_separated_stains_separates_them_alike():
    (recipe,) = recipes_of(stored("separated"), SegmentationPlan(), {}).values()
    again = core.separate_stains(stored("stains").image, recipe.stain_unit)
    np.testing.assert_allclose(again.pixels, stored("separated").image.pixels, atol=1e-6)


@pytest.mark.parametrize("key", ["stains", "separate_stains"])
@pytest.mark.parametrize(("version", "low"), [(2, 0.06), (3, 0.36)])
def test_a_recipe_gates_on_the_scale_of_its_version(tmp_path, monkeypatch, key, version, low):
    run_in_process(monkeypatch)
    document = stored("stains").document
    tifffile.imwrite(tmp_path / "a.tif", document.image.pixels)
    keys = {"version": version, key: True, "gates": [gate("mean DAB", low)]}
    table = batch_table(tmp_path, "a.tif", document.labels, **keys)
    assert table["class"].tolist() == CLASSES
    assert table["mean DAB (OD)"].tolist() == pytest.approx(DAB, abs=0.01)
    (tmp_path / "recipe.json").write_text(json.dumps(keys))
    core.save_labels(tmp_path / "a.png", document.labels)
    monkeypatch.chdir(tmp_path)
    main(["measure", "a.tif", "a.png", "--stains", "--gates", "recipe.json", "--out", "a.csv"])
    assert core.open_table("a.csv")["class"].tolist() == CLASSES


def test_a_model_of_earlier_measurements_classifies_as_it_did():
    earlier = pd.DataFrame({"mean DAB": np.divide(DAB, 6), "class": CLASSES})
    model = model_to_json(core.train(earlier, "class", method="logistic"))
    table = case_table(stored("stains").document, Analysis(stains=True, model=model))
    assert table["class"].tolist() == CLASSES


def test_a_gate_on_a_channel_whose_name_was_dropped_still_holds(tmp_path, monkeypatch):
    run_in_process(monkeypatch)
    labels = stored("stains").document.labels
    notes = {"axes": "CYX", "Channel": {"Name": ["DAPI", "gH2AX"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.stack([labels, 10 * labels]), metadata=notes)
    table = batch_table(
        tmp_path, "a.ome.tif", labels, version=2, gates=[gate("mean channel 2", 25)]
    )
    assert (table["class"].tolist(), table["mean gH2AX"].tolist()) == (CLASSES, [10, 20, 30, 40])


def test_a_project_with_the_colour_pictures_levels_shows_its_stains():
    tree = stored("separated").to_tree()
    tree["display"] |= {"levels": [[0, 255]] * 3, "by_hand": False}
    assert SegmentState.from_tree(tree).display.levels[2][1] < 1
