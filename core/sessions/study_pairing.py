"""The cases of a folder: its files, paired by their names, by their headers and by hand."""

import glob
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from core.document.label_table import LabelTable
from core.errors import InputError, listed
from core.formats.images.opening import dataset_channels, find_structures
from core.formats.images.regions import folder_for
from core.formats.images.signatures import REGION_SUFFIX
from core.formats.labels import MASK_SUFFIXES
from core.sessions.cases import find_cases, without_outputs
from core.sessions.name_rules import (
    MARKED_NAME,
    SAME_NAME,
    Claims,
    Example,
    Rule,
    claims,
    settled,
    stem_of,
)
from core.sessions.pairing import Case, pair_files, shortened

WHOLE_FOLDER = "(this folder)"
_MAX_TOLD = 3
_PATH = "(?P<path>.+)"


@dataclass(frozen=True)
class Paired:
    cases: Mapping[str, Case]  # by the path of the first image within the folder
    # The masks that are no case's, each with the cases that it could be for.
    spare: Mapping[str, Collection[str]] = field(default_factory=dict)
    dicom_table: LabelTable = field(default_factory=LabelTable)  # the names in DICOM masks

    @property
    def note(self) -> str:
        """Why each spare mask is no case's."""
        masks = defaultdict(list)
        for mask, names in self.spare.items():
            masks[" or ".join(sorted(names))].append(mask)
        said = [
            f"{' or '.join(some)} could be the mask of {names}."
            if names
            else f"These masks fit no single case, or it has another: {listed(some)}. See Pairing."
            for names, some in masks.items()
        ]
        more = len(said) - _MAX_TOLD
        return " ".join(said[:_MAX_TOLD]) + f" There are {more:,} more like these." * (more > 0)


@dataclass(frozen=True)
class Pairing:
    """What the user has said about it."""

    by_names: bool = True
    chosen: Mapping[str, Case] = field(default_factory=dict)  # the cases that were paired by hand
    example: Example | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "pairing": self.by_names,
            "chosen": list(map(vars, self.chosen.values())),
            "example": self.example and {"image": self.example.image, "mask": self.example.mask},
        }

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Pairing":
        cases = [
            Case(tuple(map(str, each["images"][:])), each.get("mask") and str(each["mask"]))
            for each in stored.get("chosen", ())
        ]
        shown = stored.get("example")
        example = None if shown is None else Example(shown["image"], shown["mask"])
        return Pairing(bool(stored.get("pairing", True)), {c.name: c for c in cases}, example)

    def with_case(self, case: Case) -> "Pairing":
        if case.mask in case.images:
            raise InputError("An image cannot be its own mask.")
        if case.sequences:  # in the order that they have in other cases
            others = sorted(zip(case.sequences[1:], case.images[1:], strict=True))
            case = replace(case, images=(case.name, *(image for _, image in others)))
        return replace(self, chosen={**self.chosen, case.name: case})

    def with_rule(self, case: Case, mask: str) -> "Pairing":
        """Every case's mask is named after it as this one's is. It replaces an earlier rule."""
        by_hand = self.with_case(replace(case, mask=mask))
        example = Example(case.stem, mask)
        if not example.is_clear:
            raise InputError(
                f"No clear rule for pairing follows from {case.name} and {mask}. Try another case."
            )
        return replace(
            by_hand if case.name in self.chosen else self, by_names=True, example=example
        )

    def apply(self, folder: Path, apart: Collection[str]) -> Paired:
        """The files in `apart` have saved work, and so stay cases of their own."""

        def path_of(name: str) -> Path:
            return folder if name == WHOLE_FOLDER else folder / name

        found = (file.relative_to(folder).as_posix() for file in find_cases(folder, True))
        files = [WHOLE_FOLDER if name == "." else name for name in found]
        # A slide's regions take its place.
        regions = (Path(name) for name in files if name.endswith(REGION_SUFFIX))
        parted = {region.parent for region in regions}
        files = [name for name in files if name in apart or folder_for(Path(name)) not in parted]
        paired, spare = self._by_names(folder, files, apart)
        structures = without_outputs(find_structures(folder), folder)
        drawn = [file.relative_to(folder).as_posix() for file in structures]
        dicom = None
        if drawn or any(path_of(name).is_dir() for name in files):
            from core.sessions.dicom_pairing import DicomPairing

            dicom = DicomPairing(folder, drawn)
            if self.by_names:
                paired = dicom.paired(paired, path_of, apart)
        cases = self._with_choices(
            paired, [f for f in files if f in apart or f not in spare], apart
        )
        masks = {case.mask for case in cases.values()}
        lacking = {name for name in cases if not cases[name].mask and name not in self.chosen}
        told = {mask: names for mask, names in spare.items() if names & lacking}
        told |= {name: set() for name in drawn if name not in told and name not in cases}
        told = {mask: names for mask, names in told.items() if mask not in masks}
        return Paired(cases, told, dicom.table(masks) if dicom else LabelTable())

    def _by_names(
        self, folder: Path, files: list[str], apart: Collection[str]
    ) -> tuple[list[Case], Claims]:
        if not self.by_names:
            return [Case((name,)) for name in files], {}
        # The user's masks may be outlines, or lie outside the folder.
        shown = glob.glob(self.example.wildcard, root_dir=folder) if self.example else []  # noqa: PTH207 (Path.glob takes no absolute pattern)
        more = sorted({Path(name).as_posix() for name in shown}.difference(files))
        count = cache(lambda parent: len(dataset_channels(folder / parent / "image")))
        return pair_files(
            [*files, *more],
            apart,
            self.example.rule if self.example else None,
            lambda name: count(name.rpartition("/")[0]),
        )

    def _with_choices(
        self, paired: Sequence[Case], files: Sequence[str], apart: Collection[str]
    ) -> dict[str, Case]:
        """The cases by name. A file is one if it is `apart`, or is part of no other."""
        chosen = {name: self.chosen[name] for name in files if name in self.chosen}
        claimed = {file for case in chosen.values() for file in (*case.images[1:], case.mask)}
        cases = {
            case.name: replace(case, mask=None) if case.mask in claimed else case
            for case in paired
            if case.name not in claimed
        } | chosen
        used = {file for case in cases.values() for file in (*case.images[1:], case.mask)}
        own = (name for name in files if name not in used or name in apart)
        return {name: cases.get(name) or Case((name,)) for name in own}


