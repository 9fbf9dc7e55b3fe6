"""Tables as CSV, TSV or Excel files, in which text stays text."""

import csv
import io
import math
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.errors import InputError
from core.formats.files import replacing

if TYPE_CHECKING:
    import pandas as pd

TABLE_KINDS = {"CSV": (".csv",), "Excel": (".xlsx",), "Tab-separated text": (".tsv",)}
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384


def save_table(path: str | Path, frame: "pd.DataFrame") -> None:
    """Write a table without its index. The path's ending chooses the format."""
    path = Path(path)
    ending = path.suffix.lower()
    if ending != ".xlsx" and ending not in _SEPARATORS:
        raise InputError(f"Cannot write {path.name}: a table's name ends in .csv, .tsv or .xlsx.")
    with replacing(path) as scratch:
        if ending == ".xlsx":
            scratch.write_bytes(_workbook(frame))
        else:
            scratch.write_bytes(_text(frame, _SEPARATORS[ending]))


def _text(frame: "pd.DataFrame", separator: str) -> bytes:
    """Plain, unless our reader would tidy something away: then all text is in quotes."""
    from core.formats.tables.reading import reads_back

    sample = frame if len(frame) <= 300 else frame.iloc[[*range(200), *range(-100, 0)]]
    is_plain = frame.empty or reads_back(_csv(sample, separator, False), sample)
    return _csv(frame, separator, not is_plain)


def _csv(frame: "pd.DataFrame", separator: str, quoted: bool) -> bytes:
    from core.formats.tables.cells import guarded

    def guard(cell: Any) -> Any:
        return guarded(str(cell)) if isinstance(cell, str | bool) else cell

    safe = frame.rename(columns=lambda name: guarded(str(name)))
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind in "Ob":
            safe.isetitem(index, frame.iloc[:, index].map(guard))
        elif quoted and dtype == "float32":  # or it would be written with a double's digits
            safe.isetitem(index, frame.iloc[:, index].astype(str).astype(float))
    quoting: Any = csv.QUOTE_NONNUMERIC if quoted else csv.QUOTE_MINIMAL
    text = safe.to_csv(sep=separator, index=False, lineterminator="\r\n", quoting=quoting)
    return text.encode("utf-8-sig")  # without the byte-order mark, Excel garbles µm²


def _workbook(frame: "pd.DataFrame") -> bytes:
    from xlsxwriter import Workbook

    if len(frame) > _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        limits = f"{_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns"
        raise InputError(f"An Excel sheet holds at most {limits}. Save this table as CSV.")
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for column, (name, cells) in enumerate(frame.items()):
            sheet.set_column(column, column, min(max(len(str(name)) + 2, 10), 40))
            sheet.write_string(0, column, str(name), bold)
            # Each cell by its type: the general `write` makes formulas and links of text.
            for row, (cell, missing) in enumerate(zip(cells, cells.isna(), strict=True), 1):
                if isinstance(cell, bool):
                    sheet.write_boolean(row, column, cell)
                elif isinstance(cell, Real) and math.isfinite(cell):
                    sheet.write_number(row, column, cell)
                elif not missing and cell != "":
                    sheet.write_string(row, column, str(cell))
    return content.getvalue()
