"""The rows that a learner trains and validates on, as a table and as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from core.errors import InputError
from core.learning import columns
from core.learning.features import Encoding

_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Problem:
    table: pd.DataFrame
    target: str
    features: tuple[str, ...]
    training: np.ndarray  # row numbers, in rising order
    validation: np.ndarray
    followed: int = 16  # the history records this many of the weights

    def rows(self, numbers: np.ndarray) -> pd.DataFrame:
        return self.table if len(numbers) == len(self.table) else self.table.iloc[numbers]

    @cached_property
    def classes(self) -> tuple[np.ndarray, tuple[Any, ...]]:
        """The number of each row's class, and the classes in rising order."""
        column = self.table[self.target]
        if column.dtype == object or column.dtype.kind not in "biuf":
            column = column.map(columns.label, na_action="ignore").astype("str")
        codes, values = pd.factorize(column, sort=True)
        names = tuple(values.tolist())
        if len(names) > columns.MAX_CLASSES:
            raise InputError(
                f"{self.target!r:.60} has {len(names):,} different values, too many for classes. "
                "Numbers need the linear method or the network."
            )
        if names in ((-1,), (1,)):  # a classroom example may show one side only
            return codes + (names[0] == 1), (-1, 1)
        if len(names) < 2:
            raise InputError(f"{self.target!r:.60} has one class only: there is nothing to learn.")
        return codes, names


@dataclass(frozen=True, eq=False)
class Rows:
    terms: np.ndarray
    targets: np.ndarray  # numbers, or the number of each class

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def sample(self) -> "Rows":
        """What is scored at every step. All of a large table would cost as much as a step."""
        if len(self) <= 2 * _SAMPLE:
            return self
        chosen = sample_rows(len(self), _SAMPLE)
        return Rows(self.terms[chosen], self.targets[chosen])

    @cached_property
    def variance(self) -> float:
        return float(self.targets.var())


@dataclass(frozen=True, eq=False)
class EncodedProblem:
    """A problem as one learner sees it. A true target is `offset + unit × target`."""

    encoding: Encoding
    training: Rows
    validation: Rows | None
    classes: tuple[Any, ...]  # empty for numbers
    offset: float = 0.0
    unit: float = 1.0

    @property
    def is_target_scaled(self) -> bool:
        return (self.offset, self.unit) != (0, 1)

    @property
    def outputs(self) -> int:
        return len(self.classes) if len(self.classes) > 2 else 1


def make_problem(
    table: Any, target: str, features: Sequence[str] | None = None, groups: str | None = None
) -> Problem:
    """The problem whose training rows are all those that have a target."""
    table, target = columns.as_table(table), str(target)
    columns.require(table, [target] if groups is None else [target, groups])
    if features is None:
        features = columns.default_features(table, target, groups)
    names = tuple(dict.fromkeys([features] if isinstance(features, str) else map(str, features)))
    columns.require(table, names)
    if target in names:
        raise InputError(f"{target!r:.60} is the target, so it cannot be a feature too.")
    if not names:
        raise InputError("There is no feature to learn from. Choose at least one column.")
    columns.refuse_stray_text(table, [target, *names])
    is_answer = has_value(table[target])
    if target == "class" and "class from" in table:  # a model must not learn from its own guesses
        is_answer = is_answer & (table["class from"] != "model").to_numpy(bool)
    known = np.flatnonzero(is_answer)
    if not len(known):
        raise InputError(f"No row has a value for {target!r:.60}.")
    return Problem(table, target, names, known, known[:0])


def sample_rows(count: int, limit: int) -> np.ndarray:
    """Some rows: the same each time, and such that no order in the table can bias them."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, limit, replace=False))


def has_value(column: pd.Series) -> np.ndarray:
    if columns.is_number(column.dtype):
        return np.isfinite(column.to_numpy(float, na_value=np.nan))
    return column.notna().to_numpy()
