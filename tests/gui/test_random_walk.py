import pytest

from core.home import home_folder
from gui.shell.workspace import Workspace
from tests.gui.random_walk import Walk


def test_a_short_random_walk_breaks_nothing(app, qtbot, tmp_path):
    walk = Walk(tmp_path, seed=1)
    walk.take(200)
    log = home_folder() / "errors.log"
    assert not log.exists(), log.read_text()
    assert walk.done.total() == 200
    assert walk.ledger.checks >= 5


def test_the_walk_notices_when_an_export_counts_as_a_save(app, qtbot, tmp_path, monkeypatch):
    set_hint = Workspace.set_hint

    def faulty(workspace, text):
        set_hint(workspace, text)
        if text.startswith("Exported the labels to"):
            workspace.mark_saved()

    monkeypatch.setattr(Workspace, "set_hint", faulty)
    with pytest.raises(AssertionError, match="Lost"):
        Walk(tmp_path, seed=1, only_keeping=True).take(150)
