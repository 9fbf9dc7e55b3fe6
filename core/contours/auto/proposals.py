"""From seeds to the region term of each object, one seed after another.

A correction is the next seed in the list, so it does not matter when it arrives.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.special import expit

from core.contours.auto.gestures import Bound, Mark, Marks
from core.contours.auto.grids import Grid, distance_to, resampled
from core.contours.auto.looking import SURE, Looker, Sight, only, pieces_at
from core.contours.auto.reading import read_mask
from core.contours.auto.taught import TaughtLooker
from core.contours.seeds import Seed
from core.contours.solver import ContourProblem
from core.imaging.boxes import Patch

_MARGIN = 1.0  # the least log odds in a mark's favour
_MAX_PIECES = 200


@dataclass(frozen=True, eq=False)
class Proposal:
    """Where one connected object, or one box's worth, probably is."""

    label: int
    sight: Sight
    start: np.ndarray  # φ before the first step
    bound: Bound | None = None
    corrected: np.ndarray | None = None  # the cells that corrections have decided
    marks: tuple[Mark, ...] = ()  # those that may concern it

    def __deepcopy__(self, memo: dict) -> "Proposal":
        return self


def from_shape(problem: ContourProblem, seed: Seed) -> list[Proposal]:
    """The objects that a box, ellipse, polygon or mask asks for."""
    looker = _looker(problem, seed.label, Marks(), 0)
    if seed.mask is not None:
        return [_from_mask(looker, piece) for piece in _pieces(seed.mask, problem.image.shape)]
    bound = Bound.of(seed, problem.image)
    sight = looker.look(looker.view_of_box(bound.low, bound.high), bound, turns=4)
    share = bound.share(sight.grid, problem.image.shape)
    odds = _bounded(sight.odds, share)
    if problem.probability is None:
        odds = only(odds, _main_pieces(odds > 0))
    return [Proposal(seed.label, sight.replaced(odds), _start(share > 0.5), bound)]


def with_mark(
    problem: ContourProblem, proposals: Sequence[Proposal], marks: Marks, index: int
) -> list[Proposal]:
    """The proposals after one more mark. Those that it does not concern stay the same objects."""
    mark = marks.all[index]
    own = [proposal for proposal in proposals if proposal.label == mark.label]
    nearest = min(own, key=lambda proposal: _gap(proposal, mark), default=None)
    if nearest is not None and _gap(nearest, mark) > 1:
        nearest = None
    result = []
    for proposal in proposals:
        if proposal is nearest or (proposal.label != mark.label and _reaches(proposal, mark)):
            proposal = _corrected(
                _looker(problem, proposal.label, marks, index + 1), proposal, mark
            )
        elif proposal.label != mark.label and _may_reach(proposal, mark):
            proposal = replace(proposal, start=-proposal.sight.odds, marks=(*proposal.marks, mark))
        result.append(proposal)
    if nearest is None and mark.label:
        result.append(_from_mark(_looker(problem, mark.label, marks, index + 1), mark))
    return result


def _looker(problem: ContourProblem, label: int, marks: Marks, known: int) -> Looker:
    return (Looker if problem.probability is None else TaughtLooker)(problem, label, marks, known)


def _from_mark(looker: Looker, mark: Mark) -> Proposal:
    sight = looker.search(mark.points)
    marks = looker.marks.all[: looker.known]
    sight = sight.replaced(_obeying(sight, looker.marks.near(sight.grid, looker.known), mark.label))
    return Proposal(mark.label, sight, _start(mark.support(sight.grid)), marks=marks)


def _from_mask(looker: Looker, mask: Patch) -> Proposal:
    pixels, shape = Grid.of(mask.region), looker.problem.image.shape
    slack = np.where(np.array(pixels.shape) > 1, 0.08 * np.array(pixels.shape), 0)
    view = looker.view_of_box(pixels.low - slack, pixels.high + slack)
    draft = read_mask(mask, view, shape) > 0.5
    sight = looker.look(view, draft=draft.astype(np.float32), turns=4)
    drawn = draft[view.on_image(shape)[1]]
    odds = only(sight.odds, pieces_at(sight.mask, drawn))
    return Proposal(looker.label, sight.replaced(odds), _start(drawn))


def _corrected(looker: Looker, old: Proposal, mark: Mark) -> Proposal:
    """Look again, and take from the new answer only the change that the mark itself asks for."""
    sign = 1 if mark.label == old.label else -1
    shape = looker.problem.image.shape
    view, bound = _widened(looker, old, mark) if sign > 0 else (old.sight.view, old.bound)
    sight = looker.look(view, bound, expit(old.sight.on(view)), turns=2)
    grid, before = sight.grid, old.sight.on(sight.grid)
    marks = looker.marks.all[: looker.known]
    wanted = sight.odds if bound is None else _bounded(sight.odds, bound.share(grid, shape))
    wanted = _obeying(sight.replaced(wanted), [mark], old.label)
    flipped = (sign * wanted > 0) & (sign * before <= 0)
    change = pieces_at(flipped, mark.support(grid)) | (
        mark.support(grid) & (sign * before < _MARGIN)
    )
    weight = np.clip(2 - _distance(change) / 2, 0, 1)
    odds = before + sign * weight * np.maximum(sign * (wanted - before), 0)
    odds = _obeying(sight.replaced(odds), looker.marks.near(grid, looker.known), old.label)
    corrected = change | mark.support(grid)
    if old.corrected is not None:
        corrected |= resampled(old.corrected, old.sight.grid, grid, beyond=0) > 0.3
    return replace(
        old,
        sight=sight.replaced(odds),
        start=-before,
        bound=bound,
        corrected=corrected,
        marks=marks,
    )


