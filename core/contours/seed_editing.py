"""The geometry of drawing and editing seeds with a pointer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.contours.seed_masks import rasterise_seed, rasterise_stroke
from core.contours.seeds import Seed
from core.imaging.boxes import Patch, Plane
from core.imaging.image import Image
from core.imaging.outline import Outline

ENCLOSING = ("box", "ellipse", "polygon", "line")
_FEW_CORNERS = 16  # a line with no more was clicked, and each corner has a handle


def drawn_seed(kind: str, points: np.ndarray, plane: Plane, label: int, deep: bool) -> Seed:
    """A seed from points in a plane. In a volume, a `deep` one stands for the whole object."""
    points = np.sort(points, axis=0) if kind in ("box", "ellipse") else points
    return Seed(kind, plane.lift(points), label, axis=plane.axis if deep else None)


def brush_mask(stroke: Seed, image: Image) -> Patch:
    """In a volume the brush is a disc in the slice of its axis, and with no axis a ball.

    A stroke with no radius is the lasso's, and covers all that it encloses.
    """
    plane, radius = stroke.plane, stroke.radius
    if radius is None:
        return rasterise_seed(replace(stroke, kind="polygon"), image)
    if plane.axis is None:
        return rasterise_stroke(stroke.points, radius, image)
    path, finest = np.delete(stroke.points, plane.axis, axis=1), min(plane.project(image.aspect))
    return rasterise_stroke(path, radius / finest, image.section(plane)).lifted(plane)


def deepened(seed: Seed, image: Image) -> Seed:
    """With no automatic depth: a box or an ellipse becomes as deep as its sides are long."""
    axis, plane, corners = seed.axis, seed.plane, seed.points.copy()
    if axis is None:
        return seed
    if seed.kind in ("box", "ellipse"):
        side = np.mean(plane.project(np.ptp(corners, axis=0) * image.aspect))
        half = max(side / image.aspect[axis] / 2, 1)
        depths = plane.index + np.array([-half, half])
        corners[:, axis] = depths.clip(-0.5, image.shape[axis] - 0.5)
    return replace(seed, points=corners, axis=None)


def with_gesture(
    seeds: Sequence[Seed], new: Seed, joins: bool, shown: Sequence[Outline] = ()
) -> tuple[tuple[Seed, ...], int]:
    """The seeds after a gesture, and the label that it got.

    A shape drawn over an earlier one is another try at that object. One drawn elsewhere begins the
    next object. Clicks, strokes and shapes that `join` add to the object that they are labelled as.
    So does a shape with automatic depth that redraws the contour `shown` in its slice, or lies
    behind the seed of an object that has none there: it puts that slice right.
    """
    if new.kind not in ENCLOSING or joins or not seeds:
        return (*seeds, new), new.label
    if new.axis is not None and (fixed := _with_slice(seeds, new, shown)):
        return fixed
    covered = [seed for seed in seeds if seed.label and _is_same_place(seed, new)]
    if covered:
        label = covered[-1].label
        kept = [s for s in seeds if s.label != label or s.kind in ("click", "stroke")]
    else:
        is_used = any(seed.label == new.label for seed in seeds)
        label, kept = max(seed.label for seed in seeds) + 1 if is_used else new.label, list(seeds)
    return (*kept, replace(new, label=label)), label


def _with_slice(
    seeds: Sequence[Seed], new: Seed, shown: Sequence[Outline]
) -> tuple[tuple[Seed, ...], int] | None:
    plane, shapes = new.plane, [s for s in seeds if s.label and s.kind not in ("click", "stroke")]
    for old in shapes:
        if old.plane == plane and _is_same_place(old, new) and not _is_other_piece(old, new):
            again = replace(new, label=old.label)
            return tuple(again if seed is old else seed for seed in seeds), old.label
    lines = [Seed("polygon", plane.lift(line.points), line.label) for line in shown]
    near = [line for line in lines if _redraws(new, line)]
    absent = [old for old in shapes if all(line.label != old.label for line in lines)]
    near.sort(key=lambda line: _shared_area(line, new, plane))
    labels = [line.label for line in near] or [
        old.label
        for old in shapes
        if (
            _is_same_place(old, new)
            if old.plane == plane
            else old in absent and _lies_behind(old, new)
        )
    ]
    own = [old for old in shapes if old.label == new.label]
    is_being_fixed = any(old.plane != plane for old in own)
    if not labels and is_being_fixed and any(_is_beside(old, new) for old in own):
        labels = [new.label]
    return ((*seeds, replace(new, label=labels[-1])), labels[-1]) if labels else None


def _is_beside(old: Seed, new: Seed) -> bool:
    """Whether an outline lies within a quarter of an earlier one's size of it, in its slice."""
    if not (old.kind == new.kind == "polygon" and old.plane == new.plane):
        return False
    one, other = bounds(old), bounds(new)
    gaps = np.maximum(one[0] - other[1], other[0] - one[1])
    return bool((gaps <= np.ptp(one, axis=0) / 4).all())


def _is_other_piece(old: Seed, new: Seed) -> bool:
    """Whether two outlines in a slice lie side by side, as an island does in a bay."""
    if not old.kind == new.kind == "polygon":
        return False
    smaller = min(_shared_area(seed, seed, new.plane) for seed in (old, new))
    return _shared_area(old, new, new.plane) < smaller / 4


