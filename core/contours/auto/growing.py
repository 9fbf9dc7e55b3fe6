"""From outlined slices to the whole object: frame it, follow it where it runs on, and finish it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.special import expit

from core.contours.auto.prompts import Mark, OutlinedSlice, Prompt
from core.contours.auto.proposer import LogitMap, Proposer
from core.imaging.boxes import Patch, Plane, enclosing
from core.imaging.components import components_at, largest_components
from core.imaging.image import Image
from core.imaging.resampling import SamplingGrid
from core.imaging.sampling import read_mask
from core.networks.prompt_maps import VIEW_CELLS
from core.networks.unet import AUTO

_CELLS = VIEW_CELLS[3]
_MAX_FINE_CELLS = 64**3
_MARGIN = 0.2  # of an object's size, on each side of it
_MIN_WIDTH = 12  # voxels. A closer view of a thin vessel shows little but noise
_REFRAMINGS = 3
_MAX_ELONGATION = 4.0  # of a view, against its outlines. A longer object is followed instead
_MAX_VIEW = 8  # times the image, or no cell of a view would lie on a thin stack
_MAX_STEPS = 30  # along a long object
_MIN_GAIN = 0.15  # the share of a step's answer that must be new
_SURE = 0.8  # the mean probability of what a step adds
_FINE_SHARE = 0.7  # of the fine answer, against the coarse one
_REACH = 0.25  # of the object's length: how far from a slice a correction is felt
_TRUST = 2.0  # the log odds that a finished outline is right


@dataclass(frozen=True, eq=False)
class Grower:
    image: Image
    proposer: Proposer

    def grow(self, prompt: Prompt) -> LogitMap:
        """The object that a prompt's slices outline, of which at least one is not empty."""
        return self.finish(self._followed(self._framed(prompt), prompt), prompt)

    def finish(self, parts: Sequence[LogitMap], prompt: Prompt) -> LogitMap:
        """Coarse answers as one, put right by a look at a finer grid."""
        fine = self._closer(self.fine_view(*_extent(parts, prompt.slices)), parts, prompt)
        if prompt.slices:
            return _anchored(fine, prompt.slices)
        return fine.keeping(components_at(fine.mask, parts[0].on(fine.grid) > 0))

    def revise(self, old: LogitMap, prompt: Prompt, added: Mark | None = None) -> LogitMap:
        """The answer once a slice or a mark has been added, on a grid that holds the old one."""
        low, high = _extent([old], prompt.slices)
        if added is not None:
            low, high = np.minimum(low, added.points.min(0)), np.maximum(high, added.points.max(0))
        view = frame(low, high, _MARGIN)
        previous = old.on(view) > 0
        new = self.proposer.predict(view, replace(prompt, bound=None, previous_mask=previous), 2)
        if count := max(len(prompt.slices) - 1, 0):
            # The more slices are known, the less the old answer should hold the new one back.
            fresh = self.proposer.predict(view, replace(prompt, bound=None), 2)
            new = new.replaced(new.logits + count / (count + 2) * (fresh.logits - new.logits))
        anchors = old.on(new.grid) > 0
        if added is not None:
            anchors |= added.support(new.grid)
        new = _anchored(new, prompt.slices, anchors)
        if new.mask.any():
            low, high = _hull([(low, high), new.grid.extent(new.mask)])
        return self._closer(self._covering(old.view, low, high), [new], prompt)

    def improve(self, mask: Patch, prompt: Prompt) -> LogitMap:
        """A finished outline, changed only where the network is sure that it is wrong."""
        pixels, shape = SamplingGrid.of(mask.region), self.image.shape
        view = frame(pixels.low, pixels.high, 0.16)
        coarse = self.proposer.predict(
            view, replace(prompt, previous_mask=read_mask(mask, view, shape)), 2
        )
        fine = self.finish([coarse], prompt)
        return fine.replaced(fine.logits + _TRUST * (2 * read_mask(mask, fine.grid, shape) - 1))

    def fine_view(self, low: np.ndarray, high: np.ndarray) -> SamplingGrid:
        """Cells as near to the voxels' size as the time allows."""
        view, aspect = frame(low, high, 0.12), np.array(self.image.aspect)
        lengths, size, divisor = (view.high - view.low) * aspect, 1.0, AUTO[3].divisor
        while True:
            counts = np.round(lengths / np.maximum(size, aspect) / divisor).clip(2) * divisor
            if counts.prod() <= _MAX_FINE_CELLS:
                return SamplingGrid.between(view.low, view.high, counts)
            size *= 1.08

    def _closer(self, view: SamplingGrid, parts: Sequence[LogitMap], prompt: Prompt) -> LogitMap:
        coarse = np.max([part.on(view) for part in parts], axis=0)
        fine = self.proposer.predict(view, replace(prompt, bound=None, previous_mask=expit(coarse)))
        coarse = coarse[view.on_image(self.image.shape)[1]]
        return fine.replaced(coarse + _FINE_SHARE * (fine.logits - coarse))

    def _covering(self, view: SamplingGrid, low: np.ndarray, high: np.ndarray) -> SamplingGrid:
        """The same view if it will do, because every change of grid blurs the object a little."""
        room = np.array(view.step)
        holds = (low - room >= view.low).all() and (high + room <= view.high).all()
        fits = not np.mod(view.shape, AUTO[3].divisor).any()
        return view if holds and fits else self.fine_view(low, high)

    def _framed(self, prompt: Prompt) -> LogitMap:
        """Look round the outlines, and then round what was found, until the view holds it."""
        aspect = np.array(self.image.aspect)
        low, high = _extent([], prompt.slices)
        width = self._width(low, high)
        axes = {known.axis for known in prompt.slices if known.mask.values.size}
        margins = 0.3 * np.maximum(high - low, (len(axes) == 1) * width / aspect)
        if len(axes) == 1:
            axis = axes.pop()
            margins[axis] = max(0.95 * width / aspect[axis] - (high - low)[axis] / 2, margins[axis])
        margins = margins.clip(2, _MAX_VIEW / 2 * np.array(self.image.shape))
        view = SamplingGrid.between(low - margins, high + margins, _CELLS)
        for attempt in range(_REFRAMINGS + 1):
            answer = _anchored(self.proposer.predict(view, prompt, 2), prompt.slices)
            is_open = self._open_faces(answer)
            view = frame(*_extent([answer], prompt.slices), np.where(is_open, 0.5, _MARGIN))
            is_long = ((view.high - view.low) * aspect).max() > _MAX_ELONGATION * width
            if is_long or (attempt and not is_open.any()):
                break
        return answer

    def _followed(self, start: LogitMap, prompt: Prompt) -> list[LogitMap]:
        """Where the object leaves its view, as a vessel does, a late section prompts the next."""
        aspect, parts = np.array(self.image.aspect), [start]
        for part in parts:
            for side, section in self._ends(part):
                if len(parts) > _MAX_STEPS:
                    return parts
                axis, (low, high) = section.axis, _extent([], [section])
                size = 2.4 * self._width(low, high) / aspect
                size = size.clip(6, _MAX_VIEW * np.array(self.image.shape))
                corner = (low + high - size) / 2
                corner[axis] += (0.15 if side else -0.15) * size[axis]
                view = SamplingGrid.between(corner, corner + size, _CELLS)
                onward = replace(prompt, slices=(section, *prompt.slices))
                step = _anchored(self.proposer.predict(view, onward), [section])
                new = step.mask & (np.max([other.on(step.grid) for other in parts], axis=0) < 0)
                gains = new.sum() > _MIN_GAIN * step.mask.sum()
                if gains and expit(step.logits[new]).mean() > _SURE:
                    parts.append(step)
        return parts

    def _ends(self, part: LogitMap) -> Iterator[tuple[int, OutlinedSlice]]:
        """Sections a little before those faces of its view through which an answer leaves."""
        grid, shape = part.grid, self.image.shape
        for side, axis in np.argwhere(self._open_faces(part)).tolist():
            position = grid.positions(axis)[-side] + 4 * grid.step[axis] * (-1 if side else 1)
            plane = Plane(axis, int(np.clip(round(position), 0, shape[axis] - 1)))
            if (mask := part.pixels(shape, plane)).values.size:
                mask = Patch(mask.origin, largest_components(mask.values, 0.99)).trimmed()
                yield side, OutlinedSlice(plane, mask)

    def _width(self, low: np.ndarray, high: np.ndarray) -> float:
        return max(float(((high - low) * self.image.aspect).max()), _MIN_WIDTH)

    def _open_faces(self, answer: LogitMap) -> np.ndarray:
        """For the low and the high side of each axis, whether the view cuts the object off."""
        view, mask = answer.view, answer.mask
        reached = [[mask.take(end, axis).sum() > 3 for axis in range(3)] for end in (0, -1)]
        return np.array(reached) & [view.low > 0, view.high < np.subtract(self.image.shape, 1)]


