import json

import numpy as np
import pytest

import core
from core.segmentation.pixel_classifier import PixelClassifier


def tissue(width):
    classes = np.zeros((60, 90), np.uint8)
    classes[10:50, 5 : 5 + width], classes[10:50, 45:85] = 1, 2
    colours = np.array([[230, 230, 230], [120, 60, 160], [220, 120, 150]])[classes]
    noise = np.random.default_rng(0).normal(0, 12, colours.shape)
    return core.Image(colours + noise, channels=True), classes


def test_several_classes_give_area_shares_and_objects_in_another_image():
    paths = [[[3, 3], [3, 80], [56, 87], [55, 3]], [[12, 8], [47, 42]], [[12, 48], [47, 82]]]
    strokes = [
        {"kind": "stroke", "points": p, "label": n, "radius": 2} for n, p in enumerate(paths)
    ]
    taught = core.train_classifier(tissue(40)[0], strokes, names={1: "tumour", 2: "stroma"})
    stored = PixelClassifier.from_json(json.loads(json.dumps(taught.to_json())))
    image, classes = tissue(20)
    shares = 100 * np.bincount(classes.ravel()) / classes.size
    expected = dict(zip(["background", "tumour", "stroma"], shares, strict=True))
    assert stored.area_shares(image) == pytest.approx(expected, abs=3)
    labels, names = core.taught_objects(image, stored, min_size=100)
    assert (len(names), names[labels[30, 15]], names[labels[30, 60]]) == (2, "tumour", "stroma")
    click = {"kind": "click", "points": [[30, 60]]}
    outlined = core.segment(tissue(40)[0], click, classifier=stored).labels
    assert core.compare(outlined, classes == 2).dice > 0.9
