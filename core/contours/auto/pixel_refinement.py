"""What is too fine or too long for the network's view is decided by the pixels, if they are plain.

The object is then all of its intensity that is joined to the proposal, but for what touches it from
outside and what the user has corrected. In any other image the network's answer stands.
"""

import numpy as np
from scipy import ndimage

from core.contours.auto.prompts import Marks
from core.contours.auto.proposals import Proposal
from core.contours.auto.proposer import MAX_LOGIT
from core.contours.auto.two_phase import two_phase_split
from core.contours.solver import ContourProblem
from core.imaging.boxes import enclosing, grown, shape_of
from core.imaging.components import components_at, connected_components
from core.imaging.distances import distance_to
from core.imaging.resampling import SamplingGrid, resample
from core.imaging.sampling import read_colours

_OVERVIEW_CELLS = 40_000
_MAX_CELLS = 6_000_000
_PIXEL_LOGIT = 5.0  # for a pixel of exactly the object's intensity


def pixel_logits(
    problem: ContourProblem, proposal: Proposal, coarse: np.ndarray
) -> tuple[SamplingGrid, np.ndarray] | None:
    """The log odds on a fine grid, from those on the network's. None if there is nothing to add."""
    view, shape, bound = proposal.logit_map.grid, problem.image.shape, proposal.bound
    if not (coarse > 0).any():
        return None
    room = [4 * (size > 1) for size in proposal.logit_map.view.shape]
    region = view.pixels(shape) if bound is None else grown(bound.region, room, shape)
    if np.prod(shape_of(region)) > 3 * _OVERVIEW_CELLS:
        overview = SamplingGrid.over(region, _OVERVIEW_CELLS)
        proposed = resample(coarse, view, overview) > 0
        if (
            two_phase_split(
                *read_colours(problem.image.by_channel, overview, problem.image.padding), proposed
            )
            is None
        ):
            return None
    while True:
        grid = SamplingGrid.over(region, _MAX_CELLS)
        logits = _logits_on(problem, proposal, grid, coarse)
        if logits is None:
            return None
        # Without a bound, the object is followed for as far as it goes.
        reached = SamplingGrid.between(*grid.extent(logits > 0), 1).pixels(shape)
        if bound or 0 in room or enclosing([region, grown(reached, 1, shape)]) == region:
            return grid, logits
        region = enclosing([region, grown(reached, shape_of(region), shape)])


def _logits_on(
    problem: ContourProblem, proposal: Proposal, grid: SamplingGrid, coarse: np.ndarray
) -> np.ndarray | None:
    view = proposal.logit_map.grid
    proposed = resample(coarse, view, grid, beyond=-MAX_LOGIT)
    wanted = proposed > 0
    intensity = two_phase_split(
        *read_colours(problem.image.by_channel, grid, problem.image.padding), wanted
    )
    if intensity is None or _is_only_a_rim(resample(intensity > 0, grid, view), coarse > 0):
        return None
    logits = _PIXEL_LOGIT * intensity.clip(-1.5, 1.5)
    np.copyto(logits, proposed, where=_overruled(problem, proposal, grid, intensity, coarse))
    inside = logits > 0
    if proposal.bound is not None:
        inside &= proposal.bound.share(grid, problem.image.shape) > 0.5
    kept = components_at(inside, wanted)
    if not kept.any() or (_size(grid, kept) < 0.7 * _size(grid, wanted)).any():
        return None
    logits[(logits > 0) & ~kept] = -_PIXEL_LOGIT
    logits[_proposed_holes(kept, wanted)] = _PIXEL_LOGIT
    return logits


def _size(grid: SamplingGrid, mask: np.ndarray) -> np.ndarray:
    low, high = grid.extent(mask)
    return high - low + 4


def _is_only_a_rim(solid: np.ndarray, proposed: np.ndarray) -> bool:
    """Whether the intensity is that of a wall, and the object is what the wall encloses."""
    deep = ndimage.minimum_filter(proposed, max(proposed.shape) // 6 + 1)
    return deep.sum() > 0.2 * proposed.sum() and solid[deep].mean() < 0.3 * solid[proposed].mean()


def _proposed_holes(solid: np.ndarray, proposed: np.ndarray) -> np.ndarray:
    """The holes that the network takes for part of the object."""
    gaps, count = ndimage.label(~solid)
    filled = 2 * np.bincount(gaps[proposed], minlength=count + 1) > np.bincount(gaps.ravel())
    filled[0] = False
    for axis in np.flatnonzero(np.array(gaps.shape) > 1):
        filled[gaps.take([0, -1], axis)] = False
    return filled[gaps]


def _overruled(
    problem: ContourProblem,
    proposal: Proposal,
    grid: SamplingGrid,
    intensity: np.ndarray,
    coarse: np.ndarray,
) -> np.ndarray:
    """Where the network or the user knows better than the intensity does."""
    view = proposal.logit_map.grid
    overview = SamplingGrid.over(grid.pixels(problem.image.shape), _OVERVIEW_CELLS)
    proposed = resample(coarse, view, overview, beyond=-MAX_LOGIT) > 0
    overruled = _neighbours(proposal, overview, resample(intensity, grid, overview), proposed)
    if proposal.corrected is not None:
        decided = ndimage.maximum_filter(proposal.corrected, 3)
        overruled |= resample(decided, view, overview, beyond=0) > 0.2
    if not overruled.any():
        return np.zeros((), bool)
    return resample(ndimage.maximum_filter(overruled, 3), overview, grid) > 0.3


def _neighbours(
    proposal: Proposal,
    grid: SamplingGrid,
    intensity: np.ndarray,
    proposed: np.ndarray,
) -> np.ndarray:
    """The areas of the object's intensity that the network left out, and that are other things."""
    solid, own = intensity > 0, (intensity > 0) & proposed
    depth = distance_to(~solid)
    foreign = np.zeros(grid.shape, bool)
    if not own.any():
        return foreign
    if proposal.bound is not None:
        foreign = ~grid.inside(proposal.bound.low - 2, proposal.bound.high + 2)
    for mark in Marks(proposal.marks).near(grid):
        if mark.label != proposal.label:
            foreign |= mark.cells(grid)
    thickness, level = depth[own].max(), np.median(intensity[own & (depth >= depth[own].max() / 2)])
    # A sliver along the edge is the network's inexactness, and must not join two areas.
    left_out = solid & ~proposed & ((depth > 1.5) | ~ndimage.maximum_filter(proposed, 5))
    areas, _ = connected_components(left_out)
    cuts = ndimage.maximum_filter(proposed, 3) & left_out
    others = components_at(left_out, foreign) | (
        left_out & ~components_at(left_out, cuts) & (depth > 2)
    )
    for number in np.unique(areas[cuts]):
        area = areas == number
        theirs, cut = depth[area].max(), depth[area & cuts].max()
        if theirs < max(0.45 * thickness, 2.1):
            continue
        at_cut = intensity[area & cuts & (depth >= cut / 2)].mean()
        beyond = np.median(intensity[area & (depth >= theirs / 2)])
        waisted = cut + 0.5 < 0.85 * min(theirs, thickness)
        if (
            waisted
            or theirs > 1.7 * thickness
            or max(abs(at_cut - level), abs(beyond - level)) > 0.2
        ):
            others |= area
    return others
