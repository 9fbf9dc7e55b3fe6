"""The numbers that a run has reported, thinned to a bounded size."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from core.solving.solver import Series

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 8192


class History:
    def __init__(self, series: Sequence[Series]) -> None:
        self.series = tuple(series)
        self._rows = np.empty((64, 1 + len(series)))
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, name: str) -> np.ndarray:
        column = 1 + [series.name for series in self.series].index(name)
        return self._rows[: self._count, column]

    @property
    def steps(self) -> np.ndarray:
        return self._rows[: self._count, 0]

    def record(self, step: int, numbers: Sequence[float]) -> None:
        if self._count == MAX_ROWS:
            self._thin()
        elif self._count == len(self._rows):
            self._rows = np.concatenate([self._rows, self._rows])[:MAX_ROWS]
        self._rows[self._count] = (step, *numbers)
        self._count += 1

    def drop_after(self, step: int) -> None:
        self._count = int(np.searchsorted(self.steps, step, side="right"))

    def copy(self) -> "History":
        twin = History(self.series)
        twin._rows, twin._count = self._rows[: self._count].copy(), self._count
        return twin

    def table(self) -> "pd.DataFrame":
        """One row for each recorded step, and one column for each series."""
        import pandas as pd

        columns = {series.name: self[series.name].copy() for series in self.series}
        return pd.DataFrame({"step": self.steps.astype(int), **columns})

    def _thin(self) -> None:
        """Keep rows that are evenly spread in steps, so that early ones are not lost first."""
        wanted = np.linspace(0, self.steps[-1], MAX_ROWS // 2)
        kept = np.unique(np.searchsorted(self.steps, wanted))
        self._rows[: len(kept)] = self._rows[kept]
        self._count = len(kept)
