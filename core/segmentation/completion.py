"""A whole object from its outlined slices, in any of the three planes."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from core.contours.auto.corrections import grown_from, with_slices
from core.contours.auto.growing import Grower
from core.contours.auto.object_state import ObjectState
from core.contours.auto.outputs import draw_labels
from core.contours.auto.prompts import Marks, OutlinedSlice, Prompt
from core.contours.auto.proposals import as_given, proposer_of
from core.contours.auto.uncertainty import uncertain_slice
from core.contours.solver import ContourProblem
from core.errors import InputError, Progress, no_progress
from core.imaging.boxes import Patch, Plane, union
from core.imaging.image import Image
from core.imaging.labels import as_labels
from core.imaging.meshes import objects_in
from core.segmentation.gaps import Gaps
from core.segmentation.plan import SegmentationPlan

_SMOOTHNESS = 0.5
_MANY = 5  # parallel outlines
_TAPERED = 0.2  # of the largest outline's area
_NO_OUTLINES = "No object is made of lone outlines. Say which slices are outlined."


@dataclass(frozen=True, eq=False)
class Completion:
    mask: Patch
    uncertain: Plane | None  # the slice to check next


def complete(
    image: Image,
    labels: Any,
    slices: Any = None,
    *,
    channels: Sequence[int] | None = None,
    window: Sequence[float] | None = None,
    progress: Progress = no_progress,
) -> np.ndarray:
    """Each object of a label image, from its outlines in these (axis, index) slices.

    The slices stay exactly as they are. Whatever a label has outside them is taken for an earlier
    answer, which changes only near them. Without `slices`, each label's lone outlines are used.
    """
    problem, given, planes = _read(image, labels, slices, channels, window)
    masks, result = dict(objects_in(given)), given.astype(np.uint16)
    jobs = {n: outlined_planes(mask) if planes is None else planes for n, mask in masks.items()}
    # New outlines come first: a finished object that merely crosses their slices is left alone.
    jobs = {n: own for n, own in jobs.items() if _lies_in(masks[n], own)} or {
        n: own for n, own in jobs.items() if _is_cut(masks[n], own, reach=len(masks) == 1)
    }
    if not jobs:
        raise InputError(_NO_OUTLINES if planes is None else "Those slices hold no outline.")
    for done, (label, own) in enumerate(jobs.items()):
        progress(done / len(jobs))
        mask = masks[label]
        result[mask.region][mask.values] = 0
        others = result if len(masks) > 1 else None
        found = completed(replace(problem, excluded=others), mask, own).mask
        result[found.region][found.values] = label
    return result


def least_sure_slice(
    image: Image,
    labels: Any,
    slices: Any = (),
    *,
    channels: Sequence[int] | None = None,
    window: Sequence[float] | None = None,
) -> tuple[int, int] | None:
    """The (axis, index) to check next in a finished object, given the slices that are right."""
    problem, given, planes = _read(image, labels, slices, channels, window)
    mask = Patch((0, 0, 0), given).trimmed()
    plane = slice_to_check(problem, Patch(mask.origin, mask.values > 0), planes or [])
    return None if plane is None else (plane.axis or 0, plane.index)


def slice_to_check(problem: ContourProblem, mask: Patch, planes: Sequence[Plane]) -> Plane | None:
    slices = tuple(OutlinedSlice(plane, mask.section(plane).trimmed()) for plane in planes)
    old = as_given(problem, 1, mask).logit_map
    answer = Grower(problem.image, proposer_of(problem)).revise(old, Prompt(1, slices=slices))
    return uncertain_slice(answer, planes)


def completed(
    problem: ContourProblem,
    mask: Patch,
    planes: Sequence[Plane],
    fixed: Sequence[Plane] | None = None,
) -> Completion:
    """One object. It stays as it is in `planes`, and what it has outside them is an earlier answer.

    That answer changes only near the `fixed` planes, which by default are all.
    """
    slices = tuple(OutlinedSlice(plane, mask.section(plane).trimmed()) for plane in planes)
    if is_new := _lies_in(mask, planes):
        proposal = grown_from(problem, 1, slices, Marks())
    else:
        old = replace(as_given(problem, 1, mask), slices=slices)
        new = tuple(known for known in slices if fixed is None or known.plane in fixed)
        proposal = with_slices(problem, old, new, Marks())
    contour = ObjectState.of(problem, replace(proposal, start=-proposal.logit_map.logits), 0)
    while not contour.settled:
        contour.step(problem, _SMOOTHNESS, 0)
    found = draw_labels(problem, [contour], Marks()).trimmed()
    inside = Patch(found.origin, found.values > 0)
    if is_new and len({plane.axis for plane in planes}) == 1 and len(planes) >= _MANY:
        inside = _with_gaps_filled(problem.image, inside, slices, problem.excluded)
    return Completion(inside, uncertain_slice(proposal.logit_map, planes))


def _with_gaps_filled(
    image: Image, found: Patch, slices: Sequence[OutlinedSlice], excluded: np.ndarray | None
) -> Patch:
    """Between many parallel outlines, interpolation follows a person's line more closely."""
    from core.segmentation.interpolation import filled  # scipy.interpolate is slow to import

    ordered = sorted(slices, key=lambda known: known.plane.index)
    axis, drawn = ordered[0].axis, [known for known in ordered if known.mask.values.size]
    between = [
        (first.plane.index, last.plane.index)
        for first, last in pairwise(ordered)
        if first in drawn and last in drawn and last.plane.index - first.plane.index > 1
    ]
    indices = np.arange(found.region[axis].start, found.region[axis].stop)
    dropped = np.zeros(len(indices), bool)
    for first, last in between:
        dropped |= (first < indices) & (indices < last)
    # An outline that has tapered off is where the person means the object to end.
    areas = [np.count_nonzero(known.mask.values) for known in drawn]
    dropped |= (indices < drawn[0].plane.index) & (areas[0] < _TAPERED * max(areas))
    dropped |= (indices > drawn[-1].plane.index) & (areas[-1] < _TAPERED * max(areas))
    np.moveaxis(found.values, axis, 0)[dropped] = False
    outlines = union([known.lifted for known in drawn])
    whole = union([found, filled(image, outlines, Gaps(axis, between))]).trimmed()
    return (
        whole
        if excluded is None
        else Patch(whole.origin, whole.values & (excluded[whole.region] == 0))
    )


