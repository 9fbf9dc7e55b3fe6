"""The finished cases of a study, in nnU-Net's raw format (Isensee et al. 2021, version 2)."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from shutil import copyfile

import numpy as np

from core.document.document import Document
from core.document.label_table import IGNORE, LabelTable
from core.document.relabelling import WHITE
from core.errors import InputError, listed
from core.formats.files import make_folder, write_json
from core.formats.images.opening import dataset_channels, open_image
from core.formats.label_tables import dataset_labels
from core.formats.labels import save_labels
from core.imaging.image import Image
from core.sessions.label_files import needs_layers
from core.sessions.study import Study
from core.sessions.study_store import TO_DO

_AIR = -900  # in Hounsfield units
_GREY, _COLOUR = ("intensity",), ("red", "green", "blue")
_UNNAMED = re.compile(r"intensity|channel \d+")


def write_dataset(
    study: Study, documents: Iterable[tuple[str, Document]], folder: Path
) -> list[str]:
    """Fill an empty folder. Returns notes for the user."""
    table, covered, unfit = _ignore_last(study.table), list[str](), list[str]()
    names, ignored = table.names, study.table.number_of(IGNORE)
    dataset = _Dataset(study, folder)
    for name, document in documents:
        labels = _semantic_labels(name, document, bool(table.labels))
        if ignored:
            labels = np.where(labels == ignored, np.uint16(table.number_of(IGNORE)), labels)
        if not dataset.add(name, document.image, labels):
            unfit.append(name)
            continue
        covered += [name] * needs_layers(document)
        if not table.labels:
            numbers = np.flatnonzero(np.bincount(labels[labels != 0])).tolist()
            names |= {number: f"label_{number}" for number in numbers}
    for name, status in study.statuses().items():
        is_unlabelled_test = status == TO_DO and _split_of(name) != "Tr"
        if is_unlabelled_test and not dataset.add(name, study.image(name), None):
            unfit.append(name)
    if not table.labels and names.keys() == {WHITE}:
        names = {1: "object"}
        for path in folder.glob("labels*/*"):
            mask = open_image(path)
            save_labels(path, mask.pixels != 0, mask.with_source(path=None))
    dataset.finish(table if table.labels else LabelTable.of(names))
    notes = {
        "Where objects overlap, the smaller lies on top": covered,
        f"Left out, because their channels are not {', '.join(dataset.kinds)}": unfit,
    }
    return [f"{note}: {listed(cases)}." for note, cases in notes.items() if cases]


class _Dataset:
    """Writes each case's channels in one order, by their names."""

    def __init__(self, study: Study, folder: Path) -> None:
        self._study, self._folder = study, folder
        # The sequences that most cases have. Where files' names tell none, the first case decides.
        cases = map(study.cases.__getitem__, study.finished())
        counts = Counter((len(case.images), case.sequences) for case in cases)
        self._files, self.kinds = max(counts, key=lambda k: (counts[k], k[0]), default=(1, ()))
        self._names: list[str] = []
        self._titles: set[str] = set()
        self._greys: list[Path] = []
        for part in ("imagesTr", "labelsTr"):
            make_folder(folder / part)

    def add(self, name: str, image: Image, labels: np.ndarray | None) -> bool:
        """False for a case that lacks one of the channels."""
        from core.formats.images import nifti

        if image.frames:
            raise InputError(f"{name} is a film, which nnU-Net does not take.")
        if not (order := self._order(name, image)):
            return False
        if len(order) > len(self._names):
            stated = _channel_names(self._study.image_path(name), image)
            self._names = [stated[n] for n in order]
        title, split = plain_word(self._study.titles[name]), _split_of(name)
        while title.casefold() in self._titles:
            title += "_"
        self._titles.add(title.casefold())
        images = self._folder / f"images{split}"
        make_folder(images)
        for place, n in enumerate(order):
            values = image.by_channel[..., n]
            if values.dtype.kind == "f" or values.itemsize > 4:
                values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
            nifti.write(images / f"{title}_{place:04}.nii.gz", values, image, intent="none")
        if len(order) == 1:
            self._greys.append(images / title)
        if labels is not None:
            make_folder(self._folder / f"labels{split}")
            nifti.write(self._folder / f"labels{split}/{title}.nii.gz", _narrowed(labels), image)
        return True

    def finish(self, table: LabelTable) -> None:
        for start, place in product(self._greys, range(1, len(self._names))):
            copyfile(f"{start}_0000.nii.gz", f"{start}_{place:04}.nii.gz")  # grey among colour
        description = {
            "channel_names": {str(n): name for n, name in enumerate(self._names)},
            **dataset_labels(table),
            "numTraining": len([*(self._folder / "labelsTr").iterdir()]),
            "file_ending": ".nii.gz",
        }
        write_json(self._folder / "dataset.json", description)

    def _order(self, name: str, image: Image) -> list[int]:
        """The image's channels that go out, or none if it lacks one."""
        case = self._study.cases[name]
        if not self.kinds and len(case.images) != self._files:
            return []
        if len(kinds := case.sequences) != image.channel_count:
            if not self._names and self.kinds == kinds:  # each file holds several channels
                self.kinds = ()
            kinds = tuple(kind.lower() for kind in image.channel_names)
        if not self.kinds or (self.kinds, kinds) == (_GREY, _COLOUR):
            self.kinds = kinds
        if set(self.kinds) <= set(kinds):
            return [kinds.index(kind) for kind in self.kinds]
        if (self.kinds, kinds) == (_COLOUR, _GREY):
            return [0]
        # Where one of the two names no channel, there is only their order to go by.
        is_unnamed = any(all(map(_UNNAMED.fullmatch, each)) for each in (kinds, self.kinds))
        if is_unnamed and len(kinds) == len(self.kinds):
            self.kinds = kinds if all(map(_UNNAMED.fullmatch, self.kinds)) else self.kinds
            return list(range(len(kinds)))
        return []


def _split_of(name: str) -> str:
    """Cases that were held out stay so."""
    match = re.search(r"(?:^|/)images(ts|va)/", name, re.IGNORECASE)
    return match[1].capitalize() if match else "Tr"


def _ignore_last(table: LabelTable) -> LabelTable:
    """nnU-Net needs it to be the highest. The other labels keep their numbers."""
    number, highest = table.number_of(IGNORE), max(table.labels, default=0)
    return table.renumbered(number, highest + 1) if 0 < number < highest else table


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
