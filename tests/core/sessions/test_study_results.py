"""What a study's masks mean, and how its results reach their folders."""

import json
import os
import shutil

import numpy as np
import PIL.Image
import pytest

import core
from core.formats.inputs import fingerprint
from core.formats.ledger import LEDGER, Ledger
from core.formats.native.recipe import Recipe
from core.sessions.study_segmenter import FinishedCases
from main import main
from tests.support.batches import run_in_process
from tests.support.phantoms import ball

SQUARE = np.pad(np.ones((8, 8), np.uint8), 8)


def study_of(folder, masks):
    for name, mask in masks.items():
        for kind, values in (("images", 90 * (mask > 0) + 10), ("masks", mask)):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            PIL.Image.fromarray(values.astype(np.uint8)).save(folder / kind / f"{name}.png")
    return core.open_study(folder)


@pytest.mark.parametrize("values", [(1, 255, 128), (255, 1, 2)])
def test_masks_of_two_values_are_one_label(tmp_path, values):
    study = study_of(tmp_path, {n: SQUARE * value for n, value in enumerate(values)})
    assert study.numbers == "one"
    for name in study.names:
        np.testing.assert_array_equal(study.document(name).labels, SQUARE * values[0])
    study.take_labels(core.LabelTable.of({3: "lesion"}))
    assert {study.document(name).labels.max() for name in study.names} == {3}


def test_a_case_that_shows_only_its_second_class_keeps_that(tmp_path):
    study = study_of(tmp_path, {"a": SQUARE + 2 * np.roll(SQUARE, 8), "b": 2 * SQUARE})
    assert (study.numbers, study.document("images/b.png").labels.max()) == ("classes", 2)


@pytest.mark.parametrize(("are_shuffled", "numbers"), [(True, "counted"), (False, "classes")])
def test_numbers_that_keep_no_size_only_count(tmp_path, are_shuffled, numbers):
    rng, places = np.random.default_rng(0), np.argwhere(np.ones((3, 3))) * 20 + 12
    masks = {}
    for case in range(4):
        radii = rng.permutation(np.linspace(3, 8, 9)) if are_shuffled else np.linspace(3, 8, 9)
        masks[case] = sum((n + 1) * ball((64, 64), places[n], radii[n]) for n in range(9))
    study = study_of(tmp_path, masks)
    assert (study.numbers, FinishedCases.of(study).instances) == (numbers, are_shuffled)
    assert main(["study", str(tmp_path), "--numbers", "counted"]) == 0
    assert FinishedCases.of(core.open_study(tmp_path)).instances


def test_a_damaged_table_is_reported_and_counts_once_it_is_mended(tmp_path):
    (tmp_path / "dataset.json").write_text('{"labels": {"liver": 1,}}')
    study = study_of(tmp_path, {"a": SQUARE})
    assert "dataset.json" in core.export_study(study, tmp_path / "out").notes[0]
    (tmp_path / "dataset.json").write_text('{"labels": {"liver": 1}}')
    assert core.open_study(tmp_path).document("images/a.png").objects[1].name == "liver"


def test_two_studies_never_share_a_store(tmp_path):
    for name in "ab":
        study_of(tmp_path / name, {"case": SQUARE})
    core.open_study(tmp_path / "a", tmp_path / "work").set_status("images/case.png", "Done")
    core.open_study(tmp_path / "a").set_status("images/case.png", "Done")
    for store in (tmp_path / "work", tmp_path / "a" / "contourlab-projects"):
        with pytest.raises(core.InputError, match="holds the work on"):
            core.open_study(tmp_path / "b", store)
    (tmp_path / "a").rename(tmp_path / "c")
    with pytest.raises(core.InputError, match="holds the work on"):
        core.open_study(tmp_path / "b", tmp_path / "work")
    assert core.open_study(tmp_path / "c", tmp_path / "work").status("images/case.png") == "Done"


def test_a_store_elsewhere_is_remembered(tmp_path):
    study_of(tmp_path / "in", {"a": SQUARE})
    study = core.open_study(tmp_path / "in", tmp_path / "work")
    study.set_status("images/a.png", "Done")
    study.remember_store()
    assert core.open_study(tmp_path / "in").status("images/a.png") == "Done"


