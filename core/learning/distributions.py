"""What each column of a table holds, at a glance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.learning.columns import is_number, left_out, listed

_BARS, _MAX_ROWS = 14, 20_000


@dataclass(frozen=True, eq=False)
class Distribution:
    bars: np.ndarray  # from 0 to 1: a histogram, or the commonest categories
    is_number: bool
    summary: str
    left_out: str  # why it is no feature unless the user asks, if it is not


def distributions(table: pd.DataFrame) -> dict[str, Distribution]:
    reasons, found = left_out(table), {}
    for name, column in table.items():
        sample, numeric = column.iloc[:: len(table) // _MAX_ROWS + 1], is_number(column.dtype)
        if numeric:
            values = sample.to_numpy(float, na_value=np.nan)
            values = values[np.abs(values) < 1e150]
            spread = (values - values.min()) / (np.ptp(values) or 1) if len(values) else values
            counts = np.histogram(spread, _BARS, (0, 1))[0]
            summary = f"Numbers from {column.min():.5g} to {column.max():.5g}." * bool(len(values))
        else:
            tally = sample.value_counts()
            counts, summary = tally.to_numpy()[:_BARS], f"Categories: {listed(tally.index)}."
        if missing := len(column) - column.count():
            summary += f" Missing in {missing:,} rows."
        bars = counts / max(counts.max(initial=0), 1)
        found[str(name)] = Distribution(bars, numeric, summary.strip(), reasons.get(str(name), ""))
    return found
