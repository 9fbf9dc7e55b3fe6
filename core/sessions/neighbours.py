"""What a run must spare of its neighbours, and what it may win back from them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from core.contours.methods import DEFAULT_METHOD
from core.contours.seed_editing import bounds
from core.contours.seed_masks import rasterise_seed
from core.document.document import Document
from core.document.gestures import MARKS, Seed
from core.document.outlining import Held
from core.imaging.boxes import Patch, Region, difference, intersection, overlap, shape_of, union
from core.segmentation.plan import SegmentationPlan

_SHAPES = ("box", "ellipse", "polygon")


def obstacles_to_run(document: Document, competes: bool) -> np.ndarray | None:
    """The other objects of the run's layer that its contour must keep out of.

    A method that `competes` passes those that may yield to it. Any other passes those that one of
    its shapes is drawn round, since it finds a wall more surely with the cavity.
    """
    outlining = document.outlining
    passed = _yielding(document) if competes else _surrounded(document)
    return document.obstacles(outlining.layer, {*outlining.held, *passed})


def contested(
    document: Document, contours: Mapping[int, Patch], solid: SegmentationPlan | None
) -> dict[int, tuple[Held, Patch]]:
    """For each neighbour that loses pixels to these contours, or had: how it was, and what is left.

    `solid` is the run's plan, if that finds whole objects in a volume.
    """
    from core.segmentation.honouring import honoured  # scipy is slow to import

    outlining, yielding, result = document.outlining, _yielding(document), {}
    regions = [contour.region for contour in contours.values()]
    is_auto = solid is not None and solid.method == DEFAULT_METHOD
    for label in yielding | outlining.rivals.keys():
        is_rival = label in outlining.rivals
        if not (is_rival or any(_meet(document.objects[label].region, r) for r in regions)):
            continue
        before = _as_it_was(document, label)
        gestures = before.info.gestures if before.info else ()
        if solid and is_auto and contours and label in yielding and _is_wall(document, label):
            result[label] = before, _found_again(document, label, gestures, contours, solid)
            continue
        lost = nothing = Patch.empty(document.image.ndim)
        for own, contour in contours.items() if label in yielding else ():
            lost = union([lost, _won(document, own, contour, before.mask, bool(solid))])
        if is_rival or lost.values.size:
            lost = difference(lost, honoured(nothing, lost, gestures, [], document.image))
            result[label] = before, difference(before.mask, lost)
    return result


def _won(document: Document, label: int, contour: Patch, theirs: Patch, is_solid: bool) -> Patch:
    """It is large objects that swallow small ones.

    So a contour wins all that it covers of a larger neighbour, if its shape was drawn on that, or
    if the leak lies out of sight in a volume. Otherwise it wins only the pieces that it is marked
    in, and never the greater part of the neighbour.
    """
    from core.imaging.components import components_at  # scipy is slow to import
    from core.segmentation.honouring import marked_by

    shared, image = intersection(contour, theirs), document.image
    seeds = [seed for seed in document.outlining.seeds if seed.label == label]
    middles = [Seed("click", bounds(s).mean(axis=0)[None]) for s in seeds if s.kind in _SHAPES]
    is_claimed = is_solid or intersection(marked_by(middles, image), theirs).values.size
    if not shared.values.size or (is_claimed and _size(contour) < _size(theirs)):
        return shared
    marked = marked_by(seeds, image).over(shared.region)
    pieces = Patch(shared.origin, components_at(shared.values, marked))
    return pieces if 2 * _size(pieces) < _size(theirs) else Patch.empty(image.ndim)


def _is_wall(document: Document, label: int) -> bool:
    """Whether a box and marks alone made an object, and the run's shape lies amid that box."""
    info = document.objects.get(label) or document.outlining.rivals[label].info
    made_by = [seed for seed in info.gestures if seed.kind not in MARKS] if info else []
    if [seed.kind for seed in made_by] not in (["box"], ["ellipse"]):
        return False
    (wall,) = made_by

    def goes_round(cavity: Seed) -> bool:
        outer, inner = (np.delete(bounds(seed), wall.plane.axis or 0, 1) for seed in (wall, cavity))
        middles = np.array([outer.mean(axis=0), inner.mean(axis=0)])
        is_central = ((inner[0] < middles) & (middles < inner[1])).all()
        return bool(is_central and np.ptp(inner, axis=0).prod() < np.ptp(outer, axis=0).prod())

    shapes = (s for s in document.outlining.seeds if s.label and s.kind in _SHAPES)
    return wall.axis is not None and any(s.axis == wall.axis and goes_round(s) for s in shapes)


def _found_again(
    document: Document,
    label: int,
    gestures: tuple[Seed, ...],
    contours: Mapping[int, Patch],
    plan: SegmentationPlan,
) -> Patch:
    """A wall as its box would have given it, had its cavity been outlined first."""
    outlining, image = document.outlining, document.image
    taken = document.obstacles(outlining.layer, {label, *outlining.held, *outlining.rivals})
    taken = np.zeros(image.shape, bool) if taken is None else taken
    others = [held.mask for n, held in outlining.rivals.items() if n != label]
    known = union([*contours.values(), *others, *(h.spared for h in outlining.held.values())])
    taken[known.region] |= known.values
    found = replace(plan, seeds=gestures).run(image, taken).labels
    return Patch((0,) * image.ndim, found > 0).trimmed()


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
    return others and others - {n for n in _surrounded(document) if not _is_wall(document, n)}


def _surrounded(document: Document) -> set[int]:
    outlining, surrounded = document.outlining, set[int]()
    for seed in outlining.seeds:
        if seed.label and seed.kind in _SHAPES:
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
