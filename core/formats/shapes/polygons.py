"""Polygons to pixels, and holes to keyholes. Points are (row, column), with centres on integers."""

from collections.abc import Sequence

import numpy as np

from core.imaging.boxes import Patch, difference, union

_SAMPLES = 64  # across a ring, to see whether it lies within another
_STRAY = 0.01  # the share of a hole that may lie outside, as where rounded outlines touch
_SAME_AREA = 0.999


def fill(rings: Sequence[np.ndarray], shape: Sequence[int]) -> Patch:
    """The pixels whose centres lie inside an odd number of rings, within a picture of `shape`.

    A centre on an edge goes to the polygon on its left, as in ImageJ, so neighbours never overlap.
    """
    if not (rings := [ring for ring in rings if len(ring) > 2]):
        return Patch((0, 0), np.zeros((0, 0), bool))
    points, following = _linked(rings)
    _, rows, columns = _crossings(points, following, shape[0])
    if not len(rows):
        return Patch((0, 0), np.zeros((0, 0), bool))
    columns = np.clip(np.floor(columns + 1e-8) + 1, 0, shape[1]).astype(int)
    top, left = int(rows.min()), int(columns.min())
    flips = np.zeros((rows.max() - top + 1, columns.max() - left + 1), bool)
    np.logical_xor.at(flips, (rows - top, columns - left), True)
    return Patch((top, left), np.logical_xor.accumulate(flips, axis=1)).trimmed()


def fill_nested(rings: Sequence[np.ndarray], shape: Sequence[int]) -> Patch:
    """As `fill`, but only a ring within another is a hole. Rings that cross or repeat add up."""
    if len(rings) < 2:
        return fill(rings, shape)
    rings = sorted(rings, key=_area, reverse=True)
    areas = np.array([_area(ring) for ring in rings])
    lows, highs = (np.array([end(ring, axis=0) for ring in rings]) for end in (np.min, np.max))
    masks = [fill([ring], shape) for ring in rings]
    levels = np.zeros(len(rings), int)  # 0 is outermost, 1 a hole, 2 an island in it
    for n, (ring, middle) in enumerate(zip(rings, (lows + highs) / 2, strict=True)):
        may_hold = ((lows < middle) & (middle < highs)).all(1) & (areas[n] < _SAME_AREA * areas)
        around = [m for m in np.flatnonzero(may_hold) if _lies_within(ring, rings[m])]
        levels[n] = levels[around].max(initial=-1) + 1
        for m in around if levels[n] % 2 else ():
            masks[m] = difference(masks[m], masks[n])
    return union([mask for mask, level in zip(masks, levels, strict=True) if not level % 2])


def _area(ring: np.ndarray) -> float:
    y, x = (ring - ring[0]).T
    return abs(float(y[:-1] @ x[1:] - y[1:] @ x[:-1])) / 2


def _lies_within(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Judged on a grid of its own, so that the image's pixel size and borders play no part."""
    low, scale = inner.min(axis=0), _SAMPLES / np.ptp(inner, axis=0).clip(1e-6)
    own, other = (fill([(ring - low) * scale - 0.5], (_SAMPLES,) * 2) for ring in (inner, outer))
    return bool(difference(own, other).values.sum() < _STRAY * own.values.sum())


def keyholed(polygon: Sequence[np.ndarray]) -> np.ndarray:
    """An outer ring and its holes as one ring, which visits each hole through a slit of no width.

    That is how DICOM asks for holes, and it fills alike under every rule. The rings are those of
    `polygons_of`: each slit runs left from its hole, between two rows of pixel centres.
    """
    if len(polygon) == 1:
        return polygon[0]
    points, following = _linked(polygon)
    lift = np.array([0.75, 0])  # so that the rows searched are a quarter below the centres
    edges, rows, columns = _crossings(points + lift, following, np.inf)
    order = np.lexsort((columns, rows))
    edges, cuts = edges[order], np.column_stack([rows, columns])[order] - lift
    rings = np.repeat(np.arange(len(polygon)), [len(ring) for ring in polygon])
    from_left = np.argsort(cuts[:, 1], kind="stable")
    holes = from_left[np.unique(rings[edges[from_left]], return_index=True)[1][1:]]
    # Each slit has two ends, and the ring passes twice through each.
    ends = np.repeat(np.column_stack([holes, holes - 1]).ravel(), 2)
    on_edge = np.concatenate([np.arange(len(points)), edges[ends]])
    nodes = np.concatenate([points, cuts[ends]])
    order = np.lexsort((np.abs(nodes - points[on_edge]).sum(axis=1), on_edge))
    successor = np.empty_like(order)
    successor[order] = order[_successors(np.bincount(rings[on_edge]))]
    slits = np.arange(len(points), len(nodes), 4)
    successor[slits], successor[slits + 2] = slits + 3, slits + 1
    path, steps = [0], successor.tolist()
    while node := steps[path[-1]]:
        path.append(node)
    return nodes[path]


def _linked(rings: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """All points, and for each the index of the next on its ring."""
    return np.concatenate(rings).astype(float), _successors(np.array([len(r) for r in rings]))


def _successors(sizes: np.ndarray) -> np.ndarray:
    following, ends = np.arange(1, sizes.sum() + 1), np.cumsum(sizes)
    following[ends - 1] = ends - sizes
    return following


def _crossings(
    points: np.ndarray, following: np.ndarray, height: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where edges meet the whole rows from 0 up to `height`: each one's edge, row and column."""
    starts, ends = points, points[following]
    first, last = np.clip(np.floor(np.sort([starts[:, 0], ends[:, 0]], axis=0)) + 1, 0, height)
    counts = (last - first).astype(int)
    edges = np.repeat(np.arange(len(points)), counts)
    rows = np.arange(len(edges)) + (first.astype(int) - np.cumsum(counts) + counts)[edges]
    (y0, x0), (y1, x1) = starts[edges].T, ends[edges].T
    return edges, rows, x0 + (rows - y0) * (x1 - x0) / (y1 - y0)
