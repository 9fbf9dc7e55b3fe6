"""New objects from old: a copy, a margin, and the union, difference or overlap of two."""

from dataclasses import dataclass, replace

import numpy as np

from core.document.change import Change
from core.document.document import Document
from core.document.label_table import folded
from core.document.objects import new_object
from core.document.placing import with_masks
from core.errors import InputError
from core.imaging.boxes import Patch, difference, grown, intersection, origin_of, union
from core.imaging.image import Image

_SAMPLES = 32  # along each axis
OPERATIONS = {
    "plus": lambda first, second: union([first, second]),
    "minus": difference,
    "within": intersection,
}


@dataclass(frozen=True)
class Combination:
    """An object with a margin, and then plus, minus or within another."""

    name: str  # of the result. An object or label that has it already gets the new mask
    first: int
    margin: float = 0.0  # in the image's unit. A negative one goes inwards
    operation: str = ""
    second: int = 0


def combined(document: Document, wanted: Combination) -> tuple[Change, int]:
    """The edit and the result's label. It is whole, on the first layer that has room for it.

    A new one lies above the object that it is made from, so that this can still grow.
    """
    name, table = " ".join(wanted.name.split()), document.table
    if not name:
        raise InputError("Give the result a name.")
    mask = with_margin(document.mask_of(wanted.first), wanted.margin, document.image)
    if wanted.operation:
        mask = OPERATIONS[wanted.operation](mask, document.mask_of(wanted.second))
    if not mask.values.any():
        raise InputError(f"Nothing would be left for {name}.")
    named = (n for n, info in document.objects.items() if folded(info.name) == folded(name))
    label = table.number_of(name) or next(named, 0)
    if label in document.objects and not document.editable([label]):
        raise InputError(f"{name} is locked or hidden.")
    if label:
        return with_masks(document, "Combine", {label: mask}, whole=True), label
    (label,) = document.unused_labels(1)
    info = replace(new_object(label, (), document.layer_for(wanted.first, 0) + 1), name=name)
    change = with_masks(document, "Combine", {label: mask}, {label: info}, whole=True)
    if wanted.first in table.labels:  # what is made of a label is one too, in every case
        longer = table.with_new(name, number=label)
        listed = {n: longer.applied(n, made) for n, made in change.objects_after.items() if made}
        change = replace(change, objects_after=listed).setting("table", table, longer)
    return change, label


def with_margin(mask: Patch, margin: float, image: Image) -> Patch:
    """All within a distance of a mask, in the image's unit. In a film, each frame by itself."""
    from core.imaging import morphology  # scipy is slow to import

    if not margin:
        return mask
    lengths = list(image.spacing or (1.0,) * image.ndim)
    if image.frames and image.ndim == 3:
        lengths[0] = 2 * abs(margin)
    region = grown(mask.region, [max(margin / length, 1) for length in lengths], image.shape)
    reshape = morphology.dilated if margin > 0 else morphology.eroded
    return Patch(origin_of(region), reshape(mask.over(region), abs(margin), lengths)).trimmed()


def host_of(document: Document, label: int) -> int:
    """The editable object on the layer below that holds the most of this one, or 0."""
    info = document.objects[label]
    if not info.layer:
        return 0
    sample = tuple(slice(s.start, s.stop, (s.stop - s.start) // _SAMPLES + 1) for s in info.region)
    under = document.layer(info.layer - 1)[sample][document.layer(info.layer)[sample] == label]
    host = int(np.bincount(under[under > 0], minlength=1).argmax())
    return host if document.editable([host]) else 0


def cut_out(document: Document, label: int, host: int) -> Change:
    """The host loses an object's pixels. The object joins its layer, if it meets no other there."""
    inner, info = document.mask_of(label), document.objects[label]
    masks = {host: difference(document.mask_of(host), inner), label: inner}
    infos = {label: replace(info, layer=document.objects[host].layer)}
    return with_masks(document, "Cut out", masks, infos, whole=True)


def laid_over(document: Document) -> Change:
    """The run's objects go to a layer above, and its neighbours get back what they lost to them."""
    run = document.outlining
    infos = {n: document.objects.get(n) or was.info for n, was in run.rivals.items() if was.info}
    masks = {n: run.rivals[n].mask for n in infos}
    for label in document.editable(run.held):
        masks[label] = document.mask_of(label)
        infos[label] = replace(document.objects[label], layer=run.layer + 1)
    return with_masks(document, "Keep whole", masks, infos, whole=True)


def moved(document: Document, labels: list[int], layer: int) -> Change:
    """Objects on another layer, with all their pixels."""
    chosen = document.editable(labels)
    masks = {label: document.mask_of(label) for label in chosen}
    infos = {label: replace(document.objects[label], layer=layer) for label in chosen}
    change = with_masks(document, "Move to layer", masks, infos, whole=True)
    if any((change.objects_after.get(n) or document.objects[n]).layer != layer for n in chosen):
        raise InputError(
            f"These objects would overlap others on layer {layer + 1}, which is not allowed. "
            "Use Combine to subtract one from the other first."
        )
    return change
