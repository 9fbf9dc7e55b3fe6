import json
import sys

import numpy as np
import pytest

import core
from core.measurement.comparison import dice
from core.networks import dinov2
from core.networks.pretrained import FILE, pretrained_path, pretrained_weights
from core.segmentation.segmenter.generated import generated_cases
from core.segmentation.segmenter.redrawing import redrawn
from main import main

pytest.importorskip("torch", reason="training needs the train extra")


def test_a_folder_without_the_weights_is_refused_and_leaves_nothing(tmp_path, capsys):
    assert main(["get-pretrained", "--folder", str(tmp_path)]) == 1
    assert f"no {FILE}" in capsys.readouterr().err
    (tmp_path / FILE).write_bytes(b"not weights")
    with pytest.raises(core.InputError, match="does not hold the weights"):
        core.get_pretrained(tmp_path)
    assert pretrained_path() is None


def test_the_features_are_those_of_the_transformers_library(pretrained_folder):
    core.get_pretrained(pretrained_folder)
    features = dinov2.describe(pretrained_weights(), np.random.default_rng(0).random((112, 168, 3)))
    assert features.shape == (8, 12, dinov2.FEATURES)
    known = [0.69, 2.56, 0.41, -2.37, 2.06, -1.92, 1.96, -3.31]  # from Dinov2Model, release 4.46
    np.testing.assert_allclose(features[3, 5, -dinov2.WIDTH :][:8], known, atol=0.15)


def test_a_coarse_draft_is_drawn_again_on_the_edge_of_each_object():
    y, x = np.indices((90, 160))
    truth = (np.hypot(y - 45, x - 40) < 20) | (np.hypot(y - 40, x - 115) < 14)
    pixels = truth + np.random.default_rng(0).normal(0, 0.2, truth.shape)
    coarse = np.maximum(17 - np.hypot(y - 41, x - 43), 17 - np.hypot(y - 42, x - 113)).clip(-4, 4)
    assert dice(coarse > 0, truth) < 0.85
    assert dice(redrawn(np.float32(coarse), pixels[..., None]) > 0, truth) > 0.96
    assert redrawn(np.full(truth.shape, -4, np.float32), pixels[..., None]).max() < 0


def test_the_probe_drafts_before_the_network_can(pretrained_folder, tmp_path, monkeypatch):
    core.get_pretrained(pretrained_folder)
    *cases, (image, truth) = generated_cases(6)
    segmenter = core.train_segmenter(cases, steps=2, gestures=False)
    found = segmenter.propose(image, force=True)
    assert min(dice(found == n, truth == n) for n in (1, 2)) > 0.7
    assert "pretrained features" in segmenter.report() and len(segmenter.scores) == len(cases)

    segmenter.save(path := tmp_path / "a.segmenter")
    monkeypatch.setitem(sys.modules, "torch", None)
    opened = core.open_segmenter(path)
    assert np.array_equal(opened.propose(image, force=True), found)

    pretrained_path().unlink()
    with pytest.raises(core.InputError, match="not on this computer"):
        core.open_segmenter(path).propose(image)
    assert core.open_segmenter(path).propose(image, force=True).shape == truth.shape

    path.write_text(json.dumps(json.loads(path.read_text()) | {"probe": {"weights": "AAAA"}}))
    with pytest.raises(core.InputError, match='"probe"'):
        core.open_segmenter(path)
