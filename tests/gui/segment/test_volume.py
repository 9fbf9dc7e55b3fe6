import numpy as np
import pytest
import SimpleITK as sitk
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from core.document.relabelling import imported
from core.measurement.comparison import dice
from tests.gui.user import PLAIN
from tests.support import scans

REACH = 1.15 * scans.RADII / scans.SPACING
BOX = [(scans.CENTRE + side * REACH)[1:] for side in (-1, 1)]


@pytest.fixture
def series(user, tmp_path):
    user.window.open_path(scans.save_series(scans.slices_of(scans.egg_scan()), tmp_path / "scan"))
    user.settle()
    user.segment.canvas.go_to(scans.CENTRE)


def turn_wheel(view, notches):
    spot, turned = QPointF(50, 50), QPoint(0, 120 * notches)
    rest = (Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(view.viewport(), QWheelEvent(spot, spot, QPoint(), turned, *rest))


@pytest.mark.usefixtures("series")
def test_a_box_in_one_view_outlines_the_volume(user, answers, tmp_path):
    user.choose_method("chan-vese")
    user.drag(BOX)
    user.settle()
    assert all(user.segment.contour.outlines_in(plane) for plane in user.segment.canvas.planes)
    user.key("Return")
    user.settle()
    answers.append(tmp_path / "labels.nii.gz")
    user.key("Ctrl+E")
    user.settle()
    centre, volume = scans.itk_object(sitk.ReadImage(tmp_path / "labels.nii.gz"))
    np.testing.assert_allclose(centre, scans.place_of(scans.CENTRE), atol=0.1)
    assert volume == pytest.approx(scans.TRUE_VOLUME, rel=0.01)


@pytest.mark.usefixtures("series")
def test_a_snake_is_carried_through_the_slices(user):
    user.choose_method("snake")
    user.settle()
    user.drag(BOX)
    user.settle()
    user.key("Ctrl+T")
    user.settle()
    assert dice(user.session.document.labels, scans.egg()) > 0.94


@pytest.mark.usefixtures("series")
def test_outlines_on_a_few_slices_are_interpolated(user):
    user.press(user.segment.seeds.options.slice_only)
    for notches in (-5, 5, 5):
        turn_wheel(user.segment.canvas.views[0], notches)
        user.drag(BOX)
        user.settle()
        user.key("Return")
        user.settle()
    user.key("I")
    user.settle()
    assert dice(user.session.document.labels[5:16], scans.egg()[5:16]) > 0.93


@pytest.mark.usefixtures("series")
def test_an_old_selection_does_not_keep_outlines_from_being_joined(user):
    finished = np.zeros(scans.SHAPE, np.uint16)
    finished[2:8, 2:9, 2:9] = 1
    document = user.session.document
    document.commit(imported(document, finished, {}, {}, True))
    user.session.select([1])
    user.press(user.segment.seeds.options.slice_only)
    for notches in (-3, 6):
        turn_wheel(user.segment.canvas.views[0], notches)
        user.drag(BOX)
        user.settle()
        user.key("Return")
        user.settle()
    user.key("I")
    user.settle()
    assert (user.window.banner.message, len(document.objects)) == ("", 2)
    np.testing.assert_array_equal(document.labels == 1, finished)
    assert dice(document.labels[7:14] > 1, scans.egg()[7:14]) > 0.85


@pytest.mark.parametrize("order", ["LPS", "RAI", "SAR", "PIL"])
def test_the_views_are_radiological_whatever_the_axis_order(user, tmp_path, order):
    scan = sitk.DICOMOrient(scans.itk_image(scans.egg_scan(), np.eye(3)), order)
    sitk.WriteImage(scan, tmp_path / "a.nii")
    user.window.open_path(tmp_path / "a.nii")
    user.settle()
    # How ten millimetres to the left, the back and the head move a point on the screen.
    expected = [[(1, 0), (0, 1), (0, 0)], [(1, 0), (0, 0), (0, -1)], [(0, 0), (1, 0), (0, -1)]]
    views = {view.orientation.title: view for view in user.segment.canvas.views}
    for title, moves in zip(("Axial", "Coronal", "Sagittal"), expected, strict=True):
        view = views[title]
        places = [
            scan.TransformPhysicalPointToContinuousIndex(p)[::-1]
            for p in np.vstack([[0] * 3, 10 * np.eye(3)])
        ]
        spots = view.to_screen([view.plane.project(place) for place in places])
        np.testing.assert_allclose(
            (spots[1:] - spots[0]) / view.scale_on_screen() * 0.07, moves, atol=0.01
        )


def test_one_of_several_series_is_chosen(user, tmp_path):
    def choose():
        if dialog := QApplication.activeModalWidget():
            dialog.series.setCurrentRow(1)
            user.press(dialog.open_button)

    for number in (1, 2):
        fields = {"SeriesInstanceUID": f"1.2.{number}", "SeriesNumber": number}
        scans.save_series(
            scans.slices_of(scans.egg_scan()[: 9 - number], **fields), tmp_path, f"S{number}_"
        )
    timer = QTimer(interval=10)
    timer.timeout.connect(choose)
    timer.start()
    user.window.open_path(tmp_path)
    user.wait_until(lambda: user.session.image.ndim == 3)
    assert user.session.image.shape[0] == 7


@pytest.mark.usefixtures("series")
def test_an_outline_in_the_least_sure_slice_is_kept_and_the_window_is_used(user):
    canvas, session = user.segment.canvas, user.session
    low, high = canvas.display.levels[0]
    canvas.set_levels((low, high + 1))
    user.drag(BOX)
    user.settle()
    assert session.plan.window == (low, high + 1)
    user.press(user.segment.features["gui.segment.volume"].checking.button)
    view = canvas.active
    assert view.plane != session.seeds[0].plane
    corners = (
        view.plane.project(scans.CENTRE) + np.array([(-3, -3), (-3, 3), (3, 3), (3, -3)]) * 1.15
    )
    user.key("F")
    user.drag(corners, view=view)
    user.settle()
    user.key("Return")
    user.settle()
    (label,) = session.document.objects
    assert 36 <= np.count_nonzero(view.plane.cut(session.document.labels)) <= 49
    before = session.document.labels.copy()
    canvas.step_slice(view, 2)
    user.key("I")
    user.settle()
    assert session.document.undoable[-1].title == "Follow slice"
    assert np.array_equal(view.plane.cut(session.document.labels), view.plane.cut(before))
    assert list(session.document.objects) == [label]
