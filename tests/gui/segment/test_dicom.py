import numpy as np
import pydicom
import pytest
from PySide6.QtTest import QTest
from scipy.ndimage import distance_transform_edt

import core
from gui.shell import dialogs
from tests.support import scans

BOX = [(scans.CENTRE + side * 1.15 * scans.RADII / scans.SPACING)[1:] for side in (-1, 1)]


@pytest.fixture
def series(user, tmp_path):
    slices = scans.slices_of(scans.egg_scan(), BodyPartExamined="LIVER", SeriesNumber=3)
    folder = scans.save_series(slices, tmp_path / "Zzyzx")
    user.window.open_path(folder)
    user.settle()
    user.segment.canvas.go_to(scans.CENTRE)
    return folder


def test_a_reopened_project_exports_under_its_patient_and_says_so(
    user, series, answers, tmp_path, monkeypatch
):
    asked = []
    monkeypatch.setattr(dialogs, "ask", lambda _, text, __: asked.append(text) or answers.pop(0))
    assert user.window.windowTitle().startswith("CT liver, axial, series 3")
    user.choose_method("chan-vese")
    user.drag(BOX)
    user.settle()
    user.key("Return")
    user.settle()
    answers.append(tmp_path / "work.contourlab")
    user.key("Ctrl+S")
    user.settle()
    user.window.open_path(tmp_path / "work.contourlab")
    user.settle()
    answers += ["SEG", tmp_path / "seg.dcm"]
    user.command("DICOM…")
    user.settle()
    assert "patient's name" in asked[0]
    moved = series.rename(tmp_path / "moved")
    answers += ["RTSTRUCT", tmp_path / "rs.dcm", "Find the series…", moved]
    user.command("DICOM…")
    user.settle()
    for name in ("seg.dcm", "rs.dcm"):
        assert pydicom.dcmread(tmp_path / name).PatientID == scans.PATIENT["PatientID"]
        labels = core.open_labels(tmp_path / name, core.open_image(moved))
        assert np.array_equal(labels, user.session.document.labels)


def test_overlapping_structures_open_whole_and_a_margin_goes_out_with_its_type(
    user, series, answers, tmp_path
):
    path = scans.structure_set(
        tmp_path / "rs.dcm",
        Body=[scans.square(z, 5, 50) for z in range(4, 16)],
        Liver=[scans.square(z, 15, 32) for z in (9, 10, 11)],
        GTV=[scans.square(10, 20, 30)],
        Isocentre=[],
    )
    user.window.open_path(path)
    user.settle()
    assert "Isocentre (no closed contour)" in user.window.banner.message
    objects, image = user.segment.features["gui.segment.objects"], user.session.image
    user.session.select([3])
    user.key("Shift+C")
    dialog = objects.editing.dialog
    dialog.margin.setValue(5)
    user.choose(dialog.operation, "minus")
    user.choose(dialog.second, 2)
    QTest.keyClicks(dialog.name, "Margin")
    user.press(dialog.ok_button)
    user.settle()
    user.type_into(objects.panel.class_name, "PTV")
    for kind in ("SEG", "RTSTRUCT"):
        answers += [kind, tmp_path / "out.dcm"]
        user.command("DICOM…")
        user.settle()
        back = core.open_structures(tmp_path / "out.dcm", image)
        assert [mask.sum() for mask in back.values()][:3] == [12 * 45**2, 3 * 17**2, 100]
        near = distance_transform_edt(~back["GTV"], image.spacing) <= 5
        np.testing.assert_array_equal(back["Margin"], near & ~back["Liver"])
    answers.append("Replace")
    user.window.open_path(tmp_path / "out.dcm")
    user.settle()
    assert [info.category for _, info in sorted(user.session.document.objects.items())] == [
        "",
        "",
        "",
        "PTV",
    ]


def test_a_structure_set_is_dropped_on_its_series_or_comes_with_it(user, series, answers):
    path = series / "rs.dcm"
    labels = scans.egg()
    core.save_labels(path, labels, user.session.image, names={1: "egg"}, dicom="rtstruct")
    for opened in (path, series):
        user.window.open_path(opened)
        answers.append("Discard")
        user.settle()
        np.testing.assert_array_equal(user.session.document.labels, labels)
    assert user.window.windowTitle().startswith("CT liver")
