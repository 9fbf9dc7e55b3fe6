"""Comparing every case of a study with a reference mask, label by label."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from core.document.document import Document
from core.document.objects import default_name
from core.document.relabelling import imported
from core.errors import InputError, Progress, listed, no_progress
from core.formats.images.masks import Mask
from core.formats.labels import read_mask
from core.imaging.layers import Layers, flattened
from core.measurement.by_label import compare_layers, matched_by_name, summarise_cases
from core.sessions.case_opening import work_on
from core.sessions.study import Study, open_study
from core.sessions.study_masks import COUNTED
from core.sessions.study_pairing import masks_for
from core.sessions.study_store import SKIPPED
from core.sessions.study_tables import PROPOSED, REVIEW, STATUS

if TYPE_CHECKING:
    import pandas as pd

_PLACEHOLDER = re.compile(r"(object|segment|roi)[ _-]?\d+", re.IGNORECASE)

Folder = str | PathLike[str] | None


@dataclass(frozen=True, eq=False)
class StudyComparison:
    cases: "pd.DataFrame"  # a row for each label of each case, and one for its labels pooled
    summary: "pd.DataFrame"  # a row for each label
    notes: list[str]  # on the cases that were left out


def compare_study(
    study: Study | str | PathLike[str],
    reference: Folder = None,
    *,
    labels: Folder = None,
    progress: Progress = no_progress,
    **choices: Any,
) -> StudyComparison:
    """Score the saved work, or the masks in `labels`, against those in `reference`.

    With no `reference`, each case's own mask is its reference. `choices` are `open_labels`' own.
    """
    import pandas as pd

    study = study if isinstance(study, Study) else open_study(study)
    own = {name: path for name in study.names if (path := study.mask_path(name))}
    references = (
        own
        if reference is None
        else masks_for(study.cases, study.path, study.titles, Path(reference))
    )
    scored = (
        None if labels is None else masks_for(study.cases, study.path, study.titles, Path(labels))
    )
    names = {name: status for name, status in study.statuses().items() if status != SKIPPED}
    tables, left_out = [], defaultdict(list)
    for done, name in enumerate(names):
        progress(done / len(names))
        # A mask that nobody has edited would only be compared with itself.
        has_work = study.is_saved(name) or (reference is not None and name in own)
        if name not in references:
            left_out["No reference mask"].append(study.titles[name])
        elif not (has_work if scored is None else name in scored):
            left_out["No saved work to score" if scored is None else "No mask to score"].append(
                study.titles[name]
            )
        else:
            try:
                table = _compare_case(
                    study, name, scored and scored[name], references[name], choices
                )
            except InputError as refusal:
                left_out[str(refusal).rstrip(".")].append(study.titles[name])
            else:
                table.insert(0, "case", study.titles[name])
                table.insert(1, STATUS, REVIEW[names[name]] if scored is None else PROPOSED)
                tables.append(table)
    notes = [f"{cause}. Left out: {listed(cases)}." for cause, cases in left_out.items()]
    if not tables:
        raise InputError(" ".join(["No case could be compared.", *notes[:3]]))
    cases = pd.concat(tables, ignore_index=True)
    return StudyComparison(cases, summarise_cases(cases), notes + study.notes)


def as_reference(
    mask: Mask, document: Document, study: Study | None, path: Path
) -> tuple[Layers, dict[int, str]]:
    """A mask in the numbers of a document's labels and objects, and the names of both."""
    theirs = _as_document(mask, document, study, path)
    return matched_by_name(theirs.layers, given_names(theirs), given_names(document))


def given_names(document: Document) -> dict[int, str]:
    """Those of the table, and of objects that somebody has named."""
    names = {label: info.name for label, info in document.objects.items()}
    given = {label: name for label, name in names.items() if name != default_name(label)}
    return given | document.table.names


def _compare_case(
    study: Study, name: str, labels: Any, reference: Path, choices: dict[str, Any]
) -> "pd.DataFrame":
    if labels is None:
        document, _ = work_on(study, name)
    else:
        blank = study.begin(name)
        mask = read_mask(labels, blank.image, **choices)
        document = _as_document(mask, blank, study, labels)
    image = document.image
    mask = read_mask(reference, image, **choices)
    truth, names = as_reference(mask, document, study, reference)
    ours = document.layers
    if study.numbers == COUNTED:  # their numbers say nothing of which is which
        ours, truth = ([(flattened(side) != 0).astype(np.uint16)] for side in (ours, truth))
        names = {1: "all objects"}
    return compare_layers(ours, truth, image.spacing).table(names, image.unit)


def _as_document(mask: Mask, like: Document, study: Study | None, path: Path) -> Document:
    document = Document(like.image)
    document.table = like.table
    # "Object 3" and Slicer's "Segment_3" name nothing, so their numbers count.
    unnamed = {n for n, name in mask.names.items() if _PLACEHOLDER.fullmatch(name)}
    names, colours = ({n: of[n] for n in of.keys() - unnamed} for of in (mask.names, mask.colours))
    if mask.has_objects and study:
        mask = replace(mask, names=names, colours=colours)
        document.commit(study.imported(mask, document, study.labels_in(path)))
    elif mask.has_objects:
        document.commit(imported(document, mask.layers, names, colours, True))
    return document
