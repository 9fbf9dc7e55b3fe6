"""The state of Learn, with no window."""

import numpy as np
import pytest

import core
from core.formats.native.lesson import open_lesson
from core.learning.task import Task
from core.sessions.learn import LearnState, make_solver
from core.solving.run import Run
from tests.conftest import ROOT


def test_a_lesson_of_version_1_opens_whole_and_replays_to_its_model():
    lesson = open_lesson(ROOT / "tests" / "fixtures" / "learn-1.lesson")
    session = LearnState.from_tree(LearnState.from_tree(lesson.setup).to_tree())
    task = session.task
    assert (lesson.title, lesson.speed) == ("Three kinds", 3)
    assert (task.target, task.features, task.groups) == ("kind", ("size", "stain"), "plate")
    assert (task.table["size"][2], task.table["stain"].count()) == (0.5, 16)
    assert (session.views, session.auto_start) == (["terrain", "wiring"], False)
    (_, first), (at, change) = session.run.changes
    run = Run(make_solver(task, session.method), first)
    run.advance(at)
    run.retune(**change)
    run.advance(session.run.step - at)
    np.testing.assert_allclose(run.state.weights, session.model.weights)


def test_another_target_brings_a_method_that_suits_it():
    session = LearnState.for_task(Task.built_in("house-prices"))
    session.retune({"initial_weights": (1,) * 7})
    session.update_task(target="district")
    assert (session.method, session.settings["linear"]) == ("logistic", {})
    assert "district" not in session.task.features
    session.method = "network"
    session.update_task(target="price")
    assert session.method == "network"


def test_an_edit_of_a_point_is_undone_and_redone():
    session = LearnState.for_task(Task.built_in("and"))
    session.edit(session.task.without_row(0))
    session.undo()
    session.undo()
    assert len(session.task.table) == 4
    session.redo()
    assert len(session.task.table) == 3


@pytest.mark.parametrize("damage", [{"method": "x"}, {"settings": 3}, {"run": {"step": 1}}])
def test_a_damaged_state_is_refused(damage):
    with pytest.raises(core.InputError, match="damaged"):
        LearnState.from_tree({"question": {"builtin": "and"}, **damage})
