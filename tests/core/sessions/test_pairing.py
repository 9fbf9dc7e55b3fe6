"""Which files of a folder make up each case."""

import random

import numpy as np
import PIL.Image
import pytest

import core
from core.document.document import Document
from core.sessions.name_rules import Example
from core.sessions.pairing import Case, pair_files, plain_names
from core.sessions.study_changes import changed_image
from core.sessions.study_pairing import Pairing, masks_for
from tests.support import scans


@pytest.mark.parametrize(
    ("files", "cases"),
    [
        (
            "imagesTr/a_0000.nii.gz imagesTr/a_0001.nii.gz "
            "imagesTs/b_0000.nii.gz labelsTr/a.nii.gz",
            {"a": (2, "labelsTr/a.nii.gz"), "b": (1, None)},
        ),
        (
            "imagesTr/amos_0000.nii imagesTr/amos_0001.nii "
            "labelsTr/amos_0000.nii labelsTr/amos_0001.nii",
            {
                "amos_0000": (1, "labelsTr/amos_0000.nii"),
                "amos_0001": (1, "labelsTr/amos_0001.nii"),
            },
        ),
        ("images/1.jpg images/2.jpg masks/1.png", {"1": (1, "masks/1.png"), "2": (1, None)}),
        ("a.nrrd a.seg.nrrd b.png b_Mask.png", {"a": (1, "a.seg.nrrd"), "b": (1, "b_Mask.png")}),
        ("p/p_flair.nii p/p_seg.nii p/p_t1ce.nii", {"p": (2, "p/p_seg.nii")}),
        ("c/imaging.nii.gz c/segmentation.nii.gz", {"c": (1, "c/segmentation.nii.gz")}),
        ("img/img01.nii label/label01.nii", {"img01": (1, "label/label01.nii")}),
        ("a.tif a.tif.labels.png", {"a": (1, "a.tif.labels.png")}),
        ("f_0000.png f_0001.png", {"f_0000": (1, None), "f_0001": (1, None)}),
        ("t_t1.tif t_t2.tif x_seg.png", {"t_t1": (1, None), "t_t2": (1, None), "x_seg": (1, None)}),
        ("w_img.tif w_masks.tif w_flows.tif", {"w_img": (1, "w_masks.tif")}),
        ("a.nii labels/final/a.nii labels/original/a.nii", {"a": (1, "labels/final/a.nii")}),
        (
            "sub-1/anat/sub-1_T1w.nii derivatives/x/sub-1/anat/sub-1_desc-brain_mask.nii",
            {"sub-1/anat/sub-1_T1w": (1, "derivatives/x/sub-1/anat/sub-1_desc-brain_mask.nii")},
        ),
        ("A_t1.nii a_t2.nii", {"A_t1": (1, None), "a_t2": (1, None)}),
        ("a_t1.nii a_t1.nrrd", {"a_t1.nii": (1, None), "a_t1.nrrd": (1, None)}),
        (
            "imagesTr/p_0002.nii imagesTs/p_0000.nii imagesTs/p_0001.nii labelsTr/p_0002.nii",
            {"p_0002": (1, "labelsTr/p_0002.nii"), "p": (1, None), "p_0001": (1, None)},
        ),
        ("imagesTr/a_0000.nii imagesTr/a_0002.nii labelsTr/a.nii", {"a": (2, "labelsTr/a.nii")}),
        ("a.png a.tif", {"a.png": (1, None), "a.tif": (1, None)}),
    ],
)
def test_the_usual_layouts_are_paired(files, cases):
    found, _ = pair_files(files.split())
    titles = plain_names(found)
    assert {titles[case.name]: (len(case.images), case.mask) for case in found} == cases


def study_of(folder, files):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return core.open_study(folder)


def masks_of(study):
    return {name: case.mask for name, case in study.cases.items()}


@pytest.mark.parametrize(
    ("files", "images"),
    [
        ("images/a.png images/a.tif masks/a.png", 2),
        ("a.png a_img.png a_mask.png", 2),
        ("a.png a_mask.png a_seg.png", 1),
        ("images/a.png masks/a.png masks/a.tif", 1),
        ("images/a.png labels/a.png masks/a.png", 1),
    ],
)
def test_a_doubt_is_told_until_the_user_settles_it(tmp_path, files, images):
    files = files.split()
    study = study_of(tmp_path, files)
    assert masks_of(study) == dict.fromkeys(files[:images])
    assert tuple(study.paired.spare) == tuple(files[images:])
    note = Pairing().apply(tmp_path, ()).note
    assert all(name in note for name in files)
    study = study.with_mask(files[0], tmp_path / files[-1])
    assert (study.cases[files[0]].mask, tuple(study.paired.spare)) == (files[-1], ())
    assert len(study.cases) == images


def test_a_data_set_with_one_channel_numbers_patients(tmp_path):
    (tmp_path / "dataset.json").write_text('{"modality": {"0": "CT"}}')
    assert len(study_of(tmp_path, [f"imagesTs/p_000{n}.nii" for n in range(3)]).cases) == 3


