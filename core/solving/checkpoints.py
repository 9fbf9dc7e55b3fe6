"""Copies of a solver's state, kept within a budget in bytes."""

import copy
from itertools import pairwise
from typing import Any


def size_of(value: Any) -> int:
    """The bytes in the arrays that a state holds, with a little for everything else."""
    if hasattr(value, "nbytes"):  # an array, or a tensor
        return value.nbytes + 128
    if isinstance(value, dict):
        return size_of(list(value.values()))
    if isinstance(value, list | tuple):
        return 64 + sum(size_of(item) for item in value)
    if hasattr(value, "__dict__"):
        return size_of(vars(value))
    return 32


class Checkpoints:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._states: dict[int, Any] = {}
        self._sizes: dict[int, int] = {}

    @property
    def size(self) -> int:
        return sum(self._sizes.values())

    def keep(self, step: int, state: Any) -> None:
        size = size_of(state)
        if size > self.budget or step in self._states:
            return
        while self.size + size > self.budget:
            self._drop(self._least_missed(step))
        self._states[step], self._sizes[step] = copy.deepcopy(state), size

    def latest(self, step: int) -> int | None:
        """The last kept step that is not after this one."""
        return max((kept for kept in self._states if kept <= step), default=None)

    def restore(self, step: int) -> Any:
        return copy.deepcopy(self._states[step])

    def drop_after(self, step: int) -> None:
        for kept in [kept for kept in self._states if kept > step]:
            self._drop(kept)

    def _least_missed(self, newcomer: int) -> int:
        """The kept step whose loss leaves the shortest stretch to replay."""
        steps = sorted({*self._states, newcomer})
        gaps = [later - earlier for earlier, later in pairwise([0, *steps, steps[-1]])]
        stretch = {step: sum(pair) for step, pair in zip(steps, pairwise(gaps), strict=True)}
        return min(self._states, key=stretch.__getitem__)

    def _drop(self, step: int) -> None:
        del self._states[step], self._sizes[step]
