"""A study: a folder of cases, with one label table, and a project and a status for each case."""

import time
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from core.document.document import Document
from core.document.label_table import Label, LabelTable
from core.document.relabelling import conform, imported
from core.errors import InputError, Progress, check_format, no_progress, share_of
from core.formats.files import make_folder, read_json, write_json
from core.formats.images.opening import open_image
from core.formats.images.reading import ChoiceNeeded
from core.formats.inputs import (
    files_of,
    fingerprint,
    fingerprints,
    holds_pixels_of,
    is_among,
    new_document,
    same_pixels,
    source_stamp,
)
from core.formats.label_tables import open_label_table
from core.formats.labels import read_mask
from core.formats.native.project import SUFFIX, open_document, peek_document
from core.imaging.affine import affine_of
from core.imaging.image import Image
from core.sessions.pairing import Case, plain_names
from core.sessions.study_pairing import WHOLE_FOLDER, Pairing
from core.sessions.study_settings import SeenMasks, StudySettings

STORE = "contourlab-projects"
TO_DO, TO_REVIEW, STARTED, DONE, SKIPPED = "To do", "To review", "Started", "Done", "Skipped"
_STATUS_SUFFIX, _STATUS_VERSION = ".status.json", 1
_WAITING = (
    "Left out, because opening them needs an answer, as when a mask lies on another grid: {}. "
    "Open each once in the window."
)
_MAX_NOTES = 5
_MAX_COMPARED = 50  # images that are opened to find those of projects with no fingerprint


def open_study(folder: str | PathLike[str], store: str | PathLike[str] | None = None) -> "Study":
    """A folder's cases, paired with their masks. The work is kept in `store`, or else there."""
    path = Path(folder).absolute()
    store = path / STORE if store is None else Path(store)
    settings = StudySettings.read(store)
    found = settings.pairing.apply(path, _stored(store, SUFFIX))
    study = Study(path, store, found.cases, found.spare_masks, found.dicom_table)
    if settings.table is not None and (seen := study.seen_masks()) != settings.seen:
        with suppress(InputError):  # a folder that cannot be written can still be read
            study.change(seen=seen)
    return study


