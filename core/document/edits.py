"""Corrections to objects, in 2D and 3D. Each returns a Change for `Document.commit`.

None of them touches an object that is locked or hidden. With a `plane`, only that slice changes.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import numpy as np

from core.document.document import Change, Document
from core.document.objects import new_object
from core.errors import Progress, no_progress
from core.imaging import morphology
from core.imaging.boxes import Patch, Plane, enclosing, grown, origin_of, within

# From an object's mask, the labels around it and the pixels' aspect, to its new mask.
_Reshape = Callable[[np.ndarray, np.ndarray, tuple[float, ...]], np.ndarray]


def touched(document: Document, mask: Patch) -> list[int]:
    """The editable objects under a mask, the most covered first."""
    counts = np.bincount(document.labels[mask.region][mask.values])
    return sorted(document.editable(np.flatnonzero(counts).tolist()), key=lambda n: -counts[n])


def paint(
    document: Document, stroke: Patch, label: int, over: Collection[int] | None = None
) -> Change:
    """Give the pixels of a stroke to an object, which may be a new one.

    It takes them from the objects in `over`, or from all that are editable.
    """
    under = [n for n in touched(document, stroke) if over is None or n in over]
    return _relabelled(document, "Brush", stroke, [0, *under], label)


def erase(document: Document, stroke: Patch, preferred: Collection[int] = ()) -> Change:
    """If the stroke touches any of the preferred objects, it spares all others."""
    under = touched(document, stroke)
    return _relabelled(document, "Erase", stroke, _preferring(under, preferred), 0)


def delete(document: Document, labels: Iterable[int]) -> Change:
    return _absorbed(document, "Delete", document.editable(labels), 0)


def merge(document: Document, labels: Iterable[int]) -> Change:
    """The object with the lowest label takes the others in."""
    chosen = document.editable(labels)
    return _absorbed(document, "Merge", chosen[1:], min(chosen, default=0))


def fill_holes(
    document: Document,
    labels: Iterable[int],
    plane: Plane = Plane(),
    progress: Progress = no_progress,
) -> Change:
    def fill(mask: np.ndarray, around: np.ndarray, aspect: tuple[float, ...]) -> np.ndarray:
        return morphology.filled(mask)

    return _reshaped(document, "Fill holes", labels, fill, 0, plane, progress)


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
    if not (labels := crossed(document, ends, plane, preferred)):
        return document.describe("Cut")
    region = enclosing(document.objects[label].region for label in labels)
    values, parts, (start, end) = document.labels[region].copy(), [], ends
    down, right = end - start
    for label in labels:
        mask = document.mask_of(label)
        rows, columns = plane.project(np.ogrid[mask.region])
        rows, columns = rows - start[0], columns - start[1]
        along = rows * down + columns * right
        blade = (along >= 0) & (along <= down**2 + right**2)
        numbered = morphology.split(mask.values, rows * right > columns * down, blade)
        parts += [(label, mask.region, numbered == n) for n in range(2, numbered.max() + 1)]
    infos = {}
    for new, (old, box, part) in zip(document.unused_labels(len(parts)), parts, strict=True):
        values[within(box, region)][part] = new
        fresh, parent = new_object(new, box), document.objects[old]
        colour = parent.colour if parent.category else fresh.colour
        infos[new] = replace(parent, name=fresh.name, colour=colour, identity="")
    return document.describe("Cut", Patch(origin_of(region), values), infos)


def crossed(
    document: Document, ends: np.ndarray, plane: Plane, preferred: Collection[int] = ()
) -> list[int]:
    """The editable objects under a line, or the preferred ones among them."""
    grid, (start, end) = plane.cut(document.labels), ends
    line = np.linspace(start, end, 2 * int(np.abs(end - start).max()) + 2).round().astype(int)
    line = line[((line >= 0) & (line < grid.shape)).all(axis=1)]
    return _preferring(document.editable(grid[tuple(line.T)].tolist()), preferred)


def _preferring(labels: list[int], preferred: Collection[int]) -> list[int]:
    return [label for label in labels if label in preferred] or labels


def _relabelled(document: Document, title: str, where: Patch, old: list[int], new: int) -> Change:
    values = document.labels[where.region].copy()
    under = values[where.values]
    under[np.isin(under, old)] = new
    values[where.values] = under
    return document.describe(title, Patch(where.origin, values))


def _absorbed(document: Document, title: str, old: list[int], new: int) -> Change:
    if not old:
        return document.describe(title)
    region = enclosing(document.objects[label].region for label in old)
    values = document.labels[region].copy()
    for label in old:
        part = values[within(document.objects[label].region, region)]
        part[part == label] = new
    return document.describe(title, Patch(origin_of(region), values))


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
    grid, aspect = plane.cut(document.labels), plane.project(document.image.aspect)
    margins = [margin / length for length in aspect]
    boxes = {
        label: grown(plane.project(document.objects[label].region), margins, grid.shape)
        for label in document.editable(labels)
    }
    if not boxes:
        return document.describe(title)
    region = enclosing(boxes.values())
    values = grid[region].copy()
    for done, (label, box) in enumerate(boxes.items()):
        progress(done / len(boxes))
        mask, part = grid[box] == label, values[within(box, region)]
        if mask.any() and ((new := reshape(mask, grid[box], aspect)) & mask).any():
            part[mask & ~new] = 0
            part[new & (part == 0)] = label
    return document.describe(title, Patch(origin_of(region), values).lifted(plane))
