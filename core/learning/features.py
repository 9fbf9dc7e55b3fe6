"""From a table's columns to the numbers that a learner sees, which are called terms."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from core.errors import InputError
from core.learning.columns import categories, is_number, listed, require

MAX_TERMS = 5000
MAX_CELLS = 500_000_000
MAX_LEVELS = 500
_BLOCK = 512  # rows that stay in the cache between two operations


@dataclass(frozen=True, eq=False)
class Encoding:
    """All that was learnt from the training rows before the learner saw them.

    The terms are the products of number columns up to `degree`, and then a 0 or 1 for each
    category. A learner sees (term − shift) / scale.
    """

    means: Mapping[str, float]  # of each number column: they stand in for missing values
    shares: Mapping[str, Mapping[str, float]]  # of each category: they stand in for unseen ones
    degree: int = 1
    shift: np.ndarray = field(default_factory=lambda: np.zeros(0))
    scale: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @property
    def columns(self) -> list[str]:
        return [*self.means, *self.shares]

    @property
    def is_scaled(self) -> bool:
        return bool(self.shift.any() or (self.scale != 1).any())

    @property
    def width(self) -> int:
        return self._product_count + sum(len(self._marked(name)) for name in self.shares)

    @cached_property
    def names(self) -> list[str]:
        numbers = list(self.means)
        products = [
            " × ".join(numbers[i] + (f"^{n}" if n > 1 else "") for i, n in Counter(factors).items())
            for factors in self._products()
        ]
        levels = [(name, level) for name in self.shares for level in self._marked(name)]
        return numbers + products + [f"{name}={level or '(missing)'}" for name, level in levels]

    @cached_property
    def input_names(self) -> list[str]:
        """Of what the weights multiply. z(area) is the term `area`, standardised."""
        return [f"z({name})" for name in self.names] if self.is_scaled else self.names

    @property
    def input_symbol(self) -> str:
        return "z" if self.is_scaled else "x"

    def encode(self, table: pd.DataFrame) -> np.ndarray:
        require(table, self.columns)
        terms = _shifted(self._terms(table, _numbers(table, list(self.means))), self.shift)
        terms *= 1 / self.scale
        return terms

    def imputation_notes(self, table: pd.DataFrame) -> list[str]:
        """What `encode` has to make up for in this table."""
        notes = []
        for name, shares in self.shares.items():
            codes, labels = categories(table[name])
            unseen = [code for code in np.unique(codes) if labels[code] not in shares]
            if unseen:
                words = listed(repr(labels[code]) if labels[code] else "blank" for code in unseen)
                count = np.isin(codes, unseen).sum()
                notes.append(
                    f"{name}: {words} unseen in training, in {count:,} of the rows. "
                    "The average category stands in."
                )
        gaps = (~np.isfinite(_numbers(table, list(self.means)))).sum(axis=0)
        return notes + [
            f"{name}: missing in {count:,} of the rows. The training mean stands in."
            for name, count in zip(self.means, gaps, strict=True)
            if count
        ]

    @property
    def _product_count(self) -> int:
        return math.comb(len(self.means) + self.degree, self.degree) - 1

    def _products(self) -> list[tuple[int, ...]]:
        columns, powers = range(len(self.means)), range(2, self.degree + 1)
        return [each for n in powers for each in combinations_with_replacement(columns, n)]

    def _marked(self, name: str) -> list[str]:
        """Of two categories, the second says it all."""
        levels = list(self.shares[name])
        return levels[1:] if len(levels) == 2 else levels

    def _terms(self, table: pd.DataFrame, numbers: np.ndarray) -> np.ndarray:
        _check_size(len(table), self.width)
        if not np.isfinite(numbers.sum()):
            numbers = np.where(np.isfinite(numbers), numbers, list(self.means.values()))
        if self.width == len(self.means):
            return numbers
        terms = np.empty((len(table), self.width), order="F")
        terms[:, : len(self.means)] = numbers
        for at, factors in enumerate(self._products(), len(self.means)):
            terms[:, at] = numbers[:, factors].prod(axis=1)
        at = self._product_count
        for name, shares in self.shares.items():
            codes, labels = categories(table[name])
            for level in self._marked(name):
                marks = [text == level if text in shares else shares[level] for text in labels]
                terms[:, at] = np.array(marks, float)[codes]
                at += 1
        return terms


def fit_encoding(
    table: pd.DataFrame,
    features: Sequence[str],
    degree: int = 1,
    standardize: bool | None = None,
    centre: bool = True,
) -> tuple[Encoding, np.ndarray]:
    """The encoding for these training rows, and their terms.

    Categories are centred but not scaled, which would make a rare one huge. Without `centre`
    nothing is shifted, for that would smuggle in a bias.
    """
    types = dict(zip(table.columns, table.dtypes, strict=True))
    names = [name for name in features if is_number(types[name])]
    numbers = _numbers(table, names)
    shares = {name: _shares(table[name]) for name in features if not is_number(types[name])}
    with np.errstate(over="ignore", invalid="ignore"):
        means = numbers.mean(axis=0)
        for at in np.flatnonzero(~np.isfinite(means)):
            known = numbers[np.isfinite(numbers[:, at]), at]
            means[at] = known.mean() if len(known) else 0
        encoding = Encoding(dict(zip(names, means.tolist(), strict=True)), shares, degree)
        terms = encoding._terms(table, numbers)
        if standardize is None:
            standardize = not (_is_binary(numbers[:50]) and _is_binary(numbers))
        shift, scale = np.zeros(encoding.width), np.ones(encoding.width)
        if standardize and centre:
            shift = means if terms is numbers else terms.mean(axis=0)
        terms = _shifted(terms, shift)
        spread = np.sqrt(np.einsum("ij,ij->j", terms, terms) / len(terms))
    if not np.isfinite(spread).all():
        huge = encoding.names[np.argmin(np.isfinite(spread))]
        raise InputError(f"The values of {huge!r:.60} are too large to learn from.")
    if standardize:
        varies = spread > 1e-13 * np.abs(shift)
        terms[:, ~varies] = 0
        varies[encoding._product_count :] = False
        scale[varies] = spread[varies]
        terms *= 1 / scale
    return replace(encoding, shift=shift, scale=scale), terms


def _numbers(table: pd.DataFrame, names: list[str]) -> np.ndarray:
    chosen = table[names]
    for name, dtype in zip(names, chosen.dtypes, strict=True):
        if not is_number(dtype):
            values = pd.to_numeric(chosen[name], errors="coerce")
            if len(text := chosen[name][values.isna()].dropna()):
                raise InputError(f"Column {name!r:.60} must be numbers, not {text.iloc[0]!r:.40}.")
            chosen[name] = values
    return chosen.astype(float).to_numpy()


def _shares(column: pd.Series) -> dict[str, float]:
    codes, labels = categories(column)
    counts: Counter[str] = Counter()
    for text, count in zip(labels, np.bincount(codes).tolist(), strict=False):
        counts[text] += count
    if len(counts) > MAX_LEVELS:
        raise InputError(
            f"Column {column.name!r:.60} has {len(counts):,} categories, and the limit is "
            f"{MAX_LEVELS}. Leave it out."
        )
    return {text: counts[text] / len(column) for text in sorted(counts)}


def _is_binary(numbers: np.ndarray) -> bool:
    return bool(((numbers == 0) | (np.abs(numbers) == 1)).all())


def _shifted(terms: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """A copy with each row in one piece, as the learners read it."""
    moved, is_shifted = np.empty(terms.shape), shift.any()
    for first in range(0, len(terms), _BLOCK):
        block = moved[first : first + _BLOCK]
        block[:] = terms[first : first + _BLOCK]
        if is_shifted:
            block -= shift
    return moved


def _check_size(rows: int, width: int) -> None:
    if width > MAX_TERMS or rows * width > MAX_CELLS:
        raise InputError(
            f"The features make {width:,} terms for each of {rows:,} rows. The limits are "
            f"{MAX_TERMS:,} terms and {MAX_CELLS:,} cells: use fewer features or a lower degree."
        )
