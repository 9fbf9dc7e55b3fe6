"""Surfaces as STL, in millimetres and in patient coordinates (left, posterior, superior)."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import trimesh

from core.document.objects import ObjectInfo
from core.errors import InputError, Progress
from core.imaging.affine import affine_of
from core.imaging.image import Image
from core.imaging.meshes import joined, objects_in, surface_of
from core.progress import share_of


def write(
    path: Path,
    labels: np.ndarray,
    like: Image,
    objects: Mapping[int, ObjectInfo],
    progress: Progress,
) -> None:
    if like.ndim != 3 or like.frames:
        raise InputError("Only objects in a volume have surfaces. Save outlines instead.")
    if not like.calibrated:
        raise InputError("STL is in millimetres, and the voxel size is unknown. Set it first.")
    last = int(labels.max())
    if not last:
        raise InputError("There is no object, so there is no surface.")
    parts = [
        surface_of(mask, progress=share_of(progress, label - 1, last))
        for label, mask in objects_in(labels)
    ]
    affine = affine_of(like)
    surface = joined(parts).moved(affine[:3, 2::-1], affine[:3, 3])
    trimesh.Trimesh(surface.vertices, surface.faces, process=False).export(path, "stl")
