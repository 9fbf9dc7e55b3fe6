"""The 3D view's scene while a level set is still moving."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from core.document.document import Document
from core.document.mesh_scene import MeshScene, mesh_scene_of, placement_of
from core.document.objects import new_object
from core.errors import Progress
from core.imaging.boxes import Patch
from core.imaging.meshes import Surface, surface_of
from core.imaging.resampling import SamplingGrid

_MOVING = -1  # stands for the contour among the objects' labels


def scene_with_contour(
    document: Document,
    label: int,
    inside: np.ndarray,
    grid: SamplingGrid,
    colour: str,
    known: Mapping[int, Surface],
    progress: Progress,
) -> MeshScene:
    """The objects, with the cells `inside` a contour in the place of the one that it is making."""
    surface = surface_of(Patch((0, 0, 0), inside).trimmed(), grid.step, 1.0, 1, progress)
    matrix, shift = placement_of(document.image)
    known = {**known, _MOVING: surface.moved(matrix, shift + matrix @ grid.origin)}
    objects = {**document.objects, _MOVING: replace(new_object(1, ()), colour=colour)}
    held = document.outlining.held.get(label)
    if held is not None and not held.spared.values.size:
        objects.pop(label, None)
    return mesh_scene_of(document.image, document.layers, objects, known, progress)
