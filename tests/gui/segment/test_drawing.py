"""Drawing an outline by hand, and what the form tells of it."""

import numpy as np
from PySide6.QtCore import Qt

import core
from core.measurement.comparison import dice
from tests.gui.lessons import set_parameter
from tests.support.phantoms import ball, photographed

DISC = ball((100, 120), (50, 60), 30)


def test_a_magnetic_outline_is_accepted_as_drawn_and_undone(user):
    user.show(core.Image(photographed(DISC, 0.05)), "snake")
    user.key("Q")
    user.click((19, 60))
    user.click((5, 110))
    user.click((5, 110), Qt.MouseButton.RightButton)
    for place in [(50, 91), (81, 60), (50, 29)]:
        user.click(place)
    user.key("Shift+Return")
    user.settle()
    assert dice(user.session.document.labels, DISC) > 0.98
    assert not user.session.seeds
    user.key("B")
    user.drag([(39.5, 4.5), (60.5, 50.5)])
    user.key("Shift+Return")
    user.settle()
    labels = user.session.document.labels
    assert dice(labels == 1, DISC) > 0.98
    assert (labels[41:60, 6:28] == 2).all()
    user.key("Ctrl+Z")
    assert np.unique(user.session.document.labels).tolist() == [0, 1]


def test_the_form_shows_what_auto_came_to(user):
    user.show(core.Image(-photographed(DISC, 0.05)), "geodesic")
    user.key("E")
    user.drag([(25, 35), (75, 85)])
    user.settle()
    form = user.segment.method_panel.form
    assert form.editor("direction").currentText() == "auto: outwards"
    assert form.editor("polarity").currentText() == "auto: dark"
    assert form.editor("sigma").text() == "auto: 1.5 px"
    assert user.session.settings["geodesic"] == {}
    set_parameter(user, "preset", "textbook")
    assert form.editor("polarity").currentText() == "auto: either"
    assert form.editor("pressure").text() == "auto: −0.5"
    user.key("Esc")
    user.settle()
    assert form.editor("polarity").currentText() == "auto"


def test_the_picture_stays_still_when_equations_appear_or_change(user):
    canvas, equations, sizes = user.segment.canvas, user.segment.equations, set()
    for method in ("geodesic", "snake", "chan-vese"):
        user.choose_method(method)
        user.settle()
        sizes.add(canvas.size().toTuple())
        user.drag([(14, 303), (74, 367)])
        user.settle()
        user.wait_until(lambda: equations.equations and equations.ready)
        user.settle()
        sizes.add(canvas.size().toTuple())
    assert len(sizes) == 1
