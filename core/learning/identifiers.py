"""Columns that say who or which a row is. They are no features, and they are not passed on."""

import re
from collections.abc import Collection, Mapping
from enum import Enum

import numpy as np
import pandas as pd

from core.measurement.columns import feature_columns


class Identifier(Enum):
    PERSON = "identifier of a person"
    KEY = "identifier"  # of a sample, a file or some other thing
    UNNAMED = "looks like an identifier"  # known by its values alone
    ROW = "row number"
    DATE = "date"


_MIN_GROUPS = 5
_SAMPLE_VALUES = 200

_PEOPLE = (
    r"patient(en|e|in)?|paciente|paziente|pat|pt|subject|subj|participant|proband|person|donor"
    r"|volunteer|client|customer|student|employee|user|owner|case|record|chart"
)
_THINGS = (
    r"sample|specimen|animal|mouse|rat|slide|image|scan|file|study|series|exam|encounter|visit"
    r"|admission|hospital|hosp|serial|biopsy|lab"
)
_NUMBER = r"(id|no|nr|num|number|nummer|n°|nº|#|code|key|ref)"
_PERSON = re.compile(
    rf"(.* )?({_PEOPLE})( s)?( (first|last|full|given|family))? ?({_NUMBER}|(sur)?name|initials)"
    rf"|(id|name|no|nom|nombre|nome) ((of|du|de|del|des|do) )?(the )?({_PEOPLE})"
    r"|.*(姓名|氏名|患者|病历号|фио|фамилия).*|(p|r|e|u?subj)id"
    r"|((first|last|full|given|family|middle|maiden|sur|fore|nick|vor|nach) ?)?names?"
    r"|(.* )?(doctor|physician|surgeon|radiologist|operator|reader)( s)? name"
    r"|nom|prénom|nombre|apellidos?|nome|cognome|naam|initials"
    r"|(.* )?(mrn|ssn|nhs|accession|e ?mail|(tele)?phone|address|passport)( (no|nr|number|#))?"
)
_KEY = re.compile(
    r"(.* )?(id|uid|uuid|guid|identifier|barcode)|id .*|.*[^ -~]id|.*(nummer|编号|番号)"
    rf"|(.* )?({_THINGS}) ?({_NUMBER}|name|path)"
)
_BARE = re.compile(rf"(?P<person>{_PEOPLE})|sample|specimen|animal|mouse|rat|slide|image|scan|file")
_NUMBERED = re.compile(rf"(.* )?{_NUMBER}")
_CODED = re.compile(r"(.* )?(no|nr|n°|nº|#|code|ref)")  # unlike "number", never a count
_COUNTER = re.compile(r"index|idx|row( ?names?)?|line|obs|n|label|object|level 0")
_BLANK = re.compile(r"(unnamed|column) \d+|")
_QUANTITY = re.compile(
    r"(.* )?([txyz]|time|year|month|week|day|hour|min|minute|second|s|age|dose|step|frame)s?( .*)?"
)
_BIRTH = re.compile(r"(.* )?(dob|birth ?(date|day)|date of birth|geburtsdatum)")
_FLAGS = {"0", "1", "yes", "no", "y", "n", "true", "false", "case", "control", "patient", "healthy"}
_WORD = r"[^\W\d_a-z][^\W\d_]*(['’.-][^\W\d_]*)*"
_FULL_NAME = rf"{_WORD}((, ?| ){_WORD}){{1,3}}"
_CODE = r"[^\W\d]*[ #_/-]*\d{2,}[\w/-]*|(?i:p|pt|pat|patient|s|sub|subject|case|#)[ _-]?\d+"
_DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})([ T].*)?"
_DATE += r"|\d\d?[ .-]+[^\W\d]{3,9}\.?[ -]\d{2,4}|[^\W\d]{3,9}\.? \d\d?, \d{4}"


def find_identifiers(table: pd.DataFrame) -> dict[str, Identifier]:
    """By each column's heading or, where that says nothing, by its values."""
    headings = {name: _words(name) for name in table.columns}
    has_headings = not all(map(_BLANK.fullmatch, headings.values()))
    found, features = {}, feature_columns(table.columns) if is_measured(table) else []
    for at, (name, column) in enumerate(table.items()):
        is_index = has_headings and at == 0 and bool(_BLANK.fullmatch(headings[name]))
        if (
            name in features
            and column.dtype.kind in "iuf"
            and not _named_kind(headings[name], range(3))
        ):
            continue  # a volume in voxels can look like a record number
        if kind := _kind(headings[name], column, table, is_index):
            found[str(name)] = kind
    return found


