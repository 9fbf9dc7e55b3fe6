"""From a problem to its solver, and from a run to labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from core.contours.methods import METHODS
from core.contours.seed_editing import deepened
from core.contours.seed_masks import check_placement
from core.contours.solver import ContourProblem, ContourSolver
from core.errors import InputError
from core.imaging.boxes import Patch
from core.imaging.image import Image
from core.solving.catalogue import find_method
from core.solving.run import Run


def make_solver(problem: ContourProblem, method: str) -> ContourSolver[Any]:
    """The solver for a problem, or a refusal that says what is wrong with the problem."""
    solver_class = find_method(METHODS, method)
    if not problem.labels:
        raise InputError("There is no seed for an object. Mark one with a box or a click.")
    drawing = [seed for seed in problem.seeds if seed.label]
    is_kept = not any(seed.refine for seed in drawing) and any(
        seed.mask is None for seed in drawing
    )
    if not is_kept and problem.image.ndim not in solver_class.dimensions:
        raise InputError(f"The {method} method works on one slice, and this image is a volume.")
    for seed in problem.seeds:
        check_placement(seed, problem.image)
    if is_kept:
        from core.contours.as_drawn import AsDrawn

        return AsDrawn(problem, solver_class)
    _check_contrast(problem.image)
    if not solver_class.finds_depth:
        problem = replace(problem, seeds=tuple(deepened(s, problem.image) for s in problem.seeds))
    if len(problem.labels) > 1 and not solver_class.joint_labels:
        from core.contours.per_label import PerLabelSolver

        return PerLabelSolver(problem, solver_class)
    return solver_class(problem)


def free_labels(run: Run[Any]) -> Patch:
    """The labels of a contour run as it stands, outside the accepted objects."""
    solver = run.solver
    assert isinstance(solver, ContourSolver)
    patch, problem = solver.labels(run.state), solver.problem
    excluded = problem.excluded if problem.passable is None else problem.passable
    if excluded is None:
        return patch
    return Patch(patch.origin, patch.values * (excluded[patch.region] == 0))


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
