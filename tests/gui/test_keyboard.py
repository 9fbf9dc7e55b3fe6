"""A field that the user has left takes no more keys."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication


@pytest.mark.parametrize(("way_out", "value"), [("Enter", 77), ("Escape", None), ("click", 77)])
def test_a_shortcut_works_after_a_field_is_left(user, way_out, value):
    user.choose_method("snake")
    user.settle()
    form = user.segment.method_panel.form
    box = form.editor("alpha")
    before = box.value()
    box.setFocus()
    box.selectAll()
    QTest.keyClicks(box, "0.77")
    if way_out == "click":
        QTest.mouseClick(user.window.statusBar(), Qt.MouseButton.LeftButton)
    else:
        QTest.keyClick(box, Qt.Key.Key_Return if way_out == "Enter" else Qt.Key.Key_Escape)
    user.settle()
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_E)
    assert user.segment.tools["Ellipse"].isChecked()
    assert box.value() == (before if value is None else value / 100)