def outlined_planes(mask: Patch) -> list[Plane]:
    """The slices in which a mask is a sheet: it covers much there, and little just beside."""
    planes = []
    for axis in range(3):
        layers = np.moveaxis(np.pad(mask.values != 0, 1), axis, 0)
        areas = np.count_nonzero(layers, axis=(1, 2))
        shared = np.count_nonzero(layers[1:] & layers[:-1], axis=(1, 2))
        alone = areas[1:-1] - np.maximum(shared[1:], shared[:-1])
        for index in np.flatnonzero(alone > 0.5 * areas[1:-1]).tolist():
            # A line is where another sheet crosses.
            sheet = layers[index + 1]
            if (
                sheet[1:, 1:] & sheet[:-1, 1:] & sheet[1:, :-1] & sheet[:-1, :-1]
            ).sum() > 0.2 * sheet.sum():
                planes.append(Plane(axis, index + mask.origin[axis]))
    return planes if _lies_in(mask, planes) else []


def _is_cut(mask: Patch, planes: Iterable[Plane], reach: int) -> bool:
    """With a reach of 1, that includes a slice from which the object has just been erased."""
    near = [replace(plane, index=plane.index + by) for plane in planes for by in {-reach, 0, reach}]
    return any(mask.section(plane).values.any() for plane in near)


def _lies_in(mask: Patch, planes: Iterable[Plane]) -> bool:
    rest = Patch(mask.origin, mask.values.copy())
    for plane in planes:
        rest.section(plane).values[...] = False
    return not rest.values.any()


def _read(
    image: Image, labels: Any, slices: Any, channels: Any, window: Any
) -> tuple[ContourProblem, np.ndarray, list[Plane] | None]:
    if not isinstance(image, Image) or image.ndim != 3 or min(image.shape) == 1:
        raise InputError("Completing from slices needs a volume, not a 2D image.")
    labels = as_labels(labels, image.shape)
    if not labels.any():
        raise InputError("There is no outline to complete. Outline the object in a slice first.")
    plan = SegmentationPlan.from_keywords("auto", {"channels": channels, "window": window})
    planes = None if slices is None else _read_planes(slices, image.shape)
    return plan.problem(image), labels, planes


def _read_planes(given: Any, shape: tuple[int, ...]) -> list[Plane]:
    try:
        pairs = [(operator.index(axis), operator.index(index)) for axis, index in given]
    except (TypeError, ValueError):
        raise InputError("Slices must be pairs of an axis and an index, as in [(0, 12)].") from None
    for axis, index in pairs:
        if axis not in range(3):
            raise InputError(f"The axis must be 0, 1 or 2, not {axis}.")
        if index not in range(shape[axis]):
            raise InputError(f"There is no slice {index}. Choose from 0 to {shape[axis] - 1}.")
    return [Plane(*pair) for pair in dict.fromkeys(pairs)]