def is_measured(table: pd.DataFrame) -> bool:
    """Whether it is a table of objects, as core.measure writes it."""
    return "label" in table.columns and "class from" in table.columns


def default_groups(table: pd.DataFrame, target: str, features: Collection[str] = ()) -> str | None:
    """The repeated identifier whose rows must stay together: a person's, or else the coarsest."""
    ranked = []
    for name, kind in find_identifiers(table).items():
        if kind in (Identifier.ROW, Identifier.DATE) or name == target or name in features:
            continue
        if is_measured(table) and name in ("name", "label"):
            continue
        distinct = table[name].nunique()
        is_subject = kind is Identifier.PERSON or (is_measured(table) and name == "image")
        if (2 if is_subject else _MIN_GROUPS) <= distinct < table[name].count():
            is_target = table[target].nunique() == distinct and _determines(
                table[name], table[target]
            )
            if is_subject or not is_target:
                ranked.append((kind is not Identifier.PERSON, distinct, name))
    return min(ranked)[2] if ranked else None


def private_columns(
    table: pd.DataFrame,
    used: Collection[str],
    keep_keys: bool,
    found: Mapping[str, Identifier] | None = None,
) -> list[str]:
    """The identifiers that a copy of the table must not show. `found` saves finding them again."""
    harmless = (Identifier.ROW, Identifier.KEY) if keep_keys else (Identifier.ROW,)
    own = ("name", "label") if keep_keys and is_measured(table) else ()
    found = find_identifiers(table) if found is None else found
    return [n for n, kind in found.items() if kind not in harmless and n not in (*used, *own)]


