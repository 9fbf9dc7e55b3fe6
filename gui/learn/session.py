"""What is being learnt: the question, the method, and the run that they make."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from core.learning.curves import CURVES, CurveDescent
from core.learning.datasets import DATASETS
from core.learning.learner import Learner
from core.learning.methods import METHODS
from core.learning.model import Model
from core.learning.question import Question
from core.learning.train import default_method, make_learner, model_of
from gui.running.player import Player
from gui.running.worker import Frame

CURVE = "curve"  # stands for the method, where the question is a curve


class Session(QObject):
    question_changed = Signal(bool)  # True for another table, False for a change to this one
    method_changed = Signal()
    options_changed = Signal()
    refused = Signal(object)

    def __init__(self, player: Player) -> None:
        super().__init__(player)
        self.player = player
        self.question = Question.built_in("moons")
        self.method = DATASETS["moons"].method
        self.settings: dict[str, dict[str, Any]] = {}  # for each method, what the user changed
        self.auto_start = True
        self.model: Model | None = None  # as the run stands, or as it was read from a file
        self.earlier: list[Question] = []  # before each edit of a point
        self.undone: list[Question] = []
        player.watch("model", _model)
        player.frame_changed.connect(self._note_frame)

    @property
    def solver_key(self) -> str:
        return CURVE if self.question.is_curve else self.method

    @property
    def solver_class(self) -> Any:
        return CurveDescent if self.question.is_curve else METHODS[self.method].load()

    @property
    def chosen_settings(self) -> dict[str, Any]:
        return dict(self.settings.get(self.solver_key, {}))

    def set_question(
        self, question: Question, method: str | None = None, settings: Any = None, run: bool = True
    ) -> None:
        """Another table. It gets the method that suits it, with no settings left from the last."""
        self.question, self.earlier, self.undone = question, [], []
        known = DATASETS.get(question.builtin)
        self.method = method or (known.method if known else self._suitable_method())
        self.settings = settings or ({known.method: dict(known.settings)} if known else {})
        self.question_changed.emit(True)
        self.method_changed.emit()
        if run:
            self.reload()

    def ask(self, **changes: Any) -> None:
        """Change the target, the features, the split or the groups."""
        was_suitable = self._suitable_method()
        self.question = self.question.changed(**changes)
        self.earlier, self.undone = [], []
        if changes.keys() & {"target", "features"}:
            for settings in self.settings.values():
                settings.pop("initial_weights", None)
            if self.method != "network" and self._suitable_method() != was_suitable:
                self.method = self._suitable_method()
            self.method_changed.emit()
        self.question_changed.emit(False)
        self.reload()

    def edit(self, question: Question) -> None:
        """A point was added, moved or removed."""
        self.earlier = [*self.earlier[-30:], self.question]
        self.undone = []
        self._show(question)

    def undo(self) -> None:
        if self.earlier:
            self.undone.append(self.question)
            self._show(self.earlier.pop())

    def redo(self) -> None:
        if self.undone:
            self.earlier.append(self.question)
            self._show(self.undone.pop())

    def set_method(self, method: str) -> None:
        self.method = method
        self.method_changed.emit()
        self.reload()

    def retune(self, changes: dict[str, Any]) -> None:
        settings = self.settings[self.solver_key] = self.chosen_settings | changes
        is_reshaped = changes.keys() & {"bias", "degree", "hidden"}
        if is_reshaped and "initial_weights" not in changes:
            settings.pop("initial_weights", None)  # there would be too few, or too many
        is_live = all(p.live for p in self.solver_class.parameters if p.name in changes)
        frame = self.player.frame
        # A new rate is no cure for a run that has already flown off.
        if is_live and frame and not str(frame.stop_reason).startswith("diverged"):
            self.player.retune(**changes)
        else:
            self.reload()
        self.options_changed.emit()

    def reload(self, settings: Any = None, play: bool | None = None) -> None:
        question, method = self.question, self.method

        def make() -> Any:
            if question.is_curve:
                return CurveDescent(CURVES[question.builtin])
            return make_learner(question.problem, method)

        self.model = None
        settings = self.chosen_settings if settings is None else settings
        self.player.load(make, settings, self.auto_start if play is None else play)

    def _show(self, question: Question) -> None:
        self.question = question
        self.question_changed.emit(False)
        self.reload()

    def _suitable_method(self) -> str:
        question = self.question
        return "linear" if question.is_curve else default_method(question.table[question.target])

    def _note_frame(self, frame: Frame | None) -> None:
        if frame is not None and frame.views.get("model"):
            self.model = frame.views["model"]


def _model(run: Any) -> Model | None:
    return replace(model_of(run), record=None) if isinstance(run.solver, Learner) else None
