"""A document's objects as one coloured mesh, for the 3D view."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from core.document.objects import ObjectInfo
from core.errors import Progress, share_of
from core.imaging.affine import affine_of
from core.imaging.boxes import Patch, origin_of
from core.imaging.image import Image
from core.imaging.layers import Layers, as_layers
from core.imaging.meshes import Surface, joined, surface_of

_MAX_VOXELS_IN_FULL = 1_500_000  # of one object; a bulkier one gets a coarser mesh


@dataclass(frozen=True, eq=False)
class MeshScene:
    """Positions are about the middle of the image, whose longest side has length 1."""

    surfaces: dict[int, Surface]  # by label, to use again
    vertices: np.ndarray
    faces: np.ndarray
    normals: np.ndarray
    colours: np.ndarray
    centre: tuple[float, ...]
    radius: float


def mesh_scene_of(
    image: Image,
    labels: np.ndarray | Layers,
    objects: Mapping[int, ObjectInfo],
    known: Mapping[int, Surface],
    progress: Progress,
) -> MeshScene:
    """The visible objects. Those in `known` have not changed, and are not built again."""
    (matrix, shift), layers = placement_of(image), as_layers(labels)
    surfaces, shown = dict(known), {n: info for n, info in objects.items() if info.visible}
    for done, (label, info) in enumerate(shown.items()):
        if label not in surfaces:
            own = layers[min(info.layer, len(layers) - 1)]  # one label image holds them all
            mask = Patch(origin_of(info.region), own[info.region] == label)
            step = math.ceil((np.count_nonzero(mask.values) / _MAX_VOXELS_IN_FULL) ** (1 / 3))
            watch = share_of(progress, done, len(shown))
            surfaces[label] = surface_of(mask, None, 1.0, max(step, 1), watch).moved(matrix, shift)
    whole = joined([surfaces[label] for label in shown])
    palette = [[*bytes.fromhex(info.colour[1:7]), 255] for info in shown.values()]
    counts = [len(surfaces[label].vertices) for label in shown]
    colours = np.repeat(np.array(palette, np.uint8).reshape(-1, 4), counts, axis=0)
    points = whole.vertices if len(whole.vertices) else frame_of(image)
    low, high = points.min(axis=0), points.max(axis=0)
    return MeshScene(
        surfaces,
        whole.vertices.astype(np.float32),
        whole.faces.astype(np.uint32),
        whole.normals.astype(np.float32),
        colours,
        tuple(((low + high) / 2).tolist()),
        float(np.linalg.norm(high - low) / 2),
    )


def frame_of(image: Image) -> np.ndarray:
    """The twelve edges of the image, as pairs of points."""
    corners = list(product((0, 1), repeat=3))
    edges = [
        end for a in corners for b in corners if a < b and math.dist(a, b) == 1 for end in (a, b)
    ]
    matrix, shift = placement_of(image)
    return (np.array(edges) * image.shape - 0.5) @ matrix.T + shift


def voxel_points(points: np.ndarray, image: Image) -> np.ndarray:
    """Positions in the scene as (z, y, x) on the grid."""
    matrix, shift = placement_of(image)
    return np.linalg.solve(matrix, (points - shift).T).T


def placement_of(image: Image) -> tuple[np.ndarray, np.ndarray]:
    matrix = affine_of(image)[:3, 2::-1]
    if image.direction is None:  # seen from above, a stack looks as it does on the canvas
        matrix = np.diag([1, -1, -1]) @ matrix
    matrix = matrix / (np.linalg.norm(matrix, axis=0) * image.shape).max()
    return matrix, -matrix @ ((np.array(image.shape) - 1) / 2)
