"""Slides, scenes and films, in the window."""

import json

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import core
from core.formats.images import reading
from core.imaging.boxes import Patch
from gui.segment.objects.listing import SIZE
from gui.segment.objects.track_list import DOUBTS
from tests.support.phantoms import ball
from tests.support.slides import tissue, write_svs, write_zarr


@pytest.fixture
def slide(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_WHOLE_SLIDE", 300_000)
    return write_svs(tmp_path / "a.svs", tissue())


def case(number):
    return f"a.svs regions/region {number}.region"


def overview(user):
    user.settle()
    dialog = user.window.features["gui.project"].slides.dialog
    QTest.qWaitForWindowExposed(dialog)
    return dialog


def open_as_cases(user, dialog):
    user.press(dialog.open_button)
    user.settle()
    user.window.activateWindow()
    QTest.qWaitForWindowActive(user.window, 500)
    return user.segment.case.study


def test_regions_are_dragged_outlined_and_exported_on_the_slide(user, slide, tmp_path):
    user.window.open_path(slide)
    dialog = overview(user)
    assert not dialog.open_button.isEnabled()
    user.drag([(40, 120), (180, 300)], view=dialog.view)
    user.drag([(380, 700), (240, 520)], view=dialog.view)
    user.choose(dialog.levels, 1)
    study = open_as_cases(user, dialog)
    assert (user.segment.case.name, user.session.image.spacing) == (case(2), (2, 2))
    user.drag([(7, 12), (23, 28)])
    user.settle()
    user.key("Ctrl+Left")
    user.settle()
    assert user.session.image.shape == pytest.approx((140, 180), abs=2)
    core.export_study(study, tmp_path / "out")
    (feature,) = json.loads(next((tmp_path / "out").rglob("region 2.geojson")).read_text())[
        "features"
    ]
    assert np.mean(feature["geometry"]["coordinates"][0], 0) == pytest.approx([600, 300], abs=3)
    user.key("Ctrl+Right")
    user.settle()
    user.command("Regions of the slide…")
    dialog = overview(user)
    user.click((100, 200), view=dialog.view)
    user.press(dialog.remove)
    user.drag([(350, 60), (450, 180)], view=dialog.view)
    statuses = open_as_cases(user, dialog).statuses()
    assert statuses == {case(2): "Started", case(3): "To do"}


def test_a_study_asks_for_its_slides_regions_and_limits_them(user, slide, monkeypatch):
    monkeypatch.setattr("gui.project.slide_dialog.MAX_REGION", 30_000)
    write_svs(slide.with_name("b.svs"), tissue())
    user.window.open_path(slide.parent)
    dialog = overview(user)
    user.press(dialog.add_all)
    assert "lower resolution" in dialog.note.text()
    assert open_as_cases(user, dialog).names == ("a.svs regions/region 1.region", "b.svs")
    assert user.session.image.shape == (128, 192)


def test_each_scene_of_a_zarr_becomes_a_case(user, tmp_path):
    def answer():
        if (dialog := QApplication.activeModalWidget()) is not None:
            waiting.stop()
            user.press(dialog.each_button)

    pixels = np.arange(3, dtype="u1").reshape(3, 1, 1).repeat(20, 1).repeat(20, 2)
    user.window.open_path(write_zarr(tmp_path / "a.zarr", [pixels], "pyx", (1, 1, 1)))
    waiting = QTimer(interval=10, timeout=answer)
    waiting.start()
    user.wait_until(lambda: user.segment.case is not None)
    study = user.segment.case.study
    assert [study.image(name).pixels.max() for name in study.names] == [0, 1, 2]


def test_a_folder_opens_as_a_film_whose_list_leads_to_the_doubts(user, answers, tmp_path):
    labels = np.zeros((8, 100, 160), np.uint16)
    for time, frame in enumerate(labels):
        frame[ball(frame.shape, (25, 30 + time), 8)] = 1
        frame[ball(frame.shape, (70, 30), 8) & (time < 3)] = 2
        for number, column in ((3, 110),) if time < 5 else ((3, 100), (4, 120)):
            frame[ball(frame.shape, (50, column), 12 if time < 5 else 8.5)] = number
        tifffile.imwrite(tmp_path / f"t{time + 5}.tif", frame)
    answers.append((tmp_path, "frames of a film"))
    user.key("Ctrl+O")
    user.settle()
    assert user.session.image.frames
    user.session.document.edit("Import", Patch((0, 0, 0), labels))
    user.segment.show_panel("Tracks")
    user.command("Link over time")
    user.settle()
    panel, view = user.segment.features["gui.segment.objects"].tracks, user.segment.canvas.views[0]
    rows = [[row.text(n) for n in range(4)] for row in panel.list.rows.values()]
    assert rows[1:4] == [["2", "1–3", "", "1"], ["3", "1–5", "", ""], ["4", "6–8", "3", ""]]
    user.press(panel.next)
    assert (user.session.selected, view.plane.index) == ({2}, 2)
    assert "vanishes" in user.segment.hint
    for label, frame in ((4, 5), (2, 2)):
        place = panel.list.visualRect(panel.list.indexFromItem(panel.list.rows[label], DOUBTS))
        QTest.mouseClick(panel.list.viewport(), Qt.MouseButton.LeftButton, pos=place.center())
        assert (user.session.selected, view.plane.index) == ({label}, frame)
    user.key("Ctrl+Z")
    user.settle()
    assert panel.list.rows[3].text(1) == "1–8"


def test_the_display_follows_the_stains_there_and_back(user):
    user.show(core.Image(tissue(), channels=True, rgb=True))
    colours = user.session.display
    user.command("Separate the stains")
    user.settle()
    densities = user.session.display
    assert densities.levels[0][1] == pytest.approx(user.session.image.pixels[..., 0].max())
    for keys, display in (("Ctrl+Z", colours), ("Ctrl+Shift+Z", densities)):
        user.key(keys)
        user.settle()
        assert user.session.display == display


def outline_two_regions(user, slide):
    """The second gets an object."""
    user.window.open_path(slide)
    dialog = overview(user)
    user.drag([(40, 120), (180, 300)], view=dialog.view)
    user.drag([(240, 520), (380, 700)], view=dialog.view)
    study = open_as_cases(user, dialog)
    user.session.document.edit("Import", Patch((0, 0), np.ones((9, 9), np.uint16)))
    user.settle()
    return study


@pytest.mark.parametrize("way", ["", "a.svs regions", case(2)])
def test_a_regions_work_is_the_same_however_it_is_reached(user, slide, way):
    outline_two_regions(user, slide)
    user.key("Ctrl+D")
    user.settle()
    user.window.features["gui.project"].cases.study = None  # as after a new start
    user.window.open_path(slide.parent / way)
    user.settle()
    assert user.segment.case.study.statuses() == {case(1): "To do", case(2): "Done"}
    assert user.segment.case.name == case(2 if way == case(2) else 1)


def test_a_large_box_leaves_the_next_at_full_resolution_and_overlaps_are_told(
    user, slide, monkeypatch
):
    monkeypatch.setattr("gui.project.slide_dialog.MAX_REGION", 30_000)
    user.window.open_path(slide)
    dialog = overview(user)
    user.press(dialog.add_all)
    assert not dialog.overlaps.isVisible()
    user.drag([(40, 120), (140, 220)], view=dialog.view)
    assert [region.level for region in dialog.regions.values()] == [1, 0]
    assert dialog.overlaps.isVisible()
    assert "1 and 2 overlap" in dialog.overlaps.text()
    dialog.reject()


def test_a_region_with_work_goes_only_after_a_question_and_keeps_its_number(user, answers, slide):
    outline_two_regions(user, slide)
    user.command("Regions of the slide…")
    dialog = overview(user)
    user.click((300, 600), view=dialog.view)
    answers += ["Cancel", "Cancel", "Remove"]
    user.choose(dialog.levels, 1)
    user.press(dialog.remove)
    assert (dialog.regions["region 2"].level, dialog.levels.currentIndex()) == (0, 0)
    user.press(dialog.remove)
    study = open_as_cases(user, dialog)
    assert (answers, study.names, study.orphans()) == ([], (case(1),), [])
    assert any(study.store.glob("earlier/*/region 2*"))
    user.command("Regions of the slide…")
    dialog = overview(user)
    user.drag([(350, 60), (450, 180)], view=dialog.view)
    assert open_as_cases(user, dialog).names == (case(1), case(3))


def test_the_list_of_objects_has_room_for_a_large_size(user):
    user.show(core.Image(tissue()[..., 0]).with_spacing((2, 2), "µm"))
    user.session.document.edit("Import", Patch((0, 0), np.ones((300, 300), np.uint16)))
    user.segment.show_panel("Objects")
    user.settle()
    view = user.segment.features["gui.segment.objects"].panel.list
    assert view.model().index(0, SIZE).data() == "360,000 µm²"
    user.wait_until(lambda: view.columnWidth(SIZE) >= view.sizeHintForColumn(SIZE), 2)
