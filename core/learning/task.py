"""A learning task: a table with its target, features and split."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from core.errors import DAMAGE, InputError
from core.learning import columns
from core.learning.curves import CURVES
from core.learning.datasets import DATASETS, TITLES
from core.learning.identifiers import (
    default_groups,
    find_identifiers,
    is_measured,
    private_columns,
    pseudonymised,
)
from core.learning.parameters import SEED
from core.learning.problem import Problem, has_value, make_problem
from core.learning.splits import SPLITS, split_rows, with_parts

_MIN_TO_SPLIT = 20


class _StoredColumns:
    """A table's columns as they are saved. Saving asks on the window's thread, after any change."""

    def __init__(self) -> None:
        self._table: pd.DataFrame | None = None

    def __call__(self, table: pd.DataFrame, used: Collection[str]) -> list[dict[str, Any]]:
        if table is not self._table:
            self._identifiers = find_identifiers(table)
            self._columns: dict[tuple[str, bool], dict[str, Any]] = {}
            self._table = table
        # A measurement's keys lead back to its object.
        private = private_columns(table, used, is_measured(table), self._identifiers)
        keys = [(name, name in private) for name in table.columns]
        for name, is_private in set(keys) - self._columns.keys():
            column = pseudonymised(table[[name]], [name])[name] if is_private else table[name]
            self._columns[name, is_private] = _stored_column(name, column)
        return [self._columns[key] for key in keys]


@dataclass(frozen=True, eq=False)
class Task:
    table: pd.DataFrame
    name: str
    target: str
    features: tuple[str, ...]
    split: str = "70/20/10"
    groups: str | None = None  # rows with one value in this column stay together
    seed: int = 0  # of the split
    builtin: str = ""  # the table is this built-in one, unchanged; or it stands for a curve
    fixed_parts: np.ndarray | None = None  # once points are edited, rows keep their parts
    stored_columns: _StoredColumns = field(default_factory=_StoredColumns, repr=False)

    @staticmethod
    def from_table(table: pd.DataFrame, name: str, target: str | None = None) -> "Task":
        table = columns.as_table(table).reset_index(drop=True)
        target = target or columns.likely_target(table)
        features = tuple(columns.default_features(table, target))
        groups = default_groups(table, target)
        is_enough = len(table) >= _MIN_TO_SPLIT and (not groups or table[groups].nunique() > 2)
        return Task(table, name, target, features, "70/20/10" if is_enough else "100/0/0", groups)

    @staticmethod
    def built_in(name: str) -> "Task":
        if name in CURVES:
            return Task(pd.DataFrame(), TITLES[name], "", (), builtin=name)
        table = DATASETS[name].make()
        task = Task.from_table(table, TITLES[name], table.columns[-1])
        return replace(task, split=DATASETS[name].split, builtin=name)

    @property
    def is_curve(self) -> bool:
        return self.builtin in CURVES

    @property
    def number_features(self) -> list[str]:
        return [name for name in self.features if columns.is_number(self.table[name].dtype)]

    @cached_property
    def correlated_features(self) -> list[str]:
        """The number feature that goes most with the target, and the one that adds most to it."""
        names, rows = self.number_features[:200], self.table.iloc[:: len(self.table) // 500 + 1]
        if len(names) <= 2:
            return names
        target = rows[self.target]
        answers = target if columns.is_number(target.dtype) else pd.factorize(target)[0]
        is_known = target.notna().to_numpy()
        values = np.column_stack([rows[names].to_numpy(float, na_value=np.nan), answers])[is_known]
        with np.errstate(all="ignore"):
            values = np.nan_to_num(values.astype(float))
            values -= values.sum(axis=0) / len(values)
            values = np.nan_to_num(values / np.linalg.norm(values, axis=0))
        features, answers = values[:, :-1], values[:, -1]
        first = int(np.abs(answers @ features).argmax())
        # Near copies of the first would put all the points on a diagonal.
        rest = answers - features[:, first] * (answers @ features[:, first])
        strength = np.abs(rest @ features)
        strength[first] = -1
        return [names[first], names[int(strength.argmax())]]

    @cached_property
    def parts(self) -> np.ndarray:
        """Each row's part of the split. Only the rows that have a target are shared out."""
        if self.fixed_parts is not None:
            return self.fixed_parts
        known, parts = has_value(self.table[self.target]), np.zeros(len(self.table), np.int8)
        if known.any():
            rows = self.table.loc[known, list({self.target, self.groups or self.target})]
            parts[known] = split_rows(rows, self.target, self.split, self.seed, self.groups)
        return parts

    @cached_property
    def problem(self) -> Problem:
        return with_parts(
            make_problem(self.table, self.target, self.features, self.groups), self.parts
        )

    def changed(self, **changes: Any) -> "Task":
        """A new target stops being a feature, and a new split deals the rows again."""
        if changes.keys() - {"features"}:
            changes["fixed_parts"] = None
        task = replace(self, **changes)
        if task.groups == task.target:
            task = replace(task, groups=None)
        taken = (task.target, task.groups)
        return replace(task, features=tuple(n for n in task.features if n not in taken))

    def with_point(self, values: dict[str, Any], row: int | None = None) -> "Task":
        """Move a row, or add a training row whose other features are typical."""
        table, parts = self.table.copy(), self.parts
        for name, value in values.items():
            if isinstance(value, float):
                table[name] = table[name].astype(float)
        if row is None:
            values = {name: _typical(table[name]) for name in self.features} | values
            table = pd.concat([table, pd.DataFrame([values])], ignore_index=True)
            parts = np.append(parts, np.int8(0))
        else:
            table.loc[row, list(values)] = list(values.values())
        return replace(self, table=table, builtin="", fixed_parts=parts)

    def without_row(self, row: int) -> "Task":
        table = self.table.drop(index=row).reset_index(drop=True)
        return replace(self, table=table, builtin="", fixed_parts=np.delete(self.parts, row))

    def shareable(self) -> "Task":
        """With pseudonyms for the identifiers that take no part in the model."""
        private = private_columns(self.table, (self.target, *self.features), keep_keys=False)
        return replace(self, table=pseudonymised(self.table, private))

    @cached_property
    def tree(self) -> dict[str, Any]:
        """Plain JSON with arrays for leaves. The table is in it, even a built-in one."""
        asked = {name: getattr(self, name) for name in ("target", "split", "groups", "seed")}
        return {
            **asked,
            "features": list(self.features),
            "builtin": self.builtin,
            "parts": self.fixed_parts,
            "columns": self.stored_columns(self.table, (self.target, *self.features)),
        }

    @staticmethod
    def from_tree(tree: Any) -> "Task":
        """With a built-in table's name, all else may be left out."""
        if isinstance(tree, Task):
            return tree
        try:
            return _read_task(tree)
        except InputError:
            raise
        except DAMAGE:
            raise InputError("The stored table is damaged.") from None


