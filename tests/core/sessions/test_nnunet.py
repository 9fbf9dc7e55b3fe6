"""What nnU-Net's data sets keep on their way in and out."""

import json

import nibabel
import numpy as np
import PIL.Image
import pytest
import tifffile

import core

MASK = np.pad(np.ones((2, 4, 4), np.uint8), 2)


def save(folder, files):
    for name, values in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        core.save_labels(folder / name, values)


def exported(folder):
    """The export, its dataset.json, and the highest value in each file."""
    export = core.export_study(core.open_study(folder), folder.parent / "out", nnunet=True)
    highest = {
        f"{path.parent.name}/{path.name[:-7]}": nibabel.load(path).get_fdata().max()
        for path in export.folder.glob("*/*.nii.gz")
    }
    return export, json.loads((export.folder / "dataset.json").read_text()), highest


def test_a_sequence_is_the_same_channel_in_every_case(tmp_path):
    tones, folder = {"flair": 10, "t1": 20, "t2": 30, "adc": 40, "seg": 1}, tmp_path / "in"
    for case, words in {
        "a": "t1 t2",
        "b": "flair t1",
        "c": "flair T1",
        "d": "adc flair t1",
    }.items():
        save(folder, {f"{case}_{w}.nii": MASK * tones[w.lower()] for w in (*words.split(), "seg")})
    export, _, highest = exported(folder)
    assert [(highest[f"imagesTr/{n}_0000"], highest[f"imagesTr/{n}_0001"]) for n in "bcd"] == [
        (10, 20)
    ] * 3
    assert len(highest) == 9
    assert export.notes[-1] == "Left out, because their channels are not flair, t1: a_t1.nii."


def test_ignore_stays_the_highest_and_the_test_cases_stay_apart(tmp_path):
    folder = tmp_path / "in"
    save(folder, {f"{name}_0000.nii": MASK for name in ("imagesTr/a", "imagesTs/b", "imagesTs/c")})
    save(folder, {"labelsTr/a.nii": MASK * 3, "labelsTs/b.nii": MASK})
    labels = {"organ": [1, 2], "lesion": 2, "ignore": 3}
    (folder / "dataset.json").write_text(json.dumps({"labels": labels}))
    study = core.open_study(folder)
    study.change(table=study.table.with_new("kidney"))
    _, described, highest = exported(folder)
    assert (described["labels"]["kidney"], described["labels"]["ignore"]) == (4, 5)
    assert (described["regions_class_order"], described["numTraining"]) == ([1, 2, 3, 4], 1)
    assert highest == {
        **{f"{name}_0000": 1 for name in ("imagesTr/a", "imagesTs/b", "imagesTs/c")},
        "labelsTr/a": 5,
        "labelsTs/b": 1,
    }


@pytest.mark.parametrize("depth", [3, 6])
def test_a_tiff_case_has_the_spacing_of_its_json(tmp_path, depth):
    for folder, name in (("imagesTr", "a_0000"), ("labelsTr", "a")):
        (tmp_path / folder).mkdir()
        tifffile.imwrite(tmp_path / folder / f"{name}.tif", MASK[:depth], photometric="minisblack")
        (tmp_path / folder / "a.json").write_text('{"spacing": [2, 0.25, 0.5]}')
    study = core.open_study(tmp_path)
    case = study.document(study.names[0])
    assert case.image.spacing == (2, 0.25, 0.5)
    np.testing.assert_array_equal(case.labels, MASK[:depth])
    (tmp_path / "imagesTr/a.json").write_text('{"spacing": [2, 0, 0.5]}')
    with pytest.raises(core.InputError, match="must give three lengths"):
        study.image(study.names[0])


@pytest.mark.parametrize("ending", ["png", "tif"])
@pytest.mark.parametrize("has_colour", [False, True])
def test_grey_that_was_saved_as_rgb_is_grey(tmp_path, ending, has_colour):
    (folder := tmp_path / "in").mkdir()
    for mode in ("L", "LA", "RGB", "RGBA"):
        for name, values in ((mode, MASK[2] * 90), (f"{mode}_mask", MASK[2])):
            PIL.Image.fromarray(values).convert(mode).save(folder / f"{name}.{ending}")
    study = core.open_study(folder)
    for case in map(study.document, study.names):
        np.testing.assert_array_equal(case.image.pixels, MASK[2] * 90)
        np.testing.assert_array_equal(case.labels, MASK[2])
    if has_colour:
        PIL.Image.fromarray(MASK[2, ..., None] * np.uint8([9, 8, 7])).save(folder / "M.png")
        save(folder, {"M_mask.png": MASK[2]})
    export, described, highest = exported(folder)
    count = 3 if has_colour else 1
    assert (len(described["channel_names"]), export.notes) == (count, [])
    assert len(highest) == (4 + has_colour) * (count + 1)
