"""The learner in the architecture page is one file and one row, and then works everywhere."""

import re

import numpy as np
import pytest

import core
from core.learning.datasets import DATASETS
from core.learning.methods import METHODS
from core.learning.task import Task
from core.learning.train import make_learner
from core.solving.catalogue import Method
from tests.conftest import ROOT
from tests.support.solver_checks import check_solver


@pytest.fixture
def adaline(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    (code,) = [b for b in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "Adaline" in b]
    (tmp_path / "adaline.py").write_text(code, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(METHODS, "adaline", Method("Adaline", "Least squares.", "adaline:Adaline"))


def test_it_trains_rewinds_and_is_saved(adaline, tmp_path):
    table, problem = DATASETS["blobs"].make(), Task.built_in("and").problem
    check_solver(
        lambda: make_learner(problem, "adaline"), [], {"epochs": 6}, {"learning_rate": 0.1}
    )
    core.train(table, "class", method="adaline", epochs=30, learning_rate=0.002).save(
        tmp_path / "m.json"
    )
    exact = core.train(table, "class", method="linear")
    found = core.open_model(tmp_path / "m.json")
    np.testing.assert_allclose(found.coefficients, exact.coefficients, atol=0.02)


def test_every_view_shows_it(adaline, user):
    learn = user.window.show_workspace("learn")
    setup = {"question": {"builtin": "and"}, "settings": {"adaline": {"epochs": 3}}}
    learn.restore({**setup, "method": "adaline", "auto_start": False})
    learn.player.step()
    pane = learn.panes[1]
    for index in range(pane.menu.count()):
        user.choose(pane.menu, pane.menu.itemData(index))
        user.settle()
        pane.grab()
        assert not user.window.banner.message, pane.chosen
