"""The window shows little, and nothing in it moves under the mouse."""

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QObject, QUrl
from PySide6.QtWidgets import QLineEdit

import core
from core.measurement.analysis import Analysis
from core.measurement.gates import Gate
from core.samples import sample_path
from gui.shell.app import load_the_rest
from gui.shell.dialogs import OpenDialog
from gui.shell.manual import Manual
from gui.shell.menu_plan import PLAN
from gui.shell.palette import Palette
from gui.widgets.controls import native_keys
from tests.gui.lessons import take_lesson

COIN = [(14, 303), (74, 367)]


def listed(menu):
    for action in menu.actions():
        if action.isVisible() and action.menu():
            yield from listed(action.menu())
        elif action.isVisible() and not action.isSeparator():
            yield action.text()


def tabs(panel):
    return [title for n, title in enumerate(panel.titles) if panel.tabs.isTabVisible(n)]


def try_sample(user, title):
    user.key("Ctrl+0")
    cards = user.window.features["gui.shell.start_page"].page.shelves["Try a sample"].cards
    user.press(next(card for card in cards if title in card.text()))
    user.wait_until(user.segment.isVisible)
    user.settle()


def test_each_kind_of_work_shows_what_applies_to_it(user):
    window, panels = user.window, user.segment.panels

    def entries():
        found = list(listed(window.menuBar()))
        assert len(found) <= 60
        buttons = [each for each in user.segment.docks.rail.actions() if not each.isSeparator()]
        assert sum(each.isVisible() for each in buttons) <= 6
        return set(found)

    assert not entries() & {"Surfaces…", "Complete the object", "Labels of all cases…"}
    assert tabs(panels["Measurements"]) == ["Measurements", "Gate"]
    assert tabs(panels["Objects"]) == ["Objects"] and not panels["Plots"].action.isEnabled()

    try_sample(user, "CT")
    assert "Complete the object" in entries() and not entries() & {"Surfaces…", "Labels…"}
    assert tabs(panels["Measurements"]) == ["Measurements"]
    user.segment.canvas.go_to(np.array([27, 106, 65]))
    user.drag([(88, 49), (124, 81)])
    user.settle()
    assert 0.8 < user.session.document.labels.astype(bool).sum() * 6.4 / 115_000 < 1.25  # a kidney
    assert entries() >= {"Surfaces…", "Labels…", "Outlines…", "Measurements…"}
    user.key("Ctrl+G")
    assert tabs(panels["Measurements"]) == ["Measurements"]
    user.key("Ctrl+M")
    assert panels["Measurements"].isVisible()

    user.segment.mark_saved()
    try_sample(user, "study")
    user.segment.show_panel("Draft")
    assert "Labels of all cases…" in entries()
    assert all(panels[title].isVisible() for title in ("Cases", "Draft", "Objects"))

    summary = core.measure_study(user.segment.case.study, summary=True)
    wall = np.count_nonzero(user.session.document.labels == 1)
    assert summary["wall area (px²)"][0] == wall != summary["cavity area (px²)"][0]

    try_sample(user, "Coins")
    assert not panels["Measurements"].isVisible()
    assert "Labels of all cases…" not in entries() and not panels["Cases"].isVisible()

    window.workspace("learn")
    known = {name for each in window.menus.entries for name in (each.menu, each.action.text())}
    assert not {name for names in PLAN.values() for name in names} - known


def test_a_panel_shows_all_its_tabs_when_it_first_opens(user):
    user.key("Ctrl+M")
    user.settle()
    bar = user.segment.panels["Measurements"].tabs
    assert bar.isVisible() and bar.rect().contains(bar.tabRect(1))


def test_a_family_of_tools_shares_a_button(user):
    rail, tools = user.segment.tool_rail, user.segment.tools
    user.press(rail.widgetForAction(rail.buttons["Brush"]))
    assert tools["Brush"].isChecked()
    user.choose(rail.variants, tools["Eraser"])
    user.key("B")
    assert [name for name, button in rail.buttons.items() if button.isChecked()] == ["Box"]
    user.press(rail.widgetForAction(rail.buttons["Brush"]))
    assert tools["Eraser"].isChecked()


def test_messages_move_nothing_and_stay_behind(user):
    window, segment = user.window, user.segment

    def places():
        user.settle()
        return [(w.mapTo(window, w.pos()), w.size()) for w in (segment.canvas, segment.transport)]

    before = places()
    user.drag(COIN)
    window.report(core.InputError("A long message. " * 30))
    segment.transport.status.setText("A long reason to stop. " * 20)
    assert places() == before and window.banner.isVisible()
    user.key("Ctrl+2")
    assert not window.banner.message


def test_a_change_of_theme_moves_nothing(user):
    user.settle()
    before = user.segment.canvas.size()
    try:
        user.command("Dark")
        user.settle()
        assert user.segment.canvas.size() == before
    finally:
        user.command("System")


def test_learn_is_built_while_idle_but_is_no_part_of_the_work(user):
    window = user.window
    load_the_rest(window)
    user.settle()
    learn = window.build("learn")
    user.wait_until(lambda: len(learn.plots.charts) == 3)
    assert list(window.workspaces) == ["segment"] and learn.player.frame is None
    views = [pane.view for pane in learn.panes]
    user.key("Ctrl+2")
    user.wait_until(lambda: learn.player.frame)
    assert window.front is learn and views == [pane.view for pane in learn.panes]


def test_the_palette_runs_nothing_in_place_of_a_greyed_command(user):
    user.session.set_table(core.LabelTable.of({1: "coin"}))
    user.key("1")
    user.key("Ctrl+P")
    palette = user.window.findChild(Palette)
    user.type_into(palette.query, "Labels from the objects")
    assert palette.found[0].action.text() == "Labels from the objects"
    assert palette.isVisible() and user.session.document.table.names == {1: "coin"}
    palette.close()


