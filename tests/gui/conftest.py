import pytest
from PySide6.QtCore import QEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from core.home import home_folder
from gui.shell import dialogs
from gui.shell.app import collect_garbage_on_this_thread, open_window
from tests.gui.user import User


@pytest.fixture(scope="session")
def app(qapp):
    collect_garbage_on_this_thread(qapp)
    return qapp


@pytest.fixture
def answers(monkeypatch):
    """The replies to the dialogs that follow, in order: a path, a button's text, or None."""
    replies = []
    for name in ("ask", "ask_to_open", "ask_open_path", "ask_save_path", "ask_folder"):
        monkeypatch.setattr(dialogs, name, lambda *_: replies.pop(0))
    return replies


@pytest.fixture
def window(app, qtbot, answers, private_user_folder, monkeypatch):
    # A few frames of each run will do.
    monkeypatch.setattr("gui.running.worker._SHOW_SECONDS", 0.05)
    window = open_window()
    window.resize(1366, 740)
    window.activateWindow()
    QTest.qWaitForWindowActive(window, 500)
    yield window
    message = window.banner.message
    window.shut_down()
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    log = home_folder() / "errors.log"
    assert not log.exists(), log.read_text() + message


@pytest.fixture
def user(window):
    return User(window)
