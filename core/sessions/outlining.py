"""The edits of a run: its seeds change, and its objects follow its contour."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from core.document.change import Change
from core.document.document import Document
from core.document.gestures import MARKS, Seed, mask_seed, slice_gesture
from core.document.objects import new_object
from core.document.outlining import Held, Outlining
from core.document.placing import with_masks
from core.errors import InputError
from core.imaging.boxes import Patch, Plane, difference, union
from core.imaging.meshes import objects_in
from core.segmentation.plan import SegmentationPlan
from core.sessions.neighbours import contested


def reseeded(document: Document, title: str, outlining: Outlining) -> Change:
    """The run gets other seeds. An object that is left with none goes back to what it was.

    So do the neighbours that it has won pixels from.
    """
    labels = {seed.label for seed in outlining.seeds}
    dropped = {n: held for n, held in outlining.held.items() if n not in labels}
    if dropped:
        dropped, outlining = {**outlining.rivals, **dropped}, replace(outlining, rivals={})
    infos = {}
    for label, held in dropped.items():
        if held.info is not None:
            info = document.objects.get(label, held.info)
            infos[label] = replace(info, layer=held.info.layer, gestures=held.info.gestures)
    change = with_masks(document, title, {n: held.mask for n, held in dropped.items()}, infos)
    held_on = {n: held for n, held in outlining.held.items() if n in labels}
    outlining = replace(outlining, held=held_on, is_written=not held_on)
    return change.setting("outlining", document.outlining, outlining)


def with_groups(
    document: Document,
    outlining: Outlining,
    targets: Mapping[int, int],
    replacing: Collection[int] = (),
) -> Outlining:
    """Seeds whose labels only group them, as in a lesson, as those of objects.

    A group adds to the label that `targets` gives it, or replaces the object of its own number, or
    makes a new one. The labels of objects that are being outlined already stay as they are.
    """
    groups = sorted({seed.label for seed in outlining.seeds} - {0, *outlining.held})
    numbers = {group: group if group in replacing else targets.get(group, 0) for group in groups}
    free = (n for n in document.unused_labels(2 * len(groups)) if n not in numbers.values())
    numbers = {group: number or next(free) for group, number in numbers.items()}
    held = dict(outlining.held)
    for label in set(numbers.values()) - held.keys():
        mask = document.mask_of(label)
        spared = Patch.empty(document.image.ndim) if label in replacing else mask
        held[label] = Held(document.objects.get(label), mask, spared)
    seeds = tuple(
        seed
        if numbers.get(seed.label, seed.label) == seed.label
        else replace(seed, label=numbers[seed.label])
        for seed in outlining.seeds
    )
    return replace(
        outlining, seeds=seeds, held=held, is_written=outlining.is_written and not groups
    )


def from_objects(document: Document, labels: Sequence[int], plane: Plane) -> Outlining:
    """A run that starts from these objects' outlines, and from their marks that still hold."""
    layer, *others = document.by_layer(labels)
    if others:
        raise InputError(
            "Objects on different layers cannot evolve together. Select objects on one layer."
        )
    shapes, marks, held = [], [], {}
    for label in labels:
        info, mask = document.objects[label], document.mask_of(label)
        held[label] = Held(info, mask, Patch.empty(document.image.ndim))
        shapes.append(mask_seed(mask, label))
        for mark in (gesture for gesture in info.gestures if gesture.kind in MARKS):
            under = {
                n
                for point in mark.points
                for n in document.objects_at(point) or [0]
                if n in (0, *labels)
            }
            if under <= {label * mark.label}:
                marks.append(replace(mark, label=label * mark.label))
    return Outlining((*shapes, *marks), plane, layer, held)


def from_result(document: Document) -> tuple[Seed, ...]:
    """Seeds that start the run from its objects as they stand."""
    outlining = document.outlining
    masks = {n: difference(document.mask_of(n), held.spared) for n, held in outlining.held.items()}
    shapes = [mask_seed(mask, label) for label, mask in masks.items() if mask.values.size]
    if not shapes:
        raise InputError("The contour encloses nothing. Try another seed.")
    return (*shapes, *(seed for seed in outlining.seeds if not seed.label))


