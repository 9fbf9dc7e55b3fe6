"""The tables of a whole batch, from the rows that each case left."""

import json
from pathlib import Path

from core.batch import Reply
from core.formats.tables.export import save_table


def write_tables(rows: dict[str, str], tables: list[str]) -> Reply:
    """`rows` has the file of each case, by its name."""
    import pandas as pd

    from core.measurement.summaries import combine, summarise

    cases = {name: pd.DataFrame(json.loads(Path(file).read_bytes())) for name, file in rows.items()}
    table = combine(cases)
    for path in map(Path, tables):
        save_table(path, summarise(table) if path.stem == "summary" else table)
    return {}
