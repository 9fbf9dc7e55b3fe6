"""Finding the table among the titles, notes and totals that people put around it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from core.formats.tables.cells import as_text, is_numeric, unguarded

Row = Sequence[Any]
_SUMMARY = re.compile(
    r"(?i)((grand|sub) ?)?(totals?|sum|summe|gesamt|mean|average|overall)\b.{0,20}"
)


def filled(row: Row) -> list[Any]:
    return [cell for cell in row if as_text(cell)]


def find_header(rows: Sequence[Row]) -> tuple[int, bool]:
    """The table's first row, and whether that row names the columns."""
    counts = [len(filled(row)) for row in rows]
    used = [at for at, count in enumerate(counts) if count and not _is_comment(rows[at])]
    used = used or [at for at, count in enumerate(counts) if count]
    usual = Counter(counts[at] for at in used[len(used) // 3 :]).most_common(1)[0][0]
    wide = [at for at in used if counts[at] >= min(usual, max(2, 0.6 * usual))]
    first = wide[0]
    for at in wide[1:6]:
        # Titles and "name: value" notes can be as wide as a narrow table. The header comes last.
        is_words = not any(map(is_numeric, filled(rows[at])))
        follows_gap = not counts[at - 1] and counts[at] >= counts[first] and at < wide[-1]
        heads_numbers = _heads_numbers(rows, at, wide)
        is_wider = counts[at] > counts[first] + (not as_text(rows[first][0]))
        if is_words and (heads_numbers or (follows_gap and usual == 1 and at == wide[1])):
            if is_wider or follows_gap or usual == 1:
                return at, True
            break
    return first, not _is_data(rows, first, wide)


def _is_comment(row: Row) -> bool:
    return bool(row) and as_text(row[0]).startswith("# ")


def _heads_numbers(rows: Sequence[Row], at: int, wide: list[int]) -> bool:
    below = [rows[later] for later in wide if later > at][:1]
    names = filled(rows[at])
    is_named = all(
        len(as_text(name)) and as_text(name).lower() not in ("na", "nan") for name in names
    )
    return is_named and any(is_numeric(cell) for row in below for cell in row)


def _is_data(rows: Sequence[Row], first: int, wide: list[int]) -> bool:
    """A header has a word above at least one column of numbers, or no numbers at all."""
    numbers = [is_numeric(cell) for cell in rows[first]]
    if not any(numbers) or len(wide) < 2:
        return False
    if [as_text(cell) for cell in filled(rows[first])] == [str(n) for n in range(sum(numbers))]:
        return False  # the names that pandas gives by default
    for at, cell in enumerate(rows[first]):
        below = filled([rows[later][at] for later in wide[1:20] if at < len(rows[later])])
        if not numbers[at] and as_text(cell) and below:
            if any(map(is_numeric, below)):
                return False
            if len(set(below)) < len(below) / 2 and cell not in below:
                return False
    return True


def column_names(header: Row, count: int) -> list[str]:
    names: dict[str, None] = {}
    for at in range(count):
        name = " ".join(unguarded(as_text(header[at])).split()) if at < len(header) else ""
        name = unique = name or f"column {at + 1}"
        copies = 1
        while unique in names:
            copies += 1
            unique = f"{name} ({copies})"
        names[unique] = None
    return list(names)


def footer_length(body: pd.DataFrame, is_filled: np.ndarray) -> int:
    """How many of the last rows are totals or notes. `body` has no blank row."""
    length = 0
    while length < min(8, len(body) - 2):
        at = len(body) - 1 - length
        places = np.flatnonzero(is_filled[at])
        word, above = body.iat[at, places[0]], body.iloc[max(at - 50, 0) : at, places[0]]
        if not isinstance(word, str) or is_numeric(word) or word in set(above):
            break
        among_numbers = np.mean([is_numeric(cell) for cell in filled(list(above))] or [False]) > 0.7
        after_gap = body.index[at] - body.index[max(at - 3, 0)] > min(at, 3)
        is_sentence = " " in word.strip() and (among_numbers or body.shape[1] > 2 or after_gap)
        is_note = len(places) == 1 and is_sentence and (body.shape[1] > 1 or among_numbers)
        if not (is_note or _SUMMARY.fullmatch(word.strip())):
            break
        length += 1
    return length


def is_units_row(body: pd.DataFrame) -> bool:
    """Whether the first row has no number, and text only above columns of numbers."""
    first, below = body.iloc[0].dropna(), body.iloc[1:6]
    texts = [at for at, cell in first.items() if as_text(cell)]
    if not texts or len(below) < 2 or any(is_numeric(first[at]) for at in texts):
        return False
    return all(is_numeric(cell) for at in texts for cell in below[at])
