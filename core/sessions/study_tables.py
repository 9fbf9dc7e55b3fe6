"""The measurements of a study, as the window, a batch and the command line all give them."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

from core.document.document import Document
from core.errors import InputError, Progress, no_progress
from core.formats.images.channel_names import channel_names
from core.imaging.stains import is_colour
from core.measurement.analysis import Analysis
from core.measurement.columns import MILLILITRES, columns_of, split_title
from core.sessions.case_opening import each_case
from core.sessions.study import Study
from core.sessions.study_store import DONE, STARTED, TO_REVIEW

if TYPE_CHECKING:
    import pandas as pd

STATUS, PROPOSED = "status", "proposed"
# How far a person has checked a case's objects, in the words of the tables.
REVIEW = {DONE: "done", STARTED: "started", TO_REVIEW: "unreviewed"}


def measure_study(
    study: Study,
    *,
    summary: bool = False,
    otherwise: Analysis | None = None,
    notes: list[str] | None = None,
    progress: Progress = no_progress,
) -> "pd.DataFrame":
    """A row for each object of the cases that have work or a mask, under the study's gates.

    With `summary`, a row for each case. What is left out is a warning, unless `notes` gains it.
    `otherwise` serves a study that has no gates or rings of its own.
    """
    analysis, said, tables = study.settings.analysis or otherwise or Analysis(), list[str](), {}
    for name, document in each_case(study, study.with_work(), said, progress):
        try:
            tables[name] = case_table(document, analysis.without_drops())
        except InputError as refusal:
            raise InputError(f"{study.titles[name]}: {refusal}") from None
    if not tables:
        raise InputError(" ".join(["No case has work or a mask to measure.", *said]))
    if notes is not None:
        notes += said
    elif said:
        warnings.warn(" ".join(said), stacklevel=2)
    statuses = {name: REVIEW[study.status(name)] for name in tables}
    if summary:
        return summary_of(tables, statuses, study.table.names.values())
    return joined(tables, statuses)


def case_table(document: Document, analysis: Analysis) -> "pd.DataFrame":
    from core.measurement.table import measure
    from core.sessions.classifying import classified

    image, (first, *others) = document.image, document.layers
    ring, stains = analysis.ring, analysis.stains and is_colour(image)
    table = measure(image, first, document.objects, layers=others, ring=ring, stains=stains)
    # Gates and models of earlier releases know a channel only by the known words in its name.
    earlier = replace(image, channel_names=channel_names(image.channel_names))
    titles = zip(
        *(columns_of(one, bool(ring), stains).values() for one in (earlier, image)), strict=True
    )
    aliases = {old: table[new] for old, new in titles if old not in table}
    return classified(table.assign(**aliases), analysis).drop(columns=[*aliases])


def joined(tables: Mapping[str, "pd.DataFrame"], statuses: Mapping[str, str]) -> "pd.DataFrame":
    from core.measurement.summaries import combine

    return _with_statuses(combine(tables), statuses)


def summary_of(
    tables: Mapping[str, "pd.DataFrame"], statuses: Mapping[str, str], labels: Iterable[str]
) -> "pd.DataFrame":
    """It begins with the size of each named label. A case with no objects has its row too."""
    import pandas as pd

    from core.measurement.summaries import combine, summarise

    summary, rows = pd.DataFrame({"image": [*tables]}), combine(tables)
    sizes = [title for title in rows if split_title(title)[0] in ("area", "volume", MILLILITRES)]
    for label, size in product(labels if "frame" not in rows else (), sizes):
        own = rows[rows["name"] == label].groupby("image")[size].sum(min_count=1)
        summary[f"{label} {size}"] = summary["image"].map(own)
    summary = summary.merge(summarise(rows), how="left", on="image", suffixes=(" of the label", ""))
    counts = [title for title in summary if title == "objects" or title.startswith("count ")]
    summary = summary.fillna(dict.fromkeys(counts, 0)).astype(dict.fromkeys(counts, int))
    return _with_statuses(summary, statuses)


def _with_statuses(table: "pd.DataFrame", statuses: Mapping[str, str]) -> "pd.DataFrame":
    names = table["image"]
    first = names.map(printable).to_frame().assign(**{STATUS: names.map(statuses)})
    return first.join(table.drop(columns="image")).copy()


def printable(name: str) -> str:
    """A file's name may hold bytes that are not text."""
    return name.encode(errors="replace").decode()