def pseudonymised(table: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """With #1, #2 and so on in these columns, so that rows that belong together still do."""
    table = table.copy(deep=False)
    for name in names:
        codes, values = pd.factorize(table[name])
        words = np.array([*(f"#{n + 1}" for n in range(len(values))), None], object)
        table[name] = pd.Series(words[codes], table.index, dtype="str")
    return table


def _words(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?=#)", " ", heading)
    return " ".join(re.findall(r"(?:[^\W_]|[#°])+", spaced.lower()))


def _kind(
    heading: str, column: pd.Series, table: pd.DataFrame, is_index: bool
) -> Identifier | None:
    if column.dtype.kind in "mM" or _BIRTH.fullmatch(heading):
        return Identifier.DATE
    if column.dtype.kind == "b":
        return None
    if column.dtype.kind in "iuf":
        return _number_kind(heading, column, table, is_index)
    values = pd.Series(column.dropna().unique())
    if not len(values):
        return None
    return _named_kind(heading, values.iloc[:3]) or _text_kind(column, values, table, is_index)


def _number_kind(
    heading: str, column: pd.Series, table: pd.DataFrame, is_index: bool
) -> Identifier | None:
    cells = column.to_numpy(float, na_value=np.nan)
    if (np.nan_to_num(cells[:1000]) % 1).any():
        return Identifier.KEY if heading == "id" else None
    cells = cells[np.isfinite(cells)]
    values = pd.unique(cells)
    if not len(values):
        return None
    is_unique, is_run = len(values) == len(cells), np.ptp(values) + 1 == len(values)
    is_position = is_run and is_unique and values.min() in (0, 1)
    if named := _named_kind(heading, values[:3]):
        return Identifier.ROW if is_position else named
    is_numbered = bool(_NUMBERED.fullmatch(heading))
    if is_unique and (is_index or is_numbered or _COUNTER.fullmatch(heading)):
        is_count = heading == "n" and not is_position
        return None if is_count else Identifier.ROW if is_run else Identifier.UNNAMED
    if _CODED.fullmatch(heading) and len(values) >= 20 and values.min() > 0:
        return Identifier.UNNAMED
    if _QUANTITY.fullmatch(heading):
        return None
    if is_position and len(values) >= 10 and table.shape[1] > 2:
        return Identifier.ROW
    is_serial = is_run and len(values) >= 10 and _marks_blocks(column, cells, len(values), table)
    is_record = _are_record_numbers(values, len(cells), is_numbered)
    return Identifier.UNNAMED if is_index or is_serial or is_record else None


def _named_kind(heading: str, values: Collection[object]) -> Identifier | None:
    bare = _BARE.fullmatch(heading)
    is_person = bool(_PERSON.fullmatch(heading) or (bare and bare["person"]))
    if is_person or bare:
        words = {str(value).lower().removesuffix(".0") for value in values}
        if len(values) <= 2 and words <= _FLAGS:  # "patient: yes or no" names nobody
            return None
        return Identifier.PERSON if is_person else Identifier.KEY
    return Identifier.KEY if _KEY.fullmatch(heading) else None


def _text_kind(
    column: pd.Series, values: pd.Series, table: pd.DataFrame, is_index: bool
) -> Identifier | None:
    sample, distinct, count = values[:_SAMPLE_VALUES].astype(str), len(values), column.count()

    def mostly(pattern: str) -> bool:
        return sum(bool(re.fullmatch(pattern, word)) for word in sample) >= 0.8 * len(sample)

    if mostly(_DATE):
        return Identifier.DATE
    if stray_text(column):
        return None
    is_even = count <= 10 * distinct and column.value_counts().iloc[0] * distinct <= 2.5 * count
    is_rare = (distinct > 20 and (count <= 3 * distinct or is_even)) or distinct == count > 5
    is_spelt_so = mostly(r".*\w\^\w.*|\S+@\S+\.\w+|#\d+") or (
        distinct >= 8 and (mostly(_FULL_NAME) or (mostly(_CODE) and not mostly(r"\d+-\d+")))
    )
    # A patient's outcome or sex is the same in all that patient's rows.
    is_repeated = distinct >= 8 and 2 * distinct <= count <= 100 * distinct
    is_subject = is_repeated and not is_rare and _determines_another(column, table)
    is_identifier = is_rare or is_spelt_so or is_subject or (is_index and distinct >= _MIN_GROUPS)
    return Identifier.UNNAMED if is_identifier else None


def stray_text(column: pd.Series) -> str:
    """The first text in a column that is nearly all numbers."""
    values = pd.Series(column.dropna().unique()).astype(str)
    is_text = pd.to_numeric(values, errors="coerce").isna()
    return values[is_text].iloc[0] if 0 < is_text.sum() <= 0.1 * len(values) else ""


def _are_record_numbers(values: np.ndarray, count: int, is_numbered: bool) -> bool:
    """Long numbers of one length that are not rounded, as amounts would be."""
    if len(values) < 8 or not 0 < values.min() <= values.max() < 1e19:
        return False
    digits = len(str(int(values.min())))
    enough = 4 if is_numbered else 5 if count >= 2 * len(values) else 7
    return enough <= digits == len(str(int(values.max()))) and (values % 10 == 0).mean() < 0.4


def _marks_blocks(column: pd.Series, codes: np.ndarray, distinct: int, table: pd.DataFrame) -> bool:
    """Whether each value has one run of rows, in which another column is constant too."""
    if np.count_nonzero(np.diff(codes)) + 1 != distinct or len(codes) < 2 * distinct:
        return False
    return _determines_another(column, table)


def _determines_another(column: pd.Series, table: pd.DataFrame) -> bool:
    others = (other for name, other in table.items() if name != column.name)
    return any(
        _determines(column.iloc[:200], other.iloc[:200]) and _is_determined(column, other)
        for other in others
    )


def _is_determined(column: pd.Series, other: pd.Series) -> bool:
    return other.nunique() > 1 and other.count() > len(other) / 2 and _determines(column, other)


def _determines(column: pd.Series, other: pd.Series) -> bool:
    """Whether rows with one value in `column` have one value in `other`."""
    keys, values = pd.factorize(column)[0], pd.factorize(other)[0]
    is_known = (keys >= 0) & (values >= 0)
    keys, values = keys[is_known], values[is_known]
    last = np.zeros(len(column), int)
    last[keys] = values
    return bool((last[keys] == values).all())
