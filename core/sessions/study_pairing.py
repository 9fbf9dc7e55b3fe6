"""The cases of a folder: its files, paired by their names, by their headers and by hand."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from core.document.label_table import LabelTable
from core.errors import InputError
from core.formats.images.opening import find_structures
from core.formats.labels import MASK_SUFFIXES
from core.sessions.cases import find_cases, without_outputs
from core.sessions.pairing import Case, pair_files, stem_of

WHOLE_FOLDER = "(this folder)"


@dataclass(frozen=True)
class Paired:
    cases: Mapping[str, Case]  # by the path of the first image within the folder
    spare_masks: tuple[str, ...] = ()  # the SEG and RTSTRUCT files that are no case's mask
    dicom_table: LabelTable = field(default_factory=LabelTable)  # the names in those that are


@dataclass(frozen=True)
class Pairing:
    """What the user has said about it."""

    by_names: bool = True
    chosen: Mapping[str, Case] = field(default_factory=dict)  # the cases that were paired by hand

    def to_json(self) -> dict[str, Any]:
        return {"pairing": self.by_names, "chosen": list(map(vars, self.chosen.values()))}

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Pairing":
        cases = [
            Case(tuple(map(str, each["images"][:])), each.get("mask") and str(each["mask"]))
            for each in stored.get("chosen", ())
        ]
        return Pairing(bool(stored.get("pairing", True)), {case.name: case for case in cases})

    def with_case(self, case: Case) -> "Pairing":
        if case.mask in case.images:
            raise InputError("An image cannot be its own mask.")
        return replace(self, chosen={**self.chosen, case.name: case})

    def with_rule(self, case: Case, mask: str) -> "Pairing":
        """Every case's mask is named after it as this one's is."""
        return self.with_case(replace(case, mask=mask))

    def apply(self, folder: Path, apart: Collection[str]) -> Paired:
        """The files in `apart` have saved work, and so stay cases of their own."""

        def path_of(name: str) -> Path:
            return folder if name == WHOLE_FOLDER else folder / name

        found = (file.relative_to(folder).as_posix() for file in find_cases(folder, True))
        files = [WHOLE_FOLDER if name == "." else name for name in found]
        paired = pair_files(files, apart) if self.by_names else [Case((name,)) for name in files]
        structures = without_outputs(find_structures(folder), folder)
        drawn = [file.relative_to(folder).as_posix() for file in structures]
        if not (drawn or any(path_of(name).is_dir() for name in files)):
            return Paired(self._with_choices(paired, files, apart))
        from core.sessions.dicom_pairing import DicomPairing

        dicom = DicomPairing(folder, drawn)
        if self.by_names:
            paired = dicom.paired(paired, path_of, apart)
        cases = self._with_choices(paired, files, apart)
        masks = {case.mask for case in cases.values()}
        spare = tuple(name for name in drawn if name not in masks and name not in cases)
        return Paired(cases, spare, dicom.table(masks))

    def _with_choices(
        self, paired: Sequence[Case], files: Sequence[str], apart: Collection[str]
    ) -> dict[str, Case]:
        """The cases by name. A file is one if it is `apart`, or is part of no other."""
        chosen = {name: self.chosen[name] for name in files if name in self.chosen}
        claimed = {file for case in chosen.values() for file in (*case.images[1:], case.mask)}
        cases = {case.name: case for case in paired if case.name not in claimed} | chosen
        used = {file for case in cases.values() for file in (*case.images[1:], case.mask)}
        own = (name for name in files if name not in used or name in apart)
        return {name: cases.get(name) or Case((name,)) for name in own}


def masks_for(
    cases: Mapping[str, Case], root: Path, titles: Mapping[str, str], folder: Path
) -> dict[str, Path]:
    """The cases' masks in any folder: by the usual pairing, or as `case07_reader2` begins."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    files = [f for f in sorted(folder.rglob("[!.]*")) if f.name.lower().endswith(MASK_SUFFIXES)]
    images = {(root / image).resolve() for c in cases.values() for image in c.images}
    masks = {
        f"masks/{f.relative_to(folder).as_posix()}": f for f in files if f.resolve() not in images
    }
    named = {f"images/{title}.png": name for name, title in titles.items()}
    paired = (case for case in pair_files([*named, *masks], named) if case.name in named)
    found = {named[case.name]: masks.pop(case.mask) for case in paired if case.mask in masks}
    by_words = {_words(title): name for name, title in titles.items()}
    candidates = defaultdict(list)
    for key, file in masks.items():
        whole = (_words(stem_of(text)) for text in (key.removeprefix("masks/"), file.name))
        starts = (words[:count] for words in whole for count in range(len(words), 0, -1))
        if name := next((by_words[start] for start in starts if start in by_words), None):
            candidates[name].append(file)
    return {name: some[0] for name, some in candidates.items() if len(some) == 1} | found


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_]+|\d+", text.lower()))
