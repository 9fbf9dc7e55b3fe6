import json
from functools import cache

import numpy as np
import pytest
from skimage.color import hed2rgb
from skimage.segmentation import expand_labels

import core
from core.measurement.splits import valley
from tests.support.crowds import crowd
from tests.support.plates import well


@cache
def measured_well(share, seed):
    pixels, labels, positive = well(share, 50, seed)
    table = core.measure(core.Image(pixels, channels=True), labels)
    return table, table["label"].isin(positive).to_numpy()


def with_examples(table, names, count, rng):
    rows = [rng.choice(np.flatnonzero(names == name), count, False) for name in sorted(set(names))]
    is_example = np.isin(np.arange(len(table)), rows)
    given = {
        "class": np.where(is_example, names, ""),
        "class from": np.where(is_example, "user", ""),
    }
    return table.assign(**given)


def test_rings_stop_at_their_neighbours_and_totals_add_up():
    labels = crowd((90, 90), 7, 20, gap=1.1)
    labels[0, 0] = 99
    pixels = np.random.default_rng(0).random(labels.shape)
    table = core.measure(core.Image(pixels), labels, ring=4).set_index("label")
    rings = expand_labels(labels, 4) * (labels == 0)
    for label, row in table.iterrows():
        mask = labels == label
        assert row["integrated intensity"] == pytest.approx(pixels[mask].sum())
        assert row["ring mean intensity"] == pytest.approx(pixels[rings == label].mean())
        assert row["touches the edge"] == (mask.sum() > mask[1:-1, 1:-1].sum())
    assert table["ring area (px²)"].sum() == np.count_nonzero(rings)


def test_stains_are_measured_and_travel_in_the_geojson(tmp_path):
    labels = np.pad(np.repeat([[1, 2]], 6, 0).repeat(6, 1), 3)
    densities = np.array([[0, 0, 0], [0.08, 0, 0], [0.02, 0, 0.06]])
    image = core.Image((255 * hed2rgb(densities[labels])).round().astype("u1"), channels=True)
    titles = ["mean haematoxylin (OD)", "mean eosin (OD)", "mean DAB (OD)"]
    separated = core.separate_stains(image)
    for table in (core.measure(image, labels, stains=True), core.measure(separated, labels)):
        np.testing.assert_allclose(table[titles], 6 * densities[1:], atol=0.012)
    core.save_labels(tmp_path / "a.geojson", labels, like=separated)
    _, second = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert second["properties"]["measurements"]["mean DAB (OD)"] == pytest.approx(0.36, abs=0.01)


def test_gates_drop_and_classify_in_any_unit_and_the_summary_counts():
    labels = np.diag([1, 2, 3, 4]).repeat([1, 2, 3, 6], axis=1)
    table = core.measure(core.Image(labels, (1, 1), unit="um"), labels)
    gates = [
        {"where": {"area": [None, 1.5]}, "drop": True},
        {"where": {"area (nm²)": [2.5e6, None]}, "class": "large", "otherwise": "small"},
    ]
    gated = core.apply_gates(table, gates)
    assert gated["class"].tolist() == ["small", "large", "large"]
    summary = core.summarise(gated).iloc[0]
    assert summary[["objects", "count small", "mean intensity"]].tolist() == [3, 1, 3]
    assert summary["share large (%)"] == pytest.approx(200 / 3)
    with pytest.raises(core.InputError, match=r"area \(µm²\)"):
        core.apply_gates(table, {"where": {"area (px²)": [1, 2]}, "drop": True})


def test_a_gate_is_about_one_layer():
    labels = np.diag([1, 2, 3, 4]).repeat([1, 2, 3, 6], axis=1)
    table = core.measure(core.Image(labels), labels).assign(layer=[2, 1, 2, 1])
    small = {"where": {"area": [None, 2.5]}}
    assert core.apply_gates(table, {**small, "drop": True})["label"].tolist() == [1, 3, 4]
    gated = core.apply_gates(table, {**small, "class": "a", "otherwise": "b", "layer": 2})
    assert gated["class"].tolist() == ["a", "", "b", ""]


@pytest.mark.parametrize("share", [0.1, 0.5, 0.85])
def test_a_few_examples_find_a_plain_split(share):
    table, is_positive = measured_well(share, 1)
    names, rng = np.where(is_positive, "yes", "no"), np.random.default_rng(0)
    for count in (1, 2, 4, 4):
        taught = with_examples(table, names, count, rng)
        assert core.apply_gates(taught, core.learn_gates(taught))["class"].tolist() == [*names]


def test_two_markers_make_three_classes_and_chance_makes_none():
    table, is_positive = measured_well(0.3, 2)
    rng = np.random.default_rng(0)
    names = np.where(is_positive, "a", rng.choice(["b", "c"], len(table)))
    with pytest.raises(core.InputError, match="plainly"):
        core.learn_gates(with_examples(table, names, 4, rng))
    table = table.assign(**{"mean other": rng.normal(np.where(names == "b", 20, 10))})
    taught = with_examples(table, names, 3, rng)
    assert core.apply_gates(taught, core.learn_gates(taught))["class"].tolist() == [*names]


@pytest.mark.parametrize("seed", range(8))
def test_the_first_threshold_lies_in_the_middle_of_a_gap(seed):
    rng = np.random.default_rng(seed)
    values = np.concatenate([rng.uniform(150, 310, 300), rng.uniform(520, 950, 150)])
    assert 380 < valley(values) < 440
