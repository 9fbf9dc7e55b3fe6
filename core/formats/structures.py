"""Named masks that may overlap, as DICOM, Slicer and ImageJ keep them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from core.document.objects import default_name
from core.errors import InputError
from core.formats.images.reading import ChoiceNeeded
from core.imaging.boxes import Patch, Plane, union, whole
from core.imaging.labels import MAX_OBJECTS, as_labels
from core.imaging.layers import Layers, layered, masks_in

_MAX_LISTED = 8
# The defined terms of DICOM's RT ROI Interpreted Type. An object's class is its type.
STRUCTURE_TYPES = (
    *("EXTERNAL", "ORGAN", "GTV", "CTV", "PTV", "AVOIDANCE", "TREATED_VOLUME", "IRRAD_VOLUME"),
    *("BOLUS", "CAVITY", "CONTRAST_AGENT", "CONTROL", "DOSE_REGION", "FIXATION", "SUPPORT"),
    *("MARKER", "REGISTRATION", "ISOCENTER", "BRACHY_CHANNEL", "BRACHY_ACCESSORY"),
    *("BRACHY_SRC_APP", "BRACHY_CHNL_SHLD"),
)

Selection = str | int | Iterable[str | int] | None


@dataclass(frozen=True, eq=False)
class Structure:
    number: int  # 0 if the file gives none
    name: str
    colour: str  # as #rrggbb, or empty
    mask: Patch  # of booleans, within the image's grid
    category: str = ""
    if_empty: str = "empty"  # why it has no pixel on this image, should it have none
    layer: int = 0  # the lowest that it may lie on
    is_nucleus: bool = False

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.mask.values))

    def __str__(self) -> str:
        return self.name or str(self.number or "unnamed")


def stack_sections(sections: Iterable[tuple[range, Patch]], shape: Sequence[int]) -> Patch:
    """The mask of 2D masks that each fill some slices. A 2D image is slice 0."""
    slabs = [
        Patch(mask.lifted(Plane(0, span.start)).origin, np.stack([mask.values] * len(span)))
        for span, mask in sections
        if span and mask.values.size
    ]
    mask = union(slabs or [Patch((0, 0, 0), np.zeros((0, 0, 0), bool))])
    return mask if len(shape) == 3 else mask.section(Plane(0, 0))


def omissions(structures: Sequence[Structure]) -> str:
    """A sentence on those that have no pixel, if there are any."""
    missing = [f"{one} ({one.if_empty})" for one in structures if not one.size]
    return f"Left out: {_listed(missing)}." if missing else ""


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
    labels = np.zeros(shape, np.uint16)
    disputed: dict[tuple[int, int], int] = {}
    for one in structures:
        box = labels[one.mask.region]
        under = box[one.mask.values]
        if under.any():
            counts = np.bincount(under[under > 0])
            disputed |= {(int(n), one.number): int(counts[n]) for n in np.flatnonzero(counts)}
        box[one.mask.values] = one.number
    return labels, disputed


def layers_of(structures: Sequence[Structure], shape: Sequence[int]) -> list[np.ndarray]:
    """Each whole, under its number. Of two that overlap, the larger lies on the lower layer."""
    ordered = sorted(structures, key=lambda one: (one.layer, -one.size))
    return layered(((one.number, one.mask, one.layer) for one in ordered if one.size), shape)


def from_named_masks(masks: Mapping[Any, Any], shape: Sequence[int] | None) -> list[Structure]:
    """Those of a script's {name: mask}, numbered from 1."""
    structures = []
    for number, (name, given) in enumerate(masks.items(), 1):
        try:
            values = as_labels(given, shape)
        except InputError as refusal:
            raise InputError(f"The structure {name!r:.60}: {refusal}") from None
        shape, used = values.shape, Patch((0,) * values.ndim, values).trimmed()
        structures.append(Structure(number, str(name), "", Patch(used.origin, used.values != 0)))
    if not structures:
        raise InputError("There is no structure.")
    return structures


def named_masks(layers: Layers, names: Mapping[int, str]) -> dict[str, np.ndarray]:
    """A script's {name: mask}. A name that repeats gains its number."""
    masks: dict[str, np.ndarray] = {}
    for label, mask in masks_in(layers).items():
        name = names.get(label) or default_name(label)
        while name in masks:
            name += f" {label}"
        masks[name] = mask.over(whole(layers[0].shape))
    return masks


def flatten(
    structures: Sequence[Structure], shape: Sequence[int], chosen: Selection = None
) -> np.ndarray:
    """One label image. Overlaps raise `ChoiceNeeded`, unless `chosen` settles them."""
    structures = numbered(structures)
    labels, disputed = paint(select(structures, chosen), shape)
    by_number = {one.number: one for one in structures}
    names = [str(one) for one in structures]
    if disputed and chosen is None:
        pairs = [f"{by_number[upper]} with {by_number[lower]}" for lower, upper in disputed]
        raise ChoiceNeeded(
            f"Some structures overlap: {_listed(pairs)}. Choose the structures to take (later "
            'ones lie on top), or "all" (smaller ones lie on top). '
            "A .seg.nrrd and core.open_structures keep them whole.",
            "structures",
            names,
        )
    lower = (by_number[number] for number in sorted({pair[0] for pair in disputed}))
    if hidden := [one for one in lower if not (labels[one.mask.region] == one.number).any()]:
        raise ChoiceNeeded(
            f"Nothing would be left of {_listed(hidden)} under the other structures. "
            "Choose fewer, or another order.",
            "structures",
            names,
        )
    return labels


def _listed(items: Sequence[object]) -> str:
    more = f" and {len(items) - _MAX_LISTED} more" if len(items) > _MAX_LISTED else ""
    return ", ".join(str(item)[:80] for item in items[:_MAX_LISTED]) + more
