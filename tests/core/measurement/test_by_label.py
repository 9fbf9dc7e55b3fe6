import numpy as np
import pydicom
import pytest

import core
from core.document.label_table import LabelTable
from core.measurement.by_label import matched_by_name
from core.measurement.comparison import Agreement
from main import main
from tests.support import scans


def kidneys(left=1, right=2):
    labels = np.zeros((3, 10, 20), np.uint8)
    labels[:, 2:8, 2:6], labels[:, 2:8, 12:16] = left, right
    return labels


def test_swapped_labels_score_nothing_though_their_pool_agrees():
    score = core.compare(kidneys(), kidneys(2, 1), (3, 1, 0.5))
    assert (score.dice, score.mean_distance) == (1, 0)
    assert [(n, s.dice, s.distance_95) for n, s in score.by_label.items()] == [(1, 0, 5), (2, 0, 5)]


def test_a_label_that_one_side_lacks_counts_as_missed():
    score = core.compare(kidneys(1, 0), kidneys(1, 7))
    assert score.by_label == {1: Agreement(1, 0, 0), 7: Agreement(0, None, None)}
    table = score.table({1: "left"}, "mm")
    assert table["name"].tolist() == ["left", "", "all labels pooled"]
    assert table["Dice"].tolist() == pytest.approx([1, 0, 2 / 3])


def test_a_white_mask_stands_for_the_one_label_and_any_values_can_be_pooled():
    assert core.compare(kidneys(3, 3), kidneys(255, 255)).by_label == {3: Agreement(1, 0, 0)}
    assert core.compare(kidneys() * -0.5, kidneys() > 0).dice == 1


def test_names_outrank_numbers():
    theirs = {2: "Kidney_L", 1: "body"}
    (reference,), names = matched_by_name([kidneys(2, 1)], theirs, {1: "kidney l", 2: "kidney r"})
    assert np.array_equal(reference, kidneys(1, 3))
    assert names == {1: "kidney l", 2: "kidney r", 3: "body"}


def test_the_commands_convert_and_compare_by_label(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    image = core.open_image(scans.save_series(scans.slices_of(kidneys()), tmp_path / "ct"))
    core.save_labels("ours.nii", kidneys(), image)
    core.save_labels("swapped.nii", kidneys(2, 1), image)
    for line in (
        "convert ct ours.nii --out seg.dcm --name 1=left --name 2=right --colour 1=#ff0000",
        "convert ct seg.dcm --out rs.dcm --dicom rtstruct --structures left",
        "convert ct swapped.nii --out theirs.dcm --dicom rtstruct --name 2=left --name 1=right",
        "compare ct ours.nii swapped.nii --out numbers.csv",
        "compare ct seg.dcm theirs.dcm --out names.csv",
    ):
        assert main(line.split()) == 0
    printed = capsys.readouterr().out
    assert "carries the patient's" in printed
    assert "pooled into one mask:\nDice: 1.0000" in printed
    data = pydicom.dcmread("rs.dcm")
    assert [roi.ROIName for roi in data.StructureSetROISequence] == ["left"]
    assert data.ROIContourSequence[0].ROIDisplayColor == [255, 0, 0]
    assert core.open_table("numbers.csv")["Dice"].tolist() == [0, 0, 1]
    assert core.open_table("names.csv")["Dice"].tolist() == [1, 1, 1]


def test_a_study_is_compared_case_by_case_and_exported_as_dicom(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    predictions = {"p1": kidneys(), "p10": kidneys(2, 1), "p2": kidneys(1, 0), "p3": None}
    for folder in ("study/masks", "model"):
        (tmp_path / folder).mkdir(parents=True)
    for case, predicted in predictions.items():
        slices = scans.slices_of(kidneys(), PatientID=case)
        image = core.open_image(scans.save_series(slices, tmp_path / "study/images" / case))
        core.save_labels(f"study/masks/{case}.dcm", kidneys(0 if case == "p3" else 1), image)
        if predicted is not None:
            core.save_labels(f"model/{case}_fold0.nii.gz", predicted, image)
    core.open_study("study").take_labels(LabelTable.of({1: "left", 2: "right"}))
    result = core.compare_study("study", labels="model")
    assert result.summary["name"].tolist() == ["left", "right", "all labels pooled"]
    assert result.summary["Dice"].tolist() == pytest.approx([2 / 3, 1 / 3, 8 / 9])
    assert result.summary["missed"].tolist() == [0, 1, 0]
    assert result.summary["worst case"].tolist() == ["p10", "p2", "p2"]
    assert result.notes == ["No mask to score. Left out: p3."]
    with pytest.raises(core.InputError, match="No case could be compared"):
        core.compare_study("study")
    assert main(["study", "study", "--export", "out", "--dicom", "seg"]) == 0
    last = pydicom.dcmread("out/p3.dcm")
    assert (last.PatientID, last.SegmentSequence[1].SegmentLabel) == ("p3", "right")
    assert main(["compare-study", "study", "--reference", "out", "--out", "all.csv"]) == 0
    assert core.open_table("all.csv")["Dice"].tolist() == [1] * 11
    assert "all labels pooled" in capsys.readouterr().out
