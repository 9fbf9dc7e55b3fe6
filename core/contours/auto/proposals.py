"""From a shape or a mask to the region term of each object that it asks for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from core.contours.auto.alignment import aligned
from core.contours.auto.classifier_proposer import ClassifierProposer
from core.contours.auto.growing import Grower
from core.contours.auto.network_proposer import NetworkProposer
from core.contours.auto.prompts import Bound, Mark, OutlinedSlice, Prompt
from core.contours.auto.proposer import MAX_LOGIT, LogitMap, Proposer
from core.contours.auto.rough_shapes import better_reading
from core.contours.seeds import Seed, main_axis
from core.contours.solver import ContourProblem
from core.imaging.boxes import Patch, Plane, Region, origin_of, shape_of
from core.imaging.components import components_at, connected_components, largest_components
from core.imaging.distances import signed_distance
from core.imaging.resampling import SamplingGrid, resample, resize
from core.imaging.sampling import read_mask
from core.networks.unet import shipped_weights

_MAX_PIECES = 200
_MAX_KEPT_PIECES = 2000
_MAX_DISTANCE_CELLS = 50_000


@dataclass(frozen=True, eq=False)
class Proposal:
    """Where one connected object, or one box's worth, probably is."""

    label: int
    logit_map: LogitMap
    start: np.ndarray  # φ before the first step
    bound: Bound | None = None
    corrected: np.ndarray | None = None  # the cells that corrections have decided
    marks: tuple[Mark, ...] = ()  # those that may concern it
    slices: tuple[OutlinedSlice, ...] = ()
    kept: Patch | None = None  # a mask that holds, pixel for pixel, outside the corrected cells

    def __deepcopy__(self, memo: dict) -> "Proposal":
        return self

    def lies_in(self, other: "Proposal") -> bool:
        """Whether its gesture was drawn inside the other's, seen through their slices."""
        inner, outer = self._drawn, other._drawn
        if inner is None or outer is None:
            return False
        spans = [(a, b) for a, b in zip(inner, outer, strict=True) if min(shape_of((a, b))) > 1]
        is_held = all(b.start <= a.start and a.stop <= b.stop for a, b in spans)
        return is_held and any(a != b for a, b in spans)

    @property
    def _drawn(self) -> Region | None:
        if self.bound is not None:
            return self.bound.region
        return self.slices[0].lifted.region if self.slices and self.kept is None else None

    def revised(self, logit_map: LogitMap, corrected: np.ndarray, **changes: Any) -> "Proposal":
        """After a correction that decided these cells. The contour goes on from where it was."""
        grid = logit_map.grid
        if self.corrected is not None:
            corrected = corrected | (resample(self.corrected, self.logit_map.grid, grid, 0) > 0.3)
        start = -self.logit_map.on(grid)
        return replace(self, logit_map=logit_map, start=start, corrected=corrected, **changes)


def proposer_of(problem: ContourProblem) -> Proposer:
    """The one place that chooses who answers, for gestures, corrections and slices alike."""
    if problem.probability is not None:
        return ClassifierProposer(problem.probability)
    is_scan = problem.is_slice or (problem.image.ndim == 3 and not problem.image.frames)
    weights = problem.gesture_weights or shipped_weights("slices" if is_scan else "auto2d")
    return NetworkProposer(problem.image, weights, problem.excluded)


def grower_of(problem: ContourProblem, view: SamplingGrid | None = None) -> Grower | None:
    """What finishes a solid object, or None where the proposer's own answer stands."""
    proposer, shape = proposer_of(problem), problem.image.shape if view is None else view.shape
    is_solid = len(shape) == 3 and min(shape) > 1
    return Grower(problem.image, proposer) if is_solid and not proposer.pixelwise else None


def from_shape(problem: ContourProblem, seed: Seed, is_close: bool = False) -> list[Proposal]:
    """The objects that a box, ellipse, polygon or mask asks for. It may be rough, unless close."""
    proposer, shape = proposer_of(problem), problem.image.shape
    prompt = Prompt(seed.label)
    if seed.mask is not None:
        pieces = _pieces(seed.mask, shape, keep_all=not seed.refine)
        if seed.refine:
            return [_from_mask(problem, prompt, piece) for piece in pieces]
        return [as_given(problem, seed.label, piece) for piece in pieces]
    bound = Bound.of(seed, problem.image)
    view = proposer.view_of_box(bound.low, bound.high)
    answer = proposer.predict(view, replace(prompt, bound=bound), augmentations=4)
    if grower := grower_of(problem, view):
        middle = _from_middle_slice(problem, prompt, view, bound)
        answer = answer.replaced((answer.logits + middle) / 2)
    start = bound
    if len(shape) == 2 and not (proposer.pixelwise or is_close):
        answer, bound = better_reading(proposer, answer, replace(prompt, bound=bound), shape)
    answer = bounded(answer, bound, shape)
    if not proposer.pixelwise:
        answer = answer.keeping(largest_components(answer.mask, min_share=0.25))
    if grower:
        answer = bounded(grower.finish([answer], prompt), bound, shape)
    return [Proposal(seed.label, answer, start_from(start.share(answer.grid, shape) > 0.5), bound)]


