"""Surfaces as STL, in millimetres and in patient coordinates (left, posterior, superior)."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from core.document.objects import ObjectInfo
from core.errors import InputError, Progress, share_of
from core.imaging.affine import affine_of
from core.imaging.image import Image
from core.imaging.layers import Layers, masks_in
from core.imaging.meshes import joined, surface_of

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])


def write(
    path: Path,
    layers: Layers,
    like: Image,
    objects: Mapping[int, ObjectInfo],
    progress: Progress,
) -> None:
    if like.ndim != 3 or like.frames:
        raise InputError("Only objects in a volume have surfaces. Save outlines instead.")
    if not like.calibrated:
        raise InputError("STL is in millimetres, and the voxel size is unknown. Set it first.")
    if not (masks := masks_in(layers)):
        raise InputError("There is no object, so there is no surface.")
    parts = [
        surface_of(mask, progress=share_of(progress, done, len(masks)))
        for done, mask in enumerate(masks.values())
    ]
    affine = affine_of(like)
    surface = joined(parts).moved(affine[:3, 2::-1], affine[:3, 3])
    facets = np.zeros(len(surface.faces), _FACET)
    facets["corners"] = surface.vertices[surface.faces]
    a, b, c = facets["corners"].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    facets["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    path.write_bytes(bytes(80) + len(facets).to_bytes(4, "little") + facets.tobytes())
