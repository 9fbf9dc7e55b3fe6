"""What a study's masks mean: the table that came with them, and what their numbers stand for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from core.document.label_table import LabelTable
from core.errors import InputError
from core.formats.images.masks import Mask
from core.formats.label_tables import open_label_table
from core.formats.labels import read_mask
from core.imaging.boxes import Patch
from core.imaging.layers import masks_in

ONE_LABEL, CLASSES, COUNTED = NUMBERS = ("one", "classes", "counted")
NUMBERS_TEXT = {ONE_LABEL: "one label", CLASSES: "classes", COUNTED: "counted objects"}
SAMPLES = 6
_FEW, _MANY = 3, 30  # so few objects are taken for classes; in a lone mask, so many for counted


def table_beside(folder: Path, masks: Sequence[str]) -> tuple[LabelTable, str]:
    """The table that came with the masks, or why it cannot be read."""
    slicer = [mask for mask in masks if mask.lower().endswith(".seg.nrrd")]
    beside = [f"{Path(mask).parent}/labels.txt" for mask in masks[:1]]
    problem = ""
    for name in ("dataset.json", "labels.txt", *beside, *slicer[:1]):
        try:
            if (folder / name).is_file():
                table = open_label_table(folder / name)
                return table.with_keys({number: f"label {number}" for number in table.labels}), ""
        except InputError as refusal:
            problem = problem or f"{refusal} So its labels are not used."
    return LabelTable(), problem


def likely_numbers(samples: Sequence[Path]) -> str:
    """A first answer, for the user to see and change. Classes keep their sizes from case to case.

    Masks that cannot be read without their image, as DICOM's, have names, and so hold classes.
    """
    masks = _readable(samples)
    if not masks or any(mask.names for mask in masks):
        return CLASSES
    cases = [masks_in(mask.layers) for mask in masks]
    most = max(map(len, cases))
    if most == 1 and len({colour for mask in masks for colour in mask.colours.values()}) <= 1:
        return ONE_LABEL
    if most <= _FEW or _are_scattered([patch for case in cases for patch in case.values()]):
        return CLASSES
    if (likeness := _likeness_of_sizes(cases)) is None:
        return COUNTED if most > _MANY else CLASSES
    return COUNTED if likeness < 0.5 else CLASSES


def first_number(samples: Sequence[Path]) -> int:
    masks = (mask for sample in samples for mask in _readable([sample]))
    return next((int(mask.layers[0].max()) for mask in masks), 1)


def as_one_label(mask: Mask, number: int) -> Mask:
    """Any mask of just two values."""
    if mask.names or len(masks_in(mask.layers)) != 1:
        return mask
    return replace(mask, layers=[(mask.values != 0) * np.uint16(number)], colours={})


def _readable(paths: Sequence[Path]) -> list[Mask]:
    masks = []
    for path in paths:
        with suppress(InputError):
            masks.append(read_mask(path))
    return [mask for mask in masks if mask.has_objects]


def _are_scattered(patches: Sequence[Patch]) -> bool:
    """Whether most lie in several pieces, as kinds of tissue do."""
    from core.imaging.components import connected_components  # scipy is slow to import

    return bool(np.median([connected_components(each.values)[1] for each in patches[:200]]) > 1)


def _likeness_of_sizes(cases: Sequence[dict[int, Patch]]) -> float | None:
    """The correlation of a number's log size in one case with that in the next."""
    sizes = [{n: np.log(mask.values.sum()) for n, mask in case.items()} for case in cases]
    pairs = [np.array([(a[n], b[n]) for n in a.keys() & b]) for a, b in pairwise(sizes)]
    if not (centred := [pair - pair.mean(axis=0) for pair in pairs if len(pair) > _FEW]):
        return None
    first, second = np.concatenate(centred).T
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
