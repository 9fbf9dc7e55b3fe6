"""Which object a gesture is for, which part of it, and on which layer."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.contours.seed_editing import with_gesture
from core.contours.seed_masks import rasterise_seed
from core.document.document import Document
from core.document.gestures import MARKS, Seed, mask_seed
from core.document.outlining import Held, Outlining
from core.document.placing import has_room, layer_for_shape
from core.errors import InputError
from core.imaging.boxes import Patch, Plane, difference, intersection
from core.imaging.outline import Outline


@dataclass(frozen=True, eq=False)
class Gesture:
    seed: Seed  # with label 1, or 0 for the background
    plane: Plane  # where it was drawn
    run_plane: Plane  # the same, if its run stays in that slice
    joins: bool = False  # it is one more part of the object, wherever it lies
    competes: bool = False  # its method can win pixels from the objects that a method found

    @property
    def is_mark(self) -> bool:
        return self.seed.kind in MARKS


def continued(
    document: Document, gesture: Gesture, label: int, shown: Sequence[Outline]
) -> tuple[Outlining, int] | None:
    """The run's seeds with a gesture for its object `label`, or None if it is about another."""
    outlining, seed = document.outlining, gesture.seed
    if not outlining.held or gesture.run_plane not in (Plane(), outlining.plane):
        return None
    if not seed.label and seed.kind == "click" and _is_on_others(document, seed):
        return None
    new = replace(seed, label=label if seed.label else 0)
    seeds, aimed = with_gesture(outlining.seeds, new, gesture.joins, shown)
    if aimed and aimed not in outlining.held:
        return None
    return replace(outlining, seeds=seeds, plane=gesture.plane), aimed or label


def begun(
    document: Document,
    gesture: Gesture,
    active: int,
    selected: Collection[int],
    layer: int,
) -> tuple[Outlining, int]:
    """A run for one more object, beside any that the document is outlining, and that object.

    It is the `active` label's, or the selected one that the gesture corrects, or else a new one.
    """
    earlier, seed = document.outlining, gesture.seed
    label = _target(document, gesture, active, selected, layer)
    if not label or label in earlier.held:
        seeds = (*earlier.seeds, replace(seed, label=label if seed.label else 0))
        return replace(earlier, seeds=seeds, plane=gesture.plane), label
    if label in document.objects and not document.editable([label]):
        raise InputError(f"{document.objects[label].name} is locked or hidden.")
    mask = document.mask_of(label)
    part = _part_concerned(document, gesture, mask, label in selected)
    seeds = (replace(seed, label=label if seed.label else 0),)
    if not part.values.size:
        shape = rasterise_seed(seed, document.image)
        competes = gesture.competes and not gesture.is_mark
        layer = layer_for_shape(document, shape, gesture.plane, label, layer, competes)
    else:
        layer = document.objects[label].layer
        # A mark or one slice corrects the part. Any other shape is another try at it.
        if gesture.is_mark or seed.axis is not None:
            seeds = (replace(mask_seed(part, label), refine=False), *seeds)
    if earlier.held and not has_room(document, layer := earlier.layer, [label]):
        raise InputError("Objects that overlap cannot be outlined in one run. Press Enter first.")
    held = {**earlier.held, label: Held(document.objects.get(label), mask, difference(mask, part))}
    return Outlining((*earlier.seeds, *seeds), gesture.plane, layer, held, earlier.rivals), label


def _target(
    document: Document, gesture: Gesture, active: int, selected: Collection[int], layer: int
) -> int:
    seed, chosen = gesture.seed, document.editable(selected) if len(selected) == 1 else []
    under = (
        document.editable(n for point in seed.points for n in document.objects_at(point))
        if gesture.is_mark
        else []
    )
    under.sort(key=lambda n: (n not in (active, *chosen), document.extent([n])))
    if not seed.label:
        return next(iter(under or chosen), 0)
    if active:
        return active
    if chosen and (gesture.is_mark or gesture.joins or _is_about(document, gesture, chosen[0])):
        return chosen[0]
    beside = [n for n in under if document.objects[n].layer == layer and seed.kind == "click"]
    return (beside or document.unused_labels(1))[0]


