"""The cells of a text file or a workbook, before anything is made of them."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import islice, takewhile
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pandas as pd

from core.errors import InputError, Progress
from core.formats.files import decode
from core.formats.tables.cells import MISSING, as_text, is_numeric, is_plain, tidy, unguarded

MAX_BYTES = 2**30
MAX_COLUMNS = 20_000
_TOP_ROWS = 200
_CHUNK_CELLS = 200_000
_DELIMITERS = (",", ";", "\t", "|")


class TextSource:
    sheets: Sequence[str] = ()
    sheet = None

    def __init__(self, data: bytes, name: str, encoding: str | None, delimiter: str | None) -> None:
        self.name = name
        text, self.encoding = _decoded(data, name, encoding)
        if "\0" in text:
            raise InputError(f"{name} is not a text table, or its encoding is not {self.encoding}.")
        text = text.removeprefix("\ufeff").rstrip("\x1a")
        if declared := re.match(r"sep=(.)\r?\n", text):
            text, delimiter = text[declared.end() :], delimiter or declared[1]
        start = text[:400_000]
        self.delimiter = delimiter or _find_delimiter(start)
        if len(self.delimiter) != 1 or not self.delimiter.isascii() or self.delimiter in '\r\n"':
            raise InputError(f"The delimiter must be one character, not {self.delimiter!r:.20}.")
        lines = io.StringIO(start, newline="")
        self._ends = [0]  # of each row, in characters
        self.top: list[list[Any]] = []
        try:
            reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
            for row in islice(reader, _TOP_ROWS):
                self.top.append(row)
                self._ends.append(lines.tell())
        except csv.Error:
            raise InputError(f"{name} has a huge cell: a quote may not be closed.") from None
        self._text = text

    def body(self, first: int, mark: str | None, texts: set[int], progress: Progress) -> Any:
        """The rows from `first` on. Plain numbers in a long file are parsed here, for speed."""
        width = check_width(self.top, self.name) + 1  # one spare, for a stray delimiter
        data = self._text[self._ends[first] :].encode(errors="replace")
        mark = mark or ("." if self.delimiter == "," else self._evident_mark(first))
        plain = set() if len(self.top) < _TOP_ROWS or not mark else self._plain(first, mark)
        plain -= texts
        while True:
            chunks = self._read(data, width, plain, mark or ".", progress)
            mixed = {at for part in chunks for at in plain if part[at].dtype.kind not in "if"}
            if not mixed:
                return pd.concat(chunks, ignore_index=True).rename(lambda at: at + first), mark
            plain -= mixed

    def _evident_mark(self, first: int) -> str | None:
        cells = "\n".join(cell for row in self.top[first:] for cell in row)
        found = [
            m for m in ".," if re.search(rf"(?m)^-?(0[{m}]\d+|\d+[{m}](\d\d?|\d{{4,}}))$", cells)
        ]
        return found[0] if len(found) == 1 else None

    def _plain(self, first: int, mark: str) -> set[int]:
        rows = [row for row in self.top[first:] if row]
        columns = range(min(map(len, rows), default=0))
        return {at for at in columns if is_plain([row[at] for row in rows], mark)}

    def _read(
        self, data: bytes, width: int, plain: set[int], mark: str, progress: Progress
    ) -> list[pd.DataFrame]:
        stream, chunks = io.BytesIO(self.delimiter.encode() * (width - 1) + b"\n" + data), []
        try:
            with warnings.catch_warnings(action="ignore"):
                for chunk in pd.read_csv(
                    stream,
                    sep=self.delimiter,
                    header=0,
                    names=range(width),
                    dtype={at: object for at in range(width) if at not in plain},
                    na_values=dict.fromkeys(plain, MISSING),
                    keep_default_na=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    decimal=mark if mark != self.delimiter else ".",
                    float_precision="round_trip",
                    chunksize=max(_CHUNK_CELLS // width, 2000),
                ):
                    chunks.append(chunk)
                    progress(stream.tell() / (len(data) + width))
        except pd.errors.ParserError as error:
            cause = str(error).strip().rpartition("error: ")[2]
            raise InputError(f"{self.name} is not a regular table: {cause}.") from None
        return chunks


class SheetSource:
    encoding = delimiter = None

    def __init__(self, data: bytes, path: Path, sheet: str | int | None) -> None:
        from python_calamine import CalamineWorkbook

        self.name = path.name
        _check_unpacked_size(data, self.name)
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(data))
            pages = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in book.sheet_names
            }
        except Exception as error:
            raise InputError(f"{self.name} is not a workbook that can be read: {error}.") from None
        self.sheets = [name for name, page in pages.items() if page.height] or list(pages)
        if isinstance(sheet, int) and 0 <= sheet < len(pages):
            sheet = list(pages)[sheet]
        if not pages or (sheet is not None and sheet not in pages):
            names = ", ".join(self.sheets)
            raise InputError(f"{self.name} has no sheet {sheet!r:.60}. It has {names:.300}.")
        self.sheet = self.sheets[0] if sheet is None else str(sheet)
        self._rows = pages[self.sheet].to_python(skip_empty_area=False)
        self.top = self._rows[:_TOP_ROWS]

    def body(self, first: int, mark: str | None, texts: set[int], progress: Progress) -> Any:
        check_width(self.top, self.name)
        rows = self._rows[first:]
        return pd.DataFrame(rows, range(first, first + len(rows)), dtype=object), mark


def quoted_table(data: bytes) -> tuple[pd.DataFrame, str] | None:
    """The table and its delimiter, if it has the strict form that `save_table` falls back on.

    That is a byte-order mark, CRLF, and quotes around all text and no number.
    """
    heading = re.match(rb'\xef\xbb\xbf"(?:[^"]|"")*"(?:([,\t])"(?:[^"]|"")*")*\r\n', data)
    if heading is None:
        return None
    delimiter = (heading[1] or b",").decode()
    try:
        lines = io.StringIO(data.decode("utf-8-sig"), newline="")
        names, *rows = csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        columns = dict(zip(map(unguarded, names), zip(*rows, strict=True), strict=True))
    except (ValueError, csv.Error):
        return None
    table, has_number = {}, False
    for name, cells in columns.items():
        if all(isinstance(cell, float) or not cell for cell in cells):
            table[name] = tidy(pd.Series([None if c == "" else c for c in cells], dtype=float))
            has_number |= table[name].notna().any()
        else:
            words = [unguarded(c if isinstance(c, str) else as_text(c)) or None for c in cells]
            table[name] = pd.Series(words, dtype="str")
    # Some programs put numbers in quotes too.
    is_strict = has_number or not any(is_numeric(cell) for row in rows[:_TOP_ROWS] for cell in row)
    is_whole = len(table) == len(names) <= MAX_COLUMNS and "" not in table
    return (pd.DataFrame(table), delimiter) if is_strict and is_whole else None


def check_width(rows: Sequence[Sequence[Any]], name: str) -> int:
    if (width := max(map(len, rows))) > MAX_COLUMNS:
        raise InputError(f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    return width


def _check_unpacked_size(data: bytes, name: str) -> None:
    try:
        size = sum(entry.file_size for entry in ZipFile(io.BytesIO(data)).infolist())
    except (BadZipFile, ValueError, NotImplementedError):
        return  # an old workbook is no zip, and a damaged one is refused next
    if size > MAX_BYTES:
        raise InputError(f"{name} unpacks to more than the limit of {MAX_BYTES // 2**20:,} MB.")


def _decoded(data: bytes, name: str, encoding: str | None) -> tuple[str, str]:
    if encoding is None:
        return decode(data, name)
    try:
        return data.decode(encoding), encoding
    except (LookupError, ValueError):
        raise InputError(f"{name} cannot be read with the encoding {encoding!r:.40}.") from None


def _find_delimiter(start: str) -> str:
    lines = [line for line in start.splitlines()[:60] if line.strip()]
    # One column with decimal commas: the name above the numbers has no comma.
    numbers = len(list(takewhile(is_numeric, reversed(lines))))
    if 0 < len(lines) - numbers <= 4 and numbers and "," not in lines[-numbers - 1]:
        return ";"
    # A delimiter is on nearly every line. Decimal commas miss the header, and titles have none.
    counts = {mark: sum(mark in line for line in lines) for mark in _DELIMITERS}
    likely = [mark for mark in _DELIMITERS if counts[mark] >= max(*counts.values(), 1) * 0.8]
    if len(likely) < 2:
        return likely[0] if likely else ","
    sample = start[:100_000].splitlines()[:60]  # within the csv module's limit for one cell

    # The right one gives the most rows of one width. At a tie, a comma is the likeliest in a cell.
    def regular_rows(mark: str) -> int:
        widths = Counter(map(len, csv.reader(sample, delimiter=mark)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    return max(("\t", ";", "|", ","), key=lambda mark: regular_rows(mark) * (mark in likely))
