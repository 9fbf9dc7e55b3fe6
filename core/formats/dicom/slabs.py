"""From the planes of a SEG or RTSTRUCT to an image's voxels, whatever the gaps and the angle.

Each plane stands for a slab, which reaches halfway to the next slices of the series that it was
drawn on. A voxel takes the value of the slab that holds its centre. Lengths are in millimetres.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from core.compiled import kernel
from core.formats.shapes.outlines import pages_of
from core.imaging.boxes import Patch, Plane
from core.imaging.image import Image

TIE = 1e-3  # of a voxel, so that rounding does not decide for a centre that lies on a border
_ON_SLICE = 0.2  # of a gap: scanners round their positions
_ROOM_FOR_A_SLICE = 2 - _ON_SLICE  # gaps


@dataclass(frozen=True, eq=False)
class Sheet:
    """What was drawn on one plane."""

    depth: float
    mask: Patch
    to_pixels: np.ndarray  # from a voxel's (z, y, x, 1) to the mask's row and column


@dataclass(frozen=True, eq=False)
class Stack:
    """One structure's parallel planes."""

    normal: np.ndarray  # the depth that a voxel's step along z, y and x adds
    sheets: list[Sheet]
    spacing: float = 0  # as the file states these two, if it does
    thickness: float = 0

    @cached_property
    def voxel_depth(self) -> float:
        return float(np.abs(self.normal).max())

    @cached_property
    def slack(self) -> float:
        return slack_for(self.voxel_depth)

    @cached_property
    def planes(self) -> np.ndarray:
        return distinct(np.array([sheet.depth for sheet in self.sheets]), self.slack)

    @cached_property
    def repeated_steps(self) -> np.ndarray:
        """The steps from plane to plane that equal one beside them, and 0 for the others."""
        steps = np.diff(self.planes)
        beside = np.pad(steps, 1, constant_values=np.inf)
        return steps * (np.abs([beside[:-2], beside[2:]] - steps) < 2 * self.slack).any(axis=0)

    def holds(self, other: "Stack") -> bool:
        """Whether it has every plane that the other has."""
        misses = self.planes[nearest(self.planes, other.planes)] - other.planes
        return bool(np.abs(misses).max() <= self.slack)


def slack_for(voxel: float) -> float:
    """How far rounding may have moved a point: files round to a tenth, unless voxels are tiny."""
    return min(0.06, voxel / 8)


def distinct(depths: np.ndarray, slack: float) -> np.ndarray:
    """In rising order, one for each plane."""
    depths = np.sort(depths)
    return depths[np.diff(depths, prepend=-np.inf) > slack]


