"""The labels of all cases, under plain names or as a data set for nnU-Net."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from core.errors import InputError, Progress, counted, no_progress
from core.formats.files import make_folder, read_json, replacing, write_json
from core.formats.inputs import fingerprint, is_among
from core.formats.label_tables import save_label_table
from core.formats.labels import suitable_ending
from core.sessions.cases import OUTPUT_MARK
from core.sessions.label_files import needs_layers, save_document
from core.sessions.nnunet_export import plain_word, write_dataset
from core.sessions.study import Study, left_out_note, listed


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
        raise InputError("nnU-Net takes no DICOM.")
    if nnunet:
        return _export_nnunet(study, Path(out), progress)
    return _export_labels(study, Path(out), dicom, progress)


def _export_labels(study: Study, out: Path, dicom: str | None, progress: Progress) -> Export:
    """A label file for each case that has objects, and the table as ITK-SNAP's label file."""
    if out.exists() and any(out.iterdir()) and not (out / OUTPUT_MARK).exists():
        out = out / ("labels-export" if _is_foreign(out / "labels") else "labels")
    result, table, left_out, unnamed = Export(out), study.table, list[str](), []
    with _replacing_export(study, out) as staging:
        for name, document in study.documents(left_out, progress, notes=result.notes):
            if document.objects:
                ending = ".seg.nrrd" if needs_layers(document) else suitable_ending(document.image)
                ending = ".dcm" if dicom else ending
                path = staging / (study.titles[name] + ending)
                make_folder(path.parent)
                try:
                    save_document(path, document, document.image, dicom)
                except InputError as refusal:
                    raise InputError(f"{study.titles[name]}: {refusal}") from None
                result.count += 1
                unnamed += [name] * bool(table.labels and document.objects.keys() - table.labels)
        if table.labels:
            save_label_table(staging / ("dataset.json" if table.regions else "labels.txt"), table)
    result.notes += [left_out_note(left_out)] if left_out else []
    if unnamed:
        result.notes.append(f"These have objects that the label table lacks: {listed(unnamed)}.")
    return result


def _export_nnunet(study: Study, out: Path, progress: Progress) -> Export:
    if not re.fullmatch(r"Dataset\d{3}_.+", out.name):
        out = _dataset_folder(out, plain_word(study.path.name))
    finished = study.finished()
    if not finished:
        raise InputError("No case is finished yet. Mark those to train on as done (Ctrl+D).")
    result, left_out = Export(out), list[str]()
    with _replacing_export(study, out) as staging:
        documents = study.documents(left_out, progress, finished, result.notes)
        result.notes.extend(write_dataset(study, documents, staging))
        result.notes += [left_out_note(left_out)] if left_out else []
        result.count = len([*staging.glob("labels*/*")])
        if not result.count:
            raise InputError(" ".join(result.notes))
    if waiting := [name for name in study.with_work() if name not in finished]:
        result.notes.append(f"Left out, because they are not marked as done: {listed(waiting)}.")
    return result


def _dataset_folder(parent: Path, title: str) -> Path:
    """This study's earlier export, or else the next free number."""
    earlier = sorted(parent.glob("Dataset[0-9][0-9][0-9]_*"))
    own = (one for one in earlier if one.name[11:] == title and (one / OUTPUT_MARK).exists())
    number = max((int(one.name[7:10]) for one in earlier), default=0) + 1
    return next(own, parent / f"Dataset{number:03}_{title}")


def _is_foreign(folder: Path) -> bool:
    return folder.exists() and not (folder / OUTPUT_MARK).exists()


@contextmanager
def _replacing_export(study: Study, out: Path) -> Iterator[Path]:
    """A folder to fill, which replaces the last export once it is complete."""
    owner = hashlib.sha256(bytes(study.path.resolve())).hexdigest()[:16]
    earlier = _earlier_export(out, owner)
    inputs = {path.resolve() for path in study.files()}
    if used := [file for file in earlier if (out / file).resolve() in inputs]:
        raise InputError(
            f"These are now inputs of the study: {listed(used)}. Choose another folder."
        )
    make_folder(out)
    write_json(out / OUTPUT_MARK, {"cases": owner, "files": earlier})
    with TemporaryDirectory(prefix=".", dir=out) as name:
        yield (staging := Path(name))
        staged = [path for path in staging.rglob("*") if path.is_file()]
        written = {path.relative_to(staging).as_posix(): fingerprint(path) for path in staged}
        if foreign := [file for file in written.keys() - earlier if (out / file).exists()]:
            raise InputError(f"In the way in {out}: {listed(foreign)}. Choose another folder.")
        for file in written:
            make_folder((out / file).parent)
            with replacing(out / file) as scratch:
                (staging / file).replace(scratch)
    for file in earlier.keys() - written.keys():
        (out / file).unlink()
    write_json(out / OUTPUT_MARK, {"cases": owner, "files": written})


def _earlier_export(out: Path, owner: str) -> dict[str, str]:
    """The fingerprints of the files that the last export of these cases left in a folder."""
    if not out.exists() or not any(out.glob("[!.]*")):
        return {}
    try:
        mark = read_json(out / OUTPUT_MARK)
    except InputError:
        mark = None
    match mark:
        case {"cases": cases, "files": dict(files)} if cases == owner:
            present = {path.relative_to(out).as_posix() for path in out.rglob("*")}
            files = {file: str(known) for file, known in files.items() if file in present}
        case _:
            raise InputError(f"{out} holds other results. Choose an empty folder for the labels.")
    if edited := [file for file, known in files.items() if not is_among(out / file, [known])]:
        raise InputError(
            f"Edited since the last export, and so not replaced: {listed(edited)}. "
            "Choose another folder."
        )
    return files
