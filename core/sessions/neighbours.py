"""What a run must spare of its neighbours, and what it may win back from them."""

from collections.abc import Mapping

import numpy as np

from core.contours.seed_masks import rasterise_seed, rasterise_stroke
from core.document.document import Document
from core.document.gestures import MARKS
from core.document.outlining import Held
from core.imaging.boxes import Patch, difference, intersection, union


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

    A later object in a volume wins all that it covers, because leaks there are large and lie out
    of sight. In a picture, it wins only the pieces that it is marked in.
    """
    from core.imaging.components import components_at  # scipy is slow to import
    from core.segmentation.honouring import honoured

    outlining, image = document.outlining, document.image
    covered = union([Patch.empty(image.ndim), *contours.values()])
    under = np.unique(document.layer(outlining.layer)[covered.region][covered.values]).tolist()
    marks = [seed.points for seed in outlining.seeds if seed.label and seed.kind in MARKS]
    marked = union([Patch.empty(image.ndim), *(rasterise_stroke(m, 0, image) for m in marks)])
    yielding, result = _yielding(document), {}
    for label in yielding & set(under) | outlining.rivals.keys():
        before = _as_it_was(document, label)
        won = intersection(covered, before.mask) if label in yielding else Patch.empty(image.ndim)
        if not is_solid and won.values.size:
            won = Patch(won.origin, components_at(won.values, marked.over(won.region)))
        if won.values.any() or label in outlining.rivals:
            gestures = before.info.gestures if before.info else ()
            left = honoured(difference(before.mask, won), before.mask, gestures, [], image)
            result[label] = before, left
    return result


def _yielding(document: Document) -> set[int]:
    """The neighbours that a method has found, but for a cavity that the run's shape goes round."""
    outlining = document.outlining
    beside = document.by_layer(document.editable(document.objects)).get(outlining.layer, ())
    found = {n for n in beside if document.objects[n].is_found} | outlining.rivals.keys()
    return found - outlining.held.keys() - _surrounded(document)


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
