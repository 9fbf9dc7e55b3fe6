"""How a seed that was drawn in one slice appears in the slices across it."""

import numpy as np

from core.contours.seeds import Seed
from core.imaging.boxes import Plane


def section_in(seed: Seed, plane: Plane) -> Seed | None:
    """The 2D seed in a plane. A line that only passes through the plane has none."""
    return None if _passes_through(seed, plane) else seed.section(plane)


def crossings(seed: Seed, plane: Plane) -> np.ndarray:
    """The (row, column) points at which a drawn line passes through a plane."""
    if not _passes_through(seed, plane):
        return np.empty((0, 2))
    points = np.vstack([seed.points, seed.points[:1]]) if seed.kind == "polygon" else seed.points
    heights = points[:, plane.axis] - plane.index
    at = np.flatnonzero((heights[:-1] < 0) != (heights[1:] < 0))
    shares = heights[at] / (heights[at] - heights[at + 1])
    met = points[at] + shares[:, None] * (points[at + 1] - points[at])
    return met[:, plane.project(range(3))]


def _passes_through(seed: Seed, plane: Plane) -> bool:
    is_line = seed.kind in ("stroke", "polygon", "line")
    return is_line and plane.axis is not None and bool(np.ptp(seed.points[:, plane.axis]) > 1)
