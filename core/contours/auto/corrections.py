"""Clicks, strokes and outlined slices, one after another. Each changes only what it concerns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.special import expit

from core.contours.auto.growing import Grower, influence
from core.contours.auto.prompts import Bound, Mark, Marks, OutlinedSlice, Prompt, is_mark
from core.contours.auto.proposals import (
    Proposal,
    as_given,
    bounded,
    found_in,
    grower_of,
    proposer_of,
    start_from,
)
from core.contours.auto.proposer import MAX_LOGIT, LogitMap
from core.contours.seed_masks import rasterise_seed
from core.contours.seeds import Seed
from core.contours.solver import ContourProblem
from core.imaging.boxes import Patch, Plane, grown, union
from core.imaging.components import components_at
from core.imaging.distances import FAR, distance_to
from core.imaging.resampling import SamplingGrid

_MARGIN = 1.0  # the least log odds in a mark's favour


def with_seed(
    problem: ContourProblem, proposals: Sequence[Proposal], marks: Marks, seed: Seed
) -> tuple[list[Proposal], Marks]:
    """The proposals and the marks after a mark, or after a shape with automatic depth."""
    if is_mark(seed):
        marks = Marks((*marks.all, Mark.of(seed, problem.image)))
        return _with_mark(problem, proposals, marks), marks
    known, label = _outline_of(problem, seed), seed.label
    outline = Mark(label, known.lifted, known.points)
    old = _nearest([p for p in proposals if grower_of(problem, p.logit_map.view)], outline)
    if old is None:
        return [*proposals, grown_from(problem, label, (known,), marks)], marks
    for earlier in old.slices:
        if earlier.plane == known.plane and earlier.exact == known.exact:
            known = replace(known, mask=union([earlier.mask, known.mask]))
    if known.exact:
        overruled = [m for m in marks.all if m.label in (0, label) and known.contradicts(m, label)]
        marks = Marks(tuple(mark for mark in marks.all if mark not in overruled))
    new = with_slices(problem, old, (known,), marks)
    return [new if proposal is old else proposal for proposal in proposals], marks


def _outline_of(problem: ContourProblem, seed: Seed) -> OutlinedSlice:
    """A polygon or a mask is the outline. In a box or an ellipse, it is found."""
    flat, section = seed.section(seed.plane), problem.section(seed.plane)
    assert flat is not None
    if seed.kind in ("box", "ellipse") and (found := found_in(section, flat)).values.size:
        return OutlinedSlice(seed.plane, found, exact=False)
    return OutlinedSlice(seed.plane, rasterise_seed(flat, section.image).trimmed())


def _with_mark(
    problem: ContourProblem, proposals: Sequence[Proposal], marks: Marks
) -> list[Proposal]:
    """The proposals after the last mark. Those that it does not concern stay the same objects."""
    mark, result = marks.all[-1], []
    nearest = _nearest(proposals, mark)
    for proposal in proposals:
        if proposal is nearest or (proposal.label != mark.label and _reaches(proposal, mark)):
            proposal = _corrected(problem, proposal, marks)
        elif proposal.label != mark.label and _may_reach(proposal, mark):
            start = -proposal.logit_map.logits
            proposal = replace(proposal, start=start, marks=(*proposal.marks, mark))
        result.append(proposal)
    if nearest is None and mark.label:
        result.append(_from_mark(problem, marks))
    return result


def grown_from(
    problem: ContourProblem, label: int, slices: tuple[OutlinedSlice, ...], marks: Marks
) -> Proposal:
    """A whole object from its outlined slices, of which at least one is not empty."""
    prompt = Prompt(label, marks, slices=slices)
    points = np.vstack([known.points for known in slices])
    grower = grower_of(problem)
    answer = grower.grow(prompt) if grower else proposer_of(problem).search(points, prompt)
    answer = _obeying(answer, marks.near(answer.grid), label)
    start = np.zeros(answer.grid.shape, bool)
    start[answer.grid.cells(points)] = True
    return Proposal(label, answer, start_from(start), marks=marks.all, slices=slices)


def with_slices(
    problem: ContourProblem, old: Proposal, fixed: tuple[OutlinedSlice, ...], marks: Marks
) -> Proposal:
    """An object after some of its slices were put right."""
    planes = {known.plane for known in fixed}
    slices = (*(known for known in old.slices if known.plane not in planes), *fixed)
    grower = Grower(problem.image, proposer_of(problem))
    answer = grower.revise(old.logit_map, Prompt(old.label, marks, slices=slices))
    before = old.logit_map.on(answer.grid)
    weight = influence(answer, before, fixed)
    for mark in marks.near(answer.grid):
        if (plane := mark.plane(problem.image)) not in planes:
            weight[_relapse(answer, before, mark, plane, old.label)] = 0
    answer = answer.replaced(before + weight * (answer.logits - before))
    answer = _obeying(answer, marks.near(answer.grid), old.label)
    return old.revised(answer, weight > 0.3, bound=None, marks=marks.all, slices=slices)


def _relapse(
    answer: LogitMap, before: np.ndarray, mark: Mark, plane: Plane, label: int
) -> np.ndarray:
    """What an answer changes in the slice of an earlier mark, against that mark and beside it."""
    sign, grid, axis = 1 if mark.label == label else -1, answer.grid, plane.axis or 0
    is_near = np.abs(grid.positions(axis) - plane.index) < 0.75 * grid.step[axis]
    against = (sign * answer.logits < 0) & (sign * before > 0)
    against &= np.expand_dims(is_near, plane.project(range(3)))
    return components_at(against, mark.support(grid))


def _from_mark(problem: ContourProblem, marks: Marks) -> Proposal:
    mark = marks.all[-1]
    if grower_of(problem):
        plane = mark.plane(problem.image)
        section = problem.section(plane)
        flat = _from_mark(section, marks.section(plane)).logit_map
        mask = flat.pixels(section.image.shape)
        known = OutlinedSlice(plane, union([mask, mark.mask.section(plane)]).trimmed(), exact=False)
        return grown_from(problem, mark.label, (known,), marks)
    answer = proposer_of(problem).search(mark.points, Prompt(mark.label, marks, choice=mark.choice))
    answer = _obeying(answer, marks.near(answer.grid), mark.label)
    return Proposal(mark.label, answer, start_from(mark.support(answer.grid)), marks=marks.all)


def _corrected(problem: ContourProblem, old: Proposal, marks: Marks) -> Proposal:
    """Predict again, and take from the new answer only the change that the last mark asks for."""
    mark, shape = marks.all[-1], problem.image.shape
    sign = 1 if mark.label == old.label else -1
    view, bound = _widened(problem, old, mark) if sign > 0 else (old.logit_map.view, old.bound)
    prompt = Prompt(old.label, marks, bound)
    grower, reach = grower_of(problem, view), np.inf
    if grower and (corrected := _corrected_slice(problem, old, marks)):
        known, changed = corrected
        revised = with_slices(problem, old, (known,), marks)
        if old.kept is None:
            return revised
        # A finished object is right elsewhere. It changes about as far as the mark's slice has.
        old = replace(old, slices=tuple(known for known in revised.slices if known.exact))
        answer, reach = revised.logit_map, 2 * np.sqrt(changed / np.pi) + 2
    elif grower:
        old = replace(
            old, slices=tuple(s for s in old.slices if not s.contradicts(mark, old.label))
        )
        prompt = replace(prompt, slices=old.slices)
        answer = grower.revise(old.logit_map, prompt, mark if sign > 0 else None)
    else:
        prompt = replace(prompt, previous_mask=expit(old.logit_map.on(view)))
        answer = proposer_of(problem).predict(view, prompt, augmentations=2)
    grid, before = answer.grid, old.logit_map.on(answer.grid)
    wanted = _obeying(bounded(answer, bound, shape), [mark], old.label).logits
    flipped, support = (sign * wanted > 0) & (sign * before <= 0), mark.support(grid)
    if reach < np.inf:
        lengths = np.multiply(grid.step, problem.image.aspect).tolist()
        flipped &= distance_to(support, lengths) <= reach
    change = components_at(flipped, support) | (support & (sign * before < _MARGIN))
    weight = np.clip(2 - _distance_near(change, 4) / 2, 0, 1)
    logits = before + sign * weight * np.maximum(sign * (wanted - before), 0)
    answer = _obeying(answer.replaced(logits), marks.near(grid), old.label)
    return old.revised(answer, change | support, bound=bound, marks=marks.all)


def _corrected_slice(
    problem: ContourProblem, old: Proposal, marks: Marks
) -> tuple[OutlinedSlice, int] | None:
    """The slice of the last mark, put right in 2D, and how many pixels that has changed.

    None where the 3D network should judge it.
    """
    mark = marks.all[-1]
    plane = mark.plane(problem.image)
    section, flat_marks = problem.section(plane), marks.section(plane)
    drawn = [known.mask for known in old.slices if known.plane == plane and known.exact]
    cut = drawn[0] if drawn else old.logit_map.pixels(problem.image.shape, plane)
    if not cut.values.any():
        return None
    given = as_given(section, old.label, cut.trimmed())
    if mark.label == old.label and _nearest([given], flat_marks.all[-1]) is None:
        found = union([cut, _from_mark(section, flat_marks).logit_map.pixels(section.image.shape)])
    else:
        found = _corrected(section, given, flat_marks).logit_map.pixels(section.image.shape)
    changed = abs(int(found.values.sum()) - int(cut.values.sum()))
    # A slice that the user has emptied stays empty.
    return OutlinedSlice(plane, found, exact=not found.values.any()), changed


def _distance_near(mask: np.ndarray, reach: int) -> np.ndarray:
    """The distance to a mask, where it is within reach."""
    near = grown(Patch((0,) * mask.ndim, mask).trimmed().region, reach, mask.shape)
    distance = np.full(mask.shape, FAR, np.float32)
    distance[near] = distance_to(mask[near])
    return distance


def _nearest(proposals: Sequence[Proposal], mark: Mark) -> Proposal | None:
    """The object that a mark adds to."""
    own = [p for p in proposals if p.label == mark.label and _is_near(p.logit_map.view, mark, 1)]
    gaps = [_gap(proposal, mark) for proposal in own]
    return own[int(np.argmin(gaps))] if min(gaps, default=2) <= 1 else None


def _is_near(view: SamplingGrid, mark: Mark, widths: float) -> bool:
    reach = (view.high - view.low) * widths
    return bool(((mark.points > view.low - reach) & (mark.points < view.high + reach)).all(1).any())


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


def _obeying(logit_map: LogitMap, marks: Sequence[Mark], label: int) -> LogitMap:
    """The log odds, raised or lowered around each mark by just enough for it to hold."""
    logits, grid = logit_map.logits, logit_map.grid
    for mark in marks:
        sign = 1 if mark.label == label else -1
        places = ((mark.points - grid.origin) / grid.step).T
        seen = ((mark.points >= grid.low) & (mark.points <= grid.high)).all(axis=1)
        short = _MARGIN - sign * ndimage.map_coordinates(logits, places, order=1, mode="nearest")
        lacking = seen & (short > 1e-3)
        if lacking.any():
            cells = replace(mark, points=mark.points[lacking]).support(grid)
            spread = np.exp(-((_distance_near(cells, 6) / 1.5) ** 2))
            logits = (logits + sign * float(short[lacking].max()) * spread).clip(
                -MAX_LOGIT, MAX_LOGIT
            )
    return logit_map.replaced(logits)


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
    widths = 0 if proposal.bound or proposal.kept else 2 if mark.label else np.inf
    return _is_near(proposal.logit_map.view, mark, widths)
