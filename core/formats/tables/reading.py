"""CSV, TSV and Excel tables, as people really save them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.errors import InputError, Progress, no_progress
from core.formats.files import read_bytes
from core.formats.tables.cells import Cells, as_text, read_cells, tidy
from core.formats.tables.layout import (
    column_names,
    filled,
    find_header,
    footer_length,
    is_units_row,
)
from core.formats.tables.sources import MAX_BYTES, SheetSource, TextSource, quoted_table

TYPES = ("number", "text")
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True, eq=False)
class ParsedTable:
    """A table, and how its file was understood."""

    table: pd.DataFrame
    sheets: Sequence[str]
    sheet: str | None
    encoding: str | None
    delimiter: str | None
    header: int | None
    notes: list[str]  # what was set aside
    ambiguities: dict[str, str]  # a question for each choice that the file does not settle


def open_table(path: str | Path, **choices: Any) -> pd.DataFrame:
    """The table in a file. The choices are those of `parse_table`, and none is guessed in doubt."""
    reading = read_table(path, **choices)
    for choice, question in reading.ambiguities.items():
        raise InputError(f"{question} Say which with the {choice} option.")
    reading.table.attrs["notes"] = reading.notes
    return reading.table


def read_table(path: str | Path, **choices: Any) -> ParsedTable:
    """The table in a file, and how it was understood. The choices are those of `parse_table`."""
    return parse_table(read_bytes(Path(path), MAX_BYTES), Path(path), **choices)


def reads_back(data: bytes, table: pd.DataFrame) -> bool:
    """Whether this text gives the table's names and rows, with numbers and text as they are."""
    try:
        reading = parse_table(data, Path())
    except InputError:
        return False
    found = reading.table
    if reading.ambiguities or len(found) != len(table) or [*found] != [*map(str, table)]:
        return False
    for (_, written), (_, read) in zip(table.items(), found.items(), strict=True):
        if written.dtype.kind in "iuf":
            if read.dtype.kind not in "iuf":
                return False
        elif any(isinstance(a, str) and a and a != b for a, b in zip(written, read, strict=True)):
            return False
    return True


def parse_table(
    data: bytes,
    path: Path,
    *,
    sheet: str | int | None = None,
    header: int | str | None = "auto",
    decimal: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    types: Mapping[str, str] | None = None,
    progress: Progress = no_progress,
) -> ParsedTable:
    """`header` counts rows from 0, and None means that there is none. `types` is by column name."""
    types = dict(types or {})
    if decimal not in (None, ".", ",") or not set(types.values()) <= set(TYPES):
        raise InputError("The decimal mark must be '.' or ',', and a type 'number' or 'text'.")
    is_free = header == "auto" and not (decimal or encoding or delimiter or types)
    if is_free and (quoted := quoted_table(data)):
        return ParsedTable(quoted[0], (), None, "utf-8", quoted[1], 0, [], {})
    source: TextSource | SheetSource
    if data.startswith(_WORKBOOK_STARTS):
        source = SheetSource(data, path, sheet)
    else:
        source = TextSource(data, path.name, encoding, delimiter)
    del data
    ambiguities, notes = {}, []
    if sheet is None and len(source.sheets) > 1:
        ambiguities["sheet"] = f"{path.name} has several sheets: {', '.join(source.sheets):.300}."
    first, heading = _header(source, header)
    if any(map(filled, source.top[: first - bool(heading)])):
        notes.append("Skipped the text above the table.")
    names = column_names(heading, max(map(len, source.top)) + 1)
    if unknown := [name for name in types if name not in names]:
        raise InputError(f"{path.name} has no column {unknown[0]!r:.60}.")
    texts = {names.index(name) for name, kind in types.items() if kind == "text"}
    body, mark = source.body(first, decimal, texts, progress)
    body = _trimmed(body, heading, source, notes)
    body.columns = [names[at] for at in body.columns]
    table, question = _typed(body, decimal, mark, types)
    if question:
        ambiguities["decimal"] = question
    how = source.sheets, source.sheet, source.encoding, source.delimiter
    return ParsedTable(table, *how, first - 1 if heading else None, notes, ambiguities)


