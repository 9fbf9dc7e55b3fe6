"""Labels and outlines from several fronts. A contested pixel goes to the surest of them."""

from collections.abc import Sequence

import numpy as np
from skimage.measure import find_contours

from core.contours.auto.front import Front
from core.contours.auto.gestures import Marks
from core.contours.auto.grids import Grid, resampled
from core.contours.auto.looking import SURE
from core.contours.solver import ContourProblem, Outline
from core.imaging.boxes import Patch, Plane, Region, enclosing, origin_of, overlap, shape_of, within


def draw_labels(problem: ContourProblem, fronts: Sequence[Front], marks: Marks) -> Patch:
    shape = problem.image.shape
    regions = [_occupied(front, shape) for front in fronts]
    marked = [mark.mask.region for mark in marks.all if mark.label]
    outer = enclosing([*regions, *marked])
    labels = np.zeros(shape_of(outer), np.uint16)
    for front, region, rivals in zip(fronts, regions, _neighbours(fronts), strict=True):
        if all(shape_of(region)):
            others = [r for r in rivals if r.proposal.label != front.proposal.label]
            inside = _contested(front, others, Grid.of(region)) < 0
            if front.proposal.bound is not None:
                front.proposal.bound.trim(inside, region)
            np.copyto(labels[within(region, outer)], front.proposal.label, where=inside)
    for mark in marks.all:
        shared = overlap(mark.mask.region, outer)
        if all(shape_of(shared)):
            labels[within(shared, outer)][mark.mask.over(shared)] = mark.label
    if problem.excluded is not None:
        labels[problem.excluded[outer] != 0] = 0
    return Patch(origin_of(outer), labels)


def draw_outlines(problem: ContourProblem, fronts: Sequence[Front], plane: Plane) -> list[Outline]:
    outlines = []
    last = np.array(plane.project(problem.image.shape)) - 0.5
    for front, neighbours in zip(fronts, _neighbours(fronts), strict=True):
        grid, label = section_of(front, plane), front.proposal.label
        if grid is None:
            continue
        rivals = [other for other in neighbours if other.proposal.label != label]
        phi = _contested(front, rivals, grid).reshape(plane.project(grid.shape))
        # The mirrored rim closes a curve that reaches the grid's end, half a cell further out.
        padded = np.abs(np.pad(phi, 1, "edge")) + 1e-6
        padded[1:-1, 1:-1] = phi
        for curve in find_contours(padded, 0):
            points = (curve[:-1] - 1) * plane.project(grid.step) + plane.project(grid.origin)
            outlines.append(Outline(label, points.clip(-0.5, last)))
    return outlines


def section_of(front: Front, plane: Plane) -> Grid | None:
    grid, axis = front.grid, plane.axis
    missed = axis is not None and not grid.low[axis] <= plane.index < grid.high[axis]
    return None if missed else grid.section(plane)


def _contested(front: Front, rivals: Sequence[Front], grid: Grid) -> np.ndarray:
    """φ, raised above zero wherever a rival's is lower."""
    phi = front.phi_on(grid)
    for rival in rivals:
        theirs = resampled(rival.phi, rival.grid, grid, beyond=SURE)
        # The lower label wins a tie.
        lead = np.float32(1e-4 if rival.proposal.label > front.proposal.label else -1e-4)
        phi = np.maximum(phi, phi - theirs - lead)
    return phi


def _occupied(front: Front, shape: tuple[int, ...]) -> Region:
    grid, inside, bound = front.grid, front.phi < 0, front.proposal.bound
    low, high = grid.extent(inside) if inside.any() else (grid.low, grid.low)
    near = Grid.between(low - grid.step, high + grid.step, 1).pixels(shape)
    return near if bound is None else overlap(near, bound.region)


def _neighbours(fronts: Sequence[Front]) -> list[list[Front]]:
    """For each front, the others whose grids meet its own."""
    lows, highs = np.array([(front.grid.low, front.grid.high) for front in fronts]).swapaxes(0, 1)
    meeting = (
        np.flatnonzero(((lows < b) & (highs > a)).all(axis=1))
        for a, b in zip(lows, highs, strict=True)
    )
    return [
        [fronts[int(other)] for other in row if other != own] for own, row in enumerate(meeting)
    ]
