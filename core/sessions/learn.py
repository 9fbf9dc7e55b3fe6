"""The state of the Learn workspace, and its stored form."""

from dataclasses import dataclass, field
from typing import Any

from core.errors import DAMAGE, InputError
from core.formats.native.model import model_from_json, model_to_json
from core.learning.curves import CURVES, CurveDescent
from core.learning.datasets import DATASETS
from core.learning.methods import METHODS
from core.learning.model import Model
from core.learning.plots.chain_rule import Weight
from core.learning.task import Task
from core.learning.train import default_method, make_learner
from core.solving.comparison import Variant
from core.solving.parameters import Settings, resolve
from core.solving.solver import Solver

CURVE = "curve"  # stands for the method, where the task is a curve
_MAX_UNDO = 30


@dataclass(frozen=True)
class RunLog:
    """What brings a new run to where this one stood."""

    changes: list[tuple[int, Settings]]  # the settings at the start, then each change and its step
    step: int


@dataclass(eq=False)
class LearnState:
    task: Task
    method: str
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # what the user changed
    auto_start: bool = True
    views: list[str] = field(default_factory=lambda: ["fit", "wiring"])  # one for each pane
    picked_weight: Weight = Weight(0, 1, 0)  # noqa: RUF009  # for the chain rule
    surface_weights: tuple[int, int] = (0, 1)  # the axes of the loss surface
    view_choices: dict[str, str] = field(default_factory=dict)  # such as "0.across": a feature
    comparison: Variant | None = None  # a second run, beside this one
    run: RunLog | None = None
    model: Model | None = None  # as the run stands
    undo_stack: list[Task] = field(default_factory=list)  # of edits to the points
    redo_stack: list[Task] = field(default_factory=list)

    @staticmethod
    def for_task(task: Task) -> "LearnState":
        """With the method that suits it."""
        if known := DATASETS.get(task.builtin):
            return LearnState(task, known.method, {known.method: dict(known.settings)})
        return LearnState(task, _suitable_method(task))

    @property
    def solver_key(self) -> str:
        return CURVE if self.task.is_curve else self.method

    @property
    def solver_class(self) -> Any:
        return _solver_class(self.solver_key)

    @property
    def chosen_settings(self) -> dict[str, Any]:
        return dict(self.settings.get(self.solver_key, {}))

    def update_task(self, **changes: Any) -> None:
        """Change the target, the features, the split or the groups."""
        was_suitable = _suitable_method(self.task)
        self.task, self.undo_stack, self.redo_stack = self.task.changed(**changes), [], []
        if changes.keys() & {"target", "features"}:
            for settings in self.settings.values():
                settings.pop("initial_weights", None)
            if self.comparison is not None:
                kept = {k: v for k, v in self.comparison.settings.items() if k != "initial_weights"}
                self.comparison = (
                    None if "target" in changes else Variant(self.comparison.method, kept)
                )
            suitable = _suitable_method(self.task)
            if suitable != was_suitable and not self.solver_class.takes_any_target:
                self.method = suitable

    def edit(self, task: Task) -> None:
        """A point was added, moved or removed."""
        self.undo_stack, self.redo_stack = [*self.undo_stack[-_MAX_UNDO:], self.task], []
        self.task = task

    def undo(self) -> None:
        self._swap(self.undo_stack, self.redo_stack)

    def redo(self) -> None:
        self._swap(self.redo_stack, self.undo_stack)

    def retune(self, changes: Settings) -> None:
        settings = self.settings[self.solver_key] = {**self.chosen_settings, **changes}
        if changes.keys() & {"degree", "hidden"} and "initial_weights" not in changes:
            settings.pop("initial_weights", None)  # there would be too few, or too many

    def set_hidden(self, sizes: tuple[int, ...]) -> None:
        """A learner that can have no hidden layers gives way to one that can."""
        if not sizes:
            self.method = _suitable_method(self.task)
            return
        if not _has_hidden(self.method):
            self.method = next(filter(_has_hidden, METHODS))
        self.retune(_checked(self.method, {"hidden": sizes}))

    def to_tree(self) -> dict[str, Any]:
        run = self.run if self.run and self.run.step else None
        return {
            "question": self.task.tree,
            "method": self.method,
            "settings": {method: dict(values) for method, values in self.settings.items()},
            "auto_start": self.auto_start,
            "views": list(self.views),
            "picked_weight": list(self.picked_weight),
            "surface_weights": list(self.surface_weights),
            "view_choices": dict(self.view_choices),
            "comparison": self.comparison and self.comparison.to_json(),
            "run": run and {"changes": [[at, dict(s)] for at, s in run.changes], "step": run.step},
            "model": model_to_json(self.model) if self.model and run else None,
        }

    @staticmethod
    def from_tree(tree: dict[str, Any]) -> "LearnState":
        """Every key but the task's may be left out."""
        session = LearnState.for_task(Task.from_tree(tree.get("question")))
        try:
            session._read(tree)
        except InputError:
            raise
        except DAMAGE:
            raise InputError("The stored learning method or its settings are damaged.") from None
        return session

    def _read(self, tree: dict[str, Any]) -> None:
        self.method = tree.get("method") or self.method
        if self.method not in METHODS:
            raise ValueError
        stored = {key: _checked(key, values) for key, values in tree.get("settings", {}).items()}
        self.settings = stored or self.settings
        self.auto_start = bool(tree.get("auto_start", True))
        for at, name in zip(range(len(self.views)), tree.get("views", ()), strict=False):
            self.views[at] = str(name)
        self.picked_weight = Weight(*map(_index, tree.get("picked_weight", self.picked_weight)))
        across, up = map(_index, tree.get("surface_weights", self.surface_weights))
        self.surface_weights = across, up
        self.view_choices = {key: str(text) for key, text in tree.get("view_choices", {}).items()}
        if tree.get("comparison") is not None:
            other = Variant.from_json(tree["comparison"], METHODS)
            key = CURVE if self.task.is_curve else other.method
            self.comparison = Variant(other.method, _checked(key, other.settings))
        if (run := tree.get("run")) is not None:
            changes = [(int(at), _checked(self.solver_key, each)) for at, each in run["changes"]]
            self.run = RunLog([*changes], int(run["step"])) if changes else None
        if tree.get("model") and self.run:
            self.model = model_from_json(tree["model"], "The stored model")

    def _swap(self, source: list[Task], store: list[Task]) -> None:
        if source:
            store.append(self.task)
            self.task = source.pop()


def make_solver(task: Task, method: str) -> Solver[Any]:
    if task.is_curve:
        return CurveDescent(CURVES[task.builtin])
    return make_learner(task.problem, method)


def twin_solver(solver: Any, method: str) -> Solver[Any]:
    """Another method's solver for the same rows."""
    if isinstance(solver, CurveDescent):
        return CurveDescent(solver.curve)
    return make_learner(solver.problem, method)


def _suitable_method(task: Task) -> str:
    return "linear" if task.is_curve else default_method(task.table[task.target])


def _index(value: Any) -> int:
    return max(int(value), 0)


def _has_hidden(method: str) -> bool:
    return any(each.name == "hidden" for each in _solver_class(method).parameters)


def _solver_class(key: str) -> Any:
    return CurveDescent if key == CURVE else METHODS[key].load()


def _checked(key: str, values: Any) -> dict[str, Any]:
    checked = resolve(_solver_class(key).parameters, dict(values))
    return {name: checked[name] for name in values}
