"""Corrections to objects, in 2D and 3D. Each returns a Change for `Document.commit`.

None of them touches an object that is locked or hidden. With a `plane`, only that slice changes.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from itertools import count

import numpy as np

from core.document.change import Change, as_one
from core.document.document import Document
from core.document.gestures import Seed
from core.document.objects import new_object
from core.document.placing import with_masks
from core.errors import Progress, no_progress
from core.imaging import morphology
from core.imaging.boxes import (
    Patch,
    Plane,
    difference,
    enclosing,
    grown,
    intersection,
    origin_of,
    union,
    within,
)
from core.imaging.sight_lines import seen_through

# From an object's mask, the labels around it and the pixels' aspect, to its new mask.
_Reshape = Callable[[np.ndarray, np.ndarray, tuple[float, ...]], np.ndarray]


def touched(document: Document, mask: Patch) -> list[int]:
    """The editable objects under a mask, the most covered first."""
    counts = np.bincount(
        np.concatenate([each[mask.region][mask.values] for each in document.layers])
    )
    return sorted(document.editable(np.flatnonzero(counts).tolist()), key=lambda n: -counts[n])


def paint(document: Document, stroke: Patch, label: int, layer: int = 0) -> Change:
    """Give the pixels of a stroke to an object, which may be a new one on this layer.

    It takes them from the other objects of its layer.
    """
    layer = document.layer_for(label, layer)
    return _relabelled(document, "Brush", stroke, [0, *touched(document, stroke)], label, layer)


def erase(document: Document, stroke: Patch, preferred: Collection[int] = ()) -> Change:
    """If the stroke touches any of the preferred objects, it spares all others."""
    under = _aimed_at(document, touched(document, stroke), preferred)
    groups = document.by_layer(under).items()
    return as_one("Erase", (_relabelled(document, "", stroke, old, 0, n) for n, old in groups))


def smooth_under(
    document: Document, stroke: Patch, sigma: float, plane: Plane, preferred: Collection[int] = ()
) -> Change:
    """Round off the edges that a stroke covers. A straight one stays where it is."""
    aspect, masks = plane.project(document.image.aspect), {}
    drawn = stroke.section(plane)
    region = grown(drawn.region, 3 * sigma, plane.project(document.image.shape))
    for label in _aimed_at(document, touched(document, stroke), preferred):
        mask = document.mask_of(label)
        rounded = morphology.rounded(mask.section(plane).over(region), sigma, aspect)
        within_stroke = intersection(stroke, Patch(origin_of(region), rounded).lifted(plane))
        masks[label] = union([difference(mask, stroke), within_stroke])
    return with_masks(document, "Smoothing brush", masks)


def snip(document: Document, scissors: Seed, preferred: Collection[int] = ()) -> Change:
    """Erase all that is seen through a loop. If that has a preferred object, it spares the rest."""
    eye, loop = scissors.points[0], scissors.points[1:]
    for labels in (preferred, document.objects):
        masks = {label: document.mask_of(label) for label in document.editable(labels)}
        cuts = {label: seen_through(mask, eye, loop) for label, mask in masks.items()}
        if rest := {n: difference(masks[n], cut) for n, cut in cuts.items() if cut.values.size}:
            break
    return remembering(with_masks(document, "Scissors", rest), rest, scissors)


def remembering(change: Change, labels: Iterable[int], gesture: Seed) -> Change:
    """An edit after which these objects keep the gesture that made it."""
    after = dict(change.objects_after)
    for label in labels:
        if info := after.get(label):
            after[label] = replace(info, gestures=(*info.gestures, gesture))
    return replace(change, objects_after=after)


def delete(document: Document, labels: Iterable[int]) -> Change:
    nothing = Patch.empty(document.image.ndim)
    return with_masks(document, "Delete", dict.fromkeys(document.editable(labels), nothing))


def merge(document: Document, labels: Iterable[int]) -> Change:
    """The object with the lowest label takes the others in, with their gestures and lineage."""
    if len(chosen := document.editable(labels)) < 2:
        return Change("Merge")
    heir, infos = chosen[0], [document.objects[label] for label in chosen]
    parent = next((info.parent for info in infos if info.parent not in (0, *chosen)), 0)
    gestures = tuple(gesture for info in infos for gesture in info.gestures)
    masks = dict.fromkeys(chosen, Patch.empty(document.image.ndim))
    masks[heir] = union([document.mask_of(label) for label in chosen])
    info = replace(infos[0], parent=parent, gestures=gestures, is_mended=document.image.frames)
    merged = {heir: replace(info, is_found=all(each.is_found for each in infos))}
    others = {n: info for n, info in document.objects.items() if n not in masks}
    daughters = {n: replace(i, parent=heir) for n, i in others.items() if i.parent in masks}
    change = with_masks(document, "Merge", masks, merged, whole=True)
    return change.then(document.describe("", objects=daughters))


def fill_holes(
    document: Document,
    labels: Iterable[int],
    plane: Plane = Plane(),
    progress: Progress = no_progress,
) -> Change:
    def fill(mask: np.ndarray, around: np.ndarray, aspect: tuple[float, ...]) -> np.ndarray:
        return morphology.filled(mask)

    return _reshaped(document, "Fill holes", labels, fill, 0, plane, progress)


def fill_slices(
    document: Document, labels: Iterable[int], axis: int, progress: Progress = no_progress
) -> Change:
    """Fill what is enclosed within a slice, such as an airway that runs out of a body."""

    def fill(mask: np.ndarray, around: np.ndarray, aspect: tuple[float, ...]) -> np.ndarray:
        return np.stack([morphology.filled(each) for each in np.moveaxis(mask, axis, 0)], axis)

    return _reshaped(document, "Fill holes in each slice", labels, fill, 0, Plane(), progress)


def smooth(
    document: Document,
    labels: Iterable[int],
    sigma: float,
    plane: Plane = Plane(),
    progress: Progress = no_progress,
) -> Change:
    def blur(mask: np.ndarray, around: np.ndarray, aspect: tuple[float, ...]) -> np.ndarray:
        return morphology.smoothed(mask, sigma, aspect)

    return _reshaped(document, "Smooth", labels, blur, 2 * sigma, plane, progress)


def grow(
    document: Document,
    labels: Iterable[int],
    distance: float,
    plane: Plane = Plane(),
    progress: Progress = no_progress,
) -> Change:
    """Objects that grow together meet halfway. A negative distance shrinks."""
    chosen = document.editable(labels)
    is_growing = np.zeros(2**16, bool)
    is_growing[chosen] = True

    def widen(mask: np.ndarray, around: np.ndarray, aspect: tuple[float, ...]) -> np.ndarray:
        wider = morphology.dilated(mask, distance, aspect)
        if len(chosen) > 1 and (rivals := is_growing[around] & ~mask).any():
            wider &= morphology.nearer(mask, rivals, aspect)
        return wider

    def narrow(mask: np.ndarray, around: np.ndarray, aspect: tuple[float, ...]) -> np.ndarray:
        return morphology.eroded(mask, -distance, aspect)

    if distance < 0:
        return _reshaped(document, "Shrink", chosen, narrow, 1, plane, progress)
    return _reshaped(document, "Grow", chosen, widen, 2 * distance, plane, progress)


def cut(
    document: Document, ends: np.ndarray, plane: Plane = Plane(), preferred: Collection[int] = ()
) -> Change:
    """Split the objects that a line crosses. Drawn in a slice, it cuts through all the slices.

    `ends` are two (row, column) points in the plane. The largest part keeps the object's label.
    """
    parts, (start, end) = [], ends
    down, right = end - start
    for label in crossed(document, ends, plane, preferred):
        mask = document.mask_of(label)
        rows, columns = plane.project(np.ogrid[mask.region])
        rows, columns = rows - start[0], columns - start[1]
        along = rows * down + columns * right
        blade = (along >= 0) & (along <= down**2 + right**2)
        numbered = morphology.split(mask.values, rows * right > columns * down, blade)
        parts += [(label, Patch(mask.origin, numbered == n)) for n in range(2, numbered.max() + 1)]
    masks: dict[int, Patch] = {}
    infos = {}
    for new, (old, part) in zip(document.unused_labels(len(parts)), parts, strict=True):
        masks[old], masks[new] = difference(masks.get(old) or document.mask_of(old), part), part
        fresh, parent = new_object(new, ()), document.objects[old]
        colour = parent.colour if parent.category else fresh.colour
        infos[new] = replace(parent, name=fresh.name, colour=colour, identity="")
    return with_masks(document, "Cut", masks, infos)


def crossed(
    document: Document, ends: np.ndarray, plane: Plane, preferred: Collection[int] = ()
) -> list[int]:
    """The editable objects under a line, or the preferred ones among them."""
    grids, (start, end) = [plane.cut(layer) for layer in document.layers], ends
    line = np.linspace(start, end, 2 * int(np.abs(end - start).max()) + 2).round().astype(int)
    line = line[((line >= 0) & (line < grids[0].shape)).all(axis=1)]
    under = document.editable(n for grid in grids for n in grid[tuple(line.T)].tolist())
    return _aimed_at(document, under, preferred)


def _aimed_at(document: Document, labels: list[int], preferred: Collection[int]) -> list[int]:
    """The preferred ones among some objects, or else those of the highest layer."""
    groups = document.by_layer(labels)
    return [n for n in labels if n in preferred] or groups.get(max(groups, default=0), [])


def _relabelled(
    document: Document, title: str, where: Patch, old: list[int], new: int, layer: int
) -> Change:
    values = document.layer(layer)[where.region].copy()
    under = values[where.values]
    under[np.isin(under, old)] = new
    values[where.values] = under
    return document.describe(title, Patch(where.origin, values), layer=layer)


def _reshaped(
    document: Document,
    title: str,
    labels: Iterable[int],
    reshape: _Reshape,
    margin: float,
    plane: Plane,
    progress: Progress,
) -> Change:
    """Objects take only background, and one that would vanish stays as it is."""
    chosen, aspect = document.editable(labels), plane.project(document.image.aspect)
    margins, done, changes = [margin / length for length in aspect], count(), []
    for layer, group in document.by_layer(chosen).items():
        grid = plane.cut(document.layer(layer))
        boxes = {
            label: grown(plane.project(document.objects[label].region), margins, grid.shape)
            for label in group
        }
        region = enclosing(boxes.values())
        values = grid[region].copy()
        for label, box in boxes.items():
            progress(next(done) / len(chosen))
            mask, part = grid[box] == label, values[within(box, region)]
            if mask.any() and ((new := reshape(mask, grid[box], aspect)) & mask).any():
                part[mask & ~new] = 0
                part[new & (part == 0)] = label
        patch = Patch(origin_of(region), values).lifted(plane)
        changes.append(document.describe(title, patch, layer=layer))
    return as_one(title, changes)
