"""What a run must spare of its neighbours, and what it may win back from them."""

from collections.abc import Mapping

import numpy as np

from core.contours.seed_masks import rasterise_seed
from core.document.document import Document
from core.document.outlining import Held
from core.imaging.boxes import Patch, Region, difference, intersection, overlap, shape_of


def obstacles_to_run(document: Document, competes: bool) -> np.ndarray | None:
    """The other objects of the run's layer that its contour must keep out of.

    A method that `competes` passes those that may yield to it. Any other passes those that one of
    its shapes is drawn round, since it finds a wall more surely with the cavity.
    """
    outlining = document.outlining
    passed = _yielding(document) if competes else _surrounded(document)
    return document.obstacles(outlining.layer, {*outlining.held, *passed})


def contested(
    document: Document, contours: Mapping[int, Patch], is_solid: bool
) -> dict[int, tuple[Held, Patch]]:
    """For each neighbour that loses pixels to these contours, or had: how it was, and what is left.

    It is large objects that swallow small ones. So in a volume, where a leak lies out of sight, a
    contour wins all that it covers of a larger neighbour. Otherwise it wins only the pieces that
    it is marked in, and never the greater part of the neighbour.
    """
    from core.segmentation.honouring import honoured  # scipy is slow to import

    outlining, yielding, result = document.outlining, _yielding(document), {}
    regions = [contour.region for contour in contours.values()]
    for label in yielding | outlining.rivals.keys():
        is_rival = label in outlining.rivals
        if not (is_rival or any(_meet(document.objects[label].region, r) for r in regions)):
            continue
        before = _as_it_was(document, label)
        left = before.mask
        for own, contour in contours.items() if label in yielding else ():
            left = difference(left, _won(document, own, contour, before.mask, is_solid))
        if is_rival or _size(left) < _size(before.mask):
            gestures = before.info.gestures if before.info else ()
            result[label] = before, honoured(left, before.mask, gestures, [], document.image)
    return result


def _won(document: Document, label: int, contour: Patch, theirs: Patch, is_solid: bool) -> Patch:
    from core.imaging.components import components_at  # scipy is slow to import
    from core.segmentation.honouring import marked_by

    shared, image = intersection(contour, theirs), document.image
    if not shared.values.size or (is_solid and _size(contour) < _size(theirs)):
        return shared
    marked = marked_by([seed for seed in document.outlining.seeds if seed.label == label], image)
    pieces = Patch(shared.origin, components_at(shared.values, marked.over(shared.region)))
    return pieces if 2 * _size(pieces) < _size(theirs) else Patch.empty(image.ndim)


def _size(mask: Patch) -> int:
    return int(np.count_nonzero(mask.values))


def _meet(first: Region, second: Region) -> bool:
    return all(shape_of(overlap(first, second)))


def _yielding(document: Document) -> set[int]:
    """The neighbours that a method has found, but for a cavity that the run's shape goes round."""
    outlining = document.outlining
    beside = document.by_layer(document.editable(document.objects)).get(outlining.layer, ())
    found = {n for n in beside if document.objects[n].is_found} | outlining.rivals.keys()
    others = found - outlining.held.keys()
    return others and others - _surrounded(document)


def _surrounded(document: Document) -> set[int]:
    outlining, surrounded = document.outlining, set[int]()
    for seed in outlining.seeds:
        if seed.label and seed.kind in ("box", "ellipse", "polygon"):
            plane = outlining.plane if seed.axis is None else seed.plane
            shape = rasterise_seed(seed, document.image).section(plane)
            under = plane.cut(document.layer(outlining.layer))[shape.region][shape.values]
            for label in {*np.unique(under[under > 0]).tolist(), *outlining.rivals}:
                cut = _as_it_was(document, label).mask.section(plane)
                if cut.values.any() and not difference(cut, shape).values.size:
                    surrounded.add(label)
    return surrounded


def _as_it_was(document: Document, label: int) -> Held:
    if held := document.outlining.rivals.get(label):
        return held
    return Held(document.objects[label], document.mask_of(label), Patch.empty(document.image.ndim))
