"""Whatever is in a file, our readers give a result or an InputError."""

import json
import random
import tracemalloc
import warnings
from collections import Counter

import numpy as np
import pytest

import core
from core.formats.files import read_json
from core.formats.native.lesson import Lesson, open_lesson, save_lesson
from core.formats.native.project import open_document
from core.formats.native.recipe import Recipe, open_recipe
from core.learning.datasets import DATASETS
from core.segmentation.finder import Finder
from tests.conftest import ROOT
from tests.support.fuzzing import EFFORT, damaged_bytes, damaged_tree
from tests.support.phantoms import ball, photographed

FIXTURES = ROOT / "tests" / "fixtures"
DISC = ball((40, 40), (20, 20), 9)
IMAGE = core.Image(photographed(DISC, 0.05))
SEEDS = [
    {"kind": "box", "points": [[8, 8], [32, 32]]},
    {"kind": "stroke", "points": [[2, 2], [2, 9]], "radius": 1, "label": 0},
    {"kind": "mask", "mask": [[1, 1], [1, 0]], "origin": [19, 19]},
]
TABLE = b'Week 2\n\nid;size;kind\n007;1.250,5;a\n008;2,5;"b;c"\n009;NA;a\nTotal;1253;\n'
HOUSES = DATASETS["house-prices"].make().head(5)


def a_lesson(path):
    save_lesson(path, Lesson("Title", "learn", ("Text",), {"values": np.arange(6)}))
    return path.read_bytes()


def as_bytes(tree):
    return json.dumps(tree).encode()


READERS = {
    "seeds": (
        lambda _: as_bytes(SEEDS),
        lambda path: core.segment(IMAGE, read_json(path), "geodesic"),
    ),
    "recipe": (
        lambda _: as_bytes(
            Recipe(
                {"method": "snake", "parameters": {"alpha": 1}, "seeds": SEEDS, "channels": [0]},
                spacing=[1, 1],
                unit="mm",
            ).to_json()
        ),
        open_recipe,
    ),
    "finder": (
        lambda _: as_bytes(Recipe(finder=Finder.train(IMAGE, DISC).to_json()).to_json()),
        open_recipe,
    ),
    "model": (
        lambda _: (FIXTURES / "model-1.json").read_bytes(),
        lambda path: core.open_model(path).predict(HOUSES),
    ),
    "lesson": (a_lesson, open_lesson),
    "project": (lambda _: (FIXTURES / "project-1.contourlab").read_bytes(), open_document),
    "table": (lambda _: TABLE, core.open_table),
}


@pytest.mark.parametrize("name", READERS)
def test_a_result_or_a_refusal(name, tmp_path):
    path, chance, outcomes = tmp_path / "input", random.Random(0), Counter()
    make, read = READERS[name]
    path.write_bytes(clean := make(path))
    read(path)
    tracemalloc.start()
    try:
        for _ in range(120 * EFFORT):
            if clean[:1] in b"[{" and chance.random() < 0.75:
                path.write_bytes(as_bytes(damaged_tree(json.loads(clean), chance)))
            else:
                path.write_bytes(damaged_bytes(clean, chance))
            try:
                with warnings.catch_warnings(action="ignore"):
                    read(path)
            except core.InputError as refusal:
                outcomes[str(refusal)] += 1
        assert tracemalloc.get_traced_memory()[1] < 200 * 2**20
    finally:
        tracemalloc.stop()
    assert outcomes
