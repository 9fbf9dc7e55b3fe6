"""What the columns of a table are good for."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from core.errors import InputError
from core.learning.identifiers import find_identifiers, is_measured, stray_text
from core.measurement.columns import feature_columns

MAX_CLASSES = 100
_TARGET_WORD = re.compile(r"(?i)(target|class|diagnosis|outcome|label|species)$")


def as_table(table: Any) -> pd.DataFrame:
    """The table, with text for the name of every column."""
    if not isinstance(table, pd.DataFrame):
        raise InputError("The table must be a pandas DataFrame, such as core.open_table gives.")
    if table.columns.inferred_type != "string":
        table = table.rename(columns=str)
    if not table.columns.is_unique:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"The table has two columns named {twice!r:.60}.")
    return table


def require(table: pd.DataFrame, names: Iterable[str]) -> None:
    if absent := [name for name in names if name not in table.columns]:
        raise InputError(
            f"The table has no column {listed(map(repr, absent))}. "
            f"Its columns are {listed(table.columns, 12)}."
        )


def listed(names: Iterable[Any], limit: int = 6) -> str:
    words = [str(name)[:60] for name in names]
    return ", ".join(words[:limit]) + (f" and {len(words) - limit} more" if words[limit:] else "")


def is_number(dtype: Any) -> bool:
    return dtype.kind in "iuf"


def label(value: Any) -> str:
    """A category as text, the same whether it was read as 3, 3.0 or "3"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def categories(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's place in a list of labels. The label of a missing value is empty."""
    codes, values = pd.factorize(column)
    labels = [label(value) for value in values]
    return np.where(codes < 0, len(labels), codes), [*labels, ""]


def left_out(table: pd.DataFrame) -> dict[str, str]:
    """The columns that are not features unless the user asks, each with the reason."""
    reasons = {name: kind.value for name, kind in find_identifiers(table).items()}
    is_ours = is_measured(table)
    for name, dtype in zip(table.columns, table.dtypes, strict=True):
        if is_ours and name not in feature_columns([name]):
            reasons[name] = "says which object, or where"
        elif name not in reasons and not is_number(dtype):
            column = table[name]
            if not column.count():
                reasons[name] = "empty"
            elif column.nunique() > max(0.5 * column.count(), 20):
                reasons[name] = "numbers mixed with text"
    return {name: reasons[name] for name in table.columns if name in reasons}


def default_features(table: pd.DataFrame, *others: str | None) -> list[str]:
    unwanted = {*left_out(table), *others}
    return [name for name in table.columns if name not in unwanted]


def likely_target(table: pd.DataFrame) -> str:
    if "class from" in table and "class" in table and table["class"].nunique() > 1:
        return "class"
    usable = default_features(table) or list(table.columns)
    return next((name for name in usable if _TARGET_WORD.match(name)), usable[-1])


def refuse_stray_text(table: pd.DataFrame, names: Sequence[str]) -> None:
    """One slip of the keyboard must not turn a measurement into hundreds of categories."""
    types = dict(zip(table.columns, table.dtypes, strict=True))
    for name in names:
        if (
            types[name].kind == "O"
            and types[name] != "category"
            and (text := stray_text(table[name]))
        ):
            raise InputError(
                f"Column {name!r:.60} holds numbers, but also {text!r:.40}. Correct that cell, "
                "or set the column's type: as a number, such cells count as missing."
            )


def looks_like_classes(column: pd.Series) -> bool:
    if not is_number(column.dtype):
        return True
    if column.iloc[:1000].nunique() > 10:
        return False
    values = column.dropna().unique()
    is_few = len(values) <= min(10, len(column) / 5) and bool((values % 1 == 0).all())
    return len(values) <= 2 or is_few
