"""The labels of all cases, under plain names or as a data set for nnU-Net."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from core.document.document import Document
from core.document.label_table import LabelTable
from core.document.relabelling import WHITE
from core.errors import InputError, Progress, counted, no_progress
from core.formats.files import make_folder, read_json, replacing, write_json
from core.formats.images.opening import dataset_channels, open_image
from core.formats.inputs import fingerprint, is_among
from core.formats.label_tables import dataset_labels, save_label_table
from core.formats.labels import is_flat, save_labels, save_layers, suitable_ending
from core.imaging.boxes import Patch
from core.imaging.image import Image
from core.imaging.layers import overlap_in
from core.sessions.cases import OUTPUT_MARK
from core.sessions.study import Study, left_out_note, listed

_AIR = -900  # in Hounsfield units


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
                ending = ".seg.nrrd" if _needs_layers(document) else suitable_ending(document.image)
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


def save_document(
    path: Path, document: Document, like: Image, dicom: str | None, progress: Progress = no_progress
) -> None:
    """A SEG lists the whole table, so that its segments have the same numbers in every case."""
    table = document.table if dicom == "seg" else LabelTable()
    described: dict[str, Any] = {"names": table.names, "colours": table.colours, "dicom": dicom}
    layers = [document.labels] if is_flat(path) else document.layers
    save_layers(path, layers, like, objects=document.objects, **described, progress=progress)


def _needs_layers(document: Document) -> bool:
    """A flat format holds regions whole, since the table says what each includes."""
    return overlap_in(document.layers) and not _is_nested(document)


def _is_nested(document: Document) -> bool:
    """Whether one label image and the table's regions give every object back."""
    if not (regions := document.table.regions):
        return False
    labels = document.labels
    for label in document.objects:
        shown = Patch(
            (0,) * labels.ndim, np.isin(labels, [label, *regions.get(label, ())])
        ).trimmed()
        mask = document.mask_of(label)
        if shown.origin != mask.origin or not np.array_equal(shown.values, mask.values):
            return False
    return True


def _export_nnunet(study: Study, out: Path, progress: Progress) -> Export:
    """The finished cases in nnU-Net's raw format (Isensee et al. 2021, version 2)."""
    if not re.fullmatch(r"Dataset\d{3}_.+", out.name):
        out = _dataset_folder(out, _word(study.path.name))
    finished = study.finished()
    if not finished:
        raise InputError("No case is finished yet. Mark those to train on as done (Ctrl+D).")
    result, names, left_out = Export(out), study.table.names, list[str]()
    channels: list[str] = []
    covered: list[str] = []
    used: set[str] = set()
    has_table = bool(names)
    with _replacing_export(study, out) as staging:
        for folder in ("imagesTr", "labelsTr"):
            make_folder(staging / folder)
        for name, document in study.documents(left_out, progress, finished, result.notes):
            image, title = document.image, _word(study.titles[name])
            channels = channels or _channel_names(study.image_path(name), image)
            if image.channel_count != len(channels):
                count = counted(image.channel_count, "channel")
                raise InputError(f"{name} has {count}, and the cases before it {len(channels)}.")
            if image.frames:
                raise InputError(f"{name} is a film, which nnU-Net does not take.")
            while title.casefold() in used:
                title += "_"
            used.add(title.casefold())
            labels = _semantic_labels(name, document, has_table)
            covered += [name] * _needs_layers(document)
            if not has_table:
                numbers = np.flatnonzero(np.bincount(labels[labels != 0])).tolist()
                names |= {number: f"label_{number}" for number in numbers}
            _write_case(staging, title, image, labels)
            result.count += 1
        if not result.count:
            raise InputError(
                " ".join([*result.notes, left_out_note(left_out) * bool(left_out)]).strip()
            )
        if not has_table and names.keys() == {WHITE}:
            names = {1: "object"}
            for path in (staging / "labelsTr").iterdir():
                mask = open_image(path)
                save_labels(path, mask.pixels != 0, mask.with_source(path=None))
        description = {
            "channel_names": {str(n): name for n, name in enumerate(channels)},
            **dataset_labels(study.table if has_table else LabelTable.of(names)),
            "numTraining": result.count,
            "file_ending": ".nii.gz",
        }
        write_json(staging / "dataset.json", description)
    result.notes += [left_out_note(left_out)] if left_out else []
    if covered:
        result.notes.append(f"Where objects overlap, the smaller lies on top: {listed(covered)}.")
    if waiting := [name for name in study.with_work() if name not in finished]:
        result.notes.append(f"Left out, because they are not marked as done: {listed(waiting)}.")
    return result


def _semantic_labels(name: str, document: Document, has_table: bool) -> np.ndarray:
    """Numbers that mean the same in every case. Objects that were only counted become one label."""
    unlisted = [info for n, info in document.objects.items() if n not in document.table.labels]
    if not unlisted or (not has_table and all(info.identity == "number" for info in unlisted)):
        return document.labels
    is_plain = [not info.identity and re.fullmatch(r"Object \d+", info.name) for info in unlisted]
    if not has_table and all(is_plain):
        return (document.labels != 0).astype(np.uint8)
    raise InputError(
        f"{name} has objects that the label table lacks: {listed([i.name for i in unlisted])}. "
        "Give each a label, or delete it."
    )


def _write_case(folder: Path, title: str, image: Image, labels: np.ndarray) -> None:
    from core.formats.images import nifti

    nifti.write(folder / "labelsTr" / f"{title}.nii.gz", _narrowed(labels), image)
    for n in range(image.channel_count):
        values = image.by_channel[..., n]
        if values.dtype.kind == "f" or values.itemsize > 4:
            values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
        nifti.write(folder / "imagesTr" / f"{title}_{n:04}.nii.gz", values, image, intent="none")


def _narrowed(labels: np.ndarray) -> np.ndarray:
    return labels.astype(np.uint8) if labels.max() < 256 else labels


def _channel_names(path: Path, image: Image) -> list[str]:
    """nnU-Net normalises a channel by its name, and treats only "CT" as absolute values."""
    if len(stated := dataset_channels(path)) >= image.channel_count:
        return stated[: image.channel_count]
    lowest = np.nanmin(image.by_channel, axis=tuple(range(image.ndim)))
    return [
        "CT" if image.unit_of(n) == "HU" or (image.ndim == 3 and lowest[n] < _AIR) else name
        for n, name in enumerate(image.channel_names)
    ]


def _word(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text).strip("_") or "case"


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
