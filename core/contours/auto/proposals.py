"""From seeds to the region term of each object, one seed after another.

A correction is the next seed in the list, so it does not matter when it arrives.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.special import expit

from core.contours.auto.classifier_proposer import ClassifierProposer
from core.contours.auto.network_proposer import NetworkProposer
from core.contours.auto.prompts import Bound, Mark, Marks, Prompt
from core.contours.auto.proposer import MAX_LOGIT, LogitMap, Proposer
from core.contours.seeds import Seed
from core.contours.solver import ContourProblem
from core.imaging.boxes import Patch
from core.imaging.components import components_at, connected_components, largest_components
from core.imaging.distances import distance_to, signed_distance
from core.imaging.resampling import SamplingGrid, resample
from core.imaging.sampling import read_mask

_MARGIN = 1.0  # the least log odds in a mark's favour
_MAX_PIECES = 200


@dataclass(frozen=True, eq=False)
class Proposal:
    """Where one connected object, or one box's worth, probably is."""

    label: int
    logit_map: LogitMap
    start: np.ndarray  # φ before the first step
    bound: Bound | None = None
    corrected: np.ndarray | None = None  # the cells that corrections have decided
    marks: tuple[Mark, ...] = ()  # those that may concern it

    def __deepcopy__(self, memo: dict) -> "Proposal":
        return self


def from_shape(problem: ContourProblem, seed: Seed) -> list[Proposal]:
    """The objects that a box, ellipse, polygon or mask asks for."""
    proposer, shape = proposer_of(problem), problem.image.shape
    prompt = Prompt(seed.label, excluded=problem.excluded)
    if seed.mask is not None:
        return [_from_mask(problem, prompt, piece) for piece in _pieces(seed.mask, shape)]
    bound = Bound.of(seed, problem.image)
    view = proposer.view_of_box(bound.low, bound.high)
    logit_map = proposer.predict(view, replace(prompt, bound=bound), augmentations=4)
    share = bound.share(logit_map.grid, shape)
    logit_map = logit_map.replaced(_bounded(logit_map.logits, share))
    if not proposer.pixelwise:
        logit_map = logit_map.keeping(largest_components(logit_map.mask, min_share=0.25))
    return [Proposal(seed.label, logit_map, _start(share > 0.5), bound)]


def with_mark(
    problem: ContourProblem, proposals: Sequence[Proposal], marks: Marks
) -> list[Proposal]:
    """The proposals after the last mark. Those that it does not concern stay the same objects."""
    mark = marks.all[-1]
    own = [proposal for proposal in proposals if proposal.label == mark.label]
    nearest = min(own, key=lambda proposal: _gap(proposal, mark), default=None)
    if nearest is not None and _gap(nearest, mark) > 1:
        nearest = None
    result = []
    for proposal in proposals:
        if proposal is nearest or (proposal.label != mark.label and _reaches(proposal, mark)):
            proposal = _corrected(problem, proposal, marks)
        elif proposal.label != mark.label and _may_reach(proposal, mark):
            proposal = replace(
                proposal, start=-proposal.logit_map.logits, marks=(*proposal.marks, mark)
            )
        result.append(proposal)
    if nearest is None and mark.label:
        result.append(_from_mark(problem, marks))
    return result


def proposer_of(problem: ContourProblem) -> Proposer:
    if problem.proposer is not None:
        return problem.proposer
    if problem.probability is not None:
        return ClassifierProposer(problem.probability)
    return NetworkProposer(problem.image)


def _from_mark(problem: ContourProblem, marks: Marks) -> Proposal:
    mark = marks.all[-1]
    logit_map = proposer_of(problem).search(
        mark.points, Prompt(mark.label, marks, problem.excluded)
    )
    logit_map = logit_map.replaced(_obeying(logit_map, marks.near(logit_map.grid), mark.label))
    return Proposal(mark.label, logit_map, _start(mark.support(logit_map.grid)), marks=marks.all)


def _from_mask(problem: ContourProblem, prompt: Prompt, mask: Patch) -> Proposal:
    pixels, shape, proposer = (
        SamplingGrid.of(mask.region),
        problem.image.shape,
        proposer_of(problem),
    )
    slack = np.where(np.array(pixels.shape) > 1, 0.08 * np.array(pixels.shape), 0)
    view = proposer.view_of_box(pixels.low - slack, pixels.high + slack)
    given = read_mask(mask, view, shape) > 0.5
    logit_map = proposer.predict(view, replace(prompt, previous_mask=given.astype(np.float32)), 4)
    drawn = given[view.on_image(shape)[1]]
    return Proposal(
        prompt.label, logit_map.keeping(components_at(logit_map.mask, drawn)), _start(drawn)
    )


