"""The finished cases of a study, in nnU-Net's raw format (Isensee et al. 2021, version 2)."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from core.document.document import Document
from core.document.label_table import LabelTable
from core.document.relabelling import WHITE
from core.errors import InputError, counted, listed
from core.formats.files import make_folder, write_json
from core.formats.images.opening import dataset_channels, open_image
from core.formats.label_tables import dataset_labels
from core.formats.labels import save_labels
from core.imaging.image import Image
from core.sessions.label_files import needs_layers
from core.sessions.study import Study

_AIR = -900  # in Hounsfield units


def write_dataset(
    study: Study, documents: Iterable[tuple[str, Document]], folder: Path
) -> list[str]:
    """Fill an empty folder. Returns notes for the user."""
    names, channels, covered, used = study.table.names, list[str](), list[str](), set[str]()
    has_table = bool(names)
    for part in ("imagesTr", "labelsTr"):
        make_folder(folder / part)
    for name, document in documents:
        image, title = document.image, plain_word(study.titles[name])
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
        covered += [name] * needs_layers(document)
        if not has_table:
            numbers = np.flatnonzero(np.bincount(labels[labels != 0])).tolist()
            names |= {number: f"label_{number}" for number in numbers}
        _write_case(folder, title, image, labels)
    if not has_table and names.keys() == {WHITE}:
        names = {1: "object"}
        for path in (folder / "labelsTr").iterdir():
            mask = open_image(path)
            save_labels(path, mask.pixels != 0, mask.with_source(path=None))
    description = {
        "channel_names": {str(n): name for n, name in enumerate(channels)},
        **dataset_labels(study.table if has_table else LabelTable.of(names)),
        "numTraining": len(used),
        "file_ending": ".nii.gz",
    }
    write_json(folder / "dataset.json", description)
    return [f"Where objects overlap, the smaller lies on top: {listed(covered)}."] * bool(covered)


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


def plain_word(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text).strip("_") or "case"