USUAL = [
    ("images/{}.png", "masks/{}.png"),
    ("images/{}.jpg", "truth/{}_segmentation.png"),
    ("train_images/x/{}.tif", "train_masks/x/{}.tif"),
    ("{}.tif", "{}_cp_masks.png"),
    ("{}_img.tif", "{}_masks.tif"),
    ("{}.tif", "{}.tif.labels.png"),
    ("{}.nrrd", "{}.seg.nrrd"),
    ("{}.nii.gz", "labels/final/{}.nii.gz"),
    ("imagesTr/{}_0000.nii.gz", "labelsTr/{}.nii.gz"),
    ("{}/imaging.nii.gz", "{}/segmentation.nii.gz"),
    ("{0}/{0}_flair.nii", "{0}/{0}_seg.nii"),
    ("sub-{0}/sub-{0}_T2w.nii", "derivatives/labels/sub-{0}/sub-{0}_T2w_label-SC_seg.nii"),
]
UNUSUAL = [
    ("photos/{}.jpg", "reader1/{}-outline.png"),
    ("{}.jpg", "{}.png"),
    ("{0}/{0}_dixon.nii", "drawn/roi_{0}.nii"),
    ("01/t {}.tif", "01_GT/SEG/man {}.tif"),
]
PIECES = ("a", "A", "CD4", "+", "-", "_", "1", "01", "10", " ", "é", "GT_", "(2)", "z")


@pytest.mark.parametrize(("image", "mask"), USUAL + UNUSUAL)
def test_no_case_gets_a_mask_that_was_not_written_for_it(image, mask):
    rng = random.Random(image + mask)
    own = None
    if (image, mask) in UNUSUAL:
        own = Pairing().with_rule(Case((image.format("p7"),)), mask.format("p7")).example.rule
    for _ in range(40):
        names = {"".join(rng.choices(PIECES, k=rng.randint(1, 3))) for _ in range(25)}
        written = {image.format(name): mask.format(name) for name in sorted(names)}
        files = [name for name in (*written, *written.values()) if rng.random() < 0.8]
        rng.shuffle(files)
        found = {case.name: case for case in pair_files(files, own=own)[0]}
        for name, case in found.items():
            assert case.images == (name,)
            assert case.mask in (None, written.get(name))
        for name in written.keys() & files:
            assert found[name].mask == (written[name] if written[name] in files else None)


@pytest.mark.parametrize(
    ("image", "mask", "words"),
    [
        ("photos/1", "reader1/1.png", "photos/<name> is reader1/<name>.png"),
        ("p1/p1_dixon", "drawn/p1_roi.zip", "<name>/<name>_dixon is drawn/<name>_roi.zip"),
        ("01/t005", "01_GT/m005.tif", "<name 1>/t<name 2> is <name 1>_GT/m<name 2>.tif"),
    ],
)
def test_a_rule_is_told_in_words(image, mask, words):
    assert str(Example(image, mask)) == f"The mask of {words}."


def test_the_users_rule_is_kept_and_comes_before_the_usual_ones(tmp_path):
    files = [f"in/{n}{end}" for n in "ab" for end in ("_t1.nii", "_t2.nii", "_seg.nii")]
    study_of(tmp_path, [*files, "rois/a [x].zip", "rois/b [x].zip", "rois/c [x].zip", "z.png"])
    study = core.open_study(tmp_path / "in")
    with pytest.raises(core.InputError, match="in common"):
        Pairing().with_rule(study.cases["a_t1.nii"], "z.png")
    study.with_rule("a_t1.nii", tmp_path / "rois/a [x].zip")
    assert masks_of(core.open_study(study.path)) == {
        f"{n}_t1.nii": (tmp_path / f"rois/{n} [x].zip").as_posix() for n in "ab"
    }


@pytest.mark.parametrize(
    "layout",
    ["{}.nii.gz", "{}_reader2.png", "masks/{}.png", "labels/images/{}.tif.labels.png", "{}_gt.png"],
)
def test_references_are_exact(tmp_path, layout):
    names = ["CD4+", "CD4-", "z_10", "z_-10", "p1", "p1_2", "p1_left"]
    study = study_of(tmp_path / "in", [f"images/{name}.tif" for name in (*names, "z", "CD4")])
    study_of(tmp_path / "out", [*map(layout.format, [*names, "z_3"]), "dataset.json"])
    assert masks_for(study.cases, study.path, study.titles, tmp_path / "out") == {
        f"images/{name}.tif": tmp_path / "out" / layout.format(name) for name in names
    }


def test_two_sets_of_references_are_refused(tmp_path):
    study = study_of(tmp_path / "in", ["a.png", "b.png"])
    study_of(tmp_path / "out", ["a_ann.png", "b_bob.png"])
    with pytest.raises(core.InputError, match="_ann and _bob"):
        masks_for(study.cases, study.path, study.titles, tmp_path / "out")


def test_two_patients_in_one_frame_of_reference_stay_apart(tmp_path):
    for patient, modality in (("1", "CT"), ("2", "PT")):
        tags = {"PatientID": patient, "Modality": modality, "SeriesInstanceUID": f"1.2.{patient}"}
        slices = scans.slices_of(np.zeros((3, 8, 8), np.int16), FrameOfReferenceUID="1.6", **tags)
        scans.save_series(slices, tmp_path / patient)
    assert core.open_study(tmp_path).names == ("1", "2")


def test_work_that_was_saved_on_grey_as_rgb_still_fits_its_file(tmp_path):
    pixels = np.arange(16, dtype=np.uint8).reshape(4, 4, 1).repeat(3, -1)
    PIL.Image.fromarray(pixels).save(tmp_path / "a.png")
    saved = Document(core.Image(pixels, channels=True, rgb=True))
    saved.source_stamp = "of another copy"
    assert changed_image(core.open_study(tmp_path), "a.png", saved) is None
