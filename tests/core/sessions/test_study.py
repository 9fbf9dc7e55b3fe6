"""Label tables, pairing and exports of a study, with no window."""

import json
import shutil
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import core
from core.document.document import Document
from core.document.label_table import LabelTable
from core.document.objects import colour_of
from core.document.relabelling import imported, table_of_objects, with_table
from core.formats.native.project import open_document
from core.imaging.boxes import Patch
from core.sessions.case_opening import each_case
from main import main
from tests.conftest import ROOT

ORGANS = LabelTable.of({1: "liver", 2: "left kidney", 5: "Spleen, é"}, {1: "#ff0000"})
STRIPES = np.repeat(np.arange(4, dtype=np.uint16), 4).reshape(4, 4)


@pytest.mark.parametrize("name", ["labels.txt", "dataset.json"])
def test_a_table_comes_back_from_its_files(tmp_path, name):
    core.save_label_table(tmp_path / name, ORGANS)
    found = core.open_label_table(tmp_path / name)
    assert found.names == ORGANS.names
    assert found.colours[1] == ("#ff0000" if name == "labels.txt" else colour_of(1))


@pytest.mark.parametrize(
    "labels",
    [
        {"0": "background", "1": "oedema", "2": "core"},
        {"background": 0, "oedema": [1, 2], "core": 2},
        {"background": "0", "oedema": 1.0, "core": [2]},
    ],
)
def test_each_form_of_dataset_json_is_read(tmp_path, labels):
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": labels}))
    assert core.open_label_table(tmp_path / "dataset.json").names == {1: "oedema", 2: "core"}


@pytest.mark.parametrize("labels", [STRIPES, np.stack([STRIPES, STRIPES.T])])
def test_a_seg_nrrd_keeps_names_and_colours(tmp_path, labels):
    sitk, path = pytest.importorskip("SimpleITK"), tmp_path / "a.seg.nrrd"
    like = core.Image(labels, (2, 0.5, 0.7)[-labels.ndim :])
    core.save_labels(path, labels, like, names=ORGANS.names, colours=ORGANS.colours)
    np.testing.assert_array_equal(core.open_labels(path, like), labels)
    table = core.open_label_table(path)
    assert (table.names, table.colours[1]) == (ORGANS.names | {3: "Object 3"}, "#ff0000")
    peer = sitk.ReadImage(path)
    assert (peer.GetMetaData("Segment0_Name"), peer.GetSpacing()[:2]) == ("liver", (0.7, 0.5))


def test_a_thousand_labels_have_different_colours():
    assert len({colour_of(n) for n in range(1, 1001)}) == 1000


def test_a_colour_mask_is_matched_by_colour_and_names_by_name():
    document = Document(core.Image(STRIPES))
    document.table = ORGANS
    colours = {1: "#123456", 2: "#fe0100", 3: ORGANS.colours[5]}
    document.commit(imported(document, STRIPES, {}, colours, True))
    assert document.labels[:, 0].tolist() == [0, 6, 1, 5]
    document.commit(imported(document, STRIPES, {1: "Left_Kidney", 2: "cyst"}, {}, True))
    assert document.labels[:, 0].tolist() == [0, 2, 6, 3]
    assert [document.objects[n].name for n in (2, 6, 3)] == ["left kidney", "cyst", "Object 3"]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 5), st.integers(1, 5)), max_size=6))
def test_no_change_to_the_table_changes_a_shape_and_each_can_be_undone(steps):
    document = Document(core.Image(STRIPES))
    document.add_objects("Accept", Patch((0, 0), STRIPES))
    document.edit("Lock", objects={1: replace(document.objects[1], locked=True)})
    first = (document.labels.copy(), dict(document.objects))
    for kind, a, b in steps:
        table = document.table
        made = [
            table.with_new(),
            table.renumbered(a, b),
            table.without(a),
            table_of_objects(document),
        ]
        document.commit(with_table(document, made[kind]))
        numbers = document.labels[1:, 0].tolist()
        assert sorted(numbers) == sorted(document.objects)
        for number in set(numbers) & document.table.labels.keys():
            assert document.objects[number].name == document.table.names[number]
    while len(document.undoable) > 2:
        document.undo()
    np.testing.assert_array_equal(document.labels, first[0])
    assert (document.objects, document.table) == (first[1], LabelTable())