def masks_for(
    cases: Mapping[str, Case], root: Path, titles: Mapping[str, str], folder: Path
) -> dict[str, Path]:
    """The cases' masks in any folder: by the usual rules, or all with one end such as _reader2."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    images = {(root / image).resolve() for case in cases.values() for image in case.images}
    found = (f for f in folder.rglob("[!.]*") if f.name.lower().endswith(MASK_SUFFIXES))
    files = {f.relative_to(folder).as_posix() for f in found if f.resolve() not in images}
    files -= {f"{stem_of(file)}.json" for file in files if not file.endswith(".json")}  # sidecars
    spellings = {}
    for name, case in cases.items():
        paths = (name, stem_of(name), case.stem)
        spellings[name] = {titles[name], *paths, *map(shortened, paths)}
    claimed: Claims = {}
    for rules in ((Rule(_PATH, _PATH),), SAME_NAME, MARKED_NAME):
        claimed |= claims(rules, spellings, files - claimed.keys())
    if not claimed:
        ends = _ends(set().union(*spellings.values()), files)
        if ends[1:]:
            raise InputError(
                f"The masks in {folder} end in several ways, such as {ends[0]} and {ends[1]}. "
                "Put each set in a folder of its own."
            )
        claimed = claims([Rule(_PATH, _PATH + re.escape(end)) for end in ends], spellings, files)
    return {name: folder / file for name, file in settled(claimed).items()}


def _ends(names: Collection[str], files: Collection[str]) -> list[str]:
    """What follows the longest of the names in each file's. A number there is another case's."""
    ends = set()
    for stem in map(stem_of, files):
        cuts = [joint.start() for joint in re.finditer(r"[-_. /](?=[^\W\d_])", stem)]
        ends.update([stem[cut:] for cut in cuts if stem[:cut] in names][-1:])
    return sorted(ends)