def _typical(column: pd.Series) -> Any:
    if not column.count():
        return np.nan
    return float(column.mean()) if columns.is_number(column.dtype) else column.mode().iloc[0]


def _stored_column(name: Any, column: pd.Series) -> dict[str, Any]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return {"name": name, "values": column.to_numpy()}
    if columns.is_number(column.dtype):
        return {"name": name, "values": column.to_numpy(float, na_value=np.nan)}
    codes, levels = pd.factorize(column)
    return {"name": name, "codes": codes.astype(np.int32), "levels": [*map(columns.label, levels)]}


def _read_column(stored: dict[str, Any]) -> pd.Series:
    if "codes" in stored:
        levels = np.array([*map(str, stored["levels"]), None], object)
        return pd.Series(levels[np.asarray(stored["codes"])], dtype="str")
    values = np.asarray(stored["values"])
    if values.dtype.kind not in "biuf":
        raise ValueError
    return pd.Series(values)


def _read_task(tree: dict[str, Any]) -> Task:
    builtin = tree.get("builtin", "")
    if builtin in CURVES:
        return Task.built_in(builtin)
    if "columns" in tree:
        read = {str(each["name"]): _read_column(each) for each in tree["columns"]}
        if len({len(column) for column in read.values()}) != 1:
            raise ValueError
        base = Task(pd.DataFrame(read), TITLES.get(builtin, "Table"), tree["target"], ())
    else:
        base = Task.built_in(builtin)
    task = replace(
        base,
        target=tree.get("target", base.target),
        features=tuple(tree.get("features", base.features)),
        split=tree.get("split", base.split),
        groups=tree.get("groups"),
        seed=SEED.check(tree.get("seed", 0)),
        builtin=builtin if builtin in DATASETS else "",
        fixed_parts=None if tree.get("parts") is None else np.asarray(tree["parts"], np.int8),
    )
    named = {task.target, task.groups or task.target, *task.features}
    fits = task.fixed_parts is None or task.fixed_parts.shape == (len(base.table),)
    if not (fits and named <= set(base.table.columns) and task.split in SPLITS):
        raise ValueError
    return task
