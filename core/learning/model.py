"""A trained model, with the preprocessing that it needs."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.learning.columns import as_table, require
from core.learning.features import Encoding
from core.learning.layers import Layers
from core.solving.history import History
from core.solving.stop import StopCode

_BLOCK_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    target: str
    classes: tuple[Any, ...]  # empty if it predicts numbers
    encoding: Encoding
    layers: Layers
    weights: np.ndarray
    settings: Mapping[str, Any]
    stop_reason: str = ""
    record: History | None = None
    stop_code: StopCode | None = None  # like the history, it is not saved

    @property
    def diverged(self) -> bool:
        return self.stop_code is StopCode.DIVERGED

    @property
    def features(self) -> list[str]:
        return self.encoding.columns

    @cached_property
    def history(self) -> pd.DataFrame:
        """One row for each recorded step. It is not saved with the model."""
        return pd.DataFrame() if self.record is None else self.record.table()

    @property
    def coefficients(self) -> Any:
        """By term, in the table's own units: a column a class if more than two. A network: None."""
        if len(self.layers.sizes) > 2:
            return None
        slopes = self._slopes()
        if slopes.shape[1] == 1:
            return pd.Series(slopes[:, 0], self.encoding.names, name=self.target)
        return pd.DataFrame(slopes, self.encoding.names, list(self.classes))

    @property
    def intercept(self) -> Any:
        if len(self.layers.sizes) > 2:
            return None
        values = self.layers.matrices(self.weights)[0][0] - self.encoding.shift @ self._slopes()
        return float(values[0]) if len(values) == 1 else pd.Series(values, list(self.classes))

    def sums(self, table: pd.DataFrame) -> np.ndarray:
        """(rows, outputs): the last layer's weighted sums."""
        table, block = as_table(table), _BLOCK_CELLS // self.encoding.width
        parts = [table.iloc[at : at + block] for at in range(0, max(len(table), 1), block)]
        return np.concatenate(
            [self.layers.sums(self.weights, self.encoding.encode(part)) for part in parts]
        )

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        """A class or a number for each row. Each of `notes` is also given as a warning."""
        for note in self.notes(table):
            warnings.warn(note, stacklevel=2)
        return self.decode(self.sums(table))

    def decode(self, sums: np.ndarray) -> np.ndarray:
        return np.array(self.classes)[self.layers.decide(sums)] if self.classes else sums[:, 0]

    def probabilities(self, table: pd.DataFrame) -> pd.DataFrame | None:
        """A column for each class, or None if the method gives no probabilities."""
        if self.layers.link != "logistic":
            return None
        shares = self.layers.outputs(self.sums(table))
        if shares.shape[1] == 1:
            shares = np.hstack([1 - shares, shares])
        return pd.DataFrame(shares, table.index, list(self.classes))

    def notes(self, table: pd.DataFrame) -> list[str]:
        """The unseen categories and missing values of a table, and what stands in for them."""
        table = as_table(table)
        require(table, self.features)
        return self.encoding.imputation_notes(table)

    def save(self, path: str | Path) -> None:
        from core.formats.native.model import save_model

        save_model(path, self)

    def _slopes(self) -> np.ndarray:
        return self.layers.matrices(self.weights)[0][1:] / self.encoding.scale[:, None]