def frame(low: np.ndarray, high: np.ndarray, margin: float | np.ndarray) -> SamplingGrid:
    """The network's view of a box, with a share of its size added on each side."""
    before, after = np.maximum(np.broadcast_to(margin, (2, 3)) * (high - low), 1.5)
    return SamplingGrid.between(low - before, high + after, _CELLS)


def _extent(
    parts: Sequence[LogitMap], slices: Sequence[OutlinedSlice]
) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the box round some answers and outlines."""
    corners = [part.grid.extent(part.mask) for part in parts if part.mask.any()]
    if regions := [known.lifted.region for known in slices if known.mask.values.size]:
        outlined = SamplingGrid.of(enclosing(regions))
        corners.append((outlined.low, outlined.high))
    return _hull(corners or [(parts[0].grid.low, parts[0].grid.high)])


def _hull(boxes: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    ends = np.array(boxes)
    return ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)


def _anchored(
    answer: LogitMap, slices: Sequence[OutlinedSlice], also: np.ndarray | None = None
) -> LogitMap:
    """With only the components that an outline passes through."""
    anchors = np.zeros(answer.grid.shape, bool) if also is None else also.copy()
    for known in slices:
        anchors[answer.grid.cells(known.points)] = True
    return answer.keeping(components_at(answer.mask, anchors))


def influence(answer: LogitMap, before: np.ndarray, fixed: Sequence[OutlinedSlice]) -> np.ndarray:
    """1 near the fixed slices and in the thick errors that they cut through, and 0 far away."""
    grid, after = answer.grid, answer.logits
    weight, cut = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, bool)
    either = (before > 0) | (after > 0)
    low, high = grid.extent(either) if either.any() else (grid.low, grid.high)
    for known in fixed:
        axis = known.axis
        gaps = np.abs(grid.positions(axis) - known.plane.index).astype(np.float32)
        gaps = np.expand_dims(gaps, known.plane.project(range(3)))
        reach = max(_REACH * (high - low)[axis], 2.5)
        np.maximum(weight, np.clip(2 - 2 * gaps / reach, 0, 1), out=weight, casting="same_kind")
        cut |= gaps <= max(1.5 * grid.step[axis], 1)
    flipped = (before > 0) != (after > 0)
    thick = components_at(ndimage.minimum_filter(flipped, 3), cut)
    if thick.any():
        spread = ndimage.uniform_filter(ndimage.maximum_filter(thick, 7).astype(np.float32), 3)
        np.maximum(weight, spread * (spread > 1e-3), out=weight)
    return weight
