"""The session that the views of run B see, while two runs are compared."""

from dataclasses import replace
from typing import Any

from core.learning.plots.chain_rule import Weight
from core.learning.task import Task
from core.solving.comparison import Variant
from gui.learn.session import LearnSession


class SecondSession(LearnSession):
    """It has B's method and settings. The table, the views and the timeline are shared with A."""

    def __init__(self, first: LearnSession) -> None:
        self._first = first
        super().__init__(first.comparison, first.jobs, first.state)  # type: ignore[arg-type]
        self._follow()
        for source, own in (
            (first.task_changed, self.task_changed),
            (first.focus_changed, self.focus_changed),
            (first.comparison.changed, self.method_changed),
        ):
            source.connect(self._follow)
            source.connect(own)
        self.hinted.connect(first.hinted)
        self.row_clicked.connect(first.row_clicked)

    def edit(self, task: Task) -> None:
        self._first.edit(task)

    def choose_view(self, index: int, name: str) -> None:
        self._first.choose_view(index, name)

    def update_task(self, **changes: Any) -> None:
        self._first.update_task(**changes)

    def choose_in_view(self, key: str, text: str) -> None:
        self._first.choose_in_view(key, text)

    def pick_weight(self, weight: Weight) -> None:
        self._first.pick_weight(weight)

    def choose_surface(self, weights: tuple[int, int]) -> None:
        self._first.choose_surface(weights)

    def retune(self, changes: dict[str, Any]) -> None:
        self.state.retune(changes)
        self.reload()

    def reload(self, settings: Any = None, play: bool | None = None) -> None:
        self._first.comparison.set(Variant(self.method, self.state.chosen_settings))

    def _follow(self) -> None:
        first = self._first.state
        other = self._first.comparison.variant or Variant(first.method)
        self.state = replace(first, method=other.method, model=self.state.model)
        self.state.settings = {self.state.solver_key: dict(other.settings)}
