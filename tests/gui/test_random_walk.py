from core.home import home_folder
from tests.gui.random_walk import Walk


def test_a_short_random_walk_breaks_nothing(app, qtbot, tmp_path):
    walk = Walk(tmp_path, seed=1)
    walk.take(250)
    log = home_folder() / "errors.log"
    assert not log.exists(), log.read_text()
    assert walk.done.total() == 250
