"""What the release with version 2 of projects stored. The fixtures were written by it."""

import json
import shutil

import numpy as np
import pytest

import core
from core.formats.native.lesson import open_lesson
from core.formats.native.project import open_document
from core.measurement.comparison import dice
from core.sessions.segment import SegmentState
from tests.conftest import ROOT
from tests.support.batches import run_in_process
from tests.support.studies import paired_organs

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def folder(tmp_path):
    """Its masks have 1 for the cyst and 2 for the liver, and its table has those swapped."""
    return shutil.copytree(FIXTURES / "study-2", tmp_path / "study")


def organs(folder, case):
    document = core.open_study(folder).document(f"images/{case}.png")
    return [(n, document.objects[n].name) for n in document.labels[25, [20, 60]].tolist()]


def test_a_project_and_a_lesson_keep_their_objects_and_their_waiting_outlines():
    lesson = SegmentState.from_tree(open_lesson(FIXTURES / "segment-2.lesson").setup)
    for state in (core.open_project(FIXTURES / "project-2-waiting.contourlab").segment, lesson):
        assert not state.damage
        assert state.document.table.names == {2: "liver", 5: "kidney"}
        assert state.document.labels[25, [20, 60, 100]].tolist() == [2, 0, 0]
        assert [(seed.kind, seed.label) for seed in state.seeds] == [("box", 5), ("box", 6)]
        assert not state.document.outlining.is_written


def test_a_study_with_swapped_numbers_opens_whole(folder):
    study = core.open_study(folder)
    assert list(study.statuses().values()) == ["Done", "Started", "To review"]
    for case in "abc":
        assert organs(folder, case) == [(2, "cyst"), (1, "liver")]
    stored = open_document(study.project_path("images/a.png"))
    np.testing.assert_array_equal(study.document("images/a.png").labels > 0, stored.labels > 0)
    assert len(stored.objects) == 3


@pytest.mark.parametrize("name", ["dataset.json", "labels.txt"])
def test_a_table_saved_into_its_study_speaks_only_for_masks_that_come_later(folder, name):
    study = core.open_study(folder)
    (folder / "dataset.json").unlink()
    core.save_label_table(folder / name, study.table)
    shutil.copy(folder / "images" / "c.png", folder / "images" / "d.png")
    core.save_labels(folder / "masks" / "d.png", study.document("images/c.png").labels)
    for _ in range(2):
        assert organs(folder, "c") == organs(folder, "d") == [(2, "cyst"), (1, "liver")]
        core.save_label_table(folder / name, study.table.renumbered(1, 2))


def test_a_segmenter_keeps_left_and_right_in_a_study_with_other_numbers(folder):
    segmenter = core.open_segmenter(FIXTURES / "kidneys-1.segmenter")
    image, truth = paired_organs(1, seed=99)[0]
    assert dice(segmenter.propose(image) == 7, truth == 7) > 0.85
    shutil.rmtree(folder / "contourlab-projects")
    labels = {"left kidney": 3, "right kidney": 7}
    (folder / "dataset.json").write_text(json.dumps({"labels": labels}))
    table = core.open_study(folder).table
    assert dice(segmenter.for_table(table).propose(image) == 3, truth == 7) > 0.85
    renamed = segmenter.table.with_changed(3, name="ren dexter")
    assert segmenter.for_table(renamed, is_own=True).labels == (3, 7)


@pytest.mark.parametrize(("kind", "expected"), [("seeds", [0, 5, 6]), ("finder", [5, 5, 5])])
def test_a_recipe_gives_its_labels(tmp_path, kind, expected, monkeypatch):
    run_in_process(monkeypatch)
    image = shutil.copy(FIXTURES / "study-2" / "images" / "a.png", tmp_path)
    core.run_batch(FIXTURES / f"recipe-2-{kind}.json", [image], tmp_path / "out", jobs=1)
    (written,) = (tmp_path / "out" / "labels").glob("*.png")
    assert core.open_labels(written)[25, [20, 60, 100]].tolist() == expected