def nearest(planes: np.ndarray, depths: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.searchsorted((planes[:-1] + planes[1:]) / 2, depths)


def placed(
    stack: Stack, in_file: Sequence[Stack], like: Image, is_named: bool | None
) -> tuple[Patch, bool]:
    """Its mask, and whether its planes are the image's own slices.

    `is_named` is whether the file names the image's series as its source, or None if unknown.
    """
    step = stack.voxel_depth
    parallel = [one for one in in_file if np.allclose(one.normal, stack.normal, atol=TIE * step)]
    # A structure that has all of these planes and more shows which slices this one skips.
    fullest = max((one for one in parallel if one.holds(stack)), key=lambda one: len(one.planes))
    slabs = _own_slabs(fullest, parallel, like, is_named)
    is_own = slabs is not None
    if slabs is None:
        slabs = _slabs(fullest.planes, _gaps(fullest, parallel, may_be_own=False))
    sheets = sorted((one for one in stack.sheets if one.mask.values.size), key=lambda s: s.depth)
    slabs = slabs[nearest(fullest.planes, [sheet.depth for sheet in sheets])]
    if sheets and not is_own and like.ndim == 3:
        _widen(slabs, step)
    mask = _painted(stack.normal, sheets, slabs - TIE * step, (1, *like.shape)[-3:])
    return mask if like.ndim == 3 else mask.section(Plane(0, 0)), is_own


def _own_slabs(
    stack: Stack, parallel: Sequence[Stack], like: Image, is_named: bool | None
) -> np.ndarray | None:
    """The image's slabs, if each plane lies on a slice of its own and stands for no more."""
    planes, step = stack.planes, stack.voxel_depth
    slices = _slices(stack.normal, like)
    around = np.r_[slices[0] - step, slices, slices[-1] + step]
    edges, at = (around[:-1] + around[1:]) / 2, nearest(slices, planes)
    inside = (edges[0] < planes) & (planes < edges[-1])
    is_astray = np.abs(slices[at] - planes)[inside] > _ON_SLICE * step
    if np.count_nonzero(stack.normal) > 1 or is_astray.any() or not np.diff(at[inside]).all():
        return None
    if is_named is None and not stack.spacing:  # as on a converted copy
        is_named = abs(stack.thickness - step) < stack.slack or None
    if not is_named:
        widths = np.diff(_slabs(planes, _gaps(stack, parallel, may_be_own=is_named is None)))[:, 0]
        ours = np.maximum(np.diff(around)[:-1], np.diff(around)[1:])[at]
        if (widths > ours + _ON_SLICE * step).any():
            return None
    return np.column_stack([edges[at], edges[at + inside]])


def _slices(normal: np.ndarray, like: Image) -> np.ndarray:
    """The depths of the image's slices across the axis that is nearest to the normal."""
    axis = int(np.abs(normal).argmax())
    places = range(like.shape[axis - 3]) if axis else [page.depth for page in pages_of(like)]
    return np.array(places) * abs(normal[axis])


def _gaps(stack: Stack, parallel: Sequence[Stack], may_be_own: bool) -> np.ndarray:
    """The source's slice gap before, between and after the planes, or 0 where it does not show.

    Files leave out empty slices, so a step between two planes may be several gaps.
    """
    steps = np.diff(stack.planes)
    if stack.spacing:
        counts = steps / stack.spacing
        if (np.abs(counts - counts.round().clip(1)) < _ON_SLICE).all():
            return np.full(len(steps) + 2, stack.spacing)
    if stack.repeated_steps.any():
        return np.pad(stack.repeated_steps, 1)
    shown = np.concatenate([one.repeated_steps for one in parallel])
    if stack.thickness:
        shown = np.r_[shown, steps, stack.thickness]
    elif not (shown.any() or may_be_own):
        shown = np.concatenate([np.diff(one.planes) for one in parallel])
    return np.full(len(steps) + 2, min(shown[shown > 0], default=stack.voxel_depth))


def _slabs(planes: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Where each starts and ends. Two meet halfway, unless a slice has room between them."""
    known, everywhere = np.flatnonzero(gaps), np.arange(len(gaps))
    before = gaps[known[(np.searchsorted(known, everywhere, "right") - 1).clip(0)]]
    after = gaps[known[np.searchsorted(known, everywhere).clip(0, len(known) - 1)]]
    around = np.r_[-np.inf, planes, np.inf]
    meet = np.diff(around) < _ROOM_FOR_A_SLICE * np.maximum(before, after)
    halfway = (around[:-1] + around[1:]) / 2
    starts = np.where(meet, halfway, around[1:] - after / 2)
    ends = np.where(meet, halfway, around[:-1] + before / 2)
    return np.column_stack([starts[:-1], ends[1:]])


def _widen(slabs: np.ndarray, least: float) -> None:
    """A piece that is thinner than the image's slices must not fall between two of them."""
    for piece in np.split(slabs, np.flatnonzero(slabs[1:, 0] > slabs[:-1, 1]) + 1):
        lacking = max(least - (piece[-1, 1] - piece[0, 0]), 0)
        piece[0, 0] -= lacking / 2
        piece[-1, 1] += lacking / 2


def _painted(
    normal: np.ndarray, sheets: Sequence[Sheet], slabs: np.ndarray, grid: Sequence[int]
) -> Patch:
    parts = []
    for sheet, (start, end) in zip(sheets, slabs, strict=True):
        to_sheet = np.vstack([np.r_[normal, 0], sheet.to_pixels])
        to_sheet[1:, 3] += 0.5 - np.array(sheet.mask.origin)  # so that pixel n spans n to n + 1
        corners = np.array([*product((start, end), *((0, n) for n in sheet.mask.values.shape))])
        corners = np.linalg.solve(to_sheet[:, :3], (corners - to_sheet[:, 3]).T)
        box = np.ceil([corners.min(axis=1) - TIE, corners.max(axis=1) + TIE])
        box = box.clip(0, grid).astype(int)
        if (box[0] < box[1]).all():
            parts.append((np.ascontiguousarray(sheet.mask.values), to_sheet, start, end, box))
    if not parts:
        return Patch.empty(3)
    boxes = np.concatenate([part[-1] for part in parts])
    origin, values = boxes.min(axis=0), np.zeros(np.ptp(boxes, axis=0), bool)
    for part in parts:
        _paint(values, origin, *part)
    return Patch(tuple(origin.tolist()), values).trimmed()


@kernel
def _paint(
    values: np.ndarray,
    origin: np.ndarray,
    mask: np.ndarray,
    to_sheet: np.ndarray,
    start: float,
    end: float,
    box: np.ndarray,
) -> None:
    deeper, down, along = to_sheet[0, 2], to_sheet[1, 2], to_sheet[2, 2]
    for z in range(box[0, 0], box[1, 0]):
        for y in range(box[0, 1], box[1, 1]):
            depth = to_sheet[0, 0] * z + to_sheet[0, 1] * y
            top = to_sheet[1, 0] * z + to_sheet[1, 1] * y + to_sheet[1, 3]
            left = to_sheet[2, 0] * z + to_sheet[2, 1] * y + to_sheet[2, 3]
            # An oblique slab fills little of its box, so only the stretch within it is visited.
            a, b = (start - depth) / (deeper or 1e-12), (end - depth) / (deeper or 1e-12)
            first, last = max(min(a, b), box[0, 2]), min(max(a, b), box[1, 2])
            line = values[z - origin[0], y - origin[1]]
            for x in range(math.ceil(first), math.ceil(last)):
                row, column = top + down * x, left + along * x
                if 0 <= row < mask.shape[0] and 0 <= column < mask.shape[1]:
                    line[x - origin[2]] |= mask[int(row), int(column)]
