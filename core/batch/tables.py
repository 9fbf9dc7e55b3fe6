"""The tables of a whole batch, from the rows that each case left."""

import json
from pathlib import Path

import pandas as pd

from core.batch import Reply
from core.batch.plot import summary_png
from core.formats.tables.export import save_table
from core.measurement.summaries import combine, summarise


def write_tables(
    rows: dict[str, str], shares: dict[str, dict[str, float]], classes: list[str], tables: list[str]
) -> Reply:
    """By each case's name, `rows` has its file, and `shares` the area of each taught class."""
    cases = {name: pd.DataFrame(json.loads(Path(file).read_bytes())) for name, file in rows.items()}
    table = combine(cases)
    summary = summarise(table).set_index("image").reindex(list(cases)).rename_axis("image")
    counts = [title for title in summary if title == "objects" or title.startswith("count ")]
    summary = summary.fillna(dict.fromkeys(counts, 0)).astype(dict.fromkeys(counts, int))
    for at, (name, values) in enumerate(pd.DataFrame(shares).T.items(), 1):
        summary.insert(at, f"area share {name} (%)", values)
    for path in map(Path, tables):
        if path.suffix == ".png":
            path.write_bytes(summary_png(summary.reset_index(), classes))
        else:
            save_table(path, summary.reset_index() if path.stem == "summary" else table)
    return {}
