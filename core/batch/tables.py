"""The tables of a whole batch, from the rows that each case left."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from core.batch.plot import summary_png
from core.formats.tables.export import save_table
from core.sessions.study_tables import PROPOSED, joined, printable, summary_of


def table_files(
    rows: dict[str, Path], records: dict[str, dict[str, Any]], wanted: list[str]
) -> dict[str, bytes]:
    cases = {name: pd.DataFrame(json.loads(file.read_bytes())) for name, file in rows.items()}
    statuses = {name: record.get("status", PROPOSED) for name, record in records.items()}
    labels = dict.fromkeys(name for each in records.values() for name in each.get("labels", ()))
    summary, files = summary_of(cases, statuses, labels), {}
    shares = pd.DataFrame({name: each.get("area_shares", {}) for name, each in records.items()})
    for at, (name, values) in enumerate(shares.T.items(), 2):
        summary.insert(at, f"area share {name} (%)", summary["image"].map(values))
    with TemporaryDirectory() as folder:
        for path in (Path(folder, name) for name in wanted):
            if path.suffix == ".png":
                classes = [name for each in records.values() for name in each.get("classes", ())]
                path.write_bytes(summary_png(summary, classes))
            else:
                table = summary if path.stem == "summary" else joined(cases, statuses)
                save_table(path, _with_doubts(table, records))
            files[path.name] = path.read_bytes()
    return files


def _with_doubts(table: pd.DataFrame, records: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """After the status, if a segmenter made any draft."""
    if any("doubt" in record for record in records.values()):
        doubts = {printable(name): record.get("doubt", "") for name, record in records.items()}
        table = table.copy()
        table.insert(2, "doubt", table["image"].map(doubts))
    return table
