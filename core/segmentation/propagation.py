"""Carrying an outline from slice to slice: each result is the next slice's seed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import ndimage

from core.contours.methods import METHODS
from core.contours.runs import free_labels, make_solver
from core.contours.seeds import mask_seed
from core.contours.solver import ContourProblem
from core.errors import InputError, Progress, no_progress, share_of
from core.imaging.boxes import Patch, Plane, enclosing, grown, origin_of, union, whole
from core.imaging.components import components_at
from core.imaging.distances import signed_distance
from core.imaging.filters import sample_pixels
from core.imaging.image import Image
from core.segmentation.interpolation import Standardiser, around, window
from core.segmentation.label_fusion import MARGIN, Atlas, fuse_labels
from core.solving.catalogue import find_method
from core.solving.parameters import resolve
from core.solving.run import Run

# The object has ended once its contrast is under this share of what it has lately been,
_MIN_CONTRAST = 0.45
# and the outline has leaked once its radius grows by this share in one slice.
_MAX_GROWTH = 1.0
_MEMORY = 0.75  # of the contrast, from one slice to the next
_RING = 4  # the width of the surroundings, in pixels
_MAX_MISSING = 3  # slices in a row that are stepped over

ENDED, LEAKED, ARRIVED = "the object ends", "the next outline would leak", ""


@dataclass(frozen=True, eq=False)
class Propagated:
    mask: Patch
    # For each direction, the last slice outlined, and why if it is early.
    stops: list[tuple[int, str]]


@dataclass(frozen=True, eq=False)
class SlicePropagator:
    """A method with its settings, ready to follow objects through a volume or a film."""

    problem: ContourProblem
    method: str
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        resolve(find_method(METHODS, self.method).parameters, self.parameters)

    @property
    def image(self) -> Image:
        return self.problem.image

    def propagate(
        self, mask: Patch, plane: Plane, ends: tuple[int, ...], progress: Progress = no_progress
    ) -> Propagated:
        """From the mask's outline in `plane` towards each of `ends`.

        Slices that the mask already covers keep their outlines, and the carrying goes on from them.
        """
        parts, stops, done = [mask], list[tuple[int, str]](), 0
        count = max(sum(abs(end - plane.index) for end in ends), 1)
        for end in ends:
            length = abs(end - plane.index)
            found, stop = self._follow(mask, plane, end, share_of(progress, done, count, length))
            parts, stops, done = parts + found, [*stops, stop], done + length
        return Propagated(union(parts), stops)

    def _follow(
        self, mask: Patch, plane: Plane, end: int, progress: Progress
    ) -> tuple[list[Patch], tuple[int, str]]:
        way = 1 if end > plane.index else -1
        outline, parts = mask.section(plane).trimmed(), list[Patch]()
        skipped: list[Plane] = []
        usual = self._contrast(outline, plane)
        indices = range(plane.index + way, end + way, way)
        for done, index in enumerate(indices):
            here, watch = Plane(plane.axis, index), share_of(progress, done, len(indices))
            found = mask.section(here).trimmed()
            is_new = not found.values.size
            if is_new and len(skipped) < _MAX_MISSING and self._is_missing(here, plane):
                skipped.append(here)
                continue
            if is_new:
                found = _joined_to(self._settled(outline, plane, here, watch), outline)
            contrast = self._contrast(found, here)
            if is_new and (
                not found.values.size or contrast @ usual < _MIN_CONTRAST * usual @ usual
            ):
                return parts, (plane.index, ENDED)
            if is_new and _has_leaked(found, outline):
                return parts, (plane.index, LEAKED)
            parts += [found.lifted(here), *_bridge(outline, found, skipped)]
            skipped = []
            outline, plane, usual = found, here, _MEMORY * usual + (1 - _MEMORY) * contrast
        return parts, (plane.index, ENDED if skipped else ARRIVED)

    def _is_missing(self, here: Plane, before: Plane) -> bool:
        """Whether a slice is blank, or far darker or brighter all over than the one before."""
        region = whole(here.project(self.image.shape))
        new, last = (sample_pixels(p.cut(self.image.by_channel), region) for p in (here, before))
        if not len(new) or not len(last):
            return not len(new)
        if not np.ptp(new, axis=0).any():
            # The sample may have missed a small object on a clean background.
            pixels = here.cut(self.image.pixels)
            return bool(np.nanmin(pixels) == np.nanmax(pixels))
        (low, high), (first, final) = (np.quantile(v, [0.05, 0.95], axis=0) for v in (new, last))
        return bool(((high < first) | (low > final)).all())

    def _settled(self, outline: Patch, before: Plane, here: Plane, progress: Progress) -> Patch:
        seed = mask_seed(self._predicted(outline, before, here))
        try:
            solver = make_solver(self.problem.section(here, (seed,)), self.method)
            run = Run(solver, self.parameters)
        except InputError:  # the slice is flat, or nothing is left of the seed
            return Patch((0, 0), np.zeros((0, 0), bool))
        run.finish(progress)
        return free_labels(run)

    def _predicted(self, outline: Patch, before: Plane, here: Plane) -> Patch:
        """The outline moved to where the new slice looks alike, within reach of any method."""
        region = around(outline.region, margin=MARGIN)
        last, new = (window(self.image, plane, region) for plane in (before, here))
        standardise, phi = Standardiser([last]), signed_distance(outline.over(region), (1, 1))
        moved = fuse_labels(
            phi, standardise(new), [Atlas(standardise(last), phi)], [1], max_shift=-phi.min() / 4
        )
        inside = grown(region, 0, here.project(self.image.shape))
        return Patch(origin_of(inside), Patch(origin_of(region), moved < 0).over(inside))

    def _contrast(self, outline: Patch, plane: Plane) -> np.ndarray:
        """For each channel, the mean inside less the mean just outside."""
        if not outline.values.size:
            return np.zeros(self.image.channel_count)
        region = grown(outline.region, _RING, plane.project(self.image.shape))
        inside, pixels = outline.over(region), window(self.image, plane, region)
        known = np.isfinite(pixels).all(axis=-1)
        ring = ndimage.maximum_filter(inside, 2 * _RING + 1) & ~inside & known
        if not (ring.any() and (inside & known).any()):
            return np.zeros(self.image.channel_count)
        return pixels[inside & known].mean(axis=0, dtype=float) - pixels[ring].mean(axis=0)


def _joined_to(found: Patch, outline: Patch) -> Patch:
    """The pieces that go on from the last outline. Any others are other objects."""
    if not found.values.size:
        return found
    return Patch(
        found.origin, components_at(found.values != 0, outline.over(found.region))
    ).trimmed()


def _bridge(first: Patch, last: Patch, planes: list[Plane]) -> Iterator[Patch]:
    """Outlines for the missing slices between two."""
    region = around(enclosing([first.region, last.region]), margin=1)
    for count, plane in enumerate(planes, 1):
        start, end = (signed_distance(outline.over(region)) for outline in (first, last))
        inside = start + count / (len(planes) + 1) * (end - start) < 0
        yield Patch(origin_of(region), inside).trimmed().lifted(plane)


def _has_leaked(found: Patch, outline: Patch) -> bool:
    radii = [np.sqrt(np.count_nonzero(mask.values) / np.pi) for mask in (found, outline)]
    return bool(radii[0] - radii[1] > _MAX_GROWTH * radii[1] + _RING)