def _widened(looker: Looker, old: Proposal, mark: Mark) -> tuple[Grid, Bound | None]:
    """The view and the bound, made large enough for a mark of the object."""
    sight, bound = old.sight, old.bound
    first, last = mark.points.min(axis=0) - 0.5, mark.points.max(axis=0) + 0.5
    if bound is not None:
        if bound.holds(mark):
            return sight.view, bound
        room = 0.15 * (bound.high - bound.low) * (np.array(sight.view.shape) > 1)
        low = np.where(first < bound.low, np.floor(first - room) + 0.5, bound.low)
        high = np.where(last > bound.high, np.ceil(last + room) - 0.5, bound.high)
        bound = Bound(np.maximum(low, -0.5), np.minimum(high, looker.shape - 0.5))
        return looker.view_of_box(bound.low, bound.high), bound
    room = 0.12 * (sight.view.high - sight.view.low) * (np.array(sight.view.shape) > 1)
    if (first >= sight.view.low + room).all() and (last <= sight.view.high - room).all():
        return sight.view, None
    low, high = sight.grid.extent(sight.mask) if sight.mask.any() else (first, last)
    return looker.view_around(np.minimum(low, first), np.maximum(high, last), 1.7), None


def _obeying(sight: Sight, marks: Sequence[Mark], label: int) -> np.ndarray:
    """The odds, raised or lowered around each mark by just enough for it to hold."""
    odds, grid = sight.odds, sight.grid
    for mark in marks:
        sign = 1 if mark.label == label else -1
        places = ((mark.points - grid.origin) / grid.step).T
        seen = ((mark.points >= grid.low) & (mark.points <= grid.high)).all(axis=1)
        short = _MARGIN - sign * ndimage.map_coordinates(odds, places, order=1, mode="nearest")
        lacking = seen & (short > 1e-3)
        if lacking.any():
            cells = replace(mark, points=mark.points[lacking]).support(grid)
            spread = np.exp(-((_distance(cells) / 1.5) ** 2))
            odds = (odds + sign * float(short[lacking].max()) * spread).clip(-SURE, SURE)
    return odds


def _gap(proposal: Proposal, mark: Mark) -> float:
    """How far a mark is from an object. Beyond 1, it starts another piece."""
    sight, points = proposal.sight, mark.points[:: len(mark.points) // 50 + 1]
    if not sight.mask.any():
        return 2.0
    low, high = sight.grid.extent(sight.mask)
    cells = np.argwhere(sight.mask)
    covered = cells[:: len(cells) // 2000 + 1] * sight.grid.step + sight.grid.origin
    gap = np.linalg.norm((covered[:, None] - points) / (high - low), axis=-1).min() / 0.4
    return min(gap, 1) if proposal.bound is not None and proposal.bound.holds(mark) else gap


def _reaches(proposal: Proposal, mark: Mark) -> bool:
    """Whether a mark of something else matters to this object."""
    sight = proposal.sight
    if not len((cells := sight.grid.cells(mark.points))[0]):
        return False
    return mark.label == 0 or bool((sight.odds[cells] > -_MARGIN).any())


def _may_reach(proposal: Proposal, mark: Mark) -> bool:
    """Whether the object could come to a mark when its thin parts are followed."""
    view = proposal.sight.view
    reach = (view.high - view.low) * (0 if proposal.bound else 2 if mark.label else np.inf)
    return bool(((mark.points > view.low - reach) & (mark.points < view.high + reach)).all(1).any())


def _bounded(odds: np.ndarray, share: np.ndarray) -> np.ndarray:
    return np.minimum(odds, 2 * SURE * (share - 0.5))


def _distance(mask: np.ndarray) -> np.ndarray:
    if max(mask.shape) <= 64 or not mask.any():
        return distance_to(mask)
    return ndimage.distance_transform_edt(~mask).astype(np.float32)


def _start(mask: np.ndarray) -> np.ndarray:
    """A slope away from the gesture, so that the contour sets out from there."""
    distance = np.where(mask, 0.5 - _distance(~mask), _distance(mask) - 0.5)
    return (distance * (96 / max(mask.shape))).clip(-60, 60)


def _main_pieces(mask: np.ndarray) -> np.ndarray:
    pieces, _ = ndimage.label(mask, np.ones((3,) * mask.ndim))
    sizes = np.bincount(pieces[mask], minlength=1)
    return (sizes > 0.25 * sizes.max())[pieces]


def _pieces(mask: Patch, shape: tuple[int, ...]) -> list[Patch]:
    """The connected pieces of a mask, but for specks."""
    region = Grid.of(mask.region).pixels(shape)
    pieces, _ = ndimage.label(mask.over(region), np.ones((3,) * len(shape)))
    sizes, boxes = np.bincount(pieces.ravel())[1:], ndimage.find_objects(pieces)
    kept = np.flatnonzero(sizes >= min(0.01 * sizes.max(), 20))
    if len(kept) > _MAX_PIECES:
        return [Patch(tuple(span.start for span in region), pieces > 0)]
    return [
        Patch(
            tuple(base.start + span.start for base, span in zip(region, boxes[index], strict=True)),
            pieces[boxes[index]] == index + 1,
        )
        for index in kept
    ]
