"""The learners against scikit-learn at equal loss, and tables at scale."""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import linear_model, metrics, neural_network

import core
from gui.running.worker import FLAT_OUT
from tests.benchmarks.harness import Row, peak_mb, timed
from tests.benchmarks.screen import Stopwatch, user_at_a_window

_TEN_EPOCHS = {"epochs": 10, "tolerance": 0, "standardize": False}
_PEER_EPOCHS = {"max_iter": 10, "tol": None, "random_state": 0}


def run(full):
    with warnings.catch_warnings(action="ignore"):
        yield from _against_scikit_learn()
    with tempfile.TemporaryDirectory() as folder, user_at_a_window() as user:
        for count in (100, 10_000, 100_000) + (1_000_000,) * full:
            yield from _at_scale(Path(folder), user, count)


def _problem(count, width=30):
    random = np.random.default_rng(0)
    terms = random.standard_normal((count, width))
    numbers = terms @ random.standard_normal(width) + 0.5 * random.standard_normal(count)
    return terms, numbers, (numbers > 0).astype(int)


def _race(what, terms, targets, peer, loss, **settings):
    table = pd.DataFrame(terms).rename(columns=str).assign(y=targets)
    seconds, model = timed(lambda: core.train(table, "y", **settings, **_TEN_EPOCHS), 5)
    peer_seconds, _ = timed(lambda: peer.fit(terms, targets))
    if loss is metrics.log_loss:
        answers = model.probabilities(table), peer.predict_proba(terms)
    else:
        answers = model.predict(table), peer.predict(terms)
    ours, theirs = (loss(targets, answer) for answer in answers)
    name = f"{type(peer).__name__} (loss {theirs:.4f})"
    return Row(
        what, f"{len(terms):,}×30", seconds, "core", None, f"loss {ours:.4f}", name, peer_seconds
    )


def _against_scikit_learn():
    terms, numbers, classes = _problem(200_000)
    peer = linear_model.SGDRegressor(penalty=None, **_PEER_EPOCHS)
    settings = {"method": "linear", "optimizer": "descent", "batch_size": 1, "ridge": 0}
    yield _race("stochastic descent", terms, numbers, peer, metrics.mean_squared_error, **settings)
    peer = linear_model.Perceptron(**_PEER_EPOCHS)
    yield _race("perceptron", terms, classes, peer, metrics.zero_one_loss, method="perceptron")
    peer = neural_network.MLPClassifier((16, 16), batch_size=32, max_iter=10, random_state=0)
    settings = {"hidden": (16, 16), "activation": "relu", "learning_rate": 0.001, "ridge": 0}
    yield _race(
        "network",
        terms[:20_000],
        classes[:20_000],
        peer,
        metrics.log_loss,
        method="network",
        **settings,
    )


def _at_scale(folder, user, count):
    terms, numbers, classes = _problem(count, 10)
    table = pd.DataFrame(terms.round(4), columns=[*"abcdefghij"]).assign(
        y=np.array(["no", "yes"])[classes]
    )
    path, size = folder / "table.csv", f"{count:,}×10"
    jobs = {
        "save a CSV": partial(core.save_table, path, table),
        "open a CSV": partial(core.open_table, path),
    }
    for method in ("perceptron", "linear", "logistic", "network"):
        asked = table.assign(y=numbers) if method == "linear" else table
        jobs[f"{method}, with defaults"] = partial(core.train, asked, "y", method=method)
    for what, job in jobs.items():
        yield Row(what, size, timed(job, 2)[0], peak_mb=peak_mb(job))
    command = [
        sys.executable,
        Path(__file__).parents[2] / "main.py",
        "train",
        path,
        "--target",
        "y",
    ]
    yield Row(
        "`train`", size, timed(lambda: subprocess.check_output(command), 1)[0], "command line"
    )
    learn = user.window.show_workspace("learn")
    learn.player.set_speed(FLAT_OUT)
    with Stopwatch(user) as watch:
        user.window.open_path(path)
    yield Row("open a CSV and train", size, watch.seconds, "window", accuracy=watch.stall)
    slowest = max(
        (
            _show(user, learn.panes[1], name)
            for name in ("steps", "terrain", "scores", "predictions", "table", "wiring")
        ),
        key=lambda pair: pair[0].seconds,
    )
    yield Row(
        f"the slowest view ({slowest[1]})",
        size,
        slowest[0].seconds,
        "window",
        accuracy=slowest[0].stall,
    )


def _show(user, pane, name):
    with Stopwatch(user) as watch:
        pane.choose(name)
    return watch, name
