"""A study whose files are paired by their DICOM headers."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import core
from core.document.document import Document
from core.sessions.study_changes import changed_image
from tests.support import scans

VOLUME = scans.egg_scan()[:4]


def series(folder, number, frame, modality="CT"):
    ids = {"SeriesInstanceUID": f"1.5.{number}", "FrameOfReferenceUID": f"1.6.{frame}"}
    slices = scans.slices_of(VOLUME + number, StudyInstanceUID="1.4", Modality=modality, **ids)
    return core.open_image(scans.save_series(slices, folder))


def draw(path, image, liver, gtv, kind="rtstruct"):
    labels = np.zeros(VOLUME.shape, np.uint8)
    labels[1, 5:15, 5:15], labels[2, 20:25, 20:25] = liver, gtv
    path.parent.mkdir(exist_ok=True)
    core.save_labels(path, labels, image, names={liver: "Liver", gtv: "GTV"}, dicom=kind)


def test_masks_find_their_series_and_names_get_one_number(tmp_path):
    folder = tmp_path / "in"
    first, second = series(folder / "a/CT", 1, 1), series(folder / "b/2-scan", 2, 2)
    series(folder / "b/4-scan", 3, 2, "PT")
    draw(folder / "exported/1-1.dcm", first, 1, 2)
    draw(folder / "b/2-scan/AA.dcm", second, 2, 1, "seg")
    draw(folder / "b/RS.dcm", second, 1, 2)
    study = core.open_study(folder)
    assert [(case.images, case.mask) for case in study.cases.values()] == [
        (("a/CT",), "exported/1-1.dcm"),
        (("b/2-scan", "b/4-scan"), "b/2-scan/AA.dcm"),
    ]
    assert "b/RS.dcm" in study.notes[0]
    table = study.table
    for name in study.names:
        labels = study.document(name).labels
        assert [table.names[n] for n in (labels[1, 9, 9], labels[2, 22, 22])] == ["Liver", "GTV"]
    assert core.export_study(study, tmp_path / "out", dicom="rtstruct").count == 2


def test_an_export_tells_what_its_masks_leave_out(tmp_path):
    folder, square = tmp_path / "in", scans.square(1, 5, 15)
    (folder / "masks").mkdir(parents=True)
    for name, others in (("a", {"Isocentre": []}), ("b", {"Body": [scans.square(1, 2, 30)]})):
        series(folder / "images" / name, ord(name), ord(name))
        scans.structure_set(folder / "masks" / f"{name}.dcm", GTV=[square], **others)
    study = core.open_study(folder)
    for nnunet in (False, True):
        result = core.export_study(study, tmp_path / f"out{nnunet}", nnunet=nnunet)
        assert result.count == 2
        assert "Left out: Isocentre" in result.notes[0]
    assert "the smaller lies on top: images/b" in result.notes[1]
    whole = core.open_structures(tmp_path / "outFalse" / "b.seg.nrrd", study.image("images/b"))
    assert (whole["Body"] >= whole["GTV"]).all()
    with pytest.warns(UserWarning, match="Isocentre"):
        study.document("images/a")


def test_sequences_have_the_names_that_their_data_set_gives(tmp_path):
    (tmp_path / "imagesTr").mkdir()
    for n in range(2):
        core.save_labels(tmp_path / f"imagesTr/a_000{n}.nii.gz", scans.egg())
    (tmp_path / "dataset.json").write_text(json.dumps({"channel_names": {0: "CT", 1: "PET"}}))
    image = core.open_study(tmp_path).image("imagesTr/a_0000.nii.gz")
    assert (image.channel_names, image.tones.colours[1]) == (("CT", "PET"), "hot")


def test_a_padded_case_of_version_1_is_unchanged_and_gains_its_pet(tmp_path):
    stored = VOLUME.copy()
    stored[:, :, :3] = -2000
    slices = scans.slices_of(stored, FrameOfReferenceUID="1.6.1")
    for data in slices:
        data.add_new("PixelPaddingValue", "SS", -2000)
    image = core.open_image(scans.save_series(slices, tmp_path / "CT"))
    series(tmp_path / "PET", 2, 1, "PT")
    saved = Document(replace(image, pixels=stored, padding=None))
    assert changed_image(core.open_study(tmp_path), "CT", saved) is None
    assert saved.image.channel_names == ("CT", "PET")


def test_a_slice_spacing_that_files_lack_is_told_and_can_be_set_for_all(tmp_path):
    sizes = {"axes": "ZYX", "PhysicalSizeX": 0.3, "PhysicalSizeY": 0.3}
    tifffile.imwrite(tmp_path / "a.ome.tif", scans.egg_scan(), metadata=sizes)
    study = core.open_study(tmp_path)
    assert "no slice spacing" in study.image("a.ome.tif").caution
    study.change(spacing=(2, 0.5, 0.5), unit="µm")
    image = study.image("a.ome.tif")
    assert (image.spacing, image.caution) == (pytest.approx((2, 0.3, 0.3)), "")
