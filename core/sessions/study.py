"""A study: a folder of cases, with one label table, and a project and a status for each case."""

import os
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from core.document.document import Change, Document
from core.document.label_table import Label, LabelTable
from core.document.relabelling import conform, imported
from core.errors import InputError, Progress, listed, no_progress
from core.formats.images.masks import Mask
from core.formats.images.opening import open_image
from core.formats.images.regions import holds_regions
from core.formats.inputs import files_of, fingerprint, fingerprints, new_document, source_stamp
from core.formats.labels import read_mask
from core.formats.native.project import open_document
from core.imaging.image import Image
from core.sessions import study_masks
from core.sessions.pairing import Case, plain_names
from core.sessions.study_masks import CLASSES, COUNTED, ONE_LABEL, SAMPLES
from core.sessions.study_pairing import WHOLE_FOLDER, Paired, Pairing
from core.sessions.study_settings import FILE, SeenMasks, StudySettings
from core.sessions.study_store import (
    DONE,
    SKIPPED,
    STARTED,
    TO_DO,
    TO_REVIEW,
    StudyStore,
    study_around,
    usual_store,
)


def open_study(folder: str | PathLike[str], store: str | PathLike[str] | None = None) -> "Study":
    """A folder's cases, paired with their masks. The work is kept in `store`, or else there.

    A slide's folder of regions is no study of its own, or a region could have two sets of work.
    """
    path = Path(folder).absolute()
    path = study_around(path) if holds_regions(path) else path
    kept = StudyStore(path, usual_store(path) if store is None else Path(store).absolute())
    settings = StudySettings.read(kept.store)
    paired = settings.pairing.apply(path, kept.saved())
    kept.check_owner()
    masks = [case.mask for case in paired.cases.values() if case.mask]
    table, problem = study_masks.table_beside(path, masks)
    table = table if table.labels else paired.dicom_table
    samples = tuple(path / mask for mask in masks[:: max(len(masks) // SAMPLES, 1)][:SAMPLES])
    kinds = Counter(case.sequences * (len(case.images) > 1) for case in paired.cases.values())
    usual = max(kinds, key=lambda each: (kinds[each], len(each)), default=())
    study = Study(path, kept.store, paired, path.stat(), table, problem, samples, usual)
    if settings.table is not None and (seen := study.seen_masks()) != settings.seen:
        with suppress(InputError):  # a folder that cannot be written can still be read
            study.change(seen=seen)
    return study


@dataclass(frozen=True)
class Study(StudyStore):
    """Any thread may use it. The table, statuses and work are read from disk when asked for."""

    paired: Paired
    identity: os.stat_result | None = None  # of its folder, whatever that is named
    found_table: LabelTable = field(default_factory=LabelTable)  # it came with the masks
    table_problem: str = ""
    samples: tuple[Path, ...] = ()  # a few masks, which stand for all
    sequences: tuple[str, ...] = ()  # those of most cases, if they have several

    @property
    def cases(self) -> Mapping[str, Case]:
        """By the path of the first image within the folder."""
        return self.paired.cases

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
        return self._table_beside(settings.seen[0].table if settings.seen else self.found_table)

    def labels_in(self, file: Path) -> Mapping[int, Label] | None:
        """What the numbers in a case's mask mean. None for any other file."""
        masks = (case.mask for case in self.cases.values() if case.mask)
        same_name = (mask for mask in masks if Path(mask).name == file.name)
        mask = next((m for m in same_name if (self.path / m).resolve() == file.resolve()), None)
        return None if mask is None else self._labels_in(mask)

    @property
    def numbers(self) -> str:
        """What the numbers in the masks stand for: "one" label, "classes" or "counted" objects."""
        return self.settings.numbers or self._likely_numbers

    @cached_property
    def _likely_numbers(self) -> str:
        return CLASSES if len(self.table.labels) > 1 else study_masks.likely_numbers(self.samples)

    @cached_property
    def _first_number(self) -> int:
        return study_masks.first_number(self.samples)

    def _labels_in(self, mask: str) -> Mapping[int, Label]:
        tables = (each.table for each in self.settings.seen if each.holds(self.path, mask))
        return self._table_beside(next(tables, self.found_table)).in_masks

    def seen_masks(self) -> tuple[SeenMasks, ...]:
        """The record of what each mask's numbers mean, with any mask that is new or has changed.

        A table that is saved into the folder later then says nothing about these files.
        """
        seen = self.settings.seen
        masks = {case.mask for case in self.cases.values() if case.mask and not self.table_problem}
        new = {}
        for mask in sorted(masks):
            if not any(each.holds(self.path, mask) for each in seen):
                with suppress(OSError):
                    new[mask] = fingerprint(self.path / mask)
        return (*seen, SeenMasks(self.found_table, new)) if new else seen

    def _table_beside(self, found: LabelTable) -> LabelTable:
        """The study's table, for masks that came with the table `found`."""
        stored = self.settings.table
        if stored is None:
            return found.remembering(found.labels)
        known = {n: label.name for n, label in stored.in_masks.items()}
        if found.names.items() <= known.items():
            return stored
        return replace(stored, in_masks=stored.superseded_by(found).labels)

    @property
    def notes(self) -> list[str]:
        """What whoever opens or exports the study should know about its files."""
        odd = [self.titles[name] for name in self.cases if self.has_odd_sequences(name)]
        unlike = f"Most cases have {', '.join(self.sequences)}, but these do not: {listed(odd)}."
        return list(filter(None, [self.table_problem, self.paired.note, unlike * bool(odd)]))

    def has_odd_sequences(self, name: str) -> bool:
        """Then its channels are not the others', and nothing that they have taught holds for it."""
        return bool(self.sequences) and self._case(name).sequences != self.sequences

    def only(self, case: Case) -> "Study":
        """As much of the study as one case needs, to send to another process."""
        return replace(self, paired=Paired({case.name: case}))

    def change(self, **settings: Any) -> None:
        """Store some of `StudySettings`, such as the `table`."""
        earlier = self.settings
        if earlier.table is None and "table" in settings:
            settings["seen"] = self.seen_masks()
        replace(earlier, **settings).write(self.make_room(self.store / FILE))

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

    def image_path(self, name: str) -> Path:
        return self.path if name == WHOLE_FOLDER else self.path / name

    def case_at(self, path: Path) -> Case | None:
        """The one whose first image is there."""
        return self.cases.get(WHOLE_FOLDER if path == self.path else self._within(path))

    def files(self) -> list[Path]:
        """All the images and masks."""
        names = (name for case in self.cases.values() for name in (*case.images, case.mask))
        return [self.image_path(name) for name in names if name]

    def mask_path(self, name: str) -> Path | None:
        mask = self._case(name).mask
        return None if mask is None else self.path / mask

    def status(self, name: str) -> str:
        return self.mark(name) or self._unmarked(name, self.is_saved(name))

    def statuses(self) -> dict[str, str]:
        marks, saved = self.marks(), self.saved()
        return {name: marks.get(name) or self._unmarked(name, name in saved) for name in self.cases}

    def finished(self) -> list[str]:
        """The cases to learn from: those marked as done, and those with a mask and no edits."""
        return [name for name, status in self.statuses().items() if status in (DONE, TO_REVIEW)]

    def with_work(self) -> list[str]:
        return [name for name, status in self.statuses().items() if status not in (TO_DO, SKIPPED)]

    def image(self, name: str, progress: Progress = no_progress, **choices: Any) -> Image:
        """From its files, with its sequences as channels. `choices` are as for `open_image`."""
        return self.settings.sized(self.read_image(name, progress=progress, **choices))

    def begin(self, name: str, progress: Progress = no_progress, **choices: Any) -> Document:
        """A case with no objects yet. A pixel size that is filled in can be undone."""
        document = self.new_document(name, self.read_image(name, progress=progress, **choices))
        document.table = self.table
        document.set_attributes("Pixel size", image=self.settings.sized(document.image))
        return document

    def add_mask(self, name: str, document: Document) -> str:
        """Make objects of the case's mask, if it has one. Returns what to tell the user."""
        if (file := self._case(name).mask) is None:
            return ""
        path, document.mask_stamp = self.path / file, self.mask_stamp(name)
        mask = read_mask(path, document.image, resample=self.settings.resample)
        document.inputs = document.inputs | fingerprints(files_of(path))
        if mask.has_objects:
            document.commit(self.imported(mask, document, self._labels_in(file)))
            document.undoable.pop()
        return mask.caution and f"{path.name}: {mask.caution}"

    def imported(
        self,
        mask: Mask,
        document: Document,
        labels: Mapping[int, Label] | None,
        replacing: bool = True,
    ) -> Change:
        """Its objects, as the study reads numbers. `labels` are as `labels_in` gives them."""
        numbers, known = (
            self.numbers,
            replace(document.table, in_masks=labels or {}).for_masks.labels,
        )
        # Any other mask follows the table, which may have gained labels since.
        if numbers == ONE_LABEL and (labels is not None or len(known) < 2):
            first = self._first_number
            number = first if first in known else min(known, default=first)
            mask = study_masks.as_one_label(mask, number)
        facts = (mask.layers, mask.names, mask.colours, replacing, mask.categories, labels)
        return imported(document, *facts, counted=numbers == COUNTED)

    def document(self, name: str, progress: Progress = no_progress) -> Document:
        """A case's saved work, or else its mask, in the table's numbers."""
        if self.is_saved(name):
            self.adopt(name, document := open_document(self.project_path(name), progress))
        elif note := self.add_mask(name, document := self.begin(name, progress)):
            warnings.warn(note, stacklevel=2)
        return document

    def adopt(self, name: str, document: Document) -> bool:
        """Tie a stored document to its case, table and pixel size. True if numbers changed."""
        image = self.settings.sized(document.image)
        document.image = image.with_source(path=self.image_path(name))
        table, assigned = self.table, {}
        table = replace(table, classes={**document.table.classes, **table.classes})
        lone, *more = [n for n, info in document.objects.items() if info.identity == "number"] or [
            0
        ]
        known = table.for_masks.labels
        if lone and not more and known and lone not in known and self.numbers == ONE_LABEL:
            number = table.successor(known[min(known)])  # it was saved before there was a label
            assigned = {lone: number} if number not in document.objects else {}
        return conform(document, table, assigned)

    def orphans(self) -> list[str]:
        """The names of cases that have saved work, but whose image is not in the folder."""
        return sorted(self.saved() - self.cases.keys())

    def read_image(self, name: str, **choices: Any) -> Image:
        paths = [self.image_path(each) for each in self._case(name).images]
        if choices.get("time") is None:
            choices.setdefault("axes", self.settings.axes_for(paths[0]))
        return open_image(paths, **choices)

    def new_document(self, name: str, image: Image) -> Document:
        document = new_document(image)
        document.source_stamp = self.stamp(name)
        return document

    def stamp(self, name: str) -> str:
        return " ".join(source_stamp(self.image_path(each)) for each in self.cases[name].images)

    def mask_stamp(self, name: str) -> str:
        """Changes with the content of the case's mask. Empty if it has none."""
        path = self.mask_path(name)
        return " ".join(sorted(fingerprints(files_of(path)))) if path else ""

    def _case(self, name: str) -> Case:
        if name not in self.cases:
            raise InputError(f"There is no case {name!r:.80}, only {listed(list(self.cases))}.")
        return self.cases[name]

    def _name_of(self, file: Path) -> str:
        if not file.exists():
            raise InputError(f"There is no file {file}.")
        return self._within(file.absolute())

    def _within(self, file: Path) -> str:
        return (file.relative_to(self.path) if file.is_relative_to(self.path) else file).as_posix()

    def _with_case(self, case: Case) -> "Study":
        return self._paired(self.settings.pairing.with_case(case))

    def _paired(self, pairing: Pairing) -> "Study":
        self.change(pairing=pairing)
        return open_study(self.path, self.store)

    def _unmarked(self, name: str, is_saved: bool) -> str:
        has_mask = name in self.cases and self.cases[name].mask
        return STARTED if is_saved else TO_REVIEW if has_mask else TO_DO
