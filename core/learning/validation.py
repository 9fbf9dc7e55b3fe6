"""Judging a method on rows that it did not train on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from core.errors import InputError, Progress, no_progress, share_of
from core.learning.features import MAX_TERMS
from core.learning.identifiers import default_groups
from core.learning.metrics import score
from core.learning.parameters import SEED
from core.learning.problem import Problem, make_problem
from core.learning.splits import FOLDS, fold_numbers, group_numbers
from core.learning.task import Task
from core.learning.train import default_method, fit
from core.solving.parameters import Settings

SWEEPS = {
    "ridge": tuple(10 ** (power / 2) for power in range(-14, 5)),
    "learning_rate": tuple(10 ** (power / 2) for power in range(-10, 3)),
    "degree": tuple(range(1, 13)),
}


@dataclass(frozen=True, eq=False)
class CrossValidation:
    rows: np.ndarray  # the rows of the table that took part
    folds: np.ndarray  # the fold that held each of them back
    scores: pd.DataFrame  # a row for each fold; the first column is the accuracy or R²
    predictions: np.ndarray  # for each of the rows, by the model that did not see it
    groups: str | None = None
    warning: str = ""


def cross_validate(
    table: pd.DataFrame,
    target: str,
    features: Sequence[str] | None = None,
    method: str | None = None,
    *,
    folds: int = 5,
    groups: str | Literal[False] | None = None,
    progress: Progress = no_progress,
    **parameters: Any,
) -> CrossValidation:
    """Train once for each fold, preprocessing included, and score on the fold left out.

    Rows with one value of the column `groups`, such as the cells of one patient, stay together.
    By default that is an identifier that repeats, if there is one. False means no groups.
    """
    problem = make_problem(table, target, features, groups or None)
    if groups is None and (
        groups := default_groups(problem.table, problem.target, problem.features)
    ):
        folds = _fewer_folds(problem, folds, groups)
    return validate(problem, method, parameters, folds, groups or None, progress)


def validate(
    problem: Problem,
    method: str | None,
    settings: Settings,
    folds: int,
    groups: str | None = None,
    progress: Progress = no_progress,
) -> CrossValidation:
    numbers = fold_numbers(problem, folds, SEED.check(settings.get("seed", 0)), groups)
    rows, method = problem.training, method or default_method(problem.table[problem.target])
    scores, answers, warning = [], [], ""
    for fold in range(numbers.max() + 1):
        rest = replace(problem, training=rows[numbers != fold], validation=rows[:0])
        model = fit(rest, method, settings, share_of(progress, fold, numbers.max() + 1))
        held = problem.rows(rows[numbers == fold])
        scores.append(score(model, held).numbers)
        answers.append(model.decode(model.sums(held)))
        if model.diverged:
            warning = f"Fold {fold + 1} {model.stop_reason}."
    predictions = np.concatenate(answers)[np.argsort(np.argsort(numbers, kind="stable"))]
    return CrossValidation(rows, numbers, pd.DataFrame(scores), predictions, groups, warning)


def validate_task(
    task: Task, method: str, settings: Settings, folds: int, progress: Progress = no_progress
) -> CrossValidation:
    """On the training and validation rows together. With few groups, each is a fold."""
    rows = np.union1d(task.problem.training, task.problem.validation)
    problem = replace(task.problem, training=rows, validation=rows[:0])
    folds = _fewer_folds(problem, folds, task.groups) if task.groups else folds
    return validate(problem, method, settings, folds, task.groups, progress)


def _fewer_folds(problem: Problem, folds: int, groups: str) -> int:
    available = group_numbers(problem.rows(problem.training)[groups]).max() + 1
    return min(FOLDS.check(folds), max(available, 2))


def sweep(
    problem: Problem,
    method: str,
    settings: Settings,
    name: str,
    values: Sequence[float] | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """The training and validation error for each value of one parameter. NaN means diverged.

    The error is the MSE for numbers, and the share of rows that are wrong for classes.
    """
    if not len(problem.validation):
        raise InputError("A sweep needs validation rows. Choose a split that has some.")
    tried = _usual_values(problem, name) if values is None else values
    errors = []
    for done, value in enumerate(tried):
        model = fit(
            problem, method, {**settings, name: value}, share_of(progress, done, len(tried))
        )
        parts = (problem.training, problem.validation)
        scores = [score(model, problem.rows(rows)).numbers for rows in parts]
        pair = [each["mse"] if "mse" in each else 1 - each["accuracy"] for each in scores]
        errors.append([np.nan] * 2 if model.diverged else pair)
    return pd.DataFrame(errors, pd.Index(tried, name=name), ["training", "validation"])


def _usual_values(problem: Problem, name: str) -> Sequence[float]:
    if name not in SWEEPS:
        raise InputError(f"Give the values to try for {name!r:.60}.")
    if name != "degree":
        return [float(f"{value:.1g}") for value in SWEEPS[name]]
    count = len(problem.features)
    return [n for n in range(1, 13) if n == 1 or math.comb(count + n, n) <= MAX_TERMS / 5]