def as_drawn(document: Document, run_plane: Plane) -> Patch:
    """The labels of the run's shapes themselves, whatever the method has made of them."""
    from core.contours.as_drawn import drawn_labels

    seeds, image = document.outlining.seeds, document.image
    if not any(seed.label and seed.kind not in ("click", "line", "mask") for seed in seeds):
        raise InputError("There is no outline to keep. Draw one first (P, F or Q).")
    redrawn = [s.plane for s in seeds if s.axis is not None and s.kind not in MARKS]
    cut = [s if s.mask is None else replace(s, mask=_outside(s.mask, redrawn)) for s in seeds]
    flat = list(filter(None, (seed.section(run_plane) for seed in cut)))
    section = image if run_plane.axis is None else image.section(run_plane)
    return drawn_labels(flat, section).lifted(run_plane)


def written(
    document: Document,
    found: Patch,
    plan: SegmentationPlan,
    step: int | None = None,
    is_drawn: bool = False,
) -> Change:
    """The run's objects as its labels `found` have them, with their earlier gestures honoured."""
    from core.segmentation.honouring import honoured  # scipy is slow to import

    outlining, run_plane = document.outlining, plan.plane
    contours = {
        label: Patch(tuple(np.add(mask.origin, found.origin).tolist()), mask.values)
        for label, mask in (objects_in(found.values) if found.values.size else ())
    }
    is_solid = document.image.ndim == 3 and run_plane.axis is None and not is_drawn
    losses = contested(document, contours, plan if is_solid else None)
    # Placed first, the neighbours keep all that is left to them.
    masks = {label: left for label, (_, left) in losses.items()}
    infos = {n: document.objects.get(n) or was.info for n, (was, _) in losses.items() if was.info}
    in_slice = [slice_gesture(run_plane)] if run_plane.axis is not None else []
    for label, held in outlining.held.items():
        parts = [held.spared, contours.get(label, Patch.empty(document.image.ndim))]
        if run_plane.axis is not None:
            parts.append(_outside(held.mask, [run_plane]))
        own = [seed for seed in outlining.seeds if seed.label in (0, label)]
        earlier = held.info.gestures if held.info else ()
        known = set(map(_likeness, earlier))
        drawn = [replace(s, label=min(s.label, 1)) for s in own if s.mask is None] + in_slice
        masks[label], new = union(parts), [s for s in drawn if _likeness(s) not in known]
        if earlier and any(seed.mask is not None for seed in own):
            masks[label] = honoured(
                masks[label], held.mask, earlier, new + in_slice, document.image
            )
        info = document.objects.get(label) or held.info or new_object(label, ())
        is_found = not is_drawn and (
            held.info.is_found if held.info else all(seed.refine for seed in own)
        )
        gestures = (*earlier, *new)
        infos[label] = replace(info, layer=outlining.layer, gestures=gestures, is_found=is_found)
    change = with_masks(document, "Outline", masks, infos)
    rivals = {label: was for label, (was, _) in losses.items()}
    after = replace(outlining, rivals=rivals, is_written=True, step=step)
    return change.setting("outlining", outlining, after)


def record(document: Document, change: Change) -> None:
    """Make what `written` described, as part of the gesture that it follows from."""
    before, after = change.attributes["outlining"]
    last = document.undoable[-1].attributes.get("outlining") if document.undoable else None
    if last and last[1] is before:
        document.amend(change)
    elif document.undoable or before.is_written:
        # Undoing it must not ask for the same again.
        document.commit(replace(change, attributes={"outlining": (after, after)}))
    else:  # the seeds came with the document
        document.commit(change)
        document.undoable.clear()


def _outside(mask: Patch, planes: Sequence[Plane]) -> Patch:
    rest = Patch(mask.origin, mask.values.copy())
    for plane in planes:
        rest.section(plane).values[...] = False
    return rest


def _likeness(seed: Seed) -> tuple[object, ...]:
    return seed.kind, seed.label, seed.axis, seed.points.tobytes()
