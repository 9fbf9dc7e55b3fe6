"""From the text in a column's cells to numbers, however they were written."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

# In a column of numbers, these mean that there is none.
MISSING = (
    *("", "-", "--", "–", "—", ".", "?", "NA", "N/A", "n/a", "na", "n.a.", "NaN", "nan", "<NA>"),
    *("NULL", "null", "None", "none", "missing", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"),
)
_MISSING = {word.lower() for word in MISSING}
_SIGNS = str.maketrans("−–\xa0\u202f\u2009’０１２３４５６７８９．，－＋", "--   '0123456789.,-+")
# A spreadsheet evaluates a cell that starts with one of these, unless it is a bare sign or number.
_FORMULA = re.compile(r"'*(?![+-][\d.]*\Z)\s*[=+\-@]")
_MONEY = re.compile(r"^([-+(]?)\s?[$€£¥]\s?|\s?[$€£¥%](?=\)?$)")


def _pattern(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}(([{group} ']\d{{2}})*[{group} ']\d{{3}})+)"
    digits = rf"({whole}([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d+)?"
    return re.compile(rf"[-+]?({digits}|[iI]nf(inity)?)", re.ASCII)


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {mark: re.compile(rf"-?(0|[1-9]\d{{0,14}})([{mark}]\d+)?([eE][-+]?\d+)?") for mark in ".,"}


@dataclass(frozen=True, eq=False)
class Cells:
    """A column, as its distinct values and each row's place among them."""

    codes: np.ndarray
    values: list[object]  # text, or a workbook's own numbers
    marks: tuple[str, ...]  # the decimal marks with which all of it reads as numbers
    ambiguous: str  # a cell that is another number with each of two marks

    def text(self) -> pd.Series:
        words = [unguarded(as_text(value)) or None for value in self.values]
        return pd.Series(pd.array(words, dtype="str").take(self.codes))

    def numbers(self, mark: str) -> pd.Series:
        """A cell that is no number is missing. Whole numbers with no gaps are integers."""
        return tidy(pd.Series(np.array([_read(v, mark) for v in self.values], float)[self.codes]))


def read_cells(column: pd.Series, lenient: bool = False) -> Cells:
    """With `lenient`, cells that are no number with either mark do not count."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    values = [
        _normalised(value) if isinstance(value, str) else value for value in distinct.tolist()
    ]
    marks, ambiguous, has_number = [".", ","], "", lenient
    for value in values:
        if isinstance(value, str):
            if value.lower() in _MISSING:
                continue
            bare = _bare(value)
            fitting = [mark for mark in marks if _NUMBER[mark].fullmatch(bare)]
            if bare.isdigit() and len(bare) > 15 and not lenient:  # a float would round it
                fitting = []
            if len(fitting) == 2 and not ambiguous and re.search("[.,]", bare):
                ambiguous = value
            marks = fitting or (marks if lenient else [])
        elif isinstance(value, bool) or not isinstance(value, int | float):
            marks = marks if lenient else []
        has_number = True
        if not marks:
            break
    is_blank = not any(values)
    return Cells(codes, values, tuple(marks) if has_number or is_blank else (), ambiguous)


def guarded(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text, 1) else text


def is_plain(words: list[str], mark: str) -> bool:
    """Whether these cells are numbers that need no care at all."""
    numbers = [word for word in words if word not in MISSING]
    return bool(numbers) and all(map(_PLAIN[mark].fullmatch, numbers))


def is_numeric(value: object) -> bool:
    if isinstance(value, str):
        return any(pattern.fullmatch(_bare(value.strip())) for pattern in _NUMBER.values())
    return isinstance(value, int | float) and not isinstance(value, bool)


def tidy(numbers: pd.Series) -> pd.Series:
    values = numbers.to_numpy(float)
    is_whole = (np.abs(values) < 2**53).all() and (values == np.floor(values)).all()
    return numbers.astype(np.int64 if is_whole else float)


def as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def _normalised(text: str) -> str:
    """Text that looks the same is the same class, however its accents and spaces were typed."""
    return (
        text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")
    ).strip()


def _bare(word: str) -> str:
    """Without a currency or per cent sign, and with a minus for an accountant's brackets."""
    word = _MONEY.sub(r"\1", word.translate(_SIGNS))
    return f"-{word[1:-1]}" if word[:1] == "(" and word[-1:] == ")" else word


def _read(value: object, mark: str) -> float:
    if not isinstance(value, str):
        return float(value) if isinstance(value, int | float) else np.nan
    bare = _bare(value)
    if not (_NUMBER[mark].fullmatch(bare) or (bare.isascii() and bare.isdigit())):
        return np.nan
    number = float(re.sub(r"[, ']" if mark == "." else r"[. ']", "", bare).replace(",", "."))
    return number / 100 if value.endswith("%") else number
