"""From a table to a trained model."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from core.errors import Progress, no_progress
from core.learning.columns import looks_like_classes
from core.learning.learner import Learner
from core.learning.methods import METHODS
from core.learning.model import Model
from core.learning.problem import Problem, make_problem
from core.solving.catalogue import find_method
from core.solving.parameters import Settings
from core.solving.run import Run


def train(
    table: pd.DataFrame,
    target: str,
    features: Sequence[str] | None = None,
    method: str | None = None,
    *,
    progress: Progress = no_progress,
    **parameters: Any,
) -> Model:
    """Fit a model on every row that has a target.

    The features default to all other columns but identifiers, and the method to `logistic` for
    classes and `linear` for numbers. A run that diverges gives its last good step, and a warning.
    """
    model = fit(make_problem(table, target, features), method, parameters, progress)
    if model.diverged:
        warnings.warn(f"Training {model.stop_reason}.", RuntimeWarning, stacklevel=2)
    return model


def fit(
    problem: Problem, method: str | None, settings: Settings, progress: Progress = no_progress
) -> Model:
    run = Run(make_learner(problem, method), settings)
    run.finish(progress)
    return model_of(run)


def default_method(target: pd.Series) -> str:
    return "logistic" if looks_like_classes(target) else "linear"


def make_learner(problem: Problem, method: str | None) -> Learner[Any]:
    method = default_method(problem.table[problem.target]) if method is None else method
    return find_method(METHODS, method)(problem, method)


def model_of(run: Run[Any]) -> Model:
    """The model as it stands at the run's present step."""
    assert isinstance(run.solver, Learner)
    history = run.history.copy()
    history.drop_after(run.step)
    stop = run.stop if run.finished else None
    reason = stop.message if stop else f"paused at step {run.step:,}"
    model = run.solver.model(run.state, run.settings)
    return replace(model, stop_reason=reason, record=history, stop_code=stop.code if stop else None)
