"""The checks that every solver passes. `make` builds a new solver on the same problem."""

import copy
import dataclasses

import numpy as np

from core.solving.run import REWIND_BUDGET, Run


def assert_same(first, second, where="state"):
    if isinstance(first, np.random.Generator):
        assert_same(first.bit_generator.state, second.bit_generator.state, where)
    elif dataclasses.is_dataclass(first):
        for field in dataclasses.fields(first):
            name = field.name
            assert_same(getattr(first, name), getattr(second, name), f"{where}.{name}")
    elif isinstance(first, dict):
        assert first.keys() == second.keys(), where
        for key in first:
            assert_same(first[key], second[key], f"{where}[{key}]")
    elif isinstance(first, list | tuple):
        assert len(first) == len(second), where
        for index, pair in enumerate(zip(first, second, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    else:
        np.testing.assert_array_equal(first, second, err_msg=where)


def check_solver(make, inputs, settings, change):
    """`inputs` are the problem's arrays, and `change` is a change of live parameters."""
    untouched = [array.copy() for array in inputs]
    straight = Run(make(), settings)
    straight.finish()
    assert straight.stop_reason
    assert straight.step >= 2  # so that a change can come in the middle

    one_by_one = Run(make(), settings)
    while not one_by_one.finished:
        one_by_one.advance(1)
    assert_same(one_by_one.state, straight.state)
    assert one_by_one.history.table().equals(straight.history.table())

    for budget in (0, REWIND_BUDGET):
        _check_replay(Run(make(), settings, budget), straight.step // 2, change)
    assert_same(list(inputs), untouched, "inputs")


def _check_replay(run, middle, change):
    run.advance(middle - 1)
    seen = {run.step: copy.deepcopy(run.state)}
    run.advance(1)
    run.retune(**change)
    assert run.step == middle, "the change must be a live one"
    seen[run.step] = copy.deepcopy(run.state)
    run.advance(1)
    seen[run.step] = copy.deepcopy(run.state)
    run.finish()
    seen[run.step] = copy.deepcopy(run.state)
    for step in [*seen, *reversed(seen), run.reached]:
        run.seek(step)
        assert_same(run.state, seen[step])
    assert run.finished