@dataclass(frozen=True)
class Study:
    """Any thread may use it. The table, statuses and work are read from disk when asked for."""

    path: Path
    store: Path  # where the projects are kept
    cases: Mapping[str, Case]  # by the path of the first image within the folder
    spare_masks: tuple[str, ...] = ()  # the SEG and RTSTRUCT files that are no case's mask
    dicom_table: LabelTable = field(default_factory=LabelTable)  # the names in those that are

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.cases)

    @cached_property
    def titles(self) -> dict[str, str]:
        """Short names with no ending, for lists and exports."""
        titles = plain_names(self.cases.values())
        return {name: self.path.name if name == WHOLE_FOLDER else titles[name] for name in titles}

    @property
    def settings(self) -> StudySettings:
        return StudySettings.read(self.store)

    @property
    def table(self) -> LabelTable:
        settings = self.settings
        return self._table_beside(settings.seen[0].table if settings.seen else self._found_table)

    def labels_in(self, file: Path) -> Mapping[int, Label] | None:
        """What the numbers in a case's mask mean. None for any other file."""
        masks = (case.mask for case in self.cases.values() if case.mask)
        same_name = (mask for mask in masks if Path(mask).name == file.name)
        mask = next((m for m in same_name if (self.path / m).resolve() == file.resolve()), None)
        if mask is None:
            return None
        tables = (each.table for each in self.settings.seen if each.holds(self.path, mask))
        return self._table_beside(next(tables, self._found_table)).in_masks

    def seen_masks(self) -> tuple[SeenMasks, ...]:
        """The record of what each mask's numbers mean, with any mask that is new or has changed.

        A table that is saved into the folder later then says nothing about these files.
        """
        seen = self.settings.seen
        masks = {case.mask for case in self.cases.values() if case.mask}
        new = {}
        for mask in sorted(masks):
            if not any(each.holds(self.path, mask) for each in seen):
                with suppress(OSError):
                    new[mask] = fingerprint(self.path / mask)
        return (*seen, SeenMasks(self._found_table, new)) if new else seen

    def _table_beside(self, found: LabelTable) -> LabelTable:
        """The study's table, for masks that came with the table `found`."""
        stored = self.settings.table
        if stored is None:
            return found.remembering(found.labels)
        known = {n: label.name for n, label in stored.in_masks.items()}
        if found.names.items() <= known.items():
            return stored
        return replace(stored, in_masks=stored.superseded_by(found).labels)

    @cached_property
    def _found_table(self) -> LabelTable:
        """Until the study has a table of its own: the one that came with its masks."""
        masks = [case.mask for case in self.cases.values() if case.mask]
        slicer = [mask for mask in masks if mask.lower().endswith(".seg.nrrd")]
        beside = [f"{Path(mask).parent}/labels.txt" for mask in masks[:1]]
        for name in ("dataset.json", "labels.txt", *beside, *slicer[:1]):
            with suppress(InputError):
                table = open_label_table(self.path / name)
                return table.with_keys({number: f"label {number}" for number in table.labels})
        return self.dicom_table

    @property
    def pairing_note(self) -> str:
        spare = listed(list(self.spare_masks))
        return spare and f"These masks are paired with no case, or it has another: {spare}."

    def change(self, **settings: Any) -> None:
        """Store some of `StudySettings`, such as the `table`."""
        earlier = self.settings
        if earlier.table is None and "table" in settings:
            settings["seen"] = self.seen_masks()
        replace(earlier, **settings).write(self.store)

    def edit_table(self, before: LabelTable, after: LabelTable) -> None:
        """Store one edit, and keep what another window or a command has stored meanwhile."""
        table = after.rebased(before, self.table)
        has_masks = any(case.mask for case in self.cases.values())
        self.change(table=table if has_masks else replace(table, in_masks={}))

    def take_labels(self, table: LabelTable) -> None:
        """Use the labels of another table. Objects follow their names."""
        self.change(table=self.table.superseded_by(table))

    def with_pairing(self, by_names: bool) -> "Study":
        return self._paired(Pairing(by_names))

    def with_rule(self, name: str, mask: Path) -> "Study":
        """Pair every case with its mask as this one is."""
        return self._paired(self.settings.pairing.with_rule(self._case(name), self._name_of(mask)))

    def with_mask(self, name: str, mask: Path | None) -> "Study":
        file = None if mask is None else self._name_of(mask)
        return self._with_case(replace(self._case(name), mask=file))

    def with_sequences(self, name: str, others: Sequence[Path]) -> "Study":
        """`others` are the case's images besides its first."""
        images = tuple(dict.fromkeys([name, *map(self._name_of, others)]))
        return self._with_case(replace(self._case(name), images=images))

    @property
    def learn_path(self) -> Path:
        """The project for the Learn workspace, which belongs to no one case."""
        return self.store / f"learn{SUFFIX}"

    def image_path(self, name: str) -> Path:
        return self.path if name == WHOLE_FOLDER else self.path / name

    def files(self) -> list[Path]:
        """All the images and masks."""
        names = (name for case in self.cases.values() for name in (*case.images, case.mask))
        return [self.image_path(name) for name in names if name]

    def mask_path(self, name: str) -> Path | None:
        mask = self._case(name).mask
        return None if mask is None else self.path / mask

    def project_path(self, name: str) -> Path:
        return self.store / "cases" / (name + SUFFIX)

    def status(self, name: str) -> str:
        return self._status(name, True, self.project_path(name).exists())

    def statuses(self) -> dict[str, str]:
        marked, saved = _stored(self.store, _STATUS_SUFFIX), _stored(self.store, SUFFIX)
        return {name: self._status(name, name in marked, name in saved) for name in self.cases}

    def set_status(self, name: str, status: str) -> None:
        """Each case has a file of its own, so that two windows can share a folder."""
        make_folder(self._status_path(name).parent)
        content = {"format": "contourlab-status", "version": _STATUS_VERSION, "status": status}
        write_json(self._status_path(name), content)

    def finished(self) -> list[str]:
        """The cases to learn from: those marked as done, and those with a mask and no edits."""
        return [name for name, status in self.statuses().items() if status in (DONE, TO_REVIEW)]

    def with_work(self) -> list[str]:
        return [name for name, status in self.statuses().items() if status not in (TO_DO, SKIPPED)]

    def image(self, name: str, progress: Progress = no_progress, **choices: Any) -> Image:
        """From its files, with its sequences as channels. `choices` are as for `open_image`."""
        return self.settings.sized(self._read_image(name, progress=progress, **choices))

    def begin(self, name: str, progress: Progress = no_progress, **choices: Any) -> Document:
        """A case with no objects yet. A pixel size that is filled in can be undone."""
        document = self._new_document(name, self._read_image(name, progress=progress, **choices))
        document.table = self.table
        document.set_attributes("Pixel size", image=self.settings.sized(document.image))
        return document

    def add_mask(self, name: str, document: Document) -> str:
        """Make objects of the case's mask, if it has one. Returns what to tell the user."""
        if (path := self.mask_path(name)) is None:
            return ""
        mask = read_mask(path, document.image, resample=self.settings.resample)
        document.inputs = document.inputs | fingerprints(files_of(path))
        if mask.has_objects:
            facts = (mask.layers, mask.names, mask.colours)
            document.commit(imported(document, *facts, True, mask.categories, self.labels_in(path)))
            document.undoable.pop()
        return mask.caution and f"{path.name}: {mask.caution}"

    def document(
        self, name: str, progress: Progress = no_progress, notes: list[str] | None = None
    ) -> Document:
        """A case's saved work, or else its mask, in the table's numbers.

        `notes` gains what was left out of the mask. Without it, that is a warning.
        """
        if not self.project_path(name).exists():
            document = self.begin(name, progress)
            if (note := self.add_mask(name, document)) and notes is not None:
                notes.append(f"{self.titles[name]}, {note}")
            elif note:
                warnings.warn(note, stacklevel=2)
            return document
        document = open_document(self.project_path(name), progress)
        self.adopt(name, document)
        return document

    def adopt(self, name: str, document: Document) -> bool:
        """Tie a stored document to its case and the present table. True if numbers changed."""
        document.image = document.image.with_source(path=self.image_path(name))
        table = self.table
        return conform(
            document, replace(table, classes={**document.table.classes, **table.classes})
        )

    def documents(
        self,
        left_out: list[str],
        progress: Progress = no_progress,
        only: Collection[str] | None = None,
        notes: list[str] | None = None,
    ) -> Iterator[tuple[str, Document]]:
        """Each case that has work or a mask and is not skipped, one at a time.

        `left_out` gains the names of those whose image has changed or gone. `notes` gains what
        their masks leave out, and names the cases whose mask is a question, which are passed over.
        """
        wanted = [name for name in self.with_work() if only is None or name in only]
        left_out += [name for name in self.orphans() if self.status(name) != SKIPPED]
        said, waiting = list[str](), []
        for done, name in enumerate(wanted):
            if self.image_path(name).exists():
                watch = share_of(progress, done, len(wanted))
                try:
                    document = self.document(name, watch, None if notes is None else said)
                except ChoiceNeeded as question:
                    if notes is None:
                        raise InputError(f"{self.titles[name]}: {question}") from None
                    waiting.append(self.titles[name])
                    continue
                if self.changed_image(name, document) is None:
                    yield name, document
                    continue
            left_out.append(name)
        if notes is not None:
            notes += [_WAITING.format(listed(waiting))] * bool(waiting) + said[:_MAX_NOTES]
            if more := said[_MAX_NOTES:]:
                notes.append(f"The masks of {len(more):,} more cases have such notes.")

    def changed_image(self, name: str, saved: Document) -> Document | None:
        """The case's image as it is now, if that is not the one which was outlined."""
        earlier, stamp = saved.image, self._stamp(name)
        if stamp == saved.source_stamp:
            return None
        choices = earlier.source.choices
        try:
            fresh = self._read_image(name, **choices)
        except InputError:
            return None  # the saved pixels are the only ones that there are
        document = self._new_document(name, fresh)
        # Separated stains and added images make other pixels of the very same files.
        is_derived = earlier.shape == fresh.shape and earlier.channel_names != fresh.channel_names
        is_same_pairing = len(stamp.split()) == len(saved.source_stamp.split())
        if is_derived and is_same_pairing and document.inputs <= saved.inputs:
            saved.source_stamp = stamp
            return None
        # Version 1 knew no sequences, so its cases gain theirs.
        gains_sequences = not saved.source_stamp and len(self.cases[name].images) > 1
        compared = open_image(self.image_path(name), **choices) if gains_sequences else fresh
        is_sized_by_hand = earlier.file_grid.sized_by_hand
        if same_pixels(compared, earlier) and (
            is_sized_by_hand or np.allclose(affine_of(fresh), affine_of(earlier), 1e-4, 1e-6)
        ):
            saved.source_stamp = stamp
            saved.inputs = saved.inputs | document.inputs
            if gains_sequences:
                sized = is_sized_by_hand and fresh.with_spacing(earlier.spacing, earlier.unit)
                saved.image = sized or fresh
            return None
        document.table = saved.table
        return document

    def set_aside(self, name: str) -> Path:
        """Move a case's project out of the way, and return where it is now."""
        kept = self.store / "earlier" / f"{name}.{time.strftime('%Y%m%d-%H%M%S')}{SUFFIX}"
        _move(self.project_path(name), kept)
        self.set_status(name, TO_DO)
        return kept

    def orphans(self) -> list[str]:
        """The names of cases that have saved work, but whose image is not in the folder."""
        return sorted(_stored(self.store, SUFFIX) - self.cases.keys())

    def renamed(self) -> dict[str, str]:
        """The present name of each orphan whose image is here under another."""
        found: dict[str, str] = {}
        orphans = self.orphans()
        if not orphans:
            return found
        free = [name for name in self.names if not self.project_path(name).exists()]
        files = {name: files_of(self.image_path(name))[:1] for name in free}
        budget = _MAX_COMPARED
        for old in orphans:
            stored = peek_document(self.project_path(old))
            candidates = [name for name in free if name not in found.values()]
            if inputs := stored.get("inputs"):
                same = (n for n in candidates if any(is_among(f, inputs) for f in files[n]))
            elif stored and budget > 0:
                image, tried = open_document(self.project_path(old)).image, candidates[:budget]
                budget -= len(tried)
                same = (n for n in tried if holds_pixels_of(self.image_path(n), image))
            else:
                continue
            if new := next(same, None):
                found[old] = new
        return found

    def move_work(self, old: str, new: str) -> None:
        _move(self.project_path(old), self.project_path(new))
        if self._status_path(old).exists():
            _move(self._status_path(old), self._status_path(new))

    def _case(self, name: str) -> Case:
        if name not in self.cases:
            raise InputError(f"There is no case {name!r:.80}, only {listed(list(self.cases))}.")
        return self.cases[name]

    def _name_of(self, file: Path) -> str:
        if not file.exists():
            raise InputError(f"There is no file {file}.")
        file = file.absolute()
        return (file.relative_to(self.path) if file.is_relative_to(self.path) else file).as_posix()

    def _with_case(self, case: Case) -> "Study":
        return self._paired(self.settings.pairing.with_case(case))

    def _paired(self, pairing: Pairing) -> "Study":
        self.change(pairing=pairing)
        return open_study(self.path, self.store)

    def _read_image(self, name: str, **choices: Any) -> Image:
        paths = [self.image_path(each) for each in self._case(name).images]
        if choices.get("time") is None:
            choices.setdefault("axes", self.settings.axes_for(paths[0]))
        return open_image(paths, **choices)

    def _new_document(self, name: str, image: Image) -> Document:
        document = new_document(image)
        document.source_stamp = self._stamp(name)
        return document

    def _stamp(self, name: str) -> str:
        return " ".join(source_stamp(self.image_path(each)) for each in self.cases[name].images)

    def _status(self, name: str, may_be_marked: bool, is_saved: bool) -> str:
        if may_be_marked:
            with suppress(InputError):
                content = read_json(self._status_path(name))
                check_format(content, "status", _STATUS_VERSION, name)
                if content.get("status") in (DONE, SKIPPED):
                    return content["status"]
        has_mask = name in self.cases and self.cases[name].mask
        return STARTED if is_saved else TO_REVIEW if has_mask else TO_DO

    def _status_path(self, name: str) -> Path:
        return self.store / "cases" / (name + _STATUS_SUFFIX)


def _stored(store: Path, suffix: str) -> set[str]:
    """The names of the cases that have such a file."""
    start = len((store / "cases").as_posix()) + 1
    return {
        path.as_posix()[start : -len(suffix)] for path in (store / "cases").rglob(f"[!.]*{suffix}")
    }


def left_out_note(names: list[str]) -> str:
    return (
        f"Left out, because the image has changed or gone since it was outlined: {listed(names)}. "
        "Open the folder or the case again, to choose what happens to that work."
    )


def listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if names[5:] else "")


def _move(old: Path, new: Path) -> None:
    make_folder(new.parent)
    try:
        old.rename(new)
    except OSError as error:
        raise InputError(f"Cannot move {old.name}: {error.strerror}.") from None
