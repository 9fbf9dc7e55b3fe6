import numpy as np
import pydicom
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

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
    user.command("Export as DICOM…")
    user.settle()
    assert "patient's name" in asked[0]
    moved = series.rename(tmp_path / "moved")
    answers += ["RTSTRUCT", tmp_path / "rs.dcm", "Find the series…", moved]
    user.command("Export as DICOM…")
    user.settle()
    for name in ("seg.dcm", "rs.dcm"):
        assert pydicom.dcmread(tmp_path / name).PatientID == scans.PATIENT["PatientID"]
        labels = core.open_labels(tmp_path / name, core.open_image(moved))
        assert np.array_equal(labels, user.session.document.labels)


def test_the_user_chooses_among_overlapping_structures(user, series, answers, tmp_path):
    path = scans.structure_set(
        tmp_path / "rs.dcm",
        Body=[scans.square(z, 5, 50) for z in range(4, 16)],
        GTV=[scans.square(10, 20, 30)],
        PTV=[scans.square(z, 15, 35) for z in (9, 10, 11)],
        Isocentre=[],
    )
    seen = []

    def choose():
        dialog = QApplication.activeModalWidget()
        if dialog is None:
            return QTimer.singleShot(10, choose)
        try:
            rows = {r.text(0): r for r in dialog.list.findItems("", Qt.MatchFlag.MatchContains)}
            user.wait_until(dialog.open_button.isEnabled)
            seen.append((rows["PTV"].text(1), rows["PTV"].text(2)))
            user.click_widget(
                dialog.list.viewport(), dialog.list.visualItemRect(rows["GTV"]).center().toTuple()
            )
            user.press(dialog.down)
            user.wait_until(dialog.problem.text)
            seen.append((dialog.problem.text()[:28], dialog.open_button.isEnabled()))
            QTest.keyClick(dialog.list, Qt.Key.Key_Space)
            user.wait_until(dialog.open_button.isEnabled, 5)
            user.press(dialog.open_button)
        finally:
            dialog.close()
        return None

    answers.append(path)
    QTimer.singleShot(0, choose)
    user.command("Open labels as objects…")
    user.settle()
    assert "Isocentre (no closed contour)" in user.window.banner.message
    assert seen == [("92%", "GTV"), ("Nothing would be left of GTV", False)]
    assert np.bincount(user.session.document.labels.ravel())[1:].tolist() == [23100, 0, 1200]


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
