"""The labels of all cases, under plain names or as a data set for nnU-Net."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from core.document.document import Document
from core.document.label_table import LabelTable
from core.document.objects import default_name
from core.errors import DAMAGE, InputError, Progress, counted, listed, no_progress
from core.formats.files import make_folder, read_json, write_json
from core.formats.label_tables import save_label_table
from core.formats.ledger import Ledger
from core.sessions.case_opening import each_case
from core.sessions.cases import OUTPUT_MARK
from core.sessions.label_files import ending_for, save_document
from core.sessions.nnunet_export import plain_word, write_dataset
from core.sessions.study import Study
from core.sessions.study_store import STARTED

_STAGING = ".contourlab-unfinished"


@dataclass
class Export:
    folder: Path
    count: int = 0
    notes: list[str] = field(default_factory=list)  # what was left out, or deserves a look

    def __str__(self) -> str:
        return f"Exported {counted(self.count, 'case')} to {self.folder}."


def export_study(
    study: Study,
    out: str | PathLike[str],
    *,
    nnunet: bool = False,
    dicom: str | None = None,
    progress: Progress = no_progress,
) -> Export:
    """An earlier export is replaced once this one is complete, unless it has been edited since.

    With `dicom`, "seg" or "rtstruct", each file carries its patient's identity.
    """
    if nnunet and dicom:
        raise InputError("An export for nnU-Net cannot be in DICOM format.")
    try:
        if nnunet:
            return _export_nnunet(study, Path(out), progress)
        return _export_labels(study, Path(out), dicom, progress)
    except OSError as error:
        raise InputError(f"Cannot export to {out}: {error.strerror}.") from None


def _export_labels(study: Study, out: Path, dicom: str | None, progress: Progress) -> Export:
    """A label file for each case that has objects or is finished, and the table."""
    if _is_foreign(out):
        out = out / ("labels-export" if _is_foreign(out / "labels") else "labels")
    result, table, unlisted = Export(out), study.table, []
    with _replacing_export(study, out) as staging:
        for name, document in each_case(study, study.with_work(), result.notes, progress):
            if document.objects or (not dicom and study.status(name) != STARTED):
                path = staging / (study.titles[name] + (".dcm" if dicom else ending_for(document)))
                make_folder(path.parent)
                try:
                    save_document(path, document, document.image, dicom)
                except InputError as refusal:
                    raise InputError(f"{study.titles[name]}: {refusal}") from None
                result.count += 1
                unlisted += [name] * _has_unlisted(document, table)
        if not result.count:
            raise InputError(" ".join(["No case has objects to export.", *result.notes]))
        if table.labels:
            save_label_table(staging / ("dataset.json" if table.regions else "labels.txt"), table)
    if unlisted:
        result.notes.append(
            f"These have objects that the label table lacks: {listed(unlisted)}. "
            "The numbers of such objects can differ from case to case."
        )
    return result


def _has_unlisted(document: Document, table: LabelTable) -> bool:
    """In a study with no labels, objects with no name are only counted."""
    own = {n: info.name for n, info in document.objects.items() if n not in table.labels}
    return any(table.labels or name != default_name(n) for n, name in own.items())


def _export_nnunet(study: Study, out: Path, progress: Progress) -> Export:
    if not re.fullmatch(r"Dataset\d{3}_.+", out.name):
        out = _dataset_folder(out, plain_word(study.path.name))
    finished = study.finished()
    if not finished:
        raise InputError("No case is finished yet. Mark those to train on as done (Ctrl+D).")
    result = Export(out)
    with _replacing_export(study, out) as staging:
        documents = each_case(study, finished, result.notes, progress)
        result.notes.extend(write_dataset(study, documents, staging))
        result.count = len([*staging.glob("labels*/*")])
        if not result.count:
            raise InputError(" ".join(result.notes))
    if waiting := [name for name in study.with_work() if name not in finished]:
        result.notes.append(f"Left out, because they are not marked as done: {listed(waiting)}.")
    return result


def _dataset_folder(parent: Path, title: str) -> Path:
    """This study's earlier export, or else the next free number."""
    earlier = sorted(parent.glob("Dataset[0-9][0-9][0-9]_*"))
    own = (one for one in earlier if one.name[11:] == title and not _is_foreign(one))
    number = max((int(one.name[7:10]) for one in earlier), default=0) + 1
    return next(own, parent / f"Dataset{number:03}_{title}")


def _is_foreign(folder: Path) -> bool:
    return any(folder.glob("[!.]*")) and not (folder / OUTPUT_MARK).exists()


@contextmanager
def _replacing_export(study: Study, out: Path) -> Iterator[Path]:
    """A folder to fill, which replaces the last export once it is complete."""
    ledger, staging = _ledger_of(study, out), out / _STAGING
    earlier, inputs = ledger.files, {path.resolve() for path in study.files()}
    _refuse(
        "These files were edited since the last export",
        [file for file in earlier if not ledger.owns(file)],
    )
    _refuse(
        "These files are now inputs of the study",
        [f for f in earlier if (out / f).resolve() in inputs],
    )
    shutil.rmtree(staging, ignore_errors=True)  # what an export that was cut off has left
    make_folder(staging)
    try:
        yield staging
        staged = [p.relative_to(staging).as_posix() for p in staging.rglob("*") if p.is_file()]
        _refuse(
            f"These files are in the way in {out}",
            [file for file in staged if not ledger.is_free(file)],
        )
        for file in staged:
            ledger.put(file, staging / file)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    for file in set(earlier) - set(staged):
        ledger.remove(file)


def _ledger_of(study: Study, out: Path) -> Ledger:
    """A folder takes the exports of one study, since each export removes the last."""
    owner, ledger = hashlib.sha256(os.fsencode(study.path.resolve())).hexdigest()[:16], Ledger(out)
    with suppress(*DAMAGE):
        if (mark := read_json(out / OUTPUT_MARK))["cases"] == owner:
            for file, known in mark.get("files", {}).items():  # as earlier releases noted them
                ledger.recall(file, known)
            return ledger
    if any(out.glob("[!.]*")):
        raise InputError(f"{out} holds other results. Choose an empty folder for the labels.")
    make_folder(out)
    write_json(out / OUTPUT_MARK, {"cases": owner})
    return ledger


def _refuse(cause: str, files: list[str]) -> None:
    if files:
        raise InputError(f"{cause}: {listed(files)}. To keep them safe, export to another folder.")