def test_an_empty_mask_goes_out_as_one(tmp_path):
    study = study_of(tmp_path / "in", {"a": SQUARE, "b": 0 * SQUARE})
    assert not core.open_labels(core.export_study(study, tmp_path / "out").folder / "b.png").any()


def test_a_rule_is_found_where_two_folders_share_words(tmp_path):
    images, masks = tmp_path / "Set2018_Task1-2_Train_Input", tmp_path / "Set2018_Task1_Train_Drawn"
    for folder, end in ((images, ""), (masks, "_outline")):
        folder.mkdir()
        for number in (1, 2):
            core.save_labels(folder / f"Set_000{number}{end}.png", SQUARE)
    study = core.open_study(tmp_path)
    study = study.with_rule(f"{images.name}/Set_0001.png", masks / "Set_0001_outline.png")
    assert [*map(study.mask_path, study.names)] == sorted(masks.iterdir())


@pytest.mark.parametrize("nnunet", [False, True])
def test_an_export_that_is_cut_off_at_any_file_can_be_run_again(tmp_path, monkeypatch, nnunet):
    study, note = study_of(tmp_path / "in", dict.fromkeys("abc", SQUARE)), Ledger.note

    def export():
        return core.export_study(study, tmp_path / "out", nnunet=nnunet)

    for last in range(3):
        noted = []

        def cut_off(*arguments, noted=noted, last=last):
            noted.append(note(*arguments))
            if len(noted) > last:
                raise KeyboardInterrupt

        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Ledger, "note", cut_off)
            export()
        assert export().count == 3
    (tmp_path / "plain").touch()
    modes = {path.stat().st_mode for path in export().folder.rglob("*") if path.is_file()}
    assert modes == {(tmp_path / "plain").stat().st_mode}


def test_an_export_of_an_earlier_release_is_replaced_unless_it_was_edited(tmp_path):
    study, out = study_of(tmp_path / "in", dict.fromkeys("ab", SQUARE)), tmp_path / "out"
    core.export_study(study, out)
    mark = json.loads((out / ".contourlab-output").read_text())
    mark["files"] = {path.name: fingerprint(path) for path in out.glob("*.png")}
    (out / ".contourlab-output").write_text(json.dumps(mark))
    (out / LEDGER).unlink()
    assert core.export_study(study, out).count == 2
    core.save_labels(out / "a.png", 7 * SQUARE)
    with pytest.raises(core.InputError, match=r"edited.*a\.png"):
        core.export_study(study, out)


def test_a_name_that_is_no_text_goes_out(tmp_path):
    name = os.fsdecode(b"M\xfcller")
    study = study_of(tmp_path / "in", {name: SQUARE})
    study.take_labels(core.LabelTable.of({1: "liver"}))
    for _ in range(2):
        assert (core.export_study(study, tmp_path / "out").folder / f"{name}.png").exists()
    assert main(["study", str(tmp_path / "in"), "--measure", str(tmp_path / "all.csv")]) == 0
    row = core.open_table(tmp_path / "all.csv").iloc[0]
    assert (row["image"], row["status"]) == ("images/M?ller.png", "unreviewed")


def test_a_case_with_other_sequences_is_neither_learnt_from_nor_outlined(tmp_path, monkeypatch):
    run_in_process(monkeypatch)
    (folder := tmp_path / "in").mkdir()
    for patient, words in enumerate(("flair t1", "flair t1", "t1 t2")):
        for word in (*words.split(), "seg"):
            core.save_labels(folder / f"p{patient}_{word}.nii.gz", np.stack([SQUARE] * 8))
    study = core.open_study(folder)
    assert FinishedCases.of(study).names == study.names[:2]
    assert study.notes == ["Most cases have flair, t1, but these do not: p2."]
    seeds = [{"kind": "box", "points": [[0, 5, 5], [7, 18, 18]]}]
    (failed,) = core.run_batch(Recipe({"seeds": seeds}), study, tmp_path / "out").failed
    assert (failed.name, "flair and t1" in failed.problem) == ("p2_t1.nii.gz", True)