def _header(source: TextSource | SheetSource, header: Any) -> tuple[int, Sequence[Any]]:
    """The first row of data, and the names above it."""
    if not any(map(filled, source.top)):
        raise InputError(f"{source.name} is empty.")
    if header is None:
        return 0, ()
    if header == "auto":
        header, has_names = find_header(source.top)
        if not has_names:
            return header, ()
    if not isinstance(header, int) or not 0 <= header < len(source.top):
        raise InputError(f"The header must be a row from 0 to {len(source.top) - 1}.")
    return header + 1, source.top[header]


def _trimmed(
    body: pd.DataFrame, heading: Sequence[Any], source: TextSource | SheetSource, notes: list[str]
) -> pd.DataFrame:
    """Without blank rows, repeated headers, totals, and columns that have no name and no cell."""
    is_filled = np.zeros(body.shape, bool, order="F")
    for at, column in body.items():
        is_filled[:, at] = column.notna() if column.dtype != object else _has_text(column)
    kept = is_filled.any(axis=1)
    words = [at for at, cell in enumerate(heading[: body.shape[1]]) if as_text(cell)]
    if len(words) > 1 and all(body[at].dtype == object for at in words):
        kept &= ~np.all([body[at].to_numpy() == heading[at] for at in words], axis=0)
    if not kept.any():
        raise InputError(f"{source.name} has no rows of data.")
    if not kept.all():
        body, is_filled = body[kept], is_filled[kept]
    if heading and is_units_row(body):
        notes.append(f"Left out the units in row {body.index[0] + 1}.")
        body, is_filled = body.iloc[1:], is_filled[1:]
    if footer := footer_length(body, is_filled):
        rows = ", ".join(str(at + 1) for at in body.index[-footer:])
        notes.append(f"Left out the total or note in row {rows}.")
        body, is_filled = body.iloc[:-footer], is_filled[:-footer]
    used = np.asarray(is_filled.any(axis=0))
    if source.delimiter and heading and used[len(heading) :].any():
        row = body.index[is_filled[:, len(heading) :].any(axis=1)][0]
        raise InputError(
            f"Row {row + 1} of {source.name} has more cells than the header has names. "
            f"A cell that holds {source.delimiter!r} needs quotes."
        )
    used[words] = True
    return body.loc[:, used].reset_index(drop=True)


def _has_text(column: pd.Series) -> np.ndarray:
    codes, values = pd.factorize(column)
    return np.array([*(bool(as_text(value)) for value in values), False])[codes]


def _typed(
    body: pd.DataFrame, decimal: str | None, usual: str | None, types: Mapping[str, str]
) -> tuple[pd.DataFrame, str]:
    """A column's own cells settle its decimal mark; failing that, the other columns do."""
    cells: dict[str, Cells] = {
        name: read_cells(column.fillna(""), lenient=types.get(name) == "number")
        for name, column in body.items()
        if column.dtype == object
    }
    settled = {each.marks[0] for each in cells.values() if len(each.marks) == 1}
    mark = decimal or (settled.pop() if len(settled) == 1 else usual)
    columns, question = {}, ""
    for name in body.columns:
        if (each := cells.get(name)) is None:
            columns[name] = tidy(body[name])
        elif types.get(name) == "text" or not each.marks:
            columns[name] = each.text()
        else:
            columns[name] = each.numbers(each.marks[0] if len(each.marks) == 1 else mark or ".")
            if len(each.marks) == 2 and each.ambiguous and not mark:
                question = (
                    f"In column {name!r:.60}, {each.ambiguous} could have a decimal mark or a "
                    "thousands mark, and nothing in the file settles it."
                )
    return pd.DataFrame(columns), question
