import numpy as np

from core.learning.task import Task
from core.learning.train import make_learner
from core.solving.comparison import PairedRun, differences
from core.solving.run import Run

PROBLEM = Task.built_in("noisy-curve").problem  # 24 training rows


def descent(**settings):
    usual = {"optimizer": "descent", "learning_rate": 0.05, "step": "batch", "tolerance": 0}
    return Run(make_learner(PROBLEM, "linear"), usual | settings)


def test_they_keep_pace_by_the_epoch_and_the_first_to_stop_waits():
    pair = PairedRun(descent(epochs=2), descent(epochs=4, batch_size=1))
    seen = []
    while not pair.finished:
        pair.advance()
        seen.append((pair.step, pair.first.step, pair.second.step, pair.stop is None))
    assert seen == [(1, 1, 24, True), (2, 2, 48, True), (3, 2, 72, True), (4, 2, 96, False)]
    assert differences(pair.second, pair.first) == ["batch size 1", "epochs 4"]


def test_rewinding_gives_each_its_own_past_and_a_change_reaches_only_the_first():
    pair, alone = PairedRun(descent(epochs=3, batch_size=1), descent(epochs=3)), descent(epochs=3)
    pair.advance(999)
    assert pair.step == pair.reached == 72
    pair.seek(30)
    alone.advance(1)
    np.testing.assert_array_equal(pair.second.state.weights, alone.state.weights)
    pair.retune(learning_rate=0.01)
    assert (pair.reached, pair.second.settings["learning_rate"]) == (30, 0.05)
