"""A table and what is asked of it, as the Learn workspace holds and stores them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from core.errors import InputError
from core.learning import columns
from core.learning.curves import CURVES
from core.learning.datasets import DATASETS, TITLES
from core.learning.identifiers import default_groups, is_measured, private_columns, pseudonymised
from core.learning.parameters import SEED
from core.learning.problem import Problem, has_value, pose
from core.learning.splits import SPLITS, split_rows, with_parts

_MIN_TO_SPLIT = 20


@dataclass(frozen=True, eq=False)
class Question:
    table: pd.DataFrame
    name: str
    target: str
    features: tuple[str, ...]
    split: str = "70/20/10"
    groups: str | None = None  # rows with one value in this column stay together
    seed: int = 0  # of the split
    builtin: str = ""  # the table is this built-in one, unchanged; or it stands for a curve
    kept_parts: np.ndarray | None = None  # once points are edited, rows keep their parts

    @staticmethod
    def about(table: pd.DataFrame, name: str, target: str | None = None) -> "Question":
        table = columns.as_table(table).reset_index(drop=True)
        target = target or columns.likely_target(table)
        features = tuple(columns.default_features(table, target))
        groups = default_groups(table, target)
        is_enough = len(table) >= _MIN_TO_SPLIT and (not groups or table[groups].nunique() > 2)
        return Question(
            table, name, target, features, "70/20/10" if is_enough else "100/0/0", groups
        )

    @staticmethod
    def built_in(name: str) -> "Question":
        if name in CURVES:
            return Question(pd.DataFrame(), TITLES[name], "", (), builtin=name)
        table = DATASETS[name].make()
        question = Question.about(table, TITLES[name], table.columns[-1])
        return replace(question, split=DATASETS[name].split, builtin=name)

    @property
    def is_curve(self) -> bool:
        return self.builtin in CURVES

    @property
    def number_features(self) -> list[str]:
        return [name for name in self.features if columns.is_number(self.table[name].dtype)]

    @cached_property
    def telling_features(self) -> list[str]:
        """The two number features that go most with the target, in a sample of the rows."""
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
            strength = np.abs(values[:, -1] @ values) / np.linalg.norm(values, axis=0)
        return [names[at] for at in np.argsort(-np.nan_to_num(strength[:-1]), kind="stable")[:2]]

    @cached_property
    def parts(self) -> np.ndarray:
        """Each row's part of the split. Only the rows that have a target are shared out."""
        if self.kept_parts is not None:
            return self.kept_parts
        known, parts = has_value(self.table[self.target]), np.zeros(len(self.table), np.int8)
        if known.any():
            rows = self.table.loc[known, list({self.target, self.groups or self.target})]
            parts[known] = split_rows(rows, self.target, self.split, self.seed, self.groups)
        return parts

    @cached_property
    def problem(self) -> Problem:
        return with_parts(pose(self.table, self.target, self.features, self.groups), self.parts)

    def changed(self, **changes: Any) -> "Question":
        """A new target stops being a feature, and a new split deals the rows again."""
        if changes.keys() - {"features"}:
            changes["kept_parts"] = None
        question = replace(self, **changes)
        if question.groups == question.target:
            question = replace(question, groups=None)
        taken = (question.target, question.groups)
        return replace(question, features=tuple(n for n in question.features if n not in taken))

    def with_point(self, values: dict[str, Any], row: int | None = None) -> "Question":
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
        return replace(self, table=table, builtin="", kept_parts=parts)

    def without_row(self, row: int) -> "Question":
        table = self.table.drop(index=row).reset_index(drop=True)
        return replace(self, table=table, builtin="", kept_parts=np.delete(self.parts, row))

    def shareable(self, keep_keys: bool = False) -> "Question":
        """With pseudonyms for the identifiers that take no part in the model."""
        private = private_columns(self.table, (self.target, *self.features), keep_keys)
        return replace(self, table=pseudonymised(self.table, private))

    @cached_property
    def tree(self) -> dict[str, Any]:
        """Plain JSON with arrays for leaves. The table is in it, even a built-in one."""
        table = self.shareable(keep_keys=is_measured(self.table)).table  # rows lead to objects
        asked = {name: getattr(self, name) for name in ("target", "split", "groups", "seed")}
        return {
            **asked,
            "features": list(self.features),
            "builtin": self.builtin,
            "parts": self.kept_parts,
            "columns": [_stored_column(name, column) for name, column in table.items()],
        }

    @staticmethod
    def from_tree(tree: Any) -> "Question":
        """With a built-in table's name, all else may be left out."""
        if isinstance(tree, Question):
            return tree
        try:
            return _read_question(tree)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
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


def _read_question(tree: dict[str, Any]) -> Question:
    builtin = tree.get("builtin", "")
    if builtin in CURVES:
        return Question.built_in(builtin)
    if "columns" in tree:
        read = {str(each["name"]): _read_column(each) for each in tree["columns"]}
        if len({len(column) for column in read.values()}) != 1:
            raise ValueError
        base = Question(pd.DataFrame(read), TITLES.get(builtin, "Table"), tree["target"], ())
    else:
        base = Question.built_in(builtin)
    question = replace(
        base,
        target=tree.get("target", base.target),
        features=tuple(tree.get("features", base.features)),
        split=tree.get("split", base.split),
        groups=tree.get("groups"),
        seed=SEED.check(tree.get("seed", 0)),
        builtin=builtin if builtin in DATASETS else "",
        kept_parts=None if tree.get("parts") is None else np.asarray(tree["parts"], np.int8),
    )
    named = {question.target, question.groups or question.target, *question.features}
    fits = question.kept_parts is None or question.kept_parts.shape == (len(base.table),)
    if not (fits and named <= set(base.table.columns) and question.split in SPLITS):
        raise ValueError
    return question
