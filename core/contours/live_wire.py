"""The magnetic outline: between two points, the cheapest path, where edges are cheap.

Intelligent scissors (Mortensen and Barrett 1995, doi:10.1145/218380.218442). Departures: a link
costs less by the gradient across it, in one term for the paper's three, and a long path is found on
a shrunken image first.
"""

from itertools import pairwise

import numpy as np

from core.contours.thumbnail import blurred, thumbnail
from core.imaging.boxes import Region, grown
from core.imaging.image import Image
from core.imaging.resampling import SamplingGrid

_CELLS = 80  # a side of the region that is searched
_LINKS = ((0, 1), (1, 0), (1, 1), (1, -1))
_LENGTH_COST = 0.05  # of a link along the strongest edge, where one in a flat area costs 1


def magnetic_outline(image: Image, corners: np.ndarray, closed: bool) -> np.ndarray:
    """The path through these (row, column) points, each of which must lie in the image."""
    ends = [*corners, corners[0]] if closed else list(corners)
    path = np.vstack([magnetic_path(image, *pair)[:-1] for pair in pairwise(ends)])
    return path if closed else np.vstack([path, corners[-1]])


def magnetic_path(
    image: Image, start: np.ndarray, end: np.ndarray, refine: bool = True
) -> np.ndarray:
    """From `start` to `end`, both included. Without `refine`, a long path is quick and coarse."""
    from scipy.ndimage import gaussian_filter1d

    length = float(np.hypot(*((end - start) * image.aspect)))
    region = _around(image, np.array([start, end]), 0.5 * length + 6)
    path, cell = _cheapest_path(image, region, start, end)
    if refine and cell > 1 and len(path) > 2:
        # The pieces end where the coarse path was, and then overlap by half to mend those places.
        for first in (0, 8):
            marks = path[_every(path, first * cell, 16 * cell)]
            boxes = [(_around(image, np.array(pair), 5 * cell), *pair) for pair in pairwise(marks)]
            path = np.vstack([_cheapest_path(image, *box)[0][:-1] for box in boxes] + [end])
    smooth = gaussian_filter1d(path, 1, axis=0, mode="nearest")  # no stairs
    return np.vstack([start, smooth[1:-1], end])


def snapped(image: Image, point: np.ndarray, reach: float) -> np.ndarray:
    """The place of the strongest edge within so many pixels, or the point if none stands out."""
    grid, slopes = _gradient(image, _around(image, point[None], reach + 4))
    places = np.moveaxis(np.indices(grid.shape), 0, -1) * grid.step + grid.origin
    apart = np.hypot(*np.moveaxis((places - point) * image.aspect, -1, 0)) / max(reach, 1)
    strength = np.sqrt((slopes**2).sum(axis=(0, -1)))
    score = strength * (1 - apart**2 / 2) * (apart <= 1)
    is_clear = score.max() > 3 * np.quantile(strength, 0.25)
    return places.reshape(-1, 2)[score.argmax()] if is_clear else point


def _cheapest_path(
    image: Image, region: Region, start: np.ndarray, end: np.ndarray
) -> tuple[np.ndarray, float]:
    """By Dijkstra's algorithm. Also the size of the cells that it was found on."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    grid, slopes = _gradient(image, region)
    lengths, (rows, columns) = np.multiply(grid.step, image.aspect), grid.shape
    nodes = np.arange(rows * columns, dtype=np.int32).reshape(grid.shape)
    strong = np.quantile(np.sqrt((slopes**2).sum(axis=(0, -1))), 0.98) + 1e-30
    links = []
    for down, across in _LINKS:
        here = slice(rows - down), slice(max(-across, 0), columns - max(across, 0))
        there = slice(down, rows), slice(max(across, 0), columns - max(-across, 0))
        y, x = (down, across) * lengths
        normal = (x * slopes[0] - y * slopes[1]) / np.hypot(y, x)
        edge = np.sqrt(((normal[here] + normal[there]) ** 2).sum(axis=-1)) / 2 / strong
        cost = np.hypot(y, x) * (_LENGTH_COST + 1 / (1 + 3 * edge) ** 2)
        links.append((cost.ravel(), nodes[here].ravel(), nodes[there].ravel()))
    costs, sources, targets = map(np.concatenate, zip(*links, strict=True))
    graph = coo_array((costs, (sources, targets)), (nodes.size, nodes.size))
    cells = np.rint((np.array([start, end]) - grid.origin) / grid.step).astype(int)
    first, last = nodes[tuple(cells.clip(0, (rows - 1, columns - 1)).T)]
    towards_last, path = dijkstra(graph, False, last, return_predecessors=True)[1], [first]
    while path[-1] != last:
        path.append(towards_last[path[-1]])
    places = np.column_stack(np.divmod(path, columns)) * grid.step + grid.origin
    return np.vstack([start, places[1:-1], end]), min(grid.step)


def _gradient(image: Image, region: Region) -> tuple[SamplingGrid, np.ndarray]:
    """(axis, row, column, channel), with each channel in units of its usual slope."""
    small = thumbnail(image.by_channel, region, image.aspect, _CELLS)
    padded = np.pad(blurred(small.values, 1.0), ((1, 1), (1, 1), (0, 0)), "edge")
    lengths = np.multiply(small.grid.step, image.aspect)
    slopes = np.nan_to_num(np.gradient(padded, *lengths, axis=(0, 1)))[:, 1:-1, 1:-1]
    return small.grid, slopes / (abs(slopes).mean(axis=(0, 1, 2)) + 1e-150)


def _around(image: Image, points: np.ndarray, margin: float) -> Region:
    held = np.rint(points).clip(0, np.array(image.shape) - 1).astype(int)
    box = tuple(map(slice, held.min(axis=0).tolist(), (held.max(axis=0) + 1).tolist()))
    return grown(box, [margin / length for length in image.aspect], image.shape)


def _every(path: np.ndarray, first: float, gap: float) -> np.ndarray:
    """The indices of both ends, and of points about `gap` apart along a path from `first` on."""
    along = np.concatenate([[0], np.hypot(*np.diff(path, axis=0).T).cumsum()])
    inner = np.searchsorted(along, np.arange(first, along[-1], gap))
    return np.unique([0, *inner, len(path) - 1])
