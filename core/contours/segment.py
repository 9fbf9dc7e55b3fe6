"""From a scene to its solver, and from a run to labels."""

from typing import Any

import numpy as np

from core.contours.footprints import check_placement
from core.contours.methods import METHODS
from core.contours.solver import ContourSolver, Scene
from core.document.image import Image
from core.document.regions import Patch
from core.errors import InputError
from core.solving.catalogue import find_method
from core.solving.run import Run


def make_solver(scene: Scene, method: str) -> ContourSolver[Any]:
    """The solver for a scene, or a refusal that says what is wrong with the scene."""
    solver_class = find_method(METHODS, method)
    if not scene.labels:
        raise InputError("There is no seed for an object. Mark one with a box or a click.")
    if scene.image.ndim not in solver_class.dimensions:
        raise InputError(f"The {method} method works on one slice, and this image is a volume.")
    for seed in scene.seeds:
        check_placement(seed, scene.image)
    _check_contrast(scene.image)
    if len(scene.labels) > 1 and not solver_class.joint_labels:
        from core.contours.several import Several

        return Several(scene, solver_class)
    return solver_class(scene)


def free_labels(run: Run[Any]) -> Patch:
    """The labels of a contour run as it stands, outside the accepted objects."""
    solver = run.solver
    assert isinstance(solver, ContourSolver)
    patch, taken = solver.labels(run.state), solver.scene.taken
    if taken is None:
        return patch
    return Patch(patch.origin, patch.values * (taken[patch.region] == 0))


def _check_contrast(image: Image) -> None:
    # A sparse look settles nearly every image, without touching all of a large one.
    sparse = tuple(slice(None, None, max(size // 16, 1)) for size in image.shape)
    grid_axes = tuple(range(image.ndim))
    for pixels in (image.by_channel[sparse], image.by_channel):
        if pixels.dtype.kind == "f":
            pixels = np.where(np.isfinite(pixels), pixels, np.nan)
        if (np.fmax.reduce(pixels, grid_axes) > np.fmin.reduce(pixels, grid_axes)).any():
            return
    raise InputError("The image is flat: all its pixels have one value, so there is no edge.")