def found_in(section: ContourProblem, box: Seed) -> Patch:
    """The section of a solid object, from a box in one of its slices.

    Organs lie within and against each other, so a rough reading would often take another one.
    """
    (proposal,) = from_shape(_without_cavity(section, box), box, is_close=True)
    found = proposal.logit_map.pixels(section.image.shape)
    if section.excluded is None:
        return found
    # So a box round a wall and its outlined cavity means the wall.
    return Patch(found.origin, found.values & (section.excluded[found.region] == 0)).trimmed()


def _without_cavity(section: ContourProblem, box: Seed) -> ContourProblem:
    """An outlined neighbour in the middle of a box, and all within it, takes its wall's colour."""
    if section.excluded is None:
        return section
    region = Bound.of(box, section.image).region
    taken = section.excluded[region] != 0
    middle = np.zeros_like(taken)
    middle[tuple(size // 2 for size in taken.shape)] = True
    cavity = components_at(taken, middle)
    if not cavity.any() or cavity[[0, -1]].any() or cavity[:, [0, -1]].any():
        return section
    cavity = ndimage.binary_dilation(ndimage.binary_fill_holes(cavity))
    pixels = section.image.pixels.copy()
    wall = pixels[region][ndimage.binary_dilation(cavity, iterations=2) & ~cavity]
    pixels[region][cavity] = np.median(wall, axis=0) if len(wall) else pixels[region][cavity]
    return replace(section, image=replace(section.image, pixels=pixels))


def as_given(problem: ContourProblem, label: int, mask: Patch) -> Proposal:
    """A mask that no network is asked about."""
    view, shape = _view_of_mask(problem, mask), problem.image.shape
    if grower := grower_of(problem, view):
        pixels = SamplingGrid.of(mask.region)
        view = grower.fine_view(pixels.low, pixels.high)
    grid = view.on_image(shape)[0]
    logits = MAX_LOGIT * (read_mask(mask, grid, shape) - np.float32(0.5))
    return Proposal(label, LogitMap(view, grid, logits), -logits, kept=mask)


def bounded(answer: LogitMap, bound: Bound | None, shape: tuple[int, ...]) -> LogitMap:
    if bound is None:
        return answer
    limit = 2 * MAX_LOGIT * (bound.share(answer.grid, shape) - 0.5)
    return answer.replaced(np.minimum(answer.logits, limit))


def start_from(mask: np.ndarray) -> np.ndarray:
    """A slope away from the gesture, so that the contour sets out from there."""
    if mask.size <= _MAX_DISTANCE_CELLS:
        distance = signed_distance(mask)
    else:
        halved = resize(mask, [(size + 1) // 2 for size in mask.shape])
        distance = 2 * resize(signed_distance(halved > 0.1), mask.shape)
    return (distance * (96 / max(mask.shape))).clip(-60, 60)


def _from_middle_slice(
    problem: ContourProblem, prompt: Prompt, view: SamplingGrid, bound: Bound
) -> np.ndarray:
    """A second opinion on a solid box: the object that its middle slice shows."""
    axis, corners = main_axis(problem.image), np.array([bound.low, bound.high])
    plane = Plane(axis, round(corners[:, axis].mean()))
    box = Seed("box", np.delete(corners, axis, axis=1), prompt.label)
    known = OutlinedSlice(plane, found_in(problem.section(plane), box), exact=False)
    return proposer_of(problem).predict(view, replace(prompt, slices=(known,)), 2).logits


def _view_of_mask(problem: ContourProblem, mask: Patch) -> SamplingGrid:
    pixels = SamplingGrid.of(mask.region)
    slack = np.where(np.array(pixels.shape) > 1, 0.08 * np.array(pixels.shape), 0)
    return proposer_of(problem).view_of_box(pixels.low - slack, pixels.high + slack)


def _from_mask(problem: ContourProblem, prompt: Prompt, mask: Patch) -> Proposal:
    view, shape = _view_of_mask(problem, mask), problem.image.shape
    if grower := grower_of(problem, view):
        answer = grower.improve(aligned(mask, problem.image), prompt)
    else:
        given = (read_mask(mask, view, shape) > 0.5).astype(np.float32)
        answer = proposer_of(problem).predict(view, replace(prompt, previous_mask=given), 4)
    drawn = read_mask(mask, answer.view, shape)[answer.view.on_image(shape)[1]] > 0.5
    answer = answer.keeping(components_at(answer.mask, drawn))
    return Proposal(prompt.label, answer, start_from(drawn))


def _pieces(mask: Patch, shape: tuple[int, ...], keep_all: bool) -> list[Patch]:
    """The connected pieces of a mask. Specks are dropped, or kept together."""
    region = SamplingGrid.of(mask.region).pixels(shape)
    pieces, _ = connected_components(mask.over(region))
    boxes, origin = ndimage.find_objects(pieces), origin_of(region)
    if len(boxes) == 1:
        return [Patch(origin, pieces > 0).trimmed()]
    sizes = np.bincount(pieces[pieces > 0])
    is_large = (sizes > 0) & (sizes >= min(0.01 * sizes.max(), 20))
    if is_large.sum() > (_MAX_KEPT_PIECES if keep_all else _MAX_PIECES):
        return [Patch(origin, pieces > 0)]
    found = [
        Patch(tuple(np.add(origin, origin_of(boxes[n - 1])).tolist()), pieces[boxes[n - 1]] == n)
        for n in np.flatnonzero(is_large)
    ]
    if keep_all and not is_large[1:].all():
        found.append(Patch(origin, (pieces > 0) & ~is_large[pieces]).trimmed())
    return found
