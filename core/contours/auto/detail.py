"""What is too fine or too long for the network's view is decided by the pixels, if they are plain.

The object is then all of its tone that is joined to the proposal, but for what touches it from
outside and what the user has corrected. In any other image the network's answer stands.
"""

import numpy as np
from scipy import ndimage

from core.contours.auto.gestures import Marks
from core.contours.auto.grids import Grid, distance_to, resampled
from core.contours.auto.looking import SURE, pieces_at
from core.contours.auto.proposals import Proposal
from core.contours.auto.reading import read_colours
from core.contours.auto.tones import two_tones
from core.contours.solver import ContourProblem
from core.imaging.boxes import enclosing, grown, shape_of

_SURVEY_CELLS = 40_000
_MAX_CELLS = 6_000_000
_PIXEL_ODDS = 5.0  # for a pixel of exactly the object's tone
_FINEST = 0.0


def pixel_odds(
    problem: ContourProblem, proposal: Proposal, coarse: np.ndarray
) -> tuple[Grid, np.ndarray] | None:
    """The log odds on a fine grid, from those on the network's. None if there is nothing to add."""
    view, shape, bound = proposal.sight.grid, problem.image.shape, proposal.bound
    if max(view.step) < _FINEST or not (coarse > 0).any():
        return None
    room = [4 * (size > 1) for size in proposal.sight.view.shape]
    region = view.pixels(shape) if bound is None else grown(bound.region, room, shape)
    if np.prod(shape_of(region)) > 3 * _SURVEY_CELLS:
        survey = Grid.over(region, _SURVEY_CELLS)
        proposed = resampled(coarse, view, survey) > 0
        if two_tones(*read_colours(problem.image.by_channel, survey), proposed) is None:
            return None
    while True:
        grid = Grid.over(region, _MAX_CELLS)
        odds = _odds_on(problem, proposal, grid, coarse)
        if odds is None:
            return None
        # Without a bound, the object is followed for as far as it goes.
        reached = Grid.between(*grid.extent(odds > 0), 1).pixels(shape)
        if bound or 0 in room or enclosing([region, grown(reached, 1, shape)]) == region:
            return grid, odds
        region = enclosing([region, grown(reached, shape_of(region), shape)])


def _odds_on(
    problem: ContourProblem, proposal: Proposal, grid: Grid, coarse: np.ndarray
) -> np.ndarray | None:
    view = proposal.sight.grid
    proposed = resampled(coarse, view, grid, beyond=-SURE)
    wanted = proposed > 0
    tone = two_tones(*read_colours(problem.image.by_channel, grid), wanted)
    if tone is None or _is_only_a_rim(resampled(tone > 0, grid, view), coarse > 0):
        return None
    odds = _PIXEL_ODDS * tone.clip(-1.5, 1.5)
    np.copyto(odds, proposed, where=_overruled(problem, proposal, grid, tone, coarse))
    inside = odds > 0
    if proposal.bound is not None:
        inside &= proposal.bound.share(grid, problem.image.shape) > 0.5
    kept = pieces_at(inside, wanted)
    if not kept.any() or (_size(grid, kept) < 0.7 * _size(grid, wanted)).any():
        return None
    odds[(odds > 0) & ~kept] = -_PIXEL_ODDS
    odds[_proposed_holes(kept, wanted)] = _PIXEL_ODDS
    return odds


def _size(grid: Grid, mask: np.ndarray) -> np.ndarray:
    low, high = grid.extent(mask)
    return high - low + 4


def _is_only_a_rim(solid: np.ndarray, proposed: np.ndarray) -> bool:
    """Whether the tone is that of a wall, and the object is what the wall encloses."""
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
    problem: ContourProblem, proposal: Proposal, grid: Grid, tone: np.ndarray, coarse: np.ndarray
) -> np.ndarray:
    """Where the network or the user knows better than the tone does."""
    view = proposal.sight.grid
    survey = Grid.over(grid.pixels(problem.image.shape), _SURVEY_CELLS)
    proposed = resampled(coarse, view, survey, beyond=-SURE) > 0
    overruled = _neighbours(problem, proposal, survey, resampled(tone, grid, survey), proposed)
    if proposal.corrected is not None:
        decided = ndimage.maximum_filter(proposal.corrected, 3)
        overruled |= resampled(decided, view, survey, beyond=0) > 0.2
    if not overruled.any():
        return np.zeros((), bool)
    return resampled(ndimage.maximum_filter(overruled, 3), survey, grid) > 0.3


def _neighbours(
    problem: ContourProblem, proposal: Proposal, grid: Grid, tone: np.ndarray, proposed: np.ndarray
) -> np.ndarray:
    """The areas of the object's tone that the network left out, and that are other things."""
    solid, own = tone > 0, (tone > 0) & proposed
    depth = distance_to(~solid)
    foreign = np.zeros(grid.shape, bool)
    if not own.any():
        return foreign
    if proposal.bound is not None:
        foreign = ~grid.inside(proposal.bound.low - 2, proposal.bound.high + 2)
    for mark in Marks(proposal.marks).near(grid):
        if mark.label != proposal.label:
            foreign |= mark.cells(grid)
    thickness, level = depth[own].max(), np.median(tone[own & (depth >= depth[own].max() / 2)])
    # A sliver along the edge is the network's inexactness, and must not join two areas.
    left_out = solid & ~proposed & ((depth > 1.5) | ~ndimage.maximum_filter(proposed, 5))
    areas, _ = ndimage.label(left_out, np.ones((3,) * solid.ndim))
    cuts = ndimage.maximum_filter(proposed, 3) & left_out
    others = pieces_at(left_out, foreign) | (left_out & ~pieces_at(left_out, cuts) & (depth > 2))
    for number in np.unique(areas[cuts]):
        area = areas == number
        theirs, cut = depth[area].max(), depth[area & cuts].max()
        if theirs < max(0.45 * thickness, 2.1):
            continue
        at_cut = tone[area & cuts & (depth >= cut / 2)].mean()
        beyond = np.median(tone[area & (depth >= theirs / 2)])
        waisted = cut + 0.5 < 0.85 * min(theirs, thickness)
        if (
            waisted
            or theirs > 1.7 * thickness
            or max(abs(at_cut - level), abs(beyond - level)) > 0.2
        ):
            others |= area
    return others
