"""Pairing by what DICOM headers refer to, since the names of such files say nothing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from os.path import commonpath
from pathlib import Path

from core.document.label_table import LabelTable
from core.document.relabelling import extended_table
from core.errors import InputError
from core.formats.dicom.references import References, of_image, of_structures
from core.sessions.pairing import Case


class DicomPairing:
    """`structures` are the SEG and RTSTRUCT files, by their paths within the folder."""

    def __init__(self, folder: Path, structures: Sequence[str]) -> None:
        self._folder = folder
        self._drawn = {name: _read(of_structures, folder / name) for name in structures}

    def paired(
        self, cases: Sequence[Case], image_path: Callable[[str], Path], apart: Collection[str]
    ) -> list[Case]:
        """Each with a mask drawn on it, and a CT with its PET, unless that is among `apart`."""
        images = {case.name: _read(of_image, image_path(case.name)) for case in cases}
        by_series, by_frame = defaultdict(list), defaultdict(list)
        for name, image in images.items():
            for uid in image.series:
                by_series[uid].append(name)
            for uid in image.frames:
                # Some anonymisers give every patient the same frame of reference.
                by_frame[uid, image.patient].append(name)
        found = {case.name: case for case in cases}
        hosts = {}
        for names in by_frame.values():
            cts, pets = ([n for n in names if images[n].modality == m] for m in ("CT", "PT"))
            if len(cts) == len(pets) == 1 and pets[0] not in apart:
                ct, pet = found[cts[0]], found[pets[0]]
                if len(ct.images) == len(pet.images) == 1 and not pet.mask:
                    found[ct.name] = replace(ct, images=(ct.name, pet.name))
                    hosts[found.pop(pet.name).name] = ct.name
        taken, offers = {case.mask for case in cases}, []
        for file, drawn in self._drawn.items():
            named = {name for uid in drawn.series for name in by_series[uid]}
            framed = (name for uid in drawn.frames for name in by_frame[uid, drawn.patient])
            placed = {hosts.get(name, name) for name in framed}
            if file not in taken and (owner := _nearest(file, named or placed)):
                # One on the case's own grid comes first, and a SEG is exact where contours are not.
                offers.append((owner in hosts or not named, drawn.modality != "SEG", file, owner))
        for *_, file, owner in sorted(offers):
            case = found[hosts.get(owner, owner)]
            if case.mask is None:
                found[case.name] = replace(case, mask=file)
                found.pop(file, None)
        return list(found.values())

    def table(self, masks: Collection[str | None]) -> LabelTable:
        """Each file numbers its structures in its own way, so labels are known by name alone."""
        table = LabelTable()
        for name, drawn in self._drawn.items():
            if name in masks:
                names = {number: text for number, text, _ in drawn.labels if number > 0}
                colours = {number: colour for number, _, colour in drawn.labels}
                table = extended_table(table, names, colours)
        return LabelTable({n: replace(one, key=one.name) for n, one in table.labels.items()})


def _read(reader: Callable[[Path], References], path: Path) -> References:
    try:
        return reader(path)
    except (InputError, OSError):
        return References()  # it stays unpaired, and says what is wrong when it is opened


def _nearest(file: str, names: Collection[str]) -> str | None:
    """The one case that shares most of its path, as copies of a series share their identifiers."""
    shared = {name: len(commonpath([file, name])) for name in names}
    most = max(shared.values(), default=0)
    best = [name for name in names if shared[name] == most]
    return best[0] if len(best) == 1 else None
