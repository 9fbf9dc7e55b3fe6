"""Segmenting a volume or a film a slice at a time."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from core.contours.carrying import Carrier
from core.contours.interpolation import empty_slices, filled
from core.contours.methods import DEFAULT_METHOD
from core.contours.seeds import Seed, read_seeds
from core.contours.segment import segment
from core.document.image import Image
from core.document.regions import Patch, Plane
from core.document.shapes import objects_in
from core.errors import InputError, Progress, no_progress
from core.formats.labels import whole_numbers
from core.progress import share_of

NOTHING_BETWEEN = "There is no empty slice between two outlines, so there is nothing to fill."


def segment_slice(
    image: Image,
    seeds: Any,
    method: str = DEFAULT_METHOD,
    *,
    axis: int = 0,
    index: int | None = None,
    through: int | Sequence[int] | str | None = None,
    channels: Sequence[int] | None = None,
    keep: np.ndarray | None = None,
    progress: Progress = no_progress,
    **parameters: Any,
) -> np.ndarray:
    """Labels for the whole volume, from a method that runs in one slice.

    The slice is that of the seeds, unless `index` names it; then their points may leave out its
    axis. `through` carries the outlines on until each object ends, at most to one slice, to one on
    each side, or through "all".
    """
    _check_volume(image, axis)
    if keep is not None and np.shape(keep) != image.shape:
        raise InputError(f"keep has shape {np.shape(keep)}, and the image {image.shape}.")
    image = image.with_channels(None if channels is None else tuple(channels))
    plane, flat_seeds = _in_slice(image, seeds, axis, index)
    ends = _ends(through, image.shape[axis])
    kept = None if keep is None else plane.cut(np.asarray(keep))
    first = segment(image.section(plane), flat_seeds, method, keep=kept, **parameters).labels
    labels = np.zeros(image.shape, np.uint16)
    plane.cut(labels)[...] = first
    taken = labels if keep is None else (np.asarray(keep) != 0) | (labels != 0)
    carrier, masks = Carrier(image, method, parameters, taken), list(objects_in(first))
    for done, (label, mask) in enumerate(masks):
        watch = share_of(progress, done, len(masks))
        found = carrier.carry(mask.lifted(plane), plane, ends, watch).mask
        labels[found.region][found.values] = label
        taken[found.region][found.values] = label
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

    Without `axis`, each label is filled along the axis where it has most empty slices.
    """
    _check_volume(image, 0 if axis is None else axis)
    result = whole_numbers(np.asarray(labels)).astype(np.uint16)
    if result.shape != image.shape:
        raise InputError(f"The labels have shape {result.shape}, and the image {image.shape}.")
    image = image.with_channels(None if channels is None else tuple(channels))
    masks = [
        (n, mask, sparsest_axis(image, mask) if axis is None else axis)
        for n, mask in objects_in(result)
    ]
    masks = [(label, mask, along) for label, mask, along in masks if empty_slices(mask, along)]
    if not masks:
        raise InputError(NOTHING_BETWEEN)
    for done, (label, mask, along) in enumerate(masks):
        found = filled(image, mask, along, refine, share_of(progress, done, len(masks)))
        present = result[found.region]
        present[found.values & (present == 0)] = label
    return result


def sparsest_axis(image: Image, mask: Patch) -> int:
    """The axis along which a mask was outlined: its slices are thin, with gaps between."""

    def lone_share(axis: int) -> float:
        used = np.pad(mask.values.any(axis=Plane(axis).project(range(3))), 1)
        runs = np.count_nonzero(used[1:] & ~used[:-1])
        return runs / int(used.sum()) if runs > 1 else 0

    return 0 if image.frames else max(range(3), key=lone_share)


def _check_volume(image: Image, axis: int) -> None:
    if not isinstance(image, Image) or image.ndim != 3:
        raise InputError("Working slice by slice needs a volume or a film, not a 2D image.")
    if not isinstance(axis, Integral) or axis not in range(3):
        raise InputError(f"The axis must be 0, 1 or 2, not {axis!r:.40}.")


def _in_slice(image: Image, given: Any, axis: int, index: int | None) -> tuple[Plane, list[Seed]]:
    if index is not None:
        plane = Plane(axis, _checked_slice(index, image.shape[axis]))
        if _are_flat(given):
            return plane, list(read_seeds(given, image.section(plane)))
    seeds = read_seeds(given, image)
    if index is None:
        depths = {round(float(at)) for seed in seeds for at in _depths(seed, axis)}
        if len(depths) != 1:
            raise InputError(f"The seeds must lie in one slice of axis {axis}, or name the slice.")
        plane = Plane(axis, _checked_slice(depths.pop(), image.shape[axis]))
    flat = [seed.section(plane) for seed in seeds]
    if None in flat:
        raise InputError(f"Seed {flat.index(None) + 1} does not touch slice {plane.index}.")
    return plane, list(filter(None, flat))


def _are_flat(given: Any) -> bool:
    """Whether the first seed has two axes. Reading the seeds refuses whatever else is wrong."""
    try:
        first = given[0] if isinstance(given, list | tuple) else given
        entry = first.to_json() if isinstance(first, Seed) else first
        return (
            np.ndim(entry["mask"]) == 2 if "mask" in entry else np.shape(entry["points"])[-1] == 2
        )
    except (TypeError, LookupError, ValueError):
        return False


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
