"""One case of a batch. It writes nothing: its files go back in its result."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from core.batch.overlay import overlay_png
from core.batch.proposing import add_labels, prepared, propose
from core.document.classes import colours_in_order, set_classes
from core.document.document import Document
from core.document.edits import delete
from core.errors import InputError
from core.formats.files import MAX_JSON_BYTES, read_bytes
from core.formats.images.opening import list_series
from core.formats.images.reading import ChoiceNeeded, NoSuchChoice
from core.formats.labels import SHAPE_SUFFIXES, is_flat, read_mask, save_layers
from core.formats.native.recipe import Recipe
from core.imaging.image import Image
from core.sessions.case_opening import work_on
from core.sessions.label_files import ending_for
from core.sessions.study import Study
from core.sessions.study_store import DONE, STARTED
from core.sessions.study_tables import PROPOSED, REVIEW, case_table


@dataclass(frozen=True)
class CaseResult:
    record: dict[str, Any]  # all that the report and the summary need besides its rows
    files: dict[str, bytes] = field(default_factory=dict)  # by kind; none if nothing has changed


def run_case(recipe: Recipe, study: Study, earlier: str | None, edited: Path | None) -> CaseResult:
    """`study` has just this case. `earlier` is the fingerprint of results that are there already.

    A person's work comes before the recipe: first the study's, and then an `edited` label file.
    """
    document, status, notes = _opened(recipe, study)
    is_from_file = False
    if edited is not None and status == PROPOSED:
        try:
            add_labels(recipe, document, read_mask(edited, document.image))
            status, is_from_file = REVIEW[STARTED], True
            notes.append("from the labels that were edited")
        except InputError:
            notes.append(f"{edited.name} was changed and cannot be read")
    record: dict[str, Any] = {"fingerprint": _fingerprint(recipe, document, status)}
    if record["fingerprint"] == earlier:
        return CaseResult(record)
    if status == PROPOSED and (doubt := propose(recipe, document)) is not None:
        record["doubt"] = doubt
        notes += ["a doubtful draft, as the tables say"] * bool(doubt)
    # Where a person has said which objects there are, no gate drops one.
    analysis = recipe.analysis if status == PROPOSED else recipe.analysis.without_drops()
    table, taught = case_table(document, analysis), recipe.classifier
    classes = [name for n, name in taught.names.items() if n] if taught else []
    classes += analysis.class_names
    _follow_table(document, table, classes)
    files = {"rows.json": json.dumps(table.to_dict("list")).encode()}
    if recipe.outputs.labels and not is_from_file:
        files |= _label_file(document, recipe.outputs.labels, table)
    if recipe.outputs.overlays:
        shown = (document.image, document.labels, document.objects)
        files["overlay.png"] = overlay_png(*shown, recipe.display)
    record |= {"status": status, "objects": len(document.objects), "classes": classes}
    record["labels"] = [*document.table.names.values()]
    record |= {"notes": notes, "area_shares": taught.area_shares(document.image) if taught else {}}
    return CaseResult(record, files)


def _opened(recipe: Recipe, study: Study) -> tuple[Document, str, list[str]]:
    """A case that is started, but has no object yet, holds no work that could win."""
    (name,) = study.names
    if (status := study.status(name)) in (DONE, STARTED):
        document, _ = work_on(study, name)
        if document.objects or status == DONE:
            document.image, notes = prepared(recipe, document.image)
            return document, REVIEW[status], [f"{REVIEW[status]} in the study", *notes]
    if recipe.companions is None and study.has_odd_sequences(name):
        raise InputError(
            f"It does not have the other cases' sequences, {' and '.join(study.sequences)}."
        )
    choices: dict[str, Any] = {"series": recipe.series, "time": recipe.time, "axes": recipe.axes}
    image, taken = _image(study, name, {key: v for key, v in choices.items() if v is not None})
    image, notes = prepared(recipe, image)
    document = Document(image)
    document.table = study.table
    return document, PROPOSED, [*taken, *notes]


def _image(study: Study, name: str, choices: dict[str, Any]) -> tuple[Image, list[str]]:
    """The recipe's series and time point count only where a file has several."""
    try:
        return study.image(name, **choices), []
    except NoSuchChoice as lack:
        if lack.keyword not in choices:
            raise
        keyword, count, wanted = lack.keyword, lack.count, choices[lack.keyword]
        if count == 1:
            image, notes = _image(study, name, {k: v for k, v in choices.items() if k != keyword})
            return image, [
                f"from its only {'series' if keyword == 'series' else 'time point'}",
                *notes,
            ]
        problem = f"the recipe's number {wanted} is not among them"
    except ChoiceNeeded as question:
        if question.keyword == "region":
            raise InputError("It is a large slide. Mark its regions in the window first.") from None
        # Its message quotes the headers, and the report is a file that is passed on.
        keyword, count, problem = question.keyword, len(question.options), "the recipe names none"
    advice = "Open the one that you want in the window, and start the batch from there."
    if keyword == "series" and all(one.overview for one in list_series(study.image_path(name))):
        advice += " To run on them all, open the file and press Each as a case."
    what = "series" if keyword == "series" else "time points"
    raise InputError(f"It holds {count} {what}, and {problem}. {advice}")


def _follow_table(document: Document, table: pd.DataFrame, classes: list[str]) -> None:
    """Without the dropped objects, and with classes that have the same colours in every case."""
    document.commit(delete(document, document.objects.keys() - set(table["label"].tolist())))
    colours = {**document.table.classes, **colours_in_order(classes)}
    document.table = replace(document.table, classes=colours)
    given = dict(zip(table["label"].tolist(), table["class"], strict=True))
    document.commit(set_classes(document, given, predicted=True))


def _label_file(document: Document, wanted: str, table: pd.DataFrame) -> dict[str, bytes]:
    ending = ending_for(document) if wanted == "auto" else wanted
    if not document.objects and ending in (*SHAPE_SUFFIXES, ".dcm"):  # which cannot be empty
        return {}
    with TemporaryDirectory() as folder:
        file = Path(folder, "labels" + ending)
        layers = [document.labels] if is_flat(file) else document.layers
        save_layers(file, layers, document.image, objects=document.objects, measurements=table)
        return {file.name: file.read_bytes()}


def _fingerprint(recipe: Recipe, document: Document, status: str) -> str:
    """Of all that the results depend on. A file's name and date would not show every change."""
    image = document.image
    metadata = vars(image.with_source(path=None, files=())) | {"pixels": None}
    objects = {n: replace(info, gestures=()) for n, info in document.objects.items()}
    described = [recipe.to_json(), metadata, image.pixels.shape, image.pixels.dtype.str]
    described += [status, objects, document.table.names, document.table.colours]
    digest = hashlib.sha256(_release())
    digest.update(json.dumps(described, sort_keys=True, default=str).encode())
    for mask in recipe.mask_files:
        digest.update(read_bytes(mask, 4 * MAX_JSON_BYTES))
    for array in (image.pixels, *(document.layers if objects else ())):
        for part in array:
            digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()


@cache
def _release() -> bytes:
    """Another release may outline or measure differently."""
    try:
        return version("contourlab").encode()
    except PackageNotFoundError:
        return b""