def test_esc_ends_presenting_and_keeps_the_contour(user):
    user.drag(COIN)
    user.key("F11")
    user.settle()
    user.key("Esc")
    user.settle()
    assert not user.window.is_presenting and user.session.seeds
    user.key("Esc")
    user.settle()
    assert not user.session.seeds


@pytest.mark.parametrize("method", ["snake", "geodesic", "auto"])
def test_inspect_opens_on_something_to_see(user, method):
    user.choose_method(method)
    user.settle()
    user.key("W")
    assert user.session.views.map or user.session.views.on == ("forces",)


def test_examples_and_gates_stay_with_like_images(user):
    user.drag(COIN)
    user.key("Ctrl+F")
    user.settle()
    gated = Analysis(gates=(Gate({"area (px²)": (9, None)}, "large"),))
    user.session.change(analysis=gated)
    user.show(core.Image(np.zeros((30, 30), np.uint8)))
    assert user.session.finder and user.session.analysis == gated
    user.show(core.Image(np.zeros((9, 30, 30), np.uint8)))
    assert user.session.finder is None and not user.session.analysis.gates


def test_an_export_asks_about_a_draft_that_is_waiting(user, answers, tmp_path):
    user.drag(COIN)
    user.key("Ctrl+F")
    user.settle()
    count = user.session.proposals.count
    answers += ["Accept them", tmp_path / "coins.tif"]
    user.key("Ctrl+E")
    user.settle()
    assert core.open_labels(tmp_path / "coins.tif", user.session.image).max() == count + 1


def test_a_lesson_starts_with_the_box_and_offers_no_dicom(user):
    user.key("H")
    take_lesson(user, "segment/balloon")
    assert user.segment.tools["Box"].isChecked()
    assert "DICOM…" not in listed(user.window.menuBar())


def test_the_palette_opens_a_panel_and_never_shuts_it(user):
    for _ in range(2):
        user.key("Ctrl+P")
        user.type_into(user.window.findChildren(Palette)[-1].query, "Image")
        assert user.segment.panels["Image"].isVisible()
        user.window.activateWindow()
        user.settle()


def test_a_box_may_start_on_a_drafted_object(user):
    user.drag(COIN)
    user.key("Ctrl+F")
    user.settle()
    assert user.session.proposals.at(np.array([124, 45]))
    user.drag([(124, 45), (150, 130)])
    assert len(user.session.seeds) == 1 and not user.session.proposals.rejected


def test_parameters_follow_only_to_a_like_image(user):
    user.show(core.open_image(sample_path("retina.jpg")), "snake")
    user.type_into(user.segment.method_panel.form.editor("beta"), "200")
    user.show(core.open_image(sample_path("ihc.png")))
    assert user.segment.method_panel.form.values["beta"] == 200
    user.show(core.Image(np.zeros((30, 30), np.int16)))
    assert user.segment.method_panel.form.values["beta"] != 200


@pytest.mark.parametrize("name", ["a.png", "cases", ""])
def test_one_dialog_opens_files_and_folders(user, tmp_path, name):
    (tmp_path / "cases").mkdir()
    (tmp_path / "a.png").touch()
    dialog = OpenDialog(user.window, ["frames of a film"])
    dialog.setDirectory(str(tmp_path))
    dialog.show()
    dialog.findChild(QLineEdit, "fileNameEdit").setText(name)
    dialog.accept() if name == "a.png" else user.press(dialog.folder_button)
    assert dialog.result() and dialog.path == (tmp_path / name).as_posix()


def test_help_opens_the_manual_and_follows_its_links(user):
    user.key("F1")
    manual = user.window.findChild(Manual)
    assert "ContourLab" in manual.text.toPlainText()
    manual.follow(QUrl("architecture.md#glossary"))
    assert "Glossary" in manual.text.toPlainText()
    assert manual.text.verticalScrollBar().value() > 0
    manual.close()


def test_a_mac_shows_its_own_keys(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert native_keys("Ctrl+Z takes it back") == "⌘Z takes it back"


def test_the_plots_are_first_painted_at_the_size_that_they_keep(user):
    user.show(core.open_image(sample_path("coins.png")), "chan-vese")
    plots, heights = user.segment.plots, set()

    class Watcher(QObject):
        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.Paint:
                heights.add(plots.height())
            return False

    plots.installEventFilter(Watcher(plots))
    user.drag(COIN)
    user.settle()
    assert heights == {plots.height()}


def test_presenting_keeps_open_plots_and_their_room(user):
    segment = user.segment
    user.show(core.open_image(sample_path("coins.png")), "snake")
    user.drag(COIN)
    user.settle()
    assert "Drag the snake" in segment.hint
    user.choose_method("chan-vese")
    user.settle()
    assert "snake" not in segment.hint
    user.key("F11")
    user.settle()
    before = segment.canvas.size()
    assert segment.plots.charts[0].isVisible()
    user.key("Return")
    user.settle()
    assert segment.player.frame is None and segment.canvas.size() == before
    user.key("F11")
    user.settle()
    assert not segment.plots.isVisible()


def test_the_features_stand_still_while_none_is_ticked(user):
    user.key("Ctrl+2")
    learn = user.window.front
    learn.show_panel("Data")
    user.wait_until(lambda: learn.player.frame)
    user.settle()
    before = learn.data_panel.features.geometry(), learn.panels["Data"].size()
    user.press(learn.data_panel.none)
    user.settle()
    assert learn.player.frame is None
    assert before == (learn.data_panel.features.geometry(), learn.panels["Data"].size())