def test_a_folder_of_version_1_opens_whole_and_its_names_become_labels(tmp_path):
    study = core.open_study(shutil.copytree(ROOT / "tests/fixtures/cases-1", tmp_path / "in"))
    assert study.statuses() == {"a.png": "Done", "b.png": "Started", "c.png": "Skipped"}
    for name, document in each_case(study, study.with_work(), left_out := []):
        stored = open_document(study.project_path(name))
        np.testing.assert_array_equal(document.labels, stored.labels)
        assert document.objects == stored.objects
    assert not left_out
    study.take_labels(table_of_objects(study.document("a.png")))
    assert core.export_study(study, tmp_path / "out").count == 2
    for name in ("a.png", "b.png"):  # the liver was 2 in one, and 1 in the other
        assert core.open_labels(tmp_path / "out" / name)[30, [30, 85]].tolist() == [1, 2]


@pytest.fixture
def raw(tmp_path):
    sitk = pytest.importorskip("SimpleITK")
    labels = np.stack([STRIPES // 2 * 3] * 3).astype(np.uint8)
    for name, values in {
        "imagesTr/{}_0000": labels * 7.5,
        "imagesTr/{}_0001": labels + 9,
        "labelsTr/{}": labels,
    }.items():
        for case in "ab":
            image = sitk.GetImageFromArray(values)
            image.SetSpacing((0.5, 0.7, 3))
            image.SetOrigin((4, -5, 6))
            (path := tmp_path / "raw" / f"{name.format(case)}.nii.gz").parent.mkdir(
                parents=True, exist_ok=True
            )
            sitk.WriteImage(image, path)
    content = {"labels": {"background": 0, "tumour": 3}, "channel_names": {"0": "CT", "1": "PET"}}
    (tmp_path / "raw" / "dataset.json").write_text(json.dumps(content))
    return tmp_path / "raw"


def test_an_nnunet_folder_goes_out_as_it_came_in(raw, tmp_path):
    import SimpleITK

    study = core.open_study(raw)
    assert (len(study.finished()), study.document(study.names[0]).objects[3].name) == (2, "tumour")
    assert main(["study", str(raw), "--nnunet", str(tmp_path / "out")]) == 0
    out = tmp_path / "out" / "Dataset001_raw"
    assert json.loads((out / "dataset.json").read_text()) == {
        "channel_names": {"0": "CT", "1": "PET"},
        "labels": {"background": 0, "unused_1": 1, "unused_2": 2, "tumour": 3},
        "numTraining": 2,
        "file_ending": ".nii.gz",
    }
    for path in raw.rglob("*.nii.gz"):
        given, made = (SimpleITK.ReadImage(folder / path.relative_to(raw)) for folder in (raw, out))
        assert (made.GetSpacing(), made.GetOrigin()) == (given.GetSpacing(), given.GetOrigin())
        np.testing.assert_array_equal(*map(SimpleITK.GetArrayFromImage, (made, given)))
    assert core.open_study(out).cases == study.cases


def test_the_pairing_can_be_changed_and_no_file_vanishes(raw):
    study = core.open_study(raw)
    first, second = study.names
    study = study.with_mask(first, None).with_sequences(second, [])
    assert study.names == (first, second, "imagesTr/b_0001.nii.gz", "labelsTr/a.nii.gz")
    assert core.open_study(raw).cases == study.cases
    assert len(study.with_pairing(False).names) == 6


def test_white_masks_are_the_one_label(tmp_path):
    white = np.pad(np.full((4, 6), 255, np.uint8), 4)
    for name in ("a.png", "a_mask.png"):
        PIL.Image.fromarray(white).save(tmp_path / name)
    study = core.open_study(tmp_path)
    out = core.export_study(study, tmp_path / "out", nnunet=True).folder
    assert core.open_label_table(out / "dataset.json").names == {1: "object"}
    np.testing.assert_array_equal(core.open_labels(out / "labelsTr" / "a.nii.gz"), white // 255)
    study.take_labels(LabelTable.of({2: "lesion"}))
    np.testing.assert_array_equal(study.document("a.png").labels, white // 255 * 2)


def test_colour_masks_get_the_same_numbers_in_every_case(tmp_path):
    colours = np.array([[0, 0, 0], [0, 0, 255], [255, 0, 0]], np.uint8)
    for name, number in (("a", 1), ("b", 2)):
        mask = np.pad(np.full((4, 4), number), 4)
        PIL.Image.fromarray(mask.astype(np.uint8)).save(tmp_path / f"{name}.png")
        PIL.Image.fromarray(colours[mask]).save(tmp_path / f"{name}_mask.png")
    study = core.open_study(tmp_path)
    with pytest.raises(core.InputError, match="label table lacks"):
        core.export_study(study, tmp_path / "out", nnunet=True)
    study.take_labels(LabelTable.of({4: "vein", 7: "artery"}, {4: "#0000ff", 7: "#ff0000"}))
    assert [study.document(name).labels.max() for name in study.names] == [4, 7]
