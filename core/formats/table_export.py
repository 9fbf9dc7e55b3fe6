"""Tables as CSV, TSV or Excel files, in which text stays text."""

import io
import math
import re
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
# A spreadsheet evaluates a cell that starts with one of these, unless it is a bare sign or number.
_FORMULA = re.compile(r"(?![+-][\d.]*\Z)\s*[=+\-@]")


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
            # Without the byte-order mark, Excel garbles µm².
            _guarded(frame).to_csv(
                scratch,
                sep=_SEPARATORS[ending],
                index=False,
                encoding="utf-8-sig",
                lineterminator="\r\n",
            )


def _guarded(frame: "pd.DataFrame") -> "pd.DataFrame":
    """With an apostrophe before any text that a spreadsheet would take for a formula."""

    def guard(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    guarded = frame.rename(columns=guard)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            guarded.isetitem(index, frame.iloc[:, index].map(guard))
    return guarded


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
