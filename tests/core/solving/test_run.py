import math
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import InputError
from core.solving import run as run_module
from core.solving.checkpoints import Checkpoints, size_of
from core.solving.history import MAX_ROWS
from core.solving.parameters import Integer, Number
from core.solving.run import Run
from core.solving.solver import Series, Solver
from tests.support.solver_checks import assert_same, check_solver


@dataclass
class Place:
    x: np.ndarray
    random: np.random.Generator


class NoisyDescent(Solver):
    """Descent on x²/2. An event that is a number moves x by that much."""

    parameters = (
        Number("rate", "Rate", 0.1, "", minimum=0, maximum=1e200),
        Number("noise", "Noise", 0.01, "", minimum=0, maximum=1),
        Number("first", "Start", 8.0, "", minimum=-10, maximum=10, live=False),
        Integer("steps", "Steps", 40, "", minimum=1, maximum=10**6),
        Integer("stride", "Stride", 1, "", minimum=1, maximum=100),
    )
    series = (Series("x", "x", "Position"),)

    def start(self, settings):
        return Place(np.array([settings["first"]]), np.random.default_rng(0))

    def advance(self, state, settings, count):
        for taken in range(1, count + 1):
            with np.errstate(all="ignore"):
                state.x += settings["noise"] * state.random.normal() - settings["rate"] * state.x
            if state.x[0] == 0:
                return taken, "at the minimum"
        return count, None

    def measure(self, state, settings):
        return [state.x[0]]

    def step_limit(self, settings):
        return settings["steps"]

    def stride(self, settings):
        return settings["stride"]

    def apply(self, state, settings, event):
        if isinstance(event, float):
            state.x += event
        else:
            super().apply(state, settings, event)


def finished(budget=10**6, **settings):
    run = Run(NoisyDescent(), settings, budget)
    run.finish()
    return run


@pytest.mark.parametrize("stride", [1, 7])
def test_it_passes_the_checks_of_every_solver(stride):
    check_solver(NoisyDescent, [], {"stride": stride}, {"rate": 0.3})


def test_the_history_has_every_step():
    run = finished(noise=0, rate=0.5, steps=3)
    assert run.history.table().to_dict("list") == {"step": [0, 1, 2, 3], "x": [8, 4, 2, 1]}
    assert "limit of 3" in run.stop_reason


def test_an_event_in_the_past_drops_the_future():
    run = finished(noise=0, rate=0.5)
    run.seek(2)
    run.retune(rate=1)
    assert (run.reached, run.stop_reason) == (2, None)
    run.finish()
    assert (run.step, run.stop_reason) == (3, "at the minimum")
    run.seek(1)
    assert run.settings["rate"] == 0.5


def test_an_event_after_the_stop_runs_on():
    run = finished(steps=5)
    run.send(3.0)
    run.finish()
    assert run.step == 10 and run.stop_reason.endswith("5 steps, counted from step 5")
    run.retune(steps=7)
    run.finish()
    assert run.step == 12


def test_a_change_before_the_first_step_is_where_the_history_begins():
    run = finished(noise=0, rate=0.5, steps=2)
    run.seek(0)
    run.send(4.0)
    run.finish()
    assert run.history["x"].tolist() == [12, 6, 3]


def test_a_parameter_that_is_not_live_starts_again():
    run = finished()
    run.retune(first=2)
    assert (run.step, run.reached, run.state.x[0], run.events) == (0, 0, 2, [])


def test_a_refused_event_changes_nothing():
    run = finished()
    run.seek(5)
    with pytest.raises(InputError, match="rate must be"):
        run.retune(rate=-1)
    with pytest.raises(InputError, match="cannot take"):
        run.send("pull")
    assert (run.step, run.reached, run.events) == (5, 40, [])


@pytest.mark.parametrize("budget", [0, 10**6])
def test_a_diverging_run_stops_at_its_last_good_step(budget):
    run = finished(budget, rate=1e100)
    assert "diverged" in run.stop_reason
    assert run.step == 3
    assert math.isfinite(run.state.x[0])
    assert run.history["x"][-1] == run.state.x[0]


def test_a_long_history_is_thinned_evenly():
    run = finished(0, steps=3 * MAX_ROWS)
    steps = run.history.steps
    assert len(steps) <= MAX_ROWS
    assert (steps[0], steps[-1]) == (0, 3 * MAX_ROWS)
    assert np.diff(steps).max() <= 12


def test_checkpoints_stay_within_their_budget_and_spread_out():
    state = np.zeros(1000)
    checkpoints = Checkpoints(10 * size_of(state))
    for step in range(200):
        checkpoints.keep(step, state)
        assert checkpoints.size <= checkpoints.budget
    assert max(step - (checkpoints.latest(step) or 0) for step in range(200)) < 50


@given(st.lists(st.tuples(st.integers(0, 60), st.sampled_from(["seek", "push", "retune", "go"]))))
def test_any_scrubbing_equals_the_straight_run_with_the_same_events(moves):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run_module, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
        run = Run(NoisyDescent(), {}, 2000)
        for number, move in moves:
            {
                "seek": run.seek,
                "go": run.advance,
                "push": lambda n: run.send(float(n)),
                "retune": lambda n: run.retune(rate=(n + 1) / 100),
            }[move](number)
    straight = Run(NoisyDescent(), {})
    for step, event in run.events:
        if step <= run.step:
            straight.advance(step - straight.step)
            straight.send(event) if isinstance(event, float) else straight.retune(**event.changes)
    straight.advance(run.step - straight.step)
    assert_same(run.state, straight.state)