def _is_on_others(document: Document, click: Seed) -> bool:
    """Whether it lies on pixels of the run's layer that the run cannot change."""
    outlining, pixel = document.outlining, _pixel(click.points[0])
    for label in document.by_layer(document.objects_at(click.points[0])).get(outlining.layer, ()):
        held = outlining.held.get(label)
        return held is None or bool(held.spared.over(pixel.region).any())
    return False


def _is_about(document: Document, gesture: Gesture, label: int) -> bool:
    mask = document.mask_of(label)
    if _part_concerned(document, gesture, mask, True).values.size:
        return True
    return gesture.run_plane.axis is not None and bool(_behind(mask, gesture, document).size)


def _part_concerned(document: Document, gesture: Gesture, mask: Patch, is_selected: bool) -> Patch:
    """The connected pieces of an object's mask that a gesture corrects. The rest is spared."""
    from core.imaging.components import connected_components  # scipy is slow to import

    mask = mask.section(gesture.run_plane).lifted(gesture.run_plane)
    if not mask.values.any():
        return Patch.empty(document.image.ndim)
    pieces = Patch(mask.origin, connected_components(mask.values)[0])
    drawn = rasterise_seed(gesture.seed, document.image)
    chosen = np.unique(pieces.over(drawn.region)[drawn.values]).tolist()
    if gesture.is_mark:
        if not any(chosen) and (is_selected or not gesture.seed.label):
            chosen = [_nearest(pieces, gesture.seed.points[0], document.image.aspect)]
    elif gesture.joins:
        chosen = []
    else:
        shape, cut = drawn.section(gesture.plane).trimmed(), pieces.section(gesture.plane)
        chosen = [n for n in chosen if n and _redraws(shape, Patch(cut.origin, cut.values == n))]
        if not chosen and is_selected and gesture.seed.axis is not None and not cut.values.any():
            chosen = _behind(pieces, gesture, document).tolist()
    return Patch(mask.origin, np.isin(pieces.values, chosen) & mask.values).trimmed()


def _redraws(shape: Patch, piece: Patch) -> bool:
    """Whether a shape lies mostly on a piece, or the box of each holds the middle of the other."""
    piece = piece.trimmed()
    if 2 * np.count_nonzero(intersection(shape, piece).values) > np.count_nonzero(shape.values):
        return True
    return bool(piece.values.size) and all(
        outer.start <= (inner.start + inner.stop) / 2 <= outer.stop
        for first, second in ((shape, piece), (piece, shape))
        for outer, inner in zip(first.region, second.region, strict=True)
    )


def _behind(pieces: Patch, gesture: Gesture, document: Document) -> np.ndarray:
    """The values that lie right before and behind the middle of a shape in a volume."""
    points, axis = gesture.seed.points, gesture.plane.axis or 0
    column = list(_pixel((points.min(axis=0) + points.max(axis=0)) / 2).region)
    column[axis] = slice(0, document.image.shape[axis])
    values = pieces.over(tuple(column))
    return np.unique(values[values != 0])


def _nearest(pieces: Patch, point: np.ndarray, aspect: Sequence[float]) -> int:
    # A large mask is sampled, down to about 50,000 places.
    stride = max(round((pieces.values.size / 50_000) ** (1 / pieces.values.ndim)), 1)
    cells = np.argwhere(pieces.values[(slice(None, None, stride),) * pieces.values.ndim]) * stride
    cells = cells if len(cells) else np.argwhere(pieces.values)
    gaps = np.square((cells + pieces.origin - point) * aspect).sum(axis=1)
    return int(pieces.values[tuple(cells[gaps.argmin()])])


def _pixel(point: np.ndarray) -> Patch:
    return Patch(tuple(round(float(at)) for at in point), np.ones((1,) * len(point), bool))
