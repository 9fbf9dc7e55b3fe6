"""Named masks that may overlap, as DICOM, Slicer and ImageJ keep them, as one label image."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from core.errors import InputError
from core.formats.images.reading import ChoiceNeeded
from core.imaging.boxes import Patch
from core.imaging.labels import MAX_OBJECTS

_MAX_LISTED = 8

Selection = str | int | Iterable[str | int] | None


@dataclass(frozen=True, eq=False)
class Structure:
    number: int  # 0 if the file gives none
    name: str
    colour: str  # as #rrggbb, or empty
    mask: Patch  # of booleans, within the image's grid
    category: str = ""

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.mask.values))

    def __str__(self) -> str:
        return self.name or str(self.number)


class OverlapChoiceNeeded(ChoiceNeeded):
    """Structures share voxels, and a voxel has one label. The user says which to take."""

    def __init__(self, message: str, structures: Sequence[Structure]) -> None:
        super().__init__(message, "structures", [str(one) for one in structures])
        self.structures = tuple(structures)


def numbered(structures: Sequence[Structure]) -> list[Structure]:
    """Each keeps its number if that can be a label and is its own. The rest get the lowest free."""
    if len(structures) > MAX_OBJECTS:
        raise InputError(f"it has more than the limit of {MAX_OBJECTS:,} objects.")
    owners = {one.number: one for one in reversed(structures) if 0 < one.number <= MAX_OBJECTS}
    free = (number for number in range(1, MAX_OBJECTS + 1) if number not in owners)
    return [s if owners.get(s.number) is s else replace(s, number=next(free)) for s in structures]


def select(structures: Sequence[Structure], chosen: Selection) -> list[Structure]:
    """Those chosen by name or number, in that order. "all" lists them from large to small."""
    if chosen is None or (isinstance(chosen, str) and chosen == "all"):
        return sorted(structures, key=lambda one: -one.size)
    selected: list[Structure] = []
    for key in chosen if isinstance(chosen, Iterable) and not isinstance(chosen, str) else [chosen]:
        wanted = str(key).strip().casefold()
        named = [
            one for one in structures if isinstance(key, str) and one.name.casefold() == wanted
        ]
        found = named or [one for one in structures if str(one.number) == wanted]
        if not found:
            raise InputError(f"There is no structure {key!r:.60}, only {_listed(structures)}.")
        selected += [one for one in found if one not in selected]
    return selected


def paint(
    structures: Sequence[Structure], shape: Sequence[int]
) -> tuple[np.ndarray, dict[tuple[int, int], int]]:
    """Labels with later structures on top, and the voxels that (lower, upper) pairs share."""
    labels, disputed = np.zeros(shape, np.uint16), {}
    for one in structures:
        box = labels[one.mask.region]
        under = box[one.mask.values]
        if under.any():
            counts = np.bincount(under[under > 0])
            disputed |= {(int(n), one.number): int(counts[n]) for n in np.flatnonzero(counts)}
        box[one.mask.values] = one.number
    return labels, disputed


def flatten(
    structures: Sequence[Structure], shape: Sequence[int], chosen: Selection = None
) -> np.ndarray:
    """One label image. Overlaps raise `OverlapChoiceNeeded`, unless `chosen` settles them."""
    structures = numbered(structures)
    labels, disputed = paint(select(structures, chosen), shape)
    by_number = {one.number: one for one in structures}
    if disputed and chosen is None:
        pairs = [f"{by_number[upper]} with {by_number[lower]}" for lower, upper in disputed]
        raise OverlapChoiceNeeded(
            f"Some structures overlap: {_listed(pairs)}. Choose the structures to take (later "
            'ones lie on top), or "all" (smaller ones lie on top).',
            structures,
        )
    lower = (by_number[number] for number in sorted({pair[0] for pair in disputed}))
    if hidden := [one for one in lower if not (labels[one.mask.region] == one.number).any()]:
        raise OverlapChoiceNeeded(
            f"Nothing would be left of {_listed(hidden)} under the other structures. "
            "Choose fewer, or another order.",
            structures,
        )
    return labels


def _listed(items: Sequence[object]) -> str:
    more = f" and {len(items) - _MAX_LISTED} more" if len(items) > _MAX_LISTED else ""
    return ", ".join(str(item)[:80] for item in items[:_MAX_LISTED]) + more
