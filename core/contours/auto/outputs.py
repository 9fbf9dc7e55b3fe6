"""Labels and outlines of several objects. A contested pixel goes to the surest of them."""

import math
from collections.abc import Sequence

import numpy as np

from core.contours.auto.object_state import ObjectState
from core.contours.auto.prompts import Marks
from core.contours.auto.proposer import MAX_LOGIT
from core.contours.solver import ContourProblem, Outline
from core.imaging.boxes import Patch, Plane, Region, enclosing, origin_of, overlap, shape_of, within
from core.imaging.resampling import SamplingGrid
from core.imaging.tracing import trace

_SLAB_VOXELS = 2_000_000


def draw_labels(problem: ContourProblem, objects: Sequence[ObjectState], marks: Marks) -> Patch:
    shape = problem.image.shape
    regions = [_occupied(contour, shape) for contour in objects]
    marked = [mark.mask.region for mark in marks.all if mark.label]
    outer = enclosing([*regions, *marked])
    labels = np.zeros(shape_of(outer), np.uint16)
    for contour, region, rivals in zip(objects, regions, _neighbours(objects), strict=True):
        others = [r for r in rivals if r.proposal.label != contour.proposal.label]
        for slab in _slabs(region):
            inside = _contested(contour, others, SamplingGrid.of(slab)) < 0
            if contour.proposal.bound is not None:
                contour.proposal.bound.trim(inside, slab)
            np.copyto(labels[within(slab, outer)], contour.proposal.label, where=inside)
    for mark in marks.all:
        shared = overlap(mark.mask.region, outer)
        if all(shape_of(shared)):
            labels[within(shared, outer)][mark.mask.over(shared)] = mark.label
    if problem.excluded is not None:
        np.copyto(labels, 0, where=problem.excluded[outer].astype(bool, copy=False))
    return Patch(origin_of(outer), labels)


def draw_outlines(
    problem: ContourProblem, objects: Sequence[ObjectState], plane: Plane
) -> list[Outline]:
    outlines = []
    last = np.array(plane.project(problem.image.shape)) - 0.5
    for contour, neighbours in zip(objects, _neighbours(objects), strict=True):
        grid, label = section_of(contour, plane), contour.proposal.label
        if contour.has_pixel_detail:
            grid = _pixel_section(_occupied(contour, problem.image.shape), plane)
        if grid is None:
            continue
        rivals = [other for other in neighbours if other.proposal.label != label]
        phi = _contested(contour, rivals, grid).reshape(plane.project(grid.shape))
        for outline in trace(phi, label, plane.project(grid.origin), plane.project(grid.step)):
            outlines.append(Outline(label, outline.points.clip(-0.5, last)))
    return outlines


def section_of(contour: ObjectState, plane: Plane) -> SamplingGrid | None:
    grid, axis = contour.grid, plane.axis
    missed = axis is not None and not grid.low[axis] <= plane.index < grid.high[axis]
    return None if missed else grid.section(plane)


def _slabs(region: Region) -> list[Region]:
    """A large organ's φ all at once takes longer to allocate than to work out."""
    if not all(shape := shape_of(region)):
        return []
    first, depth = region[0], max(_SLAB_VOXELS // math.prod(shape[1:]), 1)
    starts = range(first.start, first.stop, depth)
    return [(slice(start, min(start + depth, first.stop)), *region[1:]) for start in starts]


def _pixel_section(region: Region, plane: Plane) -> SamplingGrid | None:
    span = slice(0, 1) if plane.axis is None else region[plane.axis]
    meets = all(shape_of(region)) and span.start <= plane.index < span.stop
    return SamplingGrid.of(region).section(plane) if meets else None


def _contested(
    contour: ObjectState, rivals: Sequence[ObjectState], grid: SamplingGrid
) -> np.ndarray:
    """φ, raised above zero wherever a rival's is lower. A cavity always wins from its wall."""
    phi = contour.phi_on(grid)
    for rival in rivals:
        if contour.proposal.lies_in(rival.proposal):
            continue
        theirs = rival.phi_on(grid, beyond=MAX_LOGIT)
        if rival.proposal.lies_in(contour.proposal):
            phi = np.maximum(phi, -theirs)
            continue
        # The lower label wins a tie.
        lead = np.float32(1e-4 if rival.proposal.label > contour.proposal.label else -1e-4)
        phi = np.maximum(phi, phi - theirs - lead)
    return phi


def _occupied(contour: ObjectState, shape: tuple[int, ...]) -> Region:
    grid, inside, bound = contour.grid, contour.phi < 0, contour.proposal.bound
    low, high = grid.extent(inside) if inside.any() else (grid.low, grid.low)
    near = SamplingGrid.between(low - grid.step, high + grid.step, 1).pixels(shape)
    given = [contour.proposal.kept, *(known.lifted for known in contour.proposal.slices)]
    regions = [mask.region for mask in given if mask and mask.values.size]
    near = enclosing([near, *regions] if inside.any() or not regions else regions)
    return near if bound is None else overlap(near, bound.region)


def _neighbours(objects: Sequence[ObjectState]) -> list[list[ObjectState]]:
    """For each contour, the others whose grids meet its own."""
    lows, highs = np.array([(contour.grid.low, contour.grid.high) for contour in objects]).swapaxes(
        0, 1
    )
    meeting = (
        np.flatnonzero(((lows < b) & (highs > a)).all(axis=1))
        for a, b in zip(lows, highs, strict=True)
    )
    return [
        [objects[int(other)] for other in row if other != own] for own, row in enumerate(meeting)
    ]
