"""The main job, from launch to saved labels, and what may go wrong on the way."""

import gc
import json
import time

import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QThread, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication
from shiboken6 import isValid

import core
from core.home import home_folder
from core.samples import sample_path
from gui.shell.app import open_window
from main import main

COIN = [(14, 303), (74, 367)]


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    how = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier(0))
    QApplication.sendEvent(window, QDragEnterEvent(QPointF(600, 300), *how))
    QApplication.sendEvent(window, QDropEvent(QPointF(600, 300), *how))


def running_threads():
    """Our threads have no parent, so only the collector can list them."""
    threads = [each for each in gc.get_objects() if issubclass(type(each), QThread)]
    ours = [each for each in threads if type(each) is not QThread and isValid(each)]
    return [thread for thread in ours if thread.isRunning()]


def outline_a_coin(user):
    user.drag(COIN)
    user.key("Return")
    user.wait_until(lambda: user.session.document.objects)


def test_the_window_opens_on_a_sample_with_a_hint(user):
    assert user.session.image.shape == (303, 384)
    assert "Drag a box" in user.segment.hint
    assert not user.window.isWindowModified()


def test_the_mouse_gives_the_labels_that_the_command_line_gives(user, answers, tmp_path):
    picture = sample_path("cell.png")
    drop(user.window, picture)
    user.wait_until(lambda: user.segment.name == "cell.png")
    user.settle()
    user.drag([(305, 360), (445, 500)])
    seeds = [seed.to_json() for seed in user.session.seeds]
    user.key("Return")
    user.wait_until(lambda: user.session.document.objects)
    answers.append(tmp_path / "window.png")
    user.key("Ctrl+E")
    user.settle()

    (tmp_path / "seeds.json").write_text(json.dumps(seeds))
    flags = ["--seeds", tmp_path / "seeds.json", "--out", tmp_path / "line.png"]
    assert main(["segment", *map(str, [picture, *flags])]) == 0
    exported = core.open_labels(tmp_path / "window.png")
    assert 9_000 < exported.sum() < 14_000
    assert np.array_equal(exported, core.open_labels(tmp_path / "line.png"))
    assert user.window.isWindowModified()  # an export is not a save


def test_accepting_is_undone_and_redone(user):
    outline_a_coin(user)
    accepted = user.session.document.labels.copy()
    user.key("Ctrl+Z")
    assert not user.session.document.labels.any()
    user.key("Ctrl+Shift+Z")
    assert np.array_equal(user.session.document.labels, accepted)


def test_an_unreadable_file_names_its_cause_and_the_work_stays(user, tmp_path):
    outline_a_coin(user)
    (tmp_path / "notes.png").write_text("not a picture")
    drop(user.window, tmp_path / "notes.png")
    user.wait_until(lambda: user.window.banner.message)
    assert "notes.png" in user.window.banner.message
    assert len(user.session.document.objects) == 1


def test_a_flat_image_is_refused(user):
    user.show(core.Image(np.full((60, 80), 7)))
    user.drag([(10, 10), (40, 40)])
    user.wait_until(lambda: "flat" in user.window.banner.message)
    assert user.segment.player.frame is None


def test_closing_with_unsaved_work_asks_first(user, answers):
    outline_a_coin(user)
    answers.append("Cancel")
    assert not user.window.close()
    assert user.window.isVisible()
    answers.append("Discard")
    assert user.window.close()


def test_closing_during_a_run_leaves_no_thread(user, answers):
    def endless(progress):
        while True:
            progress(0.5)
            time.sleep(0.001)

    user.segment.player.set_speed(1.0)
    user.drag(COIN)
    user.wait_until(lambda: user.segment.player.frame and user.segment.player.frame.playing)
    user.window.jobs.start("Waiting", endless)
    assert {type(thread).__name__ for thread in running_threads()} == {"Worker", "Job"}
    answers.append("Discard")
    assert user.window.close()
    assert not running_threads()


def test_the_layout_and_recent_files_are_remembered(user):
    user.window.open_path(sample_path("cell.png"))
    user.wait_until(lambda: user.segment.name == "cell.png")
    user.segment.panels["Method"].close()
    user.window.shut_down()
    again = open_window()
    try:
        assert again.segment.panels["Method"].isHidden()
        assert "data/cell.png" in [entry.action.text() for entry in again.menus.shown()]
        again.segment.docks.reset()
        assert not again.segment.panels["Method"].isHidden()
    finally:
        again.shut_down()


def test_an_unexpected_error_is_shown_and_logged_without_its_text(user):
    outline_a_coin(user)
    user.window.jobs.start("", lambda _: {}["DOE^JANE"])
    user.wait_until(lambda: "Something went wrong" in user.window.banner.message)
    log = home_folder() / "errors.log"
    assert "KeyError" in log.read_text()
    assert "JANE" not in log.read_text()
    assert len(user.session.document.objects) == 1
    log.unlink()
