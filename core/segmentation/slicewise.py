"""Segmenting a volume or a film a slice at a time."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from core.contours.methods import DEFAULT_METHOD
from core.contours.seeds import Seed, read_seeds
from core.errors import InputError, Progress, no_progress, share_of
from core.imaging.boxes import Plane
from core.imaging.image import Image
from core.imaging.labels import as_labels
from core.imaging.meshes import objects_in
from core.segmentation.gaps import gaps_to_fill
from core.segmentation.interpolation import filled
from core.segmentation.plan import SegmentationPlan
from core.segmentation.propagation import SlicePropagator


def segment_slice(
    image: Image,
    seeds: Any,
    method: str = DEFAULT_METHOD,
    *,
    axis: int = 0,
    index: int | None = None,
    through: int | Sequence[int] | str | None = None,
    keep: np.ndarray | None = None,
    progress: Progress = no_progress,
    **keywords: Any,
) -> np.ndarray:
    """Labels for the whole volume, from a method that runs in one slice.

    The slice is that of the seeds, unless `index` names it; then their points may leave out its
    axis. `through` carries the outlines on until each object ends, at most to one slice, to one on
    each side, or through "all".
    """
    _check_volume(image, axis)
    plan = _in_slice(SegmentationPlan.from_keywords(method, keywords), image, seeds, axis, index)
    plane, ends = plan.plane, _ends(through, image.shape[axis])
    labels = plan.run(image, keep).labels
    excluded = labels if keep is None else (np.asarray(keep) != 0) | (labels != 0)
    problem = replace(plan.problem(image, excluded), probability=plan.probability(image))
    propagator = SlicePropagator(problem, method, plan.parameters)
    masks = list(objects_in(plane.cut(labels).copy()))
    for done, (label, mask) in enumerate(masks):
        watch = share_of(progress, done, len(masks))
        found = propagator.propagate(mask.lifted(plane), plane, ends, watch).mask
        labels[found.region][found.values] = label
        excluded[found.region][found.values] = label
    return labels


def interpolate(
    image: Image,
    labels: Any,
    *,
    axis: int | None = None,
    refine: bool = True,
    channels: Sequence[int] | None = None,
    progress: Progress = no_progress,
) -> np.ndarray:
    """The labels, with each one's empty slices filled in and, if asked, refined by the image.

    Without `axis`, each is filled along the axis that it was outlined on. A label whose pieces are
    all finished solids is left alone.
    """
    _check_volume(image, 0 if axis is None else axis)
    result = as_labels(labels, image.shape).astype(np.uint16)
    image = image.with_channels(None if channels is None else tuple(channels))
    masks = dict(objects_in(result))
    wanted = gaps_to_fill(image, masks, axis)
    for done, (label, gaps) in enumerate(wanted.items()):
        found = filled(image, masks[label], gaps, refine, share_of(progress, done, len(wanted)))
        present = result[found.region]
        present[found.values & (present == 0)] = label
    return result


def _check_volume(image: Image, axis: int) -> None:
    if not isinstance(image, Image) or image.ndim != 3:
        raise InputError("Working slice by slice needs a volume or a film, not a 2D image.")
    if not isinstance(axis, Integral) or axis not in range(3):
        raise InputError(f"The axis must be 0, 1 or 2, not {axis!r:.40}.")


def _in_slice(
    plan: SegmentationPlan, image: Image, seeds: Any, axis: int, index: int | None
) -> SegmentationPlan:
    if index is None:
        depths = {round(at) for seed in read_seeds(seeds, image) for at in _depths(seed, axis)}
        if len(depths) != 1:
            raise InputError(f"The seeds must lie in one slice of axis {axis}, or name the slice.")
        index = depths.pop()
    plane = Plane(axis, _checked_slice(index, image.shape[axis]))
    plan = replace(plan, plane=plane).with_seeds(seeds, image)
    for number, seed in enumerate(plan.seeds, 1):
        if seed.section(plane) is None:
            raise InputError(f"Seed {number} does not touch slice {index}.")
    return plan


def _depths(seed: Seed, axis: int) -> Sequence[float]:
    if seed.mask is None:
        return seed.points[:, axis].tolist()
    return [seed.mask.region[axis].start, seed.mask.region[axis].stop - 1]


def _ends(through: Any, count: int) -> tuple[int, ...]:
    if through is None:
        return ()
    if isinstance(through, str) and through == "all":
        return 0, count - 1
    ends = through if isinstance(through, list | tuple) else [through]
    return tuple(_checked_slice(end, count) for end in ends)


def _checked_slice(index: Any, count: int) -> int:
    if not isinstance(index, Integral) or not 0 <= int(index) < count:
        raise InputError(f"There is no slice {index!r:.40}. Choose from 0 to {count - 1}.")
    return int(index)