def _shared_area(first: Seed, second: Seed, plane: Plane) -> float:
    """The area that two shapes in a slice both enclose, estimated on a grid."""
    from skimage.measure import points_in_poly

    paths = [
        path_of(Seed(seed.kind, seed.points[:, plane.project(range(3))]))
        for seed in (first, second)
    ]
    low = np.max([path.min(axis=0) for path in paths], axis=0)
    sides = (np.min([path.max(axis=0) for path in paths], axis=0) - low).clip(0)
    grid = low + (np.argwhere(np.ones((32, 32))) + 0.5) / 32 * sides
    is_shared = points_in_poly(grid, paths[0]) & points_in_poly(grid, paths[1])
    return float(is_shared.mean() * sides.prod())


def _lies_behind(first: Seed, second: Seed) -> bool:
    """Whether two seeds overlap along the axes that lie in the slices of both."""
    axes = [axis for axis in range(3) if axis not in (first.axis, second.axis)]
    one, other = bounds(first)[:, axes], bounds(second)[:, axes]
    return bool(((one[0] <= other[1]) & (other[0] <= one[1])).all())


def _is_same_place(first: Seed, second: Seed) -> bool:
    return _holds_middle(first, second) or _holds_middle(second, first)


def _redraws(shape: Seed, contour: Seed) -> bool:
    """An outline may trace any part of a contour. A box off its middle is for a neighbour."""
    if shape.kind == "polygon":
        return _is_same_place(shape, contour)
    return _holds_middle(shape, contour) and _holds_middle(contour, shape)


def _holds_middle(outer: Seed, inner: Seed) -> bool:
    (low, high), middle = bounds(outer), bounds(inner).mean(axis=0)
    return bool(((low - 0.5 <= middle) & (middle <= high + 0.5)).all())


def bounds(seed: Seed) -> np.ndarray:
    """The lowest and the highest corner."""
    if seed.mask is not None:
        return np.array([(span.start, span.stop - 1) for span in seed.mask.region], float).T
    return np.array([seed.points.min(axis=0), seed.points.max(axis=0)])


def path_of(seed: Seed) -> np.ndarray:
    """The line to draw for a 2D seed. It returns to its start where the shape is closed."""
    (top, left), (bottom, right) = bounds(seed)
    if seed.kind == "ellipse":
        angles = np.linspace(0, 2 * np.pi, 97)
        circle = np.column_stack([np.sin(angles), np.cos(angles)])
        return (
            np.array([top + bottom, left + right]) / 2 + circle * [bottom - top, right - left] / 2
        )
    if seed.kind in ("box", "mask"):
        return np.array([(top, left), (top, right), (bottom, right), (bottom, left), (top, left)])
    return np.vstack([seed.points, seed.points[:1]]) if seed.kind == "polygon" else seed.points


def handles_of(seed: Seed, gap: float) -> np.ndarray:
    """The points of a 2D seed that can be dragged. On a freehand line they are `gap` apart."""
    if seed.kind in ("box", "ellipse"):
        return path_of(replace(seed, kind="box"))[:4]
    if seed.kind in ("click", "mask"):
        return np.empty((0, 2))
    return seed.points[_handled(seed, gap)]


def _along(seed: Seed) -> np.ndarray:
    """The length of a line up to each point, and for a polygon round to its start."""
    path = np.vstack([seed.points, seed.points[:1]]) if seed.kind == "polygon" else seed.points
    return np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]


def _handled(seed: Seed, gap: float) -> np.ndarray:
    """The indices of the points that have handles."""
    if len(seed.points) <= _FEW_CORNERS:
        return np.arange(len(seed.points))
    along = _along(seed)
    places = np.linspace(0, along[-1], max(int(along[-1] / gap), 3) + 1)
    return np.unique(np.searchsorted(along, places) % len(seed.points))


def distance_to_path(path: np.ndarray, point: np.ndarray) -> float:
    starts, spans = path, np.diff(path, axis=0, append=path[-1:])
    share = ((point - starts) * spans).sum(axis=1) / np.maximum((spans**2).sum(axis=1), 1e-12)
    nearest = starts + share.clip(0, 1)[:, None] * spans
    return float(np.linalg.norm(nearest - point, axis=1).min())


def dragged(seed: Seed, handle: int | None, shift: np.ndarray, plane: Plane, gap: float) -> Seed:
    """A seed with one of `handles_of`, or with None the whole of it, shifted within a plane."""
    shift = Plane(plane.axis, 0).lift(shift)
    if seed.mask is not None:
        origin = tuple(int(start) for start in np.round(seed.mask.origin + shift))
        return replace(seed, mask=replace(seed.mask, origin=origin))
    points = seed.points.copy()
    if handle is None:
        points += shift
    elif seed.kind in ("box", "ellipse"):
        rows, columns = plane.project(range(points.shape[1]))
        points[(0, 0, 1, 1)[handle], rows] += shift[rows]
        points[(0, 1, 1, 0)[handle], columns] += shift[columns]
        points.sort(axis=0)
    else:
        # The points as far as the next handles follow less and less, so the line stays smooth.
        along, handled = _along(seed), _handled(seed, gap)
        period = (along[-1] or 1) if seed.kind == "polygon" else None
        is_held = np.arange(len(handled)) == handle
        share = np.interp(along[: len(points)], along[handled], is_held, period=period)
        points += np.sin(share * np.pi / 2)[:, None] ** 2 * shift
    # A box that is pulled out of its slice has been given a depth.
    is_flat = seed.axis is not None and np.ptp(points[:, seed.axis]) < 1
    return replace(seed, points=points, axis=seed.axis if is_flat else None)
