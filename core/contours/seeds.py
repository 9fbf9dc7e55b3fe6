"""What the user marked: checked, and converted to and from the dictionaries of a seeds file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from core.document.gestures import CHOICES, Seed, mask_seed
from core.errors import InputError
from core.imaging.boxes import Patch, Plane
from core.imaging.image import Image

MAX_LABELS = 65_535
MAX_POINTS = 1_000_000
_MAX_MAGNETIC = 1000
_FARTHEST = 1e7
_MIN_POINTS = {"click": 1, "stroke": 1, "box": 2, "ellipse": 2, "polygon": 3, "line": 2}
_EXACT_COUNT = ("click", "box", "ellipse")
_KEYS = (
    "kind",
    "points",
    "label",
    "radius",
    "mask",
    "origin",
    "depth",
    "axis",
    "refine",
    "magnetic",
    "choice",
)
KINDS = (*_MIN_POINTS, "mask")


def main_axis(image: Image) -> int:
    """The axis that the slices were taken along."""
    return int(np.argmax(np.multiply(image.aspect, (1.2, 1, 1))))


def read_seeds(entries: Any, image: Image) -> tuple[Seed, ...]:
    """Check a list of seed dictionaries against an image."""
    if isinstance(entries, Mapping | Seed):
        entries = [entries]
    if isinstance(entries, str | bytes) or not isinstance(entries, Sequence):
        raise InputError('Seeds must be a list, such as [{"kind": "click", "points": [[y, x]]}].')
    seeds = []
    for number, entry in enumerate(entries, 1):
        try:
            seeds.append(entry if isinstance(entry, Seed) else _read_seed(entry, image))
        except InputError as refusal:
            raise InputError(f"Seed {number}: {refusal}") from None
    return tuple(seeds)


def _read_seed(entry: Any, image: Image) -> Seed:
    if not isinstance(entry, Mapping):
        raise InputError('it must be a dictionary with a "kind".')
    if unknown := [key for key in entry if key not in _KEYS]:
        raise InputError(f"there is no key {unknown[0]!r:.40}. Use {', '.join(_KEYS)}.")
    kind = entry.get("kind")
    kind = kind.strip().lower() if isinstance(kind, str) else kind
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"the kind must be one of {', '.join(KINDS)}, not {kind!r:.40}.")
    label = _numbers(entry.get("label", 1), "label")
    if label.ndim or label % 1 or not 0 <= label <= MAX_LABELS:
        raise InputError(f"the label must be a whole number from 0 to {MAX_LABELS}.")
    refine = _switch(entry, "refine", True)
    if kind == "mask":
        seed = replace(mask_seed(_read_mask(entry, image), int(label)), refine=refine)
        return _with_depth(seed, entry, image)
    radius = None if entry.get("radius") is None else _numbers(entry["radius"], "radius")
    if radius is not None and (radius.ndim or radius <= 0):
        raise InputError("the radius must be a positive number.")
    points = _read_points(entry.get("points", []), kind, image.ndim)
    if _switch(entry, "magnetic", False):
        points = _along_edges(points, kind, image)
    seed = Seed(kind, points, int(label), None if radius is None else float(radius), refine=refine)
    choice = _numbers(entry.get("choice", 0), "choice").tolist()
    if choice not in range(CHOICES if kind == "click" else 1):
        raise InputError(f"only a click has a choice, which is from 0 to {CHOICES - 1}.")
    return _with_depth(replace(seed, choice=int(choice)), entry, image)


def _switch(entry: Mapping[str, Any], name: str, default: bool) -> bool:
    if not isinstance(value := entry.get(name, default), bool | np.bool_ | int) or value not in (
        0,
        1,
    ):
        raise InputError(f"{name} must be true or false, not {value!r:.40}.")
    return bool(value)


def _along_edges(points: np.ndarray, kind: str, image: Image) -> np.ndarray:
    from core.contours.live_wire import magnetic_outline

    if kind not in ("polygon", "line") or len(points) > _MAX_MAGNETIC:
        raise InputError(f"only a polygon or line of up to {_MAX_MAGNETIC} points can be magnetic.")
    points, plane = points.clip(-0.5, np.array(image.shape) - 0.51), Plane()
    if image.ndim == 3:
        axis = int(np.ptp(points, axis=0).argmin())
        if np.ptp(points[:, axis]) >= 1:
            raise InputError("a magnetic outline in a volume must lie in one slice.")
        plane, points = Plane(axis, round(points[0, axis])), np.delete(points, axis, axis=1)
    return plane.lift(magnetic_outline(image.section(plane), points, kind == "polygon"))


def _with_depth(seed: Seed, entry: Mapping[str, Any], image: Image) -> Seed:
    depth, axis = entry.get("depth"), entry.get("axis")
    if depth is not None and str(depth).strip().lower() != "auto":
        raise InputError(f'the depth can only be "auto", not {depth!r:.40}.')
    if depth is None and axis is not None:
        raise InputError('an axis needs "depth": "auto".')
    if depth is None or image.ndim == 2:
        return seed
    sides = (
        np.ptp(seed.points, axis=0) if seed.mask is None else np.subtract(seed.mask.values.shape, 1)
    )
    flat = np.flatnonzero(sides < 1).tolist()
    if not flat:
        raise InputError('with "depth": "auto", it must lie in one slice.')
    if axis is None:
        axis = main_axis(image) if main_axis(image) in flat else flat[0]
    if _numbers(axis, "axis").tolist() not in flat:
        raise InputError(f"it does not lie in one slice of axis {axis!r:.40}.")
    return replace(seed, axis=int(axis))


def _read_points(given: Any, kind: str, ndim: int) -> np.ndarray:
    points = np.atleast_2d(_numbers(given, "points"))
    count, fewest = len(points) if points.size else 0, _MIN_POINTS[kind]
    if count < fewest or (kind in _EXACT_COUNT and count > fewest):
        at_least = "" if kind in _EXACT_COUNT else "at least "
        raise InputError(f"a {kind} needs {at_least}{fewest} point(s), and this has {count}.")
    if count > MAX_POINTS:
        raise InputError(f"it has more than the limit of {MAX_POINTS:,} points.")
    if points.shape[1:] != (ndim,):
        axes = "[z, y, x]" if ndim == 3 else "[y, x]"
        raise InputError(f"each point must be {axes}, because the image has {ndim} axes.")
    return np.sort(points, axis=0) if kind in ("box", "ellipse") else points


def _read_mask(entry: Mapping[str, Any], image: Image) -> Patch:
    given = entry.get("mask")
    if isinstance(given, str | PathLike):
        from core.formats.labels import open_labels

        given = open_labels(given, like=image)
    is_plain = isinstance(given, np.ndarray) and given.dtype.kind in "bui"
    values = np.asarray(given) if is_plain else _numbers(given, "mask")
    origin = _numbers(entry.get("origin", [0] * image.ndim), "origin")
    if origin.shape != (image.ndim,) or values.ndim != image.ndim:
        raise InputError(f"the mask and its origin must have {image.ndim} axes, as the image has.")
    if "origin" not in entry and values.shape != image.shape:
        raise InputError(f"the mask has shape {values.shape}, and the image {image.shape}.")
    return Patch(tuple(int(start) for start in origin), values)


def _numbers(given: Any, name: str) -> np.ndarray:
    try:
        numbers = np.array(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the {name} must be numbers, in rows of equal length.") from None
    if not (np.abs(numbers) <= _FARTHEST).all():
        raise InputError(f"the {name} must be finite numbers, no larger than {_FARTHEST:,.0f}.")
    return numbers