def _corrected(problem: ContourProblem, old: Proposal, marks: Marks) -> Proposal:
    """Predict again, and take from the new answer only the change that the last mark asks for."""
    mark, shape = marks.all[-1], problem.image.shape
    sign = 1 if mark.label == old.label else -1
    view, bound = _widened(problem, old, mark) if sign > 0 else (old.logit_map.view, old.bound)
    prompt = Prompt(old.label, marks, problem.excluded, bound, expit(old.logit_map.on(view)))
    logit_map = proposer_of(problem).predict(view, prompt, augmentations=2)
    grid, before = logit_map.grid, old.logit_map.on(logit_map.grid)
    wanted = (
        logit_map.logits if bound is None else _bounded(logit_map.logits, bound.share(grid, shape))
    )
    wanted = _obeying(logit_map.replaced(wanted), [mark], old.label)
    flipped = (sign * wanted > 0) & (sign * before <= 0)
    change = components_at(flipped, mark.support(grid)) | (
        mark.support(grid) & (sign * before < _MARGIN)
    )
    weight = np.clip(2 - distance_to(change) / 2, 0, 1)
    logits = before + sign * weight * np.maximum(sign * (wanted - before), 0)
    logits = _obeying(logit_map.replaced(logits), marks.near(grid), old.label)
    corrected = change | mark.support(grid)
    if old.corrected is not None:
        corrected |= resample(old.corrected, old.logit_map.grid, grid, beyond=0) > 0.3
    return replace(
        old,
        logit_map=logit_map.replaced(logits),
        start=-before,
        bound=bound,
        corrected=corrected,
        marks=marks.all,
    )


def _widened(
    problem: ContourProblem, old: Proposal, mark: Mark
) -> tuple[SamplingGrid, Bound | None]:
    """The view and the bound, made large enough for a mark of the object."""
    logit_map, bound, proposer = old.logit_map, old.bound, proposer_of(problem)
    first, last = mark.points.min(axis=0) - 0.5, mark.points.max(axis=0) + 0.5
    if bound is not None:
        if bound.holds(mark):
            return logit_map.view, bound
        room = 0.15 * (bound.high - bound.low) * (np.array(logit_map.view.shape) > 1)
        low = np.where(first < bound.low, np.floor(first - room) + 0.5, bound.low)
        high = np.where(last > bound.high, np.ceil(last + room) - 0.5, bound.high)
        bound = Bound(np.maximum(low, -0.5), np.minimum(high, np.array(problem.image.shape) - 0.5))
        return proposer.view_of_box(bound.low, bound.high), bound
    room = 0.12 * (logit_map.view.high - logit_map.view.low) * (np.array(logit_map.view.shape) > 1)
    if (first >= logit_map.view.low + room).all() and (last <= logit_map.view.high - room).all():
        return logit_map.view, None
    low, high = logit_map.grid.extent(logit_map.mask) if logit_map.mask.any() else (first, last)
    return proposer.view_around(np.minimum(low, first), np.maximum(high, last), 1.7), None


def _obeying(logit_map: LogitMap, marks: Sequence[Mark], label: int) -> np.ndarray:
    """The logits, raised or lowered around each mark by just enough for it to hold."""
    logits, grid = logit_map.logits, logit_map.grid
    for mark in marks:
        sign = 1 if mark.label == label else -1
        places = ((mark.points - grid.origin) / grid.step).T
        seen = ((mark.points >= grid.low) & (mark.points <= grid.high)).all(axis=1)
        short = _MARGIN - sign * ndimage.map_coordinates(logits, places, order=1, mode="nearest")
        lacking = seen & (short > 1e-3)
        if lacking.any():
            cells = replace(mark, points=mark.points[lacking]).support(grid)
            spread = np.exp(-((distance_to(cells) / 1.5) ** 2))
            logits = (logits + sign * float(short[lacking].max()) * spread).clip(
                -MAX_LOGIT, MAX_LOGIT
            )
    return logits


def _gap(proposal: Proposal, mark: Mark) -> float:
    """How far a mark is from an object. Beyond 1, it starts another piece."""
    logit_map, points = proposal.logit_map, mark.points[:: len(mark.points) // 50 + 1]
    if not logit_map.mask.any():
        return 2.0
    low, high = logit_map.grid.extent(logit_map.mask)
    cells = np.argwhere(logit_map.mask)
    covered = cells[:: len(cells) // 2000 + 1] * logit_map.grid.step + logit_map.grid.origin
    gap = np.linalg.norm((covered[:, None] - points) / (high - low), axis=-1).min() / 0.4
    return min(gap, 1) if proposal.bound is not None and proposal.bound.holds(mark) else gap


def _reaches(proposal: Proposal, mark: Mark) -> bool:
    """Whether a mark of something else matters to this object."""
    logit_map = proposal.logit_map
    if not len((cells := logit_map.grid.cells(mark.points))[0]):
        return False
    return mark.label == 0 or bool((logit_map.logits[cells] > -_MARGIN).any())


def _may_reach(proposal: Proposal, mark: Mark) -> bool:
    """Whether the object could come to a mark when its thin parts are followed."""
    view = proposal.logit_map.view
    reach = (view.high - view.low) * (0 if proposal.bound else 2 if mark.label else np.inf)
    return bool(((mark.points > view.low - reach) & (mark.points < view.high + reach)).all(1).any())


def _bounded(logits: np.ndarray, share: np.ndarray) -> np.ndarray:
    return np.minimum(logits, 2 * MAX_LOGIT * (share - 0.5))


def _start(mask: np.ndarray) -> np.ndarray:
    """A slope away from the gesture, so that the contour sets out from there."""
    return (signed_distance(mask) * (96 / max(mask.shape))).clip(-60, 60)


def _pieces(mask: Patch, shape: tuple[int, ...]) -> list[Patch]:
    """The connected pieces of a mask, but for specks."""
    region = SamplingGrid.of(mask.region).pixels(shape)
    pieces, _ = connected_components(mask.over(region))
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
