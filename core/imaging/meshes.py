"""The outlines and surfaces of masks, to a fraction of a pixel."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, product

import numpy as np

from core.errors import Progress, no_progress
from core.imaging.boxes import Patch, origin_of

# However smooth, an outline stays this far (in field value) from crossing a pixel's centre.
_CLEARANCE = 0.02
_BLOCK = 48


@dataclass(frozen=True, eq=False)
class Surface:
    """A closed mesh, in which a vertex may be listed twice.

    Its faces wind anticlockwise from outside, taking the axes as they stand.
    """

    vertices: np.ndarray  # (count, 3)
    faces: np.ndarray  # (count, 3) indices of vertices
    normals: np.ndarray  # outwards at each vertex, of any length

    @property
    def area(self) -> float:
        a, b, c = self.vertices[self.faces.T]
        return float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2)

    @property
    def volume(self) -> float:
        a, b, c = self.vertices[self.faces.T]
        return float((a * np.cross(b, c)).sum() / 6)

    def moved(self, matrix: np.ndarray, shift: np.ndarray) -> "Surface":
        """After a linear map and a shift. A mirror turns a mesh inside out, which this mends."""
        faces = self.faces[:, ::-1] if np.linalg.det(matrix) < 0 else self.faces
        return Surface(
            self.vertices @ matrix.T + shift, faces, self.normals @ np.linalg.inv(matrix)
        )


def objects_in(labels: np.ndarray) -> Iterator[tuple[int, Patch]]:
    """Each label with its mask."""
    from scipy.ndimage import find_objects

    last = int(labels.max(initial=0))
    if last and np.count_nonzero(lone := labels == last) == np.count_nonzero(labels):
        yield last, Patch((0,) * labels.ndim, lone).trimmed()  # much quicker for a large one
        return
    for label, region in enumerate(find_objects(labels), 1):
        if region is not None:
            yield label, Patch(origin_of(region), labels[region] == label)


def signed_area(ring: np.ndarray) -> float:
    """Positive for the outer rings of `polygons_of`, and negative for holes."""
    rows, columns = (ring - ring[0]).T
    return float(rows[:-1] @ columns[1:] - columns[:-1] @ rows[1:]) / 2


def polygons_of(mask: Patch) -> list[list[np.ndarray]]:
    """For each piece of a 2D mask, its outer ring and then its holes, with only their corners."""
    from core.imaging.components import connected_components
    from core.imaging.tracing import trace_mask

    pieces, _ = connected_components(mask.values)
    polygons = []
    for _, piece in objects_in(pieces):
        # Traced from outside, pixels that share a corner stay joined. The first ring is the frame.
        around = ~np.pad(piece.values, 1)
        _, *outlines = trace_mask(around, origin=np.subtract(piece.origin, 1).tolist())
        rings = sorted((each.points for each in outlines), key=signed_area, reverse=True)
        polygons.append([_corners(ring) + mask.origin for ring in rings])
    return polygons


def surface_of(
    mask: Patch,
    spacing: Sequence[float] | None = None,
    smooth: float = 0.0,
    step: int = 1,
    progress: Progress = no_progress,
) -> Surface:
    """The surface of a 3D mask, with vertices in (z, y, x) times `spacing`.

    `smooth` is a σ in voxels. A `step` above 1 gives a coarser mesh, and may miss thin parts.
    """
    from scipy.ndimage import map_coordinates
    from skimage.measure import marching_cubes

    inside = Patch((0, 0, 0), mask.values[::step, ::step, ::step])
    halo, parts = math.ceil(3 * smooth) + 1, []
    middle = (slice(halo, -halo),) * 3
    # In blocks: those with no surface cost little, and none holds the GIL for long.
    for corner in product(*(range(-1, size, _BLOCK) for size in inside.values.shape)):
        progress((corner[0] + 1) / (len(inside.values) + 1))
        spans = zip(corner, inside.values.shape, strict=True)
        block = inside.over(
            tuple(slice(at - halo, min(at + _BLOCK, n) + 1 + halo) for at, n in spans)
        )
        if block[middle].all() or not block[middle].any():
            continue
        field = _field(block != 0, smooth)
        # Just under a half, so that voxels that share only an edge leave no ambiguous face.
        vertices, faces, normals, _ = marching_cubes(
            field[middle], 0.4999, gradient_direction="ascent"
        )
        if smooth:  # from the halo too, so that no seam shows
            slopes = (map_coordinates(s, vertices.T + halo, order=1) for s in np.gradient(field))
            normals = -np.column_stack(list(slopes))
        parts.append(Surface(vertices + np.array(corner, float), faces, normals))
    scale = np.diag(np.ones(3) if spacing is None else np.array(spacing, float))
    return joined(parts).moved(scale * step, scale @ mask.origin)


def joined(surfaces: Sequence[Surface]) -> Surface:
    surfaces = [Surface(np.empty((0, 3)), np.empty((0, 3), np.int32), np.empty((0, 3))), *surfaces]
    starts = accumulate((len(surface.vertices) for surface in surfaces), initial=0)
    return Surface(
        np.concatenate([surface.vertices for surface in surfaces]),
        np.concatenate([s.faces + start for s, start in zip(surfaces, starts, strict=False)]),
        np.concatenate([surface.normals for surface in surfaces]),
    )


def _field(inside: np.ndarray, smooth: float) -> np.ndarray:
    """A field that is above ½ exactly inside."""
    field = inside.astype(np.float32)
    if smooth:
        from scipy.ndimage import gaussian_filter

        field = gaussian_filter(field, smooth, mode="constant", truncate=3)
        np.maximum(field, 0.5 + _CLEARANCE, out=field, where=inside)
        np.minimum(field, 0.5 - _CLEARANCE, out=field, where=~inside)
    return field


def _corners(ring: np.ndarray) -> np.ndarray:
    steps = np.diff(ring, axis=0, prepend=ring[-1:], append=ring[:1])
    return ring[(steps[1:] != steps[:-1]).any(axis=1)]
