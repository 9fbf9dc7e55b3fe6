"""Which rows train, and which are held back to judge."""

from dataclasses import replace

import numpy as np
import pandas as pd

from core.errors import InputError
from core.learning.columns import categories, looks_like_classes
from core.learning.problem import Problem
from core.solving.parameters import Integer

TRAINING, VALIDATION, TEST = range(3)
SPLITS = {"70/20/10": (0.2, 0.1), "80/10/10": (0.1, 0.1), "80/20/0": (0.2, 0), "100/0/0": (0, 0)}
FOLDS = Integer(
    "folds",
    "Folds",
    5,
    "The parts that take turns to judge.",
    minimum=2,
    maximum=100,
    useful=(2, 20),
)


def split_rows(
    table: pd.DataFrame, target: str, split: str, seed: int = 0, groups: str | None = None
) -> np.ndarray:
    """Each row's part. Classes are shared out evenly, and a group stays together."""
    if split not in SPLITS:
        raise InputError(f"There is no split {split!r:.60}. Use {', '.join(SPLITS)}.")
    random, (validation, test) = np.random.default_rng(seed), SPLITS[split]
    column = table[target]
    strata = categories(column)[0] if looks_like_classes(column) else np.zeros(len(table), int)
    if groups is None:
        return _assign_parts(strata, validation, test, random)
    units = group_numbers(table[groups])
    of_units = strata[np.unique(units, return_index=True)[1]]
    if (of_units[units] != strata).any():
        of_units[:] = 0
    return _assign_parts(of_units, validation, test, random)[units]


def group_numbers(column: pd.Series) -> np.ndarray:
    """From 0. A row with no value is a group of its own."""
    codes, values = pd.factorize(column)
    return np.where(codes < 0, len(values) + np.cumsum(codes < 0) - 1, codes)


def _assign_parts(
    strata: np.ndarray, validation: float, test: float, random: np.random.Generator
) -> np.ndarray:
    """Spread each stratum evenly along a queue, with its first row in front, and cut the queue."""
    count = len(strata)
    order = np.lexsort((random.random(count), strata))
    sizes = np.bincount(strata)
    rank = np.arange(count) - (sizes.cumsum() - sizes)[strata[order]]
    queue = order[np.argsort(rank / sizes[strata[order]], kind="stable")]
    tested = round(count * test)
    held = min(tested + max(round(count * validation), validation > 0), count - 1)
    parts = np.zeros(count, np.int8)
    parts[queue[count - held :]] = VALIDATION
    parts[queue[count - tested :]] = TEST
    return parts


def with_parts(problem: Problem, parts: np.ndarray) -> Problem:
    known = problem.training
    training, validation = (known[parts[known] == part] for part in (TRAINING, VALIDATION))
    if not len(training):
        raise InputError("No training row has a target. Choose another split.")
    return replace(problem, training=training, validation=validation)


def fold_numbers(
    problem: Problem, folds: int, seed: int = 0, groups: str | None = None
) -> np.ndarray:
    """The fold of each training row, as scikit-learn's shuffled splitters give it."""
    from sklearn import model_selection

    folds, rows = FOLDS.check(folds), problem.rows(problem.training)
    units = None if groups is None else group_numbers(rows[groups])
    available = len(rows) if units is None else len(np.unique(units))
    if available < folds:
        what = "rows" if groups is None else f"values of {groups!r:.60}"
        raise InputError(f"{folds} folds need at least {folds} {what}, not {available}.")
    column, splitter = rows[problem.target], model_selection.KFold
    strata = categories(column)[0]
    if units is not None:
        splitter = model_selection.GroupKFold
    elif looks_like_classes(column) and np.bincount(strata).min() >= folds:
        splitter = model_selection.StratifiedKFold
    numbers = np.empty(len(rows), int)
    chosen = splitter(folds, shuffle=True, random_state=seed).split(strata, strata, units)
    for fold, (_, held) in enumerate(chosen):
        numbers[held] = fold
    return numbers
